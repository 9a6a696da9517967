/* Lines and rooflines as SVG. */
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "render/html/code.h"
#include "render/html/placement.h"

/* In the picture's units, which are pixels at full size. They follow chart.css. */
#define LEFT 52
#define RIGHT 10
#define TOP 26
#define BOTTOM 44
#define BASELINE 11
#define HALO 2
#define ARROW_HEAD 8

/* Points past these get no label; their details still name them. */
#define LABELLED_POINT_LIMIT 24
#define LABELLED_GUIDE_LIMIT 24
#define RESERVED_POINT_LIMIT 200

struct picture {
	const struct html_page *page;
	FILE *out;
	const struct plot *plot;
	struct placement room;
	struct short_names names;
};

static double x_of(const struct picture *picture, double x)
{
	return picture->room.frame.left +
	       picture->room.frame.width * axis_position(&picture->plot->x, x);
}

static double y_of(const struct picture *picture, double y)
{
	return picture->room.frame.top +
	       picture->room.frame.height * (1 - axis_position(&picture->plot->y, y));
}

static struct placement_point place_of(const struct picture *picture, double x, double y)
{
	return (struct placement_point){ x_of(picture, x), y_of(picture, y) };
}

static double width_of(const char *label)
{
	return PLACEMENT_CHARACTER_WIDTH * (double)text_width(label);
}

static void write_segment(FILE *out, const char *class, struct placement_point from,
			  struct placement_point to)
{
	fprintf(out, "<path class=\"%s\" d=\"M%.1f %.1fL%.1f %.1f\"/>", class, from.x, from.y, to.x,
		to.y);
}

static void write_label(FILE *out, const char *class, double x, double y, double degrees,
			const char *text)
{
	fprintf(out, "<text class=\"%s\" transform=\"translate(%.1f %.1f) rotate(%.1f)\">", class,
		x, y, degrees);
	html_text(out, text);
	fputs("</text>", out);
}

static void write_axes(const struct picture *picture)
{
	const struct placement_box *frame = &picture->room.frame;
	const struct plot *plot = picture->plot;
	double bottom = frame->top + frame->height;
	double ticks[AXIS_TICK_LIMIT];
	size_t count = axis_ticks(&plot->x, (size_t)(frame->width / 62), ticks);

	for (size_t i = 0; i < count; i++) {
		fprintf(picture->out, "<path class=\"rule\" d=\"M%.1f %.1fV%.1f\"/>",
			x_of(picture, ticks[i]), frame->top, bottom);
		write_label(picture->out, "tick middle", x_of(picture, ticks[i]), bottom + 17, 0,
			    axis_tick_text(&plot->x, ticks[i]).text);
	}
	count = axis_ticks(&plot->y, (size_t)(frame->height / 40), ticks);
	for (size_t i = 0; i < count; i++) {
		fprintf(picture->out, "<path class=\"rule\" d=\"M%.1f %.1fh%.1f\"/>", frame->left,
			y_of(picture, ticks[i]), frame->width);
		write_label(picture->out, "tick end", frame->left - 6, y_of(picture, ticks[i]) + 4,
			    0, axis_tick_text(&plot->y, ticks[i]).text);
	}
	fprintf(picture->out, "<path class=\"axis\" d=\"M%.1f %.1fV%.1fh%.1f\"/>", frame->left,
		frame->top, bottom, frame->width);
	write_label(picture->out, "tick", 2, 13, 0, plot->y_title);
	write_label(picture->out, "tick middle", frame->left + frame->width / 2, bottom + 37, 0,
		    plot->x_title);
}

static void label_guide(struct picture *picture, const struct plot_guide *guide)
{
	const struct placement_point from = place_of(picture, guide->x[0], guide->y[0]);
	const struct placement_point to = place_of(picture, guide->x[1], guide->y[1]);
	struct placement_point start;

	if (placement_along(&picture->room, from, to, width_of(guide->label),
			    guide->kind == GUIDE_SLOPE, &start))
		write_label(picture->out, "label", start.x, start.y,
			    atan2(to.y - from.y, to.x - from.x) * 180 / M_PI, guide->label);
}

static void open_group(FILE *out, const char *class, size_t series)
{
	if (series == PLOT_NO_SERIES)
		fprintf(out, "<g class=\"%s\">", class);
	else
		fprintf(out, "<g class=\"%s s%zu\" data-series=\"%zu\">", class,
			series % HTML_SERIES_COUNT, series);
}

static void write_guides(struct picture *picture)
{
	for (size_t i = 0; i < picture->plot->guide_count && i < LABELLED_GUIDE_LIMIT; i++) {
		const struct plot_guide *guide = &picture->plot->guides[i];

		placement_reserve_line(&picture->room, place_of(picture, guide->x[0], guide->y[0]),
				       place_of(picture, guide->x[1], guide->y[1]));
	}
	for (size_t i = 0; i < picture->plot->guide_count; i++) {
		const struct plot_guide *guide = &picture->plot->guides[i];

		open_group(picture->out, guide->kind == GUIDE_MARK ? "guide mark" : "guide",
			   guide->series);
		fprintf(picture->out, "<path d=\"M%.1f %.1fL%.1f %.1f\"",
			x_of(picture, guide->x[0]), y_of(picture, guide->y[0]),
			x_of(picture, guide->x[1]), y_of(picture, guide->y[1]));
		html_tip(picture->out, "", guide->row);
		fputs("/>", picture->out);
		if (i < LABELLED_GUIDE_LIMIT)
			label_guide(picture, guide);
		fputs("</g>\n", picture->out);
	}
}

/* The area shows the point's shade, which is a share. */
static double radius_of(const struct plot_point *point)
{
	return point->shade >= 0 ? 4 + 6 * sqrt(fmin(point->shade, 1)) : 5;
}

static void label_point(struct picture *picture, const struct plot_point *point)
{
	const struct placement_point centre = place_of(picture, point->x, point->y);
	char *label = plot_label(point, &picture->names);
	struct placement_box box;
	bool is_far;

	if (placement_beside(&picture->room, centre, radius_of(point), width_of(label), &box,
			     &is_far)) {
		if (is_far)
			write_segment(picture->out, "leader", centre,
				      placement_nearest(&box, centre));
		write_label(picture->out, "label middle", box.left + box.width / 2,
			    box.top + BASELINE, 0, label);
	}
	free(label);
}

static void write_dot(const struct picture *picture, const struct plot_point *point, double radius)
{
	fprintf(picture->out, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"%.1f\"", x_of(picture, point->x),
		y_of(picture, point->y), radius);
	html_tip(picture->out, point->label, point->row);
	fputs(point->label ? " tabindex=\"0\"/>" : "/>", picture->out);
}

static void write_lines(const struct picture *picture)
{
	const struct plot_point *all_end = picture->plot->points + picture->plot->point_count;

	for (const struct plot_point *first = picture->plot->points, *end; first < all_end;
	     first = end) {
		open_group(picture->out, "line", first->series);
		fputs("<path d=\"", picture->out);
		for (end = first; end < all_end && end->series == first->series; end++)
			fprintf(picture->out, "%c%.1f %.1f", end == first ? 'M' : 'L',
				x_of(picture, end->x), y_of(picture, end->y));
		fputs("\"/>", picture->out);
		for (const struct plot_point *point = first; point < end; point++)
			write_dot(picture, point, 3);
		fputs("</g>\n", picture->out);
	}
}

static void write_arrow(struct picture *picture, const struct plot_point *point)
{
	const struct plot_point *origin = &picture->plot->points[point->origin];
	const struct placement_point from = place_of(picture, origin->x, origin->y);
	const struct placement_point to = place_of(picture, point->x, point->y);
	double length = hypot(to.x - from.x, to.y - from.y) - radius_of(point) - HALO;

	if (length < radius_of(origin) + ARROW_HEAD)
		return;
	placement_reserve_line(&picture->room, from, to);
	fprintf(picture->out,
		"<path class=\"arrow\" transform=\"translate(%.1f %.1f) rotate(%.1f)\" "
		"d=\"M%.1f 0H%.1fm-%d -4l%d 4l-%d 4\"/>",
		from.x, from.y, atan2(to.y - from.y, to.x - from.x) * 180 / M_PI, radius_of(origin),
		length, ARROW_HEAD, ARROW_HEAD, ARROW_HEAD);
}

static void reserve_points(struct picture *picture)
{
	for (size_t i = 0; i < picture->plot->point_count && i < RESERVED_POINT_LIMIT; i++) {
		const struct plot_point *point = &picture->plot->points[i];

		placement_reserve_disc(&picture->room, place_of(picture, point->x, point->y),
				       radius_of(point) + HALO);
		if (point->origin != PLOT_NO_POINT)
			write_arrow(picture, point);
	}
}

/* The weightiest come first, so they choose their labels' places first. */
static void write_points(struct picture *picture)
{
	for (size_t i = 0; i < picture->plot->point_count; i++) {
		const struct plot_point *point = &picture->plot->points[i];
		bool is_link;

		open_group(picture->out, "point", point->series);
		is_link = html_code_open_link(picture->page, point->row);
		if (point->label && i < LABELLED_POINT_LIMIT)
			label_point(picture, point);
		write_dot(picture, point, radius_of(point));
		fputs(is_link ? "</a></g>\n" : "</g>\n", picture->out);
	}
}

static void write_picture(const struct html_page *page, const struct plot *plot, bool joined,
			  bool wide)
{
	FILE *out = page->out;
	int width = wide ? 980 : 380;
	int height = joined ? 380 : 500;
	struct picture picture = {
		.page = page,
		.out = out,
		.plot = plot,
		.room.frame = { LEFT, TOP, width - LEFT - RIGHT, height - TOP - BOTTOM },
		.names.cells = wide ? 36 : 20,
	};

	fprintf(out, "<svg class=\"%s\" viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"",
		wide ? "wide" : "narrow", width, height);
	html_text(out, plot->title);
	fputs("\">", out);
	write_axes(&picture);
	if (!joined)
		reserve_points(&picture);
	write_guides(&picture);
	if (joined)
		write_lines(&picture);
	else
		write_points(&picture);
	fputs("</svg>\n", out);
	placement_release(&picture.room);
	short_names_release(&picture.names);
}

void html_svg(const struct html_page *page, const struct plot *plot, bool joined)
{
	write_picture(page, plot, joined, true);
	write_picture(page, plot, joined, false);
}

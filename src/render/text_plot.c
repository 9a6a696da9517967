/* Lines and rooflines in the terminal, drawn in Braille dots with a character for each point. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/text.h"
#include "render/text.h"

#define ROWS 14
#define MOST_COLUMNS 84
#define FEWEST_COLUMNS 24
#define MARGIN_CELLS 11 /* for the ticks and the axis */
#define DOTS_ACROSS 2
#define DOTS_DOWN 4
#define LONGEST_NAME_CELLS 36

struct spot {
	unsigned char dots;
	char symbol; /* hides the dots */
	enum pen_ink ink;
};

struct canvas {
	const struct plot *plot;
	size_t columns;
	struct spot spots[ROWS][MOST_COLUMNS];
};

static const char series_symbols[] = "o+x*#@%=";
static const char guide_symbols[] = "|-/";
static const char point_symbols[] = "123456789abcdefghijk";

static enum pen_ink series_ink(size_t series)
{
	return series == PLOT_NO_SERIES ? INK_DIM : INK_SERIES + series % INK_SERIES_COUNT;
}

static size_t quantize(double position, size_t steps)
{
	return (size_t)fmin(fmax(position * (double)steps, 0), (double)steps - 1);
}

static size_t column_of(const struct canvas *canvas, double x)
{
	return quantize(axis_position(&canvas->plot->x, x), canvas->columns);
}

static size_t row_of(const struct canvas *canvas, double y)
{
	return quantize(1 - axis_position(&canvas->plot->y, y), ROWS);
}

static void draw_line(struct canvas *canvas, const double x[2], const double y[2], enum pen_ink ink)
{
	/* The bit of each dot in Unicode's Braille patterns. */
	static const unsigned char bits[DOTS_DOWN][DOTS_ACROSS] = {
		{ 0x01, 0x08 }, { 0x02, 0x10 }, { 0x04, 0x20 }, { 0x40, 0x80 }
	};
	double left = axis_position(&canvas->plot->x, x[0]);
	double top = 1 - axis_position(&canvas->plot->y, y[0]);
	double across = axis_position(&canvas->plot->x, x[1]) - left;
	double down = 1 - axis_position(&canvas->plot->y, y[1]) - top;
	size_t steps = 1 + MAX(quantize(fabs(across), canvas->columns * DOTS_ACROSS),
			       quantize(fabs(down), ROWS * DOTS_DOWN));

	for (size_t i = 0; i <= steps; i++) {
		double along = (double)i / (double)steps;
		size_t dot_x = quantize(left + along * across, canvas->columns * DOTS_ACROSS);
		size_t dot_y = quantize(top + along * down, ROWS * DOTS_DOWN);
		struct spot *spot = &canvas->spots[dot_y / DOTS_DOWN][dot_x / DOTS_ACROSS];

		spot->dots |= bits[dot_y % DOTS_DOWN][dot_x % DOTS_ACROSS];
		spot->ink = ink;
	}
}

/* A label that is not ASCII, or that finds no room, is left to the legend. */
static bool draw_label(struct canvas *canvas, size_t row, size_t column, const char *text,
		       enum pen_ink ink)
{
	size_t length = strlen(text);

	if (length != text_width(text) || column + length > canvas->columns)
		return false;
	for (size_t i = column - (column > 0); i < MIN(column + length + 1, canvas->columns); i++)
		if (canvas->spots[row][i].symbol)
			return false;
	for (size_t i = 0; i < length; i++)
		canvas->spots[row][column + i] = (struct spot){ .symbol = text[i], .ink = ink };
	return true;
}

/* Tries places along the guide, from its free end. */
static bool label_guide(struct canvas *canvas, const struct plot_guide *guide)
{
	size_t length = strlen(guide->label);
	enum pen_ink ink = series_ink(guide->series);
	size_t row = row_of(canvas, guide->y[1]);

	if (guide->kind == GUIDE_MARK) {
		for (; row < ROWS; row++)
			if (draw_label(canvas, row, column_of(canvas, guide->value) + 1,
				       guide->label, ink))
				return true;
	} else if (guide->kind == GUIDE_FLAT) {
		for (size_t end = canvas->columns; end > column_of(canvas, guide->x[0]) + length;
		     end--)
			if (draw_label(canvas, row, end - length, guide->label, ink))
				return true;
	}
	return false;
}

static void draw_points(struct canvas *canvas, bool joined)
{
	const struct plot *plot = canvas->plot;
	size_t count = joined ? plot->point_count : MIN(plot->point_count, strlen(point_symbols));

	for (size_t i = 1; joined && i < count; i++) {
		const struct plot_point *from = &plot->points[i - 1];
		const struct plot_point *to = &plot->points[i];

		if (from->series == to->series)
			draw_line(canvas, (double[]){ from->x, to->x },
				  (double[]){ from->y, to->y }, series_ink(to->series));
	}
	for (size_t i = 0; i < count; i++) {
		const struct plot_point *point = &plot->points[i];
		struct spot *spot = &canvas->spots[row_of(canvas, point->y)][0];
		size_t column = column_of(canvas, point->x);

		/* A numbered point steps aside rather than hide another. */
		while (!joined && spot[column].symbol && column + 1 < canvas->columns)
			column++;
		spot[column].ink = series_ink(point->series);
		if (joined)
			spot[column].symbol =
				series_symbols[point->series % strlen(series_symbols)];
		else
			spot[column].symbol = point_symbols[i];
	}
}

static void write_spots(struct pen *pen, const struct spot *spots, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const char braille[] = { (char)0xe2, (char)(0xa0 | spots[i].dots >> 6),
					 (char)(0x80 | (spots[i].dots & 0x3f)), 0 };
		const char symbol[] = { spots[i].symbol, 0 };

		if (spots[i].symbol || spots[i].dots)
			pen_write_at(pen, MARGIN_CELLS + i, spots[i].ink,
				     spots[i].symbol ? symbol : braille);
	}
	pen_end_line(pen);
}

static void write_rows(struct pen *pen, const struct canvas *canvas)
{
	double ticks[AXIS_TICK_LIMIT];
	size_t count = axis_ticks(&canvas->plot->y, ROWS / 2, ticks);

	for (size_t row = 0; row < ROWS; row++) {
		struct unit_text tick = { "" };

		for (size_t i = 0; i < count; i++)
			if (row_of(canvas, ticks[i]) == row)
				tick = axis_tick_text(&canvas->plot->y, ticks[i]);
		pen_write_at(pen, MARGIN_CELLS - 2 - MIN(text_width(tick.text), MARGIN_CELLS - 2),
			     INK_PLAIN, tick.text);
		pen_write_at(pen, MARGIN_CELLS - 1, INK_DIM, *tick.text ? "┤" : "│");
		write_spots(pen, canvas->spots[row], canvas->columns);
	}
}

static void write_x_axis(struct pen *pen, const struct canvas *canvas)
{
	double ticks[AXIS_TICK_LIMIT];
	size_t count = axis_ticks(&canvas->plot->x, canvas->columns / 9, ticks);
	char *rule = text_copy("└");

	for (size_t column = 0, next = 0; column < canvas->columns; column++) {
		bool is_tick = next < count && column_of(canvas, ticks[next]) <= column;

		text_append(&rule, "%s", is_tick ? "┬" : "─");
		next += is_tick;
	}
	pen_write_at(pen, MARGIN_CELLS - 1, INK_DIM, rule);
	pen_end_line(pen);
	for (size_t i = 0; i < count; i++) {
		struct unit_text tick = axis_tick_text(&canvas->plot->x, ticks[i]);
		size_t centre = MARGIN_CELLS + column_of(canvas, ticks[i]);
		size_t start = centre - MIN(text_width(tick.text) / 2, centre);

		if (start > pen->column)
			pen_write_at(pen, start, INK_PLAIN, tick.text);
	}
	pen_end_line(pen);
	free(rule);
}

static void write_key(struct pen *pen, const struct canvas *canvas, char symbol, enum pen_ink ink,
		      const char *name)
{
	char *shown = pen_shorten(name, MIN(LONGEST_NAME_CELLS, canvas->columns));
	const char key[] = { symbol, 0 };

	if (pen->column && pen->column + 5 + text_width(shown) > MARGIN_CELLS + canvas->columns)
		pen_end_line(pen);
	pen_write_at(pen, pen->column + (pen->column ? 3 : 2), ink, key);
	pen_write_at(pen, pen->column + 1, INK_PLAIN, shown);
	free(shown);
}

static void write_point_keys(struct pen *pen, const struct canvas *canvas)
{
	struct short_names names = { .cells = LONGEST_NAME_CELLS / 2 };

	for (size_t i = 0; i < MIN(canvas->plot->point_count, strlen(point_symbols)); i++) {
		const struct plot_point *point = &canvas->plot->points[i];
		char *label = point->label ? plot_label(point, &names) : NULL;

		if (label)
			write_key(pen, canvas, point_symbols[i], series_ink(point->series), label);
		free(label);
	}
	short_names_release(&names);
}

static void write_legend(struct pen *pen, const struct canvas *canvas, bool joined,
			 const bool *labelled)
{
	const struct plot *plot = canvas->plot;

	for (size_t i = 0; joined && i < plot->series_count; i++)
		if (*plot->series[i])
			write_key(pen, canvas, series_symbols[i % strlen(series_symbols)],
				  series_ink(i), plot->series[i]);
	if (!joined)
		write_point_keys(pen, canvas);
	if (pen->column)
		pen_end_line(pen);
	for (size_t i = 0; i < plot->guide_count; i++)
		if (!labelled[i])
			write_key(pen, canvas, guide_symbols[plot->guides[i].kind],
				  series_ink(plot->guides[i].series), plot->guides[i].label);
	if (pen->column)
		pen_end_line(pen);
}

void text_render_plot(struct pen *pen, const struct plot *plot, bool joined)
{
	size_t width = pen->options->width_cells ? pen->options->width_cells : 80;
	struct canvas *canvas = memory_alloc(1, sizeof(*canvas));
	bool *labelled = memory_alloc(plot->guide_count, sizeof(*labelled));
	char *titles = text_format("%s against %s", plot->y_title, plot->x_title);

	canvas->plot = plot;
	canvas->columns =
		MIN(MAX(width, MARGIN_CELLS + FEWEST_COLUMNS + 4) - MARGIN_CELLS - 4, MOST_COLUMNS);
	for (size_t i = 0; i < plot->guide_count; i++)
		draw_line(canvas, plot->guides[i].x, plot->guides[i].y,
			  series_ink(plot->guides[i].series));
	draw_points(canvas, joined);
	for (size_t i = 0; i < plot->guide_count; i++)
		labelled[i] = label_guide(canvas, &plot->guides[i]);
	pen_paragraph(pen, 2, INK_DIM, titles);
	write_rows(pen, canvas);
	write_x_axis(pen, canvas);
	write_legend(pen, canvas, joined, labelled);
	free(titles);
	free(labelled);
	free(canvas);
}

#include "render/plot.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "render/cell.h"

/* A roofline shows this much to either side of its knees. */
#define LEFT_OF_KNEES 8
#define RIGHT_OF_KNEES 6

/* A point further from the knees than this is drawn at the edge, with an arrow. */
#define FARTHEST_FROM_KNEES 30

const struct column *plot_column(const struct table *table, const char *name)
{
	return table && name ? table_column(table, name) : NULL;
}

bool plot_takes_row(const struct chart *chart, const struct row *row)
{
	char *raw;
	bool taken;

	if (!plot_column(row->table, chart->filter_column))
		return true;
	raw = cell_raw(json_object_get(row->cells, chart->filter_column));
	taken = text_equal(raw, chart->filter_value);
	free(raw);
	return taken;
}

char *plot_title(const struct chart *chart, const struct table *table)
{
	const char *title = chart->title ? chart->title : table->title;

	return text_to_printable(title ? title : table->id);
}

size_t plot_intern(char ***names, size_t *count, json_t *positions, char *name)
{
	const json_t *position = json_object_get(positions, name);

	if (position) {
		free(name);
		return json_integer_value(position);
	}
	json_object_set_new(positions, name, json_integer((json_int_t)*count));
	*ARRAY_APPEND(*names, *count) = name;
	return *count - 1;
}

char *plot_name_row(const struct row *row, const char *columns)
{
	char *copy = text_copy(columns);
	char *name = text_copy("");

	for (char *rest = copy; rest;) {
		const struct column *column =
			table_column(row->table, text_trim(strsep(&rest, ",")));
		char *heading;
		char *value;
		bool is_bare;

		if (!column || !row_has(row, column->name))
			continue;
		heading = cell_heading(column);
		value = cell_string(row, column);
		is_bare = !row_text(row, column->name) && !strchr(value, ' ');
		text_append(&name, "%s%s%s%s", *name ? ", " : "", is_bare ? heading : "",
			    is_bare ? " " : "", value);
		free(value);
		free(heading);
	}
	free(copy);
	return name;
}

/* A roofline's points differ in the level whose traffic gives their intensity. Linked points share
 * their name, so their series tells them apart. */
static char *remark_on(const struct plot *plot, const struct chart *chart,
		       const struct plot_point *point)
{
	char *level = chart->kind == CHART_ROOFLINE ? plot_name_row(point->row, "level") : NULL;
	char *remark = chart->link ? text_format(" %s", plot->series[point->series]) : NULL;

	if (level && *level)
		text_append(&remark, " (%s)", level);
	free(level);
	return remark;
}

/* `latest` maps each link to the position of its last point. */
static size_t link_point(const struct plot *plot, const struct chart *chart, const struct row *row,
			 json_t *latest)
{
	const char *link = row_optional_text(row, chart->link);
	const json_t *position = json_object_get(latest, link);
	size_t origin = position ? (size_t)json_integer_value(position) : PLOT_NO_POINT;

	json_object_set_new(latest, link, json_integer((json_int_t)plot->point_count));
	return origin;
}

/* Functions of one name in two objects are two points. `seen` counts each label. */
static void number_namesake(struct plot_point *point, json_t *seen)
{
	char *key = text_format("%s\n%s", point->label ?: "", point->remark ?: "");
	json_int_t number = json_integer_value(json_object_get(seen, key)) + 1;

	json_object_set_new(seen, key, json_integer(number));
	if (number > 1 && point->label)
		text_append(&point->remark, " #%lld", number);
	free(key);
}

static void add_points(struct plot *plot, const struct chart *chart, const struct table *table,
		       json_t *positions)
{
	json_t *latest = memory_require(json_object());
	json_t *seen = memory_require(json_object());
	bool has_x = chart->kind != CHART_BARS;

	for (size_t i = 0; plot->y_column && i < table->row_count; i++) {
		const struct row *row = table->rows[i];
		struct plot_point point = {
			.row = row,
			.x = has_x ? row_optional_real(row, chart->x) : 0,
			.y = row_optional_real(row, chart->y),
			.shade = row_optional_real(row, chart->shade),
		};

		if (!plot_takes_row(chart, row) || !axis_accepts(&plot->y, point.y) ||
		    (has_x && !axis_accepts(&plot->x, point.x)))
			continue;
		point.series = plot_intern(&plot->series, &plot->series_count, positions,
					   plot_name_row(row, chart->series));
		point.label = chart->label ? plot_name_row(row, chart->label) : NULL;
		point.remark = remark_on(plot, chart, &point);
		number_namesake(&point, seen);
		point.origin = link_point(plot, chart, row, latest);
		*ARRAY_APPEND(plot->points, plot->point_count) = point;
	}
	json_decref(latest);
	json_decref(seen);
}

static struct plot_guide read_guide(const struct chart *chart, const struct row *row)
{
	if (chart->kind != CHART_ROOFLINE)
		return (struct plot_guide){ .kind = GUIDE_MARK, .value = row_real(row, chart->x) };
	if (row_has(row, "flops_per_second"))
		return (struct plot_guide){ .kind = GUIDE_FLAT,
					    .value = row_real(row, "flops_per_second") };
	return (struct plot_guide){ .kind = GUIDE_SLOPE,
				    .value = row_optional_real(row, "bytes_per_second") };
}

static void add_guides(struct plot *plot, const struct chart *chart, const struct table *table,
		       json_t *positions)
{
	for (size_t i = 0; table && i < table->row_count; i++) {
		const struct row *row = table->rows[i];
		struct plot_guide guide = read_guide(chart, row);
		const json_t *position;
		char *series;

		if (!plot_takes_row(chart, row) || !axis_accepts(&plot->x, guide.value))
			continue;
		series = plot_name_row(row, chart->series);
		/* With no points to match, the guides get colours of their own. */
		if (*series && !plot->point_count)
			plot_intern(&plot->series, &plot->series_count, positions,
				    text_copy(series));
		position = *series ? json_object_get(positions, series) : NULL;
		guide.series = position ? (size_t)json_integer_value(position) : PLOT_NO_SERIES;
		guide.row = row;
		guide.label =
			plot_name_row(row, guide.kind == GUIDE_MARK ? chart->label : "ceiling");
		if (guide.kind != GUIDE_MARK)
			text_append(&guide.label, " %s",
				    unit_format(guide.value, guide.kind == GUIDE_FLAT ?
								     UNIT_FLOPS_PER_SECOND :
								     UNIT_BYTES_PER_SECOND)
					    .text);
		*ARRAY_APPEND(plot->guides, plot->guide_count) = guide;
		free(series);
	}
}

static struct axis range_of_guides(const struct plot *plot, enum plot_guide_kind kind)
{
	struct axis range = axis_empty(UNIT_NONE, true);

	for (size_t i = 0; i < plot->guide_count; i++)
		if (plot->guides[i].kind == kind)
			axis_include(&range, plot->guides[i].value);
	return range;
}

static void settle_axes(struct plot *plot)
{
	for (size_t i = 0; i < plot->point_count; i++) {
		axis_include(&plot->x, plot->points[i].x);
		axis_include(&plot->y, plot->points[i].y);
	}
	axis_settle(&plot->x);
	axis_settle(&plot->y);
}

static void pull_in(struct plot_point *point, double farthest)
{
	if (point->x <= farthest)
		return;
	point->x = farthest;
	text_append(&point->remark, " →");
}

static void frame_roofline(struct plot *plot)
{
	struct axis flats = range_of_guides(plot, GUIDE_FLAT);
	struct axis slopes = range_of_guides(plot, GUIDE_SLOPE);
	double left = flats.high / slopes.high;
	double right = flats.high / slopes.low;

	if (flats.high > 0 && slopes.high > 0) {
		for (size_t i = 0; i < plot->point_count; i++)
			pull_in(&plot->points[i], right * FARTHEST_FROM_KNEES);
		axis_include(&plot->x, left / LEFT_OF_KNEES);
		axis_include(&plot->x, right * RIGHT_OF_KNEES);
		axis_include(&plot->y, slopes.low * left / LEFT_OF_KNEES);
	}
	axis_include(&plot->y, flats.high * 1.5);
	axis_include(&plot->y, flats.low);
	settle_axes(plot);
	for (size_t i = 0; i < plot->guide_count; i++) {
		struct plot_guide *g = &plot->guides[i];
		bool flat = g->kind == GUIDE_FLAT;
		double top = flats.high > 0 ? flats.high : plot->y.high;
		double start = flat ? g->value / slopes.high : plot->y.low / g->value;

		g->x[0] = fmin(fmax(plot->x.low, start), plot->x.high);
		g->x[1] = flat ? plot->x.high : fmax(g->x[0], fmin(plot->x.high, top / g->value));
		for (int end = 0; end < 2; end++)
			g->y[end] = fmin(fmax(flat ? g->value : g->value * g->x[end], plot->y.low),
					 plot->y.high);
	}
}

static int by_series_then_x(const void *left, const void *right)
{
	const struct plot_point *a = left;
	const struct plot_point *b = right;

	if (a->series != b->series)
		return a->series < b->series ? -1 : 1;
	return (a->x > b->x) - (a->x < b->x);
}

static void frame_lines(struct plot *plot)
{
	size_t kept = 0;

	qsort(plot->points, plot->point_count, sizeof(*plot->points), by_series_then_x);
	settle_axes(plot);
	for (size_t i = 0; i < plot->guide_count; i++) {
		struct plot_guide guide = plot->guides[i];

		guide.x[0] = guide.x[1] = guide.value;
		guide.y[0] = plot->y.low;
		guide.y[1] = plot->y.high;
		if (guide.value >= plot->x.low && guide.value <= plot->x.high)
			plot->guides[kept++] = guide;
		else
			free(guide.label);
	}
	plot->guide_count = kept;
}

static char *open_axis(struct axis *axis, const struct table *table, const struct column *column,
		       const struct chart *chart, bool logarithmic)
{
	char *heading = column ? cell_heading(column) : text_copy("");
	enum unit unit = column ? column->unit : UNIT_NONE;
	char *title;

	for (size_t i = 0; unit == UNIT_OF_ROW && i < table->row_count; i++)
		if (plot_takes_row(chart, table->rows[i]))
			unit = row_unit(table->rows[i], column);
	*axis = axis_empty(unit, logarithmic);
	axis->is_whole = column && column->type == TYPE_INT;
	title = axis_title(axis, heading);
	free(heading);
	return title;
}

bool plot_open(struct plot *plot, const struct document *document, const struct chart *chart)
{
	static const struct column intensity = { .name = "intensity", .unit = UNIT_FLOPS_PER_BYTE };
	static const struct column rate = { .name = "performance", .unit = UNIT_FLOPS_PER_SECOND };
	const struct table *table = document_table(document, chart->table);
	const struct column *x = plot_column(table, chart->x);
	const struct column *y = plot_column(table, chart->y);
	bool is_roofline = chart->kind == CHART_ROOFLINE;
	json_t *positions;

	if (!table || chart->kind > CHART_ROOFLINE)
		return false;
	*plot = (struct plot){ .title = plot_title(chart, table), .y_column = y };
	plot->x_title = open_axis(&plot->x, table, is_roofline && !x ? &intensity : x, chart,
				  is_roofline || chart->x_logarithmic);
	plot->y_title = open_axis(&plot->y, table, is_roofline ? &rate : y, chart,
				  is_roofline || chart->y_logarithmic);
	positions = memory_require(json_object());
	add_points(plot, chart, table, positions);
	add_guides(plot, chart, document_table(document, chart->guides), positions);
	json_decref(positions);
	if (!plot->point_count && !(is_roofline && plot->guide_count)) {
		plot_close(plot);
		return false;
	}
	if (is_roofline)
		frame_roofline(plot);
	else if (chart->kind == CHART_LINES)
		frame_lines(plot);
	else
		settle_axes(plot);
	return true;
}

char *plot_label(const struct plot_point *point, struct short_names *names)
{
	return text_format("%s%s", short_names_get(names, point->label), point->remark ?: "");
}

void plot_close(struct plot *plot)
{
	for (size_t i = 0; i < plot->series_count; i++)
		free(plot->series[i]);
	for (size_t i = 0; i < plot->point_count; i++) {
		free(plot->points[i].label);
		free(plot->points[i].remark);
	}
	for (size_t i = 0; i < plot->guide_count; i++)
		free(plot->guides[i].label);
	free(plot->series);
	free(plot->points);
	free(plot->guides);
	free(plot->x_title);
	free(plot->y_title);
	free(plot->title);
}

/* A chart with its tables looked up: the points, guides and axes that the terminal and HTML draw.
 * Every string is printable. */
#pragma once

#include "render/axis.h"
#include "render/short_names.h"
#include "result/document.h"

#define PLOT_NO_SERIES SIZE_MAX
#define PLOT_NO_POINT SIZE_MAX

struct plot_point {
	const struct row *row;
	double x; /* 0 for a bar */
	double y;
	double shade; /* NAN if it has none */
	size_t series;
	char *label;   /* these two may be NULL */
	char *remark;  /* follows the label, and is never shortened: " (DRAM)" */
	size_t origin; /* the earlier point that it is linked to, or PLOT_NO_POINT */
};

enum plot_guide_kind {
	GUIDE_MARK,  /* upright, at x = value */
	GUIDE_FLAT,  /* at y = value */
	GUIDE_SLOPE, /* y = value * x */
};

struct plot_guide {
	enum plot_guide_kind kind;
	const struct row *row;
	double value;
	size_t series; /* whose colour it shares, or PLOT_NO_SERIES */
	char *label;

	/* Its ends, within the axes. */
	double x[2];
	double y[2];
};

struct plot {
	char *title;
	struct axis x;
	struct axis y;
	char *x_title;
	char *y_title;
	const struct column *y_column; /* NULL in a roofline without points */
	char **series;		       /* their names, in order of appearance */
	size_t series_count;
	struct plot_point *points; /* for lines, by series and then by x */
	size_t point_count;
	struct plot_guide *guides;
	size_t guide_count;
};

/* For any kind but the grid. Returns false, with nothing to close, if there is nothing to draw. */
bool plot_open(struct plot *plot, const struct document *document, const struct chart *chart);
void plot_close(struct plot *plot);

/* A new string: the label of a point that has one, made short, and then its remark. */
char *plot_label(const struct plot_point *point, struct short_names *names);

/* Whether the chart's filter lets the row through. A table without that column is not filtered. */
bool plot_takes_row(const struct chart *chart, const struct row *row);

/* NULL if `table` or `name` is NULL, or there is no such column. */
const struct column *plot_column(const struct table *table, const char *name);

/* A new string: the row's cells in the comma-separated columns. A bare number gets its heading. */
char *plot_name_row(const struct row *row, const char *columns);

/* A new string: the chart's own title, or else its table's. */
char *plot_title(const struct chart *chart, const struct table *table);

/* The position of `name` among `*names`, which takes it over and appends it if it is new.
 * `positions` is a JSON object that starts empty. */
size_t plot_intern(char ***names, size_t *count, json_t *positions, char *name);

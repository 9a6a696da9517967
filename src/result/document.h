/* The result document: what every command produces and every renderer consumes. */
#pragma once

#include <time.h>

#include "result/table.h"

#define DOCUMENT_SCHEMA 1

enum finding_level { FINDING_NOTE, FINDING_WARNING, FINDING_VIOLATION };

struct finding {
	const char *id; /* stable and readable: "linker-required" */
	enum finding_level level;
	const char *message;

	/* These may be NULL. */
	const char *subject; /* the device, process or function that it is about */
	const char *query;
	const char *value;
	const char *required;
	const char *source;
	const char *consequence;
	const char *remedy;

	bool detail; /* it is about a figure that the terminal summary leaves out, and so is it */
};

enum chart_kind {
	CHART_LINES,	/* `y` against `x`, a line for each combination of the `series` columns */
	CHART_BARS,	/* a bar of length `y` for each row, named by the `series` columns */
	CHART_GRID,	/* a cell at (`x`, `y`) for each row, showing `label`, shaded by `shade` */
	CHART_ROOFLINE, /* points (`x`, `y`) named by `label`, under the ceilings in `guides` */

	/* These are drawn only on a page, where they take the place of their table. */
	CHART_FLAME,	/* the paths in `label`, as result/call_paths.h has them, `y` wide */
	CHART_TIMELINE, /* `label` from `x` to `y`, in the lane of `series`, coloured by `shade` */
	CHART_CODE,	/* instructions that took `y`: see result/code.h */
};

/* A picture of a table. All but the title are names of tables and columns; unused ones are NULL. */
struct chart {
	enum chart_kind kind;
	const char *title;
	const char *table;
	const char *x;
	const char *y;
	const char *series; /* comma-separated */
	const char *label;
	const char *shade;
	const char *link; /* on a roofline, an arrow joins the points that are equal in it */

	/* Only the rows whose `filter_column` holds the text `filter_value`. */
	const char *filter_column;
	const char *filter_value;

	/* Another table. For lines: marks on the x axis, from its columns named as `x` and `label`.
	 * For a roofline: a ceiling a row, named by `ceiling`, with either `flops_per_second` or
	 * `bytes_per_second`. */
	const char *guides;
	bool x_logarithmic;
	bool y_logarithmic;
	bool detail; /* left out of the terminal summary */
};

/* Text whose layout matters: code, a patch, arithmetic written out. */
struct listing {
	char *id;
	char *title;
	char *text;
	bool detail; /* left out of the terminal summary */
};

struct document {
	json_t *tool; /* name, version */
	json_t *run;  /* argv, host, rank, started, conditions */
	char *title;
	char **summary; /* the answer, in sentences; shown first */
	size_t summary_count;
	struct table **tables;
	size_t table_count;
	struct chart *charts;
	size_t chart_count;
	struct listing *listings;
	size_t listing_count;
	struct finding *findings;
	size_t finding_count;
};

/* Stamped with this version, host and moment. `argv` is NULL-terminated, and may be NULL. */
struct document *document_new(char *const *argv);
void document_free(struct document *document);

/* When the run began; -1 if the document doesn't say. */
time_t document_started(const struct document *document);

/* Everything below copies what it is given. */
void document_set_title(struct document *document, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
void document_add_summary(struct document *document, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Finds the table `id` or creates it, and adds whichever of the columns it lacks. */
struct table *document_add_table(struct document *document, const char *id, const char *title,
				 const struct column *columns, size_t column_count);

/* NULL if there is none. */
struct table *document_table(const struct document *document, const char *id);

/* Adds the rows of `table` to this document's table of the same id. */
struct table *document_copy_table(struct document *document, const struct table *table);

void document_add_chart(struct document *document, const struct chart *chart);
void document_remove_chart(struct document *document, size_t index);
void document_add_listing(struct document *document, const char *id, const char *title,
			  const char *text);
void document_copy_listing(struct document *document, const struct listing *listing);
void document_add_finding(struct document *document, const struct finding *finding);
bool document_has_finding(const struct document *document, const char *id);

/* A finding with only a message. */
void document_add_remark(struct document *document, enum finding_level level, const char *id,
			 const char *format, ...) __attribute__((format(printf, 4, 5)));

/* Adds the tables, charts, listings, findings, summary and conditions of `other`. A finding that is
 * already there is not repeated. The two then share their cells, so `other` is fit only to be
 * freed. */
void document_absorb(struct document *document, const struct document *other);

/* Circumstances of the run that bear on its figures: run.conditions. */
void document_set_condition_text(struct document *document, const char *name, const char *text);
void document_set_condition_real(struct document *document, const char *name, double value);
void document_set_condition_int(struct document *document, const char *name, int64_t value);
void document_set_condition_bool(struct document *document, const char *name, bool value);

/* NULL if it is not set. */
const json_t *document_condition(const struct document *document, const char *name);

const char *finding_level_name(enum finding_level level);
enum finding_level finding_level_from_name(const char *name);

#include "verdict/diff.h"

#include <errno.h>
#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/text.h"
#include "result/completeness.h"
#include "result/metrics.h"
#include "verdict/figures.h"

/* A spread is half the interquartile range, about 0.67 σ, so three of them are about 2 σ. */
#define SPREADS_OF_NOISE 3

/* Documents keep 15 digits, and a tolerance such as 5% has no exact binary form. */
#define ROUNDING 1e-12

#define SUMMARY_ROWS 25

/* In the order that they are listed. Those from VERDICT_NOISE on stay out of the terminal. */
enum verdict {
	VERDICT_REGRESSION,
	VERDICT_LOST,
	VERDICT_IMPROVEMENT,
	VERDICT_WORSE,
	VERDICT_BETTER,
	VERDICT_CHANGED,
	VERDICT_NOISE,
	VERDICT_TOLERATED,
	VERDICT_REMOVED,
	VERDICT_ADDED,
	VERDICT_SAME,
	VERDICT_COUNT,
};

static const char *const verdict_names[] = {
	"regression", "lost",  "improvement", "worse",	 "better",
	"changed",    "noise", "tolerated",   "removed", "added",
};

static const struct column columns[] = {
	{ .name = "table", .role = COLUMN_KEY, .type = TYPE_TEXT },
	{ .name = "row", .role = COLUMN_KEY, .type = TYPE_TEXT },
	{ .name = "figure", .role = COLUMN_KEY, .type = TYPE_TEXT },
	{ .name = "before", .role = COLUMN_VALUE, .type = TYPE_ANY, .unit = UNIT_OF_ROW },
	{ .name = "after", .role = COLUMN_VALUE, .type = TYPE_ANY, .unit = UNIT_OF_ROW },
	{ .name = "change", .role = COLUMN_VALUE, .type = TYPE_REAL, .unit = UNIT_SHARE },
	{ .name = "noise",
	  .help = "The change that the recorded spreads could explain",
	  .role = COLUMN_VALUE,
	  .type = TYPE_REAL,
	  .unit = UNIT_SHARE },
	{ .name = "verdict", .role = COLUMN_VALUE, .type = TYPE_TEXT },
	{ .name = "unit", .role = COLUMN_LABEL, .type = TYPE_TEXT, .detail = true },
};

/* One value in both results; or with no column, a row that only one has, given as both. */
struct change {
	const struct row *before;
	const struct row *after;
	const struct column *column;
	bool with_variant;
	enum verdict verdict;
	double relative;
	double noise;
	double weight; /* orders changes of one verdict */
	size_t position;
};

struct comparison {
	const struct diff_options *options;
	bool *pattern_used;
	struct change *changes;
	size_t change_count;
	size_t counts[VERDICT_COUNT];
	size_t compared;
	bool compares_work; /* and not only times or hardware */
};

static bool is_wanted(struct comparison *c, const char *table, const char *figure, bool compared)
{
	bool wanted = !c->options->only_count;

	for (size_t i = 0; i < c->options->only_count; i++) {
		bool matches = fnmatch(c->options->only[i], table, FNM_CASEFOLD) == 0 ||
			       fnmatch(c->options->only[i], figure, FNM_CASEFOLD) == 0;

		c->pattern_used[i] |= matches && compared;
		wanted |= matches;
	}
	return wanted;
}

static void record(struct comparison *c, struct change change)
{
	c->counts[change.verdict]++;
	change.position = c->change_count;
	if (change.verdict != VERDICT_SAME)
		*ARRAY_APPEND(c->changes, c->change_count) = change;
}

/* Work moves between functions whenever a compiler inlines, so only the whole can regress. */
static bool is_of_part(const struct row *row)
{
	return text_equal(row->table->id, "programs") || text_equal(row->table->id, "mix") ||
	       (row_has(row, "function") && !text_equal(row_text(row, "function"), "total"));
}

static bool sources_differ(const struct change *change)
{
	const struct column *earlier = table_column(change->before->table, change->column->name);

	return row_source(change->before, earlier) != row_source(change->after, change->column);
}

/* Whole numbers past 2^53 would lose a small difference as doubles. */
static double difference(const json_t *before, const json_t *after)
{
	if (json_is_integer(before) && json_is_integer(after))
		return (double)((long double)json_integer_value(after) -
				(long double)json_integer_value(before));
	return json_number_value(after) - json_number_value(before);
}

static const char *metric_of(const struct row *row)
{
	return row_has(row, "metric") ? row_text(row, "metric") : NULL;
}

static double seconds_of(const struct row *row)
{
	if (metric_of(row))
		return metrics_value(row->table, row_text(row, "region"), "seconds");
	return row_optional_real(row, "seconds");
}

/* A program that saves needless work gets faster while its rates fall, and the reverse. */
static bool time_disagrees(const struct change *change, bool is_worse, double tolerance)
{
	const char *name = figures_name(change->after, change->column);
	double slowdown;

	if (figures_of_hardware(change->after->table) ||
	    !(text_ends_with(name, "_per_second") || text_equal(name, "share_of_limit")))
		return false;
	slowdown = seconds_of(change->after) / seconds_of(change->before);
	return (is_worse ? slowdown : 1 / slowdown) <= 1 + tolerance;
}

static enum verdict judge_numbers(struct change *change, double delta, double tolerance)
{
	const char *name = change->column->name;
	enum better better = figures_better(change->after, change->column);
	double spread_before = figures_spread(change->before, change->column);
	double spread_after = figures_spread(change->after, change->column);
	bool is_worse = (delta > 0) == (better == BETTER_LOWER);

	if (delta == 0)
		return VERDICT_SAME;
	change->relative = delta / fabs(row_real(change->before, name));
	if (spread_before >= 0 || spread_after >= 0)
		change->noise =
			SPREADS_OF_NOISE * hypot(fmax(spread_before, 0), fmax(spread_after, 0));
	if (fabs(change->relative) <= tolerance * (1 + ROUNDING))
		return VERDICT_TOLERATED;
	/* Disturbance only ever makes a measurement worse. */
	if (fabs(change->relative) <= change->noise ||
	    figures_disturbed(is_worse ? change->after : change->before))
		return VERDICT_NOISE;
	/* A lower bound over translated time has no direction, unlike the true rate of its name. */
	if (better == BETTER_NEITHER || sources_differ(change) ||
	    figures_better(change->before, change->column) != better ||
	    time_disagrees(change, is_worse, tolerance))
		return VERDICT_CHANGED;
	if (is_of_part(change->after))
		return is_worse ? VERDICT_WORSE : VERDICT_BETTER;
	return is_worse ? VERDICT_REGRESSION : VERDICT_IMPROVEMENT;
}

static void compare_value(struct comparison *c, struct change change, double column_sum)
{
	const char *name = change.column->name;
	const json_t *before = json_object_get(change.before->cells, name);
	const json_t *after = json_object_get(change.after->cells, name);
	bool had = row_has(change.before, name);
	bool has = row_has(change.after, name);

	if ((!had && !has) || !is_wanted(c, change.after->table->id,
					 figures_name(change.after, change.column), had && has))
		return;
	c->compared += had && has;
	c->compares_work |= !figures_of_hardware(change.after->table) &&
			    row_source(change.after, change.column) != SOURCE_TIMED;
	if (json_is_number(before) && json_is_number(after)) {
		double delta = difference(before, after);

		change.verdict = judge_numbers(&change, delta, c->options->tolerance);
		change.weight =
			is_of_part(change.after) ? fabs(delta) / column_sum : fabs(change.relative);
	} else if (had && has) {
		change.verdict = json_equal(before, after) ? VERDICT_SAME : VERDICT_CHANGED;
	} else if (had) {
		change.verdict = is_of_part(change.after) ? VERDICT_REMOVED : VERDICT_LOST;
	} else {
		change.verdict = VERDICT_ADDED;
	}
	record(c, change);
}

static void record_unmatched(struct comparison *c, const struct row *row, enum verdict verdict)
{
	const char *metric = metric_of(row);

	if (is_wanted(c, row->table->id, metric ? metric : "", false))
		record(c, (struct change){ .before = row,
					   .after = row,
					   .with_variant = true,
					   .verdict = verdict });
}

/* Maps each row's key to its position. */
static json_t *index_rows(const struct table *table, bool with_variant)
{
	json_t *index = memory_require(json_object());

	for (size_t i = 0; table && i < table->row_count; i++) {
		char *key = figures_key(table->rows[i], with_variant);

		if (!figures_are_fleeting(table->rows[i]))
			json_object_set_new(index, key, json_integer((json_int_t)i));
		free(key);
	}
	return index;
}

static double *sum_columns(const struct table *table)
{
	double *sums = memory_alloc(table->column_count, sizeof(*sums));

	for (size_t i = 0; i < table->column_count; i++)
		for (size_t j = 0; j < table->row_count; j++)
			sums[i] += fmax(fabs(row_real(table->rows[j], table->columns[i].name)), 0);
	return sums;
}

static void compare_rows(struct comparison *c, struct change change, const double *sums)
{
	const struct table *table = change.after->table;

	change.relative = change.noise = NAN;
	for (size_t i = 0; i < table->column_count; i++) {
		change.column = &table->columns[i];
		if (change.column->role == COLUMN_VALUE)
			compare_value(c, change, sums[i]);
	}
}

/* Either table may be NULL. */
static void compare_tables(struct comparison *c, const struct table *before,
			   const struct table *after)
{
	bool with_variant =
		!before || !after || !figures_keys_suffice(before) || !figures_keys_suffice(after);
	json_t *earlier = index_rows(before, with_variant);
	json_t *later = index_rows(after, with_variant);
	double *sums = after ? sum_columns(after) : NULL;
	const char *key;
	json_t *position;

	json_object_foreach (later, key, position) {
		const json_t *match = json_object_get(earlier, key);
		struct change change = { .with_variant = with_variant };

		change.after = after ? after->rows[json_integer_value(position)] : NULL;
		change.before = before && match ? before->rows[json_integer_value(match)] : NULL;
		if (change.after && change.before)
			compare_rows(c, change, sums);
		else if (change.after)
			record_unmatched(c, change.after, VERDICT_ADDED);
	}
	json_object_foreach (earlier, key, position)
		if (before && !json_object_get(later, key))
			record_unmatched(c, before->rows[json_integer_value(position)],
					 VERDICT_REMOVED);
	free(sums);
	json_decref(later);
	json_decref(earlier);
}

static int by_importance(const void *left, const void *right)
{
	const struct change *a = left;
	const struct change *b = right;

	if (a->verdict != b->verdict)
		return a->verdict < b->verdict ? -1 : 1;
	if (a->weight > b->weight || a->weight < b->weight)
		return a->weight > b->weight ? -1 : 1;
	return a->position < b->position ? -1 : 1;
}

static void set_values(struct row *row, const struct change *change)
{
	const char *name = change->column->name;

	if (row_has(change->before, name))
		json_object_set(row->cells, "before", json_object_get(change->before->cells, name));
	if (row_has(change->after, name))
		json_object_set(row->cells, "after", json_object_get(change->after->cells, name));
	row_set_text(row, "figure", figures_name(change->after, change->column));
	row_set_text(row, "unit", unit_name(row_unit(change->after, change->column)));
	row_set_real(row, "change", change->relative);
	row_set_real(row, "noise", change->noise);
	if (change->verdict == VERDICT_LOST && row_note(change->after, NULL))
		row_add_note(row, NULL, "%s", row_note(change->after, NULL));
	if (figures_disturbed(change->before) || figures_disturbed(change->after))
		row_add_note(row, NULL, "a measurement was disturbed by other work");
	if (change->verdict == VERDICT_CHANGED && sources_differ(change))
		row_add_note(row, NULL, "the two were obtained in different ways");
	if (change->verdict <= VERDICT_IMPROVEMENT && isnan(change->noise) &&
	    row_source(change->after, change->column) == SOURCE_TIMED)
		row_add_note(row, NULL, "timed with no spread: merge repeats with show to get one");
}

/* Rounding can give two rows one description, and keys must differ. */
static void set_description(struct row *row, const struct row *original, bool with_variant,
			    json_t *used)
{
	char *words = figures_describe(original, with_variant);
	char *key = text_format("%s\n%s\n%s", original->table->id, words,
				row_has(row, "figure") ? row_text(row, "figure") : "");
	json_int_t uses = json_integer_value(json_object_get(used, key)) + 1;

	json_object_set_new(used, key, json_integer(uses));
	if (uses > 1)
		text_append(&words, " (%lld)", uses);
	row_set_text(row, "row", words);
	free(key);
	free(words);
}

static void add_table(struct comparison *c, struct document *document)
{
	struct table *table =
		document_add_table(document, "changes", "Changes", columns, ARRAY_LENGTH(columns));
	json_t *used = memory_require(json_object());
	size_t notable = 0;

	if (c->changes)
		qsort(c->changes, c->change_count, sizeof(*c->changes), by_importance);
	for (size_t i = 0; c->changes && i < c->change_count; i++) {
		const struct change *change = &c->changes[i];
		const struct row *original = change->after;
		struct row *row = table_add_row(table);

		row_set_text(row, "table", original->table->id);
		row_set_text(row, "figure", metric_of(original));
		row_set_text(row, "verdict", verdict_names[change->verdict]);
		row_set_source(row, SOURCE_DERIVED);
		if (change->column)
			set_values(row, change);
		set_description(row, original, change->with_variant, used);
		notable += change->verdict < VERDICT_NOISE;
	}
	table->detail = !notable;
	table->summary_rows = MIN(notable, SUMMARY_ROWS);
	json_decref(used);
}

static const char *plural(size_t count)
{
	return count == 1 ? "" : "s";
}

static bool program_failed(const struct document *result)
{
	return document_has_finding(result, "program-killed") ||
	       document_has_finding(result, "program-failed");
}

static void add_summary(const struct comparison *c, bool incomplete, struct document *document)
{
	const size_t *counts = c->counts;
	char *text = counts[VERDICT_REGRESSION] ?
			     text_format("%zu regression%s", counts[VERDICT_REGRESSION],
					 plural(counts[VERDICT_REGRESSION])) :
			     text_copy(incomplete ? "Of what was counted, nothing got worse" :
						    "No regression");

	text_append(&text, " beyond %g%% in %zu figure%s", c->options->tolerance * 100, c->compared,
		    plural(c->compared));
	if (counts[VERDICT_IMPROVEMENT])
		text_append(&text, "; %zu improved", counts[VERDICT_IMPROVEMENT]);
	if (counts[VERDICT_NOISE])
		text_append(&text, "; %zu moved within the noise", counts[VERDICT_NOISE]);
	if (counts[VERDICT_REMOVED] || counts[VERDICT_ADDED])
		text_append(&text, "; %zu only before, %zu only after", counts[VERDICT_REMOVED],
			    counts[VERDICT_ADDED]);
	document_add_summary(document, "%s.", text);
	free(text);
	if (counts[VERDICT_LOST])
		document_add_remark(document, FINDING_WARNING, "figures-lost",
				    "The second result could not get %zu figure%s of the first.",
				    counts[VERDICT_LOST], plural(counts[VERDICT_LOST]));
}

static void warn_if_unequal(struct document *document, const char *id, const char *what,
			    const json_t *before, const json_t *after)
{
	if (json_is_string(before) && json_is_string(after) && !json_equal(before, after))
		document_add_remark(document, FINDING_WARNING, id, "%s: %s, then %s.", what,
				    json_string_value(before), json_string_value(after));
}

static void compare_circumstances(const struct document *before, const struct document *after,
				  struct document *document)
{
	if (program_failed(before) && !program_failed(after))
		document_add_remark(
			document, FINDING_WARNING, "first-program-failed",
			"The first program failed, so it may not have done all its work.");
	warn_if_unequal(document, "machines-differ", "The results are from different machines",
			json_object_get(before->run, "host"), json_object_get(after->run, "host"));
	warn_if_unequal(document, "cpus-differ",
			"The CPUs differ, and a library may choose its code by the CPU",
			document_condition(before, "cpu"), document_condition(after, "cpu"));
	warn_if_unequal(document, "versions-differ", "The versions of hwassay differ",
			json_object_get(before->tool, "version"),
			json_object_get(after->tool, "version"));
}

/* A gate that compares nothing would pass for ever. */
static int check_coverage(const struct comparison *c, struct error *err)
{
	for (size_t i = 0; i < c->options->only_count; i++)
		if (!c->pattern_used[i])
			return error_set(err, EINVAL, "no table or figure '%s' is in both results",
					 c->options->only[i]);
	if (!c->compared)
		return error_set(err, EINVAL,
				 "the results have no figure in common; are they from the same "
				 "command?");
	return 0;
}

/* What went uncounted could hide any regression, on either side. */
static bool refuse_incomplete(const struct comparison *c, const struct document *result,
			      const char *which, struct document *document)
{
	const struct finding *gap = c->compares_work ? completeness_gap(result) : NULL;

	if (!gap)
		return false;
	document_add_summary(
		document,
		"The counts of the %s result are incomplete, so the comparison cannot pass. %s",
		which, gap->message);
	document_add_remark(document, FINDING_WARNING, "counts-incomplete",
			    "The counts of the %s result are incomplete.", which);
	return true;
}

int diff_compare(const struct document *before, const struct document *after,
		 const struct diff_options *options, struct document *document, struct error *err)
{
	struct comparison c = {
		.options = options,
		.pattern_used = memory_alloc(options->only_count, sizeof(bool)),
	};
	bool newly_fails = program_failed(after) && !program_failed(before);
	bool incomplete;
	int rc;

	for (size_t i = 0; i < after->table_count; i++)
		if (!figures_of_merge(after->tables[i]))
			compare_tables(&c, document_table(before, after->tables[i]->id),
				       after->tables[i]);
	for (size_t i = 0; i < before->table_count; i++)
		if (!figures_of_merge(before->tables[i]) &&
		    !document_table(after, before->tables[i]->id))
			compare_tables(&c, before->tables[i], NULL);
	rc = check_coverage(&c, err);
	if (rc == 0) {
		compare_circumstances(before, after, document);
		if (newly_fails)
			document_add_summary(
				document,
				"The second program failed and the first did not. That is a "
				"regression, whatever the figures say.");
		incomplete = refuse_incomplete(&c, after, "second", document) ||
			     refuse_incomplete(&c, before, "first", document);
		add_summary(&c, incomplete, document);
		add_table(&c, document);
		rc = (int)c.counts[VERDICT_REGRESSION] + newly_fails + incomplete;
	}
	free(c.changes);
	free(c.pattern_used);
	return rc;
}

#include "verdict/diff/changes.h"

#include <errno.h>
#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/text.h"
#include "verdict/figures.h"

#define SUMMARY_ROWS 25
#define SUMMARY_ROWS_OF_PROGRAMS 6

/* Their rows are places and moments, which are not the same from one program or run to the next. */
#define UNSTEADY_TABLES                                                           \
	"call_paths source_lines annotated_source disassembly remedies gpu_idle " \
	"gpu_launch_paths " REPEATS_TABLE

/* Beside a GPU, a host mostly starts up and waits, and the samples of that differ by chance. */
#define SAMPLED_HOST_TABLES "profile system_time"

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

/* With no column, a row that only one result has, given as both. */
struct diff_change {
	struct diff_figure figure;
	struct diff_judgement judgement;
	bool with_variant;
	double weight; /* orders changes of one verdict */
	size_t position;
};

static bool is_wanted(struct diff_changes *c, const char *table, const char *figure, bool compared)
{
	bool wanted = !c->options->only_count;

	for (size_t i = 0; i < c->options->only_count; i++) {
		bool matches = fnmatch(c->options->only[i], table, FNM_CASEFOLD) == 0 ||
			       fnmatch(c->options->only[i], figure, FNM_CASEFOLD) == 0;

		matches &= !c->takes_asides || c->pattern_uses[i] != DIFF_USED;
		if (matches && compared)
			c->pattern_uses[i] = c->takes_asides ? DIFF_USED_ASIDE : DIFF_USED;
		wanted |= matches;
	}
	return wanted;
}

static void record(struct diff_changes *c, struct diff_change change)
{
	c->by_verdict[change.judgement.verdict]++;
	change.position = c->count;
	if (change.judgement.verdict != DIFF_SAME)
		*ARRAY_APPEND(c->items, c->count) = change;
}

static void compare_value(struct diff_changes *c, struct diff_change change, double column_sum)
{
	const struct diff_figure *figure = &change.figure;
	enum diff_verdict *verdict = &change.judgement.verdict;
	const char *name = figure->column->name;
	const json_t *before = json_object_get(figure->before->cells, name);
	const json_t *after = json_object_get(figure->after->cells, name);
	bool had = row_has(figure->before, name);
	bool has = row_has(figure->after, name);

	if ((!had && !has) || !is_wanted(c, figure->after->table->id,
					 figures_name(figure->after, figure->column), had && has))
		return;
	c->compared += had && has;
	c->compares_work |= !figures_of_hardware(figure->after->table) &&
			    row_source(figure->after, figure->column) != SOURCE_TIMED;
	if (json_is_number(before) && json_is_number(after)) {
		change.judgement = diff_judge(c->context, figure);
		change.weight = diff_is_of_part(figure->after) ?
					fabs(json_number_value(after) - json_number_value(before)) /
						column_sum :
					fabs(change.judgement.relative);
	} else if (had && has) {
		*verdict = json_equal(before, after) ? DIFF_SAME : DIFF_CHANGED;
	} else if (had) {
		*verdict = diff_is_of_part(figure->after) ? DIFF_REMOVED : DIFF_LOST;
	} else {
		*verdict = DIFF_ADDED;
	}
	record(c, change);
}

static void record_unmatched(struct diff_changes *c, const struct row *row,
			     enum diff_verdict verdict)
{
	if (is_wanted(c, row->table->id, row_optional_text(row, "metric") ?: "", false))
		record(c, (struct diff_change){ .figure = { row, row, NULL },
						.judgement.verdict = verdict,
						.with_variant = true });
}

/* Maps each row's key to its position. `join` renames the earlier result's code, and may be NULL.
 */
static json_t *index_rows(const struct table *table, const struct diff_join *join,
			  bool with_variant)
{
	json_t *index = memory_require(json_object());

	for (size_t i = 0; table && i < table->row_count; i++) {
		char *key = join ? diff_join_key(join, table->rows[i], with_variant) :
				   figures_key(table->rows[i], with_variant);

		if (!figures_are_fleeting(table->rows[i]) && !json_object_get(index, key))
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

static void compare_rows(struct diff_changes *c, struct diff_change change, const double *sums)
{
	const struct table *table = change.figure.after->table;

	change.judgement.relative = change.judgement.noise = NAN;
	for (size_t i = 0; i < table->column_count; i++) {
		change.figure.column = &table->columns[i];
		if (change.figure.column->role == COLUMN_VALUE)
			compare_value(c, change, sums[i]);
	}
}

/* Either table may be NULL. */
static void compare_tables(struct diff_changes *c, const struct table *before,
			   const struct table *after)
{
	bool with_variant =
		!before || !after || !figures_keys_suffice(before) || !figures_keys_suffice(after);
	json_t *earlier = index_rows(before, c->join, with_variant);
	json_t *later = index_rows(after, NULL, with_variant);
	double *sums = after ? sum_columns(after) : NULL;
	const char *key;
	json_t *position;

	json_object_foreach (later, key, position) {
		const json_t *match = json_object_get(earlier, key);
		struct diff_change change = { .with_variant = with_variant };

		change.figure.after = after ? after->rows[json_integer_value(position)] : NULL;
		change.figure.before =
			before && match ? before->rows[json_integer_value(match)] : NULL;
		if (change.figure.after && change.figure.before)
			compare_rows(c, change, sums);
		else if (change.figure.after)
			record_unmatched(c, change.figure.after, DIFF_ADDED);
	}
	json_object_foreach (earlier, key, position)
		if (before && !json_object_get(later, key))
			record_unmatched(c, before->rows[json_integer_value(position)],
					 DIFF_REMOVED);
	free(sums);
	json_decref(later);
	json_decref(earlier);
}

/* The machine's own figures are no part of a program's, though a report holds them too. */
static bool is_aside(const struct diff_changes *c, const struct table *table)
{
	if (document_table(c->context->after, "gpu_kernels") &&
	    text_matches_any(SAMPLED_HOST_TABLES, table->id, 0))
		return true;
	return c->join && (figures_of_hardware(table) || table_column(table, "start") ||
			   text_matches_any(UNSTEADY_TABLES, table->id, 0));
}

static bool is_taken(const struct diff_changes *c, const struct table *table)
{
	return !figures_of_merge(table) && is_aside(c, table) == c->takes_asides;
}

static void compare_documents(struct diff_changes *c)
{
	const struct document *before = c->context->before;
	const struct document *after = c->context->after;

	for (size_t i = 0; i < after->table_count; i++)
		if (is_taken(c, after->tables[i]))
			compare_tables(c, document_table(before, after->tables[i]->id),
				       after->tables[i]);
	for (size_t i = 0; i < before->table_count; i++)
		if (is_taken(c, before->tables[i]) && !document_table(after, before->tables[i]->id))
			compare_tables(c, before->tables[i], NULL);
}

int diff_changes_find(struct diff_changes *c, struct error *err)
{
	c->pattern_uses = memory_alloc(c->options->only_count, sizeof(*c->pattern_uses));
	compare_documents(c);
	c->takes_asides = true;
	if (c->options->only_count)
		compare_documents(c);
	/* A gate that compares nothing would pass for ever. */
	for (size_t i = 0; i < c->options->only_count; i++)
		if (c->pattern_uses[i] == DIFF_UNUSED)
			return error_set(err, EINVAL, "no table or figure '%s' is in both results",
					 c->options->only[i]);
	if (!c->compared)
		return error_set(err, EINVAL,
				 "the results have no figure in common; are they from the same "
				 "command?");
	return 0;
}

void diff_changes_release(struct diff_changes *changes)
{
	free(changes->items);
	free(changes->pattern_uses);
}

static int by_importance(const void *left, const void *right)
{
	const struct diff_change *a = left;
	const struct diff_change *b = right;

	if (a->judgement.verdict != b->judgement.verdict)
		return a->judgement.verdict < b->judgement.verdict ? -1 : 1;
	if (a->weight > b->weight || a->weight < b->weight)
		return a->weight > b->weight ? -1 : 1;
	return a->position < b->position ? -1 : 1;
}

static void set_values(struct row *row, const struct diff_figure *figure,
		       const struct diff_judgement *judgement)
{
	const char *name = figure->column->name;

	if (row_has(figure->before, name))
		json_object_set(row->cells, "before", json_object_get(figure->before->cells, name));
	if (row_has(figure->after, name))
		json_object_set(row->cells, "after", json_object_get(figure->after->cells, name));
	row_set_text(row, "figure", figures_name(figure->after, figure->column));
	row_set_text(row, "unit", unit_name(row_unit(figure->after, figure->column)));
	row_set_real(row, "change", judgement->relative);
	row_set_real(row, "noise", judgement->noise);
	if (judgement->verdict == DIFF_LOST && row_note(figure->after, NULL))
		row_add_note(row, NULL, "%s", row_note(figure->after, NULL));
	if (figures_disturbed(figure->before) || figures_disturbed(figure->after))
		row_add_note(row, NULL, "a measurement was disturbed by other work");
	if (judgement->note)
		row_add_note(row, NULL, "%s", judgement->note);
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

/* Of programs, `code_changes` tells the story. The summary adds only what decides the status, or
 * what the user named. */
static size_t count_summary_rows(const struct diff_changes *c)
{
	enum diff_verdict end = DIFF_NOISE;
	size_t count = 0;

	if (c->join && !c->options->only_count)
		end = c->options->paired_before ? DIFF_REGRESSION : DIFF_IMPROVEMENT;
	for (enum diff_verdict verdict = 0; verdict < end; verdict++)
		count += c->by_verdict[verdict];
	return MIN(count, c->join ? SUMMARY_ROWS_OF_PROGRAMS : SUMMARY_ROWS);
}

void diff_changes_tabulate(struct diff_changes *c, struct document *document)
{
	struct table *table =
		document_add_table(document, "changes", "Changes", columns, ARRAY_LENGTH(columns));
	json_t *used = memory_require(json_object());

	if (c->items)
		qsort(c->items, c->count, sizeof(*c->items), by_importance);
	for (size_t i = 0; c->items && i < c->count; i++) {
		const struct diff_change *change = &c->items[i];
		const struct row *original = change->figure.after;
		struct row *row = table_add_row(table);

		row_set_text(row, "table", original->table->id);
		row_set_text(row, "figure", row_optional_text(original, "metric"));
		row_set_text(row, "verdict", diff_verdict_name(change->judgement.verdict));
		row_set_source(row, SOURCE_DERIVED);
		if (change->figure.column)
			set_values(row, &change->figure, &change->judgement);
		set_description(row, original, change->with_variant, used);
	}
	table->summary_rows = count_summary_rows(c);
	table->detail = !table->summary_rows;
	json_decref(used);
}

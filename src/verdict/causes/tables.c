/* The tables `causes`, `remedies` and `loops` of a report. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"
#include "result/metrics.h"
#include "usage/counts/figures.h"
#include "usage/counts/tables.h"
#include "verdict/causes/evidence.h"
#include "verdict/causes/remedies.h"

/* Of some code's time, for a cause to be listed. */
#define LISTED_CAUSE_SHARE 0.005

/* Of the run's time or instructions. */
#define LISTED_LOOP_SHARE 0.002
#define MOST_LOOPS 200

/* With fewer, a loop's time is too rough to give. */
#define FEWEST_SAMPLES 2

#define GAIN_COLUMN(help_)                                                                   \
	{                                                                                    \
		.name = "gain", .role = COLUMN_VALUE, .type = TYPE_REAL, .unit = UNIT_RATIO, \
		.help = (help_)                                                              \
	}

static const struct column key_columns[] = {
	{ .name = "function", .role = COLUMN_KEY, .type = TYPE_TEXT },
	{ .name = "object", .role = COLUMN_KEY, .type = TYPE_TEXT, .detail = true },
	{ .name = "loop",
	  .role = COLUMN_KEY,
	  .type = TYPE_TEXT,
	  .help = "Its offset in the table `loops`; null for the whole function" },
};

static const struct column cause_columns[] = {
	{ .name = "cause", .role = COLUMN_KEY, .type = TYPE_TEXT },
	{ .name = "seconds",
	  .heading = "time",
	  .role = COLUMN_VALUE,
	  .type = TYPE_REAL,
	  .unit = UNIT_SECONDS },
	{ .name = "share",
	  .role = COLUMN_VALUE,
	  .type = TYPE_REAL,
	  .unit = UNIT_SHARE,
	  .help = "Of this code's time" },
	GAIN_COLUMN(
		"The speed-up of this code with the cause gone, and the next limit in its place"),
	{ .name = "evidence", .role = COLUMN_LABEL, .type = TYPE_TEXT },
};

static const struct column remedy_columns[] = {
	{ .name = "remedy", .role = COLUMN_KEY, .type = TYPE_TEXT },
	{ .name = "saved_seconds",
	  .heading = "saves",
	  .role = COLUMN_VALUE,
	  .type = TYPE_REAL,
	  .unit = UNIT_SECONDS },
	{ .name = "saved_share",
	  .heading = "of the run",
	  .role = COLUMN_VALUE,
	  .type = TYPE_REAL,
	  .unit = UNIT_SHARE },
	GAIN_COLUMN("The speed-up of this code"),
	{ .name = "advice", .role = COLUMN_LABEL, .type = TYPE_TEXT },
};

static const struct column loop_columns[] = {
	{ .name = "seconds",
	  .heading = "time",
	  .role = COLUMN_VALUE,
	  .type = TYPE_REAL,
	  .unit = UNIT_SECONDS,
	  .better = BETTER_LOWER,
	  .source = SOURCE_DERIVED,
	  .help = "Native wall time in its own instructions" },
	{ .name = "modelled_seconds",
	  .heading = "modelled",
	  .role = COLUMN_VALUE,
	  .type = TYPE_REAL,
	  .unit = UNIT_SECONDS,
	  .source = SOURCE_MODELLED,
	  .help = "What the model of causes predicts for that; it never sees the measured time" },
	{ .name = "cause", .role = COLUMN_LABEL, .type = TYPE_TEXT },
	{ .name = "why_scalar", .heading = "why scalar", .role = COLUMN_LABEL, .type = TYPE_TEXT },
};

static void take_text(struct row *row, const char *column, char *text)
{
	row_set_text(row, column, text);
	free(text);
}

static struct table *add_table(struct document *document, const char *id, const char *title,
			       const struct column *columns, size_t count)
{
	document_add_table(document, id, title, key_columns, ARRAY_LENGTH(key_columns))->detail =
		true;
	return document_add_table(document, id, title, columns, count);
}

static struct row *add_row(struct table *table, const struct split_part *part, enum cause cause)
{
	struct row *row = table_add_row(table);

	row_set_text(row, "function", part->function ? part->function->name : METRICS_TOTAL);
	row_set_text(row, "object", part->function ? part->function->object_name : NULL);
	take_text(row, "loop", part->loop ? text_format("%#" PRIx64, part->loop->offset) : NULL);
	row_set_source(row, cause < CAUSE_MODELLED_COUNT ? SOURCE_MODELLED : SOURCE_DERIVED);
	return row;
}

static void set_gain(struct row *row, double gain)
{
	if (isfinite(gain))
		row_set_real(row, "gain", gain);
	else
		row_set_missing(row, "gain", "none of this code's time would be left");
}

static bool is_hot(const struct explanation *explanation, const struct split_part *part)
{
	const struct split_part *program = &explanation->split.program;

	return part->seconds > MODEL_HOT_SHARE * (program->seconds - program->time.queued_seconds);
}

static void add_causes_of(const struct explanation *explanation, const struct split_part *part,
			  struct table *table)
{
	enum cause ranked[CAUSE_COUNT];

	if (!is_hot(explanation, part))
		return;
	split_rank(part, ranked);
	for (size_t i = 0; i < CAUSE_COUNT; i++) {
		enum cause cause = ranked[i];
		double share = part->cause_seconds[cause] / part->seconds;
		struct row *row;

		if (share < LISTED_CAUSE_SHARE)
			break;
		row = add_row(table, part, cause);
		row_set_text(row, "cause", cause_name(cause));
		row_set_real(row, "seconds", part->cause_seconds[cause]);
		row_set_real(row, "share", share);
		take_text(row, "evidence", evidence_for(explanation, part, cause));
		if (cause == CAUSE_UNEXPLAINED)
			row_set_missing(row, "gain", "what is not explained has no known gain");
		else
			set_gain(row, split_gain(part, part->saved_seconds[cause]));
	}
}

static void add_causes(const struct explanation *explanation, struct document *document)
{
	const struct split *split = &explanation->split;
	struct table *table =
		add_table(document, "causes", "Causes", cause_columns, ARRAY_LENGTH(cause_columns));

	table_set_caption(table,
			  "The measured time of the program, of each hot function and of each "
			  "hot loop, split by cause.");
	add_causes_of(explanation, &split->program, table);
	for (size_t i = 0; i < split->function_count; i++) {
		add_causes_of(explanation, split->functions[i], table);
		for (size_t j = 0;
		     j < split->stretch_count && is_hot(explanation, split->stretches[j]); j++)
			if (split->stretches[j]->loop &&
			    split->stretches[j]->function == split->functions[i]->function)
				add_causes_of(explanation, split->stretches[j], table);
	}
}

static void add_remedies(const struct explanation *explanation, struct document *document)
{
	struct table *table = add_table(document, "remedies", "Remedies", remedy_columns,
					ARRAY_LENGTH(remedy_columns));

	table_set_caption(table, "Changes for which a gain is predicted. Those to one loop are "
				 "alternatives, so their savings do not add up.");
	for (size_t i = 0; i < explanation->remedy_count; i++) {
		const struct explanation_remedy *remedy = &explanation->remedies[i];
		struct row *row = add_row(table, remedy->part, remedy->cause);

		row_set_text(row, "remedy", remedy->id);
		row_set_real(row, "saved_seconds", remedy->saved_seconds);
		row_set_real(row, "saved_share",
			     explanation_saved_share(remedy, &explanation->split.program));
		set_gain(row, remedy->gain);
		row_set_text(row, "advice", remedy->advice);
	}
}

static void set_loop_time(struct row *row, const struct counts_loop *loop,
			  const struct split_part *stretch)
{
	if (loop->time.samples >= FEWEST_SAMPLES) {
		row_set_real(row, "seconds", loop->time.seconds);
		row_set_spread(row, "seconds", loop->time.spread);
	} else {
		row_set_missing(row, "seconds", "too few samples met it");
	}
	if (stretch && stretch->modelled_seconds > 0)
		row_set_real(row, "modelled_seconds", stretch->modelled_seconds);
	else if (stretch && stretch->code && stretch->code->failure)
		row_set_missing(row, "modelled_seconds", "%s", stretch->code->failure);
	else
		row_set_missing(row, "modelled_seconds", "it was not traced");
	if (!stretch || loop->time.samples < FEWEST_SAMPLES)
		return;
	take_text(row, "cause", split_name_top(stretch));
	take_text(row, "why_scalar", remedies_account_for_scalar(stretch));
}

static int by_falling_weight(const void *a, const void *b)
{
	const struct counts_loop *first = *(const struct counts_loop *const *)a;
	const struct counts_loop *second = *(const struct counts_loop *const *)b;
	uint64_t first_count = first->work.of[QUANTITY_INSTRUCTIONS];
	uint64_t second_count = second->work.of[QUANTITY_INSTRUCTIONS];

	if (first->time.seconds != second->time.seconds)
		return first->time.seconds < second->time.seconds ? 1 : -1;
	return (first_count < second_count) - (first_count > second_count);
}

static bool is_listed(const struct counts_loop *loop, const struct counts *counts)
{
	return counts_wall_seconds(&loop->time) >
		       LISTED_LOOP_SHARE * counts_wall_seconds(&counts->time) ||
	       (double)loop->work.of[QUANTITY_INSTRUCTIONS] >=
		       LISTED_LOOP_SHARE * (double)counts->total.of[QUANTITY_INSTRUCTIONS];
}

static void add_loops(const struct explanation *explanation, struct document *document)
{
	const struct counts *counts = explanation->input.counts;
	struct table *table = counts_loop_table(document);
	const struct counts_loop **loops = NULL;
	struct map stretches = { 0 };
	size_t count = 0;

	table->detail = true;
	document_add_table(document, table->id, table->title, loop_columns,
			   ARRAY_LENGTH(loop_columns));
	figures_add_columns(table, &counts->model, FIGURES_SHOWN);
	for (size_t i = 0; i < explanation->split.stretch_count; i++)
		map_put(&stretches, (uintptr_t)explanation->split.stretches[i]->loop,
			explanation->split.stretches[i]);
	for (size_t i = 0; i < counts->loop_count; i++)
		if (is_listed(&counts->loops[i], counts))
			*ARRAY_APPEND(loops, count) = &counts->loops[i];
	if (loops)
		qsort(loops, count, sizeof(*loops), by_falling_weight);
	for (size_t i = 0; i < count && i < MOST_LOOPS; i++)
		set_loop_time(counts_add_loop_row(table, counts, loops[i]), loops[i],
			      map_get(&stretches, (uintptr_t)loops[i]));
	map_clear(&stretches, NULL);
	free(loops);
}

void explanation_tabulate(const struct explanation *explanation, struct document *document)
{
	if (explanation->split.program.seconds > 0) {
		add_remedies(explanation, document);
		add_causes(explanation, document);
	}
	add_loops(explanation, document);
	if (explanation->input.model && explanation->input.model->hertz > 0)
		document_set_condition_real(document, "model_hertz",
					    explanation->input.model->hertz);
}

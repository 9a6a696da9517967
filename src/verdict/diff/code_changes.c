#include "verdict/diff/code_changes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "verdict/diff/reasons.h"
#include "verdict/words.h"

/* A part has its own row if it changed by this much of the longer run, and there is room. */
#define NOTABLE_SHARE 0.01
#define MOST_ROWS 12

/* In a short run, that much can be a stray sample or two. */
#define FEWEST_SAMPLES 3

#define REST "[the rest]"

static const struct column columns[] = {
	{ .name = "function", .heading = "code", .role = COLUMN_KEY, .type = TYPE_TEXT },
	{ .name = "object", .role = COLUMN_KEY, .type = TYPE_TEXT, .detail = true },
	{ .name = "loop",
	  .help = "Its offset in the table `loops`: the later one's, if it is in both results",
	  .role = COLUMN_KEY,
	  .type = TYPE_TEXT,
	  .detail = true },
	{ .name = "kind", .role = COLUMN_KEY, .type = TYPE_TEXT, .detail = true },
	{ .name = "place", .heading = "part", .role = COLUMN_LABEL, .type = TYPE_TEXT },
	{ .name = "file", .role = COLUMN_LABEL, .type = TYPE_TEXT, .detail = true },
	{ .name = "line", .role = COLUMN_LABEL, .type = TYPE_INT, .detail = true },
	{ .name = "line_before", .role = COLUMN_LABEL, .type = TYPE_INT, .detail = true },
};

#define FIGURE(name_, heading_, type_, unit_, source_)                                         \
	{                                                                                      \
		.name = (name_), .heading = (heading_), .role = COLUMN_VALUE, .type = (type_), \
		.unit = (unit_), .source = (source_)                                           \
	}

/* Before, after and their difference. */
static const struct column time_columns[] = {
	FIGURE("seconds_before", "before", TYPE_REAL, UNIT_SECONDS, SOURCE_DERIVED),
	FIGURE("seconds_after", "after", TYPE_REAL, UNIT_SECONDS, SOURCE_DERIVED),
	FIGURE("seconds_gained", "gained", TYPE_REAL, UNIT_SECONDS, SOURCE_DERIVED),
};

static const struct column work_columns[] = {
	FIGURE("instructions_before", "instructions before", TYPE_INT, UNIT_COUNT, SOURCE_COUNTED),
	FIGURE("instructions_after", "instructions after", TYPE_INT, UNIT_COUNT, SOURCE_COUNTED),
	FIGURE("instructions_saved", "saved", TYPE_INT, UNIT_COUNT, SOURCE_COUNTED),
};

static const struct column why_column = { .name = "why", .role = COLUMN_LABEL, .type = TYPE_TEXT };

struct amounts {
	double seconds[2]; /* before and after */
	double instructions[2];
};

struct change {
	const struct diff_part *before; /* one of the two may be NULL */
	const struct diff_part *after;
	struct amounts amounts;
	double size;
	size_t position;
};

struct ranking {
	bool is_timed;
	double least_seconds;
	struct change *changes;
	size_t count;
	struct amounts total;
};

static void add_amounts(struct amounts *sum, const struct amounts *part)
{
	for (size_t side = 0; side < 2; side++) {
		sum->seconds[side] += part->seconds[side];
		sum->instructions[side] += part->instructions[side];
	}
}

static const double *ranked_amounts(const struct ranking *ranking, const struct amounts *amounts)
{
	return ranking->is_timed ? amounts->seconds : amounts->instructions;
}

static void add_change(struct ranking *ranking, const struct diff_part *before,
		       const struct diff_part *after)
{
	const struct diff_part *sides[] = { before, after };
	struct change change = { before, after, .position = ranking->count };
	const double *ranked = ranked_amounts(ranking, &change.amounts);

	for (size_t side = 0; side < 2; side++) {
		if (!sides[side])
			continue;
		change.amounts.seconds[side] = sides[side]->seconds;
		change.amounts.instructions[side] = fmax(sides[side]->counts[DIFF_INSTRUCTIONS], 0);
	}
	change.size = fabs(ranked[0] - ranked[1]);
	add_amounts(&ranking->total, &change.amounts);
	*ARRAY_APPEND(ranking->changes, ranking->count) = change;
}

static double gain_of(const struct change *change)
{
	return change->amounts.seconds[0] - change->amounts.seconds[1];
}

/* A host that waits for the GPU sleeps, yields, reads the clock or spins in the driver. What the
 * kernels gained shows there a second time, so it is left to the rest. */
static void discount_waits_for_gpu(struct ranking *ranking)
{
	struct change *end = ranking->changes + ranking->count;
	double on_gpu = 0;

	for (const struct change *change = ranking->changes; change < end; change++)
		if ((change->after ?: change->before)->kind == DIFF_PART_KERNEL)
			on_gpu += gain_of(change);
	for (struct change *change = ranking->changes; change < end; change++) {
		const char *object = (change->after ?: change->before)->object;

		if ((!object || text_starts_with(object, "libcuda.") ||
		     text_equal(object, "[vdso]")) &&
		    on_gpu * gain_of(change) > 0 && fabs(gain_of(change)) <= fabs(on_gpu))
			change->size = 0;
	}
}

static int by_falling_size(const void *left, const void *right)
{
	const struct change *a = left;
	const struct change *b = right;

	if (a->size > b->size || a->size < b->size)
		return a->size > b->size ? -1 : 1;
	return a->position < b->position ? -1 : 1;
}

static char *describe_place(const struct change *change, const struct diff_part *part)
{
	if (part->kind == DIFF_PART_KERNEL)
		return text_copy("on the GPU");
	if (part->kind == DIFF_PART_FUNCTION && part->object && words_is_unnamed(part->name))
		return text_format("in %s", part->object);
	if (part->kind == DIFF_PART_FUNCTION)
		return text_copy(part->has_loops || (change->before && change->before->has_loops) ?
					 "outside its loops" :
					 NULL);
	if (!part->file)
		return text_format("loop at %s", part->offset);
	return text_format("loop at %s:%lld", basename(part->file), (long long)part->line);
}

static void set_names(struct row *row, const struct change *change)
{
	static const char *const kinds[] = { "function", "loop", "kernel" };
	const struct diff_part *part = change->after ?: change->before;
	char *place = describe_place(change, part);
	char *why = diff_reasons(change->before, change->after);
	/* Another loop may lie at that offset now, and keys must differ. */
	char *loop = part->offset ? text_format("%s%s", change->after ? "" : "was ", part->offset) :
				    NULL;

	row_set_text(row, "function", part->name);
	row_set_text(row, "object", part->object);
	row_set_text(row, "loop", loop);
	row_set_text(row, "kind", kinds[part->kind]);
	row_set_text(row, "place", place);
	row_set_text(row, "file", part->file);
	row_set_text(row, "why", why);
	if (change->after && change->after->file)
		row_set_int(row, "line", change->after->line);
	if (change->before && change->before->file)
		row_set_int(row, "line_before", change->before->line);
	free(loop);
	free(why);
	free(place);
}

static struct row *add_row(struct table *table, const struct ranking *ranking,
			   const struct amounts *amounts)
{
	const double *seconds = amounts->seconds;
	const double *work = amounts->instructions;
	const double times[] = { seconds[0], seconds[1], seconds[0] - seconds[1] };
	const double counts[] = { work[0], work[1], work[0] - work[1] };
	struct row *row = table_add_row(table);

	for (size_t i = 0; i < ARRAY_LENGTH(times); i++) {
		if (ranking->is_timed)
			row_set_real(row, time_columns[i].name, times[i]);
		if (work[0] + work[1] > 0 && fabs(counts[i]) < 0x1p63)
			row_set_int(row, work_columns[i].name, llround(counts[i]));
	}
	row_set_source(row, SOURCE_DERIVED);
	return row;
}

static struct table *add_table(const struct ranking *ranking, struct document *document)
{
	struct table *table = document_add_table(document, "code_changes",
						 ranking->is_timed ? "Where the time changed" :
								     "Where the work changed",
						 columns, ARRAY_LENGTH(columns));

	for (size_t i = 0; ranking->is_timed && i < ARRAY_LENGTH(time_columns); i++)
		table_add_column(table, &time_columns[i]);
	for (size_t i = 0; i < ARRAY_LENGTH(work_columns); i++) {
		struct column column = work_columns[i];

		column.detail = ranking->is_timed;
		table_add_column(table, &column);
	}
	table_add_column(table, &why_column);
	return table;
}

static void tabulate(const struct ranking *ranking, struct document *document)
{
	const double *total = ranked_amounts(ranking, &ranking->total);
	double least = fmax(NOTABLE_SHARE * fmax(total[0], total[1]), ranking->least_seconds);
	struct amounts rest = { 0 };
	struct table *table;
	struct row *row;
	size_t listed = 0;
	char *words;

	if (!ranking->count || !(least > 0))
		return;
	table = add_table(ranking, document);
	for (; listed < ranking->count && listed < MOST_ROWS &&
	       ranking->changes[listed].size >= least;
	     listed++)
		set_names(add_row(table, ranking, &ranking->changes[listed].amounts),
			  &ranking->changes[listed]);
	table->detail = !listed;
	if (listed == ranking->count)
		return;
	for (size_t i = listed; i < ranking->count; i++)
		add_amounts(&rest, &ranking->changes[i].amounts);
	row = add_row(table, ranking, &rest);
	words = text_format("%zu parts", ranking->count - listed);
	row_set_text(row, "function", REST);
	row_set_text(row, "place", words);
	free(words);
}

/* What one sample stands for; 0 if that is not known. */
static double sample_seconds(const struct diff_parts *parts)
{
	double hertz = json_number_value(document_condition(parts->result, "sample_hertz"));

	return hertz > 0 ? parts->time_scale / hertz : 0;
}

void diff_code_changes_add(const struct diff_join *join, struct document *document)
{
	struct ranking ranking = { .is_timed = join->before.are_timed && join->after.are_timed };

	if (ranking.is_timed)
		ranking.least_seconds = FEWEST_SAMPLES * fmax(sample_seconds(&join->before),
							      sample_seconds(&join->after));
	for (size_t i = 0; i < join->after.count; i++)
		add_change(&ranking, join->after.items[i]->partner, join->after.items[i]);
	for (size_t i = 0; i < join->before.count; i++)
		if (!join->before.items[i]->partner)
			add_change(&ranking, join->before.items[i], NULL);
	if (ranking.changes && join->before.count && join->after.count) {
		discount_waits_for_gpu(&ranking);
		qsort(ranking.changes, ranking.count, sizeof(*ranking.changes), by_falling_size);
		tabulate(&ranking, document);
	}
	free(ranking.changes);
}

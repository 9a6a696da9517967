#include "verdict/roofline_table.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "usage/counts/figures.h"
#include "verdict/advice.h"
#include "verdict/words.h"

#define SUMMARY_ROWS 6

/* Timing noise puts a share a little past 1. Past this, something else is wrong. */
#define LARGEST_PLAUSIBLE_SHARE 1.1

static const struct column columns[] = {
	{ .name = "name", .heading = "code", .role = COLUMN_LABEL, .type = TYPE_TEXT },
	{ .name = "function", .role = COLUMN_KEY, .type = TYPE_TEXT, .detail = true },
	{ .name = "object", .role = COLUMN_KEY, .type = TYPE_TEXT, .detail = true },
	{ .name = "region", .role = COLUMN_KEY, .type = TYPE_TEXT, .detail = true },
	{ .name = "time_share",
	  .heading = "time",
	  .help = "Of the program's native wall time",
	  .role = COLUMN_VALUE,
	  .type = TYPE_REAL,
	  .unit = UNIT_SHARE },
	{ .name = "seconds",
	  .help = "Native wall time; a function's is in its own instructions, without the kernel",
	  .role = COLUMN_VALUE,
	  .type = TYPE_REAL,
	  .unit = UNIT_SECONDS,
	  .better = BETTER_LOWER,
	  .detail = true },
	{ .name = "instructions",
	  .role = COLUMN_VALUE,
	  .type = TYPE_INT,
	  .unit = UNIT_COUNT,
	  .source = SOURCE_COUNTED,
	  .detail = true },
	{ .name = "flops",
	  .heading = "FLOPs",
	  .role = COLUMN_VALUE,
	  .type = TYPE_INT,
	  .unit = UNIT_FLOPS,
	  .source = SOURCE_COUNTED,
	  .detail = true },
	{ .name = "dram_bytes",
	  .heading = "DRAM",
	  .role = COLUMN_VALUE,
	  .type = TYPE_INT,
	  .unit = UNIT_BYTES,
	  .source = SOURCE_MODELLED,
	  .detail = true },
	{ .name = "flops_per_byte",
	  .heading = "FLOP/B",
	  .help = "FLOPs for each byte of DRAM traffic",
	  .role = COLUMN_VALUE,
	  .type = TYPE_REAL,
	  .unit = UNIT_FLOPS_PER_BYTE,
	  .detail = true },
	{ .name = "flops_per_second",
	  .heading = "rate",
	  .role = COLUMN_VALUE,
	  .type = TYPE_REAL,
	  .unit = UNIT_FLOPS_PER_SECOND,
	  .better = BETTER_HIGHER },
	{ .name = "bound",
	  .heading = "limit",
	  .help = "The limit that it is nearest, or none if it is too far below that to care",
	  .role = COLUMN_VALUE,
	  .type = TYPE_TEXT },
	{ .name = "share_of_limit",
	  .heading = "of limit",
	  .help = "The least time that the nearest limit allows, over the time taken",
	  .role = COLUMN_VALUE,
	  .type = TYPE_REAL,
	  .unit = UNIT_SHARE,
	  .better = BETTER_HIGHER },
	{ .name = "nearest",
	  .heading = "nearest limit",
	  .help = "Decided by the counts alone, whatever the time",
	  .role = COLUMN_VALUE,
	  .type = TYPE_TEXT,
	  .detail = true },
	{ .name = "least_seconds",
	  .heading = "time at the limit",
	  .role = COLUMN_VALUE,
	  .type = TYPE_REAL,
	  .unit = UNIT_SECONDS,
	  .detail = true },
	{ .name = "arithmetic",
	  .help = "The commonest precision and width, and whether it is fused",
	  .role = COLUMN_LABEL,
	  .type = TYPE_TEXT,
	  .detail = true },
	{ .name = "ceiling_flops_per_second",
	  .heading = "compute limit",
	  .help = "For the widths, precisions and share of FMA that it executed",
	  .role = COLUMN_VALUE,
	  .type = TYPE_REAL,
	  .unit = UNIT_FLOPS_PER_SECOND,
	  .detail = true },
	{ .name = "best_flops_per_second",
	  .heading = "machine's best",
	  .help = "At its precision, with any width and mix",
	  .role = COLUMN_VALUE,
	  .type = TYPE_REAL,
	  .unit = UNIT_FLOPS_PER_SECOND,
	  .source = SOURCE_TIMED,
	  .detail = true },
	{ .name = "level",
	  .heading = "plotted against",
	  .help = "The level that bounds it, or else the outermost that it reaches",
	  .role = COLUMN_LABEL,
	  .type = TYPE_TEXT,
	  .detail = true },
	{ .name = "flops_per_level_byte",
	  .heading = "intensity",
	  .help = "FLOPs for each byte of that level's traffic",
	  .role = COLUMN_VALUE,
	  .type = TYPE_REAL,
	  .unit = UNIT_FLOPS_PER_BYTE,
	  .detail = true },
	{ .name = "level_bytes_per_second",
	  .heading = "traffic",
	  .help = "At that level",
	  .role = COLUMN_VALUE,
	  .type = TYPE_REAL,
	  .unit = UNIT_BYTES_PER_SECOND,
	  .detail = true },
	{ .name = "hottest_line", .role = COLUMN_LABEL, .type = TYPE_TEXT, .detail = true },
	{ .name = "advice", .role = COLUMN_LABEL, .type = TYPE_TEXT, .detail = true },
	{ .name = "remarks", .role = COLUMN_LABEL, .type = TYPE_TEXT, .detail = true },
	{ .name = "modelled_seconds",
	  .heading = "modelled",
	  .help = "What the model of causes predicts for its own instructions, where they were "
		  "traced",
	  .role = COLUMN_VALUE,
	  .type = TYPE_REAL,
	  .unit = UNIT_SECONDS,
	  .source = SOURCE_MODELLED,
	  .detail = true },
	{ .name = "cause",
	  .help = "That most of its time goes to; two in a near tie",
	  .role = COLUMN_LABEL,
	  .type = TYPE_TEXT },
};

struct table *roofline_table(struct document *document)
{
	return document_add_table(document, "roofline", "Verdict", columns, ARRAY_LENGTH(columns));
}

static void show_column(struct table *table, const char *name, bool is_shown)
{
	table->columns[table_column(table, name) - table->columns].detail = !is_shown;
}

void roofline_table_feature(struct table *table, bool has_arithmetic)
{
	bool has_bound = false;
	size_t count = 0;

	/* Where the program has a time, the summary leaves out the rows with no time and no cause.
	 */
	for (; count < table->row_count && count < SUMMARY_ROWS; count++) {
		const struct row *row = table->rows[count];

		if (!row_has(row, "seconds") && !row_has(row, "cause") &&
		    row_has(table->rows[0], "seconds"))
			break;
		has_bound |= !text_equal(row_text(row, "bound"), roof_name(ROOF_NONE));
	}
	table->summary_rows = count;
	show_column(table, "flops_per_second", has_arithmetic);
	show_column(table, "instructions", !has_arithmetic && !has_bound);
	show_column(table, "bound", has_bound);
	show_column(table, "share_of_limit", has_bound);
}

static void take_text(struct row *row, const char *column, char *text)
{
	row_set_text(row, column, text);
	free(text);
}

static void set_count(struct row *row, const char *column, double count)
{
	if (count >= 0)
		row_set_int(row, column, llround(count));
}

static void set_counts(struct row *row, const struct work *work, const struct work_placement *place)
{
	set_count(row, "instructions", work->instructions);
	set_count(row, "flops", work->flops);
	set_count(row, "dram_bytes", work->bytes[ROOF_DRAM]);
	row_set_real(row, "flops_per_byte", work->flops / work->bytes[ROOF_DRAM]);
	if (work->bytes[ROOF_DRAM] == 0)
		row_add_note(row, "flops_per_byte", "no DRAM traffic");
	if (isnan(work->bytes[ROOF_DRAM]))
		row_add_note(row, "dram_bytes", FIGURES_NO_TRAFFIC);
	row_set_text(row, "level", roof_name(place->plotted_level));
	if (place->has_arithmetic)
		row_set_real(row, "flops_per_level_byte",
			     work->flops / work->bytes[place->plotted_level]);
}

static void set_rates(struct row *row, const struct work *work, const struct work_placement *place)
{
	static const char *const timed[] = { "seconds", "flops_per_second", "share_of_limit" };

	row_set_real(row, "seconds", work->seconds);
	if (place->has_arithmetic)
		row_set_real(row, "flops_per_second", work->flops / place->seconds);
	else
		row_add_note(row, "flops_per_level_byte",
			     "it has next to no FLOPs, so it has no rate");
	row_set_real(row, "level_bytes_per_second",
		     work->bytes[place->plotted_level] / place->seconds);
	row_set_real(row, "share_of_limit", place->share);
	for (size_t i = 0; work->seconds_spread > 0 && i < ARRAY_LENGTH(timed); i++)
		if (row_has(row, timed[i]))
			row_set_spread(row, timed[i], work->seconds_spread);
	if (place->is_lower_bound)
		row_add_note(row, NULL, "rates are lower bounds: the time is the translated run's");
	else if (isnan(place->seconds))
		row_add_note(row, NULL, "too few samples met it to give it a time");
	/* Code that is far below a limit is further still below a higher one. */
	if (place->is_disturbed && place->share >= WORK_HELD_SHARE)
		row_add_note(row, "share_of_limit",
			     "other work disturbed that limit, so this may be too high");
	if (place->share > LARGEST_PLAUSIBLE_SHARE)
		row_add_note(row, "share_of_limit",
			     "the limit is too low, or the traffic or the time is misjudged");
}

struct row *roofline_table_add(struct table *table, const struct work *work,
			       const struct work_placement *place, const struct roofs *roofs,
			       double total_seconds)
{
	struct row *row = table_add_row(table);

	row_set_text(row, "function", work->function);
	row_set_text(row, "object", work->object);
	row_set_text(row, "region", work->region);
	/* Whole, since only a renderer can shorten names and keep them distinct. */
	take_text(row, "name",
		  work->region || words_is_unnamed(work->function) ? work_name(work) :
								     text_copy(work->function));
	row_set_source(row, SOURCE_DERIVED);
	row_set_real(row, "time_share", work->seconds / total_seconds);
	set_counts(row, work, place);
	set_rates(row, work, place);
	row_set_text(row, "bound", roof_name(place->bound));
	row_set_text(row, "nearest", roof_name(place->nearest));
	if (place->nearest != ROOF_NONE)
		row_set_real(row, "least_seconds", place->least_seconds[place->nearest]);
	if (place->has_arithmetic && place->compute_ceiling > 0) {
		take_text(row, "arithmetic", advice_arithmetic(work, place));
		row_set_real(row, "ceiling_flops_per_second", place->compute_ceiling);
		row_set_real(row, "best_flops_per_second",
			     roofs_best_rate(roofs, place->precision));
	}
	if (work->hottest_line.file)
		take_text(row, "hottest_line",
			  text_format("%s:%d", work->hottest_line.file, work->hottest_line.line));
	take_text(row, "remarks", advice_remarks(work, place, roofs));
	return row;
}

void roofline_table_explain(struct row *row, const struct explanation *explanation,
			    const struct split_part *part)
{
	if (part->modelled_seconds > 0)
		row_set_real(row, "modelled_seconds", part->modelled_seconds);
	take_text(row, "cause", split_name_top(part));
	take_text(row, "advice", explanation_advice(explanation, part));
}

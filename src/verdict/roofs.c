/* Finds the best row for each ceiling, and judges whether it can be trusted. */
#include "verdict/roofs.h"

#include <fnmatch.h>
#include <math.h>

#include "base/text.h"
#include "limits/cpu/ceilings.h"

/* No disturbance has cost a figure much if it comes this near to what the core can do. */
#define NEAR_PEAK 0.9

const char *roof_name(enum roof roof)
{
	static const char *const names[] = { "L1", "L2", "L3", "DRAM", "compute", "none" };

	return names[roof];
}

const char *roof_precision_name(enum roof_precision precision)
{
	return precision == ROOF_FP64 ? "fp64" : "fp32";
}

const char *roof_width_words(enum cpu_width width)
{
	static const char *const words[] = { "scalar", "128-bit", "256-bit", "512-bit" };

	return words[width];
}

bool roofs_in_scope(const struct row *row, const struct roofs_scope *scope)
{
	return text_equal(row_text(row, "device"), scope->device) &&
	       (!text_equal(scope->device, "cpu") || row_int(row, "threads") == scope->threads);
}

struct tally {
	struct roof_evidence best;
	size_t count;
	size_t disturbed;
};

static void consider(struct tally *tally, const struct row *row)
{
	if (ceilings_rate_of(row) > tally->best.rate)
		tally->best = (struct roof_evidence){ .rate = ceilings_rate_of(row), .row = row };
	tally->count++;
	tally->disturbed += row_is_marked(row, "disturbed");
}

/* A row that was disturbed, and still beat as many undisturbed ones, has lost little. */
static struct roof_evidence conclude(const struct tally *tally)
{
	struct roof_evidence best = tally->best;

	best.is_disturbed = best.row && row_is_marked(best.row, "disturbed") &&
			    2 * tally->disturbed > tally->count &&
			    !(row_optional_real(best.row, "share_of_peak") >= NEAR_PEAK);
	return best;
}

static bool matches(const struct row *row, const char *column, const char *pattern)
{
	return fnmatch(pattern, row_has(row, column) ? row_text(row, column) ?: "" : "",
		       FNM_EXTMATCH) == 0;
}

struct roof_evidence roofs_find_flops(const struct document *limits,
				      const struct roofs_scope *scope, const char *precision,
				      const char *width, const char *kernel)
{
	const struct table *table = document_table(limits, "flops");
	struct tally tally = { 0 };

	for (size_t i = 0; table && i < table->row_count; i++) {
		const struct row *row = table->rows[i];

		if (roofs_in_scope(row, scope) && matches(row, "precision", precision) &&
		    matches(row, "width", width) && matches(row, "kernel", kernel))
			consider(&tally, row);
	}
	return conclude(&tally);
}

struct roof_evidence roofs_find_bandwidth(const struct document *limits,
					  const struct roofs_scope *scope, enum roof level)
{
	const struct table *table = document_table(limits, "bandwidth");
	struct tally tally = { 0 };

	for (size_t i = 0; table && i < table->row_count; i++)
		if (roofs_in_scope(table->rows[i], scope) &&
		    matches(table->rows[i], "level", roof_name(level)))
			consider(&tally, table->rows[i]);
	return conclude(&tally);
}

static void read_rates(struct roofs *roofs, const struct document *limits,
		       enum roof_precision precision, enum cpu_width width)
{
	const struct roofs_scope scope = { "cpu", roofs->threads };
	const char *format = roof_precision_name(precision);
	const char *bits = cpu_width_name(width);
	struct roof_evidence best = roofs_find_flops(limits, &scope, format, bits, "*");

	roofs->rates[precision][width] = (struct roof_rates){
		.fused = roofs_find_flops(limits, &scope, format, bits, "fma").rate,
		.plain = roofs_find_flops(limits, &scope, format, bits, "mul+add").rate,
		.best = best.rate,
		.is_disturbed = best.is_disturbed,
	};
	roofs->rate_rows[precision][width] = best.row;
}

struct roofs roofs_read(const struct document *limits, unsigned threads)
{
	struct roofs roofs = { .threads = threads };

	for (enum roof_precision precision = 0; precision < ROOF_PRECISION_COUNT; precision++)
		for (enum cpu_width width = 0; width < CPU_WIDTH_COUNT; width++)
			read_rates(&roofs, limits, precision, width);
	for (enum roof level = 0; level < ROOF_LEVEL_COUNT; level++) {
		struct roof_evidence best = roofs_find_bandwidth(
			limits, &(struct roofs_scope){ "cpu", threads }, level);

		roofs.bytes_per_second[level] = best.rate;
		roofs.is_disturbed[level] = best.is_disturbed;
		roofs.level_rows[level] = best.row;
	}
	return roofs;
}

void roofs_share(struct roofs *roofs, const struct roofs *node, unsigned ranks)
{
	roofs->sharing_ranks = ranks;
	for (enum roof level = ROOF_L3; level <= ROOF_DRAM; level++) {
		double alone = roofs->bytes_per_second[level];
		double share = node->bytes_per_second[level] / ranks;

		/* The node's may be for more threads than its ranks have. */
		if (node->threads > roofs->threads * ranks && alone > 0 && alone < share)
			continue;
		roofs->bytes_per_second[level] = share;
		roofs->is_disturbed[level] = node->is_disturbed[level];
		roofs->level_rows[level] = node->level_rows[level];
	}
}

double roofs_best_rate(const struct roofs *roofs, enum roof_precision precision)
{
	double best = 0;

	for (enum cpu_width width = 0; width < CPU_WIDTH_COUNT; width++)
		best = fmax(best, roofs->rates[precision][width].best);
	return best;
}

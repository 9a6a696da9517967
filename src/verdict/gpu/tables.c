/* The tables of causes and of sums. */
#include "verdict/gpu/tables.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "result/metrics.h"
#include "usage/gpu/columns.h"

#define CAUSES_IN_SUMMARY 8
#define RANGES_IN_SUMMARY 10

static const struct column cause_columns[] = {
	GPU_KEY("device"),
	GPU_KEY("kernel"),
	GPU_KEY("cause"),
	GPU_LABEL("line", .help = "In the kernel, or where it is launched"),
	GPU_REAL("seconds", UNIT_SECONDS, .heading = "costs", .better = BETTER_LOWER,
		 .help = "What the kernel would save without it"),
	GPU_REAL("share", UNIT_SHARE, .detail = true, .help = "That, of the kernel's time"),
	GPU_REAL("gain", UNIT_RATIO, .help = "How many times as fast the kernel would be"),
	GPU_LABEL("evidence", .detail = true),
	GPU_LABEL("remedy", .detail = true),
};

static void add_cause(struct document *document, const struct gpu_kernel_verdict *verdict,
		      enum gpu_cause cause)
{
	const struct gpu_kernel_cause *found = &verdict->causes[cause];
	struct table *table =
		document_add_table(document, "gpu_causes", "Why kernels are not faster",
				   cause_columns, ARRAY_LENGTH(cause_columns));
	char *place = gpu_cause_place(verdict, cause);
	char *evidence = gpu_cause_evidence(cause, &found->worst);
	struct row *row = table_add_row(table);

	table->summary_rows = CAUSES_IN_SUMMARY;
	row_set_source(row, SOURCE_MODELLED);
	row_set_text(row, "device", verdict->kernel->device->id);
	row_set_text(row, "kernel", verdict->kernel->name);
	row_set_text(row, "cause", gpu_cause_name(cause));
	row_set_text(row, "line", place);
	row_set_real(row, "seconds", found->saved_seconds);
	row_set_real(row, "share", found->saved_seconds / verdict->sum.seconds);
	row_set_real(row, "gain", gpu_cause_gain(verdict, cause));
	row_set_text(row, "evidence", evidence);
	row_set_text(row, "remedy", gpu_cause_remedy(cause, &found->worst));
	if (!place && !gpu_cause_is_in_launch(cause, &found->worst))
		row_add_note(row, NULL,
			     "its code has no source lines; nvcc adds them with -lineinfo");
	free(evidence);
	free(place);
}

void gpu_tabulate_causes(const struct gpu_judgement *judgement, struct document *document)
{
	for (size_t i = 0; i < judgement->recording->kernel_count; i++)
		for (enum gpu_cause cause = 0; cause < GPU_CAUSE_COUNT; cause++)
			if (gpu_cause_matters(&judgement->kernels[i], cause))
				add_cause(document, &judgement->kernels[i], cause);
	if (document_table(document, "gpu_causes"))
		table_sort_descending(document_table(document, "gpu_causes"), "seconds");
}

/* The value, unless too much of the time lacks it. Says what is left out. */
static void set_covered(struct row *row, const char *column, double value,
			const struct gpu_sum *sum, double seconds)
{
	const double notable_share = 0.001;
	double lacking = sum->seconds > 0 ? 1 - seconds / sum->seconds : 0;

	if (lacking > 0 && !gpu_sum_covers(sum, seconds)) {
		row_set_missing(row, column, "%s of the kernels' time has no such count",
				unit_format(lacking, UNIT_SHARE).text);
		return;
	}
	row_set_real(row, column, round(value));
	if (lacking > notable_share)
		row_add_note(row, column, "without kernels that take %s of the time",
			     unit_format(lacking, UNIT_SHARE).text);
}

static struct row *add_metric(struct document *document, const char *region, const char *name,
			      enum unit unit, enum source source)
{
	return metrics_add(metrics_table(document), &(struct metrics_scope){ .region = region },
			   &(struct metric){ name, unit, BETTER_LOWER }, source);
}

static void add_metrics(struct document *document, const char *region, const struct gpu_sum *sum)
{
	const double *of = sum->amounts.of;
	struct row *row;

	row_set_real(add_metric(document, region, "gpu_seconds", UNIT_SECONDS, SOURCE_TIMED),
		     "value", sum->seconds);
	row_set_int(add_metric(document, region, "gpu_launches", UNIT_COUNT, SOURCE_COUNTED),
		    "value", (int64_t)sum->launches);
	row = add_metric(document, region, "gpu_flops", UNIT_FLOPS, SOURCE_DERIVED);
	set_covered(row, "value", gpu_amounts_flops(&sum->amounts), sum, sum->flops_seconds);
	row = metrics_add(metrics_table(document), &(struct metrics_scope){ .region = region },
			  &(struct metric){ "gpu_tensor_flops", UNIT_FLOPS, BETTER_NEITHER },
			  SOURCE_DERIVED);
	set_covered(row, "value", gpu_amounts_sum(&sum->amounts, GPU_TENSOR_FLOPS), sum,
		    sum->flops_seconds);
	row = add_metric(document, region, "gpu_load_bytes", UNIT_BYTES, SOURCE_COUNTED);
	set_covered(row, "value", of[GPU_IDEAL_LOAD_SECTORS] * GPU_SECTOR_BYTES, sum,
		    sum->counted_seconds);
	row = add_metric(document, region, "gpu_store_bytes", UNIT_BYTES, SOURCE_COUNTED);
	set_covered(row, "value", of[GPU_IDEAL_STORE_SECTORS] * GPU_SECTOR_BYTES, sum,
		    sum->counted_seconds);
}

static const struct column range_columns[] = {
	GPU_KEY("range"),
	GPU_INT("passes", UNIT_COUNT, .source = SOURCE_COUNTED),
	GPU_REAL("host_seconds", UNIT_SECONDS, .heading = "on host", .source = SOURCE_TIMED,
		 .help = "From its push to its pop, with any pauses for counting"),
	GPU_INT("launches", UNIT_COUNT, .source = SOURCE_COUNTED),
	GPU_REAL("seconds", UNIT_SECONDS, .heading = "kernels", .source = SOURCE_TIMED,
		 .better = BETTER_LOWER, .help = "Of the kernels that were launched within it"),
	GPU_REAL("flops", UNIT_FLOPS, .better = BETTER_LOWER),
	GPU_REAL("flops_per_second", UNIT_FLOPS_PER_SECOND, .heading = "rate",
		 .better = BETTER_HIGHER),
};

static void add_range(struct document *document, const struct gpu_range *range,
		      const struct gpu_sum *sum)
{
	struct table *table = document_add_table(document, "gpu_ranges", "NVTX ranges",
						 range_columns, ARRAY_LENGTH(range_columns));
	const char *name =
		text_equal(range->name, METRICS_TOTAL) ? METRICS_TOTAL " (range)" : range->name;
	struct row *row = table_add_row(table);

	table->summary_rows = RANGES_IN_SUMMARY;
	row_set_source(row, SOURCE_DERIVED);
	row_set_text(row, "range", name);
	row_set_int(row, "passes", (int64_t)range->passes);
	row_set_real(row, "host_seconds", range->host_seconds);
	row_set_int(row, "launches", (int64_t)sum->launches);
	row_set_real(row, "seconds", sum->seconds);
	set_covered(row, "flops", gpu_amounts_flops(&sum->amounts), sum, sum->flops_seconds);
	row_set_real(row, "flops_per_second", row_real(row, "flops") / sum->flops_seconds);
	if (sum->launches)
		add_metrics(document, name, sum);
}

void gpu_tabulate_sums(const struct gpu_judgement *judgement, struct document *document)
{
	const struct gpu_recording *recording = judgement->recording;

	if (!document_table(document, "metrics"))
		metrics_table(document)->detail = true;
	add_metrics(document, METRICS_TOTAL, &judgement->total);
	for (size_t i = 0; i < recording->range_count; i++)
		add_range(document, recording->ranges[i], &judgement->ranges[i]);
	if (recording->range_count)
		table_sort_descending(document_table(document, "gpu_ranges"), "seconds");
}

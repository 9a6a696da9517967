#include "usage/counts/tables.h"

#include <math.h>

#include "result/completeness.h"
#include "usage/counts/figures.h"

/* Halving the L3 matters if it adds this share to the DRAM traffic, and more than a few refills. */
#define SHARED_CACHE_SHARE 0.1
#define SHARED_CACHE_REFILLS 2

static void add_totals(const struct counts *counts, struct table *metrics)
{
	static const struct metrics_scope scope = { .region = METRICS_TOTAL };
	static const struct metric seconds = { "seconds", UNIT_SECONDS, BETTER_LOWER };
	static const struct metric translated = { "translated_seconds", UNIT_SECONDS,
						  BETTER_NEITHER };
	static const struct metric threads = { "threads", UNIT_COUNT, BETTER_NEITHER };

	row_set_missing(metrics_add(metrics, &scope, &seconds, SOURCE_TIMED), "value",
			"only a native run can be timed; see --native-time");
	row_set_real(metrics_add(metrics, &scope, &translated, SOURCE_TIMED), "value",
		     counts->time.translated_seconds);
	row_set_int(metrics_add(metrics, &scope, &threads, SOURCE_COUNTED), "value",
		    counts_threads(counts));
	figures_add_metrics(metrics, &scope, &counts->total, &counts->model, FIGURES_ALL);
}

static void add_regions(const struct counts *counts, struct document *document)
{
	for (size_t i = 0; i < counts->markers.region_count; i++) {
		const struct markers_region *region = &counts->markers.regions[i];
		const struct metrics_scope scope = { region->name, region->pid, region->thread };
		struct quantities work;

		markers_report_region(region, true, document);
		if (counts_of_region(region, &work))
			figures_add_metrics(metrics_table(document), &scope, &work, &counts->model,
					    FIGURES_ALL);
	}
	markers_report_findings(&counts->markers, document);
}

static void describe_model(const struct counts *counts, struct document *document)
{
	static const char *const names[] = { "model_l1_bytes", "model_l2_bytes", "model_l3_bytes" };
	const struct counts_model *model = &counts->model;
	const uint64_t *total = counts->total.of;
	double l3_bytes = model->cache_bytes[COUNTS_CACHE_LEVELS - 1];
	double whole = figures_dram_bytes(&counts->total);
	double half = total[QUANTITY_DRAM_WITH_HALF_L3] + total[QUANTITY_STREAMED_BYTES];

	for (size_t level = !model->has_l1; level < COUNTS_CACHE_LEVELS; level++)
		document_set_condition_int(document, names[level], model->cache_bytes[level]);
	document_set_condition_int(document, "model_sample_rate", model->sample_rate);
	if (half - whole > fmax(SHARED_CACHE_SHARE * whole, SHARED_CACHE_REFILLS * l3_bytes))
		document_add_remark(document, FINDING_WARNING, "depends-on-l3-share",
				    "With half of the %s L3 cache, as beside a neighbour in a "
				    "cloud, the DRAM traffic would be %s instead of %s. stat "
				    "--cache L3=SIZE models a smaller one.",
				    unit_format(l3_bytes, UNIT_CAPACITY).text,
				    unit_format(half, UNIT_BYTES).text,
				    unit_format(whole, UNIT_BYTES).text);
}

static void add_gaps(const struct counts *counts, struct document *document)
{
	for (size_t i = 0; i < counts->uncounted_count; i++)
		document_add_remark(document, FINDING_WARNING, "program-not-counted",
				    "%s, so it ran natively. Its work is not in these counts.",
				    counts->uncounted[i]);
	if (counts->unfinished)
		document_add_remark(
			document, FINDING_WARNING, "processes-still-running",
			"The program has left %zu process%s running, counted up to its own end.",
			counts->unfinished, counts->unfinished == 1 ? "" : "es");
	if (counts->device_runtimes)
		document_set_condition_text(document, "device_runtimes", counts->device_runtimes);
	document_set_condition_bool(document, COMPLETENESS_CONDITION, true);
	completeness_mark(document);
}

void counts_tabulate(const struct counts *counts, struct document *document)
{
	add_totals(counts, metrics_table(document));
	add_regions(counts, document);
	counts_tabulate_functions(counts, document);
	counts_tabulate_programs(counts, document);
	if (counts->model.is_on)
		describe_model(counts, document);
	add_gaps(counts, document);
}

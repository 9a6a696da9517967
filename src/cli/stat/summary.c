#include "cli/stat/summary.h"

#include <stdlib.h>

#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"
#include "usage/pmu/tables.h"

/* Shown for every region, even when they are zero. */
#define ALWAYS                                                                               \
	"seconds,translated_seconds,calls,threads,declared_flops,declared_bytes,dram_write_" \
	"allocate_bytes"
#define UNLESS_ZERO "flops,flops_per_second"
#define WITHOUT_GROUPS "instructions,flops,flops_per_second,load_bytes,store_bytes,dram_bytes"

struct ranked_row {
	struct row *row;
	bool is_detail;
	size_t region_place;
	size_t place;
};

static bool is_detail(const struct row *row, const struct pmu_wanted *wanted)
{
	const char *name = row_text(row, "metric");

	if (row_has(row, "pid") || row_has(row, "thread"))
		return true;
	if (text_equal(name, "flops_per_second") && row_real(row, "value") == 0)
		return true;
	if (pmu_list_has(ALWAYS, name) || pmu_wanted_has(wanted, name) ||
	    (!wanted->metrics.count && pmu_list_has(WITHOUT_GROUPS, name)))
		return false;
	return (!text_equal(row_text(row, "region"), METRICS_TOTAL) &&
		!pmu_list_has(UNLESS_ZERO, name)) ||
	       row_real(row, "value") == 0;
}

static int compare_rows(const void *a, const void *b)
{
	const struct ranked_row *left = a;
	const struct ranked_row *right = b;

	if (left->is_detail != right->is_detail)
		return left->is_detail - right->is_detail;
	if (left->region_place != right->region_place)
		return left->region_place < right->region_place ? -1 : 1;
	return left->place < right->place ? -1 : 1;
}

void stat_summary_arrange(struct table *metrics, const struct pmu_wanted *wanted)
{
	struct ranked_row *rows = memory_alloc(metrics->row_count, sizeof(*rows));
	struct map first_rows = { 0 };

	for (size_t i = 0; i < metrics->row_count; i++) {
		uint64_t region = text_hash(row_text(metrics->rows[i], "region"));
		const struct ranked_row *first = map_get(&first_rows, region);

		rows[i] =
			(struct ranked_row){ metrics->rows[i], is_detail(metrics->rows[i], wanted),
					     first ? first->place : i, i };
		if (!first)
			map_put(&first_rows, region, &rows[i]);
	}
	map_clear(&first_rows, NULL);
	qsort(rows, metrics->row_count, sizeof(*rows), compare_rows);
	metrics->summary_rows = 0;
	for (size_t i = 0; i < metrics->row_count; i++) {
		metrics->rows[i] = rows[i].row;
		metrics->summary_rows += !rows[i].is_detail;
	}
	table_rows_moved(metrics);
	free(rows);
}

/* The columns of a run that was measured with perf events. */
#include <stdlib.h>

#include "base/memory.h"
#include "cli/compat/perfctr/columns.h"

void perfctr_add_counts(struct perfctr_context *context, const struct pmu_counts *counts)
{
	struct perfctr_columns columns = perfctr_columns_of_cpus(context);

	for (size_t i = 0; i < columns.count; i++) {
		columns.items[i].seconds = counts->seconds;
		columns.items[i].counts = *counts;
		columns.items[i].counts.owner = (int)columns.items[i].cpu;
	}
	perfctr_columns_add_sheets(context, NULL, &columns);
}

/* `sum` is followed by the parts of `cpu_count` CPUs. */
static void add_region(struct perfctr_context *context, struct pmu_run *run,
		       const struct markers_region *sum, size_t cpu_count)
{
	struct perfctr_columns columns = perfctr_columns_of_cpus(context);
	struct cpu_list cpus = { 0 };

	for (const struct markers_region *part = sum + 1; part <= sum + cpu_count; part++) {
		struct perfctr_column *column = perfctr_columns_find(&columns, part->cpu);

		column->calls = (double)part->calls;
		column->seconds = part->seconds;
		column->counts = pmu_counts_of(run->plan, &run->region_layout, part->counters,
					       part->thread_seconds);
	}
	perfctr_columns_drop_idle(&columns);
	for (struct perfctr_column *column = columns.items; column < columns.items + columns.count;
	     column++) {
		*ARRAY_APPEND(cpus.ids, cpus.count) = column->cpu;
		column->counts.owner = (int)column->cpu;
		if (column->seconds < column->counts.seconds)
			column->counts.unrepeated_share = column->seconds / column->counts.seconds;
	}
	pmu_layout_set_owners(&run->region_layout, run->plan->machine, &cpus);
	free(cpus.ids);
	perfctr_columns_add_sheets(context, sum->name, &columns);
}

void perfctr_add_regions(struct perfctr_context *context, struct pmu_run *run)
{
	const struct markers_region *regions = run->regions.regions;

	for (size_t first = 0, end; first < run->regions.region_count; first = end) {
		for (end = first + 1; end < run->regions.region_count && regions[end].pid;)
			end++;
		if (regions[first].calls)
			add_region(context, run, &regions[first], end - first - 1);
	}
}

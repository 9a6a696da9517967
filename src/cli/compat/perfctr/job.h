/* One run of `as likwid-perfctr`, which perfctr.c prepares and job.c carries out. */
#pragma once

#include "cli/compat/perfctr/columns.h"
#include "cli/compat/perfctr/options.h"
#include "cli/pinning.h"
#include "cli/stat/engine.h"

struct perfctr_job {
	const struct perfctr_options *options;
	struct pmu_plan plan;
	struct perfctr_set sets[STAT_LIST_LIMIT];
	struct pinning pinning;
	struct process_spec program;
	struct perfctr_context context;
	struct document *document; /* of a translated run, and for the markers' findings */
	char *cpu_type;
	int status;

	FILE *timeline;
	bool has_legend;
	struct pmu_translated_ticks ticks;
};

/* Each counts, and prints or saves the tables. */
int perfctr_count_by_pmu(struct perfctr_job *job, struct error *err);
int perfctr_count_by_translator(struct perfctr_job *job, struct error *err);

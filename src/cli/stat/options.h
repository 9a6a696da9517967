/* The command line of `stat`. */
#pragma once

#include "cli/count_budget.h"
#include "cli/stat/translate.h"
#include "usage/pmu/group.h"
#include "usage/pmu/machine.h"

#define STAT_LIST_LIMIT 64

enum engine { ENGINE_EITHER, ENGINE_PMU, ENGINE_TRANSLATE };

struct stat_options {
	struct stat_translate_options translator;
	struct pmu_machine_choice machine;
	struct count_budget budget;
	enum engine engine;
	const char *counters_option; /* one that was given and that only the PMU has, or NULL */

	struct pmu_group groups[STAT_LIST_LIMIT];
	size_t group_count;
	const char *event_lists[STAT_LIST_LIMIT];
	size_t event_list_count;

	const char *cpus;
	bool pins;
	const char *skip_mask;
	bool markers;
	bool all_processes;
	pid_t pid;
	double duration_seconds;
	double interval_seconds;
	size_t repeats;

	bool lists_groups;
	bool shows_formulas;
};

extern const struct argp stat_argp;

/* "pmu" or "translate". Returns 0 or -EINVAL. */
int stat_parse_engine(const char *text, enum engine *engine, struct error *err);

/* A time of at least a millisecond. Returns 0 or -EINVAL. */
int stat_parse_time(const char *text, double *seconds, struct error *err);

/* The command line of likwid-perfctr. */
#pragma once

#include "cli/destination.h"
#include "cli/stat/options.h"

enum perfctr_format { PERFCTR_TEXT, PERFCTR_CSV, PERFCTR_JSON, PERFCTR_XML };

struct perfctr_options {
	int action; /* 'h', 'v', 'a', 'e', 'E', 'H', 'i', or 0 to measure */
	char *search;

	const char *sets[STAT_LIST_LIMIT];
	size_t set_count;
	const char *cpus;
	bool pins;
	const char *skip_mask;
	bool markers;
	bool only_program;
	pid_t pid;
	double duration_seconds;
	double interval_seconds;
	char **program; /* NULL if there is none */

	const char *output_pattern;
	struct destination *output; /* NULL without -o; the caller releases it */
	bool force;
	enum perfctr_format format;
	bool always_stats;

	enum engine engine;
	struct pmu_machine_choice machine;
};

extern const char perfctr_help[];

/* Returns 0 or a negative errno. */
int perfctr_parse_options(int argc, char **argv, struct perfctr_options *options,
			  struct error *err);

/* Pinning a program's threads to a list of CPUs, as LIKWID's -C does. */
#pragma once

#include "base/process.h"
#include "platform/host/cpu_expression.h"

struct pinning {
	struct cpu_list cpus;	  /* as given: thread N takes the Nth, wrapping around */
	struct cpu_list distinct; /* in the order of their first mention */
	uint64_t skip_mask;	  /* bit N: the Nth created thread takes none */
	char *remark;	 /* where the list is not what its expression seems to say; else NULL */
	bool is_routine; /* that is only the numbering of a cpuset, which LIKWID_SILENT hides */
};

/* The CPUs that LIKWID's tools see: the allowed ones, or under LIKWID_IGNORE_CPUSET all that the
 * control group has, by their own numbers. */
int pinning_load_likwid_topology(struct topology *topology, struct error *err);

/* Returns 0 or -EINVAL. */
int pinning_parse(struct pinning *pinning, const char *expression, enum cpu_numbering numbering,
		  struct error *err);
int pinning_parse_skip_mask(struct pinning *pinning, const char *text, struct error *err);

/* Prints the remark, if there is one. */
void pinning_say_remark(const struct pinning *pinning, bool is_quiet);

/* Sets this process's environment, which the program inherits, and `spec`'s preparation. */
int pinning_apply(struct pinning *pinning, struct process_spec *spec, struct error *err);

/* Tells a program with LIKWID's markers which CPUs are counted, so that it can pin itself. */
void pinning_export_measured(const struct pinning *pinning);
void pinning_release(struct pinning *pinning);

/* One measurement with the counters: of a program, of a running process, or of whole CPUs. */
#pragma once

#include "base/process.h"
#include "usage/markers/markers.h"
#include "usage/pmu/counts.h"

struct pmu_run_options {
	/* It is what is counted, unless there is a `pid` or the plan is for whole CPUs: then it
	 * only says for how long. Without one, counting ends with the duration, the pid or Ctrl-C.
	 */
	const struct process_spec *program;
	pid_t pid;
	const struct cpu_list *cpus; /* to count on, each apart; distinct ones. May be NULL */
	double duration_seconds;     /* 0 for no limit */

	/* The program's threads then hold the hardware counters, and the run as a whole has only
	 * software events: a second set would make both take turns. */
	bool markers;
	bool interpose_likwid;
	bool markers_by_cpu;

	/* If set, called for each interval of about that length, and for the rest at the end. */
	void (*tick)(void *context, double seconds, struct pmu_counts *interval);
	void *tick_context;
	double tick_seconds;
};

struct pmu_run {
	const struct pmu_plan *plan;
	struct pmu_layout layout;
	uint64_t *values;
	double seconds;
	struct task_cpu_time cpu_time; /* of the program or the process; NAN without one */
	struct cpu_list online;	       /* where whole CPUs were counted, if no list was given */
	struct process_end end;

	struct pmu_layout region_layout;
	struct markers_result regions;
};

/* Schedules the plan and counts. Release `run` whether or not it succeeds. */
int pmu_run(struct pmu_plan *plan, const struct pmu_run_options *options, struct pmu_run *run,
	    struct error *err);
void pmu_run_release(struct pmu_run *run);

/* The CPU time for which counters followed the threads; 0 if none did. */
double pmu_run_followed_seconds(const struct pmu_run *run);

struct pmu_counts pmu_run_total(const struct pmu_run *run);
struct pmu_counts pmu_run_region(const struct pmu_run *run, const struct markers_region *region);

/* Finds a streaming kernel's fastest variant on a workload, and measures it. */
#pragma once

#include "limits/cpu/trial.h"
#include "limits/cpu/workload.h"

struct race_rules {
	const struct stream_kernel *kernel;
	const struct stream_isa *isa; /* NULL for the best instruction set of each width */
	bool stores[STORES_COUNT];    /* those allowed; a kernel that only reads ignores them */
};

struct race_entry {
	struct stream_variant variant;
	struct trial_result pass; /* one pass over the workload */
};

/* The fastest loop for each instruction set and kind of store. */
struct race {
	struct race_entry *entries;
	size_t count;
	struct race_entry *winner;
	uint64_t array_bytes; /* the workload's */
	bool fair;	      /* every loop with ordinary stores was timed on an undisturbed core */
};

/* The workload must be filled. The times are short estimates: see race_measure().
 * `patience_seconds`, here and below, is how long to wait for an undisturbed core. */
int race_run(const struct race_rules *rules, struct workload *workload, double patience_seconds,
	     struct race *race, struct error *err);
void race_release(struct race *race);

/* Over 1 if `entry` is the slower. The core's own caches run on its clock, whose drift would blur a
 * comparison of times, so there cycles count; but not if an instruction set lowers the clock. */
double race_relative_cost(const struct race_entry *entry, const struct race_entry *other,
			  bool contended);

/* Whole passes of one variant, as a trial. `passes` must outlive it. */
struct race_passes {
	const struct workload *workload;
	const struct stream_variant *variant;
};
struct trial race_trial(struct race_passes *passes);

/* Times whole passes afresh, since a winner's own samples are the lucky ones, and checks the
 * results. In L1 and L2, clean samples from the race still count before disturbed fresh ones.
 * For `takes_best` see `is_for_ceiling` below. */
int race_measure(struct workload *workload, struct race_entry *entry, double patience_seconds,
		 bool takes_best, struct error *err);

/* All the steps, from laying out the arrays to the winner's measurement. */
struct race_course {
	const struct arena *arena;
	enum precision precision;
	uint64_t size_bytes;
	double patience_seconds;

	/* In L3 and DRAM, other work leaves no mark on a sample. So take the fastest one there, not
	 * the median, and in race_improve() count other busy processes as a disturbance. */
	bool is_for_ceiling;
};
int race_whole(const struct race_rules *rules, const struct race_course *course, struct race *race,
	       struct error *err);

/* Disturbances last seconds, so a caller with many races comes back to those that they spoiled.
 * `kept` starts zeroed. It is due until it has been run, and then, up to `deadline`, while it is
 * disturbed. race_improve() runs a whole race and keeps the faster of the two, which is
 * disturbed only if both were. */
bool race_is_due(const struct race *kept, double deadline);
int race_improve(const struct race_rules *rules, const struct race_course *course,
		 struct race *kept, struct error *err);

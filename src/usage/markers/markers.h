/* hwassay's side of the marker library: the memory that a program's regions are accounted in.
 *
 * Open it, run the program with markers_observer(), and read it when the program has ended.
 * Each region carries a vector of counters, which is empty in a native run, is filled by the
 * translator under it, and holds perf events if the setup names any. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "result/document.h"
#include "usage/run.h"

/* Events that are scheduled together. In the counter vector each group takes, in the order of the
 * setup, its time enabled, its time running (nanoseconds, at the indexes below), then its events.
 * A marker costs two system calls for each group. */
struct markers_group {
	const struct perf_event_attr *events; /* type, config to config2, and exclude_* are used */
	size_t event_count;

	/* -1 follows each thread. Otherwise all that happens on this CPU or its uncore unit is
	 * counted, so threads that are in a region together each see the whole. */
	int cpu;
};

enum { MARKERS_TIME_ENABLED, MARKERS_TIME_RUNNING, MARKERS_FIRST_EVENT };

struct markers_setup {
	const struct markers_group *groups;
	size_t group_count;
	bool interpose_likwid; /* also serve programs that are linked to liblikwid */

	/* A region's parts are then the CPUs on which its passes began, and not its threads. The
	 * part of CPU N has pid 1 and thread N + 1. */
	bool by_cpu;
};

struct markers_region {
	char *name;
	int64_t pid;	/* 0 in the sum over processes */
	int64_t thread; /* 0 in the sum over threads */
	int cpu;	/* where the thread last began the region; -1 in a sum */
	size_t threads; /* that it sums */

	uint64_t calls;	       /* finished passes: only these are in any figure */
	double seconds;	       /* in a sum, the wall time in which any thread was inside */
	double thread_seconds; /* added up over the threads */
	double declared_flops; /* 0 if none were declared */
	double declared_bytes;

	uint64_t *counters;
	size_t counter_count;
	uint64_t uncounted_calls; /* missing from `counters`: the program closed the events */
	uint64_t unfinished;	  /* threads that ended, or were killed, inside it */
	uint64_t stray_ends;	  /* ends without a begin */
};

struct markers_result {
	/* Regions in the order of their first use. Each has its sum (pid and thread 0), and then
	 * its threads. After many thousands of threads, later ones appear in the sum alone. */
	struct markers_region *regions;
	size_t region_count;

	/* For each group of the setup: 0, or the errno with which some thread failed to open it.
	 * Such a group's counters are incomplete. */
	int *group_errors;

	uint64_t dropped_calls; /* that found the memory full */
	uint64_t bad_names;	/* calls with an empty or overlong name */
	bool damaged;		/* the program wrote over the memory; `regions` is then empty */
	bool other_version;	/* a library that this hwassay can't serve was turned away */
};

struct markers;

/* `setup` may be NULL, for time and calls alone or for the translator. */
int markers_open(const struct markers_setup *setup, struct markers **markers, struct error *err);
void markers_close(struct markers *markers);

struct run_observer markers_observer(struct markers *markers);

/* Believes nothing that it reads. May be called while the program still runs. */
void markers_read(const struct markers *markers, struct markers_result *result);
void markers_result_release(struct markers_result *result);

/* Adds to `metrics` each region's calls, seconds and declared work, and for a sum its threads and
 * thread_seconds; and findings for whatever went wrong. The counters are left to the engine. After
 * a `translated` run, seconds is null and translated_seconds is given. Rows for single threads are
 * added only if `per_thread`. */
void markers_report(const struct markers_result *result, bool translated, bool per_thread,
		    struct document *document);

/* Its two halves, for an engine that puts its own rows after each region's. */
void markers_report_region(const struct markers_region *region, bool translated,
			   struct document *document);
void markers_report_findings(const struct markers_result *result, struct document *document);

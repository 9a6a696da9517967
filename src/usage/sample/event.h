/* What a sampler reports, in order of time. Both samplers speak it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct unwind_start;

enum sample_event_kind {
	SAMPLE_EVENT_TICK,
	SAMPLE_EVENT_FAULT,  /* a page fault, as a sample that stands for `periods` of them */
	SAMPLE_EVENT_SWITCH, /* a thread takes a CPU or leaves it */
	SAMPLE_EVENT_MAP,    /* of executable memory */
	SAMPLE_EVENT_FORK,   /* of a thread or a process */
	SAMPLE_EVENT_NAME,   /* a thread was renamed, or is met for the first time */
	SAMPLE_EVENT_EXEC,
	SAMPLE_EVENT_EXIT,	 /* of one thread */
	SAMPLE_EVENT_MAPS_STALE, /* mappings may have changed without an SAMPLE_EVENT_MAP */
};

struct sample_event_map {
	uint64_t start;
	uint64_t end;
	uint64_t file_offset;
	uint64_t device;
	uint64_t inode;
};

struct sample_event {
	enum sample_event_kind kind;
	pid_t pid;
	pid_t tid;
	double seconds;	  /* as clock_seconds() */
	const char *text; /* the mapped path, or the new name if it is known */
	union {
		struct {
			uint64_t address;
			unsigned cpu;
			unsigned periods; /* of CPU time that it stands for */
			bool in_kernel;
			const struct unwind_start *stack; /* of its user code; may be NULL */
		} sample;
		struct {
			bool leaves;
			bool is_preempted;
		} change;
		struct sample_event_map map;
		struct {
			pid_t pid;
			pid_t tid;
		} parent;
	};
};

/* The event lives only during the call. */
typedef void sample_event_listener(const struct sample_event *event, void *context);

/* Where a run's time went: call paths, time by instruction, and what each thread did when.
 *
 * A sampler feeds it (feed.h), and profile_finish() ends that. Then the leaves may be corrected,
 * before anything is read from them. Everything lives until profile_free(). Memory grows only with
 * the logarithm of the run's length. docs/call-paths.md describes the method. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

#include "platform/host/symbols.h"

enum profile_kind {
	PROFILE_OWN,	/* the program's own code */
	PROFILE_SPIN,	/* its own code, but only to wait */
	PROFILE_FAULTS, /* the kernel, for page faults */
	PROFILE_SYSTEM, /* the kernel, in a system call */
	PROFILE_WAIT,	/* asleep */
	PROFILE_QUEUED, /* ready, but without a CPU */

	/* These are not the program's time, and no table counts them as such. */
	PROFILE_ADDED, /* by the translator */
	PROFILE_MODEL, /* while the cache model was on */
	PROFILE_HEADS, /* in added code just after a branch, so partly that of mispredicting it */
	PROFILE_KIND_COUNT,
};

#define PROFILE_PROGRAM_KINDS PROFILE_ADDED /* how many come before those */
#define PROFILE_NO_CALL (-1)

/* A shorter run has too few samples for a summary to say where its time went. */
#define PROFILE_LEAST_SECONDS 0.02

struct profile_time {
	double thread_seconds[PROFILE_KIND_COUNT]; /* summed over threads */

	/* Wall time. Each instant is shared among the threads that worked in it, and goes to those
	 * that spin or wait only if none did. */
	double seconds[PROFILE_KIND_COUNT];
	double mingled_seconds; /* of the threads' added time: that among the program's instructions
				 */
	double faults;
	uint64_t samples; /* those in the program's code: its counting error follows from them */
};

enum profile_frame_kind {
	PROFILE_FRAME_PROGRAM, /* the root of every path of one program */
	PROFILE_FRAME_CODE,
	PROFILE_FRAME_PYTHON,
	PROFILE_FRAME_REMARK, /* one of the four below, or an address in no mapping */
};

#define PROFILE_STACK_CUT "[stack cut]"		    /* it was deeper than what was copied */
#define PROFILE_UNKNOWN_CALLERS "[unknown callers]" /* nothing told how to get past a frame */
#define PROFILE_RARE_PATHS "[rare paths]"	    /* left out to save memory */
#define PROFILE_UNKNOWN_PATH "[unknown path]"	    /* the time came without a stack */

/* Equal frames are the same pointer. */
struct profile_frame {
	enum profile_frame_kind kind;

	/* Code. In a caller, the offset lies within the call. In generated code it is the address.
	 */
	struct symbol_object *object;
	uint64_t offset;
	bool is_whole_function; /* calls itself, from whichever place; `offset` is its start */

	const char *name; /* of all but code */
	const char *file; /* Python's */
	int line;
};

/* Equal paths are the same pointer. */
struct profile_path {
	const struct profile_path *caller; /* NULL for the program */
	const struct profile_frame *frame;
};

/* The samples with one path, instruction and system call. */
struct profile_leaf {
	const struct profile_path *path;
	const struct profile_frame *code; /* the instruction, or a remark if it is not known */
	int system_call;		  /* or PROFILE_NO_CALL */
	bool only_waits;		  /* its own time was booked as PROFILE_SPIN */
	struct profile_time time;
};

struct profile;

/* `symbols` must outlive it. Times are as clock_seconds(). */
struct profile *profile_new(struct symbols *symbols, double start_seconds);
void profile_free(struct profile *profile);

/* Shares out the wall time, and reads the last names of generated code. Call it once, before
 * anything below and before naming generated code through `symbols`. */
void profile_finish(struct profile *profile, double end_seconds);

/* In order of first appearance. Their `time` may be changed. */
struct profile_leaf *const *profile_leaves(const struct profile *profile, size_t *count);

/* The sum of the leaves, as they now are. */
struct profile_time profile_total(const struct profile *profile);

struct profile_site {
	struct symbol_object *object; /* NULL for the time whose instruction is not known */
	uint64_t offset;
	struct profile_time time;
};

/* The leaves as they now are, summed by instruction, in order of object and offset. A new array. */
struct profile_site *profile_sites(const struct profile *profile, size_t *count);

/* The sum of those `sites` that lie in [start, end) of `object`, found without a scan. */
struct profile_time profile_sites_within(const struct profile_site *sites, size_t count,
					 const struct symbol_object *object, uint64_t start,
					 uint64_t end);

void profile_time_add(struct profile_time *sum, const struct profile_time *part);

/* The sum of `seconds` or of `thread_seconds` over the kinds that are the program's. */
double profile_program_seconds(const double by_kind[PROFILE_KIND_COUNT]);

/* Whether a process ran a version of Python whose frames can't be read. */
bool profile_lacks_python(const struct profile *profile);

/* The same over the kinds that are, or will be found partly to be, the work of its own code. */
static inline double profile_code_seconds(const double by_kind[PROFILE_KIND_COUNT])
{
	return by_kind[PROFILE_OWN] + by_kind[PROFILE_MODEL] + by_kind[PROFILE_HEADS];
}

/* The most threads that worked at once for a tenth of the work; at least 1. */
unsigned profile_crowd(const struct profile *profile);

#define PROFILE_SPANS 256
#define PROFILE_THREAD_NAME_BYTES 16

struct profile_span {
	float thread_seconds[PROFILE_KIND_COUNT];
	const struct profile_leaf *leaf; /* the one that most of the span went to, if one did */
	float lead_seconds;		 /* over the other leaves */
};

struct profile_thread {
	pid_t pid; /* 0 in the last, if it sums the threads that found no room */
	pid_t tid;
	char name[PROFILE_THREAD_NAME_BYTES];
	struct profile_span spans[PROFILE_SPANS];
};

/* As it was fed, in the time of the run itself. Span N starts at start_seconds + N * span_seconds.
 */
struct profile_timeline {
	double start_seconds;
	double end_seconds;
	double span_seconds;
	struct profile_thread **threads;
	size_t thread_count;
};

const struct profile_timeline *profile_timeline(const struct profile *profile);

/* The ledger: memory that hwassay shares with every process of the program that it measures.
 *
 * It is a System V segment, because that needs no descriptor (programs close them), no path, can't
 * be truncated under its reader, and vanishes with its last user however that one ends. A header is
 * followed by records, one for each thread and region, which only that thread writes.
 *
 * Programs carry the library with them, so a change here needs a new LEDGER_VERSION. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define LEDGER_VARIABLE "HWASSAY_MARKERS" /* "SEGMENT:COOKIE", in decimal */
#define LEDGER_VERSION 1
#define LEDGER_BYTES (64u << 20) /* pages are allocated as they are touched */
#define LEDGER_ALIGNMENT 64	 /* so that threads share no cache line */
#define LEDGER_RECORD_READY 0x5245434fu

#define LEDGER_GROUPS_MAX 64
#define LEDGER_EVENTS_MAX 128
#define LEDGER_GROUP_TIMES 2 /* enabled and running precede each group's events */
#define LEDGER_COUNTERS_MAX (LEDGER_EVENTS_MAX + LEDGER_GROUP_TIMES * LEDGER_GROUPS_MAX)

struct ledger_event {
	uint64_t config[3];
	uint32_t type;
	uint8_t exclude_user, exclude_kernel, exclude_hypervisor, exclude_guest;
};

struct ledger_group {
	uint32_t first_event;
	uint32_t event_count;
	int32_t cpu;
};

/* What the library is to count. It holds no padding, so that plans can be compared as bytes. */
struct ledger_plan {
	uint32_t group_count;
	struct ledger_group groups[LEDGER_GROUPS_MAX];
	uint32_t by_cpu; /* asks for a record for each CPU too; the library of 0.1.0 ignores it */
	struct ledger_event events[LEDGER_EVENTS_MAX];
};

struct ledger_header {
	/* These three keep their places in every version. */
	uint64_t cookie; /* tells this run's segment from a later one with the same number */
	uint32_t version;
	uint32_t other_version_seen;

	struct ledger_plan plan;
	int32_t group_errors[LEDGER_GROUPS_MAX];
	uint64_t used_bytes; /* of the whole segment */
	uint64_t dropped_calls;
	uint64_t bad_names;
} __attribute__((aligned(LEDGER_ALIGNMENT)));

struct ledger_totals {
	uint64_t calls;
	uint64_t uncounted_calls;
	uint64_t nanoseconds;
	uint64_t first_begin_ns; /* CLOCK_MONOTONIC */
	uint64_t last_end_ns;
	double flops;
	double bytes;
	uint64_t counters[];
};

/* Followed by two copies of the totals, and then the name. A pass writes the spare copy and then
 * advances `generation`, so that a kill at any instruction leaves a consistent one. */
struct ledger_record {
	uint32_t ready; /* written last */
	uint16_t counter_count;
	uint16_t name_bytes; /* without a terminator */
	int32_t pid;
	int32_t thread; /* 0 once a second thread has taken the record over */
	int32_t cpu;
	uint32_t threads;
	uint64_t generation; /* its low bit picks the valid copy */
	uint64_t unfinished;
	uint64_t stray_ends;
};

static inline size_t ledger_totals_bytes(size_t counter_count)
{
	return sizeof(struct ledger_totals) + counter_count * sizeof(uint64_t);
}

static inline size_t ledger_totals_offset(size_t counter_count, uint64_t generation)
{
	return sizeof(struct ledger_record) + (generation & 1) * ledger_totals_bytes(counter_count);
}

static inline size_t ledger_name_offset(size_t counter_count)
{
	return sizeof(struct ledger_record) + 2 * ledger_totals_bytes(counter_count);
}

static inline size_t ledger_record_bytes(size_t counter_count, size_t name_bytes)
{
	size_t bytes = ledger_name_offset(counter_count) + name_bytes;

	return (bytes + LEDGER_ALIGNMENT - 1) / LEDGER_ALIGNMENT * LEDGER_ALIGNMENT;
}

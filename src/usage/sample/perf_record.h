/* The records that the perf sampler asks the kernel for, and the events that they mean. */
#pragma once

#include <linux/perf_event.h>
#include <stddef.h>

#include "usage/sample/event.h"

struct perf_record {
	struct sample_event event;
	uint64_t source_id; /* of the perf event that was opened, even if a child inherited it */
};

/* Asks for the fields that perf_record_parse() expects. */
struct perf_event_attr perf_record_attr(uint64_t software_event);

/* Adds the user code's registers and the top of its stack to each sample. Off x86-64 it does
 * nothing. */
void perf_record_ask_for_stacks(struct perf_event_attr *attr, size_t stack_bytes);

/* False for a record that is no event. A count of dropped ones is added to `*lost`. */
bool perf_record_parse(const struct perf_event_header *header, struct perf_record *record,
		       uint64_t *lost);
void perf_record_release(const struct perf_record *record);

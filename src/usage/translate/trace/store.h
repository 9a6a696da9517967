/* hwassay's side of the memory that a run's traces are left in. It is apart from the session, so
 * that it can outlive it and a plain count never maps it. */
#pragma once

#include "base/error.h"
#include "usage/translate/trace/format.h"

/* Zeroed is closed. */
struct trace_segment {
	struct trace_store *store;
	int id; /* System V's, by which the translated processes attach it */
};

int trace_segment_open(struct trace_segment *segment, struct error *err);

/* Makes it read-only, for hwassay and its later children. */
void trace_segment_seal(const struct trace_segment *segment);
void trace_segment_close(struct trace_segment *segment);

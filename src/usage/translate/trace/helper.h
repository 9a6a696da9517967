/* The short-lived process in which a trace is taken.
 *
 * It shares the program's memory and runs while the thread waits, as a vfork child does. It has its
 * own signal handlers, so a fault ends only the trace. keeper.h hides it. */
#pragma once

#include "usage/translate/trace/trigger.h"

#define HELPER_LIMIT_SECONDS 2 /* it is killed then, whatever it waits for */

/* Adds a trace to the store, if one can be had. */
void helper_trace(struct trace_store *store, const struct trace_thread *thread,
		  unsigned busy_threads);

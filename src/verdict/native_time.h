/* Joins the time of a native run to the counts of a translated one. */
#pragma once

#include "result/document.h"
#include "usage/counts/counts.h"

/* `timed` is a native run, which may have been saved, so its functions and regions join by name.
 * Gives the counts its times, and sets `seconds` and `thread_seconds` in the metrics of `counted`,
 * with `socket_dram_bytes` beside the model's traffic. */
void native_time_join(const struct document *timed, struct counts *counts,
		      struct document *counted);

bool native_time_was_sampled(const struct document *timed);

/* The row of `profile` or of `functions` with these names, or NULL. */
const struct row *native_time_find_function(const struct table *table, const char *name,
					    const char *object);

/* Adds each region's rates to `metrics`. Without native seconds they rest on the translated time,
 * and are noted as lower bounds. */
void native_time_add_rates(struct document *document);

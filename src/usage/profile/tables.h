/* A finished profile, as the tables that docs/call-paths.md describes. `source` says how its times
 * were had. */
#pragma once

#include "result/document.h"
#include "usage/profile/profile.h"

/* Adds the tables `call_paths`, `source_lines`, `system_time`, `thread_timeline` and the listing
 * `hot_paths`. Only the last is in the terminal summary. */
void profile_tabulate_paths(const struct profile *profile, enum source source,
			    struct document *document);

/* Copies all of those from a document that has them. */
void profile_copy_paths(const struct document *from, struct document *document);

/* Rows of the table `profile` that are no function. Their object is null, and they appear only if
 * they took time. */
#define PROFILE_KERNEL "[kernel]"
#define PROFILE_OFF_CPU "[off CPU]"	    /* no thread was running */
#define PROFILE_NOT_SAMPLED "[not sampled]" /* time that no sample stands for */

/* Adds the table `profile`: each function's own time. With the three rows above, its `seconds` add
 * up to `wall_seconds`. */
void profile_tabulate_functions(const struct profile *profile, enum source source,
				double wall_seconds, struct document *document);

/* What the files that tabulate a profile share. */
#pragma once

#include "usage/profile/outline.h"
#include "usage/profile/tables.h"

#define PROFILE_KEY_COLUMN(column_name, column_type)                             \
	{                                                                        \
		.name = (column_name), .role = COLUMN_KEY, .type = (column_type) \
	}

#define PROFILE_TIME_COLUMN(column_name, column_heading, column_help)                     \
	{                                                                                 \
		.name = (column_name), .heading = (column_heading), .role = COLUMN_VALUE, \
		.type = TYPE_REAL, .unit = UNIT_SECONDS, .better = BETTER_LOWER,          \
		.help = (column_help)                                                     \
	}

#define PROFILE_WALL_COLUMN                    \
	PROFILE_TIME_COLUMN("seconds", "time", \
			    "Wall time, each instant shared among the threads that worked in it")
#define PROFILE_THREAD_COLUMN \
	PROFILE_TIME_COLUMN("thread_seconds", "all threads", "Summed over threads")

void profile_tabulate_call_paths(const struct profile_outline *outline, enum source source,
				 struct document *document);
void profile_tabulate_lines(const struct profile *profile, struct profile_outline *outline,
			    enum source source, struct document *document);
void profile_tabulate_system_time(const struct profile *profile, enum source source,
				  struct document *document);
void profile_tabulate_timeline(const struct profile *profile, struct profile_outline *outline,
			       struct document *document);

/* Sets the counting error of `seconds`, whose share of all time is `share`. */
void profile_set_spread(struct row *row, uint64_t samples, double share);

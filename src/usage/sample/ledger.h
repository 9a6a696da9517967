/* Books each thread's time in a profile, from what a native sampler reports: ticks for the time on
 * a CPU, switches for the time off it, and a look at a sleeping thread for where it waits. */
#pragma once

#include "usage/profile/feed.h"
#include "usage/sample/event.h"
#include "usage/sample/python_reader.h"

/* Zero it, and set the first four. */
struct ledger {
	struct profile *profile;
	double period_seconds;
	bool sees_kernel;   /* ticks fall in the kernel too */
	bool sees_switches; /* otherwise each look stands for the time since the last */

	struct map threads;
	struct map processes;
	double fault_seconds;
	double looking_seconds;
	double looked_seconds;
	size_t python_processes; /* whose frames are read now */
	double brief_seconds;	 /* on a CPU, of the threads that ended before their first tick */
	bool met_unreadable_python;
	char python_record[PYTHON_RECORD_BYTES];
};

/* A sample_event_listener, whose context is the ledger. */
void ledger_follow(const struct sample_event *event, void *context);

/* For a thread that was there before the sampler. */
void ledger_adopt(struct ledger *ledger, pid_t pid, pid_t tid);

/* Call every few milliseconds, when the events up to `seconds` have been followed. */
void ledger_look(struct ledger *ledger, double seconds);

/* Books what is left, and releases all but the profile. */
void ledger_close(struct ledger *ledger, double seconds);

/* One thread in a ledger: the state that it is in, and the time that it has yet to have booked. */
#pragma once

#include "platform/host/task.h"
#include "platform/python/steady.h"
#include "usage/sample/ledger.h"

enum ledger_state { LEDGER_RUNNING, LEDGER_QUEUED, LEDGER_ASLEEP };

struct ledger_process {
	size_t threads;
	double faulted_seconds;
	struct python_reader python;
};

struct ledger_thread {
	pid_t pid;
	pid_t tid;
	int cpu;
	struct ledger_process *process;
	char name[TASK_NAME_BYTES];
	bool is_named; /* in the profile */
	bool had_tick;

	struct python_steady python; /* as last read in time */

	enum ledger_state state;
	double since_seconds;
	double unbooked_seconds[LEDGER_ASLEEP + 1]; /* in each state */
	double pool_seconds;
	bool waits_long;
	double looked_seconds;		/* at this wait; 0 if not yet */
	struct profile_leaf *wait_leaf; /* what that found */
	struct profile_leaf *pool_leaf; /* the last to get the pool */
};

/* A sample of it with no time and no stack yet, which ends where the thread has got to. */
struct profile_sample ledger_thread_sample(struct ledger *ledger, struct ledger_thread *thread);

/* Takes them from `*seconds`. Without a leaf, they get no path. */
void ledger_thread_book(struct ledger *ledger, struct ledger_thread *thread,
			struct profile_leaf *leaf, enum profile_kind kind, double *seconds);

/* Counts the time up to `seconds` for its present state. */
void ledger_thread_advance(struct ledger *ledger, struct ledger_thread *thread, double seconds);

/* Books, with no path, the time on a CPU that had no tick. Where ticks in the kernel are withheld
 * it is taken for the kernel's. Otherwise it is mostly that of threads too brief for a tick. */
void ledger_thread_book_missed_ticks(struct ledger *ledger, struct ledger_thread *thread,
				     double spared_seconds);

void ledger_thread_enter(struct ledger *ledger, struct ledger_thread *thread,
			 enum ledger_state state);

/* Reads its Python frames now, for a stack that was copied at `seconds`. */
void ledger_thread_add_python(struct ledger *ledger, struct ledger_thread *thread,
			      struct profile_stack *stack, double seconds);

/* NULL if it is awake, or may not be looked at. */
struct profile_leaf *ledger_thread_find_wait(struct ledger *ledger, struct ledger_thread *thread);

/* Books what has built up and, if it has fallen asleep, finds out where. */
void ledger_thread_look(struct ledger *ledger, struct ledger_thread *thread);

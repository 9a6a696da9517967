/* The one runner of a user's program: it starts it, passes signals on, waits, and lets any number
 * of observers watch that same run. */
#pragma once

#include "base/process.h"

/* Each step is optional, and all observers take it in the order in which they were given. A step
 * that can fail returns 0 or a negative errno. */
struct run_observer {
	void *context;

	/* The child exists, and is held before it does anything. A failure calls the run off. */
	int (*attach)(void *context, pid_t pid, struct error *err);

	/* In the child, just before exec: the place to change the program's environment. */
	void (*enter)(void *context);

	/* In the child, in place of exec. It returns only on failure. One observer may have it. */
	int (*execute)(void *context, const char *path, char *const *argv);

	/* While the program runs: at once, and then whenever the time that it returned has come.
	 * Both times are seconds since the program's start; INFINITY is never. */
	double (*poll)(void *context, double seconds);

	/* The program has ended. Every observer gets this, even after another's failure. */
	int (*collect)(void *context, const struct process_end *end, struct error *err);
};

#define RUN_MAX_OBSERVERS 8

/* Zeroed is empty. */
struct run_observers {
	struct run_observer items[RUN_MAX_OBSERVERS];
	size_t count;
};

void run_observers_add(struct run_observers *observers, struct run_observer observer);

/* Runs the program to its end, and returns the first failure of a step. `end` is filled whenever
 * the program has run. */
int run_program(const struct process_spec *program, const struct run_observers *observers,
		struct process_end *end, struct error *err);

/* Running the user's program: finding it, starting it undisturbed, and waiting for it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

struct process_spec {
	const char *path; /* from process_find() */
	char *const *argv;
	bool discard_input;  /* standard input is /dev/null */
	bool discard_output; /* standard output and error go nowhere */

	/* Runs in the child just before exec, to pin it, say. Returns 0 or a negative errno. */
	int (*prepare)(void *context);
	void *context;
};

struct process {
	pid_t pid;
	int gate_fd;
	double started_seconds;
	double queued_seconds; /* ours, when it started */
};

struct process_end {
	int status;	      /* as a shell reports it: the exit code, or 128+N */
	int signal;	      /* that killed it, or 0 */
	bool interrupted;     /* hwassay itself was told to stop meanwhile */
	double clock_seconds; /* the moment of its end */
	double seconds;
	double user_seconds;
	double system_seconds;
	long preemptions;      /* how often the kernel took a CPU from it */
	double queued_seconds; /* that its first thread, and we meanwhile, waited for a CPU */
	uint64_t peak_bytes;   /* resident, of its largest process */
};

/* Looks `name` up as a shell would. Returns 0, -ENOENT if there is no such program, or -EACCES. */
int process_find(const char *name, char **path, struct error *err);

/* Lets hwassay open as many files as it may, and returns how many that is. The programs that it
 * starts keep the limit that it was given. */
size_t process_raise_descriptor_limit(void);

/* Forks, and holds the child before exec so that counters can be attached to its pid. From here to
 * its end, SIGINT, SIGTERM and the like are the program's business, and reach it once. One process
 * at a time. Follow with process_release() or process_abandon(). */
int process_start(const struct process_spec *spec, struct process *process, struct error *err);

/* Lets it run, and returns once exec has succeeded. If it has not, the child is gone. */
int process_release(struct process *process, struct error *err);

/* Ends a child that was never released. */
void process_abandon(struct process *process);

/* Returns true once it has ended and `end` is filled. A negative timeout waits for ever. */
bool process_wait(struct process *process, double timeout_seconds, struct process_end *end);

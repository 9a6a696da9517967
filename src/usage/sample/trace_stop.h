/* One brief ptrace stop: attach, read where the thread is, detach.
 *
 * The thread is traced only for that moment. If the tracer dies in it, the kernel lets the thread
 * go on, with any signal that it was about to take. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

/* Asks the thread to stop. SIGCHLD tells when it has. Returns 0 or a negative errno. */
int trace_stop_request(pid_t tid);

struct trace_stop {
	pid_t tid;
	uint64_t address;
	bool in_user_code; /* otherwise in a system call, or its registers could not be read */
	struct unwind_start
		*stack;	   /* if it was asked for and is in user code; release with free() */
	bool repeats_work; /* its call starts over, and needs longer than it got to finish */
};

/* Releases one thread that has stopped, and says where. False if none has. */
bool trace_stop_collect(struct trace_stop *stop, bool copies_stack);

/* Whether a thread that was asked to stop has ended instead; its parent can then learn that. For
 * the caller's own child, this would take the exit status. */
bool trace_stop_ended(pid_t tid);

/* Whether the process may be stopped, without stopping it. Returns 0, or -EACCES with the cause and
 * the remedy. */
int trace_stop_check(pid_t pid, struct error *err);

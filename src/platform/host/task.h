/* Other processes and their threads, as /proc shows them. Any of them may vanish at any moment. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

#define TASK_NAME_BYTES 16

struct task_status {
	char name[TASK_NAME_BYTES]; /* any bytes */
	char state;		    /* 'R' if it runs or waits for a CPU; 'Z' if it has ended */
	bool is_kernel_thread;
	pid_t parent;
	unsigned process_threads;
	double cpu_seconds;   /* to the nearest clock tick */
	double user_seconds;  /* of those */
	uint64_t start_ticks; /* tells it from an earlier task of the same number */
	uint64_t layout;      /* changes when it executes another program */
	unsigned cpu;	      /* where it last ran */
};

struct task_cpu_time {
	double user_seconds;
	double system_seconds;
};

struct task_ids {
	pid_t *ids; /* release with free() */
	size_t count;
};

/* For a process or a thread, whoever owns it. */
bool task_exists(pid_t tid);

/* Whether any of its threads has not ended, even if its parent has yet to wait for it. */
bool task_is_alive(pid_t pid);

/* False if it has gone. */
bool task_read_status(pid_t pid, pid_t tid, struct task_status *status);

/* The process that the thread belongs to, and its effective user. False if it has gone. */
bool task_read_owner(pid_t tid, pid_t *pid, uid_t *uid);

/* The same for an id that the user gave. Fails with -EINVAL unless the process is alive. */
int task_find_process(pid_t tid, pid_t *pid, uid_t *uid, struct error *err);

/* The CPU time of all its threads, past and present. NAN if it has gone. */
double task_process_seconds(pid_t pid);

/* Of all its threads and the children that it has waited for, to the nearest clock tick. Returns
 * false, with `*used` as it was, if it has gone. */
bool task_read_cpu_time(pid_t pid, struct task_cpu_time *used);

/* The kernel's part of that. NAN if it has gone. */
double task_system_seconds(pid_t pid);

/* The id by which it knows itself, which differs from ours if it is in a container. */
pid_t task_own_id(pid_t tid);

/* The CPU time of all processes but this one since the machine started, to the nearest clock tick
 * on each CPU. NAN if it is not known. */
double task_others_seconds(void);

/* The command line with spaces between its words and its secrets masked, cut at 256 bytes. NULL if
 * it has none. */
char *task_read_arguments(pid_t pid);

/* When it started, in Unix time, and up to a clock tick early. */
double task_started_seconds(const struct task_status *status);

/* Whether its program started with this in its environment. False if that can't be read. */
bool task_began_with_variable(pid_t pid, const char *name, const char *value);

/* Its memory, to pread() at an address; -1 if it may not be read. Unlike process_vm_readv(), this
 * passes containers' seccomp filters. It never stops the task, and ends with the task's next exec.
 */
int task_open_memory(pid_t tid);

struct task_ids task_list_processes(void);
struct task_ids task_list_threads(pid_t pid);

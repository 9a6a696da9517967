/* What the runtime keeps of the kernel's view of one thread. */
#pragma once

#include <signal.h>

#include "usage/translate/launch.h"
#include "usage/translate/x86/cpu.h"

#define SIGNAL_COUNT 65

/* As the kernel takes it, which differs from libc's struct sigaction. */
struct signal_action {
	uint64_t handler;
	uint64_t flags;
	uint64_t restorer;
	uint64_t mask;
};

/* Times are in nanoseconds. */
struct task_usage {
	uint64_t wall;
	uint64_t cpu;
	uint64_t ticks; /* of the time-stamp counter */
	uint64_t sleeps;
	uint64_t faults;
};

struct task_sampler {
	bool is_on;
	bool has_timer;
	int timer;
	int tid;
	uint64_t due;		 /* the first point of the grid that no sample stands for yet */
	uint64_t answer_time;	 /* that the last sample took */
	struct task_usage usage; /* at the last sample */
};

struct task_shield {
	uint64_t blocked; /* the sampler's bit of the program's signal mask */

	/* What the call under way has been given in place of the program's arguments. */
	uint64_t set;
	uint64_t holder[3];
};

struct task_signal_stack {
	bool is_swapped;
	void *own;
	stack_t shown;
};

struct linux_task {
	struct signal_action *actions;
	struct session_notice *pending_notice; /* of an exec that has not failed yet */
	struct launch_scratch scratch;
	bool forked;		 /* it is the first thread of a new image */
	bool released_by_parent; /* a vfork child, whose parent waits for it */
	bool is_quick;		 /* it is in the runtime by the quick gate */
	uint32_t open_handlers;	 /* of the program's, which have not returned */
	struct system_call watched_call;
	struct task_sampler sampler;
	struct task_shield shield;
	struct task_signal_stack signal_stack;
	struct signal_action own_actions[SIGNAL_COUNT];
};

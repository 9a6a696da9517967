/* What the runtime keeps of the kernel's view of one thread. */
#pragma once

#include "usage/translate/launch.h"

#define SIGNAL_COUNT 65

/* As the kernel takes it, which differs from libc's struct sigaction. */
struct signal_action {
	uint64_t handler;
	uint64_t flags;
	uint64_t restorer;
	uint64_t mask;
};

struct linux_task {
	struct signal_action *actions;
	struct session_notice *pending_notice; /* of an exec that has not failed yet */
	struct launch_scratch scratch;
	bool forked;		 /* it is the first thread of a new image */
	bool released_by_parent; /* a vfork child, whose parent waits for it */
	struct signal_action own_actions[SIGNAL_COUNT];
};

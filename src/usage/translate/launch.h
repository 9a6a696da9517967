/* Replacing this process by the translator, running a program: both ends of that hand-over.
 *
 * The translator is executed with the program's own arguments and environment, so that /proc shows
 * them. Variables that would steer its own loader travel disguised, and two more follow them. */
#pragma once

#include <stdint.h>

#include "usage/translate/program.h"
#include "usage/translate/session.h"

#define LAUNCH_NO_IMAGE (-1)

struct launch_request {
	int segment; /* the session's memory is one of these: see shared_memory.h */
	int memory_fd;
	int program_fd;
	int previous_image;
	uint64_t
		signal_mask; /* the program's: signals stay blocked until the translator is ready */
	char path[PATH_MAX]; /* as it was given to exec */
};

/* Memory that outlasts a successful launch if this process shares its parent's. */
struct launch_scratch {
	void *start;
	size_t size_bytes;
};

/* Returns only on failure, with a negative errno. */
int launch_exec(const struct session *session, const struct launch_request *launch,
		const struct program_file *program, char *const *argv, char *const *envp,
		struct launch_scratch *scratch);

/* Restores the environment in place, but leaves its end pointing at the additions, which it
 * returns: LAUNCH_ADDITIONS emptied strings. NULL if this process was not started by a launch. */
char **launch_receive(char **envp, struct launch_request *launch);

#define LAUNCH_ADDITIONS 2

/* hwassay's end of a session: making it, and starting the program in it. */
#pragma once

#include "usage/translate/session.h"
#include "usage/translate/translate.h"

struct supervisor {
	struct session *session;

	/* Copies, which the program can't overwrite. */
	struct shared_memory memory;
	int snapshots_fd; /* or -1 */
	struct session_settings settings;
	uint32_t image_capacity;
	uint32_t thread_capacity;
};

int supervisor_open(const struct translate_options *options, struct supervisor *supervisor,
		    struct error *err);
void supervisor_close(struct supervisor *supervisor);

/* In the child: executes the translator in the program's place. Returns only on failure. */
int supervisor_execute(const struct supervisor *supervisor, const char *path, char *const *argv);

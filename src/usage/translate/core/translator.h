/* From an address of the program's to code that runs it. Needs the runtime's lock. */
#pragma once

#include "usage/translate/core/thread.h"

struct translator_request {
	uint64_t pc;
	enum code_variant variant;
	const uint64_t *counters; /* of the thread */
	bool indirect;		  /* later indirect branches are to find it too */
	uint64_t stale_pc; /* whose translation is out of date: `pc`, the start of a route, or 0 */
};

/* May flush the code cache. NULL if it can't be translated: `*obstacle` is then why, as words that
 * follow the program's name, or NULL if running it can only fault. */
const uint8_t *translator_code(const struct translator_request *request, const char **obstacle);

/* Counts the instructions from `pc` up to `end`: the part of a block that ran before a signal. */
void translator_count_part(struct runtime_thread *thread, uint64_t pc, uint64_t end);

/* The translator's side of `stat`. */
#pragma once

#include "cli/command.h"
#include "usage/translate/translate.h"

/* Zeroed, and then filled by stat_translate_argp and by stat itself. */
struct stat_translate_options {
	/* stat sets `model`, `markers`, `interpose_likwid`, the tick, and `process`. */
	struct translate_options translate;
	bool native_time;
	uint64_t expected_bytes;
	const char *own_option; /* one that was given and that only this engine has, or NULL */
};

/* --mix, --loops, --cache, --unsampled, --expect and --native-time. */
extern const struct argp stat_translate_argp;

/* Counts call->program, adds rates and the traffic explanation, and sets call->status. */
int stat_translate(struct invocation *call, const struct stat_translate_options *options,
		   struct error *err);

/* The translator's side of `stat`. */
#pragma once

#include "assay/count.h"
#include "cli/command.h"

/* Zeroed, and then filled by stat_translate_argp and by stat itself. */
struct stat_translate_options {
	struct count_request count; /* stat sets the program, the model, markers and the tick */
	uint64_t expected_bytes;
	const char *own_option; /* one that was given and that only this engine has, or NULL */
};

/* --mix, --loops, --cache, --unsampled, --expect and --native-time. */
extern const struct argp stat_translate_argp;

/* Counts call->program, adds rates and the traffic explanation, and sets call->status. */
int stat_translate(struct invocation *call, const struct stat_translate_options *options,
		   struct error *err);

/* --native-time and --repeat, which run the program more than once. */
#pragma once

#include <argp.h>
#include <stdbool.h>

#include "base/error.h"

#define SECOND_RUN_REPEAT_HELP                                                                    \
	"Time N native runs, for a median with a spread that diff can judge. The program's side " \
	"effects repeat"

/* For argp parsers. */
error_t second_run_parse_repeats(const char *text, size_t *repeats);

/* Says on standard error that there will be several runs, or fails if there can't be. `repeats` is
 * 0 for --native-time. */
int second_run_announce(char *const *program, size_t repeats, bool is_counted, struct error *err);

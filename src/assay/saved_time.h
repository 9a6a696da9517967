/* The time of an earlier native run, as `report --time-only` saves it. */
#pragma once

#include "base/error.h"
#include "result/document.h"

/* Sets `*timed`, which the caller frees even on failure. Warns in `document` if it is the time of
 * another command, rank or CPU. */
int saved_time_load(const char *path, char *const *program, struct document *document,
		    struct document **timed, struct error *err);

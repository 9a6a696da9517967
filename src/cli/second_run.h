/* --native-time, which runs the program twice. */
#pragma once

#include "base/error.h"

/* Says on standard error that there will be two runs, or fails if there can't be. */
int second_run_announce(char *const *program, struct error *err);

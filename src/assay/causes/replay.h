/* Runs a trace's code again, natively and on copies, and times its segments.
 *
 * It happens in a child process of hwassay's, which holds nothing that the program could see. A run
 * that faults, strays from the trace or hangs costs only its own figure. */
#pragma once

#include "assay/causes/study.h"

/* Fills the segments' `replay` and the study's `hertz`, as far as it can by the deadline. */
void replay_study(struct study *study, double deadline_seconds);

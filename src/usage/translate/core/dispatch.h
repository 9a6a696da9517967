/* Sending a thread back to the program. Both take the runtime's lock, so it must be outside. */
#pragma once

#include "usage/translate/core/thread.h"

/* Sets where gate_leave() goes, from the thread's registers. */
void dispatch_resume_at(struct runtime_thread *thread, uint64_t pc);

/* Gives up counting rather than harm the program: every thread goes on natively, this one at `pc`.
 * `obstacle` is words that follow the program's name. */
void dispatch_give_up(struct runtime_thread *thread, uint64_t pc, const char *obstacle);

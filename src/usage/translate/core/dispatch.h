/* Sending a thread back to the program. These take the runtime's lock, so it must be outside. */
#pragma once

#include "usage/translate/core/thread.h"

/* Sets where gate_leave() goes, from the thread's registers. */
void dispatch_resume_at(struct runtime_thread *thread, uint64_t pc);

/* For the calling thread, whose state must be the program's: in a signal, after recover_state().
 * It must then leave by dispatch_resume_at(). Threads and forks that it starts inherit the variant.
 */
void dispatch_switch_variant(struct runtime_thread *thread, enum code_variant variant);

/* Gives up counting rather than harm the program: every thread goes on natively, this one at `pc`.
 * `obstacle` is words that follow the program's name. */
void dispatch_give_up(struct runtime_thread *thread, uint64_t pc, const char *obstacle);

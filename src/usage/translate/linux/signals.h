/* The program's signal handlers run translated, on the kernel's own frames, and see the program's
 * state in them. */
#pragma once

#include "usage/translate/x86/recover.h"

/* Makes the thread's actions those of its whole process, and catches the faults that would kill
 * it, so that the last block is counted exactly and a core dump shows the program's state. */
void signals_begin_process(struct runtime_thread *thread);

/* Turns the state in which a signal found the thread into the program's, and counts up to there.
 * The thread is then outside the code cache. */
void signals_interrupt_program(struct runtime_thread *thread, struct cpu_state *state);

/* An ignored signal stays so across exec, and that must hold for the sampler's too. */
void signals_before_exec(const struct runtime_thread *thread);
void signals_after_failed_exec(struct runtime_thread *thread);

/* rt_sigaction. */
long signals_set_action(struct runtime_thread *thread, const struct system_call *call);

/* rt_sigreturn. Returns only if there is no frame. */
void signals_return(struct runtime_thread *thread);

/* Gives the kernel the program's own handlers. Needs the runtime's lock. */
void signals_hand_back(struct runtime_thread *thread);

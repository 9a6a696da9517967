/* Sampling from inside: a timer for each thread, which the program can't notice.
 *
 * All timers fire on one grid of wall time, whether their thread runs or sleeps. A signal that has
 * to wait, for a system call or the runtime to end, stands for every grid point that has passed. */
#pragma once

#include "usage/translate/x86/signal_frame.h"

/* Linux never raises it on x86-64, and no common runtime uses it. */
#define SAMPLER_SIGNAL SIGSTKFLT
#define SAMPLER_SIGNAL_BIT (1ULL << (SAMPLER_SIGNAL - 1))

/* Both are for the calling thread, in the runtime, and do nothing if the session takes no samples.
 * Its signal mask is the program's before the first, and again after the second. */
void sampler_begin_thread(struct runtime_thread *thread);
void sampler_end_thread(struct runtime_thread *thread);

/* Ends it, and tells hwassay that some of its time is unknown. */
void sampler_give_up_thread(struct runtime_thread *thread);

/* Whether the kernel's action for this signal is the sampler's, and the program's only remembered.
 */
bool sampler_owns(int number);

/* Stops every timer for good. Needs the runtime's lock. */
void sampler_stop_process(void);

bool sampler_sent(const struct signal_frame *frame);

/* Has the timer send its signal once more. Sent in any other way, it would lose its mark when the
 * user's quota of pending signals is used up. */
void sampler_fire_again(const struct runtime_thread *thread);

bool sampler_has_timer(int id);

/* Takes the sample that a timer asked for, and goes back to the program. */
void sampler_answer(struct runtime_thread *thread, struct signal_frame *frame)
	__attribute__((noreturn));

/* Books what is due as the time of the system call that a signal of the program's has just ended,
 * if it has ended one. */
void sampler_note_interruption(struct runtime_thread *thread, const struct signal_frame *frame);

/* Bracket a system call that the runtime makes for the program. */
void sampler_enter_call(struct runtime_thread *thread);
void sampler_leave_call(struct runtime_thread *thread);

/* Blocking signals and unblocking them takes longer than translating a chain. So links and misses
 * take a quick gate that leaves them unblocked. The rare signal that then interrupts the runtime is
 * sent again, and the thread goes on with all signals blocked, as if it had come by the other gate.
 */
#pragma once

#include "usage/translate/x86/signal_frame.h"

/* Before the program's handler for this signal is installed. */
void deferral_note_handler(int number);

/* Sets the gate that the thread's next links and misses take. */
void deferral_choose_gate(struct runtime_thread *thread);

/* For work that needs signals blocked, or the thread's signal_mask, and may come by either gate. */
void deferral_block_signals(struct runtime_thread *thread);

bool deferral_is_needed(const struct runtime_thread *thread, const struct signal_frame *frame);

/* Sends the signal again, and returns to the runtime. It needs no libc, and leaves FS alone. */
void deferral_defer(struct runtime_thread *thread, struct signal_frame *frame)
	__attribute__((noreturn));

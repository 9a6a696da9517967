/* The alternate signal stack of a sampled thread.
 *
 * A sample's frame takes kilobytes, which a goroutine's or a coroutine's stack can't spare. So the
 * kernel knows only a stack of the runtime's. The program's own is remembered, and the frames of
 * its signals are moved to where the kernel would have put them. */
#pragma once

#include "usage/translate/x86/signal_frame.h"

/* Swap the kernel's stack for the runtime's, and back. The first is false if memory is short. */
bool signal_stack_begin(struct runtime_thread *thread);
void signal_stack_end(struct runtime_thread *thread);

/* For a new process, which has its parent's mappings and the alternate stack of its parent. */
void signal_stack_inherit(struct runtime_thread *child, const struct runtime_thread *parent);

/* sigaltstack. */
long signal_stack_serve(struct runtime_thread *thread, const struct system_call *call);

/* The frame as a handler must find it. It holds the program's state already. */
struct signal_frame *signal_stack_place(struct runtime_thread *thread, struct signal_frame *frame,
					bool wants_alternate);

/* Takes the program's setting from a frame that it leaves, and puts the runtime's there. */
void signal_stack_leave(struct runtime_thread *thread, struct signal_context *context);

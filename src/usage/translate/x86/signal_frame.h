/* The frame that Linux builds for a signal on x86-64, and the program's state in it. */
#pragma once

#include <signal.h>
#include <sys/ucontext.h>

#include "usage/translate/x86/recover.h"

/* libc's ucontext_t has a longer mask than the kernel's. */
struct signal_context {
	uint64_t flags;
	uint64_t link;
	stack_t stack;
	mcontext_t machine;
	uint64_t mask;
};

/* Linux's struct rt_sigframe. */
struct signal_frame {
	uint64_t restorer;
	struct signal_context context;
	siginfo_t info;
};

struct cpu_state signal_frame_state(const struct signal_context *context);
void signal_frame_store(struct signal_context *context, const struct cpu_state *state);

/* The frame of an earlier signal, if this one came before its handler could start; or NULL. */
struct signal_frame *signal_frame_beneath(const struct signal_frame *frame);

/* Copies it, with its vector state, to where the kernel builds one on a stack that ends at `end`.
 */
struct signal_frame *signal_frame_move(const struct signal_frame *frame, uint64_t end);

uint64_t signal_frame_stack_pointer(const struct signal_frame *frame);
bool signal_frame_single_steps(const struct signal_frame *frame);

/* The state in which the kernel would start the handler. */
struct cpu_state signal_frame_handler_state(const struct signal_frame *frame, uint64_t handler);

/* Gives the thread that state's general registers and flags, and fresh vector registers. */
void signal_frame_enter_handler(struct cpu_context *cpu, const struct cpu_state *state);

/* The context that rt_sigreturn is about to read. Its address is the program's, so it may be bad.
 */
struct signal_context *signal_frame_being_left(const struct cpu_context *cpu);

/* Restores the context, which holds the program's state, and goes on with that translated. */
void signal_frame_resume(struct runtime_thread *thread, struct signal_context *context)
	__attribute__((noreturn));

/* Restores the context as it is. */
void signal_frame_return(struct runtime_thread *thread, const struct signal_context *context)
	__attribute__((noreturn));

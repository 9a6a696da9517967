#include "usage/translate/linux/signal_stack.h"

#include <errno.h>
#include <string.h>

#include "usage/translate/linux/guest.h"

/* For the frames of many signals that come at once, each with AMX state. */
#define OWN_STACK_BYTES (1UL << 20)
#define DISARMS_ITSELF ((int)(1U << 31)) /* SS_AUTODISARM */

static const stack_t no_stack = { .ss_flags = SS_DISABLE };

static stack_t own_stack(const struct task_signal_stack *stack)
{
	return (stack_t){ .ss_sp = stack->own, .ss_size = OWN_STACK_BYTES };
}

static bool holds(stack_t stack, uint64_t pointer)
{
	return pointer > (uint64_t)stack.ss_sp && pointer - (uint64_t)stack.ss_sp <= stack.ss_size;
}

/* As the kernel's on_sig_stack(). */
static bool is_in_use(stack_t stack, uint64_t pointer)
{
	return !(stack.ss_flags & DISARMS_ITSELF) && holds(stack, pointer);
}

bool signal_stack_begin(struct runtime_thread *thread)
{
	struct task_signal_stack *stack = &thread->task.signal_stack;
	stack_t own;

	stack->own = stack->own ?: kernel_pages(OWN_STACK_BYTES);
	own = own_stack(stack);
	stack->is_swapped = stack->own && kernel(SYS_sigaltstack, &own, &stack->shown) == 0;
	return stack->is_swapped;
}

void signal_stack_end(struct runtime_thread *thread)
{
	struct task_signal_stack *stack = &thread->task.signal_stack;

	if (stack->is_swapped)
		kernel(SYS_sigaltstack, &stack->shown, NULL);
	stack->is_swapped = false;
}

void signal_stack_inherit(struct runtime_thread *child, const struct runtime_thread *parent)
{
	child->task.signal_stack.shown = parent->task.signal_stack.shown;
	child->task.signal_stack.is_swapped = parent->task.signal_stack.is_swapped;
}

/* The kernel judges the new stack, and tidies its flags. */
static long change(struct task_signal_stack *stack, const stack_t *wanted, uint64_t pointer)
{
	stack_t own = own_stack(stack);
	long rc;

	if (is_in_use(stack->shown, pointer))
		return -EPERM;
	rc = kernel(SYS_sigaltstack, wanted, NULL);
	if (rc == 0)
		kernel(SYS_sigaltstack, &own, &stack->shown);
	return rc;
}

long signal_stack_serve(struct runtime_thread *thread, const struct system_call *call)
{
	struct task_signal_stack *stack = &thread->task.signal_stack;
	uint64_t pointer = thread->cpu.registers[RSP];
	stack_t *old = (stack_t *)call->arguments[1];
	stack_t before = stack->shown;
	long rc = 0;

	if (is_in_use(before, pointer))
		before.ss_flags |= SS_ONSTACK;
	if (call->arguments[0] && !guest_can_read(call->arguments[0], sizeof(stack_t)))
		return -EFAULT;
	if (call->arguments[0])
		rc = change(stack, (const stack_t *)call->arguments[0], pointer);
	if (rc == 0 && old)
		rc = kernel(SYS_sigaltstack, NULL, old);
	if (rc == 0 && old)
		*old = before;
	return rc;
}

/* Where the frame doesn't fit, the copy faults with all signals blocked, and the process dies by
 * SIGSEGV as it would have. */
struct signal_frame *signal_stack_place(struct runtime_thread *thread, struct signal_frame *frame,
					bool wants_alternate)
{
	struct task_signal_stack *stack = &thread->task.signal_stack;
	uint64_t pointer = signal_frame_state(&frame->context).registers[RSP];
	uint64_t end = pointer - RED_ZONE_BYTES;

	if (!stack->is_swapped)
		return frame;
	if (wants_alternate && stack->shown.ss_size && !is_in_use(stack->shown, end))
		end = (uint64_t)stack->shown.ss_sp + stack->shown.ss_size;
	if (holds(own_stack(stack), (uint64_t)frame))
		frame = signal_frame_move(frame, end);
	frame->context.stack = stack->shown;
	if (stack->shown.ss_flags & DISARMS_ITSELF)
		stack->shown = no_stack;
	return frame;
}

void signal_stack_leave(struct runtime_thread *thread, struct signal_context *context)
{
	struct task_signal_stack *stack = &thread->task.signal_stack;

	if (!stack->is_swapped)
		return;
	if (context->stack.ss_sp != stack->shown.ss_sp ||
	    context->stack.ss_size != stack->shown.ss_size ||
	    context->stack.ss_flags != stack->shown.ss_flags)
		change(stack, &context->stack, signal_frame_state(context).registers[RSP]);
	context->stack = own_stack(stack);
}

/* A thread's registers with the top of its stack, in one block. Release it with free(). */
#pragma once

#include "platform/host/unwind.h"

/* Has room for `stack_bytes`, which are copied from `stack` unless that is NULL. */
struct unwind_start *stack_copy_new(const void *stack, size_t stack_bytes);

/* For a thread that stands still. `registers` has no stack yet, and the copy has none either if the
 * thread's memory may not be read. */
struct unwind_start *stack_copy_read(pid_t tid, const struct unwind_start *registers);

/* Where a sleeping thread is, without disturbing it. NULL if it runs, or may not be looked at.
 * `system_call` is negative if it sleeps outside one, as in a page fault. */
struct unwind_start *stack_copy_of_sleeper(pid_t pid, pid_t tid, int *system_call);

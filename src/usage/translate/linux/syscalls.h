/* The system calls that the runtime has to see. All others are made straight from the gate. */
#pragma once

#include <sys/syscall.h>

#include "usage/translate/core/thread.h"

#ifndef SYS_clone3
#define SYS_clone3 435 /* from Linux 5.3 */
#endif

/* Results that no system call gives. The program is to make it itself, unchanged; or the thread
 * has been sent on its way already. */
#define SYSCALL_PASS (-4096L)
#define SYSCALL_RESUMED (-4097L)

void syscalls_init(void);
void syscalls_serve(struct runtime_thread *thread);

/* Signals are blocked, so it must not wait long. */
long syscalls_make(const struct system_call *call);

/* Sets the registers as the kernel would, and resumes the thread after the call. */
void syscalls_finish(struct runtime_thread *thread, long result);

/* Stops counting, and leaves the call to the program running natively. Returns SYSCALL_RESUMED. */
long syscalls_give_up(struct runtime_thread *thread, const char *obstacle);

/* mappings.c */
long mappings_serve(struct runtime_thread *thread, const struct system_call *call);

/* Registers a mapping of the open file, or of no file if `fd` is -1. Needs the runtime's lock. */
void mappings_add(uint64_t start, uint64_t size_bytes, int protection, bool shared, int fd,
		  uint64_t offset);
void mappings_make_stack_executable(uint64_t end);

/* clone.c */
long clone_serve(struct runtime_thread *thread, const struct system_call *call);
long clone_serve_exit(struct runtime_thread *thread, const struct system_call *call);

/* exec.c */
long exec_serve(struct runtime_thread *thread, const struct system_call *call);

/* limits.c */
long limits_serve(struct runtime_thread *thread, const struct system_call *call);

/* The ways between translated code and the runtime: what gate.S and the C code agree on.
 *
 * The runtime runs on a stack of its own with every signal blocked. So a signal can only arrive in
 * translated code, or in the short stretches of gate.S whose labels are listed here. The exception
 * is the quick gate: see linux/deferral.h. */
#pragma once

/* Offsets in struct runtime_thread and its first member, which GS points to. */
#define THREAD_REGISTERS 0
#define THREAD_FLAGS 128
#define THREAD_SIGNAL_MASK 136
#define THREAD_RESUME 144
#define THREAD_SELF 152
#define THREAD_STACK_TOP 160
#define THREAD_SYSCALL_PC 168
#define THREAD_RECORD_RCX 176
#define THREAD_RECORD_DETAIL 184
#define THREAD_SPILLS 192
#define THREAD_ORIGIN 320
#define THREAD_OUTSIDE 324
#define THREAD_RECORD_BYTES 328
#define THREAD_RECORD_LIMIT 332
#define THREAD_LOOKUP_TABLE 336
#define THREAD_CALL_ADDRESS 344
#define THREAD_SHIELDED_SIGNALS 352
#define THREAD_CALL_START_TICKS 360
#define THREAD_CALL_END_TICKS 368
#define THREAD_CALL_RESULT 376
#define THREAD_CALL 384
#define THREAD_LINK_ADDRESS 440
#define THREAD_QUICK_STACK_TOP 448
#define THREAD_QUICK_EXIT 456
#define THREAD_VECTOR_STATE 1024
#define THREAD_RECORDS 8192

/* x87, SSE, AVX and AVX-512: all that libc may touch. The runtime leaves AMX tiles alone. */
#define VECTOR_STATE_COMPONENTS 0xe7
#define RECORD_BYTES 32
#define REQUEST_BYTES 8

/* An origin is the offset of a request in the code cache, or one of these. */
#define ORIGIN_SYSCALL 0
#define ORIGIN_LOOKUP 1

#ifndef __ASSEMBLER__
#include <stdint.h>

struct runtime_thread;

/* Entered by translated code, with the thread's origin set. */
extern const char gate_quick[], gate_quick_saved[], gate_enter[], gate_enter_saved[],
	gate_enter_end[];
extern const char gate_leave_blocked[], gate_leave_unblocked[], gate_leave_restored[];
extern const char gate_leave_end[];

/* Appends the access at r11 to the thread's records, and returns to the end of the request. */
extern const char gate_record[], gate_record_spilled[], gate_record_end[];

/* Makes the program's system call, and goes on at the thread's syscall_pc. */
extern const char gate_syscall[], gate_syscall_direct[], gate_syscall_done[];

/* Takes the place of gate_syscall_direct in a sampled thread: see linux/shield.h. */
extern const char gate_shield[], gate_shield_saved[], gate_shield_call[], gate_shield_returned[];
extern const char gate_shield_stored[], gate_shield_lifted[], gate_shield_end[];

/* The target in r11 has no landing pad. The program's r11 and rcx are spilled. */
extern const char gate_lookup_miss[], gate_lookup_miss_end[];

/* The handler of every signal that the program handles. */
extern const char gate_signal[], gate_signal_end[];

extern uint8_t gate_intercepted_syscalls[65536];
extern uint8_t *gate_code_base;

/* Loads the thread's saved state, and goes to its `resume` address. */
void gate_leave(void) __attribute__((noreturn));

/* Makes the fork or clone call in `registers`. The child goes to clone_child_begin(). */
long gate_clone(const uint64_t *registers, struct runtime_thread *child);

void gate_sigreturn(const void *context) __attribute__((noreturn));

/* Clears `*running` and ends the thread without touching its stack again. */
void gate_exit_thread(long status, uint32_t *running) __attribute__((noreturn));

/* Called by gate.S, with the program's FS. */
void dispatch_request(struct runtime_thread *thread);
void dispatch_quickly(struct runtime_thread *thread);
void signals_arrived(struct runtime_thread *thread, void *frame, uint64_t handler_mask);
void clone_child_begin(struct runtime_thread *thread);
#endif

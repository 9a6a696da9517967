/* A thread's processor: the program's registers while the runtime runs, and the slots that
 * translated code and the gates reach through GS. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "platform/x86/registers.h"

#define XSAVE_HEADER_OFFSET 512
#define SYSTEM_CALL_BYTES 2
#define SYSTEM_CALL_ARGUMENTS 6

/* What a function may keep below its stack pointer. After `pop`, its frame description still
 * points there. */
#define RED_ZONE_BYTES 128

#define FLAG_TRAP (1U << 8)
#define FLAG_DIRECTION (1U << 10)
#define FLAG_RESUME (1U << 16)

/* As sttilecfg stores it (Intel SDM, LDTILECFG). */
struct cpu_tile_config {
	uint8_t header[16];
	uint16_t row_bytes[16];
	uint8_t rows[16];
};

struct cpu_context {
	/* The program's state while the runtime runs, and gate.S's own. */
	uint64_t registers[GPR_COUNT];
	uint64_t flags;
	uint64_t signal_mask;
	const void *resume;
	struct runtime_thread *self;
	void *stack_top;
	uint64_t syscall_pc; /* of the instruction after it */
	uint64_t record_rcx;
	uint64_t record_detail;
	uint64_t spills[GPR_COUNT];
	uint32_t origin;
	uint32_t outside; /* it holds no address in the code cache */
	uint32_t record_bytes;
	uint32_t record_limit;
	const void **lookup_table; /* of the thread's variant */
	const void *call_address;  /* the gate that makes the program's system calls */
	uint64_t shielded_signals;
	uint64_t call_start_ticks;
	uint64_t call_end_ticks;
	uint64_t call_result;
	uint64_t call[1 + SYSTEM_CALL_ARGUMENTS]; /* the number, and what the kernel is given */
	const void *link_address; /* the gate for links and misses: gate_quick or gate_enter */
	void *quick_stack_top;
	const void *quick_exit; /* gate_leave_restored, or gate_leave_blocked once signals are
				   blocked */

	/* Translated code uses these too. */
	const void *enter_address;
	const void *record_address;
	const void *syscall_address;
	const void *lookup_miss_address;
	uint64_t spilled_flags; /* as lahf and `seto al` leave them in ax */
	uint64_t counted_elements;
	uint32_t syscall_site;
	uint8_t sample_mask; /* of cache_line_hash(), for the accesses to record */
	struct cpu_tile_config tiles __attribute__((aligned(64)));
	uint8_t indices[64];

	uint64_t fs_base;
	uint8_t vector_state[4096] __attribute__((aligned(1024)));
};

struct system_call {
	uint32_t number; /* all that the kernel looks at */
	uint64_t arguments[SYSTEM_CALL_ARGUMENTS];
};

/* Records the present FS as the runtime's. */
void cpu_init(void);

/* For a new thread, whose runtime stack ends at `stack_top`. */
void cpu_prepare(struct cpu_context *cpu, struct runtime_thread *thread, void *stack_top);

/* Makes GS point to it. */
void cpu_attach(struct cpu_context *cpu);

/* The state in which a program starts, and that in which a child leaves its parent's call. */
void cpu_start_program(struct cpu_context *cpu, const void *stack);
void cpu_inherit(struct cpu_context *child, const struct cpu_context *parent);

/* The state in which a program or a signal handler finds the vector registers. */
void cpu_reset_vector_state(struct cpu_context *cpu);

/* libc and Zydis need the runtime's FS. The first call must precede any use of them. */
void cpu_use_runtime_fs(struct cpu_context *cpu);
void cpu_use_program_fs(const struct cpu_context *cpu);

/* The call that the registers describe, and the registers as the kernel leaves them after it. */
struct system_call cpu_system_call(const struct cpu_context *cpu);
void cpu_set_argument(struct cpu_context *cpu, size_t place, uint64_t value);
void cpu_return_from_system_call(struct cpu_context *cpu, long result);

/* Sends a shielded thread to make `call` in place of the one that its registers describe. */
void cpu_resume_in_call(struct cpu_context *cpu, const struct system_call *call);

/* Makes the call that the thread is about to make return by a miss in the lookup table, and tells
 * such a miss from others. A signal in between undoes it. */
void cpu_watch_system_call(struct cpu_context *cpu);
bool cpu_watches_system_call(const struct cpu_context *cpu);
long cpu_system_call_result(const struct cpu_context *cpu);

/* After a miss in the lookup table: restores the registers, and returns the branch's target. */
uint64_t cpu_leave_lookup(struct cpu_context *cpu);

/* Translated code keeps the program's scratch register in its slot: see x86/writer.h. */
void cpu_fetch_scratch(struct cpu_context *cpu);

/* Where gate_leave() goes: to any translated code, or to the program's own. */
void cpu_resume_at(struct cpu_context *cpu, const void *code);

/* A marker asks for up to `count` words at the address, and learns how many it got. */
uint64_t cpu_marker_buffer(const struct cpu_context *cpu, uint64_t *count);
void cpu_answer_marker(struct cpu_context *cpu, uint64_t count);

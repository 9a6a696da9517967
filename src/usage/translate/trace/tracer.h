/* Runs a thread's instructions ahead of it, one at a time, and records them.
 *
 * The general registers and flags are kept in memory, and branches, the stack, strings and gathers
 * are done in C. Every other instruction runs in a stub, on memory that shadow.h provides. The
 * vector registers hold the program's values throughout, so these files are compiled not to use
 * them, and call no library between two steps without saving them. */
#pragma once

#include "platform/x86/classify.h"
#include "usage/translate/trace/shadow.h"
#include "usage/translate/trace/trigger.h"

#define TRACER_NO_REGISTER GPR_COUNT /* reads as 0 */
#define TRACER_SLOTS (2 * TRACE_MOST_INSTRUCTIONS)
#define TRACER_STUB_BYTES (4U << 20)
#define TRACER_VECTOR_BYTES 64

enum tracer_kind {
	TRACER_END, /* can't be run ahead */
	TRACER_NOTHING,
	TRACER_PREFETCH,
	TRACER_COMPUTE,
	TRACER_ACCESS,
	TRACER_ADDRESS, /* lea of a constant */
	TRACER_BRANCH,
	TRACER_BRANCH_IF_NO_RCX,
	TRACER_JUMP,
	TRACER_CALL,
	TRACER_RETURN,
	TRACER_PUSH,
	TRACER_POP,
	TRACER_LEAVE,
	TRACER_STRING,
	TRACER_LANES, /* gather or scatter */
	TRACER_SYSTEM_CALL,
};

/* An instruction, prepared for running. */
struct tracer_operation {
	struct trace_instruction code;
	void (*stub)(void);
	void (*second_stub)(void);
	struct tracer_operation *successors[2]; /* the last ones: in line, and elsewhere */
	struct shadow_line *line;		/* the last that it touched */
	uint64_t constant;			/* a branch's target, or what is pushed */
	uint64_t displacement;
	uint32_t modelled_runs;
	uint8_t kind;
	uint8_t condition;
	uint8_t reg; /* that is pushed, popped, set or jumped to; else TRACER_NO_REGISTER */
	uint8_t base, index, scale;
	uint8_t size_bytes; /* in memory, of an element if there are several; 0 if it names none */
	uint8_t lanes, index_bytes;
	bool is_narrow; /* its address has 32 bits */
	bool uses_fs;
	bool loads, stores;
	bool repeats;
	bool has_opmask;
};

/* What the stubs work on. */
struct tracer_state {
	uint64_t registers[GPR_COUNT + 1];
	uint16_t flags; /* as `lahf; seto al` leave them in ax */
	void *memory;	/* for the stub's memory operand */
	uint64_t own_stack;
	uint8_t data[TRACER_VECTOR_BYTES], indexes[TRACER_VECTOR_BYTES], mask[TRACER_VECTOR_BYTES];
};

/* Zeroed, but for `trace`, is ready. */
struct tracer {
	struct trace *trace;
	struct tracer_state state;
	uint64_t fs_base;
	size_t next_step; /* ahead of the trace's count while an instruction is under way */
	size_t stub_bytes;
	bool has_denormals;
	uint8_t vectors[TRACE_VECTOR_STATE_BYTES] __attribute__((aligned(64)));
	uint16_t slots[TRACER_SLOTS]; /* 0, or an operation's number plus one */
	struct tracer_operation operations[TRACE_MOST_INSTRUCTIONS];
	struct shadow shadow;
	uint8_t stubs[TRACER_STUB_BYTES] __attribute__((aligned(TRACE_PAGE_BYTES)));
};

/* The trace's counts of steps and instructions hold at every moment, in case of a fault. */
void tracer_run(struct tracer *tracer, const struct trace_thread *thread);

/* prepare.c: fills the operation for the instruction at `address`. */
void tracer_prepare(struct tracer *tracer, uint64_t address, struct tracer_operation *operation);

/* bulk.c: false ends the trace before the instruction. */
bool tracer_run_string(struct tracer *tracer, struct tracer_operation *operation);
bool tracer_run_lanes(struct tracer *tracer, struct tracer_operation *operation);

/* stubs.c: false if there is no room, or no way. */
bool tracer_write_stub(struct tracer *tracer, const struct x86_instruction *instruction,
		       struct tracer_operation *operation);
bool tracer_write_lane_stubs(struct tracer *tracer, const struct x86_instruction *instruction,
			     struct tracer_operation *operation);

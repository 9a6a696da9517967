/* The callers of a thread, from its registers and a copy of the top of its stack. x86-64 only. */
#pragma once

#include <stddef.h>

#include "platform/host/symbols.h"

/* As DWARF numbers them, which is not as instructions do. */
enum unwind_register {
	UNWIND_RAX,
	UNWIND_RDX,
	UNWIND_RCX,
	UNWIND_RBX,
	UNWIND_RSI,
	UNWIND_RDI,
	UNWIND_RBP,
	UNWIND_RSP,
	UNWIND_R8,
	UNWIND_R9,
	UNWIND_R10,
	UNWIND_R11,
	UNWIND_R12,
	UNWIND_R13,
	UNWIND_R14,
	UNWIND_R15,
	UNWIND_PC,
	UNWIND_REGISTER_COUNT,
};

struct unwind_start {
	uint64_t registers[UNWIND_REGISTER_COUNT];
	uint32_t unknown;  /* bit N if register N could not be had */
	bool follows_call; /* the pc is that after a call or a system call, where the time belongs
			    */

	const void *stack;
	uint64_t stack_address; /* of the copy: the stack pointer, or up to a red zone below it */
	size_t stack_bytes;
};

struct unwind_frame {
	struct symbol_object *object; /* NULL if nothing is known to be mapped there */
	uint64_t offset;
	uint64_t stack_end;   /* its part of the stack lies below this; 0 if that is not known */
	uint64_t java_method; /* that it interprets, or 0 */
};

/* Sets the object and offset of an address. False if no code is mapped there. */
typedef bool unwind_locator(uint64_t address, struct unwind_frame *frame, void *context);

enum unwind_end {
	UNWIND_WHOLE, /* the last frame has no caller */
	UNWIND_CUT,   /* the copy ended, or `frames` did */
	UNWIND_LOST,  /* nothing tells where the last frame's caller is */
};

struct unwind_result {
	size_t count; /* at least 1 */
	enum unwind_end end;
};

/* Fills `frames`, the innermost first. */
struct unwind_result unwind(const struct unwind_start *start, unwind_locator *locate, void *context,
			    struct unwind_frame *frames, size_t limit);

/* Where a function keeps its return address and its caller's registers, read off its instructions.
 * It serves code with no call frame information, such as BLAS kernels and what a JIT compiles. */
#pragma once

#include "platform/x86/classify.h"

/* The registers that a function must give back as it got them. */
enum stack_layout_kept {
	STACK_LAYOUT_RBX,
	STACK_LAYOUT_RBP,
	STACK_LAYOUT_R12,
	STACK_LAYOUT_R13,
	STACK_LAYOUT_R14,
	STACK_LAYOUT_R15,
	STACK_LAYOUT_KEPT_COUNT,
};

/* A depth is the distance below the stack pointer from before the call, so the return address is
 * at depth 8. 0 is "none" or "not known". */
struct stack_layout {
	uint32_t offset; /* in the function, from which this holds */
	int32_t depth_bytes;
	int32_t copy_depth_bytes; /* of what `copy` points at */
	enum stack_layout_kept copy;
	int32_t saved_depth_bytes[STACK_LAYOUT_KEPT_COUNT];
};

struct stack_layouts {
	size_t asked_bytes; /* for the caller's use */
	size_t decoded_bytes;
	size_t count;
	struct stack_layout items[];
};

/* `code` starts where the function does. Release the result with free(). */
struct stack_layouts *stack_layouts_follow(const uint8_t *code, size_t size_bytes);

/* NULL beyond the code that could be decoded. */
const struct stack_layout *stack_layouts_at(const struct stack_layouts *layouts, size_t offset);

bool stack_layout_has_frame_pointer(const struct stack_layout *layout);

#define STACK_LAYOUT_CALL_BYTES 8 /* the longest call */

bool stack_layout_ends_in_call(const uint8_t code[STACK_LAYOUT_CALL_BYTES]);

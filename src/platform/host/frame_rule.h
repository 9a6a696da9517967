/* How to get from a frame to its caller's, in a form that is quick to apply.
 *
 * The CFA, or canonical frame address, is the stack pointer from before the call. */
#pragma once

#include "platform/host/unwind.h"

#define FRAME_RULE_CFA UNWIND_REGISTER_COUNT /* as a base */

/* A register plus an offset. */
struct frame_rule_address {
	int32_t offset;
	uint8_t base;
};

/* The caller's value of a register. Those that have none are unchanged. */
struct frame_rule_save {
	struct frame_rule_address address;
	uint8_t target;
	bool is_value; /* the address itself, and not what is stored there */
};

struct frame_rule {
	struct frame_rule_address cfa;
	bool cfa_is_stored; /* at that address, less `cfa_addend` */
	int32_t cfa_addend;
	bool is_outermost;
	bool is_signal_frame;
	uint8_t save_count;
	struct frame_rule_save saves[];
};

/* From the object's call frame information. NULL if it has none there. */
const struct frame_rule *frame_rule_described(struct symbol_object *object, uint64_t offset);

/* From what the function's own instructions do to the stack, so it can be wrong. NULL if they don't
 * tell, or can only in terms of the registers in `unknown`. Valid until the next call. */
const struct frame_rule *frame_rule_inferred(struct symbol_object *object, uint64_t offset,
					     uint32_t unknown);

/* From the size that its maker gives, which holds once the frame is built. Valid as long. */
const struct frame_rule *frame_rule_of_fixed_size(struct symbol_object *object, uint64_t offset);

/* False if the code before `offset` can be read, and doesn't end in a call. */
bool frame_rule_may_return_to(struct symbol_object *object, uint64_t offset);

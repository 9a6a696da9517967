#include "platform/host/unwind.h"

#include <string.h>

#include "platform/host/frame_rule.h"

#define WORD_BYTES 8
#define BIT(number) (1U << (number))

/* Below the frame pointer of HotSpot's interpreter: src/hotspot/cpu/x86/frame_x86.hpp. */
#define JAVA_CALLER_STACK_BYTES 8
#define JAVA_METHOD_BYTES 24

/* What a call may change (System V ABI, "Registers and the Stack Frame"). */
#define SCRATCH_REGISTERS                                                                          \
	(BIT(UNWIND_RAX) | BIT(UNWIND_RDX) | BIT(UNWIND_RCX) | BIT(UNWIND_RSI) | BIT(UNWIND_RDI) | \
	 BIT(UNWIND_R8) | BIT(UNWIND_R9) | BIT(UNWIND_R10) | BIT(UNWIND_R11))

struct cursor {
	uint64_t registers[UNWIND_REGISTER_COUNT + 1]; /* and the CFA */
	uint32_t unknown;
	bool follows_call;
	struct unwind_frame frame;
};

struct walk {
	const struct unwind_start *start;
	unwind_locator *locate;
	void *context;
	bool passed_copy; /* this step wanted a word from beyond it */
};

static bool read_word(struct walk *walk, uint64_t address, uint64_t *word)
{
	const struct unwind_start *start = walk->start;
	uint64_t at = address - start->stack_address;

	if (start->stack_bytes < WORD_BYTES || at > start->stack_bytes - WORD_BYTES) {
		walk->passed_copy |= address > start->stack_address;
		return false;
	}
	memcpy(word, (const char *)start->stack + at, WORD_BYTES);
	return true;
}

static bool resolve(const struct cursor *cursor, struct frame_rule_address address, uint64_t *value)
{
	*value = cursor->registers[address.base] + address.offset;
	return !(cursor->unknown & BIT(address.base));
}

static bool find_cfa(struct walk *walk, const struct frame_rule *rule, struct cursor *callee)
{
	uint64_t *cfa = &callee->registers[FRAME_RULE_CFA];

	if (!resolve(callee, rule->cfa, cfa) ||
	    (rule->cfa_is_stored && !read_word(walk, *cfa, cfa)))
		return false;
	*cfa += rule->cfa_addend;
	/* A handler may run on a stack of its own. Otherwise each step must lead outwards. */
	return rule->is_signal_frame || *cfa >= callee->registers[UNWIND_RSP];
}

static void restore(struct walk *walk, const struct frame_rule_save *save,
		    const struct cursor *callee, struct cursor *caller)
{
	uint64_t value;
	bool known = resolve(callee, save->address, &value);

	/* It has been popped already, and the copy lacks the red zone. */
	if (known && !save->is_value && save->target != UNWIND_PC &&
	    value < walk->start->stack_address)
		return;
	known = known && (save->is_value || read_word(walk, value, &value));
	caller->registers[save->target] = value;
	caller->unknown &= ~BIT(save->target);
	caller->unknown |= known ? 0 : BIT(save->target);
}

static bool locate_pc(struct walk *walk, struct cursor *cursor)
{
	cursor->frame = (struct unwind_frame){ 0 };
	return walk->locate(cursor->registers[UNWIND_PC] - cursor->follows_call, &cursor->frame,
			    walk->context);
}

static bool apply(struct walk *walk, const struct frame_rule *rule, struct cursor *callee,
		  struct cursor *caller)
{
	if (!rule || !find_cfa(walk, rule, callee))
		return false;
	*caller = *callee;
	caller->registers[UNWIND_RSP] = callee->registers[FRAME_RULE_CFA];
	caller->unknown |= SCRATCH_REGISTERS;
	caller->follows_call = !rule->is_signal_frame;
	for (size_t i = 0; i < rule->save_count; i++)
		restore(walk, &rule->saves[i], callee, caller);
	if (caller->unknown & BIT(UNWIND_PC))
		return false;
	return !caller->registers[UNWIND_PC] || locate_pc(walk, caller);
}

/* For a step that no description vouches for. */
static bool is_plausible(const struct cursor *caller)
{
	const struct unwind_frame *frame = &caller->frame;
	const struct frame_rule *rule;

	if (!caller->registers[UNWIND_PC])
		return false;
	rule = frame_rule_described(frame->object, frame->offset);
	/* Java's interpreter pushes its return addresses itself. */
	return (rule && rule->is_signal_frame) ||
	       symbols_frame(frame->object, frame->offset).interprets_java ||
	       frame_rule_may_return_to(frame->object, frame->offset + 1);
}

/*     push %rbp
 *     mov  %rsp, %rbp      the caller's is at (%rbp), and the return address above it
 */
static bool follow_frame_pointer(struct walk *walk, const struct cursor *callee,
				 struct cursor *caller)
{
	uint64_t frame = callee->registers[UNWIND_RBP];
	bool passed_copy = walk->passed_copy;

	*caller = (struct cursor){
		.unknown =
			~(BIT(UNWIND_RBP) | BIT(UNWIND_RSP) | BIT(UNWIND_PC) | BIT(FRAME_RULE_CFA)),
		.follows_call = true,
	};
	caller->registers[UNWIND_RSP] = frame + (uint64_t)2 * WORD_BYTES;
	if (callee->unknown & BIT(UNWIND_RBP) || frame < callee->registers[UNWIND_RSP] ||
	    frame % WORD_BYTES)
		return false;
	if (read_word(walk, frame, &caller->registers[UNWIND_RBP]) &&
	    read_word(walk, frame + WORD_BYTES, &caller->registers[UNWIND_PC]))
		return locate_pc(walk, caller) && is_plausible(caller);
	/* Far from the stack, it is no frame pointer at all. */
	if (frame - callee->registers[UNWIND_RSP] > walk->start->stack_bytes)
		walk->passed_copy = passed_copy;
	return false;
}

/* A compiled caller's frame was extended for the arguments, so its stack pointer is kept apart. */
static bool leave_java_interpreter(struct walk *walk, struct cursor *callee, struct cursor *caller)
{
	uint64_t frame = callee->registers[UNWIND_RBP];
	uint64_t stack_pointer;

	if (!follow_frame_pointer(walk, callee, caller))
		return false;
	if (frame - JAVA_METHOD_BYTES >= callee->registers[UNWIND_RSP])
		read_word(walk, frame - JAVA_METHOD_BYTES, &callee->frame.java_method);
	if (read_word(walk, frame - JAVA_CALLER_STACK_BYTES, &stack_pointer) &&
	    stack_pointer > frame)
		caller->registers[UNWIND_RSP] = stack_pointer;
	return true;
}

static bool try_rule(struct walk *walk, const struct frame_rule *rule, struct cursor *callee,
		     struct cursor *caller)
{
	return apply(walk, rule, callee, caller) && is_plausible(caller);
}

/* At a call the frame is whole, but the innermost may be half built. */
static bool guess(struct walk *walk, struct cursor *callee, struct cursor *caller)
{
	struct symbol_object *object = callee->frame.object;
	uint64_t offset = callee->frame.offset;

	if (callee->follows_call && symbols_frame(object, offset).size_bytes)
		return try_rule(walk, frame_rule_of_fixed_size(object, offset), callee, caller);
	return try_rule(walk, frame_rule_inferred(object, offset, callee->unknown), callee,
			caller) ||
	       try_rule(walk, frame_rule_of_fixed_size(object, offset), callee, caller);
}

static bool step(struct walk *walk, const struct frame_rule *rule, struct cursor *callee,
		 struct cursor *caller)
{
	const struct unwind_frame *frame = &callee->frame;

	walk->passed_copy = false;
	if (rule && !(callee->unknown & BIT(rule->cfa.base)))
		return apply(walk, rule, callee, caller);
	if (frame->object && symbols_frame(frame->object, frame->offset).interprets_java)
		return leave_java_interpreter(walk, callee, caller);
	if (frame->object && guess(walk, callee, caller))
		return true;
	return !walk->passed_copy && follow_frame_pointer(walk, callee, caller);
}

/* makecontext() ends a stack with the address of a function's first byte, which nothing called. */
static bool is_planted(const struct cursor *cursor)
{
	const struct unwind_frame *frame = &cursor->frame;

	return cursor->follows_call && frame->object &&
	       frame_rule_described(frame->object, frame->offset + 1) &&
	       !frame_rule_may_return_to(frame->object, frame->offset + 1);
}

struct unwind_result unwind(const struct unwind_start *start, unwind_locator *locate, void *context,
			    struct unwind_frame *frames, size_t limit)
{
	struct walk walk = { start, locate, context, false };
	struct cursor cursor = { .unknown = start->unknown & ~BIT(FRAME_RULE_CFA),
				 .follows_call = start->follows_call };

	memcpy(cursor.registers, start->registers, sizeof(start->registers));
	locate_pc(&walk, &cursor);
	for (size_t count = 1; count <= limit; count++) {
		struct unwind_frame *frame = &frames[count - 1];
		const struct frame_rule *rule = NULL;
		struct cursor caller;

		*frame = cursor.frame;
		if (frame->object)
			rule = frame_rule_described(frame->object, frame->offset);
		if (rule && rule->is_outermost)
			return (struct unwind_result){ count, UNWIND_WHOLE };
		if (!rule && is_planted(&cursor)) {
			frame->offset++;
			return (struct unwind_result){ count, UNWIND_WHOLE };
		}
		/* Nothing called the code that a handler returns to: that is its first byte. */
		if (rule && rule->is_signal_frame)
			frame->offset += cursor.follows_call;
		if (!step(&walk, rule, &cursor, &caller))
			return (struct unwind_result){ count, walk.passed_copy ? UNWIND_CUT :
										 UNWIND_LOST };
		frame->java_method = cursor.frame.java_method;
		frame->stack_end = caller.registers[UNWIND_RSP];
		if (!caller.registers[UNWIND_PC])
			return (struct unwind_result){ count, UNWIND_WHOLE };
		cursor = caller;
	}
	return (struct unwind_result){ limit, UNWIND_CUT };
}

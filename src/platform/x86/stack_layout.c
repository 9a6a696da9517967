/* The instructions are taken in a straight line. What follows a return or a jump has the layout
 * that a branch to it had or, if none was seen, the deepest that any branch had. */
#include "platform/x86/stack_layout.h"

#include <stdlib.h>
#include <string.h>

#include "base/map.h"
#include "base/memory.h"

#define WORD_BYTES 8
#define DEPTH_LIMIT_BYTES (1 << 28)
#define NOT_KEPT (-1)

struct sweep {
	struct stack_layout *layouts;
	size_t count;
	size_t deepest;	    /* an index into them */
	struct map targets; /* the index plus one, by the offset that a branch leads to */
};

static int kept_register(const ZydisDecodedOperand *operand)
{
	static const ZydisRegister kept[STACK_LAYOUT_KEPT_COUNT] = {
		ZYDIS_REGISTER_RBX, ZYDIS_REGISTER_RBP, ZYDIS_REGISTER_R12,
		ZYDIS_REGISTER_R13, ZYDIS_REGISTER_R14, ZYDIS_REGISTER_R15,
	};

	for (int i = 0; operand->type == ZYDIS_OPERAND_TYPE_REGISTER && i < STACK_LAYOUT_KEPT_COUNT;
	     i++)
		if (ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64,
						     operand->reg.value) == kept[i])
			return i;
	return NOT_KEPT;
}

static bool is_stack_pointer(const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
	       operand->reg.value == ZYDIS_REGISTER_RSP;
}

static bool is_stack_slot(const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
	       operand->mem.base == ZYDIS_REGISTER_RSP && operand->mem.index == ZYDIS_REGISTER_NONE;
}

static int32_t deeper(int32_t depth_bytes, int64_t by_bytes)
{
	int64_t sum = depth_bytes + by_bytes;

	return depth_bytes && sum >= WORD_BYTES && sum < DEPTH_LIMIT_BYTES ? (int32_t)sum : 0;
}

static void save(struct stack_layout *layout, const ZydisDecodedOperand *operand, int32_t depth)
{
	int kept = kept_register(operand);

	if (kept != NOT_KEPT && operand->size == 8 * WORD_BYTES && !layout->saved_depth_bytes[kept])
		layout->saved_depth_bytes[kept] = depth;
}

static void set_stack_pointer(struct stack_layout *layout, ZydisMnemonic mnemonic,
			      const ZydisDecodedOperand *source)
{
	bool is_constant = source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;

	if (mnemonic == ZYDIS_MNEMONIC_SUB && is_constant)
		layout->depth_bytes = deeper(layout->depth_bytes, source->imm.value.s);
	else if (mnemonic == ZYDIS_MNEMONIC_ADD && is_constant)
		layout->depth_bytes = deeper(layout->depth_bytes, -source->imm.value.s);
	else if (mnemonic == ZYDIS_MNEMONIC_LEA && is_stack_slot(source))
		layout->depth_bytes = deeper(layout->depth_bytes, -source->mem.disp.value);
	else if (mnemonic == ZYDIS_MNEMONIC_MOV && kept_register(source) == (int)layout->copy)
		layout->depth_bytes = layout->copy_depth_bytes;
	else
		layout->depth_bytes = 0;
}

static void follow(struct stack_layout *layout, const struct x86_instruction *instruction)
{
	const ZydisDecodedOperand *first = &instruction->operands[0];
	const ZydisDecodedOperand *second = &instruction->operands[1];
	ZydisMnemonic mnemonic = instruction->info.mnemonic;
	bool writes = instruction->info.operand_count_visible &&
		      first->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
	int written = writes ? kept_register(first) : NOT_KEPT;

	if (written == (int)layout->copy)
		layout->copy_depth_bytes = 0;
	if (mnemonic == ZYDIS_MNEMONIC_PUSH || mnemonic == ZYDIS_MNEMONIC_PUSHFQ) {
		layout->depth_bytes = deeper(layout->depth_bytes, WORD_BYTES);
		save(layout, first, layout->depth_bytes);
	} else if (mnemonic == ZYDIS_MNEMONIC_POP || mnemonic == ZYDIS_MNEMONIC_POPFQ) {
		if (written != NOT_KEPT &&
		    layout->saved_depth_bytes[written] == layout->depth_bytes)
			layout->saved_depth_bytes[written] = 0;
		layout->depth_bytes = deeper(layout->depth_bytes, -WORD_BYTES);
	} else if (mnemonic == ZYDIS_MNEMONIC_LEAVE) {
		*layout = (struct stack_layout){ layout->offset, .depth_bytes = WORD_BYTES };
	} else if (writes && is_stack_pointer(first)) {
		set_stack_pointer(layout, mnemonic, second);
	} else if (mnemonic == ZYDIS_MNEMONIC_MOV && is_stack_slot(first)) {
		save(layout, second, deeper(layout->depth_bytes, -first->mem.disp.value));
	} else if (mnemonic == ZYDIS_MNEMONIC_MOV && written != NOT_KEPT &&
		   is_stack_pointer(second) && !stack_layout_has_frame_pointer(layout)) {
		layout->copy = written;
		layout->copy_depth_bytes = layout->depth_bytes;
	}
}

/* One that is not known has been realigned or has grown at run time, so it is the deepest. */
static uint32_t rank(const struct stack_layout *layout)
{
	return (uint32_t)layout->depth_bytes - 1;
}

static struct stack_layout layout_after(struct sweep *sweep,
					const struct x86_instruction *instruction, size_t end)
{
	const ZydisDecodedInstruction *info = &instruction->info;
	ZydisInstructionCategory category = info->meta.category;
	bool jumps = category == ZYDIS_CATEGORY_COND_BR || category == ZYDIS_CATEGORY_UNCOND_BR;
	struct stack_layout layout = sweep->layouts[sweep->count - 1];
	uintptr_t known;

	if ((jumps || category == ZYDIS_CATEGORY_CALL) &&
	    rank(&layout) >= rank(&sweep->layouts[sweep->deepest]))
		sweep->deepest = sweep->count - 1;
	if (jumps && info->raw.imm[0].is_relative)
		map_put(&sweep->targets, end + info->raw.imm[0].value.s, (void *)sweep->count);
	known = (uintptr_t)map_get(&sweep->targets, end);
	if (category == ZYDIS_CATEGORY_RET || category == ZYDIS_CATEGORY_UNCOND_BR ||
	    (known && info->mnemonic == ZYDIS_MNEMONIC_NOP))
		return sweep->layouts[known ? known - 1 : sweep->deepest];
	follow(&layout, instruction);
	return layout;
}

struct stack_layouts *stack_layouts_follow(const uint8_t *code, size_t size_bytes)
{
	struct x86_instruction instruction;
	struct stack_layouts *layouts;
	struct sweep sweep = { 0 };
	size_t at = 0;

	ARRAY_APPEND(sweep.layouts, sweep.count)->depth_bytes = WORD_BYTES;
	while (at < size_bytes && x86_decode(code + at, size_bytes - at, &instruction)) {
		const struct stack_layout *last = &sweep.layouts[sweep.count - 1];
		struct stack_layout layout;

		at += instruction.info.length;
		layout = layout_after(&sweep, &instruction, at);
		layout.offset = last->offset;
		if (memcmp(&layout, last, sizeof(layout)) == 0)
			continue;
		layout.offset = (uint32_t)at;
		*ARRAY_APPEND(sweep.layouts, sweep.count) = layout;
	}
	layouts = memory_alloc(1, sizeof(*layouts) + sweep.count * sizeof(*sweep.layouts));
	layouts->decoded_bytes = at;
	layouts->count = sweep.count;
	memcpy(layouts->items, sweep.layouts, sweep.count * sizeof(*sweep.layouts));
	map_clear(&sweep.targets, NULL);
	free(sweep.layouts);
	return layouts;
}

const struct stack_layout *stack_layouts_at(const struct stack_layouts *layouts, size_t offset)
{
	size_t low = 0;
	size_t high = layouts->count;

	while (high - low > 1) {
		size_t middle = (low + high) / 2;

		if (layouts->items[middle].offset <= offset)
			low = middle;
		else
			high = middle;
	}
	return offset < layouts->decoded_bytes ? &layouts->items[low] : NULL;
}

bool stack_layout_has_frame_pointer(const struct stack_layout *layout)
{
	return layout->copy == STACK_LAYOUT_RBP && layout->copy_depth_bytes == 2 * WORD_BYTES;
}

bool stack_layout_ends_in_call(const uint8_t code[STACK_LAYOUT_CALL_BYTES])
{
	struct x86_instruction instruction;

	for (size_t length = 2; length <= STACK_LAYOUT_CALL_BYTES; length++)
		if (x86_decode(code + STACK_LAYOUT_CALL_BYTES - length, length, &instruction) &&
		    instruction.info.length == length &&
		    instruction.info.meta.category == ZYDIS_CATEGORY_CALL)
			return true;
	return false;
}

#include "platform/host/frame_rule.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "platform/host/symbol_object.h"
#include "platform/x86/stack_layout.h"

#define WORD_BYTES 8
#define FUNCTION_LIMIT_BYTES (1 << 20)

/* The dynamic loader's entry code has no description, and is about this long. */
#define ENTRY_CODE_BYTES 80

/* In a PLT entry of 16 bytes, a word has been pushed from this offset on. */
#define PLT_ENTRY_BYTES 16
#define PLT_PUSHED_OFFSET 11

struct frame_rules {
	Dwarf_CFI *exception_frames;
	struct map described; /* by offset */
	struct map layouts;   /* struct stack_layouts, by the address of a symbol_function */
	struct map returns;   /* by offset: one of the two below */
	struct frame_rule *inferred;
};

static char follows_call;
static char follows_other;
static struct frame_rule undescribed;

static struct frame_rule *new_rule(size_t saves)
{
	return memory_alloc(1, sizeof(struct frame_rule) + saves * sizeof(struct frame_rule_save));
}

static struct frame_rules *rules_of(struct symbol_object *object)
{
	if (!object->frame_rules) {
		object->frame_rules = memory_alloc(1, sizeof(*object->frame_rules));
		object->frame_rules->inferred = new_rule(UNWIND_REGISTER_COUNT);
		if (object->file.elf)
			object->frame_rules->exception_frames = dwarf_getcfi_elf(object->file.elf);
	}
	return object->frame_rules;
}

static void free_rule(void *rule)
{
	if (rule != &undescribed)
		free(rule);
}

void frame_rules_free(struct frame_rules *rules)
{
	if (!rules)
		return;
	if (rules->exception_frames)
		dwarf_cfi_end(rules->exception_frames);
	map_clear(&rules->described, free_rule);
	map_clear(&rules->layouts, free);
	map_clear(&rules->returns, NULL);
	free(rules->inferred);
	free(rules);
}

/* Reads "a base plus an offset" from the start of an expression. Returns the operations used. */
static size_t read_address(const Dwarf_Op *ops, size_t count, struct frame_rule_address *address)
{
	uint64_t base = ops->atom - DW_OP_breg0;
	uint64_t offset = ops->number;
	bool adds = count > 1 && ops[1].atom == DW_OP_plus_uconst;

	if (ops->atom == DW_OP_bregx || ops->atom == DW_OP_regx) {
		base = ops->number;
		offset = ops->atom == DW_OP_bregx ? ops->number2 : 0;
	}
	if (ops->atom == DW_OP_call_frame_cfa)
		*address = (struct frame_rule_address){ 0, FRAME_RULE_CFA };
	else if (base < UNWIND_REGISTER_COUNT)
		*address = (struct frame_rule_address){ (int32_t)offset, (uint8_t)base };
	else
		return 0;
	address->offset = (int32_t)(address->offset + (adds ? ops[1].number : 0));
	return 1 + adds;
}

/* Compilers, linkers and hand-written code use three forms: a register plus an offset; a word
 * stored there, where the stack is realigned; and the PLT's, which tests the pc. */
static bool read_cfa(Dwarf_Frame *frame, uint64_t address, struct frame_rule *rule)
{
	Dwarf_Op *ops;
	size_t count;
	size_t at;

	if (dwarf_frame_cfa(frame, &ops, &count) != 0 || !count)
		return false;
	at = read_address(ops, count, &rule->cfa);
	if (!at || rule->cfa.base == FRAME_RULE_CFA)
		return false;
	if (at < count && ops[at].atom == DW_OP_breg0 + UNWIND_PC) {
		rule->cfa.offset += address % PLT_ENTRY_BYTES >= PLT_PUSHED_OFFSET ? WORD_BYTES : 0;
		return true;
	}
	rule->cfa_is_stored = at < count && ops[at].atom == DW_OP_deref;
	at += rule->cfa_is_stored;
	if (at < count && ops[at].atom == DW_OP_plus_uconst)
		rule->cfa_addend = (int32_t)ops[at++].number;
	return at == count;
}

static bool read_save(Dwarf_Frame *frame, int target, struct frame_rule_save *save)
{
	Dwarf_Op room[3];
	Dwarf_Op *ops;
	size_t count;
	size_t at;

	if (dwarf_frame_register(frame, target, room, &ops, &count) != 0 || !count)
		return false;
	/* libdw puts the CFA before an expression, which may have no use for it. */
	if (count > 1 && ops[1].atom >= DW_OP_breg0 && ops[1].atom <= DW_OP_breg31) {
		ops++;
		count--;
	}
	at = read_address(ops, count, &save->address);
	save->target = (uint8_t)target;
	save->is_value = ops->atom == DW_OP_regx || ops[count - 1].atom == DW_OP_stack_value;
	return at && at + (ops[count - 1].atom == DW_OP_stack_value) == count;
}

static struct frame_rule *compact(Dwarf_Frame *frame, uint64_t address)
{
	struct frame_rule_save saves[UNWIND_REGISTER_COUNT];
	struct frame_rule head = { 0 };
	struct frame_rule *rule;

	if (!read_cfa(frame, address, &head))
		return &undescribed;
	dwarf_frame_info(frame, NULL, NULL, &head.is_signal_frame);
	for (int target = 0; target < UNWIND_REGISTER_COUNT; target++)
		head.save_count += read_save(frame, target, &saves[head.save_count]);
	head.is_outermost = !head.save_count || saves[head.save_count - 1].target != UNWIND_PC;
	rule = new_rule(head.save_count);
	*rule = head;
	memcpy(rule->saves, saves, head.save_count * sizeof(*saves));
	return rule;
}

/* Opening the DWARF can be slow, so first see that it would help. */
static Dwarf_CFI *debug_frames(struct symbol_object *object)
{
	Elf *debug = symbol_object_debug_file(object);
	GElf_Shdr header;

	if (!elf_file_section(debug ? debug : object->file.elf, ".debug_frame", &header))
		return NULL;
	return dwarf_getcfi(symbol_object_dwarf(object));
}

static struct frame_rule *describe(struct symbol_object *object, uint64_t offset)
{
	struct frame_rule *rule = &undescribed;
	Dwarf_Frame *frame;
	GElf_Ehdr header;
	uint64_t address;

	if (!symbols_address(object, offset, &address) ||
	    !gelf_getehdr(object->file.elf, &header) || header.e_machine != EM_X86_64)
		return rule;
	if (dwarf_cfi_addrframe(rules_of(object)->exception_frames, address, &frame) == 0 ||
	    dwarf_cfi_addrframe(debug_frames(object), address, &frame) == 0) {
		rule = compact(frame, address);
		free(frame);
	} else if (header.e_entry && address - header.e_entry < ENTRY_CODE_BYTES &&
		   !elf_file_section(object->file.elf, ".interp", &(GElf_Shdr){ 0 })) {
		rule = new_rule(0);
		rule->is_outermost = true;
	}
	return rule;
}

const struct frame_rule *frame_rule_described(struct symbol_object *object, uint64_t offset)
{
	struct frame_rule *rule;

	if (!object->file.elf)
		return NULL;
	rule = map_get(&rules_of(object)->described, offset);
	if (!rule) {
		rule = describe(object, offset);
		map_put(&object->frame_rules->described, offset, rule);
	}
	return rule == &undescribed ? NULL : rule;
}

/* The function is read only as far as it has been found to reach, with room to spare. */
static const struct stack_layout *layout_at(struct symbol_object *object, uint64_t offset)
{
	const struct symbol_function *function = symbols_function(object, offset);
	struct map *known = &rules_of(object)->layouts;
	struct stack_layouts *layouts = map_get(known, (uintptr_t)function);
	uint64_t within = offset - function->file_offset;

	if (function == &object->whole || function->is_loop || function->frame.has_many_entries ||
	    within >= FUNCTION_LIMIT_BYTES)
		return NULL;
	if (!layouts || within >= layouts->asked_bytes) {
		size_t size_bytes = 2 * within + ZYDIS_MAX_INSTRUCTION_LENGTH;
		uint8_t *code = memory_alloc(size_bytes, 1);

		free(layouts);
		layouts = stack_layouts_follow(
			code, symbols_read_code(object, function->file_offset, code, size_bytes));
		layouts->asked_bytes = 2 * within + 1;
		map_put(known, (uintptr_t)function, layouts);
		free(code);
	}
	return stack_layouts_at(layouts, within);
}

static void add_save(struct frame_rule *rule, uint8_t target, int32_t depth_bytes)
{
	rule->saves[rule->save_count++] = (struct frame_rule_save){
		.address = { -depth_bytes, FRAME_RULE_CFA },
		.target = target,
	};
}

const struct frame_rule *frame_rule_inferred(struct symbol_object *object, uint64_t offset,
					     uint32_t unknown)
{
	static const uint8_t numbers[STACK_LAYOUT_KEPT_COUNT] = {
		[STACK_LAYOUT_RBX] = UNWIND_RBX, [STACK_LAYOUT_RBP] = UNWIND_RBP,
		[STACK_LAYOUT_R12] = UNWIND_R12, [STACK_LAYOUT_R13] = UNWIND_R13,
		[STACK_LAYOUT_R14] = UNWIND_R14, [STACK_LAYOUT_R15] = UNWIND_R15,
	};
	const struct stack_layout *layout = layout_at(object, offset);
	struct frame_rule *rule = rules_of(object)->inferred;

	if (!layout)
		return NULL;
	*rule = (struct frame_rule){ .cfa = { layout->depth_bytes, UNWIND_RSP } };
	if (layout->copy_depth_bytes && !(unknown >> numbers[layout->copy] & 1) &&
	    (!layout->depth_bytes || stack_layout_has_frame_pointer(layout)))
		rule->cfa = (struct frame_rule_address){ layout->copy_depth_bytes,
							 numbers[layout->copy] };
	for (int kept = 0; kept < STACK_LAYOUT_KEPT_COUNT; kept++)
		if (layout->saved_depth_bytes[kept])
			add_save(rule, numbers[kept], layout->saved_depth_bytes[kept]);
	add_save(rule, UNWIND_PC, WORD_BYTES);
	return rule->cfa.offset ? rule : NULL;
}

const struct frame_rule *frame_rule_of_fixed_size(struct symbol_object *object, uint64_t offset)
{
	struct frame_rule *rule = rules_of(object)->inferred;

	*rule = (struct frame_rule){ .cfa = { symbols_frame(object, offset).size_bytes,
					      UNWIND_RSP } };
	add_save(rule, UNWIND_RBP, 2 * WORD_BYTES);
	add_save(rule, UNWIND_PC, WORD_BYTES);
	return rule->cfa.offset ? rule : NULL;
}

bool frame_rule_may_return_to(struct symbol_object *object, uint64_t offset)
{
	struct map *returns = &rules_of(object)->returns;
	uint8_t code[STACK_LAYOUT_CALL_BYTES];
	char *answer = map_get(returns, offset);

	if (answer)
		return answer == &follows_call;
	if (symbols_read_code(object, offset - sizeof(code), code, sizeof(code)) < sizeof(code))
		return object->generated;
	answer = stack_layout_ends_in_call(code) ? &follows_call : &follows_other;
	map_put(returns, offset, answer);
	return answer == &follows_call;
}

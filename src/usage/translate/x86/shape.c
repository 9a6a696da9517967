#include "usage/translate/x86/shape.h"

#include <string.h>

#include "platform/x86/registers.h"

#define LINUX_32_BIT_CALL 0x80

#define MAX_SHAPES 16384
#define MAX_NODES 4096
#define IS_SHAPE 0x8000

/* More than a chain and its look-ahead can add. */
#define SHAPES_OF_A_CHAIN 2048

/* A trie of bytes. An entry is 0, a node's number, or a shape's with IS_SHAPE. */
static uint16_t nodes[MAX_NODES][UINT8_MAX + 1];
static size_t node_count = 1;
static struct shape shapes[MAX_SHAPES];
static size_t shape_count;

int register_number(ZydisRegister reg)
{
	if (reg < ZYDIS_REGISTER_AL || reg > ZYDIS_REGISTER_R15)
		return -1;
	return ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg) -
	       ZYDIS_REGISTER_RAX;
}

static uint16_t register_bit(ZydisRegister reg)
{
	int number = register_number(reg);

	return number < 0 ? 0 : 1U << number;
}

static enum shape_flow flow_of(const struct x86_instruction *instruction)
{
	const ZydisDecodedInstruction *info = &instruction->info;
	bool direct = instruction->operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;

	switch (info->mnemonic) {
	case ZYDIS_MNEMONIC_JMP:
		return direct ? FLOW_JUMP : FLOW_INDIRECT_JUMP;
	case ZYDIS_MNEMONIC_CALL:
		return direct ? FLOW_CALL : FLOW_INDIRECT_CALL;
	case ZYDIS_MNEMONIC_RET:
		return FLOW_RETURN;
	case ZYDIS_MNEMONIC_JECXZ:
	case ZYDIS_MNEMONIC_JRCXZ:
	case ZYDIS_MNEMONIC_LOOP:
	case ZYDIS_MNEMONIC_LOOPE:
	case ZYDIS_MNEMONIC_LOOPNE:
		return FLOW_ON_RCX;
	case ZYDIS_MNEMONIC_XBEGIN:
		return FLOW_TRANSACTION;
	case ZYDIS_MNEMONIC_SYSCALL:
		return FLOW_SYSCALL;
	case ZYDIS_MNEMONIC_HLT:
	case ZYDIS_MNEMONIC_INT3:
	case ZYDIS_MNEMONIC_UD2:
		return FLOW_TRAP;
	default:
		return info->meta.category == ZYDIS_CATEGORY_COND_BR && direct ? FLOW_CONDITIONAL :
										 FLOW_ON;
	}
}

static void find_flags(struct shape *shape, const ZydisDecodedInstruction *info)
{
	const ZydisAccessedFlags *flags = info->cpu_flags;
	bool may_do_nothing = info->meta.category == ZYDIS_CATEGORY_SHIFT ||
			      info->meta.category == ZYDIS_CATEGORY_ROTATE ||
			      info->meta.category == ZYDIS_CATEGORY_STRINGOP;

	shape->read_flags = flags->tested & FLAGS_ARITHMETIC;
	shape->overwritten_flags =
		(flags->modified | flags->set_0 | flags->set_1) & FLAGS_ARITHMETIC;
	/* Some processors keep an "undefined" flag, but all clear this one. */
	if (info->meta.category == ZYDIS_CATEGORY_LOGICAL)
		shape->overwritten_flags |= flags->undefined & ZYDIS_CPUFLAG_AF;
	if (may_do_nothing)
		shape->overwritten_flags = 0;
	if (shape->flow > FLOW_RETURN || shape->flow == FLOW_TRAP ||
	    info->meta.category == ZYDIS_CATEGORY_INTERRUPT)
		shape->read_flags = FLAGS_ARITHMETIC;
}

static void note_register(struct shape *shape, const ZydisDecodedOperand *operand)
{
	uint16_t bit = register_bit(operand->reg.value);
	/* bsf and bsr keep their destination if the source is 0, though no manual of Intel's says
	 * so. */
	bool overwrites = operand->actions == ZYDIS_OPERAND_ACTION_WRITE && operand->size >= 32 &&
			  !shape->overwritten_flags;

	shape->used_registers |= bit;
	if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
		shape->written_registers |= bit;
	shape->needs_r11 |= bit == 1U << R11 && !overwrites;
}

static void note_memory(struct shape *shape, const ZydisDecodedOperand *operand)
{
	uint16_t bits = register_bit(operand->mem.base) | register_bit(operand->mem.index);

	shape->used_registers |= bits;
	shape->needs_r11 |= bits >> R11 & 1;
	shape->stores_beyond_stack |= shape->class.store_bytes &&
				      operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE &&
				      operand->mem.base != ZYDIS_REGISTER_RSP;
}

static void note_relative_address(struct shape *shape, const ZydisDecodedInstruction *info)
{
	shape->relative_modrm = info->raw.modrm.offset;
	shape->extensions_are_inverted = info->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY &&
					 info->encoding != ZYDIS_INSTRUCTION_ENCODING_3DNOW;
	if (info->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX)
		shape->extensions = info->raw.evex.offset + 1;
	else if (info->encoding == ZYDIS_INSTRUCTION_ENCODING_XOP)
		shape->extensions = info->raw.xop.offset + 1;
	else if (info->encoding == ZYDIS_INSTRUCTION_ENCODING_VEX && info->raw.vex.size == 3)
		shape->extensions = info->raw.vex.offset + 1;
	else if (info->attributes & ZYDIS_ATTRIB_HAS_REX)
		shape->extensions = info->raw.rex.offset;
	else
		shape->extensions = info->length;
}

static bool uses_gs(const struct x86_instruction *instruction)
{
	for (size_t i = 0; i < instruction->info.operand_count; i++) {
		const ZydisDecodedOperand *operand = &instruction->operands[i];

		if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
		    operand->mem.segment == ZYDIS_REGISTER_GS)
			return true;
		if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
		    operand->reg.value == ZYDIS_REGISTER_GS &&
		    operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
			return true;
	}
	return instruction->info.mnemonic == ZYDIS_MNEMONIC_RDGSBASE ||
	       instruction->info.mnemonic == ZYDIS_MNEMONIC_WRGSBASE;
}

const char *shape_obstacle(const struct x86_instruction *instruction)
{
	const ZydisDecodedInstruction *info = &instruction->info;

	if (uses_gs(instruction))
		return "uses the GS segment, which the translator needs for itself";
	if (info->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ||
	    (info->meta.category == ZYDIS_CATEGORY_RET && info->mnemonic != ZYDIS_MNEMONIC_RET))
		return "makes a far branch";
	if (info->mnemonic == ZYDIS_MNEMONIC_SYSENTER ||
	    (info->mnemonic == ZYDIS_MNEMONIC_INT && info->raw.imm[0].value.u == LINUX_32_BIT_CALL))
		return "makes a 32-bit system call";
	if (info->address_width != 64 && x86_classify(instruction).variable == X86_BY_REPEAT)
		return "repeats a string instruction with 32-bit addresses";
	return NULL;
}

static void describe(struct shape *shape, const struct x86_instruction *instruction)
{
	const ZydisDecodedInstruction *info = &instruction->info;

	*shape = (struct shape){
		.class = x86_classify(instruction),
		.mnemonic = info->mnemonic,
		.length = info->length,
		.flow = flow_of(instruction),
		.opcode = info->opcode,
		.immediate_bytes = info->raw.imm[0].size / 8,
		.is_relative = info->raw.imm[0].is_relative,
		.has_obstacle = shape_obstacle(instruction),
	};
	find_flags(shape, info);
	for (size_t i = 0; i < info->operand_count; i++) {
		const ZydisDecodedOperand *operand = &instruction->operands[i];

		if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
			note_memory(shape, operand);
		else if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
			note_register(shape, operand);
	}
	if (info->attributes & ZYDIS_ATTRIB_HAS_MODRM && info->raw.modrm.mod == 0 &&
	    info->raw.modrm.rm == RBP)
		note_relative_address(shape, info);
}

/* 0 for the few instructions whose last byte says what they are. */
static size_t key_bytes_of(const ZydisDecodedInstruction *info)
{
	if (info->encoding == ZYDIS_INSTRUCTION_ENCODING_3DNOW ||
	    info->mnemonic == ZYDIS_MNEMONIC_INT)
		return 0;
	if (info->raw.disp.size)
		return info->raw.disp.offset;
	return info->raw.imm[0].size ? info->raw.imm[0].offset : info->length;
}

static void remember(const uint8_t *key, size_t key_bytes, size_t number)
{
	uint16_t *entry = &nodes[0][*key];

	if (!key_bytes || node_count + key_bytes > MAX_NODES)
		return;
	while (--key_bytes) {
		if (!*entry)
			*entry = node_count++;
		entry = &nodes[*entry][*++key];
	}
	*entry = IS_SHAPE | number;
}

static const struct shape *learn(const uint8_t *bytes, size_t size_bytes)
{
	struct x86_instruction instruction;

	if (!x86_decode(bytes, size_bytes, &instruction))
		return NULL;
	describe(&shapes[shape_count], &instruction);
	remember(bytes, key_bytes_of(&instruction.info), shape_count);
	return &shapes[shape_count++];
}

const struct shape *shapes_find(const uint8_t *bytes, size_t size_bytes)
{
	const struct shape *shape;
	uint16_t entry = 0;

	for (const uint8_t *next = bytes; !(entry & IS_SHAPE); next++) {
		entry = nodes[entry][*next];
		if (!entry)
			return learn(bytes, size_bytes);
	}
	shape = &shapes[entry & ~IS_SHAPE];
	return shape->length <= size_bytes ? shape : NULL;
}

void shapes_make_room(void)
{
	if (shape_count + SHAPES_OF_A_CHAIN <= MAX_SHAPES)
		return;
	memset(nodes, 0, node_count * sizeof(*nodes));
	node_count = 1;
	shape_count = 0;
}

/* Branches. A direct one is a link, which goes to the runtime until its target has been translated.
 * An indirect one goes through the lookup table to a list of landing pads. */
#include "usage/translate/x86/block.h"
#include "usage/translate/x86/lookup.h"

struct link {
	uint8_t *rel32;
	uint64_t pc;
};

static struct link links[2 * CHAIN_MAX_STEPS + 1];
static size_t link_count;

void branch_link(struct code_writer *writer, int condition, uint64_t pc)
{
	struct gate_request request = { .kind = REQUEST_LINK };
	struct code_writer cold;
	uint8_t *rel32;

	writer_settle_r11(writer);
	writer->own = true;
	rel32 = write_branch(writer, condition, NULL);
	writer->own = false;
	request.operand = rel32 - gate_code_base;
	cold = writer_cold(writer);
	writer_arrive(&cold, pc);
	writer_link(rel32, write_request(&cold, SLOT(enter_address), request));
	write_more(&cold, &pc, sizeof(pc));
	links[link_count++] = (struct link){ rel32, pc };
}

void branch_finish_chain(enum code_variant variant)
{
	for (const struct link *link = links; link < links + link_count; link++) {
		struct code_translation target = code_cache_find(variant, link->pc);

		if (target.code)
			writer_link(link->rel32, target.code);
	}
	link_count = 0;
}

void branch_fall_through(const struct code_block *block, struct code_writer *writer)
{
	writer_arrive(writer, step_end(block_last_step(block)));
	if (block->not_taken_site) {
		writer->state.extra_site = block->not_taken_site;
		writer->state.flags = ANCHOR_BEHIND_BY_ONE;
	}
}

/* The short branch hops over a jump that skips the link. */
static void write_on_rcx(const struct code_block *block, const struct chain_step *step)
{
	struct code_writer *writer = block->writer;
	uint8_t *distance;
	uint8_t *skip;

	writer_settle_r11(writer);
	write_own(writer, step->bytes, step->instruction.info.length);
	distance = writer_here(writer) - 1;
	branch_fall_through(block, writer);
	skip = write_branch(writer, CONDITION_ALWAYS, NULL);
	*distance = writer_here(writer) - (distance + 1);
	writer_arrive(writer, step->target);
	branch_link(writer, CONDITION_ALWAYS, step->target);
	writer_link(skip, writer_here(writer));
}

/* The stack gets the program's own address, so that unwinders and longjmp work, and gets it in one
 * store, so that the return's load is forwarded. */
static void write_push(struct code_writer *writer, uint64_t address)
{
	writer->own = true;
	if (address <= INT32_MAX) {
		WRITE(writer, 0x68);
		write_32(writer, address);
	} else {
		WRITE(writer, 0xff, 0x35);
		write_distance(writer, code_cache_literal(address));
	}
	writer->own = false;
}

static void write_target_to_r11(struct code_writer *writer, const struct chain_step *step)
{
	const ZydisDecodedOperand *operand = &step->instruction.operands[0];
	struct writer_address address;
	uint64_t pointer;

	if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
		int reg = register_number(operand->reg.value);

		if (reg == R11)
			writer_return_r11(writer);
		writer_borrow_r11(writer);
		WRITE(writer, 0x4c | reg >> 3, 0x8b, 0xd8 | (reg & 7)); /* mov r11, reg */
		return;
	}
	address = writer_address_of(step, operand);
	if (operand->mem.base != ZYDIS_REGISTER_RIP) {
		write_address_to_r11(writer, OP_LOAD, &address);
		return;
	}
	pointer = step_end(step) + operand->mem.disp.value;
	writer_borrow_r11(writer);
	write_constant(writer, R11, pointer);
	write_with_address(writer, OP_LOAD, R11,
			   &(struct writer_address){ .base = R11, .index = -1, .fs = address.fs });
}

static void write_pop_to_r11(struct code_writer *writer, const struct chain_step *step)
{
	struct writer_address top = { .base = RSP, .index = -1 };

	writer_borrow_r11(writer);
	if (!step->instruction.info.raw.imm[0].size) {
		WRITE_OWN(writer, 0x41, 0x5b); /* pop r11 */
		return;
	}
	write_with_address(writer, OP_LOAD, R11, &top);
	top.displacement = sizeof(uint64_t) + step->instruction.info.raw.imm[0].value.u;
	write_with_address(writer, OP_LEA, RSP, &top);
}

static void enter_lookup(struct code_writer *writer)
{
	writer_arrive(writer, 0);
	writer->state.flags = ANCHOR_PC_IN_R11;
	writer->r11_in_register = false;
	writer->r11_in_slot = true;
}

static void write_indirect(struct code_writer *writer, const struct chain_step *step)
{
	if (step->flow == FLOW_RETURN)
		write_pop_to_r11(writer, step);
	else
		write_target_to_r11(writer, step);
	if (step->flow == FLOW_INDIRECT_CALL)
		write_push(writer, step_end(step));
	enter_lookup(writer);
	writer_spill(writer, RCX);
	WRITE(writer, 0x41, 0x0f, 0xb7, 0xcb); /* movzx ecx, r11w */
	WRITE_OWN(writer, 0xff, 0x24, 0xcd);   /* jmp [table + rcx * 8] */
	write_32(writer, (uintptr_t)lookup_table(writer->variant));
}

/* It compares by subtracting into rcx, which leaves the flags alone. */
void branch_write_pad(struct code_writer *writer, uint64_t pc)
{
	const void *next = lookup_first_pad(writer->variant, pc);
	struct writer_address difference = { .base = R11, .index = -1, .displacement = -pc };
	uint8_t *distance;

	enter_lookup(writer);
	writer->state.spilled = RCX;
	if (pc > INT32_MAX) {
		write_constant(writer, RCX, -pc);
		difference = (struct writer_address){ .base = RCX, .index = R11 };
	}
	write_with_address(writer, OP_LEA, RCX, &difference);
	WRITE(writer, 0xe3, 0); /* jrcxz */
	distance = writer_here(writer) - 1;
	if (next == gate_lookup_miss)
		write_gate_jump(writer, SLOT(lookup_miss_address));
	else
		write_branch(writer, CONDITION_ALWAYS, next);
	*distance = writer_here(writer) - (distance + 1);
	writer_unspill(writer);
	writer_settle_r11(writer);
	writer_arrive(writer, pc);
}

static void write_syscall(const struct code_block *block, const struct chain_step *step)
{
	struct code_writer *writer = block->writer;

	writer_borrow_r11(writer);
	write_constant(writer, R11, step_end(step));
	write_with_slot(writer, OP_STORE, R11, SLOT(syscall_pc));
	write_with_slot(writer, 0xc7, 0, SLOT(syscall_site)); /* mov */
	write_32(writer, block->site);
	write_gate_jump(writer, SLOT(syscall_address));
}

static void write_marker(struct code_writer *writer, const struct chain_step *step)
{
	uint64_t next = step_end(step);

	writer_settle_r11(writer);
	write_request(writer, SLOT(enter_address), (struct gate_request){ .kind = REQUEST_MARKER });
	write_more(writer, &next, sizeof(next));
}

void branch_write(const struct code_block *block)
{
	const struct chain_step *step = block_last_step(block);
	struct code_writer *writer = block->writer;

	switch (step->flow) {
	case FLOW_ON:
	case FLOW_TRAP:
		writer_arrive(writer, step_end(step));
		writer_settle_r11(writer);
		break;
	case FLOW_CONDITIONAL:
		branch_link(writer, step->instruction.info.opcode & 0xf, step->target);
		branch_fall_through(block, writer);
		break;
	case FLOW_ON_RCX:
		write_on_rcx(block, step);
		branch_fall_through(block, writer);
		break;
	case FLOW_JUMP:
	case FLOW_CALL:
	case FLOW_TRANSACTION:
		if (step->flow == FLOW_CALL)
			write_push(writer, step_end(step));
		/* A transaction may always abort, and here it always does. */
		if (step->flow == FLOW_TRANSACTION)
			write_constant(writer, RAX, 0);
		writer_arrive(writer, step->target);
		branch_link(writer, CONDITION_ALWAYS, step->target);
		break;
	case FLOW_INDIRECT_JUMP:
	case FLOW_INDIRECT_CALL:
	case FLOW_RETURN:
		write_indirect(writer, step);
		break;
	case FLOW_SYSCALL:
		write_syscall(block, step);
		break;
	case FLOW_MARKER:
		write_marker(writer, step);
		break;
	}
}

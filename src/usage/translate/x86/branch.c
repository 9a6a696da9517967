/* Branches. A direct one is a link, which goes to the runtime until its target has been translated.
 * An indirect one goes through the lookup table to a list of landing pads. */
#include "usage/translate/core/runtime.h"
#include "usage/translate/core/translations.h"
#include "usage/translate/x86/block.h"
#include "usage/translate/x86/links.h"
#include "usage/translate/x86/lookup.h"

#define SHORT_BRANCH_BYTES 2

struct open_link {
	uint8_t *rel32;
	uint64_t pc;
	enum link_kind kind;
};

static struct open_link links[2 * ROUTE_MAX_STEPS + 2];
static size_t link_count;

/*     mov  %r11, %gs:spill        if the block has changed it
 *     jcc  target                 or jmp; branch_finish_links() fills in the distance
 */
void branch_link(struct code_writer *writer, int condition, uint64_t pc, enum link_kind kind)
{
	writer_borrow_r11(writer);
	writer->own = kind != LINK_ALARM;
	links[link_count++] = (struct open_link){ write_branch(writer, condition, NULL), pc, kind };
	writer->own = false;
}

void branch_finish_links(enum code_variant variant, uint64_t pc)
{
	const struct code_region *region = link_count ? regions_find_code(pc) : NULL;

	for (const struct open_link *link = links; link < links + link_count; link++) {
		const struct translation *target = translations_find(variant, link->pc);
		const uint8_t *code = target ? gate_code_base + target->code : NULL;

		if (link->kind == LINK_EXIT || link->kind == LINK_ALARM ||
		    (link->kind == LINK_WATCHED && code && translation_may_get_route(target)))
			code = NULL;

		/* A branch ahead within the chain is part of no cycle, and never has to be cut. */
		if (code && code > link->rel32)
			writer_link(link->rel32, code);
		else
			links_add(link->rel32, link->pc, code, link->kind,
				  link->pc < region->start || link->pc >= region->end);
	}
	link_count = 0;
}

static void link_to_target(const struct code_block *block, int condition)
{
	branch_link(block->writer, condition, block_last_step(block)->target,
		    block->chain->is_route ? LINK_WATCHED : LINK_PLAIN);
}

void branch_fall_through(const struct code_block *block, struct code_writer *writer)
{
	writer_arrive(writer, step_end(block_last_step(block)));
	writer_owe(writer, block->not_taken_site);
}

/*            loop taken       or jrcxz, as it was
 *            jmp  after
 *     taken: jmp  target
 *     after:
 */
static void write_on_rcx(const struct code_block *block, const struct chain_step *step)
{
	struct code_writer *writer = block->writer;
	uint8_t *distance;
	uint8_t *skip;

	writer_borrow_r11(writer);
	write_copy(writer, step->bytes, step->length);
	distance = writer_here(writer) - 1;
	branch_fall_through(block, writer);
	skip = write_branch(writer, CONDITION_ALWAYS, NULL);
	*distance = writer_here(writer) - (distance + 1);
	writer_arrive(writer, step->target);
	link_to_target(block, CONDITION_ALWAYS);
	writer_link(skip, writer_here(writer));
}

/* The stack gets the program's own address, so that unwinders and longjmp work, and gets it in one
 * store, so that the return's load is forwarded:
 *
 *     push $address        or        mov    $address, %reg
 *                                    push   %reg
 */
void branch_write_push(struct code_writer *writer, uint64_t address, int free_register)
{
	if (address <= INT32_MAX) {
		WRITE_OWN(writer, 0x68);
		write_32(writer, address);
	} else {
		write_program_address(writer, free_register, address);
		WRITE_OWN(writer, 0x40 | free_register >> 3, 0x50 | (free_register & 7));
	}
}

/* One of these:
 *
 *     mov  %reg, %r11        mov  operand, %r11        mov  $address, %r11    if out of reach
 *                                                      mov  (%r11), %r11
 */
static void write_target_to_r11(struct code_writer *writer, const struct chain_step *step)
{
	const ZydisDecodedOperand *operand = &step_instruction(step)->operands[0];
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
	if (writer_reaches(writer, pointer) && !address.fs) {
		write_with_relative(writer, OP_LOAD, R11, pointer);
		return;
	}
	write_program_address(writer, R11, pointer);
	write_with_address(writer, OP_LOAD, R11,
			   &(struct writer_address){ .base = R11, .index = -1, .fs = address.fs });
}

/*     pop  %r11        or, for `ret $n`        mov  (%rsp), %r11
 *                                              lea  8+n(%rsp), %rsp
 */
static void write_pop_to_r11(struct code_writer *writer, const struct chain_step *step)
{
	struct writer_address top = { .base = RSP, .index = -1 };

	writer_borrow_r11(writer);
	if (!step->shape->immediate_bytes) {
		WRITE_OWN(writer, 0x41, 0x5b); /* pop r11 */
		return;
	}
	write_with_address(writer, OP_LOAD, R11, &top);
	top.displacement = sizeof(uint64_t) + step_instruction(step)->info.raw.imm[0].value.u;
	write_with_address(writer, OP_LEA, RSP, &top);
}

static void enter_lookup(struct code_writer *writer)
{
	writer_arrive(writer, 0);
	writer->state.flags = ANCHOR_PC_IN_R11;
	writer->state.spilled = RCX;
	writer->r11_in_register = false;
	writer->r11_in_slot = true;
}

/*     mov    %rcx, %gs:spill
 *     ...                         the target to r11, and a call's push
 *     movzwl %r11w, %ecx
 *     jmp    *table(, %rcx, 8)
 */
static void write_indirect(struct code_writer *writer, const struct chain_step *step)
{
	writer_spill(writer, RCX);
	if (step->flow == FLOW_RETURN)
		write_pop_to_r11(writer, step);
	else
		write_target_to_r11(writer, step);
	if (step->flow == FLOW_INDIRECT_CALL)
		branch_write_push(writer, step_end(step), RCX);
	enter_lookup(writer);
	WRITE(writer, 0x41, 0x0f, 0xb7, 0xcb);
	WRITE_OWN(writer, 0xff, 0x24, 0xcd);
	write_32(writer, (uintptr_t)lookup_table(writer->variant));
}

/* It leaves the flags alone:
 *
 *     movabs $-value, %rcx            in the zone: lea value-1(%rip), %rcx; not %rcx
 *     lea    (%rcx, %r11), %rcx       for a low value, only: lea -value(%r11), %rcx
 */
static void write_difference_to_rcx(struct code_writer *writer, uint64_t value)
{
	struct writer_address sum = { .base = RCX, .index = R11 };

	if (zone_holds(value) || zone_holds(value + 1)) {
		write_with_relative(writer, OP_LEA, RCX, value - 1);
		WRITE(writer, 0x48, 0xf7, 0xd1);
	} else if (value > INT32_MAX) {
		write_constant(writer, RCX, -value);
	} else {
		sum = (struct writer_address){ .base = R11, .index = -1, .displacement = -value };
	}
	write_with_address(writer, OP_LEA, RCX, &sum);
}

/*     jmp  next pad        or gate_lookup_miss
 */
static void write_miss(struct code_writer *writer, uint64_t pc)
{
	const void *next = lookup_first_pad(writer->variant, pc);

	if (next == gate_lookup_miss)
		write_gate_jump(writer, SLOT(lookup_miss_address));
	else
		write_branch(writer, CONDITION_ALWAYS, next);
}

/*     pad:   rcx = r11 - pc
 *            jrcxz found
 *            miss
 *     found:
 */
static const uint8_t *write_check_by_jrcxz(struct code_writer *writer, uint64_t pc)
{
	const uint8_t *pad = writer_here(writer);
	uint8_t *distance;

	write_difference_to_rcx(writer, pc);
	WRITE(writer, 0xe3, 0);
	distance = writer_here(writer) - 1;
	write_miss(writer, pc);
	*distance = writer_here(writer) - (distance + 1);
	return pad;
}

/* A hit takes no branch:
 *
 *     other: miss
 *     pad:   rcx = r11 - pc + 1
 *            loop  other
 */
static const uint8_t *write_check_by_loop(struct code_writer *writer, uint64_t pc)
{
	const uint8_t *other = writer_here(writer);
	const uint8_t *pad;

	write_miss(writer, pc);
	pad = writer_here(writer);
	write_difference_to_rcx(writer, pc - 1);
	WRITE(writer, 0xe2, other - (writer_here(writer) + SHORT_BRANCH_BYTES));
	return pad;
}

/*     ...                      either check
 *     mov  %gs:spill, %rcx
 */
const uint8_t *branch_write_pad(struct code_writer *writer, uint64_t pc)
{
	const uint8_t *pad;

	enter_lookup(writer);
	pad = runtime.settings.loop_is_quick ? write_check_by_loop(writer, pc) :
					       write_check_by_jrcxz(writer, pc);
	writer_unspill(writer);
	writer_arrive(writer, pc);
	return pad;
}

/*     mov  $next pc, %r11
 *     mov  %r11, %gs:syscall_pc
 *     movl $site, %gs:syscall_site
 *     jmp  *%gs:syscall_address
 */
static void write_syscall(const struct code_block *block, const struct chain_step *step)
{
	struct code_writer *writer = block->writer;

	writer_borrow_r11(writer);
	write_program_address(writer, R11, step_end(step));
	write_with_slot(writer, OP_STORE, R11, SLOT(syscall_pc));
	write_with_slot(writer, OP_STORE_CONSTANT, 0, SLOT(syscall_site));
	write_32(writer, block->site);
	write_gate_jump(writer, SLOT(syscall_address));
}

/* A direct call is a push and a link, and a transaction is `mov $0, %eax` and a link. */
void branch_write(const struct code_block *block)
{
	const struct chain_step *step = block_last_step(block);
	struct code_writer *writer = block->writer;

	switch (step->flow) {
	case FLOW_ON:
	case FLOW_TRAP:
		writer_arrive(writer, step_end(step));
		writer_borrow_r11(writer);
		break;
	case FLOW_CONDITIONAL:
		link_to_target(block, step_condition(step));
		branch_fall_through(block, writer);
		break;
	case FLOW_ON_RCX:
		write_on_rcx(block, step);
		branch_fall_through(block, writer);
		break;
	case FLOW_JUMP:
	case FLOW_CALL:
	case FLOW_TRANSACTION:
		writer_borrow_r11(writer);
		if (step->flow == FLOW_CALL)
			branch_write_push(writer, step_end(step), R11);
		/* A transaction may always abort, and here it always does. */
		if (step->flow == FLOW_TRANSACTION)
			write_constant(writer, RAX, 0);
		writer_arrive(writer, step->target);
		link_to_target(block, CONDITION_ALWAYS);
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
		writer_borrow_r11(writer);
		write_request_at(writer, REQUEST_MARKER, step_end(step));
		break;
	}
}

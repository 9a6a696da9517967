/* Feeds the cache model: each access is tested, and recorded if its line is one of the sampled. */
#include <stdlib.h>

#include "usage/translate/core/runtime.h"
#include "usage/translate/x86/block.h"

/* Accesses this close to an earlier one of the block are taken to share its line. */
#define NEAR_BYTES 32

/* The stack pointer is never spilled. */
#define ZERO_SLOT SPILL_SLOT(RSP)

static uint8_t access_of(const struct chain_step *step, const ZydisDecodedOperand *operand)
{
	return (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ ? ACCESS_LOAD : 0) |
	       (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE ? ACCESS_STORE : 0) |
	       (step->shape->class.non_temporal &&
				operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE ?
			ACCESS_STREAM :
			0);
}

static const ZydisDecodedOperand *first_memory(const struct chain_step *step)
{
	const ZydisDecodedOperand *operand = step_instruction(step)->operands;

	while (operand->type != ZYDIS_OPERAND_TYPE_MEMORY)
		operand++;
	return operand;
}

bool probes_need_elements(const struct code_block *block, const struct chain_step *step)
{
	if (block->chain->variant != VARIANT_MODELLING || !step->shape->class.bytes_vary)
		return false;
	if (step->shape->class.variable == X86_BY_REPEAT)
		return step->shape->class.store_bytes;
	return step->shape->class.variable == X86_BY_TILE_SHAPE ||
	       step_is_indexed(step_instruction(step));
}

/* Scalars on the stack, in the program's data and in thread-local storage are taken to hit. */
static bool is_probed(const struct writer_address *address)
{
	return !address->fs &&
	       (address->index >= 0 || (address->base >= 0 && address->base != RSP));
}

/* The earliest step before which the address is already what it will be at this one. */
static size_t earliest_position(const struct code_block *block, size_t step,
				const struct writer_address *address)
{
	unsigned registers = (address->base < 0 ? 0 : 1U << address->base) |
			     (address->index < 0 ? 0 : 1U << address->index);

	while (step && !(block->steps[step - 1].shape->written_registers & registers))
		step--;
	return step;
}

static bool join_earlier_probe(struct code_block *block, const struct block_probe *probe,
			       size_t earliest)
{
	const struct writer_address *address = &probe->address;

	for (struct block_probe *other = block->probes; other < block->probes + block->probe_count;
	     other++) {
		if (other->step < earliest || other->address.base != address->base ||
		    other->address.index != address->index ||
		    other->address.scale != address->scale ||
		    (other->access ^ probe->access) & ACCESS_STREAM ||
		    labs((long)other->address.displacement - address->displacement) >= NEAR_BYTES)
			continue;
		other->access |= probe->access & ACCESS_STORE;
		return true;
	}
	return false;
}

/* The test overwrites the flags. So it goes where they are dead, or else are saved anyway. */
static size_t best_position(const struct code_block *block, size_t step, size_t earliest)
{
	for (size_t position = step + 1; position-- > earliest;)
		if (!block->steps[position].live_flags)
			return position;
	for (size_t i = 0; i < block->probe_count; i++)
		if (block->probes[i].position >= earliest)
			return block->probes[i].position;
	return step;
}

static void plan_operand(struct code_block *block, size_t at, const ZydisDecodedOperand *operand)
{
	const struct chain_step *step = &block->steps[at];
	struct block_probe probe = { writer_address_of(step, operand), .step = at,
				     .access = access_of(step, operand) };
	size_t earliest = earliest_position(block, at, &probe.address);

	if (!is_probed(&probe.address) ||
	    (runtime.settings.sample_rate > 1 && join_earlier_probe(block, &probe, earliest)))
		return;
	probe.position = best_position(block, at, earliest);
	block->probes[block->probe_count++] = probe;
}

void probes_plan(struct code_block *block)
{
	block->probe_count = 0;
	for (size_t at = 0; block->chain->variant == VARIANT_MODELLING && at < block->count; at++) {
		const struct chain_step *step = &block->steps[at];
		const ZydisDecodedOperand *operands = step_instruction(step)->operands;

		if ((!step->shape->class.load_bytes && !step->shape->class.store_bytes) ||
		    probes_need_elements(block, step))
			continue;
		for (size_t i = 0; i < step_instruction(step)->info.operand_count; i++)
			if (operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY)
				plan_operand(block, at, &operands[i]);
	}
}

/* Of the address in r11: see cache_line_hash(). Returns the writer for what follows a hit.
 *
 *     shr   $6, %r11                or, if all lines are sampled        jmp  hit
 *     crc32 %gs:zero, %r11d
 *     test  %r11b, %gs:mask
 *     jz    hit
 */
static struct code_writer write_test(struct code_writer *writer)
{
	uint32_t rate = runtime.settings.sample_rate;
	struct code_writer cold = writer_cold(writer);

	if (rate > 1) {
		WRITE(writer, 0x49, 0xc1, 0xeb, CACHE_LINE_SHIFT);	       /* shr r11 */
		WRITE(writer, 0x65, 0xf2, 0x44, 0x0f, 0x38, 0xf1, 0x1c, 0x25); /* crc32 */
		write_32(writer, ZERO_SLOT);
		WRITE(writer, 0x65, 0x44, 0x84, 0x1c, 0x25); /* test r11b */
		write_32(writer, SLOT(sample_mask));
	}
	write_branch(writer, rate > 1 ? CONDITION_ZERO : CONDITION_ALWAYS, writer_here(&cold));
	return cold;
}

/*     request                 through gate_record, with the address in r11
 *     jmp  back
 */
static void write_record(struct code_writer *cold, const struct code_writer *hot,
			 struct gate_request request)
{
	write_request(cold, SLOT(record_address), request);
	write_branch(cold, CONDITION_ALWAYS, writer_here(hot));
}

/*           lea  operand, %r11        hit:  lea  operand, %r11        in the cold stream
 *           test                            record
 *     back:
 */
static void write_probe(const struct code_block *block, const struct block_probe *probe)
{
	struct gate_request request = { block->site, REQUEST_ACCESS, .access = probe->access };
	struct code_writer cold;

	write_address_to_r11(block->writer, OP_LEA, &probe->address);
	cold = write_test(block->writer);
	write_address_to_r11(&cold, OP_LEA, &probe->address);
	write_record(&cold, block->writer, request);
}

void probes_write_before(const struct code_block *block, size_t position)
{
	bool spilled = false;

	for (size_t i = 0; i < block->probe_count; i++) {
		if (block->probes[i].position != position)
			continue;
		if (block->steps[position].live_flags && !spilled) {
			writer_spill_flags(block->writer);
			spilled = true;
		}
		write_probe(block, &block->probes[i]);
	}
	if (spilled)
		writer_restore_flags(block->writer);
}

/*     vmovdqu %indices, %gs:indices        or vmovdqu64
 */
static void write_indices_to_slot(struct code_writer *writer, const struct chain_step *step,
				  int number)
{
	uint8_t modrm = (number & 7) << 3 | RSP;
	uint8_t extensions = (number >> 3 & 1) << 7 | (number >> 4) << 4;

	if (step_instruction(step)->info.encoding ==
	    ZYDIS_INSTRUCTION_ENCODING_EVEX) /* vmovdqu64 */
		WRITE(writer, 0x65, 0x62, 0xf1 ^ extensions, 0xfe, 0x48, 0x7f, modrm, 0x25);
	else /* vmovdqu */
		WRITE(writer, 0x65, 0xc5, 0xfe ^ extensions, 0x7f, modrm, 0x25);
	write_32(writer, SLOT(indices));
}

/*     mov  %gs:indices + lane, %r11                  or movslq
 *     lea  displacement(%base, %r11, scale), %r11
 *     add  %gs:spill, %r11                           instead of a base that is r11
 */
static void write_lane_address(struct code_writer *writer, const struct chain_step *step,
			       unsigned lane)
{
	struct writer_address address = writer_address_of(step, first_memory(step));
	bool wide = step->shape->opcode & 1;
	bool based_on_r11 = address.base == R11;

	write_with_slot(writer, wide ? OP_LOAD : OP_LOAD_SIGNED_32, R11,
			SLOT(indices) + lane * (wide ? 8 : 4));
	address.index = R11;
	address.base = based_on_r11 ? -1 : address.base;
	write_with_address(writer, OP_LEA, R11, &address);
	if (based_on_r11)
		write_with_slot(writer, OP_ADD, R11, SPILL_SLOT(R11));
}

static void write_lanes(struct code_writer *writer, const struct chain_step *step,
			struct gate_request request)
{
	write_indices_to_slot(writer, step, ZydisRegisterGetId(first_memory(step)->mem.index));
	request.kind = REQUEST_LANE;
	for (request.detail = 0; request.detail < step->shape->class.lanes; request.detail++) {
		struct code_writer cold;

		write_lane_address(writer, step, request.detail);
		cold = write_test(writer);
		write_lane_address(&cold, step, request.detail);
		write_record(&cold, writer, request);
	}
}

/*     lea  (, %index, scale), %r11        the stride
 *     mov  %r11, %gs:record_detail
 *     lea  displacement(%base), %r11
 *     request
 */
static void write_tile(struct code_writer *writer, const struct chain_step *step,
		       struct gate_request request)
{
	const ZydisDecodedOperand *operands = step_instruction(step)->operands;
	struct writer_address first_row = writer_address_of(step, first_memory(step));
	struct writer_address stride = { .base = -1,
					 .index = first_row.index,
					 .scale = first_row.scale };

	request.kind = REQUEST_TILE;
	request.detail = ZydisRegisterGetId(operands[operands == first_memory(step)].reg.value);
	first_row.index = -1;
	first_row.scale = 0;
	write_address_to_r11(writer, OP_LEA, &stride);
	write_with_slot(writer, OP_STORE, R11, SLOT(record_detail));
	write_address_to_r11(writer, OP_LEA, &first_row);
	write_request(writer, SLOT(record_address), request);
}

/*     mov  %rsi, %gs:record_detail
 *     lea  (%rdi), %r11
 *     request                             whose record has rcx too
 */
static void write_string(struct code_writer *writer, const struct chain_step *step,
			 struct gate_request request)
{
	request.kind = step->shape->class.load_bytes ? REQUEST_COPY : REQUEST_STRING;
	request.detail = step->shape->class.store_bytes;
	request.access = ACCESS_STORE;
	write_with_slot(writer, OP_STORE, RSI, SLOT(record_detail));
	write_address_to_r11(writer, OP_LEA, &(struct writer_address){ .base = RDI, .index = -1 });
	write_request(writer, SLOT(record_address), request);
}

void probes_write_elements(const struct code_block *block, const struct chain_step *step)
{
	struct gate_request request = { block->site,
					.access = access_of(step, first_memory(step)) };
	struct code_writer *writer = block->writer;

	if (step->shape->class.variable == X86_BY_TILE_SHAPE) {
		write_tile(writer, step, request);
	} else if (step->shape->class.variable != X86_BY_REPEAT) {
		write_lanes(writer, step, request);
	} else {
		write_string(writer, step, request);
	}
}

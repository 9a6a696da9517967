#include "usage/translate/x86/writer.h"

#include "usage/translate/core/zone.h"
#include "usage/translate/x86/links.h"

#include <string.h>

#define PREFIX_FS 0x64
#define PREFIX_GS 0x65
#define PREFIX_OPERAND_16 0x66
#define PREFIX_ADDRESS_32 0x67
#define PREFIX_CRC 0xf2
#define REX 0x40
#define ESCAPE 0x0f
#define NO_INDEX RSP
#define NO_BASE RBP

/* Room for the chain that is being written, wherever its instructions end up. */
#define REACH_BYTES (INT32_MAX - (1L << 21))

struct code_writer writer_begin(enum code_variant variant, uint64_t pc)
{
	struct code_writer writer = { .stream = &code_cache_streams[STREAM_HOT],
				      .variant = variant,
				      .r11_in_slot = true };

	writer_arrive(&writer, pc);
	return writer;
}

struct code_writer writer_cold(const struct code_writer *writer)
{
	struct code_writer cold = *writer;

	cold.stream = &code_cache_streams[STREAM_COLD];
	return cold;
}

void writer_arrive(struct code_writer *writer, uint64_t pc)
{
	writer->state = (struct code_anchor){ .pc = pc, .spilled = SPILLED_NOTHING };
}

void writer_owe(struct code_writer *writer, uint32_t site)
{
	writer->state.extra_site = site;
	writer->state.flags &= ~ANCHOR_BEHIND_BY_ONE;
	writer->state.flags |= site ? ANCHOR_BEHIND_BY_ONE : 0;
}

static void write_8(struct code_writer *writer, uint8_t value)
{
	*writer->stream->code.next++ = value;
}

static void write_distance(struct code_writer *writer, const void *target)
{
	write_32(writer, (uint64_t)target - (uint64_t)writer_here(writer) - sizeof(uint32_t));
}

/* The forms that both vendors' optimisation manuals recommend. */
void write_nops(struct code_writer *writer, size_t size_bytes)
{
	static const char nops[][9] = {
		"\x90",
		"\x66\x90",
		"\x0f\x1f\x00",
		"\x0f\x1f\x40\x00",
		"\x0f\x1f\x44\x00\x00",
		"\x66\x0f\x1f\x44\x00\x00",
		"\x0f\x1f\x80\x00\x00\x00\x00",
		"\x0f\x1f\x84\x00\x00\x00\x00\x00",
	};

	while (size_bytes) {
		size_t length = size_bytes < 8 ? size_bytes : 8;

		write_instruction(writer, nops[length - 1], length);
		size_bytes -= length;
	}
}

void write_constant(struct code_writer *writer, int reg, uint64_t value)
{
	bool wide = value > UINT32_MAX;

	WRITE(writer, REX | wide << 3 | reg >> 3, 0xb8 | (reg & 7));
	write_32(writer, value);
	if (wide)
		write_32(writer, value >> 32);
}

/* `extensions` are a REX prefix's bits for the registers. */
static void write_opcode(struct code_writer *writer, enum writer_opcode opcode, uint8_t extensions)
{
	extensions |= !!(opcode & OP_64) << 3;
	if (opcode & OP_16)
		write_8(writer, PREFIX_OPERAND_16);
	if (opcode & OP_CRC)
		write_8(writer, PREFIX_CRC);
	if (extensions)
		write_8(writer, REX | extensions);
	if (opcode & OP_CRC)
		write_8(writer, ESCAPE);
	if (opcode & 0xff00)
		write_8(writer, opcode >> 8);
	write_8(writer, opcode);
}

static void write_operands(struct code_writer *writer, enum writer_opcode opcode, int reg,
			   const struct writer_address *address)
{
	int base = address->base < 0 ? NO_BASE : address->base;
	int index = address->index < 0 ? NO_INDEX : address->index;
	int32_t displacement = address->displacement;
	int mode = address->base < 0 ? 0 : displacement == (int8_t)displacement ? 1 : 2;
	bool scaled = address->base < 0 || address->index >= 0 || (base & 7) == RSP;

	write_opcode(writer, opcode, reg >> 3 << 2 | index >> 3 << 1 | base >> 3);
	write_8(writer, mode << 6 | (reg & 7) << 3 | (scaled ? RSP : base & 7));
	if (scaled)
		write_8(writer,
			__builtin_ctz(address->scale ?: 1) << 6 | (index & 7) << 3 | (base & 7));
	if (mode == 1)
		write_8(writer, displacement);
	else
		write_32(writer, displacement);
}

void write_with_address(struct code_writer *writer, enum writer_opcode opcode, int reg,
			const struct writer_address *address)
{
	writer_anchor(writer);
	if (address->fs)
		write_8(writer, PREFIX_FS);
	if (address->narrow)
		write_8(writer, PREFIX_ADDRESS_32);
	write_operands(writer, opcode, reg, address);
}

void write_with_slot(struct code_writer *writer, enum writer_opcode opcode, int reg, uint32_t slot)
{
	WRITE(writer, PREFIX_GS);
	write_opcode(writer, opcode, reg >> 3 << 2);
	write_8(writer, (reg & 7) << 3 | RSP);
	write_8(writer, NO_INDEX << 3 | NO_BASE);
	write_32(writer, slot);
}

void write_with_relative(struct code_writer *writer, enum writer_opcode opcode, int reg,
			 uint64_t address)
{
	writer_anchor(writer);
	write_opcode(writer, opcode, reg >> 3 << 2);
	write_8(writer, (reg & 7) << 3 | NO_BASE);
	write_distance(writer, (const void *)address);
}

/*     lea  address(%rip), %reg        or, outside the zone        mov  $address, %reg
 */
void write_program_address(struct code_writer *writer, int reg, uint64_t address)
{
	if (zone_holds(address))
		write_with_relative(writer, OP_LEA, reg, address);
	else
		write_constant(writer, reg, address);
}

void write_address_to_r11(struct code_writer *writer, enum writer_opcode opcode,
			  const struct writer_address *address)
{
	if (address->base == R11 || address->index == R11)
		writer_return_r11(writer);
	writer_borrow_r11(writer);
	write_with_address(writer, opcode, R11, address);
}

struct writer_address writer_address_of(const struct chain_step *step,
					const ZydisDecodedOperand *operand)
{
	return (struct writer_address){
		.base = register_number(operand->mem.base),
		.index = register_number(operand->mem.index),
		.scale = operand->mem.scale,
		.narrow = step_instruction(step)->info.address_width == 32,
		.fs = operand->mem.segment == ZYDIS_REGISTER_FS,
		.displacement = operand->mem.disp.value,
	};
}

bool writer_reaches(const struct code_writer *writer, uint64_t address)
{
	int64_t distance = address - (uint64_t)writer_here(writer);

	return distance > -REACH_BYTES && distance < REACH_BYTES;
}

void writer_borrow_r11(struct code_writer *writer)
{
	if (!writer->r11_in_slot)
		write_with_slot(writer, OP_STORE, R11, SPILL_SLOT(R11));
	writer->r11_in_slot = true;
	writer->r11_in_register = false;
}

void writer_return_r11(struct code_writer *writer)
{
	if (!writer->r11_in_register)
		write_with_slot(writer, OP_LOAD, R11, SPILL_SLOT(R11));
	writer->r11_in_register = true;
}

void writer_spill(struct code_writer *writer, int reg)
{
	write_with_slot(writer, OP_STORE, reg, SPILL_SLOT(reg));
	writer->state.spilled = reg;
}

void writer_unspill(struct code_writer *writer)
{
	write_with_slot(writer, OP_LOAD, writer->state.spilled, SPILL_SLOT(writer->state.spilled));
	writer->state.spilled = SPILLED_NOTHING;
}

/*     mov  %reg, %r11
 */
void writer_park(struct code_writer *writer, int reg)
{
	writer_borrow_r11(writer);
	WRITE(writer, 0x49, 0x89, 0xc3 | reg << 3);
	writer->state.spilled = reg == RAX ? SPILLED_RAX_IN_R11 : SPILLED_RCX_IN_R11;
}

/*     mov  %r11, %reg
 */
void writer_unpark(struct code_writer *writer)
{
	WRITE(writer, 0x4c, 0x89, 0xd8 | (writer->state.spilled == SPILLED_RAX_IN_R11 ? RAX : RCX));
	writer->state.spilled = SPILLED_NOTHING;
	writer->state.flags &= ~ANCHOR_FLAGS_IN_AX;
}

/*     mov  %rax, %r11
 *     lahf
 *     seto %al
 */
void writer_flags_to_ax(struct code_writer *writer)
{
	writer_park(writer, RAX);
	WRITE(writer, 0x9f);
	WRITE(writer, 0x0f, 0x90, 0xc0);
	writer->state.flags |= ANCHOR_FLAGS_IN_AX;
}

/*     cmp  $-127, %al             overflows if al is 1
 *     sahf
 *     mov  %r11, %rax
 */
void writer_flags_from_ax(struct code_writer *writer)
{
	WRITE(writer, 0x3c, 0x81);
	WRITE(writer, 0x9e);
	writer_unpark(writer);
}

/*     ...                         the flags to ax
 *     mov  %eax, %gs:spilled_flags
 *     mov  %r11, %rax
 */
void writer_spill_flags(struct code_writer *writer)
{
	writer_flags_to_ax(writer);
	write_with_slot(writer, OP_STORE_32, RAX, SLOT(spilled_flags));
	writer_unpark(writer);
	writer->state.flags |= ANCHOR_FLAGS_SPILLED;
}

/*     mov  %rax, %r11
 *     mov  %gs:spilled_flags, %eax
 *     ...                         the flags from ax
 */
void writer_restore_flags(struct code_writer *writer)
{
	writer_park(writer, RAX);
	write_with_slot(writer, OP_LOAD_32, RAX, SLOT(spilled_flags));
	writer_flags_from_ax(writer);
	writer->state.flags &= ~ANCHOR_FLAGS_SPILLED;
}

/* One of these, the first that harms no live flag:
 *
 *     incq %gs:counter        addq $amount, %gs:counter        mov  %gs:counter, %r11
 *                                                              lea  amount(%r11), %r11
 *                                                              mov  %r11, %gs:counter
 */
void write_count(struct code_writer *writer, uint32_t site, int8_t amount, uint16_t live_flags)
{
	if (amount == 1 && !(live_flags & ~FLAG_CARRY)) {
		write_with_slot(writer, OP_64 | 0xff, 0, COUNTER_SLOT(site)); /* inc */
	} else if (!live_flags) {
		write_with_slot(writer, OP_64 | 0x83, 0, COUNTER_SLOT(site)); /* add */
		write_8(writer, amount);
	} else {
		writer_borrow_r11(writer);
		write_with_slot(writer, OP_LOAD, R11, COUNTER_SLOT(site));
		WRITE(writer, 0x4d, 0x8d, 0x5b, amount); /* lea r11, [r11 + amount] */
		write_with_slot(writer, OP_STORE, R11, COUNTER_SLOT(site));
	}
}

/*     nop             only if the distance would cross a cache line: see writer_link()
 *     jcc  target     or jmp, with a distance of four bytes
 */
uint8_t *write_branch(struct code_writer *writer, int condition, const uint8_t *target)
{
	size_t opcode_bytes = condition == CONDITION_ALWAYS ? 1 : 2;
	size_t to_line_end = -(uintptr_t)(writer_here(writer) + opcode_bytes) % CACHE_LINE_BYTES;

	if (to_line_end < sizeof(uint32_t)) {
		bool own = writer->own;

		writer->own = false;
		write_nops(writer, to_line_end);
		writer->own = own;
	}
	if (condition == CONDITION_ALWAYS)
		WRITE(writer, 0xe9);
	else
		WRITE(writer, 0x0f, 0x80 | condition);
	write_distance(writer, target);
	return writer_here(writer) - sizeof(uint32_t);
}

void writer_link(uint8_t *rel32, const uint8_t *target)
{
	int32_t distance = target - (rel32 + sizeof(distance));

	/* One store, which is atomic because the writer keeps it inside a cache line. */
	__asm__ volatile("movl %1, (%0)" : : "r"(rel32), "r"(distance) : "memory");
}

/*     jmp  *%gs:gate
 */
void write_gate_jump(struct code_writer *writer, uint32_t gate_slot)
{
	write_with_slot(writer, 0xff, 4, gate_slot);
}

/*     movl $origin, %gs:origin    the offset of the request
 *     jmp  *%gs:gate
 *     .quad request               aligned, since the program may have turned alignment checks on
 */
void write_request(struct code_writer *writer, uint32_t gate_slot, struct gate_request request)
{
	write_nops(writer, -(uintptr_t)(writer_here(writer) + LINK_STUB_BYTES) % sizeof(request));
	write_with_slot(writer, OP_STORE_CONSTANT, 0, SLOT(origin));
	write_32(writer, writer_here(writer) + sizeof(uint32_t) + GATE_JUMP_BYTES - gate_code_base);
	write_gate_jump(writer, gate_slot);
	write_more(writer, &request, sizeof(request));
}

/*     request
 *     .quad pc
 */
void write_request_at(struct code_writer *writer, enum gate_request_kind kind, uint64_t pc)
{
	pc = zone_swap(pc);
	write_request(writer, SLOT(enter_address), (struct gate_request){ .kind = kind });
	write_more(writer, &pc, sizeof(pc));
}

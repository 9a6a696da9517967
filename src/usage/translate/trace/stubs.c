/* The functions in which a trace runs single instructions. */
#include <string.h>

#include "platform/x86/effects.h"
#include "usage/translate/trace/tracer.h"

#define MOST_STUB_BYTES 256
#define REX 0x40
#define REX_W 0x48
#define MODRM_RIP 5
#define OPCODE_STORE 0x89
#define OPCODE_LOAD 0x8b
#define OPCODE_PUSH 0x50
#define OPCODE_POP 0x58
#define OPCODE_RETURN 0xc3
#define PREFIX_FS 0x64
#define PREFIX_ADDRESS_SIZE 0x67
#define CALLEE_SAVED                                                                          \
	(X86_PLACE(RBX) | X86_PLACE(RBP) | X86_PLACE(R12) | X86_PLACE(R13) | X86_PLACE(R14) | \
	 X86_PLACE(R15))

#define EMIT(tracer, ...) \
	emit(tracer, (const uint8_t[]){ __VA_ARGS__ }, sizeof((const uint8_t[]){ __VA_ARGS__ }))

static uint8_t *here(struct tracer *tracer)
{
	return tracer->stubs + tracer->stub_bytes;
}

static void emit(struct tracer *tracer, const void *bytes, size_t count)
{
	memcpy(here(tracer), bytes, count);
	tracer->stub_bytes += count;
}

static void emit_distance(struct tracer *tracer, const void *target)
{
	int32_t distance =
		(int32_t)((const uint8_t *)target - here(tracer)) - (int)sizeof(distance);

	emit(tracer, &distance, sizeof(distance));
}

static void emit_move(struct tracer *tracer, uint8_t opcode, unsigned reg, const void *slot)
{
	EMIT(tracer, REX_W | reg / 8 << 2, opcode, reg % 8 << 3 | MODRM_RIP);
	emit_distance(tracer, slot);
}

static void emit_moves(struct tracer *tracer, uint8_t opcode, uint64_t places)
{
	for (unsigned reg = 0; reg < GPR_COUNT; reg++)
		if (places & X86_PLACE(reg))
			emit_move(tracer, opcode, reg, &tracer->state.registers[reg]);
}

static bool base_is_extended(const ZydisDecodedInstruction *info)
{
	switch (info->encoding) {
	case ZYDIS_INSTRUCTION_ENCODING_EVEX:
		return !info->raw.evex.B;
	case ZYDIS_INSTRUCTION_ENCODING_VEX:
		return !info->raw.vex.B;
	case ZYDIS_INSTRUCTION_ENCODING_XOP:
		return !info->raw.xop.B;
	default:
		return info->raw.rex.B;
	}
}

/* One that the instruction can name as its base by a change of the ModRM byte alone. */
static int choose_pointer(const ZydisDecodedInstruction *info, uint64_t used)
{
	static const enum x86_gpr choices[] = { RSI, RDI, RCX, RDX, RAX, RBX };

	for (size_t i = 0; i < sizeof(choices) / sizeof(*choices); i++) {
		int reg = (int)choices[i] + (base_is_extended(info) ? R8 : 0);

		if (!(used & X86_PLACE(reg)))
			return reg;
	}
	return -1;
}

/* The instruction with (%pointer) for its memory operand. */
static void emit_redirected(struct tracer *tracer, const ZydisDecodedInstruction *info,
			    const uint8_t *bytes, unsigned pointer)
{
	size_t modrm = info->raw.modrm.offset;
	size_t rest =
		modrm + 1 + !!(info->attributes & ZYDIS_ATTRIB_HAS_SIB) + info->raw.disp.size / 8;

	for (size_t i = 0; i < modrm; i++)
		if (i >= info->raw.prefix_count ||
		    ((bytes[i] & ~1) != PREFIX_FS && bytes[i] != PREFIX_ADDRESS_SIZE))
			EMIT(tracer, bytes[i]);
	EMIT(tracer, info->raw.modrm.reg << 3 | pointer % 8);
	emit(tracer, bytes + rest, info->length - rest);
}

/* Only the lines that the instruction needs are written:
 *
 *     push   %rbx                 for each callee-saved register that it uses
 *     mov    %rsp, own_stack
 *     movzwl flags, %eax
 *     add    $0x7f, %al           sets the overflow flag
 *     sahf
 *     mov    registers+8*N, %rN   for each that it uses
 *     mov    memory, %rsi         or another that it doesn't use
 *     add    %rbx, (%rsi)         the instruction
 *     mov    %rN, registers+8*N   for each that it writes
 *     lahf
 *     seto   %al
 *     mov    %ax, flags
 *     mov    own_stack, %rsp
 *     pop    %rbx
 *     ret
 */
bool tracer_write_stub(struct tracer *tracer, const struct x86_instruction *instruction,
		       struct tracer_operation *operation)
{
	struct tracer_state *state = &tracer->state;
	struct x86_effects effects = x86_effects_of(instruction);
	uint64_t used = effects.reads | effects.writes, saved = used & CALLEE_SAVED;
	int pointer = choose_pointer(&instruction->info, used);

	if (pointer < 0 || tracer->stub_bytes > TRACER_STUB_BYTES - MOST_STUB_BYTES)
		return false;
	operation->stub = (void (*)(void))here(tracer);
	saved |= effects.memory ? X86_PLACE(pointer) & CALLEE_SAVED : 0;
	for (unsigned reg = 0; reg < GPR_COUNT; reg++)
		if (saved & X86_PLACE(reg))
			EMIT(tracer, REX | reg / 8, OPCODE_PUSH + reg % 8);
	if (used & X86_PLACE(RSP))
		emit_move(tracer, OPCODE_STORE, RSP, &state->own_stack);
	if (used & X86_FLAG_PLACES) {
		EMIT(tracer, 0x0f, 0xb7, MODRM_RIP);
		emit_distance(tracer, &state->flags);
		EMIT(tracer, 0x04, 0x7f, 0x9e);
	}
	emit_moves(tracer, OPCODE_LOAD, used);
	if (effects.memory) {
		emit_move(tracer, OPCODE_LOAD, pointer, &state->memory);
		emit_redirected(tracer, &instruction->info, operation->code.bytes, pointer);
	} else {
		emit(tracer, operation->code.bytes, operation->code.length);
	}
	emit_moves(tracer, OPCODE_STORE, effects.writes);
	if (effects.writes & X86_FLAG_PLACES) {
		EMIT(tracer, 0x9f, 0x0f, 0x90, 0xc0, 0x66, OPCODE_STORE, MODRM_RIP);
		emit_distance(tracer, &state->flags);
	}
	if (used & X86_PLACE(RSP))
		emit_move(tracer, OPCODE_LOAD, RSP, &state->own_stack);
	for (unsigned reg = GPR_COUNT; reg-- > 0;)
		if (saved & X86_PLACE(reg))
			EMIT(tracer, REX | reg / 8, OPCODE_POP + reg % 8);
	EMIT(tracer, OPCODE_RETURN);
	return true;
}

/* Between a whole vector or mask register and `buffer`. */
static bool emit_transfer(struct tracer *tracer, ZydisRegister reg, const uint8_t *buffer,
			  bool to_buffer, bool is_evex)
{
	bool is_mask = ZydisRegisterGetClass(reg) == ZYDIS_REGCLASS_MASK;
	ZydisEncoderOperand named = { .type = ZYDIS_OPERAND_TYPE_REGISTER, .reg.value = reg };
	ZydisEncoderOperand memory = {
		.type = ZYDIS_OPERAND_TYPE_MEMORY,
		.mem.base = ZYDIS_REGISTER_RAX,
		.mem.size =
			is_mask ? 2 : ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, reg) / 8,
	};
	ZydisEncoderRequest request = { .machine_mode = ZYDIS_MACHINE_MODE_LONG_64 };
	ZyanUSize size = ZYDIS_MAX_INSTRUCTION_LENGTH;

	request.mnemonic = is_mask ? ZYDIS_MNEMONIC_KMOVW : ZYDIS_MNEMONIC_VMOVUPS;
	request.operands[request.operand_count++] = to_buffer ? memory : named;
	if (is_evex && !is_mask)
		request.operands[request.operand_count++] = (ZydisEncoderOperand){
			.type = ZYDIS_OPERAND_TYPE_REGISTER,
			.reg.value = ZYDIS_REGISTER_K0,
		};
	request.operands[request.operand_count++] = to_buffer ? named : memory;
	EMIT(tracer, REX_W, 0x8d, MODRM_RIP);
	emit_distance(tracer, buffer);
	if (!ZYAN_SUCCESS(ZydisEncoderEncodeInstruction(&request, here(tracer), &size)))
		return false;
	tracer->stub_bytes += size;
	return true;
}

/* The lanes themselves are moved in C, between two stubs:
 *
 *     lea     indexes, %rax           lea     mask, %rax
 *     vmovups %zmm1, (%rax)           kmovw   (%rax), %k1
 *     (the same for data and mask)    (the same for a gather's data)
 *     ret                             ret
 */
bool tracer_write_lane_stubs(struct tracer *tracer, const struct x86_instruction *instruction,
			     struct tracer_operation *operation)
{
	const ZydisDecodedOperand *operands = instruction->operands;
	const ZydisDecodedOperand *memory = x86_effects_of(instruction).memory;
	bool is_evex = instruction->info.encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX;
	ZydisRegister data = operands[operation->stores ? 2 : 0].reg.value;
	ZydisRegister mask = operands[is_evex ? 1 : 2].reg.value;
	struct tracer_state *state = &tracer->state;
	bool is_written;

	if (instruction->info.operand_count_visible != 3 ||
	    tracer->stub_bytes > TRACER_STUB_BYTES - MOST_STUB_BYTES)
		return false;
	operation->has_opmask = is_evex;
	operation->lanes = x86_classify(instruction).lanes;
	operation->index_bytes = instruction->info.opcode & 1 ? 8 : 4;

	operation->stub = (void (*)(void))here(tracer);
	is_written = emit_transfer(tracer, memory->mem.index, state->indexes, true, is_evex) &&
		     emit_transfer(tracer, data, state->data, true, is_evex) &&
		     emit_transfer(tracer, mask, state->mask, true, is_evex);
	EMIT(tracer, OPCODE_RETURN);

	operation->second_stub = (void (*)(void))here(tracer);
	is_written =
		is_written && emit_transfer(tracer, mask, state->mask, false, is_evex) &&
		(operation->stores || emit_transfer(tracer, data, state->data, false, is_evex));
	EMIT(tracer, OPCODE_RETURN);
	return is_written;
}

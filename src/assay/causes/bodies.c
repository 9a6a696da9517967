#include "assay/causes/bodies.h"

#include <string.h>

#include "base/memory.h"
#include "platform/timing/code_timing.h"

/* Near 1 as a double and as its lower float, with a full significand. */
#define CONSTANT_BITS UINT64_C(0x3ff000013f800f35)
#define DIVIDEND 0x7654321
#define DIVISOR 113
#define WRITE_MASK 1

/* rax, rcx and rdx are left to the instructions that use them without naming them. */
static const uint8_t gpr_results[] = { RBX, RBP, R8, R9, R10, R11, R12, R13 };
static const uint8_t gpr_sources[] = { R14, R15 };
#define FIRST_MASK_RESULT 3
#define MASK_RESULTS 5

void bodies_fill_data(const void *unused, void *data)
{
	uint64_t *words = data;

	(void)unused;
	for (size_t i = 0; i < CODE_TIMING_DATA_BYTES / sizeof(*words); i++)
		words[i] = i * sizeof(*words) < BODIES_ZERO_OFFSET ? CONSTANT_BITS : 0;
}

void bodies_set_up(struct assembler *out, enum cpu_width width, bool uses_avx)
{
	static const ZydisRegisterClass classes[] = { [CPU_WIDTH_128] = ZYDIS_REGCLASS_XMM,
						      [CPU_WIDTH_256] = ZYDIS_REGCLASS_YMM,
						      [CPU_WIDTH_512] = ZYDIS_REGCLASS_ZMM };
	ZydisEncoderOperand constant = assembler_at(RSI, BODIES_CONSTANT_OFFSET, 8U << width);

	for (unsigned number = 0; number < GPR_COUNT; number++) {
		ZydisEncoderOperand vector = assembler_register(classes[width], number);

		if (number != RSP && number != RSI && number != RDI)
			assembler_set_gpr(out, number, DIVISOR);
		if (width == CPU_WIDTH_512)
			ASSEMBLE(out, VMOVUPS, vector, assembler_register(ZYDIS_REGCLASS_MASK, 0),
				 constant);
		else if (uses_avx)
			ASSEMBLE(out, VMOVUPS, vector, constant);
		else
			ASSEMBLE(out, MOVUPS, vector, constant);
	}
}

static void renumber(ZydisRegister *reg, unsigned number)
{
	*reg = assembler_register(ZydisRegisterGetClass(*reg), number).reg.value;
}

unsigned bodies_next_result(struct bodies_turn *turn, enum x86_place place)
{
	if (place < GPR_COUNT)
		return gpr_results[turn->gpr++ % ARRAY_LENGTH(gpr_results)];
	if (place < X86_PLACE_MASKS)
		return turn->vector++ % BODIES_VECTOR_RESULTS;
	return FIRST_MASK_RESULT + turn->mask++ % MASK_RESULTS;
}

static unsigned next_source(struct bodies_turn *turn, enum x86_place place)
{
	unsigned which = turn->source++ % 2;

	return place < GPR_COUNT       ? gpr_sources[which] :
	       place < X86_PLACE_MASKS ? BODIES_VECTOR_RESULTS + which :
					 WRITE_MASK + which;
}

/* The count of a shift, or a mask that masks nothing. */
static bool is_fixed(const struct x86_instruction *decoded, size_t index)
{
	const ZydisDecodedOperand *operand = &decoded->operands[index];

	return (index && operand->visibility == ZYDIS_OPERAND_VISIBILITY_IMPLICIT) ||
	       (operand->encoding == ZYDIS_OPERAND_ENCODING_MASK &&
		operand->reg.value == ZYDIS_REGISTER_K0);
}

static bool make_request(const struct study_instruction *instruction,
			 struct x86_instruction *decoded, ZydisEncoderRequest *request)
{
	study_decode(instruction, decoded);
	if (instruction->registers & X86_PLACE(X86_PLACE_X87) ||
	    !(x86_computes(decoded) || decoded->info.mnemonic == ZYDIS_MNEMONIC_LEA) ||
	    decoded->info.meta.category == ZYDIS_CATEGORY_X87_ALU ||
	    !ZYAN_SUCCESS(ZydisEncoderDecodedInstructionToEncoderRequest(
		    &decoded->info, decoded->operands, decoded->info.operand_count_visible,
		    request)))
		return false;
	for (size_t i = 0; i < decoded->info.operand_count; i++) {
		if (decoded->operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY &&
		    i >= request->operand_count)
			return false;
	}
	request->prefixes = 0;
	request->address_size_hint = ZYDIS_ADDRESS_SIZE_HINT_NONE;
	return !instruction->is_locked && !instruction->is_non_temporal &&
	       decoded->info.mnemonic != ZYDIS_MNEMONIC_LDMXCSR &&
	       decoded->info.mnemonic != ZYDIS_MNEMONIC_VLDMXCSR;
}

/* An address keeps its form, with `base` in it. */
static void set_address(ZydisEncoderOperand *operand, unsigned base)
{
	if (operand->mem.base)
		operand->mem.base = assembler_gpr(base).reg.value;
	if (operand->mem.index)
		operand->mem.index = assembler_gpr(operand->mem.base ? R15 : base).reg.value;
	operand->mem.size = sizeof(uint64_t);
}

/* Leaves nothing behind if it can't be encoded. */
static bool add_request(struct assembler *out, const ZydisEncoderRequest *request)
{
	size_t size = out->size;

	assembler_add_request(out, request);
	out->failed = false;
	return out->size > size;
}

static bool is_integer_division(const struct study_instruction *instruction)
{
	return instruction->role == ROLE_DIVIDE && instruction->writes & X86_PLACE(RAX);
}

/* The quotient is the next dividend, made large again:
 *
 *     or   $DIVIDEND, %eax     or a move, where none is to wait for the last
 *     xor  %edx, %edx
 *     div  %r14
 */
static void add_integer_divisions(struct assembler *out,
				  const struct study_instruction *instruction, unsigned uses,
				  bool is_chain)
{
	ZydisEncoderOperand eax = assembler_register(ZYDIS_REGCLASS_GPR32, RAX);
	ZydisEncoderOperand edx = assembler_register(ZYDIS_REGCLASS_GPR32, RDX);
	struct x86_instruction decoded;
	ZydisEncoderOperand divisor;

	study_decode(instruction, &decoded);
	divisor = assembler_register(decoded.info.operand_width == 64 ? ZYDIS_REGCLASS_GPR64 :
									ZYDIS_REGCLASS_GPR32,
				     R14);
	for (unsigned use = 0; use < uses; use++) {
		if (is_chain)
			ASSEMBLE(out, OR, eax, assembler_immediate(DIVIDEND));
		else
			ASSEMBLE(out, MOV, eax, assembler_immediate(DIVIDEND));
		ASSEMBLE(out, XOR, edx, edx);
		assembler_add(out, decoded.info.mnemonic, &divisor, 1);
	}
}

static ZydisRegister register_for_memory(const ZydisEncoderRequest *request, unsigned size_bytes)
{
	for (size_t i = 0; i < request->operand_count; i++)
		if (request->operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER)
			return request->operands[i].reg.value;
	return size_bytes == sizeof(uint64_t) ? ZYDIS_REGISTER_RBX : ZYDIS_REGISTER_EBX;
}

/* `op A, B` and then `op B, A`: with one register in both places it might be taken for an idiom. */
static bool add_link(struct assembler *out, const struct x86_instruction *decoded,
		     ZydisEncoderRequest request, unsigned use)
{
	struct bodies_turn turn = { 0 };
	bool has_source = false;

	request.evex.broadcast = ZYDIS_BROADCAST_MODE_INVALID;
	for (size_t i = 0; i < request.operand_count; i++) {
		ZydisEncoderOperand *operand = &request.operands[i];
		enum x86_place place;

		if (decoded->info.mnemonic == ZYDIS_MNEMONIC_LEA && i) {
			set_address(operand, gpr_results[(use + 1) % 2]);
		} else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
			ZydisRegister reg = register_for_memory(&request, operand->mem.size);

			*operand = (ZydisEncoderOperand){ .type = ZYDIS_OPERAND_TYPE_REGISTER,
							  .reg.value = reg };
		}
		if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER || is_fixed(decoded, i))
			continue;
		place = x86_place_of(operand->reg.value);
		if (has_source || place >= X86_PLACE_MASKS) {
			renumber(&operand->reg.value, next_source(&turn, place));
			continue;
		}
		has_source = i > 0;
		renumber(&operand->reg.value, gpr_results[(use + has_source) % 2]);
	}
	/* Without a named source, the chain has to stay in one register. */
	if (!has_source && decoded->info.mnemonic != ZYDIS_MNEMONIC_LEA)
		renumber(&request.operands[0].reg.value, gpr_results[0]);
	return add_request(out, &request);
}

bool bodies_add_chain(struct assembler *out, const struct study_instruction *instruction,
		      unsigned uses)
{
	struct x86_instruction decoded;
	ZydisEncoderRequest request;

	if (is_integer_division(instruction)) {
		add_integer_divisions(out, instruction, uses, true);
		return true;
	}
	if (!make_request(instruction, &decoded, &request) || !request.operand_count)
		return false;
	for (unsigned use = 0; use < uses; use++)
		if (!add_link(out, &decoded, request, use))
			return false;
	return true;
}

static ZydisEncoderOperand place_in_l1(const struct study_instruction *instruction,
				       uint64_t address, unsigned size_bytes,
				       struct bodies_turn *turn)
{
	if (instruction->loads && instruction->stores)
		address = turn->update++ * sizeof(uint64_t) * 2;
	return assembler_at(RSI,
			    (instruction->stores ? BODIES_STORE_OFFSET : BODIES_CONSTANT_OFFSET) +
				    (int64_t)(address % BODIES_LOADED_BYTES),
			    size_bytes);
}

/* A gather or scatter with all its lanes on, at index 0:
 *
 *     vpxor      %xmm1, %xmm1, %xmm1
 *     kxnorw     %k0, %k0, %k3          or vpcmpeqd, for a mask in a vector
 *     vpgatherdd (%rsi,%zmm1), %zmm2{%k3}
 */
static bool add_lanes(struct assembler *out, const struct study_instruction *instruction,
		      ZydisEncoderRequest *request, struct bodies_turn *turn)
{
	ZydisEncoderOperand *memory = &request->operands[instruction->stores ? 0 : 1];
	ZydisEncoderOperand *mask = &request->operands[2],
			    k0 = assembler_register(ZYDIS_REGCLASS_MASK, 0);
	ZydisEncoderOperand *data = &request->operands[instruction->stores ? 2 : 0];
	unsigned index = bodies_next_result(turn, X86_PLACE_VECTORS);
	ZydisEncoderOperand zero = assembler_register(ZYDIS_REGCLASS_XMM, index);
	bool has_opmask = instruction->registers >> X86_PLACE_MASKS & UINT8_MAX;

	if (has_opmask) {
		mask = &request->operands[1];
		memory = &request->operands[instruction->stores ? 0 : 2];
	}
	renumber(&data->reg.value, bodies_next_result(turn, X86_PLACE_VECTORS));
	renumber(&mask->reg.value, bodies_next_result(turn, x86_place_of(mask->reg.value)));
	renumber(&memory->mem.index, index);
	memory->mem.base = ZYDIS_REGISTER_RSI;
	memory->mem.displacement =
		instruction->stores ? BODIES_STORE_OFFSET : BODIES_CONSTANT_OFFSET;
	ASSEMBLE(out, VPXOR, zero, zero, zero);
	if (has_opmask)
		ASSEMBLE(out, KXNORW, *mask, k0, k0);
	else
		ASSEMBLE(out, VPCMPEQD, *mask, *mask, *mask);
	return add_request(out, request);
}

bool bodies_add_apart(struct assembler *out, const struct study_instruction *instruction,
		      uint64_t address, struct bodies_turn *turn)
{
	struct x86_instruction decoded;
	ZydisEncoderRequest request;
	unsigned result = 0;

	if (!make_request(instruction, &decoded, &request))
		return false;
	if (instruction->has_lanes)
		return add_lanes(out, instruction, &request, turn);
	for (size_t i = 0; i < request.operand_count; i++) {
		ZydisEncoderOperand *operand = &request.operands[i];
		enum x86_place place = x86_place_of(operand->reg.value);

		if (decoded.info.mnemonic == ZYDIS_MNEMONIC_LEA && i)
			set_address(operand, R14);
		else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
			*operand = place_in_l1(instruction, address, operand->mem.size, turn);
		if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER || is_fixed(&decoded, i))
			continue;
		if (decoded.operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
			renumber(&operand->reg.value, result = bodies_next_result(turn, place));
		else
			renumber(&operand->reg.value, instruction->reads || instruction->stores ?
							      next_source(turn, place) :
							      result);
	}
	if (decoded.info.mnemonic == ZYDIS_MNEMONIC_MUL)
		assembler_set_gpr(out, RAX, DIVISOR);
	return add_request(out, &request);
}

bool bodies_add_independent(struct assembler *out, const struct study_instruction *instruction,
			    unsigned uses)
{
	struct bodies_turn turn = { 0 };

	if (is_integer_division(instruction)) {
		add_integer_divisions(out, instruction, uses, false);
		return true;
	}
	for (unsigned use = 0; use < uses; use++)
		if (!bodies_add_apart(out, instruction, 0, &turn))
			return false;
	return true;
}

void bodies_add_stand_in(struct assembler *out, const struct study_instruction *instruction,
			 bool loads, bool stores, uint64_t address, struct bodies_turn *turn)
{
	int64_t offset = (int64_t)(address % BODIES_LOADED_BYTES & -sizeof(uint64_t));

	if (loads)
		ASSEMBLE(out, MOV, assembler_gpr(bodies_next_result(turn, (enum x86_place)RAX)),
			 assembler_at(RSI, BODIES_CONSTANT_OFFSET + offset, sizeof(uint64_t)));
	if (stores)
		ASSEMBLE(out, MOV,
			 assembler_at(RSI, BODIES_STORE_OFFSET + offset, sizeof(uint64_t)),
			 assembler_gpr(R14));
	if (instruction->flow == STUDY_FLOW_BRANCH)
		assembler_add_bytes(out, (uint8_t[]){ 0x70, 0 }, 2); /* jo to the next */
	else if (!loads && !stores)
		assembler_add(out, ZYDIS_MNEMONIC_NOP, NULL, 0);
}

unsigned bodies_add_steps(struct assembler *out, const struct study *study, size_t start,
			  size_t end)
{
	struct bodies_turn turn = { 0 };
	unsigned count = 0;

	for (size_t i = start; i < end; i++) {
		const struct study_step *step = study_step_at(study, i);
		const struct study_instruction *instruction = &study->instructions[step->number];
		uint64_t address = study_address_at(study, i);

		count += !step->is_further || instruction->is_string;
		if (step->is_further && instruction->has_lanes)
			continue;
		if (instruction->role == ROLE_DIVIDE ||
		    !bodies_add_apart(out, instruction, address, &turn))
			bodies_add_stand_in(out, instruction, step->loads, step->stores, address,
					    &turn);
	}
	return count;
}

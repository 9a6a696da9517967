#include "assay/causes/remakes.h"

#include <stdlib.h>
#include <sys/param.h>

#include "assay/causes/bodies.h"
#include "assay/causes/chains.h"

#define MOST_INSTRUCTIONS 1000
#define MOST_COPIES 16 /* of an iteration, each at the addresses after the last one's */
#define BODY_INSTRUCTIONS 160

struct remake {
	struct assembler *out;
	struct bodies_turn turn;
	enum cpu_width width; /* of vectors */
	unsigned copy;
};

static ZydisEncoderOperand vector_of(enum cpu_width width, unsigned number)
{
	return assembler_register(width == CPU_WIDTH_512 ? ZYDIS_REGCLASS_ZMM :
				  width == CPU_WIDTH_256 ? ZYDIS_REGCLASS_YMM :
							   ZYDIS_REGCLASS_XMM,
				  number);
}

/* Zydis wants the mask of a 512-bit instruction named, after its first operand. */
static void add_vector(const struct remake *remake, enum cpu_width width, ZydisMnemonic mnemonic,
		       ZydisEncoderOperand result, bool has_two_sources, ZydisEncoderOperand last)
{
	ZydisEncoderOperand operands[ZYDIS_ENCODER_MAX_OPERANDS] = { result };
	size_t count = 1;

	if (width == CPU_WIDTH_512)
		operands[count++] = assembler_register(ZYDIS_REGCLASS_MASK, 0);
	if (has_two_sources)
		operands[count++] = vector_of(width, BODIES_VECTOR_RESULTS);
	operands[count++] = last;
	assembler_add(remake->out, mnemonic, operands, count);
}

static ZydisEncoderOperand next_vector(struct remake *remake, enum cpu_width width)
{
	return vector_of(width, bodies_next_result(&remake->turn, X86_PLACE_VECTORS));
}

static ZydisEncoderOperand next_gpr(struct remake *remake)
{
	return assembler_gpr(bodies_next_result(&remake->turn, (enum x86_place)RAX));
}

/* As far from the start of a line as the program's array is. */
static ZydisEncoderOperand elements_of(const struct remake *remake,
				       const struct study_instruction *instruction, int64_t area)
{
	unsigned size_bytes = cpu_width_lanes(remake->width, 1);
	uint64_t address = instruction->accesses.run_start % TRACE_LINE_BYTES +
			   (uint64_t)remake->copy * size_bytes;

	return assembler_at(RSI, area + (int64_t)address, size_bytes);
}

static bool is_single(const struct study_instruction *instruction)
{
	struct x86_instruction decoded;

	study_decode(instruction, &decoded);
	return decoded.operands[0].element_size == 8 * sizeof(float);
}

/* A packed instruction that takes the same units as its packed form would. */
static ZydisMnemonic widened(const struct study_instruction *instruction)
{
	if (instruction->role == ROLE_MOVE)
		return ZYDIS_MNEMONIC_VMOVUPS;
	if (instruction->is_square_root)
		return is_single(instruction) ? ZYDIS_MNEMONIC_VSQRTPS : ZYDIS_MNEMONIC_VSQRTPD;
	if (instruction->role == ROLE_DIVIDE)
		return is_single(instruction) ? ZYDIS_MNEMONIC_VDIVPS : ZYDIS_MNEMONIC_VDIVPD;
	if (instruction->fold == FOLD_MULTIPLY || instruction->factor_links)
		return instruction->is_float ? ZYDIS_MNEMONIC_VMULPD : ZYDIS_MNEMONIC_VPMULLD;
	return instruction->is_float ? ZYDIS_MNEMONIC_VADDPD : ZYDIS_MNEMONIC_VPADDD;
}

/* What stays at one address is kept in a register. */
static void add_widened(struct remake *remake, const struct study_instruction *instruction)
{
	bool moves_on = !study_is_fixed(&instruction->accesses);
	bool loads = instruction->loads && moves_on;
	ZydisEncoderOperand source = vector_of(remake->width, BODIES_VECTOR_RESULTS + 1);

	if (loads || instruction->role != ROLE_MOVE)
		add_vector(remake, remake->width, widened(instruction),
			   next_vector(remake, remake->width),
			   instruction->role != ROLE_MOVE && !instruction->is_square_root,
			   loads ? elements_of(remake, instruction, BODIES_CONSTANT_OFFSET) :
				   source);
	if (instruction->stores && moves_on)
		add_vector(remake, remake->width, ZYDIS_MNEMONIC_VMOVUPS,
			   elements_of(remake, instruction, BODIES_STORE_OFFSET), false, source);
}

static void add_multiplication(struct remake *remake, const struct study_instruction *division)
{
	add_vector(remake, division->width, ZYDIS_MNEMONIC_VMULPD,
		   next_vector(remake, division->width), true,
		   vector_of(division->width, BODIES_VECTOR_RESULTS + 1));
}

/* A value that an arm only moves needs a conditional move. One that it computes needs a mask, or
 * the move would lengthen its chain. */
static void add_selects(struct remake *remake, const struct study_instruction *branch)
{
	int count = MAX(1, __builtin_popcountll(branch->arm_writes));

	for (int i = 0; i < count; i++)
		ASSEMBLE(remake->out, CMOVZ, next_gpr(remake), assembler_gpr(R14));
	for (int i = 0; branch->arms_compute && i < count; i++) {
		ASSEMBLE(remake->out, NEG, next_gpr(remake));
		ASSEMBLE(remake->out, AND, next_gpr(remake), assembler_gpr(R14));
	}
}

/* A scalar, of the kind of register that the sum is in. */
static void add_element_access(struct remake *remake, const struct study_instruction *link,
			       bool stores)
{
	ZydisEncoderOperand element =
		assembler_at(RSI,
			     (stores ? BODIES_STORE_OFFSET : BODIES_CONSTANT_OFFSET) +
				     (int64_t)(remake->copy * sizeof(double)),
			     sizeof(double));

	if (!link->is_vector)
		bodies_add_stand_in(remake->out, link, !stores, stores,
				    remake->copy * sizeof(double), &remake->turn);
	else if (stores)
		ASSEMBLE(remake->out, VMOVQ, element,
			 vector_of(CPU_WIDTH_128, BODIES_VECTOR_RESULTS));
	else
		ASSEMBLE(remake->out, VMOVQ, next_vector(remake, CPU_WIDTH_128), element);
}

/* After an interchange, a dot product adds to the next element of an array in each iteration. */
static void add_array_sum(struct remake *remake, const struct study_code *code)
{
	const struct study_instruction *link = NULL;
	bool loads = false, stores = false;

	for (size_t i = 0; i < code->count; i++) {
		const struct study_instruction *member = code->members[i];

		link = member->part == PART_RESTARTED_SUM ? member : link;
		loads |= member->part == PART_RESTARTED_SUM && member->forwards;
		stores |= member->stores && chains_stays_put(member);
	}
	if (link && !loads)
		add_element_access(remake, link, false);
	if (link && !stores)
		add_element_access(remake, link, true);
}

static void add_unchanged(struct remake *remake, const struct study_instruction *instruction)
{
	uint64_t address = (uint64_t)remake->copy * instruction->size_bytes;

	if (!bodies_add_apart(remake->out, instruction, address, &remake->turn))
		bodies_add_stand_in(remake->out, instruction, instruction->loads,
				    instruction->stores, address, &remake->turn);
}

/* A select moves a value by itself, and the loop's own branch is one with its comparison. */
static bool is_kept(const struct study_instruction *instruction, enum model_change change,
		    double iterations)
{
	if (instruction->flow == STUDY_FLOW_JUMP ||
	    (instruction->flow && instruction->part == PART_LOOPING))
		return false;
	if (change == MODEL_BRANCH_FREE && instruction->is_in_arm)
		return !instruction->is_twin &&
		       (instruction->role != ROLE_MOVE || instruction->accesses.count);
	return 2 * instruction->runs >= iterations;
}

static void add_changed(struct remake *remake, const struct study_instruction *instruction,
			enum model_change change)
{
	if (change == MODEL_VECTORS && instruction->part != PART_LOOPING)
		add_widened(remake, instruction);
	else if (change == MODEL_BRANCH_FREE && instruction->has_short_arms)
		add_selects(remake, instruction);
	else if (change == MODEL_RECIPROCAL && instruction->has_fixed_divisor)
		add_multiplication(remake, instruction);
	else if (instruction->role == ROLE_DIVIDE) /* its operands might fault */
		bodies_add_stand_in(remake->out, instruction, instruction->loads, false, 0,
				    &remake->turn);
	else
		add_unchanged(remake, instruction);
}

void remakes_add(struct batch *batch, const struct study_code *code, enum model_change change,
		 struct code_timing_loop *loop)
{
	const struct machine *machine = code->study->machine;
	unsigned copies = MIN(1 + BODY_INSTRUCTIONS / code->count, MOST_COPIES);
	double iterations = study_code_runs(code);
	struct remake remake = { .out = &batch->code,
				 .width = change == MODEL_VECTORS ?
						  cpu_model_widest(&machine->model) :
						  code->study->width };

	if (code->count > MOST_INSTRUCTIONS || !cpu_model_has(&machine->model, CPU_AVX))
		return;
	batch_begin_loop(batch, machine, remake.width);
	for (; remake.copy < copies; remake.copy++) {
		for (size_t i = 0; i < code->count; i++)
			if (is_kept(code->members[i], change, iterations))
				add_changed(&remake, code->members[i], change);
		if (change == MODEL_INTERCHANGE)
			add_array_sum(&remake, code);
	}
	batch_end_loop(batch, loop, copies, remake.width);
}

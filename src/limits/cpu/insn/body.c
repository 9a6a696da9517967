#include "limits/cpu/insn/body.h"

#include <sys/param.h>

#include "base/memory.h"
#include "limits/cpu/insn/values.h"

/* With one link to each group of eight that it dispatches, Zen 5 runs a chain of one-cycle vector
 * instructions at that speed. A denser chain fills the scheduler, and takes two cycles a link. */
#define PADDING "\x90\x90\x90\x90\x90\x90\x90"

#define POOL_MAX 24
#define FEWEST_ADDRESSES 32 /* hides the store forwarding of a read-modify-write */

/* Loads go round this much memory. Over more, Zen 4's run up to 8% slower, by chance; over less,
 * Golden Cove's do. */
#define LOADED_BYTES 512

static const struct way_back {
	enum form_file from, to;
	enum form_shape from_shape, to_shape;
	ZydisMnemonic legacy, vex;
} ways_back[] = {
	{ FILE_VECTOR, FILE_GPR, SHAPE_XMM, SHAPE_R64, ZYDIS_MNEMONIC_MOVQ, ZYDIS_MNEMONIC_VMOVQ },
	{ FILE_GPR, FILE_VECTOR, SHAPE_R64, SHAPE_XMM, ZYDIS_MNEMONIC_MOVQ, ZYDIS_MNEMONIC_VMOVQ },
	{ FILE_MMX, FILE_GPR, SHAPE_MM, SHAPE_R64, .legacy = ZYDIS_MNEMONIC_MOVQ },
	{ FILE_GPR, FILE_MMX, SHAPE_R64, SHAPE_MM, .legacy = ZYDIS_MNEMONIC_MOVQ },
	{ FILE_MMX, FILE_VECTOR, SHAPE_MM, SHAPE_XMM, .legacy = ZYDIS_MNEMONIC_MOVQ2DQ },
	{ FILE_VECTOR, FILE_MMX, SHAPE_XMM, SHAPE_MM, .legacy = ZYDIS_MNEMONIC_MOVDQ2Q },
	{ FILE_MASK, FILE_GPR, SHAPE_K, SHAPE_R32, .vex = ZYDIS_MNEMONIC_KMOVW },
	{ FILE_GPR, FILE_MASK, SHAPE_R32, SHAPE_K, .vex = ZYDIS_MNEMONIC_KMOVW },
	{ FILE_MASK, FILE_VECTOR, SHAPE_K, SHAPE_XMM, .vex = ZYDIS_MNEMONIC_VPMOVM2D },
	{ FILE_VECTOR, FILE_MASK, SHAPE_XMM, SHAPE_K, .vex = ZYDIS_MNEMONIC_VPMOVD2M },
};

struct builder {
	const struct body_plan *plan;
	const struct insn_form *form;
	struct insn_body *body;
	uint32_t free[FILE_COUNT]; /* a bit for each register */
	struct form_choice choice;
};

static const struct way_back *find_way_back(enum form_file from, enum form_file to)
{
	for (size_t i = 0; i < ARRAY_LENGTH(ways_back); i++)
		if (ways_back[i].from == from && ways_back[i].to == to)
			return &ways_back[i];
	return NULL;
}

bool body_has_way_back(enum form_file from, enum form_file to)
{
	return find_way_back(from, to) != NULL;
}

bool body_needs_unchaining(const struct insn_form *form)
{
	return form->carries_flags || (form->hidden_reads & form->hidden_writes);
}

static enum form_file file_of(const struct builder *builder, size_t operand)
{
	return form_file_of(builder->form->operands[operand].shape);
}

static unsigned claim(struct builder *builder, enum form_file file, unsigned number,
		      enum body_start start)
{
	builder->free[file] &= ~(1U << number);
	builder->body->starts[file][number] = start;
	return number;
}

static unsigned take(struct builder *builder, enum form_file file, enum body_start start)
{
	return claim(builder, file, __builtin_ctz(builder->free[file]), start);
}

static bool has_accumulator_form(const struct insn_form *form)
{
	return form->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY && form->operand_count == 2 &&
	       form_file_of(form->operands[0].shape) == FILE_GPR &&
	       (form_file_of(form->operands[1].shape) == FILE_NONE ?
			!form_uses_memory(form) :
			form->mnemonic == ZYDIS_MNEMONIC_XCHG);
}

/* rdi counts the repeats, and rsi points to the values. */
static void reserve_registers(struct builder *builder)
{
	const struct insn_form *form = builder->form;

	builder->free[FILE_GPR] = 0xffff & ~(1U << RSP | 1U << RSI | 1U << RDI);
	builder->free[FILE_VECTOR] =
		form->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX ? UINT32_MAX : 0xffff;
	builder->free[FILE_MASK] = 0xff;
	builder->free[FILE_MMX] = 0xff;
	for (unsigned number = 0; number <= RBX; number++)
		if ((form->hidden_reads | form->hidden_writes) >> number & 1)
			claim(builder, FILE_GPR, number, START_HIDDEN);
	/* With the accumulator, `adc r32, imm32` and `xchg r32, r32` become short forms of their
	 * own, and Skylake takes twice as long over that `adc`. */
	if (builder->free[FILE_GPR] >> RAX & 1 && has_accumulator_form(form))
		claim(builder, FILE_GPR, RAX, START_UNUSED);
	if (form->hidden_xmm0)
		claim(builder, FILE_VECTOR, 0, START_WORKING);
	if (form->masked)
		claim(builder, FILE_MASK, FORM_MASK_REGISTER, START_WORKING);
	if (form_has_shape(form, SHAPE_GATHER))
		builder->choice.index = take(builder, FILE_VECTOR, START_INDEXES);
	if (form_has_shape(form, SHAPE_ADDRESS)) {
		/* As a base, these two are encoded with a displacement, and r12 with an index byte.
		 */
		builder->choice.index = claim(builder, FILE_GPR, RBP, START_CONSTANT);
		claim(builder, FILE_GPR, R13, START_UNUSED);
	}
}

static void fix_operand(struct builder *builder, size_t operand)
{
	const struct insn_form *form = builder->form;
	bool is_last_source = !form->operands[operand].writes;

	for (size_t later = operand + 1; later < form->operand_count; later++)
		if (file_of(builder, later) != FILE_NONE)
			is_last_source = false;
	/* `bt m64, r64` and stores take the constant from the register; the rest, from memory. */
	if (form->operand_count > 1 &&
	    form->operands[form->operand_count - 1].shape == SHAPE_MEMORY)
		is_last_source = false;
	builder->choice.numbers[operand] = take(builder, file_of(builder, operand),
						is_last_source ? START_CONSTANT : START_WORKING);
}

static void add_use(struct builder *builder)
{
	struct insn_body *body = builder->body;
	ZydisEncoderRequest request;

	form_request(builder->form, &builder->choice, &request);
	assembler_add_request(&body->code, &request);
	body->uses++;
	if (builder->plan->padded)
		assembler_add_bytes(&body->code, PADDING, sizeof(PADDING) - 1);
}

static void unchain(struct builder *builder, unsigned scratch)
{
	const struct insn_form *form = builder->form;
	struct insn_values values = values_choose(form, builder->plan->fast_values);
	struct assembler *code = &builder->body->code;

	for (unsigned number = 0; number <= RBX; number++)
		if ((form->hidden_reads & form->hidden_writes) >> number & 1)
			assembler_set_gpr(code, number, values.hidden[number]);
	if (form->carries_flags)
		ASSEMBLE(code, XOR, form_register(SHAPE_R32, scratch),
			 form_register(SHAPE_R32, scratch));
}

/* A gather clears its mask as it goes. */
static void refill_gather_mask(struct builder *builder)
{
	const struct insn_form *form = builder->form;
	struct assembler *code = &builder->body->code;

	if (form->masked) {
		ZydisEncoderOperand any = form_register(SHAPE_K, 0);

		ASSEMBLE(code, KXNORW, form_register(SHAPE_K, FORM_MASK_REGISTER), any, any);
	} else {
		ZydisEncoderOperand any =
			form_register(form->operands[2].shape, builder->choice.index);

		ASSEMBLE(code, VPCMPEQD,
			 form_register(form->operands[2].shape, builder->choice.numbers[2]), any,
			 any);
	}
}

static bool rotates(const struct builder *builder, size_t operand)
{
	return file_of(builder, operand) != FILE_NONE &&
	       (builder->form->operands[operand].writes || builder->form->same_register);
}

/* The registers that the written operands take in turn: all that are left of their file. */
static size_t take_pool(struct builder *builder, unsigned *pool, size_t *per_use)
{
	enum form_file file = FILE_NONE;
	size_t count = 0;

	*per_use = 0;
	for (size_t i = 0; i < builder->form->operand_count; i++) {
		if (rotates(builder, i)) {
			file = file_of(builder, i);
			*per_use = builder->form->same_register ? 1 : *per_use + 1;
		} else if (file_of(builder, i) != FILE_NONE) {
			fix_operand(builder, i);
		}
	}
	while (file != FILE_NONE && count < POOL_MAX &&
	       (size_t)__builtin_popcount(builder->free[file]) >= *per_use)
		for (size_t i = 0; i < *per_use; i++)
			pool[count++] = take(builder, file, START_WORKING);
	return count;
}

/* Zen 5 takes updates of neighbouring bytes for dependent ones, so none share a word. */
static unsigned memory_stride(const struct insn_form *form)
{
	for (size_t i = 0; i < form->operand_count; i++)
		if (form->operands[i].shape == SHAPE_MEMORY)
			return MAX(form->operands[i].bits, 64) / 8;
	return 0;
}

static bool writes_memory(const struct insn_form *form)
{
	return form->operands[0].shape == SHAPE_MEMORY && form->operands[0].writes;
}

static void build_throughput(struct builder *builder)
{
	const struct insn_form *form = builder->form;
	bool unchains = builder->plan->unchains;
	unsigned scratch =
		unchains && form->carries_flags ? take(builder, FILE_GPR, START_UNUSED) : 0;
	unsigned pool[POOL_MAX + FORM_OPERANDS_MAX];
	size_t per_use, pool_count = take_pool(builder, pool, &per_use), next = 0;
	unsigned period = pool_count ? pool_count / per_use : 1, uses = period;

	while (memory_stride(form) && uses < FEWEST_ADDRESSES)
		uses += period;
	builder->body->chains = pool_count ? period : uses;
	for (unsigned use = 0; use < uses; use++) {
		for (size_t i = 0; pool_count && i < form->operand_count; i++)
			if (rotates(builder, i))
				builder->choice.numbers[i] =
					pool[(form->same_register ? use : next++) % pool_count];
		builder->choice.displacement = use * memory_stride(form);
		if (!writes_memory(form))
			builder->choice.displacement %= LOADED_BYTES;
		if (unchains)
			unchain(builder, scratch);
		if (form_has_shape(form, SHAPE_GATHER))
			refill_gather_mask(builder);
		add_use(builder);
	}
}

static void fix_operands(struct builder *builder)
{
	const struct body_plan *plan = builder->plan;

	for (size_t i = 0; i < builder->form->operand_count; i++) {
		if (file_of(builder, i) == FILE_NONE)
			continue;
		if (builder->form->same_register && i > 0)
			builder->choice.numbers[i] = builder->choice.numbers[0];
		else if (plan->kind != BODY_HIDDEN_CHAIN && i == plan->operand)
			builder->choice.numbers[i] =
				take(builder, file_of(builder, i), START_WORKING);
		else
			fix_operand(builder, i);
	}
}

/* `op A, B` and then `op B, A`: with one register in both places it might be taken for an idiom. */
static void build_chain(struct builder *builder)
{
	unsigned *numbers = builder->choice.numbers;
	size_t source = builder->plan->operand;
	unsigned result;

	fix_operands(builder);
	add_use(builder);
	if (source == 0)
		return;
	result = numbers[0];
	numbers[0] = numbers[source];
	numbers[source] = result;
	add_use(builder);
}

static void build_round_trip(struct builder *builder)
{
	size_t source = builder->plan->operand;
	const struct way_back *way = find_way_back(file_of(builder, 0), file_of(builder, source));
	bool is_legacy = builder->form->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY;
	ZydisEncoderOperand operands[2];

	fix_operands(builder);
	add_use(builder);
	builder->body->way_back = is_legacy ? way->legacy : way->vex;
	operands[0] = form_register(way->to_shape, builder->choice.numbers[source]);
	operands[1] = form_register(way->from_shape, builder->choice.numbers[0]);
	assembler_add(&builder->body->code, builder->body->way_back, operands,
		      ARRAY_LENGTH(operands));
}

void body_build(const struct body_plan *plan, struct insn_body *body)
{
	struct builder builder = { .plan = plan, .form = plan->form, .body = body };

	*body = (struct insn_body){ 0 };
	reserve_registers(&builder);
	if (plan->kind == BODY_THROUGHPUT) {
		build_throughput(&builder);
	} else if (plan->kind == BODY_ROUND_TRIP) {
		build_round_trip(&builder);
	} else if (plan->kind == BODY_POINTER_CHASE) {
		builder.choice.numbers[0] = RSI;
		add_use(&builder);
	} else {
		build_chain(&builder);
	}
}

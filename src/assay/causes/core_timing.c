#include "assay/causes/core_timing.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "assay/causes/batch.h"
#include "assay/causes/bodies.h"
#include "base/memory.h"

#define CHAIN_USES 28
#define FETCHED_LINES 1531 /* a prime, and more than any L1 holds */
#define FETCHED_NOPS 5	   /* in each, so that no cache of decoded instructions holds them either */
#define FETCH_STRIDE_LINES 613
#define STRAIGHT_STEPS 600
#define STRAIGHTS_A_SEGMENT 2
#define TIMED_ONCE_IN_STEPS 400 /* a rarer form can't matter, unless it divides */

/* For what isn't timed. The replay of a window makes up for them. */
#define INTEGER_CYCLES 1
#define MULTIPLY_CYCLES 3
#define VECTOR_CYCLES 3
#define DIVIDE_CYCLES 15
#define DIVIDER_CYCLES 5
#define STRING_CYCLES 20
#define LANES_CYCLES 15
#define ISSUE_CYCLES 0.3

struct form_timing {
	struct code_timing_loop chain, apart;
};

static double cycles_or(const struct code_timing_loop *loop, double otherwise)
{
	return loop->pace.cycles > 0 ? loop->pace.cycles : otherwise;
}

enum probe {
	PROBE_LOAD,
	PROBE_CROSSING,
	PROBE_VECTOR_LOAD,
	PROBE_RENAMED,
	PROBE_INTEGER,
	PROBE_VECTOR,
	PROBE_STALLED,
	PROBE_LOCKED,
	PROBE_TAKEN,
	PROBE_COUNT,
};

#define PROBE(uses, ...)                                  \
	{                                                 \
		uses, sizeof((uint8_t[]){ __VA_ARGS__ }), \
		{                                         \
			__VA_ARGS__                       \
		}                                         \
	}

/* Each is a link of a chain. rsi points to zeros, and rbx is 0. */
static const struct {
	unsigned uses;
	size_t size;
	uint8_t bytes[16];
} probes[PROBE_COUNT] = {
	/* mov (%rsi,%rbx), %rbx */
	[PROBE_LOAD] = PROBE(16, 0x48, 0x8b, 0x1c, 0x1e),
	/* movd %ebx, %xmm0; movd %xmm0, %ebx */
	[PROBE_CROSSING] = PROBE(16, 0x66, 0x0f, 0x6e, 0xc3, 0x66, 0x0f, 0x7e, 0xc3),
	/* movd (%rsi,%rbx), %xmm0; movd %xmm0, %ebx */
	[PROBE_VECTOR_LOAD] = PROBE(16, 0x66, 0x0f, 0x6e, 0x04, 0x1e, 0x66, 0x0f, 0x7e, 0xc3),
	/* mov %rbx, (%rsi); mov (%rsi), %rbx. Zen 3 renames no more than 4 such pairs. */
	[PROBE_RENAMED] = PROBE(2, 0x48, 0x89, 0x1e, 0x48, 0x8b, 0x1e),
	/* mov %bl, (%rsi); movzbl (%rsi,%rbx), %ebx */
	[PROBE_INTEGER] = PROBE(16, 0x88, 0x1e, 0x0f, 0xb6, 0x1c, 0x1e),
	/* movsd %xmm0, (%rsi); movsd (%rsi), %xmm0 */
	[PROBE_VECTOR] = PROBE(16, 0xf2, 0x0f, 0x11, 0x06, 0xf2, 0x0f, 0x10, 0x06),
	/* mov %bl, 1(%rsi); mov (%rsi), %rbx */
	[PROBE_STALLED] = PROBE(16, 0x88, 0x5e, 0x01, 0x48, 0x8b, 0x1e),
	/* lock add %rbx, (%rsi) */
	[PROBE_LOCKED] = PROBE(16, 0xf0, 0x48, 0x01, 0x1e),
	/* nop, before the loop's own branch */
	[PROBE_TAKEN] = PROBE(1, 0x90),
};

static void add_probe(struct batch *batch, enum probe probe, struct code_timing_loop *loop)
{
	batch->frame = (struct loop_frame){ 0 };
	loop_frame_begin_set_up(&batch->code, &batch->frame);
	ASSEMBLE(&batch->code, ADD, assembler_gpr(RSI), assembler_immediate(BODIES_ZERO_OFFSET));
	assembler_set_gpr(&batch->code, RBX, 0);
	loop_frame_begin_body(&batch->code, &batch->frame);
	for (unsigned use = 0; use < probes[probe].uses; use++)
		assembler_add_bytes(&batch->code, probes[probe].bytes, probes[probe].size);
	batch_end_loop(batch, loop, probes[probe].uses, CPU_WIDTH_128);
}

/* A jump from each line of code to a far one, until all have been visited. */
static void add_fetch_probe(struct batch *batch, const struct machine *machine,
			    struct code_timing_loop *loop)
{
	size_t start;

	batch_begin_loop(batch, machine, CPU_WIDTH_128);
	start = batch->code.size;
	for (size_t line = 0; line < FETCHED_LINES; line++) {
		size_t next = (line + FETCH_STRIDE_LINES) % FETCHED_LINES ?: FETCHED_LINES;

		for (int i = 0; i < FETCHED_NOPS; i++)
			assembler_add(&batch->code, ZYDIS_MNEMONIC_NOP, NULL, 0);
		assembler_add_branch(&batch->code, X86_ALWAYS,
				     (int64_t)(start + next * TRACE_LINE_BYTES));
		assembler_align(&batch->code, TRACE_LINE_BYTES);
	}
	batch_end_loop(batch, loop, FETCHED_LINES, CPU_WIDTH_128);
}

int core_timing_of_machine(struct machine *machine, struct error *err)
{
	struct code_timing_loop loops[PROBE_COUNT], fetches;
	struct batch batch = { 0 };
	int rc;

	for (int probe = 0; probe < PROBE_COUNT; probe++)
		add_probe(&batch, probe, &loops[probe]);
	add_fetch_probe(&batch, machine, &fetches);
	rc = batch_time(&batch, machine, err);
	if (rc < 0)
		return rc;
	machine->load_cycles = round(loops[PROBE_LOAD].pace.cycles);
	machine->crossing_cycles = loops[PROBE_CROSSING].pace.cycles / 2;
	machine->vector_load_cycles =
		fmax(machine->load_cycles,
		     loops[PROBE_VECTOR_LOAD].pace.cycles - machine->crossing_cycles);
	for (int forward = 0; forward < MACHINE_FORWARDS; forward++)
		machine->forward_cycles[forward] = loops[PROBE_RENAMED + forward].pace.cycles;
	machine->locked_cycles = loops[PROBE_LOCKED].pace.cycles;
	machine->taken_branch_cycles = fmin(1, loops[PROBE_TAKEN].pace.cycles);
	machine->fetch_cycles = fmax(0, fetches.pace.cycles - machine->taken_branch_cycles);
	return 0;
}

/* Instructions with the same key take the same time. */
static uint64_t form_key(const struct study_instruction *instruction)
{
	struct x86_instruction decoded;
	uint64_t key;

	study_decode(instruction, &decoded);
	key = (uint64_t)decoded.info.mnemonic << 8 | instruction->width;
	for (size_t i = 0; i < decoded.info.operand_count_visible; i++) {
		const ZydisDecodedOperand *operand = &decoded.operands[i];
		bool is_address = operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
				  operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN;

		key = key * 1021 +
		      (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE ? 1 : operand->size);
		if (is_address)
			key = key * 31 + (operand->mem.scale > 1) * 2 + !!operand->mem.index;
	}
	return key;
}

static bool crosses_files(const struct study_instruction *instruction)
{
	uint64_t used = instruction->reads | instruction->writes;

	return instruction->is_vector && (used & (X86_GPR_PLACES | X86_FLAG_PLACES) ||
					  instruction->writes & ~X86_VECTOR_PLACES);
}

/* The latency of what needs no timing; NAN for the rest. */
static double known_latency(const struct machine *machine,
			    const struct study_instruction *instruction)
{
	bool accesses = instruction->loads || instruction->stores;

	if (instruction->flow)
		return instruction->flow == STUDY_FLOW_BRANCH || instruction->is_indirect;
	if (instruction->has_lanes)
		return LANES_CYCLES;
	if (instruction->is_string)
		return STRING_CYCLES;
	if ((accesses && instruction->role == ROLE_MOVE) || (!accesses && !instruction->reads))
		return 0;
	if (crosses_files(instruction))
		return machine->crossing_cycles;
	if (instruction->role == ROLE_COMPARE || instruction->is_locked)
		return INTEGER_CYCLES;
	if (instruction->fold == FOLD_MULTIPLY && instruction->writes & X86_PLACE(RAX) &&
	    instruction->writes & X86_PLACE(RDX))
		return MULTIPLY_CYCLES;
	return NAN;
}

static void add_form(struct core_timing *timing, struct batch *batch, const struct machine *machine,
		     const struct study_instruction *instruction)
{
	struct form_timing *form = memory_alloc(1, sizeof(*form));

	map_put(&timing->forms, form_key(instruction), form);
	batch_begin_loop(batch, machine, instruction->width);
	if (bodies_add_chain(&batch->code, instruction, CHAIN_USES))
		batch_end_loop(batch, &form->chain, CHAIN_USES, instruction->width);
	if (instruction->role != ROLE_DIVIDE)
		return;
	batch_begin_loop(batch, machine, instruction->width);
	if (bodies_add_independent(&batch->code, instruction, CHAIN_USES))
		batch_end_loop(batch, &form->apart, CHAIN_USES, instruction->width);
}

static void add_forms(struct core_timing *timing, struct batch *batch, const struct study *study)
{
	for (size_t i = 0; i < study->trace->instruction_count; i++) {
		const struct study_instruction *instruction = &study->instructions[i];
		bool matters =
			instruction->role == ROLE_DIVIDE || instruction->is_float ||
			instruction->runs > (study->end - study->start) / TIMED_ONCE_IN_STEPS;

		if (instruction->runs && matters &&
		    isnan(known_latency(study->machine, instruction)) &&
		    !map_get(&timing->forms, form_key(instruction)))
			add_form(timing, batch, study->machine, instruction);
	}
}

/* A loop's counter or pointer. Unrolling takes its chain away, so it is no cause of its own. */
static bool is_counter(const struct study *study, const struct study_instruction *instruction)
{
	bool feeds_itself = false;

	for (size_t i = 0; i < STUDY_VALUE_LINKS; i++) {
		const struct study_instruction *producer =
			study_elected(study, &instruction->producers[i]);

		feeds_itself |= producer == instruction;
		if (producer && producer != instruction && 2 * producer->runs > instruction->runs)
			return false;
	}
	return feeds_itself && instruction->role == ROLE_STEP && !instruction->loads;
}

/* Whether a floating-point division has the same divisor throughout. */
static bool has_fixed_divisor(const struct study *study, const struct study_instruction *division)
{
	const struct study_instruction *producer;
	const ZydisDecodedOperand *divisor;
	struct x86_instruction decoded;
	uint64_t earlier_places;

	if (division->is_square_root || !division->is_vector)
		return false;
	if (division->loads)
		return study_is_fixed(&division->accesses) && !division->forwards;
	study_decode(division, &decoded);
	divisor = &decoded.operands[decoded.info.operand_count_visible - 1];
	earlier_places = division->reads & (X86_PLACE(x86_place_of(divisor->reg.value)) - 1);
	producer = study_elected(study, &division->producers[__builtin_popcountll(earlier_places)]);
	return !producer || producer->runs < (1 - STUDY_MOSTLY) * division->runs ||
	       (producer->role == ROLE_MOVE && producer->loads &&
		study_is_fixed(&producer->accesses) && !producer->forwards);
}

static void set_latency(const struct core_timing *timing, const struct study *study,
			struct study_instruction *instruction)
{
	static const struct form_timing untimed;
	const struct form_timing *form = map_get(&timing->forms, form_key(instruction)) ?: &untimed;
	double cycles = known_latency(study->machine, instruction);
	double usual = instruction->role == ROLE_DIVIDE		       ? DIVIDE_CYCLES :
		       instruction->role == ROLE_MOVE		       ? 0 :
		       instruction->is_vector || instruction->is_float ? VECTOR_CYCLES :
									 INTEGER_CYCLES;

	instruction->latency_cycles =
		(float)(isnan(cycles) ? round(cycles_or(&form->chain, usual)) : cycles);
	instruction->is_counter = is_counter(study, instruction);
	if (instruction->is_counter)
		instruction->latency_cycles = 0;
	if (instruction->role != ROLE_DIVIDE)
		return;
	instruction->divider_cycles = (float)cycles_or(&form->apart, DIVIDER_CYCLES);
	instruction->has_fixed_divisor = has_fixed_divisor(study, instruction);
}

static size_t straight_start(const struct study_segment *segment, size_t index)
{
	return segment->start + index * (segment->end - segment->start) / STRAIGHTS_A_SEGMENT;
}

/* The straight lines take no branch, so the rate of taken ones is a limit of its own. */
static void set_issue_cycles(const struct study *study, struct study_segment *segment,
			     const struct code_timing_loop *straights)
{
	double taken = 0, instructions = 0, cycles = 0;

	for (size_t i = segment->start; i < segment->end; i++) {
		taken += study_step_at(study, i)->is_taken;
		instructions += !study_step_at(study, i)->is_further;
	}
	for (size_t i = 0; i < STRAIGHTS_A_SEGMENT; i++)
		cycles += cycles_or(&straights[i], ISSUE_CYCLES) / STRAIGHTS_A_SEGMENT;
	segment->issue_cycles =
		fmax(cycles, taken * study->machine->taken_branch_cycles / instructions);
}

int core_timing_of_study(struct core_timing *timing, struct study *study, struct error *err)
{
	struct code_timing_loop straights[STUDY_SEGMENTS][STRAIGHTS_A_SEGMENT] = { 0 };
	struct batch batch = { 0 };
	int rc;

	add_forms(timing, &batch, study);
	for (size_t i = 0; i < study->segment_count; i++) {
		for (size_t j = 0; j < STRAIGHTS_A_SEGMENT; j++) {
			size_t start = straight_start(&study->segments[i], j);
			size_t end = MIN(start + STRAIGHT_STEPS, study->segments[i].end);
			unsigned count;

			batch_begin_loop(&batch, study->machine, CPU_WIDTH_128);
			count = bodies_add_steps(&batch.code, study, start, end);
			batch_end_loop(&batch, &straights[i][j], MAX(count, 1), study->width);
		}
	}
	rc = batch_time(&batch, study->machine, err);
	for (size_t i = 0; i < study->trace->instruction_count; i++)
		if (study->instructions[i].runs)
			set_latency(timing, study, &study->instructions[i]);
	for (size_t i = 0; i < study->segment_count; i++)
		set_issue_cycles(study, &study->segments[i], straights[i]);
	return rc;
}

void core_timing_release(struct core_timing *timing)
{
	map_clear(&timing->forms, free);
}

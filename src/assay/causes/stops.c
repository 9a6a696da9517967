#include "assay/causes/stops.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "platform/x86/assembler.h"

#define JUMP_BYTES 5
#define IN_PLACE_BYTES 18 /* the longest countdown */
#define DETOUR_COST 8	  /* against a countdown in place */
#define DEAD_FLAG_STEPS 64
#define SLACK_ONE_IN 4 /* of a span, by which its stop may come early */
#define MOST_SLACK_STEPS 16384
#define FEWEST_SEGMENT_STEPS 8192
#define FLAGS X86_PLACE(X86_PLACE_FLAGS)

/* What a span of steps does with each instruction. */
struct use {
	uint32_t runs;
	bool falls_through;
	bool is_judged;
};

struct span {
	const struct study *study;
	size_t start;
	uint64_t start_address;
	uint64_t registers;
	struct use *uses;
};

static const struct study_instruction *instruction_of(const struct study *study, uint64_t address)
{
	return map_get(&study->instruction_by_address, address);
}

/* Shifts by 0 and the like leave the flags as they were. */
static bool overwrites_flags(const struct study_instruction *instruction)
{
	struct x86_instruction decoded;

	if (!(instruction->writes & FLAGS) || instruction->reads & FLAGS)
		return false;
	study_decode(instruction, &decoded);
	return decoded.info.meta.category == ZYDIS_CATEGORY_BINARY ||
	       decoded.info.meta.category == ZYDIS_CATEGORY_LOGICAL ||
	       (instruction->role == ROLE_COMPARE && instruction->is_vector);
}

static bool is_jcc(const struct study_instruction *instruction)
{
	return instruction->flow == STUDY_FLOW_BRANCH && instruction->reads & X86_FLAG_PLACES;
}

static bool can_move(const struct study_instruction *instruction)
{
	return instruction->flow != STUDY_FLOW_CALL &&
	       (instruction->flow != STUDY_FLOW_BRANCH || is_jcc(instruction));
}

/* The jump to a detour covers the site and what follows it, which nothing else may lead to. */
static bool can_detour(const struct span *span, const struct study_instruction *site)
{
	uint64_t address = site->code->address, expected = study_end_of(site);

	for (uint64_t at = address + 1; at < address + JUMP_BYTES; at++) {
		const struct study_instruction *other = instruction_of(span->study, at);

		if (!other)
			continue;
		if (at != expected || other->is_entered || at == span->start_address ||
		    !can_move(other))
			return false;
		expected = study_end_of(other);
	}
	return overwrites_flags(site);
}

static bool flags_are_dead(const struct study *study, size_t position)
{
	for (int i = 0; i < DEAD_FLAG_STEPS && position < study->trace->step_count; i++) {
		const struct study_instruction *instruction = study_instruction_at(study, position);

		if (instruction->reads & FLAGS)
			return false;
		if (overwrites_flags(instruction))
			return true;
		position = study_next(study, position);
	}
	return false;
}

/* A branch that is always taken has no use for its condition, nor for the bytes after it. */
static bool can_count_in_place(const struct span *span, size_t position)
{
	const struct study *study = span->study;
	const struct study_instruction *site = study_instruction_at(study, position);

	if (!site->target || site->flow == STUDY_FLOW_CALL ||
	    span->uses[site - study->instructions].falls_through)
		return false;
	for (uint64_t at = 1; at < IN_PLACE_BYTES; at++) {
		const struct study_instruction *other =
			instruction_of(study, site->code->address + at);

		if (other && span->uses[other - study->instructions].runs)
			return false;
	}
	return !instruction_of(study, site->target)->flow &&
	       flags_are_dead(study, study_next(study, position));
}

static bool can_drop_compare(const struct span *span, size_t position)
{
	const struct study *study = span->study;
	const struct study_instruction *site = study_instruction_at(study, position), *before;

	if (study_is_further(study, position - 1) || site->is_entered ||
	    site->code->address == span->start_address)
		return false;
	before = study_instruction_at(study, position - 1);
	return before->role == ROLE_COMPARE && !before->loads && !before->is_vector;
}

static void survey(struct span *span, size_t end)
{
	const struct study *study = span->study;

	for (size_t i = span->start, next; i < end; i = next) {
		const struct study_instruction *instruction = study_instruction_at(study, i);
		struct use *use = &span->uses[instruction - study->instructions];

		next = study_next(study, i);
		use->runs++;
		use->falls_through |=
			study_instruction_at(study, next)->code->address != instruction->target;
		span->registers |= instruction->registers;
	}
}

static uint64_t count_passes(const struct span *span, unsigned site, size_t last)
{
	uint64_t count = 0;

	for (size_t i = span->start; i <= last; i++)
		count += trace_step_number(span->study->trace->steps[i]) == site;
	return count;
}

static size_t find_site(struct span *span, size_t end, struct study_stop *stop)
{
	size_t slack = MIN((end - span->start) / SLACK_ONE_IN, MOST_SLACK_STEPS), best = 0;
	uint64_t least_cost = UINT64_MAX;

	for (size_t i = end - 1; i > end - slack; i--) {
		unsigned number = trace_step_number(span->study->trace->steps[i]);
		struct use *use = number == TRACE_FURTHER ? NULL : &span->uses[number];
		bool is_in_place;

		if (!use || use->is_judged || use->runs >= least_cost)
			continue;
		use->is_judged = true;
		is_in_place = can_count_in_place(span, i);
		if (!is_in_place && ((uint64_t)use->runs * DETOUR_COST >= least_cost ||
				     !can_detour(span, &span->study->instructions[number])))
			continue;
		least_cost = (uint64_t)use->runs * (is_in_place ? 1 : DETOUR_COST);
		*stop = (struct study_stop){ .site = number, .is_in_place = is_in_place };
		best = i;
	}
	return best;
}

struct study_stop stops_plan(const struct study *study, size_t start, size_t end)
{
	struct span span = {
		.study = study,
		.start = start,
		.start_address = study_instruction_at(study, start)->code->address,
		.registers = X86_PLACE(RSP),
		.uses = memory_alloc(study->trace->instruction_count, sizeof(*span.uses)),
	};
	struct study_stop stop = { 0 };
	size_t position;

	survey(&span, end);
	position = end > start ? find_site(&span, end, &stop) : 0;
	if (position) {
		uint64_t unused = ~span.registers & X86_GPR_PLACES;

		stop.count = count_passes(&span, stop.site, position);
		stop.counter = unused ? __builtin_ctzll(unused) : -1;
		stop.position = stop.is_in_place ? study_next(study, position) : position;
		stop.drops_compare = stop.is_in_place && can_drop_compare(&span, position);
	}
	free(span.uses);
	return stop;
}

bool stops_plan_segments(struct study *study)
{
	size_t last = study_whole(study, study->trace->step_count - 1);
	size_t first = study_whole(study, trace_first_modelled_step(last));
	size_t count = MIN(MAX((last - first) / FEWEST_SEGMENT_STEPS, 1), STUDY_SEGMENTS);
	size_t start;

	if (!first)
		return false;
	study->warm_up = stops_plan(study, 0, first);
	start = study->warm_up.position;
	for (size_t i = 1; start && i <= count; i++) {
		struct study_stop stop = stops_plan(
			study, start, study_whole(study, first + (last - first) * i / count));

		if (!stop.position)
			continue;
		study->segments[study->segment_count++] = (struct study_segment){
			.start = start, .end = stop.position, .stop = stop
		};
		start = stop.position;
	}
	if (study->segment_count)
		return true;
	study->warm_up.position = 0;
	study->segments[study->segment_count++] =
		(struct study_segment){ .start = first, .end = last };
	return true;
}

/* Code that is to run at `address`. */
struct placed {
	struct assembler code;
	uint64_t address;
};

static void add_branch(struct placed *out, enum x86_condition condition, uint64_t target)
{
	int64_t from_start = (int64_t)(target - out->address);
	int64_t near = from_start - (int64_t)out->code.size - 2;

	if (condition != X86_ALWAYS && near == (int8_t)near)
		assembler_add_bytes(&out->code, (uint8_t[]){ 0x70 | condition, (uint8_t)near }, 2);
	else
		assembler_add_branch(&out->code, condition, from_start);
}

static void add_countdown(struct placed *out, const struct study_stop *stop, uint64_t counter)
{
	static const uint8_t decrement_at_rip[] = { 0xff, 0x0d };
	int32_t distance;

	if (stop->counter >= 0) {
		ASSEMBLE(&out->code, DEC, assembler_gpr(stop->counter));
		return;
	}
	assembler_add_bytes(&out->code, decrement_at_rip, sizeof(decrement_at_rip));
	distance = (int32_t)(counter - (out->address + out->code.size + sizeof(distance)));
	assembler_add_bytes(&out->code, &distance, sizeof(distance));
}

static void add_moved(struct placed *out, const struct study_instruction *instruction,
		      uint64_t shift)
{
	uint64_t moved_by = out->address + out->code.size - (instruction->code->address - shift);
	struct trace_instruction code = *instruction->code;
	struct x86_instruction decoded;

	study_decode(instruction, &decoded);
	if (instruction->target) {
		add_branch(out, is_jcc(instruction) ? decoded.info.opcode & 0xf : X86_ALWAYS,
			   instruction->target - shift);
		return;
	}
	if (decoded.info.attributes & ZYDIS_ATTRIB_IS_RELATIVE) {
		int32_t distance = (int32_t)((uint64_t)decoded.info.raw.disp.value - moved_by);

		memcpy(code.bytes + decoded.info.raw.disp.offset, &distance, sizeof(distance));
	}
	assembler_add_bytes(&out->code, code.bytes, code.length);
}

/*     site:    jmp  detour         detour:  dec  counter
 *     after:   ...                          jz   exit
 *                                           (what the jump covers)
 *                                           jmp  after
 */
static void write_detour(const struct study *study, const struct study_stop *stop,
			 const struct stops_places *places)
{
	const struct study_instruction *instruction = &study->instructions[stop->site];
	uint64_t covered = instruction->code->address + JUMP_BYTES, after = 0;
	struct placed out = { .address = places->detour };

	add_countdown(&out, stop, places->counter);
	add_branch(&out, X86_IF_ZERO, places->exit);
	for (; instruction && after < covered; instruction = instruction_of(study, after)) {
		add_moved(&out, instruction, places->shift);
		after = study_end_of(instruction);
	}
	if (after >= covered)
		add_branch(&out, X86_ALWAYS, after - places->shift);
	memset((void *)places->detour, STOPS_TRAP, STOPS_MOST_DETOUR_BYTES);
	memcpy((void *)places->detour, out.code.bytes, out.code.size);
	free(out.code.bytes);
}

/* In place, the loop has as many instructions as before:
 *
 *     cmp  %rax, %rdx     becomes     dec  counter
 *     jne  head                       jnz  head
 *                                     jmp  exit
 */
void stops_make_patch(const struct study *study, const struct study_stop *stop,
		      const struct stops_places *places, struct stops_patch *patch)
{
	const struct study_instruction *site = &study->instructions[stop->site];
	const struct study_instruction *first =
		stop->drops_compare ? study_instruction_at(study, stop->position - 2) : site;
	struct placed out = { .address = first->code->address - places->shift };

	if (stop->is_in_place) {
		add_countdown(&out, stop, places->counter);
		add_branch(&out, X86_IF_NOT_ZERO, site->target - places->shift);
		add_branch(&out, X86_ALWAYS, places->exit);
	} else {
		write_detour(study, stop, places);
		add_branch(&out, X86_ALWAYS, places->detour);
	}
	*patch = (struct stops_patch){ .at = (uint8_t *)out.address, .size = out.code.size };
	memcpy(patch->bytes, out.code.bytes, out.code.size);
	free(out.code.bytes);
}

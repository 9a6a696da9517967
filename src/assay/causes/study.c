#include "assay/causes/study.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"

#define BRIEF_STEPS 100000

static bool names_any(const char *name, const char *const *parts)
{
	for (; *parts; parts++)
		if (strstr(name, *parts))
			return true;
	return false;
}
#define NAMES_ANY(name, ...) names_any(name, (const char *const[]){ __VA_ARGS__, NULL })

static enum study_flow flow_of(ZydisInstructionCategory category)
{
	return category == ZYDIS_CATEGORY_COND_BR   ? STUDY_FLOW_BRANCH :
	       category == ZYDIS_CATEGORY_UNCOND_BR ? STUDY_FLOW_JUMP :
	       category == ZYDIS_CATEGORY_CALL	    ? STUDY_FLOW_CALL :
	       category == ZYDIS_CATEGORY_RET	    ? STUDY_FLOW_RETURN :
						      STUDY_FLOW_ON;
}

static enum study_role role_of(const ZydisDecodedInstruction *info,
			       const struct study_instruction *instruction)
{
	const char *name = ZydisMnemonicGetString(info->mnemonic);
	ZydisInstructionCategory category = info->meta.category;

	if (NAMES_ANY(name, "div") || instruction->is_square_root)
		return ROLE_DIVIDE;
	if (category == ZYDIS_CATEGORY_DATAXFER || category == ZYDIS_CATEGORY_BROADCAST ||
	    category == ZYDIS_CATEGORY_PUSH || category == ZYDIS_CATEGORY_POP)
		return ROLE_MOVE;
	if (instruction->writes && !(instruction->writes & ~X86_FLAG_PLACES) &&
	    !instruction->stores)
		return ROLE_COMPARE;
	if (!instruction->is_vector && NAMES_ANY(name, "add", "sub", "inc", "dec", "lea"))
		return ROLE_STEP;
	return ROLE_OTHER;
}

static enum study_fold fold_of(const char *name)
{
	return NAMES_ANY(name, "add", "sub") ? FOLD_ADD :
	       strstr(name, "mul")	     ? FOLD_MULTIPLY :
	       strstr(name, "min")	     ? FOLD_LEAST :
	       strstr(name, "max")	     ? FOLD_MOST :
	       strstr(name, "xor")	     ? FOLD_XOR :
	       !strcmp(name, "or")	     ? FOLD_OR :
					       FOLD_NONE;
}

/* Of a fused multiply-add, all but the operand that the last digit of its name points to. */
static uint8_t factor_links_of(const struct x86_instruction *decoded, const char *name,
			       uint64_t reads)
{
	const char *digits = strpbrk(name, "123");
	uint64_t factors = 0;
	uint8_t links = 0;

	for (size_t i = 0, named = 0; digits && i < decoded->info.operand_count_visible; i++) {
		const ZydisDecodedOperand *operand = &decoded->operands[i];

		if (operand->encoding != ZYDIS_OPERAND_ENCODING_MASK &&
		    ++named != (size_t)(digits[2] - '0') &&
		    operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
			factors |= X86_PLACE(x86_place_of(operand->reg.value));
	}
	for (size_t i = 0; reads && i < STUDY_VALUE_LINKS; i++, reads &= reads - 1)
		links |= !!(factors & reads & -reads) << i;
	return links;
}

/* `xor eax, eax` and its kin wait for nothing. */
static bool is_idiom(const struct x86_instruction *decoded)
{
	const char *name = ZydisMnemonicGetString(decoded->info.mnemonic);
	const ZydisDecodedOperand *last = &decoded->operands[decoded->info.operand_count_visible];

	return decoded->info.operand_count_visible >= 2 &&
	       last[-1].type == ZYDIS_OPERAND_TYPE_REGISTER &&
	       last[-2].type == ZYDIS_OPERAND_TYPE_REGISTER &&
	       last[-1].reg.value == last[-2].reg.value &&
	       (decoded->info.mnemonic == ZYDIS_MNEMONIC_SUB ||
		NAMES_ANY(name, "xor", "psub", "pcmpeq", "kxnor"));
}

/* Cores keep track of the stack pointer while they decode, so these form no chain through it. */
static void describe_stack(const struct x86_instruction *decoded,
			   struct study_instruction *instruction)
{
	ZydisInstructionCategory category = decoded->info.meta.category;
	bool pushes = category == ZYDIS_CATEGORY_PUSH || category == ZYDIS_CATEGORY_CALL;
	bool pops = category == ZYDIS_CATEGORY_POP || category == ZYDIS_CATEGORY_RET ||
		    decoded->info.mnemonic == ZYDIS_MNEMONIC_LEAVE;

	if (!pushes && !pops)
		return;
	instruction->reads &= ~X86_PLACE(RSP);
	instruction->writes &= ~X86_PLACE(RSP);
	instruction->loads_then_stores = pushes && instruction->loads;
	instruction->loads |= pops;
	instruction->stores |= pushes;
	instruction->size_bytes = sizeof(uint64_t);
}

static void describe_memory(const struct x86_instruction *decoded,
			    const struct x86_effects *effects,
			    struct study_instruction *instruction)
{
	const ZydisDecodedInstruction *info = &decoded->info;

	instruction->loads = effects->loads;
	instruction->stores = effects->stores;
	instruction->size_bytes = effects->memory ? effects->memory->size / 8 : 0;
	instruction->has_lanes =
		effects->memory && effects->memory->mem.type == ZYDIS_MEMOP_TYPE_VSIB;
	instruction->prefetches = info->meta.category == ZYDIS_CATEGORY_PREFETCH;
	instruction->is_locked = info->attributes & ZYDIS_ATTRIB_HAS_LOCK ||
				 (info->mnemonic == ZYDIS_MNEMONIC_XCHG && effects->memory) ||
				 info->mnemonic == ZYDIS_MNEMONIC_MFENCE;
	if (info->meta.category == ZYDIS_CATEGORY_STRINGOP) {
		instruction->is_string = instruction->stores = true;
		instruction->loads = instruction->loads_then_stores =
			effects->reads & X86_PLACE(RSI);
		instruction->size_bytes = TRACE_LINE_BYTES;
	}
	describe_stack(decoded, instruction);
}

static bool describe(const struct trace_instruction *code, struct study_instruction *instruction)
{
	const ZydisDecodedOperand *first;
	struct x86_instruction decoded;
	struct x86_effects effects;
	struct x86_class class;
	const char *name;

	if (code->length > sizeof(code->bytes) || !x86_decode(code->bytes, code->length, &decoded))
		return false;
	first = &decoded.operands[0];
	name = ZydisMnemonicGetString(decoded.info.mnemonic);
	effects = x86_effects_of(&decoded);
	class = x86_classify(&decoded);
	*instruction = (struct study_instruction){
		.code = code,
		.reads = is_idiom(&decoded) ? 0 : effects.reads,
		.writes = effects.writes,
		.addresses = effects.addresses,
		.registers = effects.reads | effects.writes | effects.addresses,
		.flow = flow_of(decoded.info.meta.category),
		.fold = fold_of(name),
		.factor_links = class.fused ? factor_links_of(&decoded, name, effects.reads) : 0,
		.width = decoded.info.avx.vector_length == 512 ? CPU_WIDTH_512 :
			 decoded.info.avx.vector_length == 256 ? CPU_WIDTH_256 :
								 CPU_WIDTH_128,
		.is_non_temporal = class.non_temporal,
		.is_vector = (effects.reads | effects.writes) & X86_VECTOR_PLACES,
		.is_float = class.kind == X86_KIND_FLOAT,
		.is_packed = class.width >= X86_WIDTH_128 && class.kind != X86_KIND_SIMD_MOVE,
		.is_square_root = strstr(name, "sqrt") && !strstr(name, "rsqrt"),
	};
	describe_memory(&decoded, &effects, instruction);
	instruction->role = role_of(&decoded.info, instruction);
	if (instruction->flow && first->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		instruction->target = study_end_of(instruction) + first->imm.value.u;
	else
		instruction->is_indirect =
			instruction->flow && instruction->flow != STUDY_FLOW_RETURN;
	return true;
}

void study_decode(const struct study_instruction *instruction, struct x86_instruction *decoded)
{
	x86_decode(instruction->code->bytes, instruction->code->length, decoded);
}

bool study_can_open(const struct trace *trace, size_t size_bytes)
{
	return size_bytes >= sizeof(*trace) && trace->step_count >= TRACE_FEWEST_STEPS &&
	       trace->step_count <= TRACE_MOST_STEPS &&
	       trace->instruction_count <= TRACE_MOST_INSTRUCTIONS &&
	       trace->line_count <= TRACE_MOST_LINES &&
	       trace->shared_count <= TRACE_MOST_SHARED_LINES &&
	       size_bytes == trace_size_bytes(trace->step_count, trace->instruction_count,
					      trace->line_count, trace->maps_bytes) &&
	       trace_step_number(trace->steps[0]) != TRACE_FURTHER;
}

static bool mark_entries(struct study *study)
{
	uint64_t expected = 0;

	for (size_t i = 0; i < study->trace->step_count; i++) {
		struct study_instruction *instruction;

		if (study_is_further(study, i))
			continue;
		if (trace_step_number(study->trace->steps[i]) >= study->trace->instruction_count)
			return false;
		instruction = study_instruction_at(study, i);
		if (instruction->code->address != expected)
			instruction->is_entered = true;
		expected = study_end_of(instruction);
	}
	return true;
}

bool study_open(struct study *study, const struct machine *machine, const struct trace *trace)
{
	const struct trace_instruction *codes;

	*study = (struct study){ .machine = machine, .trace = trace };
	codes = (const void *)(trace->steps + trace->step_count);
	study->lines = (const void *)(codes + trace->instruction_count);
	study->maps = memory_require(
		strndup((const char *)(study->lines + trace->line_count), trace->maps_bytes));
	study->is_brief = trace->is_cut_short && trace->step_count < BRIEF_STEPS;
	study->is_cold = memory_alloc(trace->line_count, sizeof(*study->is_cold));
	study->instructions = memory_alloc(trace->instruction_count, sizeof(*study->instructions));
	for (size_t i = 0; i < trace->instruction_count; i++) {
		if (!describe(&codes[i], &study->instructions[i]))
			return false;
		map_put(&study->instruction_by_address, codes[i].address, &study->instructions[i]);
		if (study->instructions[i].width > study->width)
			study->width = study->instructions[i].width;
	}
	return mark_entries(study);
}

static void free_code(void *code)
{
	free(((struct study_code *)code)->members);
	free(code);
}

void study_release(struct study *study)
{
	map_clear(&study->codes, free_code);
	map_clear(&study->instruction_by_address, NULL);
	free(study->instructions);
	free(study->maps);
	free(study->steps);
	free(study->is_cold);
}

void study_lay_out(struct study *study)
{
	study->start = study->segments[0].start;
	study->end = study->segments[study->segment_count - 1].end;
	study->steps = memory_alloc(study->end - study->start, sizeof(*study->steps));
	for (size_t i = study->start, next; i < study->end; i = next) {
		struct study_instruction *instruction = study_instruction_at(study, i);

		next = study_next(study, i);
		instruction->runs++;
		instruction->denormals += !!(study->trace->steps[i] & TRACE_DENORMAL);
		for (size_t word = i; word < next; word++) {
			bool touches = study_address_at(study, word) && !instruction->prefetches;
			bool is_apart = instruction->loads_then_stores;

			*study_step_at(study, word) = (struct study_step){
				.number = instruction - study->instructions,
				.is_further = word > i,
				.loads = touches && instruction->loads &&
					 !(is_apart && (word - i) % 2),
				.stores = touches && instruction->stores &&
					  !(is_apart && (word - i) % 2 == 0),
			};
		}
		study_step_at(study, i)->is_taken =
			study_instruction_at(study, next)->code->address !=
			study_end_of(instruction);
	}
}

void study_group_codes(struct study *study)
{
	for (size_t i = 0; i < study->trace->instruction_count; i++) {
		struct study_instruction *instruction = &study->instructions[i];
		struct study_code *code;

		if (!instruction->piece)
			continue;
		code = map_get(&study->codes, study_key_of(instruction->piece));
		if (!code)
			map_put(&study->codes, study_key_of(instruction->piece),
				code = memory_alloc(1, sizeof(*code)));
		code->study = study;
		*ARRAY_APPEND(code->members, code->count) = instruction;
	}
}

double study_code_runs(const struct study_code *code)
{
	uint32_t runs = 0;

	for (size_t i = 0; i < code->count; i++)
		runs = MAX(runs, code->members[i]->runs);
	return runs;
}

bool study_is_steady(const struct study_accesses *accesses)
{
	return accesses->strided >= STUDY_MOSTLY * accesses->count;
}

bool study_is_fixed(const struct study_accesses *accesses)
{
	return study_is_steady(accesses) && !accesses->stride.value;
}

bool study_walks_columns(const struct study_accesses *accesses)
{
	return study_is_steady(accesses) && llabs(accesses->stride.value) >= TRACE_LINE_BYTES &&
	       accesses->outer_step.lead && accesses->outer_step.value &&
	       llabs(accesses->outer_step.value) < TRACE_LINE_BYTES;
}

double study_line_share(const struct study_accesses *accesses)
{
	return accesses->evicted_lines ?
		       (double)accesses->used_bytes /
			       (double)(accesses->evicted_lines * TRACE_LINE_BYTES) :
		       1;
}

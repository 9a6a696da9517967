#include "assay/causes/clues.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "assay/causes/chains.h"
#include "assay/causes/iterations.h"
#include "assay/causes/places.h"
#include "assay/causes/rivals.h"
#include "base/memory.h"
#include "platform/x86/format.h"

#define WHOLE_LINE_SHARE 0.95

struct model_instruction clues_instruction(const struct study_instruction *instruction)
{
	struct model_instruction described = { .offset = instruction->offset };
	struct x86_instruction decoded;

	study_decode(instruction, &decoded);
	x86_format(&decoded, instruction->flow ? instruction->offset : X86_NO_ADDRESS,
		   described.text, sizeof(described.text));
	return described;
}

typedef double weigh_function(const struct study_instruction *instruction, int argument);

/* NULL if none weighs anything. */
static const struct study_instruction *heaviest(const struct study_code *code,
						weigh_function *weigh, int argument)
{
	const struct study_instruction *best = NULL;
	double most = 0;

	for (size_t i = 0; i < code->count; i++) {
		double weight = weigh(code->members[i], argument);

		if (weight > most) {
			most = weight;
			best = code->members[i];
		}
	}
	return best;
}

static double weigh_cause(const struct study_instruction *instruction, int cause)
{
	switch (cause) {
	case CAUSE_BRANCH_MISSES:
		return instruction->mispredictions;
	case CAUSE_DIVIDER:
		return (double)instruction->divider_cycles * instruction->runs;
	case CAUSE_DENORMALS:
		return instruction->denormals;
	case CAUSE_ATOMICS:
		return instruction->is_locked ? instruction->runs : 0;
	default:
		return instruction->sharing_cycles;
	}
}

static double weigh_misses(const struct study_instruction *instruction, int kind)
{
	return study_miss_cycles(&instruction->accesses, kind);
}

static double weigh_runs(const struct study_instruction *instruction, int only_calls)
{
	return !only_calls || instruction->flow == STUDY_FLOW_CALL ? instruction->runs : 0;
}

static uint32_t count_misses(const struct study_accesses *accesses)
{
	return accesses->levels[MACHINE_L2] + accesses->levels[MACHINE_L3] +
	       accesses->levels[MACHINE_DRAM];
}

static bool clashes(const struct study_accesses *accesses)
{
	return study_is_steady(accesses) && accesses->stride.value % (2 * TRACE_LINE_BYTES) == 0 &&
	       2 * accesses->clashes > count_misses(accesses);
}

static struct model_access describe_access(const struct study_code *code, enum study_miss kind)
{
	const struct study_instruction *instruction = heaviest(code, weigh_misses, kind);
	const struct topology_cache *l1 = &code->study->machine->l1;
	const struct study_accesses *accesses;
	struct model_access access;

	if (!instruction)
		return (struct model_access){ 0 };
	accesses = &instruction->accesses;
	access = (struct model_access){
		.at = clues_instruction(instruction),
		.is_store = !instruction->loads && instruction->stores,
		.stays_put = study_is_fixed(accesses),
		.stride_bytes = study_is_steady(accesses) ? accesses->stride.value : 0,
		.size_bytes = instruction->size_bytes,
		.miss_rate = (double)count_misses(accesses) / accesses->count,
		.line_share = study_line_share(accesses),
		.miss_cycles = study_miss_cycles(accesses, kind) / accesses->misses[kind],
		.set_count = l1->size_bytes / TRACE_LINE_BYTES / l1->ways,
	};
	for (int level = 0; level < MACHINE_LEVELS; level++)
		if (accesses->miss_cycles[kind][level] > accesses->miss_cycles[kind][access.level])
			access.level = level;
	/* A stride reaches every set whose number is a multiple of its largest power of two. */
	if (clashes(accesses))
		access.sets_used = MAX(1, access.set_count * TRACE_LINE_BYTES >>
						  MIN(__builtin_ctzll(access.stride_bytes), 31));
	return access;
}

static struct model_operation describe_operation(const struct study_code *code, enum cause cause)
{
	const struct study_instruction *instruction = heaviest(code, weigh_cause, cause);

	if (!instruction)
		return (struct model_operation){ 0 };
	return (struct model_operation){
		.at = clues_instruction(instruction),
		.cycles = cause == CAUSE_DIVIDER ? instruction->divider_cycles :
			  cause == CAUSE_ATOMICS ? code->study->machine->locked_cycles :
						   instruction->denormal_cycles /
							   instruction->denormals,
		.latency_cycles = cause == CAUSE_DIVIDER ? instruction->latency_cycles : 0,
		.share = cause == CAUSE_DENORMALS ?
				 (double)instruction->denormals / instruction->runs :
				 0,
	};
}

static double weigh_restarts(const struct study_instruction *instruction, int unused)
{
	(void)unused;
	return instruction->restarts;
}

/* The time is lost where the code goes on, so the branch may lie in the code that came before. */
static const struct study_instruction *most_missed_branch(const struct study_code *code)
{
	const struct study_instruction *own = heaviest(code, weigh_cause, CAUSE_BRANCH_MISSES);
	const struct study_instruction *start = heaviest(code, weigh_restarts, 0), *before;

	if (!start || (own && own->mispredictions >= start->restarts))
		return own;
	before = &code->study->instructions[start->restarted_by.value];
	return before->piece && before->piece->object == start->piece->object ? before : own;
}

static struct model_branch describe_branch(const struct study_code *code)
{
	const struct study_instruction *branch = most_missed_branch(code);

	if (!branch)
		return (struct model_branch){ 0 };
	return (struct model_branch){ .at = clues_instruction(branch),
				      .miss_rate = (double)branch->mispredictions / branch->runs,
				      .is_indirect = branch->is_indirect,
				      .leads_here = !study_code_holds(code, branch) };
}

/* A counter's low bytes change most, so the other thread's offset is that of the lowest. */
static struct model_sharing describe_sharing(const struct study_code *code)
{
	const struct study *study = code->study;
	struct model_sharing sharing = { 0 };
	uint64_t most = 0;

	for (size_t i = 0; i < study->trace->shared_count; i++) {
		const struct trace_shared_line *line = &study->trace->shared[i];
		struct rivals_use use = rivals_use_of(study, line);
		uint64_t common = use.bytes & line->changed_bytes;

		if (use.count <= most || !line->changed_bytes ||
		    !study_code_holds(code, use.instruction))
			continue;
		most = use.count;
		sharing = (struct model_sharing){
			.at = clues_instruction(use.instruction),
			.line_address = line->address,
			.offsets = { __builtin_ctzll(common ?: use.bytes),
				     __builtin_ctzll(common ?: line->changed_bytes) },
			.is_false = !common,
		};
		places_name_data(study, line->address + sharing.offsets[0], sharing.symbol,
				 sizeof(sharing.symbol));
	}
	return sharing;
}

/* Interchange would turn an access that walks along rows into one that walks down columns. */
static bool can_interchange(const struct study_code *code)
{
	const struct study_instruction *worst = heaviest(code, weigh_misses, MISS_SCATTERED);
	bool has_columns = false;

	for (size_t i = 0; i < code->count; i++) {
		const struct study_accesses *accesses = &code->members[i]->accesses;

		has_columns |= study_walks_columns(accesses);
		if (accesses->stride.value && llabs(accesses->stride.value) < TRACE_LINE_BYTES &&
		    (!accesses->outer_step.lead ||
		     llabs(accesses->outer_step.value) >= TRACE_LINE_BYTES))
			return false;
	}
	/* The worst may walk the same column each time, and would then stay put. */
	return has_columns && worst && study_is_steady(&worst->accesses) &&
	       worst->accesses.outer_step.lead &&
	       llabs(worst->accesses.outer_step.value) < TRACE_LINE_BYTES;
}

/* Whole lines of DRAM are written without having been read. */
static bool can_store_past_caches(const struct study_code *code)
{
	for (size_t i = 0; i < code->count; i++) {
		const struct study_instruction *store = code->members[i];

		if (store->stores && !store->loads && !store->is_non_temporal &&
		    store->accesses.misses[MISS_STREAMED] &&
		    store->accesses.levels[MACHINE_DRAM] >=
			    STUDY_MOSTLY * count_misses(&store->accesses) &&
		    study_line_share(&store->accesses) >= WHOLE_LINE_SHARE)
			return true;
	}
	return false;
}

static unsigned result_bytes(const struct study_instruction *instruction)
{
	struct x86_instruction decoded;

	study_decode(instruction, &decoded);
	return MIN(decoded.operands[0].element_size / 8U, sizeof(uint64_t));
}

/* 0 unless the loop is scalar and straight, and every access stays put or moves on by an element.
 */
static double count_vector_lanes(const struct study_code *code, const struct model_code *model)
{
	unsigned element_bytes = 0, branches = 0;

	if (*model->call.text || (model->independence != MODEL_INDEPENDENT &&
				  model->independence != MODEL_INDEPENDENT_BUT_SUM))
		return 0;
	for (size_t i = 0; i < code->count; i++) {
		const struct study_instruction *member = code->members[i];
		const struct study_accesses *accesses = &member->accesses;

		branches += member->flow == STUDY_FLOW_BRANCH;
		if (member->is_packed || member->is_locked ||
		    member->size_bytes > sizeof(uint64_t) ||
		    (member->role == ROLE_DIVIDE && !member->is_vector))
			return 0;
		if (member->part >= PART_SUM)
			element_bytes = MAX(element_bytes, result_bytes(member));
		if (!accesses->count || study_is_fixed(accesses))
			continue;
		if (!study_is_steady(accesses) ||
		    llabs(accesses->stride.value) != member->size_bytes)
			return 0;
		element_bytes = MAX(element_bytes, member->size_bytes);
	}
	return element_bytes && branches == 1 ?
		       cpu_width_lanes(cpu_model_widest(&code->study->machine->model),
				       element_bytes) :
		       0;
}

static void describe_loop(const struct study_code *code, struct model_code *model)
{
	const struct study_instruction *call = heaviest(code, weigh_runs, true), *carried = NULL;

	model->independence = iterations_judge(code, &carried);
	model->carried = carried ? clues_instruction(carried) : (struct model_instruction){ 0 };
	model->call = call && 2 * call->runs > heaviest(code, weigh_runs, false)->runs ?
			      clues_instruction(call) :
			      (struct model_instruction){ 0 };
	/* What a called function keeps from one call to the next is not looked for. */
	if (*model->call.text && model->independence != MODEL_DEPENDENT)
		model->independence = MODEL_INDEPENDENCE_UNKNOWN;
}

static void find_changes(const struct study_code *code, const struct model_code *model,
			 struct clues_changes *changes)
{
	const struct study_instruction *branch = heaviest(code, weigh_cause, CAUSE_BRANCH_MISSES);
	const struct study_instruction *division = heaviest(code, weigh_cause, CAUSE_DIVIDER);
	bool *applies = changes->applies;

	*changes = (struct clues_changes){ .vector_lanes = count_vector_lanes(code, model),
					   .iterations_in_a_run = iterations_in_a_run(code) };
	applies[MODEL_MORE_ACCUMULATORS] = model->loop && model->chain.is_reduction;
	applies[MODEL_BRANCH_FREE] = branch && branch->has_short_arms;
	applies[MODEL_INTERCHANGE] = can_interchange(code);
	applies[MODEL_PADDING] = model->scatter.sets_used;
	applies[MODEL_RECIPROCAL] = division && division->has_fixed_divisor;
	applies[MODEL_FLUSH_DENORMALS] = *model->denormal.at.text;
	applies[MODEL_NON_TEMPORAL_STORES] = can_store_past_caches(code);
	applies[MODEL_SEPARATE_LINES] = model->sharing.is_false;
	applies[MODEL_VECTORS] = changes->vector_lanes > 1;
	for (size_t i = 0; i < code->count; i++)
		applies[MODEL_HUGE_PAGES] |= code->members[i]->accesses.page_walks > 0;
}

void clues_gather(const struct study_code *code, struct model_code *model,
		  struct clues_changes *changes)
{
	chains_describe_longest(code, &model->chain);
	model->branch = describe_branch(code);
	model->division = describe_operation(code, CAUSE_DIVIDER);
	model->denormal = describe_operation(code, CAUSE_DENORMALS);
	model->atomic = describe_operation(code, CAUSE_ATOMICS);
	model->latency = describe_access(code, MISS_CHAINED);
	model->stream = describe_access(code, MISS_STREAMED);
	model->scatter = describe_access(code, MISS_SCATTERED);
	if (heaviest(code, weigh_cause, CAUSE_SHARING))
		model->sharing = describe_sharing(code);
	model->code_bytes = code->study->code_bytes;
	model->vector_bits = cpu_width_lanes(cpu_model_widest(&code->study->machine->model), 1) * 8;
	if (model->loop)
		describe_loop(code, model);
	find_changes(code, model, changes);
}

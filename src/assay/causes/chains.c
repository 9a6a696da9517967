#include "assay/causes/chains.h"

#include <math.h>
#include <stdlib.h>

#include "assay/causes/clues.h"
#include "base/memory.h"

#define SAMPLE_STEPS 1000
#define SAMPLED_ONE_IN 4
#define LONGEST_CHAIN 256
#define LARGEST_LOOP 512 /* instructions, for which all chains are sought */
#define FORWARDED_ONE_IN 100
#define STORE_PRODUCER (STUDY_VALUE_LINKS + STUDY_ADDRESS_LINKS)

/* A step at the end of the longest chain that leads to it. */
struct link {
	double cycles;
	unsigned back;
};

static void consider(struct link *links, size_t index, unsigned back, double cycles)
{
	if (back && back <= index && links[index - back].cycles + cycles >= links[index].cycles)
		links[index] = (struct link){ links[index - back].cycles + cycles, back };
}

static void link_step(const struct study *study, const struct study_step *step, struct link *links,
		      size_t index)
{
	const struct study_instruction *instruction = &study->instructions[step->number];
	const struct machine *machine = study->machine;
	double load = instruction->is_vector ? machine->vector_load_cycles : machine->load_cycles;

	links[index] = (struct link){ 0 };
	for (size_t i = 0; i < STUDY_ADDRESS_LINKS; i++)
		consider(links, index, step->addresses[i], step->loads ? load : 0);
	for (size_t i = 0; i < STUDY_VALUE_LINKS; i++)
		consider(links, index, step->values[i], 0);
	consider(links, index, step->store, machine->forward_cycles[step->forward]);
	links[index].cycles += step->is_further ? 0 : instruction->latency_cycles;
}

static void follow_sample(struct study *study, size_t start)
{
	struct link links[SAMPLE_STEPS];
	size_t last = 0;

	for (size_t i = 0; i < SAMPLE_STEPS; i++) {
		link_step(study, study_step_at(study, start + i), links, i);
		last = links[i].cycles > links[last].cycles ? i : last;
	}
	for (; links[last].back; last -= links[last].back) {
		const struct study_step *step = study_step_at(study, start + last);
		struct study_instruction *instruction = &study->instructions[step->number];
		double cycles = links[last].cycles - links[last - links[last].back].cycles;

		if (step->is_further)
			continue;
		instruction->chain_cycles += cycles;
		study_vote(&instruction->chain_link, llround(cycles * STUDY_CYCLE_PARTS));
		study_vote(&instruction->chain_producer, (step - links[last].back)->number);
	}
}

void chains_follow(struct study *study)
{
	for (size_t at = study->start; at + SAMPLE_STEPS <= study->end;
	     at += SAMPLED_ONE_IN * SAMPLE_STEPS)
		follow_sample(study, at);
}

static bool stays_put(const struct study_instruction *instruction)
{
	return !instruction->accesses.stride.value && instruction->accesses.strided;
}

/* The store that feeds a load, if one does often enough to matter. */
static const struct study_instruction *store_before(const struct study *study,
						    const struct study_instruction *load)
{
	return load->forwards * FORWARDED_ONE_IN > load->runs ?
		       &study->instructions[load->producers[STORE_PRODUCER].value] :
		       NULL;
}

static bool contains(const struct study_instruction *const *list, size_t count,
		     const struct study_instruction *instruction)
{
	for (size_t i = 0; i < count; i++)
		if (list[i] == instruction)
			return true;
	return false;
}

/* Whether these only fold values into one that nothing else in the code looks at on the way. A sum
 * may be kept in memory. One that is also multiplied or shifted is a recurrence. */
static bool is_reduction(const struct study_code *code, const struct study_instruction *const *ring,
			 size_t count)
{
	const struct study_instruction *fold = NULL;

	for (size_t i = 0; i < count; i++) {
		const struct study_instruction *step = ring[i];

		if ((step->stores && !stays_put(step)) || step->is_locked)
			return false;
		for (size_t j = 0; j < STORE_PRODUCER; j++)
			if ((j >= STUDY_VALUE_LINKS || step->factor_links >> j & 1) &&
			    contains(ring, count, study_elected(code->study, &step->producers[j])))
				return false;
		if (step->role == ROLE_MOVE)
			continue;
		if (!step->fold || (fold && fold->fold != step->fold))
			return false;
		fold = step;
	}
	for (size_t i = 0; i < code->count; i++) {
		const struct study_instruction *member = code->members[i];

		if (contains(ring, count, member) || (member->stores && stays_put(member)))
			continue;
		for (size_t j = 0; j < STORE_PRODUCER; j++)
			if (contains(ring, count,
				     study_elected(code->study, &member->producers[j])))
				return false;
	}
	return fold;
}

/* Goes backwards from the instruction that adds most, until one comes up again. */
static size_t find_ring(const struct study_code *code, const struct study_instruction **ring)
{
	const struct study_instruction *path[LONGEST_CHAIN], *at = code->members[0];
	size_t length = 0, count = 0;

	for (size_t i = 0; i < code->count; i++)
		at = code->members[i]->chain_cycles > at->chain_cycles ? code->members[i] : at;
	for (; at && length < LONGEST_CHAIN && !contains(path, length, at);
	     at = study_elected(code->study, &at->chain_producer))
		path[length++] = at;
	while (at && length-- > 0) {
		ring[count++] = path[length];
		if (path[length] == at)
			return count;
	}
	return 0;
}

void chains_describe_longest(const struct study_code *code, struct model_chain *chain)
{
	const struct study_instruction *ring[LONGEST_CHAIN];
	size_t count = find_ring(code, ring), first = 0;

	*chain = (struct model_chain){ .is_reduction = is_reduction(code, ring, count) };
	for (size_t i = 0; i < count; i++)
		first = ring[i]->code->address < ring[first]->code->address ? i : first;
	for (size_t i = 0; i < count; i++) {
		const struct study_instruction *step = ring[(first + i) % count];
		const struct study_instruction *before = ring[(first + i + count - 1) % count];
		bool is_forwarded = store_before(code->study, step) == before;

		chain->cycles += (double)step->chain_link.value / STUDY_CYCLE_PARTS;
		chain->through_memory |= is_forwarded;
		chain->stalls_forwarding |=
			is_forwarded && 2 * step->stalled_forwards > step->forwards;
		chain->is_float |= step->is_float;
		if (!step->piece || step->piece->object != code->members[0]->piece->object)
			continue;
		if (chain->step_count < MODEL_CHAIN_STEPS)
			chain->steps[chain->step_count] = clues_instruction(step);
		chain->step_count++;
	}
}

/* Which of a loop's instructions each one waits for, directly or not. */
struct reach {
	const struct study_code *code;
	uint64_t bits[LARGEST_LOOP][LARGEST_LOOP / 64];
};

static bool reaches(const struct reach *reach, size_t from, size_t to)
{
	return reach->bits[from][to / 64] >> to % 64 & 1;
}

static void find_reach(struct reach *reach)
{
	const struct study_code *code = reach->code;

	for (size_t from = 0; from < code->count; from++) {
		const struct study_instruction *producers[STORE_PRODUCER + 1];

		for (size_t i = 0; i < STORE_PRODUCER; i++)
			producers[i] =
				study_elected(code->study, &code->members[from]->producers[i]);
		producers[STORE_PRODUCER] = store_before(code->study, code->members[from]);
		for (size_t to = 0; to < code->count; to++)
			if (contains(producers, ARRAY_LENGTH(producers), code->members[to]))
				reach->bits[from][to / 64] |= UINT64_C(1) << to % 64;
	}
	for (size_t over = 0; over < code->count; over++)
		for (size_t from = 0; from < code->count; from++)
			for (size_t i = 0; reaches(reach, from, over) && i < LARGEST_LOOP / 64; i++)
				reach->bits[from][i] |= reach->bits[over][i];
}

/* A counter or a pointer: it only adds what doesn't change, and may be kept in memory. */
static bool is_induction(const struct reach *reach, size_t index)
{
	for (size_t i = 0; i < reach->code->count; i++) {
		const struct study_instruction *step = reach->code->members[i];

		if (reaches(reach, index, i) &&
		    ((step->role != ROLE_STEP && step->role != ROLE_MOVE) || step->is_locked ||
		     (step->accesses.count && !stays_put(step))))
			return false;
	}
	return true;
}

enum model_independence chains_judge_iterations(const struct study_code *code,
						const struct study_instruction **carried)
{
	enum model_independence verdict = MODEL_INDEPENDENT;
	struct reach *reach;

	if (code->count > LARGEST_LOOP)
		return MODEL_INDEPENDENCE_UNKNOWN;
	reach = memory_alloc(1, sizeof(*reach));
	reach->code = code;
	find_reach(reach);
	for (size_t i = 0; i < code->count && verdict != MODEL_DEPENDENT; i++) {
		const struct study_instruction *ring[LARGEST_LOOP];
		size_t count = 0;

		if (!reaches(reach, i, i) || is_induction(reach, i))
			continue;
		for (size_t j = 0; j < code->count; j++)
			if (reaches(reach, i, j) && reaches(reach, j, i))
				ring[count++] = code->members[j];
		*carried = code->members[i];
		verdict = is_reduction(code, ring, count) ? MODEL_INDEPENDENT_BUT_SUM :
							    MODEL_DEPENDENT;
	}
	free(reach);
	return verdict;
}

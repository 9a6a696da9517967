#include "assay/causes/chains.h"

#include <math.h>
#include <stdlib.h>

#include "assay/causes/clues.h"
#include "base/memory.h"

#define SAMPLE_STEPS 1000
#define SAMPLED_ONE_IN 4
#define LONGEST_CHAIN 256
#define FEWEST_RESTARTS 3
#define FORWARDED_ONE_IN 100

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

bool chains_stays_put(const struct study_instruction *instruction)
{
	return !instruction->accesses.stride.value && instruction->accesses.strided;
}

const struct study_instruction *chains_store_before(const struct study *study,
						    const struct study_instruction *load)
{
	return load->forwards * FORWARDED_ONE_IN > load->runs ?
		       &study->instructions[load->producers[STUDY_STORE_PRODUCER].value] :
		       NULL;
}

bool chains_contains(const struct study_instruction *const *list, size_t count,
		     const struct study_instruction *instruction)
{
	for (size_t i = 0; i < count; i++)
		if (list[i] == instruction)
			return true;
	return false;
}

/* A minimum or a maximum: a comparison, and a conditional move between the same two registers. */
static bool is_selection(const struct study_instruction *const *ring, size_t count)
{
	return count == 2 && (ring[0]->role == ROLE_COMPARE) != (ring[1]->role == ROLE_COMPARE) &&
	       !((ring[0]->reads ^ ring[1]->reads) & ~X86_FLAG_PLACES) && !ring[0]->loads &&
	       !ring[1]->loads && (ring[0]->reads | ring[1]->reads) & X86_FLAG_PLACES;
}

bool chains_is_reduction(const struct study_code *code, const struct study_instruction *const *ring,
			 size_t count)
{
	const struct study_instruction *fold = is_selection(ring, count) ? ring[0] : NULL;

	for (size_t i = 0; i < count; i++) {
		const struct study_instruction *step = ring[i];

		if ((step->stores && !chains_stays_put(step)) || step->is_locked)
			return false;
		for (size_t j = 0; j < STUDY_STORE_PRODUCER; j++)
			if ((j >= STUDY_VALUE_LINKS || step->factor_links >> j & 1) &&
			    chains_contains(ring, count,
					    study_elected(code->study, &step->producers[j])))
				return false;
		if (step->role == ROLE_MOVE || is_selection(ring, count))
			continue;
		if (!step->fold || (fold && fold->fold != step->fold))
			return false;
		fold = step;
	}
	for (size_t i = 0; i < code->count; i++) {
		const struct study_instruction *member = code->members[i];

		if (chains_contains(ring, count, member) ||
		    (member->stores && chains_stays_put(member)))
			continue;
		for (size_t j = 0; j < STUDY_STORE_PRODUCER; j++)
			if (chains_contains(ring, count,
					    study_elected(code->study, &member->producers[j])))
				return false;
	}
	return fold;
}

static const struct study_instruction *slowest_link(const struct study_code *code)
{
	const struct study_instruction *slowest = code->members[0];

	for (size_t i = 0; i < code->count; i++)
		if (code->members[i]->chain_cycles > slowest->chain_cycles)
			slowest = code->members[i];
	return slowest;
}

/* A ring that takes a small part of the code's chains is not what holds it back. */
static bool is_most_of_chains(const struct study_code *code,
			      const struct study_instruction *const *ring, size_t count)
{
	double inside = 0, all = 0;

	for (size_t i = 0; i < code->count; i++) {
		all += code->members[i]->chain_cycles;
		inside += chains_contains(ring, count, code->members[i]) ?
				  code->members[i]->chain_cycles :
				  0;
	}
	return 2 * inside > all;
}

/* Goes backwards from the instruction that adds most, until one comes up again. */
static size_t find_ring(const struct study_code *code, const struct study_instruction **ring)
{
	const struct study_instruction *path[LONGEST_CHAIN], *at = slowest_link(code);
	size_t length = 0, count = 0;

	for (; at && length < LONGEST_CHAIN && !chains_contains(path, length, at);
	     at = study_elected(code->study, &at->chain_producer))
		path[length++] = at;
	while (at && length-- > 0) {
		ring[count++] = path[length];
		if (path[length] == at)
			return is_most_of_chains(code, ring, count) ? count : 0;
	}
	return 0;
}

/* Whether a link of a sum sometimes starts from another value, or from another place in memory. */
static bool restarts(const struct study_instruction *link)
{
	for (size_t i = 0; i < STUDY_VALUE_LINKS; i++)
		if (link->producers[i].lead &&
		    link->producers[i].lead + FEWEST_RESTARTS < link->runs)
			return true;
	return link->stores && link->accesses.outer_step.lead;
}

static void mark_parts(const struct study_code *code)
{
	const struct study_instruction *ring[LONGEST_CHAIN];
	size_t count = find_ring(code, ring);
	enum study_part sum = chains_is_reduction(code, ring, count) ? PART_SUM : PART_WORK;

	for (size_t i = 0; sum && i < count; i++)
		sum = restarts(ring[i]) ? PART_RESTARTED_SUM : sum;
	for (size_t i = 0; i < code->count; i++) {
		struct study_instruction *member = code->members[i];

		if (member->is_counter || member->ends_iteration)
			member->part = PART_LOOPING;
		else if (chains_contains(ring, count, member))
			member->part = sum;
	}
}

void chains_follow(struct study *study)
{
	const struct map_slot *slot;

	for (size_t at = study->start; at + SAMPLE_STEPS <= study->end;
	     at += SAMPLED_ONE_IN * SAMPLE_STEPS)
		follow_sample(study, at);
	for (size_t cursor = 0; (slot = map_next(&study->codes, &cursor));)
		mark_parts(slot->value);
}

/* The lowest that lies in the code itself, where the evidence is said to be. */
static size_t first_link(const struct study_code *code, const struct study_instruction *const *ring,
			 size_t count)
{
	size_t first = 0;

	for (size_t i = 0; i < count; i++)
		if (study_code_holds(code, ring[i]) &&
		    (!study_code_holds(code, ring[first]) ||
		     ring[i]->code->address < ring[first]->code->address))
			first = i;
	return first;
}

void chains_describe_longest(const struct study_code *code, struct model_chain *chain)
{
	const struct study_instruction *ring[LONGEST_CHAIN];
	size_t count = find_ring(code, ring), first = first_link(code, ring, count);

	*chain = (struct model_chain){ .is_reduction = chains_is_reduction(code, ring, count) };
	if (slowest_link(code)->chain_cycles > 0)
		chain->slowest = clues_instruction(slowest_link(code));
	for (size_t i = 0; i < count; i++) {
		const struct study_instruction *step = ring[(first + i) % count];
		const struct study_instruction *before = ring[(first + i + count - 1) % count];
		bool is_forwarded = chains_store_before(code->study, step) == before;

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

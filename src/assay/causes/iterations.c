#include "assay/causes/iterations.h"

#include <math.h>
#include <stdlib.h>

#include "assay/causes/chains.h"
#include "base/memory.h"

#define LARGEST_LOOP 512 /* instructions, for which all chains are sought */
#define FEWEST_ITERATIONS 4

static const struct counts_loop *loop_of(const struct study_instruction *instruction)
{
	return instruction->piece ? instruction->piece->loop : NULL;
}

/* The positions of the steps from which the present run of a loop, and its iteration, began. */
struct walk {
	struct study *study;
	size_t run, iteration;
};

static void note_link(const struct walk *walk, size_t position, unsigned link)
{
	if (link && position - link >= walk->run && position - link < walk->iteration)
		walk->study->instructions[study_step_at(walk->study, position - link)->number]
			.carries = true;
}

/* Its comparison is part of the test. */
static void note_test(struct study *study, size_t position)
{
	const struct study_step *step = study_step_at(study, position);
	struct study_instruction *before = &study->instructions[(step - step->values[0])->number];

	study->instructions[step->number].ends_iteration = true;
	before->ends_iteration |= before->role == ROLE_COMPARE && !before->loads;
}

void iterations_follow(struct study *study)
{
	struct walk walk = { study, study->start, study->start };

	for (size_t i = study->start, next; i < study->end; i = next) {
		struct study_instruction *instruction = study_instruction_at(study, i), *following;
		const struct study_step *step = study_step_at(study, i);

		next = study_next(study, i);
		following = study_instruction_at(study, next);
		for (size_t j = 0; j < STUDY_VALUE_LINKS; j++)
			note_link(&walk, i, step->values[j]);
		for (size_t j = 0; j < STUDY_ADDRESS_LINKS; j++)
			note_link(&walk, i, step->addresses[j]);
		note_link(&walk, i, step->store);
		if (loop_of(following) != loop_of(instruction)) {
			instruction->exits += instruction->flow != STUDY_FLOW_CALL;
			walk.run = walk.iteration = next;
		} else if (loop_of(instruction) &&
			   following->offset == loop_of(instruction)->offset) {
			walk.iteration = next;
			if (instruction->flow == STUDY_FLOW_BRANCH && !instruction->has_short_arms)
				note_test(study, i);
		}
	}
}

double iterations_in_a_run(const struct study_code *code)
{
	double exits = 0;

	for (size_t i = 0; i < code->count; i++)
		exits += code->members[i]->exits;
	return exits ? study_code_runs(code) / exits : INFINITY;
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
		const struct study_instruction *producers[STUDY_STORE_PRODUCER + 1];

		for (size_t i = 0; i < STUDY_STORE_PRODUCER; i++)
			producers[i] =
				study_elected(code->study, &code->members[from]->producers[i]);
		producers[STUDY_STORE_PRODUCER] =
			chains_store_before(code->study, code->members[from]);
		for (size_t to = 0; to < code->count; to++)
			if (chains_contains(producers, ARRAY_LENGTH(producers), code->members[to]))
				reach->bits[from][to / 64] |= UINT64_C(1) << to % 64;
	}
	for (size_t over = 0; over < code->count; over++)
		for (size_t from = 0; from < code->count; from++)
			for (size_t i = 0; reaches(reach, from, over) && i < LARGEST_LOOP / 64; i++)
				reach->bits[from][i] |= reach->bits[over][i];
}

/* A counter, a pointer or a test of one: it only adds what doesn't change, and may be kept in
 * memory. */
static bool is_induction(const struct reach *reach, size_t index)
{
	for (size_t i = 0; i < reach->code->count; i++) {
		const struct study_instruction *step = reach->code->members[i];

		if (reaches(reach, index, i) &&
		    ((step->role != ROLE_STEP && step->role != ROLE_MOVE &&
		      step->role != ROLE_COMPARE) ||
		     step->is_locked || (step->accesses.count && !chains_stays_put(step))))
			return false;
	}
	return true;
}

/* Every path counts here, not only the usual one. And a loop that ends on what it has loaded, as a
 * search does, needs each iteration to know whether there is a next. */
static bool is_only_counted(const struct reach *reach, const bool *is_summed)
{
	for (size_t i = 0; i < reach->code->count; i++) {
		const struct study_instruction *member = reach->code->members[i];

		if (member->carries && !is_summed[i] &&
		    !(reaches(reach, i, i) && is_induction(reach, i)) &&
		    !(member->role == ROLE_MOVE && is_induction(reach, i)))
			return false;
		if ((member->exits || member->ends_iteration) && !is_induction(reach, i))
			return false;
	}
	return true;
}

static enum model_independence judge_rings(const struct reach *reach, bool *is_summed,
					   const struct study_instruction **carried)
{
	const struct study_code *code = reach->code;
	enum model_independence verdict = MODEL_INDEPENDENT;

	for (size_t i = 0; i < code->count && verdict != MODEL_DEPENDENT; i++) {
		const struct study_instruction *ring[LARGEST_LOOP];
		size_t count = 0;

		if (!reaches(reach, i, i) || is_induction(reach, i))
			continue;
		for (size_t j = 0; j < code->count; j++)
			if (reaches(reach, i, j) && reaches(reach, j, i))
				ring[count++] = code->members[j];
		*carried = code->members[i];
		is_summed[i] = chains_is_reduction(code, ring, count);
		verdict = is_summed[i] ? MODEL_INDEPENDENT_BUT_SUM : MODEL_DEPENDENT;
	}
	return verdict;
}

enum model_independence iterations_judge(const struct study_code *code,
					 const struct study_instruction **carried)
{
	bool is_summed[LARGEST_LOOP] = { 0 };
	enum model_independence verdict;
	struct reach *reach;

	if (code->count > LARGEST_LOOP || study_code_runs(code) < FEWEST_ITERATIONS)
		return MODEL_INDEPENDENCE_UNKNOWN;
	reach = memory_alloc(1, sizeof(*reach));
	reach->code = code;
	find_reach(reach);
	verdict = judge_rings(reach, is_summed, carried);
	if (verdict != MODEL_DEPENDENT &&
	    (iterations_in_a_run(code) < 2 || !is_only_counted(reach, is_summed)))
		verdict = MODEL_INDEPENDENCE_UNKNOWN;
	free(reach);
	return verdict;
}

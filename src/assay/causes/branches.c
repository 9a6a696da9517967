#include "assay/causes/branches.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"

#define TABLES 6
#define HISTORY 256 /* taken branches */
#define TARGET_TABLE 2
#define STRONGEST 3
#define MOST_USEFUL 3
#define HISTORY_BASE 3
#define BRIEF_PASSES 3

#define ARM_STEPS 10
#define OFTEN_MISSED_ONE_IN 20

static const unsigned history_lengths[TABLES] = { 4, 8, 16, 32, 64, 128 };

struct entry {
	uint16_t tag;
	int8_t counter; /* taken if it is not negative */
	uint8_t usefulness;
};

/* What is kept for each instruction. */
struct site {
	int8_t counter;
	bool has_many_targets;
	uint64_t target;
	size_t last_positions[2]; /* after it was not taken, and taken */
};

struct predictor {
	size_t entry_count; /* in each table; a power of two */
	struct entry *entries;
	uint64_t *targets[2]; /* of indirect branches, by a long history and a short one */
	struct site *sites;
	uint64_t hashes[TABLES]; /* of the last `history_lengths` taken branches */
	uint64_t weights[TABLES];
	uint64_t history[HISTORY];
	size_t taken_count;
};

static uint64_t hash_for(const struct predictor *predictor, size_t table, uint64_t address)
{
	return (predictor->hashes[table] ^ address * STUDY_HASH_FACTOR >> 7) * STUDY_HASH_FACTOR;
}

static size_t index_for(const struct predictor *predictor, uint64_t hash)
{
	return hash >> 44 & (predictor->entry_count - 1);
}

static void remember(struct predictor *predictor, uint64_t from, uint64_t to)
{
	uint64_t value = (from * 31 + to) * STUDY_HASH_FACTOR;

	value ^= value >> 29;
	for (size_t i = 0; i < TABLES; i++) {
		uint64_t oldest =
			predictor->history[(predictor->taken_count - history_lengths[i]) % HISTORY];

		predictor->hashes[i] = predictor->hashes[i] * HISTORY_BASE + value -
				       oldest * predictor->weights[i];
	}
	predictor->history[predictor->taken_count++ % HISTORY] = value;
}

static void train(int8_t *counter, bool is_taken)
{
	*counter = (int8_t)(is_taken ? MIN(*counter + 1, STRONGEST) :
				       MAX(*counter - 1, -STRONGEST - 1));
}

/* In the first of the tables from `first` on that has room, or else they all age. */
static void allocate(struct entry *const *entries, const uint16_t *tags, size_t first,
		     bool is_taken)
{
	for (size_t i = first; i < TABLES; i++)
		if (!entries[i]->usefulness) {
			*entries[i] = (struct entry){ tags[i], is_taken ? 0 : -1, 0 };
			return;
		}
	for (size_t i = first; i < TABLES; i++)
		entries[i]->usefulness--;
}

static bool misses_direction(struct predictor *predictor, struct site *site, uint64_t address,
			     bool is_taken)
{
	int8_t *longest = &site->counter, *second = &site->counter;
	struct entry *entries[TABLES], *provider = NULL;
	bool is_new, own, other;
	uint16_t tags[TABLES];
	size_t next_table = 0;

	for (size_t i = 0; i < TABLES; i++) {
		uint64_t hash = hash_for(predictor, i, address);

		entries[i] =
			&predictor
				 ->entries[i * predictor->entry_count + index_for(predictor, hash)];
		tags[i] = (uint16_t)(hash >> 28) | 1;
		if (entries[i]->tag == tags[i]) {
			provider = entries[i];
			second = longest;
			longest = &provider->counter;
			next_table = i + 1;
		}
	}
	own = *longest >= 0;
	other = *second >= 0;
	is_new = provider && !provider->usefulness && (*longest == 0 || *longest == -1);
	if (provider && own != other)
		provider->usefulness = own == is_taken ?
					       MIN(provider->usefulness + 1, MOST_USEFUL) :
					       MAX(provider->usefulness - 1, 0);
	train(longest, is_taken);
	if (is_new)
		train(second, is_taken);
	if ((is_new ? other : own) == is_taken)
		return false;
	if (own != is_taken)
		allocate(entries, tags, next_table, is_taken);
	return true;
}

static bool misses_target(struct predictor *predictor, struct site *site, uint64_t address,
			  uint64_t target)
{
	uint64_t hash = hash_for(predictor, TARGET_TABLE, address);
	uint64_t *by_long = &predictor->targets[0][index_for(predictor, hash)];
	uint64_t *by_short =
		&predictor->targets[1][index_for(predictor, hash_for(predictor, 0, address))];
	uint64_t tag = hash >> 28 << TRACE_NUMBER_SHIFT;
	uint64_t guess = (*by_long ^ tag) >> TRACE_NUMBER_SHIFT ? *by_short : *by_long ^ tag;

	if (!site->has_many_targets)
		guess = site->target ?: target;
	site->has_many_targets |= guess != target;
	site->target = target;
	if (site->has_many_targets) {
		*by_long = tag | target;
		*by_short = target;
	}
	return guess != target;
}

static void predict(struct predictor *predictor, struct study *study, bool marks)
{
	for (size_t i = 0, next; i < study->end; i = next) {
		struct study_instruction *instruction = study_instruction_at(study, i);
		struct site *site = &predictor->sites[instruction - study->instructions];
		uint64_t address = instruction->code->address, target;
		bool is_taken, is_missed = false;

		next = study_next(study, i);
		if (!instruction->flow)
			continue;
		target = study_instruction_at(study, next)->code->address;
		is_taken = target != study_end_of(instruction);
		site->last_positions[is_taken] = next;
		if (instruction->flow == STUDY_FLOW_BRANCH)
			is_missed = misses_direction(predictor, site, address, is_taken);
		else if (instruction->is_indirect)
			is_missed = misses_target(predictor, site, address, target);
		if (is_taken)
			remember(predictor, address, target);
		if (is_missed && marks && i >= study->start) {
			study_step_at(study, i)->is_mispredicted = true;
			instruction->mispredictions++;
			study_instruction_at(study, next)->restarts++;
			study_vote(&study_instruction_at(study, next)->restarted_by,
				   instruction - study->instructions);
		}
	}
}

/* The instructions from `position` on, up to the first that no select could stand for. */
static size_t read_arm(const struct study *study, size_t position, struct study_instruction **arm)
{
	size_t count = 0;

	for (; count < ARM_STEPS && position < study->end; position = study_next(study, position)) {
		struct study_instruction *instruction = study_instruction_at(study, position);

		arm[count++] = instruction;
		if ((instruction->flow && instruction->flow != STUDY_FLOW_JUMP) ||
		    instruction->is_indirect || instruction->role == ROLE_DIVIDE ||
		    instruction->is_locked)
			break;
	}
	return count;
}

static bool is_same(const struct study_instruction *first, const struct study_instruction *second)
{
	return first->code->length == second->code->length &&
	       !memcmp(first->code->bytes, second->code->bytes, first->code->length);
}

struct arms {
	struct study_instruction *steps[2][ARM_STEPS];
	size_t counts[2];
};

/* Cuts them off where they meet. A compiler may instead give each its own copy of the loop's end.
 */
static bool meet(struct arms *arms)
{
	struct study_instruction **ends[2] = { arms->steps[0] + arms->counts[0],
					       arms->steps[1] + arms->counts[1] };

	for (size_t i = 0; i < arms->counts[0]; i++)
		for (size_t j = 0; j < arms->counts[1]; j++)
			if (arms->steps[0][i] == arms->steps[1][j]) {
				arms->counts[0] = i;
				arms->counts[1] = j;
				return true;
			}
	return arms->counts[0] > 1 && arms->counts[1] > 1 &&
	       ends[0][-1]->flow == STUDY_FLOW_BRANCH && ends[1][-1]->flow == STUDY_FLOW_BRANCH &&
	       ends[0][-2]->role == ROLE_COMPARE && is_same(ends[0][-2], ends[1][-2]);
}

static bool has_twin(const struct arms *arms, int way, const struct study_instruction *instruction)
{
	for (size_t i = 0; i < arms->counts[!way]; i++)
		if (is_same(instruction, arms->steps[!way][i]))
			return true;
	return instruction->flow;
}

static void find_arms(const struct study *study, const struct site *site,
		      struct study_instruction *branch)
{
	struct arms arms;

	for (int way = 0; way < 2; way++)
		arms.counts[way] =
			site->last_positions[way] ?
				read_arm(study, site->last_positions[way], arms.steps[way]) :
				0;
	if (!meet(&arms))
		return;
	branch->has_short_arms = true;
	for (int way = 0; way < 2; way++)
		for (size_t i = 0; i < arms.counts[way]; i++) {
			struct study_instruction *step = arms.steps[way][i];

			step->is_in_arm = true;
			if (has_twin(&arms, way, step)) {
				step->is_twin = way;
				continue;
			}
			branch->arm_writes |= step->writes & ~X86_FLAG_PLACES;
			branch->arms_compute |= step->role != ROLE_MOVE;
		}
}

void branches_predict(struct study *study)
{
	size_t count = study->machine->predictor_entries;
	struct predictor predictor = {
		.entry_count = count,
		.entries = memory_alloc(TABLES * count, sizeof(*predictor.entries)),
		.targets = { memory_alloc(count, sizeof(uint64_t)),
			     memory_alloc(count, sizeof(uint64_t)) },
		.sites = memory_alloc(study->trace->instruction_count, sizeof(*predictor.sites)),
	};

	for (size_t i = 0; i < TABLES; i++) {
		predictor.weights[i] = 1;
		for (unsigned j = 0; j < history_lengths[i]; j++)
			predictor.weights[i] *= HISTORY_BASE;
	}
	for (int pass = study->is_brief ? BRIEF_PASSES : 1; pass > 0; pass--)
		predict(&predictor, study, pass == 1);
	for (size_t i = 0; i < study->trace->instruction_count; i++) {
		struct study_instruction *instruction = &study->instructions[i];

		if (instruction->flow == STUDY_FLOW_BRANCH &&
		    instruction->mispredictions * OFTEN_MISSED_ONE_IN > instruction->runs)
			find_arms(study, &predictor.sites[i], instruction);
	}
	free(predictor.entries);
	free(predictor.targets[0]);
	free(predictor.targets[1]);
	free(predictor.sites);
}

#include "assay/causes/simulate.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <xmmintrin.h>

#include "base/memory.h"

#define QUADS (SIMULATE_LANES / 4)
#define FOR_QUADS _Pragma("GCC unroll 8") for (size_t q = 0; q < QUADS; q++)

#define PREFETCH_LEAD_CYCLES 300 /* by which prefetchers and the store buffer run ahead */
#define MULTIPLY_CYCLES 4	 /* in a division's place */
#define RESOLVING_CYCLES 2	 /* that the measured penalty includes, and a step's time too */
#define CHANGED_STALL_SCALE 1.3
#define LEAST_PENALTY_SCALE 0.5
#define MOST_PENALTY_SCALE 2.0

/* Lines that clash can cost tens of times as much as others from their level, where they also
 * alias one another's stores or ways. Nothing else is that far from the machine's usual. */
#define CLASH_SCALE_POWER 3
#define SPARSE_LINE_SHARE 0.125

_Static_assert(SIMULATE_LANES % 4 == 0, "the lanes must fill whole vectors");

/* A time, or a factor, under each setting. */
union lanes {
	__m128 quads[QUADS];
	float each[SIMULATE_LANES];
};

struct miss_cost {
	union lanes latency, gap;
};

struct core {
	const struct machine *machine;
	const struct simulate_setting *settings;
	union lanes issue[PART_COUNT], chains[PART_COUNT];
	union lanes divider[2], multiplier[2]; /* for a divisor that changes, and for a fixed one */
	union lanes fetching, atomics, branches, selects, penalty;

	union lanes issued, retired, bus_free, divider_free, lock_free;
	union lanes done[STUDY_HISTORY], retirements[STUDY_HISTORY];
	size_t position;

	bool is_known[STUDY_ACCESS_KEYS];
	struct miss_cost costs[STUDY_ACCESS_KEYS];
};

static void set_parts(struct core *core, size_t lane, unsigned with, float issue, float chains)
{
	float split = with & SIMULATE_ONE_ACCUMULATOR ? 1 : 1.0F / STUDY_ACCUMULATORS;

	for (enum study_part part = 0; part < PART_COUNT; part++) {
		core->issue[part].each[lane] = part == PART_LOOPING ? issue * split : issue;
		core->chains[part].each[lane] = part >= PART_SUM ? chains * split : chains;
	}
	if (!(with & SIMULATE_LOOP_ORDER))
		core->chains[PART_RESTARTED_SUM].each[lane] = 0;
}

static void set_factors(struct core *core)
{
	for (size_t i = 0; i < SIMULATE_LANES; i++) {
		const struct simulate_setting *setting = &core->settings[i];
		unsigned with = ~setting->without;
		float scale = (float)setting->latency_scale;

		set_parts(core, i, with, with & SIMULATE_ISSUE ? (float)setting->issue_cycles : 0,
			  with & SIMULATE_CHAINS ? scale : 0);
		core->fetching.each[i] = with & SIMULATE_ISSUE && with & SIMULATE_FETCHING ?
						 (float)setting->stall_scale :
						 0;
		for (int is_fixed = 0; is_fixed < 2; is_fixed++) {
			bool divides = with & SIMULATE_DIVIDER &&
				       (!is_fixed || with & SIMULATE_FIXED_DIVISORS);

			core->divider[is_fixed].each[i] = divides ? scale : 0;
			core->multiplier[is_fixed].each[i] = divides ? 0 : 1;
		}
		core->atomics.each[i] = with & SIMULATE_ATOMICS ? scale : 0;
		core->branches.each[i] = with & SIMULATE_BRANCHES ? 1 : 0;
		core->selects.each[i] = with & SIMULATE_SHORT_BRANCHES ? 0 : 1;
		core->penalty.each[i] =
			(float)(fmin(fmax(setting->stall_scale, LEAST_PENALTY_SCALE),
				     MOST_PENALTY_SCALE) *
				(core->machine->misprediction_cycles - RESOLVING_CYCLES));
	}
}

/* A miss that a change turns into another kind costs what the machine's usual one does. */
static double scale_of(const struct simulate_setting *setting, union study_access access,
		       bool is_gone)
{
	bool clashes = access.padded_level < access.level;

	if (is_gone || (clashes && setting->without & SIMULATE_CLASHES))
		return 1;
	if (setting->without & SIMULATE_CLASHES)
		return fmin(setting->stall_scale, CHANGED_STALL_SCALE);
	if (clashes && setting->stall_scale > 1)
		return pow(setting->stall_scale, CLASH_SCALE_POWER);
	return setting->stall_scale;
}

static void cost_miss(const struct machine *machine, const struct simulate_setting *setting,
		      union study_access access, float *latency, float *gap)
{
	unsigned with = ~setting->without;
	unsigned level = with & SIMULATE_CLASHES ? access.level : access.padded_level;
	const struct machine_memory *memory = &machine->memory[level ? level - 1 : 0];
	double walk = !access.walks_pages	 ? 0 :
		      with & SIMULATE_PAGE_WALKS ? machine->page_walk_cycles :
						   machine->huge_page_walk_cycles;
	double wait = access.is_prefetched ? 0 : memory->latency + walk;
	/* As many walks are in flight as misses. */
	double apart = access.is_prefetched ?
			       memory->stream_gap :
			       (access.is_strided ? memory->strided_gap : memory->scattered_gap) *
				       wait / memory->latency;
	bool is_gone = !(with & SIMULATE_CHAINED_MISSES << access.kind);
	double scale = scale_of(setting, access, is_gone);

	if (is_gone) {
		wait = 0;
		if (access.kind == MISS_SCATTERED)
			apart = memory->stream_gap * (access.is_sparse ? SPARSE_LINE_SHARE : 1);
		else if (access.kind == MISS_STREAMED)
			apart = 0;
	}
	/* The ratio is that of a load and a store together. */
	if (!(with & SIMULATE_WRITE_ALLOCATION) && access.only_stores &&
	    access.kind == MISS_STREAMED && level == 1 + MACHINE_DRAM)
		apart *= fmax(0, 2 * machine->non_temporal_ratio - 1);
	if (!level || !(with & SIMULATE_MEMORY) ||
	    (access.kind == MISS_SCATTERED && !(with & SIMULATE_LOOP_ORDER)))
		wait = apart = 0;
	*latency = (float)(wait * scale);
	*gap = (float)(apart * scale);
}

static const struct miss_cost *cost_of(struct core *core, union study_access access)
{
	struct miss_cost *cost = &core->costs[access.key];

	for (size_t i = 0; !core->is_known[access.key] && i < SIMULATE_LANES; i++)
		cost_miss(core->machine, &core->settings[i], access, &cost->latency.each[i],
			  &cost->gap.each[i]);
	core->is_known[access.key] = true;
	return cost;
}

static inline const union lanes *earlier(const struct core *core, unsigned link)
{
	return &core->done[(core->position - link) % STUDY_HISTORY];
}

static inline void wait_for(union lanes *time, const union lanes *other)
{
	FOR_QUADS time->quads[q] = _mm_max_ps(time->quads[q], other->quads[q]);
}

static inline void add(union lanes *time, const union lanes *factors, double cycles)
{
	FOR_QUADS time->quads[q] += factors->quads[q] * (float)cycles;
}

static inline void wait_for_links(const struct core *core, union lanes *time, const uint16_t *links,
				  size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (links[i])
			wait_for(time, earlier(core, links[i]));
}

/* Lines come one `gap` after another. Nothing waits for a store's, until the buffer is full. */
static inline void wait_for_miss(struct core *core, const struct study_step *step,
				 union lanes *time)
{
	const struct miss_cost *cost = cost_of(core, step->access);
	float lead = step->access.is_prefetched ? PREFETCH_LEAD_CYCLES : 0;
	float slack = step->loads ? 0 : PREFETCH_LEAD_CYCLES;

	FOR_QUADS
	{
		__m128 turn = _mm_max_ps(core->bus_free.quads[q], core->issued.quads[q] - lead);
		__m128 is_missed = _mm_cmpgt_ps(cost->gap.quads[q], _mm_setzero_ps());

		core->bus_free.quads[q] = turn + cost->gap.quads[q];
		time->quads[q] = _mm_max_ps(time->quads[q], _mm_and_ps(is_missed, turn - slack));
		if (step->loads)
			time->quads[q] += cost->latency.quads[q];
	}
}

static inline void wait_for_memory(struct core *core, const struct study_step *step,
				   const struct study_instruction *instruction, union lanes *time)
{
	const struct machine *machine = core->machine;
	bool is_renamed = step->store && step->forward == FORWARD_RENAMED;

	if (!is_renamed)
		wait_for_links(core, time, step->addresses, STUDY_ADDRESS_LINKS);
	if (step->access.level)
		wait_for_miss(core, step, time);
	if (!step->loads)
		return;
	if (!is_renamed)
		add(time, &core->chains[PART_WORK],
		    instruction->is_vector ? machine->vector_load_cycles : machine->load_cycles);
	if (step->store) {
		union lanes forwarded = *earlier(core, step->store);

		add(&forwarded, &core->chains[instruction->part],
		    machine->forward_cycles[step->forward]);
		wait_for(time, &forwarded);
	} else if (step->fill) {
		wait_for(time, earlier(core, step->fill));
	}
}

/* Waits for a unit that serves one instruction at a time, in the lanes that have it. */
static inline void take_turn(const struct core *core, union lanes *free, const union lanes *factors,
			     double cycles, union lanes *time)
{
	wait_for(free, &core->issued);
	wait_for(time, free);
	add(free, factors, cycles);
}

static inline void execute(struct core *core, const struct study_instruction *instruction,
			   union lanes *time)
{
	if (instruction->role == ROLE_DIVIDE) {
		take_turn(core, &core->divider_free, &core->divider[instruction->has_fixed_divisor],
			  instruction->divider_cycles, time);
		FOR_QUADS time->quads[q] +=
			core->chains[PART_WORK].quads[q] *
			(instruction->latency_cycles -
			 core->multiplier[instruction->has_fixed_divisor].quads[q] *
				 (instruction->latency_cycles - MULTIPLY_CYCLES));
	} else if (instruction->is_locked) {
		take_turn(core, &core->lock_free, &core->atomics, core->machine->locked_cycles,
			  time);
	} else {
		add(time, &core->chains[instruction->part], instruction->latency_cycles);
	}
}

static inline void redirect(struct core *core, const struct study_instruction *instruction,
			    const union lanes *time)
{
	float is_short = instruction->has_short_arms ? 1 : 0;

	FOR_QUADS core->issued.quads[q] =
		_mm_max_ps(core->issued.quads[q],
			   (time->quads[q] + core->penalty.quads[q]) * core->branches.quads[q] *
				   (1.0F - core->selects.quads[q] * is_short));
}

static inline union lanes run_step(struct core *core, const struct study_step *step,
				   const struct study_instruction *instruction)
{
	union lanes time;

	if (!step->is_further || instruction->is_string)
		add(&core->issued, &core->issue[instruction->part], 1);
	/* The predictor leads the fetching ahead, unless it has just been wrong. */
	if (step->is_fetched)
		add(&core->issued, &core->fetching,
		    step[-1].is_mispredicted ? core->machine->memory[MACHINE_L2].latency :
					       core->machine->fetch_cycles);
	wait_for(&core->issued,
		 &core->retirements[(core->position - core->machine->window) % STUDY_HISTORY]);
	time = core->issued;
	if (step->loads || step->stores || step->access.level)
		wait_for_memory(core, step, instruction, &time);
	wait_for_links(core, &time, step->values, STUDY_VALUE_LINKS);
	if (step->guard) {
		FOR_QUADS time.quads[q] =
			_mm_max_ps(time.quads[q], (earlier(core, step->guard)->quads[q] + 1.0F) *
							  core->selects.quads[q]);
	}
	if (!step->is_further)
		execute(core, instruction, &time);
	if (step->is_mispredicted)
		redirect(core, instruction, &time);
	return time;
}

static void charge_instructions(struct study *study, const union lanes *spent, double charge)
{
	for (size_t i = 0; i < study->trace->instruction_count; i++)
		for (size_t lane = 0; study->instructions[i].runs && lane < SIMULATE_LANES; lane++)
			study->instructions[i].cycles[lane] += charge * spent[i].each[lane];
}

static void charge_miss(struct core *core, const struct study_step *step,
			struct study_instruction *instruction, double charge)
{
	const struct miss_cost *cost = cost_of(core, step->access);
	const union lanes *cycles = step->access.kind == MISS_CHAINED ? &cost->latency : &cost->gap;

	instruction->accesses.miss_cycles[step->access.kind][step->access.level - 1] +=
		charge * cycles->each[VARIANT_AS_IS];
}

void simulate(struct study *study, size_t start, size_t end,
	      const struct simulate_setting settings[SIMULATE_LANES], double charge,
	      double cycles[SIMULATE_LANES])
{
	static struct core core;
	union lanes *spent =
		memory_alloc(charge ? study->trace->instruction_count : 1, sizeof(*spent));

	memset(&core, 0, offsetof(struct core, costs));
	core.machine = study->machine;
	core.settings = settings;
	set_factors(&core);
	for (core.position = start; core.position < end; core.position++) {
		const struct study_step *step = study_step_at(study, core.position);
		struct study_instruction *instruction = &study->instructions[step->number];
		union lanes time = run_step(&core, step, instruction);

		core.done[core.position % STUDY_HISTORY] = time;
		wait_for(&time, &core.retired);
		if (charge) {
			FOR_QUADS spent[step->number].quads[q] +=
				time.quads[q] - core.retired.quads[q];
			if (step->access.level)
				charge_miss(&core, step, instruction, charge);
		}
		core.retirements[core.position % STUDY_HISTORY] = core.retired = time;
	}
	for (size_t lane = 0; lane < SIMULATE_LANES; lane++)
		cycles[lane] = core.retired.each[lane];
	if (charge)
		charge_instructions(study, spent, charge);
	free(spent);
}

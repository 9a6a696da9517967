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
	union lanes issue, chains, divider, plain_divider, atomics, branches, selects, penalty;

	union lanes issued, retired, bus_free, divider_free, lock_free;
	union lanes done[STUDY_HISTORY], retirements[STUDY_HISTORY];
	size_t position;

	bool is_known[STUDY_ACCESS_KEYS];
	struct miss_cost costs[STUDY_ACCESS_KEYS];
};

static void set_factors(struct core *core)
{
	for (size_t i = 0; i < SIMULATE_LANES; i++) {
		const struct simulate_setting *setting = &core->settings[i];
		unsigned with = ~setting->without;
		float scale = (float)setting->latency_scale;

		core->issue.each[i] = with & SIMULATE_ISSUE ? (float)setting->issue_cycles : 0;
		core->chains.each[i] = with & SIMULATE_CHAINS ? scale : 0;
		core->divider.each[i] = with & SIMULATE_DIVIDER ? scale : 0;
		core->plain_divider.each[i] = with & SIMULATE_DIVIDER ? 0 : 1;
		core->atomics.each[i] = with & SIMULATE_ATOMICS ? scale : 0;
		core->branches.each[i] = with & SIMULATE_BRANCHES ? 1 : 0;
		core->selects.each[i] = with & SIMULATE_SHORT_BRANCHES ? 0 : 1;
		core->penalty.each[i] =
			(float)(setting->stall_scale *
				(core->machine->misprediction_cycles - RESOLVING_CYCLES));
	}
}

static void cost_miss(const struct machine *machine, const struct simulate_setting *setting,
		      union study_access access, float *latency, float *gap)
{
	unsigned with = ~setting->without;
	unsigned level = with & SIMULATE_CLASHES ? access.level : access.padded_level;
	const struct machine_memory *memory = &machine->memory[level ? level - 1 : 0];
	double walk =
		access.walks_pages && with & SIMULATE_PAGE_WALKS ? machine->page_walk_cycles : 0;
	double wait = access.is_prefetched ? 0 : memory->latency + walk;
	/* As many walks are in flight as misses. */
	double apart = access.is_prefetched ? memory->stream_gap :
					      memory->scattered_gap * wait / memory->latency;
	bool is_gone = !(with & SIMULATE_CHAINED_MISSES << access.kind);
	double scale = setting->stall_scale;

	/* Whatever made this miss dearer than the machine's usual goes with the change. */
	if (is_gone || !(with & SIMULATE_CLASHES) ||
	    (access.walks_pages && !(with & SIMULATE_PAGE_WALKS)))
		scale = fmin(scale, CHANGED_STALL_SCALE);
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
	if (!level || !(with & SIMULATE_MEMORY))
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
		add(time, &core->chains,
		    instruction->is_vector ? machine->vector_load_cycles : machine->load_cycles);
	if (step->store) {
		union lanes forwarded = *earlier(core, step->store);

		add(&forwarded, &core->chains, machine->forward_cycles[step->forward]);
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
		take_turn(core, &core->divider_free, &core->divider, instruction->divider_cycles,
			  time);
		FOR_QUADS time->quads[q] +=
			core->chains.quads[q] *
			(instruction->latency_cycles -
			 core->plain_divider.quads[q] *
				 (instruction->latency_cycles - MULTIPLY_CYCLES));
	} else if (instruction->is_locked) {
		take_turn(core, &core->lock_free, &core->atomics, core->machine->locked_cycles,
			  time);
	} else {
		add(time, &core->chains, instruction->latency_cycles);
	}
}

/* In the lane that does without short branches, both of their arms are issued. */
static inline void redirect(struct core *core, const struct study_step *step,
			    const struct study_instruction *instruction, const union lanes *time)
{
	float is_short = instruction->arm_steps ? 1 : 0;

	FOR_QUADS
	{
		__m128 selects = core->selects.quads[q] * is_short;

		core->issued.quads[q] +=
			selects * core->issue.quads[q] * (float)instruction->arm_steps;
		if (step->is_mispredicted)
			core->issued.quads[q] =
				_mm_max_ps(core->issued.quads[q],
					   (time->quads[q] + core->penalty.quads[q]) *
						   core->branches.quads[q] * (1.0F - selects));
	}
}

static inline union lanes run_step(struct core *core, const struct study_step *step,
				   const struct study_instruction *instruction)
{
	union lanes time;

	if (!step->is_further || instruction->is_string)
		add(&core->issued, &core->issue, 1);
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
	if (step->is_mispredicted || instruction->arm_steps)
		redirect(core, step, instruction, &time);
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

/* One trace while it is studied: its instructions decoded, and what each stage has learnt of them
 * and of its modelled steps. docs/causes.md has the method. */
#pragma once

#include "assay/causes/machine.h"
#include "assay/causes/variants.h"
#include "base/map.h"
#include "platform/x86/effects.h"
#include "usage/counts/counts.h"
#include "usage/translate/trace/format.h"

#define STUDY_SEGMENTS 4
#define STUDY_VALUE_LINKS 4
#define STUDY_ADDRESS_LINKS 2
#define STUDY_STORE_PRODUCER (STUDY_VALUE_LINKS + STUDY_ADDRESS_LINKS)
#define STUDY_HISTORY 1024 /* steps; older results are ready on any core */
#define STUDY_CYCLE_PARTS 10
#define STUDY_NOBODY 0xffff
#define STUDY_MOSTLY 0.8     /* of the time, for something to be the rule */
#define STUDY_ACCUMULATORS 4 /* that a sum is split over */
#define STUDY_HASH_FACTOR UINT64_C(0x9e3779b97f4a7c15)

enum study_flow {
	STUDY_FLOW_ON,
	STUDY_FLOW_BRANCH,
	STUDY_FLOW_JUMP,
	STUDY_FLOW_CALL,
	STUDY_FLOW_RETURN
};

enum study_role {
	ROLE_OTHER,
	ROLE_MOVE,
	ROLE_STEP,    /* adds integers, as a counter or a pointer does */
	ROLE_COMPARE, /* writes only flags */
	ROLE_DIVIDE,  /* square roots too */
};

/* The operations whose order a reduction may change. */
enum study_fold { FOLD_NONE, FOLD_ADD, FOLD_MULTIPLY, FOLD_LEAST, FOLD_MOST, FOLD_XOR, FOLD_OR };

/* What a change to its loop would do to an instruction. */
enum study_part {
	PART_WORK,
	PART_LOOPING,	    /* a counter, or the loop's test: unrolling spares most of them */
	PART_SUM,	    /* a link of the loop's longest chain, which is a reduction */
	PART_RESTARTED_SUM, /* one that starts anew in each run of the loop, as a dot product does
			     */
	PART_COUNT,
};

/* The value that most of a series has, if any has (Boyer and Moore's vote). */
struct study_vote {
	int64_t value;
	uint32_t lead;
};

static inline void study_vote(struct study_vote *vote, int64_t value)
{
	if (!vote->lead)
		vote->value = value;
	vote->lead += vote->value == value ? 1 : -1;
}

/* The cause that a miss in L1 is charged to. */
enum study_miss { MISS_CHAINED, MISS_STREAMED, MISS_SCATTERED, MISS_KIND_COUNT };

/* What the modelled steps show of one instruction's accesses. */
struct study_accesses {
	uint32_t count;
	uint32_t misses[MISS_KIND_COUNT];
	uint32_t levels[MACHINE_LEVELS]; /* that served the misses */
	uint32_t clashes;		 /* misses that padding would make cheaper */
	uint32_t page_walks;
	uint32_t strided;	      /* as far from the last as that was from the one before */
	struct study_vote stride;     /* in bytes */
	struct study_vote outer_step; /* between the starts of two strided runs */
	uint64_t run_start;	      /* the address at which the last of those began, or 0 */
	uint64_t evicted_lines;	      /* that it brought into L1 */
	uint64_t used_bytes;	      /* of those */
	/* Before any overlap. */
	double miss_cycles[MISS_KIND_COUNT][MACHINE_LEVELS];
};

static inline double study_miss_cycles(const struct study_accesses *accesses, enum study_miss kind)
{
	const double *cycles = accesses->miss_cycles[kind];

	return cycles[MACHINE_L2] + cycles[MACHINE_L3] + cycles[MACHINE_DRAM];
}

struct study_instruction {
	const struct trace_instruction *code;
	uint64_t reads, writes, addresses; /* as x86_effects has them, less what costs no time */
	uint64_t registers;		   /* all that it uses */
	uint64_t target;		   /* of a direct branch */
	enum study_flow flow;
	enum study_role role;
	enum study_fold fold;
	uint8_t factor_links; /* a bit for each value link that is scaled before it is folded in */
	enum cpu_width width;
	uint8_t size_bytes; /* of one access */
	bool loads, stores;
	bool loads_then_stores; /* at two addresses */
	bool prefetches, is_non_temporal, is_locked, is_string, has_lanes;
	bool is_vector, is_float, is_packed, is_square_root, is_indirect;
	bool is_counter; /* of a loop, or a pointer that steps through it */
	bool is_entered; /* from elsewhere than the instruction before it */

	/* From places.h; NULL for code that was not counted. */
	const struct counts_piece *piece;
	uint64_t offset; /* in its object */

	/* From core_timing.h. */
	float latency_cycles;
	float divider_cycles; /* for which it holds the divider */
	bool has_fixed_divisor;

	/* In the modelled steps. */
	uint32_t runs, mispredictions, denormals;
	uint32_t restarts;		     /* at it, after a mispredicted branch */
	struct study_vote restarted_by;	     /* that branch's number */
	uint32_t forwards, stalled_forwards; /* loads that a recent store feeds */
	struct study_accesses accesses;

	/* Of a branch whose two ways meet again soon. */
	uint64_t arm_writes;
	bool has_short_arms;
	bool arms_compute; /* they do more than move values */
	bool is_in_arm;	   /* of such a branch */
	bool is_twin;	   /* the other arm has the same instruction */

	/* The numbers of the instructions that it usually waits for; the last is a store. */
	struct study_vote producers[STUDY_STORE_PRODUCER + 1];

	/* From iterations.h. */
	uint32_t exits; /* from its loop */
	bool ends_iteration;
	bool carries; /* a later iteration of its loop reads its result */

	/* From chains.h. */
	enum study_part part;
	double chain_cycles;
	struct study_vote chain_producer; /* in the longest chain */
	struct study_vote chain_link;	  /* what it adds to that, in STUDY_CYCLE_PARTS */

	/* From anchor.h. */
	double cycles[VARIANT_COUNT];
	double denormal_cycles, sharing_cycles; /* on top of each of those */
};

/* What a step meets in memory. */
union study_access {
	struct {
		uint16_t level : 2;	   /* 0 for a hit in L1, else a machine_level plus one */
		uint16_t padded_level : 2; /* the same if no cache sets clashed */
		uint16_t kind : 2;	   /* enum study_miss */
		uint16_t is_prefetched : 1;
		uint16_t walks_pages : 1;
		uint16_t is_sparse : 1; /* little of the line is used */
		uint16_t only_stores : 1;
		uint16_t is_first_use : 1;
		uint16_t is_strided : 1;
	};
	uint16_t key;
};
#define STUDY_ACCESS_KEYS 4096

enum study_forward { FORWARD_RENAMED, FORWARD_INTEGER, FORWARD_VECTOR, FORWARD_STALLED };

/* A word of the trace. Links count steps backwards to what it waits for, and are 0 for nothing. */
struct study_step {
	uint16_t number;
	uint16_t is_further : 1, loads : 1, stores : 1, is_taken : 1, is_mispredicted : 1;
	uint16_t is_fetched : 1; /* its code misses L1 */
	uint16_t forward : 2;	 /* enum study_forward, if there is a `store` */
	union study_access access;
	uint16_t values[STUDY_VALUE_LINKS];
	uint16_t addresses[STUDY_ADDRESS_LINKS];
	uint16_t store;
	uint16_t fill;	/* the miss that brings its line */
	uint16_t guard; /* the branch that a branch-free form would make it wait for */
};

/* How a replay is brought to a halt: see stops.h. */
struct study_stop {
	size_t position; /* of the first step that is not run; 0 if there is no such stop */
	uint64_t count;	 /* of passes of the site */
	unsigned site;	 /* an instruction's number */
	bool is_in_place;
	bool drops_compare;
	int counter; /* a register that the steps don't use, or -1 */
};

/* What the replays of a segment took. Each figure is 0 if it could not be had. */
struct study_replay {
	double cycles;		 /* with caches and predictors as the program has them */
	double flushed_cycles;	 /* the same without denormals, if there are some */
	double contended_cycles; /* the same beside threads that write its shared lines */
	double window_cycles;	 /* of its window, with nothing missed or denormal */
};

struct study_segment {
	size_t start, end;
	struct study_stop stop;
	struct study_stop window; /* its first steps, which fit in L1 */
	double issue_cycles;	  /* for an instruction, if none waits for another */
	struct study_replay replay;
};

/* The instructions of a study that lie in one loop, or in a function outside its loops. */
struct study_code {
	const struct study *study;
	struct study_instruction **members;
	size_t count;
};

struct study {
	const struct machine *machine;
	const struct trace *trace;
	const struct trace_line *lines;
	struct map instruction_by_address;
	struct study_instruction *instructions;
	char *maps;
	bool is_brief;	  /* too short to warm anything up, so its repetition has to */
	bool stays_in_l2; /* its lines are there before it starts */

	struct study_stop warm_up;
	struct study_segment segments[STUDY_SEGMENTS];
	size_t segment_count;
	size_t start, end;	  /* of the modelled steps */
	struct study_step *steps; /* for each of those */
	bool *is_cold;		  /* for each line: it comes from DRAM when it is first used */
	size_t cold_count;
	bool writes_back;     /* many of those are written, and so go back to DRAM */
	size_t code_bytes;    /* of the lines that its instructions lie in */
	struct map codes;     /* struct study_code, by study_key_of() */
	enum cpu_width width; /* of the widest instruction */
	double hertz;	      /* during the replays, or 0 */
};

/* Whether the counts of a trace agree with its size. */
bool study_can_open(const struct trace *trace, size_t size_bytes);

/* False if the trace is damaged. Release it in either case. */
bool study_open(struct study *study, const struct machine *machine, const struct trace *trace);
void study_release(struct study *study);

/* Sets out the modelled steps, once the segments are known. */
void study_lay_out(struct study *study);

/* Fills `codes`, after places.h. */
void study_group_codes(struct study *study);

void study_decode(const struct study_instruction *instruction, struct x86_instruction *decoded);

/* For a position that is not a further one's. */
static inline struct study_instruction *study_instruction_at(const struct study *study,
							     size_t position)
{
	return &study->instructions[trace_step_number(study->trace->steps[position])];
}

static inline bool study_is_further(const struct study *study, size_t position)
{
	return trace_step_number(study->trace->steps[position]) == TRACE_FURTHER;
}

/* The position of the next instruction's step; the step count if there is none. */
static inline size_t study_next(const struct study *study, size_t position)
{
	do
		position++;
	while (position < study->trace->step_count && study_is_further(study, position));
	return position;
}

/* The first step of the instruction that holds this one. */
static inline size_t study_whole(const struct study *study, size_t position)
{
	while (study_is_further(study, position))
		position--;
	return position;
}

static inline uint64_t study_address_at(const struct study *study, size_t position)
{
	return trace_step_address(study->trace->steps[position]);
}

static inline struct study_step *study_step_at(const struct study *study, size_t position)
{
	return &study->steps[position - study->start];
}

static inline uint64_t study_end_of(const struct study_instruction *instruction)
{
	return instruction->code->address + instruction->code->length;
}

/* A bit for each byte of its first line that an access covers. */
static inline uint64_t study_bytes_of(uint64_t address, unsigned size_bytes)
{
	return (size_bytes < TRACE_LINE_BYTES ? (UINT64_C(1) << size_bytes) - 1 : UINT64_MAX)
	       << address % TRACE_LINE_BYTES;
}

/* It stays at one address, or moves on by the same stride, nearly every time. */
bool study_is_steady(const struct study_accesses *accesses);
bool study_is_fixed(const struct study_accesses *accesses);

/* It strides over lines, and the next time round does the same just beside. */
bool study_walks_columns(const struct study_accesses *accesses);

/* Of each line that it brings into L1. */
double study_line_share(const struct study_accesses *accesses);

/* The most that one of them runs: for a loop, its iterations. */
double study_code_runs(const struct study_code *code);

static inline uint64_t study_key_of(const struct counts_piece *piece)
{
	return piece->loop ? (uintptr_t)piece->loop : (uintptr_t)piece->function;
}

static inline bool study_code_holds(const struct study_code *code,
				    const struct study_instruction *instruction)
{
	const struct counts_piece *own = code->members[0]->piece, *piece = instruction->piece;

	return piece && piece->function == own->function && piece->loop == own->loop;
}

/* The instruction that won the vote, or NULL. */
static inline const struct study_instruction *study_elected(const struct study *study,
							    const struct study_vote *vote)
{
	return vote->lead && vote->value != STUDY_NOBODY ? &study->instructions[vote->value] : NULL;
}

/* What the model of the CPU found in hot code: cycles by cause, and the evidence for each.
 * assay/causes fills it from traces, and never sees a measured time. docs/causes.md has the method.
 */
#pragma once

#include "usage/counts/counts.h"

enum cause {
	CAUSE_DEPENDENCY,
	CAUSE_THROUGHPUT,
	CAUSE_DIVIDER,
	CAUSE_DENORMALS,
	CAUSE_BRANCH_MISSES,
	CAUSE_MEMORY_LATENCY,
	CAUSE_BANDWIDTH,
	CAUSE_SCATTERED_ACCESS,
	CAUSE_SHARING,
	CAUSE_ATOMICS,

	/* These come from the measured time, not from the model. */
	CAUSE_PAGE_FAULTS,
	CAUSE_SYSTEM_CALLS,
	CAUSE_WAITING,
	CAUSE_UNEXPLAINED,

	CAUSE_COUNT,
	CAUSE_MODELLED_COUNT = CAUSE_PAGE_FAULTS,
};

/* Changes to the code that the model can try on a trace. */
enum model_change {
	MODEL_MORE_ACCUMULATORS, /* the chain is a reduction, and is split */
	MODEL_BRANCH_FREE,	 /* both short arms of the branch run, and one is selected */
	MODEL_INTERCHANGE,	 /* the strided access becomes a unit stride */
	MODEL_PADDING,		 /* the same stride, without the clash of cache sets */
	MODEL_HUGE_PAGES,
	MODEL_RECIPROCAL, /* the divisor doesn't change, so a multiplication does */
	MODEL_FLUSH_DENORMALS,
	MODEL_NON_TEMPORAL_STORES,
	MODEL_SEPARATE_LINES, /* falsely shared data gets a line for each thread */
	MODEL_VECTORS,	      /* a scalar loop, at this CPU's best width */
	MODEL_CHANGE_COUNT,
};

#define MODEL_HOT_SHARE 0.01 /* of the run, for code to have its causes sought and listed */
#define MODEL_CHAIN_STEPS 8
#define MODEL_TEXT_BYTES 64

/* In the object of the code that it is evidence for. An empty text stands for none. */
struct model_instruction {
	uint64_t offset;
	char text[MODEL_TEXT_BYTES]; /* "vaddsd xmm0, xmm0, [rax]" */
};

/* The longest chain of results that wait on one another. */
struct model_chain {
	struct model_instruction steps[MODEL_CHAIN_STEPS]; /* the first ones, in order */
	size_t step_count;		  /* of all of them, once round; 0 if none goes round */
	struct model_instruction slowest; /* that chains of any kind wait for most */
	double cycles;			  /* once round */
	bool through_memory;
	bool stalls_forwarding; /* a load spans more than the store that feeds it */
	bool is_reduction;	/* only adds, multiplies, minima or maxima into one value */
	bool is_float;
};

/* The branch that is missed most. */
struct model_branch {
	struct model_instruction at;
	double miss_rate;
	bool is_indirect;
	bool leads_here; /* it lies in other code, and the time is lost where that goes on */
};

/* The division, the arithmetic on denormals, or the locked instruction that costs most. */
struct model_operation {
	struct model_instruction at;
	double cycles;	       /* each time */
	double latency_cycles; /* of a division */
	double share;	       /* of its runs that had a denormal operand or result */
};

enum model_level { MODEL_L2, MODEL_L3, MODEL_DRAM };

/* The load or store that costs most under one of the causes in memory. */
struct model_access {
	struct model_instruction at;
	bool is_store;
	bool stays_put; /* nearly every time */
	unsigned size_bytes;
	int64_t stride_bytes;	/* 0 if it follows no stride */
	double miss_rate;	/* in L1 */
	double line_share;	/* of each line that is used before the line leaves L1 */
	double miss_cycles;	/* that a miss costs on average, over all levels */
	enum model_level level; /* that most of those cycles go to */
	unsigned sets_used;	/* of L1's `set_count`, if its lines clash; otherwise 0 */
	unsigned set_count;
};

/* The cache line that moves between threads most. */
struct model_sharing {
	struct model_instruction at; /* a store to it */
	uint64_t line_address;
	char symbol[MODEL_TEXT_BYTES]; /* of the data; empty on the heap or a stack */
	uint8_t offsets[2];	       /* in the line, that two threads use */
	bool is_false;		       /* they use different bytes */
};

enum model_independence {
	MODEL_INDEPENDENCE_UNKNOWN,
	MODEL_INDEPENDENT, /* only counters and pointers pass from one iteration to the next */
	MODEL_INDEPENDENT_BUT_SUM, /* and a reduction */
	MODEL_DEPENDENT,	   /* `carried` needs a result of an earlier iteration */
};

/* A loop's own code, or a function's code outside its loops. All cycles are for `instructions`. */
struct model_code {
	const struct counts_function *function;
	const struct counts_loop *loop; /* or NULL */
	const char *failure;		/* why there are no cycles; static text, or NULL */

	double instructions;			     /* that were traced in it */
	double cycles[CAUSE_MODELLED_COUNT];	     /* they add up to the prediction */
	double cycles_without[CAUSE_MODELLED_COUNT]; /* the prediction with that cause gone */
	double cycles_after[MODEL_CHANGE_COUNT];     /* 0 where the change doesn't apply */
	double branch_misses;
	double fetching_cycles; /* the part of `throughput` that goes to fetching code from L2 */
	size_t code_bytes;	/* that run together with it */

	struct model_chain chain;
	struct model_branch branch;
	struct model_operation division;
	struct model_operation denormal;
	struct model_operation atomic;
	struct model_access latency;
	struct model_access stream;
	struct model_access scatter;
	struct model_sharing sharing;

	/* Of a loop. */
	unsigned vector_bits; /* that MODEL_VECTORS is for */
	enum model_independence independence;
	struct model_instruction carried;
	struct model_instruction call; /* one that most iterations make */
};

/* Zeroed is empty. */
struct model {
	double hertz; /* of the core, as the cycles were timed */
	struct model_code *codes;
	size_t code_count;
};

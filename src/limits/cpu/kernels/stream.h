/* The kernels that stream through arrays, and the variants of each that this CPU can run. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "limits/cpu/kernels/precision.h"
#include "platform/host/cpu_model.h"

#define STREAM_MOST_ARRAYS 4
#define STREAM_GRANULE_BYTES 256
#define STREAM_SCALAR 3 /* the `s` of the formulas */

enum stream_kernel_id {
	STREAM_LOAD,
	STREAM_STORE,
	STREAM_COPY,
	STREAM_SCALE,
	STREAM_ADD,
	STREAM_UPDATE,
	STREAM_SUM,
	STREAM_DOT,
	STREAM_DAXPY,
	STREAM_TRIAD,
	STREAM_TRIAD4,
	STREAM_PEAKFLOPS, /* LIKWID's: a load and 15 or 16 arithmetic instructions */
	STREAM_KERNEL_COUNT,

	/* Only for `as likwid-bench`. AMD's cores add beside their multiply-adds. */
	STREAM_PEAK_FMA_ADD = STREAM_KERNEL_COUNT, /* 15 of each */
	STREAM_PEAK_FMA_ADD_ZEN2,		   /* 8 and 4 */
	STREAM_ALL_KERNELS,
};

/* Counts are for one element. Only array `a` is ever written. */
struct stream_kernel {
	enum stream_kernel_id id;
	const char *name;
	const char *formula;
	unsigned arrays;
	unsigned loads;
	unsigned stores;
	unsigned flops; /* but see stream_flops() */
};

extern const struct stream_kernel stream_kernels[STREAM_ALL_KERNELS];

enum stream_stores { STORES_ORDINARY, STORES_NON_TEMPORAL, STORES_COUNT };

/* Each array starts on a cache line, and its length is a multiple of STREAM_GRANULE_BYTES. A plain
 * loop, which has one part and no prefetch, takes any whole number of vectors. */
struct stream_arrays {
	char *start[STREAM_MOST_ARRAYS];
	size_t bytes; /* of each */
};

/* Makes `passes` passes. Returns the sum of a reduction, or the last element that `load` read. */
typedef double stream_function(const struct stream_arrays *arrays, uint64_t passes);

struct stream_loop {
	stream_function *run;
	enum stream_kernel_id kernel;
	enum stream_stores stores;
	unsigned parts;		 /* each array is cut into this many, which advance together */
	unsigned prefetch_bytes; /* how far ahead; 0 leaves it to the hardware */
	unsigned vectors;	 /* of each array, in one turn of the loop */
};

static inline bool stream_loop_is_plain(const struct stream_loop *loop)
{
	return loop->parts == 1 && !loop->prefetch_bytes;
}

/* stream_template.c, compiled for one instruction set and precision. */
struct stream_set {
	const struct stream_loop *loops; /* ends with one that has no `run` */
};

struct stream_isa {
	const char *name;
	enum cpu_width width;
	bool fused;
	bool partial;	   /* has only the kernels that multiply and add, for `as likwid-bench` */
	uint32_t features; /* that it needs */
	const struct stream_set *sets[PRECISION_COUNT];
};

/* Narrowest first. Ends with one that has no name. */
extern const struct stream_isa stream_isas[];

struct stream_variant {
	const struct stream_kernel *kernel;
	enum precision precision;
	const struct stream_isa *isa;
	const struct stream_loop *loop;
};

/* Both ignore case, and give NULL for an unknown name. */
const struct stream_kernel *stream_kernel_named(const char *name);
const struct stream_isa *stream_isa_named(const char *name);

/* NULL if the instruction set has no such kernel or stores. */
const struct stream_loop *stream_plain_loop(const struct stream_set *set,
					    enum stream_kernel_id kernel,
					    enum stream_stores stores);

bool stream_isa_runs_on(const struct stream_isa *isa, const struct cpu_model *model);

/* Whether it runs here and is the best of its width. */
bool stream_isa_is_preferred(const struct stream_isa *isa, const struct cpu_model *model);

/* "ordinary" or "non-temporal". */
const char *stream_stores_name(enum stream_stores stores);

/* For one element. */
unsigned stream_flops(const struct stream_kernel *kernel, const struct stream_isa *isa);

/* Bytes that the code loads and stores for each byte of one array; and the same with the line that
 * an ordinary store must first fetch. */
unsigned stream_requested(const struct stream_kernel *kernel);
unsigned stream_traffic(const struct stream_kernel *kernel, enum stream_stores stores);

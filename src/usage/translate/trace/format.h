/* Traces as the translated processes leave them for hwassay.
 *
 * A trace is what one thread is about to do: its registers, the instructions that it will run in
 * their order, and the contents of the cache lines that they will touch. That is enough to run the
 * same stretch again elsewhere. The program could write here, so the reader checks every count. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "platform/x86/registers.h"

#define TRACE_MOST_STEPS (640U << 10)
#define TRACE_MOST_MODELLED_STEPS (256U << 10) /* the steps before these only warm things up */
#define TRACE_FEWEST_STEPS 2000
#define TRACE_MOST_INSTRUCTIONS 16384
#define TRACE_MOST_LINES 65000
#define TRACE_MOST_SHARED_LINES 8
#define TRACE_MOST_MAPS_BYTES (512U << 10)
#define TRACE_LINE_BYTES 64
#define TRACE_PAGE_BYTES 4096UL
#define TRACE_HUGE_PAGE_BYTES (2UL << 20)

/* x87, SSE, AVX and AVX-512, as xsave numbers and stores them. */
#define TRACE_VECTOR_COMPONENTS 0xe7
#define TRACE_VECTOR_STATE_BYTES 2688

/* A step is a word: the instruction's number, a mark, and the address that it touched or 0. Each
 * further address follows in a word of its own, under the number TRACE_FURTHER. A load comes before
 * its store, and a string has both for each 64 bytes. */
#define TRACE_NUMBER_SHIFT 48
#define TRACE_FURTHER 0xffff
#define TRACE_DENORMAL (UINT64_C(1) << 47)

static inline unsigned trace_step_number(uint64_t step)
{
	return step >> TRACE_NUMBER_SHIFT;
}

static inline uint64_t trace_step_address(uint64_t step)
{
	return step & (TRACE_DENORMAL - 1);
}

struct trace_instruction {
	uint64_t address;
	uint8_t length;
	uint8_t bytes[15];
};

enum trace_line_flag {
	TRACE_LINE_WRITTEN = 1 << 0,
	TRACE_LINE_SLOW = 1 << 1,      /* its first load took as long as one from DRAM */
	TRACE_LINE_PAGE_SLOW = 1 << 2, /* so did one from its page, out of a prefetcher's reach */
	TRACE_LINE_HUGE = 1 << 3,      /* it lies in a huge page */
};

/* As it was before the first step. Lines are in the order of their first use. */
struct trace_line {
	uint64_t address;
	uint32_t first_step;
	uint32_t flags;
	uint8_t bytes[TRACE_LINE_BYTES];
};

/* A line of the trace that others went on changing while the thread was paused. */
struct trace_shared_line {
	uint64_t address;
	uint64_t changed_bytes; /* a bit for each */
	uint32_t changes;
	uint32_t watched_ticks; /* from the first to the last */
};

struct trace_registers {
	uint64_t general[GPR_COUNT];
	uint64_t flags;
	uint64_t pc;
	uint64_t fs_base;
	uint8_t vectors[TRACE_VECTOR_STATE_BYTES] __attribute__((aligned(64)));
};

/* The steps are followed by the instructions, the lines, and the text of /proc/self/maps. */
struct trace {
	struct trace_registers start;
	int32_t pid;
	uint32_t cpu;
	uint32_t busy_threads;	/* of its process */
	uint32_t prior_samples; /* that its modelled code had had by then */
	uint32_t is_cut_short;	/* by an instruction that can't be run ahead, not by a limit */
	uint32_t step_count;
	uint32_t instruction_count;
	uint32_t line_count;
	uint32_t maps_bytes;
	uint32_t shared_count;
	struct trace_shared_line shared[TRACE_MOST_SHARED_LINES];
	uint64_t steps[];
};

static inline size_t trace_size_bytes(size_t steps, size_t instructions, size_t lines, size_t maps)
{
	return sizeof(struct trace) + steps * sizeof(uint64_t) +
	       instructions * sizeof(struct trace_instruction) + lines * sizeof(struct trace_line) +
	       maps;
}

static inline size_t trace_first_modelled_step(size_t step_count)
{
	return step_count / 2 > TRACE_MOST_MODELLED_STEPS ? step_count - TRACE_MOST_MODELLED_STEPS :
							    step_count / 2;
}

#define TRACE_STORE_TRACES 64
#define TRACE_STORE_PLACES 65536
#define TRACE_PLACE_BYTES 16
#define TRACE_STORE_BYTES (192UL << 20)

/* A short stretch of code, or several that hash alike. */
struct trace_place {
	uint32_t samples;
	uint32_t traces; /* that have modelled steps in it */
};

static inline size_t trace_place_of(uint64_t address)
{
	return address / TRACE_PLACE_BYTES * UINT64_C(0x9e3779b97f4a7c15) >> 48;
}

/* All the traces of a run, and what decides when the next is taken. Zeroed is empty. */
struct trace_store {
	uint64_t samples;
	uint64_t credit;
	uint64_t busy_until_ns;

	/* What the helper processes cost. */
	uint64_t paused_ns;
	uint64_t cpu_ns;

	uint64_t withheld_bytes; /* of `bytes`, which a limit on memory has no room for */
	uint64_t used_bytes;
	uint32_t trace_count;
	struct trace_entry {
		uint32_t offset; /* in `bytes` */
		uint32_t size_bytes;
	} entries[TRACE_STORE_TRACES];
	struct trace_place places[TRACE_STORE_PLACES];
	uint8_t bytes[TRACE_STORE_BYTES] __attribute__((aligned(TRACE_PAGE_BYTES)));
};

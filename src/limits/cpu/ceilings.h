/* The limits of a set of CPUs that a roofline needs. docs/bench.md describes the methods. */
#pragma once

#include "limits/cpu/kernels/precision.h"
#include "platform/host/cpu_model.h"
#include "platform/host/topology.h"
#include "result/document.h"

/* What can be measured by itself: a level of memory, or the arithmetic of one precision and width.
 * A set of parts has the bit `1 << part` for each. */
enum ceilings_part {
	CEILINGS_L1,
	CEILINGS_L2,
	CEILINGS_L3,
	CEILINGS_DRAM,
	CEILINGS_ARITHMETIC,
	CEILINGS_PART_COUNT = CEILINGS_ARITHMETIC + PRECISION_COUNT * CPU_WIDTH_COUNT,
};

#define CEILINGS_ALL ((1U << CEILINGS_PART_COUNT) - 1)
#define CEILINGS_SHARED (1U << CEILINGS_L3 | 1U << CEILINGS_DRAM)

static inline enum ceilings_part ceilings_arithmetic(enum precision precision, enum cpu_width width)
{
	return CEILINGS_ARITHMETIC + precision * CPU_WIDTH_COUNT + width;
}

/* Of a row of `flops` or `bandwidth`. CEILINGS_PART_COUNT if it belongs to none. */
enum ceilings_part ceilings_part_of(const struct row *row);

/* The FLOP/s or the traffic that such a row sustained. NAN if it could not be measured. */
double ceilings_rate_of(const struct row *row);

/* Runs a pinned thread on each of `cpus` (see topology_place()), and adds rows with `device` "cpu"
 * and `threads` equal to their number. Every rate is the sum over the threads. A part takes a few
 * tenths of a second, and DRAM some seconds.
 *
 * `flops` gets a row for each `precision` and `width` that occur in `parts`, and each `kernel`:
 * "fma", "fma+add" and "mul+add". A CPU without FMA has only the last.
 *
 * `bandwidth` gets, for each `level`, the best variant of the kernels load, update, copy and triad.
 * `bytes_per_second` is what the code asks for, and `traffic_bytes_per_second` adds write-allocate:
 * a level's ceiling is the largest of the latter. L3 and DRAM get their fastest sample, not the
 * median. A level that the machine lacks, or that no working set can isolate, has no rows; one that
 * the memory limit rules out has null rates with the reason.
 *
 * Gives up with -ECANCELED on an interrupt_signal. */
int ceilings_measure(const struct topology *topology, const struct cpu_list *cpus, unsigned parts,
		     struct document *document, struct error *err);

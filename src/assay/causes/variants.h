/* The ways in which a trace is simulated: as it is, and with one thing or another taken away. */
#pragma once

/* VARIANT_NO_THROUGHPUT issues one instruction in this many, as the widest vectors of doubles do.
 */
#define VARIANT_FEWER_INSTRUCTIONS 8

enum variant {
	VARIANT_AS_IS,

	/* For gains. */
	VARIANT_NO_DEPENDENCY,
	VARIANT_NO_THROUGHPUT,
	VARIANT_NO_DIVIDER,
	VARIANT_NO_BRANCH_MISSES,
	VARIANT_NO_MEMORY_LATENCY,
	VARIANT_NO_BANDWIDTH,
	VARIANT_NO_SCATTERING,
	VARIANT_NO_ATOMICS,
	VARIANT_NO_FETCHING,

	/* For sharing the time out. */
	VARIANT_ONLY_MEMORY,
	VARIANT_NO_MEMORY,
	VARIANT_ONLY_CORE,  /* no branch misses either */
	VARIANT_PLAIN_CORE, /* nor divider, nor atomics */
	VARIANT_ONLY_THROUGHPUT,
	VARIANT_ONLY_DEPENDENCY,
	VARIANT_ONLY_UNITS, /* the divider and atomics */

	/* For advice. */
	VARIANT_ACCUMULATED,
	VARIANT_INTERCHANGED,
	VARIANT_PADDED,
	VARIANT_HUGE_PAGES,
	VARIANT_NON_TEMPORAL,

	/* For advice too, but with no time for issuing: remakes.h measures that. */
	VARIANT_BRANCH_FREE,
	VARIANT_RECIPROCAL,

	VARIANT_COUNT,
	VARIANT_FIRST_CHANGE = VARIANT_ACCUMULATED,
};

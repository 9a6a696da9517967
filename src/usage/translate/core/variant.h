/* The ways in which the same code of the program's can be translated. They coexist in the code
 * cache, each with its own links and lookup table, so a thread stays in one until it is switched.
 * All count exactly, and cut the code into the same blocks, which share their sites. */
#pragma once

#include <stdbool.h>

enum code_variant {
	VARIANT_COUNTING,
	VARIANT_MODELLING, /* also feeds the cache model */
	VARIANT_COUNT,
};

/* Whether it adds code to most accesses, which makes the scratch register and dead flags precious.
 */
static inline bool variant_watches_accesses(enum code_variant variant)
{
	return variant != VARIANT_COUNTING;
}

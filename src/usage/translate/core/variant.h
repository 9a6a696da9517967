/* The ways in which the same code of the program's can be translated. They coexist in the code
 * cache, each with its own links and lookup table, so a thread stays in one until it is switched.
 * All count exactly, and cut the code into the same blocks, which share their sites. */
#pragma once

enum code_variant {
	VARIANT_COUNTING,
	VARIANT_MODELLING, /* also feeds the cache model */
	CODE_VARIANT_COUNT,
};

/* Picks the lines that the cache model sees. */
#pragma once

#include <stdint.h>

/* Zero in its low bits for the sampled lines. At the rates 16 and 256, the 32-bit CRC-32C picks
 * exactly one line of each aligned group, so sets fill as evenly as the real ones. Other rates and
 * the 64-bit form do not. Translated code computes the same. */
static inline uint32_t cache_line_hash(uint64_t line)
{
	uint32_t hash = line;

	__asm__("crc32l %1, %0" : "+r"(hash) : "r"(0U));
	return hash;
}

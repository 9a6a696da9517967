/* FNV-1a. It is all here, so that the translator and the preloaded libraries can use it too. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define HASH_START 0xcbf29ce484222325
#define HASH_PRIME 0x100000001b3

/* Continues `hash`, which begins as HASH_START. */
static inline uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size_bytes)
{
	for (size_t i = 0; i < size_bytes; i++)
		hash = (hash ^ ((const unsigned char *)bytes)[i]) * HASH_PRIME;
	return hash;
}

/* Eight times as quick, and leaves out a last part of a word. A product carries only upwards, so
 * the shift brings the high bits back to the low ones that index a table. */
static inline uint64_t hash_words(uint64_t hash, const void *words, size_t size_bytes)
{
	for (size_t at = 0; at + sizeof(hash) <= size_bytes; at += sizeof(hash)) {
		uint64_t word;

		__builtin_memcpy(&word, (const char *)words + at, sizeof(word));
		hash = (hash ^ word) * HASH_PRIME;
		hash ^= hash >> 29;
	}
	return hash;
}

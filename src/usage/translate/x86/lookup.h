/* The tables through which indirect branches find their landing pads, by the low bits of the
 * target. Each variant has its own. Changing them needs the runtime's lock. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "usage/translate/core/transfer.h"
#include "usage/translate/core/variant.h"
#include "usage/translate/kernel.h"

#define LOOKUP_EPOCH_BITS 24

/* A jump can index a table without a base register only in the lowest 2 GiB. Returns the address of
 * new pages there, `wanted` if that is free, or a negative errno. */
static inline long lookup_map_low(uint64_t wanted, size_t size_bytes)
{
	enum { LOWEST_MAPPING = 0x10000 };
	int flags = MAP_PRIVATE | MAP_ANONYMOUS;
	long start =
		kernel(SYS_mmap, wanted, size_bytes, PROT_READ | PROT_WRITE, flags | MAP_32BIT, -1);

	if (kernel_failed(start) || start + size_bytes > INT32_MAX)
		start = kernel(SYS_mmap, LOWEST_MAPPING, size_bytes, PROT_READ | PROT_WRITE, flags,
			       -1);
	return !kernel_failed(start) && start + size_bytes > INT32_MAX ? -ENOMEM : start;
}

/* Call it after the program is loaded, so that it keeps its fixed addresses. False if no address is
 * free. */
bool lookup_map(uint64_t wanted);

/* Translated code holds it. */
uint64_t lookup_address(void);

bool lookup_overlaps(uint64_t start, uint64_t end);

/* Its first use fills it. */
const void **lookup_table(enum code_variant variant);

/* The first pad that a branch to `pc` would try, or gate_lookup_miss. */
const void *lookup_first_pad(enum code_variant variant, uint64_t pc);

void lookup_enter(enum code_variant variant, uint64_t pc, const void *pad);
void lookup_empty(void);

/* Once pads have been entered. Those of new code push the hot ones back in their rows, so after
 * many this empties the tables, and only pads that are still used come back. */
void lookup_age(size_t pad_count, bool is_new_code);

/* Removes the pad for `pc`, and with it those for addresses with the same low bits. */
void lookup_remove(enum code_variant variant, uint64_t pc);

/* Never 0. A pad from an earlier epoch may have been removed. */
uint32_t lookup_epoch(void);
void lookup_next_epoch(void);

void lookup_transfer(struct transfer *transfer);

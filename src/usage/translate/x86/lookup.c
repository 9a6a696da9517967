#include "usage/translate/x86/lookup.h"

#include "usage/translate/kernel.h"
#include "usage/translate/x86/gate.h"

#define LOOKUP_ENTRIES 65536
#define LOOKUP_BYTES (LOOKUP_ENTRIES * sizeof(void *))
#define LOWEST_MAPPING 0x10000

void lookup_empty(void)
{
	for (size_t i = 0; i < LOOKUP_ENTRIES; i++)
		__atomic_store_n(&gate_lookup_table[i], gate_lookup_miss, __ATOMIC_RELAXED);
}

/* A jump can index a table without a base register only in the lowest 2 GiB. */
bool lookup_map(void)
{
	int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE;
	long table =
		kernel(SYS_mmap, 0, LOOKUP_BYTES, PROT_READ | PROT_WRITE, flags | MAP_32BIT, -1);

	if (kernel_failed(table))
		table = kernel(SYS_mmap, LOWEST_MAPPING, LOOKUP_BYTES, PROT_READ | PROT_WRITE,
			       flags, -1);
	if (kernel_failed(table) || table > INT32_MAX)
		return false;
	gate_lookup_table = (const void **)table;
	lookup_empty();
	return true;
}

bool lookup_overlaps(uint64_t start, uint64_t end)
{
	uint64_t table = (uint64_t)gate_lookup_table;

	return start < table + LOOKUP_BYTES && end > table;
}

const void *lookup_first_pad(uint64_t pc)
{
	return gate_lookup_table[pc % LOOKUP_ENTRIES];
}

void lookup_enter(uint64_t pc, const void *pad)
{
	__atomic_store_n(&gate_lookup_table[pc % LOOKUP_ENTRIES], pad, __ATOMIC_RELEASE);
}

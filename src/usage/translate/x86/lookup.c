#include "usage/translate/x86/lookup.h"

#include "usage/translate/kernel.h"
#include "usage/translate/x86/gate.h"

#define LOOKUP_ENTRIES 65536
#define LOWEST_MAPPING 0x10000

struct table {
	const void *pads[LOOKUP_ENTRIES];
};

static struct table *tables;
static bool is_used[VARIANT_COUNT];
static uint8_t epoch = 1;

/* A jump can index a table without a base register only in the lowest 2 GiB. */
bool lookup_map(void)
{
	size_t size_bytes = VARIANT_COUNT * sizeof(*tables);
	int flags = MAP_PRIVATE | MAP_ANONYMOUS;
	long start = kernel(SYS_mmap, 0, size_bytes, PROT_READ | PROT_WRITE, flags | MAP_32BIT, -1);

	if (kernel_failed(start))
		start = kernel(SYS_mmap, LOWEST_MAPPING, size_bytes, PROT_READ | PROT_WRITE, flags,
			       -1);
	if (kernel_failed(start) || start + size_bytes > INT32_MAX)
		return false;
	tables = (struct table *)start;
	return true;
}

bool lookup_overlaps(uint64_t start, uint64_t end)
{
	return start < (uint64_t)(tables + VARIANT_COUNT) && end > (uint64_t)tables;
}

static void empty(struct table *table)
{
	for (size_t i = 0; i < LOOKUP_ENTRIES; i++)
		__atomic_store_n(&table->pads[i], gate_lookup_miss, __ATOMIC_RELAXED);
}

const void **lookup_table(enum code_variant variant)
{
	if (!is_used[variant]) {
		kernel_populate(&tables[variant], sizeof(*tables));
		empty(&tables[variant]);
		is_used[variant] = true;
	}
	return tables[variant].pads;
}

const void *lookup_first_pad(enum code_variant variant, uint64_t pc)
{
	return lookup_table(variant)[pc % LOOKUP_ENTRIES];
}

void lookup_enter(enum code_variant variant, uint64_t pc, const void *pad)
{
	__atomic_store_n(&lookup_table(variant)[pc % LOOKUP_ENTRIES], pad, __ATOMIC_RELEASE);
}

void lookup_empty(void)
{
	for (size_t variant = 0; variant < VARIANT_COUNT; variant++)
		if (is_used[variant])
			empty(&tables[variant]);
}

void lookup_remove(enum code_variant variant, uint64_t pc)
{
	lookup_enter(variant, pc, gate_lookup_miss);
}

uint8_t lookup_epoch(void)
{
	return epoch;
}

void lookup_next_epoch(void)
{
	epoch = epoch % UINT8_MAX + 1;
}

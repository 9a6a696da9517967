#include "usage/translate/x86/lookup.h"

#include "usage/translate/kernel.h"
#include "usage/translate/x86/gate.h"

#define LOOKUP_ENTRIES 65536

struct table {
	const void *pads[LOOKUP_ENTRIES];
};

static struct table *tables;
static bool is_used[CODE_VARIANT_COUNT];
static uint8_t epoch = 1;

bool lookup_map(void)
{
	long start = lookup_map_low(CODE_VARIANT_COUNT * sizeof(*tables));

	tables = (struct table *)start;
	return !kernel_failed(start);
}

bool lookup_overlaps(uint64_t start, uint64_t end)
{
	return start < (uint64_t)(tables + CODE_VARIANT_COUNT) && end > (uint64_t)tables;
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
	for (size_t variant = 0; variant < CODE_VARIANT_COUNT; variant++)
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

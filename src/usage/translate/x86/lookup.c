#include "usage/translate/x86/lookup.h"

#include "usage/translate/kernel.h"
#include "usage/translate/x86/gate.h"

#define LOOKUP_ENTRIES 65536
#define TRANSFERRED_ENTRIES 4096

/* Functions are aligned, so they share a sixteenth of the entries. A pad that has to come back
 * puts off the next emptying, so a program with many live ones has few. */
#define MOST_YOUNG_PADS 4096
#define RETURNING_PAD_COST 2

/* A compiler has fewer, and would lose more than it gains. PyTorch has about 470,000. */
#define FIRST_PADS (2L * LOOKUP_ENTRIES)

struct table {
	const void *pads[LOOKUP_ENTRIES];
};

static struct table *tables;
static bool is_used[CODE_VARIANT_COUNT];
static uint32_t epoch = 1;
static long pad_credit = -FIRST_PADS;

bool lookup_map(uint64_t wanted)
{
	long start = lookup_map_low(wanted, CODE_VARIANT_COUNT * sizeof(*tables));

	tables = (struct table *)start;
	return !kernel_failed(start);
}

uint64_t lookup_address(void)
{
	return (uint64_t)tables;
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

void lookup_age(size_t pad_count, bool is_new_code)
{
	pad_credit += is_new_code ? (long)pad_count : -RETURNING_PAD_COST * (long)pad_count;
	if (pad_credit < MOST_YOUNG_PADS)
		return;
	pad_credit = 0;
	lookup_empty();
	lookup_next_epoch();
}

void lookup_remove(enum code_variant variant, uint64_t pc)
{
	lookup_enter(variant, pc, gate_lookup_miss);
}

uint32_t lookup_epoch(void)
{
	return epoch;
}

void lookup_next_epoch(void)
{
	epoch = epoch % ((1U << LOOKUP_EPOCH_BITS) - 1) + 1;
}

/* As offsets in the code cache, with 0 for none. */
static void transfer_part(struct transfer *transfer, const void **pads)
{
	uint32_t offsets[TRANSFERRED_ENTRIES];

	for (size_t i = 0; transfer->is_saving && i < TRANSFERRED_ENTRIES; i++)
		offsets[i] = pads[i] == gate_lookup_miss ?
				     0 :
				     (const uint8_t *)pads[i] - gate_code_base + 1;
	TRANSFER(transfer, offsets);
	for (size_t i = 0; !transfer->is_saving && !transfer->has_failed && i < TRANSFERRED_ENTRIES;
	     i++)
		pads[i] = offsets[i] ? (const void *)(gate_code_base + offsets[i] - 1) :
				       gate_lookup_miss;
}

void lookup_transfer(struct transfer *transfer)
{
	TRANSFER(transfer, epoch);
	for (size_t variant = 0; variant < CODE_VARIANT_COUNT; variant++) {
		bool has_table = is_used[variant];

		TRANSFER(transfer, has_table);
		for (size_t at = 0; has_table && at < LOOKUP_ENTRIES; at += TRANSFERRED_ENTRIES)
			transfer_part(transfer, lookup_table(variant) + at);
	}
}

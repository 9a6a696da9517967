#include "base/sort.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

#define KEY_BITS 64
#define DIGIT_BITS 11
#define DIGIT_VALUES (1U << DIGIT_BITS)

static void sort_by_digit(const struct sort_item *from, struct sort_item *to, size_t count,
			  unsigned shift)
{
	size_t starts[DIGIT_VALUES + 1] = { 0 };

	for (size_t i = 0; i < count; i++)
		starts[(from[i].key >> shift) % DIGIT_VALUES + 1]++;
	for (size_t digit = 0; digit < DIGIT_VALUES; digit++)
		starts[digit + 1] += starts[digit];
	for (size_t i = 0; i < count; i++)
		to[starts[(from[i].key >> shift) % DIGIT_VALUES]++] = from[i];
}

void sort_by_key(struct sort_item *items, size_t count)
{
	struct sort_item *spare = memory_alloc(count, sizeof(*spare));
	struct sort_item *from = items;
	struct sort_item *to = spare;
	uint64_t differing_bits = 0;

	for (size_t i = 0; i < count; i++)
		differing_bits |= items[i].key ^ items[0].key;
	for (unsigned shift = 0; shift < KEY_BITS && differing_bits >> shift; shift += DIGIT_BITS) {
		struct sort_item *sorted = to;

		sort_by_digit(from, to, count, shift);
		to = from;
		from = sorted;
	}
	if (from != items)
		memcpy(items, from, count * sizeof(*items));
	free(spare);
}

#include "usage/translate/core/index.h"

#include "usage/translate/kernel.h"

#define FIRST_CAPACITY 512
#define GOLDEN_RATIO 0x9e3779b97f4a7c15

static struct index_slot *find_slot(const struct index *index, uint64_t key)
{
	size_t at = key * GOLDEN_RATIO >> 32;

	for (;; at++) {
		struct index_slot *slot = &index->slots[at & (index->capacity - 1)];

		if (!slot->value || slot->key == key)
			return slot;
	}
}

bool index_reserve(struct index *index, size_t more)
{
	struct index larger = { .capacity =
					index->capacity ? 2 * index->capacity : FIRST_CAPACITY };

	if (4 * (index->count + more) <= 3 * index->capacity)
		return true;
	larger.slots = kernel_pages(larger.capacity * sizeof(*larger.slots));
	if (!larger.slots)
		return false;
	kernel_populate(larger.slots, larger.capacity * sizeof(*larger.slots));
	for (size_t i = 0; i < index->capacity; i++)
		if (index->slots[i].value)
			index_put(&larger, index->slots[i].key, index->slots[i].value);
	index_clear(index);
	*index = larger;
	return true;
}

uint64_t index_get(const struct index *index, uint64_t key)
{
	return index->capacity ? find_slot(index, key)->value : 0;
}

void index_put(struct index *index, uint64_t key, uint64_t value)
{
	struct index_slot *slot = find_slot(index, key);

	index->count += !slot->value;
	*slot = (struct index_slot){ key, value };
}

void index_clear(struct index *index)
{
	if (index->slots)
		kernel(SYS_munmap, index->slots, index->capacity * sizeof(*index->slots));
	*index = (struct index){ 0 };
}

void index_transfer(struct index *index, struct transfer *transfer)
{
	struct index stored = *index;

	TRANSFER(transfer, stored);
	if (!transfer->is_saving && !transfer->has_failed) {
		index_clear(index);
		stored.slots = kernel_pages(stored.capacity * sizeof(*stored.slots));
		transfer->has_failed = !stored.slots;
		*index = stored.slots ? stored : *index;
	}
	transfer_bytes(transfer, index->slots, index->capacity * sizeof(*index->slots));
}

/* Sorting by a number, in linear time, for more items than qsort() is quick with. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct sort_item {
	uint64_t key;
	const void *value;
};

/* Equal keys keep their order. */
void sort_by_key(struct sort_item *items, size_t count);

/* A hash table from 64-bit keys to non-zero numbers. It takes its memory from the kernel, because
 * the heap belongs to the program. Zeroed is empty. */
#pragma once

#include "usage/translate/core/transfer.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct index_slot {
	uint64_t key;
	uint64_t value;
};

struct index {
	struct index_slot *slots;
	size_t capacity;
	size_t count;
};

/* Makes room for that many more keys. False if memory is short. */
bool index_reserve(struct index *index, size_t more);

/* 0 if the key is absent. */
uint64_t index_get(const struct index *index, uint64_t key);

/* A new key needs room. */
void index_put(struct index *index, uint64_t key, uint64_t value);

void index_clear(struct index *index);

void index_transfer(struct index *index, struct transfer *transfer);

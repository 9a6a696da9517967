/* What a kernel or an index expression does to local memory, on any architecture: its arrays, the
 * places that touch them, and each distinct pattern of addresses with how often it occurs. */
#pragma once

#include "base/map.h"
#include "usage/banks/passes.h"

/* An address is an array's number above these bits and an offset below, so every array starts on
 * bank 0. The limit on size leaves room for padding. */
#define BANK_OFFSET_BITS 24
#define BANK_LIMIT_ARRAY_BYTES (1U << 22)
enum { BANK_LIMIT_ARRAYS = 255, BANK_LIMIT_DIMENSIONS = 4, BANK_LIMIT_RUN = 64 };

struct bank_array {
	char *name;
	uint32_t base_bytes; /* the offset of its first element */
	uint32_t size_bytes;
	uint32_t element_bytes;
	unsigned dimension_count; /* 0 if it is not declared: a pointer argument, or a bare index */
	uint32_t dimensions[BANK_LIMIT_DIMENSIONS];
	unsigned line;	  /* of its declaration, or 0 if that is not in the main source */
	bool is_argument; /* a kernel's, so the host gives its size */
};

struct bank_site {
	char *file; /* NULL for the main source */
	char *text;
	unsigned line; /* 0 for none */
	unsigned column;
	enum bank_op op;
	unsigned bytes;
	bool is_async_copy;
	bool may_fuse; /* it was seen in a run of adjacent accesses */
};

struct bank_pattern {
	uint32_t site;
	uint32_t length; /* of a run: so many accesses, each just after the last in every lane */
	struct bank_access access;
	double weight; /* occurrences */
};

/* Distinct patterns. A zeroed struct is empty. */
struct bank_patterns {
	struct bank_pattern *items;
	size_t count;
	struct map by_hash;

	size_t enough; /* beyond which only a sample is kept; 0 to keep all */
	struct map latest_by_shape;
	uint64_t seed;
};

struct bank_trace {
	bool assumes_first_group; /* an index uses the place of its work-group, and was given none
				   */
	struct bank_array *arrays;
	size_t array_count;
	struct bank_site *sites;
	size_t site_count;
	struct bank_patterns written;
	struct bank_patterns runs; /* the same accesses, with adjacent ones joined */
	bool has_data; /* a kernel's addresses may follow its data, and differ in the next run */
};

static inline unsigned bank_array_of(const struct bank_access *access)
{
	return access->address[__builtin_ctzll(access->active)] >> BANK_OFFSET_BITS;
}

static inline uint64_t bank_hash_step(uint64_t hash, uint64_t value)
{
	hash = (hash ^ value) * 0x9e3779b97f4a7c15;
	return hash ^ hash >> 29;
}

/* Adds what the same work-items do between two barriers, in order. Each pattern has length 1. */
void bank_trace_record(struct bank_trace *trace, const struct bank_pattern *patterns, size_t count);

/* Of the addresses, op and width alone. */
uint64_t bank_access_hash(const struct bank_access *access);
void bank_trace_release(struct bank_trace *trace);

/* From index expressions to a trace. */
#pragma once

#include "usage/banks/trace.h"
#include "usage/banks/types.h"

struct bank_words {
	char **items;
	size_t count;
};

struct bank_index_request {
	/* "lid*2", "tile[lx][ly]", "store buf[lid]" */
	struct bank_words expressions;
	struct bank_words arrays;
	struct bank_words definitions;
	const char *when;  /* may be NULL */
	uint64_t group[3]; /* zeroes for one wave */
	enum bank_op op;
	unsigned bytes; /* 0 for the array's element, or 4 */
	uint32_t offset_bytes;
};

/* Of a type in the request's language, or one that a -D of it names. 0 if it is unknown. */
unsigned bank_index_type_bytes(const struct bank_index_request *request, const char *type);

/* Expression number i becomes site i. Release the trace even on failure. */
int bank_index_trace(const struct bank_index_request *request, unsigned wave,
		     struct bank_trace *trace, struct error *err);

/* A function's instructions and source lines, read from nvdisasm's listing of it. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "platform/cuda/instruction.h"

struct sass_instruction {
	uint64_t offset;
	struct sass_meaning meaning;
	const char *file; /* NULL without line information */
	int line;
	unsigned sharers; /* the nearby instructions that use other parts of its sector, and itself
			   */
};

struct sass_code {
	struct sass_instruction *instructions; /* in order of offset */
	size_t count;
	char **files;
	size_t file_count;
};

/* The part of a whole listing that holds that function, as a new string; NULL if none does. */
char *sass_listing_of(const char *listing, const char *symbol);

/* Takes any text. Inlined code gets the innermost line that is not in a library's header. */
struct sass_code *sass_parse(const char *listing);
void sass_free(struct sass_code *code);

/* NULL if there is none. */
const struct sass_instruction *sass_at(const struct sass_code *code, uint64_t offset);

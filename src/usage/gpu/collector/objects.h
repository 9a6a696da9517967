/* The objects that are loaded into this process. dladdr() would search their symbols too, which
 * takes a millisecond in one as large as PyTorch's. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The segment that holds an address. */
struct loaded_place {
	const char *path; /* "" for the program, and NULL if no object is there */
	uint64_t start;
	uint64_t end;
	uint64_t file_offset;
	bool is_collector;
};

struct loaded_place objects_locate(const void *address);

/* The path of one whose file's name starts so, or NULL. */
const char *objects_named(const char *start);

bool objects_name_starts(const char *path, const char *start);

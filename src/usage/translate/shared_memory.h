/* The memory behind a session, and how each translator gets to it.
 *
 * It is one sparse mapping, so a process never has to ask for more, whatever it does to its user or
 * its namespaces. A System V segment is best, since a number is enough to reach it. But all of a
 * segment counts against shmall and under strict overcommit. There a memory file takes its place,
 * which is charged page by page, and is reached through hwassay's descriptor in /proc. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define SHARED_MEMORY_NONE (-1)

struct shared_memory {
	int32_t segment; /* or SHARED_MEMORY_NONE for a file */
	int32_t fd;	 /* hwassay's */
	uint64_t inode;
	char path[48];
};

/* By hwassay. Returns 0 or a negative errno. */
int shared_memory_create(size_t size_bytes, struct shared_memory *memory, void **start);
void shared_memory_destroy(const struct shared_memory *memory, void *start, size_t size_bytes);

/* An empty file that is reached in the same way. */
int shared_memory_create_file(struct shared_memory *memory);

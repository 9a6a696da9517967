/* The program's memory that holds code, or that could come to hold code which changes unseen.
 * All of it needs the runtime's lock. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define REGION_GENERATED 0 /* the object of code that no file holds */

struct code_region {
	uint64_t start;
	uint64_t end;
	uint64_t offset; /* of `start` in the object's file */
	uint64_t stamp; /* when its file last changed, if it is sure to hold just what that does; or
			   0 */
	uint32_t first_link; /* links_count() when it was first translated */
	uint16_t object;
	bool executable;
	bool writable;
	bool shared;
	bool translated; /* the code cache holds something that rests on it */
	bool entangled;	 /* a chain may run across one of its ends */
};

/* The executable region that holds the address, or NULL. Valid until the next change. */
struct code_region *regions_find_code(uint64_t address);

/* Whether its code can change with no system call, so that each block has to check its source. */
bool regions_is_volatile(const struct code_region *region);

/* Whether it is so because code is withdrawn too often. Its translations then outlive it. */
bool regions_is_restless(const struct code_region *region);

/* Before a chain that starts in it is written. */
void regions_mark_translated(struct code_region *region);

/* For a part of one region, whose translations came with a snapshot. */
void regions_adopt(uint64_t start, uint64_t end);

/* Discards the translations of a region that is not entangled. */
void regions_discard(uint64_t address);

/* These follow the system calls of like names, and discard translations where they must. */
void regions_map(const struct code_region *region);
void regions_unmap(uint64_t start, uint64_t end);
void regions_protect(uint64_t start, uint64_t end, int protection);
void regions_move(uint64_t start, uint64_t size_bytes, uint64_t new_start, uint64_t new_size_bytes);

/* The end of the known region that starts here, or `start` itself. */
uint64_t regions_end(uint64_t start);

void regions_forget_translations(void);

void regions_visit(void (*visit)(const struct code_region *region));

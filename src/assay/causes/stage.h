/* The memory of a replay: copies of a trace's code and lines, at the addresses that they had in the
 * program. Nothing else of the program's is there, and every other byte of code is a trap. It is
 * built in a child process, and never taken down. */
#pragma once

#include "assay/causes/stops.h"

struct stage {
	const struct study *study;
	uint64_t shift; /* by which high addresses are lower here, if the program's were taken */
	const volatile uint8_t **warm_lines;
	size_t warm_count;
	volatile uint8_t *dirt; /* written to fill L3 with lines that must go back to DRAM */
	size_t dirt_bytes;
	uint8_t *near_pages[2 * STUDY_SEGMENTS + 1];
	size_t near_count;
	size_t detour_count;
};

bool stage_build(struct stage *stage, const struct study *study, double deadline_seconds);

/* The stage's address for one of the program's. Any other value stays as it is. */
uint64_t stage_address(const struct stage *stage, uint64_t address);

/* Gives the lines their first contents again, and sends the cold ones to DRAM. If the program's
 * lines go back there as new ones come, it leaves others in L3 to do so. */
void stage_restore(const struct stage *stage);

/* Brings the others into their cache. Do it last, since they may not stay long. */
void stage_warm(const struct stage *stage);

/* Finds room for what a stop needs beside the code at `site`. Its exit leads to `gate`. */
bool stage_find_places(struct stage *stage, uint64_t site, const void *gate,
		       struct stops_places *places);

/* The names that OpenCL, CUDA and HIP give to one thing. */
#pragma once

#include <stddef.h>

#define BANK_SPACE " \t\r\n"

/* What the scope knows of each work-item. */
enum bank_built_in {
	BANK_LID,
	BANK_LX,
	BANK_LY,
	BANK_LZ,
	BANK_SIZE_X,
	BANK_SIZE_Y,
	BANK_SIZE_Z,
	BANK_LANE,
	BANK_WAVE,
	BANK_WAVE_SIZE,
	BANK_BUILT_IN_COUNT
};

/* BANK_BUILT_IN_COUNT if the name is none. */
enum bank_built_in bank_spelling_built_in(const char *name);

/* OpenCL's name for a work-group's place or the number of work-groups. Any other name stays. */
const char *bank_spelling_of_grid(const char *name);

/* The other built-in names and functions, written as a -D would be. NULL ends them. */
extern const char *const bank_spelling_definitions[];

/* New text without comments, "std::" or space around a '.', with "p->n" as the name "p.n", and
 * static_cast<int> as (int). */
char *bank_spelling_as_c(const char *text);

/* The length of the C identifier at the start of `text`, or 0. */
size_t bank_identifier_length(const char *text);

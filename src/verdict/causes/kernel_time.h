/* Which system calls a profile's time in the kernel and asleep went to, and who made them. */
#pragma once

#include "usage/profile/profile.h"
#include "verdict/causes/split.h"

struct kernel_call {
	int number;	/* PROFILE_NO_CALL if no time went to one that is known */
	double seconds; /* of this kind */
	const char
		*caller; /* the function, outside the C library, that has most of them; or NULL */
};

/* The call with the most time of that kind in this code. `profile` may be NULL. */
struct kernel_call kernel_time_top_call(const struct profile *profile, const struct counts *counts,
					const struct split_part *part, enum profile_kind kind);

/* The time in the kernel for the calls of these names, with spaces between them. */
struct kernel_call kernel_time_of_calls(const struct profile *profile, const char *names);

/* Whether the C library's malloc() and free() made calls that map memory or give it back. */
bool kernel_time_shows_malloc(const struct profile *profile);

#define KERNEL_MEMORY_CALLS "brk mmap munmap mremap madvise"

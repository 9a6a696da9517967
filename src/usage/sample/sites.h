/* Samples by instruction, and from those by function. Symbols are read only for the second. */
#pragma once

#include "usage/sample/spaces.h"
#include "usage/sample/tally.h"

struct sites_entry {
	struct spaces_location location;
	uint64_t samples;
	uint64_t periods;
	double seconds; /* of wall time, if the caller shares it out */
};

/* `sites` starts zeroed. The site stays where it is until sites_clear(). */
struct sites_entry *sites_add(struct map *sites, const struct spaces_location *location,
			      unsigned periods);
void sites_merge(struct map *sum, const struct map *part);
void sites_clear(struct map *sites);

/* Its pointers last as long as the sites. */
struct sites_group {
	const char *function; /* NULL for a whole object */
	const char *object;
	struct tally tally;
	double seconds;
	const struct sites_entry *hottest;
};

enum sites_grouping { SITES_BY_OBJECT, SITES_BY_FUNCTION };

/* A new array, with one group for each distinct name, in order of name. */
struct sites_group *sites_group(const struct map *sites, enum sites_grouping grouping,
				size_t *count);

/* The executable mappings of one process. A zeroed struct is empty. */
#pragma once

#include "usage/sample/image.h"

struct space_mapping {
	struct sample_event_map map;
	struct image *image;
};

struct space {
	struct space_mapping *mappings; /* in order of address, and never overlapping */
	size_t count;
};

/* Takes over the hold on `image`. Whatever was mapped there is gone. */
void space_add(struct space *space, const struct sample_event_map *map, struct image *image);

/* Adds what the task has mapped now, if it may be read. */
void space_load(struct space *space, pid_t tid, struct map *images);

/* `copy` must be empty. */
void space_copy(struct space *copy, const struct space *original);
void space_clear(struct space *space);

/* NULL if nothing is mapped there. */
const struct space_mapping *space_find(const struct space *space, uint64_t address);

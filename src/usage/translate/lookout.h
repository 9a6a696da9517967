/* Looks at the code that running processes have met, to have its names ready when they end: the
 * symbols of large files take long to read, and a compiler's own tables go with its process. */
#pragma once

#include "usage/profile/process.h"
#include "usage/translate/supervisor.h"

struct lookout {
	struct profile_processes processes;
	bool names_generated_code; /* where a profile is taken, that does */
	uint32_t seen_sites[SESSION_MAX_IMAGES];
	bool has_generated[SESSION_MAX_IMAGES];
};

void lookout_begin(struct lookout *lookout, struct symbols *symbols, bool names_generated_code);

/* At the sites that an image has gained since the last time. */
void lookout_look(struct lookout *lookout, const struct supervisor *supervisor, size_t index);

/* For an image that is being taken, before its slot is freed. */
void lookout_end_image(struct lookout *lookout, const struct supervisor *supervisor, size_t index);

void lookout_release(struct lookout *lookout);

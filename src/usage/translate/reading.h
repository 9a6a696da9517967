/* An image's counters, summed over its threads, and the work that they stand for. */
#pragma once

#include "usage/translate/supervisor.h"

struct image_reading {
	const struct session_image *image;
	bool has_traffic;
	uint32_t site_count;
	uint64_t *runs;
	struct session_burst_runs *bursts; /* NULL unless the model ran in bursts */
};

struct image_reading reading_take(const struct supervisor *supervisor, size_t index);
void reading_release(struct image_reading *reading);

/* Of a copy, since the program could write to the site itself. */
bool reading_is_sound(const struct session_site *site);

/* False if it did nothing. A block that a signal cut short has traffic but no runs. */
bool reading_work(const struct image_reading *reading, uint32_t number,
		  const struct session_site *site, struct quantities *work);

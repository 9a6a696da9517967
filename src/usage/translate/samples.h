/* Feeds a profile from the rings in which translated processes leave their samples. */
#pragma once

#include "usage/counts/counts.h"
#include "usage/profile/profile.h"
#include "usage/translate/supervisor.h"

/* Zeroed, but for `profile`, `counts` and `options`, is empty. Without a profile, nothing is read.
 */
struct samples_reader {
	struct profile *profile;
	struct counts *counts; /* for its symbols and transfers */
	bool has_gaps;	       /* some thread was not sampled throughout */
	bool has_native_process;
	const struct translate_options *options;
	double last_seconds;			    /* of the latest sample, as clock_seconds() */
	uint32_t image_numbers[SESSION_MAX_IMAGES]; /* that the profile knows of */
};

/* Takes all that has been written so far. */
void samples_read(struct samples_reader *reader, const struct supervisor *supervisor);

/* For an image that has finished, before its slot is freed. */
void samples_end_image(struct samples_reader *reader, const struct supervisor *supervisor,
		       size_t index);

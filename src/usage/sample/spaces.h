/* Follows the mappings of every sampled process, to say what code a sample fell in. */
#pragma once

#include "usage/sample/image.h"

/* A zeroed struct follows nothing yet. It must outlive every hold on its images. */
struct spaces {
	struct map by_pid;
	struct map images;
};

struct spaces_location {
	struct image *image; /* NULL if nothing is known to be mapped there */
	uint64_t file_offset;
	struct mix mix;
};

/* Takes every event but samples. */
void spaces_follow(struct spaces *spaces, const struct sample_event *event);

/* Without image_hold(), the image lasts until the next call. */
struct spaces_location spaces_locate(struct spaces *spaces, const struct sample_event *sample);

/* Drops the processes that had already ended at the previous call, whose samples are all in. */
void spaces_tidy(struct spaces *spaces);
void spaces_release(struct spaces *spaces);

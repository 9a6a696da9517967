/* For a record that was written too late to speak for the moment of its sample: the frames that an
 * earlier record has too were there in between, and the others are not known. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct python_steady_frame {
	uint64_t code;
	int32_t offset;
};

/* The frames of an earlier record, the innermost first. A zeroed struct has none. */
struct python_steady {
	struct python_steady_frame *frames;
	size_t count;
};

/* Both take a record straight from python_walk(). */
void python_steady_remember(struct python_steady *steady, const char *record, size_t size_bytes);
void python_steady_blank_changes(const struct python_steady *steady, char *record,
				 size_t size_bytes);
void python_steady_clear(struct python_steady *steady);

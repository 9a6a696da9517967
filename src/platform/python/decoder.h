/* From the walker's records to functions, files and lines. The records may hold any bytes. */
#pragma once

#include "base/map.h"

/* The code objects that one process has sent. A zeroed struct knows none. */
struct python_decoder {
	struct map codes;
};

/* Its strings are UTF-8, and last until the decoder is next used. */
struct python_frame {
	const char *name;
	const char *file;
	int line;	 /* 0 if it is not known */
	uint64_t hash;	 /* of those three */
	uint64_t anchor; /* an address in the C frame that runs it; 0 if it is not known */
};

struct python_frames {
	size_t count;
	bool is_cut; /* outer frames are missing */
};

/* Fills `frames`, the innermost first. Every record of a thread must be decoded, in order. */
struct python_frames python_decode(struct python_decoder *decoder, const void *record,
				   size_t size_bytes, struct python_frame *frames, size_t limit);

/* For a forked process, whose walker may or may not start afresh. `copy` must be empty. */
void python_decoder_copy(struct python_decoder *copy, const struct python_decoder *original);
void python_decoder_clear(struct python_decoder *decoder);

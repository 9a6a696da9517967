/* Disassembles functions of cubins with the user's nvdisasm, and keeps the listings in the cache
 * folder. Never give it NVIDIA's own code: see libraries.h. */
#pragma once

#include "platform/cuda/listing.h"

struct sass_request {
	char *image; /* the path of a cubin that has the symbol; its name identifies it */
	const char *symbol;

	/* One of these is set. A request that has failed already is left alone. */
	struct sass_code *code; /* the caller frees it */
	const char *failure;	/* a constant */
};

/* `nvdisasm` may be NULL, which leaves those that were kept. The most important come first, since
 * there is a limit to how many cubins are opened. */
void sass_decode(const char *nvdisasm, struct sass_request *requests, size_t count);

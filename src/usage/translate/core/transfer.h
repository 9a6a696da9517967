/* Saves the runtime's state in a file, or loads it from there, by the same calls in the same order.
 */
#pragma once

#include "usage/translate/core/space.h"

struct transfer {
	int fd;
	uint64_t offset;
	bool is_saving;
	bool has_failed; /* every later call then does nothing */
};

void transfer_bytes(struct transfer *transfer, void *data, size_t size_bytes);

#define TRANSFER(transfer, variable) transfer_bytes(transfer, &(variable), sizeof(variable))

/* Loading maps the file, so pages are shared until they are written. */
void transfer_space(struct transfer *transfer, struct space_range *space);

/* A launch, and what its arguments tell of its work. */
#pragma once

#include "usage/gpu/collector/api.h"

struct collector_launch {
	CUcontext context;
	CUfunction function; /* or a CUkernel */
	const char *symbol;
	uint32_t grid[3];
	uint32_t block[3];
	uint32_t shared_bytes;
	bool is_cooperative;
	void **arguments;
	void **extra; /* the other way to pass them */
};

struct argument_place {
	size_t offset;
	size_t size_bytes;
};

struct argument_layout {
	struct argument_place *places;
	size_t count;
};

/* Empty if the driver can't tell. */
struct argument_layout arguments_layout(CUfunction function);

/* A hash of the words that may be sizes: not addresses, and not ordinary floating-point numbers. */
uint64_t arguments_hash(const struct collector_launch *launch,
			const struct argument_layout *layout);

/* Logs each argument that points into an allocation. */
void arguments_log_buffers(const struct collector_launch *launch,
			   const struct argument_layout *layout);

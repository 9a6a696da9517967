/* What the replayer tells hwassay. It is a program of its own, because it runs the user's kernels
 * as native code and needs LLVM. It reads bitcode on its standard input:
 *
 *     hwassay-replay                                  lists the kernels
 *     hwassay-replay KERNEL GROUPS (FD WEIGHT)...     replays GROUPS work-groups of each launch
 */
#pragma once

#include <stdio.h>

#include "usage/banks/trace.h"
#include "usage/gpu/opencl/launch_format.h"

/* What clang calls the source that it is given. */
#define BANK_MAIN_SOURCE "<stdin>"

#define BANK_LIMIT_REPLAY_BYTES (4ULL << 30)

enum bank_parameter_kind {
	BANK_PARAMETER_VALUE,
	BANK_PARAMETER_BUFFER,
	BANK_PARAMETER_LOCAL,
	BANK_PARAMETER_OPAQUE
};

/* One number within a value. */
struct bank_field {
	uint32_t offset_bytes;
	uint32_t bytes;
	bool is_real;
};

struct bank_parameter {
	char *name;
	char *type; /* with typedefs resolved: "float*" */
	enum bank_parameter_kind kind;
	uint32_t size_bytes;
	struct bank_field *fields;
	size_t field_count;
};

struct bank_signature {
	char *name;
	uint64_t required_group[3]; /* zeroes if there is none */
	struct bank_parameter *parameters;
	size_t parameter_count;
};

/* The first access outside its array that a site made. */
struct bank_stray {
	uint32_t site;
	int32_t array; /* -1 if the pointer is near none */
	int64_t offset_bytes;
	uint64_t size_bytes; /* of the array in that launch */
	uint64_t item[3];
	uint64_t group[3];
};

struct bank_replay_totals {
	uint64_t replayed_groups;
	uint64_t output_hash;	   /* of all global memory that was touched */
	uint64_t guessed_group[3]; /* if the program left the size to the driver */
	bool is_thinned;	   /* there were too many patterns to keep each */
};

struct bank_replay {
	int status; /* 0, or a negative errno */
	struct error err;

	struct bank_signature *kernels;
	size_t kernel_count;

	struct bank_trace trace; /* its sites have no text */
	struct bank_stray *strays;
	size_t stray_count;
	struct bank_replay_totals totals;
};

void bank_replay_write(struct bank_replay *replay, FILE *stream);

/* Returns false unless the bytes are a whole, consistent answer. Release `replay` either way. */
bool bank_replay_read(const char *bytes, size_t size_bytes, struct bank_replay *replay);
void bank_replay_release(struct bank_replay *replay);

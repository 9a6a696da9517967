/* A saved kernel launch. The capture library or --arg writes it, and the replayer reads it.
 *
 * The file holds the header, the arguments, the texts, and then the arguments' bytes. It lives for
 * one run of hwassay, so it has no version. */
#pragma once

#include <stdint.h>

/* How hwassay instructs the capture library. */
#define BANK_CAPTURE_FOLDER "HWASSAY_CAPTURE_FOLDER"
#define BANK_CAPTURE_KERNEL "HWASSAY_CAPTURE_KERNEL"
#define BANK_CAPTURE_LAUNCHES "HWASSAY_CAPTURE_LAUNCHES"

enum { BANK_LIMIT_ARGUMENTS = 1024 };

/* In this order, each ended by a NUL. */
enum bank_launch_text {
	LAUNCH_KERNEL,
	LAUNCH_DEVICE, /* its name if it is a GPU, else empty */
	LAUNCH_EXTENSIONS,
	LAUNCH_FOLDER, /* the program's working one */
	LAUNCH_OPTIONS,
	LAUNCH_SOURCE,
	LAUNCH_TEXT_COUNT,
};

enum bank_launch_state {
	LAUNCH_PENDING, /* the device has not yet copied the buffers */
	LAUNCH_READY,
	LAUNCH_WITHOUT_LOCAL_MEMORY,
	LAUNCH_WITHOUT_SOURCE,
	LAUNCH_WITHOUT_ROOM,
	LAUNCH_UNREADABLE,
};

struct bank_launch_shape {
	uint64_t dimensions;
	uint64_t offset[3];
	uint64_t global[3];
	uint64_t local[3]; /* zeroes if the driver chose */
};

struct bank_launch_header {
	uint64_t state;
	uint64_t started_nanoseconds;
	uint64_t identity;	 /* a hash of the kernel's name, source and options */
	uint64_t signature;	 /* of those, the shape, the values and the buffers' sizes */
	uint64_t launches;	 /* with this signature */
	uint64_t other_launches; /* of this kernel, whose signatures were not saved */
	uint64_t other_items;	 /* the work-items of those */
	struct bank_launch_shape shape;
	uint64_t argument_count;
	uint64_t text_bytes;
};

enum bank_argument_kind {
	ARGUMENT_UNSET,
	ARGUMENT_VALUE,
	ARGUMENT_SIZE,	 /* of local memory; or a NULL buffer, if that is the parameter's type */
	ARGUMENT_BUFFER, /* those with the same offset are the same buffer */
	ARGUMENT_SHARED_VIRTUAL,

	/* Buffers whose elements are made up as they are touched. */
	ARGUMENT_ZERO,
	ARGUMENT_IOTA,
	ARGUMENT_RANDOM,
};

struct bank_launch_argument {
	uint64_t kind;
	uint64_t size_bytes;
	uint64_t offset_bytes; /* in the file */

	uint32_t element_bytes;
	uint32_t element_is_real;
	uint64_t random_limit; /* elements lie from 0 up to below it */
};

static inline uint64_t bank_launch_items(const struct bank_launch_shape *shape)
{
	return shape->global[0] * shape->global[1] * shape->global[2];
}

/* The samples that a translated process takes of itself, on their way to hwassay.
 *
 * Each image has one ring. Its threads write whole records under a lock, and hwassay alone reads.
 * A record never wraps: padding fills the end of the ring instead. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "platform/x86/registers.h"

#define SAMPLE_RING_BYTES (4U << 20)
#define SAMPLE_STACK_BYTES (48U << 10)
#define SAMPLE_PYTHON_BYTES (16U << 10)
#define SAMPLE_NAME_BYTES 16

enum sample_record_kind { SAMPLE_RECORD_PADDING, SAMPLE_RECORD_MAPPING, SAMPLE_RECORD_THREAD };

struct sample_header {
	uint32_t kind;
	uint32_t size_bytes; /* of the whole record; a multiple of 8 */
};

/* Executable memory, in place of whatever was there. */
struct sample_mapping {
	struct sample_header header;
	uint64_t start;
	uint64_t end;
	uint64_t offset;
	uint64_t object;
};

/* Where a thread was when its timer fired. */
enum sample_place {
	SAMPLE_IN_PROGRAM,
	SAMPLE_IN_FAULT,      /* of one of the program's instructions */
	SAMPLE_IN_CALL,	      /* a system call of the program's */
	SAMPLE_AT_BLOCK_HEAD, /* in added code that is the first to follow a branch of the program's
			       */
	SAMPLE_IN_ADDED_CODE, /* counters, probes and dispatch */
	SAMPLE_IN_RUNTIME,
	SAMPLE_PLACE_COUNT,
};

static inline bool sample_place_is_code(enum sample_place place)
{
	return place == SAMPLE_IN_PROGRAM || place == SAMPLE_AT_BLOCK_HEAD ||
	       place == SAMPLE_IN_ADDED_CODE;
}

/* The copy of the stack follows it, and then the Python frames. Times are in nanoseconds. */
struct sample_thread {
	struct sample_header header;
	int32_t tid;
	int32_t cpu;
	char name[SAMPLE_NAME_BYTES];
	uint64_t time;	  /* CLOCK_MONOTONIC */
	uint32_t periods; /* more than one if the signal had to wait */
	uint8_t place;
	uint8_t in_burst; /* of the cache model */
	int32_t system_call;
	uint64_t stay; /* how long it has been in this place, as far as is known */

	/* Since its previous sample. */
	uint64_t answer_time; /* that taking that one took */
	uint64_t time_off_cpu;
	uint32_t sleeps;
	uint32_t faults;

	uint64_t registers[GPR_COUNT];
	uint64_t pc;
	uint64_t stack_address;
	uint32_t stack_bytes;
	uint32_t python_bytes;
};

struct sample_ring {
	uint64_t written_bytes; /* both since the image began */
	uint64_t read_bytes;
	uint32_t unsampled_threads; /* for some of their time */
	uint32_t has_unsupported_python;
	uint32_t went_native; /* so no more samples will come */
	uint8_t bytes[SAMPLE_RING_BYTES] __attribute__((aligned(64)));
};

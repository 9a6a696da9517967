/* What a stub in the code cache wants of the runtime. It lies in the code, behind the stub. */
#pragma once

#include <stdint.h>

#include "usage/translate/x86/gate.h"

enum gate_request_kind {
	/* The program's address at which to go on follows these. */
	REQUEST_STALE, /* the source has changed, of the code at a second address */
	REQUEST_MARKER,

	/* These become records for the cache model. `operand` is the site to charge. */
	REQUEST_ACCESS,
	REQUEST_LANE,	/* of a gather or scatter: `detail` is its bit in the record's mask */
	REQUEST_STRING, /* a rep string, whose elements have `detail` bytes */
	REQUEST_COPY,	/* the same, from the record's source */
	REQUEST_TILE,	/* the rows of tile `detail`, at the record's stride */
};

enum access_kind {
	ACCESS_LOAD = 1,
	ACCESS_STORE = 2, /* with ACCESS_LOAD, the load comes first */
	ACCESS_STREAM = 4,
};

struct gate_request {
	uint32_t operand;
	uint8_t kind;
	uint8_t detail;
	uint8_t access;
	uint8_t unused;
};

struct access_record {
	uint64_t address;
	uint64_t count;	 /* rcx */
	uint64_t detail; /* a mask, a source address or a stride */
	struct gate_request request;
};

_Static_assert(sizeof(struct gate_request) == REQUEST_BYTES, "gate.S copies requests");
_Static_assert(sizeof(struct access_record) == RECORD_BYTES, "gate.S writes records");

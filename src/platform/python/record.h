/* What the walker writes and the decoder reads: a series of items, the innermost frame first. */
#pragma once

#include <stdint.h>

enum python_item_kind {
	PYTHON_ITEM_NAMES =
		1,	    /* `value` is the first line; struct python_names and its text follow */
	PYTHON_ITEM_LINES,  /* the code's line table follows, from the offset `value` on */
	PYTHON_ITEM_FRAME,  /* `value` is the offset of its instruction */
	PYTHON_ITEM_ANCHOR, /* the frames since the last run in the C frame that holds `id` */
	PYTHON_ITEM_CUT,
};

struct python_item {
	uint16_t kind;
	uint16_t data_bytes; /* that follow it */
	int32_t value;
	uint64_t id; /* of a code object, within its process */
};

#define PYTHON_CODE_UNIT_BYTES 2
#define PYTHON_TEXT_LIMIT_BYTES 512

/* As CPython stores a string: 1, 2 or 4 bytes a character. */
struct python_text {
	uint16_t size_bytes;
	uint16_t character_bytes;
};

struct python_names {
	struct python_text name;
	struct python_text file;
	uint32_t minor; /* of the version, which decides the line table's format */
};

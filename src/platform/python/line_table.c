/* The formats are described in CPython's Objects/lnotab_notes.txt (3.10) and Objects/locations.md.
 */
#include "platform/python/line_table.h"

#include <limits.h>

#include "platform/python/record.h"

#define NO_LINE_STEP (-128)

/* An entry's first byte is 1ccccnnn: its code, and its number of code units less one. */
#define ENTRY_START 0x80
#define CODE_SHIFT 3
#define CODE_MASK 15
#define UNITS_MASK 7
#define VARINT_BITS 6
#define VARINT_MORE (1 << VARINT_BITS)

enum { CODE_ONE_LINE = 10, CODE_NO_COLUMNS = 13, CODE_LONG = 14 };

/* Pairs of bytes: a step in the offset, and a signed one in the line. */
static int64_t find_in_pairs(const struct python_line_table *table, int64_t offset_bytes)
{
	int64_t line = table->first_line;

	for (size_t at = 0; at + 1 < table->size_bytes; at += 2) {
		int8_t step = (int8_t)table->bytes[at + 1];

		line += step == NO_LINE_STEP ? 0 : step;
		offset_bytes -= table->bytes[at];
		if (offset_bytes < 0)
			return line;
	}
	return 0;
}

/* INT_MIN if it is cut short. The lowest bit is the sign. */
static int64_t signed_varint(const struct python_line_table *table, size_t at)
{
	int64_t value = 0;

	for (int shift = 0; at < table->size_bytes && shift < 32; at++, shift += VARINT_BITS) {
		value |= (int64_t)(table->bytes[at] % VARINT_MORE) << shift;
		if (!(table->bytes[at] & VARINT_MORE))
			return value & 1 ? -(value >> 1) : value >> 1;
	}
	return INT_MIN;
}

static int64_t find_in_locations(const struct python_line_table *table, int64_t offset_bytes)
{
	int64_t line = table->first_line;

	for (size_t at = 0; at < table->size_bytes; at++) {
		unsigned head = table->bytes[at];
		unsigned code = head >> CODE_SHIFT & CODE_MASK;

		if (!(head & ENTRY_START))
			continue;
		if (code == CODE_NO_COLUMNS || code == CODE_LONG)
			line += signed_varint(table, at + 1);
		else if (code >= CODE_ONE_LINE && code < CODE_NO_COLUMNS)
			line += code - CODE_ONE_LINE;
		offset_bytes -= (int64_t)((head & UNITS_MASK) + 1) * PYTHON_CODE_UNIT_BYTES;
		if (offset_bytes < 0)
			return line;
	}
	return 0;
}

int python_line_table_find(const struct python_line_table *table, int32_t offset_bytes)
{
	int64_t line;

	/* A frame that has not begun is one unit before its first instruction. */
	if (offset_bytes < -PYTHON_CODE_UNIT_BYTES)
		return 0;
	line = table->minor == 10 ? find_in_pairs(table, offset_bytes) :
				    find_in_locations(table, offset_bytes);
	return line > 0 && line <= INT_MAX ? (int)line : 0;
}

/* A code object's co_linetable: from the offset of an instruction to its source line. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct python_line_table {
	uint8_t *bytes; /* may be only the start of it */
	size_t size_bytes;
	unsigned minor; /* of Python's version */
	int first_line;
};

/* 0 if the table doesn't reach that far. An instruction without a line gets the one before. */
int python_line_table_find(const struct python_line_table *table, int32_t offset_bytes);

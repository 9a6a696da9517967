/* The line table of one compilation unit (DWARF 2 to 5, little-endian).
 *
 * Linkers leave the lines of the code that they discard at address 0, from where they can reach
 * into real code. libdw sorts all rows into one list, in which the two can't be told apart. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct line_table_row {
	uint64_t start;
	uint64_t end;
	uint32_t file; /* its number in the unit */
	uint32_t line;
};

struct line_table {
	struct line_table_row *rows; /* by address */
	size_t count;
};

/* `bytes` is .debug_line from the unit's table on. A damaged table gives the rows before the
 * damage. */
struct line_table *line_table_read(const void *bytes, size_t size_bytes);
void line_table_free(struct line_table *table);

/* NULL if it has none for the address. */
const struct line_table_row *line_table_find(const struct line_table *table, uint64_t address);

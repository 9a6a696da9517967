/* The layout is that of pcHeader, functab and _func in Go's src/runtime. */
#include "platform/host/go_functions.h"

#include <stdbool.h>
#include <string.h>

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1

/* Offsets count from the start of the table. */
struct header {
	uint32_t magic;
	uint8_t unused[3];
	uint8_t pointer_bytes;
	uint64_t function_count;
	uint64_t file_count;
	uint64_t code_start;
	uint64_t names_offset;
	uint64_t other_offsets[3];
	uint64_t entries_offset;
};

/* An entry, and the start of the next. The last is followed by the end of the code. */
struct entry {
	uint32_t start;		 /* from `code_start` */
	uint32_t details_offset; /* from `entries_offset` */
	uint32_t end;
};

struct details {
	uint32_t start;
	uint32_t name_offset; /* from `names_offset` */
};

struct table {
	const char *bytes;
	size_t size_bytes;
};

static bool copy_part(const struct table *table, uint64_t offset, void *part, size_t size_bytes)
{
	if (offset > table->size_bytes || size_bytes > table->size_bytes - offset)
		return false;
	memcpy(part, table->bytes + offset, size_bytes);
	return true;
}

/* NULL unless it ends within the table. */
static const char *name_at(const struct table *table, uint64_t offset)
{
	if (offset >= table->size_bytes ||
	    !memchr(table->bytes + offset, '\0', table->size_bytes - offset))
		return NULL;
	return table->bytes + offset;
}

void go_functions_each(const void *table, size_t size_bytes, go_function_visitor *visit,
		       void *context)
{
	const struct table whole = { table, size_bytes };
	struct header header;

	if (!copy_part(&whole, 0, &header, sizeof(header)) ||
	    (header.magic != MAGIC_1_18 && header.magic != MAGIC_1_20) ||
	    header.pointer_bytes != sizeof(uint64_t) || !header.code_start)
		return;
	for (uint64_t i = 0; i < header.function_count; i++) {
		struct details details;
		struct entry entry;
		const char *name;

		if (!copy_part(&whole, header.entries_offset + i * offsetof(struct entry, end),
			       &entry, sizeof(entry)) ||
		    !copy_part(&whole, header.entries_offset + entry.details_offset, &details,
			       sizeof(details)))
			return;
		name = name_at(&whole, header.names_offset + details.name_offset);
		if (name && *name && details.start == entry.start && entry.start < entry.end)
			visit(header.code_start + entry.start, header.code_start + entry.end, name,
			      context);
	}
}

/* The text members of findings and charts, so that copying, freeing and JSON share one list. */
#pragma once

#include <stddef.h>

struct document_field {
	const char *name; /* NULL ends a list */
	size_t offset;
};

extern const struct document_field finding_fields[];
extern const struct document_field chart_fields[];

static inline const char **document_field_in(const void *record, const struct document_field *field)
{
	return (const char **)((const char *)record + field->offset);
}

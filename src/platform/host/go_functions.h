/* The table of functions that Go's runtime needs for itself, and so a stripped program still has.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef void go_function_visitor(uint64_t start, uint64_t end, const char *name, void *context);

/* `table` is the section .gopclntab, and the names point into it. A table from before Go 1.18, or
 * one that doesn't say where the code starts, has no functions. */
void go_functions_each(const void *table, size_t size_bytes, go_function_visitor *visit,
		       void *context);

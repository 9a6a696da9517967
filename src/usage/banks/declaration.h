/* An array's declaration, as it would stand in a kernel. */
#pragma once

#include "usage/banks/scope.h"
#include "usage/banks/trace.h"
#include "usage/banks/types.h"

/* "__shared__ float tile[N][N + 1];", or with no size, "float s[]" or "local float *s". An element
 * of an unknown type takes `default_bytes`, unless that is 0. The caller frees array->name, even on
 * failure. */
int bank_declaration_parse(struct bank_scope *scope, const char *text, unsigned default_bytes,
			   struct bank_array *array, struct error *err);

/* Takes the subscript at text[*at], if there is one: sets `start` and `end` to its inside, moves
 * `*at` past it and returns 1. Otherwise returns 0 at the end of the text, or an error. */
int bank_next_subscript(const char *text, size_t *at, size_t *start, size_t *end,
			struct error *err);

/* Arithmetic that users write: index expressions and metric formulas. Parse once, bind each name
 * to a slot of an array, and evaluate as often as needed. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

#define EXPRESSION_LIMIT_BYTES 16384
#define EXPRESSION_LIMIT_NESTING 64
#define EXPRESSION_LIMIT_CHAIN 1024 /* operators that each work on the result of the last */

enum expression_dialect {
	/* C's integer literals, casts, operators and precedence, with min, max, abs, clamp, mul24,
	 * mad24, and the 32-bit popcount and bit_reverse. Names are signed and 64 bits wide, and
	 * overflow is an error; what a suffix or a cast makes unsigned wraps as in C. `threadIdx.x`
	 * and `get_local_id(0)` are names. */
	EXPRESSION_INTEGER,
	/* + - * / %, ^ for power, comparisons, && || ! and ?:, with min, max, sum, avg, abs, sqrt,
	 * exp, log, floor, ceil and pow in any letter case. */
	EXPRESSION_REAL,
};

struct expression;

/* Returns 0, -EINVAL, or -E2BIG past a limit. Every message from here gives the column. */
int expression_parse(const char *text, enum expression_dialect dialect,
		     struct expression **expression, struct error *err);

/* Parses only the bytes from `start` up to `end`; messages still quote all of `text`. */
int expression_parse_span(const char *text, size_t start, size_t end,
			  enum expression_dialect dialect, struct expression **expression,
			  struct error *err);
void expression_free(struct expression *expression);

/* The distinct names, in order of first use. `values` below has one element for each. */
size_t expression_name_count(const struct expression *expression);
const char *expression_name(const struct expression *expression, size_t index);

/* Put the place before the stored message: a name's first use, or the expression's start. */
void expression_locate_name(const struct expression *expression, size_t index, struct error *err);
void expression_locate(const struct expression *expression, struct error *err);

/* Returns 0, or -EDOM for a division by zero, an overflow or a bad shift. */
int expression_integer(const struct expression *expression, const int64_t *values, int64_t *result,
		       struct error *err);

/* NAN if the result depends on a NAN, or is no finite number, as after a division by zero. */
double expression_real(const struct expression *expression, const double *values);

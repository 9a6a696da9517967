/* The names that an index expression may use: the work-item's place, and the user's -D. */
#pragma once

#include <stdbool.h>

#include "base/expression.h"
#include "usage/banks/spelling.h"
#include "usage/banks/trace.h"
#include "usage/banks/types.h"

#define BANK_LIMIT_GROUP 4096

/* An expression whose names have been looked up. */
struct bank_term {
	struct expression *expression;
	size_t *slots;
	int64_t *values;
	bool varies;	/* with the work-item or a loop */
	bool is_placed; /* it depends on the work-group's place, which nobody gave */
	bool has_rows;	/* it needs the work-group's shape */
};

/* A -D or a built-in name, as it was written. */
struct bank_macro {
	char *name;
	char *parameters; /* NULL unless it takes arguments */
	char *body;
	bool is_built_in;
	bool is_being_defined;
	size_t slot; /* of its value, or 0 until it is used */
};

struct bank_definition {
	const char *name;
	struct bank_term term;
	int64_t first; /* of a loop, NAME=FIRST..LAST */
	int64_t steps; /* 0 if it is no loop */
};

struct bank_scope {
	enum bank_language language;
	const struct bank_trace *trace; /* whose arrays sizeof knows; may be NULL */

	struct bank_macro *macros;
	size_t macro_count;
	const struct bank_macro *defining;
	struct bank_definition *definitions; /* of the macros in use, each over the earlier ones */
	size_t definition_count;
	int64_t *values;
	int64_t steps; /* of all loops together */
};

/* `definitions` are NAME=VALUE or NAME(A,B)=VALUE, in any order. Release the scope even on failure.
 */
int bank_scope_open(struct bank_scope *scope, char *const *definitions, size_t count,
		    enum bank_language language, struct error *err);

/* NULL if there is none. */
const struct bank_macro *bank_scope_macro(const struct bank_scope *scope, const char *name);
void bank_scope_release(struct bank_scope *scope);

/* Gives every name its value for work-item `lid` at step `step` of the loops. */
int bank_scope_enter(struct bank_scope *scope, const uint64_t group[3], unsigned wave, unsigned lid,
		     int64_t step, struct error *err);

/* Adds " (lid = 3, k = 1)" to the message. */
void bank_scope_blame(const struct bank_scope *scope, struct error *err);

/* `text` is from bank_macros_expand(). Release the term even on failure. */
int bank_term_parse(struct bank_scope *scope, const char *text, size_t start, size_t end,
		    struct bank_term *term, struct error *err);
int bank_term_value(const struct bank_scope *scope, const struct bank_term *term, int64_t *value,
		    struct error *err);
void bank_term_release(struct bank_term *term);

/* The value of text that may use only constants. */
int bank_scope_constant(struct bank_scope *scope, const char *text, size_t start, size_t end,
			int64_t *value, struct error *err);

/* "256", "32x8", "8,8,4". Missing dimensions are 1. Returns the number given. */
int bank_parse_shape(const char *text, uint64_t shape[3], struct error *err);

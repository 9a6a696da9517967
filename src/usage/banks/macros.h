/* Turns an index as a kernel spells it into what base/expression.h parses: expands macros that take
 * arguments or name a type, evaluates sizeof, and gives casts their plain form. */
#pragma once

#include "usage/banks/scope.h"

/* `*plain` is new text, which equals `text` if there is nothing to change. */
int bank_macros_expand(struct bank_scope *scope, const char *text, char **plain, struct error *err);

/* The size of a type that may be a macro's name, or 0. */
unsigned bank_macros_type_bytes(struct bank_scope *scope, const char *type);

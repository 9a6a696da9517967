/* Why one part of a program takes another time than it did, in a few words. */
#pragma once

#include "verdict/diff/parts.h"

/* A new string: "scattered-access gone, 8 times less L2 traffic". Either part may be NULL. */
char *diff_reasons(const struct diff_part *before, const struct diff_part *after);

/* Refuses JSON that is too large to parse. Parsed, a value of two bytes may take a hundred times
 * that, so the size of the text says too little. */
#pragma once

#include <stddef.h>

#include "base/error.h"

/* Each is more than a result of the largest size holds. */
#define JSON_LIMIT_VALUES 18000000
#define JSON_LIMIT_CONTAINERS 3000000

/* A text of this size is parsed in a moment, whatever it holds. */
#define JSON_HARMLESS_BYTES (1UL << 20)

/* Counts without parsing. Returns 0 or -EBADMSG. */
int json_limits_check(const char *text, size_t size_bytes, struct error *err);

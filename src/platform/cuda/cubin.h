/* Finds functions in saved cubins. */
#pragma once

#include <stddef.h>

/* The number of the function's symbol, or 0 if the file lacks it. */
size_t cubin_symbol_index(const char *path, const char *symbol);

/* Of the files whose paths begin with `start`, the one that has the function. CUPTI's checksum is
 * so weak that sibling kernels share it, so there can be several. Returns a new string; or NULL,
 * and then sets `failure` to a constant. */
char *cubin_find(const char *start, const char *symbol, const char **failure);

/* Parses a series of similar results, such as those of a job's ranks. Most of their rows are the
 * same text from one file to the next, so those are parsed once and shared. Jansson alone
 * needs over 5 s merely to parse 1,000 results of `stat`, and merges them some 20 times as slowly.
 */
#pragma once

#include <jansson.h>

#include "base/map.h"

struct json_span {
	const char *text;
	size_t size_bytes;
	json_t *value;
};

/* The last text, and its rows. A zeroed one starts a series. */
struct json_series {
	char *text;
	struct json_span *spans;
	size_t span_count;
	struct map by_hash;
};

/* As json_loadb(), but the rows must not be changed. NULL for anything unusual, which is then for
 * json_loadb() to parse or to explain. `text` is NUL-terminated. */
json_t *json_series_parse(struct json_series *series, const char *text, size_t size_bytes);
void json_series_release(struct json_series *series);

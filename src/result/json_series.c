#include "result/json_series.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "base/memory.h"

/* The document, its tables, a table and its rows enclose a row. */
#define ROW_DEPTH 4

/* Moves past the next bracket outside a string, and follows its depth. Returns it, or NULL. */
static const char *next_bracket(const char **at, int *depth)
{
	bool in_string = false;

	for (const char *c = *at; *c; c++) {
		if (in_string) {
			in_string = *c != '"';
			c += *c == '\\' && c[1];
		} else if (*c == '"') {
			in_string = true;
		} else if (*c == '{' || *c == '[' || *c == '}' || *c == ']') {
			*depth += *c == '{' || *c == '[' ? 1 : -1;
			*at = c + 1;
			return c;
		}
	}
	return NULL;
}

static uint64_t hash_of(const struct json_span *span)
{
	return hash_words(span->size_bytes, span->text, span->size_bytes);
}

static bool starts_with(const char *text, const char *end, const struct json_span *span)
{
	return span && span->size_bytes <= (size_t)(end - text) &&
	       memcmp(text, span->text, span->size_bytes) == 0;
}

static const struct json_span *find(struct json_series *last, const struct json_span *span)
{
	for (size_t i = last->by_hash.count ? last->span_count : 0; i < last->span_count; i++)
		map_put(&last->by_hash, hash_of(&last->spans[i]), &last->spans[i]);
	return map_get(&last->by_hash, hash_of(span));
}

/* Rows mostly keep their order, so the one after the last match is tried first. */
static struct json_span read_row(struct json_series *last, size_t *expected, const char *text,
				 const char *end)
{
	const struct json_span *known =
		*expected < last->span_count ? &last->spans[*expected] : NULL;
	struct json_span span = { .text = text };

	if (!starts_with(text, end, known)) {
		const char *after = text;
		int depth = 0;

		while (next_bracket(&after, &depth) && depth)
			;
		span.size_bytes = after - text;
		known = find(last, &span);
	}
	if (known && starts_with(text, end, known)) {
		*expected = known - last->spans + 1;
		span.size_bytes = known->size_bytes;
		span.value = json_incref(known->value);
	} else {
		span.value = json_loadb(text, span.size_bytes, 0, NULL);
	}
	return span;
}

/* Gives `now` its rows, and writes the text with {} for each. Returns false if one is no JSON. */
static bool cut_rows(struct json_series *now, size_t size_bytes, struct json_series *last,
		     FILE *rest)
{
	const char *end = now->text + size_bytes;
	const char *copied = now->text;
	const char *bracket;
	size_t expected = 0;
	int depth = 0;

	for (const char *at = now->text; (bracket = next_bracket(&at, &depth));) {
		struct json_span span;

		if (*bracket != '{' || depth != ROW_DEPTH + 1)
			continue;
		span = read_row(last, &expected, bracket, end);
		if (!span.value)
			return false;
		*ARRAY_APPEND(now->spans, now->span_count) = span;
		fwrite(copied, 1, at - copied, rest);
		fputc('}', rest);
		copied = at = bracket + span.size_bytes;
		depth--;
	}
	fwrite(copied, 1, end - copied, rest);
	return true;
}

/* Objects keep the order of their members, so this meets the gaps in the order of the text. */
static void restore_rows(json_t *parent, int depth, const struct json_span **next)
{
	const char *key;
	json_t *member;
	size_t index;

	json_array_foreach (parent, index, member) {
		if (depth < ROW_DEPTH)
			restore_rows(member, depth + 1, next);
		else if (json_is_object(member))
			json_array_set(parent, index, (*next)++->value);
	}
	json_object_foreach (parent, key, member) {
		if (depth < ROW_DEPTH)
			restore_rows(member, depth + 1, next);
		else if (json_is_object(member))
			json_object_update(member, (*next)++->value);
	}
}

json_t *json_series_parse(struct json_series *series, const char *text, size_t size_bytes)
{
	struct json_series now = {
		.text = memcpy(memory_resize(NULL, size_bytes + 1, 1), text, size_bytes + 1),
	};
	char *rest = NULL;
	size_t rest_bytes;
	FILE *out = memory_require(open_memstream(&rest, &rest_bytes));
	bool is_cut = cut_rows(&now, size_bytes, series, out);
	const struct json_span *next = now.spans;
	json_t *root;

	memory_require(fclose(out) == 0 ? rest : NULL);
	root = is_cut ? json_loadb(rest, rest_bytes, JSON_REJECT_DUPLICATES, NULL) : NULL;
	if (next)
		restore_rows(root, 1, &next);
	free(rest);
	json_series_release(series);
	*series = now;
	return root;
}

void json_series_release(struct json_series *series)
{
	for (size_t i = 0; i < series->span_count; i++)
		json_decref(series->spans[i].value);
	map_clear(&series->by_hash, NULL);
	free(series->spans);
	free(series->text);
}

/* The prefix that a launcher, a log or a quotation puts before each line: a rank, a host, a time
 * or a line number. It is learnt from what stands before the labels, so no format is built in. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"
#include "claims/dump/labels.h"
#include "claims/dump/paste.h"

#define MARGIN_LIMIT_BYTES 200
#define DIGITS "0123456789"

/* A prefix's shape has a character for each word, number or other sign, and none for blanks:
 * "node7: [12:00:01]" is "a:[9:9:9]". */
#define SHAPE_WORD 'a'
#define SHAPE_NUMBER '9'

/* Reads the token at `*text`, and moves past it. grep puts '-' in the place of ':' around a match.
 */
static char scan_token(const char **text)
{
	const char *start = *text;
	const char *at = start;

	if (!isalnum((unsigned char)*at)) {
		++*text;
		return (char)(*at == '-' ? ':' : *at);
	}
	if (isdigit((unsigned char)*at) && !isalpha((unsigned char)at[strspn(at, DIGITS)])) {
		*text += strspn(at, DIGITS);
		return SHAPE_NUMBER;
	}
	while (isalnum((unsigned char)*at) ||
	       (*at && strchr("._-", *at) && isalnum((unsigned char)at[1])))
		at++;
	*text = at;
	return SHAPE_WORD;
}

static bool starts_dump_text(const char *text, bool is_json)
{
	struct dump_label_match match;

	if (is_json)
		return *text == '"' || *text == '{';
	return labels_find_in_line(text, &match) && match.is_distinctive;
}

/* The shape of what stands before the line's label. Returns false if it has none. */
static bool find_shape(const char *line, char shape[MARGIN_LIMIT_BYTES + 1])
{
	bool is_json = paste_is_json(line);
	const char *at = line + strspn(line, DUMP_BLANKS);
	size_t length = 0;

	while (*at && at - line < MARGIN_LIMIT_BYTES) {
		if (starts_dump_text(at, is_json)) {
			shape[length] = '\0';
			return true;
		}
		shape[length++] = scan_token(&at);
		at += strspn(at, DUMP_BLANKS);
	}
	return false;
}

/* What follows a prefix of that shape, or NULL. */
static char *skip_shape(char *line, const char *shape)
{
	const char *at = line;

	for (; *shape; shape++) {
		at += strspn(at, DUMP_BLANKS);
		if (!*at || scan_token(&at) != *shape)
			return NULL;
	}
	return line + (at - line);
}

/* The shape that most labelled lines have, by Boyer and Moore's vote; "" if they have no prefix. */
static void elect_shape(const struct paste *paste, char elected[MARGIN_LIMIT_BYTES + 1])
{
	char shape[MARGIN_LIMIT_BYTES + 1];
	size_t quotation_depth = MARGIN_LIMIT_BYTES;
	size_t lead = 0;
	size_t votes = 0;

	*elected = '\0';
	for (size_t i = 0; i < paste->count; i++) {
		if (!find_shape(paste->lines[i].text, shape))
			continue;
		votes++;
		quotation_depth = MIN(quotation_depth, strspn(shape, ">"));
		if (!lead)
			memcpy(elected, shape, strlen(shape) + 1);
		lead = text_equal(elected, shape) ? lead + 1 : lead - 1;
	}
	/* One line shows no pattern, and a narrow lead is chance. Wrapped JSON has such a lead, as
	 * its lines start anywhere, but may still be quoted. */
	if (lead < 2 || lead < votes / 4)
		elected[MIN(quotation_depth, strlen(elected))] = '\0';
}

/* "12:00:01", "2026-12-31" or "0.345", but not the address "10.0.0.1". */
static bool is_time(const char *word, size_t length)
{
	size_t points = 0;

	for (size_t i = 1; i + 1 < length; i++) {
		if (!isdigit((unsigned char)word[i - 1]) || !isdigit((unsigned char)word[i + 1]))
			continue;
		if (word[i] == ':')
			return true;
		points += word[i] == '.';
	}
	return points == 1;
}

/* Of the prefix without its times, which leaves the rank or host that printed the line. */
static uint64_t hash_source(const char *prefix, const char *end)
{
	char source[MARGIN_LIMIT_BYTES + 1];
	size_t kept = 0;

	while ((prefix += strspn(prefix, DUMP_BLANKS)) < end) {
		size_t length = MIN(strcspn(prefix, DUMP_BLANKS), (size_t)(end - prefix));

		if (!is_time(prefix, length) && kept + length < sizeof(source)) {
			memcpy(source + kept, prefix, length);
			kept += length;
		}
		prefix += length;
	}
	source[kept] = '\0';
	return text_hash(source);
}

struct sourced_line {
	const struct paste_line *first; /* of its source */
	const struct paste_line *line;
};

static int compare_sources(const void *left, const void *right)
{
	const struct sourced_line *a = left;
	const struct sourced_line *b = right;

	if (a->first != b->first)
		return a->first < b->first ? -1 : 1;
	return a->line < b->line ? -1 : 1;
}

/* Ranks print at once, so their lines come mixed. A line without a prefix stays with the one above.
 */
static void part_sources(struct paste *paste, const char *shape)
{
	struct sourced_line *order = memory_alloc(paste->count, sizeof(*order));
	struct paste_line *parted = memory_alloc(paste->count, sizeof(*parted));
	struct paste_line *first = paste->lines;
	struct map firsts = { 0 };

	for (size_t i = 0; i < paste->count; i++) {
		struct paste_line *line = &paste->lines[i];
		const char *end = skip_shape(line->text, shape);

		if (end) {
			uint64_t source = hash_source(line->text, end);

			first = map_get(&firsts, source) ?: line;
			map_put(&firsts, source, first);
		}
		order[i] = (struct sourced_line){ first, line };
	}
	qsort(order, paste->count, sizeof(*order), compare_sources);
	for (size_t i = 0; i < paste->count; i++)
		parted[i] = *order[i].line;
	free(paste->lines);
	paste->lines = parted;
	map_clear(&firsts, NULL);
	free(order);
}

/* The blanks that every line has after its prefix, between the first labelled line and the last. */
static size_t measure_indent(const struct paste *paste, const char *shape)
{
	size_t least = SIZE_MAX;
	size_t indent = 0;
	struct dump_label_match match;

	for (size_t i = 0; i < paste->count; i++) {
		const char *rest = skip_shape(paste->lines[i].text, shape);
		bool is_labelled =
			rest && (paste_is_json(rest) || labels_find_in_line(rest, &match));

		if (rest && rest[strspn(rest, DUMP_BLANKS)] && (is_labelled || least != SIZE_MAX))
			least = MIN(least, strspn(rest, DUMP_BLANKS));
		if (is_labelled)
			indent = least;
	}
	return indent;
}

/* What follows the prefix and the indent, or NULL. */
static char *skip_margin(char *line, const char *shape, size_t indent)
{
	char *rest = skip_shape(line, shape);
	size_t blanks = rest ? strspn(rest, DUMP_BLANKS) : 0;

	return rest && (blanks >= indent || !rest[blanks]) ? rest + MIN(indent, blanks) : NULL;
}

/* If so, the lines were wrapped with their prefixes on, and it counts towards their width. */
static bool has_bare_remainder(const struct paste *paste, const char *shape, size_t indent)
{
	struct dump_label_match match;
	bool has_started = false;
	bool is_bare = false;

	for (size_t i = 0; i < paste->count; i++) {
		const char *rest = skip_margin(paste->lines[i].text, shape, indent);
		bool is_labelled =
			rest && (paste_is_json(rest) || labels_find_in_line(rest, &match));

		if (is_labelled && is_bare)
			return true;
		is_bare |= has_started && !rest;
		has_started |= is_labelled;
	}
	return false;
}

void paste_strip_margin(struct paste *paste)
{
	char shape[MARGIN_LIMIT_BYTES + 1];
	size_t indent;
	size_t kept = 0;
	bool keeps_width;

	elect_shape(paste, shape);
	if (*shape)
		part_sources(paste, shape);
	indent = measure_indent(paste, shape);
	keeps_width = has_bare_remainder(paste, shape, indent);
	for (size_t i = 0; i < paste->count; i++) {
		struct paste_line line = paste->lines[i];
		char *rest = skip_margin(line.text, shape, indent);

		if (rest)
			line.text = rest;
		if (!keeps_width)
			line.columns = paste_count_columns(line.text) + (*shape ? 0 : indent);
		if (*words_first(line.text))
			paste->lines[kept++] = line;
		else if (kept && !*line.text)
			paste->lines[kept - 1].ends_stretch = true;
	}
	paste->count = kept;
}

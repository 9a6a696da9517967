/* Dumps whose lines were broken between words, or run together. Only the order of the words is
 * left, so the lines are found again by their labels. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "claims/dump/labels.h"
#include "claims/dump/loss.h"
#include "claims/dump/paste.h"

static bool is_one_word(const struct property *property)
{
	return property->type == PROPERTY_BOOL || text_ends_with(property->name, "_PROFILE") ||
	       text_ends_with(property->name, "_VERSION_PASSED");
}

/* Unlike a word of prose, or of a label that this version doesn't know. */
static bool is_like_name(const char *word)
{
	size_t length = words_length(word);

	return !memchr(word, ':', length) &&
	       (memchr(word, '_', length) || memchr(word, '.', length));
}

/* "cl_khr_fp64 0x400000 (1.0.0)", or "OpenCL C 0x400000 (1.0.0)" */
static bool is_at_entry(const char *word)
{
	const char *next = words_next(word);

	if (text_starts_with(word, "OpenCL C "))
		next = words_next(next);
	else if (text_starts_with(word, "C "))
		return false;
	return text_starts_with(next, "0x") || text_starts_with(next, "0 (");
}

/* What to put before a later word of a value, so that foreign words get a line of their own. */
static const char *separator_before(const char *word, const struct dump_label_match *label)
{
	const struct property *property = label->property;

	if (!property || *label->value == '<')
		return " ";
	if (is_one_word(property) ||
	    (property->type == PROPERTY_SIZES && word[words_length(word) - 1] == ':'))
		return "\n";
	if (property->type == PROPERTY_WORDS && !is_like_name(word))
		return " " LOSS_MARK_WRAPPED "\n";
	if (property->type == PROPERTY_VERSIONS && label->dialect == DUMP_DIALECT_HUMAN &&
	    (is_at_entry(word) || word[-2] == ')'))
		return "\n";
	return " ";
}

static void write_lines(const char *words, FILE *out)
{
	struct dump_label_match label = { 0 };
	struct dump_label_match next;

	for (const char *at = words, *end; *at; at = end) {
		const char *untagged = labels_tag_length(at) ? words_next(at) : at;
		const char *separator = "\n";

		if (labels_find(untagged, &next) && labels_is_certain(&next)) {
			label = next;
			end = label.value;
		} else if (untagged != at) {
			label = (struct dump_label_match){ 0 };
			end = untagged;
		} else {
			if (at != words)
				separator = at == label.value ? " " : separator_before(at, &label);
			end = labels_skip_word(at);
		}
		fprintf(out, "%s%.*s", separator, (int)(end - at) - (end[-1] == ' '), at);
	}
}

/* Whether no value goes on from this line to the next. */
static bool ends_paragraph(const struct paste *paste, const struct paste_line *line,
			   bool is_double_spaced)
{
	return line + 1 == paste->lines + paste->count ||
	       (line->ends_stretch && !is_double_spaced) || paste_is_foreign(line->text) ||
	       paste_is_foreign(line[1].text);
}

/* The words of the paragraph that starts at `*line`, with one space after each. Leaves `*line` at
 * its last. */
static char *join_words(const struct paste *paste, const struct paste_line **line,
			bool is_double_spaced)
{
	char *words;
	size_t size_bytes;
	FILE *out = memory_require(open_memstream(&words, &size_bytes));

	for (;; ++*line) {
		const char *space = paste_is_one_cut_word(paste, *line) ? "" : " ";

		for (const char *word = words_first((*line)->text); *word; word = words_next(word))
			fprintf(out, "%.*s%s", (int)words_length(word), word, space);
		if (ends_paragraph(paste, *line, is_double_spaced))
			break;
	}
	fclose(out);
	return memory_require(words);
}

/* Only a blank line, or room for another name, shows that a paragraph's last value is whole. */
static bool may_go_on(const struct paste *paste, const struct paste_line *last)
{
	if (last->ends_stretch || paste_is_closed(last->text) || paste_is_foreign(last->text))
		return false;
	return paste->damage == PASTE_RUN_TOGETHER ||
	       last->columns + PASTE_LONGEST_NAME_COLUMNS >= paste->columns;
}

void paste_write_reflowed(const struct paste *paste, FILE *out)
{
	size_t stretches = 0;

	for (size_t i = 0; i < paste->count; i++)
		stretches += paste->lines[i].ends_stretch;
	for (const struct paste_line *line = paste->lines; line < paste->lines + paste->count;
	     line++) {
		char *words = join_words(paste, &line, stretches > paste->count / 2);

		write_lines(words, out);
		if (may_go_on(paste, line))
			fputs(text_ends_with(words, " ") ? " " LOSS_MARK_WRAPPED :
							   LOSS_MARK_WRAPPED,
			      out);
		free(words);
	}
}

/* Rejoins lines that were wrapped at a column, and marks those that were cut off at one. */
#include <sys/param.h>

#include "base/text.h"
#include "claims/dump/extension_names.h"
#include "claims/dump/labels.h"
#include "claims/dump/loss.h"
#include "claims/dump/paste.h"

/* Where a list of extensions breaks at the very edge, its names tell whether within one. */
static bool breaks_between_names(const char *line, const char *next)
{
	const char *word = words_last(line);
	char joined[2 * PASTE_LONGEST_NAME_COLUMNS + 1];
	int length = snprintf(joined, sizeof(joined), "%.*s%.*s", PASTE_LONGEST_NAME_COLUMNS, word,
			      (int)MIN(words_length(next), PASTE_LONGEST_NAME_COLUMNS), next);

	if (!extension_name_starts(word) || strchr(word, ';') ||
	    extension_name_classify(joined, length))
		return false;
	if (extension_name_starts(next))
		return true;
	/* A known name may go on, as cl_khr_fp64:0x400000 does, but not with a sentence. */
	return isalpha((unsigned char)*next) && !memchr(next, '_', words_length(next)) &&
	       extension_name_classify(word, strlen(word)) == EXTENSION_NAME_KNOWN;
}

static bool lacks_value(const char *line)
{
	struct dump_label_match match;

	if (!labels_find_in_line(line, &match))
		return labels_tag_length(words_first(line));
	return !*match.value && (match.role == DUMP_LABEL_ROW || match.role == DUMP_LABEL_START ||
				 (match.property && match.property->type != PROPERTY_ROWS));
}

/* What stood between a line and its remainder: nothing, a space, or a line end after all. A line
 * falls short of the width where a terminal has left out the blanks at its end. */
static const char *joint_between(const struct paste *paste, const struct paste_line *line,
				 const char *next)
{
	const char *word = words_first(next);

	if (paste->damage == PASTE_WRAPPED_AT_BLANK)
		return paste_is_one_cut_word(paste, line) ? "" : " ";
	/* A line that ends at the very edge, above a label that this version doesn't know. */
	if (word - next >= 2 && isupper((unsigned char)*word) && *words_last(line->text) &&
	    !lacks_value(line->text))
		return "\n";
	if (line->columns == paste->columns && !breaks_between_names(line->text, next))
		return "";
	if (paste->is_json || lacks_value(line->text) || text_starts_with(word, "0x") ||
	    *word == '(' || extension_name_starts(next))
		return " ";
	return line->columns + 1 == paste->columns && word == next ? " " : "\n";
}

/* The mark for a line that nothing continues, where something may have. */
static const char *mark_after(const struct paste *paste, const struct paste_line *line)
{
	bool is_last = line + 1 == paste->lines + paste->count || paste_is_foreign(line[1].text);
	bool is_full = line->columns == paste->columns;

	/* An editor may have taken off a blank at the edge. */
	if (paste->is_json || paste_is_closed(line->text) ||
	    (!is_full && line->columns + 1 != paste->columns))
		return "";
	if (paste->damage == PASTE_CUT)
		return is_full ? LOSS_MARK_WIDTH : " " LOSS_MARK_WIDTH;
	return is_last && paste->damage == PASTE_WRAPPED_AT_COLUMN ? LOSS_MARK_WRAPPED : "";
}

void paste_write_unwrapped(const struct paste *paste, FILE *out)
{
	bool is_wrapped = paste->damage != PASTE_INTACT && paste->damage != PASTE_CUT;
	bool is_continued = false;

	for (size_t i = 0; i < paste->count; i++) {
		const struct paste_line *line = &paste->lines[i];
		const char *next = is_wrapped ? paste_remainder(paste, line) : NULL;
		const char *joint = next ? joint_between(paste, line, next) : "\n";

		fputs(is_continued && paste->damage == PASTE_WRAPPED_AT_BLANK ?
			      words_first(line->text) :
			      line->text,
		      out);
		is_continued = next;
		if (*joint == '\n')
			fputs(mark_after(paste, line), out);
		if (i + 1 < paste->count && (*joint != ' ' || *words_last(line->text)))
			fputs(*joint == '\n' && line->ends_stretch ? "\n\n" : joint, out);
	}
}

/* Splits a paste into lines, and takes them through the steps that restore the dump. */
#include "claims/dump/paste.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "claims/dump/extension_names.h"
#include "claims/dump/labels.h"

#define TAB_COLUMNS 8

uint32_t paste_count_columns(const char *line)
{
	uint32_t columns = 0;

	for (; *line; line++)
		columns += *line == '\t' ? TAB_COLUMNS - columns % TAB_COLUMNS : 1;
	return columns;
}

/* Returns whether the last line has a line end. */
static bool split_lines(char *text, struct paste *paste)
{
	bool is_ended = true;

	while (text) {
		size_t length = strcspn(text, "\r\n");
		bool is_crlf = text[length] == '\r' && text[length + 1] == '\n';
		char *line = strsep(&text, "\r\n");

		if (is_crlf)
			text++;
		if (line[strspn(line, DUMP_BLANKS)]) {
			*ARRAY_APPEND(paste->lines, paste->count) =
				(struct paste_line){ line, paste_count_columns(line), false };
			is_ended = text;
		} else if (paste->count && !*line) {
			paste->lines[paste->count - 1].ends_stretch = true;
		}
	}
	return is_ended;
}

bool paste_is_json(const char *line)
{
	return strstr(line, "\":") || strstr(line, "\" :");
}

bool paste_is_closed(const char *line)
{
	return text_ends_with(line, ")") || text_ends_with(line, ">");
}

bool paste_is_one_cut_word(const struct paste *paste, const struct paste_line *line)
{
	const char *next = paste_remainder(paste, line);

	return paste->damage == PASTE_WRAPPED_AT_BLANK && line->columns >= paste->columns &&
	       !strpbrk(line->text, DUMP_BLANKS) && next &&
	       (strchr(line->text, ';') || !extension_name_starts(next)) &&
	       !isblank((unsigned char)*next);
}

char *paste_restore(char *text)
{
	struct paste paste = { 0 };
	bool is_ended = split_lines(text, &paste);
	char *restored;
	size_t size_bytes;
	FILE *out = memory_require(open_memstream(&restored, &size_bytes));

	paste_strip_margin(&paste);
	paste_find_damage(&paste);
	if (!paste.is_json &&
	    (paste.damage == PASTE_WRAPPED_AT_BLANK || paste.damage == PASTE_RUN_TOGETHER))
		paste_write_reflowed(&paste, out);
	else
		paste_write_unwrapped(&paste, out);
	if (is_ended)
		fputc('\n', out);
	fclose(out);
	free(paste.lines);
	return memory_require(restored);
}

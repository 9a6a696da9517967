/* Undoes what logs, terminals and mail programs do to the lines of a dump. Private to this folder.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

/* The dump as it was printed, as new text, with loss.h's marks where that can't be known.
 * Overwrites `text`. */
char *paste_restore(char *text);

/* The rest is for its steps. */

struct paste_line {
	char *text;
	uint32_t columns;  /* when it was wrapped, so perhaps with its prefix */
	bool ends_stretch; /* a blank line follows */
};

#define PASTE_LONGEST_NAME_COLUMNS 64
#define PASTE_SHORTEST_DUMP_LINES 14

enum paste_damage {
	PASTE_INTACT,
	PASTE_WRAPPED_AT_COLUMN, /* as by a terminal, or fold */
	PASTE_WRAPPED_AT_BLANK,	 /* as by a mail program, or fold -s */
	PASTE_RUN_TOGETHER,	 /* as by fmt, or a page that took the dump for a paragraph */
	PASTE_CUT,		 /* as by a pager, or cut */
};

struct paste {
	struct paste_line *lines; /* without the blank ones */
	size_t count;

	/* From paste_find_damage(). */
	enum paste_damage damage;
	size_t columns;
	bool is_json;
};

/* As fold counts them. */
uint32_t paste_count_columns(const char *line);

/* Whether the line has a key of JSON's. */
bool paste_is_json(const char *line);

/* Whether the line ends in a bracket, as a whole value often does. */
bool paste_is_closed(const char *line);

/* Whether it is the start of a word that is wider than the paste. */
bool paste_is_one_cut_word(const struct paste *paste, const struct paste_line *line);

/* From margin.c: takes off a prefix that the lines share, and parts the ranks or hosts that it
 * names. */
void paste_strip_margin(struct paste *paste);

/* From layout.c. A foreign line is a code fence, a prompt or an elision. A line's remainder is the
 * next line, or NULL if that is foreign or starts something new. */
void paste_find_damage(struct paste *paste);
bool paste_is_foreign(const char *line);
const char *paste_remainder(const struct paste *paste, const struct paste_line *line);

/* From reflow.c and wrap.c. Each writes the lines, with no line end after the last. */
void paste_write_reflowed(const struct paste *paste, FILE *out);
void paste_write_unwrapped(const struct paste *paste, FILE *out);

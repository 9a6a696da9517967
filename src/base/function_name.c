#include "base/function_name.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

#define ELLIPSIS "..."
#define CLONE " [clone "
#define ANONYMOUS "(anonymous namespace)::"

/* The length of the bracketed text at the start; 0 if it never closes. */
static size_t group_length(const char *text)
{
	int depth = 0;

	for (size_t at = 0; text[at]; at++) {
		depth +=
			(text[at] == '<' || text[at] == '(') - (text[at] == '>' || text[at] == ')');
		if (!depth)
			return at + 1;
	}
	return 0;
}

/* Its brackets and spaces are part of its name. 0 if no operator starts here. */
static size_t operator_length(const char *text)
{
	const char *sign = text + strlen("operator");

	if (!text_starts_with(text, "operator"))
		return 0;
	if (text_starts_with(sign, "()"))
		return sign + strlen("()") - text;
	return sign + (*sign == ' ' ? strcspn(sign, "(<") : strspn(sign, "<>=-")) - text;
}

/* Only brackets that follow a name directly are dropped, which leaves "<module> (a.py:3)" alone. */
static void strip(const char *from, char *brief)
{
	bool has_parameters = false;
	size_t name_start = 0;
	size_t length = 0;

	while (*from) {
		char last = (char)(length ? brief[length - 1] : ' ');
		bool follows_name =
			isalnum((unsigned char)last) || strchr("_)]<>=+-*/&|!^%~", last);
		size_t dropped = follows_name && strchr("<(", *from) ? group_length(from) : 0;
		size_t kept = operator_length(from) ? operator_length(from) : 1;

		if (text_starts_with(from, ANONYMOUS)) {
			from += strlen(ANONYMOUS);
		} else if (text_starts_with(from, CLONE) && strchr(from, ']')) {
			kept = strchr(from, ']') - from - strlen(CLONE);
			memcpy(brief + length, from + strlen(CLONE), kept);
			length += kept;
			from = strchr(from, ']') + 1;
		} else if (dropped) {
			has_parameters |= *from == '(';
			from += dropped;
			from += text_starts_with(from, " const") ? strlen(" const") : 0;
		} else {
			name_start = *from == ' ' && !has_parameters && from[1] != '<' ?
					     length + 1 :
					     name_start;
			memcpy(brief + length, from, kept);
			length += kept;
			from += kept;
		}
	}
	brief[length] = '\0';
	if (has_parameters)
		memmove(brief, brief + name_start, length - name_start + 1);
}

char *function_name_brief(const char *name, size_t cells)
{
	char *brief = text_copy(name);
	const char *end = brief;
	size_t longest;
	char *cut;

	strip(name, brief);
	if (text_width(brief) <= cells)
		return brief;
	/* No character is longer than four bytes a cell, and one of ASCII is one byte. */
	longest = text_width(brief) == strlen(brief) ? cells : 4 * cells;
	end += strlen(brief) > longest ? strlen(brief) - longest : 0;
	while (*end && ((*end & 0xc0) == 0x80 || text_width(end) + strlen(ELLIPSIS) > cells))
		end++;
	cut = text_format(ELLIPSIS "%s", end);
	free(brief);
	return cut;
}

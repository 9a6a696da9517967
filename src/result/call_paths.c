#include "result/call_paths.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

#define SEMICOLON "\\x3b"

char *call_paths_escape(const char *name)
{
	char *printable = text_to_printable(*name ? name : "?");
	char *rest = printable;
	char *frame = text_copy(strsep(&rest, ";"));

	while (rest)
		text_append(&frame, SEMICOLON "%s", strsep(&rest, ";"));
	free(printable);
	return frame;
}

char *call_paths_unescape(char *frame)
{
	const char *from = frame;
	char *to = frame;

	while (*from) {
		bool is_escape = text_starts_with(from, SEMICOLON);

		*to++ = (char)(is_escape ? ';' : *from);
		from += is_escape ? strlen(SEMICOLON) : 1;
	}
	*to = '\0';
	return frame;
}

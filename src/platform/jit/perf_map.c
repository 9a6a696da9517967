/* A line is "START SIZE NAME", with hexadecimal numbers: Linux's
 * tools/perf/Documentation/jit-interface.txt. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "platform/jit/sources.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static bool take_number(char **text, uint64_t *number)
{
	*text += strspn(*text, " \t");
	if (!isxdigit((unsigned char)**text))
		return false;
	*number = strtoull(*text, text, 16);
	return isspace((unsigned char)**text);
}

static void take_line(char *line, struct symbol_object *code)
{
	uint64_t start;
	uint64_t size_bytes;

	line += text_starts_with(line, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
	if (take_number(&line, &start) && take_number(&line, &size_bytes) && *text_trim(line))
		symbols_name_code(code, start, start + size_bytes, text_trim(line));
}

void perf_map_read(FILE *file, bool is_complete, struct symbol_object *code)
{
	char line[JIT_NAME_LIMIT_BYTES];
	long read_bytes = 0;
	size_t length = 0;

	clearerr(file);
	for (int next; (next = getc_unlocked(file)) != EOF;) {
		read_bytes++;
		if (next != '\n' && next != '\r') {
			line[length] = (char)next;
			length += length + 1 < sizeof(line);
			continue;
		}
		line[length] = '\0';
		take_line(line, code);
		length = 0;
		read_bytes = 0;
	}
	line[length] = '\0';
	if (is_complete)
		take_line(line, code);
	fseek(file, -read_bytes, SEEK_CUR);
}

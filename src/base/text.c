#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <locale.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <wchar.h>

#include "base/hash.h"
#include "base/memory.h"

char *text_copy(const char *text)
{
	return text ? memory_require(strdup(text)) : NULL;
}

char *text_vformat(const char *format, va_list args)
{
	char *text;

	return memory_require(vasprintf(&text, format, args) < 0 ? NULL : text);
}

char *text_format(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = text_vformat(format, args);
	va_end(args);
	return text;
}

void text_append(char **text, const char *format, ...)
{
	size_t used = *text ? strlen(*text) : 0;
	size_t tail_bytes;
	va_list args;
	char *tail;

	va_start(args, format);
	tail = text_vformat(format, args);
	va_end(args);
	tail_bytes = strlen(tail) + 1;
	*text = memory_resize(*text, used + tail_bytes, 1);
	memcpy(*text + used, tail, tail_bytes);
	free(tail);
}

bool text_equal(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) == 0 : a == b;
}

bool text_starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text);
	size_t suffix_length = strlen(suffix);

	return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

static char *squeeze(const char *text)
{
	char *squeezed = memory_alloc(strlen(text) + 1, 1);

	for (char *end = squeezed; *text; text++)
		if (isalnum((unsigned char)*text))
			*end++ = (char)tolower((unsigned char)*text);
	return squeezed;
}

bool text_same_name(const char *a, const char *b)
{
	char *first = squeeze(a);
	char *second = squeeze(b);
	bool same = text_equal(first, second);

	free(first);
	free(second);
	return same;
}

bool text_matches_any(const char *patterns, const char *word, int flags)
{
	char *copy = text_copy(patterns);
	bool found = false;

	for (char *rest = copy; *word && rest && !found;)
		found = fnmatch(strsep(&rest, " "), word, flags) == 0;
	free(copy);
	return found;
}

char *text_trim(char *text)
{
	size_t length;

	while (isspace((unsigned char)*text))
		text++;
	length = strlen(text);
	while (length && isspace((unsigned char)text[length - 1]))
		text[--length] = '\0';
	return text;
}

static locale_t utf8_locale;

static void open_utf8_locale(void)
{
	utf8_locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

/* Our text is UTF-8 whatever the user's locale. Returns the locale to restore. */
static locale_t enter_utf8(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, open_utf8_locale);
	return uselocale(utf8_locale);
}

/* Returns the bytes of the character at `text`, or 0 if there is none that JSON could hold. */
static size_t decode(const char *text, wchar_t *character)
{
	mbstate_t state = { 0 };
	size_t length = mbrtowc(character, text, strnlen(text, 4), &state);

	return length > 4 || *character > 0x10ffff ? 0 : length;
}

/* Controls, line separators, and the marks that reverse the direction of what follows. */
static bool disturbs_terminal(wchar_t c)
{
	return c < 0x20 || (c >= 0x7f && c < 0xa0) || (c >= 0x2028 && c <= 0x202e) ||
	       (c >= 0x2066 && c <= 0x2069);
}

static char *escape(const char *bytes, bool controls_too)
{
	char *result = memory_alloc(strlen(bytes) + 1, sizeof("\\xNN") - 1);
	locale_t previous = enter_utf8();
	char *out = result;

	while (*bytes) {
		wchar_t character = (unsigned char)*bytes;
		size_t length = character < 0x80 ? 1 : decode(bytes, &character);

		if (length && !(controls_too && disturbs_terminal(character))) {
			out = mempcpy(out, bytes, length);
			bytes += length;
		} else {
			out += sprintf(out, "\\x%02x", (unsigned char)*bytes++);
		}
	}
	uselocale(previous);
	return result;
}

char *text_to_utf8(const char *bytes)
{
	return escape(bytes, false);
}

char *text_to_printable(const char *bytes)
{
	return escape(bytes, true);
}

size_t text_width(const char *text)
{
	locale_t previous = enter_utf8();
	size_t width = 0;

	while (*text) {
		wchar_t character;
		size_t length = decode(text, &character);
		int cells = length ? wcwidth(character) : 1;

		width += cells < 0 ? 1 : cells;
		text += length ? length : 1;
	}
	uselocale(previous);
	return width;
}

size_t text_distance(const char *a, const char *b)
{
	size_t b_length = strlen(b);
	size_t costs[64];

	if (strlen(a) >= ARRAY_LENGTH(costs) || b_length >= ARRAY_LENGTH(costs))
		return SIZE_MAX;
	for (size_t j = 0; j <= b_length; j++)
		costs[j] = j;
	for (; *a; a++) {
		size_t diagonal = costs[0]++;

		for (size_t j = 1; j <= b_length; j++) {
			size_t replace = diagonal + (strncasecmp(a, &b[j - 1], 1) != 0);

			diagonal = costs[j];
			costs[j] = MIN(replace, MIN(costs[j], costs[j - 1]) + 1);
		}
	}
	return costs[b_length];
}

uint64_t text_hash(const char *text)
{
	return hash_bytes(HASH_START, text, strlen(text));
}

static const char *skip_space(const char *text)
{
	return text + strspn(text, " \t\r\n");
}

int text_parse_u64(const char *text, uint64_t *value)
{
	char *end;

	text = skip_space(text);
	if (!isdigit((unsigned char)*text))
		return -EINVAL;
	errno = 0;
	*value = strtoull(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
	return errno || *skip_space(end) ? -EINVAL : 0;
}

int text_parse_real(const char *text, double *value)
{
	char *end;

	*value = strtod(text, &end);
	return end == text || *skip_space(end) || !isfinite(*value) ? -EINVAL : 0;
}

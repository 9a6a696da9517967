/* Steps through the words of a line, which blanks part. Private to this folder. */
#pragma once

#include <ctype.h>
#include <string.h>

#define DUMP_BLANKS " \t"

static inline size_t words_length(const char *word)
{
	return strcspn(word, DUMP_BLANKS);
}

static inline const char *words_first(const char *text)
{
	return text + strspn(text, DUMP_BLANKS);
}

static inline const char *words_next(const char *word)
{
	return words_first(word + words_length(word));
}

/* The start of the word that ends at `end`, which is `end` itself after a blank. */
static inline const char *words_ending_at(const char *text, const char *end)
{
	while (end > text && !isblank((unsigned char)end[-1]))
		end--;
	return end;
}

static inline const char *words_last(const char *text)
{
	return words_ending_at(text, text + strlen(text));
}

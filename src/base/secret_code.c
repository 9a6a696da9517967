/* Masks source code. There `key=a[i]` is an assignment, and only a string or a comment can hold a
 * secret. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/secret.h"
#include "base/text.h"

/* What may stand between a name and its value: `token[] = `, `"key": `, `#define KEY `. */
#define JOINERS " \t=:![]"

/* As long as '\n' and its quotes. */
#define LONGEST_CHARACTER_BYTES 4

static size_t identifier_length(const char *text)
{
	size_t length = 0;

	while (isalnum((unsigned char)text[length]) || text[length] == '_')
		length++;
	return length;
}

/* With its quotes. One that is not closed ends with its line. */
static size_t string_length(const char *text)
{
	size_t length = 1;

	while (text[length] && text[length] != '\n' && text[length] != *text)
		length += text[length] == '\\' && text[length + 1] ? 2 : 1;
	return length + (text[length] == *text);
}

/* A URL outside a string is in a comment of some other form. */
static bool starts_comment(const char *text)
{
	return text_starts_with(text, "//") || text_starts_with(text, "/*") ||
	       text_starts_with(text, "# ") ||
	       text_starts_with(text + identifier_length(text), "://");
}

static size_t comment_length(const char *text)
{
	bool is_bracketed = text_starts_with(text, "/*");
	size_t length = 1;

	while (text[length] && text[length] != '\n' &&
	       !(is_bracketed && text_starts_with(text + length, "*/")))
		length++;
	return length;
}

static size_t token_length(const char *text)
{
	if (strchr("\"'", *text))
		return string_length(text);
	if (starts_comment(text))
		return comment_length(text);
	return identifier_length(text) ?: 1;
}

static void write_prose(const char *text, FILE *out)
{
	char *masked = secret_mask_prose(text);

	fputs(masked, out);
	free(masked);
}

/* Returns whether a string that comes next is a secret. Overwrites `token`. */
static bool write_token(char *token, bool follows_secret_name, FILE *out)
{
	size_t length = strlen(token);
	bool is_string = *token == '"' || (*token == '\'' && length > LONGEST_CHARACTER_BYTES);
	bool is_closed = is_string && length > 1 && token[length - 1] == *token;
	const char *content = token + is_string;

	token[length - is_closed] = '\0';
	if (is_string)
		fputc(*token, out);
	write_prose(is_string && follows_secret_name ? SECRET_MASK : content, out);
	if (is_closed)
		fputc(*token, out);
	if (strchr(JOINERS, *token))
		return follows_secret_name;
	return !starts_comment(token) && !strchr(content, ' ') && secret_is_name(content);
}

char *secret_mask_code(const char *code)
{
	char *masked = NULL;
	size_t size_bytes;
	FILE *out = memory_require(open_memstream(&masked, &size_bytes));
	bool follows_secret_name = false;

	while (*code) {
		char *token = memory_require(strndup(code, token_length(code)));

		code += strlen(token);
		follows_secret_name = write_token(token, follows_secret_name, out);
		free(token);
	}
	return memory_require(fclose(out) == 0 ? masked : NULL);
}

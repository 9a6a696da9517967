/* Masks passwords, keys and tokens in text that results keep. docs/results.md has the rules. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define SECRET_MASK "***"

/* Whether it has a word such as "token", and is not one like TOKEN_FILE that only describes one. */
bool secret_is_name(const char *name);

/* Masks a command line in place. Each of the `count` words must come from malloc(). */
void secret_mask_words(char **words, size_t count);

/* New text from a command line that is written as one string, as for a shell. */
char *secret_mask_script(const char *script);

/* New text from a sentence, a name or a path, in which `key: value` is just words. */
char *secret_mask_prose(const char *text);

/* New text from source code, in which only strings and comments are masked. */
char *secret_mask_code(const char *code);

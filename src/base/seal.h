/* A last line with a checksum, for text that has no other sign of being ours and that people edit.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* New text: `text`, an empty line and the seal. */
char *seal_text(const char *text);

/* Whether the text ends with its own seal, and so is just as it was written. */
bool seal_is_intact(const char *text, size_t size_bytes);

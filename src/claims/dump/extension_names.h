/* The known names of extensions, which show where a list of them was cut within a name. Private to
 * this folder. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum extension_name_kind { EXTENSION_NAME_OTHER, EXTENSION_NAME_FRAGMENT, EXTENSION_NAME_KNOWN };

/* A fragment is the beginning of a known name, and no name itself. */
enum extension_name_kind extension_name_classify(const char *word, size_t length);

/* Whether `text` starts as every extension's name does. */
bool extension_name_starts(const char *text);

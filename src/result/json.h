/* The document as JSON, out and in. docs/results.md describes the format. */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "result/document.h"

#define DOCUMENT_LIMIT_BYTES (256UL << 20)
#define DOCUMENT_LIMIT_TABLES 1024
#define DOCUMENT_LIMIT_COLUMNS 1024
#define DOCUMENT_LIMIT_CHARTS 4096

/* Ends with a newline. `one_line` makes it a record of JSON Lines. */
void document_write_json(const struct document *document, bool one_line, FILE *out);

/* Whether `text` begins as a saved document does, and ends where that document ends. It is far
 * quicker than parsing, but says no to one that has been reformatted. */
bool document_is_laid_out_as_saved(const char *text, size_t size_bytes);

/* Returns 0, or -EBADMSG if `text` is not a whole document of a schema that this version knows. */
int document_parse(const char *text, size_t size_bytes, struct document **document,
		   struct error *err);

int document_load(const char *path, struct document **document, struct error *err);

/* Much quicker over many similar files. The document's rows are shared, so don't change them. */
struct json_series;
int document_load_next(struct json_series *series, const char *path, struct document **document,
		       struct error *err);

/* Replaces whatever is there, so it is only for files in our own cache folder. */
int document_save(const struct document *document, const char *path, struct error *err);

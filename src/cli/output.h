/* Where a document goes: the -o files, and a standard stream. */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "cli/destination.h"
#include "render/render.h"

struct output_file {
	const char *pattern;
	char *path;
	const struct render_format *format;
	struct destination *destination; /* set by output_claim_files() */
};

struct output {
	struct output_file *files;
	size_t file_count;
	const struct render_format *format; /* from --format; NULL if it was not given */
	bool details;
	bool force;
};

int output_set_format(struct output *output, const char *name, struct error *err);

/* Expands %h, %p, %j, %r and %%. */
int output_expand_path(const char *pattern, char **path, struct error *err);

/* Whether the pattern gives each rank a name of its own. */
bool output_names_rank(const char *pattern);

/* Expands the pattern, and picks the format by its suffix. */
int output_add_file(struct output *output, const char *pattern, struct error *err);

/* Checks that each file can be written and may be replaced: see destination_claim(). A pattern with
 * placeholders gets its folders made. */
int output_claim_files(struct output *output, bool runs_program, struct error *err);

/* Masks the document's secrets, so it comes before any printing, even with no files. Then replaces
 * each file atomically. One failure doesn't keep the others from being written. */
int output_save(const struct output *output, struct document *document, struct error *err);

/* For a result that is not complete yet, which a pipe or a device would get over and over. A
 * failure shows at the final save. */
void output_save_interim(const struct output *output, struct document *document);

int output_print(const struct output *output, const struct document *document, FILE *stream,
		 struct error *err);
void output_release(struct output *output);

/* A document in each output format. Renderers know tables and chart kinds, never commands. */
#pragma once

#include <stdio.h>

#include "result/document.h"

struct render_options {
	bool colour;
	bool everything;    /* text: also what the summary leaves out */
	size_t width_cells; /* text: of the terminal; 0 when there is none */
};

typedef void render_writer(const struct document *document, const struct render_options *options,
			   FILE *out);

struct render_format {
	const char *name;
	const char *suffix; /* without its first dot; it may hold another, as "pb.gz" does */
	render_writer *write;

	/* Whether a file's whole content, with a NUL after it, is what `write` wrote. Only such a
	 * file is ever replaced, so another tool's file of this format must not pass. */
	bool (*is_ours)(const char *content, size_t size_bytes);
	bool is_polled; /* other programs read such a file all the time */
	bool needs_call_paths;
	bool is_binary;
};

/* Ends with a NULL name. */
extern const struct render_format render_formats[];

/* By name or by suffix, in any letter case. NULL if there is none. */
const struct render_format *render_format_find(const char *word);

/* By the longest suffix that the path ends with, in any letter case. NULL if there is none. */
const struct render_format *render_format_of_path(const char *path);

/* What `write` writes, as new bytes with a NUL after them. `size_bytes` may be NULL. */
char *render_to_memory(render_writer *write, const struct document *document,
		       const struct render_options *options, size_t *size_bytes);

/* What a finding says beyond its message, labelled alike in every format. */
struct render_detail {
	const char *label;
	const char *text;
};

#define RENDER_DETAIL_LIMIT 6

/* Returns how many the finding has. */
size_t render_finding_details(const struct finding *finding,
			      struct render_detail details[RENDER_DETAIL_LIMIT]);

/* The command that made the document, quoted for a shell, as a new string. NULL if it has none. */
char *render_command_line(const struct document *document);

/* A line of a listing as a new printable string, with its tabs expanded. Overwrites `line`. */
char *render_code_line(char *line);

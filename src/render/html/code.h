/* A chart of code: each hot function with its causes, loops, source and instructions. */
#pragma once

#include "render/html/html.h"

/* The rows of each table that are about one function. */
struct html_function {
	const char *name;
	const char *object;
	size_t number;
	double seconds;
	struct row_list instructions;
	struct row_list lines;
	struct row_list loops;
	struct row_list causes;
	struct row_list remedies;
};

struct html_code {
	const struct chart *chart;
	struct html_function *functions;
	size_t count;
	json_t *numbers; /* from a function's keys to its number */
	double run_seconds;
};

/* From the document's first chart of code; NULL if it has none. */
struct html_code *html_code_open(const struct document *document);
void html_code_close(struct html_code *code);

/* The function that the names stand for, or NULL. `code` may be NULL. */
const struct html_function *html_code_find(const struct html_code *code, const char *function,
					   const char *object);

/* The same for a row. If there is one, writes the start of a link to it, and to the row's loop. */
bool html_code_open_link(const struct html_page *page, const struct row *row);

void html_code_write(const struct html_page *page);

/* A function's source beside its instructions. */
void html_code_write_listings(const struct html_page *page, const struct html_function *function);

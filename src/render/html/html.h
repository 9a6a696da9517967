/* The parts of the HTML page. Text reaches it only through html_text(). */
#pragma once

#include <stdio.h>

#include "render/plot.h"

/* theme.css defines the classes s0 to s7. */
#define HTML_SERIES_COUNT 8

struct html_page {
	FILE *out;
	const struct document *document;
	bool everything;
	struct html_code *code; /* NULL if the document has no chart of code */
};

/* Any bytes, as the text of an element or of a quoted attribute. NULL is nothing. */
void html_text(FILE *out, const char *text);

/* <tag class="…">text</tag>, or nothing if `text` is NULL. `class` may be NULL. */
void html_element(FILE *out, const char *tag, const char *class, const char *text);

/* A space and name="text", or nothing if `text` is NULL. */
void html_attribute(FILE *out, const char *name, const char *text);

/* The same for data that a script reads. It takes over `data`, whose strings must be printable. */
void html_data(FILE *out, const char *name, json_t *data);

/* The distinct texts of such data. Zeroed is empty. */
struct html_texts {
	json_t *positions;
};

/* Returns the text's position, which lasts until html_texts_finish(). NULL is "". */
json_t *html_intern(struct html_texts *texts, const char *text);

/* Releases them, and returns them as a new array of printable strings. */
json_t *html_texts_finish(struct html_texts *texts);

/* The row's cells, a line each, as an attribute that tip.js shows on hover. */
void html_tip(FILE *out, const char *title, const struct row *row);

/* How a figure was obtained, as a badge. Nothing for SOURCE_UNSTATED. */
void html_grade(FILE *out, enum source source);
const char *html_grade_meaning(enum source source);

/* The sections of the tables that are open at first, or else of those that are folded. */
void html_sections(const struct html_page *page, bool open);
void html_section_links(const struct html_page *page);

void html_table(const struct html_page *page, const struct table *table);
void html_chart(const struct html_page *page, const struct chart *chart);

/* Draws it twice, for wide and for narrow windows; the style sheet shows one. */
void html_svg(const struct html_page *page, const struct plot *plot, bool joined);

void html_flame(const struct html_page *page, const struct chart *chart);

/* All of the document's timelines, on one axis. */
void html_timelines(const struct html_page *page);

/* The styles and the scripts, each inside its element. */
void html_styles(FILE *out);
void html_scripts(FILE *out);

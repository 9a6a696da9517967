/* The writers behind render_formats[]. docs/results.md describes what each produces. */
#pragma once

#include "render/render.h"

void csv_render(const struct document *document, const struct render_options *options, FILE *out);
void html_render(const struct document *document, const struct render_options *options, FILE *out);
void markdown_render(const struct document *document, const struct render_options *options,
		     FILE *out);
void prometheus_render(const struct document *document, const struct render_options *options,
		       FILE *out);

/* See struct render_format. */
bool csv_is_ours(const char *content, size_t size_bytes);
bool html_is_ours(const char *content, size_t size_bytes);
bool prometheus_is_ours(const char *content, size_t size_bytes);

/* Any bytes as one CSV cell, which a spreadsheet takes as text. */
void csv_write_text(FILE *out, const char *raw);

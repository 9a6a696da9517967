#include "render/render.h"

#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/seal.h"
#include "base/text.h"
#include "render/formats.h"
#include "render/paths/formats.h"
#include "render/text.h"
#include "result/json.h"

#define TAB_CELLS 8

static void write_json(const struct document *document, const struct render_options *options,
		       FILE *out)
{
	(void)options;
	document_write_json(document, false, out);
}

static bool json_is_ours(const char *content, size_t size_bytes)
{
	struct document *document = NULL;
	struct error ignored;
	bool is_ours = document_is_laid_out_as_saved(content, size_bytes) ||
		       document_parse(content, size_bytes, &document, &ignored) == 0;

	document_free(document);
	return is_ours;
}

char *render_to_memory(render_writer *write, const struct document *document,
		       const struct render_options *options, size_t *size_bytes)
{
	char *text = NULL;
	size_t unwanted;
	FILE *out = memory_require(open_memstream(&text, size_bytes ? size_bytes : &unwanted));

	__fsetlocking(out, FSETLOCKING_BYCALLER);
	write(document, options, out);
	return memory_require(fclose(out) == 0 ? text : NULL);
}

/* Takes over `text`. */
static void put_sealed(char *text, FILE *out)
{
	char *sealed = seal_text(text);

	fputs(sealed, out);
	free(sealed);
	free(text);
}

static void write_text(const struct document *document, const struct render_options *options,
		       FILE *out)
{
	put_sealed(render_to_memory(text_render, document, options, NULL), out);
}

static void write_markdown(const struct document *document, const struct render_options *options,
			   FILE *out)
{
	put_sealed(render_to_memory(markdown_render, document, options, NULL), out);
}

const struct render_format render_formats[] = {
	{ "table", "txt", write_text, .is_ours = seal_is_intact },
	{ "json", "json", write_json, .is_ours = json_is_ours },
	{ "csv", "csv", csv_render, .is_ours = csv_is_ours },
	{ "html", "html", html_render, .is_ours = html_is_ours },
	{ "prom", "prom", prometheus_render, .is_ours = prometheus_is_ours, .is_polled = true },
	{ "md", "md", write_markdown, .is_ours = seal_is_intact },
	{ "folded", "folded", folded_render, .is_ours = folded_is_ours, .needs_call_paths = true },
	{ "pprof", "pb.gz", pprof_render, .is_ours = pprof_is_ours, .needs_call_paths = true,
	  .is_binary = true },
	{ "speedscope", "speedscope.json", speedscope_render, .is_ours = speedscope_is_ours,
	  .needs_call_paths = true },
	{ 0 },
};

const struct render_format *render_format_of_path(const char *path)
{
	for (const char *dot = strchr(basename(path), '.'); dot; dot = strchr(dot + 1, '.'))
		for (const struct render_format *format = render_formats; format->name; format++)
			if (strcasecmp(dot + 1, format->suffix) == 0)
				return format;
	return NULL;
}

const struct render_format *render_format_find(const char *word)
{
	for (const struct render_format *format = render_formats; format->name; format++)
		if (strcasecmp(word, format->name) == 0 || strcasecmp(word, format->suffix) == 0)
			return format;
	return NULL;
}

size_t render_finding_details(const struct finding *finding,
			      struct render_detail details[RENDER_DETAIL_LIMIT])
{
	const struct render_detail all[RENDER_DETAIL_LIMIT] = {
		{ "query", finding->query },	    { "found", finding->value },
		{ "required", finding->required },  { "source", finding->source },
		{ "effect", finding->consequence }, { "remedy", finding->remedy },
	};
	size_t count = 0;

	for (size_t i = 0; i < RENDER_DETAIL_LIMIT; i++)
		if (all[i].text)
			details[count++] = all[i];
	return count;
}

static void write_shell_word(FILE *out, const char *word)
{
	static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
				    "0123456789%+,-./:=@_";
	bool quoted = !*word || word[strspn(word, plain)];

	fputs(quoted ? " '" : " ", out);
	for (; *word; word++) {
		if (*word == '\'')
			fputs("'\\'", out);
		fputc(*word, out);
	}
	fputs(quoted ? "'" : "", out);
}

char *render_command_line(const struct document *document)
{
	const json_t *argv = json_object_get(document->run, "argv");
	char *line = NULL;
	size_t size_bytes;
	FILE *out;

	if (!json_array_size(argv))
		return NULL;
	out = memory_require(open_memstream(&line, &size_bytes));
	fputs("hwassay", out);
	for (size_t i = 1; i < json_array_size(argv); i++)
		if (json_is_string(json_array_get(argv, i)))
			write_shell_word(out, json_string_value(json_array_get(argv, i)));
	return memory_require(fclose(out) == 0 ? line : NULL);
}

char *render_code_line(char *line)
{
	char *result = NULL;
	size_t size_bytes;
	FILE *out = memory_require(open_memstream(&result, &size_bytes));

	for (size_t at = 0; line;) {
		char *piece = text_to_printable(strsep(&line, "\t"));
		size_t padding;

		at += text_width(piece);
		padding = line ? TAB_CELLS - at % TAB_CELLS : 0;
		fprintf(out, "%s%*s", piece, (int)padding, "");
		at += padding;
		free(piece);
	}
	return memory_require(fclose(out) == 0 ? result : NULL);
}

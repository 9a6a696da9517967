/* The document as GitHub-flavoured Markdown, for an issue, a wiki or a CI summary. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "render/formats.h"
#include "render/text.h"
#include "render/view.h"

/* Whether the character at `c` could start a heading or a list, were `text` to start a line. */
static bool starts_block(const char *text, const char *c)
{
	if (c == text)
		return strchr("#+-=", *c) && !isdigit((unsigned char)c[1]);
	return strchr(".)", *c) && c[1] == ' ' && c == text + strspn(text, "0123456789");
}

static void write_text(FILE *out, const char *raw)
{
	char *printable = text_to_printable(raw);
	const char *text = text_trim(printable);

	for (const char *c = text; *c; c++) {
		bool inside_word = *c == '_' && c > text && isalnum((unsigned char)c[-1]) &&
				   isalnum((unsigned char)c[1]);

		if ((strchr("\\`*_[]<>|&~$", *c) && !inside_word) || starts_block(text, c))
			fputc('\\', out);
		fputc(*c, out);
	}
	free(printable);
}

static void write_line(FILE *out, const char *before, const char *text, const char *after)
{
	if (!text)
		return;
	fputs(before, out);
	write_text(out, text);
	fputs(after, out);
}

/* Indented, since no content can end such a block early, as it can a fenced one. */
static void write_code(FILE *out, const char *text)
{
	char *copy = text_copy(text);

	for (char *rest = copy; rest && *rest;) {
		char *line = render_code_line(strsep(&rest, "\n"));

		fprintf(out, "%s%s\n", *line ? "    " : "", line);
		free(line);
	}
	fputc('\n', out);
	free(copy);
}

static void write_headings(FILE *out, const struct view *view)
{
	for (size_t i = 0; i < view->column_count; i++) {
		write_line(out, "| ", view->columns[i].heading, " ");
		write_line(out, "(", view->columns[i].unit, ") ");
		write_line(out, "*", source_name(view->columns[i].source), "* ");
	}
	fputs("|\n", out);
	for (size_t i = 0; i < view->column_count; i++)
		fputs(view->columns[i].is_numeric ? "|--:" : "|---", out);
	fputs("|\n", out);
}

static void write_row(FILE *out, const struct view *view, size_t row)
{
	for (size_t i = 0; i < view->column_count; i++) {
		const struct column *column = view->columns[i].column;
		const struct cell *cell = &view->columns[i].cells[row];
		bool is_missing = cell->is_null && column && column->role == COLUMN_VALUE;

		write_line(out, "| ", is_missing ? "–" : cell->text, " ");
		write_line(out, "", cell->unit, " ");
		write_line(out, "(", cell->aside, ") ");
	}
	write_line(out, "", view->rows[row].marks, " ");
	fputs("|\n", out);
}

static void write_table(FILE *out, const struct table *table, bool everything)
{
	struct view view;

	view_open(&view, table, everything ? VIEW_DETAILS | VIEW_EXACT : 0);
	write_line(out, "## ", view.title, "");
	write_line(out, " (", source_name(view.source), ")");
	fputs("\n\n", out);
	write_line(out, "", view.constants, "\n\n");
	if (view.column_count) {
		write_headings(out, &view);
		for (size_t row = 0; row < view.row_count; row++)
			write_row(out, &view, row);
		fputc('\n', out);
	}
	if (view.row_count < table->row_count)
		fprintf(out, "… and %zu more; `--details` shows all.\n\n",
			table->row_count - view.row_count);
	for (size_t i = 0; i < view.note_count; i++) {
		if (view.notes[i].number)
			fprintf(out, "\\[%zu\\] ", view.notes[i].number);
		write_line(out, "", view.notes[i].text, "\n\n");
	}
	write_line(out, "", table->caption, "\n\n");
	view_close(&view);
}

static void write_chart(FILE *out, const struct document *document, const struct chart *chart)
{
	const struct render_options plain = { 0 };
	char *text = NULL;
	size_t size_bytes;
	struct pen pen = {
		.out = memory_require(open_memstream(&text, &size_bytes)),
		.options = &plain,
	};

	text_render_chart(&pen, document, chart);
	write_code(out, memory_require(fclose(pen.out) == 0 ? text : NULL));
	free(text);
}

static void write_finding(FILE *out, const struct finding *finding)
{
	struct render_detail details[RENDER_DETAIL_LIMIT];
	size_t count = render_finding_details(finding, details);

	fprintf(out, "- **%s** ", finding_level_name(finding->level));
	write_line(out, "", finding->subject, ": ");
	write_line(out, "", finding->message, "");
	write_line(out, " (", finding->id, ")\n");
	for (size_t i = 0; i < count; i++) {
		fprintf(out, "  - %s: ", details[i].label);
		write_line(out, "", details[i].text, "\n");
	}
}

static void write_findings(FILE *out, const struct document *document, bool everything)
{
	size_t shown = 0;

	for (size_t i = 0; i < document->finding_count; i++) {
		if (document->findings[i].detail && !everything)
			continue;
		if (!shown++)
			fputs("## Findings\n\n", out);
		write_finding(out, &document->findings[i]);
	}
}

void markdown_render(const struct document *document, const struct render_options *options,
		     FILE *out)
{
	char *command = render_command_line(document);

	write_line(out, "# ", document->title ? document->title : "hwassay", "\n\n");
	if (command)
		write_code(out, command);
	for (size_t i = 0; i < document->summary_count; i++)
		write_line(out, "- ", document->summary[i],
			   i + 1 < document->summary_count ? "\n" : "\n\n");
	for (size_t i = 0; i < document->table_count; i++) {
		const struct table *table = document->tables[i];

		if (table->row_count && (options->everything || !table->detail))
			write_table(out, table, options->everything);
		for (size_t j = 0; j < document->chart_count; j++)
			if (text_equal(document->charts[j].table, table->id) &&
			    (options->everything || !document->charts[j].detail))
				write_chart(out, document, &document->charts[j]);
	}
	for (size_t i = 0; i < document->listing_count; i++) {
		if (document->listings[i].detail && !options->everything)
			continue;
		write_line(out, "## ", document->listings[i].title, "\n\n");
		write_code(out, document->listings[i].text);
	}
	write_findings(out, document, options->everything);
	free(command);
}

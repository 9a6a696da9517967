/* A function's source beside its instructions, each row with its time, its count and its causes. */
#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "render/html/code.h"
#include "render/render.h"

/* Of its code's time, for a cause to be marked at the place that its evidence names. */
#define MARKED_SHARE 0.1

struct pane {
	FILE *out;
	const struct html_function *function;
	const char *time_column;
	double hottest_seconds;
};

static struct pane open_pane(const struct html_page *page, const struct html_function *function,
			     const struct row_list *rows, const char *class, const char *headings)
{
	struct pane pane = { page->out, function, page->code->chart->y, 0 };

	for (size_t i = 0; i < rows->count; i++)
		pane.hottest_seconds = fmax(pane.hottest_seconds,
					    row_optional_real(rows->rows[i], pane.time_column));
	fprintf(page->out, "<div class=\"pane %s\"><table><thead><tr>%s</tr></thead><tbody>\n",
		class, headings);
	return pane;
}

static void close_pane(const struct pane *pane)
{
	fputs("</tbody></table></div>\n", pane->out);
}

/* "solver.c:12", as evidence names a line. NULL if the row has none. */
static char *place_of(const struct row *row)
{
	const char *file = row_optional_text(row, "file");

	return file ? text_format("%s:%.0f", basename(file), row_optional_real(row, "line")) : NULL;
}

static bool mentions(const char *text, const char *word)
{
	for (const char *at = text; text && word && *word && (at = strstr(at, word)); at++)
		if (!isalnum((unsigned char)at[strlen(word)]) &&
		    (at == text || !isalnum((unsigned char)at[-1])))
			return true;
	return false;
}

static bool points_at(const struct row *cause, const struct row *row, const char *word)
{
	const char *loop = row_optional_text(cause, "loop");

	return text_equal(loop, row_optional_text(row, "loop")) &&
	       row_optional_real(cause, "share") >= MARKED_SHARE &&
	       mentions(row_optional_text(cause, "evidence"), word);
}

/* Evidence names a source line, an offset or an instruction; `word` is this row's. */
static void write_marks(const struct pane *pane, const struct row *row, const char *word)
{
	const struct row_list *causes = &pane->function->causes;

	for (size_t i = 0; i < causes->count; i++) {
		if (!points_at(causes->rows[i], row, word))
			continue;
		fputs("<mark", pane->out);
		html_attribute(pane->out, "title", row_text(causes->rows[i], "evidence"));
		fputc('>', pane->out);
		html_text(pane->out, row_optional_text(causes->rows[i], "cause"));
		fputs("</mark>", pane->out);
	}
}

/* Up to the cell of its text. End tags that HTML lets go are left out, as there are thousands. */
static void open_row(const struct pane *pane, const struct row *row, const char *count_column,
		     const char *name, bool follows_gap)
{
	double seconds = row_optional_real(row, pane->time_column);
	double count = row_optional_real(row, count_column);
	char *place = place_of(row);
	FILE *out = pane->out;

	fputs(follows_gap ? "<tr class=\"gap\"" : "<tr", out);
	html_attribute(out, "data-loop", row_optional_text(row, "loop"));
	html_attribute(out, "data-place", place);
	if (seconds > 0)
		fprintf(out, " style=\"--v:%.2f\"><td>%s<td>", seconds / pane->hottest_seconds,
			unit_format(seconds, UNIT_SECONDS).text);
	else
		fputs("><td><td>", out);
	if (count >= 0)
		fputs(unit_format(count, UNIT_COUNT).text, out);
	fputs("<td>", out);
	html_text(out, name);
	fputs("<td>", out);
	free(place);
}

static void write_file_heading(FILE *out, const struct row *row)
{
	fputs("<tr class=\"file\"><td colspan=\"4\">", out);
	html_text(out, row_optional_text(row, "file"));
	fputs("</tr>\n", out);
}

static void write_line(const struct pane *pane, const struct row *row, bool follows_gap)
{
	char *number = text_format("%.0f", fmax(row_optional_real(row, "line"), 0));
	char *text = text_copy(row_optional_text(row, "text"));
	char *expanded = text ? render_code_line(text) : NULL;
	char *place = place_of(row);

	open_row(pane, row, "instructions", number, follows_gap);
	html_text(pane->out, expanded);
	if (!text)
		html_element(pane->out, "small", NULL, row_note(row, NULL) ?: "text left out");
	write_marks(pane, row, place);
	fputs("</tr>\n", pane->out);
	free(place);
	free(expanded);
	free(text);
	free(number);
}

static void write_source(const struct html_page *page, const struct html_function *function)
{
	const struct row_list *rows = &function->lines;
	const struct pane pane = open_pane(page, function, rows, "source",
					   "<th>time<th>instructions<th>line<th>source");

	for (size_t i = 0; i < rows->count; i++) {
		const struct row *above = i ? rows->rows[i - 1] : NULL;
		bool is_same_file = above && text_equal(row_optional_text(above, "file"),
							row_optional_text(rows->rows[i], "file"));

		if (!is_same_file)
			write_file_heading(page->out, rows->rows[i]);
		write_line(&pane, rows->rows[i],
			   is_same_file && row_optional_real(above, "line") + 1 <
						   row_optional_real(rows->rows[i], "line"));
	}
	close_pane(&pane);
}

static void write_instructions(const struct html_page *page, const struct html_function *function)
{
	const struct row_list *rows = &function->instructions;
	const struct pane pane = open_pane(page, function, rows, "instructions",
					   "<th>time<th>runs<th>offset<th>instruction");
	double next = NAN;

	for (size_t i = 0; i < rows->count; i++) {
		const struct row *row = rows->rows[i];
		const char *offset = row_optional_text(row, "offset") ?: "";
		const char *text = row_optional_text(row, "instruction");

		open_row(&pane, row, "runs", offset, strtod(offset, NULL) > next);
		html_text(page->out, text);
		write_marks(&pane, row, text);
		fputs("</tr>\n", page->out);
		next = strtod(offset, NULL) + row_optional_real(row, "bytes");
	}
	close_pane(&pane);
}

void html_code_write_listings(const struct html_page *page, const struct html_function *function)
{
	fputs("<div class=\"panes\">", page->out);
	if (function->lines.count)
		write_source(page, function);
	if (function->instructions.count)
		write_instructions(page, function);
	fputs("</div>", page->out);
	if (!function->instructions.count)
		html_element(page->out, "p", "footnote",
			     "Its instructions are not in this result.");
	else if (!function->lines.count)
		html_element(page->out, "p", "footnote",
			     "Source lines need debug information: build with -g.");
}

/* The functions of a chart of code, with their causes, remedies and loops. code.js shows one at a
 * time. */
#include "render/html/code.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "render/cell.h"
#include "render/short_names.h"

#define NAME_CELLS 34

/* Of its code's time, for a cause to have a line of its own. */
#define LISTED_SHARE 0.03

/* Each cause has one colour throughout the page. The others are grey. */
static const char *const coloured_causes[HTML_SERIES_COUNT - 1] = {
	"bandwidth",
	"scattered-access memory-latency",
	"throughput",
	"dependency",
	"branch-misses",
	"divider denormals",
	"sharing atomics page-faults system-calls",
};

static size_t colour_of(const struct row *cause)
{
	size_t colour = 0;

	while (colour < ARRAY_LENGTH(coloured_causes) &&
	       !text_matches_any(coloured_causes[colour], row_optional_text(cause, "cause") ?: "",
				 0))
		colour++;
	return colour;
}

/* Nothing if the row lacks the value. */
static void write_value(FILE *out, const char *before, const struct row *row, const char *name,
			const char *after)
{
	char *text;

	if (!row_has(row, name) || !table_column(row->table, name))
		return;
	text = cell_string(row, table_column(row->table, name));
	fputs(before, out);
	html_text(out, text);
	fputs(after, out);
	free(text);
}

static bool is_about(const struct row *row, const char *loop)
{
	return text_equal(row_optional_text(row, "loop"), loop);
}

static void write_cause_bar(FILE *out, const struct html_function *function, const char *loop)
{
	fputs("<span class=\"causes\">", out);
	for (size_t i = 0; i < function->causes.count; i++) {
		const struct row *row = function->causes.rows[i];

		if (!is_about(row, loop))
			continue;
		fprintf(out, "<i class=\"s%zu\" style=\"flex:%.3f\"", colour_of(row),
			fmin(fmax(row_optional_real(row, "share"), 0), 1));
		html_attribute(out, "title", row_optional_text(row, "cause"));
		fputs("></i>", out);
	}
	fputs("</span>", out);
}

static void write_cause(FILE *out, const struct row *row)
{
	fprintf(out, "<li class=\"cause s%zu\">", colour_of(row));
	write_value(out, "<b>", row, "cause", "</b>");
	write_value(out, " ", row, "share", "");
	write_value(out, " <small>", row, "gain", " times as fast without it</small>");
	write_value(out, "<br>", row, "evidence", "");
	fputs("</li>", out);
}

static void write_remedy(FILE *out, const struct row *row)
{
	fputs("<li class=\"remedy\">", out);
	write_value(out, "<b>To save ", row, "saved_share", " of the run:</b> ");
	write_value(out, "", row, "advice", ".");
	fputs("</li>", out);
}

/* `loop` is NULL for the whole function, which has the remedies of all its loops. */
static void write_reasons(FILE *out, const struct html_function *function, const char *loop)
{
	fputs("<ul class=\"reasons\"", out);
	html_attribute(out, "data-about", loop ?: "");
	fputs(loop ? " hidden>" : ">", out);
	for (size_t i = 0; i < function->causes.count; i++)
		if (is_about(function->causes.rows[i], loop) &&
		    row_optional_real(function->causes.rows[i], "share") >= LISTED_SHARE)
			write_cause(out, function->causes.rows[i]);
	for (size_t i = 0; i < function->remedies.count; i++)
		if (!loop || is_about(function->remedies.rows[i], loop))
			write_remedy(out, function->remedies.rows[i]);
	fputs("</ul>\n", out);
}

static void write_loop(FILE *out, const struct html_function *function, const struct row *row)
{
	static const char *const figures[] = { "seconds", "iterations", "flops", "l2_bytes",
					       "dram_bytes" };
	const char *offset = row_optional_text(row, "offset");

	fputs("<tr tabindex=\"0\"", out);
	html_attribute(out, "data-loop", offset);
	fputs("><td>", out);
	html_text(out, row_optional_text(row, "place") ?: offset);
	for (size_t i = 0; i < ARRAY_LENGTH(figures); i++) {
		fputs("</td><td class=\"n\">", out);
		write_value(out, "", row, figures[i], "");
	}
	fputs("</td><td", out);
	html_attribute(out, "title", row_optional_text(row, "why_scalar"));
	fputc('>', out);
	if (row_is_marked(row, "vectorised"))
		write_value(out, "", row, "widest", "");
	else
		fputs("scalar", out);
	fputs("</td><td>", out);
	write_cause_bar(out, function, offset ?: "");
	write_value(out, "", row, "cause", "");
	fputs("</td></tr>\n", out);
}

static void write_loops(FILE *out, const struct html_function *function)
{
	if (!function->loops.count)
		return;
	fputs("<div class=\"scroll\"><table class=\"loops\"><thead><tr><th>loop</th>"
	      "<th class=\"n\">time</th><th class=\"n\">iterations</th><th class=\"n\">FLOPs</th>"
	      "<th class=\"n\">L2</th><th class=\"n\">DRAM</th><th>vectors</th><th>cause</th></tr>"
	      "</thead><tbody>\n",
	      out);
	for (size_t i = 0; i < function->loops.count; i++)
		write_loop(out, function, function->loops.rows[i]);
	fputs("</tbody></table></div>\n", out);
}

static void write_function(const struct html_page *page, const struct html_function *function)
{
	FILE *out = page->out;

	fprintf(out, "<div class=\"function%s\" id=\"code-%zu\"><h3>",
		function->number ? "" : " shown", function->number);
	html_text(out, function->name);
	html_element(out, "small", NULL, function->object);
	html_element(out, "small", NULL, unit_format(function->seconds, UNIT_SECONDS).text);
	fputs("</h3>\n", out);
	write_loops(out, function);
	write_reasons(out, function, NULL);
	for (size_t i = 0; i < function->loops.count; i++)
		write_reasons(out, function,
			      row_optional_text(function->loops.rows[i], "offset") ?: "?");
	html_code_write_listings(page, function);
	fputs("</div>\n", out);
}

static void write_index(FILE *out, const struct html_code *code)
{
	struct short_names names = { .cells = NAME_CELLS };

	fputs("<div class=\"functions\">", out);
	for (const struct html_function *function = code->functions;
	     function < code->functions + code->count; function++) {
		double share = function->seconds / code->run_seconds;

		fprintf(out, "<a href=\"#code-%zu\"", function->number);
		html_attribute(out, "title", function->name);
		fputc('>', out);
		html_element(out, "span", "name", short_names_get(&names, function->name));
		if (isfinite(share))
			html_element(out, "small", NULL, unit_format(share, UNIT_SHARE).text);
		write_cause_bar(out, function, NULL);
		fputs("</a>\n", out);
	}
	fputs("</div>", out);
	short_names_release(&names);
}

static void write_caption(const struct html_page *page, const char *table_id)
{
	const struct table *table = document_table(page->document, table_id);

	html_element(page->out, "p", "footnote", table ? table->caption : NULL);
}

void html_code_write(const struct html_page *page)
{
	const struct html_code *code = page->code;

	fputs("<div class=\"code\">", page->out);
	write_index(page->out, code);
	for (size_t i = 0; i < code->count; i++)
		write_function(page, &code->functions[i]);
	fputs("</div>\n", page->out);
	write_caption(page, code->chart->guides);
	write_caption(page, code->chart->table);
}

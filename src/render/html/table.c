/* A table on the page. table.js adds the search box, the sorting and the switch for details. */
#include <math.h>
#include <stdlib.h>

#include "base/text.h"
#include "render/html/code.h"
#include "render/view.h"

/* Longer text wraps. */
#define LONGEST_UNBROKEN_CELLS 32

static void open_cell(FILE *out, const char *tag, const struct view_column *shown,
		      const char *class)
{
	fprintf(out, "<%s class=\"%s%s%s\"", tag, shown->is_numeric ? "n" : "t",
		shown->column && shown->column->detail ? " more" : "", class);
}

static void write_heading(FILE *out, const struct view_column *shown)
{
	open_cell(out, "th", shown, "");
	html_attribute(out, "title", shown->column ? shown->column->help : NULL);
	fputs(" scope=\"col\">", out);
	html_element(out, "span", "name", shown->heading);
	html_element(out, "small", NULL, shown->unit);
	html_grade(out, shown->source);
	fputs("</th>", out);
}

static void write_number(FILE *out, const struct view_column *shown, const struct row *row,
			 const struct cell *cell)
{
	char *raw = cell_raw(json_object_get(row->cells, shown->column->name));
	double value = row_real(row, shown->column->name);
	bool is_share = shown->column->unit == UNIT_SHARE && value >= 0;

	open_cell(out, "td", shown, is_share ? " share" : "");
	if (is_share)
		fprintf(out, " style=\"--v:%.3f\"", fmin(value, 1));
	/* The stored value: for sorting, and for whoever wants every digit. */
	fprintf(out, " title=\"%s\">", raw);
	html_text(out, cell->text);
	if (cell->unit)
		fputc(' ', out);
	html_element(out, "span", "unit", cell->unit);
	html_element(out, "small", NULL, cell->aside);
	fputs("</td>", out);
	free(raw);
}

static void write_name(const struct html_page *page, const struct view_column *shown,
		       const struct row *row, const struct cell *cell)
{
	const char *whole = row_text(row, shown->column->name);
	bool is_link;

	open_cell(page->out, "td", shown, "");
	html_attribute(page->out, "title", text_equal(whole, cell->text) ? NULL : whole);
	fputc('>', page->out);
	is_link = html_code_open_link(page, row);
	html_text(page->out, cell->text);
	fputs(is_link ? "</a></td>" : "</td>", page->out);
}

static void write_cell(const struct html_page *page, const struct view_column *shown,
		       const struct row *row, const struct cell *cell)
{
	FILE *out = page->out;

	if (shown->holds_names && !cell->is_null) {
		write_name(page, shown, row, cell);
		return;
	}
	if (cell->is_number) {
		write_number(out, shown, row, cell);
		return;
	}
	if (cell->is_null)
		open_cell(out, "td", shown, " null");
	else
		open_cell(out, "td", shown,
			  text_width(cell->text) > LONGEST_UNBROKEN_CELLS ? " long" : "");
	if (cell->is_null && shown->column)
		html_attribute(out, "title", row_note(row, shown->column->name));
	fputc('>', out);
	if (!shown->column)
		html_grade(out, row_source(row, NULL));
	else if (cell->is_null && shown->column->role == COLUMN_VALUE)
		fputs("–", out);
	else
		html_text(out, cell->text);
	fputs("</td>", out);
}

static void write_notes(FILE *out, const struct view *view)
{
	for (size_t i = 0; i < view->note_count; i++) {
		fputs("<p class=\"footnote\">", out);
		if (view->notes[i].number)
			fprintf(out, "<b>[%zu]</b> ", view->notes[i].number);
		html_text(out, view->notes[i].text);
		fputs("</p>\n", out);
	}
}

void html_table(const struct html_page *page, const struct table *table)
{
	FILE *out = page->out;
	bool has_marks = false;
	struct view view;

	view_open(&view, table,
		  VIEW_DETAILS | VIEW_SHORT_NAMES |
			  (page->everything ? 0 : VIEW_NO_TAIL | VIEW_FEW_NOTES));
	for (size_t i = 0; i < view.note_count; i++)
		has_marks |= view.notes[i].number;
	fputs("<div class=\"tools\"><p>", out);
	html_grade(out, view.source);
	html_element(out, "span", NULL, view.constants);
	fputs("</p></div>\n<div class=\"scroll\"><table class=\"data\"><thead><tr>", out);
	for (size_t i = 0; i < view.column_count; i++)
		write_heading(out, &view.columns[i]);
	fprintf(out, "%s</tr></thead><tbody>\n", has_marks ? "<td></td>" : "");
	for (size_t row = 0; row < view.row_count; row++) {
		fputs("<tr>", out);
		for (size_t i = 0; i < view.column_count; i++)
			write_cell(page, &view.columns[i], view.rows[row].row,
				   &view.columns[i].cells[row]);
		if (has_marks)
			html_element(out, "td", "marks",
				     view.rows[row].marks ? view.rows[row].marks : "");
		fputs("</tr>\n", out);
	}
	fputs("</tbody></table></div>\n", out);
	if (view.row_count < table->row_count)
		fprintf(out, "<p class=\"footnote\">… and %zu more; --details shows all.</p>\n",
			table->row_count - view.row_count);
	write_notes(out, &view);
	html_element(out, "p", "footnote", table->caption);
	view_close(&view);
}

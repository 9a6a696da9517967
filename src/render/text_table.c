/* A table in the terminal. One that is too wide wraps its text columns, and then continues below
 * in panels that repeat its keys. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/text.h"
#include "render/text.h"
#include "render/view.h"

#define INDENT 2
#define GAP 2
#define HEADING_LINES 3
#define NARROWEST_TEXT_CELLS 18
#define NARROWEST_NAME_CELLS 28 /* where that is no more than a third of the width */
#define SQUEEZED_NAME_CELLS 20	/* if that keeps a table in one piece */
#define WIDEST_PADDING_CELLS 64 /* with no terminal, a longer cell pushes its own line only */

struct slot {
	const struct view_column *column;
	size_t digits_cells; /* or of the text */
	size_t unit_cells;   /* these two include the space before */
	size_t aside_cells;
	size_t heading_cells; /* of its longest word */
	size_t start;
	bool in_panel;
};

struct layout {
	struct pen *pen;
	const struct view *view;
	struct slot *slots;
	size_t marks_cells;
	size_t end; /* of the panel's last column */
};

static size_t figure_cells(const struct slot *slot)
{
	return MAX(slot->digits_cells + slot->unit_cells, slot->heading_cells);
}

static size_t slot_cells(const struct slot *slot)
{
	return figure_cells(slot) + slot->aside_cells;
}

static bool is_key(const struct slot *slot)
{
	return slot->column->column && slot->column->column->role == COLUMN_KEY;
}

static bool names_rows(const struct slot *slot)
{
	return is_key(slot) || slot->column->holds_names;
}

static size_t count_lines(const char *text, size_t width)
{
	size_t count = 0;

	for (char *line; (line = pen_take_line(&text, width)); free(line))
		count++;
	return count;
}

/* The narrowest that holds the heading in two lines of whole words. */
static size_t heading_cells(const struct view_column *column)
{
	size_t width = 1;

	for (const char *word = column->heading; *word; word += strspn(word, " ")) {
		char *copy = memory_require(strndup(word, strcspn(word, " ")));

		width = MAX(width, text_width(copy));
		word += strlen(copy);
		free(copy);
	}
	while (width < WIDEST_PADDING_CELLS && count_lines(column->heading, width) > 2)
		width++;
	if (column->unit)
		width = MAX(width, text_width(column->unit));
	if (column->source)
		width = MAX(width, strlen(source_name(column->source)));
	return MIN(width, WIDEST_PADDING_CELLS);
}

static struct slot measure(const struct view_column *column, size_t row_count, bool has_terminal)
{
	struct slot slot = { .column = column, .heading_cells = heading_cells(column) };

	for (const struct cell *cell = column->cells; cell < column->cells + row_count; cell++) {
		size_t cells = text_width(cell->text);

		if (has_terminal || cells <= WIDEST_PADDING_CELLS)
			slot.digits_cells = MAX(slot.digits_cells, cells);
		if (cell->unit)
			slot.unit_cells = MAX(slot.unit_cells, 1 + text_width(cell->unit));
		if (cell->aside)
			slot.aside_cells = MAX(slot.aside_cells, GAP + text_width(cell->aside));
	}
	return slot;
}

static size_t total_cells(const struct layout *layout)
{
	size_t cells = INDENT + layout->marks_cells;

	for (size_t i = 0; i < layout->view->column_count; i++)
		cells += (i ? GAP : 0) + slot_cells(&layout->slots[i]);
	return cells;
}

static void cap_text(struct slot *slot, size_t cap, size_t width)
{
	if (slot->column->holds_names)
		cap = MAX(cap, MIN(NARROWEST_NAME_CELLS, width / 3));
	if (!slot->column->is_numeric)
		slot->digits_cells = MIN(slot->digits_cells, cap);
}

/* Caps the text columns at the widest that lets the table fit. */
static void narrow_text(struct layout *layout, size_t width)
{
	for (size_t cap = width; cap >= NARROWEST_TEXT_CELLS && total_cells(layout) > width; cap--)
		for (size_t i = 0; i < layout->view->column_count; i++)
			cap_text(&layout->slots[i], cap, width);
}

static void squeeze_names(struct layout *layout, size_t width)
{
	size_t excess = total_cells(layout) - MIN(total_cells(layout), width);

	for (size_t i = 0; excess && i < layout->view->column_count; i++) {
		struct slot *slot = &layout->slots[i];

		if (slot->column->holds_names &&
		    slot->digits_cells >= SQUEEZED_NAME_CELLS + excess) {
			slot->digits_cells -= excess;
			return;
		}
	}
}

/* Gives headings one line each, if there is room for all. */
static void widen_headings(struct layout *layout, size_t width)
{
	size_t needed = total_cells(layout);

	for (size_t i = 0; i < layout->view->column_count; i++) {
		size_t cells = text_width(layout->slots[i].column->heading);

		needed += cells - MIN(cells, figure_cells(&layout->slots[i]));
	}
	for (size_t i = 0; needed <= width && i < layout->view->column_count; i++)
		layout->slots[i].heading_cells = MAX(layout->slots[i].heading_cells,
						     text_width(layout->slots[i].column->heading));
}

/* Places the columns from `first` on that fit, after the earlier keys. Returns the next one. */
static size_t place_panel(struct layout *layout, size_t first, size_t width)
{
	size_t next = first;
	size_t at = INDENT;
	bool has_figure = false;

	for (size_t i = 0; i < layout->view->column_count; i++) {
		struct slot *slot = &layout->slots[i];
		size_t end = at + slot_cells(slot);

		if (i < first)
			slot->in_panel = names_rows(slot) && end <= width * 2 / 3;
		else
			slot->in_panel =
				i == next && (!has_figure || end + layout->marks_cells <= width);
		if (!slot->in_panel)
			continue;
		slot->start = at;
		layout->end = end;
		at = end + GAP;
		has_figure |= i >= first && (!names_rows(slot) || end > width * 2 / 3);
		next += i >= first;
	}
	return next;
}

static void write_aligned(struct pen *pen, const struct slot *slot, size_t cells, enum pen_ink ink,
			  const char *text)
{
	size_t slack = slot->column->is_numeric ? cells - MIN(cells, text_width(text)) : 0;

	pen_write_at(pen, MAX(slot->start + slack, pen->column + GAP), ink, text);
}

/* Counted up from the bottom, so that every heading ends on the same line. One that is wider than
 * its figures runs on above their spreads. */
static char *heading_line(const struct slot *slot, size_t from_bottom)
{
	const char *text = slot->column->heading;
	size_t count = count_lines(text, slot_cells(slot));
	char *line = NULL;

	if (slot->column->unit && from_bottom-- == 0)
		return text_copy(slot->column->unit);
	for (size_t i = from_bottom; i < count; i++) {
		free(line);
		line = pen_take_line(&text, slot_cells(slot));
	}
	return line;
}

static void write_headings(const struct layout *layout)
{
	const struct slot *end = layout->slots + layout->view->column_count;
	struct pen *pen = layout->pen;

	for (size_t from_bottom = HEADING_LINES; from_bottom--;) {
		for (const struct slot *slot = layout->slots; slot < end; slot++) {
			char *line = slot->in_panel ? heading_line(slot, from_bottom) : NULL;

			if (line)
				write_aligned(pen, slot, figure_cells(slot), INK_BOLD, line);
			free(line);
		}
		if (pen->column)
			pen_end_line(pen);
	}
	for (const struct slot *slot = layout->slots; slot < end; slot++)
		if (slot->in_panel && slot->column->source)
			write_aligned(pen, slot, figure_cells(slot), INK_DIM,
				      source_name(slot->column->source));
	if (pen->column)
		pen_end_line(pen);
	for (const struct slot *slot = layout->slots; slot < end; slot++) {
		char *rule = NULL;

		for (size_t i = 0; slot->in_panel && i < slot_cells(slot); i++)
			text_append(&rule, "─");
		pen_write_at(pen, slot->start, INK_DIM, rule);
		free(rule);
	}
	pen_end_line(pen);
}

static void write_cell(struct pen *pen, const struct slot *slot, const struct cell *cell,
		       const char *text)
{
	size_t digits_end = figure_cells(slot) - slot->unit_cells;

	if (cell->is_null && slot->column->column && slot->column->column->role == COLUMN_VALUE)
		write_aligned(pen, slot, digits_end, INK_DIM, "-");
	write_aligned(pen, slot, digits_end, INK_PLAIN, text);
	pen_write_at(pen, pen->column + 1, INK_PLAIN, cell->unit);
	if (cell->aside && slot->column->is_numeric)
		write_aligned(pen, slot, slot_cells(slot), INK_DIM, cell->aside);
	else
		pen_write_at(pen, pen->column + GAP, INK_DIM, cell->aside);
}

/* The summary cuts a long name short; prose, and anything under --details, wraps instead. */
static char *take_cell_line(const struct layout *layout, const struct slot *slot, const char **rest)
{
	const struct render_options *options = layout->pen->options;
	char *line;

	if (options->width_cells && (options->everything || !is_key(slot)))
		return pen_take_line(rest, figure_cells(slot));
	line = options->width_cells ? pen_shorten(*rest, figure_cells(slot)) : text_copy(*rest);
	*rest = "";
	return line;
}

static void write_row(const struct layout *layout, size_t row, bool with_marks)
{
	const struct view *view = layout->view;
	const char **rests = memory_alloc(view->column_count, sizeof(*rests));
	struct pen *pen = layout->pen;
	bool more = true;

	for (size_t i = 0; i < view->column_count; i++)
		rests[i] = view->columns[i].cells[row].text;
	for (bool first = true; more; first = false) {
		more = false;
		for (size_t i = 0; i < view->column_count; i++) {
			const struct slot *slot = &layout->slots[i];
			char *line;

			if (!slot->in_panel)
				continue;
			line = take_cell_line(layout, slot, &rests[i]);
			if (first)
				write_cell(pen, slot, &slot->column->cells[row], line ? line : "");
			else
				pen_write_at(pen, slot->start, INK_PLAIN, line);
			more |= *rests[i] != '\0';
			free(line);
		}
		if (first && with_marks)
			pen_write_at(pen, MAX(layout->end, pen->column) + 1, INK_DIM,
				     view->rows[row].marks);
		pen_end_line(pen);
	}
	free(rests);
}

static void write_panels(struct pen *pen, const struct view *view)
{
	size_t terminal = pen->options->width_cells;
	struct layout layout = {
		.pen = pen,
		.view = view,
		.slots = memory_alloc(view->column_count, sizeof(struct slot)),
	};

	for (size_t i = 0; i < view->column_count; i++)
		layout.slots[i] = measure(&view->columns[i], view->row_count, terminal);
	for (size_t i = 0; i < view->row_count; i++)
		if (view->rows[i].marks)
			layout.marks_cells =
				MAX(layout.marks_cells, 1 + strlen(view->rows[i].marks));
	if (terminal) {
		narrow_text(&layout, terminal);
		squeeze_names(&layout, terminal);
	}
	for (size_t i = 0; terminal && i < view->column_count; i++)
		if (view->columns[i].holds_names)
			view_shorten_names(view, &view->columns[i], figure_cells(&layout.slots[i]));
	widen_headings(&layout, terminal ? terminal : 120);
	for (size_t first = 0; first < view->column_count;) {
		if (first)
			pen_end_line(pen);
		first = place_panel(&layout, first, terminal ? terminal : UINT32_MAX);
		write_headings(&layout);
		for (size_t row = 0; row < view->row_count; row++)
			write_row(&layout, row, first == view->column_count);
	}
	free(layout.slots);
}

static void write_footnotes(struct pen *pen, const struct view *view, const struct table *table)
{
	char text[80];

	if (view->row_count < table->row_count) {
		snprintf(text, sizeof(text), "… and %zu more; --details shows all",
			 table->row_count + table->unlisted_rows - view->row_count);
		pen_paragraph(pen, INDENT, INK_DIM, text);
	}
	for (size_t i = 0; i < view->note_count; i++) {
		if (view->notes[i].number)
			snprintf(text, sizeof(text), "[%zu]", view->notes[i].number);
		else
			snprintf(text, sizeof(text), "Note:");
		pen_write_at(pen, INDENT, INK_DIM, text);
		pen_paragraph(pen, pen->column + 1, INK_PLAIN, view->notes[i].text);
	}
	if (table->caption)
		pen_paragraph(pen, INDENT, INK_DIM, table->caption);
}

void text_render_table(struct pen *pen, const struct table *table)
{
	struct view view;

	view_open(&view, table, pen->options->everything ? VIEW_DETAILS | VIEW_EXACT : 0);
	pen_begin_block(pen);
	pen_write(pen, INK_BOLD, view.title);
	if (view.source) {
		char *grade = text_format(" (%s)", source_name(view.source));

		pen_write(pen, INK_DIM, grade);
		free(grade);
	}
	pen_end_line(pen);
	if (view.constants)
		pen_paragraph(pen, INDENT, INK_PLAIN, view.constants);
	write_panels(pen, &view);
	write_footnotes(pen, &view, table);
	view_close(&view);
}

#include "render/view.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/text.h"
#include "render/short_names.h"

#define ROWS_BEFORE_TAIL 200
#define DETAIL_ROWS_BEFORE_TAIL 1000
#define NAME_CELLS 60

static bool is_empty(const struct view *view, const struct column *column)
{
	for (size_t i = 0; i < view->row_count; i++)
		if (row_has(view->rows[i].row, column->name))
			return false;
	return true;
}

static bool is_constant(const struct table *table, const struct column *column)
{
	if (table->row_count < 2 || column->role == COLUMN_VALUE)
		return false;
	for (size_t i = 1; i < table->row_count; i++)
		if (!json_equal(json_object_get(table->rows[0]->cells, column->name),
				json_object_get(table->rows[i]->cells, column->name)))
			return false;
	return true;
}

static bool wants_short_names(const struct view *view, const struct column *column, unsigned flags)
{
	return short_names_apply_to(view->rows[0].row->table, column) &&
	       (flags & VIEW_SHORT_NAMES || !(flags & VIEW_DETAILS));
}

static void add_constant(struct view *view, const struct column *column, unsigned flags)
{
	char *value = cell_string(view->rows[0].row, column);
	char *heading = cell_heading(column);
	struct short_names names = { .cells = NAME_CELLS };

	text_append(&view->constants, "%s%s: %s", view->constants ? ", " : "", heading,
		    wants_short_names(view, column, flags) ? short_names_get(&names, value) :
							     value);
	short_names_release(&names);
	free(heading);
	free(value);
}

/* A unit that takes no prefix is the same in every cell, and reads better above them. */
static bool belongs_in_heading(enum unit unit)
{
	return unit == UNIT_CYCLES || unit == UNIT_PER_CYCLE || unit == UNIT_BYTES_PER_CYCLE ||
	       unit == UNIT_FLOPS_PER_CYCLE || unit == UNIT_FLOPS_PER_BYTE;
}

static void settle_units(struct view_column *shown, size_t row_count)
{
	bool lift = shown->is_numeric && belongs_in_heading(shown->column->unit);

	for (struct cell *cell = shown->cells; cell < shown->cells + row_count; cell++) {
		if (!cell->unit || (shown->is_numeric && !lift))
			continue;
		if (!lift)
			text_append(&cell->text, " %s", cell->unit);
		else if (!shown->unit && !strcasestr(shown->heading, cell->unit))
			shown->unit = text_copy(cell->unit);
		free(cell->unit);
		cell->unit = NULL;
	}
}

void view_shorten_names(const struct view *view, const struct view_column *shown, size_t cells)
{
	struct short_names names = { .cells = cells };

	for (size_t i = 0; i < view->row_count; i++) {
		const char *name = row_text(view->rows[i].row, shown->column->name);

		if (!name)
			continue;
		free(shown->cells[i].text);
		shown->cells[i].text = text_copy(short_names_get(&names, name));
	}
	short_names_release(&names);
}

static void add_column(struct view *view, const struct column *column, unsigned flags)
{
	struct view_column shown = {
		.column = column,
		.heading = cell_heading(column),
		.is_numeric = true,
		.holds_names = wants_short_names(view, column, flags),
		.cells = memory_alloc(view->row_count, sizeof(struct cell)),
	};

	for (size_t i = 0; i < view->row_count; i++) {
		shown.cells[i] = cell_of(view->rows[i].row, column, flags & VIEW_EXACT);
		shown.is_numeric &= shown.cells[i].is_number || shown.cells[i].is_null;
	}
	if (shown.holds_names)
		view_shorten_names(view, &shown, NAME_CELLS);
	settle_units(&shown, view->row_count);
	*ARRAY_APPEND(view->columns, view->column_count) = shown;
}

static void add_source_column(struct view *view)
{
	struct view_column shown = {
		.heading = text_copy("source"),
		.cells = memory_alloc(view->row_count, sizeof(struct cell)),
	};

	for (size_t i = 0; i < view->row_count; i++)
		shown.cells[i] = cell_of_text(source_name(row_source(view->rows[i].row, NULL)));
	*ARRAY_APPEND(view->columns, view->column_count) = shown;
}

/* Sets the source that the column's figures share. Returns false if they differ. */
static bool find_source(const struct view *view, struct view_column *shown)
{
	bool seen = false;

	for (size_t i = 0; i < view->row_count; i++) {
		enum source source = row_source(view->rows[i].row, shown->column);

		if (shown->cells[i].is_null)
			continue;
		if (seen && source != shown->source) {
			shown->source = SOURCE_UNSTATED;
			return false;
		}
		shown->source = source;
		seen = true;
	}
	return true;
}

/* States the grade in as few places as it takes: the title, the headings, or each row. */
static void settle_sources(struct view *view)
{
	const struct view_column *first = NULL;
	bool rows_differ = false;
	bool columns_differ = false;

	for (size_t i = 0; i < view->column_count; i++) {
		struct view_column *shown = &view->columns[i];

		if (shown->column->role != COLUMN_VALUE && !shown->column->source)
			continue;
		rows_differ |= !find_source(view, shown);
		first = first ? first : shown;
		columns_differ |= shown->source != first->source;
	}
	if (rows_differ) {
		add_source_column(view);
	} else if (first && !columns_differ) {
		view->source = first->source;
		for (size_t i = 0; i < view->column_count; i++)
			view->columns[i].source = SOURCE_UNSTATED;
	}
}

/* `known` maps each note's text to its index; `indices` receives this one's. */
static void count_note(struct view *view, json_t *known, json_t *indices, const char *raw)
{
	char *text = text_to_printable(raw);
	json_t *index = json_object_get(known, text);

	if (!index) {
		index = json_integer((json_int_t)view->note_count);
		json_object_set_new(known, text, index);
		ARRAY_APPEND(view->notes, view->note_count)->text = text_copy(text);
	}
	view->notes[json_integer_value(index)].row_count++;
	json_array_append(indices, index);
	free(text);
}

static bool has_footnote(const struct row *row, const struct column *column, unsigned flags)
{
	return !column->detail ||
	       (flags & VIEW_DETAILS && (!(flags & VIEW_FEW_NOTES) || row_has(row, column->name)));
}

static json_t *collect_notes(struct view *view, json_t *known, const struct row *row,
			     unsigned flags)
{
	json_t *indices = memory_require(json_array());
	json_t *headings = memory_require(json_object());
	const char *note;
	json_t *names;

	if (row_note(row, NULL))
		count_note(view, known, indices, row_note(row, NULL));
	/* Values that share a note share a footnote, which names them all. */
	for (size_t i = 0; i < row->table->column_count; i++) {
		const struct column *column = &row->table->columns[i];
		char *joined;
		char *heading;

		note = row_note(row, column->name);
		if (!note || !has_footnote(row, column, flags))
			continue;
		if (column->unit == UNIT_OF_ROW) {
			count_note(view, known, indices, note);
			continue;
		}
		joined = text_copy(json_string_value(json_object_get(headings, note)));
		heading = cell_heading(column);
		text_append(&joined, "%s%s", joined ? ", " : "", heading);
		json_object_set_new(headings, note, json_string(joined));
		free(heading);
		free(joined);
	}
	json_object_foreach (headings, note, names) {
		char *text = text_format("%s: %s", json_string_value(names), note);

		count_note(view, known, indices, text);
		free(text);
	}
	json_decref(headings);
	return indices;
}

static void settle_notes(struct view *view, unsigned flags)
{
	json_t *known = memory_require(json_object());
	json_t *by_row = memory_require(json_array());
	size_t numbered = 0;

	for (size_t i = 0; i < view->row_count; i++)
		json_array_append_new(by_row, collect_notes(view, known, view->rows[i].row, flags));
	for (size_t i = 0; i < view->note_count; i++)
		if (view->notes[i].row_count < view->row_count)
			view->notes[i].number = ++numbered;
	for (size_t i = 0; view->notes && i < view->row_count; i++) {
		json_t *index;
		size_t position;

		json_array_foreach (json_array_get(by_row, i), position, index) {
			size_t number = view->notes[json_integer_value(index)].number;

			if (number)
				text_append(&view->rows[i].marks, "[%zu]", number);
		}
	}
	json_decref(by_row);
	json_decref(known);
}

void view_open(struct view *view, const struct table *table, unsigned flags)
{
	bool details = flags & VIEW_DETAILS;

	*view = (struct view){
		.title = text_to_printable(table->title ? table->title : table->id),
		.row_count = table->row_count,
	};
	if (!details && table->summary_rows && table->summary_rows < table->row_count)
		view->row_count = table->summary_rows;
	if (flags & VIEW_NO_TAIL && table->summary_rows)
		view->row_count = MIN(view->row_count, table->summary_rows + ROWS_BEFORE_TAIL);
	else if (flags & VIEW_NO_TAIL && table->detail)
		view->row_count = MIN(view->row_count, DETAIL_ROWS_BEFORE_TAIL);
	view->rows = memory_alloc(view->row_count, sizeof(*view->rows));
	for (size_t i = 0; i < view->row_count; i++)
		view->rows[i].row = table->rows[i];
	for (size_t i = 0; i < table->column_count; i++) {
		const struct column *column = &table->columns[i];

		if ((column->detail && !details) || is_empty(view, column) ||
		    cell_describes_value(table, column))
			continue;
		if (is_constant(table, column))
			add_constant(view, column, flags);
		else
			add_column(view, column, flags);
	}
	settle_sources(view);
	settle_notes(view, flags);
}

void view_close(struct view *view)
{
	for (size_t i = 0; i < view->column_count; i++) {
		for (size_t row = 0; row < view->row_count; row++)
			cell_release(&view->columns[i].cells[row]);
		free(view->columns[i].cells);
		free(view->columns[i].heading);
		free(view->columns[i].unit);
	}
	for (size_t i = 0; i < view->row_count; i++)
		free(view->rows[i].marks);
	for (size_t i = 0; i < view->note_count; i++)
		free(view->notes[i].text);
	free(view->columns);
	free(view->rows);
	free(view->notes);
	free(view->constants);
	free(view->title);
}

#include "result/table.h"

#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "result/names.h"
#include "result/row_index.h"

static const char *const source_names[] = {
	NULL, "reported", "timed", "counted", "pmu", "sampled", "modelled", "derived",
};
static const char *const better_names[] = { NULL, "higher", "lower" };

const char *source_name(enum source source)
{
	return source_names[source];
}

enum source source_from_name(const char *name)
{
	return NAMES_FIND(source_names, name);
}

const char *better_name(enum better better)
{
	return better_names[better];
}

enum better better_from_name(const char *name)
{
	return NAMES_FIND(better_names, name);
}

struct table *table_new(const char *id, const char *title, const struct column *columns,
			size_t column_count)
{
	struct table *table = memory_alloc(1, sizeof(*table));

	table->id = text_copy(id);
	table->title = text_copy(title);
	table->index = row_index_new();
	for (size_t i = 0; i < column_count; i++)
		table_add_column(table, &columns[i]);
	return table;
}

void table_free(struct table *table)
{
	if (!table)
		return;
	for (size_t i = 0; i < table->column_count; i++) {
		free((char *)table->columns[i].name);
		free((char *)table->columns[i].heading);
		free((char *)table->columns[i].help);
	}
	for (size_t i = 0; i < table->row_count; i++) {
		json_decref(table->rows[i]->cells);
		free(table->rows[i]);
	}
	row_index_free(table->index);
	free(table->columns);
	free(table->rows);
	free(table->id);
	free(table->title);
	free(table->caption);
	free(table);
}

void table_add_column(struct table *table, const struct column *column)
{
	struct column copy = *column;

	if (table_column(table, column->name))
		return;
	copy.name = text_copy(column->name);
	copy.heading = text_copy(column->heading);
	copy.help = text_copy(column->help);
	*ARRAY_APPEND(table->columns, table->column_count) = copy;
}

const struct column *table_column(const struct table *table, const char *name)
{
	for (size_t i = 0; i < table->column_count; i++)
		if (strcmp(table->columns[i].name, name) == 0)
			return &table->columns[i];
	return NULL;
}

void table_set_caption(struct table *table, const char *format, ...)
{
	char *previous = table->caption;
	va_list args;

	va_start(args, format);
	table->caption = text_vformat(format, args);
	va_end(args);
	free(previous);
}

struct row *table_adopt_row(struct table *table, json_t *cells)
{
	struct row *row = memory_resize(NULL, 1, sizeof(*row));

	*row = (struct row){ .table = table, .cells = json_incref(cells) };
	*ARRAY_APPEND(table->rows, table->row_count) = row;
	return row;
}

struct row *table_add_row(struct table *table)
{
	json_t *cells = memory_require(json_object());
	struct row *row = table_adopt_row(table, cells);

	json_decref(cells);
	return row;
}

/* The name of a cell that qualifies another, such as "seconds_spread". */
struct cell_name {
	char text[160];
};

static struct cell_name qualifier(const char *column, const char *kind)
{
	struct cell_name name;

	snprintf(name.text, sizeof(name.text), "%s%s%s", column ? column : "", column ? "_" : "",
		 kind);
	return name;
}

static void copy_cell(struct row *to, const struct row *from, const char *name)
{
	json_t *cell = json_object_get(from->cells, name);

	if (cell)
		json_object_set(to->cells, name, cell);
}

struct row *table_copy_row(struct table *table, const struct row *original)
{
	struct row *row = table_add_row(table);

	table->is_saved |= original->table->is_saved;
	for (size_t i = 0; i < table->column_count; i++) {
		const char *name = table->columns[i].name;

		copy_cell(row, original, name);
		copy_cell(row, original, qualifier(name, "spread").text);
		copy_cell(row, original, qualifier(name, "note").text);
	}
	copy_cell(row, original, "source");
	copy_cell(row, original, "note");
	return row;
}

struct row_list table_rows_with(const struct table *table, const char *column, const char *text)
{
	return table ? row_index_find(table->index, table, column, text) : (struct row_list){ 0 };
}

void table_rows_moved(struct table *table)
{
	row_index_clear(table->index);
}

struct sort_entry {
	double value;
	size_t position;
	struct row *row;
};

static int descending(const void *left, const void *right)
{
	const struct sort_entry *a = left;
	const struct sort_entry *b = right;

	if (a->value != b->value)
		return a->value > b->value ? -1 : 1;
	return a->position < b->position ? -1 : 1;
}

void table_sort_descending(struct table *table, const char *column)
{
	struct sort_entry *entries = memory_alloc(table->row_count, sizeof(*entries));

	for (size_t i = 0; i < table->row_count; i++) {
		double value = row_real(table->rows[i], column);

		entries[i] =
			(struct sort_entry){ isnan(value) ? -INFINITY : value, i, table->rows[i] };
	}
	qsort(entries, table->row_count, sizeof(*entries), descending);
	for (size_t i = 0; i < table->row_count; i++)
		table->rows[i] = entries[i].row;
	table_rows_moved(table);
	free(entries);
}

static void set_cell(struct row *row, const char *column, json_t *value)
{
	assert(table_column(row->table, column));
	json_object_set_new(row->cells, column, memory_require(value));
}

static json_t *real_or_null(double value)
{
	return isfinite(value) ? json_real(value) : json_null();
}

void row_set_text(struct row *row, const char *column, const char *text)
{
	set_cell(row, column, names_to_json(text));
}

void row_set_int(struct row *row, const char *column, int64_t value)
{
	set_cell(row, column, json_integer(value));
}

void row_set_real(struct row *row, const char *column, double value)
{
	set_cell(row, column, real_or_null(value));
}

void row_set_bool(struct row *row, const char *column, bool value)
{
	set_cell(row, column, json_boolean(value));
}

void row_set_spread(struct row *row, const char *column, double relative_spread)
{
	assert(table_column(row->table, column));
	json_object_set_new(row->cells, qualifier(column, "spread").text,
			    real_or_null(relative_spread));
}

void row_set_source(struct row *row, enum source source)
{
	json_object_set_new(row->cells, "source", names_to_json(source_name(source)));
}

static __attribute__((format(printf, 3, 0))) void add_note(struct row *row, const char *column,
							   const char *format, va_list args)
{
	const char *earlier = row_note(row, column);
	char *note = text_vformat(format, args);

	if (!earlier || !strstr(earlier, note)) {
		char *joined =
			text_format("%s%s%s", earlier ? earlier : "", earlier ? "; " : "", note);

		json_object_set_new(row->cells, qualifier(column, "note").text,
				    names_to_json(joined));
		free(joined);
	}
	free(note);
}

void row_add_note(struct row *row, const char *column, const char *format, ...)
{
	va_list args;

	assert(!column || table_column(row->table, column));
	va_start(args, format);
	add_note(row, column, format, args);
	va_end(args);
}

void row_set_missing(struct row *row, const char *column, const char *format, ...)
{
	va_list args;

	set_cell(row, column, json_null());
	va_start(args, format);
	add_note(row, NULL, format, args);
	va_end(args);
}

bool row_has(const struct row *row, const char *column)
{
	const json_t *cell = json_object_get(row->cells, column);

	return cell && !json_is_null(cell);
}

static const json_t *read_cell(const struct row *row, const char *column)
{
	const json_t *cell = json_object_get(row->cells, column);

	assert(cell || row->table->is_saved || table_column(row->table, column));
	return cell;
}

const char *row_text(const struct row *row, const char *column)
{
	return json_string_value(read_cell(row, column));
}

double row_real(const struct row *row, const char *column)
{
	const json_t *cell = read_cell(row, column);

	return json_is_number(cell) ? json_number_value(cell) : NAN;
}

int64_t row_int(const struct row *row, const char *column)
{
	const json_t *cell = read_cell(row, column);

	return json_is_real(cell) ? llround(json_real_value(cell)) : json_integer_value(cell);
}

bool row_bool(const struct row *row, const char *column)
{
	return json_is_true(read_cell(row, column));
}

const char *row_optional_text(const struct row *row, const char *column)
{
	return json_string_value(json_object_get(row->cells, column));
}

double row_optional_real(const struct row *row, const char *column)
{
	return row_has(row, column) ? row_real(row, column) : NAN;
}

bool row_is_marked(const struct row *row, const char *column)
{
	return row_has(row, column) && row_bool(row, column);
}

double row_spread(const struct row *row, const char *column)
{
	const json_t *cell = json_object_get(row->cells, qualifier(column, "spread").text);

	return json_is_number(cell) ? json_number_value(cell) : NAN;
}

const char *row_note(const struct row *row, const char *column)
{
	return json_string_value(json_object_get(row->cells, qualifier(column, "note").text));
}

enum source row_source(const struct row *row, const struct column *column)
{
	return column && column->source ?
		       column->source :
		       source_from_name(json_string_value(json_object_get(row->cells, "source")));
}

enum unit row_unit(const struct row *row, const struct column *column)
{
	return column->unit == UNIT_OF_ROW ? unit_from_name(row_text(row, "unit")) : column->unit;
}

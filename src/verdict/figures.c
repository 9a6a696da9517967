#include "verdict/figures.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"

bool figures_is_variant(const struct table *table, const struct column *column)
{
	return text_equal(table->id, "bandwidth") &&
	       (text_equal(column->name, "isa") || text_equal(column->name, "stores"));
}

bool figures_keys_suffice(const struct table *table)
{
	json_t *seen;
	bool distinct;

	if (!text_equal(table->id, "bandwidth"))
		return true;
	seen = memory_require(json_object());
	for (size_t i = 0; i < table->row_count; i++) {
		char *key = figures_key(table->rows[i], false);

		json_object_set_new(seen, key, json_true());
		free(key);
	}
	distinct = json_object_size(seen) == table->row_count;
	json_decref(seen);
	return distinct;
}

static bool identifies(const struct row *row, const struct column *column, bool with_variant)
{
	return column->role == COLUMN_KEY && row_has(row, column->name) &&
	       (with_variant || !figures_is_variant(row->table, column));
}

char *figures_key(const struct row *row, bool with_variant)
{
	char *key = text_copy("");

	for (size_t i = 0; i < row->table->column_count; i++) {
		const struct column *column = &row->table->columns[i];

		if (!identifies(row, column, with_variant))
			continue;
		if (row_text(row, column->name))
			text_append(&key, "%s=%s\x1f", column->name, row_text(row, column->name));
		else
			text_append(&key, "%s=%.17g%s\x1f", column->name,
				    row_real(row, column->name),
				    row_bool(row, column->name) ? "true" : "");
	}
	return key;
}

static bool has_key(const struct table *table, const char *name)
{
	const struct column *column = table_column(table, name);

	return column && column->role == COLUMN_KEY;
}

bool figures_of_hardware(const struct table *table)
{
	return has_key(table, "device") && !table_column(table, "launches");
}

bool figures_of_merge(const struct table *table)
{
	return text_equal(table->id, "runs") || text_equal(table->id, "outliers") ||
	       text_ends_with(table->id, "_across") || text_ends_with(table->id, "_by_run");
}

bool figures_are_fleeting(const struct row *row)
{
	return row_is_marked(row, "varies") ||
	       (row_has(row, "pid") && has_key(row->table, "pid")) ||
	       (row_has(row, "thread") && has_key(row->table, "thread"));
}

bool figures_disturbed(const struct row *row)
{
	return row_is_marked(row, "disturbed");
}

double figures_spread(const struct row *row, const struct column *column)
{
	double spread = row_spread(row, column->name);

	if (spread >= 0 || !figures_of_hardware(row->table) || column->unit == UNIT_CYCLES)
		return spread;
	for (size_t i = 0; i < row->table->column_count; i++)
		spread = fmax(spread, row_spread(row, row->table->columns[i].name));
	return spread;
}

bool figures_restates(const struct row *row, const struct column *column)
{
	return isnan(row_spread(row, column->name)) && figures_spread(row, column) >= 0;
}

const char *figures_name(const struct row *row, const struct column *column)
{
	const char *metric = column->unit == UNIT_OF_ROW && row_has(row, "metric") ?
				     row_text(row, "metric") :
				     NULL;

	return metric ? metric : column->name;
}

enum better figures_better(const struct row *row, const struct column *column)
{
	return column->unit == UNIT_OF_ROW && row_has(row, "better") ?
		       better_from_name(row_text(row, "better")) :
		       column->better;
}

static void describe_key(char **words, const struct row *row, const struct column *column)
{
	const char *text = row_text(row, column->name);
	double number = row_real(row, column->name);

	text_append(words, "%s", **words ? " " : "");
	if (text)
		text_append(words, "%s", text);
	else if (column->unit != UNIT_NONE && column->unit != UNIT_COUNT)
		text_append(words, "%s", unit_format(number, column->unit).text);
	else if (text_equal(column->name, "threads"))
		text_append(words, "%.15g thread%s", number, number == 1 ? "" : "s");
	else if (json_is_boolean(json_object_get(row->cells, column->name)))
		text_append(words, "%s%s", row_bool(row, column->name) ? "" : "not ", column->name);
	else
		text_append(words, "%s %.15g", column->name, number);
}

char *figures_describe(const struct row *row, bool with_variant)
{
	const char *level = has_key(row->table, "level") || !row_has(row, "level") ?
				    NULL :
				    row_text(row, "level");
	char *words = text_copy(level && figures_of_hardware(row->table) ? level : "");

	for (size_t i = 0; i < row->table->column_count; i++) {
		const struct column *column = &row->table->columns[i];
		bool goes_unsaid = text_equal(column->name, "metric") ||
				   (text_equal(column->name, "device") &&
				    text_equal(row_text(row, "device"), "cpu"));

		if (!goes_unsaid && identifies(row, column, with_variant))
			describe_key(&words, row, column);
	}
	return words;
}

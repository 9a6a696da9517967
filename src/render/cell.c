#include "render/cell.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

/* Counts up to here are as easy to read in full as with a prefix. */
#define LARGEST_SPELLED_COUNT 999999

char *cell_raw(const json_t *value)
{
	if (!value || json_is_null(value))
		return NULL;
	if (json_is_string(value))
		return text_copy(json_string_value(value));
	if (json_is_real(value))
		return text_format("%.15g", json_real_value(value));
	return memory_require(json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15)));
}

struct cell cell_of_text(const char *text)
{
	return (struct cell){ .text = text_to_printable(text ? text : ""), .is_null = !text };
}

void cell_release(struct cell *cell)
{
	free(cell->text);
	free(cell->unit);
	free(cell->aside);
}

static struct cell rounded(double value, enum unit unit)
{
	struct unit_text shown = unit_format(value, unit);
	char *space = strchr(shown.text, ' ');

	if (space)
		*space = '\0';
	return (struct cell){
		.text = text_copy(shown.text),
		.unit = text_copy(space ? space + 1 : NULL),
		.is_number = true,
	};
}

static struct cell whole(int64_t value, enum unit unit, bool exact, bool with_digits)
{
	bool is_amount = unit == UNIT_COUNT || unit == UNIT_BYTES || unit == UNIT_FLOPS;
	struct cell cell = { .is_number = true };

	if (unit == UNIT_NONE) {
		cell.text = text_format("%lld", (long long)value);
	} else if ((is_amount && exact) || unit == UNIT_CYCLES ||
		   (unit == UNIT_COUNT && value <= LARGEST_SPELLED_COUNT)) {
		cell.text = text_copy(unit_format_exact(value).text);
		cell.unit = text_copy(unit == UNIT_COUNT ? NULL : unit_name(unit));
	} else {
		cell = rounded((double)value, unit);
		if (is_amount && with_digits && value >= 1000)
			cell.aside = text_copy(unit_format_exact(value).text);
	}
	return cell;
}

/* After a percentage, a relative spread would be misread as points. */
static char *describe_spread(double spread, double value, enum unit unit)
{
	double points = fmin(fabs(spread * value) * 100, 9999);

	if (unit == UNIT_SHARE)
		return text_format("±%.*f", points < 9.95 ? 1 : 0, points);
	return text_format("±%.*f%%", spread < 0.0995 ? 1 : 0, fmin(spread * 100, 9999));
}

/* As in a list of metrics, where there is room for every digit too. */
static bool is_only_figure(const struct table *table, const struct column *column)
{
	for (size_t i = 0; column->unit == UNIT_OF_ROW && i < table->column_count; i++)
		if (table->columns[i].unit == UNIT_OF_ROW && &table->columns[i] != column)
			return false;
	return column->unit == UNIT_OF_ROW;
}

struct cell cell_of(const struct row *row, const struct column *column, bool exact)
{
	const json_t *value = json_object_get(row->cells, column->name);
	double spread = row_spread(row, column->name);
	enum unit unit = row_unit(row, column);
	struct cell cell;

	if (json_is_boolean(value))
		return cell_of_text(json_is_true(value) ? "yes" : "no");
	if (!json_is_number(value)) {
		char *raw = cell_raw(value);

		cell = cell_of_text(raw);
		free(raw);
		return cell;
	}
	if (json_is_integer(value))
		cell = whole(json_integer_value(value), unit, exact,
			     is_only_figure(row->table, column));
	else
		cell = rounded(json_real_value(value), unit);
	if (spread >= 0) {
		free(cell.aside);
		cell.aside = describe_spread(spread, json_number_value(value), unit);
	}
	return cell;
}

char *cell_string(const struct row *row, const struct column *column)
{
	struct cell cell = cell_of(row, column, false);
	char *text = text_format("%s%s%s", cell.is_null ? "-" : cell.text, cell.unit ? " " : "",
				 cell.unit ? cell.unit : "");

	cell_release(&cell);
	return text;
}

char *cell_heading(const struct column *column)
{
	char *heading = text_to_printable(column->heading ? column->heading : column->name);

	for (char *c = heading; !column->heading && *c; c++)
		if (*c == '_')
			*c = ' ';
	return heading;
}

bool cell_describes_value(const struct table *table, const struct column *column)
{
	if (!text_equal(column->name, "unit") && !text_equal(column->name, "better"))
		return false;
	for (size_t i = 0; i < table->column_count; i++)
		if (table->columns[i].unit == UNIT_OF_ROW)
			return true;
	return false;
}

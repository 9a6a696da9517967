/* Elements, attributes and data, with all text escaped. */
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "render/cell.h"
#include "render/html/html.h"

#define DATA_DIGITS 5

void html_text(FILE *out, const char *text)
{
	char *printable = text_to_printable(text ? text : "");

	for (const char *c = printable; *c; c++) {
		if (*c == '<')
			fputs("&lt;", out);
		else if (*c == '>')
			fputs("&gt;", out);
		else if (*c == '&')
			fputs("&amp;", out);
		else if (*c == '"')
			fputs("&quot;", out);
		else
			fputc(*c, out);
	}
	free(printable);
}

void html_element(FILE *out, const char *tag, const char *class, const char *text)
{
	if (!text)
		return;
	if (class)
		fprintf(out, "<%s class=\"%s\">", tag, class);
	else
		fprintf(out, "<%s>", tag);
	html_text(out, text);
	fprintf(out, "</%s>", tag);
}

void html_attribute(FILE *out, const char *name, const char *text)
{
	if (!text)
		return;
	fprintf(out, " %s=\"", name);
	html_text(out, text);
	fputc('"', out);
}

void html_data(FILE *out, const char *name, json_t *data)
{
	char *text =
		memory_require(json_dumps(data, JSON_COMPACT | JSON_REAL_PRECISION(DATA_DIGITS)));

	html_attribute(out, name, text);
	free(text);
	json_decref(data);
}

json_t *html_intern(struct html_texts *texts, const char *text)
{
	char *printable = text_to_printable(text ?: "");
	json_t *position = json_object_get(texts->positions, printable);

	if (!texts->positions)
		texts->positions = memory_require(json_object());
	if (!position) {
		position = json_integer((json_int_t)json_object_size(texts->positions));
		json_object_set_new(texts->positions, printable, position);
	}
	free(printable);
	return position;
}

/* An object keeps its members in the order in which they came. */
json_t *html_texts_finish(struct html_texts *texts)
{
	json_t *array = memory_require(json_array());
	const char *text;
	json_t *position;

	json_object_foreach (texts->positions, text, position)
		json_array_append_new(array, json_string(text));
	json_decref(texts->positions);
	return array;
}

/* A tab parts each heading from its value; html_text() lets neither separator through. */
void html_tip(FILE *out, const char *title, const struct row *row)
{
	fputs(" data-tip=\"", out);
	html_text(out, title);
	for (size_t i = 0; i < row->table->column_count; i++) {
		const struct column *column = &row->table->columns[i];
		char *heading;
		char *value;

		if (!row_has(row, column->name) || cell_describes_value(row->table, column))
			continue;
		heading = cell_heading(column);
		value = cell_string(row, column);
		if (!text_equal(value, title)) {
			fputc('\n', out);
			html_text(out, heading);
			fputc('\t', out);
			html_text(out, value);
		}
		free(value);
		free(heading);
	}
	if (row_note(row, NULL)) {
		fputs("\nnote\t", out);
		html_text(out, row_note(row, NULL));
	}
	fputc('"', out);
}

const char *html_grade_meaning(enum source source)
{
	static const char *const meanings[] = {
		[SOURCE_REPORTED] = "What the hardware, its driver or the kernel says of itself",
		[SOURCE_TIMED] = "Measured with a clock",
		[SOURCE_COUNTED] = "Counted exactly, instruction by instruction",
		[SOURCE_PMU] = "Read from hardware counters",
		[SOURCE_SAMPLED] = "Estimated from periodic samples of a running program",
		[SOURCE_MODELLED] = "Predicted by a model of the hardware",
		[SOURCE_DERIVED] = "Calculated from other figures",
	};

	return meanings[source];
}

void html_grade(FILE *out, enum source source)
{
	if (source)
		fprintf(out, "<span class=\"grade %s\" title=\"%s\">%s</span>", source_name(source),
			html_grade_meaning(source), source_name(source));
}

/* Writes a document as JSON. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "result/fields.h"
#include "result/json.h"
#include "result/json_names.h"
#include "result/names.h"

static void put_text(json_t *object, const char *name, const char *text)
{
	json_object_set_new(object, name, names_to_json(text));
}

static void put_text_if_set(json_t *object, const char *name, const char *text)
{
	if (text)
		put_text(object, name, text);
}

static void put_flag_if_set(json_t *object, const char *name, bool flag)
{
	if (flag)
		json_object_set_new(object, name, json_true());
}

static json_t *put_array(json_t *object, const char *name)
{
	json_t *array = json_array();

	json_object_set_new(object, name, array);
	return array;
}

static json_t *append_object(json_t *array)
{
	json_t *object = json_object();

	json_array_append_new(array, object);
	return object;
}

static void put_column(json_t *object, const struct column *column)
{
	put_text(object, "name", column->name);
	put_text(object, "role", json_role_names[column->role]);
	put_text(object, "type", json_type_names[column->type]);
	put_text(object, "unit", unit_name(column->unit));
	put_text(object, "better", better_name(column->better));
	put_text_if_set(object, "source", source_name(column->source));
	put_text_if_set(object, "heading", column->heading);
	put_text_if_set(object, "help", column->help);
	put_flag_if_set(object, "binary_prefix", column->unit == UNIT_CAPACITY);
	put_flag_if_set(object, "unit_of_row", column->unit == UNIT_OF_ROW);
	put_flag_if_set(object, "detail", column->detail);
}

/* Every column, `source` and `note` are always there, so that scripts needn't test for them. */
static void put_row(json_t *object, const struct row *row)
{
	for (size_t i = 0; i < row->table->column_count; i++)
		json_object_set_new(object, row->table->columns[i].name, json_null());
	json_object_set_new(object, "source", json_null());
	json_object_set_new(object, "note", json_null());
	json_object_update(object, row->cells);
}

static void put_table(json_t *object, const struct table *table)
{
	json_t *array;

	put_text(object, "id", table->id);
	put_text(object, "title", table->title);
	put_text_if_set(object, "caption", table->caption);
	put_flag_if_set(object, "detail", table->detail);
	if (table->summary_rows)
		json_object_set_new(object, "summary_rows",
				    json_integer((json_int_t)table->summary_rows));
	array = put_array(object, "columns");
	for (size_t i = 0; i < table->column_count; i++)
		put_column(append_object(array), &table->columns[i]);
	array = put_array(object, "rows");
	for (size_t i = 0; i < table->row_count; i++)
		put_row(append_object(array), table->rows[i]);
}

static void put_chart(json_t *object, const struct chart *chart)
{
	put_text(object, "kind", json_chart_names[chart->kind]);
	for (const struct document_field *field = chart_fields; field->name; field++)
		put_text_if_set(object, field->name, *document_field_in(chart, field));
	put_flag_if_set(object, "x_logarithmic", chart->x_logarithmic);
	put_flag_if_set(object, "y_logarithmic", chart->y_logarithmic);
	put_flag_if_set(object, "detail", chart->detail);
}

static void put_listing(json_t *object, const struct listing *listing)
{
	put_text(object, "id", listing->id);
	put_text(object, "title", listing->title);
	put_text(object, "text", listing->text);
	put_flag_if_set(object, "detail", listing->detail);
}

static void put_finding(json_t *object, const struct finding *finding)
{
	put_text(object, "id", finding->id);
	put_text(object, "level", finding_level_name(finding->level));
	for (const struct document_field *field = finding_fields; field->name; field++)
		put_text(object, field->name, *document_field_in(finding, field));
	put_flag_if_set(object, "detail", finding->detail);
}

void document_write_json(const struct document *document, bool one_line, FILE *out)
{
	json_t *root = memory_require(json_pack("{si sO sO}", "schema", DOCUMENT_SCHEMA, "tool",
						document->tool, "run", document->run));
	json_t *array;

	put_text(root, "title", document->title);
	array = put_array(root, "summary");
	for (size_t i = 0; i < document->summary_count; i++)
		json_array_append_new(array, names_to_json(document->summary[i]));
	array = put_array(root, "tables");
	for (size_t i = 0; i < document->table_count; i++)
		put_table(append_object(array), document->tables[i]);
	array = put_array(root, "charts");
	for (size_t i = 0; i < document->chart_count; i++)
		put_chart(append_object(array), &document->charts[i]);
	array = put_array(root, "listings");
	for (size_t i = 0; i < document->listing_count; i++)
		put_listing(append_object(array), &document->listings[i]);
	array = put_array(root, "findings");
	for (size_t i = 0; i < document->finding_count; i++)
		put_finding(append_object(array), &document->findings[i]);
	json_dumpf(root, out, JSON_REAL_PRECISION(15) | (one_line ? JSON_COMPACT : JSON_INDENT(1)));
	fputc('\n', out);
	json_decref(root);
}

bool document_is_laid_out_as_saved(const char *text, size_t size_bytes)
{
	static const char end[] = "\n}\n";
	char *start = text_format("{\n \"schema\": %d,\n \"tool\": {\n  \"name\": \"hwassay\",\n",
				  DOCUMENT_SCHEMA);
	bool is_so = text_starts_with(text, start) &&
		     strstr(text, end) == text + size_bytes - strlen(end);

	free(start);
	return is_so;
}

int document_save(const struct document *document, const char *path, struct error *err)
{
	size_t size_bytes = 0;
	char *text = NULL;
	FILE *out = memory_require(open_memstream(&text, &size_bytes));
	int rc;

	document_write_json(document, false, out);
	memory_require(fclose(out) == 0 ? text : NULL);
	rc = file_replace(path, text, size_bytes);
	free(text);
	return rc < 0 ? error_set(err, EIO, "cannot write '%s': %s", path, strerror(-rc)) : 0;
}

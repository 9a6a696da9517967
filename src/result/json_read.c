/* Reads a saved result, and says what is wrong with a file that is none. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "result/fields.h"
#include "result/json.h"
#include "result/json_limits.h"
#include "result/json_names.h"
#include "result/json_series.h"
#include "result/names.h"

#define NOT_A_RESULT "not a result saved by hwassay"

static const char *text_at(const json_t *object, const char *name)
{
	return json_string_value(json_object_get(object, name));
}

static bool flag_at(const json_t *object, const char *name)
{
	return json_is_true(json_object_get(object, name));
}

static int read_column(struct table *table, const json_t *object, struct error *err)
{
	struct column column = {
		.name = text_at(object, "name"),
		.heading = text_at(object, "heading"),
		.help = text_at(object, "help"),
		.role = NAMES_FIND(json_role_names, text_at(object, "role")),
		.type = TYPE_ANY,
		.unit = unit_from_name(text_at(object, "unit")),
		.better = better_from_name(text_at(object, "better")),
		.source = source_from_name(text_at(object, "source")),
		.detail = flag_at(object, "detail"),
	};

	if (!column.name || !text_equal(json_role_names[column.role], text_at(object, "role")))
		return error_set(err, EBADMSG, "a column of table '%s' has no name or role",
				 table->id);
	if (text_at(object, "type"))
		column.type = NAMES_FIND(json_type_names, text_at(object, "type"));
	if (flag_at(object, "binary_prefix"))
		column.unit = UNIT_CAPACITY;
	if (flag_at(object, "unit_of_row"))
		column.unit = UNIT_OF_ROW;
	table_add_column(table, &column);
	return 0;
}

static int read_table(struct document *document, const json_t *object, struct error *err)
{
	const json_t *columns = json_object_get(object, "columns");
	const json_t *rows = json_object_get(object, "rows");
	const char *title = text_at(object, "title");
	const char *id = text_at(object, "id");
	json_int_t summary_rows = json_integer_value(json_object_get(object, "summary_rows"));
	struct table *table;
	json_t *item;
	size_t index;

	if (!id || !json_is_array(columns) || !json_is_array(rows))
		return error_set(err, EBADMSG, "a table lacks its id, columns or rows");
	if (document_table(document, id))
		return error_set(err, EBADMSG, "there are two tables '%s'", id);
	if (json_array_size(columns) > DOCUMENT_LIMIT_COLUMNS)
		return error_set(err, EBADMSG, "table '%s' has more than %d columns", id,
				 DOCUMENT_LIMIT_COLUMNS);
	table = document_add_table(document, id, title ? title : id, NULL, 0);
	table->caption = text_copy(text_at(object, "caption"));
	table->is_saved = true;
	table->detail = flag_at(object, "detail");
	table->summary_rows = summary_rows > 0 ? summary_rows : 0;
	json_array_foreach (columns, index, item)
		if (read_column(table, item, err) < 0)
			return -EBADMSG;
	json_array_foreach (rows, index, item) {
		if (!json_is_object(item))
			return error_set(err, EBADMSG, "row %zu of table '%s' is not an object",
					 index + 1, id);
		table_adopt_row(table, item);
	}
	return 0;
}

static void read_fields(void *record, const struct document_field *fields, const json_t *object)
{
	for (; fields->name; fields++)
		*document_field_in(record, fields) = text_at(object, fields->name);
}

static int read_chart(struct document *document, const json_t *object, struct error *err)
{
	struct chart chart = {
		.kind = NAMES_FIND(json_chart_names, text_at(object, "kind")),
		.x_logarithmic = flag_at(object, "x_logarithmic"),
		.y_logarithmic = flag_at(object, "y_logarithmic"),
		.detail = flag_at(object, "detail"),
	};

	read_fields(&chart, chart_fields, object);
	if (!chart.table || !chart.y)
		return error_set(err, EBADMSG, "a chart names no table or no values");
	document_add_chart(document, &chart);
	return 0;
}

static int read_listing(struct document *document, const json_t *object, struct error *err)
{
	if (!text_at(object, "id") || !text_at(object, "title") || !text_at(object, "text"))
		return error_set(err, EBADMSG, "a listing lacks its id, title or text");
	document_add_listing(document, text_at(object, "id"), text_at(object, "title"),
			     text_at(object, "text"));
	document->listings[document->listing_count - 1].detail = flag_at(object, "detail");
	return 0;
}

static int read_finding(struct document *document, const json_t *object, struct error *err)
{
	struct finding finding = { .level = finding_level_from_name(text_at(object, "level")),
				   .detail = flag_at(object, "detail") };

	read_fields(&finding, finding_fields, object);
	if (!finding.id || !finding.message)
		return error_set(err, EBADMSG, "a finding lacks its id or message");
	document_add_finding(document, &finding);
	return 0;
}

static int read_summary(struct document *document, const json_t *string, struct error *err)
{
	if (!json_is_string(string))
		return error_set(err, EBADMSG, "the summary holds something other than text");
	document_add_summary(document, "%s", json_string_value(string));
	return 0;
}

/* A cell that the file leaves out is still written out as null. */
static size_t count_cells(const json_t *tables)
{
	const json_t *table;
	size_t cells = 0;
	size_t index;

	json_array_foreach (tables, index, table)
		cells += json_array_size(json_object_get(table, "rows")) *
			 json_array_size(json_object_get(table, "columns"));
	return cells;
}

static int check_envelope(const json_t *root, struct error *err)
{
	double schema = json_number_value(json_object_get(root, "schema"));
	const json_t *tables = json_object_get(root, "tables");

	if (schema > DOCUMENT_SCHEMA)
		return error_set(
			err, EBADMSG,
			"it has schema %g and this hwassay reads up to %d; upgrade hwassay", schema,
			DOCUMENT_SCHEMA);
	if (schema < 1 || !json_is_array(tables) ||
	    !json_is_object(json_object_get(root, "tool")) ||
	    !json_is_object(json_object_get(root, "run")))
		return error_set(err, EBADMSG, "it is JSON, but " NOT_A_RESULT);
	if (json_array_size(tables) > DOCUMENT_LIMIT_TABLES)
		return error_set(err, EBADMSG, "it has more than %d tables", DOCUMENT_LIMIT_TABLES);
	if (json_array_size(json_object_get(root, "charts")) > DOCUMENT_LIMIT_CHARTS)
		return error_set(err, EBADMSG, "it has more than %d charts", DOCUMENT_LIMIT_CHARTS);
	if (count_cells(tables) > JSON_LIMIT_VALUES)
		return error_set(err, EBADMSG, "its tables have more than the limit of %s cells",
				 unit_format_exact(JSON_LIMIT_VALUES).text);
	return 0;
}

static int read_root(struct document *document, const json_t *root, struct error *err)
{
	static const struct {
		const char *name;
		int (*read)(struct document *document, const json_t *item, struct error *err);
	} parts[] = {
		{ "summary", read_summary },  { "tables", read_table },
		{ "charts", read_chart },     { "listings", read_listing },
		{ "findings", read_finding },
	};
	json_t *item;
	size_t index;

	if (check_envelope(root, err) < 0)
		return -EBADMSG;
	json_decref(document->tool);
	json_decref(document->run);
	document->tool = json_incref(json_object_get(root, "tool"));
	document->run = json_incref(json_object_get(root, "run"));
	if (!json_is_object(json_object_get(document->run, "conditions")))
		json_object_set_new(document->run, "conditions", json_object());
	document->title = text_copy(text_at(root, "title"));
	for (size_t i = 0; i < ARRAY_LENGTH(parts); i++)
		json_array_foreach (json_object_get(root, parts[i].name), index, item)
			if (parts[i].read(document, item, err) < 0)
				return -EBADMSG;
	return 0;
}

/* Before the seconds and gigabytes that parsing a large text takes. */
static int screen(const char *text, size_t size_bytes, struct error *err)
{
	static const char *const names[] = { "\"schema\"", "\"tool\"", "\"tables\"" };

	if (json_limits_check(text, size_bytes, err) < 0)
		return -EBADMSG;
	for (size_t i = 0; size_bytes > JSON_HARMLESS_BYTES && i < ARRAY_LENGTH(names); i++)
		if (!memmem(text, size_bytes, names[i], strlen(names[i])))
			return error_set(err, EBADMSG, "it is " NOT_A_RESULT);
	return 0;
}

static json_t *parse_json(const char *text, size_t size_bytes, struct error *err)
{
	size_t mark_bytes = size_bytes >= 3 && text_starts_with(text, "\xef\xbb\xbf") ? 3 : 0;
	json_error_t problem;
	json_t *root = json_loadb(text + mark_bytes, size_bytes - mark_bytes, 0, &problem);

	if (!size_bytes)
		error_format(err, "it is empty");
	else if (!root && json_error_code(&problem) == json_error_premature_end_of_input)
		error_format(err, "it is cut off at line %d", problem.line);
	else if (!root)
		error_format(err, "it is not JSON: line %d: %s", problem.line, problem.text);
	return root;
}

/* Takes over `root`, which is NULL if `err` already says why. */
static int read_document(json_t *root, struct document **document, struct error *err)
{
	int rc;

	if (!root)
		return -EBADMSG;
	*document = document_new(NULL);
	rc = read_root(*document, root, err);
	json_decref(root);
	if (rc < 0) {
		document_free(*document);
		*document = NULL;
	}
	return rc;
}

static int parse_next(struct json_series *series, const char *text, size_t size_bytes,
		      struct document **document, struct error *err)
{
	json_t *root;

	if (screen(text, size_bytes, err) < 0)
		return -EBADMSG;
	root = series ? json_series_parse(series, text, size_bytes) : NULL;
	return read_document(root ? root : parse_json(text, size_bytes, err), document, err);
}

int document_parse(const char *text, size_t size_bytes, struct document **document,
		   struct error *err)
{
	return parse_next(NULL, text, size_bytes, document, err);
}

int document_load_next(struct json_series *series, const char *path, struct document **document,
		       struct error *err)
{
	size_t size_bytes;
	char *text;
	int rc = file_read_input(path, DOCUMENT_LIMIT_BYTES, &text, &size_bytes, err);

	if (rc < 0)
		return rc;
	rc = parse_next(series, text, size_bytes, document, err);
	if (rc < 0)
		error_prefix(err, "cannot use '%s'", path);
	free(text);
	return rc;
}

int document_load(const char *path, struct document **document, struct error *err)
{
	return document_load_next(NULL, path, document, err);
}

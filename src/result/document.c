#include "result/document.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <time.h>

#include "base/memory.h"
#include "base/text.h"
#include "config.h"
#include "result/fields.h"
#include "result/names.h"

#define FIELD(type, member)                            \
	{                                              \
#member, offsetof(struct type, member) \
	}

const struct document_field finding_fields[] = {
	FIELD(finding, id),	     FIELD(finding, subject),
	FIELD(finding, query),	     FIELD(finding, message),
	FIELD(finding, remedy),	     FIELD(finding, value),
	FIELD(finding, required),    FIELD(finding, source),
	FIELD(finding, consequence), { NULL, 0 },
};

const struct document_field chart_fields[] = {
	FIELD(chart, title),
	FIELD(chart, table),
	FIELD(chart, x),
	FIELD(chart, y),
	FIELD(chart, series),
	FIELD(chart, label),
	FIELD(chart, shade),
	FIELD(chart, link),
	FIELD(chart, filter_column),
	FIELD(chart, filter_value),
	FIELD(chart, guides),
	{ NULL, 0 },
};

static const char *const level_names[] = { "note", "warning", "violation" };

const char *finding_level_name(enum finding_level level)
{
	return level_names[level];
}

enum finding_level finding_level_from_name(const char *name)
{
	return NAMES_FIND(level_names, name);
}

static void own_fields(void *record, const struct document_field *fields)
{
	for (; fields->name; fields++)
		*document_field_in(record, fields) = text_copy(*document_field_in(record, fields));
}

static void free_fields(void *record, const struct document_field *fields)
{
	for (; fields->name; fields++)
		free((char *)*document_field_in(record, fields));
}

struct document *document_new(char *const *argv)
{
	struct document *document = memory_alloc(1, sizeof(*document));
	json_t *arguments = json_array();
	time_t now = time(NULL);
	struct utsname system;
	char started[32];
	struct tm utc;

	for (; argv && *argv; argv++)
		json_array_append_new(arguments, names_to_json(*argv));
	uname(&system);
	strftime(started, sizeof(started), "%FT%TZ", gmtime_r(&now, &utc));
	document->tool =
		memory_require(json_pack("{ss ss}", "name", "hwassay", "version", HWASSAY_VERSION));
	document->run = memory_require(json_pack("{so so sn ss s{}}", "argv", arguments, "host",
						 names_to_json(system.nodename), "rank", "started",
						 started, "conditions"));
	return document;
}

void document_free(struct document *document)
{
	if (!document)
		return;
	for (size_t i = 0; i < document->summary_count; i++)
		free(document->summary[i]);
	for (size_t i = 0; i < document->table_count; i++)
		table_free(document->tables[i]);
	for (size_t i = 0; i < document->chart_count; i++)
		free_fields(&document->charts[i], chart_fields);
	for (size_t i = 0; i < document->finding_count; i++)
		free_fields(&document->findings[i], finding_fields);
	for (size_t i = 0; i < document->listing_count; i++) {
		free(document->listings[i].id);
		free(document->listings[i].title);
		free(document->listings[i].text);
	}
	json_decref(document->tool);
	json_decref(document->run);
	free(document->title);
	free(document->summary);
	free(document->tables);
	free(document->charts);
	free(document->listings);
	free(document->findings);
	free(document);
}

time_t document_started(const struct document *document)
{
	const char *text = json_string_value(json_object_get(document->run, "started"));
	struct tm utc = { 0 };

	return text && strptime(text, "%FT%TZ", &utc) ? timegm(&utc) : -1;
}

void document_set_title(struct document *document, const char *format, ...)
{
	char *previous = document->title;
	va_list args;

	va_start(args, format);
	document->title = text_vformat(format, args);
	va_end(args);
	free(previous);
}

void document_add_summary(struct document *document, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	*ARRAY_APPEND(document->summary, document->summary_count) = text_vformat(format, args);
	va_end(args);
}

struct table *document_table(const struct document *document, const char *id)
{
	for (size_t i = 0; i < document->table_count; i++)
		if (text_equal(document->tables[i]->id, id))
			return document->tables[i];
	return NULL;
}

struct table *document_add_table(struct document *document, const char *id, const char *title,
				 const struct column *columns, size_t column_count)
{
	struct table *table = document_table(document, id);

	if (!table) {
		table = table_new(id, title, NULL, 0);
		*ARRAY_APPEND(document->tables, document->table_count) = table;
	}
	for (size_t i = 0; i < column_count; i++)
		table_add_column(table, &columns[i]);
	return table;
}

/* The table of that id, with all the columns of `table`. A new one is described as that is. */
static struct table *add_table_like(struct document *document, const struct table *table)
{
	bool is_new = !document_table(document, table->id);
	struct table *copy = document_add_table(document, table->id, table->title, table->columns,
						table->column_count);

	if (is_new) {
		copy->caption = text_copy(table->caption);
		copy->detail = table->detail;
		copy->summary_rows = table->summary_rows;
	}
	return copy;
}

struct table *document_copy_table(struct document *document, const struct table *table)
{
	struct table *copy = add_table_like(document, table);

	for (size_t i = 0; i < table->row_count; i++)
		table_copy_row(copy, table->rows[i]);
	return copy;
}

static void share_table(struct document *document, const struct table *table)
{
	struct table *copy = add_table_like(document, table);

	copy->is_saved |= table->is_saved;
	for (size_t i = 0; i < table->row_count; i++)
		table_adopt_row(copy, table->rows[i]->cells);
}

void document_add_chart(struct document *document, const struct chart *chart)
{
	struct chart copy = *chart;

	own_fields(&copy, chart_fields);
	*ARRAY_APPEND(document->charts, document->chart_count) = copy;
}

void document_remove_chart(struct document *document, size_t index)
{
	struct chart *chart = &document->charts[index];

	free_fields(chart, chart_fields);
	memmove(chart, chart + 1, (--document->chart_count - index) * sizeof(*chart));
}

void document_add_listing(struct document *document, const char *id, const char *title,
			  const char *text)
{
	*ARRAY_APPEND(document->listings, document->listing_count) =
		(struct listing){ text_copy(id), text_copy(title), text_copy(text), false };
}

void document_copy_listing(struct document *document, const struct listing *listing)
{
	document_add_listing(document, listing->id, listing->title, listing->text);
	document->listings[document->listing_count - 1].detail = listing->detail;
}

void document_add_finding(struct document *document, const struct finding *finding)
{
	struct finding copy = *finding;

	own_fields(&copy, finding_fields);
	*ARRAY_APPEND(document->findings, document->finding_count) = copy;
}

void document_add_remark(struct document *document, enum finding_level level, const char *id,
			 const char *format, ...)
{
	va_list args;
	char *message;

	va_start(args, format);
	message = text_vformat(format, args);
	va_end(args);
	document_add_finding(document,
			     &(struct finding){ .id = id, .level = level, .message = message });
	free(message);
}

static json_t *conditions_of(const struct document *document)
{
	return json_object_get(document->run, "conditions");
}

bool document_has_finding(const struct document *document, const char *id)
{
	for (size_t i = 0; i < document->finding_count; i++)
		if (text_equal(document->findings[i].id, id))
			return true;
	return false;
}

static bool has_finding(const struct document *document, const struct finding *finding)
{
	for (size_t i = 0; i < document->finding_count; i++) {
		const struct document_field *field = finding_fields;

		while (field->name && text_equal(*document_field_in(&document->findings[i], field),
						 *document_field_in(finding, field)))
			field++;
		if (!field->name)
			return true;
	}
	return false;
}

void document_absorb(struct document *document, const struct document *other)
{
	for (size_t i = 0; i < other->summary_count; i++)
		document_add_summary(document, "%s", other->summary[i]);
	for (size_t i = 0; i < other->table_count; i++)
		share_table(document, other->tables[i]);
	for (size_t i = 0; i < other->chart_count; i++)
		document_add_chart(document, &other->charts[i]);
	for (size_t i = 0; i < other->listing_count; i++)
		document_copy_listing(document, &other->listings[i]);
	for (size_t i = 0; i < other->finding_count; i++)
		if (!has_finding(document, &other->findings[i]))
			document_add_finding(document, &other->findings[i]);
	json_object_update(conditions_of(document), conditions_of(other));
}

void document_set_condition_text(struct document *document, const char *name, const char *text)
{
	json_object_set_new(conditions_of(document), name, names_to_json(text));
}

void document_set_condition_real(struct document *document, const char *name, double value)
{
	json_object_set_new(conditions_of(document), name,
			    isfinite(value) ? json_real(value) : json_null());
}

void document_set_condition_int(struct document *document, const char *name, int64_t value)
{
	json_object_set_new(conditions_of(document), name, json_integer(value));
}

void document_set_condition_bool(struct document *document, const char *name, bool value)
{
	json_object_set_new(conditions_of(document), name, json_boolean(value));
}

const json_t *document_condition(const struct document *document, const char *name)
{
	return json_object_get(conditions_of(document), name);
}

/* The document as one rectangle, which any CSV reader takes: a column `table`, and then the columns
 * of all the tables. Findings are the rows of a last table, `findings`. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "render/cell.h"
#include "render/formats.h"
#include "result/fields.h"
#include "result/names.h"

/* A spreadsheet would run it. */
static bool looks_like_formula(const char *text)
{
	const char *first = text + strspn(text, " ");
	double number;

	return *first && strchr("=+-@", *first) && text_parse_real(first, &number) < 0;
}

void csv_write_text(FILE *out, const char *raw)
{
	char *text = text_to_printable(raw);
	/* Spreadsheets in many countries split at semicolons. */
	bool quoted = strpbrk(text, "\",;");

	if (quoted)
		fputc('"', out);
	if (looks_like_formula(text))
		fputc('\'', out);
	for (const char *c = text; *c; c++) {
		if (*c == '"')
			fputc('"', out);
		fputc(*c, out);
	}
	if (quoted)
		fputc('"', out);
	free(text);
}

static void write_row(FILE *out, json_t *header, const char *table, const json_t *cells)
{
	const char *name;
	json_t *unused;

	csv_write_text(out, table);
	json_object_foreach (header, name, unused) {
		char *raw = cell_raw(json_object_get(cells, name));

		fputc(',', out);
		if (raw)
			csv_write_text(out, raw);
		free(raw);
	}
	fputc('\n', out);
}

static void add_name(json_t *header, const char *name)
{
	json_object_set_new(header, name, json_null());
}

static void add_qualifier(json_t *header, const struct table *table, const char *column,
			  const char *kind)
{
	char *name = text_format("%s_%s", column, kind);

	for (size_t i = 0; i < table->row_count && !json_object_get(header, name); i++)
		if (row_has(table->rows[i], name))
			add_name(header, name);
	free(name);
}

/* The names are the keys of the object, which keeps them in order and once each. */
static json_t *collect_header(const struct document *document)
{
	json_t *header = memory_require(json_object());

	for (size_t i = 0; i < document->table_count; i++) {
		const struct table *table = document->tables[i];

		for (size_t j = 0; j < table->column_count; j++) {
			add_name(header, table->columns[j].name);
			add_qualifier(header, table, table->columns[j].name, "spread");
			add_qualifier(header, table, table->columns[j].name, "note");
		}
	}
	add_name(header, "source");
	add_name(header, "note");
	if (document->finding_count)
		add_name(header, "level");
	for (const struct document_field *field = finding_fields; field->name; field++)
		for (size_t i = 0; i < document->finding_count; i++)
			if (*document_field_in(&document->findings[i], field))
				add_name(header, field->name);
	return header;
}

static void write_finding(FILE *out, json_t *header, const struct finding *finding)
{
	json_t *cells =
		memory_require(json_pack("{ss}", "level", finding_level_name(finding->level)));

	for (const struct document_field *field = finding_fields; field->name; field++)
		json_object_set_new(cells, field->name,
				    names_to_json(*document_field_in(finding, field)));
	write_row(out, header, "findings", cells);
	json_decref(cells);
}

/* A column may declare its own source, which the row's cell must not contradict. */
static char *describe_sources(const struct row *row)
{
	const struct table *table = row->table;
	unsigned seen = 0;
	char *sources = NULL;

	for (size_t i = 0; i < table->column_count; i++) {
		const struct column *column = &table->columns[i];
		enum source source = row_source(row, column);

		if (column->role != COLUMN_VALUE || !source || seen >> source & 1 ||
		    !row_has(row, column->name))
			continue;
		seen |= 1U << source;
		text_append(&sources, "%s%s", sources ? "+" : "", source_name(source));
	}
	return sources;
}

static void write_table(FILE *out, json_t *header, const struct table *table)
{
	for (size_t i = 0; i < table->row_count; i++) {
		json_t *cells = memory_require(json_copy(table->rows[i]->cells));
		char *sources = describe_sources(table->rows[i]);

		if (sources && !table_column(table, "source"))
			json_object_set_new(cells, "source", json_string(sources));
		write_row(out, header, table->id, cells);
		free(sources);
		json_decref(cells);
	}
}

void csv_render(const struct document *document, const struct render_options *options, FILE *out)
{
	json_t *header = collect_header(document);
	const char *name;
	json_t *unused;

	(void)options;
	fputs(json_object_get(header, "table") ? "table_id" : "table", out);
	json_object_foreach (header, name, unused) {
		fputc(',', out);
		csv_write_text(out, name);
	}
	fputc('\n', out);
	for (size_t i = 0; i < document->table_count; i++)
		write_table(out, header, document->tables[i]);
	for (size_t i = 0; i < document->finding_count; i++)
		write_finding(out, header, &document->findings[i]);
	json_decref(header);
}

static bool has_heading(const char *header, const char *name)
{
	char *cell = text_format(",%s,", name);
	bool found = strstr(header, cell);

	free(cell);
	return found;
}

/* A spreadsheet that saves it again leaves other line ends, or a byte order mark. */
bool csv_is_ours(const char *content, size_t size_bytes)
{
	char *header = text_format("%.*s,", (int)strcspn(content, "\n"), content);
	bool is_ours =
		(text_starts_with(header, "table,") || text_starts_with(header, "table_id,")) &&
		has_heading(header, "source") && has_heading(header, "note") &&
		strcspn(content, "\r") == size_bytes && text_ends_with(content, "\n");

	free(header);
	for (const char *line = content; is_ours && *line; line = strchr(line, '\n') + 1)
		is_ours = line[strspn(line, "abcdefghijklmnopqrstuvwxyz0123456789_")] == ',';
	return is_ours;
}

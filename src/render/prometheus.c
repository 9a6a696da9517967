/* The document in Prometheus's text format: a gauge for each value column, labelled by the keys. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "render/cell.h"
#include "render/formats.h"
#include "result/code.h"

/* Longer text is a listing, not something to select series by. */
#define LONGEST_INFO_BYTES 200

struct exposition {
	FILE *out;
	const json_t *rank;
	json_t *written; /* the names of families and series so far: a repeat spoils a whole scrape
			  */
	char *family;
	const char *help;
	bool family_begun;
};

/* Lower-case letters, digits and single underscores, starting with a letter. */
static char *to_identifier(const char *text)
{
	char *name = memory_alloc(strlen(text) + 2, 1);
	char *end = name;

	if (!isalpha((unsigned char)*text))
		*end++ = 'x';
	for (; *text; text++) {
		if (isalnum((unsigned char)*text))
			*end++ = (char)tolower((unsigned char)*text);
		else if (end[-1] != '_')
			*end++ = '_';
	}
	return name;
}

/* Histograms and counters own these endings. */
static bool has_reserved_ending(const char *name)
{
	return text_ends_with(name, "_count") || text_ends_with(name, "_sum") ||
	       text_ends_with(name, "_total") || text_ends_with(name, "_bucket");
}

static void begin_family(struct exposition *to, const char *table, const char *column,
			 const char *ending, const char *help)
{
	char *raw = text_format("hwassay_%s_%s%s", table, column, ending);

	free(to->family);
	to->family = to_identifier(raw);
	while (has_reserved_ending(to->family) || json_object_get(to->written, to->family))
		text_append(&to->family, "_value");
	to->help = help;
	to->family_begun = false;
	free(raw);
}

static void write_escaped(FILE *out, const char *raw, const char *specials)
{
	char *text = text_to_printable(raw);

	for (const char *c = text; *c; c++) {
		if (strchr(specials, *c))
			fputc('\\', out);
		fputc(*c, out);
	}
	free(text);
}

/* An empty label is the same as none. The first of two with one name stays. */
static void add_label(json_t *labels, const char *name, const json_t *value)
{
	char *identifier = to_identifier(name);
	char *raw = cell_raw(value);

	if (raw && *raw && !json_object_get(labels, identifier))
		json_object_set_new(labels, identifier, json_string(raw));
	free(raw);
	free(identifier);
}

static char *name_series(const char *family, json_t *labels)
{
	char *series = NULL;
	size_t size_bytes;
	FILE *out = memory_require(open_memstream(&series, &size_bytes));
	const char *name;
	json_t *value;
	char separator = '{';

	fputs(family, out);
	json_object_foreach (labels, name, value) {
		fprintf(out, "%c%s=\"", separator, name);
		write_escaped(out, json_string_value(value), "\\\"");
		fputc('"', out);
		separator = ',';
	}
	fputs(separator == ',' ? "}" : "", out);
	return memory_require(fclose(out) == 0 ? series : NULL);
}

/* Takes over `labels`. */
static void write_sample(struct exposition *to, json_t *labels, double value)
{
	char *series;

	add_label(labels, "rank", to->rank);
	series = name_series(to->family, labels);
	if (!json_object_get(to->written, series)) {
		if (!to->family_begun) {
			fprintf(to->out, "# HELP %s ", to->family);
			write_escaped(to->out, to->help, "\\");
			fprintf(to->out, "\n# TYPE %s gauge\n", to->family);
			json_object_set_new(to->written, to->family, json_true());
			to->family_begun = true;
		}
		fprintf(to->out, "%s %.15g\n", series, value);
		json_object_set_new(to->written, series, json_true());
	}
	free(series);
	json_decref(labels);
}

static json_t *label_row(const struct row *row, const struct column *figure)
{
	json_t *labels = memory_require(json_object());
	const char *source = source_name(row_source(row, figure));

	for (size_t i = 0; i < row->table->column_count; i++) {
		const struct column *column = &row->table->columns[i];

		if (column->role == COLUMN_KEY)
			add_label(labels, column->name, json_object_get(row->cells, column->name));
	}
	if (figure->unit == UNIT_OF_ROW)
		add_label(labels, "unit", json_object_get(row->cells, "unit"));
	if (source && figure->role == COLUMN_VALUE && !json_object_get(labels, "source"))
		json_object_set_new(labels, "source", json_string(source));
	return labels;
}

static void write_figures(struct exposition *to, const struct table *table,
			  const struct column *column, const char *help)
{
	begin_family(to, table->id, column->name, "", help);
	for (size_t i = 0; i < table->row_count; i++) {
		const json_t *cell = json_object_get(table->rows[i]->cells, column->name);

		if (json_is_number(cell) || json_is_boolean(cell))
			write_sample(to, label_row(table->rows[i], column),
				     json_is_true(cell) ? 1 : json_number_value(cell));
	}
	begin_family(to, table->id, column->name, "_spread", "Relative spread of the samples");
	for (size_t i = 0; i < table->row_count; i++)
		if (row_spread(table->rows[i], column->name) >= 0)
			write_sample(to, label_row(table->rows[i], column),
				     row_spread(table->rows[i], column->name));
}

/* Text becomes a label on a constant 1, as in node_uname_info. */
static void write_texts(struct exposition *to, const struct table *table,
			const struct column *column, const char *help)
{
	begin_family(to, table->id, column->name, "_info", help);
	for (size_t i = 0; i < table->row_count; i++) {
		const json_t *cell = json_object_get(table->rows[i]->cells, column->name);
		json_t *labels;

		if (!json_is_string(cell) || json_string_length(cell) > LONGEST_INFO_BYTES)
			continue;
		labels = label_row(table->rows[i], column);
		add_label(labels, column->name, cell);
		write_sample(to, labels, 1);
	}
}

static void write_table(struct exposition *to, const struct table *table)
{
	for (size_t i = 0; i < table->column_count; i++) {
		const struct column *column = &table->columns[i];
		char *help;

		if (column->role == COLUMN_KEY || cell_describes_value(table, column))
			continue;
		/* The same in every run: the node exporter refuses files that disagree. */
		help = text_format("Column %s of hwassay's table %s", column->name, table->id);
		if (unit_name(column->unit))
			text_append(&help, " (%s)", unit_name(column->unit));
		write_figures(to, table, column, help);
		write_texts(to, table, column, help);
		free(help);
	}
}

/* These keep the files of different commands apart in one collector's folder. */
static json_t *label_run(const struct document *document, const char *name, const char *value)
{
	json_t *labels = memory_require(json_object());

	add_label(labels, "command", json_array_get(json_object_get(document->run, "argv"), 1));
	if (value)
		json_object_set_new(labels, name, json_string(value));
	return labels;
}

static void write_run(struct exposition *to, const struct document *document)
{
	const char *version = json_string_value(json_object_get(document->tool, "version"));
	time_t started = document_started(document);

	begin_family(to, "run", "info", "", "The hwassay that made these figures");
	write_sample(to, label_run(document, "version", version), 1);
	begin_family(to, "run", "start_time_seconds", "", "When they were made, in Unix time");
	if (started >= 0)
		write_sample(to, label_run(document, NULL, NULL), (double)started);
	begin_family(to, "run", "findings", "", "Findings of each level");
	for (enum finding_level level = FINDING_NOTE; level <= FINDING_VIOLATION; level++) {
		double count = 0;

		for (size_t i = 0; i < document->finding_count; i++)
			count += document->findings[i].level == level;
		write_sample(to, label_run(document, "level", finding_level_name(level)), count);
	}
}

/* A series for each instruction would swamp a server. */
static bool is_code(const struct table *table)
{
	return text_starts_with(table->id, CODE_INSTRUCTIONS_TABLE) ||
	       text_starts_with(table->id, CODE_LINES_TABLE);
}

void prometheus_render(const struct document *document, const struct render_options *options,
		       FILE *out)
{
	struct exposition to = {
		.out = out,
		.rank = json_object_get(document->run, "rank"),
		.written = memory_require(json_object()),
	};

	(void)options;
	write_run(&to, document);
	for (size_t i = 0; i < document->table_count; i++)
		if (!is_code(document->tables[i]))
			write_table(&to, document->tables[i]);
	json_decref(to.written);
	free(to.family);
}

bool prometheus_is_ours(const char *content, size_t size_bytes)
{
	bool is_ours = text_starts_with(content, "# HELP hwassay_run_info ") &&
		       strlen(content) == size_bytes && text_ends_with(content, "\n");

	for (const char *line = content; is_ours && *line; line = strchr(line, '\n') + 1)
		is_ours = text_starts_with(line, "hwassay_") ||
			  text_starts_with(line, "# HELP hwassay_") ||
			  text_starts_with(line, "# TYPE hwassay_");
	return is_ours;
}

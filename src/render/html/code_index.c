/* Sorts the rows of a chart of code by their function. */
#include <math.h>
#include <stddef.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "render/html/code.h"
#include "result/code.h"
#include "result/metrics.h"

static char *key_of(const char *function, const char *object)
{
	return text_format("%s\n%s", function, object);
}

const struct html_function *html_code_find(const struct html_code *code, const char *function,
					   const char *object)
{
	char *key = code && function && object ? key_of(function, object) : NULL;
	const json_t *number = key ? json_object_get(code->numbers, key) : NULL;

	free(key);
	return number ? &code->functions[json_integer_value(number)] : NULL;
}

static const struct html_function *function_of(const struct html_code *code, const struct row *row)
{
	return html_code_find(code, row_optional_text(row, "function"),
			      row_optional_text(row, "object"));
}

static void add_functions(struct html_code *code, const struct table *table)
{
	for (size_t i = 0; table && i < table->row_count; i++) {
		const char *name = row_optional_text(table->rows[i], "function");
		const char *object = row_optional_text(table->rows[i], "object");
		size_t number = code->count;
		char *key;

		if (!name || !object || html_code_find(code, name, object))
			continue;
		key = key_of(name, object);
		json_object_set_new(code->numbers, key, json_integer((json_int_t)number));
		*ARRAY_APPEND(code->functions, code->count) =
			(struct html_function){ .name = name, .object = object, .number = number };
		free(key);
	}
}

/* `member` is the offset of a function's list. */
static void add_rows(struct html_code *code, const struct table *table, size_t member)
{
	for (size_t i = 0; table && i < table->row_count; i++) {
		const struct html_function *function = function_of(code, table->rows[i]);
		struct row_list *list;

		if (!function)
			continue;
		list = (struct row_list *)((char *)function + member);
		*ARRAY_APPEND(list->rows, list->count) = table->rows[i];
	}
}

/* Of the rows that are about no one loop, or with `in_loops` of all. */
static double sum_of(const struct row_list *rows, const char *column, bool in_loops)
{
	double sum = 0;

	for (size_t i = 0; i < rows->count; i++)
		if (in_loops || !row_has(rows->rows[i], "loop"))
			sum += fmax(row_optional_real(rows->rows[i], column), 0);
	return sum;
}

/* Its causes also hold its time in the kernel. */
static void add_times(struct html_code *code)
{
	for (size_t i = 0; i < code->count; i++) {
		struct html_function *function = &code->functions[i];

		function->seconds = function->causes.count ?
					    sum_of(&function->causes, "seconds", false) :
					    sum_of(&function->instructions, code->chart->y, true);
	}
}

static struct html_code *open_chart(const struct document *document, const struct chart *chart)
{
	const struct table *instructions = document_table(document, chart->table);
	const struct table *causes = document_table(document, CODE_CAUSES_TABLE);
	struct html_code *code = memory_alloc(1, sizeof(*code));

	code->chart = chart;
	code->numbers = memory_require(json_object());
	code->run_seconds =
		metrics_value(document_table(document, "metrics"), METRICS_TOTAL, "seconds");
	/* Generated code has causes and loops, though its instructions went with its process. */
	add_functions(code, causes);
	add_functions(code, instructions);
	add_rows(code, instructions, offsetof(struct html_function, instructions));
	add_rows(code, document_table(document, chart->guides),
		 offsetof(struct html_function, lines));
	add_rows(code, document_table(document, CODE_LOOPS_TABLE),
		 offsetof(struct html_function, loops));
	add_rows(code, causes, offsetof(struct html_function, causes));
	add_rows(code, document_table(document, CODE_REMEDIES_TABLE),
		 offsetof(struct html_function, remedies));
	add_times(code);
	return code;
}

struct html_code *html_code_open(const struct document *document)
{
	for (size_t i = 0; i < document->chart_count; i++)
		if (document->charts[i].kind == CHART_CODE &&
		    document_table(document, document->charts[i].table))
			return open_chart(document, &document->charts[i]);
	return NULL;
}

void html_code_close(struct html_code *code)
{
	if (!code)
		return;
	for (size_t i = 0; i < code->count; i++) {
		free(code->functions[i].instructions.rows);
		free(code->functions[i].lines.rows);
		free(code->functions[i].loops.rows);
		free(code->functions[i].causes.rows);
		free(code->functions[i].remedies.rows);
	}
	json_decref(code->numbers);
	free(code->functions);
	free(code);
}

bool html_code_open_link(const struct html_page *page, const struct row *row)
{
	const struct html_function *function = function_of(page->code, row);

	if (!function)
		return false;
	fprintf(page->out, "<a href=\"#code-%zu\"", function->number);
	html_attribute(page->out, "data-loop",
		       row_optional_text(row, "loop") ?: row_optional_text(row, "offset"));
	fputc('>', page->out);
	return true;
}

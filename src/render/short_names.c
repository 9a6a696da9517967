#include "render/short_names.h"

#include <stdlib.h>
#include <string.h>

#include "base/function_name.h"
#include "base/memory.h"
#include "base/text.h"
#include "render/pen.h"

/* No real name is as long, and the work grows with the square of the length. */
#define LONGEST_NAME_BYTES 4096

/* Names that start alike often differ at their ends, so the middle goes. */
static char *elide(const char *name, size_t cells)
{
	const char *tail = name + strlen(name);
	char *head;

	if (text_width(name) <= cells)
		return text_copy(name);
	while (tail > name && (text_width(tail) < cells * 2 / 5 || (*tail & 0xc0) == 0x80))
		tail--;
	head = pen_shorten(name, cells > text_width(tail) ? cells - text_width(tail) : 1);
	text_append(&head, "%s", tail);
	return head;
}

static char *shorten(const char *printable, size_t cells, size_t number)
{
	char *brief = strlen(printable) > LONGEST_NAME_BYTES || (text_ends_with(printable, ">") &&
								 strlen(printable) <= cells) ?
			      pen_shorten(printable, LONGEST_NAME_BYTES) :
			      function_name_brief(printable, LONGEST_NAME_BYTES);
	char *mark = number > 1 ? text_format(" #%zu", number) : text_copy("");
	char *result;

	result = elide(brief, cells > strlen(mark) ? cells - strlen(mark) : 1);
	text_append(&result, "%s", mark);
	free(mark);
	free(brief);
	return result;
}

/* `taken` holds how many names have wanted each text. */
static char *take_unique(struct short_names *names, const char *printable)
{
	char *plain = shorten(printable, names->cells, 1);
	json_int_t number = json_integer_value(json_object_get(names->taken, plain));
	char *unique = NULL;

	do {
		free(unique);
		unique = shorten(printable, names->cells, ++number);
	} while (json_object_get(names->taken, unique));
	json_object_set_new(names->taken, unique, json_integer(1));
	json_object_set_new(names->taken, plain, json_integer(number));
	free(plain);
	return unique;
}

const char *short_names_get(struct short_names *names, const char *name)
{
	char *printable = text_to_printable(name);
	json_t *known;

	if (!names->by_name) {
		names->by_name = memory_require(json_object());
		names->taken = memory_require(json_object());
	}
	known = json_object_get(names->by_name, printable);
	if (!known) {
		char *unique = take_unique(names, printable);

		known = memory_require(json_string_nocheck(unique));
		json_object_set_new(names->by_name, printable, known);
		free(unique);
	}
	free(printable);
	return json_string_value(known);
}

void short_names_release(struct short_names *names)
{
	json_decref(names->by_name);
	json_decref(names->taken);
}

bool short_names_apply_to(const struct table *table, const struct column *column)
{
	if (text_starts_with(table->id, "gpu_"))
		return false; /* its kernels' names are short already, and keep what tells them
				 apart */
	return text_equal(column->name, "function") || text_equal(column->name, "kernel") ||
	       (text_equal(column->name, "name") && table_column(table, "flops_per_level_byte"));
}

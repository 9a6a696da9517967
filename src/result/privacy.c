/* Takes each text of a document through base/secret.h. */
#include "result/privacy.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/secret.h"
#include "base/text.h"
#include "result/fields.h"

static void mask_text(char **text)
{
	char *masked = *text ? secret_mask_prose(*text) : NULL;

	free(*text);
	*text = masked;
}

static void mask_fields(void *record, const struct document_field *fields)
{
	for (; fields->name; fields++)
		mask_text((char **)document_field_in(record, fields));
}

/* A patch is source code, in which `key=3` is no secret. */
static void mask_listing(struct listing *listing)
{
	char *masked = text_starts_with(listing->text, "--- ") ? secret_mask_code(listing->text) :
								 secret_mask_prose(listing->text);

	free(listing->text);
	listing->text = masked;
	mask_text(&listing->title);
}

/* `top` keeps a process's command line as its `arguments`, and a line of source is a `text`. */
static char *mask_member(const char *name, const char *text)
{
	if (text_equal(name, "arguments"))
		return secret_mask_script(text);
	return text_equal(name, "text") ? secret_mask_code(text) : secret_mask_prose(text);
}

static void mask_members(json_t *object)
{
	const char *name;
	json_t *value;

	json_object_foreach (object, name, value) {
		const char *text = json_string_value(value);
		char *masked;

		if (!text)
			continue;
		masked = mask_member(name, text);
		if (!text_equal(masked, text))
			json_string_set(value, masked);
		free(masked);
	}
}

static void mask_command_line(json_t *argv)
{
	size_t count = json_array_size(argv);
	char **words = memory_alloc(count, sizeof(*words));

	for (size_t i = 0; i < count; i++)
		words[i] = text_copy(json_string_value(json_array_get(argv, i)) ?: "");
	secret_mask_words(words, count);
	for (size_t i = 0; i < count; i++) {
		json_string_set(json_array_get(argv, i), words[i]);
		free(words[i]);
	}
	free(words);
}

void privacy_mask_secrets(struct document *document)
{
	mask_command_line(json_object_get(document->run, "argv"));
	mask_members(json_object_get(document->run, "conditions"));
	mask_text(&document->title);
	for (size_t i = 0; i < document->summary_count; i++)
		mask_text(&document->summary[i]);
	for (size_t i = 0; i < document->finding_count; i++)
		mask_fields(&document->findings[i], finding_fields);
	for (size_t i = 0; i < document->chart_count; i++)
		mask_fields(&document->charts[i], chart_fields);
	for (size_t i = 0; i < document->listing_count; i++)
		mask_listing(&document->listings[i]);
	for (size_t i = 0; i < document->table_count; i++) {
		struct table *table = document->tables[i];

		mask_text(&table->title);
		mask_text(&table->caption);
		for (size_t j = 0; j < table->row_count; j++)
			mask_members(table->rows[j]->cells);
		table_rows_moved(table);
	}
}

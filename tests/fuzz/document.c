/* A result that is accepted must survive everything that `show` and `diff` do with it. */
#include <string.h>

#include "base/memory.h"
#include "fuzz/targets.h"
#include "render/render.h"
#include "result/json.h"
#include "result/json_series.h"
#include "verdict/diff/diff.h"
#include "verdict/merge/merge.h"

extern const char embedded_seed_json[];
extern const char embedded_program_json[];

static char *render(const struct document *document, const struct render_format *format,
		    size_t width_cells)
{
	const struct render_options options = { .everything = width_cells % 2,
						.width_cells = width_cells };
	char *text = NULL;
	size_t size_bytes;
	FILE *out = memory_require(open_memstream(&text, &size_bytes));

	format->write(document, &options, out);
	fuzz_require(fclose(out) == 0 && (format->is_binary || !memchr(text, '\033', size_bytes)));
	return text;
}

static void show(const struct document *document, size_t width_cells)
{
	char *once = render(document, render_format_find("json"), 0);
	struct document *again;
	struct error err;
	char *twice;

	for (const struct render_format *format = render_formats; format->name; format++)
		free(render(document, format, width_cells));
	fuzz_require(document_parse(once, strlen(once), &again, &err) == 0);
	twice = render(again, render_format_find("json"), 0);
	fuzz_require(strcmp(once, twice) == 0);
	document_free(again);
	free(twice);
	free(once);
}

static void compare(const struct document *document, const struct document *other)
{
	const struct diff_options options = { 0 };
	struct document *changes = document_new(NULL);
	struct error err = { "" };

	fuzz_require(diff_compare(document, document, &options, changes, &err) <= 0);
	document_free(changes);
	changes = document_new(NULL);
	if (fuzz_accepted(diff_compare(other, document, &options, changes, &err), &err))
		show(changes, 80);
	document_free(changes);
}

static void merge_with_others(const struct document *document, struct document *other,
			      bool as_ranks)
{
	static const char *const hosts[] = { "a", "b" };
	struct document *merged = document_new(NULL);
	struct merge *merge = merge_open(merged, as_ranks);
	struct error err = { "" };

	for (size_t i = 0; i < ARRAY_LENGTH(hosts); i++) {
		json_object_set_new(other->run, "host", json_string(hosts[i]));
		json_object_set_new(other->run, "rank", json_integer(as_ranks ? (int)i + 1 : 0));
		fuzz_require(merge_add(merge, other, hosts[i], &err) == 0);
		if (!i)
			fuzz_accepted(merge_add(merge, document, "fuzzed", &err), &err);
	}
	merge_finish(merge);
	merge_close(merge);
	show(merged, 80);
	document_free(merged);
}

static void require_same_in_series(const char *text, size_t size_bytes)
{
	json_t *plain = json_loadb(text, size_bytes, 0, NULL);
	struct json_series series = { 0 };

	json_decref(json_series_parse(&series, embedded_seed_json, strlen(embedded_seed_json)));
	for (int i = 0; i < 2; i++) {
		json_t *shared = json_series_parse(&series, text, size_bytes);

		fuzz_require(!shared || json_equal(shared, plain));
		json_decref(shared);
	}
	json_series_release(&series);
	json_decref(plain);
}

static struct document *parse_seed(const char *text)
{
	struct document *document;
	struct error err;

	fuzz_require(document_parse(text, strlen(text), &document, &err) == 0);
	return document;
}

static bool run_document(const char *text, size_t size_bytes)
{
	struct document *document;
	struct document *other;
	struct error err = { "" };

	require_same_in_series(text, size_bytes);
	if (!fuzz_accepted(document_parse(text, size_bytes, &document, &err), &err))
		return false;
	other = parse_seed(embedded_seed_json);
	show(document, size_bytes % 100);
	compare(document, other);
	merge_with_others(document, other, size_bytes % 2);
	document_free(other);
	other = parse_seed(embedded_program_json);
	compare(document, other);
	document_free(other);
	document_free(document);
	return true;
}

const struct fuzz_target fuzz_document = {
	.name = "documents",
	.run = run_document,
	.seeds = (const char *const[]){ embedded_seed_json, embedded_program_json, NULL },
	.is_json = true,
};

/* Call paths as the tree that flame.js draws. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "render/html/code.h"
#include "render/short_names.h"
#include "result/call_paths.h"

#define NAME_CELLS 80
#define LONGEST_FULL_NAME_BYTES 400

#define NONE (-1)

/* What flame.js reads: `texts`, and `nodes` that come after their parents. */
enum node_field {
	NODE_PARENT,
	NODE_NAME, /* these four are positions among the texts */
	NODE_FULL_NAME,
	NODE_GROUP,
	NODE_PLACE,
	NODE_WEIGHT, /* its own */
	NODE_CODE,   /* the number of its function in the chart of code, or NONE */
};

struct tree {
	const struct html_page *page;
	const struct chart *chart;
	json_t *nodes;
	json_t *node_positions;
	struct html_texts texts;
	struct short_names names;
};

static json_int_t child_of(struct tree *tree, json_int_t parent, const char *frame)
{
	char *key = text_format("%lld;%s", parent, frame);
	const json_t *known = json_object_get(tree->node_positions, key);
	json_int_t position =
		known ? json_integer_value(known) : (json_int_t)json_array_size(tree->nodes);

	if (!known) {
		const char *name = short_names_get(&tree->names, frame);
		json_t *none = html_intern(&tree->texts, NULL);

		json_object_set_new(tree->node_positions, key, json_integer(position));
		json_array_append_new(
			tree->nodes,
			json_pack(
				"[IOOOOii]", parent, html_intern(&tree->texts, name),
				html_intern(&tree->texts,
					    strlen(frame) > LONGEST_FULL_NAME_BYTES ? name : frame),
				none, none, 0, NONE));
	}
	free(key);
	return position;
}

static void describe(struct tree *tree, json_t *node, const struct row *row, const char *frame)
{
	const char *file = row_optional_text(row, "file");
	const struct html_function *function =
		html_code_find(tree->page->code, frame, row_optional_text(row, "object"));
	char *place =
		file ? text_format("%s:%.0f", basename(file), row_optional_real(row, "line")) :
		       NULL;

	json_array_set(node, NODE_GROUP,
		       html_intern(&tree->texts, row_optional_text(row, tree->chart->shade)));
	json_array_set(node, NODE_PLACE, html_intern(&tree->texts, place));
	if (row_optional_real(row, tree->chart->y) > 0)
		json_array_set_new(node, NODE_WEIGHT, json_real(row_real(row, tree->chart->y)));
	if (function)
		json_array_set_new(node, NODE_CODE, json_integer((json_int_t)function->number));
	free(place);
}

static void add_path(struct tree *tree, const struct row *row)
{
	char *path = text_copy(row_optional_text(row, tree->chart->label));
	json_int_t position = NONE;
	const char *frame = NULL;

	for (char *rest = path; rest;) {
		frame = call_paths_unescape(strsep(&rest, ";"));
		position = child_of(tree, position, frame);
	}
	if (frame)
		describe(tree, json_array_get(tree->nodes, position), row, frame);
	free(path);
}

void html_flame(const struct html_page *page, const struct chart *chart)
{
	const struct table *table = document_table(page->document, chart->table);
	struct tree tree = {
		.page = page,
		.chart = chart,
		.nodes = memory_require(json_array()),
		.node_positions = memory_require(json_object()),
		.names.cells = NAME_CELLS,
	};

	for (size_t i = 0; table && i < table->row_count; i++)
		add_path(&tree, table->rows[i]);
	fputs("<figure class=\"flame\"", page->out);
	html_data(
		page->out, "data-flame",
		json_pack("{soso}", "texts", html_texts_finish(&tree.texts), "nodes", tree.nodes));
	fputs("><noscript>The flame graph needs JavaScript.</noscript></figure>\n", page->out);
	short_names_release(&tree.names);
	json_decref(tree.node_positions);
}

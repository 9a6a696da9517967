/* The table `call_paths`: a row for each node of an outline, as far as there is room. */
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "result/call_paths.h"
#include "usage/profile/columns.h"

/* A row repeats all its callers, so deep C++ paths would fill hundreds of megabytes. */
#define TABLE_LIMIT_BYTES (4 << 20)
#define ROW_BYTES 300 /* apart from its path */

static const struct column columns[] = {
	PROFILE_KEY_COLUMN("path", TYPE_TEXT),
	PROFILE_TIME_COLUMN("seconds", "own time",
			    "Wall time in its last frame, each instant shared among the threads "
			    "that worked in it"),
	PROFILE_TIME_COLUMN("inclusive_seconds", "total time",
			    "With all that its last frame calls"),
	PROFILE_THREAD_COLUMN,
	{ .name = "faults",
	  .role = COLUMN_VALUE,
	  .type = TYPE_INT,
	  .unit = UNIT_COUNT,
	  .detail = true },
	{ .name = "object", .role = COLUMN_LABEL, .type = TYPE_TEXT, .detail = true },
	{ .name = "file", .role = COLUMN_LABEL, .type = TYPE_TEXT, .detail = true },
	{ .name = "line",
	  .role = COLUMN_LABEL,
	  .type = TYPE_INT,
	  .detail = true,
	  .help = "Of its last frame, where most of the time is spent or called from" },
};

struct tabulation {
	struct table *table;
	enum source source;
	struct profile_outline_time total;
	double least_weight; /* a node must have more */
};

/* A wait that takes no wall time still matters to whoever looks at that thread. */
static double weight_of(const struct tabulation *tabulation,
			const struct profile_outline_node *node)
{
	return node->inclusive.seconds / fmax(tabulation->total.seconds, 1e-9) +
	       node->inclusive.thread_seconds / fmax(tabulation->total.thread_seconds, 1e-9);
}

static int compare_weights(const void *first, const void *second, void *tabulation)
{
	double a = weight_of(tabulation, *(struct profile_outline_node *const *)first);
	double b = weight_of(tabulation, *(struct profile_outline_node *const *)second);

	return (a < b) - (a > b);
}

static double least_weight(struct tabulation *tabulation, const struct map *by_key)
{
	struct profile_outline_node **nodes =
		memory_alloc(by_key->count, sizeof(struct profile_outline_node *));
	const struct map_slot *slot;
	double weight = -1;
	size_t size_bytes = 0;

	for (size_t cursor = 0, i = 0; (slot = map_next(by_key, &cursor)); i++)
		nodes[i] = slot->value;
	qsort_r(nodes, by_key->count, sizeof(struct profile_outline_node *), compare_weights,
		tabulation);
	for (size_t i = 0; i < by_key->count && weight < 0; i++) {
		size_bytes += nodes[i]->path_bytes + ROW_BYTES;
		if (size_bytes > TABLE_LIMIT_BYTES)
			weight = weight_of(tabulation, nodes[i]);
	}
	free(nodes);
	return weight;
}

static void add_row(const struct tabulation *tabulation, const char *path,
		    const struct profile_outline_node *node)
{
	struct row *row = table_add_row(tabulation->table);

	row_set_text(row, "path", path);
	row_set_real(row, "seconds", node->own.seconds);
	profile_set_spread(row, node->own.samples, node->own.seconds / tabulation->total.seconds);
	row_set_real(row, "inclusive_seconds", node->inclusive.seconds);
	row_set_real(row, "thread_seconds", node->own.thread_seconds);
	if (node->own.faults > 0)
		row_set_int(row, "faults", llround(node->own.faults));
	row_set_text(row, "object", node->object);
	row_set_text(row, "file", node->line.file);
	if (node->line.file)
		row_set_int(row, "line", node->line.line);
	row_set_source(row, tabulation->source);
}

static void add_children(const struct tabulation *tabulation, const char *path,
			 const struct profile_outline_node *parent)
{
	struct profile_outline_node rare = { 0 };
	char *longer;

	for (size_t i = 0; i < parent->child_count; i++) {
		const struct profile_outline_node *node = parent->children[i];

		if (weight_of(tabulation, node) <= tabulation->least_weight) {
			rare.own.seconds += node->inclusive.seconds;
			rare.own.thread_seconds += node->inclusive.thread_seconds;
			rare.own.faults += node->inclusive.faults;
			continue;
		}
		longer = text_format("%s%s%s", path, *path ? ";" : "", node->name);
		add_row(tabulation, longer, node);
		add_children(tabulation, longer, node);
		free(longer);
	}
	if (!(rare.own.thread_seconds > 0))
		return;
	rare.inclusive = rare.own;
	longer = text_format("%s%s" CALL_PATHS_SMALL_CALLS, path, *path ? ";" : "");
	add_row(tabulation, longer, &rare);
	free(longer);
}

void profile_tabulate_call_paths(const struct profile_outline *outline, enum source source,
				 struct document *document)
{
	struct tabulation tabulation = {
		.table = document_add_table(document, CALL_PATHS_TABLE, "Call paths", columns,
					    ARRAY_LENGTH(columns)),
		.source = source,
		.total = outline->root.inclusive,
	};

	tabulation.least_weight = least_weight(&tabulation, &outline->nodes);
	add_children(&tabulation, "", &outline->root);
	table_sort_descending(tabulation.table, "seconds");
	tabulation.table->detail = true;
}

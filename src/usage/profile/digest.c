#include "usage/profile/digest.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/text.h"

struct making {
	struct profile_digest *root;
	struct map nodes; /* by parent and name */
	char *queued_name;
};

static bool is_nameless(const struct profile_outline_node *node)
{
	return node->object && text_starts_with(node->name, "unnamed@");
}

static bool is_libc_start(const struct profile_outline_node *node)
{
	return text_matches_any("__libc_start_* start_thread clone clone3 __clone*", node->name,
				0) ||
	       (is_nameless(node) && text_starts_with(node->object, "libc."));
}

/* What every thread starts in. A stripped program's _start has no name. */
static bool is_start_code(const struct profile_outline_node *node)
{
	return node->is_code && node->child_count &&
	       (is_libc_start(node) || text_equal(node->name, "_start") ||
		is_libc_start(node->children[0]));
}

static struct profile_digest *child_of(struct making *making, struct profile_digest *parent,
				       const char *name)
{
	const uint64_t words[] = { (uintptr_t)parent, text_hash(name) };
	uint64_t key = hash_words(HASH_START, words, sizeof(words));
	struct profile_digest *child = map_get(&making->nodes, key);

	if (child)
		return child;
	child = memory_alloc(1, sizeof(*child));
	child->parent = parent;
	child->name = text_copy(name);
	*ARRAY_APPEND(parent->children, parent->child_count) = child;
	map_put(&making->nodes, key, child);
	return child;
}

static char *name_of(const struct profile_outline_node *node)
{
	if (is_nameless(node))
		return text_format("[%s]", node->object);
	return text_copy(strstr(node->name, " (<frozen importlib.") ? "[import]" : node->name);
}

static struct profile_digest *node_for(struct making *making, struct profile_digest *caller,
				       const struct profile_outline_node *from)
{
	char *name = name_of(from);
	struct profile_digest *node = caller;

	if (text_equal(name, making->queued_name))
		node = child_of(making, making->root, name);
	else if (!text_equal(name, caller->name))
		node = child_of(making, caller, name);
	free(name);
	return node;
}

/* Python's frames have their lines in their names, and no object. */
static void absorb(struct profile_digest *node, const struct profile_outline_node *from)
{
	node->is_code = from->is_code;
	node->own_seconds += from->own.seconds;
	if (from->object && from->line_seconds > node->line_seconds) {
		node->line = from->line;
		node->line_seconds = from->line_seconds;
	}
}

static void add_children(struct making *making, struct profile_digest *caller,
			 const struct profile_outline_node *parent)
{
	bool is_outermost = !caller->parent || text_starts_with(caller->name, "[program: ");

	for (size_t i = 0; i < parent->child_count; i++) {
		const struct profile_outline_node *from = parent->children[i];
		struct profile_digest *node = caller;

		if (!is_outermost || !is_start_code(from)) {
			node = node_for(making, caller, from);
			absorb(node, from);
		}
		add_children(making, node, from);
	}
}

static int compare_nodes(const void *first, const void *second)
{
	const struct profile_digest *a = *(struct profile_digest *const *)first;
	const struct profile_digest *b = *(struct profile_digest *const *)second;

	if (a->seconds != b->seconds)
		return a->seconds < b->seconds ? 1 : -1;
	return strcmp(a->name, b->name);
}

static void sum_up(struct profile_digest *node)
{
	node->seconds = node->own_seconds;
	for (size_t i = 0; i < node->child_count; i++) {
		sum_up(node->children[i]);
		node->seconds += node->children[i]->seconds;
	}
	if (node->child_count)
		qsort(node->children, node->child_count, sizeof(struct profile_digest *),
		      compare_nodes);
}

struct profile_digest *profile_digest_new(const struct profile_outline *outline)
{
	struct making making = { .root = memory_alloc(1, sizeof(*making.root)),
				 .queued_name =
					 profile_kind_frame(PROFILE_QUEUED, PROFILE_NO_CALL) };

	add_children(&making, making.root, &outline->root);
	sum_up(making.root);
	map_clear(&making.nodes, NULL);
	free(making.queued_name);
	return making.root;
}

void profile_digest_free(struct profile_digest *digest)
{
	for (size_t i = 0; i < digest->child_count; i++)
		profile_digest_free(digest->children[i]);
	free(digest->children);
	free(digest->name);
	free(digest);
}

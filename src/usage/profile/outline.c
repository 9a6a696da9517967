#include "usage/profile/outline.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/text.h"

#define NAMED_PROGRAM_SHARE 0.01

struct making {
	struct profile_outline *outline;
	struct map line_seconds; /* by node and line */
	bool names_programs;
	struct profile_outline_time time; /* of the leaf at hand */
};

static double add_to_sum(struct map *sums, uint64_t key, double seconds)
{
	double *sum = map_get(sums, key);

	if (!sum) {
		sum = memory_alloc(1, sizeof(*sum));
		map_put(sums, key, sum);
	}
	return *sum += seconds;
}

static const struct profile_frame *program_of(const struct profile_path *path)
{
	while (path->caller)
		path = path->caller;
	return path->frame;
}

static bool is_known(const struct profile_frame *program)
{
	return !text_equal(program->name, SYMBOLS_UNKNOWN);
}

/* Programs are named only if more than one takes any time to speak of. */
static void survey(struct making *making, const struct profile *profile)
{
	struct profile_time total = profile_total(profile);
	struct map by_object = { 0 };
	struct map by_program = { 0 };
	const struct profile_frame *first_program = NULL;
	size_t count;
	struct profile_leaf *const *leaves = profile_leaves(profile, &count);

	for (size_t i = 0; i < count; i++) {
		struct symbol_object *object = leaves[i]->code->object;
		const struct profile_frame *program = program_of(leaves[i]->path);
		const double *seconds = leaves[i]->time.seconds;

		if (object &&
		    add_to_sum(&by_object, (uintptr_t)object, seconds[PROFILE_OWN]) >
			    PROFILE_SYSTEM_DEBUG_SHARE * profile_program_seconds(total.seconds))
			map_put(&making->outline->hot_objects, (uintptr_t)object, object);
		if (!is_known(program) ||
		    add_to_sum(&by_program, (uintptr_t)program, profile_program_seconds(seconds)) <=
			    NAMED_PROGRAM_SHARE * profile_program_seconds(total.seconds))
			continue;
		first_program = first_program ? first_program : program;
		making->names_programs |= program != first_program;
	}
	map_clear(&by_object, free);
	map_clear(&by_program, free);
}

const struct profile_names *profile_outline_names(struct profile_outline *outline,
						  const struct profile_frame *frame)
{
	struct profile_names *names = map_get(&outline->names, (uintptr_t)frame);

	if (!names) {
		names = profile_names_of(frame,
					 map_get(&outline->hot_objects, (uintptr_t)frame->object));
		map_put(&outline->names, (uintptr_t)frame, names);
	}
	return names;
}

static uint64_t key_within(const struct profile_outline_node *node, uint64_t part)
{
	const uint64_t words[] = { (uintptr_t)node, part };

	return hash_words(HASH_START, words, sizeof(words));
}

static struct profile_outline_node *child_of(struct profile_outline *outline,
					     struct profile_outline_node *parent, const char *name)
{
	uint64_t key = key_within(parent, text_hash(name));
	struct profile_outline_node *child = map_get(&outline->nodes, key);

	if (child)
		return child;
	child = memory_alloc(1, sizeof(*child));
	child->parent = parent;
	child->name = text_copy(name);
	child->path_bytes = parent->path_bytes + strlen(name) + 1;
	*ARRAY_APPEND(parent->children, parent->child_count) = child;
	map_put(&outline->nodes, key, child);
	return child;
}

static void note_line(struct making *making, struct profile_outline_node *node,
		      struct symbol_line line)
{
	double seconds =
		add_to_sum(&making->line_seconds,
			   key_within(node, key_within((const void *)line.file, line.line)),
			   making->time.thread_seconds);

	if (seconds > node->line_seconds) {
		node->line = line;
		node->line_seconds = seconds;
	}
}

static struct profile_outline_node *node_of(struct making *making, const struct profile_path *path)
{
	struct profile_outline *outline = making->outline;
	struct profile_outline_node *node =
		path->caller ? node_of(making, path->caller) : &outline->root;
	const struct profile_names *names = profile_outline_names(outline, path->frame);

	if (!path->caller && (!making->names_programs || !is_known(path->frame)))
		return node;
	for (size_t i = 0; i < names->count; i++) {
		node = child_of(outline, node, names->items[i].text);
		node->object = names->items[i].object;
		node->is_code = path->frame->kind == PROFILE_FRAME_CODE ||
				path->frame->kind == PROFILE_FRAME_PYTHON;
		if (names->items[i].line.file)
			note_line(making, node, names->items[i].line);
	}
	return node;
}

static void add_time(struct profile_outline_time *sum, const struct profile_outline_time *part)
{
	sum->seconds += part->seconds;
	sum->thread_seconds += part->thread_seconds;
	sum->faults += part->faults;
	sum->samples += part->samples;
}

static void add_leaf(struct making *making, const struct profile_leaf *leaf)
{
	const struct profile_time *time = &leaf->time;
	struct profile_outline_node *node;

	making->time.thread_seconds = profile_program_seconds(time->thread_seconds);
	if (!(making->time.thread_seconds > 0) && !(time->faults > 0))
		return;
	node = node_of(making, leaf->path);
	for (int kind = 0; kind < PROFILE_PROGRAM_KINDS; kind++) {
		const struct profile_outline_time part = {
			time->seconds[kind], time->thread_seconds[kind],
			kind == PROFILE_FAULTS ? time->faults : 0,
			kind == PROFILE_OWN ? time->samples : 0
		};
		char *last;

		if (!(part.thread_seconds > 0) && !(part.faults > 0))
			continue;
		last = profile_kind_frame(kind, leaf->system_call);
		add_time(last ? &child_of(making->outline, node, last)->own : &node->own, &part);
		free(last);
	}
}

static int compare_nodes(const void *first, const void *second)
{
	const struct profile_outline_node *a = *(struct profile_outline_node *const *)first;
	const struct profile_outline_node *b = *(struct profile_outline_node *const *)second;

	if (a->inclusive.seconds != b->inclusive.seconds)
		return a->inclusive.seconds < b->inclusive.seconds ? 1 : -1;
	return strcmp(a->name, b->name);
}

static void sum_up(struct profile_outline_node *node)
{
	node->inclusive = node->own;
	for (size_t i = 0; i < node->child_count; i++) {
		sum_up(node->children[i]);
		add_time(&node->inclusive, &node->children[i]->inclusive);
	}
	if (node->child_count)
		qsort(node->children, node->child_count, sizeof(struct profile_outline_node *),
		      compare_nodes);
}

void profile_outline_make(struct profile_outline *outline, const struct profile *profile)
{
	struct making making = { .outline = outline };
	size_t count;
	struct profile_leaf *const *leaves = profile_leaves(profile, &count);

	*outline = (struct profile_outline){ 0 };
	survey(&making, profile);
	for (size_t i = 0; i < count; i++)
		add_leaf(&making, leaves[i]);
	sum_up(&outline->root);
	map_clear(&making.line_seconds, free);
}

static void free_node(void *value)
{
	struct profile_outline_node *node = value;

	free(node->children);
	free(node->name);
	free(node);
}

static void free_names(void *names)
{
	profile_names_free(names);
}

void profile_outline_release(struct profile_outline *outline)
{
	free(outline->root.children);
	map_clear(&outline->nodes, free_node);
	map_clear(&outline->names, free_names);
	map_clear(&outline->hot_objects, NULL);
}

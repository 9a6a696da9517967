/* Entries are found by a 64-bit hash alone: among a million, two collide once in 30 million runs.
 */
#include "usage/profile/tree.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/statistics.h"
#include "base/text.h"

/* The tree may have this many entries at once, and as many more each time that the number of
 * samples doubles. A path that is hot, however late, soon gets its turn at the new room. */
#define ENTRY_ALLOWANCE 65536.0
#define FIRST_DOUBLING_WALKS 16384.0

static uint64_t mix_in(uint64_t hash, uint64_t part)
{
	return statistics_random(&hash) ^ part;
}

static uint64_t key_of(uint64_t a, uint64_t b, uint64_t c)
{
	return mix_in(mix_in(a, b), c);
}

static struct profile_tree_code *code_frame(struct profile_tree *tree, struct profile_frame frame)
{
	uint64_t key = key_of((uintptr_t)frame.object, frame.is_whole_function, frame.offset);
	struct profile_tree_code *code = map_get(&tree->frames, key);

	if (code)
		return code;
	code = memory_alloc(1, sizeof(*code));
	code->frame = frame;
	if (!symbols_is_generated(frame.object))
		code->function = symbols_function(frame.object, frame.offset);
	map_put(&tree->frames, key, code);
	return code;
}

struct profile_tree_code *profile_tree_code(struct profile_tree *tree, struct symbol_object *object,
					    uint64_t offset)
{
	return code_frame(tree, (struct profile_frame){ .kind = PROFILE_FRAME_CODE,
							.object = object,
							.offset = offset });
}

const struct profile_frame *profile_tree_whole_function(struct profile_tree *tree,
							const struct profile_tree_code *code)
{
	struct profile_frame frame = code->frame;

	frame.offset = symbols_function_offset(code->function);
	frame.is_whole_function = true;
	return &code_frame(tree, frame)->frame;
}

static const struct profile_frame *text_frame(struct profile_tree *tree, uint64_t hash,
					      struct profile_frame wanted)
{
	uint64_t key = key_of(wanted.kind, hash, 0);
	struct profile_frame *frame = map_get(&tree->frames, key);

	if (frame)
		return frame;
	frame = memory_alloc(1, sizeof(*frame));
	*frame = wanted;
	frame->name = text_copy(wanted.name);
	frame->file = text_copy(wanted.file);
	map_put(&tree->frames, key, frame);
	return frame;
}

const struct profile_frame *profile_tree_python(struct profile_tree *tree,
						const struct python_frame *frame)
{
	return text_frame(tree, frame->hash,
			  (struct profile_frame){ .kind = PROFILE_FRAME_PYTHON,
						  .name = frame->name,
						  .file = frame->file,
						  .line = frame->line });
}

const struct profile_frame *profile_tree_named(struct profile_tree *tree,
					       enum profile_frame_kind kind, const char *name)
{
	return text_frame(tree, text_hash(name),
			  (struct profile_frame){ .kind = kind, .name = name });
}

static uint64_t path_key(const struct profile_path *caller, const struct profile_frame *frame)
{
	return mix_in((uintptr_t)caller, (uintptr_t)frame);
}

static const struct profile_path *extend(struct profile_tree *tree,
					 const struct profile_path *caller,
					 const struct profile_frame *frame)
{
	struct profile_path *path = map_get(&tree->paths, path_key(caller, frame));

	if (!path) {
		path = memory_alloc(1, sizeof(*path));
		*path = (struct profile_path){ caller, frame };
		map_put(&tree->paths, path_key(caller, frame), path);
	}
	return path;
}

static bool may_grow(const struct profile_tree *tree)
{
	return (double)(tree->paths.count + tree->leaf_count) <
	       ENTRY_ALLOWANCE * (1 + log2(1 + (double)tree->walks / FIRST_DOUBLING_WALKS));
}

static const struct profile_path *rare_path(struct profile_tree *tree,
					    const struct profile_path *program,
					    const struct profile_frame *last)
{
	const struct profile_frame *rare =
		profile_tree_named(tree, PROFILE_FRAME_REMARK, PROFILE_RARE_PATHS);

	return extend(tree, extend(tree, program, rare), last);
}

const struct profile_path *profile_tree_path(struct profile_tree *tree,
					     const struct profile_frame *const *frames,
					     size_t count)
{
	const struct profile_path *program = extend(tree, NULL, frames[0]);
	const struct profile_path *path = program;
	bool grows = may_grow(tree);

	tree->walks++;
	for (size_t i = 1; i < count; i++) {
		if (!grows && !map_get(&tree->paths, path_key(path, frames[i])))
			return rare_path(tree, program, frames[count - 1]);
		path = extend(tree, path, frames[i]);
	}
	return path;
}

struct profile_leaf *profile_tree_leaf(struct profile_tree *tree, const struct profile_path *path,
				       const struct profile_frame *code, int system_call)
{
	uint64_t key = key_of((uintptr_t)path, (uintptr_t)code, (uint64_t)system_call);
	struct profile_leaf *leaf = map_get(&tree->leaves, key);

	if (leaf)
		return leaf;
	leaf = memory_alloc(1, sizeof(*leaf));
	*leaf = (struct profile_leaf){ .path = path, .code = code, .system_call = system_call };
	map_put(&tree->leaves, key, leaf);
	*ARRAY_APPEND(tree->leaf_list, tree->leaf_count) = leaf;
	return leaf;
}

static void free_frame(void *value)
{
	struct profile_frame *frame = value;

	free((char *)frame->name);
	free((char *)frame->file);
	free(frame);
}

void profile_tree_clear(struct profile_tree *tree)
{
	map_clear(&tree->frames, free_frame);
	map_clear(&tree->paths, free);
	map_clear(&tree->leaves, free);
	free(tree->leaf_list);
}

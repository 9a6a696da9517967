/* The frames, paths and leaves of a profile, each kept once. A zeroed struct is empty. */
#pragma once

#include "base/map.h"
#include "platform/python/decoder.h"
#include "usage/profile/profile.h"

struct profile_tree {
	struct map frames;
	struct map paths;
	struct map leaves;
	struct profile_leaf **leaf_list;
	size_t leaf_count;
	uint64_t walks;
};

/* A frame of code, with what is found out about it only once. */
struct profile_tree_code {
	struct profile_frame frame;
	const struct symbol_function *function; /* NULL in generated code, whose names come late */
	bool is_examined;
	bool spins;
	int system_call; /* that it makes, or PROFILE_NO_CALL */
};

struct profile_tree_code *profile_tree_code(struct profile_tree *tree, struct symbol_object *object,
					    uint64_t offset);
const struct profile_frame *profile_tree_whole_function(struct profile_tree *tree,
							const struct profile_tree_code *code);
const struct profile_frame *profile_tree_python(struct profile_tree *tree,
						const struct python_frame *frame);
const struct profile_frame *profile_tree_named(struct profile_tree *tree,
					       enum profile_frame_kind kind, const char *name);

/* `frames` start with the program. While the tree may not grow, a new path has PROFILE_RARE_PATHS
 * in place of its callers. */
const struct profile_path *profile_tree_path(struct profile_tree *tree,
					     const struct profile_frame *const *frames,
					     size_t count);

/* A new leaf is the last of `leaf_list`. */
struct profile_leaf *profile_tree_leaf(struct profile_tree *tree, const struct profile_path *path,
				       const struct profile_frame *code, int system_call);
void profile_tree_clear(struct profile_tree *tree);

/* From a thread's stack to its path, with Python's frames in place of the interpreter's. */
#pragma once

#include "usage/profile/process.h"
#include "usage/profile/tree.h"

struct profile_stack_place {
	const struct profile_path *path;
	const struct profile_frame *frame; /* of the instruction, or a remark */
	struct profile_tree_code *code;	   /* the same, or NULL for a remark */
};

struct profile_stack_place profile_stack_place(struct profile_tree *tree,
					       struct profile_process *process,
					       const struct profile_stack *stack);

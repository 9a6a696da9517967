/* Writes the kernel that times an operation on one device. */
#pragma once

#include "limits/gpu/operations.h"
#include "limits/gpu/rig.h"

/* What the device's compiler offers the kernels. */
struct operation_target {
	/* The asm constraints that hide a value; NULL if there is no asm. */
	const char *integer_register;
	const char *real_register;
	bool has_half;
	bool has_shuffles;
};

struct operation_target operation_target_probe(struct gpu_rig *rig);

/* Why the device can't time it, or NULL. */
const char *operation_obstacle(const struct gpu_rig *rig, const struct operation_target *target,
			       const struct operation_definition *operation);

bool operation_uses_ptx(const struct gpu_rig *rig, const struct operation_definition *operation);

/* Independent ones, in each work-item. */
unsigned operation_chains(const struct gpu_rig *rig, const struct operation_definition *operation);

/* In one iteration, over all chains. */
unsigned operation_steps(const struct gpu_rig *rig, const struct operation_definition *operation);

/* Appends the kernel operation_N, N being its index in gpu_operations, to a program. */
void operation_append_source(char **source, const struct gpu_rig *rig,
			     const struct operation_target *target,
			     const struct operation_definition *operation);

/* Its step as people read it, with x, y, a and b for PTX's operands. New text. */
char *operation_describe(const struct gpu_rig *rig, const struct operation_definition *operation);

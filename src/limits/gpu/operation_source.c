#include "limits/gpu/operation_source.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

#define GPU_CHAINS 4
#define CPU_CHAINS 8

/* NVIDIA's assembler alternates pairs of halves between two pipes. On Hopper, 8, 12, 16 or 18
 * chains fill both; 4 or 14 reach only 90%. */
#define HALF_PAIR_CHAINS 12

extern const char embedded_operation_cl[];

/* The compilers that take an empty asm statement, by the macro that gives each away. */
static const struct assembler {
	const char *macro;
	const char *integer_register;
	const char *real_register;
} assemblers[] = {
	{ "__x86_64__", "r", "x" },
	{ "__aarch64__", "r", "w" },
	{ "__AMDGCN__", "v", "v" },
};

static bool has_assembler(struct gpu_rig *rig, const struct assembler *assembler)
{
	char *source = text_format("#ifndef %s\n#error\n#endif\n"
				   "kernel void probe(global float *p) {\n"
				   "float x = *p; __asm__ volatile(\"\" : \"+%s\"(x)); *p = x; }\n",
				   assembler->macro, assembler->real_register);
	bool compiles = gpu_compiles(rig, source);

	free(source);
	return compiles;
}

struct operation_target operation_target_probe(struct gpu_rig *rig)
{
	struct operation_target target = {
		.has_half = !rig->sm && gpu_has_half(rig),
		.has_shuffles =
			!rig->is_cpu && !rig->sm &&
			gpu_has_later_built_in(rig, "cl_khr_subgroup_shuffle",
					       "sub_group_shuffle(x, get_sub_group_local_id())"),
	};

	for (size_t i = 0; i < ARRAY_LENGTH(assemblers) && !rig->sm && !target.real_register; i++) {
		if (has_assembler(rig, &assemblers[i])) {
			target.integer_register = assemblers[i].integer_register;
			target.real_register = assemblers[i].real_register;
		}
	}
	return target;
}

bool operation_uses_ptx(const struct gpu_rig *rig, const struct operation_definition *operation)
{
	return operation->ptx && rig->sm && rig->sm >= operation->since_sm;
}

static bool is_half(const struct operation_definition *operation)
{
	return operation->scalar == SCALAR_FP16 || operation->scalar == SCALAR_FP16X2;
}

const char *operation_obstacle(const struct gpu_rig *rig, const struct operation_target *target,
			       const struct operation_definition *operation)
{
	if ((operation->scalar == SCALAR_FP64 || operation->flags & OP_NEEDS_FP64) &&
	    !rig->facts->has_fp64)
		return "the device has no fp64";
	if (operation_uses_ptx(rig, operation))
		return NULL;
	if (operation->flags & OP_PTX_ONLY)
		return "OpenCL C can't name it, and this device's PTX can't either";
	if (is_half(operation) && !target->has_half)
		return "the driver compiles no fp16 arithmetic";
	if (operation->flags & OP_SHUFFLES && !target->has_shuffles)
		return rig->is_cpu ?
			       "a CPU is timed with one work-item, which has none to shuffle with" :
			       "the device has no cl_khr_subgroup_shuffle that compiles";
	if (operation->flags & OP_FOLDS && !rig->sm && !target->real_register)
		return "this compiler can't be kept from shortening the chain";
	return NULL;
}

unsigned operation_chains(const struct gpu_rig *rig, const struct operation_definition *operation)
{
	if (rig->is_cpu)
		return CPU_CHAINS;
	return rig->sm && operation->scalar == SCALAR_FP16X2 ? HALF_PAIR_CHAINS : GPU_CHAINS;
}

/* A GPU's loop costs issue slots and a branch that nothing predicts, so its body is long. A CPU
 * runs the loop's own instructions beside the body. On a GPU each chain gets an even number. */
unsigned operation_steps(const struct gpu_rig *rig, const struct operation_definition *operation)
{
	if (rig->is_cpu)
		return (operation->flags & (OP_LONG | OP_LIBRARY) ? 1 : 3) * CPU_CHAINS;
	if (operation->flags & OP_LIBRARY)
		return 8;
	if (operation->flags & OP_LONG)
		return 24;
	return operation->flags & OP_LOCAL ? 96 : 504;
}

static const char *hiding_register(const struct gpu_rig *rig, const struct operation_target *target,
				   const struct operation_definition *operation)
{
	const struct gpu_scalar_type *type = &gpu_scalar_types[operation->scalar];

	if (rig->sm)
		return type->ptx_register;
	if (is_half(operation))
		return NULL;
	return type->epsilon > 0 ? target->real_register : target->integer_register;
}

/* `operands` stand for %0 to %5. */
static void append_ptx(char **text, const char *ptx, const char *const *operands)
{
	for (const char *mark; (mark = strchr(ptx, '%')); ptx = mark + 2)
		text_append(text, "%.*s%s", (int)(mark - ptx), ptx, operands[mark[1] - '0']);
	text_append(text, "%s", ptx);
}

/* An even number of steps. Each overwrites the older of the last two results, %0 and %1. */
static void append_ptx_run(char **source, const char *ptx, unsigned steps)
{
	char *pair = NULL;

	append_ptx(&pair, ptx, (const char *[]){ "%1", "%0", "%1", "%2", "%3", "%4" });
	append_ptx(&pair, ptx, (const char *[]){ "%0", "%1", "%0", "%2", "%3", "%4" });
	text_append(source, "#define PTX_RUN");
	for (unsigned i = 0; i < steps / 2; i++)
		text_append(source, " \"%s\"", pair);
	text_append(source, "\n");
	free(pair);
}

void operation_append_source(char **source, const struct gpu_rig *rig,
			     const struct operation_target *target,
			     const struct operation_definition *operation)
{
	const struct gpu_scalar_type *type = &gpu_scalar_types[operation->scalar];
	const char *constraint = hiding_register(rig, target, operation);
	const unsigned steps = operation_steps(rig, operation),
		       chains = operation_chains(rig, operation);
	bool uses_ptx = operation_uses_ptx(rig, operation);

	if (!*source)
		text_append(source, "%s\n#define SEEDS %d\n#define GROUP %zu\n",
			    target->has_half ? "ENABLE_HALF" : "", OPERATION_SEEDS, rig->group);
	text_append(source,
		    "#define NAME operation_%td\n#define T %s\n#define BITS %s\n#define STEPS "
		    "%u\n#define CHAINS %u\n",
		    operation - gpu_operations, uses_ptx ? type->ptx_holder : type->name,
		    type->bits, steps, chains);
	text_append(source, "#define USES_MEMORY %d\n#define SUB_GROUP_LANE %s\n",
		    (operation->flags & (OP_LOCAL | OP_GLOBAL)) != 0,
		    operation->flags & OP_SHUFFLES && !uses_ptx ? "get_sub_group_local_id()" :
								  "(lane % 32)");
	if (operation->flags & OP_SHUFFLES && !uses_ptx)
		text_append(source, GPU_LATER_BUILT_INS);
	if (uses_ptx) {
		text_append(source, "#define PTX \"%s\"\n", operation->ptx);
		append_ptx_run(source, operation->ptx, steps / chains);
	} else {
		text_append(source, "#define STEP %s\n", operation->code);
	}
	if (constraint)
		text_append(source, "#define REGISTER \"%s\"\n", constraint);
	text_append(source, "%s", embedded_operation_cl);
}

char *operation_describe(const struct gpu_rig *rig, const struct operation_definition *operation)
{
	static const char *const operands[] = { "x", "x", "y", "a", "b", "entry" };
	char *text = NULL;

	if (!operation_uses_ptx(rig, operation))
		return text_format("x = %s;", operation->code);
	append_ptx(&text, operation->ptx, operands);
	return text;
}

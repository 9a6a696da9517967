#include "usage/banks/replay/lockstep.h"

#include "base/map.h"
#include "usage/banks/replay/group.h"

static bool is_volatile_local(LLVMValueRef instruction)
{
	bool is_store = LLVMIsAStoreInst(instruction);
	enum module_space space;

	if (!(is_store || LLVMIsALoadInst(instruction)) || !LLVMGetVolatile(instruction))
		return false;
	space = module_space(LLVMGetOperand(instruction, is_store));
	return space == MODULE_SPACE_LOCAL || space == MODULE_SPACE_GENERIC;
}

/* Whether it jumps back over a step. `first_steps` holds the blocks so far. */
static bool repeats_step(LLVMValueRef instruction, const struct map *first_steps,
			 uintptr_t next_step)
{
	for (unsigned i = 0;
	     LLVMIsATerminatorInst(instruction) && i < LLVMGetNumSuccessors(instruction); i++) {
		uintptr_t first = (uintptr_t)map_get(first_steps,
						     (uintptr_t)LLVMGetSuccessor(instruction, i));

		if (first && first < next_step)
			return true;
	}
	return false;
}

/* Unoptimised blocks lie in the order of the source, and steps are numbered in that order. */
void lockstep_add(LLVMValueRef kernel)
{
	LLVMTypeRef word = LLVMInt64Type();
	LLVMTypeRef type = LLVMFunctionType(LLVMVoidType(), &word, 1, false);
	LLVMValueRef function =
		module_pointer((uintptr_t)group_keep_step, LLVMPointerType(type, 0));
	LLVMBuilderRef builder = LLVMCreateBuilder();
	struct map first_steps = { 0 };
	uintptr_t next_step = 1;

	MODULE_EACH_BLOCK (block, kernel) {
		map_put(&first_steps, (uintptr_t)block, (void *)next_step);
		MODULE_EACH_INSTRUCTION (instruction, block) {
			LLVMValueRef step;

			if (!is_volatile_local(instruction) &&
			    !repeats_step(instruction, &first_steps, next_step))
				continue;
			step = module_number(next_step++);
			LLVMPositionBuilderBefore(builder, instruction);
			LLVMBuildCall2(builder, type, function, &step, 1, "");
		}
	}
	map_clear(&first_steps, NULL);
	LLVMDisposeBuilder(builder);
}

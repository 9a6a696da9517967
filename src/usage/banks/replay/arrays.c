#include "usage/banks/replay/arrays.h"

#include <errno.h>
#include <llvm-c/DebugInfo.h>
#include <string.h>

#include "base/text.h"
#include "usage/banks/replay/local.h"

static unsigned declaration_line(LLVMValueRef variable)
{
	LLVMValueRef note = module_metadata(variable, "dbg");
	LLVMMetadataRef declared =
		note ? LLVMDIGlobalVariableExpressionGetVariable(LLVMValueAsMetadata(note)) : NULL;
	unsigned length = 0;
	const char *file =
		declared ? LLVMDIFileGetFilename(LLVMDIVariableGetFile(declared), &length) : "";

	return length == strlen(BANK_MAIN_SOURCE) && memcmp(file, BANK_MAIN_SOURCE, length) == 0 ?
		       LLVMDIVariableGetLine(declared) :
		       0;
}

/* clang names a kernel's variable KERNEL.NAME. One of another kernel that it calls keeps that. */
static struct bank_array describe(LLVMValueRef kernel, LLVMValueRef variable)
{
	const char *name = module_name(variable);
	size_t prefix = strlen(module_name(kernel));
	bool is_own = text_starts_with(name, module_name(kernel)) && name[prefix] == '.';
	struct bank_array array = { .name = text_copy(is_own ? name + prefix + 1 : name),
				    .line = is_own ? declaration_line(variable) : 0 };
	LLVMTypeRef type = LLVMGlobalGetValueType(variable);

	for (; LLVMGetTypeKind(type) == LLVMArrayTypeKind &&
	       array.dimension_count < BANK_LIMIT_DIMENSIONS;
	     type = LLVMGetElementType(type))
		array.dimensions[array.dimension_count++] = LLVMGetArrayLength(type);
	array.element_bytes = LLVMABISizeOfType(module_layout(kernel), type);
	return array;
}

static int add(struct replay_arrays *arrays, LLVMValueRef value, struct bank_array array,
	       struct error *err)
{
	int number = local_add_array(&array, err);

	if (number >= 0)
		map_put(&arrays->by_value, (uintptr_t)value, (void *)(uintptr_t)(number + 1));
	return number;
}

int replay_arrays_find(struct replay_arrays *arrays, const struct bank_signature *signature,
		       struct error *err)
{
	LLVMValueRef kernel = arrays->kernel;
	int rc = 0;

	for (unsigned i = 0; i < signature->parameter_count && rc >= 0; i++)
		if (signature->parameters[i].kind == BANK_PARAMETER_LOCAL)
			rc = add(arrays, LLVMGetParam(kernel, i),
				 (struct bank_array){
					 .name = text_copy(signature->parameters[i].name),
					 .is_argument = true },
				 err);
	for (LLVMValueRef variable = LLVMGetFirstGlobal(LLVMGetGlobalParent(kernel));
	     variable && rc >= 0; variable = LLVMGetNextGlobal(variable)) {
		if (!LLVMGetFirstUse(variable))
			continue;
		if (LLVMIsDeclaration(variable) || (module_space(variable) == MODULE_SPACE_GLOBAL &&
						    !LLVMIsGlobalConstant(variable)))
			return error_set(err, ENOTSUP,
					 "it uses the program-scope variable '%s', whose value "
					 "can't be captured",
					 module_name(variable));
		if (module_space(variable) != MODULE_SPACE_LOCAL)
			continue;
		rc = add(arrays, variable, describe(kernel, variable), err);
		if (rc >= 0)
			rc = local_resize(rc,
					  LLVMABISizeOfType(module_layout(kernel),
							    LLVMGlobalGetValueType(variable)),
					  err);
	}
	return rc < 0 ? rc : 0;
}

static LLVMOpcode opcode_of(LLVMValueRef value)
{
	if (LLVMIsAConstantExpr(value))
		return LLVMGetConstOpcode(value);
	return LLVMIsAInstruction(value) ? LLVMGetInstructionOpcode(value) : 0;
}

int replay_arrays_origin(const struct replay_arrays *arrays, LLVMValueRef pointer,
			 unsigned access_bytes)
{
	unsigned element_bytes = access_bytes;
	uintptr_t number;

	for (LLVMOpcode opcode = opcode_of(pointer);
	     opcode == LLVMGetElementPtr || opcode == LLVMBitCast || opcode == LLVMAddrSpaceCast;
	     opcode = opcode_of(pointer)) {
		if (opcode == LLVMGetElementPtr && LLVMIsAInstruction(pointer))
			element_bytes = LLVMABISizeOfType(module_layout(arrays->kernel),
							  LLVMGetGEPSourceElementType(pointer));
		pointer = LLVMGetOperand(pointer, 0);
	}
	number = (uintptr_t)map_get(&arrays->by_value, (uintptr_t)pointer);
	if (number && !arrays->trace->arrays[number - 1].element_bytes)
		arrays->trace->arrays[number - 1].element_bytes = element_bytes;
	if (number)
		return (int)number - 1;
	if (module_space(pointer) == MODULE_SPACE_LOCAL)
		return LOCAL_ANY_ARRAY;
	return module_space(pointer) == MODULE_SPACE_GENERIC ? LOCAL_PERHAPS : LOCAL_NEVER;
}

void replay_arrays_place(struct replay_arrays *arrays)
{
	const struct map_slot *slot;
	size_t cursor = 0;

	while ((slot = map_next(&arrays->by_value, &cursor))) {
		LLVMValueRef value = (LLVMValueRef)slot->key;
		unsigned number = (uintptr_t)slot->value - 1;

		LLVMReplaceAllUsesWith(
			value, module_pointer((uintptr_t)local_start(number), LLVMTypeOf(value)));
		/* An argument that is only ever reached through a variable pointer. */
		if (!arrays->trace->arrays[number].element_bytes)
			arrays->trace->arrays[number].element_bytes = sizeof(float);
	}
	map_clear(&arrays->by_value, NULL);
}

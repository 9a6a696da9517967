#include "usage/banks/replay/signature.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

/* More than anyone types; --arg takes a file for the rest. */
enum { LISTED_FIELDS = 4096 };

static LLVMValueRef noted(LLVMValueRef kernel, const char *name, unsigned index)
{
	LLVMValueRef node = module_metadata(kernel, name);
	unsigned count = node ? LLVMGetMDNodeNumOperands(node) : 0;
	LLVMValueRef *operands = memory_alloc(count + 1, sizeof(*operands));
	LLVMValueRef operand = NULL;

	if (index < count) {
		LLVMGetMDNodeOperands(node, operands);
		operand = operands[index];
	}
	free(operands);
	return operand;
}

static char *noted_text(LLVMValueRef kernel, const char *name, unsigned index)
{
	LLVMValueRef operand = noted(kernel, name, index);
	unsigned length = 0;
	const char *text = operand ? LLVMGetMDString(operand, &length) : "";

	return text_format("%.*s", (int)length, text);
}

static void list_fields(LLVMTargetDataRef layout, LLVMTypeRef type, uint32_t offset_bytes,
			struct bank_parameter *parameter)
{
	LLVMTypeKind kind = LLVMGetTypeKind(type);

	if (kind == LLVMStructTypeKind) {
		for (unsigned i = 0; i < LLVMCountStructElementTypes(type); i++)
			list_fields(layout, LLVMStructGetTypeAtIndex(type, i),
				    offset_bytes + LLVMOffsetOfElement(layout, type, i), parameter);
	} else if (kind == LLVMArrayTypeKind || kind == LLVMVectorTypeKind) {
		LLVMTypeRef element = LLVMGetElementType(type);
		unsigned count = kind == LLVMArrayTypeKind ? LLVMGetArrayLength(type) :
							     LLVMGetVectorSize(type);

		for (unsigned i = 0; i < count && parameter->field_count < LISTED_FIELDS; i++)
			list_fields(layout, element,
				    offset_bytes + i * LLVMABISizeOfType(layout, element),
				    parameter);
	} else {
		*ARRAY_APPEND(parameter->fields, parameter->field_count) =
			(struct bank_field){ offset_bytes, LLVMABISizeOfType(layout, type),
					     kind != LLVMIntegerTypeKind &&
						     kind != LLVMPointerTypeKind };
	}
}

static void describe_parameter(LLVMValueRef kernel, unsigned index,
			       struct bank_parameter *parameter)
{
	LLVMValueRef value = LLVMGetParam(kernel, index);
	LLVMTypeRef type = module_copied_type(kernel, index);
	LLVMTypeKind kind = LLVMGetTypeKind(LLVMTypeOf(value));

	parameter->name = noted_text(kernel, "kernel_arg_name", index);
	parameter->type = noted_text(kernel, "kernel_arg_base_type", index);
	if (type || kind == LLVMIntegerTypeKind || kind == LLVMVectorTypeKind ||
	    kind == LLVMHalfTypeKind || kind == LLVMFloatTypeKind || kind == LLVMDoubleTypeKind) {
		type = type ? type : LLVMTypeOf(value);
		parameter->kind = BANK_PARAMETER_VALUE;
		parameter->size_bytes = LLVMABISizeOfType(module_layout(kernel), type);
		list_fields(module_layout(kernel), type, 0, parameter);
	} else if (kind != LLVMPointerTypeKind || !text_ends_with(parameter->type, "*")) {
		parameter->kind = BANK_PARAMETER_OPAQUE;
	} else {
		parameter->kind = module_space(value) == MODULE_SPACE_LOCAL ? BANK_PARAMETER_LOCAL :
									      BANK_PARAMETER_BUFFER;
	}
}

bool signature_describe(LLVMValueRef function, struct bank_signature *signature)
{
	if (LLVMIsDeclaration(function) ||
	    LLVMGetFunctionCallConv(function) != LLVMSPIRKERNELCallConv)
		return false;
	*signature = (struct bank_signature){ .name = text_copy(module_name(function)) };
	for (unsigned i = 0; i < 3; i++) {
		LLVMValueRef size = noted(function, "reqd_work_group_size", i);

		signature->required_group[i] = size ? LLVMConstIntGetZExtValue(size) : 0;
	}
	for (unsigned i = 0; i < LLVMCountParams(function); i++)
		describe_parameter(function, i,
				   ARRAY_APPEND(signature->parameters, signature->parameter_count));
	return true;
}

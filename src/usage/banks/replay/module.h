/* A program's bitcode, from loading it to running one of its kernels. */
#pragma once

#include <llvm-c/Core.h>
#include <llvm-c/Target.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

/* SPIR's numbers for OpenCL's address spaces. */
enum module_space {
	MODULE_SPACE_PRIVATE,
	MODULE_SPACE_GLOBAL,
	MODULE_SPACE_CONSTANT,
	MODULE_SPACE_LOCAL,
	MODULE_SPACE_GENERIC
};

#define MODULE_EACH_BLOCK(block, function)                                      \
	for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block; \
	     (block) = LLVMGetNextBasicBlock(block))

/* The body may erase the instruction, and does not meet what it puts before or just after it. */
#define MODULE_EACH_INSTRUCTION(instruction, block)                                \
	for (LLVMValueRef next_, (instruction) = LLVMGetFirstInstruction(block);   \
	     (instruction) && (next_ = LLVMGetNextInstruction(instruction), true); \
	     (instruction) = next_)

struct module_code {
	void (*entry)(void **arguments); /* each points to the argument's bytes */
	size_t stack_bytes;		 /* enough for one work-item */
};

/* From standard input. */
int module_load(LLVMModuleRef *module, struct error *err);

/* Drops the other kernels, inlines every call and takes variables out of memory. Nothing else is
 * optimised: that would merge and move accesses, and lose their lines. */
int module_flatten(LLVMValueRef kernel, struct error *err);

/* For the CPU that this runs on. The kernel must call nothing by name but LLVM's intrinsics. */
int module_compile(LLVMValueRef kernel, struct module_code *code, struct error *err);

const char *module_name(LLVMValueRef value);
enum module_space module_space(LLVMValueRef pointer);
LLVMTargetDataRef module_layout(LLVMValueRef function);

/* The attachment of that name, as a value whose operands can be read. NULL if there is none. */
LLVMValueRef module_metadata(LLVMValueRef global, const char *name);

/* The struct that a parameter passes by value, or NULL. */
LLVMTypeRef module_copied_type(LLVMValueRef function, unsigned parameter);

LLVMValueRef module_number(uint64_t value);

/* A pointer of that type to our own memory or code. */
LLVMValueRef module_pointer(uintptr_t address, LLVMTypeRef type);

/* The pointer, as one to `type` in the same address space. */
LLVMValueRef module_cast(LLVMBuilderRef builder, LLVMValueRef pointer, LLVMTypeRef type);

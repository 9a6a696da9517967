#include "usage/banks/replay/instrument.h"

#include <errno.h>
#include <llvm/Config/llvm-config.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "usage/banks/replay/arrays.h"
#include "usage/banks/replay/builtin.h"
#include "usage/banks/replay/components.h"
#include "usage/banks/replay/group.h"
#include "usage/banks/replay/local.h"
#include "usage/banks/replay/lockstep.h"
#include "usage/banks/replay/loops.h"

struct rewriter {
	struct replay_arrays arrays;
	struct replay_loops loops;
	LLVMBuilderRef builder; /* stands before the instruction at hand */
	LLVMTargetDataRef layout;
	LLVMValueRef values; /* a struct builtin_values on the kernel's stack */
};

/* New text, or NULL for the main source. */
static char *file_of(LLVMValueRef instruction)
{
	unsigned length = 0;
	const char *name = LLVMGetDebugLocFilename(instruction, &length);
	char *file = length ? text_format("%.*s", (int)length, name) : NULL;

	if (!text_equal(file, BANK_MAIN_SOURCE))
		return file;
	free(file);
	return NULL;
}

static unsigned main_line_of(LLVMValueRef instruction)
{
	char *file = file_of(instruction);
	unsigned line = file ? 0 : LLVMGetDebugLocLine(instruction);

	free(file);
	return line;
}

/* Returns LOCAL_NO_SITE if the pointer can't be a local one. Other memory may fault, and for that
 * the line is left where the message will find it. */
static uint32_t add_site(struct rewriter *rewriter, LLVMValueRef instruction,
			 const struct builtin_access *access)
{
	LLVMValueRef pointer = LLVMGetOperand(instruction, access->argument);
	int origin = replay_arrays_origin(&rewriter->arrays, pointer, access->bytes);

	if ((origin == LOCAL_NEVER || origin == LOCAL_PERHAPS) && !LLVMIsAAllocaInst(pointer))
		LLVMBuildStore(rewriter->builder, module_number(main_line_of(instruction)),
			       module_pointer((uintptr_t)&group_position.line,
					      LLVMPointerType(LLVMInt64Type(), 0)));
	if (origin == LOCAL_NEVER || !access->bytes)
		return LOCAL_NO_SITE;
	return local_add_site(&(struct bank_site){ .file = file_of(instruction),
						   .line = LLVMGetDebugLocLine(instruction),
						   .column = LLVMGetDebugLocColumn(instruction),
						   .op = access->op,
						   .bytes = access->bytes,
						   .is_async_copy = access->is_async_copy },
			      origin);
}

/* Calls a function of ours that takes two words and the loops' turn. */
static LLVMValueRef call_host(struct rewriter *rewriter, uintptr_t function, LLVMTypeRef result,
			      uintptr_t first, LLVMValueRef pointer)
{
	LLVMBuilderRef builder = rewriter->builder;
	LLVMTypeRef words[] = { LLVMInt64Type(), LLVMInt64Type(), LLVMInt64Type() };
	LLVMTypeRef type = LLVMFunctionType(result, words, ARRAY_LENGTH(words), false);
	LLVMValueRef arguments[] = {
		module_number(first), LLVMBuildPtrToInt(builder, pointer, LLVMInt64Type(), ""),
		replay_loops_turn(&rewriter->loops, builder, LLVMGetInsertBlock(builder))
	};

	return LLVMBuildCall2(builder, type, module_pointer(function, LLVMPointerType(type, 0)),
			      arguments, ARRAY_LENGTH(arguments), "");
}

static void watch(struct rewriter *rewriter, LLVMValueRef instruction, unsigned operand,
		  enum bank_op op, unsigned bytes)
{
	uint32_t site = add_site(rewriter, instruction,
				 &(struct builtin_access){ operand, op, bytes, false });
	LLVMValueRef pointer = LLVMGetOperand(instruction, operand);
	LLVMValueRef allowed;

	if (site == LOCAL_NO_SITE)
		return;
	allowed = call_host(rewriter, (uintptr_t)local_touch, LLVMInt64Type(), site, pointer);
	LLVMSetOperand(instruction, operand,
		       LLVMBuildIntToPtr(rewriter->builder, allowed, LLVMTypeOf(pointer), ""));
}

static void watch_plain(struct rewriter *rewriter, LLVMValueRef instruction, bool is_store)
{
	LLVMTypeRef type = LLVMTypeOf(is_store ? LLVMGetOperand(instruction, 0) : instruction);

	/* Kernels cast pointers freely, and the CPU's aligned vector moves would fault. */
	if (LLVMGetOrdering(instruction) == LLVMAtomicOrderingNotAtomic)
		LLVMSetAlignment(instruction, 1);
	watch(rewriter, instruction, is_store, is_store ? BANK_STORE : BANK_LOAD,
	      LLVMStoreSizeOfType(rewriter->layout, type));
}

/* Structs are assigned and cleared by these. */
static int watch_block(struct rewriter *rewriter, LLVMValueRef call, struct error *err)
{
	LLVMValueRef size = LLVMGetOperand(call, 2);

	if (!LLVMIsAConstantInt(size) || LLVMConstIntGetZExtValue(size) > BANK_LIMIT_ARRAY_BYTES)
		return error_set(err, ENOTSUP,
				 "it calls memcpy or memset with a varying or huge size");
	if (!LLVMIsAMemSetInst(call))
		watch(rewriter, call, 1, BANK_LOAD, LLVMConstIntGetZExtValue(size));
	watch(rewriter, call, 0, BANK_STORE, LLVMConstIntGetZExtValue(size));
	return 0;
}

/* In OpenCL, dividing by zero or the least integer by -1 gives some value. The CPU would trap. */
static void guard_division(LLVMBuilderRef builder, LLVMValueRef division, bool is_signed)
{
	LLVMValueRef dividend = LLVMGetOperand(division, 0);
	LLVMValueRef divisor = LLVMGetOperand(division, 1);
	LLVMTypeRef type = LLVMTypeOf(divisor);
	LLVMValueRef traps = LLVMBuildIsNull(builder, divisor, "");

	if (is_signed) {
		LLVMValueRef is_least_or_zero =
			LLVMBuildIsNull(builder, LLVMBuildAdd(builder, dividend, dividend, ""), "");
		LLVMValueRef negates =
			LLVMBuildICmp(builder, LLVMIntEQ, divisor, LLVMConstAllOnes(type), "");

		traps = LLVMBuildOr(builder, traps,
				    LLVMBuildAnd(builder, is_least_or_zero, negates, ""), "");
	}
	LLVMSetOperand(division, 1,
		       LLVMBuildSelect(builder, traps,
				       LLVMBuildNeg(builder, LLVMConstAllOnes(type), ""), divisor,
				       ""));
}

/* Since LLVM 17 an event has a type that no CPU can hold. Copies end at once here, so it needs
 * none. */
static bool is_handle(LLVMValueRef value)
{
#if LLVM_VERSION_MAJOR >= 17
	return LLVMGetTypeKind(LLVMTypeOf(value)) == LLVMTargetExtTypeKind;
#else
	(void)value;
	return false;
#endif
}

static struct builtin_type describe_type(const struct rewriter *rewriter, LLVMValueRef value)
{
	LLVMTypeRef type = LLVMTypeOf(value);
	struct builtin_type described = { .count = 1 };
	LLVMTypeKind kind;

	if (LLVMGetTypeKind(type) == LLVMVectorTypeKind) {
		described.count = LLVMGetVectorSize(type);
		type = LLVMGetElementType(type);
	}
	kind = LLVMGetTypeKind(type);
	described.is_real =
		kind == LLVMHalfTypeKind || kind == LLVMFloatTypeKind || kind == LLVMDoubleTypeKind;
	described.is_local_pointer =
		kind == LLVMPointerTypeKind && module_space(value) == MODULE_SPACE_LOCAL;
	described.bytes = LLVMTypeIsSized(type) && !is_handle(value) ?
				  LLVMStoreSizeOfType(rewriter->layout, type) :
				  0;
	return described;
}

static LLVMValueRef value_slot(struct rewriter *rewriter, size_t offset_bytes, LLVMValueRef like)
{
	LLVMValueRef offset = module_number(offset_bytes);
	LLVMValueRef bytes = module_cast(rewriter->builder, rewriter->values, LLVMInt8Type());

	return module_cast(rewriter->builder,
			   LLVMBuildGEP2(rewriter->builder, LLVMInt8Type(), bytes, &offset, 1, ""),
			   LLVMTypeOf(like));
}

static void replace(LLVMValueRef instruction, LLVMValueRef value)
{
	if (LLVMGetFirstUse(instruction))
		LLVMReplaceAllUsesWith(instruction,
				       value ? value : LLVMConstNull(LLVMTypeOf(instruction)));
	LLVMInstructionEraseFromParent(instruction);
}

static void call_builtin(struct rewriter *rewriter, LLVMValueRef instruction,
			 struct builtin_call *call)
{
	LLVMValueRef result = NULL;

	for (unsigned i = 0; i < call->access_count; i++)
		call->sites[i] = add_site(rewriter, instruction, &call->accesses[i]);
	for (unsigned i = 0; i < call->argument_count; i++) {
		LLVMValueRef argument = LLVMGetOperand(instruction, i);

		if (call->arguments[i].bytes)
			LLVMBuildStore(rewriter->builder, argument,
				       value_slot(rewriter,
						  offsetof(struct builtin_values, arguments) +
							  i * sizeof(union builtin_value),
						  argument));
	}
	call_host(rewriter, (uintptr_t)call->run, LLVMVoidType(), (uintptr_t)call,
		  rewriter->values);
	if (call->result.bytes)
		result = LLVMBuildLoad2(
			rewriter->builder, LLVMTypeOf(instruction),
			value_slot(rewriter, offsetof(struct builtin_values, result), instruction),
			"");
	replace(instruction, result);
}

/* The inner loop of most kernels, so it is worth an instruction. */
static void multiply_and_add(struct rewriter *rewriter, LLVMValueRef call)
{
	static const char name[] = "llvm.fma";
	LLVMValueRef arguments[] = { LLVMGetOperand(call, 0), LLVMGetOperand(call, 1),
				     LLVMGetOperand(call, 2) };
	LLVMTypeRef type = LLVMTypeOf(call);
	LLVMValueRef fused =
		LLVMGetIntrinsicDeclaration(LLVMGetGlobalParent(rewriter->arrays.kernel),
					    LLVMLookupIntrinsicID(name, strlen(name)), &type, 1);

	replace(call, LLVMBuildCall2(rewriter->builder, LLVMGlobalGetValueType(fused), fused,
				     arguments, 3, ""));
}

static int rewrite_builtin(struct rewriter *rewriter, LLVMValueRef instruction, const char *symbol,
			   struct error *err)
{
	/* The compiled code points to it, so it lives as long as the process. */
	struct builtin_call *call = memory_alloc(1, sizeof(*call));

	call->argument_count = LLVMGetNumArgOperands(instruction);
	call->result = describe_type(rewriter, instruction);
	for (unsigned i = 0; i < call->argument_count && i < BUILTIN_ARGUMENTS; i++)
		call->arguments[i] = describe_type(rewriter, LLVMGetOperand(instruction, i));
	if (!builtin_find(call, symbol))
		return error_set(err, ENOTSUP, "it calls %s, which replay does not provide",
				 call->name);
	if (text_equal(call->name, "mad") || text_equal(call->name, "fma"))
		multiply_and_add(rewriter, instruction);
	else
		call_builtin(rewriter, instruction, call);
	return 0;
}

static int rewrite_call(struct rewriter *rewriter, LLVMValueRef call, struct error *err)
{
	LLVMValueRef callee = LLVMGetCalledValue(call);

	if (LLVMIsAInlineAsm(callee))
		return error_set(err, ENOTSUP, "it holds inline assembly");
	if (!LLVMIsAFunction(callee))
		return error_set(err, ENOTSUP, "it calls a block or a function pointer");
	if (!LLVMIsDeclaration(callee))
		return error_set(err, ENOTSUP, "it calls %s, which is recursive",
				 module_name(callee));
	if (LLVMIsAMemIntrinsic(call))
		return watch_block(rewriter, call, err);
	if (text_equal(module_name(callee), "printf"))
		replace(call, NULL);
	else if (!LLVMGetIntrinsicID(callee))
		return rewrite_builtin(rewriter, call, module_name(callee), err);
	return 0;
}

static int rewrite(struct rewriter *rewriter, LLVMValueRef instruction, struct error *err)
{
	LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);

	LLVMPositionBuilderBefore(rewriter->builder, instruction);
	if (opcode == LLVMCall)
		return rewrite_call(rewriter, instruction, err);
	if (is_handle(opcode == LLVMStore ? LLVMGetOperand(instruction, 0) : instruction))
		replace(instruction, NULL);
	else if (opcode == LLVMLoad || opcode == LLVMStore)
		watch_plain(rewriter, instruction, opcode == LLVMStore);
	else if (opcode == LLVMAtomicRMW || opcode == LLVMAtomicCmpXchg)
		watch(rewriter, instruction, 0, BANK_ATOMIC,
		      LLVMStoreSizeOfType(rewriter->layout,
					  LLVMTypeOf(LLVMGetOperand(instruction, 1))));
	else if (opcode == LLVMSDiv || opcode == LLVMSRem || opcode == LLVMUDiv ||
		 opcode == LLVMURem)
		guard_division(rewriter->builder, instruction,
			       opcode == LLVMSDiv || opcode == LLVMSRem);
	return 0;
}

int instrument_kernel(LLVMValueRef kernel, const struct bank_signature *signature,
		      struct bank_trace *trace, struct error *err)
{
	struct rewriter rewriter = { .arrays = { kernel, trace, { 0 } },
				     .layout = module_layout(kernel) };
	int rc = replay_arrays_find(&rewriter.arrays, signature, err);

	if (rc < 0)
		return rc;
	components_narrow(kernel);
	replay_loops_count_turns(&rewriter.loops, kernel);
	rewriter.builder = LLVMCreateBuilder();
	LLVMPositionBuilderBefore(rewriter.builder,
				  LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(kernel)));
	rewriter.values = LLVMBuildAlloca(
		rewriter.builder, LLVMArrayType(LLVMInt8Type(), sizeof(struct builtin_values)), "");
	LLVMSetAlignment(rewriter.values, _Alignof(struct builtin_values));
	MODULE_EACH_BLOCK (block, kernel) {
		MODULE_EACH_INSTRUCTION (instruction, block) {
			rc = rewrite(&rewriter, instruction, err);
			if (rc < 0 && main_line_of(instruction))
				error_format(err, "%s (line %u)", err->message,
					     main_line_of(instruction));
			if (rc < 0)
				goto out;
		}
	}
	lockstep_add(kernel);
out:
	replay_arrays_place(&rewriter.arrays);
	replay_loops_release(&rewriter.loops);
	LLVMDisposeBuilder(rewriter.builder);
	return rc;
}

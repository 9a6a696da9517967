/* hwassay-replay: see usage/banks/replay_format.h. */
#include <errno.h>
#include <llvm-c/ErrorHandling.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/units.h"
#include "usage/banks/replay/instrument.h"
#include "usage/banks/replay/launch.h"
#include "usage/banks/replay/local.h"
#include "usage/banks/replay/signature.h"

static struct bank_replay answer;

/* LLVM's destructors would only take time. */
static _Noreturn void finish(int status)
{
	answer.status = status;
	bank_replay_write(&answer, stdout);
	_exit(fflush(stdout) == 0 ? 0 : 1);
}

static void finish_out_of_memory(void)
{
	finish(error_set(&answer.err, ENOMEM,
			 "its replay needs more than the limit of %s of memory",
			 unit_format(BANK_LIMIT_REPLAY_BYTES, UNIT_CAPACITY).text));
}

static void finish_for_llvm(const char *reason)
{
	finish(error_set(&answer.err, ENOTSUP, "LLVM cannot compile it for this CPU: %s", reason));
}

static int list_kernels(LLVMModuleRef module)
{
	struct bank_signature signature;

	for (LLVMValueRef function = LLVMGetFirstFunction(module); function;
	     function = LLVMGetNextFunction(function))
		if (signature_describe(function, &signature))
			*ARRAY_APPEND(answer.kernels, answer.kernel_count) = signature;
	return 0;
}

static int prepare(LLVMValueRef kernel, const struct bank_signature *signature, struct error *err)
{
	int rc = module_flatten(kernel, err);

	if (rc == 0)
		rc = local_open(&answer, err);
	if (rc == 0)
		rc = instrument_kernel(kernel, signature, &answer.trace, err);
	for (size_t i = 0; i < signature->parameter_count; i++)
		if (signature->parameters[i].kind == BANK_PARAMETER_OPAQUE)
			rc = error_set(
				err, ENOTSUP,
				"its argument %s is of type %s, which replay does not provide",
				signature->parameters[i].name, signature->parameters[i].type);
	/* Whatever else it does, a kernel without local memory has no conflicts. */
	return rc == -ENOTSUP && !answer.trace.array_count ? 0 : rc;
}

static int replay(LLVMModuleRef module, char **words, struct error *err)
{
	static struct bank_signature signature;
	LLVMValueRef kernel = LLVMGetNamedFunction(module, words[0]);
	struct module_code code;
	struct replay_launch launch = { &code, &signature,
					.sampled_groups = strtoull(words[1], NULL, 10) };
	int rc;

	if (!kernel || !signature_describe(kernel, &signature))
		return error_set(err, EINVAL,
				 "clang finds no such kernel in the source; does it depend on a "
				 "driver's macros?");
	rc = prepare(kernel, &signature, err);
	if (rc < 0 || !answer.trace.site_count)
		return rc;
	rc = module_compile(kernel, &code, err);
	for (words += 2; rc == 0 && words[0] && words[1]; words += 2) {
		launch.fd = (int)strtol(words[0], NULL, 10);
		launch.weight = strtod(words[1], NULL);
		rc = replay_launch(&launch, &answer.totals, err);
	}
	return rc;
}

int main(int argc, char **argv)
{
	LLVMModuleRef module;
	int rc;

	if (isatty(STDIN_FILENO) || argc == 2) {
		fputs("This is a part of 'hwassay banks', which starts it.\n", stderr);
		return 2;
	}
	memory_on_exhaustion(finish_out_of_memory);
	LLVMInstallFatalErrorHandler(finish_for_llvm);
	rc = module_load(&module, &answer.err);
	if (rc == 0)
		rc = argc == 1 ? list_kernels(module) : replay(module, argv + 1, &answer.err);
	finish(rc);
}

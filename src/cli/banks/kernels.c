/* hwassay banks on a program or a file of kernels. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/banks/banks.h"
#include "usage/banks/kernels/analysis.h"
#include "usage/banks/kernels/captured.h"
#include "usage/banks/kernels/given.h"

/* Its rules are all measured. */
#define DEFAULT_ARCHITECTURE "hopper"

static int check_patch_path(const struct banks_options *options, struct error *err)
{
	const char *path = options->patch_path;
	char *target = realpath(path, NULL);
	char *source = options->index.expressions.count ?
			       realpath(options->index.expressions.items[0], NULL) :
			       NULL;
	bool is_source = text_ends_with(path, ".cl") || (target && text_equal(target, source));

	free(target);
	free(source);
	if (is_source)
		return error_set(err, EINVAL,
				 "--patch names the diff to write, such as fix.diff, and would "
				 "overwrite the source %s",
				 path);
	return file_check_replaceable(path, err);
}

static int capture(struct invocation *call, const struct banks_options *options,
		   struct bank_kernels *kernels, struct error *err)
{
	struct bank_capture_request request = { call->program_path, call->program, options->kernel,
						options->sampled_launches };
	struct process_end end = { 0 };
	int rc = bank_capture(&request, &end, kernels, err);

	call->status = end.status;
	if (rc == 0 && !kernels->count)
		document_add_remark(call->document, FINDING_WARNING, "no-launches",
				    "The program launched no OpenCL kernel%s%s. CUDA and HIP "
				    "kernels are not captured: give their "
				    "indices as expressions.",
				    options->kernel ? " named " : "",
				    options->kernel ? options->kernel : "");
	return rc;
}

static int describe(const struct banks_options *options, struct bank_replayer *replayer,
		    struct bank_kernels *kernels, struct error *err)
{
	struct bank_given given = { options->index.expressions.items[0],
				    options->kernel,
				    options->standard,
				    .arguments = options->arguments,
				    .definitions = options->index.definitions,
				    .include_folders = options->include_folders };

	memcpy(given.group, options->index.group, sizeof(given.group));
	memcpy(given.global, options->global, sizeof(given.global));
	return bank_given_kernel(&given, replayer, kernels, err);
}

static const char *default_architecture(struct document *document,
					const struct bank_kernels *kernels)
{
	for (size_t i = 0; i < kernels->count; i++)
		if (kernels->items[i].device && bank_architecture_find(kernels->items[i].device))
			return kernels->items[i].device;
	document_add_remark(document, FINDING_NOTE, "architecture-assumed",
			    "No GPU was named, so these are the passes on " DEFAULT_ARCHITECTURE
			    ". Name yours with --arch.");
	return DEFAULT_ARCHITECTURE;
}

static int save_patch(struct document *document, const char *path, const char *diff,
		      struct error *err)
{
	if (!diff)
		document_add_remark(document, FINDING_NOTE, "no-patch",
				    "There is no verified fix, so %s is empty.", path);
	return file_replace(path, diff ? diff : "", diff ? strlen(diff) : 0, err);
}

int banks_run_kernels(struct invocation *call, const struct banks_options *options,
		      struct error *err)
{
	struct bank_replayer replayer = { options->sampled_groups,
					  .timeout_seconds = options->timeout_seconds };
	const struct bank_architecture **chosen = NULL;
	struct bank_kernels kernels = { 0 };
	struct bank_analysis analysis = { &replayer, &kernels,
					  .fails_with_kernel = !call->program };
	int rc = bank_replayer_open(&replayer, err);

	if (rc == 0 && options->patch_path)
		rc = check_patch_path(options, err);
	if (rc == 0 && options->architectures)
		rc = bank_architectures_choose(options->architectures, &chosen, err);
	if (rc == 0)
		rc = call->program ? capture(call, options, &kernels, err) :
				     describe(options, &replayer, &kernels, err);
	if (rc == 0 && !chosen)
		rc = bank_architectures_choose(
			bank_architecture_find(default_architecture(call->document, &kernels))->id,
			&chosen, err);
	analysis.chosen = chosen;
	if (rc == 0)
		rc = bank_analyse(call->document, &analysis, err);
	if (rc == 0 && options->patch_path)
		rc = save_patch(call->document, options->patch_path, analysis.diff, err);
	free(analysis.diff);
	free(chosen);
	bank_kernels_release(&kernels);
	bank_replayer_close(&replayer);
	return rc;
}

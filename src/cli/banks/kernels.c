/* hwassay banks on a program or a file of kernels. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "assay/gpu.h"
#include "base/seal.h"
#include "base/text.h"
#include "cli/banks/banks.h"
#include "usage/banks/kernels/analysis.h"
#include "usage/banks/kernels/captured.h"
#include "usage/banks/kernels/given.h"
#include "usage/gpu/accesses.h"

/* Its rules are all measured. */
#define DEFAULT_ARCHITECTURE "hopper"

static int claim_patch(const struct invocation *call, const char *path, struct destination **patch,
		       struct error *err)
{
	const struct destination_rules rules = { .is_ours = seal_is_intact,
						 .force = call->output.force };

	if (text_ends_with(path, ".cl"))
		return error_set(err, EINVAL,
				 "--patch names the diff to write, such as fix.diff, and would "
				 "overwrite the source %s",
				 path);
	return destination_claim(path, &rules, patch, err);
}

/* CUDA's kernels are counted as they run, and OpenCL's are saved for replay. */
static int capture(struct invocation *call, const struct banks_options *options, bool watches_cuda,
		   struct bank_kernels *kernels, size_t *cuda_kernels, struct error *err)
{
	struct bank_capture_request request = { call->program_path, call->program, options->kernel,
						options->sampled_launches, NULL };
	struct symbols *symbols = symbols_new();
	struct gpu_capture *cuda = NULL;
	struct process_end end = { 0 };
	struct run_observer observer;
	int rc = watches_cuda ? gpu_capture_open(call->program_path,
						 count_budget_seconds(&options->budget), symbols,
						 &cuda, err) :
				0;

	observer = gpu_capture_observer(cuda);
	request.gpu_observer = cuda ? &observer : NULL;
	if (rc == 0)
		rc = bank_capture(&request, &end, kernels, err);
	call->status = end.status;
	if (rc == 0 && cuda && !kernels->count && gpu_watch_resolve(cuda, call->document))
		*cuda_kernels = gpu_tabulate_accesses(gpu_capture_recording(cuda), options->kernel,
						      call->document);
	if (rc == 0 && !kernels->count && !*cuda_kernels)
		document_add_remark(call->document, FINDING_WARNING, "no-launches",
				    "The program launched no OpenCL%s kernel%s%s. HIP's are not "
				    "captured: give their indices as expressions.",
				    cuda ? " or CUDA" : "", options->kernel ? " named " : "",
				    options->kernel ? options->kernel : "");
	gpu_capture_close(cuda);
	symbols_free(symbols);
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

/* patch and git apply pass over the seal, as over any text after the last hunk. */
static int save_patch(struct document *document, const char *path, struct destination *patch,
		      const char *diff, struct error *err)
{
	char *text = diff ? seal_text(diff) : text_copy("");
	int rc = destination_write(patch, text, strlen(text), err);

	if (!diff)
		document_add_remark(document, FINDING_NOTE, "no-patch",
				    "There is no verified fix, so %s is empty.", path);
	free(text);
	return rc;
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
	struct destination *patch = NULL;
	bool watches_cuda = call->program && gpu_capture_is_possible();
	struct error replay_obstacle;
	int replay_rc = bank_replayer_open(&replayer, &replay_obstacle);
	size_t cuda_kernels = 0;
	int rc = 0;

	if (replay_rc < 0 && !watches_cuda)
		rc = error_set(err, -replay_rc, "%s", replay_obstacle.message);
	if (rc == 0 && options->patch_path)
		rc = claim_patch(call, options->patch_path, &patch, err);
	if (rc == 0 && options->architectures)
		rc = bank_architectures_choose(options->architectures, &chosen, err);
	if (rc == 0)
		rc = call->program ?
			     capture(call, options, watches_cuda, &kernels, &cuda_kernels, err) :
			     describe(options, &replayer, &kernels, err);
	if (rc == 0 && replay_rc < 0 && kernels.count)
		rc = error_set(err, -replay_rc, "%s", replay_obstacle.message);
	if (rc == 0 && !chosen && !cuda_kernels)
		rc = bank_architectures_choose(
			bank_architecture_find(default_architecture(call->document, &kernels))->id,
			&chosen, err);
	analysis.chosen = chosen;
	if (rc == 0 && !cuda_kernels)
		rc = bank_analyse(call->document, &analysis, err);
	if (rc == 0 && options->patch_path)
		rc = save_patch(call->document, options->patch_path, patch, analysis.diff, err);
	destination_release(patch);
	free(analysis.diff);
	free(chosen);
	bank_kernels_release(&kernels);
	bank_replayer_close(&replayer);
	return rc;
}

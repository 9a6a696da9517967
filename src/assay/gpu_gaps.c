#include "assay/gpu_gaps.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

#define NOTABLE_PAUSE_SHARE 0.01
#define NOTABLE_GAP_SHARE 0.05

#define INSTALL_TOOLS "Install NVIDIA's own packages: " CUDA_TOOLS_REMEDY
#define WITHOUT_GRAPHS                                                                      \
	"Kernels in CUDA graphs can't be counted, so run it once without graphs. For JAX, " \
	"set XLA_FLAGS=--xla_gpu_enable_command_buffer=, with nothing after the last sign."
#define WHAT_REMAINS "Times remain, and the FLOPs of library calls."

/* Takes over `message`. */
static void warn(struct document *document, const char *id, char *message, const char *remedy)
{
	document_add_finding(document, &(struct finding){ .id = id,
							  .level = FINDING_WARNING,
							  .message = message,
							  .remedy = remedy });
	free(message);
}

const char *gpu_gaps_why_no_counting(const struct gpu_capture *capture)
{
	if (gpu_capture_tools(capture)->cupti_miscounts)
		return "this CUPTI miscounts";
	if (!(gpu_capture_budget_seconds(capture) > 0))
		return "--count-budget is 0";
	return gpu_capture_recording(capture)->problems[CUDA_PROBLEM_NO_COUNTS].cause ?
		       "counting was refused" :
		       NULL;
}

static const char *remedy_for(const char *cause)
{
	if (strstr(cause, "PRIVILEGES"))
		return "An administrator can allow it with the nvidia module's option "
		       "NVreg_RestrictProfilingToAdminUsers=0.";
	if (strstr(cause, "SUBSCRIBERS"))
		return "Run the program without the other profiler.";
	return strstr(cause, "older than") ? NULL : INSTALL_TOOLS;
}

static void report_problems(const struct gpu_capture *capture, struct document *document)
{
	const struct gpu_recording *recording = gpu_capture_recording(capture);
	const struct gpu_problem *no_times = &recording->problems[CUDA_PROBLEM_NO_TIMES];
	const struct gpu_problem *no_counts = &recording->problems[CUDA_PROBLEM_NO_COUNTS];
	const struct gpu_problem *yielded = &recording->problems[CUDA_PROBLEM_YIELDED];
	const struct cuda_tools *tools = gpu_capture_tools(capture);

	if (no_times->cause)
		warn(document, "gpu-not-watched",
		     text_format("The program used CUDA, but could not be watched: %s.",
				 no_times->cause),
		     remedy_for(no_times->cause));
	if (no_counts->cause)
		warn(document, "gpu-not-counted",
		     text_format("Counting was refused: %s. " WHAT_REMAINS, no_counts->cause),
		     remedy_for(no_counts->cause));
	if (tools->cupti_miscounts && recording->kernel_count)
		warn(document, "gpu-not-counted",
		     text_format(
			     "No kernel was counted, because the only CUPTI here is that of CUDA "
			     "13.0, which miscounts (%s). " WHAT_REMAINS,
			     tools->cupti),
		     INSTALL_TOOLS);
	if (yielded->cause)
		warn(document, "gpu-watch-ended",
		     text_format(
			     "The program uses CUPTI itself, which serves one client. So its work "
			     "on the GPU is missing %s on, after %s, and counts as idle time.",
			     yielded->cause, unit_format(yielded->seconds, UNIT_SECONDS).text),
		     "Turn the program's own profiler off for this run.");
}

static void report_absence(const struct gpu_recording *recording, struct document *document)
{
	const char *other_tool = getenv("CUDA_INJECTION64_PATH");

	if (recording->device_count || recording->problems[CUDA_PROBLEM_NO_TIMES].cause ||
	    recording->problems[CUDA_PROBLEM_YIELDED].cause)
		return;
	if (other_tool)
		warn(document, "gpu-not-watched",
		     text_format("CUDA_INJECTION64_PATH names another tool, %s, so no use of CUDA "
				 "was seen.",
				 other_tool),
		     "Unset it.");
	else
		document_add_remark(
			document, FINDING_NOTE, "gpu-unused",
			"The program was not seen to run anything on a GPU through CUDA.");
}

void gpu_gaps_report(const struct gpu_capture *capture, struct document *document)
{
	const struct gpu_recording *recording = gpu_capture_recording(capture);
	const struct gpu_account_result *account = gpu_account_result(recording->account);
	const struct cuda_tools *tools = gpu_capture_tools(capture);
	double paused = account->all.times.busy_seconds[GPU_PAUSE];

	report_problems(capture, document);
	report_absence(recording, document);
	if (tools->cupti)
		document_set_condition_int(document, "cupti_version", tools->cupti_version);
	if (recording->device_count && (recording->unfinished_processes || recording->lost_records))
		warn(document, "gpu-records-lost",
		     text_copy(
			     "The last launches may be missing: a process was killed, outlived the "
			     "program or ended while kernels ran, or TMPDIR was full."),
		     NULL);
	if (paused > NOTABLE_PAUSE_SHARE * account->seconds)
		document_add_remark(
			document, FINDING_NOTE, "gpu-counting-time",
			"Counting held the program up for %s. The GPU's times leave that out, "
			"but the host's and the program's own clocks don't.",
			unit_format(paused, UNIT_SECONDS).text);
}

static const char *remedy_for_no_flops(const struct gpu_judgement *judgement, const char *cause)
{
	double in_graphs = 0;

	if (strstr(cause, "nvdisasm"))
		return INSTALL_TOOLS;
	for (size_t i = 0; i < judgement->recording->variant_count; i++) {
		const struct gpu_variant *variant = judgement->recording->variants[i];

		if (variant->facts.in_graph && variant->work.no_flops)
			in_graphs += variant->timed_seconds;
	}
	return in_graphs > NOTABLE_GAP_SHARE * judgement->total.seconds ? WITHOUT_GRAPHS : NULL;
}

void gpu_gaps_report_coverage(const struct gpu_judgement *judgement, struct document *document)
{
	const struct gpu_sum *total = &judgement->total;
	const struct gpu_kernel_verdict *worst = NULL;
	double lacking = total->seconds - total->flops_seconds, most = 0;

	for (size_t i = 0; i < judgement->recording->kernel_count; i++) {
		const struct gpu_sum *sum = &judgement->kernels[i].sum;

		if (judgement->kernels[i].no_flops && sum->seconds - sum->flops_seconds > most) {
			most = sum->seconds - sum->flops_seconds;
			worst = &judgement->kernels[i];
		}
	}
	if (!worst || lacking <= NOTABLE_GAP_SHARE * total->seconds ||
	    document_has_finding(document, "gpu-not-counted"))
		return;
	warn(document, "gpu-flops-missing",
	     text_format("%s of the kernels' time has no FLOPs. The most is that of %s: %s.",
			 unit_format(lacking / total->seconds, UNIT_SHARE).text,
			 worst->kernel->name, worst->no_flops),
	     remedy_for_no_flops(judgement, worst->no_flops));
}

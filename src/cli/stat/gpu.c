#include "cli/stat/gpu.h"

#include <errno.h>

#include "assay/gpu.h"
#include "base/text.h"
#include "cli/second_run.h"

static bool asks_for_host_counts(const struct stat_options *options)
{
	const char *own = options->translator.own_option;

	return options->group_count || options->engine != ENGINE_EITHER ||
	       options->interval_seconds || options->repeats ||
	       (own && !text_equal(own, "native-time"));
}

int stat_gpu_check(const struct invocation *call, const struct stat_options *options,
		   struct error *err)
{
	enum device_kind kind = call->devices.kind;

	if (kind == DEVICE_CPU)
		return options->budget.given ?
			       error_set(err, EINVAL, "--count-budget needs -d gpu or -d all") :
			       0;
	if (kind == DEVICE_OPENCL)
		return error_set(err, EINVAL, "stat takes -d cpu, gpu or all");
	if (!call->program || options->counters_option || options->engine == ENGINE_PMU)
		return error_set(err, EINVAL,
				 "-d gpu and -d all watch a program that stat starts, without "
				 "hardware counters");
	if (kind == DEVICE_GPU && asks_for_host_counts(options))
		return error_set(err, EINVAL,
				 "-d gpu counts only kernels; for the host's counts and options, "
				 "use -d all");
	if (!cuda_driver_is_installed())
		return error_set(err, ENOTSUP,
				 "-d gpu and -d all watch CUDA programs, and NVIDIA's driver is "
				 "not installed");
	return 0;
}

int stat_gpu(struct invocation *call, const struct stat_options *options,
	     const struct process_spec *program, struct error *err)
{
	const struct gpu_watch_request request = {
		.program = program,
		.budget_seconds = count_budget_seconds(&options->budget),
		.runs_again = options->translator.count.native_time,
	};
	struct process_end end = { 0 };
	int rc = request.runs_again ? second_run_announce(call->program, 0, true, err) : 0;

	if (rc == 0)
		rc = gpu_watch(&request, call->document, &end, err);
	call->status = end.status;
	return rc;
}

int stat_gpu_and_host(struct invocation *call, const struct stat_options *options,
		      struct error *err)
{
	struct stat_translate_options translator = options->translator;
	struct symbols *symbols = symbols_new();
	struct gpu_capture *capture;
	struct run_observer observer;
	int rc = gpu_capture_open(call->program_path, count_budget_seconds(&options->budget),
				  symbols, &capture, err);

	if (rc == 0) {
		observer = gpu_capture_observer(capture);
		translator.count.gpu_observer = &observer;
		rc = stat_translate(call, &translator, err);
	}
	if (rc == 0)
		gpu_watch_conclude(capture, NULL, call->document);
	gpu_capture_close(capture);
	symbols_free(symbols);
	return rc;
}

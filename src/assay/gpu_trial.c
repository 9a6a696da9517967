#include "assay/gpu_trial.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "assay/gpu.h"
#include "base/memory.h"

#define THREADS 256
#define LAUNCHES 3
#define PATIENCE_SECONDS 60

#define KERNEL(name)                                                      \
	".visible .entry " name "(.param .u64 to, .param .u64 words) {\n" \
	".reg .u64 address; .reg .f32 value;\n"                           \
	"ld.param.u64 address, [to]; ld.global.f32 value, [address];\n"   \
	"fma.rn.f32 value, value, value, value; st.global.f32 [address], value; ret; }\n"

static const char ptx[] =
	".version 6.0\n.target sm_50\n.address_size 64\n" KERNEL("first") KERNEL("second");

/* A CUPTI that miscounts gets the first one right. */
static const char *const kernels[] = { "first", "second" };

/* All of the driver's functions return 0 for success. */
#define CALL(driver, name, types, ...) \
	(dlsym(driver, name) ? ((int(*) types)dlsym(driver, name))(__VA_ARGS__) : -1)

static int launch_kernels(void *driver)
{
	uint64_t buffer, words = THREADS;
	void *context, *module, *function;
	int status =
		CALL(driver, "cuInit", (unsigned), 0)					      ?:
			CALL(driver, "cuDevicePrimaryCtxRetain", (void **, int), &context, 0) ?:
			CALL(driver, "cuCtxSetCurrent", (void *), context)		      ?:
			CALL(driver, "cuMemAlloc_v2", (uint64_t *, size_t), &buffer, sizeof(float)) ?:
			CALL(driver, "cuModuleLoadData", (void **, const void *), &module, ptx);

	for (size_t i = 0; !status && i < LAUNCHES * ARRAY_LENGTH(kernels); i++)
		status =
			CALL(driver, "cuModuleGetFunction", (void **, void *, const char *), &function, module, kernels[i / LAUNCHES]) ?:
				CALL(driver, "cuLaunchKernel",
				     (void *, int, int, int, int, int, int, int, void *, void **,
				      void **),
				     function, 1, 1, 1, THREADS, 1, 1, 0, NULL,
				     (void *[]){ &buffer, &words }, NULL);
	return status ?: CALL(driver, "cuCtxSynchronize", (void));
}

/* The child is the program. It must not run hwassay's exit handlers, so it ends by the collector's
 * _exit(), which writes the log out. */
static int execute(void *context, const char *path, char *const *argv)
{
	void *driver = dlopen("libcuda.so.1", RTLD_NOW);
	void *collector;
	bool has_failed;

	(void)context, (void)path, (void)argv;
	alarm(PATIENCE_SECONDS);
	has_failed = !driver || launch_kernels(driver);
	collector = dlopen(getenv("CUDA_INJECTION64_PATH"), RTLD_LAZY | RTLD_NOLOAD);
	if (collector)
		CALL(collector, "_exit", (int), has_failed);
	_exit(has_failed);
}

static int judge_counts(const struct gpu_recording *recording, struct error *err)
{
	for (size_t i = 0; i < recording->variant_count; i++)
		if (recording->variants[i]->work.no_counts)
			return error_set(err, ENOTSUP,
					 "a trial kernel was not counted: %s; " CUDA_TOOLS_REMEDY,
					 recording->variants[i]->work.no_counts);
	return 0;
}

static int judge_flops(const struct gpu_recording *recording, struct error *err)
{
	const struct gpu_work *work = &recording->variants[0]->work;

	if (work->no_flops)
		return error_set(err, ENOTSUP,
				 "a trial kernel has no FLOPs: %s; " CUDA_TOOLS_REMEDY,
				 work->no_flops);
	if (gpu_amounts_flops(&work->amounts) != 2 * THREADS)
		return error_set(err, ENOTSUP,
				 "a trial kernel's FLOPs are wrong; " CUDA_TOOLS_REMEDY);
	return 0;
}

/* Returns the first step that failed, or the one after the last. */
static enum gpu_trial_step judge(struct gpu_capture *capture, const struct process_end *end,
				 struct error *err)
{
	struct document *findings = document_new(NULL);
	const struct gpu_recording *recording = gpu_watch_resolve(capture, findings);
	const struct gpu_problem *problems = gpu_capture_recording(capture)->problems;

	document_free(findings);
	if (end->status) {
		error_format(err,
			     "a trial kernel did not run; see whether nvidia-smi lists a free GPU");
		return GPU_TRIAL_DRIVER;
	}
	if (!recording || recording->kernel_count != ARRAY_LENGTH(kernels)) {
		error_format(err, "%s; " CUDA_TOOLS_REMEDY,
			     problems[CUDA_PROBLEM_NO_TIMES].cause ?:
				     "the trial kernels were not seen");
		return GPU_TRIAL_TIMING;
	}
	if (problems[CUDA_PROBLEM_NO_COUNTS].cause) {
		error_format(err, "%s; see docs/cuda.md", problems[CUDA_PROBLEM_NO_COUNTS].cause);
		return GPU_TRIAL_COUNTING;
	}
	if (judge_counts(recording, err) < 0)
		return GPU_TRIAL_COUNTING;
	return GPU_TRIAL_DECODING + (judge_flops(recording, err) == 0);
}

static enum gpu_trial_step try_all(struct error *err)
{
	const struct process_spec program = { .path = "/proc/self/exe",
					      .argv = (char *const[]){ "hwassay", NULL },
					      .discard_output = true };
	enum gpu_trial_step failed = GPU_TRIAL_TIMING;
	struct run_observers observers = { 0 };
	struct gpu_capture *capture = NULL;
	struct symbols *symbols;
	struct process_end end;

	if (!cuda_driver_is_installed()) {
		error_format(err, "NVIDIA's driver (libcuda.so.1) is not installed; only CUDA "
				  "programs need it");
		return GPU_TRIAL_DRIVER;
	}
	symbols = symbols_new();
	if (gpu_capture_open(NULL, GPU_DEFAULT_BUDGET_SECONDS, symbols, &capture, err) == 0) {
		run_observers_add(&observers, gpu_capture_observer(capture));
		run_observers_add(&observers, (struct run_observer){ .execute = execute });
		if (run_program(&program, &observers, &end, err) == 0)
			failed = judge(capture, &end, err);
	}
	gpu_capture_close(capture);
	symbols_free(symbols);
	return failed;
}

int gpu_trial(enum gpu_trial_step step, struct error *err)
{
	static enum gpu_trial_step failed;
	static struct error cause;
	static bool has_run;

	if (!has_run)
		failed = try_all(&cause);
	has_run = true;
	if (step < failed)
		return 0;
	*err = cause;
	return -ENOTSUP;
}

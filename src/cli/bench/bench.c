/* hwassay bench: bandwidth, latency, arithmetic and clocks of CPUs and OpenCL devices. */
#include <errno.h>

#include "assay/devices.h"
#include "base/text.h"
#include "cli/bench/cpu.h"
#include "cli/command.h"
#include "cli/gpu.h"
#include "cli/option_value.h"
#include "limits/cpu/team.h"

enum {
	OPTION_SIZE = 's',
	OPTION_THREADS = 't',
	OPTION_CPUS = 'C',
	OPTION_PRECISION = 'p',
	OPTION_LIST = 'l',
	OPTION_ISA = 256,
	OPTION_STORES,
};

static error_t parse_size(const char *text, uint64_t *bytes)
{
	if (option_value_size("--size", text, bytes) != 0)
		return EINVAL;
	return *bytes ? 0 : command_bad_usage("--size must be above 0, and '%s' is not", text);
}

static error_t parse_bench(int key, char *arg, struct argp_state *state)
{
	struct bench_options *options = state->input;

	switch (key) {
	case OPTION_SIZE:
		return parse_size(arg, &options->size_bytes);
	case OPTION_THREADS:
		return option_value_count("--threads", arg, 1, TEAM_MOST_THREADS,
					  &options->threads);
	case OPTION_CPUS:
		options->cpus = arg;
		return 0;
	case OPTION_PRECISION:
		options->precision = arg;
		return 0;
	case OPTION_ISA:
		options->isa = arg;
		return 0;
	case OPTION_STORES:
		options->stores = arg;
		return 0;
	case OPTION_LIST:
		options->list = true;
		return 0;
	case ARGP_KEY_ARG:
		if (options->kernel)
			return ARGP_ERR_UNKNOWN;
		*(options->test ? &options->kernel : &options->test) = arg;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static int refuse_on_cpu(const char *test, struct error *err)
{
	const char *nearest = bench_cpu_nearest(test);

	if (bench_gpu_knows(test))
		return error_set(err, EINVAL, "only OpenCL devices have the test '%s'; add -d gpu",
				 test);
	if (nearest)
		return error_set(err, EINVAL, "unknown test '%s'; did you mean '%s'?", test,
				 nearest);
	return error_set(err, EINVAL, "unknown test '%.100s'; see 'hwassay bench --list'", test);
}

/* The first that was given of what only a CPU takes, or NULL. */
static const char *cpu_only_option(const struct bench_options *options)
{
	if (options->threads)
		return "--threads";
	if (options->cpus)
		return "--cpus";
	if (options->isa)
		return "--isa";
	if (options->stores)
		return "--stores";
	return options->list ? "--list" : NULL;
}

static int run_bench(struct invocation *call, void *input, struct error *err)
{
	const struct bench_options *options = input;
	const struct bench_gpu_options for_gpu = { options->test, options->precision,
						   options->size_bytes };
	bool with_cpu = device_choice_has_cpu(&call->devices);
	int rc = 0;

	if (!with_cpu && cpu_only_option(options))
		return error_set(err, EINVAL, "'%s' applies to CPUs, not to an OpenCL device",
				 cpu_only_option(options));
	if (!with_cpu && options->kernel)
		return error_set(err, EINVAL, "give an OpenCL device one test; '%s' is a second",
				 options->kernel);
	if (options->list) {
		bench_cpu_list(call->document);
		return 0;
	}
	document_set_title(call->document, "Limits of OpenCL devices");
	if (with_cpu && bench_cpu_knows(options->test))
		rc = bench_cpu(options, call->document, err);
	else if (call->devices.kind == DEVICE_ALL && bench_gpu_knows(options->test))
		document_add_remark(call->document, FINDING_NOTE, "gpu-only-test",
				    "Only OpenCL devices have the test '%s'.", options->test);
	else if (with_cpu)
		rc = refuse_on_cpu(options->test, err);
	if (rc == 0)
		devices_mention_passed_over(&call->devices, call->document);
	return rc < 0 ? rc : bench_gpu(call, &for_gpu, err);
}

static const struct argp_option bench_options[] = {
	{ "size", OPTION_SIZE, "SIZE", 0,
	  "Working set over all arrays and threads, as 1GB, 1.5GiB or 512k; of a curve, its "
	  "largest. The default is far beyond the caches",
	  0 },
	{ "threads", OPTION_THREADS, "N", 0, "Threads, a core each before any SMT sibling", 0 },
	{ "cpus", OPTION_CPUS, "LIST", 0,
	  "A thread on each of these CPUs: 0,2,4-7, or as LIKWID has it S0:0-3, E:N:4:1:2", 0 },
	{ "precision", OPTION_PRECISION, "TYPE", 0, "fp64 (the default) or fp32", 0 },
	{ "isa", OPTION_ISA, "NAME", 0,
	  "Race only this instruction set: scalar, sse2, avx, avx2, avx512 or neon", 0 },
	{ "stores", OPTION_STORES, "KIND", 0, "Race only ordinary or non-temporal (nt) stores", 0 },
	{ "list", OPTION_LIST, NULL, 0, "Describe the CPU's tests and kernels", 0 },
	{ 0 },
};

static const struct argp bench_argp = {
	.options = bench_options,
	.parser = parse_bench,
	.args_doc = "[TEST [KERNEL]]",
	.doc = "Measure what the hardware delivers, with no root and no counters.\v"
	       "Tests on a CPU:\n"
	       "  limits            peak FLOP/s and each level's bandwidth (the default)\n"
	       "  flops             peak FLOP/s by precision and width\n"
	       "  KERNEL            races one kernel's variants and names the winner\n"
	       "  stream            copy, scale, add and triad under STREAM's rules\n"
	       "  sweep [KERNEL]    bandwidth against working set\n"
	       "  scaling [KERNEL]  bandwidth against threads\n"
	       "  numa [KERNEL]     from each node's CPUs to each node's memory\n"
	       "  latency           load latency against working set, and the caches\n"
	       "  clock             how vector code moves the clock; kept for 'top'\n"
	       "Kernels: load, store, copy, scale, add, update, sum, dot, daxpy, triad,\n"
	       "  triad4, peakflops\n"
	       "Tests on an OpenCL device, all but the last by default: flops, integer,\n"
	       "  matrix, bandwidth, load, store, copy, triad, cache, local, latency,\n"
	       "  transfer, launch, units\n\n"
	       "Examples:\n"
	       "  hwassay bench\n"
	       "  hwassay bench triad --size 1GB --threads 2\n"
	       "  hwassay bench copy --isa avx2 --stores nt --cpus S0:0-3\n"
	       "  hwassay bench sweep -o sweep.html\n"
	       "  hwassay bench -d gpu",
};

const struct command bench_command = {
	.name = "bench",
	.summary = "Measure bandwidth, latency, FLOP/s and clocks",
	.flags = COMMAND_TAKES_DEVICE,
	.argp = &bench_argp,
	.options_bytes = sizeof(struct bench_options),
	.run = run_bench,
};

/* hwassay as likwid-bench: its options, its way of timing, its output and its exit status. */
#include <assert.h>
#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/compat/likwid_workgroup.h"
#include "cli/pinning.h"
#include "cli/terminal.h"
#include "config.h"
#include "hwassay.h"
#include "platform/host/cpu_expression.h"
#include "platform/timing/core_clock.h"

#define RULE "--------------------------------------------------------------------------------"
#define LINE_BYTES 64
#define LONGEST_SECONDS 86400

struct request {
	int action; /* the option that asks for something other than a run; 0 if none did */
	const char *kernel;
	struct likwid_workgroup *groups;
	size_t group_count;
	uint64_t iterations;
	double seconds;
};

static const char help[] =
	"Usage: hwassay as likwid-bench -t TEST -w WORKGROUP... [-i N | -s SECONDS]\n"
	"Run hwassay's kernels under likwid-bench's names, options and output.\n\n"
	"  -t TEST       the kernel\n"
	"  -w WORKGROUP  DOMAIN:SIZE[:THREADS[:CHUNK:STRIDE]][-STREAM:DOMAIN,...]; the\n"
	"                domain's first CPU first touches the arrays. Repeatable\n"
	"  -W WORKGROUP  the same, but each thread first touches its own part\n"
	"  -i N          passes by each thread\n"
	"  -s SECONDS    run for at least this long (1), and at least 10 passes\n"
	"  -a            list the kernels\n"
	"  -l TEST       describe one\n"
	"  -p            list the domains\n"
	"  -v, -h        the version; this help\n\n"
	"Examples:\n"
	"  hwassay as likwid-bench -t stream_mem_avx_fma -W N:1GB\n"
	"  hwassay as likwid-bench -t copy_avx -w S0:100MB:1-0:S0,1:S1\n";

static int take_option(int option, const char *typed, struct request *request, struct error *err)
{
	switch (option) {
	case 'l':
		request->action = option;
		request->kernel = optarg;
		return 0;
	case 't':
		request->kernel = optarg;
		return 0;
	case 'w':
	case 'W':
		*ARRAY_APPEND(request->groups, request->group_count) =
			(struct likwid_workgroup){ optarg, .touched_by_owners = option == 'W' };
		return 0;
	case 'i':
		if (text_parse_u64(optarg, &request->iterations) < 0 || !request->iterations)
			return error_set(err, EINVAL, "-i takes a number above 0, not '%s'",
					 optarg);
		return 0;
	case 's':
		if (unit_parse_duration(optarg, &request->seconds, err) < 0 ||
		    request->seconds > LONGEST_SECONDS)
			return error_set(err, EINVAL, "-s takes 0 to %d seconds, not '%s'",
					 LONGEST_SECONDS, optarg);
		return 0;
	case ':':
		return error_set(err, EINVAL, "-%c needs an argument; see -h", optopt);
	case '?':
		return optopt ? error_set(err, EINVAL, "unknown option -%c; see -h", optopt) :
				error_set(err, EINVAL, "unknown option '%s'; see -h", typed);
	default:
		request->action = option;
		return 0;
	}
}

static int parse_arguments(int argc, char **argv, struct request *request, struct error *err)
{
	static const struct option long_options[] = { { "help", no_argument, NULL, 'h' },
						      { "version", no_argument, NULL, 'v' },
						      { 0 } };
	int option;

	*request = (struct request){ .action = argc == 1 ? 'h' : 0, .seconds = 1 };
	while ((option = getopt_long(argc, argv, ":t:w:W:i:s:l:aphv", long_options, NULL)) != -1)
		if (take_option(option, argv[optind - 1], request, err) < 0)
			return -EINVAL;
	if (optind < argc)
		return error_set(err, EINVAL, "unexpected argument '%s'; see -h", argv[optind]);
	if (!request->action && !request->group_count)
		return error_set(err, EINVAL, "at least one workgroup (-w) must be given");
	if (!request->action && !request->kernel)
		return error_set(err, EINVAL, "a test must be chosen with -t; -a lists them");
	return 0;
}

static void print_domains(const struct topology *topology)
{
	struct cpu_domain *domains;
	size_t count = cpu_domains_list(topology, &domains);

	printf("Number of Domains %zu\n", count);
	for (size_t i = 0; i < count; i++) {
		printf("Domain %zu:\n\tTag %s:", i, domains[i].name);
		for (size_t cpu = 0; cpu < domains[i].cpus.count; cpu++)
			printf(" %u", domains[i].cpus.ids[cpu]);
		putchar('\n');
	}
	cpu_domains_free(domains, count);
}

static void print_heading(const struct request *request, const struct likwid_kernel *kernel,
			  const struct steady_run *run)
{
	size_t global = 0;

	for (size_t i = 0; i < request->group_count; i++)
		if (request->groups[i].elements != request->groups[i].asked_elements)
			printf("Warning: vector length rounded from %" PRIu64 " to %" PRIu64
			       " elements, a multiple of the loop stride %u on each thread\n",
			       request->groups[i].asked_elements, request->groups[i].elements,
			       kernel->stride);
	printf(RULE "\nLIKWID MICRO BENCHMARK\nTest: %s\n" RULE "\n", kernel->name);
	printf("Using %zu work groups\nUsing %zu threads\n" RULE "\n", request->group_count,
	       run->thread_count);
	printf("Run by hwassay " HWASSAY_VERSION ", with its own kernels\n" RULE "\n");
	for (size_t i = 0; i < request->group_count; i++) {
		uint64_t length = request->groups[i].elements / request->groups[i].thread_count;

		for (size_t thread = 0; thread < request->groups[i].thread_count;
		     thread++, global++)
			printf("Group: %zu Thread %zu Global Thread %zu running on hwthread %u - "
			       "Vector length %" PRIu64 " Offset %" PRIu64 "\n",
			       i, thread, global, run->threads[global].cpu, length,
			       thread * length);
	}
	puts(RULE);
}

/* As in LIKWID, cycles are ticks of the fixed-rate timer, not of the core's clock. */
static void print_figures(const struct likwid_kernel *named, const struct steady_run *run)
{
	const struct stream_kernel *kernel = run->variant.kernel;
	unsigned element_bytes = precision_bytes(run->variant.precision);
	double hertz = core_clock_ticks_per_second(), ticks = run->seconds * hertz;
	size_t elements = 0;
	double updates, flops, volume;

	assert(run->thread_count && named->stride);
	for (size_t i = 0; i < run->thread_count; i++)
		elements += run->threads[i].array_bytes / element_bytes;
	updates = (double)elements * (double)run->passes;
	flops = updates * stream_flops(kernel, run->variant.isa);
	volume = updates * stream_requested(kernel) * element_bytes;

	printf("Cycles:\t\t\t%.0f\nCPU Clock:\t\t%.0f\nCycle Clock:\t\t%.0f\n", ticks, hertz,
	       hertz);
	printf("Time:\t\t\t%e sec\n", run->seconds);
	printf("Iterations:\t\t%" PRIu64 "\n", run->passes * run->thread_count);
	printf("Iterations per thread:\t%" PRIu64 "\n", run->passes);
	printf("Inner loop executions:\t%zu\n", elements / named->stride / run->thread_count);
	printf("Size (Byte):\t\t%zu\n", elements * element_bytes * kernel->arrays);
	printf("Size per thread:\t%zu\n", run->threads[0].array_bytes * kernel->arrays);
	printf("Number of Flops:\t%.0f\nMFlops/s:\t\t%.2f\n", flops, 1e-6 * flops / run->seconds);
	printf("Data volume (Byte):\t%.0f\nMByte/s:\t\t%.2f\n", volume,
	       1e-6 * volume / run->seconds);
	printf("Cycles per update:\t%f\n", ticks / updates);
	printf("Cycles per cacheline:\t%f\n", ticks / updates * LINE_BYTES / element_bytes);
	printf("Loads per update:\t%u\nStores per update:\t%u\n", kernel->loads, kernel->stores);
	printf("Load bytes per element:\t%u\n", kernel->loads * element_bytes);
	printf("Store bytes per elem.:\t%u\n", kernel->stores * element_bytes);
	if (kernel->loads && kernel->stores)
		printf("Load/store ratio:\t%.2f\n", (double)kernel->loads / kernel->stores);
	puts(RULE);
}

/* The marker region that likwid-bench has. Only the last attempt's pass through it is kept. */
static void enter_region(void)
{
	struct hwassay_region *region;

	if (hwassay_region_get("bench", NULL, &region) == 0) {
		hwassay_region_reset(region);
		hwassay_region_begin(region);
	}
}

static void leave_region(void)
{
	hwassay_end("bench");
}

static int run_kernel(const struct topology *topology, const struct request *request,
		      const struct likwid_kernel *kernel, struct error *err)
{
	struct steady_run run = { .variant = kernel->variant,
				  .passes = request->iterations,
				  .least_seconds = request->seconds,
				  .enter = enter_region,
				  .leave = leave_region };
	struct steady_thread *threads = NULL;
	struct cpu_model model;
	int rc = 0;

	cpu_model_detect(&model);
	if (!stream_isa_runs_on(kernel->variant.isa, &model))
		return error_set(err, ENOTSUP, "this CPU lacks the instructions of %s",
				 kernel->name);
	for (size_t i = 0; rc == 0 && i < request->group_count; i++)
		rc = likwid_workgroup_add(topology, kernel, &request->groups[i], &threads,
					  &run.thread_count, err);
	run.threads = threads;
	if (rc == 0)
		rc = steady_run(topology, &run, err);
	if (rc == 0) {
		print_heading(request, kernel, &run);
		print_figures(kernel, &run);
	}
	free(threads);
	return rc;
}

/* likwid-perfctr -C and likwid-pin leave the main thread on one CPU, the last that LIKWID_PIN
 * lists, but mean the program to use them all. */
static int load_topology(struct topology *topology, struct error *err)
{
	const char *listed = getenv("LIKWID_PIN");
	struct cpu_list cpus = { 0 };
	int rc = pinning_load_likwid_topology(topology, err);

	for (char *end; listed && isdigit((unsigned char)*listed); listed = end + (*end == ','))
		*ARRAY_APPEND(cpus.ids, cpus.count) = (unsigned)strtoul(listed, &end, 10);
	if (rc == 0 && cpus.count > 1 && topology->cpu_count == 1 &&
	    topology->cpus[0].id == cpus.ids[cpus.count - 1] && cpu_list_bind(&cpus) == 0) {
		topology_release(topology);
		rc = topology_load(topology, err);
	}
	free(cpus.ids);
	return rc;
}

static int act(const struct request *request, struct error *err)
{
	struct topology topology = { 0 };
	struct likwid_kernel kernel = { 0 };
	int rc = 0;

	if (!request->action || request->action == 'l')
		rc = likwid_kernel_find(request->kernel, &kernel, err);
	if (rc == 0 && (!request->action || request->action == 'p'))
		rc = load_topology(&topology, err);
	if (rc < 0)
		return rc;
	if (request->action == 'h')
		fputs(help, stdout);
	else if (request->action == 'v')
		puts("likwid-bench, as hwassay " HWASSAY_VERSION " does it");
	else if (request->action == 'a')
		likwid_kernels_list(stdout);
	else if (request->action == 'l')
		likwid_kernel_describe(&kernel, stdout);
	else if (request->action == 'p')
		print_domains(&topology);
	else
		rc = run_kernel(&topology, request, &kernel, err);
	topology_release(&topology);
	return rc;
}

static int likwid_bench_main(int argc, char **argv)
{
	struct request request;
	struct error err;
	int rc = parse_arguments(argc, argv, &request, &err);

	if (rc == 0)
		rc = act(&request, &err);
	if (rc == 0 && fflush(stdout) != 0)
		rc = error_from_errno(&err, "cannot write the result");
	if (rc < 0)
		terminal_say("%s", err.message);
	free(request.groups);
	return rc < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct imitation likwid_bench_imitation = { "likwid-bench", likwid_bench_main };

/* hwassay as likwid-pin. */
#include <errno.h>
#include <getopt.h>
#include <linux/mempolicy.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/pinning.h"
#include "cli/terminal.h"
#include "config.h"

#define NODE_LIMIT 1024 /* the kernel's largest MAX_NUMNODES */
#define WORD_BITS (8 * sizeof(unsigned long))

static const char help[] =
	"Usage: likwid-pin [-c CPUS] [OPTION...] PROGRAM [ARGS...]\n"
	"Run a program with each of its threads pinned to a CPU. This is hwassay.\n\n"
	"  -c, -C CPUS      0,2-3  S0:0-3  E:N:4:1:2  M:scatter  S0:0@S1:0; all by default\n"
	"  -s, --skip MASK  Threads not to pin, as 0x1 for the first that is created\n"
	"  -i               Interleave memory over the NUMA nodes of those CPUs\n"
	"  -m               Allocate memory only from those nodes\n"
	"  -p               Print the CPUs of -c or, without it, of every domain\n"
	"  -d TEXT          With -p, put this between the CPUs instead of a comma\n"
	"  -q               Don't say that numbers were taken as places in a cpuset\n"
	"  -V LEVEL         Accepted and ignored\n"
	"  -h, -v           This help; the version\n\n"
	"Examples:\n"
	"  hwassay as likwid-pin -c S0:0-3 ./solver\n"
	"  hwassay as likwid-pin -c E:N:4:1:2 -p\n";

struct request {
	const char *cpus;
	const char *skip_mask;
	const char *delimiter;
	bool is_quiet;
	int memory_policy;
	int action; /* 'h', 'v', 'p', or 0 to run the program */
	char **program;
};

static int parse_arguments(int argc, char **argv, struct request *request, struct error *err)
{
	static const struct option options[] = {
		{ "help", no_argument, NULL, 'h' },
		{ "version", no_argument, NULL, 'v' },
		{ "verbose", required_argument, NULL, 'V' },
		{ "skip", required_argument, NULL, 's' },
		{ "sweep", no_argument, NULL, 'S' },
		{ "quiet", no_argument, NULL, 'q' },
		{ 0 },
	};
	int key;

	*request = (struct request){ .delimiter = ",", .action = argc == 1 ? 'h' : 0 };
	while ((key = getopt_long(argc, argv, "+:c:C:d:himpqs:St:vV:", options, NULL)) != -1) {
		if (key == '?' || key == ':')
			return error_set(err, EINVAL, "%s '%s'; see 'likwid-pin -h'",
					 key == '?' ? "unknown option" : "a value is missing after",
					 argv[optind - 1]);
		if (key == 'c' || key == 'C')
			request->cpus = optarg;
		else if (key == 's')
			request->skip_mask = optarg;
		else if (key == 'd')
			request->delimiter = optarg;
		else if (key == 'i' || key == 'm')
			request->memory_policy = key == 'i' ? MPOL_INTERLEAVE : MPOL_BIND;
		else if (key == 'q')
			request->is_quiet = true;
		else if (key == 'S')
			terminal_say(
				"-S is ignored: sweeping memory would evict other programs' data");
		else if (strchr("hvp", key))
			request->action = key;
	}
	request->program = argv + optind;
	if (!request->action && !*request->program)
		return error_set(err, EINVAL, "name a program to run; see 'likwid-pin -h'");
	return 0;
}

static void print_cpus(const struct cpu_list *cpus, const char *delimiter)
{
	for (size_t i = 0; i < cpus->count; i++)
		printf("%s%u", i ? delimiter : "", cpus->ids[i]);
	putchar('\n');
}

static int print_domains(const char *delimiter, struct error *err)
{
	struct cpu_domain *domains;
	struct topology topology;
	size_t count;
	int rc = pinning_load_likwid_topology(&topology, err);

	if (rc < 0)
		return rc;
	count = cpu_domains_list(&topology, &domains);
	for (size_t i = 0; i < count; i++) {
		printf("Domain %s:\n\t", domains[i].name);
		print_cpus(&domains[i].cpus, delimiter);
		putchar('\n');
	}
	cpu_domains_free(domains, count);
	topology_release(&topology);
	return 0;
}

static int set_memory_policy(int policy, const struct cpu_list *cpus, struct error *err)
{
	unsigned long nodes[NODE_LIMIT / WORD_BITS] = { 0 };
	struct topology topology;
	int rc = pinning_load_likwid_topology(&topology, err);

	if (rc < 0)
		return rc;
	for (size_t i = 0; i < cpus->count; i++) {
		unsigned node = topology_cpu(&topology, cpus->ids[i])->node % NODE_LIMIT;

		nodes[node / WORD_BITS] |= 1UL << node % WORD_BITS;
	}
	if (topology.node_count > 1 &&
	    syscall(SYS_set_mempolicy, policy, nodes, NODE_LIMIT + 1) < 0)
		rc = error_from_errno(err, "cannot set the memory policy");
	topology_release(&topology);
	return rc;
}

/* Returns only on failure, with the exit status. */
static int become_program(const struct request *request, struct pinning *pinning, struct error *err)
{
	struct process_spec spec = { 0 };
	char *path = NULL;
	int rc = process_find(request->program[0], &path, err);

	if (rc < 0)
		return rc == -ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_EXECUTE;
	if (request->memory_policy)
		rc = set_memory_policy(request->memory_policy, &pinning->distinct, err);
	if (rc == 0)
		rc = pinning_apply(pinning, &spec, err);
	if (rc == 0 && spec.prepare(spec.context) < 0)
		rc = error_from_errno(err, "cannot pin to '%s'", request->cpus);
	if (rc == 0) {
		execvp(path, request->program);
		error_from_errno(err, "cannot execute '%s'", path);
	}
	free(path);
	return rc == 0 ? STATUS_CANNOT_EXECUTE : EXIT_FAILURE;
}

static int act(struct request *request, struct error *err)
{
	struct pinning pinning = { 0 };
	int status = EXIT_SUCCESS;

	if (request->action == 'h' || request->action == 'v') {
		fputs(request->action == 'h' ? help :
					       "likwid-pin, as hwassay " HWASSAY_VERSION
					       " does it\n",
		      stdout);
		return EXIT_SUCCESS;
	}
	if (request->action == 'p' && !request->cpus)
		return print_domains(request->delimiter, err) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
	request->cpus = request->cpus ?: "N";
	if ((request->skip_mask &&
	     pinning_parse_skip_mask(&pinning, request->skip_mask, err) < 0) ||
	    pinning_parse(&pinning, request->cpus, CPU_NUMBERS_AS_LIKWID, err) < 0)
		status = EXIT_FAILURE;
	pinning_say_remark(&pinning, request->is_quiet);
	if (status == EXIT_SUCCESS && request->action == 'p')
		print_cpus(&pinning.cpus, request->delimiter);
	else if (status == EXIT_SUCCESS)
		status = become_program(request, &pinning, err);
	pinning_release(&pinning);
	return status;
}

static int likwid_pin_main(int argc, char **argv)
{
	struct request request;
	struct error err;
	int status = parse_arguments(argc, argv, &request, &err) < 0 ? EXIT_FAILURE :
								       act(&request, &err);

	if (status != EXIT_SUCCESS)
		terminal_say("%s", err.message);
	return status;
}

const struct imitation likwid_pin_imitation = { "likwid-pin", likwid_pin_main };

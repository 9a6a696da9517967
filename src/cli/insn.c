/* hwassay insn: latency and reciprocal throughput of instructions. */
#include <errno.h>
#include <stdlib.h>

#include "base/memory.h"
#include "cli/command.h"
#include "cli/gpu.h"
#include "cli/option_value.h"
#include "limits/cpu/insn/insn.h"

#define LONGEST_SECONDS 3600

enum {
	OPTION_LIST = 'l',
	OPTION_ALL = 'a',
	OPTION_CPUS = 'C',
	OPTION_SHOW_CODE = 256,
	OPTION_TIME
};

struct insn_options {
	struct insn_request request;
	char **patterns;
	size_t pattern_count;
};

static error_t parse_time(const char *text, double *seconds)
{
	if (option_value_duration("--time", text, seconds) != 0)
		return EINVAL;
	if (*seconds <= 0 || *seconds > LONGEST_SECONDS)
		return command_bad_usage("--time must be above 0 and at most 1h, and '%s' is not",
					 text);
	return 0;
}

static error_t parse_insn(int key, char *arg, struct argp_state *state)
{
	struct insn_options *options = state->input;
	struct insn_request *request = &options->request;

	switch (key) {
	case OPTION_ALL:
		request->all = true;
		return 0;
	case OPTION_LIST:
		request->list = true;
		return 0;
	case OPTION_SHOW_CODE:
		request->show_code = true;
		return 0;
	case OPTION_CPUS:
		request->cpus = arg;
		return 0;
	case OPTION_TIME:
		return parse_time(arg, &request->seconds);
	case ARGP_KEY_ARG:
		*ARRAY_APPEND(options->patterns, options->pattern_count) = arg;
		return 0;
	case ARGP_KEY_END:
		if (!options->patterns)
			return 0;
		*ARRAY_APPEND(options->patterns, options->pattern_count) = NULL;
		request->patterns = options->patterns;
		return request->all ? command_bad_usage("give --all or patterns, not both") : 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static int run_insn(struct invocation *call, void *input, struct error *err)
{
	struct insn_options *options = input;
	struct insn_request *request = &options->request;
	int rc = 0;

	if (request->list && !device_choice_has_cpu(&call->devices))
		return error_set(err, EINVAL, "--list names a CPU's forms; leave out -d");
	if ((request->cpus || request->seconds > 0) && !device_choice_has_cpu(&call->devices))
		return error_set(err, EINVAL, "'%s' applies to CPUs, not to an OpenCL device",
				 request->cpus ? "--cpus" : "--time");
	request->may_match_nothing = call->devices.kind == DEVICE_ALL;
	document_set_title(call->document, "Instruction tables");
	if (device_choice_has_cpu(&call->devices))
		rc = insn_measure(request, call->document, err);
	if (rc >= 0 && !request->list)
		rc = insn_gpu(call, request->patterns, request->show_code, err);
	return rc;
}

static void release_insn(void *input)
{
	struct insn_options *options = input;

	free(options->patterns);
}

static const struct argp_option insn_options[] = {
	{ "all", OPTION_ALL, NULL, 0, "Every form that the CPU has, not only the common ones", 0 },
	{ "list", OPTION_LIST, NULL, 0, "Name the CPU's forms without running them", 0 },
	{ "show-code", OPTION_SHOW_CODE, NULL, 0, "Print the loops that are timed", 0 },
	{ "cpus", OPTION_CPUS, "LIST", 0, "Run on these CPUs, such as a hybrid's small cores", 0 },
	{ "time", OPTION_TIME, "TIME", 0,
	  "Wait at most this long for a quiet core (10s; 25s for over 1,000 forms)", 0 },
	{ 0 },
};

static const struct argp insn_argp = {
	.options = insn_options,
	.parser = parse_insn,
	.args_doc = "[PATTERN...]",
	.doc = "Time instructions in core cycles, with no root and no counters. Latency is the "
	       "cycles until a result can be used. Reciprocal throughput is the cycles per "
	       "instruction when they are independent, so 0.5 is two a cycle. A PATTERN is a "
	       "mnemonic or a whole form, with the shell's wildcards.\v"
	       "Examples:\n"
	       "  hwassay insn\n"
	       "  hwassay insn 'vfmadd231*' div\n"
	       "  hwassay insn 'vaddpd ymm, ymm, ymm' --show-code\n"
	       "  hwassay insn --all -o table.html\n"
	       "  hwassay insn -d gpu",
};

const struct command insn_command = {
	.name = "insn",
	.summary = "Time instructions: latency and reciprocal throughput",
	.flags = COMMAND_TAKES_DEVICE,
	.argp = &insn_argp,
	.options_bytes = sizeof(struct insn_options),
	.run = run_insn,
	.release = release_insn,
};

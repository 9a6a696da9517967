/* hwassay check: which claims are wrong. */
#include <errno.h>

#include "claims/live/live.h"
#include "claims/record.h"
#include "cli/check/counters.h"
#include "cli/claims_options.h"
#include "cli/machine_options.h"
#include "cli/option_value.h"
#include "limits/gpu/suite.h"
#include "verdict/measured_claims.h"

enum {
	OPTION_LIVE = 0x100,
	OPTION_QUICK,
	OPTION_LIST,
	OPTION_PEDANTIC,
	OPTION_CPU_CLOCK,
	OPTION_COUNTERS
};

struct check_options {
	struct claims_source source;
	bool is_live;
	bool is_quick;
	bool lists_rules;
	bool is_pedantic;
	double cpu_hertz;
	bool checks_counters;
	struct pmu_machine_choice machine;
};

static error_t check_combination(const struct check_options *options)
{
	if (options->source.path && options->is_live)
		return command_bad_usage(
			"--live tries the devices of this machine, and takes no dump");
	if (options->lists_rules && (options->source.path || options->is_live))
		return command_bad_usage("--list only names the rules; leave it out to check");
	if (options->checks_counters &&
	    (options->source.path || options->is_live || options->lists_rules))
		return command_bad_usage("--counters tries this CPU's counters, and nothing else");
	if (!options->checks_counters &&
	    (options->machine.sysfs || options->machine.cpuid || options->machine.cpu))
		return command_bad_usage("--cpu, --cpuid and --sysfs are for --counters");
	if (options->cpu_hertz > 0 && !options->source.path)
		return command_bad_usage(
			"--cpu-clock is for a dump; this machine's clock is known");
	return 0;
}

static error_t parse_check(int key, char *arg, struct argp_state *state)
{
	struct check_options *options = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->source;
		state->child_inputs[1] = &options->machine;
		options->source.ask.tries_convention = true;
		return 0;
	case OPTION_LIVE:
		options->is_live = true;
		return 0;
	case OPTION_QUICK:
		options->is_live = true;
		options->is_quick = true;
		return 0;
	case OPTION_LIST:
		options->lists_rules = true;
		return 0;
	case OPTION_COUNTERS:
		options->checks_counters = true;
		return 0;
	case OPTION_PEDANTIC:
		options->is_pedantic = true;
		return 0;
	case OPTION_CPU_CLOCK:
		return option_value_frequency("--cpu-clock", arg, &options->cpu_hertz);
	case ARGP_KEY_END:
		return check_combination(options);
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static int explain_nothing(const struct check_options *options, const struct claims *claims,
			   struct error *err)
{
	const struct opencl_drivers *drivers = &claims->inventory.list.drivers;

	if (options->source.path)
		return error_set(err, EBADMSG, "'%s' holds no OpenCL claims to check",
				 options->source.path);
	error_format(err, "there is no OpenCL platform to check");
	for (size_t i = 0; i < drivers->problem_count; i++)
		error_format(err, "%s%s %s", err->message, i ? ";" : ":",
			     drivers->problems[i].message);
	if (drivers->problem_count == 1 && drivers->problems[0].remedy)
		error_format(err, "%s. %s", err->message, drivers->problems[0].remedy);
	return -ENODEV;
}

static int try_device(struct claimant *device, const struct check_options *options,
		      struct document *document, struct error *err)
{
	const struct gpu_request request = { .tests = GPU_TEST_LATENCY | GPU_TEST_UNITS };
	int rc = live_try(device, options->source.ask.patience_seconds, err);
	struct document *measured;

	if (rc < 0 || options->is_quick)
		return rc;
	measured = document_new(NULL);
	if (gpu_measure(device->listed, &request, measured, err) < 0)
		document_add_remark(document, FINDING_WARNING, "device-not-measured", "%s",
				    err->message);
	measured_claims_try(device, measured);
	for (size_t i = 0; i < measured->table_count; i++)
		document_copy_table(document, measured->tables[i])->detail = true;
	document_free(measured);
	return 0;
}

/* A GPU may be someone else's, so it gets load only when -d asks for it. */
static void try_devices(struct invocation *call, const struct check_options *options,
			const struct inventory *inventory)
{
	struct claimant *device;
	struct error err;

	INVENTORY_FOREACH (device, inventory) {
		if (device->kind != PROPERTY_OWNER_DEVICE ||
		    !inventory_is_chosen(&call->devices, device))
			continue;
		if (!call->devices.given && claimant_device_kind(device) != OPENCL_CPU) {
			document_add_summary(
				call->document,
				"%s (%s) was not tried, as it may be in use: add -d gpu or -d %s.",
				device->id, claimant_name(device), device->id);
		} else if (try_device(device, options, call->document, &err) < 0) {
			call->status = STATUS_IMPOSSIBLE;

			document_add_remark(call->document, FINDING_WARNING, "device-not-tried",
					    "%s", err.message);
		}
	}
}

static int judge(struct invocation *call, const struct check_options *options,
		 struct claims *claims, struct error *err)
{
	const struct inventory *inventory = &claims->inventory;
	size_t broken = ask_report_problems(inventory, FINDING_VIOLATION, call->document);
	struct rules_tally tally;
	struct claimant *device;

	if (!inventory->platform_count && !broken)
		return explain_nothing(options, claims, err);
	INVENTORY_FOREACH (device, inventory)
		if (options->cpu_hertz > 0 && claimant_device_kind(device) == OPENCL_CPU)
			host_clock_try_nominal(options->cpu_hertz, "--cpu-clock", device);
	if (options->is_live)
		try_devices(call, options, inventory);
	tally = rules_judge(inventory, &call->devices, options->is_pedantic, call->document);
	if (!document_table(call->document, "checks") && !broken)
		return error_set(err, ENODEV,
				 "no OpenCL device is a CPU; leave out -d to check the others");
	record_inventory(inventory, &call->devices, call->document);
	if (options->is_live && document_table(call->document, "trials"))
		document_table(call->document, "trials")->detail = false;
	claims_summarise(claims, &call->devices, &tally, call->document);
	if (broken)
		document_add_summary(call->document, "%zu driver%s crashed or hung.", broken,
				     broken == 1 ? "" : "s");
	if (broken || tally.findings[FINDING_VIOLATION])
		call->status = STATUS_FOUND;
	return 0;
}

static int run_check(struct invocation *call, void *input, struct error *err)
{
	const struct check_options *options = input;
	struct claims claims;
	int rc;

	if (options->checks_counters)
		return check_counters(call, &options->machine, err);
	if (options->lists_rules) {
		rules_list(call->document);
		return 0;
	}
	rc = claims_load(&options->source, &call->devices, 0, call->document, &claims, err);
	if (rc >= 0)
		rc = judge(call, options, &claims, err);
	claims_release(&claims);
	return rc;
}

static const struct argp check_argp = {
	.options =
		(const struct argp_option[]){
			{ "live", OPTION_LIVE, NULL, 0,
			  "Also try the claims, by building and running kernels. Without -d, only "
			  "on "
			  "OpenCL devices that are CPUs",
			  0 },
			{ "quick", OPTION_QUICK, NULL, 0,
			  "As --live, without measuring caches, compute units and the clock", 0 },
			{ "list", OPTION_LIST, NULL, 0,
			  "Name the rules; --details adds their clauses", 0 },
			{ "pedantic", OPTION_PEDANTIC, NULL, 0,
			  "Also apply the rules that nearly every driver breaks", 0 },
			{ "cpu-clock", OPTION_CPU_CLOCK, "CLOCK", 0,
			  "The nominal clock of the CPU in FILE, such as 3.7GHz, to hold its claim "
			  "against",
			  0 },
			{ "counters", OPTION_COUNTERS, NULL, 0,
			  "Instead, run kernels of known work, and say which groups of 'stat' "
			  "count truly",
			  0 },
			{ 0 },
		},
	.parser = parse_check,
	.children =
		(const struct argp_child[]){
			{ .argp = &claims_argp },
			{ .argp = &machine_options_argp, .header = "With --counters:", .group = 1 },
			{ 0 } },
	.args_doc = "[FILE]",
	.doc = "Hold the claims of the OpenCL drivers against the specification. FILE is the "
	       "output of "
	       "clinfo in any of its formats, or a saved result; - is standard input. The status "
	       "is 1 "
	       "if there is a violation.\v"
	       "Examples:\n"
	       "  hwassay check\n"
	       "  hwassay check --live -d gpu\n"
	       "  hwassay check --counters\n"
	       "  hwassay check bug-report.txt\n"
	       "  clinfo | hwassay check -",
};

const struct command check_command = {
	.name = "check",
	.summary = "Find the claims that break the specification or fail when tried",
	.flags = COMMAND_TAKES_DEVICE,
	.argp = &check_argp,
	.options_bytes = sizeof(struct check_options),
	.run = run_check,
};

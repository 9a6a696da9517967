/* hwassay peak: theoretical peaks, with the arithmetic. */
#include "claims/peak/peak.h"

#include <errno.h>

#include "base/text.h"
#include "cli/claims_options.h"
#include "cli/option_value.h"
#include "limits/gpu/suite.h"

#define MOST_UNITS 1000000
#define MOST_HERTZ 10e9

enum { OPTION_ARCH = 0x100, OPTION_UNITS, OPTION_CUS, OPTION_CLOCK, OPTION_MEASURE, OPTION_LIST };

struct peak_options {
	struct claims_source source;
	struct gpu_architecture architecture; /* its id is NULL without --arch */
	uint64_t units;
	bool counts_cus;
	double hertz;
	bool measures;
	bool lists;
};

static error_t parse_peak(int key, char *arg, struct argp_state *state)
{
	struct peak_options *options = state->input;
	struct error err;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->source;
		return 0;
	case OPTION_ARCH:
		return gpu_architecture_find(arg, &options->architecture, &err) < 0 ?
			       command_bad_usage("%s", err.message) :
			       0;
	case OPTION_UNITS:
	case OPTION_CUS:
		options->counts_cus = key == OPTION_CUS;
		if (text_parse_u64(arg, &options->units) < 0 || !options->units ||
		    options->units > MOST_UNITS)
			return command_bad_usage("'%s' is no number of compute units; give 1 to %d",
						 arg, MOST_UNITS);
		return 0;
	case OPTION_CLOCK:
		if (option_value_frequency("--clock", arg, &options->hertz) != 0)
			return EINVAL;
		if (options->hertz <= 0 || options->hertz > MOST_HERTZ)
			return command_bad_usage(
				"--clock must be above 0 and at most 10GHz, not '%s'", arg);
		return 0;
	case OPTION_MEASURE:
		options->measures = true;
		return 0;
	case OPTION_LIST:
		options->lists = true;
		return 0;
	case ARGP_KEY_END:
		if (options->measures && (options->source.path || options->hertz > 0))
			return command_bad_usage(
				"--measure times a GPU of this machine, and goes with "
				"neither a dump nor --clock");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static void apply_options(const struct peak_options *options, struct peak_gpu *gpu)
{
	if (options->architecture.id)
		gpu->architecture = options->architecture;
	if (options->units)
		gpu->units = options->units;
	if (options->counts_cus)
		gpu_architecture_count_cus(&gpu->architecture);
	if (options->hertz > 0) {
		gpu->hertz = options->hertz;
		gpu->clock_origin = "given";
	}
}

static int add_described_card(const struct peak_options *options, struct document *document,
			      struct error *err)
{
	struct peak_gpu gpu = { .device = options->architecture.id, .name = "" };

	if (!options->architecture.id || !options->units || options->hertz <= 0)
		return error_set(
			err, EINVAL,
			"describe a card in full, as in --arch tahiti --units 32 --clock 925MHz, "
			"or name the device to correct with -d or a dump");
	apply_options(options, &gpu);
	peak_add_gpu(&gpu, document);
	return 0;
}

static void measure_clock(const struct claimant *device, struct peak_gpu *gpu,
			  struct document *document)
{
	struct document *measured = document_new(NULL);
	struct error err = { "it has no cycle counter that hwassay can read" };
	const struct table *table;

	gpu_measure(device->listed, &(struct gpu_request){ 0 }, measured, &err);
	table = document_table(measured, "gpu_devices");
	if (table && table->row_count && row_has(table->rows[0], "hertz")) {
		gpu->hertz = row_real(table->rows[0], "hertz");
		gpu->clock_origin = "measured";
	} else {
		document_add_remark(document, FINDING_WARNING, "clock-not-measured",
				    "%s keeps its claimed clock: %s", device->id, err.message);
	}
	document_free(measured);
}

static int add_devices(struct invocation *call, const struct peak_options *options,
		       const struct claims *claims, struct error *err)
{
	bool wants_cpu = device_choice_has_cpu(&call->devices);
	const struct claimant *device;

	if (wants_cpu)
		peak_add_cpus(&claims->host, options->hertz, call->document);
	INVENTORY_FOREACH (device, &claims->inventory) {
		struct peak_gpu gpu;

		if (device->kind != PROPERTY_OWNER_DEVICE ||
		    !inventory_is_chosen(&call->devices, device))
			continue;
		if (claimant_device_kind(device) == OPENCL_CPU) {
			if (options->source.path)
				document_add_remark(
					call->document, FINDING_NOTE, "cpu-in-dump",
					"%s (%s) is a CPU, whose peak its claims don't tell: run "
					"hwassay peak on that machine.",
					device->id, claimant_name(device));
			else if (!wants_cpu)
				peak_add_cpus(&claims->host, options->hertz, call->document);
			continue;
		}
		gpu = peak_gpu_of(device);
		apply_options(options, &gpu);
		if (options->measures)
			measure_clock(device, &gpu, call->document);
		peak_add_gpu(&gpu, call->document);
	}
	if (!document_table(call->document, "peaks"))
		return error_set(err, EINVAL, "'%s' holds the claims of no GPU",
				 options->source.path);
	return 0;
}

static int run_peak(struct invocation *call, void *input, struct error *err)
{
	const struct peak_options *options = input;
	bool is_cpu_only = call->devices.given && call->devices.kind == DEVICE_CPU;
	bool describes_gpu = options->architecture.id || options->units;
	struct claims claims;
	int rc;

	if (options->lists) {
		peak_list_architectures(call->document);
		return 0;
	}
	if (describes_gpu && is_cpu_only)
		return error_set(err, EINVAL, "--arch and --units describe a GPU, not -d cpu");
	if (!options->source.path && !call->devices.given && (describes_gpu || options->hertz > 0))
		return add_described_card(options, call->document, err);
	rc = claims_load(&options->source, &call->devices,
			 CLAIMS_SETTLE_FMA | (is_cpu_only ? CLAIMS_WITHOUT_OPENCL : 0),
			 call->document, &claims, err);
	if (rc >= 0)
		rc = add_devices(call, options, &claims, err);
	ask_report_problems(&claims.inventory, FINDING_WARNING, call->document);
	claims_release(&claims);
	return rc;
}

static const struct argp peak_argp = {
	.options =
		(const struct argp_option[]){
			{ "arch", OPTION_ARCH, "NAME", 0,
			  "The GPU, by family, chip or card: rdna3, tahiti, gfx1030, sm_90, 8.9, "
			  "'HD 7970'",
			  0 },
			{ "units", OPTION_UNITS, "N", 0,
			  "Its compute units as its maker's OpenCL driver counts them: CUs, WGPs "
			  "on RDNA, "
			  "SMs or EUs",
			  0 },
			{ "cus", OPTION_CUS, "N", 0,
			  "Instead of --units, as AMD's data sheets count them: two CUs to a WGP",
			  0 },
			{ "clock", OPTION_CLOCK, "CLOCK", 0, "Its clock, such as 925MHz", 0 },
			{ "measure", OPTION_MEASURE, NULL, 0,
			  "Time each GPU's clock with a kernel, instead of taking its claim", 0 },
			{ "list", OPTION_LIST, NULL, 0, "Name the architectures", 0 },
			{ 0 },
		},
	.parser = parse_peak,
	.children = (const struct argp_child[]){ { .argp = &claims_argp }, { 0 } },
	.args_doc = "[FILE]",
	.doc = "Work out the theoretical peaks of this machine's devices, of those in a dump of "
	       "clinfo, "
	       "or of a card that you describe. With -d or FILE, the description corrects the "
	       "device's "
	       "claims.\v"
	       "Examples:\n"
	       "  hwassay peak\n"
	       "  hwassay peak --arch tahiti --units 32 --clock 925MHz\n"
	       "  hwassay peak bug-report.txt -d 1:0 --arch 8.6",
};

const struct command peak_command = {
	.name = "peak",
	.summary = "Work out theoretical peaks, with the arithmetic shown",
	.flags = COMMAND_TAKES_DEVICE,
	.argp = &peak_argp,
	.options_bytes = sizeof(struct peak_options),
	.run = run_peak,
};

/* hwassay report: claims, limits and a program's usage, side by side. */
#include "cli/report/report.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "cli/claims.h"
#include "cli/gpu.h"
#include "cli/native_run.h"
#include "platform/host/launcher.h"
#include "result/metrics.h"
#include "verdict/ceilings.h"
#include "verdict/roofline.h"

enum {
	OPTION_FRESH = 0x100,
	OPTION_ONCE,
	OPTION_NATIVE_TIME,
	OPTION_TIME_ONLY,
	OPTION_TIME_FROM,
	OPTION_LIMITS_FROM
};

static error_t parse_report(int key, char *arg, struct argp_state *state)
{
	struct report_options *options = state->input;

	switch (key) {
	case OPTION_FRESH:
		options->fresh = true;
		return 0;
	case OPTION_ONCE:
		options->once = true;
		return 0;
	case OPTION_NATIVE_TIME:
		options->native_time = true;
		return 0;
	case OPTION_TIME_ONLY:
		options->time_only = true;
		return 0;
	case OPTION_TIME_FROM:
		options->time_from = arg;
		return 0;
	case OPTION_LIMITS_FROM:
		options->limits_from = arg;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static int check_usage(const struct invocation *call, const struct report_options *options,
		       struct error *err)
{
	if (!call->program &&
	    (options->once || options->native_time || options->time_only || options->time_from))
		return error_set(err, EINVAL,
				 "--once, --native-time, --time-only and --time-from need a "
				 "program after --");
	if (options->native_time && (options->once || options->time_only || options->time_from))
		return error_set(err, EINVAL,
				 "--native-time excludes --once, --time-only and --time-from");
	if (options->time_only && (options->once || options->time_from || options->limits_from ||
				   options->fresh || call->devices.given))
		return error_set(err, EINVAL,
				 "--time-only neither counts nor measures, so it excludes -d and "
				 "report's other options");
	if (options->fresh && options->limits_from)
		return error_set(err, EINVAL, "give --fresh or --limits-from, not both");
	return 0;
}

/* The figures behind the verdict, out of the terminal summary but for the list of the hardware. */
static void append_details(struct document *document, struct document *details, bool lists_hardware)
{
	for (size_t i = 0; i < details->table_count; i++)
		details->tables[i]->detail =
			!lists_hardware || (!text_equal(details->tables[i]->id, "cpus") &&
					    !text_equal(details->tables[i]->id, "opencl"));
	for (size_t i = 0; i < details->chart_count; i++)
		details->charts[i].detail = true;
	for (size_t i = 0; i < details->listing_count; i++)
		details->listings[i].detail = true;
	while (details->summary_count)
		free(details->summary[--details->summary_count]);
	document_absorb(document, details);
}

static int report_time(struct invocation *call, struct error *err)
{
	struct profile_summary summary;
	int rc = native_run(call, call->document, &summary, err);

	if (rc < 0)
		return rc;
	document_set_title(call->document, "Native time of %s", basename(call->program[0]));
	return native_run_check_end(call, &summary.end, err);
}

/* Every claim, and the limits of the OpenCL devices. It comes first, since a bad -d fails here. */
static int survey_devices(const struct invocation *call, struct document *limits, struct error *err)
{
	struct invocation on_devices = { .document = limits, .devices = call->devices };
	int rc;

	rc = claims_gather(&call->devices, limits, err);
	gpu_mention_passed_over(&on_devices);
	return rc < 0 ? rc : report_gpu(&on_devices, err);
}

static int report_machine(struct invocation *call, const struct report_options *options,
			  const struct topology *topology, struct document *limits,
			  struct error *err)
{
	size_t threads = topology_usable_threads(topology);
	bool with_cpu = device_choice_has_cpu(&call->devices);
	int rc = survey_devices(call, limits, err);

	if (rc == 0 && with_cpu)
		rc = report_limits(topology, 1, options, limits, err);
	if (rc == 0 && with_cpu && threads > 1)
		rc = report_limits(topology, threads, options, limits, err);
	if (rc < 0)
		return rc;
	document_set_title(call->document, "Claims and limits of %s",
			   json_string_value(json_object_get(call->document->run, "host")));
	ceilings_describe(limits, false, call->document);
	return 0;
}

/* Without a native run, every thread that the program made is taken to have worked: the ceilings
 * are then too high if anything, so shares stay lower bounds. */
static unsigned threads_of(const struct document *usage, const struct topology *topology)
{
	const json_t *working = document_condition(usage, "working_threads");
	double threads =
		working ? json_number_value(working) :
			  metrics_value(document_table(usage, "metrics"), METRICS_TOTAL, "threads");

	return (unsigned)fmin(fmax(threads, 1), (double)topology_usable_threads(topology));
}

static int judge(struct invocation *call, const struct report_options *options,
		 const struct topology *topology, const struct document *usage,
		 struct document *limits, struct error *err)
{
	const struct roofline_run run = { basename(call->program[0]),
					  topology_usable_threads(topology) };
	unsigned threads = threads_of(usage, topology);
	struct roofs roofs;
	int rc = report_limits(topology, threads, options, limits, err);

	if (rc < 0)
		return rc;
	if (!roofs_read(&roofs, limits, threads))
		return error_set(err, ENOTSUP, "this CPU's limits could not be measured");
	roofline_judge(usage, &roofs, &run, call->document);
	if (launcher_is_mpi())
		document_add_remark(call->document, FINDING_NOTE, "limits-of-one-rank",
				    "The limits are those of this rank's CPUs working alone. Ranks "
				    "that share a node also share its L3 and DRAM bandwidth.");
	return 0;
}

/* The program's counts may have taken hours, so they are delivered even without a verdict. */
static int report_program(struct invocation *call, const struct report_options *options,
			  const struct topology *topology, struct document *limits,
			  struct error *err)
{
	struct document *usage = document_new(NULL);
	int rc = survey_devices(call, limits, err);

	document_set_title(call->document, "%s on %s", basename(call->program[0]),
			   json_string_value(document_condition(call->document, "cpu")));
	if (rc == 0)
		rc = report_usage(call, options, usage, err);
	if (rc == 0 && judge(call, options, topology, usage, limits, err) < 0) {
		document_add_remark(call->document, FINDING_WARNING, "no-verdict",
				    "There is no verdict: %s.", err->message);
		document_absorb(call->document, usage);
	} else if (rc == 0) {
		ceilings_describe(limits, true, call->document);
		append_details(call->document, usage, false);
	}
	document_free(usage);
	return rc;
}

static int report(struct invocation *call, const struct report_options *options, struct error *err)
{
	struct document *limits;
	struct topology topology;
	int rc = topology_load(&topology, err);

	if (rc < 0)
		return rc;
	limits = document_new(NULL);
	if (call->program)
		rc = report_program(call, options, &topology, limits, err);
	else
		rc = report_machine(call, options, &topology, limits, err);
	if (rc == 0) {
		ceilings_qualify(limits, call->document);
		append_details(call->document, limits, !call->program);
	}
	document_free(limits);
	topology_release(&topology);
	return rc;
}

static int run_report(struct invocation *call, void *input, struct error *err)
{
	struct report_options *options = input;
	int rc = check_usage(call, options, err);

	if (rc == 0 && options->limits_from)
		rc = report_load_limits(options, call->document, err);
	if (rc == 0)
		rc = options->time_only ? report_time(call, err) : report(call, options, err);
	document_free(options->saved_limits);
	return rc;
}

static const struct argp_option report_options[] = {
	{ "fresh", OPTION_FRESH, NULL, 0,
	  "Measure the CPU's limits again, instead of taking those kept from last time", 0 },
	{ "limits-from", OPTION_LIMITS_FROM, "FILE", 0,
	  "Take the CPU's limits from a saved report, such as one made while the machine was idle",
	  0 },
	{ "once", OPTION_ONCE, NULL, 0, "Run the program only once. This is the default", 0 },
	{ "native-time", OPTION_NATIVE_TIME, NULL, 0,
	  "Run the program natively first, for its true time and rates. Its side effects repeat",
	  0 },
	{ "time-only", OPTION_TIME_ONLY, NULL, 0,
	  "Run the program only once, natively, and give its time per function", 0 },
	{ "time-from", OPTION_TIME_FROM, "FILE", 0,
	  "Run the program only once, counted, and take its time from a result of --time-only. "
	  "%h, %j and %r expand as in -o",
	  0 },
	{ 0 },
};

static const struct argp report_argp = {
	.options = report_options,
	.parser = parse_report,
	.args_doc = "[-- PROGRAM [ARG...]]",
	.doc = "Say which limit of this machine holds back each function of a program, and how "
	       "close it comes. With no program, give the machine's claims and limits.\n\n"
	       "The program runs once, with its own input and output.\v"
	       "Examples:\n"
	       "  hwassay report -o report.html -- ./my-program its args\n"
	       "  hwassay report -d all -o machine.html\n"
	       "  mpirun hwassay report --time-only -o time-%r.json -- ./solver\n"
	       "  mpirun hwassay report --time-from time-%r.json -o %r.json -- ./solver",
};

const struct command report_command = {
	.name = "report",
	.summary = "Put a program on this machine's roofline, with a verdict",
	.flags = COMMAND_TAKES_DEVICE | COMMAND_TAKES_PROGRAM,
	.argp = &report_argp,
	.options_bytes = sizeof(struct report_options),
	.run = run_report,
};

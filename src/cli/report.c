/* hwassay report: claims, limits and a program's usage, side by side. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "assay/native.h"
#include "assay/report.h"
#include "assay/saved_time.h"
#include "base/interrupt.h"
#include "base/memory.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/count_budget.h"
#include "cli/second_run.h"
#include "cli/terminal.h"
#include "cli/watching.h"

struct report_options {
	bool fresh;
	bool once;
	bool native_time;
	size_t repeats;
	bool time_only;
	const char *time_from;
	const char *limits_from;
	enum annotate_source source;
	bool by_ptrace;
	struct recorder_watch watch;
	struct count_budget budget;
};

enum {
	OPTION_FRESH = 0x100,
	OPTION_ONCE,
	OPTION_NATIVE_TIME,
	OPTION_REPEAT,
	OPTION_TIME_ONLY,
	OPTION_TIME_FROM,
	OPTION_LIMITS_FROM,
	OPTION_DURATION,
	OPTION_PTRACE,
	OPTION_SOURCE,
};

static error_t parse_source(const char *text, enum annotate_source *source)
{
	static const char *const names[] = { [ANNOTATE_LOOPS] = "loops",
					     [ANNOTATE_FUNCTIONS] = "functions",
					     [ANNOTATE_NONE] = "none" };

	for (*source = 0; *source < ARRAY_LENGTH(names); (*source)++)
		if (text_same_name(text, names[*source]))
			return 0;
	return command_bad_usage("--source takes loops, functions or none, not '%s'", text);
}

static error_t parse_report(int key, char *arg, struct argp_state *state)
{
	struct report_options *options = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->budget;
		return 0;
	case OPTION_FRESH:
		options->fresh = true;
		return 0;
	case OPTION_ONCE:
		options->once = true;
		return 0;
	case OPTION_NATIVE_TIME:
		options->native_time = true;
		return 0;
	case OPTION_REPEAT:
		return second_run_parse_repeats(arg, &options->repeats);
	case OPTION_TIME_ONLY:
		options->time_only = true;
		return 0;
	case OPTION_TIME_FROM:
		options->time_from = arg;
		return 0;
	case OPTION_LIMITS_FROM:
		options->limits_from = arg;
		return 0;
	case 'p':
		return watching_parse_pids(arg, &options->watch.pids, &options->watch.pid_count);
	case OPTION_DURATION:
		return watching_parse_time("--duration", arg, &options->watch.seconds);
	case OPTION_SOURCE:
		return parse_source(arg, &options->source);
	case OPTION_PTRACE:
		options->by_ptrace = true;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static int check_usage(const struct invocation *call, const struct report_options *options,
		       struct error *err)
{
	if (options->watch.seconds)
		return error_set(err, EINVAL, "--duration needs -p PID");
	if (options->by_ptrace && !options->time_only)
		return error_set(err, EINVAL,
				 "--ptrace needs --time-only or -p PID; a plain report "
				 "samples without it");
	if (!call->program &&
	    (options->once || options->native_time || options->time_only || options->time_from))
		return error_set(err, EINVAL,
				 "--once, --native-time, --time-only and --time-from need a "
				 "program after --");
	if (options->native_time && (options->once || options->time_only || options->time_from))
		return error_set(err, EINVAL,
				 "--native-time excludes --once, --time-only and --time-from");
	if (options->repeats && (!call->program || options->once || options->time_from))
		return error_set(
			err, EINVAL,
			"--repeat needs a program after --, and excludes --once and --time-from");
	if (options->time_only && (options->once || options->time_from || options->limits_from ||
				   options->fresh || call->devices.given))
		return error_set(err, EINVAL,
				 "--time-only neither counts nor measures, so it excludes -d and "
				 "report's other options");
	if (options->budget.given && (!call->program || call->devices.kind == DEVICE_CPU))
		return error_set(err, EINVAL,
				 "--count-budget needs -d gpu or -d all, and a program");
	if (options->fresh && options->limits_from)
		return error_set(err, EINVAL, "give --fresh or --limits-from, not both");
	return 0;
}

static int load_limits(const char *pattern, struct limits_source *source, struct error *err)
{
	char *path = NULL;
	int rc = output_expand_path(pattern, &path, err);

	if (rc == 0)
		rc = limits_load_saved(path, source, err);
	free(path);
	return rc;
}

static int load_time(const struct invocation *call, const char *pattern, struct document **timed,
		     struct error *err)
{
	char *path = NULL;
	int rc = output_expand_path(pattern, &path, err);

	if (rc == 0)
		rc = saved_time_load(path, call->program, call->document, timed, err);
	free(path);
	return rc;
}

/* A tracer that is suspended in a stop would keep the thread stopped, so it ignores Ctrl-Z. */
static int report_processes(struct invocation *call, const struct report_options *options,
			    struct error *err)
{
	struct recorder_watch watch = options->watch;

	if (call->program || options->once || options->repeats || options->native_time ||
	    options->time_from || options->limits_from || options->fresh || call->devices.given)
		return error_set(
			err, EINVAL,
			"-p only samples, so it excludes a program, -d and report's options "
			"other than --duration and --ptrace");
	watch.seconds = watch.seconds ? watch.seconds : INFINITY;
	watch.stops = &interrupt_signal;
	interrupt_catch();
	if (options->by_ptrace)
		signal(SIGTSTP, SIG_IGN);
	if (isinf(watch.seconds) && isatty(STDERR_FILENO))
		terminal_say("sampling until the process ends, or until Ctrl-C");
	return native_watch(&watch, options->by_ptrace, call->document, err);
}

static int report_run(struct invocation *call, const struct report_options *options,
		      struct error *err)
{
	const struct process_spec program = { .path = call->program_path, .argv = call->program };
	struct report_request request = {
		.program = call->program ? &program : NULL,
		.devices = call->devices,
		.limits = { .fresh = options->fresh },
		.gpu_budget_seconds = count_budget_seconds(&options->budget),
		.native_time = options->native_time || options->repeats,
		.repeats = options->repeats,
		.source = options->source,
	};
	struct document *saved_time = NULL;
	struct process_end end = { 0 };
	int rc = check_usage(call, options, err);

	if (rc == 0 && options->limits_from)
		rc = load_limits(options->limits_from, &request.limits, err);
	if (rc == 0 && options->time_from)
		rc = load_time(call, options->time_from, &saved_time, err);
	if (rc == 0 && request.native_time)
		rc = second_run_announce(call->program, options->repeats, !options->time_only, err);
	request.saved_time = saved_time;
	if (rc == 0 && options->time_only)
		rc = native_report(&program, options->by_ptrace, options->repeats, call->document,
				   &end, err);
	else if (rc == 0)
		rc = report_make(&request, call->document, &end, err);
	call->status = end.status;
	document_free(saved_time);
	document_free(request.limits.saved);
	return rc;
}

static int run_report(struct invocation *call, void *input, struct error *err)
{
	const struct report_options *options = input;
	int rc = options->watch.pid_count ? report_processes(call, options, err) :
					    report_run(call, options, err);

	free(options->watch.pids);
	return rc;
}

static const struct argp_option report_options[] = {
	{ "fresh", OPTION_FRESH, NULL, 0,
	  "Measure the limits again, instead of taking those kept from last time", 0 },
	{ "limits-from", OPTION_LIMITS_FROM, "FILE", 0,
	  "Take the limits from a saved report, such as one made while the machine was idle", 0 },
	{ "once", OPTION_ONCE, NULL, 0, "Run the program only once. This is the default", 0 },
	{ "native-time", OPTION_NATIVE_TIME, NULL, 0,
	  "Run the program natively first, for its true time and rates. Its side effects repeat",
	  0 },
	{ "repeat", OPTION_REPEAT, "N", 0, SECOND_RUN_REPEAT_HELP, 0 },
	{ "source", OPTION_SOURCE, "WHICH", 0,
	  "The source text that goes into a saved result or page: loops (the hot ones; the "
	  "default), functions or none",
	  0 },
	{ "time-only", OPTION_TIME_ONLY, NULL, 0,
	  "Run the program only once, natively, and give its call paths and times", 0 },
	{ "pid", 'p', "PID,...", 0, "Give the call paths and times of processes that run already",
	  0 },
	{ "duration", OPTION_DURATION, "TIME", 0, "With -p, sample for this long: 5s, 2min", 0 },
	{ "ptrace", OPTION_PTRACE, NULL, 0,
	  "With --time-only or -p, sample by brief stops, where perf events are denied. A stop can "
	  "cut a system call short",
	  0 },
	{ "time-from", OPTION_TIME_FROM, "FILE", 0,
	  "Run the program only once, counted, and take its time from a result of --time-only. "
	  "%h, %j and %r expand as in -o",
	  0 },
	{ 0 },
};

static const struct argp report_argp = {
	.options = report_options,
	.parser = parse_report,
	.children = (const struct argp_child[]){ { .argp = &count_budget_argp }, { 0 } },
	.args_doc = "[-- PROGRAM [ARG...]]",
	.doc = "Say which limit of this machine holds back each function of a program, and how "
	       "close it comes. With no program, give the machine's claims and limits.\n\n"
	       "The program runs once, with its own input and output.\v"
	       "Examples:\n"
	       "  hwassay report -o report.html -- ./my-program its args\n"
	       "  hwassay report -d all -o machine.html\n"
	       "  hwassay report -d gpu -o report.html -- python train.py\n"
	       "  hwassay report -p 4711 --duration 5s -o server.folded\n"
	       "  mpirun hwassay report -o %r.json -- ./solver",
};

const struct command report_command = {
	.name = "report",
	.summary = "Put a program on this machine's roofline, with a verdict",
	.flags = COMMAND_TAKES_DEVICE | COMMAND_TAKES_PROGRAM,
	.argp = &report_argp,
	.options_bytes = sizeof(struct report_options),
	.run = run_report,
};

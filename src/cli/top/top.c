/* hwassay top: which running processes use which SIMD code. */
#include "cli/top/top.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/interrupt.h"
#include "base/memory.h"
#include "base/progress.h"
#include "base/text.h"
#include "limits/cpu/clock_response.h"
#include "platform/host/sysfs.h"
#include "result/json.h"
#include "verdict/clock_effect.h"

#define DEFAULT_INTERVAL_SECONDS 2
#define DEFAULT_HERTZ 99
#define HIGHEST_HERTZ 10000

enum {
	OPTION_DURATION = 0x100,
	OPTION_INTERVAL,
	OPTION_RATE,
	OPTION_PTRACE,
	OPTION_THREADS,
	OPTION_FUNCTIONS,
	OPTION_CLOCK,
	OPTION_ARGUMENTS,
};

struct top_options {
	struct watch_spec spec;
	struct watch_detail detail;
	double duration_seconds; /* 0 where not given */
	double interval_seconds;
	const char *clock_path;
	bool keeps_arguments;
};

static error_t parse_user(const char *text, struct watch_spec *spec)
{
	const struct passwd *user = getpwnam(text);
	uint64_t uid = user ? user->pw_uid : 0;

	if (!user && (text_parse_u64(text, &uid) < 0 || uid >= UINT32_MAX))
		return command_bad_usage("there is no user '%s'", text);
	spec->has_user = true;
	spec->user = uid;
	return 0;
}

static error_t parse_rate(const char *text, double *hertz)
{
	struct error err;

	if ((text_parse_real(text, hertz) < 0 && unit_parse_frequency(text, hertz, &err) < 0) ||
	    !(*hertz >= 1 && *hertz <= HIGHEST_HERTZ))
		return command_bad_usage("--rate takes 1 to %d samples a second, not '%s'",
					 HIGHEST_HERTZ, text);
	return 0;
}

static error_t parse_top(int key, char *arg, struct argp_state *state)
{
	struct top_options *options = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		options->spec.hertz = DEFAULT_HERTZ;
		return 0;
	case 'p':
		return watching_parse_pids(arg, &options->spec.pids, &options->spec.pid_count);
	case 'u':
		return parse_user(arg, &options->spec);
	case OPTION_DURATION:
		return watching_parse_time("--duration", arg, &options->duration_seconds);
	case OPTION_INTERVAL:
		return watching_parse_time("--interval", arg, &options->interval_seconds);
	case OPTION_RATE:
		return parse_rate(arg, &options->spec.hertz);
	case OPTION_PTRACE:
		options->spec.by_ptrace = true;
		return 0;
	case OPTION_THREADS:
		options->detail.threads = true;
		return 0;
	case OPTION_FUNCTIONS:
		options->detail.functions_of = WATCH_EVERY_PROCESS;
		return 0;
	case OPTION_ARGUMENTS:
		options->keeps_arguments = true;
		return 0;
	case OPTION_CLOCK:
		options->clock_path = arg;
		return 0;
	case ARGP_KEY_END:
		if (options->spec.by_ptrace && !options->spec.pid_count)
			return command_bad_usage(
				"--ptrace stops processes for a moment, so name them "
				"with -p PID");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

void top_describe(struct top *top)
{
	struct document *document = document_new(NULL);

	json_object_set(document->run, "argv", json_object_get(top->call->document->run, "argv"));
	json_object_set(document->run, "rank", json_object_get(top->call->document->run, "rank"));
	document_free(top->call->document);
	top->call->document = document;
	document_set_title(document, "SIMD use of running processes");
	watch_describe(top->watch, &top->detail, document);
	core_clocks_describe(top->clocks, document);
	clock_effect_add(document, top->clock_response);
	if (top->clock_origin.kind == ORIGIN_OTHER_CPU)
		document_add_remark(document, FINDING_WARNING, "clock-of-other-cpu",
				    "--clock-from holds the clocks of %s.",
				    top->clock_origin.words);
}

/* The live view shows them, as ps does. A result is passed on, and they may be other users'. */
static void withhold_arguments(const struct top_options *options, struct document *document)
{
	const struct table *processes = document_table(document, "processes");

	for (size_t i = 0; !options->keeps_arguments && processes && i < processes->row_count; i++)
		row_set_text(processes->rows[i], "arguments", NULL);
}

/* False if there is no point in going on: the user, the reader or the processes have gone. */
static bool sample_until(struct top *top, double end_seconds, bool streams)
{
	struct pollfd output = { .fd = streams ? STDOUT_FILENO : -1 };
	double start_seconds = clock_seconds();
	double left;

	while ((left = end_seconds - clock_seconds()) > 0) {
		if (!streams)
			progress_step((size_t)(1000 * (1 - left / (end_seconds - start_seconds))),
				      1000, "sampling");
		if (poll(&output, 1, (int)ceil(1000 * fmin(left, WATCH_POLL_SECONDS))) == 1)
			return false;
		watch_poll(top->watch);
		if (interrupt_signal || watch_is_over(top->watch))
			return false;
	}
	return true;
}

static int deliver_stretch(struct top *top, bool as_line, struct error *err)
{
	struct invocation *call = top->call;
	int rc = output_save(&call->output, call->document, err);

	if (rc < 0)
		return rc;
	if (!as_line)
		return output_print(&call->output, call->document, stdout, err);
	progress_clear();
	document_write_json(call->document, true, stdout);
	if (fflush(stdout) != 0 || ferror(stdout))
		return error_set(err, EIO, "cannot print the result: %s", strerror(errno));
	return 0;
}

static int run_batch(struct top *top, const struct top_options *options, struct error *err)
{
	const struct render_format *format = top->call->output.format;
	bool is_json = format ? text_equal(format->name, "json") : !isatty(STDOUT_FILENO);
	bool streams = options->interval_seconds || (is_json && !options->duration_seconds);
	double step_seconds = !streams && options->duration_seconds ? options->duration_seconds :
								      top->interval_seconds;
	double due_seconds = clock_seconds();
	double end_seconds =
		options->duration_seconds ? due_seconds + options->duration_seconds : INFINITY;
	bool goes_on = true;
	int rc = 0;

	while (goes_on && rc == 0) {
		due_seconds = fmax(due_seconds + step_seconds, clock_seconds() + step_seconds / 2);
		if (due_seconds > end_seconds - WATCHING_SHORTEST_SECONDS / 2)
			due_seconds = end_seconds;
		goes_on = sample_until(top, due_seconds, streams) && streams &&
			  due_seconds < end_seconds;
		core_clocks_read(top->clocks, !streams);
		watch_finish_stretch(top->watch, false);
		top_describe(top);
		withhold_arguments(options, top->call->document);
		rc = deliver_stretch(top, is_json && (streams || !format), err);
	}
	output_release(&top->call->output);
	top->call->output = (struct output){ 0 };
	return rc;
}

static int load_clock_response(const char *path, struct document **response, struct error *err)
{
	int rc;

	if (!path) {
		if (clock_response_load(response) < 0)
			*response = NULL;
		return 0;
	}
	rc = document_load(path, response, err);
	if (rc == 0 && !document_table(*response, "clock"))
		rc = error_set(err, EINVAL, "'%s' is not a result of 'hwassay bench clock'", path);
	return rc;
}

static int run_top(struct invocation *call, void *input, struct error *err)
{
	struct top_options *options = input;
	struct top top = { .call = call, .detail = options->detail };
	bool is_live = !options->duration_seconds && !call->output.format && isatty(STDIN_FILENO) &&
		       isatty(STDOUT_FILENO) && !text_equal(getenv("TERM"), "dumb");
	int rc;

	top.interval_seconds =
		options->interval_seconds ? options->interval_seconds : DEFAULT_INTERVAL_SECONDS;
	options->spec.names_functions = is_live || options->detail.functions_of;
	interrupt_catch();
	rc = load_clock_response(options->clock_path, &top.clock_response, err);
	if (rc == 0 && options->clock_path)
		top.clock_origin = origin_of(top.clock_response);
	if (rc == 0)
		rc = watch_open(&options->spec, &top.watch, err);
	if (rc == 0) {
		top.clocks = core_clocks_open(sysfs_root());
		call->printed = true;
		rc = is_live ? top_live(&top, err) : run_batch(&top, options, err);
		withhold_arguments(options, call->document);
		core_clocks_close(top.clocks);
		watch_close(top.watch);
	}
	document_free(top.clock_response);
	free(options->spec.pids);
	return rc;
}

static const struct argp_option top_options[] = {
	{ "pid", 'p', "PID,...", 0, "Watch these processes, and any that they start", 0 },
	{ "user", 'u', "USER", 0, "Watch this user's processes", 0 },
	{ "duration", OPTION_DURATION, "TIME", 0, "Sample for this long and print one result", 0 },
	{ "interval", OPTION_INTERVAL, "TIME", 0,
	  "Refresh the screen, or give a result, this often (default 2s)", 0 },
	{ "threads", OPTION_THREADS, NULL, 0, "Show each thread too", 0 },
	{ "functions", OPTION_FUNCTIONS, NULL, 0, "Add each process's libraries and functions", 0 },
	{ "arguments", OPTION_ARGUMENTS, NULL, 0,
	  "Put each process's command line in the result, not just its name", 0 },
	{ "rate", OPTION_RATE, "HERTZ", 0, "Samples for each second of CPU time (default 99)", 0 },
	{ "clock-from", OPTION_CLOCK, "FILE", 0,
	  "Judge the effect on the clock by this result of 'bench clock', not by your last one",
	  0 },
	{ "ptrace", OPTION_PTRACE, NULL, 0,
	  "Sample the processes of -p by brief stops, where perf events are denied", 0 },
	{ 0 },
};

static const struct argp top_argp = {
	.options = top_options,
	.parser = parse_top,
	.doc = "Show which running processes execute scalar, SSE, AVX, FMA, AVX-512 or AMX code, "
	       "and the clock of each core. It is a live view on a terminal (press ? for its "
	       "keys), "
	       "and JSON Lines on a pipe. It needs no hardware counters.\v"
	       "Examples:\n"
	       "  hwassay top\n"
	       "  hwassay top -p 4711 --duration 3s --functions\n"
	       "  hwassay top -u alice --duration 3s -o out.json\n"
	       "  hwassay top --interval 1min >> history.jsonl\n"
	       "  hwassay top --format prom\n"
	       "  hwassay top --ptrace -p \"$(pgrep solver)\"",
};

const struct command top_command = {
	.name = "top",
	.summary = "Show which running processes use SSE, AVX, FMA, AVX-512 or AMX",
	.flags = COMMAND_X86_ONLY,
	.argp = &top_argp,
	.options_bytes = sizeof(struct top_options),
	.run = run_top,
};

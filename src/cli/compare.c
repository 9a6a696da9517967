/* hwassay compare: whether a change made a program faster, and why. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "assay/compare.h"
#include "assay/rerun.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/terminal.h"
#include "cli/tolerance.h"
#include "cli/watching.h"

/* The length of a path or the place of the stack can move a program's time by less. */
#define DEFAULT_TOLERANCE 0.02

#define USAGE "hwassay compare -- OLD [ARG...] -- NEW [ARG...]"

enum { OPTION_TOLERANCE = 0x100, OPTION_TIME_LIMIT, OPTION_TIME_ONLY, OPTION_LIMITS_FROM };

struct compare_options {
	struct compare_request request;
	const char *limits_from;
};

static error_t parse_compare(int key, char *arg, struct argp_state *state)
{
	struct compare_options *options = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		options->request.tolerance = DEFAULT_TOLERANCE;
		return 0;
	case OPTION_TOLERANCE:
		return tolerance_parse(arg, &options->request.tolerance);
	case OPTION_TIME_LIMIT:
		return watching_parse_time("--time-limit", arg, &options->request.limit_seconds);
	case OPTION_TIME_ONLY:
		options->request.only_times = true;
		return 0;
	case OPTION_LIMITS_FROM:
		options->limits_from = arg;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static bool is_program(const char *word)
{
	struct error ignored;
	char *path = NULL;
	int rc = process_find(word, &path, &ignored);

	free(path);
	return rc == 0;
}

/* Either program may take a `--` of its own, so the one that counts is followed by a program. */
static int find_separator(char **words, char ***separator, struct error *err)
{
	size_t before_programs = 0;

	*separator = NULL;
	for (char **word = words; word && word[0] && word[1]; word++) {
		bool starts_program = text_equal(*word, "--") && is_program(word[1]);

		if (starts_program || (text_equal(*word, "--") && !*separator))
			*separator = word;
		before_programs += starts_program;
	}
	if (!*separator)
		return error_set(err, EINVAL, "name two programs: " USAGE);
	if (before_programs > 1)
		return error_set(err, EINVAL,
				 "more than one '--' is followed by a program, so it is not clear "
				 "where the second begins; put one of them in sh -c '...'");
	return 0;
}

static int announce(const struct compare_request *request, char *const *all_words,
		    struct error *err)
{
	const char *obstacle = rerun_obstacle(all_words);

	if (obstacle)
		return error_set(err, EINVAL, "compare can't repeat the program, because %s",
				 obstacle);
	terminal_say(
		"running %s and %s in turn, many times, so their side effects repeat; only the "
		"first run of each shows its output",
		request->programs[0].argv[0], request->programs[1].argv[0]);
	return 0;
}

static int compare(struct invocation *call, struct compare_options *options, char **separator,
		   struct error *err)
{
	struct compare_request *request = &options->request;
	struct process_end end = { 0 };
	int rc = 0;

	if (options->limits_from)
		rc = limits_load_saved(options->limits_from, &request->report.limits, err);
	if (rc == 0)
		rc = announce(request, call->program, err);
	*separator = NULL;
	request->report.devices = call->devices;
	document_set_title(call->document, "From %s to %s", call->program[0], separator[1]);
	if (rc == 0)
		rc = compare_programs(request, call->document, &end, err);
	if (rc == -ECANCELED || end.interrupted)
		call->status = end.status;
	else if (rc > 0)
		call->status = STATUS_FOUND;
	document_free(request->report.limits.saved);
	return rc < 0 ? rc : 0;
}

static int run_compare(struct invocation *call, void *input, struct error *err)
{
	struct compare_options *options = input;
	struct process_spec *programs = options->request.programs;
	char *new_path = NULL;
	char **separator;
	int rc = find_separator(call->program, &separator, err);

	if (rc < 0)
		return rc;
	rc = process_find(separator[1], &new_path, err);
	if (rc < 0) {
		call->status = rc == -ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_EXECUTE;
		return -ECANCELED;
	}
	programs[0] = (struct process_spec){ .path = call->program_path, .argv = call->program };
	programs[1] = (struct process_spec){ .path = new_path, .argv = separator + 1 };
	rc = compare(call, options, separator, err);
	free(new_path);
	return rc;
}

static const struct argp_option compare_options[] = {
	{ "time-limit", OPTION_TIME_LIMIT, "TIME", 0,
	  "Stop the timed runs after this long. The default is 30s, or five pairs of runs if they "
	  "take longer",
	  0 },
	{ "tolerance", OPTION_TOLERANCE, "PERCENT", 0,
	  "A smaller change in time is none; the default is 2%", 0 },
	{ "time-only", OPTION_TIME_ONLY, NULL, 0,
	  "Give the speed-up alone, without the counted runs that explain it", 0 },
	{ "limits-from", OPTION_LIMITS_FROM, "FILE", 0, "Take the CPU's limits from a saved report",
	  0 },
	{ 0 },
};

static const struct argp compare_argp = {
	.options = compare_options,
	.parser = parse_compare,
	.args_doc = "-- OLD [ARG...] -- NEW [ARG...]",
	.doc = "Say whether the new program is faster than the old, by how much, and why. Both are "
	       "run natively in turn until the interval of the speed-up is tight, and then counted "
	       "once, so their side effects repeat. The status is 1 if the new one is slower.\v"
	       "Examples:\n"
	       "  hwassay compare -- ./solver-old input -- ./solver input\n"
	       "  hwassay compare -o change.html -- ./solver -- env THREADS=4 ./solver",
};

const struct command compare_command = {
	.name = "compare",
	.summary = "Time two programs in turn, and explain the difference",
	.flags = COMMAND_TAKES_DEVICE | COMMAND_TAKES_PROGRAM,
	.argp = &compare_argp,
	.options_bytes = sizeof(struct compare_options),
	.run = run_compare,
};

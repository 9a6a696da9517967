/* hwassay diff: what changed between two saved results. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/tolerance.h"
#include "result/json.h"
#include "verdict/diff/diff.h"

#define DEFAULT_TOLERANCE 0.05

enum { OPTION_TOLERANCE = 0x100, OPTION_ONLY };

struct diff_arguments {
	struct diff_options options;
	const char *paths[2];
};

static void add_patterns(struct diff_options *options, char *list)
{
	for (char *word; (word = strsep(&list, ","));)
		*ARRAY_APPEND(options->only, options->only_count) = text_trim(word);
}

static error_t parse_diff(int key, char *arg, struct argp_state *state)
{
	struct diff_arguments *arguments = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		arguments->options.tolerance = DEFAULT_TOLERANCE;
		return 0;
	case OPTION_TOLERANCE:
		return tolerance_parse(arg, &arguments->options.tolerance);
	case OPTION_ONLY:
		add_patterns(&arguments->options, arg);
		return 0;
	case ARGP_KEY_ARG:
		if (arguments->paths[1])
			return command_bad_usage("diff takes two files, and '%s' is a third; merge "
						 "repeats with 'hwassay show' first",
						 arg);
		arguments->paths[arguments->paths[0] != NULL] = arg;
		return 0;
	case ARGP_KEY_END:
		return arguments->paths[1] ?
			       0 :
			       command_bad_usage("name two results that were saved with -o "
						 "FILE.json: before, and after");
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static int run_diff(struct invocation *call, void *input, struct error *err)
{
	struct diff_arguments *arguments = input;
	struct document *before = NULL;
	struct document *after = NULL;
	int rc = document_load(arguments->paths[0], &before, err);

	if (rc == 0)
		rc = document_load(arguments->paths[1], &after, err);
	if (rc == 0)
		rc = diff_compare(before, after, &arguments->options, call->document, err);
	document_set_title(call->document, "From %s to %s", arguments->paths[0],
			   arguments->paths[1]);
	call->status = rc > 0 ? STATUS_FOUND : STATUS_DONE;
	document_free(after);
	document_free(before);
	return rc < 0 ? rc : 0;
}

static void release_diff(void *input)
{
	struct diff_arguments *arguments = input;

	free(arguments->options.only);
}

static const struct argp_option diff_options[] = {
	{ "tolerance", OPTION_TOLERANCE, "PERCENT", 0,
	  "A figure may get this much worse; the default is 5%", 0 },
	{ "only", OPTION_ONLY, "NAMES", 0,
	  "Compare just these tables, metrics or columns; comma-separated, and * is a wildcard",
	  0 },
	{ 0 },
};

static const struct argp diff_argp = {
	.options = diff_options,
	.parser = parse_diff,
	.args_doc = "BEFORE AFTER",
	.doc = "Compare two saved results row by row. For two programs, give the change in time, "
	       "and "
	       "the code that gained or lost it. The status is 1 if a figure got worse by more "
	       "than "
	       "both the tolerance and its recorded noise. A time has a verdict only if both "
	       "results "
	       "were made with --repeat, or merged from repeats.\v"
	       "Examples:\n"
	       "  hwassay diff monday.json friday.json\n"
	       "  hwassay diff main.json branch.json --only instructions,flops --tolerance 1%",
};

const struct command diff_command = {
	.name = "diff",
	.summary = "Compare two saved results, and fail on a regression",
	.argp = &diff_argp,
	.options_bytes = sizeof(struct diff_arguments),
	.run = run_diff,
	.release = release_diff,
};

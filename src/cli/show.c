/* hwassay show: saved results in any format, merged if there are several. */
#include <errno.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/progress.h"
#include "cli/command.h"
#include "result/json.h"
#include "result/json_series.h"
#include "verdict/merge/merge.h"

enum { OPTION_EACH = 0x100 };

struct show_options {
	const char **paths;
	size_t path_count;
	bool each;
};

static error_t parse_show(int key, char *arg, struct argp_state *state)
{
	struct show_options *options = state->input;

	switch (key) {
	case OPTION_EACH:
		options->each = true;
		return 0;
	case ARGP_KEY_ARG:
		*ARRAY_APPEND(options->paths, options->path_count) = arg;
		return 0;
	case ARGP_KEY_NO_ARGS:
		return command_bad_usage("name a result that was saved with -o FILE.json");
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static int show_one(struct invocation *call, const char *path, struct error *err)
{
	struct document *saved;
	int rc = document_load(path, &saved, err);

	if (rc < 0)
		return rc;
	document_free(call->document);
	call->document = saved;
	return 0;
}

static int show_many(struct invocation *call, const struct show_options *options, struct error *err)
{
	struct merge *merge = merge_open(call->document, options->each);
	struct json_series series = { 0 };
	int rc = 0;

	for (size_t i = 0; rc == 0 && i < options->path_count; i++) {
		struct document *saved = NULL;

		progress_step(i, options->path_count, "reading %s", options->paths[i]);
		rc = document_load_next(&series, options->paths[i], &saved, err);
		if (rc == 0)
			rc = merge_add(merge, saved, options->paths[i], err);
		document_free(saved);
	}
	if (rc == 0)
		merge_finish(merge);
	merge_close(merge);
	json_series_release(&series);
	return rc;
}

static int run_show(struct invocation *call, void *input, struct error *err)
{
	struct show_options *options = input;

	return options->path_count == 1 ? show_one(call, options->paths[0], err) :
					  show_many(call, options, err);
}

static void release_show(void *input)
{
	struct show_options *options = input;

	free(options->paths);
}

static const struct argp_option show_options[] = {
	{ "each", OPTION_EACH, NULL, 0, "In a merge, also keep every row of every run", 0 },
	{ 0 },
};

static const struct argp show_argp = {
	.options = show_options,
	.parser = parse_show,
	.args_doc = "FILE...",
	.doc = "Print a result that was saved as JSON, or convert it. FILE may be - for standard "
	       "input. Several are merged: the ranks of a job are summed, with their imbalance; "
	       "repeats and machines give medians, and the machines that stand out are named.\v"
	       "Examples:\n"
	       "  hwassay show run.json --details\n"
	       "  hwassay show run.json -o run.html\n"
	       "  hwassay show ranks/*.json -o job.json\n"
	       "  hwassay show fleet/*.json --each --format csv",
};

const struct command show_command = {
	.name = "show",
	.summary = "Print, convert or merge saved results",
	.argp = &show_argp,
	.options_bytes = sizeof(struct show_options),
	.run = run_show,
	.release = release_show,
};

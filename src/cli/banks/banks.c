/* hwassay banks: the choice between its jobs. */
#include "cli/banks/banks.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text.h"
#include "usage/banks/answer.h"
#include "usage/banks/tables.h"

static bool names_file(const struct banks_options *options)
{
	const char *word = options->index.expressions.items[0];
	struct stat status;

	return options->kernel || text_ends_with(word, ".cl") || text_equal(word, "-") ||
	       (strpbrk(word, "./") && stat(word, &status) == 0 && !S_ISDIR(status.st_mode));
}

static enum banks_job choose_job(const struct invocation *call, const struct banks_options *options)
{
	if (call->program)
		return BANKS_PROGRAM;
	if (options->index.expressions.count)
		return names_file(options) ? BANKS_FILE : BANKS_INDEX;
	if (options->discover)
		return BANKS_DISCOVER;
	if (options->random_count)
		return BANKS_RANDOM;
	return options->list ? BANKS_LIST : 0;
}

static const char *job_name(enum banks_job job)
{
	static const char *const names[] = { "an index", "a file of kernels", "a program",
					     "--random", "--discover",	      "--list" };

	return names[__builtin_ctz(job)];
}

static int check_job(const struct invocation *call, const struct banks_options *options,
		     enum banks_job job, struct error *err)
{
	const char *foreign_option = banks_options_foreign_to(options, job);
	const struct bank_words *words = &options->index.expressions;

	if (!job)
		return error_set(err, EINVAL,
				 "give an index like 'lid*2', a .cl file, or a program after --; "
				 "see 'hwassay banks --help'");
	if (job != BANKS_INDEX && words->count > (job == BANKS_FILE))
		return error_set(err, EINVAL, "unexpected argument '%.60s' with %s",
				 words->items[job == BANKS_FILE], job_name(job));
	if (foreign_option)
		return error_set(err, EINVAL, "--%s does not go with %s", foreign_option,
				 job_name(job));
	if (call->devices.given && !options->measure && !(job & (BANKS_RANDOM | BANKS_DISCOVER)))
		return error_set(err, EINVAL,
				 "-d goes with --measure and --discover; to name a GPU use --arch");
	return 0;
}

static int run_on_paper(struct document *document, const struct banks_options *options,
			struct error *err)
{
	const struct bank_architecture **chosen;
	int rc = bank_architectures_choose(options->architectures ? options->architectures : "all",
					   &chosen, err);

	if (rc < 0)
		return rc;
	if (options->list)
		bank_tables_add_rules(document, chosen);
	else
		rc = bank_answer(document, &options->index, chosen, err);
	free(chosen);
	return rc;
}

static int run(struct invocation *call, void *parsed, struct error *err)
{
	struct banks_options *options = parsed;
	enum banks_job job = choose_job(call, options);
	int rc = check_job(call, options, job, err);

	document_set_title(call->document, "Local-memory banks");
	if (rc == 0 && job & (BANKS_FILE | BANKS_PROGRAM))
		rc = banks_run_kernels(call, options, err);
	else if (rc == 0 && (options->measure || job & (BANKS_RANDOM | BANKS_DISCOVER)))
		rc = banks_run_on_devices(call, options, err);
	else if (rc == 0)
		rc = run_on_paper(call->document, options, err);
	banks_options_release(options);
	return rc;
}

const struct command banks_command = {
	.name = "banks",
	.summary = "Local-memory bank conflicts of an index or of a program's kernels",
	.flags = COMMAND_TAKES_DEVICE | COMMAND_TAKES_PROGRAM,
	.argp = &banks_argp,
	.options_bytes = sizeof(struct banks_options),
	.run = run,
};

#include "assay/saved_time.h"

#include <errno.h>

#include "assay/origin.h"
#include "result/json.h"
#include "result/metrics.h"
#include "result/privacy.h"

/* Both command lines end with the program's, of which a result keeps no secrets. */
static bool ran_this_command(struct document *timed, struct document *ours, char *const *program)
{
	const json_t *its_argv = json_object_get(timed->run, "argv");
	const json_t *our_argv = json_object_get(ours->run, "argv");

	privacy_mask_secrets(timed);
	privacy_mask_secrets(ours);
	for (size_t back = 1; program[back - 1]; back++)
		if (!json_equal(json_array_get(its_argv, json_array_size(its_argv) - back),
				json_array_get(our_argv, json_array_size(our_argv) - back)))
			return false;
	return true;
}

static void question_time(struct document *timed, const char *path, char *const *program,
			  struct document *document)
{
	const json_t *ours = document->run;
	struct origin origin = origin_of(timed);

	if (!ran_this_command(timed, document, program))
		document_add_remark(document, FINDING_WARNING, "time-of-other-command",
				    "%s timed another command line. The rates hold only if that "
				    "did the same work.",
				    path);
	if (!json_equal(json_object_get(timed->run, "rank"), json_object_get(ours, "rank")))
		document_add_remark(document, FINDING_WARNING, "time-of-other-rank",
				    "%s timed another rank. Put %%r in the name to give each rank "
				    "its own.",
				    path);
	if (origin.kind == ORIGIN_OTHER_CPU)
		document_add_remark(document, FINDING_WARNING, "time-of-other-cpu",
				    "%s was timed on %s, so its rates don't belong under this "
				    "one's limits.",
				    path, origin.words);
}

int saved_time_load(const char *path, char *const *program, struct document *document,
		    struct document **timed, struct error *err)
{
	int rc = document_load(path, timed, err);

	if (rc < 0)
		return rc;
	if (!(metrics_value(document_table(*timed, "metrics"), METRICS_TOTAL, "seconds") > 0) ||
	    !document_table(*timed, "profile") || document_condition(*timed, "merged_runs"))
		return error_set(err, EINVAL,
				 "'%s' holds no sampled native run; make one with 'hwassay report "
				 "--time-only -o FILE.json'",
				 path);
	question_time(*timed, path, program, document);
	document_set_condition_text(document, "time_from", path);
	return 0;
}

#include "assay/saved_time.h"

#include <errno.h>

#include "result/json.h"
#include "result/metrics.h"
#include "result/names.h"

static bool ran_this_command(const struct document *timed, char *const *program)
{
	const json_t *argv = json_object_get(timed->run, "argv");
	size_t size = json_array_size(argv);
	size_t count = 0;

	while (program[count])
		count++;
	for (size_t i = 0; i < count && count <= size; i++) {
		json_t *word = names_to_json(program[i]);
		bool equal = json_equal(word, json_array_get(argv, size - count + i));

		json_decref(word);
		if (!equal)
			return false;
	}
	return count <= size;
}

static void question_time(const struct document *timed, const char *path, char *const *program,
			  struct document *document)
{
	const json_t *ours = document->run;

	if (!ran_this_command(timed, program))
		document_add_remark(document, FINDING_WARNING, "time-of-other-command",
				    "%s timed another command line. The rates hold only if that "
				    "did the same work.",
				    path);
	if (!json_equal(json_object_get(timed->run, "rank"), json_object_get(ours, "rank")))
		document_add_remark(document, FINDING_WARNING, "time-of-other-rank",
				    "%s timed another rank. Put %%r in the name to give each rank "
				    "its own.",
				    path);
	if (!json_equal(document_condition(timed, "cpu"), document_condition(document, "cpu")))
		document_add_remark(
			document, FINDING_WARNING, "time-of-other-cpu",
			"%s was timed on another kind of CPU, so its rates don't belong "
			"under this one's limits.",
			path);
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

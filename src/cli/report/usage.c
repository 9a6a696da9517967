/* A program's usage, for a report: its native time, its counts, and the two joined. */
#include <errno.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "cli/native_run.h"
#include "cli/report/report.h"
#include "result/json.h"
#include "result/metrics.h"
#include "result/names.h"
#include "usage/translate/translate.h"
#include "verdict/native_time.h"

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

static void question_time(const struct document *timed, const char *path, struct invocation *call)
{
	const json_t *ours = call->document->run;

	if (!ran_this_command(timed, call->program))
		document_add_remark(call->document, FINDING_WARNING, "time-of-other-command",
				    "%s timed another command line. The rates hold only if that "
				    "did the same work.",
				    path);
	if (!json_equal(json_object_get(timed->run, "rank"), json_object_get(ours, "rank")))
		document_add_remark(call->document, FINDING_WARNING, "time-of-other-rank",
				    "%s timed another rank. Put %%r in the name to give each rank "
				    "its own.",
				    path);
	if (!json_equal(document_condition(timed, "cpu"),
			document_condition(call->document, "cpu")))
		document_add_remark(
			call->document, FINDING_WARNING, "time-of-other-cpu",
			"%s was timed on another kind of CPU, so its rates don't belong "
			"under this one's limits.",
			path);
}

static int load_time(struct invocation *call, const char *pattern, struct document **timed,
		     struct error *err)
{
	char *path = NULL;
	int rc = output_expand_path(pattern, &path, err);

	if (rc == 0)
		rc = document_load(path, timed, err);
	if (rc == 0 &&
	    (!(metrics_value(document_table(*timed, "metrics"), METRICS_TOTAL, "seconds") > 0) ||
	     !document_table(*timed, "profile") || document_condition(*timed, "merged_runs")))
		rc = error_set(err, EINVAL,
			       "'%s' holds no sampled native run; make one with 'hwassay report "
			       "--time-only -o FILE.json'",
			       path);
	if (rc == 0) {
		question_time(*timed, path, call);
		document_set_condition_text(call->document, "time_from", path);
	}
	free(path);
	return rc;
}

static int take_time(struct invocation *call, struct document **timed, struct error *err)
{
	struct profile_summary summary;
	int rc;

	*timed = document_new(NULL);
	native_run_announce(call);
	rc = native_run(call, *timed, &summary, err);
	if (rc < 0)
		return rc;
	return native_run_check_end(call, &summary.end, err);
}

static int count(struct invocation *call, bool is_second, struct document *usage,
		 struct process_end *end, struct error *err)
{
	struct translate_options options = {
		.process = { .path = call->program_path, .argv = call->program },
		.model = TRANSLATE_MODEL_ALL,
		.markers = true,
	};
	int rc;

	if (is_second)
		native_run_follow(&options.process);
	rc = translate_run(&options, usage, end, err);
	if (rc == 0 && end->interrupted)
		return native_run_check_end(call, end, err);
	if (rc == 0 && !is_second)
		native_run_record_end(call, end);
	return rc;
}

static void join(struct document *usage, const struct document *timed,
		 const struct process_end *counted)
{
	static const char *const conditions[] = { "sampler", "sample_hertz", "working_threads" };
	const struct process_end native = {
		.status = (int)json_integer_value(document_condition(timed, "exit_status")),
	};

	if (!native_run_agrees(usage, &native, counted))
		return;
	native_time_join(usage, timed);
	document_copy_table(usage, document_table(timed, "profile"));
	for (size_t i = 0; i < ARRAY_LENGTH(conditions); i++)
		if (document_condition(timed, conditions[i]))
			json_object_set(json_object_get(usage->run, "conditions"), conditions[i],
					(json_t *)document_condition(timed, conditions[i]));
}

static void explain_one_run(struct document *usage, const char *obstacle)
{
	char *message = text_format("The program ran once, under the translator, because %s. Its "
				    "counts are exact, but rates are lower bounds, and functions "
				    "have no time.",
				    obstacle);

	document_add_finding(usage, &(struct finding){
					    .id = "ran-once",
					    .level = FINDING_NOTE,
					    .message = message,
					    .remedy = "Time a separate run with --time-only, and "
						      "join it with --time-from.",
				    });
	free(message);
}

int report_usage(struct invocation *call, const struct report_options *options,
		 struct document *usage, struct error *err)
{
	const char *obstacle = options->native_time ? native_run_obstacle(call->program) :
						      "--native-time was not given";
	bool runs_twice = !obstacle && !options->time_from;
	struct document *timed = NULL;
	struct process_end end;
	int rc = translate_check(call->program_path, err);

	if (rc == 0 && options->time_from)
		rc = load_time(call, options->time_from, &timed, err);
	else if (rc == 0 && runs_twice)
		rc = take_time(call, &timed, err);
	if (rc == 0)
		rc = count(call, runs_twice, usage, &end, err);
	if (rc == 0 && timed)
		join(usage, timed, &end);
	else if (rc == 0)
		explain_one_run(usage, obstacle);
	for (size_t i = 0; rc == 0 && runs_twice && timed && i < timed->finding_count; i++)
		document_add_finding(call->document, &timed->findings[i]);
	if (rc == 0)
		native_time_add_rates(usage);
	document_free(timed);
	return rc;
}

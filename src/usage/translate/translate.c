#include "usage/translate/translate.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"
#include "usage/translate/figures.h"
#include "usage/translate/program.h"
#include "usage/translate/tables.h"

#define HARVEST_SECONDS 0.02

/* Halving the L3 matters if it adds this share to the DRAM traffic, and more than a few refills. */
#define SHARED_CACHE_SHARE 0.1
#define SHARED_CACHE_REFILLS 2

struct translate_run {
	const struct translate_options *options;
	struct supervisor supervisor;
	struct harvest harvest;
	double next_tick_seconds;
	double seconds;
};

static const struct metrics_scope total_scope = { .region = METRICS_TOTAL };

int translate_check(const char *path, struct error *err)
{
	struct program_file *program = memory_alloc(1, sizeof(*program));
	int rc = program_open(AT_FDCWD, path, 0, program);

	if (rc < 0 && program->missing && text_ends_with(program->missing, "\r"))
		rc = error_set(err, ENOEXEC,
			       "cannot run '%s': its #! line ends in a carriage return", path);
	else if (rc < 0 && program->missing)
		rc = error_set(err, ENOEXEC, "cannot run '%s': its interpreter '%s': %s", path,
			       program->missing, strerror(-rc));
	else if (rc < 0)
		rc = error_set(err, ENOEXEC, "cannot run '%s': %s", path, strerror(-rc));
	else if (program->obstacle && program->obstacle != program_unknown_format)
		rc = error_set(err, ENOTSUP, "cannot count '%s': %s %s", path,
			       program->script_count ? "its interpreter" : "it", program->obstacle);
	if (program->fd >= 0)
		close(program->fd);
	free(program);
	return rc;
}

static int execute(void *context, const char *path, char *const *argv)
{
	const struct translate_run *run = context;

	return supervisor_execute(&run->supervisor, path, argv);
}

static void tick(const struct translate_run *run, double seconds)
{
	struct quantities so_far = harvest_peek(&run->harvest, &run->supervisor);
	struct document *document = document_new(NULL);

	figures_add_metrics(metrics_table(document), &total_scope, &so_far,
			    &run->supervisor.settings, FIGURES_ALL);
	run->options->tick(run->options->tick_context, seconds, metrics_table(document));
	document_free(document);
}

static double poll_counters(void *context, double seconds)
{
	struct translate_run *run = context;
	double interval = run->options->tick_seconds;

	harvest_finished(&run->harvest, &run->supervisor);
	if (seconds >= run->next_tick_seconds) {
		tick(run, seconds);
		run->next_tick_seconds = (floor(seconds / interval) + 1) * interval;
	}
	return fmin(seconds + HARVEST_SECONDS, run->next_tick_seconds);
}

static int check_whole(const struct translate_run *run, const struct process_end *end,
		       struct error *err)
{
	const struct session *session = run->supervisor.session;

	if (run->harvest.damaged || session->magic != SESSION_MAGIC)
		return error_set(err, ENOTSUP,
				 "no counts: the program wrote over the translator's memory");
	if (session->refusal.stands)
		return error_set(err, ENOTSUP, "no counts: %.*s; the program ended with status %d",
				 (int)sizeof(session->refusal.text), session->refusal.text,
				 end->status);
	if (!session->images_started && !end->signal)
		return error_set(err, ENOTSUP,
				 "the translator did not start; it ended with status %d",
				 end->status);
	return 0;
}

static int collect(void *context, const struct process_end *end, struct error *err)
{
	struct translate_run *run = context;

	if (run->options->tick)
		tick(run, end->seconds);
	run->seconds = end->seconds;
	harvest_rest(&run->harvest, &run->supervisor);
	loops_mark_spinning(&run->harvest);
	return check_whole(run, end, err);
}

struct run_observer translate_observer(struct translate_run *run)
{
	return (struct run_observer){
		.context = run, .execute = execute, .poll = poll_counters, .collect = collect
	};
}

static void add_totals(const struct translate_run *run, struct document *document)
{
	static const struct metric seconds = { "seconds", UNIT_SECONDS, BETTER_LOWER };
	static const struct metric translated = { "translated_seconds", UNIT_SECONDS,
						  BETTER_NEITHER };
	static const struct metric threads = { "threads", UNIT_COUNT, BETTER_NEITHER };
	struct table *metrics = metrics_table(document);
	uint64_t most_threads = 0;

	for (size_t i = 0; i < run->harvest.program_count; i++)
		if (run->harvest.programs[i].threads > most_threads)
			most_threads = run->harvest.programs[i].threads;
	row_set_missing(metrics_add(metrics, &total_scope, &seconds, SOURCE_TIMED), "value",
			"only a native run can be timed; see --native-time");
	row_set_real(metrics_add(metrics, &total_scope, &translated, SOURCE_TIMED), "value",
		     run->seconds);
	row_set_int(metrics_add(metrics, &total_scope, &threads, SOURCE_COUNTED), "value",
		    most_threads);
	figures_add_metrics(metrics, &total_scope, &run->harvest.total, &run->supervisor.settings,
			    FIGURES_ALL);
}

static void add_regions(const struct translate_run *run, const struct markers *markers,
			struct document *document)
{
	struct markers_result result;

	markers_read(markers, &result);
	for (size_t i = 0; i < result.region_count; i++) {
		const struct markers_region *region = &result.regions[i];
		const struct metrics_scope scope = { region->name, region->pid, region->thread };
		struct quantities work;

		markers_report_region(region, true, document);
		if (region->counter_count != QUANTITY_COUNT)
			continue;
		memcpy(work.of, region->counters, sizeof(work.of));
		figures_add_metrics(metrics_table(document), &scope, &work,
				    &run->supervisor.settings, FIGURES_ALL);
	}
	markers_report_findings(&result, document);
	markers_result_release(&result);
}

static void describe_model(const struct translate_run *run, struct document *document)
{
	static const char *const names[] = { "model_l1_bytes", "model_l2_bytes", "model_l3_bytes" };
	const struct session_settings *settings = &run->supervisor.settings;
	const uint64_t *total = run->harvest.total.of;
	double l3_bytes = settings->caches[2].size_bytes;
	double whole = figures_dram_bytes(&run->harvest.total);
	double half = total[QUANTITY_DRAM_WITH_HALF_L3] + total[QUANTITY_STREAMED_BYTES];

	for (size_t level = !settings->models_l1; level < SESSION_CACHE_LEVELS; level++)
		document_set_condition_int(document, names[level],
					   settings->caches[level].size_bytes);
	document_set_condition_int(document, "model_sample_rate", settings->sample_rate);
	if (half - whole > fmax(SHARED_CACHE_SHARE * whole, SHARED_CACHE_REFILLS * l3_bytes))
		document_add_remark(
			document, FINDING_WARNING, "depends-on-l3-share",
			"The DRAM traffic depends on having all %s of the L3 cache: with "
			"half of it, it would be %s instead of %s. Neighbours in a cloud "
			"share that cache; stat --cache L3=SIZE models a smaller one.",
			unit_format(l3_bytes, UNIT_CAPACITY).text,
			unit_format(half, UNIT_BYTES).text, unit_format(whole, UNIT_BYTES).text);
}

static void add_gaps(const struct translate_run *run, struct document *document)
{
	const struct session_notice *notices = run->supervisor.session->uncounted;

	for (const struct session_notice *notice = notices; notice < notices + SESSION_MAX_NOTICES;
	     notice++)
		if (notice->stands)
			document_add_remark(
				document, FINDING_WARNING, "program-not-counted",
				"%.*s, so it ran natively. Its work is not in these counts.",
				(int)sizeof(notice->text), notice->text);
	if (run->harvest.unfinished)
		document_add_remark(
			document, FINDING_WARNING, "processes-still-running",
			"The program has left %zu process%s running, counted up to its own end.",
			run->harvest.unfinished, run->harvest.unfinished == 1 ? "" : "es");
	if (run->harvest.device_runtimes)
		document_set_condition_text(document, "device_runtimes",
					    run->harvest.device_runtimes);
}

void translate_tabulate(const struct translate_run *run, const struct markers *markers,
			struct document *document)
{
	const struct session_settings *settings = &run->supervisor.settings;

	add_totals(run, document);
	if (markers)
		add_regions(run, markers, document);
	functions_add_table(&run->harvest, settings, document);
	programs_add_tables(&run->harvest, settings, document);
	if (run->options->loops)
		loops_add_table(&run->harvest, document);
	if (run->options->mix)
		mix_add_tables(&run->harvest, document);
	if (settings->models)
		describe_model(run, document);
	add_gaps(run, document);
}

int translate_open(const struct translate_options *options, struct translate_run **run,
		   struct error *err)
{
	*run = memory_alloc(1, sizeof(**run));
	(*run)->options = options;
	(*run)->next_tick_seconds = options->tick ? options->tick_seconds : INFINITY;
	return supervisor_open(options, &(*run)->supervisor, err);
}

void translate_close(struct translate_run *run)
{
	harvest_release(&run->harvest);
	supervisor_close(&run->supervisor);
	free(run);
}

#include "usage/translate/translate.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"
#include "usage/counts/figures.h"
#include "usage/profile/feed.h"
#include "usage/translate/fitness.h"
#include "usage/translate/harvest.h"
#include "usage/translate/program.h"

/* A longer exit is mostly the freeing of the translator's memory. */
#define USUAL_EXIT_SECONDS 0.001

#define HARVEST_SECONDS 0.02

struct translate_run {
	const struct translate_options *options;
	struct supervisor supervisor;
	struct harvest harvest;
	double next_tick_seconds;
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
	else
		rc = fitness_check(err);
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
	struct counts_model model = harvest_model(&run->supervisor);
	struct document *document = document_new(NULL);

	figures_add_metrics(metrics_table(document), &total_scope, &so_far, &model, FIGURES_ALL);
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

/* No sample follows the last thing that a program does: its exit, or the sleep that it died in. */
static void finish_profile(const struct samples_reader *samples, const struct process_end *end)
{
	struct profile_sample last = { .cpu = -1,
				       .end_seconds = end->clock_seconds,
				       .system_call =
					       end->signal ? PROFILE_NO_CALL : SYS_exit_group };
	double seconds = fmin(end->seconds, last.end_seconds - samples->last_seconds);

	if (end->signal) {
		last.seconds[PROFILE_WAIT] = seconds;
	} else {
		last.seconds[PROFILE_SYSTEM] = fmin(seconds, USUAL_EXIT_SECONDS);
		last.seconds[PROFILE_ADDED] = seconds - last.seconds[PROFILE_SYSTEM];
	}
	if (!samples->has_native_process)
		profile_add(samples->profile, &last);
	profile_finish(samples->profile, last.end_seconds);
}

static int collect(void *context, const struct process_end *end, struct error *err)
{
	struct translate_run *run = context;

	if (run->options->tick)
		tick(run, end->seconds);
	run->harvest.counts->time.translated_seconds = end->seconds;
	harvest_rest(&run->harvest, &run->supervisor);
	if (run->options->profile)
		finish_profile(&run->harvest.samples, end);
	counts_finish(run->harvest.counts);
	counts_name_generated_loops(run->harvest.counts);
	return check_whole(run, end, err);
}

struct run_observer translate_observer(struct translate_run *run)
{
	return (struct run_observer){
		.context = run, .execute = execute, .poll = poll_counters, .collect = collect
	};
}

int translate_open(const struct translate_options *options, struct counts *counts,
		   struct translate_run **run, struct error *err)
{
	*run = memory_alloc(1, sizeof(**run));
	(*run)->options = options;
	(*run)->harvest.counts = counts;
	lookout_begin(&(*run)->harvest.lookout, counts->symbols, !options->profile);
	(*run)->harvest.samples.profile = options->profile;
	(*run)->harvest.samples.counts = counts;
	(*run)->harvest.samples.options = options;
	(*run)->next_tick_seconds = options->tick ? options->tick_seconds : INFINITY;
	return supervisor_open(options, &(*run)->supervisor, err);
}

void translate_close(struct translate_run *run)
{
	harvest_release(&run->harvest);
	supervisor_close(&run->supervisor);
	free(run);
}

double translate_sample_hertz(const struct translate_run *run)
{
	return run->harvest.samples.has_gaps ? 0 :
					       1e9 / run->supervisor.settings.sample_nanoseconds;
}

bool translate_was_refused(const struct translate_run *run)
{
	return !run->harvest.damaged && run->supervisor.session->refusal.stands;
}

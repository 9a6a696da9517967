#include "usage/sample/profile.h"

#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "platform/host/perf_event.h"
#include "platform/host/sysfs.h"
#include "usage/sample/gaps.h"
#include "usage/sample/perf_sampler.h"
#include "usage/sample/sites.h"
#include "usage/sample/timeline.h"
#include "usage/sample/trace_sampler.h"

/* Primes, so as not to keep step with a program's own timers. A stop costs more than an interrupt.
 */
#define PERF_HERTZ 499
#define TRACE_HERTZ 199

#define DRAIN_SECONDS 0.04
#define TIDY_SECONDS 1.0
#define LINE_SHARE 0.01

struct profile_recording {
	struct perf_sampler *perf; /* at most one of the two */
	struct trace_sampler *trace;
	struct spaces spaces;
	struct map sites;
	struct timeline timeline;
	struct gaps gaps;
	uint64_t periods;
	double tidied_seconds;
	const char *sampler;
	char *obstacle; /* to any sampling, or NULL */
	bool lost_samples;
	struct process_end end;
};

static const struct column profile_columns[] = {
	{ .name = "function", .role = COLUMN_KEY, .type = TYPE_TEXT },
	{ .name = "object", .role = COLUMN_KEY, .type = TYPE_TEXT },
	{ .name = "seconds",
	  .heading = "time",
	  .role = COLUMN_VALUE,
	  .type = TYPE_REAL,
	  .unit = UNIT_SECONDS,
	  .better = BETTER_LOWER,
	  .help = "Wall time, each instant shared among the threads that worked in it" },
	{ .name = "cpu_seconds",
	  .heading = "CPU time",
	  .role = COLUMN_VALUE,
	  .type = TYPE_REAL,
	  .unit = UNIT_SECONDS,
	  .better = BETTER_LOWER,
	  .help = "Summed over threads" },
	{ .name = "threads",
	  .role = COLUMN_VALUE,
	  .type = TYPE_REAL,
	  .unit = UNIT_RATIO,
	  .help = "Mean number that worked at once" },
	{ .name = "samples", .role = COLUMN_LABEL, .type = TYPE_INT, .unit = UNIT_COUNT },
	{ .name = "spin_share",
	  .heading = "spinning",
	  .role = COLUMN_VALUE,
	  .type = TYPE_REAL,
	  .unit = UNIT_SHARE,
	  .detail = true,
	  .help = "Share of the CPU time spent in spin-waits" },
	{ .name = "file", .role = COLUMN_LABEL, .type = TYPE_TEXT, .detail = true },
	{ .name = "line",
	  .role = COLUMN_LABEL,
	  .type = TYPE_INT,
	  .detail = true,
	  .help = "Of the most sampled instruction" },
};

static void record(const struct sample_event *event, void *context)
{
	struct profile_recording *recording = context;
	struct spaces_location location;
	struct sites_entry *site;

	gaps_follow(&recording->gaps, event);
	if (event->kind != SAMPLE_EVENT_TICK) {
		spaces_follow(&recording->spaces, event);
		return;
	}
	location = spaces_locate(&recording->spaces, event);
	site = sites_add(&recording->sites, &location, event->sample.periods);
	recording->periods += event->sample.periods;
	timeline_add(&recording->timeline, event, location.mix.spins, &site->seconds);
}

static int start_perf(struct profile_recording *recording, pid_t pid, struct error *err)
{
	int rc = perf_sampler_open(PERF_HERTZ, &recording->perf, err);

	if (rc < 0)
		return rc;
	rc = perf_sampler_attach(recording->perf, pid, PERF_REACH_FAMILY_AFTER_EXEC);
	if (rc == 0)
		return 0;
	perf_sampler_close(recording->perf);
	recording->perf = NULL;
	return perf_event_explain(sysfs_root(), rc, PERF_EVENT_OWN_USER_CODE, err);
}

static int start_trace(struct profile_recording *recording, pid_t pid, struct error *err)
{
	int rc;

	recording->trace = trace_sampler_open(TRACE_HERTZ, pid, record, recording);
	rc = trace_sampler_add(recording->trace, pid, err);
	if (rc < 0) {
		trace_sampler_close(recording->trace);
		recording->trace = NULL;
	}
	return rc;
}

static int attach(void *context, pid_t pid, struct error *err)
{
	struct profile_recording *recording = context;
	struct error perf_err;
	struct error trace_err;
	double hertz = TRACE_HERTZ;

	(void)err;
	perf_event_raise_descriptor_limit();
	if (start_perf(recording, pid, &perf_err) == 0)
		hertz = PERF_HERTZ;
	else if (start_trace(recording, pid, &trace_err) < 0)
		recording->obstacle =
			text_format("%s. And %s", perf_err.message, trace_err.message);
	recording->timeline.period_seconds = 1 / hertz;
	recording->sampler = recording->perf ? "perf" : recording->trace ? "ptrace" : "none";
	return 0;
}

static void between_rounds(struct profile_recording *recording)
{
	gaps_look(&recording->gaps, recording->timeline.period_seconds);
	if (clock_seconds() < recording->tidied_seconds + TIDY_SECONDS)
		return;
	recording->tidied_seconds = clock_seconds();
	spaces_tidy(&recording->spaces);
}

static void drain(struct profile_recording *recording)
{
	perf_sampler_drain(recording->perf, record, recording);
	between_rounds(recording);
}

/* A tracer must answer each stop at once, so it keeps the turn until the program has ended. */
static double poll_sampler(void *context, double seconds)
{
	struct profile_recording *recording = context;

	while (recording->trace && trace_sampler_step(recording->trace))
		between_rounds(recording);
	if (!recording->perf)
		return INFINITY;
	drain(recording);
	return seconds + DRAIN_SECONDS;
}

static void stop_sampling(struct profile_recording *recording)
{
	if (recording->trace)
		trace_sampler_close(recording->trace);
	perf_sampler_close(recording->perf);
	recording->trace = NULL;
	recording->perf = NULL;
}

static int collect(void *context, const struct process_end *end, struct error *err)
{
	struct profile_recording *recording = context;

	(void)err;
	recording->end = *end;
	if (recording->perf) {
		drain(recording);
		recording->lost_samples = perf_sampler_usage(recording->perf).lost_events;
	}
	stop_sampling(recording);
	return 0;
}

static void add_line(struct row *row, const struct spaces_location *location)
{
	struct symbol_line line;

	if (!location->image ||
	    !symbols_line(image_symbols(location->image), location->file_offset, &line))
		return;
	row_set_text(row, "file", line.file);
	row_set_int(row, "line", line.line);
}

static void add_function(struct table *table, const struct profile_recording *recording,
			 const struct sites_group *group, double scale)
{
	const struct tally *tally = &group->tally;
	double period_seconds = recording->timeline.period_seconds;
	double work_seconds = (double)(tally->periods - tally->spinning) * period_seconds;
	struct row *row = table_add_row(table);

	row_set_text(row, "function", group->function);
	row_set_text(row, "object", group->object);
	row_set_real(row, "seconds", group->seconds * scale);
	/* The error of a count of independent samples; long calls are timed better than that. */
	row_set_spread(row, "seconds",
		       sqrt((1 - (double)tally->periods / (double)recording->periods) /
			    (double)tally->samples));
	row_set_real(row, "cpu_seconds", (double)tally->periods * period_seconds);
	row_set_real(row, "threads",
		     work_seconds > 0 ? fmax(1, work_seconds / group->seconds) : NAN);
	row_set_int(row, "samples", (int64_t)tally->samples);
	row_set_real(row, "spin_share", (double)tally->spinning / (double)tally->periods);
	row_set_source(row, SOURCE_SAMPLED);
	if ((double)tally->periods >= LINE_SHARE * (double)recording->periods)
		add_line(row, &group->hottest->location);
}

/* Returns the wall time that they take. */
static double add_functions(struct table *table, const struct profile_recording *recording,
			    double wall_seconds)
{
	size_t count;
	struct sites_group *groups = sites_group(&recording->sites, SITES_BY_FUNCTION, &count);
	double seconds = 0;

	for (size_t i = 0; i < count; i++)
		seconds += groups[i].seconds;
	for (size_t i = 0; i < count; i++)
		add_function(table, recording, &groups[i], fmin(1, wall_seconds / seconds));
	free(groups);
	return fmin(seconds, wall_seconds);
}

static void add_other(struct table *table, const char *name, double seconds, double cpu_seconds)
{
	struct row *row;

	if (seconds <= 0 && cpu_seconds <= 0)
		return;
	row = table_add_row(table);
	row_set_text(row, "function", name);
	row_set_real(row, "seconds", seconds);
	row_set_real(row, "cpu_seconds", cpu_seconds);
	row_set_source(row, SOURCE_DERIVED);
}

/* Wall time without a sample, but for sleep, goes first to the CPU time that has none. */
static void add_remainder(struct table *table, struct profile_recording *recording,
			  const struct process_end *end, double seconds)
{
	double sampled = (double)recording->periods * recording->timeline.period_seconds;
	double missed = fmax(0, end->user_seconds + end->system_seconds - sampled);
	double kernel = fmin(end->system_seconds, missed);
	double on_cpu = fmin(seconds * (1 - gaps_finish(&recording->gaps)), missed);
	double in_kernel = missed > 0 ? on_cpu * (kernel / missed) : 0;

	add_other(table, PROFILE_KERNEL, in_kernel, kernel);
	add_other(table, PROFILE_NOT_SAMPLED, on_cpu - in_kernel, missed - kernel);
	add_other(table, PROFILE_OFF_CPU, seconds - on_cpu, 0);
}

static void add_profile(struct document *document, struct profile_recording *recording,
			struct profile_summary *summary)
{
	struct table *table = document_add_table(document, "profile", "Time per function",
						 profile_columns, ARRAY_LENGTH(profile_columns));
	struct timeline_crowd crowd = timeline_finish(&recording->timeline);
	const struct process_end *end = &recording->end;
	double sampled_seconds = add_functions(table, recording, end->seconds);

	add_remainder(table, recording, end, end->seconds - sampled_seconds);
	table_sort_descending(table, "seconds");
	table->summary_rows = 10;
	if (!recording->periods) {
		crowd.mean_threads =
			fmax(1, (end->user_seconds + end->system_seconds) / end->seconds);
		crowd.threads = (unsigned)lround(crowd.mean_threads);
	}
	summary->threads = crowd.threads;
	summary->mean_threads = crowd.mean_threads;
}

struct profile_recording *profile_recording_new(void)
{
	return memory_alloc(1, sizeof(struct profile_recording));
}

struct run_observer profile_observer(struct profile_recording *recording)
{
	return (struct run_observer){
		.context = recording, .attach = attach, .poll = poll_sampler, .collect = collect
	};
}

void profile_tabulate(struct profile_recording *recording, struct document *document,
		      struct profile_summary *summary)
{
	document_set_condition_text(document, "sampler", recording->sampler);
	if (recording->obstacle)
		document_add_remark(document, FINDING_WARNING, "no-sampler",
				    "There is no time per function, since nothing may sample the "
				    "program: %s.",
				    recording->obstacle);
	else
		document_set_condition_real(document, "sample_hertz",
					    round(1 / recording->timeline.period_seconds));
	if (recording->lost_samples)
		document_add_remark(document, FINDING_WARNING, "samples-lost",
				    "Some samples found their buffer full; their time is under "
				    "%s.",
				    PROFILE_NOT_SAMPLED);
	add_profile(document, recording, summary);
}

void profile_recording_free(struct profile_recording *recording)
{
	stop_sampling(recording);
	sites_clear(&recording->sites);
	spaces_release(&recording->spaces);
	free(recording->obstacle);
	free(recording);
}

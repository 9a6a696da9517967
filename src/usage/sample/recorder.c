#include "usage/sample/recorder.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/process.h"
#include "base/text.h"
#include "platform/host/perf_event.h"
#include "platform/host/sysfs.h"
#include "platform/host/task.h"
#include "usage/profile/tables.h"
#include "usage/sample/ledger.h"
#include "usage/sample/perf_sampler.h"
#include "usage/sample/trace_sampler.h"

/* Primes, so as not to keep step with a program's own timers. A stop costs more than an interrupt.
 */
#define PERF_HERTZ 499
#define TRACE_HERTZ 199

#define LOOK_SECONDS 0.0053
#define JOIN_SECONDS 0.02
#define LOOK_SHARE 0.05	   /* of a CPU, at most */
#define NOTABLE_SHARE 0.05 /* of the time; less is not worth a finding */

struct recorder {
	struct symbols *symbols;
	bool by_ptrace;
	bool only_joins;
	struct perf_sampler *perf; /* at most one of the two */
	struct trace_sampler *trace;
	struct ledger ledger;
	double start_seconds;
	double next_look_seconds;
	double seconds;
	double cpu_seconds;

	char *obstacle; /* why nothing may sample */
	bool lost_samples;
	size_t missed_threads;
};

struct recorder *recorder_new(struct symbols *symbols, bool by_ptrace)
{
	struct recorder *recorder = memory_alloc(1, sizeof(*recorder));

	recorder->symbols = symbols;
	recorder->by_ptrace = by_ptrace;
	return recorder;
}

struct recorder *recorder_new_joining(struct profile *profile)
{
	struct recorder *recorder = recorder_new(NULL, false);

	recorder->only_joins = true;
	recorder->ledger.profile = profile;
	return recorder;
}

static int open_sampler(struct recorder *recorder, pid_t child, struct error *err)
{
	struct ledger *ledger = &recorder->ledger;
	int rc;

	process_raise_descriptor_limit();
	ledger->period_seconds = 1.0 / (recorder->by_ptrace ? TRACE_HERTZ : PERF_HERTZ);
	if (recorder->by_ptrace) {
		recorder->trace = trace_sampler_open(TRACE_HERTZ, child, ledger_follow, ledger);
		trace_sampler_copy_stacks(recorder->trace);
		return 0;
	}
	rc = perf_sampler_open(PERF_HERTZ, PERF_DETAIL_PATHS, &recorder->perf, err);
	if (rc == -EACCES && !recorder->only_joins)
		error_format(err,
			     "%s. Or add --ptrace to sample by brief stops, which can cut a system "
			     "call short",
			     err->message);
	ledger->sees_switches = rc == 0;
	ledger->sees_kernel = rc == 0 && perf_sampler_usage(recorder->perf).sees_kernel;
	return rc;
}

static void close_sampler(struct recorder *recorder)
{
	if (recorder->trace)
		trace_sampler_close(recorder->trace);
	perf_sampler_close(recorder->perf);
	recorder->trace = NULL;
	recorder->perf = NULL;
}

/* Only once the sampler is ready, which can take as long as a short program. */
static void begin_profile(struct recorder *recorder)
{
	recorder->start_seconds = clock_seconds();
	recorder->ledger.profile = profile_new(recorder->symbols, recorder->start_seconds);
}

static int attach(void *context, pid_t pid, struct error *err)
{
	struct recorder *recorder = context;
	int rc = open_sampler(recorder, pid, err);

	if (recorder->perf)
		rc = perf_sampler_attach(recorder->perf, pid, PERF_REACH_FAMILY_AFTER_EXEC);
	begin_profile(recorder);
	if (recorder->trace)
		rc = trace_sampler_add(recorder->trace, pid, err);
	if (rc < 0 && recorder->perf)
		perf_event_explain(sysfs_root(), rc, PERF_EVENT_OWN_USER_CODE, err);
	if (rc < 0) {
		recorder->obstacle = text_copy(err->message);
		close_sampler(recorder);
	}
	return 0;
}

static void look_if_due(struct recorder *recorder, double seconds)
{
	double start_seconds = clock_seconds();

	if (seconds < recorder->next_look_seconds)
		return;
	ledger_look(&recorder->ledger, seconds);
	recorder->next_look_seconds =
		seconds + fmin((clock_seconds() - start_seconds) / LOOK_SHARE, 2 * LOOK_SECONDS);
}

/* Returns how long to pause. Python's frames must be read the moment that a tick has come, so then
 * the pause is made here. */
static double take_perf_round(struct recorder *recorder)
{
	bool reads_python = recorder->ledger.python_processes;
	double seconds;

	if (reads_python)
		perf_sampler_await(recorder->perf, LOOK_SECONDS);
	seconds = clock_seconds();
	perf_sampler_drain(recorder->perf, ledger_follow, &recorder->ledger);
	look_if_due(recorder, seconds);
	return reads_python ? 0 : LOOK_SECONDS;
}

/* False when there is nothing left to trace. */
static bool take_trace_round(struct recorder *recorder)
{
	if (!trace_sampler_step(recorder->trace))
		return false;
	look_if_due(recorder, clock_seconds());
	return true;
}

/* A tracer must answer each stop at once, so it keeps the turn until the program has ended. */
static double poll_sampler(void *context, double seconds)
{
	struct recorder *recorder = context;

	while (recorder->trace && take_trace_round(recorder))
		continue;
	if (recorder->perf)
		return seconds + take_perf_round(recorder);
	return recorder->only_joins ? seconds + JOIN_SECONDS : INFINITY;
}

static void scale_kernel_time(double seconds[PROFILE_KIND_COUNT],
			      const double scales[PROFILE_KIND_COUNT])
{
	seconds[PROFILE_OWN] += seconds[PROFILE_SYSTEM] * (1 - scales[PROFILE_SYSTEM]);
	seconds[PROFILE_SYSTEM] *= scales[PROFILE_SYSTEM];
	seconds[PROFILE_FAULTS] *= scales[PROFILE_FAULTS];
}

/* Time on a CPU without a tick may also have been stolen by a hypervisor, or be too short for one.
 * The kernel's own total tells how much of it was the kernel's. */
static void limit_kernel_time(const struct profile *profile, double system_seconds)
{
	struct profile_time total = profile_total(profile);
	double faults = total.thread_seconds[PROFILE_FAULTS];
	const double scales[PROFILE_KIND_COUNT] = {
		[PROFILE_FAULTS] = fmin(1, system_seconds / faults),
		[PROFILE_SYSTEM] = fmin(1, fmax(0, system_seconds - faults) /
						   total.thread_seconds[PROFILE_SYSTEM]),
	};
	size_t count;
	struct profile_leaf *const *leaves = profile_leaves(profile, &count);

	for (size_t i = 0; i < count; i++) {
		scale_kernel_time(leaves[i]->time.seconds, scales);
		scale_kernel_time(leaves[i]->time.thread_seconds, scales);
	}
}

/* Stops tell nothing of the kernel, so its time is what the wall time has room for. */
static void add_kernel_time(const struct recorder *recorder, struct profile_leaf *leaf,
			    double system_seconds)
{
	struct profile_time total = profile_total(recorder->ledger.profile);

	leaf->time.thread_seconds[PROFILE_SYSTEM] = system_seconds;
	leaf->time.seconds[PROFILE_SYSTEM] =
		fmin(system_seconds,
		     fmax(0, recorder->seconds - profile_program_seconds(total.seconds)));
}

static void finish(struct recorder *recorder, pid_t pid, double end_seconds, double system_seconds)
{
	struct ledger *ledger = &recorder->ledger;
	const struct profile_sample nowhere = { .stack = { .pid = pid },
						.tid = pid,
						.system_call = PROFILE_NO_CALL };
	struct profile_leaf *pathless =
		recorder->trace ? profile_add(ledger->profile, &nowhere) : NULL;

	if (recorder->perf) {
		perf_sampler_drain(recorder->perf, ledger_follow, ledger);
		recorder->lost_samples = perf_sampler_usage(recorder->perf).lost_events;
	}
	close_sampler(recorder);
	ledger_close(ledger, end_seconds);
	if (recorder->only_joins)
		return;
	profile_finish(ledger->profile, end_seconds);
	if (pathless)
		add_kernel_time(recorder, pathless, system_seconds);
	else if (!ledger->sees_kernel)
		limit_kernel_time(ledger->profile, system_seconds);
}

static int collect(void *context, const struct process_end *end, struct error *err)
{
	struct recorder *recorder = context;

	(void)err;
	recorder->seconds = end->seconds;
	recorder->cpu_seconds = end->user_seconds + end->system_seconds;
	finish(recorder, 0, end->clock_seconds, end->system_seconds);
	return 0;
}

struct run_observer recorder_observer(struct recorder *recorder)
{
	return (struct run_observer){ .context = recorder,
				      .attach = recorder->only_joins ? NULL : attach,
				      .poll = poll_sampler,
				      .collect = collect };
}

static int attach_threads(struct recorder *recorder, pid_t pid, struct error *err)
{
	struct task_ids threads = task_list_threads(pid);
	int rc = 0;

	for (size_t i = 0; i < threads.count && rc != -EACCES; i++) {
		rc = perf_sampler_attach(recorder->perf, threads.ids[i], PERF_REACH_FAMILY);
		if (rc == 0)
			ledger_adopt(&recorder->ledger, pid, threads.ids[i]);
		recorder->missed_threads += rc < 0 && rc != -ESRCH;
	}
	free(threads.ids);
	if (rc != -EACCES)
		return 0;
	return error_set(
		err, EACCES,
		"process %d may not be sampled, as it is another user's or set-user-ID; run "
		"hwassay as its user, or as root (in a container, with --cap-add=SYS_PTRACE)",
		pid);
}

static int attach_process(struct recorder *recorder, pid_t pid, struct error *err)
{
	uid_t uid;
	int rc = task_find_process(pid, &pid, &uid, err);

	if (rc < 0)
		return rc;
	if (pid == getpid())
		return error_set(err, EINVAL, "process %d is this hwassay itself", pid);
	return recorder->trace ? trace_sampler_add(recorder->trace, pid, err) :
				 attach_threads(recorder, pid, err);
}

void recorder_join(struct recorder *recorder, pid_t pid)
{
	struct error err;
	int rc;

	/* Once the run has been collected, there is nothing left to join. */
	if (recorder->seconds || recorder->obstacle)
		return;
	rc = recorder->perf ? 0 : open_sampler(recorder, 0, &err);
	if (rc < 0 || attach_threads(recorder, pid, &err) < 0)
		recorder->obstacle = text_copy(err.message);
}

/* False once all have ended. Each one's time in the kernel is kept as it was last seen. */
static bool read_system_times(const pid_t *pids, size_t count, double *system_seconds)
{
	bool any_lives = false;

	for (size_t i = 0; i < count; i++) {
		system_seconds[i] = fmax(system_seconds[i], task_system_seconds(pids[i]));
		any_lives |= task_is_alive(pids[i]);
	}
	return any_lives;
}

int recorder_watch(struct recorder *recorder, const struct recorder_watch *watch, struct error *err)
{
	const pid_t *pids = watch->pids;
	size_t count = watch->pid_count;
	double *system_seconds = memory_alloc(count, sizeof(*system_seconds));
	double spent_seconds = 0;
	int rc = open_sampler(recorder, 0, err);

	begin_profile(recorder);
	for (size_t i = 0; rc == 0 && i < count; i++) {
		rc = attach_process(recorder, pids[i], err);
		spent_seconds -= task_system_seconds(pids[i]);
	}
	while (rc == 0 && read_system_times(pids, count, system_seconds) && !*watch->stops &&
	       clock_seconds() < recorder->start_seconds + watch->seconds) {
		if (recorder->perf)
			usleep((useconds_t)(1e6 * take_perf_round(recorder)));
		else if (!take_trace_round(recorder))
			break;
	}
	for (size_t i = 0; i < count; i++)
		spent_seconds += system_seconds[i];
	recorder->seconds = clock_seconds() - recorder->start_seconds;
	if (rc == 0)
		finish(recorder, pids[0], recorder->start_seconds + recorder->seconds,
		       spent_seconds);
	free(system_seconds);
	return rc;
}

double recorder_seconds(const struct recorder *recorder)
{
	return recorder->seconds;
}

struct profile *recorder_profile(const struct recorder *recorder)
{
	return recorder->ledger.profile;
}

void recorder_describe_gaps(const struct recorder *recorder, struct document *document)
{
	const struct ledger *ledger = &recorder->ledger;
	struct profile_time total = profile_total(ledger->profile);
	double unqueued_seconds = recorder->seconds - total.seconds[PROFILE_QUEUED];

	if (recorder->obstacle)
		document_add_remark(document, FINDING_WARNING, "no-sampler",
				    "There is no time per function while the program runs "
				    "natively, since it may not be "
				    "sampled: %s.",
				    recorder->obstacle);
	if (recorder->lost_samples)
		document_add_remark(document, FINDING_WARNING, "samples-lost",
				    "Some samples found their buffer full; their time is under %s.",
				    PROFILE_NOT_SAMPLED);
	if (recorder->missed_threads)
		document_add_remark(document, FINDING_WARNING, "threads-missed",
				    "Descriptors ran short, so %zu threads were not sampled. Raise "
				    "'ulimit -n'.",
				    recorder->missed_threads);
	if (ledger->brief_seconds > fmax(PROFILE_LEAST_SECONDS, NOTABLE_SHARE * unqueued_seconds))
		document_add_remark(
			document, FINDING_NOTE, "threads-too-brief",
			"%s of CPU time has no path, since its threads and processes ended "
			"before their first sample, at %s. A plain 'hwassay report -- PROGRAM' "
			"samples those too.",
			unit_format(ledger->brief_seconds, UNIT_SECONDS).text,
			unit_format(ledger->period_seconds, UNIT_SECONDS).text);
	if (ledger->met_unreadable_python)
		document_add_remark(
			document, FINDING_NOTE, "python-unreadable",
			"Python's own functions are missing, since the process's memory "
			"may not be read. Start the program under hwassay, or run "
			"hwassay as root.");
	if (!ledger->sees_kernel && !recorder->only_joins &&
	    total.seconds[PROFILE_SYSTEM] + total.seconds[PROFILE_FAULTS] >
		    NOTABLE_SHARE * unqueued_seconds)
		document_add_remark(
			document, FINDING_NOTE, "kernel-not-sampled",
			"The kernel was not sampled, so its time has no system calls and "
			"no callers, and that of page faults is estimated from their "
			"number. A plain 'hwassay report -- PROGRAM' gives both.");
}

void recorder_tabulate(const struct recorder *recorder, struct document *document)
{
	const struct profile *profile = recorder->ledger.profile;
	unsigned threads = profile_crowd(profile);

	document_set_condition_text(document, "sampler",
				    recorder->obstacle	? "none" :
				    recorder->by_ptrace ? "ptrace" :
							  "perf");
	if (recorder->obstacle)
		threads = (unsigned)fmax(1, round(recorder->cpu_seconds / recorder->seconds));
	else
		document_set_condition_real(document, "sample_hertz",
					    round(1 / recorder->ledger.period_seconds));
	document_set_condition_int(document, "working_threads", threads);
	profile_tabulate_functions(profile, SOURCE_SAMPLED, recorder->seconds, document);
	document_table(document, "profile")->detail = recorder->obstacle;
	profile_tabulate_paths(profile, SOURCE_SAMPLED, document);
	recorder_describe_gaps(recorder, document);
}

void recorder_free(struct recorder *recorder)
{
	if (!recorder)
		return;
	close_sampler(recorder);
	ledger_close(&recorder->ledger, 0);
	if (!recorder->only_joins)
		profile_free(recorder->ledger.profile);
	free(recorder->obstacle);
	free(recorder);
}

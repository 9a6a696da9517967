#include "usage/pmu/run.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/process.h"
#include "platform/host/perf_event.h"
#include "platform/host/task.h"
#include "usage/pmu/counters.h"

#define PID_POLL_SECONDS 0.02
#define ATTACH_SECONDS 0.5
#define EXEC_SECONDS 200e-6

_Static_assert((int)PMU_FIRST_COUNT == (int)MARKERS_FIRST_EVENT, "regions share our layout");

struct session {
	const struct pmu_run_options *options;
	struct pmu_run *run;
	struct pmu_counters counters;
	pid_t program_pid;
	struct markers *markers;
	sigset_t stop_signals;
	double started_seconds;
	struct task_cpu_time time_before; /* that a running process had used already */
	struct task_cpu_time latest_time;
	int reading_rc; /* of the last reading while a program ran, with its cause */
	struct error reading_err;
};

static int open_markers(struct session *session, struct error *err)
{
	static const pid_t each_thread = 0;
	const struct pmu_places places = { .pids = &each_thread, .pid_count = 1 };
	struct pmu_layout *layout = &session->run->region_layout;
	struct markers_setup setup = { .interpose_likwid = session->options->interpose_likwid,
				       .by_cpu = session->options->markers_by_cpu };
	struct perf_event_attr *attrs;
	struct markers_group *groups;
	int rc;

	pmu_layout_init(layout, session->run->plan, &places);
	attrs = memory_alloc(layout->value_count, sizeof(*attrs));
	groups = memory_alloc(layout->post_count, sizeof(*groups));
	for (size_t i = 0; i < layout->post_count; i++) {
		const struct pmu_post *post = &layout->posts[i];

		for (size_t j = 0; j < post->batch->slot_count; j++)
			attrs[post->offset + j] = pmu_batch_attr(post->batch, j);
		groups[i] = (struct markers_group){ attrs + post->offset, post->batch->slot_count,
						    post->cpu };
	}
	setup.groups = groups;
	setup.group_count = layout->post_count;
	rc = markers_open(&setup, &session->markers, err);
	free(groups);
	free(attrs);
	return rc;
}

static void read_markers(const struct session *session)
{
	struct pmu_run *run = session->run;

	markers_read(session->markers, &run->regions);
	for (size_t i = 0; i < run->region_layout.post_count; i++)
		run->region_layout.posts[i].error = run->regions.group_errors[i];
}

static int open_at(struct session *session, const struct pmu_places *places, struct error *err)
{
	const struct pmu_run_options *options = session->options;
	struct pmu_run *run = session->run;

	pmu_layout_init(&run->layout, run->plan, places);
	if (options->cpus)
		pmu_layout_set_owners(&run->layout, run->plan->machine, options->cpus);
	return pmu_counters_open(&session->counters, &run->layout, !options->pid, err);
}

static bool has_new_thread(pid_t pid, const struct task_ids *known)
{
	struct task_ids now = task_list_threads(pid);
	size_t old = 0;
	bool has_new = false;

	/* Both lists are in one order. */
	for (size_t i = 0; i < now.count && !has_new; i++) {
		while (old < known->count && known->ids[old] != now.ids[i])
			old++;
		has_new = old == known->count;
	}
	free(now.ids);
	return has_new;
}

/* A thread that is born meanwhile inherits the counters only if its parent had them by then, and
 * nothing tells whether it did. So this starts afresh until none was born, for as long as is
 * bearable. */
static int attach_to_process(struct session *session, struct pmu_places places, struct error *err)
{
	double deadline_seconds = clock_seconds() + ATTACH_SECONDS;
	pid_t pid = session->options->pid;

	for (;;) {
		struct task_ids threads = task_list_threads(pid);
		bool is_settled;
		int rc;

		places.pids = threads.ids;
		places.pid_count = threads.count;
		rc = threads.count ? open_at(session, &places, err) :
				     error_set(err, EINVAL, "there is no process %d", pid);
		is_settled = rc < 0 || !has_new_thread(pid, &threads) ||
			     clock_seconds() > deadline_seconds;
		free(threads.ids);
		if (is_settled)
			return rc;
		pmu_counters_close(&session->counters);
		pmu_layout_release(&session->run->layout);
	}
}

static int open_counters(struct session *session, struct error *err)
{
	static const pid_t every_process = -1;
	const struct pmu_run_options *options = session->options;
	struct pmu_run *run = session->run;
	struct pmu_places places = { &session->program_pid, 1, options->cpus, options->markers };
	int rc;

	if (run->plan->whole_cpus && !options->pid) {
		run->online = pmu_machine_online_cpus(run->plan->machine);
		places.pids = &every_process;
		places.cpus = options->cpus ?: &run->online;
	}
	process_raise_descriptor_limit();
	rc = options->pid ? attach_to_process(session, places, err) :
			    open_at(session, &places, err);
	run->values = memory_alloc(run->layout.value_count, sizeof(*run->values));
	if (options->pid && task_read_cpu_time(options->pid, &session->time_before))
		session->latest_time = session->time_before;
	return rc;
}

static void follow_cpu_time(struct session *session)
{
	pid_t pid = session->options->pid ?: session->program_pid;

	if (pid)
		task_read_cpu_time(pid, &session->latest_time);
	else
		session->latest_time = (struct task_cpu_time){ NAN, NAN };
}

/* Returns true once the measurement's subject has ended. */
static bool wait_until(struct session *session, double deadline_seconds)
{
	const struct pmu_run_options *options = session->options;
	double left = fmax(deadline_seconds - (clock_seconds() - session->started_seconds), 0);

	while (left > 0) {
		double step = fmin(left, options->pid ? PID_POLL_SECONDS : 1000);
		struct timespec pause = { (time_t)step, (long)(fmod(step, 1) * 1e9) };

		if (sigtimedwait(&session->stop_signals, NULL, &pause) > 0)
			return true;
		follow_cpu_time(session);
		if (options->pid && !task_is_alive(options->pid))
			return true;
		left = deadline_seconds - (clock_seconds() - session->started_seconds);
	}
	return false;
}

static bool may_change_privilege(const char *path)
{
	struct stat status;

	return access(path, R_OK) < 0 || getxattr(path, "security.capability", NULL, 0) > 0 ||
	       (stat(path, &status) == 0 && status.st_mode & (S_ISUID | S_ISGID));
}

double pmu_run_followed_seconds(const struct pmu_run *run)
{
	double longest = 0;

	for (size_t i = 0; i < run->layout.post_count; i++) {
		const struct pmu_post *post = &run->layout.posts[i];

		if (post->pid > 0)
			longest =
				fmax(longest, (double)run->values[post->offset + PMU_TIME_ENABLED]);
	}
	return 1e-9 * longest;
}

/* Linux drops the counters of a program that gains privilege, within its exec. They then read 0. */
static void mark_dropped_posts(struct pmu_run *run, const char *path)
{
	bool is_dropped =
		pmu_run_followed_seconds(run) < EXEC_SECONDS && may_change_privilege(path);

	for (size_t i = 0; i < run->layout.post_count; i++)
		if (run->layout.posts[i].pid > 0)
			run->layout.posts[i].error = is_dropped ? ECANCELED : 0;
}

static struct task_cpu_time time_between(struct task_cpu_time earlier, struct task_cpu_time later)
{
	return (struct task_cpu_time){ later.user_seconds - earlier.user_seconds,
				       later.system_seconds - earlier.system_seconds };
}

static int take_reading(const struct session *session, struct error *err)
{
	struct pmu_run *run = session->run;
	size_t count = run->layout.value_count;
	uint64_t *earlier = memory_alloc(count, sizeof(*earlier));
	double earlier_seconds = run->seconds;
	struct task_cpu_time earlier_time = run->cpu_time;
	int rc;

	memcpy(earlier, run->values, count * sizeof(*earlier));
	run->seconds = clock_seconds() - session->started_seconds;
	run->cpu_time = time_between(session->time_before, session->latest_time);
	rc = pmu_counters_read(&session->counters, run->values, err);
	if (session->options->program && !session->options->pid)
		mark_dropped_posts(run, session->options->program->path);
	if (rc == 0 && session->options->tick) {
		struct pmu_counts interval = pmu_counts_of(run->plan, &run->layout, earlier,
							   run->seconds - earlier_seconds);

		interval.cpu_time = time_between(earlier_time, run->cpu_time);
		for (size_t i = 0; i < count; i++)
			earlier[i] = run->values[i] > earlier[i] ? run->values[i] - earlier[i] : 0;
		session->options->tick(session->options->tick_context, run->seconds, &interval);
	}
	free(earlier);
	return rc;
}

/* In seconds since the start. INFINITY if only the end calls for one. */
static double next_reading(const struct session *session)
{
	const struct pmu_run_options *options = session->options;
	double limit = options->duration_seconds > 0 ? options->duration_seconds : INFINITY;

	if (!options->tick)
		return limit;
	/* On a fixed grid, so that late ticks neither drift nor pile up. */
	return fmin(limit, options->tick_seconds *
				   (floor(session->run->seconds / options->tick_seconds) + 1));
}

static bool is_over(const struct session *session)
{
	double duration_seconds = session->options->duration_seconds;

	return session->reading_rc < 0 ||
	       (duration_seconds > 0 && session->run->seconds >= duration_seconds);
}

static int attach_to_program(void *context, pid_t pid, struct error *err)
{
	struct session *session = context;
	int rc;

	session->program_pid = pid;
	rc = open_counters(session, err);
	if (rc == 0)
		pmu_counters_start(&session->counters);
	session->started_seconds = clock_seconds();
	return rc;
}

static double poll_program(void *context, double seconds)
{
	struct session *session = context;

	if (seconds >= next_reading(session)) {
		follow_cpu_time(session);
		session->reading_rc = take_reading(session, &session->reading_err);
	}
	return is_over(session) ? INFINITY : next_reading(session);
}

static int collect_from_program(void *context, const struct process_end *end, struct error *err)
{
	struct session *session = context;

	if (session->options->pid)
		follow_cpu_time(session);
	else
		session->latest_time =
			(struct task_cpu_time){ end->user_seconds, end->system_seconds };
	if (!is_over(session))
		return take_reading(session, err);
	*err = session->reading_err;
	return session->reading_rc;
}

static int count_with_program(struct session *session, struct error *err)
{
	struct run_observers observers = { 0 };

	run_observers_add(&observers, (struct run_observer){ .context = session,
							     .attach = attach_to_program,
							     .poll = poll_program,
							     .collect = collect_from_program });
	if (session->markers)
		run_observers_add(&observers, markers_observer(session->markers));
	return run_program(session->options->program, &observers, &session->run->end, err);
}

static int count_alone(struct session *session, struct error *err)
{
	int rc = open_counters(session, err);
	sigset_t previous;

	if (rc < 0)
		return rc;
	sigemptyset(&session->stop_signals);
	sigaddset(&session->stop_signals, SIGINT);
	sigaddset(&session->stop_signals, SIGTERM);
	sigprocmask(SIG_BLOCK, &session->stop_signals, &previous);
	pmu_counters_start(&session->counters);
	session->started_seconds = clock_seconds();
	for (bool has_ended = false; rc == 0 && !has_ended && !is_over(session);) {
		has_ended = wait_until(session, next_reading(session));
		follow_cpu_time(session);
		rc = take_reading(session, err);
	}
	sigprocmask(SIG_SETMASK, &previous, NULL);
	return rc;
}

int pmu_run(struct pmu_plan *plan, const struct pmu_run_options *options, struct pmu_run *run,
	    struct error *err)
{
	struct session session = { .options = options, .run = run };
	int rc = 0;

	*run = (struct pmu_run){ .plan = plan };
	/* For struct pmu_post's clock. */
	if (options->cpus && !plan->whole_cpus && !options->markers)
		pmu_plan_use_metric(plan, pmu_metric_find("cpu_seconds"));
	pmu_schedule(plan);
	if (options->markers)
		rc = open_markers(&session, err);
	if (rc == 0)
		rc = options->program ? count_with_program(&session, err) :
					count_alone(&session, err);
	if (rc == 0 && options->markers)
		read_markers(&session);
	pmu_counters_close(&session.counters);
	markers_close(session.markers);
	return rc;
}

void pmu_run_release(struct pmu_run *run)
{
	pmu_layout_release(&run->layout);
	pmu_layout_release(&run->region_layout);
	markers_result_release(&run->regions);
	free(run->values);
	free(run->online.ids);
}

struct pmu_counts pmu_run_total(const struct pmu_run *run)
{
	struct pmu_counts counts =
		pmu_counts_of(run->plan, &run->layout, run->values, run->seconds);

	counts.cpu_time = run->cpu_time;
	return counts;
}

struct pmu_counts pmu_run_region(const struct pmu_run *run, const struct markers_region *region)
{
	struct pmu_counts counts =
		pmu_counts_of(run->plan, &run->region_layout, region->counters, region->seconds);

	if (region->thread_seconds > region->seconds)
		counts.unrepeated_share = region->seconds / region->thread_seconds;
	return counts;
}

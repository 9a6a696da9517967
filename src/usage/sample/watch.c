#include "usage/sample/watch.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/process.h"
#include "base/text.h"
#include "platform/host/perf_event.h"
#include "platform/host/sysfs.h"
#include "usage/sample/perf_sampler.h"
#include "usage/sample/trace_helper.h"
#include "usage/sample/trace_stop.h"
#include "usage/sample/watch_tables.h"

#define SCAN_SECONDS 1.0

/* Each event also takes about 1.5 KiB of the kernel's memory, and is copied at every fork. */
#define DESCRIPTOR_LIMIT 32768
#define SPARE_DESCRIPTOR_SHARE 0.125 /* for the files that code is read from */

struct watch {
	struct watch_spec spec;
	struct roster roster;
	struct perf_sampler *perf; /* NULL under ptrace */
	struct trace_helper helper;
	bool helper_ended;
	size_t descriptor_budget;
	double stretch_start_seconds;
	double finished_seconds; /* the length of the finished stretch */
	uint64_t lost_events;	 /* up to the start of this stretch */
	bool finished_lost_events;
};

static bool is_running(pid_t pid, pid_t tid)
{
	struct task_status status;

	return task_read_status(pid, tid, &status) && status.state == 'R';
}

/* Following a thread's offspring from their first instant takes a descriptor for each CPU. As they
 * run short, that is kept for main threads, which start most processes; and the last quarter is
 * kept for threads that are found running. */
static int attach_thread(struct watch *watch, pid_t pid, pid_t tid)
{
	struct perf_sampler_usage usage = perf_sampler_usage(watch->perf);
	size_t quarter = watch->descriptor_budget / 4;
	int rc;

	if (usage.descriptors + usage.cpus <= (tid == pid ? 2 : 1) * quarter)
		return perf_sampler_attach(watch->perf, tid, PERF_REACH_FAMILY);
	if (usage.descriptors >= 4 * quarter ||
	    (usage.descriptors >= 3 * quarter && !is_running(pid, tid)))
		return -EMFILE;
	rc = perf_sampler_attach(watch->perf, tid, PERF_REACH_THREAD);
	if (rc == -ENOMEM && usage.descriptors + usage.cpus <= 4 * quarter && is_running(pid, tid))
		rc = perf_sampler_attach(watch->perf, tid, PERF_REACH_FAMILY);
	return rc;
}

/* For a thread whose parent was attached alone, and so passed nothing on to it. */
static void follow_event(const struct sample_event *event, void *context)
{
	struct watch *watch = context;

	roster_follow(event, &watch->roster);
	if (event->kind == SAMPLE_EVENT_FORK && !perf_sampler_covers(watch->perf, event->tid))
		attach_thread(watch, event->pid, event->tid);
}

static void drain(struct watch *watch)
{
	if (watch->perf)
		perf_sampler_drain(watch->perf, follow_event, watch);
	else if (!trace_helper_drain(&watch->helper, roster_follow, &watch->roster))
		watch->helper_ended = true;
}

static void attach_process(struct watch *watch, struct roster_process *process)
{
	struct task_ids threads = task_list_threads(process->pid);
	int rc = 0;

	process->missed_threads = 0;
	for (size_t i = 0; i < threads.count && rc != -EACCES; i++) {
		if (perf_sampler_covers(watch->perf, threads.ids[i]))
			continue;
		rc = attach_thread(watch, process->pid, threads.ids[i]);
		process->missed_threads += rc < 0 && rc != -ESRCH && rc != -EACCES;
	}
	process->standing = rc == -EACCES ? ROSTER_DENIED : ROSTER_WATCHED;
	free(threads.ids);
}

/* A process that hasn't run can't have changed, so an idle one costs only a look at its clock. */
static void scan_process(struct watch *watch, struct roster_process *process)
{
	bool has_run = roster_read_clock(&watch->roster, process);
	struct task_status status;

	if ((!has_run && process->start_ticks) || !roster_identify(process, &status))
		return;
	if (status.is_kernel_thread || process->pid == getpid() ||
	    (watch->spec.has_user && process->uid != watch->spec.user) ||
	    (watch->spec.pid_count && !process->named && process->standing == ROSTER_NEW))
		process->standing = ROSTER_UNWANTED;
	else if (watch->perf && (process->standing != ROSTER_UNWANTED || !watch->spec.pid_count))
		attach_process(watch, process);
}

static void scan(struct watch *watch)
{
	struct task_ids all =
		watch->spec.pid_count ? (struct task_ids){ 0 } : task_list_processes();
	const struct map_slot *slot;

	/* Between listing and attaching, to learn which tasks are covered from birth. */
	drain(watch);
	if (watch->perf)
		perf_sampler_tidy(watch->perf);
	for (size_t i = 0; i < all.count; i++)
		roster_process(&watch->roster, all.ids[i]);
	free(all.ids);
	watch->roster.read_seconds = clock_seconds();
	for (size_t cursor = 0; (slot = map_next(&watch->roster.processes, &cursor));)
		scan_process(watch, slot->value);
	roster_tidy(&watch->roster);
}

void watch_poll(struct watch *watch)
{
	if (clock_seconds() >= watch->roster.read_seconds + SCAN_SECONDS)
		scan(watch);
	else
		drain(watch);
}

bool watch_is_over(const struct watch *watch)
{
	const struct map_slot *slot;

	if (!watch->spec.pid_count)
		return false;
	for (size_t cursor = 0; (slot = map_next(&watch->roster.processes, &cursor));) {
		const struct roster_process *process = slot->value;

		if (process->standing == ROSTER_WATCHED && task_is_alive(process->pid))
			return watch->helper_ended;
	}
	return true;
}

void watch_finish_stretch(struct watch *watch, bool accumulate)
{
	uint64_t lost_events;

	scan(watch);
	roster_finish_stretch(&watch->roster, accumulate);
	watch->finished_seconds = (accumulate ? watch->finished_seconds : 0) +
				  watch->roster.read_seconds - watch->stretch_start_seconds;
	watch->stretch_start_seconds = watch->roster.read_seconds;
	lost_events = watch->perf ? perf_sampler_usage(watch->perf).lost_events : 0;
	watch->finished_lost_events =
		(accumulate && watch->finished_lost_events) || lost_events > watch->lost_events;
	watch->lost_events = lost_events;
}

static int name_processes(struct watch *watch, struct error *err)
{
	for (size_t i = 0; i < watch->spec.pid_count; i++) {
		pid_t pid = watch->spec.pids[i];
		uid_t uid;
		int rc = task_find_process(pid, &pid, &uid, err);

		if (rc < 0)
			return rc;
		if (watch->spec.has_user && uid != watch->spec.user)
			return error_set(err, EINVAL, "process %d is not that user's", pid);
		roster_process(&watch->roster, pid)->named = true;
	}
	return 0;
}

static int start_ptrace(struct watch *watch, struct error *err)
{
	struct task_ids allowed = { 0 };
	const struct map_slot *slot;
	int rc = 0;

	for (size_t cursor = 0; (slot = map_next(&watch->roster.processes, &cursor));) {
		struct roster_process *process = slot->value;

		rc = trace_stop_check(process->pid, err);
		process->standing = rc < 0 ? ROSTER_DENIED : ROSTER_WATCHED;
		if (rc == 0)
			*ARRAY_APPEND(allowed.ids, allowed.count) = process->pid;
	}
	if (allowed.count)
		rc = trace_helper_start(&watch->helper, allowed.ids, allowed.count,
					watch->spec.hertz, err);
	free(allowed.ids);
	return rc;
}

static int start_perf(struct watch *watch, struct error *err)
{
	int rc = perf_sampler_open(watch->spec.hertz, PERF_DETAIL_ADDRESSES, &watch->perf, err);

	if (rc == -EACCES)
		error_format(err, "%s. Or sample by brief stops: add --ptrace%s", err->message,
			     watch->spec.pid_count ? "" : " -p PID");
	return rc;
}

static size_t count_standing(const struct watch *watch, enum roster_standing standing)
{
	const struct map_slot *slot;
	size_t count = 0;

	for (size_t cursor = 0; (slot = map_next(&watch->roster.processes, &cursor));) {
		const struct roster_process *process = slot->value;

		count += process->standing == standing && !process->scans_since_end;
	}
	return count;
}

static const char denial_remedy[] = "run hwassay as their user, or as root (in a container, with "
				    "--cap-add=SYS_PTRACE)";

static int start(struct watch *watch, struct error *err)
{
	size_t limit = process_raise_descriptor_limit();
	int rc = name_processes(watch, err);

	limit -= (size_t)((double)limit * SPARE_DESCRIPTOR_SHARE);
	watch->descriptor_budget = limit < DESCRIPTOR_LIMIT ? limit : DESCRIPTOR_LIMIT;
	if (rc == 0)
		rc = watch->spec.by_ptrace ? start_ptrace(watch, err) : start_perf(watch, err);
	if (rc < 0)
		return rc;
	/* Attaching takes a while; the first stretch starts after it, with nothing in it. */
	scan(watch);
	watch_finish_stretch(watch, false);
	roster_finish_stretch(&watch->roster, false);
	watch->finished_seconds = 0;
	if (!watch->spec.pid_count || count_standing(watch, ROSTER_WATCHED))
		return 0;
	if (count_standing(watch, ROSTER_DENIED))
		return error_set(err, EACCES,
				 "processes of other users and set-user-ID programs may not be "
				 "sampled, and process %d is one; %s",
				 watch->spec.pids[0], denial_remedy);
	return error_set(err, EINVAL, "process %d runs no user code to sample",
			 watch->spec.pids[0]);
}

int watch_open(const struct watch_spec *spec, struct watch **watch, struct error *err)
{
	struct watch *opened = memory_alloc(1, sizeof(*opened));
	int rc;

	opened->spec = *spec;
	opened->roster.keeps_sites = spec->names_functions;
	opened->roster.period_seconds = 1 / spec->hertz;
	rc = start(opened, err);
	if (rc < 0)
		watch_close(opened);
	else
		*watch = opened;
	return rc;
}

void watch_close(struct watch *watch)
{
	perf_sampler_close(watch->perf);
	trace_helper_stop(&watch->helper);
	roster_release(&watch->roster);
	free(watch);
}

static void add_finding(struct document *document, const char *id, char *message,
			const char *remedy)
{
	document_add_finding(document, &(struct finding){ .id = id,
							  .level = FINDING_WARNING,
							  .message = message,
							  .remedy = remedy });
	free(message);
}

static void add_findings(const struct watch *watch, size_t denied, struct document *document)
{
	const struct map_slot *slot;
	size_t missed = 0;

	for (size_t cursor = 0; (slot = map_next(&watch->roster.processes, &cursor));)
		missed += ((const struct roster_process *)slot->value)->missed_threads;
	if (denied)
		add_finding(document, "processes-denied",
			    text_format("%zu %s not be sampled", denied,
					denied == 1 ? "process may" : "processes may"),
			    denial_remedy);
	if (missed)
		add_finding(
			document, "threads-missed",
			text_format("Descriptors or locked memory ran short, so %zu threads are "
				    "sampled only once they are found running",
				    missed),
			"raise 'ulimit -n' and 'ulimit -l', or choose processes with -p or -u");
	if (watch->finished_lost_events)
		add_finding(document, "samples-lost",
			    text_copy("Some samples found their buffer full"), "lower --rate");
}

void watch_describe(struct watch *watch, const struct watch_detail *detail,
		    struct document *document)
{
	size_t denied = count_standing(watch, ROSTER_DENIED);

	document_set_condition_text(document, "sampler", watch->perf ? "perf" : "ptrace");
	document_set_condition_real(document, "sample_hertz", watch->spec.hertz);
	document_set_condition_real(document, "sampled_seconds", watch->finished_seconds);
	document_set_condition_int(document, "processes_watched",
				   (int64_t)count_standing(watch, ROSTER_WATCHED));
	document_set_condition_int(document, "processes_denied", (int64_t)denied);
	watch_tables_add(document, &watch->roster, watch->finished_seconds, detail);
	add_findings(watch, denied, document);
}

#include "usage/sample/trace_sampler.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"
#include "platform/host/task.h"
#include "usage/sample/trace_stop.h"

/* With many threads, rounds and searches come less often, to keep within these shares of a CPU. */
#define ROUND_SHARE 0.2
#define SEARCH_SHARE 0.02

#define MAPS_LIFE_SECONDS 0.5
#define LAST_STOP_SECONDS 1.0

/* One stop says little about CPU time from long before it. */
#define PERIODS_LIMIT 64

struct traced_process {
	pid_t pid;
	uint64_t start_ticks;
	uint64_t layout;
	double maps_seconds;
};

struct traced_thread {
	pid_t pid;
	int schedule_fd;	/* its schedstat file, or -1 if the kernel has none */
	double counted_seconds; /* the CPU time that stops have stood for */
	double sampled_seconds; /* of that, by stops in user code; or user time from before we came
				 */
	double spared_periods;	/* it is not stopped again before it has run for more */
	bool stopping;
	unsigned periods; /* these two are for the stop under way */
	unsigned cpu;
};

struct trace_sampler {
	double period_seconds;
	pid_t child;
	bool copies_stacks;
	sample_event_listener *listener;
	void *context;
	struct map processes; /* by pid */
	struct map threads;   /* by tid */
	struct map seen;      /* every pid on the machine at the last search */
	size_t stopping_count;
	double round_seconds; /* when the next round is due */
	double search_seconds;
	sigset_t child_signal;
	sigset_t previous_mask;
};

struct trace_sampler *trace_sampler_open(double hertz, pid_t child, sample_event_listener *listener,
					 void *context)
{
	struct trace_sampler *sampler = memory_alloc(1, sizeof(*sampler));

	sampler->period_seconds = 1 / hertz;
	sampler->child = child;
	sampler->listener = listener;
	sampler->context = context;
	sigemptyset(&sampler->child_signal);
	sigaddset(&sampler->child_signal, SIGCHLD);
	pthread_sigmask(SIG_BLOCK, &sampler->child_signal, &sampler->previous_mask);
	return sampler;
}

void trace_sampler_copy_stacks(struct trace_sampler *sampler)
{
	sampler->copies_stacks = true;
}

static void report(const struct trace_sampler *sampler, struct sample_event event)
{
	event.seconds = clock_seconds();
	sampler->listener(&event, sampler->context);
}

/* NAN if the thread has gone. */
static double cpu_seconds_of(const struct traced_thread *thread, pid_t tid)
{
	struct task_status status;
	char text[32] = "";

	if (thread->schedule_fd < 0)
		return task_read_status(thread->pid, tid, &status) ? status.cpu_seconds : NAN;
	if (pread(thread->schedule_fd, text, sizeof(text) - 1, 0) <= 0)
		return NAN;
	return 1e-9 * (double)strtoull(text, NULL, 10);
}

static struct traced_thread *add_thread(struct trace_sampler *sampler, pid_t pid, pid_t tid)
{
	struct traced_thread *thread = memory_alloc(1, sizeof(*thread));
	char *path = text_format("/proc/%d/task/%d/schedstat", pid, tid);
	struct task_status status;

	thread->pid = pid;
	thread->schedule_fd = open(path, O_RDONLY | O_CLOEXEC);
	/* After the first round, a thread that is new to us has only just started. */
	if (!sampler->round_seconds && task_read_status(pid, tid, &status)) {
		thread->counted_seconds = fmax(0, cpu_seconds_of(thread, tid));
		thread->sampled_seconds = status.user_seconds;
	}
	map_put(&sampler->threads, tid, thread);
	report(sampler, (struct sample_event){ .kind = SAMPLE_EVENT_NAME, .pid = pid, .tid = tid });
	free(path);
	return thread;
}

static void free_thread(void *value)
{
	struct traced_thread *thread = value;

	if (thread->schedule_fd >= 0)
		close(thread->schedule_fd);
	free(thread);
}

static void add_process(struct trace_sampler *sampler, pid_t pid)
{
	struct traced_process *process;
	struct task_status status;

	if (map_get(&sampler->processes, pid) || !task_read_status(pid, pid, &status))
		return;
	process = memory_alloc(1, sizeof(*process));
	*process = (struct traced_process){ pid, status.start_ticks, status.layout, 0 };
	map_put(&sampler->processes, pid, process);
}

static bool search_process(uint64_t pid, void *value, void *context)
{
	struct traced_process *process = value;
	struct trace_sampler *sampler = context;
	struct task_status status;
	struct task_ids threads;

	if (!task_read_status(process->pid, process->pid, &status) ||
	    status.start_ticks != process->start_ticks) {
		free(process);
		return false;
	}
	threads = task_list_threads(process->pid);
	for (size_t i = 0; i < threads.count; i++)
		if (!map_get(&sampler->threads, threads.ids[i]))
			add_thread(sampler, (pid_t)pid, threads.ids[i]);
	free(threads.ids);
	return true;
}

/* Many kernels lack /proc/PID/task/TID/children, so each new process is asked for its parent. */
static void search_for_children(struct trace_sampler *sampler)
{
	struct task_ids all = task_list_processes();
	struct map seen = { 0 };

	for (size_t i = 0; i < all.count; i++) {
		pid_t pid = all.ids[i];
		struct task_status status;

		if (sampler->seen.count && !map_get(&sampler->seen, pid) &&
		    task_read_status(pid, pid, &status) &&
		    map_get(&sampler->processes, status.parent))
			add_process(sampler, pid);
		map_put(&seen, pid, sampler);
	}
	map_clear(&sampler->seen, NULL);
	sampler->seen = seen;
	free(all.ids);
}

static void search_for_tasks(struct trace_sampler *sampler)
{
	double start_seconds = clock_seconds();

	if (sampler->child)
		search_for_children(sampler);
	map_retain(&sampler->processes, search_process, sampler);
	sampler->search_seconds =
		start_seconds + fmin(0.25, (clock_seconds() - start_seconds) / SEARCH_SHARE);
}

static void set_stopping(struct trace_sampler *sampler, struct traced_thread *thread, bool stopping)
{
	sampler->stopping_count += stopping - thread->stopping;
	thread->stopping = stopping;
}

/* Tells the listener when what it knows of the process's mappings no longer holds. */
static void check_maps(struct trace_sampler *sampler, pid_t pid, pid_t tid)
{
	struct traced_process *process = map_get(&sampler->processes, pid);
	struct sample_event event = { .kind = SAMPLE_EVENT_MAPS_STALE, .pid = pid, .tid = tid };
	struct task_status status;

	if (!process || !task_read_status(pid, tid, &status))
		return;
	if (status.layout && status.layout != process->layout) {
		process->layout = status.layout;
		event.kind = SAMPLE_EVENT_EXEC;
	} else if (clock_seconds() < process->maps_seconds + MAPS_LIFE_SECONDS) {
		return;
	}
	process->maps_seconds = clock_seconds();
	report(sampler, event);
}

static void report_stop(struct trace_sampler *sampler, const struct trace_stop *stop)
{
	struct traced_thread *thread = map_get(&sampler->threads, stop->tid);

	if (!thread || !thread->stopping)
		return;
	set_stopping(sampler, thread, false);
	thread->spared_periods = stop->repeats_work ? 2 * thread->spared_periods + 1 : 0;
	if (!stop->in_user_code || !thread->periods)
		return;
	thread->sampled_seconds += thread->periods * sampler->period_seconds;
	check_maps(sampler, thread->pid, stop->tid);
	report(sampler,
	       (struct sample_event){ .kind = SAMPLE_EVENT_TICK,
				      .pid = thread->pid,
				      .tid = stop->tid,
				      .sample = { stop->address, thread->cpu, thread->periods,
						  .stack = stop->stack } });
}

/* Lets every stopped thread go before doing anything else about them. */
static void collect_stops(struct trace_sampler *sampler)
{
	struct trace_stop stops[64];
	size_t count;

	do {
		for (count = 0; count < ARRAY_LENGTH(stops) &&
				trace_stop_collect(&stops[count], sampler->copies_stacks);)
			count++;
		for (size_t i = 0; i < count; i++) {
			report_stop(sampler, &stops[i]);
			free(stops[i].stack);
		}
	} while (count == ARRAY_LENGTH(stops));
}

static void request_if_due(struct trace_sampler *sampler, struct traced_thread *thread, pid_t tid,
			   double cpu_seconds)
{
	double periods = round((cpu_seconds - thread->counted_seconds) / sampler->period_seconds);
	struct task_status status;

	if (periods <= thread->spared_periods || !task_read_status(thread->pid, tid, &status) ||
	    status.state != 'R' || trace_stop_request(tid) < 0)
		return;
	thread->counted_seconds += periods * sampler->period_seconds;
	/* On a crowded CPU a thread mostly waits at the end of a system call, and a stop there
	 * stands for nothing. The user time that was missed so goes to the next sample. */
	periods = fmax(periods,
		       (status.user_seconds - thread->sampled_seconds) / sampler->period_seconds);
	thread->periods = (unsigned)fmin(periods, PERIODS_LIMIT);
	thread->cpu = status.cpu;
	set_stopping(sampler, thread, true);
}

static void take_round(struct trace_sampler *sampler, bool request)
{
	struct task_ids gone = { 0 };
	const struct map_slot *slot;

	for (size_t cursor = 0; (slot = map_next(&sampler->threads, &cursor));) {
		struct traced_thread *thread = slot->value;
		pid_t tid = (pid_t)slot->key;
		double cpu_seconds;

		if (sampler->stopping_count)
			collect_stops(sampler);
		if (thread->stopping && (tid == sampler->child || !trace_stop_ended(tid)))
			continue;
		set_stopping(sampler, thread, false);
		cpu_seconds = cpu_seconds_of(thread, tid);
		if (isnan(cpu_seconds) || !map_get(&sampler->processes, thread->pid))
			*ARRAY_APPEND(gone.ids, gone.count) = tid;
		else if (request)
			request_if_due(sampler, thread, tid, cpu_seconds);
	}
	for (size_t i = 0; i < gone.count; i++)
		free_thread(map_remove(&sampler->threads, gone.ids[i]));
	free(gone.ids);
}

static bool child_has_ended(struct trace_sampler *sampler)
{
	struct traced_thread *thread = map_get(&sampler->threads, sampler->child);
	siginfo_t info = { 0 };

	if (!sampler->child)
		return false;
	if (waitid(P_PID, sampler->child, &info, WEXITED | WNOHANG | WNOWAIT) == 0 &&
	    (!info.si_pid || info.si_code == CLD_TRAPPED))
		return false;
	if (thread)
		set_stopping(sampler, thread, false);
	return true;
}

/* False once the deadline has passed. */
static bool await_stops(struct trace_sampler *sampler, double deadline_seconds)
{
	double left = deadline_seconds - clock_seconds();
	struct timespec pause = { (time_t)left, (long)(fmod(left, 1) * 1e9) };

	if (left > 0)
		sigtimedwait(&sampler->child_signal, NULL, &pause);
	collect_stops(sampler);
	return clock_seconds() < deadline_seconds;
}

/* A thread that stopped while nobody was looking would stay stopped. */
static void settle(struct trace_sampler *sampler)
{
	double deadline_seconds = clock_seconds() + LAST_STOP_SECONDS;

	while (sampler->stopping_count) {
		child_has_ended(sampler);
		take_round(sampler, false);
		if (sampler->stopping_count && !await_stops(sampler, deadline_seconds))
			break;
	}
}

int trace_sampler_add(struct trace_sampler *sampler, pid_t pid, struct error *err)
{
	int rc = trace_stop_check(pid, err);

	if (rc < 0)
		return rc;
	add_process(sampler, pid);
	if (pid == sampler->child)
		search_for_children(sampler);
	return 0;
}

bool trace_sampler_step(struct trace_sampler *sampler)
{
	double start_seconds = clock_seconds();
	double due_seconds = fmax(sampler->round_seconds + sampler->period_seconds,
				  start_seconds + sampler->period_seconds / 2);

	if (start_seconds >= sampler->search_seconds)
		search_for_tasks(sampler);
	take_round(sampler, true);
	sampler->round_seconds =
		fmax(due_seconds,
		     start_seconds + fmin(0.1, (clock_seconds() - start_seconds) / ROUND_SHARE));
	do {
		if (child_has_ended(sampler))
			return false;
	} while (await_stops(sampler, sampler->round_seconds));
	return sampler->child || sampler->processes.count;
}

void trace_sampler_close(struct trace_sampler *sampler)
{
	settle(sampler);
	pthread_sigmask(SIG_SETMASK, &sampler->previous_mask, NULL);
	map_clear(&sampler->threads, free_thread);
	map_clear(&sampler->processes, free);
	map_clear(&sampler->seen, NULL);
	free(sampler);
}

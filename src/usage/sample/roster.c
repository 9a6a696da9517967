#include "usage/sample/roster.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

static void clear_activity(struct roster_activity *activity)
{
	map_clear(&activity->threads, free);
	sites_clear(&activity->sites);
	*activity = (struct roster_activity){ 0 };
}

static void clear_process(struct roster_process *process)
{
	clear_activity(&process->current);
	clear_activity(&process->finished);
	free(process->arguments);
	*process = (struct roster_process){ .pid = process->pid };
}

static void free_process(void *process)
{
	clear_process(process);
	free(process);
}

struct roster_process *roster_process(struct roster *roster, pid_t pid)
{
	struct roster_process *process = map_get(&roster->processes, pid);

	if (!process) {
		process = memory_alloc(1, sizeof(*process));
		process->pid = pid;
		map_put(&roster->processes, pid, process);
	}
	return process;
}

static struct roster_thread *thread_of(struct roster_activity *activity, pid_t tid)
{
	struct roster_thread *thread = map_get(&activity->threads, tid);

	if (!thread) {
		thread = memory_alloc(1, sizeof(*thread));
		map_put(&activity->threads, tid, thread);
	}
	return thread;
}

static void add_sample(struct roster *roster, const struct sample_event *event)
{
	struct roster_process *process = roster_process(roster, event->pid);
	struct roster_thread *thread = thread_of(&process->current, event->tid);
	struct spaces_location location = spaces_locate(&roster->spaces, event);
	unsigned periods = event->sample.periods;
	struct task_status status;

	if (!thread->tally.samples && task_read_status(event->pid, event->tid, &status))
		memcpy(thread->name, status.name, sizeof(thread->name));
	if (!thread->tally.samples && !process->arguments)
		process->arguments = task_read_arguments(event->pid);
	tally_add(&thread->tally, location.mix, 1, periods);
	tally_add(&process->current.tally, location.mix, 1, periods);
	if (event->seconds > roster->read_seconds || !process->read_cpu_seconds)
		process->unread_periods += periods;
	if (roster->keeps_sites)
		sites_add(&process->current.sites, &location, periods);
}

static void add_child(struct roster *roster, const struct sample_event *event)
{
	const struct roster_process *parent = roster_process(roster, event->parent.pid);
	struct roster_process *child = roster_process(roster, event->pid);

	if (child != parent && child->scans_since_end)
		clear_process(child);
	if (child->standing != ROSTER_NEW)
		return;
	child->standing = parent->standing;
	child->uid = parent->uid;
	memcpy(child->name, parent->name, sizeof(child->name));
}

static void rename_process(struct roster_process *process, const struct sample_event *event)
{
	if (event->text && event->tid == event->pid)
		snprintf(process->name, sizeof(process->name), "%s", event->text);
	if (event->kind == SAMPLE_EVENT_EXEC) {
		free(process->arguments);
		process->arguments = NULL;
	}
}

void roster_follow(const struct sample_event *event, void *context)
{
	struct roster *roster = context;

	if (event->kind == SAMPLE_EVENT_TICK) {
		add_sample(roster, event);
		return;
	}
	spaces_follow(&roster->spaces, event);
	if (event->kind == SAMPLE_EVENT_FORK)
		add_child(roster, event);
	else if (event->kind == SAMPLE_EVENT_NAME || event->kind == SAMPLE_EVENT_EXEC)
		rename_process(roster_process(roster, event->pid), event);
}

bool roster_read_clock(struct roster *roster, struct roster_process *process)
{
	double seconds = task_process_seconds(process->pid);
	double used_seconds;

	if (isnan(seconds)) {
		/* Its clock went with it, so samples must stand for the last of its time. */
		process->current.cpu_seconds +=
			(double)process->unread_periods * roster->period_seconds;
		process->unread_periods = 0;
		process->scans_since_end++;
		return false;
	}
	/* Another process has taken its number. */
	if (process->scans_since_end || seconds < process->read_cpu_seconds)
		clear_process(process);
	used_seconds = seconds - process->read_cpu_seconds;
	process->current.cpu_seconds += used_seconds;
	process->read_cpu_seconds = seconds;
	process->unread_periods = 0;
	return used_seconds > 0;
}

bool roster_identify(struct roster_process *process, struct task_status *status)
{
	pid_t pid;

	if (!task_read_status(process->pid, process->pid, status))
		return false;
	if (process->start_ticks && process->start_ticks != status->start_ticks) {
		double read_cpu_seconds = process->read_cpu_seconds;

		clear_process(process);
		process->current.cpu_seconds = process->read_cpu_seconds = read_cpu_seconds;
	}
	process->start_ticks = status->start_ticks;
	memcpy(process->name, status->name, sizeof(process->name));
	return task_read_owner(process->pid, &pid, &process->uid);
}

static void merge_activity(struct roster_activity *sum, const struct roster_activity *part)
{
	const struct map_slot *slot;

	tally_merge(&sum->tally, &part->tally);
	sites_merge(&sum->sites, &part->sites);
	sum->cpu_seconds += part->cpu_seconds;
	for (size_t cursor = 0; (slot = map_next(&part->threads, &cursor));) {
		const struct roster_thread *thread = slot->value;
		struct roster_thread *total = thread_of(sum, (pid_t)slot->key);

		tally_merge(&total->tally, &thread->tally);
		if (thread->name[0])
			memcpy(total->name, thread->name, sizeof(total->name));
	}
}

void roster_finish_stretch(struct roster *roster, bool accumulate)
{
	const struct map_slot *slot;

	for (size_t cursor = 0; (slot = map_next(&roster->processes, &cursor));) {
		struct roster_process *process = slot->value;

		if (!accumulate)
			clear_activity(&process->finished);
		merge_activity(&process->finished, &process->current);
		clear_activity(&process->current);
	}
}

/* The second scan after its end comes after the last of its samples. */
static bool keep_process(uint64_t pid, void *value, void *context)
{
	struct roster_process *process = value;

	(void)pid;
	(void)context;
	if (process->scans_since_end < 2 || process->named || process->current.tally.samples ||
	    process->finished.tally.samples)
		return true;
	free_process(process);
	return false;
}

void roster_tidy(struct roster *roster)
{
	map_retain(&roster->processes, keep_process, NULL);
	spaces_tidy(&roster->spaces);
}

void roster_release(struct roster *roster)
{
	map_clear(&roster->processes, free_process);
	spaces_release(&roster->spaces);
}

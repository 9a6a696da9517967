#include "usage/sample/ledger.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "platform/host/fault_cost.h"
#include "usage/sample/ledger_thread.h"

/* Ticks in the kernel outside a system call are page faults this long after a sampled one. */
#define FAULTING_SECONDS 1.0

static struct ledger_thread *thread_of(struct ledger *ledger, pid_t pid, pid_t tid, double seconds)
{
	struct ledger_thread *thread = map_get(&ledger->threads, tid);

	if (thread)
		return thread;
	thread = memory_alloc(1, sizeof(*thread));
	*thread = (struct ledger_thread){ pid, tid, -1, map_get(&ledger->processes, pid),
					  .since_seconds = seconds };
	if (!thread->process) {
		thread->process = memory_alloc(1, sizeof(*thread->process));
		map_put(&ledger->processes, pid, thread->process);
	}
	thread->process->threads++;
	map_put(&ledger->threads, tid, thread);
	return thread;
}

static void forget_python(struct ledger *ledger, struct ledger_process *process)
{
	ledger->python_processes -= process->python.state == PYTHON_READER_READY;
	python_reader_clear(&process->python);
}

static void weigh_fault(struct ledger *ledger, struct ledger_thread *thread,
			const struct sample_event *event, struct profile_sample *sample)
{
	sample->faults = event->sample.periods;
	thread->process->faulted_seconds = event->seconds;
	if (ledger->sees_kernel)
		return;
	if (!ledger->fault_seconds)
		ledger->fault_seconds = fault_cost_seconds();
	sample->seconds[PROFILE_FAULTS] = sample->faults * ledger->fault_seconds;
	thread->unbooked_seconds[LEDGER_RUNNING] -= sample->seconds[PROFILE_FAULTS];
}

static void weigh_tick(struct ledger *ledger, struct ledger_thread *thread,
		       const struct sample_event *event, struct profile_sample *sample)
{
	double seconds = event->sample.periods * ledger->period_seconds;
	enum profile_kind kind = event->sample.in_kernel ? PROFILE_SYSTEM : PROFILE_OWN;

	if (event->sample.in_kernel && sample->stack.native.follows_call)
		sample->system_call = PROFILE_CALL_IN_CODE;
	else if (event->sample.in_kernel && sample->stack.native.stack_bytes &&
		 event->seconds < thread->process->faulted_seconds + FAULTING_SECONDS)
		kind = PROFILE_FAULTS;
	thread->had_tick = true;
	sample->seconds[kind] = seconds;
	sample->seconds[PROFILE_QUEUED] = thread->unbooked_seconds[LEDGER_QUEUED];
	thread->unbooked_seconds[LEDGER_QUEUED] = 0;
	thread->unbooked_seconds[LEDGER_RUNNING] -= seconds;
	ledger_thread_book_missed_ticks(ledger, thread, ledger->period_seconds);
}

static void add_sample(struct ledger *ledger, struct ledger_thread *thread,
		       const struct sample_event *event)
{
	struct profile_sample sample;

	thread->cpu = (int)event->sample.cpu;
	sample = ledger_thread_sample(ledger, thread);
	if (event->sample.stack)
		sample.stack.native = *event->sample.stack;
	else if (!event->sample.in_kernel)
		sample.stack.native.registers[UNWIND_PC] = event->sample.address;
	ledger_thread_add_python(ledger, thread, &sample.stack, event->seconds);
	if (event->kind == SAMPLE_EVENT_FAULT)
		weigh_fault(ledger, thread, event, &sample);
	else
		weigh_tick(ledger, thread, event, &sample);
	profile_add(ledger->profile, &sample);
}

static void end_thread(struct ledger *ledger, struct ledger_thread *thread)
{
	struct ledger_process *process = thread->process;

	ledger_thread_enter(ledger, thread, LEDGER_RUNNING);
	ledger_thread_book(ledger, thread, thread->pool_leaf, PROFILE_WAIT, &thread->pool_seconds);
	ledger_thread_book(ledger, thread, NULL, PROFILE_QUEUED,
			   &thread->unbooked_seconds[LEDGER_QUEUED]);
	if (!thread->had_tick)
		ledger->brief_seconds += thread->unbooked_seconds[LEDGER_RUNNING];
	ledger_thread_book_missed_ticks(ledger, thread, 0);
	python_reader_forget_thread(&process->python, thread->tid);
	if (!--process->threads) {
		profile_exit(ledger->profile, thread->pid);
		forget_python(ledger, process);
		free(map_remove(&ledger->processes, thread->pid));
	}
	python_steady_clear(&thread->python);
	free(thread);
}

static void rename_thread(struct ledger_thread *thread, const char *name)
{
	struct task_status status = { 0 };

	if (!name)
		task_read_status(thread->pid, thread->tid, &status);
	snprintf(thread->name, sizeof(thread->name), "%s", name ? name : status.name);
	thread->is_named = false;
}

static void follow_fork(struct ledger *ledger, struct ledger_thread *child,
			const struct sample_event *event)
{
	const struct ledger_thread *parent = map_get(&ledger->threads, event->parent.tid);

	rename_thread(child, parent ? parent->name : NULL);
	child->state = LEDGER_QUEUED;
	profile_fork(ledger->profile, event->parent.pid, event->pid);
}

static void follow_map(struct ledger *ledger, struct ledger_thread *thread,
		       const struct sample_event *event)
{
	const struct sample_event_map *map = &event->map;

	profile_map(ledger->profile, event->pid,
		    &(struct profile_mapping){ map->start, map->end, map->file_offset, event->text,
					       map->inode, NULL });
	python_reader_notice_file(&thread->process->python, event->text);
}

static void load_maps(struct ledger *ledger, pid_t pid)
{
	struct task_status status = { 0 };

	task_read_status(pid, pid, &status);
	profile_adopt(ledger->profile, pid, status.name);
}

void ledger_follow(const struct sample_event *event, void *context)
{
	struct ledger *ledger = context;
	struct ledger_thread *thread;

	/* A thread can leave its CPU once more after its end. */
	if (event->kind == SAMPLE_EVENT_SWITCH && !map_get(&ledger->threads, event->tid))
		return;
	thread = thread_of(ledger, event->pid, event->tid, event->seconds);
	ledger_thread_advance(ledger, thread, event->seconds);
	/* Whatever else a thread reports, it runs; even if the record of its return was lost. */
	if (event->kind != SAMPLE_EVENT_SWITCH || !event->change.leaves)
		ledger_thread_enter(ledger, thread, LEDGER_RUNNING);
	switch (event->kind) {
	case SAMPLE_EVENT_TICK:
	case SAMPLE_EVENT_FAULT:
		add_sample(ledger, thread, event);
		break;
	case SAMPLE_EVENT_SWITCH:
		if (event->change.leaves)
			ledger_thread_enter(ledger, thread,
					    event->change.is_preempted ? LEDGER_QUEUED :
									 LEDGER_ASLEEP);
		break;
	case SAMPLE_EVENT_MAP:
		follow_map(ledger, thread, event);
		break;
	case SAMPLE_EVENT_FORK:
		follow_fork(ledger, thread, event);
		break;
	case SAMPLE_EVENT_EXEC:
		rename_thread(thread, event->text);
		profile_exec(ledger->profile, event->pid, thread->name);
		forget_python(ledger, thread->process);
		if (!event->text)
			load_maps(ledger, event->pid);
		break;
	case SAMPLE_EVENT_NAME:
		rename_thread(thread, event->text);
		break;
	case SAMPLE_EVENT_MAPS_STALE:
		load_maps(ledger, event->pid);
		break;
	case SAMPLE_EVENT_EXIT:
		end_thread(ledger, map_remove(&ledger->threads, event->tid));
		break;
	}
}

void ledger_adopt(struct ledger *ledger, pid_t pid, pid_t tid)
{
	struct task_status status;
	struct ledger_thread *thread;

	if (map_get(&ledger->threads, tid) || !task_read_status(pid, tid, &status))
		return;
	thread = thread_of(ledger, pid, tid, clock_seconds());
	rename_thread(thread, status.name);
	thread->state = status.state == 'R' ? LEDGER_RUNNING : LEDGER_ASLEEP;
	if (thread->process->threads == 1)
		load_maps(ledger, pid);
}

/* False if it has gone. */
static bool look_alone(struct ledger *ledger, struct ledger_thread *thread, double elapsed_seconds)
{
	struct task_status status;

	if (!task_read_status(thread->pid, thread->tid, &status))
		return false;
	if (status.state == 'S' || status.state == 'D') {
		if (!thread->looked_seconds)
			load_maps(ledger, thread->pid);
		thread->looked_seconds = thread->since_seconds;
		ledger_thread_book(ledger, thread, ledger_thread_find_wait(ledger, thread),
				   PROFILE_WAIT, &elapsed_seconds);
	}
	return true;
}

static bool look_at_thread(uint64_t tid, void *value, void *context)
{
	struct ledger *ledger = context;
	struct ledger_thread *thread = value;
	double elapsed_seconds = ledger->looking_seconds - ledger->looked_seconds;

	(void)tid;
	ledger_thread_advance(ledger, thread, ledger->looking_seconds);
	if (ledger->sees_switches) {
		ledger_thread_look(ledger, thread);
	} else if (!look_alone(ledger, thread, ledger->looked_seconds ? elapsed_seconds : 0)) {
		end_thread(ledger, thread);
		return false;
	}
	return true;
}

void ledger_look(struct ledger *ledger, double seconds)
{
	ledger->looking_seconds = seconds;
	map_retain(&ledger->threads, look_at_thread, ledger);
	ledger->looked_seconds = seconds;
}

void ledger_close(struct ledger *ledger, double seconds)
{
	const struct map_slot *slot;

	for (size_t cursor = 0; (slot = map_next(&ledger->threads, &cursor));) {
		struct ledger_thread *thread = slot->value;

		ledger_thread_advance(ledger, thread, seconds);
		end_thread(ledger, thread);
	}
	map_clear(&ledger->threads, NULL);
	map_clear(&ledger->processes, NULL);
}

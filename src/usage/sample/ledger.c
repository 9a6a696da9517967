#include "usage/sample/ledger.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "platform/host/fault_cost.h"
#include "platform/host/task.h"
#include "usage/sample/stack_copy.h"

/* A wait of this length is sure to be looked at, and is booked as it was. Shorter ones are pooled,
 * and the pool goes to the next of them that a look falls in. */
#define LONG_WAIT_SECONDS 0.02
#define POOL_LIMIT_SECONDS 0.25

/* Python's frames are read after the tick. Later than this, they say little about it. */
#define PYTHON_LAG_LIMIT_SECONDS 0.008

/* Ticks in the kernel outside a system call are page faults this long after a sampled one. */
#define FAULTING_SECONDS 1.0

enum state { STATE_RUNNING, STATE_QUEUED, STATE_ASLEEP };

struct process {
	size_t threads;
	double faulted_seconds;
	struct python_reader python;
};

struct thread {
	pid_t pid;
	pid_t tid;
	int cpu;
	struct process *process;
	char name[TASK_NAME_BYTES];
	bool is_named; /* in the profile */

	enum state state;
	double since_seconds;
	double unbooked_seconds[STATE_ASLEEP + 1]; /* in each state */
	double pool_seconds;
	bool waits_long;
	double looked_seconds;		/* at this wait; 0 if not yet */
	struct profile_leaf *wait_leaf; /* what that found */
	struct profile_leaf *pool_leaf; /* the last to get the pool */
};

static struct thread *thread_of(struct ledger *ledger, pid_t pid, pid_t tid, double seconds)
{
	struct thread *thread = map_get(&ledger->threads, tid);

	if (thread)
		return thread;
	thread = memory_alloc(1, sizeof(*thread));
	*thread = (struct thread){ pid, tid, -1, map_get(&ledger->processes, pid),
				   .since_seconds = seconds };
	if (!thread->process) {
		thread->process = memory_alloc(1, sizeof(*thread->process));
		map_put(&ledger->processes, pid, thread->process);
	}
	thread->process->threads++;
	map_put(&ledger->threads, tid, thread);
	return thread;
}

static struct profile_sample sample_of(struct ledger *ledger, struct thread *thread)
{
	if (!thread->is_named)
		profile_name_thread(ledger->profile, thread->pid, thread->tid, thread->name);
	thread->is_named = true;
	return (struct profile_sample){ .stack = { .pid = thread->pid },
					.tid = thread->tid,
					.cpu = thread->cpu,
					.end_seconds = thread->since_seconds,
					.system_call = PROFILE_NO_CALL };
}

/* Takes them from `*seconds`. Without a leaf, they get no path. */
static void book(struct ledger *ledger, struct thread *thread, struct profile_leaf *leaf,
		 enum profile_kind kind, double *seconds)
{
	struct profile_sample sample;

	if (*seconds <= 0)
		return;
	sample = sample_of(ledger, thread);
	sample.seconds[kind] = *seconds;
	*seconds = 0;
	if (leaf)
		profile_add_to(ledger->profile, leaf, &sample);
	else
		profile_add(ledger->profile, &sample);
}

static void advance(struct ledger *ledger, struct thread *thread, double seconds)
{
	if (ledger->sees_switches && seconds > thread->since_seconds)
		thread->unbooked_seconds[thread->state] += seconds - thread->since_seconds;
	thread->since_seconds = fmax(thread->since_seconds, seconds);
}

/* Where ticks in the kernel are withheld, they show as time on a CPU that has no tick. */
static void book_missed_ticks(struct ledger *ledger, struct thread *thread, double spared_seconds)
{
	double seconds = thread->unbooked_seconds[STATE_RUNNING] - spared_seconds;

	if (ledger->sees_kernel || seconds < spared_seconds / 2)
		return;
	thread->unbooked_seconds[STATE_RUNNING] = spared_seconds;
	book(ledger, thread, NULL, PROFILE_SYSTEM, &seconds);
}

static void end_wait(struct ledger *ledger, struct thread *thread)
{
	double *seconds = &thread->unbooked_seconds[STATE_ASLEEP];

	/* The look came after the thread had woken, and saw some later wait. */
	if (thread->looked_seconds > thread->since_seconds)
		thread->wait_leaf = NULL;
	if (thread->waits_long || *seconds >= LONG_WAIT_SECONDS) {
		book(ledger, thread, thread->wait_leaf, PROFILE_WAIT, seconds);
	} else {
		thread->pool_seconds += *seconds;
		*seconds = 0;
		thread->pool_leaf = thread->wait_leaf ? thread->wait_leaf : thread->pool_leaf;
		if (thread->wait_leaf)
			book(ledger, thread, thread->wait_leaf, PROFILE_WAIT,
			     &thread->pool_seconds);
		else if (thread->pool_seconds > POOL_LIMIT_SECONDS)
			book(ledger, thread, NULL, PROFILE_WAIT, &thread->pool_seconds);
	}
	thread->waits_long = false;
	thread->looked_seconds = 0;
	thread->wait_leaf = NULL;
}

static void enter(struct ledger *ledger, struct thread *thread, enum state state)
{
	if (thread->state == STATE_ASLEEP)
		end_wait(ledger, thread);
	else if (state == STATE_ASLEEP)
		book_missed_ticks(ledger, thread, 2 * ledger->period_seconds);
	thread->state = state;
}

static void add_python(struct ledger *ledger, struct thread *thread, struct profile_stack *stack)
{
	struct python_reader *reader = &thread->process->python;
	bool was_ready = reader->state == PYTHON_READER_READY;

	stack->python = ledger->python_record;
	stack->python_bytes = python_reader_walk(reader, thread->tid, ledger->python_record);
	stack->python_is_late = true;
	ledger->python_processes += !was_ready && reader->state == PYTHON_READER_READY;
	if (reader->state == PYTHON_READER_UNSUPPORTED)
		profile_note_unsupported_python(ledger->profile);
	ledger->met_unreadable_python |= reader->state == PYTHON_READER_DENIED;
}

static void forget_python(struct ledger *ledger, struct process *process)
{
	ledger->python_processes -= process->python.state == PYTHON_READER_READY;
	python_reader_clear(&process->python);
}

static void weigh_fault(struct ledger *ledger, struct thread *thread,
			const struct sample_event *event, struct profile_sample *sample)
{
	sample->faults = event->sample.periods;
	thread->process->faulted_seconds = event->seconds;
	if (ledger->sees_kernel)
		return;
	if (!ledger->fault_seconds)
		ledger->fault_seconds = fault_cost_seconds();
	sample->seconds[PROFILE_FAULTS] = sample->faults * ledger->fault_seconds;
	thread->unbooked_seconds[STATE_RUNNING] -= sample->seconds[PROFILE_FAULTS];
}

static void weigh_tick(struct ledger *ledger, struct thread *thread,
		       const struct sample_event *event, struct profile_sample *sample)
{
	double seconds = event->sample.periods * ledger->period_seconds;
	enum profile_kind kind = event->sample.in_kernel ? PROFILE_SYSTEM : PROFILE_OWN;

	if (event->sample.in_kernel && sample->stack.native.follows_call)
		sample->system_call = PROFILE_CALL_IN_CODE;
	else if (event->sample.in_kernel && sample->stack.native.stack_bytes &&
		 event->seconds < thread->process->faulted_seconds + FAULTING_SECONDS)
		kind = PROFILE_FAULTS;
	sample->seconds[kind] = seconds;
	sample->seconds[PROFILE_QUEUED] = thread->unbooked_seconds[STATE_QUEUED];
	thread->unbooked_seconds[STATE_QUEUED] = 0;
	thread->unbooked_seconds[STATE_RUNNING] -= seconds;
	book_missed_ticks(ledger, thread, ledger->period_seconds);
}

static void add_sample(struct ledger *ledger, struct thread *thread,
		       const struct sample_event *event)
{
	struct profile_sample sample;

	thread->cpu = (int)event->sample.cpu;
	sample = sample_of(ledger, thread);
	if (event->sample.stack)
		sample.stack.native = *event->sample.stack;
	if (clock_seconds() < event->seconds + PYTHON_LAG_LIMIT_SECONDS)
		add_python(ledger, thread, &sample.stack);
	if (event->kind == SAMPLE_EVENT_FAULT)
		weigh_fault(ledger, thread, event, &sample);
	else
		weigh_tick(ledger, thread, event, &sample);
	profile_add(ledger->profile, &sample);
}

static void end_thread(struct ledger *ledger, struct thread *thread)
{
	struct process *process = thread->process;

	enter(ledger, thread, STATE_RUNNING);
	book(ledger, thread, thread->pool_leaf, PROFILE_WAIT, &thread->pool_seconds);
	book(ledger, thread, NULL, PROFILE_QUEUED, &thread->unbooked_seconds[STATE_QUEUED]);
	book_missed_ticks(ledger, thread, 0);
	python_reader_forget_thread(&process->python, thread->tid);
	if (!--process->threads) {
		profile_exit(ledger->profile, thread->pid);
		forget_python(ledger, process);
		free(map_remove(&ledger->processes, thread->pid));
	}
	free(thread);
}

static void rename_thread(struct thread *thread, const char *name)
{
	struct task_status status = { 0 };

	if (!name)
		task_read_status(thread->pid, thread->tid, &status);
	snprintf(thread->name, sizeof(thread->name), "%s", name ? name : status.name);
	thread->is_named = false;
}

static void follow_fork(struct ledger *ledger, struct thread *child,
			const struct sample_event *event)
{
	const struct thread *parent = map_get(&ledger->threads, event->parent.tid);

	rename_thread(child, parent ? parent->name : NULL);
	child->state = STATE_QUEUED;
	profile_fork(ledger->profile, event->parent.pid, event->pid);
}

static void follow_map(struct ledger *ledger, struct thread *thread,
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
	struct thread *thread;

	/* A thread can leave its CPU once more after its end. */
	if (event->kind == SAMPLE_EVENT_SWITCH && !map_get(&ledger->threads, event->tid))
		return;
	thread = thread_of(ledger, event->pid, event->tid, event->seconds);
	advance(ledger, thread, event->seconds);
	/* Whatever else a thread reports, it runs; even if the record of its return was lost. */
	if (event->kind != SAMPLE_EVENT_SWITCH || !event->change.leaves)
		enter(ledger, thread, STATE_RUNNING);
	switch (event->kind) {
	case SAMPLE_EVENT_TICK:
	case SAMPLE_EVENT_FAULT:
		add_sample(ledger, thread, event);
		break;
	case SAMPLE_EVENT_SWITCH:
		if (event->change.leaves)
			enter(ledger, thread,
			      event->change.is_preempted ? STATE_QUEUED : STATE_ASLEEP);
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
	struct thread *thread;

	if (map_get(&ledger->threads, tid) || !task_read_status(pid, tid, &status))
		return;
	thread = thread_of(ledger, pid, tid, clock_seconds());
	rename_thread(thread, status.name);
	thread->state = status.state == 'R' ? STATE_RUNNING : STATE_ASLEEP;
	if (thread->process->threads == 1)
		load_maps(ledger, pid);
}

/* NULL if it is awake, or may not be looked at. */
static struct profile_leaf *find_wait(struct ledger *ledger, struct thread *thread)
{
	struct profile_sample sample = sample_of(ledger, thread);
	struct unwind_start *stack =
		stack_copy_of_sleeper(thread->pid, thread->tid, &sample.system_call);
	struct profile_leaf *leaf;

	if (!stack)
		return NULL;
	sample.stack.native = *stack;
	add_python(ledger, thread, &sample.stack);
	leaf = profile_add(ledger->profile, &sample);
	free(stack);
	return leaf;
}

static void look_between_switches(struct ledger *ledger, struct thread *thread)
{
	double *asleep_seconds = &thread->unbooked_seconds[STATE_ASLEEP];
	struct task_status status;

	book_missed_ticks(ledger, thread, 2 * ledger->period_seconds);
	if (thread->unbooked_seconds[STATE_QUEUED] > POOL_LIMIT_SECONDS)
		book(ledger, thread, NULL, PROFILE_QUEUED, &thread->unbooked_seconds[STATE_QUEUED]);
	if (thread->state != STATE_ASLEEP)
		return;
	if (!thread->looked_seconds) {
		thread->wait_leaf = find_wait(ledger, thread);
		thread->looked_seconds = clock_seconds();
		/* No record tells that a thread has been woken, but only that it has got a CPU. */
		if (!thread->wait_leaf && task_read_status(thread->pid, thread->tid, &status) &&
		    status.state == 'R')
			enter(ledger, thread, STATE_QUEUED);
	} else if (*asleep_seconds > POOL_LIMIT_SECONDS) {
		thread->waits_long = true;
		book(ledger, thread, thread->wait_leaf, PROFILE_WAIT, asleep_seconds);
	}
}

/* False if it has gone. */
static bool look_alone(struct ledger *ledger, struct thread *thread, double elapsed_seconds)
{
	struct task_status status;

	if (!task_read_status(thread->pid, thread->tid, &status))
		return false;
	if (status.state == 'S' || status.state == 'D') {
		if (!thread->looked_seconds)
			load_maps(ledger, thread->pid);
		thread->looked_seconds = thread->since_seconds;
		book(ledger, thread, find_wait(ledger, thread), PROFILE_WAIT, &elapsed_seconds);
	}
	return true;
}

static bool look_at_thread(uint64_t tid, void *value, void *context)
{
	struct ledger *ledger = context;
	struct thread *thread = value;
	double elapsed_seconds = ledger->looking_seconds - ledger->looked_seconds;

	(void)tid;
	advance(ledger, thread, ledger->looking_seconds);
	if (ledger->sees_switches) {
		look_between_switches(ledger, thread);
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
		struct thread *thread = slot->value;

		advance(ledger, thread, seconds);
		end_thread(ledger, thread);
	}
	map_clear(&ledger->threads, NULL);
	map_clear(&ledger->processes, NULL);
}

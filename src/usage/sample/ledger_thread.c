#include "usage/sample/ledger_thread.h"

#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "usage/sample/stack_copy.h"

/* A wait of this length is sure to be looked at, and is booked as it was. Shorter ones are pooled,
 * and the pool goes to the next of them that a look falls in. */
#define LONG_WAIT_SECONDS 0.02
#define POOL_LIMIT_SECONDS 0.25

/* Python's frames are read after the tick. Later than this, only those that have not changed count.
 */
#define PYTHON_LAG_LIMIT_SECONDS 0.008

struct profile_sample ledger_thread_sample(struct ledger *ledger, struct ledger_thread *thread)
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

void ledger_thread_book(struct ledger *ledger, struct ledger_thread *thread,
			struct profile_leaf *leaf, enum profile_kind kind, double *seconds)
{
	struct profile_sample sample;

	if (*seconds <= 0)
		return;
	sample = ledger_thread_sample(ledger, thread);
	sample.seconds[kind] = *seconds;
	*seconds = 0;
	if (leaf)
		profile_add_to(ledger->profile, leaf, &sample);
	else
		profile_add(ledger->profile, &sample);
}

void ledger_thread_advance(struct ledger *ledger, struct ledger_thread *thread, double seconds)
{
	if (ledger->sees_switches && seconds > thread->since_seconds)
		thread->unbooked_seconds[thread->state] += seconds - thread->since_seconds;
	thread->since_seconds = fmax(thread->since_seconds, seconds);
}

void ledger_thread_book_missed_ticks(struct ledger *ledger, struct ledger_thread *thread,
				     double spared_seconds)
{
	double seconds = thread->unbooked_seconds[LEDGER_RUNNING] - spared_seconds;

	if (seconds < spared_seconds / 2)
		return;
	thread->unbooked_seconds[LEDGER_RUNNING] = spared_seconds;
	ledger_thread_book(ledger, thread, NULL, ledger->sees_kernel ? PROFILE_OWN : PROFILE_SYSTEM,
			   &seconds);
}

static void end_wait(struct ledger *ledger, struct ledger_thread *thread)
{
	double *seconds = &thread->unbooked_seconds[LEDGER_ASLEEP];

	/* The look came after the thread had woken, and saw some later wait. */
	if (thread->looked_seconds > thread->since_seconds)
		thread->wait_leaf = NULL;
	if (thread->waits_long || *seconds >= LONG_WAIT_SECONDS) {
		ledger_thread_book(ledger, thread, thread->wait_leaf, PROFILE_WAIT, seconds);
	} else {
		thread->pool_seconds += *seconds;
		*seconds = 0;
		thread->pool_leaf = thread->wait_leaf ? thread->wait_leaf : thread->pool_leaf;
		if (thread->wait_leaf)
			ledger_thread_book(ledger, thread, thread->wait_leaf, PROFILE_WAIT,
					   &thread->pool_seconds);
		else if (thread->pool_seconds > POOL_LIMIT_SECONDS)
			ledger_thread_book(ledger, thread, NULL, PROFILE_WAIT,
					   &thread->pool_seconds);
	}
	thread->waits_long = false;
	thread->looked_seconds = 0;
	thread->wait_leaf = NULL;
}

void ledger_thread_enter(struct ledger *ledger, struct ledger_thread *thread,
			 enum ledger_state state)
{
	if (thread->state == LEDGER_ASLEEP)
		end_wait(ledger, thread);
	else if (state == LEDGER_ASLEEP)
		ledger_thread_book_missed_ticks(ledger, thread, 2 * ledger->period_seconds);
	thread->state = state;
}

void ledger_thread_add_python(struct ledger *ledger, struct ledger_thread *thread,
			      struct profile_stack *stack, double seconds)
{
	struct python_reader *reader = &thread->process->python;
	bool was_ready = reader->state == PYTHON_READER_READY;

	stack->python = ledger->python_record;
	stack->python_bytes = python_reader_walk(reader, thread->tid, ledger->python_record);
	stack->python_is_late = true;
	if (clock_seconds() < seconds + PYTHON_LAG_LIMIT_SECONDS)
		python_steady_remember(&thread->python, ledger->python_record, stack->python_bytes);
	else
		python_steady_blank_changes(&thread->python, ledger->python_record,
					    stack->python_bytes);
	ledger->python_processes += !was_ready && reader->state == PYTHON_READER_READY;
	if (reader->state == PYTHON_READER_UNSUPPORTED)
		profile_note_unsupported_python(ledger->profile);
	ledger->met_unreadable_python |= reader->state == PYTHON_READER_DENIED;
}

struct profile_leaf *ledger_thread_find_wait(struct ledger *ledger, struct ledger_thread *thread)
{
	struct profile_sample sample = ledger_thread_sample(ledger, thread);
	struct unwind_start *stack =
		stack_copy_of_sleeper(thread->pid, thread->tid, &sample.system_call);
	struct profile_leaf *leaf;

	if (!stack)
		return NULL;
	sample.stack.native = *stack;
	ledger_thread_add_python(ledger, thread, &sample.stack, clock_seconds());
	leaf = profile_add(ledger->profile, &sample);
	free(stack);
	return leaf;
}

void ledger_thread_look(struct ledger *ledger, struct ledger_thread *thread)
{
	double *asleep_seconds = &thread->unbooked_seconds[LEDGER_ASLEEP];
	struct task_status status;

	ledger_thread_book_missed_ticks(ledger, thread, 2 * ledger->period_seconds);
	if (thread->unbooked_seconds[LEDGER_QUEUED] > POOL_LIMIT_SECONDS)
		ledger_thread_book(ledger, thread, NULL, PROFILE_QUEUED,
				   &thread->unbooked_seconds[LEDGER_QUEUED]);
	if (thread->state != LEDGER_ASLEEP)
		return;
	if (!thread->looked_seconds) {
		thread->wait_leaf = ledger_thread_find_wait(ledger, thread);
		thread->looked_seconds = clock_seconds();
		/* No record tells that a thread has been woken, but only that it has got a CPU. */
		if (!thread->wait_leaf && task_read_status(thread->pid, thread->tid, &status) &&
		    status.state == 'R')
			ledger_thread_enter(ledger, thread, LEDGER_QUEUED);
	} else if (*asleep_seconds > POOL_LIMIT_SECONDS) {
		thread->waits_long = true;
		ledger_thread_book(ledger, thread, thread->wait_leaf, PROFILE_WAIT, asleep_seconds);
	}
}

#include "usage/run.h"

#include <assert.h>
#include <math.h>

#include "base/clock.h"

#define OBSERVERS_FOREACH(observer, observers)                           \
	for (const struct run_observer *(observer) = (observers)->items; \
	     (observer) < (observers)->items + (observers)->count; (observer)++)

struct child {
	const struct process_spec *program;
	const struct run_observers *observers;
};

void run_observers_add(struct run_observers *observers, struct run_observer observer)
{
	assert(observers->count < RUN_MAX_OBSERVERS);
	observers->items[observers->count++] = observer;
}

static int prepare_child(void *context)
{
	const struct child *child = context;
	const struct process_spec *program = child->program;
	int rc = program->prepare ? program->prepare(program->context) : 0;

	if (rc < 0)
		return rc;
	OBSERVERS_FOREACH (observer, child->observers)
		if (observer->enter)
			observer->enter(observer->context);
	OBSERVERS_FOREACH (observer, child->observers)
		if (observer->execute)
			return observer->execute(observer->context, program->path, program->argv);
	return 0;
}

static int start(const struct process_spec *program, const struct run_observers *observers,
		 struct process *process, struct error *err)
{
	struct child child = { program, observers };
	struct process_spec observed = *program;
	int rc;

	observed.prepare = prepare_child;
	observed.context = &child;
	rc = process_start(&observed, process, err);
	if (rc < 0)
		return rc;
	OBSERVERS_FOREACH (observer, observers)
		if (rc == 0 && observer->attach)
			rc = observer->attach(observer->context, process->pid, err);
	if (rc < 0) {
		process_abandon(process);
		return rc;
	}
	return process_release(process, err);
}

static void wait_for_end(const struct run_observers *observers, struct process *process,
			 struct process_end *end)
{
	double due_seconds[RUN_MAX_OBSERVERS] = { 0 };
	double pause_seconds;

	do {
		double next_seconds = INFINITY;

		for (size_t i = 0; i < observers->count; i++) {
			const struct run_observer *observer = &observers->items[i];
			double seconds = clock_seconds() - process->started_seconds;

			if (!observer->poll)
				continue;
			if (seconds >= due_seconds[i])
				due_seconds[i] = observer->poll(observer->context, seconds);
			next_seconds = fmin(next_seconds, due_seconds[i]);
		}
		pause_seconds = fmax(process->started_seconds + next_seconds - clock_seconds(), 0);
	} while (!process_wait(process, isinf(pause_seconds) ? -1 : pause_seconds, end));
}

int run_program(const struct process_spec *program, const struct run_observers *observers,
		struct process_end *end, struct error *err)
{
	struct process process;
	int rc = start(program, observers, &process, err);

	if (rc < 0)
		return rc;
	wait_for_end(observers, &process, end);
	OBSERVERS_FOREACH (observer, observers) {
		struct error later;
		int collected = 0;

		if (observer->collect)
			collected =
				observer->collect(observer->context, end, rc < 0 ? &later : err);
		rc = rc < 0 ? rc : collected;
	}
	return rc;
}

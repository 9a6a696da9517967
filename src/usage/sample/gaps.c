#include "usage/sample/gaps.h"

#include "base/clock.h"
#include "platform/host/task.h"

#define GAP_PERIODS 2
#define LOOK_SHARE 0.02 /* of a CPU, at most */

void gaps_follow(struct gaps *gaps, const struct sample_event *event)
{
	if (event->kind == SAMPLE_EVENT_EXIT)
		map_remove(&gaps->threads, event->tid);
	else
		map_put(&gaps->threads, event->tid, (void *)(intptr_t)event->pid);
	if (event->kind == SAMPLE_EVENT_TICK)
		gaps->sample_seconds = event->seconds;
}

static bool look_at_thread(uint64_t tid, void *pid, void *context)
{
	bool *found_running = context;
	struct task_status status;

	if (*found_running)
		return true;
	if (!task_read_status((pid_t)(intptr_t)pid, (pid_t)tid, &status))
		return false;
	*found_running = status.state == 'R';
	return true;
}

void gaps_look(struct gaps *gaps, double period_seconds)
{
	double now = clock_seconds();
	bool found_running = false;

	if (now < gaps->sample_seconds + GAP_PERIODS * period_seconds ||
	    now < gaps->next_look_seconds)
		return;
	map_retain(&gaps->threads, look_at_thread, &found_running);
	if (!gaps->threads.count)
		return;
	gaps->looks++;
	gaps->sleeping_looks += !found_running;
	gaps->next_look_seconds = now + (clock_seconds() - now) / LOOK_SHARE;
}

double gaps_finish(struct gaps *gaps)
{
	map_clear(&gaps->threads, NULL);
	return gaps->looks ? (double)gaps->sleeping_looks / gaps->looks : 0;
}

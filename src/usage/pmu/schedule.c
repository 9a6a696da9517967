#include "usage/pmu/schedule.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"
#include "platform/host/perf_event.h"
#include "platform/host/sysfs.h"
#include "platform/host/topology.h"

struct perf_event_attr pmu_batch_attr(const struct pmu_batch *batch, size_t position)
{
	struct perf_event_attr attr = pmu_event_attr(&batch->slots[position]->event);

	/* Only the leader may have these, which then hold for all. */
	if (position)
		attr.pinned = attr.exclusive = 0;
	return attr;
}

int pmu_batch_open(const struct pmu_batch *batch, pid_t pid, int cpu, bool starts_on_exec, int *fds)
{
	for (size_t i = 0; i < batch->slot_count; i++) {
		struct perf_event_attr attr = pmu_batch_attr(batch, i);
		int fd;

		attr.read_format |= PERF_FORMAT_GROUP;
		attr.inherit = pid > 0;
		attr.disabled = i == 0;
		attr.enable_on_exec = i == 0 && starts_on_exec;
		fd = perf_event_open(&attr, pid, cpu, i ? fds[0] : -1);
		if (fd < 0) {
			while (i--)
				close(fds[i]);
			return fd;
		}
		fds[i] = fd;
	}
	return 0;
}

void pmu_batch_close(const struct pmu_batch *batch, const int *fds)
{
	for (size_t i = batch->slot_count; i--;)
		close(fds[i]);
}

int pmu_batch_read(const struct pmu_batch *batch, const int *fds, uint64_t *values)
{
	uint64_t reply[1 + PMU_FIRST_COUNT + PMU_BATCH_LIMIT]; /* the number of events leads */
	size_t bytes = (PMU_FIRST_COUNT + batch->slot_count) * sizeof(*values);
	ssize_t got;

	/* ECHILD: a thread is ending, and its copy of the group is half taken apart. */
	for (int tries = 0; (got = read(fds[0], reply, sizeof(*reply) + bytes)) < 0; tries++) {
		if (errno != ECHILD || tries == 1000)
			return -errno;
		usleep(100);
	}
	/* A pinned group that once found no counter is switched off, and reads as an empty file. */
	if (got == 0) {
		memset(values, 0, bytes);
		values[PMU_TIME_ENABLED] = 1;
		return 0;
	}
	if ((size_t)got != sizeof(*reply) + bytes)
		return -EIO;
	memcpy(values, reply + 1, bytes);
	return 0;
}

bool pmu_batch_is_whole(const struct pmu_batch *batch, const int *fds)
{
	uint64_t reply[1 + PMU_FIRST_COUNT + PMU_BATCH_LIMIT];

	return batch->slot_count == 1 || read(fds[0], reply, sizeof(reply)) >= 0 || errno != ECHILD;
}

static bool watches_cpus(const struct pmu_plan *plan, const struct pmu *pmu)
{
	return plan->whole_cpus || pmu->kind == PMU_SHARED;
}

/* On this thread, or on a CPU if that is where it will count. */
static int open_for_trial(const struct pmu_plan *plan, const struct pmu_batch *batch, int *fds)
{
	const struct cpu_list *cpus = &batch->pmu->cpus;

	if (!watches_cpus(plan, batch->pmu))
		return pmu_batch_open(batch, 0, -1, false, fds);
	return pmu_batch_open(batch, -1, cpus->count ? (int)cpus->ids[0] : sched_getcpu(), false,
			      fds);
}

static char *explain_absence(const struct pmu_plan *plan, const struct pmu *pmu)
{
	if (!pmu_machine_find(plan->machine, "cpu")->present)
		return text_copy("this machine has no hardware counters (a VM needs a virtual PMU "
				 "for them)");
	if (*pmu->module)
		return text_format("this machine shows no PMU '%s'; on bare metal an administrator "
				   "can try 'modprobe %s'",
				   pmu->name, pmu->module);
	return text_format("this machine shows no PMU '%s'", pmu->name);
}

/* Behind its leader, if it needs one. */
static int try_alone(const struct pmu_plan *plan, struct pmu_slot *slot)
{
	struct pmu_slot *slots[] = { slot->leader ?: slot, slot };
	struct pmu_batch batch = { slot->event.pmu, slots, slot->leader ? 2 : 1 };
	int fds[ARRAY_LENGTH(slots)] = { 0 };
	int rc = open_for_trial(plan, &batch, fds);

	if (rc == 0)
		pmu_batch_close(&batch, fds);
	return rc;
}

void pmu_schedule_try_slot(const struct pmu_plan *plan, struct pmu_slot *slot)
{
	struct pmu_event *event = &slot->event;
	enum perf_event_scope scope = PERF_EVENT_OWN_KERNEL_CODE;
	struct error err;
	int rc;

	if (!event->pmu->present) {
		slot->problem = explain_absence(plan, event->pmu);
		return;
	}
	rc = try_alone(plan, slot);
	if (watches_cpus(plan, event->pmu)) {
		scope = PERF_EVENT_WHOLE_CPU;
	} else if (rc == -EACCES && !event->modes && !event->needs_kernel_mode &&
		   event->pmu->kind != PMU_TASK) {
		event->modes = PMU_MODE_USER;
		rc = try_alone(plan, slot);
	}
	if (rc == 0)
		return;
	if (scope != PERF_EVENT_WHOLE_CPU && event->modes == PMU_MODE_USER)
		scope = PERF_EVENT_OWN_USER_CODE;
	if (perf_event_explain(sysfs_root(), rc, scope, &err) != -EACCES)
		error_prefix(&err, "%s", event->name);
	slot->problem = text_copy(err.message);
}

/* A group can open and yet never run: the kernel leaves a watchdog's counter out of its check, and
 * AMD's uncore driver makes no check. */
static bool runs(struct pmu_plan *plan, const struct pmu_batch *batch)
{
	uint64_t values[PMU_FIRST_COUNT + PMU_BATCH_LIMIT] = { 0 };
	int fds[PMU_BATCH_LIMIT] = { 0 };
	cpu_set_t affinity[TOPOLOGY_MOST_CPUS / CPU_SETSIZE];
	bool is_hybrid = batch->pmu->kind == PMU_CORE && plan->machine->core_pmu_count > 1;
	bool must_move = is_hybrid && !plan->whole_cpus;
	bool moved;
	bool ran = true;

	if (batch->pmu->kind == PMU_SOFTWARE || batch->slot_count == 1)
		return true;
	if (open_for_trial(plan, batch, fds) < 0)
		return false;
	moved = must_move && sched_getaffinity(0, sizeof(affinity), affinity) == 0 &&
		cpu_list_bind(&batch->pmu->cpus) == 0;
	if (moved || !must_move)
		ran = ioctl(fds[0], PERF_EVENT_IOC_ENABLE, 0) == 0 &&
		      pmu_batch_read(batch, fds, values) == 0 && values[PMU_TIME_RUNNING] > 0;
	if (moved)
		sched_setaffinity(0, sizeof(affinity), affinity);
	pmu_batch_close(batch, fds);
	plan->counter_is_held |= !ran && batch->pmu->kind == PMU_CORE;
	return ran;
}

static bool may_share_batch(const struct pmu_event *a, const struct pmu_event *b)
{
	return a->pmu == b->pmu && a->is_pinned == b->is_pinned &&
	       a->is_exclusive == b->is_exclusive;
}

/* Adds to `batch` all of the slots that are like `model` and still wait, or none of them. */
static bool try_adding(struct pmu_plan *plan, struct pmu_batch *batch,
		       const struct pmu_event *model, struct pmu_slot *const *slots, size_t count)
{
	size_t before = batch->slot_count;

	for (size_t i = 0; i < count; i++) {
		if (!slots[i]->is_used || slots[i]->batch ||
		    !may_share_batch(&slots[i]->event, model))
			continue;
		slots[i]->batch = batch;
		slots[i]->position = batch->slot_count;
		*ARRAY_APPEND(batch->slots, batch->slot_count) = slots[i];
	}
	if (batch->slot_count <= PMU_BATCH_LIMIT && runs(plan, batch))
		return true;
	while (batch->slot_count > before)
		batch->slots[--batch->slot_count]->batch = NULL;
	return false;
}

static bool try_new_batch(struct pmu_plan *plan, const struct pmu_event *model,
			  struct pmu_slot *const *slots, size_t count)
{
	struct pmu_batch *batch = memory_alloc(1, sizeof(*batch));

	batch->pmu = model->pmu;
	if (try_adding(plan, batch, model, slots, count)) {
		*ARRAY_APPEND(plan->batches, plan->batch_count) = batch;
		return true;
	}
	free(batch->slots);
	free(batch);
	return false;
}

/* Beside those that are placed already, else in the PMU's latest batch, else in a new one. */
static bool place_together(struct pmu_plan *plan, const struct pmu_event *model,
			   struct pmu_slot *const *slots, size_t count)
{
	struct pmu_batch *beside = NULL;
	struct pmu_batch *latest = NULL;

	for (size_t i = 0; i < count; i++)
		if (slots[i]->batch && may_share_batch(&slots[i]->event, model))
			beside = slots[i]->batch;
	for (size_t i = 0; i < plan->batch_count; i++)
		if (may_share_batch(&plan->batches[i]->slots[0]->event, model))
			latest = plan->batches[i];
	return (beside && try_adding(plan, beside, model, slots, count)) ||
	       (latest && latest != beside && try_adding(plan, latest, model, slots, count)) ||
	       try_new_batch(plan, model, slots, count);
}

static void place_bundle(struct pmu_plan *plan, const struct pmu_bundle *bundle)
{
	const struct pmu_event *too_many = NULL;

	for (size_t i = 0; i < bundle->slot_count; i++) {
		const struct pmu_event *event = &bundle->slots[i]->event;

		if (bundle->slots[i]->batch || !bundle->slots[i]->is_used ||
		    ((!too_many || !may_share_batch(event, too_many)) &&
		     place_together(plan, event, bundle->slots, bundle->slot_count)))
			continue;
		too_many = event;
		place_together(plan, event, &bundle->slots[i], 1);
	}
}

/* Each such leader starts a batch, which those that need it join before any other event. */
static void place_followers(struct pmu_plan *plan)
{
	for (size_t i = 0; i < plan->slot_count; i++) {
		struct pmu_slot *slot = plan->slots[i];

		if (!slot->is_used || !slot->leader)
			continue;
		if (!slot->leader->batch)
			try_new_batch(plan, &slot->leader->event, &slot->leader, 1);
		if (slot->leader->batch)
			try_adding(plan, slot->leader->batch, &slot->event, &slot, 1);
		slot->is_used = slot->batch;
	}
}

void pmu_schedule(struct pmu_plan *plan)
{
	const struct pmu_event *too_many = NULL;

	place_followers(plan);
	/* Usually all the events of a PMU fit at once. */
	for (size_t i = 0; i < plan->slot_count; i++) {
		const struct pmu_event *event = &plan->slots[i]->event;

		if (plan->slots[i]->is_used && !plan->slots[i]->batch &&
		    (!too_many || !may_share_batch(event, too_many)) &&
		    !place_together(plan, event, plan->slots, plan->slot_count))
			too_many = event;
	}
	for (enum pmu_tie tie = 0; tie < PMU_TIE_COUNT; tie++)
		for (size_t i = 0; i < plan->bundle_count; i++)
			if (plan->bundles[i].tie == tie)
				place_bundle(plan, &plan->bundles[i]);
}

#include "usage/pmu/counts.h"

#include <errno.h>
#include <math.h>

#include "base/text.h"
#include "platform/timing/core_clock.h"

/* Batches are read one after the other, so their times differ a little even when all of them ran.
 */
#define NEGLIGIBLE_SHARE 0.001

/* A program may start on any core before its pinning, or the scheduler's choice, takes effect. */
#define TOLERATED_BLIND_SHARE 0.01

struct pmu_counts pmu_counts_of(const struct pmu_plan *plan, const struct pmu_layout *layout,
				const uint64_t *values, double seconds)
{
	return (struct pmu_counts){ plan, layout,  values,  seconds, { NAN, NAN },
				    1,	  PMU_ANY, PMU_ANY, PMU_ANY };
}

static double value_at(const struct pmu_counts *counts, const struct pmu_post *post, size_t index)
{
	return (double)counts->values[post->offset + index];
}

static bool is_selected(const struct pmu_counts *counts, const struct pmu_post *post)
{
	return (counts->owner == PMU_ANY || post->cpu < 0 || post->owner == counts->owner) &&
	       (counts->socket == PMU_ANY || post->socket == counts->socket);
}

/* On a hybrid, a thread's events rest while it is on the other kind of core, which is no gap to
 * fill. The batches of one PMU take turns, so their times add up to the time spent on its cores. */
static double time_on_its_cores(const struct pmu_counts *counts, const struct pmu_post *post)
{
	double enabled = value_at(counts, post, PMU_TIME_ENABLED);
	bool sees_other_cores = false;
	double own = 0;
	double all = 0;

	for (size_t i = 0; i < counts->layout->post_count; i++) {
		const struct pmu_post *other = &counts->layout->posts[i];

		if (other->pid != post->pid || other->batch->pmu->kind != PMU_CORE)
			continue;
		all += value_at(counts, other, PMU_TIME_RUNNING);
		if (other->batch->pmu == post->batch->pmu)
			own += value_at(counts, other, PMU_TIME_RUNNING);
		else
			sees_other_cores = true;
	}
	if (all == 0)
		return enabled;
	return sees_other_cores ? own * enabled / all : fmin(own, enabled);
}

/* How long the batch would have run with the counters to itself. */
static double expected_time(const struct pmu_counts *counts, const struct pmu_post *post)
{
	if (post->clock)
		return value_at(counts, post->clock, PMU_TIME_RUNNING);
	if (post->cpu < 0 && post->batch->pmu->kind == PMU_CORE &&
	    counts->plan->machine->core_pmu_count > 1)
		return time_on_its_cores(counts, post);
	return value_at(counts, post, PMU_TIME_ENABLED);
}

static const char *explain_error(int error)
{
	if (error == ECANCELED)
		return "Linux takes the counters away from a setuid or unreadable program";
	if (error == EMFILE || error == ENFILE)
		return "the program had too few descriptors for its counters; raise 'ulimit -n'";
	return "the program could not open its counters";
}

static bool is_posted(const struct pmu_counts *counts, const struct pmu_slot *slot)
{
	for (size_t i = 0; i < counts->layout->post_count; i++)
		if (counts->layout->posts[i].batch->pmu->kind == slot->event.pmu->kind)
			return slot->batch;
	return false;
}

struct pmu_value pmu_counts_slot(const struct pmu_counts *counts, const struct pmu_slot *slot)
{
	static const char never_ran[] = "not counted: the event never got a counter";
	struct pmu_value sum = { .source = SOURCE_PMU,
				 .is_shared = slot->event.pmu->kind == PMU_SHARED };
	double expected = 0;
	double running = 0;
	double unseen = 0; /* of the expected time, at places where it never ran */

	if (!is_posted(counts, slot))
		return pmu_value_missing(slot->problem ?: "it was not counted");
	for (size_t i = 0; i < counts->layout->post_count; i++) {
		const struct pmu_post *post = &counts->layout->posts[i];
		double ran = value_at(counts, post, PMU_TIME_RUNNING);
		double due;

		if (post->batch != slot->batch || !is_selected(counts, post))
			continue;
		if (post->error)
			return pmu_value_missing(explain_error(post->error));
		due = expected_time(counts, post);
		if (ran >= due * (1 - NEGLIGIBLE_SHARE))
			due = ran;
		expected += due;
		running += ran;
		if (ran > 0)
			sum.value += value_at(counts, post, PMU_FIRST_COUNT + slot->position) *
				     (due / ran);
		else
			unseen += due;
	}
	/* One brief thread may miss its turn; but no socket's traffic stands for another's. */
	if (unseen > 0 && (running == 0 || sum.is_shared))
		return pmu_value_missing(never_ran);
	if (unseen > 0)
		sum.value *= expected / (expected - unseen);
	if (sum.is_shared)
		sum.value *= counts->unrepeated_share;
	if (running < expected)
		sum.missed_share = 1 - running / expected;
	if (slot->event.pmu->kind == PMU_SOFTWARE)
		sum.source = SOURCE_REPORTED;
	return sum;
}

static double share_spent_on(const struct pmu_counts *counts, const struct pmu *cores)
{
	double there = 0;
	double all = 0;

	for (size_t i = 0; i < counts->layout->post_count; i++) {
		const struct pmu_post *post = &counts->layout->posts[i];

		if (post->batch->pmu->kind != PMU_CORE || !is_selected(counts, post))
			continue;
		all += value_at(counts, post, PMU_TIME_RUNNING);
		if (post->batch->pmu == cores)
			there += value_at(counts, post, PMU_TIME_RUNNING);
	}
	return all > 0 ? there / all : 0;
}

static struct pmu_value time_value(const struct pmu_counts *counts, enum pmu_time time)
{
	double seconds = time == PMU_USER_TIME ? counts->cpu_time.user_seconds :
						 counts->cpu_time.system_seconds;

	if (time == PMU_DURATION_TIME)
		return (struct pmu_value){ .value = counts->seconds, .source = SOURCE_TIMED };
	if (isnan(seconds) || counts->owner != PMU_ANY)
		return pmu_value_missing("the kernel gives it for a whole process, and not for a "
					 "region or a CPU; count task-clock");
	return (struct pmu_value){ .value = seconds, .source = SOURCE_REPORTED };
}

struct pmu_value pmu_counts_quantity(const struct pmu_counts *counts,
				     const struct pmu_quantity *quantity)
{
	struct pmu_value sum = { .source = SOURCE_PMU, .note = quantity->note };
	double blind = quantity->blind_cores ? share_spent_on(counts, quantity->blind_cores) : 0;

	if (quantity->problem)
		return pmu_value_missing(quantity->problem);
	if (quantity->time)
		return time_value(counts, quantity->time);
	if (blind > TOLERATED_BLIND_SHARE)
		return pmu_value_missing("the program ran on a kind of core that has no event for "
					 "it; pin it to the other kind with -C");
	if (blind > 0)
		sum.note = "leaves out under 1% of the time, on cores that have no event for it";
	for (size_t i = 0; i < quantity->term_count; i++) {
		const struct pmu_term *term = &quantity->terms[i];
		struct pmu_value part;

		if (counts->channel != PMU_ANY && term->channel != counts->channel)
			continue;
		part = pmu_counts_slot(counts, term->slot);
		if (part.missing)
			return part;
		sum.value += term->weight * part.value;
		sum.missed_share = fmax(sum.missed_share, part.missed_share);
		sum.is_shared |= part.is_shared;
		sum.source = part.source;
		if (term->slot->event.modes != term->slot->asked_modes)
			sum.note = "user mode only: kernel.perf_event_paranoid allows no more";
	}
	if (quantity->is_per_tsc)
		sum.value /= core_clock_ticks_per_second();
	return sum;
}

static bool supply(void *context, const struct pmu_metric *metric, struct pmu_value *value)
{
	const struct pmu_counts *counts = context;
	const struct pmu_quantity *quantity = pmu_plan_quantity(counts->plan, metric->is.name);

	if (quantity)
		*value = pmu_counts_quantity(counts, quantity);
	else if (text_equal(metric->is.name, "seconds"))
		*value = (struct pmu_value){ .value = counts->seconds, .source = SOURCE_TIMED };
	else
		return false;
	return true;
}

struct pmu_supplier pmu_counts_supplier(struct pmu_counts *counts)
{
	return (struct pmu_supplier){ supply, counts, counts->plan->lacks };
}

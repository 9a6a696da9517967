#include "usage/gpu/collector/counting.h"

#include <pthread.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/map.h"
#include "usage/gpu/collector/activity.h"
#include "usage/gpu/collector/log.h"
#include "usage/gpu/collector/patching.h"
#include "usage/gpu/collector/ranges.h"

/* Beyond the budget that is given, counting may take this part of the time that has passed. */
#define BUDGET_DIVISOR 20

#define PATIENCE_NANOSECONDS (250 * NANOSECONDS_PER_MILLISECOND)
#define SPIN_NANOSECONDS 200000
#define NAP_MICROSECONDS 50

/* After so many waits in a row have run out, none is tried for a while. */
#define MOST_FAILED_WAITS 4
#define REST_NANOSECONDS (10 * NANOSECONDS_PER_SECOND)

#define MOST_FAILED_PROBES 2
#define MOST_PROBED_VARIANTS 3
#define ALWAYS_COUNTED 2 /* of a shape's variants */

/* When the arguments never repeat, these of a shape's variants are counted for all. */
#define FIRST_SAMPLED_VARIANT 4
#define SECOND_SAMPLED_VARIANT 16

/* Held shared by every launch and load of code, and alone to probe, count or flush. */
static pthread_rwlock_t gate = PTHREAD_RWLOCK_INITIALIZER;

static atomic_bool is_on;
static atomic_int captures;
static uint64_t budget;
static uint64_t started;
static _Atomic uint64_t spent;
static _Atomic uint64_t rest_until;
static atomic_uint failed_waits;
static atomic_bool host_may_be_awaited; /* by a kernel, so that to wait for it would stall both */
static struct map wanted;		/* nanoseconds, by variant */

void counting_start(uint64_t budget_nanoseconds, const char *wanted_path)
{
	FILE *file = wanted_path ? fopen(wanted_path, "re") : NULL;
	struct cuda_log_wanted wish;

	while (file && fread(&wish, sizeof(wish), 1, file) == 1)
		map_put(&wanted, wish.variant, (void *)(uintptr_t)MAX(wish.nanoseconds, 1));
	if (file)
		fclose(file);
	budget = budget_nanoseconds;
	started = log_now();
	is_on = budget > 0 && patching_is_possible();
}

bool counting_is_on(void)
{
	return is_on;
}

bool counting_has_wishes(void)
{
	return wanted.count > 0;
}

void counting_keep_out(void)
{
	pthread_rwlock_rdlock(&gate);
}

void counting_allow(void)
{
	pthread_rwlock_unlock(&gate);
}

void counting_note_capture(int change)
{
	captures += change;
}

bool counting_try_alone(void)
{
	return pthread_rwlock_trywrlock(&gate) == 0;
}

static bool close_gate(void)
{
	const struct timespec deadline = log_deadline(PATIENCE_NANOSECONDS);

	return pthread_rwlock_timedwrlock(&gate, &deadline) == 0;
}

bool counting_stop(void)
{
	is_on = false;
	return close_gate();
}

static bool can_afford(uint64_t nanoseconds)
{
	return spent + nanoseconds < budget + (log_now() - started) / BUDGET_DIVISOR;
}

/* Whether all of the context's work ended in time. */
static bool wait_for(CUcontext context, uint64_t patience)
{
	uint64_t start = log_now();
	CUresult result;
	CUevent event;

	if (api.cuEventCreate(&event, CU_EVENT_DISABLE_TIMING) != CUDA_SUCCESS)
		return false;
	result = api.cuCtxRecordEvent(context, event);
	if (result == CUDA_SUCCESS)
		while ((result = api.cuEventQuery(event)) == CUDA_ERROR_NOT_READY &&
		       log_now() - start < patience)
			if (log_now() - start > SPIN_NANOSECONDS)
				usleep(NAP_MICROSECONDS);
	api.cuEventDestroy_v2(event);
	return result == CUDA_SUCCESS;
}

static void skip(struct launch_variant *variant, enum cuda_skip_reason reason)
{
	if (variant && variant->skipped && reason == CUDA_SKIP_BUSY)
		return;
	if (variant && atomic_exchange(&variant->skipped, reason) != reason)
		LOG(skip, NULL, .variant = variant->key, .reason = reason);
}

static enum counting_plan refuse(struct launch_variant *variant, enum cuda_skip_reason reason)
{
	skip(variant, reason);
	return COUNTING_PLAIN;
}

static enum counting_plan if_affordable(struct launch_variant *variant, uint64_t nanoseconds)
{
	return can_afford(nanoseconds * CUDA_COUNTING_SLOWDOWN) ? COUNTING_PATCHED :
								  refuse(variant, CUDA_SKIP_BUDGET);
}

/* Arguments often differ in stray bytes alone, and the times then tell that the work is the same.
 */
static bool is_like_a_counted(const struct launch_variant *variant)
{
	const struct launch_shape *shape = variant->shape;
	uint64_t own = variant->nanoseconds;

	for (unsigned i = 0; shape->counted_count >= ALWAYS_COUNTED && i < shape->counted_count;
	     i++) {
		uint64_t other = shape->counted[i]->nanoseconds ?: own;

		if (cuda_times_are_alike((double)own, (double)other))
			return true;
	}
	return shape->counted_count == MOST_COUNTED_OF_SHAPE;
}

static enum counting_plan plan_for_variant(struct launch_variant *variant)
{
	const struct launch_shape *shape = variant->shape;
	uint64_t known_nanoseconds = (uintptr_t)map_get(&wanted, variant->key);
	bool is_first = variant->requests == 0;

	if (known_nanoseconds)
		return if_affordable(variant, known_nanoseconds);
	if (counting_has_wishes())
		return COUNTING_PLAIN;
	if (!shape->ends_alone && shape->failed_probes >= MOST_FAILED_PROBES)
		return refuse(variant, CUDA_SKIP_UNFINISHED);
	if (!can_afford(0))
		return refuse(variant, CUDA_SKIP_BUDGET);
	if (!shape->ends_alone)
		return COUNTING_PROBE;
	if (is_first && !variant->call && shape->counted_count < ALWAYS_COUNTED &&
	    (variant->ordinal == FIRST_SAMPLED_VARIANT ||
	     variant->ordinal == SECOND_SAMPLED_VARIANT))
		return if_affordable(variant, shape->longest_nanoseconds);
	if (!variant->nanoseconds)
		return variant->ordinal <= MOST_PROBED_VARIANTS ? COUNTING_PROBE : COUNTING_PLAIN;
	return is_like_a_counted(variant) ? COUNTING_PLAIN :
					    if_affordable(variant, variant->nanoseconds);
}

static enum counting_plan plan_for(const struct collector_launch *launch,
				   struct launch_variant *variant)
{
	if (!is_on || captures > 0 || (variant && variant->is_counted) || !patching_is_possible())
		return COUNTING_PLAIN;
	/* Patched, its blocks might no longer all fit at once. */
	if (launch->is_cooperative)
		return refuse(variant, CUDA_SKIP_COOPERATIVE);
	if (variant ? variant->shape->function->habit : variants_habit_of(launch->symbol))
		return refuse(variant, CUDA_SKIP_COMMUNICATES);
	if (log_now() < rest_until)
		return refuse(variant, CUDA_SKIP_BUSY);
	if (variant)
		return plan_for_variant(variant);
	return can_afford(0) ? COUNTING_PROBE : COUNTING_PLAIN;
}

static void note_failed_wait(void)
{
	spent += PATIENCE_NANOSECONDS;
	if (++failed_waits >= MOST_FAILED_WAITS)
		rest_until = log_now() + REST_NANOSECONDS;
}

/* With the gate closed, since another thread may have come first. */
static enum counting_plan prepare(const struct collector_launch *launch,
				  struct launch_variant *variant, struct counting_pass *pass)
{
	enum counting_plan plan = plan_for(launch, variant);

	if (plan == COUNTING_PLAIN || api.cuCtxGetDevice(&pass->device) != CUDA_SUCCESS)
		return COUNTING_PLAIN;
	if (!wait_for(launch->context,
		      host_may_be_awaited ? SPIN_NANOSECONDS : PATIENCE_NANOSECONDS)) {
		if (!host_may_be_awaited)
			note_failed_wait();
		return refuse(variant, CUDA_SKIP_BUSY);
	}
	host_may_be_awaited = false;
	failed_waits = 0;
	pass->start = log_now();
	if (plan == COUNTING_PROBE)
		return plan;
	activity_time_kernels(false);
	if (patching_begin(launch->context, pass->device))
		return plan;
	activity_time_kernels(true);
	return COUNTING_PLAIN;
}

struct counting_pass counting_enter(const struct collector_launch *launch,
				    struct launch_variant *variant)
{
	struct counting_pass pass = { .plan = COUNTING_PLAIN };

	if (plan_for(launch, variant) != COUNTING_PLAIN) {
		if (close_gate()) {
			pass.plan = prepare(launch, variant, &pass);
			if (pass.plan != COUNTING_PLAIN)
				return pass;
			counting_allow();
		} else {
			note_failed_wait();
			skip(variant, CUDA_SKIP_BUSY);
		}
	}
	counting_keep_out();
	return pass;
}

static void finish_probe(const struct collector_launch *launch, struct launch_variant *variant)
{
	struct launch_shape *shape = variant->shape;
	uint64_t start = log_now();

	if (!wait_for(launch->context,
		      MAX(PATIENCE_NANOSECONDS, budget / CUDA_COUNTING_SLOWDOWN))) {
		shape->ends_alone = false;
		shape->failed_probes++;
		skip(variant, CUDA_SKIP_UNFINISHED);
		return;
	}
	variant->nanoseconds = MAX(log_now() - start, 1);
	shape->longest_nanoseconds = MAX(shape->longest_nanoseconds, variant->nanoseconds);
	shape->ends_alone = true;
	LOG(probe, NULL, .variant = variant->key);
}

static void finish_patched(const struct counting_pass *pass, const struct collector_launch *launch,
			   struct launch_variant *variant, bool succeeded)
{
	struct launch_shape *shape = variant->shape;
	uint64_t end;

	succeeded = succeeded && api.cuCtxSynchronize() == CUDA_SUCCESS;
	variant->is_counted = true;
	if (shape->counted_count < MOST_COUNTED_OF_SHAPE) {
		shape->counted[shape->counted_count] = variant;
		shape->counted_count++;
	}
	patching_end(launch->context, pass->device, succeeded ? variant->key : 0);
	activity_time_kernels(true);
	arguments_log_buffers(launch, &variant->shape->function->layout);
	end = log_now();
	LOG(pause, NULL, .device = (uint64_t)pass->device, .start = pass->start, .end = end,
	    .variant = succeeded ? variant->key : 0, .range = ranges_current(),
	    .shape = shape->key);
	spent += end - pass->start;
}

void counting_leave(const struct counting_pass *pass, const struct collector_launch *launch,
		    struct launch_variant *variant, bool succeeded)
{
	if (pass->plan == COUNTING_PATCHED)
		finish_patched(pass, launch, variant, succeeded);
	else if (pass->plan == COUNTING_PROBE && variant && succeeded)
		finish_probe(launch, variant);
	if (variant && (variant->shape->function->habit == LAUNCH_WAITS_FOR_HOST ||
			(variant->shape->failed_probes && !variant->shape->ends_alone)))
		host_may_be_awaited = true;
	counting_allow();
}

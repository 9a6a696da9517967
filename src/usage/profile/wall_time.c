#include "usage/profile/wall_time.h"

#include <math.h>
#include <stdlib.h>
#include <sys/syscall.h>

#include "base/memory.h"

#define SLOT_SECONDS 0.001
#define SETTLED_SLOTS (WALL_TIME_SLOTS / 4) /* at a time */
#define DELAY_LIMIT_SECONDS 0.032
#define CPU_KEY (1ULL << 32)
#define CROWD_WORK_SHARE 0.1

/* Who gets an idle instant. A thread's claim is in proportion to the work that it has done, which
 * leaves out idle pools, and is weaker if it waits for another thread or process of the run. One
 * that lacks only a CPU comes first. */
#define NEWCOMER_WORK_SECONDS 0.001
#define FUTEX_STRENGTH 0.05
#define CHILD_STRENGTH 0.0001
#define QUEUED_STRENGTH 1e3
#define AT_WORK_STRENGTH 1e6

/* Short waits are told in lumps, so idle time is shared out in spans of at least this. */
#define IDLE_SPAN_SECONDS 0.25

/* A thread that sleeps through a span, with a claim this much weaker than another thread's, is a
 * bystander. Time that no sample accounts for is not its wait. */
#define BYSTANDER_STRENGTH 0.01
#define WHOLE_SPAN 0.9

/* All times in this file count from the start of the run. */
struct wall_time_work {
	struct profile_leaf *leaf;
	double start;
	double end;
	float shares[PROFILE_KIND_COUNT];
};

struct worker {
	double first_end; /* of its first work */
	double busy_until;
	double work_seconds;
};

struct claim {
	struct profile_leaf *leaf;
	double seconds[PROFILE_KIND_COUNT]; /* of its threads, which is the most that it can get */
	double weight;
};

static double overlap(double start, double end, int64_t index, double length)
{
	return fmax(0,
		    fmin(end, (double)(index + 1) * length) - fmax(start, (double)index * length));
}

static double sum_of(const double seconds[PROFILE_KIND_COUNT])
{
	double sum = 0;

	for (int kind = 0; kind < PROFILE_KIND_COUNT; kind++)
		sum += seconds[kind];
	return sum;
}

static int span_of(const struct wall_time *wall, double time)
{
	return (int)fmin(fmax(time, 0) / wall->span_seconds, PROFILE_SPANS - 1);
}

static struct claim *claim_of(struct map *claims, struct profile_leaf *leaf)
{
	struct claim *claim = map_get(claims, (uintptr_t)leaf);

	if (!claim) {
		claim = memory_alloc(1, sizeof(*claim));
		claim->leaf = leaf;
		map_put(claims, (uintptr_t)leaf, claim);
	}
	return claim;
}

/* `seconds` were spent evenly over a time that is as long as their sum, up to `end`. */
static void add_claims(struct wall_time *wall, struct profile_leaf *leaf,
		       const double seconds[PROFILE_KIND_COUNT], double end, double strength)
{
	double length = sum_of(seconds);

	for (int span = span_of(wall, end - length); length > 0 && span <= span_of(wall, end);
	     span++) {
		double part = overlap(end - length, end, span, wall->span_seconds);
		struct claim *claim = claim_of(&wall->claims[span], leaf);

		for (int kind = 0; kind < PROFILE_KIND_COUNT; kind++)
			claim->seconds[kind] += seconds[kind] * part / length;
		claim->weight += part * strength;
	}
}

static void settle_work(struct wall_time *wall, struct wall_time_work *work, double limit)
{
	double end = fmin(work->end, limit);
	double seconds = 0;

	for (int64_t slot = (int64_t)(work->start / SLOT_SECONDS);
	     (double)slot * SLOT_SECONDS < end; slot++) {
		double part = overlap(work->start, end, slot, SLOT_SECONDS) /
			      fmax(1, wall->busy[slot % WALL_TIME_SLOTS]);

		wall->worked_seconds[span_of(wall, ((double)slot + 0.5) * SLOT_SECONDS)] += part;
		seconds += part;
	}
	for (int kind = 0; kind < PROFILE_KIND_COUNT; kind++)
		work->leaf->time.seconds[kind] += seconds * work->shares[kind];
	work->start = fmax(work->start, end);
}

static void count_crowd(struct wall_time *wall, double busy)
{
	size_t threads = (size_t)fmax(1, round(busy));

	while (wall->crowd_limit < threads)
		ARRAY_APPEND(wall->seconds_by_crowd, wall->crowd_limit);
	wall->seconds_by_crowd[threads - 1] += fmin(busy, 1) * SLOT_SECONDS;
}

static void settle_before(struct wall_time *wall, int64_t slot)
{
	struct wall_time_work *old = wall->pending;
	size_t count = wall->pending_count;

	wall->pending = NULL;
	wall->pending_count = 0;
	for (size_t i = 0; i < count; i++) {
		settle_work(wall, &old[i], (double)slot * SLOT_SECONDS);
		if (old[i].start < old[i].end)
			*ARRAY_APPEND(wall->pending, wall->pending_count) = old[i];
	}
	free(old);
	for (int64_t i = wall->first_open_slot;
	     i < slot && i < wall->first_open_slot + WALL_TIME_SLOTS; i++) {
		count_crowd(wall, wall->busy[i % WALL_TIME_SLOTS]);
		wall->busy[i % WALL_TIME_SLOTS] = 0;
	}
	wall->first_open_slot = slot;
}

static struct worker *worker_of(struct wall_time *wall, uint64_t key)
{
	struct worker *worker = map_get(&wall->workers, key);

	if (!worker) {
		worker = memory_alloc(1, sizeof(*worker));
		map_put(&wall->workers, key, worker);
	}
	return worker;
}

/* Samples bunch up when threads take turns on a CPU or move to another. Neither a thread nor a CPU
 * does two things at once, so the later sample is put off. Returns when it is taken to start. */
static double reserve(struct wall_time *wall, const struct profile_sample *sample, double length)
{
	struct worker *thread = worker_of(wall, sample->tid);
	struct worker *cpu = sample->cpu < 0 ? thread : worker_of(wall, CPU_KEY | sample->cpu);
	double wanted = sample->end_seconds - wall->start_seconds - length;
	double free_from = fmax(thread->busy_until, cpu->busy_until);
	double start = free_from > wanted + DELAY_LIMIT_SECONDS ? wanted : fmax(wanted, free_from);

	thread->busy_until = fmax(thread->busy_until, start + length);
	cpu->busy_until = fmax(cpu->busy_until, start + length);
	thread->first_end = thread->work_seconds ? thread->first_end : start + length;
	thread->work_seconds += length;
	return start;
}

static void add_work(struct wall_time *wall, struct profile_leaf *leaf,
		     double seconds[PROFILE_KIND_COUNT], double start)
{
	double length = sum_of(seconds);
	struct wall_time_work work = { .leaf = leaf, .end = start + length };
	int64_t last_slot = (int64_t)(work.end / SLOT_SECONDS);

	if (last_slot >= wall->first_open_slot + WALL_TIME_SLOTS)
		settle_before(wall, last_slot - WALL_TIME_SLOTS + SETTLED_SLOTS);
	work.start = fmin(work.end, fmax(start, (double)wall->first_open_slot * SLOT_SECONDS));
	for (int kind = 0; kind < PROFILE_KIND_COUNT; kind++) {
		work.shares[kind] = (float)(seconds[kind] / length);
		seconds[kind] *= (work.start - start) / length;
	}
	/* What is too old for the slots can only have what they left. */
	add_claims(wall, leaf, seconds, work.start, AT_WORK_STRENGTH);
	if (work.start >= work.end)
		return;
	for (int64_t slot = (int64_t)(work.start / SLOT_SECONDS); slot <= last_slot; slot++)
		wall->busy[slot % WALL_TIME_SLOTS] +=
			(float)(overlap(work.start, work.end, slot, SLOT_SECONDS) / SLOT_SECONDS);
	*ARRAY_APPEND(wall->pending, wall->pending_count) = work;
}

static double strength_of_call(int system_call)
{
	switch (system_call) {
	case SYS_futex:
		return FUTEX_STRENGTH;
#ifdef SYS_vfork
	case SYS_vfork:
#endif
	case SYS_clone:
	case SYS_wait4:
	case SYS_waitid:
	case SYS_rt_sigsuspend:
		return CHILD_STRENGTH;
	default:
		return 1;
	}
}

void wall_time_add(struct wall_time *wall, struct profile_leaf *leaf,
		   const struct profile_sample *sample)
{
	double end = sample->end_seconds - wall->start_seconds;
	double work[PROFILE_KIND_COUNT] = { 0 };
	double ready[PROFILE_KIND_COUNT] = { 0 };
	double asleep[PROFILE_KIND_COUNT] = { [PROFILE_WAIT] = sample->seconds[PROFILE_WAIT] };
	const struct worker *thread = worker_of(wall, sample->tid);
	double strength = thread->work_seconds + NEWCOMER_WORK_SECONDS;

	for (int kind = 0; kind < PROFILE_KIND_COUNT; kind++) {
		bool works = !leaf->only_waits && kind != PROFILE_SPIN && kind != PROFILE_QUEUED;

		if (kind != PROFILE_WAIT)
			(works ? work : ready)[kind] = sample->seconds[kind];
	}
	ready[PROFILE_ADDED] += sample->added_queued_seconds;
	end -= sum_of(work);
	add_claims(wall, leaf, ready, end,
		   strength * (!leaf->only_waits && !ready[PROFILE_SPIN] ? QUEUED_STRENGTH : 1));
	add_claims(wall, leaf, asleep, end - sum_of(ready),
		   strength * strength_of_call(leaf->system_call));
	if (sum_of(work) <= 0)
		return;
	add_work(wall, leaf, work, reserve(wall, sample, sum_of(work)));
	/* One that comes and goes within a span can't speak for the rest of it. */
	if (end - thread->first_end >= wall->span_seconds)
		wall->strengths[span_of(wall, end)] =
			fmax(wall->strengths[span_of(wall, end)], strength);
}

void wall_time_coarsen(struct wall_time *wall)
{
	for (int span = 1; span < PROFILE_SPANS; span++) {
		const struct map_slot *slot;

		for (size_t cursor = 0; (slot = map_next(&wall->claims[span], &cursor));) {
			const struct claim *part = slot->value;
			struct claim *sum = claim_of(&wall->claims[span / 2], part->leaf);

			for (int kind = 0; kind < PROFILE_KIND_COUNT; kind++)
				sum->seconds[kind] += part->seconds[kind];
			sum->weight += part->weight;
		}
		map_clear(&wall->claims[span], free);
		wall->worked_seconds[span / 2] += wall->worked_seconds[span];
		wall->worked_seconds[span] = 0;
		wall->strengths[span / 2] = fmax(wall->strengths[span / 2], wall->strengths[span]);
		wall->strengths[span] = 0;
	}
	wall->span_seconds *= 2;
}

static int compare_eagerness(const void *first, const void *second)
{
	const struct claim *a = *(struct claim *const *)first;
	const struct claim *b = *(struct claim *const *)second;
	double order = b->weight * sum_of(a->seconds) - a->weight * sum_of(b->seconds);

	return (order > 0) - (order < 0);
}

static bool is_bystander(const struct claim *claim, double span_seconds, double strength)
{
	double length = sum_of(claim->seconds);

	return claim->seconds[PROFILE_WAIT] >= WHOLE_SPAN * span_seconds &&
	       claim->weight < BYSTANDER_STRENGTH * strength * length;
}

/* By weight, but none gets more than its own length. Those that would are served first, so that
 * what they leave goes to the rest. */
static void share_idle(const struct wall_time *wall, int span, double span_seconds,
		       double idle_seconds)
{
	const struct map *by_leaf = &wall->claims[span];
	struct claim **claims = memory_alloc(by_leaf->count, sizeof(struct claim *));
	const struct map_slot *slot;
	size_t count = 0;
	double weight = 0;

	for (size_t cursor = 0; (slot = map_next(by_leaf, &cursor));)
		if (((struct claim *)slot->value)->weight > 0 &&
		    !is_bystander(slot->value, span_seconds, wall->strengths[span]))
			claims[count++] = slot->value;
	qsort(claims, count, sizeof(struct claim *), compare_eagerness);
	/* Each weight becomes its share of those from it on. */
	for (size_t i = count; i--;) {
		weight += claims[i]->weight;
		claims[i]->weight /= weight;
	}
	for (size_t i = 0; i < count; i++) {
		double length = sum_of(claims[i]->seconds);
		double given = fmin(length, idle_seconds * claims[i]->weight);

		for (int kind = 0; kind < PROFILE_KIND_COUNT; kind++)
			claims[i]->leaf->time.seconds[kind] +=
				claims[i]->seconds[kind] * given / length;
		idle_seconds -= given;
	}
	free(claims);
}

static unsigned crowd_of(const struct wall_time *wall)
{
	unsigned crowd = 1;
	double work = 0;
	double work_above = 0;

	for (size_t i = 0; i < wall->crowd_limit; i++)
		work += wall->seconds_by_crowd[i] * (double)(i + 1);
	for (size_t n = wall->crowd_limit; n && work_above < CROWD_WORK_SHARE * work; n--) {
		work_above += wall->seconds_by_crowd[n - 1] * (double)n;
		crowd = n;
	}
	return crowd;
}

unsigned wall_time_finish(struct wall_time *wall, double end_seconds)
{
	double excess_seconds = 0;

	settle_before(wall, wall->first_open_slot + WALL_TIME_SLOTS);
	while (wall->span_seconds < IDLE_SPAN_SECONDS)
		wall_time_coarsen(wall);
	/* Work that was put off can overfill a span; it was done in an earlier one. */
	for (int span = PROFILE_SPANS; span--;) {
		double span_seconds =
			overlap(0, end_seconds - wall->start_seconds, span, wall->span_seconds);
		double idle_seconds = span_seconds - wall->worked_seconds[span] - excess_seconds;

		share_idle(wall, span, span_seconds, fmax(0, idle_seconds));
		excess_seconds = fmax(0, -idle_seconds);
	}
	return crowd_of(wall);
}

void wall_time_clear(struct wall_time *wall)
{
	for (int span = 0; span < PROFILE_SPANS; span++)
		map_clear(&wall->claims[span], free);
	map_clear(&wall->workers, free);
	free(wall->pending);
	free(wall->seconds_by_crowd);
}

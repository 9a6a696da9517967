#include "usage/translate/trace/trigger.h"

#include <sys/param.h>
#include <time.h>

#include "base/memory.h"
#include "usage/translate/kernel.h"
#include "usage/translate/trace/helper.h"

#define MILLISECOND_NS UINT64_C(1000000)

/* A sample earns credit towards the next trace: this much in code that has none, and less and less
 * in code that has some. */
#define FULL_CREDIT 4096
static const uint16_t credits[] = { FULL_CREDIT,      FULL_CREDIT / 6,	 FULL_CREDIT / 32,
				    FULL_CREDIT / 48, FULL_CREDIT / 100, FULL_CREDIT / 110,
				    FULL_CREDIT / 120 };
#define FIRST_SAMPLES 2 /* of each place */
#define FIRST_SAMPLES_DISCOUNT 8
#define STARTING_SAMPLES 32
#define FEWEST_SAMPLES 3
#define HOT_ONE_IN 128 /* of all samples so far */

/* The length of a run is unknown, so its allowance grows each time that the samples double. That
 * leaves traces for a phase that starts late. */
#define FIRST_DOUBLING_SAMPLES 64
#define FIRST_TRACES 6
#define TRACES_A_DOUBLING 4
#define FIRST_CPU_NS (100 * MILLISECOND_NS)
#define CPU_A_DOUBLING_NS (40 * MILLISECOND_NS)
#define FIRST_PAUSE_NS (135 * MILLISECOND_NS)
#define PAUSE_A_DOUBLING_NS (45 * MILLISECOND_NS)
#define MOST_PAUSE_NS (450 * MILLISECOND_NS)

#define RECENT_SAMPLES 64

static const void *recent_threads[RECENT_SAMPLES];
static unsigned recent_count;

static uint64_t now_ns(void)
{
	struct timespec now = { 0 };

	kernel(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000 * MILLISECOND_NS + (uint64_t)now.tv_nsec;
}

static unsigned count_busy_threads(void)
{
	unsigned count = 0;

	for (size_t i = 0; i < RECENT_SAMPLES; i++) {
		size_t first = 0;

		while (first < i && recent_threads[first] != recent_threads[i])
			first++;
		count += first == i && recent_threads[i];
	}
	return count;
}

/* On a busy machine a pause is mostly a wait for the CPU, and one try could use up the time. */
static bool is_allowed(const struct trace_store *store)
{
	unsigned doublings = 63 - __builtin_clzll(1 + store->samples / FIRST_DOUBLING_SAMPLES);
	uint64_t pause_ns = MIN(FIRST_PAUSE_NS + doublings * PAUSE_A_DOUBLING_NS, MOST_PAUSE_NS);

	return store->trace_count < FIRST_TRACES + doublings * TRACES_A_DOUBLING &&
	       store->trace_count < TRACE_STORE_TRACES &&
	       store->cpu_ns < FIRST_CPU_NS + doublings * CPU_A_DOUBLING_NS &&
	       (store->paused_ns < pause_ns || !store->trace_count);
}

static bool is_due(struct trace_store *store, uint64_t pc)
{
	struct trace_place *place = &store->places[trace_place_of(pc)];
	uint64_t samples = __atomic_add_fetch(&store->samples, 1, __ATOMIC_RELAXED);
	uint64_t price = (FEWEST_SAMPLES + samples / HOT_ONE_IN) * FULL_CREDIT;
	size_t traces = place->traces;
	uint64_t earned = traces < ARRAY_LENGTH(credits) ? credits[traces] : 0, credit;

	/* Most of the code that starts a program is met once or twice, and is not worth a trace.
	 * But so is each part of a large hot body of code. */
	if (__atomic_add_fetch(&place->samples, 1, __ATOMIC_RELAXED) <= FIRST_SAMPLES)
		earned = samples < STARTING_SAMPLES ? 0 : earned / FIRST_SAMPLES_DISCOUNT;
	credit = __atomic_add_fetch(&store->credit, earned, __ATOMIC_RELAXED);
	/* Credit that was saved up meanwhile goes to code that has no trace, while there is any. */
	return earned && credit >= price &&
	       (!traces || credit - earned < price || credit >= 2 * price) && is_allowed(store);
}

/* One thread at a time, so that it can watch the others at work. A turn lapses by itself, because
 * its process may be killed. */
static bool take_turn(struct trace_store *store, uint64_t now)
{
	uint64_t until = store->busy_until_ns;

	return until <= now &&
	       __atomic_compare_exchange_n(&store->busy_until_ns, &until,
					   now + HELPER_LIMIT_SECONDS * 1000 * MILLISECOND_NS,
					   false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);
}

uint64_t trace_offer(struct trace_store *store, const struct trace_thread *thread)
{
	uint64_t start, paused;

	recent_threads[__atomic_fetch_add(&recent_count, 1, __ATOMIC_RELAXED) % RECENT_SAMPLES] =
		thread->identity;
	if (!is_due(store, thread->pc))
		return 0;
	start = now_ns();
	if (!take_turn(store, start))
		return 0;
	helper_trace(store, thread, count_busy_threads());
	paused = now_ns() - start;
	store->paused_ns += paused;
	store->credit = 0;
	__atomic_store_n(&store->busy_until_ns, 0, __ATOMIC_RELEASE);
	return paused;
}

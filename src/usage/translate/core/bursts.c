#include "usage/translate/core/bursts.h"

#include "usage/translate/core/dispatch.h"
#include "usage/translate/core/marker.h"
#include "usage/translate/core/runtime.h"
#include "usage/translate/core/traffic.h"

/* Time is in ticks: points of the sampler's grid at which some thread was at work. */
#define COLD_START_TICKS 24
#define MEASURING_TICKS 72 /* to span a time step of a solver, or a panel of a matrix product */
#define WARMING_TICKS 80   /* at most, for each USUAL_CACHE_BYTES of the last cache */
#define USUAL_CACHE_BYTES (32U << 20)
#define SETTLED_TICKS 2
#define IDLE_TICKS 10

/* The caches are warm once this few of a tick's outcomes depend on what came before the burst. */
#define FEW_GUESSES 8
#define FILLS_PER_GUESS 50

/* Bursts take one tick in this many. Code that has never been measured may have more. */
#define ROUTINE_SHARE 20
#define NOVEL_SHARE 14
#define NOVEL_ALLOWANCE_TICKS 110
#define NOVEL_SAMPLES 4

/* Start-up can use all of that, and code that goes on for this long may be the hottest. */
#define LASTING_SHARE 5
#define LASTING_SAMPLES 24

/* A program's first work is measured from cold caches, which is true to life and gives a short
 * program all its traffic. A build's hundreds of short processes could not all afford that. */
#define COLD_STARTS 8

static struct {
	struct runtime_lock lock;
	enum burst_phase phase;
	uint64_t grid_time;
	uint64_t ticks;
	uint64_t burst_ticks;
	unsigned phase_ticks;
	unsigned settled_ticks;
	unsigned idle_ticks;
	unsigned novelty;
} bursts;

static bool are_on(void)
{
	return runtime.settings.models_in_bursts;
}

static void enter_phase(enum burst_phase phase)
{
	bursts.phase_ticks = bursts.settled_ticks = bursts.idle_ticks = bursts.novelty = 0;
	__atomic_store_n(&bursts.phase, phase, __ATOMIC_RELAXED);
}

void bursts_begin(void)
{
	if (are_on() && __sync_fetch_and_add(&runtime.session->cold_starts, 1) < COLD_STARTS)
		enter_phase(BURST_MEASURING);
}

void bursts_after_fork(void)
{
	bursts.lock = (struct runtime_lock){ LOCK_FREE };
}

static bool is_due(uint32_t site)
{
	if (site && !runtime.image->bursts[site].measured_runs)
		bursts.novelty++;
	else if (site && bursts.novelty)
		bursts.novelty--;
	if (bursts.novelty >= NOVEL_SAMPLES &&
	    bursts.burst_ticks < NOVEL_ALLOWANCE_TICKS + bursts.ticks / NOVEL_SHARE)
		return true;
	if (bursts.novelty >= LASTING_SAMPLES && bursts.burst_ticks < bursts.ticks / LASTING_SHARE)
		return true;
	return bursts.burst_ticks < bursts.ticks / ROUTINE_SHARE;
}

static bool are_caches_warm(void)
{
	uint64_t cache_bytes = runtime.settings.caches[SESSION_CACHE_LEVELS - 1].size_bytes;
	struct traffic_warmth warmth = traffic_take_warmth();

	bursts.idle_ticks = warmth.records ? 0 : bursts.idle_ticks + 1;
	if (warmth.guesses > FEW_GUESSES + warmth.fills / FILLS_PER_GUESS)
		bursts.settled_ticks = 0;
	else if (warmth.records)
		bursts.settled_ticks++;
	return bursts.settled_ticks == SETTLED_TICKS || bursts.idle_ticks == IDLE_TICKS ||
	       bursts.phase_ticks >= WARMING_TICKS * ((cache_bytes - 1) / USUAL_CACHE_BYTES + 1);
}

static bool is_cold_start(void)
{
	return bursts.burst_ticks == bursts.ticks;
}

/* In a later burst the runtime's time is mostly the model's. Elsewhere it is that of translating.
 */
static bool counts_runtime(void)
{
	return bursts.phase != BURST_OFF && !is_cold_start();
}

static void advance(uint32_t site)
{
	bursts.ticks++;
	bursts.phase_ticks++;
	bursts.burst_ticks += bursts.phase != BURST_OFF;
	if (bursts.phase == BURST_OFF && is_due(site)) {
		traffic_age_caches();
		enter_phase(BURST_WARMING);
	} else if (bursts.phase == BURST_WARMING && are_caches_warm()) {
		enter_phase(BURST_MEASURING);
	} else if (bursts.phase == BURST_MEASURING &&
		   bursts.phase_ticks >= (is_cold_start() ? COLD_START_TICKS : MEASURING_TICKS)) {
		enter_phase(BURST_OFF);
	}
}

void bursts_tick(uint64_t grid_time, bool is_in_runtime, uint32_t site)
{
	if (!are_on() || grid_time <= __atomic_load_n(&bursts.grid_time, __ATOMIC_RELAXED) ||
	    !lock_try(&bursts.lock))
		return;
	if (grid_time > bursts.grid_time && (!is_in_runtime || counts_runtime())) {
		__atomic_store_n(&bursts.grid_time, grid_time, __ATOMIC_RELAXED);
		advance(site);
	}
	lock_release(&bursts.lock);
}

bool bursts_have_moved_on(const struct runtime_thread *thread)
{
	return thread->entry->burst_phase != __atomic_load_n(&bursts.phase, __ATOMIC_RELAXED);
}

/* A sum loses the thread's counter as the thread enters its phase, and gains it as it leaves.
 * hwassay does the latter for a thread that dies in between. */
static void move_thread(struct runtime_thread *thread, enum burst_phase phase)
{
	enum burst_phase before = thread->entry->burst_phase;
	int64_t modelled = (before != BURST_OFF) - (phase != BURST_OFF);
	int64_t measured = (before == BURST_MEASURING) - (phase == BURST_MEASURING);
	const uint64_t *counters = thread_counters(thread);
	uint32_t count = __atomic_load_n(&runtime.image->site_count, __ATOMIC_ACQUIRE);

	if (phase == before)
		return;
	traffic_drain(thread);
	marker_catch_up(thread);
	lock_take(&bursts.lock);
	for (uint32_t site = 1; site < count; site++) {
		if (!counters[site])
			continue;
		runtime.image->bursts[site].modelled_runs += modelled * counters[site];
		runtime.image->bursts[site].measured_runs += measured * counters[site];
	}
	thread->entry->burst_phase = phase;
	lock_release(&bursts.lock);
	traffic_prepare(thread);
}

void bursts_follow(struct runtime_thread *thread)
{
	enum burst_phase phase = __atomic_load_n(&bursts.phase, __ATOMIC_RELAXED);

	if (!are_on())
		return;
	move_thread(thread, phase);
	dispatch_switch_variant(thread, phase == BURST_OFF ? VARIANT_COUNTING : VARIANT_MODELLING);
}

void bursts_leave(struct runtime_thread *thread)
{
	move_thread(thread, BURST_OFF);
}

/* No other thread is then halfway through its sites. */
void bursts_end_process(void)
{
	lock_take(&bursts.lock);
}

#include "usage/translate/core/traffic.h"

#include "usage/translate/core/runtime.h"
#include "usage/translate/x86/line_hash.h"

/* A sparse sample is drained in short batches, or threads would meet in the L3 too coarsely. */
#define SPARSE_RECORDS 512

struct last_cache {
	struct runtime_lock lock;
	struct cache_model whole;
	struct cache_model half; /* shows whether the answer hangs on having all of it */
};

struct drain {
	struct runtime_thread *thread;
	struct last_cache *last; /* locked from its first use */
	uint32_t site;
	uint64_t lines[TRAFFIC_COUNT]; /* not yet charged to that site */
	unsigned charged;	       /* a bit for each of those that may not be 0 */
	struct traffic_warmth warmth;
};

static struct last_cache last_caches[SESSION_MAX_LAST_CACHES];
static struct traffic_warmth warmth;

static bool allocate(struct cache_model *cache, struct session_cache_shape shape,
		     uint32_t sample_rate)
{
	if (!cache->lines)
		cache->lines = kernel_pages(cache_plan(cache, &shape, sample_rate));
	if (!cache->lines)
		runtime_refuse("left no memory for the cache model");
	return cache->lines;
}

bool traffic_is_charged(const struct runtime_thread *thread)
{
	return !runtime.settings.models_in_bursts || thread->entry->burst_phase == BURST_MEASURING;
}

void traffic_prepare(struct runtime_thread *thread)
{
	uint32_t rate = traffic_is_charged(thread) ? runtime.settings.sample_rate :
						     runtime.settings.last_sample_rate;

	thread->cpu.sample_mask = rate - 1;
	thread->cpu.record_limit =
		(rate >= SPARSE_SAMPLE_RATE ? SPARSE_RECORDS : THREAD_MAX_RECORDS) * RECORD_BYTES;
}

static struct last_cache *lock_last_cache(struct drain *drain)
{
	struct session_cache_shape shape = runtime.settings.caches[2];
	struct last_cache *last = drain->last;
	unsigned cpu = 0;

	if (last)
		return last->half.lines ? last : NULL;
	if (runtime.settings.last_cache_count > 1)
		kernel(SYS_getcpu, &cpu);
	last = drain->last =
		&last_caches[runtime.settings.last_cache_of_cpu[cpu % SESSION_MAX_CPUS]];
	lock_take(&last->lock);
	if (!allocate(&last->whole, shape, runtime.settings.last_sample_rate))
		return NULL;
	shape.size_bytes /= 2;
	return allocate(&last->half, shape, runtime.settings.last_sample_rate) ? last : NULL;
}

static void charge(struct drain *drain, enum quantity quantity, unsigned lines)
{
	drain->lines[quantity - QUANTITY_FIRST_TRAFFIC] += lines;
	drain->charged |= 1U << (quantity - QUANTITY_FIRST_TRAFFIC);
}

static uint64_t bytes_per_line(enum quantity quantity)
{
	return (uint64_t)CACHE_LINE_BYTES * (quantity <= QUANTITY_L3_BYTES ?
						     runtime.settings.sample_rate :
						     runtime.settings.last_sample_rate);
}

static void settle_charges(struct drain *drain)
{
	for (; drain->charged; drain->charged &= drain->charged - 1) {
		size_t i = __builtin_ctz(drain->charged);
		uint64_t bytes = drain->lines[i] * bytes_per_line(QUANTITY_FIRST_TRAFFIC + i);

		drain->lines[i] = 0;
		if (!bytes || !traffic_is_charged(drain->thread))
			continue;
		__atomic_add_fetch(&runtime.image->traffic[drain->site][i], bytes,
				   __ATOMIC_RELAXED);
		drain->thread->totals.of[QUANTITY_FIRST_TRAFFIC + i] += bytes;
	}
}

static unsigned transfers(unsigned events)
{
	return !!(events & CACHE_FILLED) + !!(events & CACHE_DIRTIED);
}

/* Passes the events of one level on to the next. A write-back that misses reads nothing. */
static unsigned pass_down(const struct cache_model *cache, uint64_t line, unsigned events)
{
	return cache_touch(cache, line, events & CACHE_DIRTIED) & events;
}

/* NULL if the last cache doesn't follow this line. */
static struct last_cache *last_cache_of(struct drain *drain, uint64_t line)
{
	return cache_line_hash(line) & (runtime.settings.last_sample_rate - 1) ?
		       NULL :
		       lock_last_cache(drain);
}

static void stream_line(struct drain *drain, uint64_t line)
{
	struct last_cache *last = last_cache_of(drain, line);

	if (runtime.settings.models_l1)
		cache_evict(&drain->thread->private_caches[0], line);
	cache_evict(&drain->thread->private_caches[1], line);
	if (last) {
		cache_evict(&last->whole, line);
		cache_evict(&last->half, line);
	}
}

/* Returns the events that reach the last cache. */
static unsigned access_private_caches(struct drain *drain, uint64_t line, unsigned events)
{
	const struct cache_model *caches = drain->thread->private_caches;

	if (runtime.settings.models_l1) {
		events = pass_down(&caches[0], line, events);
		if (!events)
			return 0;
		charge(drain, QUANTITY_L2_BYTES, transfers(events));
	}
	events = pass_down(&caches[1], line, events);
	charge(drain, QUANTITY_L3_BYTES, transfers(events));
	return events;
}

static void access_line(struct drain *drain, uint64_t line, unsigned access)
{
	unsigned events = CACHE_FILLED | (access & ACCESS_STORE ? CACHE_DIRTIED : 0);
	struct last_cache *last;
	unsigned outcome;

	if (access & ACCESS_STREAM) {
		stream_line(drain, line);
		return;
	}
	/* Only the last cache is large enough to need warming, and it needs far fewer lines. */
	if (traffic_is_charged(drain->thread))
		events = access_private_caches(drain, line, events);
	if (!events || !(last = last_cache_of(drain, line)))
		return;
	charge(drain, QUANTITY_DRAM_WITH_HALF_L3, transfers(pass_down(&last->half, line, events)));
	outcome = cache_touch(&last->whole, line, events & CACHE_DIRTIED);
	drain->warmth.fills += !!(outcome & CACHE_FILLED);
	drain->warmth.guesses += !!(outcome & CACHE_GUESSED);
	events &= outcome;
	charge(drain, access & ACCESS_LOAD ? QUANTITY_DRAM_LOADS : QUANTITY_DRAM_ALLOCATES,
	       !!(events & CACHE_FILLED));
	charge(drain, QUANTITY_DRAM_WRITE_BACKS, !!(events & CACHE_DIRTIED));
}

static void access_if_sampled(struct drain *drain, uint64_t line, unsigned access)
{
	if (!(cache_line_hash(line) & drain->thread->cpu.sample_mask))
		access_line(drain, line, access);
}

static uint64_t lines_spanned(uint64_t address, uint64_t size_bytes)
{
	uint64_t end = address % CACHE_LINE_BYTES + size_bytes;

	return size_bytes ? (end + CACHE_LINE_BYTES - 1) / CACHE_LINE_BYTES : 0;
}

static void access_string(struct drain *drain, const struct access_record *record)
{
	uint64_t size_bytes = record->count * record->request.detail;
	uint64_t lines = lines_spanned(record->address, size_bytes);
	uint64_t source_lines = record->request.kind == REQUEST_COPY ?
					lines_spanned(record->detail, size_bytes) :
					0;

	for (uint64_t i = 0; i < lines || i < source_lines; i++) {
		if (i < source_lines)
			access_if_sampled(drain, (record->detail >> CACHE_LINE_SHIFT) + i,
					  ACCESS_LOAD);
		if (i < lines)
			access_if_sampled(drain, (record->address >> CACHE_LINE_SHIFT) + i,
					  record->request.access);
	}
}

static void access_tile(struct drain *drain, const struct access_record *record)
{
	const struct cpu_tile_config *tiles = &drain->thread->cpu.tiles;
	unsigned tile = record->request.detail;

	for (unsigned row = 0; row < tiles->rows[tile]; row++) {
		uint64_t address = record->address + row * record->detail;

		for (uint64_t i = 0; i < lines_spanned(address, tiles->row_bytes[tile]); i++)
			access_if_sampled(drain, (address >> CACHE_LINE_SHIFT) + i,
					  record->request.access);
	}
}

static void apply_record(struct drain *drain, const struct access_record *record)
{
	const struct gate_request *request = &record->request;

	if (drain->charged && drain->site != request->operand)
		settle_charges(drain);
	drain->site = request->operand;
	if (request->kind == REQUEST_ACCESS ||
	    (request->kind == REQUEST_LANE && record->detail >> request->detail & 1))
		access_line(drain, record->address >> CACHE_LINE_SHIFT, request->access);
	else if (request->kind == REQUEST_TILE)
		access_tile(drain, record);
	else if (request->kind != REQUEST_LANE)
		access_string(drain, record);
}

/* Only the thread itself may rewind its records, so those already applied are remembered. */
static void apply_records(struct runtime_thread *thread, bool rewind)
{
	const struct session_cache_shape *shapes = runtime.settings.caches;
	struct drain drain = { .thread = thread };
	uint32_t rate = runtime.settings.sample_rate;
	size_t count;

	lock_take(&thread->drain_lock);
	count = __atomic_load_n(&thread->cpu.record_bytes, __ATOMIC_ACQUIRE) / RECORD_BYTES;
	if ((!runtime.settings.models_l1 ||
	     allocate(&thread->private_caches[0], shapes[0], rate)) &&
	    allocate(&thread->private_caches[1], shapes[1], rate))
		for (size_t i = thread->applied_records; i < count; i++)
			apply_record(&drain, &thread->records[i]);
	settle_charges(&drain);
	__atomic_add_fetch(&warmth.records, count, __ATOMIC_RELAXED);
	__atomic_add_fetch(&warmth.fills, drain.warmth.fills, __ATOMIC_RELAXED);
	__atomic_add_fetch(&warmth.guesses, drain.warmth.guesses, __ATOMIC_RELAXED);
	if (drain.last)
		lock_release(&drain.last->lock);
	thread->applied_records = rewind ? 0 : count;
	if (rewind)
		thread->cpu.record_bytes = 0;
	lock_release(&thread->drain_lock);
}

void traffic_drain(struct runtime_thread *thread)
{
	if (thread->cpu.record_bytes)
		apply_records(thread, true);
}

void traffic_drain_others(const struct runtime_thread *self)
{
	struct runtime_thread *thread = __atomic_load_n(&thread_list, __ATOMIC_ACQUIRE);

	for (; thread; thread = thread->next)
		if (thread != self && thread->cpu.record_bytes)
			apply_records(thread, false);
}

void traffic_shorten_string(struct runtime_thread *thread, uint64_t remaining)
{
	struct access_record *record;

	if (!thread->cpu.record_bytes)
		return;
	record = &thread->records[thread->cpu.record_bytes / RECORD_BYTES - 1];
	if ((record->request.kind == REQUEST_STRING || record->request.kind == REQUEST_COPY) &&
	    record->count >= remaining)
		record->count -= remaining;
}

void traffic_age_caches(void)
{
	for (size_t i = 0; i < runtime.settings.last_cache_count; i++) {
		lock_take(&last_caches[i].lock);
		cache_age(&last_caches[i].whole);
		lock_release(&last_caches[i].lock);
	}
	traffic_take_warmth();
}

struct traffic_warmth traffic_take_warmth(void)
{
	return (struct traffic_warmth){ __atomic_exchange_n(&warmth.records, 0, __ATOMIC_RELAXED),
					__atomic_exchange_n(&warmth.fills, 0, __ATOMIC_RELAXED),
					__atomic_exchange_n(&warmth.guesses, 0, __ATOMIC_RELAXED) };
}

void traffic_after_fork(void)
{
	for (size_t i = 0; i < runtime.settings.last_cache_count; i++)
		last_caches[i].lock = (struct runtime_lock){ LOCK_FREE };
}

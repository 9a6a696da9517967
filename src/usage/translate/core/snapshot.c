#include "usage/translate/core/snapshot.h"

#include <fcntl.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>

#include "base/hash.h"
#include "usage/translate/core/code_cache.h"
#include "usage/translate/core/runtime.h"
#include "usage/translate/core/sites.h"
#include "usage/translate/core/zone.h"
#include "usage/translate/x86/lookup.h"

#define MOST_REGIONS 256
#define BUDGET_BYTES (512UL << 20) /* for all snapshots of a session */
#define NANOSECONDS 1000000000ULL

/* A file that changes twice within one tick of its file system keeps its times. */
#define SETTLING_SECONDS 3

/* A snapshot is replaced by one with this part more code. */
#define WORTHY_GROWTH 16

/* Addresses are kept as zone_swap() gives them. */
struct kept_region {
	uint64_t start;
	uint64_t size_bytes;
	uint64_t offset;
	uint64_t stamp;
	uint16_t object;
};

struct region_list {
	size_t count;
	struct kept_region all[MOST_REGIONS];
};

static struct region_list dormant;
static uint64_t key;	     /* 0 if this process neither takes nor leaves a snapshot */
static uint32_t mapped_slot; /* plus one */

/* Of the snapshot that is being made. */
static struct region_list kept;
static bool can_keep;

static struct snapshot_shelf *shelf(void)
{
	return &runtime.session->snapshots;
}

static uint8_t *starts(void)
{
	return &shelf()->starts[key % SNAPSHOT_START_COUNTERS];
}

bool snapshot_needs_zone(void)
{
	return shelf()->is_open && runtime.image_index != RUNTIME_NO_IMAGE &&
	       runtime.session->images[runtime.image_index].number > 1;
}

/* Unlike the time of modification, that of the last change can't be set back. */
uint64_t snapshot_stamp(int fd)
{
	struct stat status = { 0 };
	struct timespec now = { 0 };

	if (!zone.size_bytes || kernel(SYS_fstat, fd, &status) < 0 || !status.st_nlink)
		return 0;
	kernel(SYS_clock_gettime, CLOCK_REALTIME, &now);
	if (now.tv_sec - status.st_ctim.tv_sec < SETTLING_SECONDS)
		return 0;
	return status.st_ctim.tv_sec * NANOSECONDS + status.st_ctim.tv_nsec + 1;
}

static bool is_portable(const struct code_region *region)
{
	return region->stamp && (region->end <= UINT32_MAX ||
				 (zone_holds(region->start) && zone_holds(region->end - 1)));
}

static bool brings_back(const struct code_region *region, const struct kept_region *old)
{
	uint64_t start = zone_swap(old->start);

	return region->object == old->object && region->stamp == old->stamp &&
	       region->start <= start && start + old->size_bytes <= region->end &&
	       region->offset + (start - region->start) == old->offset;
}

void snapshot_note_region(const struct code_region *region)
{
	const struct code_region mapped = *region;

	for (size_t i = dormant.count; mapped.executable && i-- > 0;) {
		struct kept_region old = dormant.all[i];
		uint64_t start = zone_swap(old.start);
		uint64_t end = start + old.size_bytes;

		if (mapped.start >= end || mapped.end <= start)
			continue;
		dormant.all[i] = dormant.all[--dormant.count];
		if (brings_back(&mapped, &old))
			regions_adopt(start, end);
		else
			code_cache_discard(start, end, 0);
	}
}

void snapshot_forget(void)
{
	dormant.count = 0;
}

static void transfer_rest(struct transfer *transfer, struct region_list *regions)
{
	TRANSFER(transfer, regions->count);
	transfer_bytes(transfer, regions->all, regions->count * sizeof(*regions->all));
	code_cache_transfer(transfer);
	sites_transfer(transfer);
}

static uint64_t part_of(const struct snapshot_slot *slot)
{
	return (slot - shelf()->slots) * SNAPSHOT_PART_BYTES;
}

/* hwassay lets go for the image when that ends. */
static bool hold(struct snapshot_slot *slot, int image_index)
{
	uint32_t state = slot->state;

	do {
		if (state < SNAPSHOT_READY)
			return false;
	} while (!__atomic_compare_exchange_n(&slot->state, &state, state + 1, false,
					      __ATOMIC_ACQUIRE, __ATOMIC_RELAXED));
	mapped_slot = slot - shelf()->slots + 1;
	if (image_index != RUNTIME_NO_IMAGE)
		runtime.session->images[image_index].snapshot = mapped_slot;
	return true;
}

void snapshot_share(int image_index)
{
	if (mapped_slot)
		hold(&shelf()->slots[mapped_slot - 1], image_index);
}

static void count_start(uint64_t entry)
{
	const struct code_region *region = regions_find_code(entry);
	uint64_t words[2];

	/* Code in the zone would reach fixed addresses relative to itself if it lay near them. */
	if (!region || !is_portable(region) || zone.start < 2ULL * UINT32_MAX)
		return;
	words[0] = region->stamp;
	words[1] = runtime.image->objects[region->object].identity.inode;
	key = hash_bytes(hash_words(HASH_START, words, sizeof(words)), runtime.executable, strlen(runtime.executable)) ?:
		      1;
	*starts() += *starts() < 2;
}

bool snapshot_begin(uint64_t entry)
{
	struct transfer transfer = { .fd = -1 };
	struct snapshot_slot *slot;
	uint64_t tables = 0;
	bool has_tables;

	count_start(entry);
	slot = key ? snapshot_best(shelf(), key) : NULL;
	if (slot && hold(slot, runtime.image_index)) {
		transfer = (struct transfer){ runtime_open_file(&shelf()->file, O_RDONLY),
					      part_of(slot) };
		TRANSFER(&transfer, tables);
	}
	has_tables = lookup_map(tables);
	if (has_tables && tables == lookup_address()) {
		transfer_rest(&transfer, &dormant);
		if (transfer.has_failed)
			code_cache_flush();
		regions_visit(snapshot_note_region);
	}
	if (transfer.fd >= 0)
		kernel(SYS_close, transfer.fd);
	return has_tables;
}

static void keep_region(const struct code_region *region)
{
	if (!region->translated)
		return;
	if (region->entangled || kept.count == MOST_REGIONS)
		can_keep = false;
	else if (!is_portable(region))
		regions_discard(region->start);
	else
		kept.all[kept.count++] =
			(struct kept_region){ zone_swap(region->start), region->end - region->start,
					      region->offset, region->stamp, region->object };
}

static bool is_worth_keeping(void)
{
	const struct snapshot_slot *best = snapshot_best(shelf(), key);
	struct rlimit file_size = { 0 };
	uint64_t used_bytes = 0;

	if (*starts() < 2 || code_cache_generation || runtime.session->closed ||
	    (best &&
	     runtime.image->site_count <= best->site_count + best->site_count / WORTHY_GROWTH))
		return false;
	for (size_t i = 0; i < SNAPSHOT_SLOTS; i++) {
		if (shelf()->slots[i].key == key && shelf()->slots[i].state == SNAPSHOT_BUSY)
			return false;
		used_bytes += shelf()->slots[i].size_bytes;
	}
	kernel(SYS_getrlimit, RLIMIT_FSIZE, &file_size);
	return used_bytes < BUDGET_BYTES && file_size.rlim_cur == RLIM_INFINITY;
}

static struct snapshot_slot *take_free_slot(void)
{
	for (size_t i = 0; i < SNAPSHOT_SLOTS; i++)
		if (__sync_bool_compare_and_swap(&shelf()->slots[i].state, SNAPSHOT_FREE,
						 SNAPSHOT_BUSY))
			return &shelf()->slots[i];
	return NULL;
}

static void save(struct snapshot_slot *slot)
{
	struct transfer transfer = { runtime_open_file(&shelf()->file, O_WRONLY | O_CLOEXEC),
				     part_of(slot), .is_saving = true };
	uint64_t tables = lookup_address();

	slot->key = key;
	TRANSFER(&transfer, tables);
	transfer_rest(&transfer, &kept);
	kernel(SYS_close, transfer.fd);
	slot->site_count = runtime.image->site_count;
	slot->size_bytes = transfer.offset - part_of(slot);
	__atomic_store_n(&slot->state, transfer.has_failed ? SNAPSHOT_FREE : SNAPSHOT_READY,
			 __ATOMIC_RELEASE);
}

void snapshot_offer(void)
{
	struct snapshot_slot *slot;

	if (!key)
		return;
	lock_take(&runtime.lock);
	can_keep = is_worth_keeping();
	if (can_keep) {
		kept = dormant;
		regions_visit(keep_region);
	}
	slot = can_keep ? take_free_slot() : NULL;
	if (slot)
		save(slot);
	lock_release(&runtime.lock);
}

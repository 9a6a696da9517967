#include "usage/translate/slots.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/text.h"
#include "platform/host/task.h"

bool slots_are_running(const struct supervisor *supervisor, size_t index, bool (*lives)(pid_t))
{
	const struct session_image_entry *entry = &supervisor->session->images[index];

	if (entry->pid > 0 && entry->pid != entry->replaced_pid && lives(entry->pid))
		return true;
	for (size_t i = 0; i < supervisor->thread_capacity; i++) {
		struct session_thread_entry thread = supervisor->session->threads[i];

		if (thread.owner == index + 1 && thread.running &&
		    (thread.pid <= 0 || (thread.pid != entry->replaced_pid && lives(thread.pid))))
			return true;
	}
	return false;
}

static uint64_t namespace_of(pid_t pid)
{
	char *path = text_format("/proc/%d/ns/pid", pid);
	struct stat status = { 0 };

	stat(path, &status);
	free(path);
	return status.st_ino;
}

/* A process with no /proc can't tell its namespace, so any but hwassay's may be that. */
static bool is_in_namespace(pid_t pid, uint64_t wanted, uint64_t own)
{
	uint64_t found = namespace_of(pid);

	return found && (wanted ? found == wanted : found != own);
}

bool slots_are_running_abroad(const struct supervisor *supervisor, size_t index)
{
	const struct session_image_entry entry = supervisor->session->images[index];
	struct task_ids all;
	bool is_running = false;

	if (entry.pid == entry.replaced_pid)
		return false;
	all = task_list_processes();
	for (size_t i = 0; i < all.count && !is_running; i++)
		is_running = is_in_namespace(all.ids[i], entry.pid_namespace,
					     supervisor->session->pid_namespace) &&
			     task_own_id(all.ids[i]) == entry.pid && task_is_alive(all.ids[i]);
	free(all.ids);
	return is_running;
}

bool slots_are_in_use(const struct supervisor *supervisor, size_t index)
{
	return __atomic_load_n(&supervisor->session->images[index].state, __ATOMIC_ACQUIRE) ==
	       IMAGE_IN_USE;
}

/* Some sandboxes can't give shared pages back. There, whatever is read before it is written is
 * zeroed by hand. */
static void clear_thread(void *slot, size_t site_count)
{
	if (madvise(slot, THREAD_SLOT_BYTES, MADV_REMOVE) < 0)
		memset(slot, 0, THREAD_STATE_BYTES + site_count * sizeof(uint64_t));
}

static void clear_image(struct session_image *image, size_t site_count)
{
	if (madvise(image, sizeof(*image), MADV_REMOVE) == 0)
		return;
	memset(image, 0, offsetof(struct session_image, copies));
	memset(image->traffic, 0, site_count * sizeof(*image->traffic));
	memset(image->bursts, 0, site_count * sizeof(*image->bursts));
	memset(&image->samples, 0, offsetof(struct sample_ring, bytes));
}

/* A snapshot goes once there is a better one and no process maps it. */
static void release_snapshot(const struct supervisor *supervisor, uint32_t number)
{
	struct snapshot_shelf *shelf = &supervisor->session->snapshots;

	if (number && number <= SNAPSHOT_SLOTS)
		__atomic_sub_fetch(&shelf->slots[number - 1].state, 1, __ATOMIC_RELEASE);
	for (size_t i = 0; i < SNAPSHOT_SLOTS; i++) {
		struct snapshot_slot *slot = &shelf->slots[i];

		if (slot->state != SNAPSHOT_READY || snapshot_best(shelf, slot->key) == slot ||
		    !__sync_bool_compare_and_swap(&slot->state, SNAPSHOT_READY, SNAPSHOT_BUSY))
			continue;
		slot->key = 0;
		if (fallocate(supervisor->snapshots_fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
			      i * SNAPSHOT_PART_BYTES, SNAPSHOT_PART_BYTES) == 0)
			slot->size_bytes = 0;
		__atomic_store_n(&slot->state, SNAPSHOT_FREE, __ATOMIC_RELEASE);
	}
}

void slots_free(const struct supervisor *supervisor, size_t index)
{
	struct session *session = supervisor->session;
	struct session_image *image = session_image(session, index);
	uint32_t site_count = image->site_count;

	if (site_count > IMAGE_MAX_SITES)
		site_count = IMAGE_MAX_SITES;
	for (size_t i = 0; i < supervisor->thread_capacity; i++) {
		if (session->threads[i].owner != index + 1)
			continue;
		clear_thread(session_thread(session, supervisor->image_capacity, i), site_count);
		session->threads[i].running = false;
		session->threads[i].pid = 0;
		session->threads[i].burst_phase = BURST_OFF;
		__atomic_store_n(&session->threads[i].owner, 0, __ATOMIC_RELEASE);
	}
	clear_image(image, site_count);
	release_snapshot(supervisor, session->images[index].snapshot);
	session->images[index] = (struct session_image_entry){ .state = IMAGE_RESERVED };
	__atomic_store_n(&session->images[index].state, IMAGE_FREE, __ATOMIC_RELEASE);
}

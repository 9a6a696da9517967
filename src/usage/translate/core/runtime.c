#include "usage/translate/core/runtime.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>

#define PATIENCE_MILLISECONDS 5000

/* Below where libraries go, so that it doesn't part them from the code cache, and inside what
 * ThreadSanitizer leaves to the program. */
#define SESSION_ADDRESS 0x7e8000000000

struct runtime runtime;

static long map_segment(int segment)
{
	long address = kernel(SYS_shmat, segment, SESSION_ADDRESS, 0);

	return kernel_failed(address) ? kernel(SYS_shmat, segment, 0, 0) : address;
}

static long map_file(int fd)
{
	long address = kernel(SYS_mmap, SESSION_ADDRESS, kernel(SYS_lseek, fd, 0, SEEK_END),
			      PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	kernel(SYS_close, fd);
	return address;
}

/* It looks first, since hwassay may have been killed, and another process have its number. */
int runtime_open_file(const struct shared_memory *memory, int flags)
{
	struct stat status = { 0 };

	if (kernel(SYS_stat, memory->path, &status) < 0 || status.st_ino != memory->inode ||
	    status.st_nlink)
		return -ENOENT;
	return kernel(SYS_open, memory->path, flags);
}

int runtime_attach(int segment, int memory_fd)
{
	long address = segment == SHARED_MEMORY_NONE ? map_file(memory_fd) : map_segment(segment);
	struct session *session;

	if (kernel_failed(address))
		return address;
	session = (struct session *)address;
	if (session->magic != SESSION_MAGIC)
		return -EPROTO;
	runtime.session = session;
	runtime.settings = session->settings;
	runtime.image_capacity = session->image_capacity;
	runtime.thread_capacity = session->thread_capacity;
	kernel(SYS_madvise, session,
	       session_size_bytes(runtime.image_capacity, runtime.thread_capacity), MADV_DONTDUMP);
	return 0;
}

/* hwassay frees the slots of ended processes a little after they end. */
static bool wait_for_slots(int waited_milliseconds, const char *what, unsigned capacity)
{
	if (waited_milliseconds == PATIENCE_MILLISECONDS) {
		runtime_refuse("has more than %u %s at once", capacity, what);
		runtime.session->closed = true;
	}
	if (runtime.session->closed)
		return false;
	kernel(SYS_nanosleep, &(struct timespec){ .tv_nsec = 1000000 });
	return true;
}

struct session_image *runtime_take_image(int *index)
{
	struct session *session = runtime.session;
	int waited = 0;

	do {
		for (*index = 0; *index < (int)runtime.image_capacity; ++*index) {
			struct session_image_entry *entry = &session->images[*index];

			if (__sync_bool_compare_and_swap(&entry->state, IMAGE_FREE,
							 IMAGE_RESERVED)) {
				entry->number = __sync_add_and_fetch(&session->images_started, 1);
				return session_image(session, *index);
			}
		}
	} while (wait_for_slots(waited++, "processes", runtime.image_capacity));
	*index = RUNTIME_NO_IMAGE;
	return kernel_pages(sizeof(struct session_image));
}

void runtime_use_image(struct session_image *image, int index)
{
	struct stat status = { 0 };
	struct session_image_entry *entry;

	runtime.image = image;
	runtime.image_index = index;
	image->threads_started = 1;
	if (index == RUNTIME_NO_IMAGE)
		return;
	entry = &runtime.session->images[index];
	entry->pid = kernel(SYS_getpid);
	entry->foreign_pids = kernel(SYS_stat, "/proc/self/ns/pid", &status) < 0 ||
			      status.st_ino != runtime.session->pid_namespace;
	entry->pid_namespace = status.st_ino;
}

void runtime_publish_image(int index)
{
	struct session_image_entry *entries = runtime.session->images;

	if (index == RUNTIME_NO_IMAGE)
		return;
	if (runtime.image_index != RUNTIME_NO_IMAGE)
		entries[index].foreign_pids = entries[runtime.image_index].foreign_pids;
	__atomic_store_n(&entries[index].state, IMAGE_IN_USE, __ATOMIC_RELEASE);
}

struct session_thread_entry *runtime_take_thread_entry(int image_index)
{
	int waited = 0;

	if (image_index == RUNTIME_NO_IMAGE)
		return NULL;
	do {
		for (size_t i = 0; i < runtime.thread_capacity; i++) {
			struct session_thread_entry *entry = &runtime.session->threads[i];

			if (!entry->owner &&
			    __sync_bool_compare_and_swap(&entry->owner, 0, image_index + 1))
				return entry;
		}
	} while (wait_for_slots(waited++, "threads", runtime.thread_capacity));
	return NULL;
}

void runtime_refuse(const char *format, ...)
{
	struct session_notice *refusal = &runtime.session->refusal;
	va_list args;
	int length;

	if (!__sync_bool_compare_and_swap(&refusal->stands, false, true))
		return;
	length = snprintf(refusal->text, sizeof(refusal->text), "'%.200s' ", runtime.executable);
	va_start(args, format);
	vsnprintf(refusal->text + length, sizeof(refusal->text) - length, format, args);
	va_end(args);
}

struct session_notice *runtime_note_uncounted(const char *path, const char *reason)
{
	for (size_t i = 0; i < SESSION_MAX_NOTICES; i++) {
		struct session_notice *notice = &runtime.session->uncounted[i];

		if (__sync_bool_compare_and_swap(&notice->stands, false, true)) {
			snprintf(notice->text, sizeof(notice->text), "'%.300s' %s", path, reason);
			return notice;
		}
	}
	return NULL;
}

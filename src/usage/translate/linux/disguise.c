/* To the kernel this process runs the translator, in an address space many times the program's. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

#include "usage/translate/core/runtime.h"
#include "usage/translate/linux/guest.h"
#include "usage/translate/linux/syscalls.h"

#define LINK_NAME_BYTES 32

/* The code cache, and what threads and the cache model map later. */
#define PRIVATE_ADDRESS_BYTES (1UL << 30)

bool disguise_path_of(int fd, char path[PATH_MAX])
{
	char link[LINK_NAME_BYTES];
	long length;

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	length = kernel(SYS_readlink, link, path, PATH_MAX - 1);
	path[length > 0 ? length : 0] = '\0';
	return length > 0;
}

bool disguise_names_executable(const char *path)
{
	char own[LINK_NAME_BYTES];

	if (strncmp(path, "/proc/", strlen("/proc/")) != 0)
		return false;
	snprintf(own, sizeof(own), "/proc/%ld/exe", kernel(SYS_getpid));
	return strcmp(path, "/proc/self/exe") == 0 || strcmp(path, "/proc/thread-self/exe") == 0 ||
	       strcmp(path, own) == 0;
}

static bool points_to_own_link(uint64_t address)
{
	char path[LINK_NAME_BYTES];

	return guest_read_text(address, path, sizeof(path)) && disguise_names_executable(path);
}

static bool follows_links(const struct system_call *call)
{
	switch (call->number) {
	case SYS_open:
		return !(call->arguments[1] & O_NOFOLLOW);
	case SYS_openat:
		return !(call->arguments[2] & O_NOFOLLOW);
	case SYS_newfstatat:
		return !(call->arguments[3] & AT_SYMLINK_NOFOLLOW);
	case SYS_statx:
		return !(call->arguments[2] & AT_SYMLINK_NOFOLLOW);
	default:
		return true;
	}
}

long disguise_path(struct runtime_thread *thread, const struct system_call *call)
{
	struct system_call changed = *call;
	uint64_t *path = &changed.arguments[call->number != SYS_open && call->number != SYS_stat];

	(void)thread;
	if (!follows_links(call) || !points_to_own_link(*path))
		return SYSCALL_PASS;
	*path = (uint64_t)runtime.executable;
	return syscalls_make(&changed);
}

long disguise_link(struct runtime_thread *thread, const struct system_call *call)
{
	bool at = call->number == SYS_readlinkat;
	uint64_t buffer = call->arguments[at + 1];
	int capacity = call->arguments[at + 2];
	int length = strlen(runtime.executable);

	(void)thread;
	if (capacity <= 0 || !points_to_own_link(call->arguments[at]))
		return SYSCALL_PASS;
	length = length < capacity ? length : capacity;
	if (!guest_can_read(buffer, length))
		return -EFAULT;
	memcpy((void *)buffer, runtime.executable, length);
	return length;
}

static rlim_t overhead_bytes(int resource)
{
	size_t shared_bytes = session_size_bytes(runtime.image_capacity, runtime.thread_capacity);

	return PRIVATE_ADDRESS_BYTES + (resource == RLIMIT_AS ? shared_bytes : 0);
}

static rlim_t raised(int resource, rlim_t limit, rlim_t ceiling)
{
	if (limit >= ceiling)
		return limit;
	return ceiling - limit > overhead_bytes(resource) ? limit + overhead_bytes(resource) :
							    ceiling;
}

static rlim_t lowered(int resource, rlim_t limit)
{
	bool is_ours = runtime.session->raised_limits >> resource & 1 && limit != RLIM_INFINITY &&
		       limit >= overhead_bytes(resource);

	return is_ours ? limit - overhead_bytes(resource) : limit;
}

/* A limit on memory that the program sets is one on its own part. */
long disguise_limit(struct runtime_thread *thread, const struct system_call *call)
{
	bool both = call->number == SYS_prlimit64;
	uint64_t wanted = both				? call->arguments[2] :
			  call->number == SYS_setrlimit ? call->arguments[1] :
							  0;
	uint64_t old = both			     ? call->arguments[3] :
		       call->number == SYS_getrlimit ? call->arguments[1] :
						       0;
	struct rlimit *shown = (struct rlimit *)old;
	struct rlimit limit = { 0 };
	int resource = call->arguments[both];
	long rc;

	(void)thread;
	if ((resource != RLIMIT_AS && resource != RLIMIT_DATA) ||
	    (both && (int)call->arguments[0]) || (wanted && !guest_can_read(wanted, sizeof(limit))))
		return SYSCALL_PASS;
	if (wanted) {
		const struct rlimit *own = (const struct rlimit *)wanted;

		kernel(SYS_getrlimit, resource, &limit);
		limit = (struct rlimit){ raised(resource, own->rlim_cur, limit.rlim_max),
					 raised(resource, own->rlim_max, limit.rlim_max) };
	}
	rc = kernel(SYS_prlimit64, 0, resource, wanted ? &limit : NULL, shown);
	if (rc == 0 && shown)
		*shown = (struct rlimit){ lowered(resource, shown->rlim_cur),
					  lowered(resource, shown->rlim_max) };
	if (rc == 0 && wanted)
		runtime.session->raised_limits |= 1U << resource;
	return rc;
}

#include "usage/translate/linux/disguise.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include "base/memory.h"
#include "usage/translate/core/runtime.h"
#include "usage/translate/linux/auxv.h"
#include "usage/translate/linux/guest.h"
#include "usage/translate/linux/syscalls.h"

#ifndef RESOLVE_CACHED
#define RESOLVE_CACHED 0x20 /* from Linux 5.12 */
#endif

#define LINK_NAME_BYTES 48
#define MOST_LINKS 40 /* that Linux follows */
#define FCHMODAT2 452 /* from Linux 6.6 */
#define NONE (-1)

enum action { TAKES_NO_PATH, USES, OPENS, STATS, READS_LINK };

/* Places among a call's arguments. */
static const struct path_taker {
	uint8_t action;
	int16_t folder;
	int16_t path;
	int16_t flags;
	uint32_t not_following; /* the flag for that */
	bool is_inverted;	/* it asks for following instead */
} path_takers[] = {
	[SYS_access] = { USES, NONE, 0, NONE },
	[SYS_chmod] = { USES, NONE, 0, NONE },
	[SYS_chown] = { USES, NONE, 0, NONE },
	[SYS_faccessat] = { USES, 0, 1, NONE },
	[SYS_faccessat2] = { USES, 0, 1, 3, AT_SYMLINK_NOFOLLOW },
	[SYS_fchmodat] = { USES, 0, 1, NONE },
	[FCHMODAT2] = { USES, 0, 1, 3, AT_SYMLINK_NOFOLLOW },
	[SYS_fchownat] = { USES, 0, 1, 4, AT_SYMLINK_NOFOLLOW },
	[SYS_getxattr] = { USES, NONE, 0, NONE },
	[SYS_inotify_add_watch] = { USES, NONE, 1, 2, IN_DONT_FOLLOW },
	[SYS_linkat] = { USES, 0, 1, 4, AT_SYMLINK_FOLLOW, true },
	[SYS_listxattr] = { USES, NONE, 0, NONE },
	[SYS_mount] = { USES, NONE, 0, NONE },
	[SYS_name_to_handle_at] = { USES, 0, 1, 4, AT_SYMLINK_FOLLOW, true },
	[SYS_newfstatat] = { STATS, 0, 1, 3, AT_SYMLINK_NOFOLLOW },
	[SYS_open] = { OPENS, NONE, 0, 1, O_NOFOLLOW },
	[SYS_openat] = { OPENS, 0, 1, 2, O_NOFOLLOW },
	[SYS_openat2] = { OPENS, 0, 1, 2, O_NOFOLLOW },
	[SYS_readlink] = { READS_LINK, NONE, 0, NONE },
	[SYS_readlinkat] = { READS_LINK, 0, 1, NONE },
	[SYS_removexattr] = { USES, NONE, 0, NONE },
	[SYS_setxattr] = { USES, NONE, 0, NONE },
	[SYS_stat] = { STATS, NONE, 0, NONE },
	[SYS_statfs] = { USES, NONE, 0, NONE },
	[SYS_statx] = { STATS, 0, 1, 2, AT_SYMLINK_NOFOLLOW },
	[SYS_utimensat] = { USES, 0, 1, 3, AT_SYMLINK_NOFOLLOW },
};

bool disguise_serves(uint32_t number)
{
	return number < ARRAY_LENGTH(path_takers) && path_takers[number].action != TAKES_NO_PATH;
}

static bool read_link(int folder_fd, const char *path, char target[PATH_MAX])
{
	long length = kernel(SYS_readlinkat, folder_fd, path, target, PATH_MAX - 1);

	target[length > 0 ? length : 0] = '\0';
	return length > 0;
}

bool disguise_path_of(int fd, char path[PATH_MAX])
{
	char link[LINK_NAME_BYTES];

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	return read_link(AT_FDCWD, link, path);
}

static const char *last_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

/* From ".../PID/name" or ".../PID/task/TID/name", which it cuts short. */
static long pid_in(char *path, const char *name)
{
	char *task = strstr(path, "/task/");

	if (!strchr(path, '/') || strcmp(last_name(path), name) != 0)
		return 0;
	*(task ?: strrchr(path, '/')) = '\0';
	return strtol(last_name(path), NULL, 10);
}

/* The process that has this entry in /proc, or 0. With no descriptor to spare, it is taken to be
 * this one. */
static long owner_of(int folder_fd, const char *path, const char *name)
{
	long fd = *path ? kernel(SYS_openat, folder_fd, path, O_PATH | O_NOFOLLOW | O_CLOEXEC) :
			  folder_fd;
	struct statfs system = { 0 };
	char whole[PATH_MAX];
	long pid = 0;

	if (fd == -EMFILE)
		return read_link(AT_FDCWD, "/proc/self", whole) ? strtol(whole, NULL, 10) : 0;
	if (kernel(SYS_fstatfs, fd, &system) == 0 && system.f_type == PROC_SUPER_MAGIC &&
	    disguise_path_of(fd, whole))
		pid = pid_in(whole, name);
	if (*path)
		kernel(SYS_close, fd);
	return pid;
}

static bool is_own(long pid)
{
	char task[LINK_NAME_BYTES];

	snprintf(task, sizeof(task), "/proc/self/task/%ld", pid);
	return kernel(SYS_access, task, 0) == 0;
}

static const char *program_of(long pid)
{
	const struct session_image_entry *entries = runtime.session->images;
	int newest = NONE;

	if (is_own(pid))
		return runtime.executable;
	for (int i = 0; pid && i < (int)runtime.image_capacity; i++)
		if (entries[i].state == IMAGE_IN_USE && entries[i].pid == pid &&
		    !entries[i].foreign_pids &&
		    (newest == NONE || entries[i].number > entries[newest].number))
			newest = i;
	return newest == NONE ? NULL : session_image(runtime.session, newest)->program;
}

/* If the link, whose target is given, is a translator's in /proc. */
static const char *program_of_link(int folder_fd, const char *path, const char *target)
{
	char translator[PATH_MAX];

	if (!read_link(AT_FDCWD, "/proc/self/exe", translator) || strcmp(target, translator) != 0)
		return NULL;
	return program_of(owner_of(folder_fd, path, "exe"));
}

const char *disguise_program_behind(int folder_fd, const char *path)
{
	char target[PATH_MAX];
	char link[2 * PATH_MAX];

	snprintf(link, sizeof(link), "%s", path);
	for (int i = 0;
	     i < MOST_LINKS && strlen(link) < PATH_MAX && read_link(folder_fd, link, target); i++) {
		const char *program = program_of_link(folder_fd, link, target);

		if (program)
			return program;
		memcpy(target[0] == '/' ? link : (char *)last_name(link), target,
		       strlen(target) + 1);
	}
	return NULL;
}

static int folder_of(const struct system_call *call)
{
	int place = path_takers[call->number].folder;

	return place == NONE ? AT_FDCWD : (int)call->arguments[place];
}

static uint64_t flags_of(const struct system_call *call)
{
	int place = path_takers[call->number].flags;
	const struct open_how *how = (const struct open_how *)call->arguments[2];

	if (call->number != SYS_openat2)
		return place == NONE ? 0 : call->arguments[place];
	if (!guest_can_read((uint64_t)how, sizeof(*how)))
		return O_NOFOLLOW;
	/* With any other restriction, the kernel refuses to follow a link of /proc's. */
	return how->flags | (how->resolve & ~RESOLVE_CACHED ? O_NOFOLLOW : 0);
}

static bool follows_links(const struct system_call *call)
{
	const struct path_taker *taker = &path_takers[call->number];

	return !(flags_of(call) & taker->not_following) != taker->is_inverted;
}

static long make_on(const struct system_call *call, const char *program)
{
	struct system_call changed = *call;

	changed.arguments[path_takers[call->number].path] = (uint64_t)program;
	return syscalls_make(&changed);
}

static long serve_read_link(const struct system_call *call, const char *path)
{
	const uint64_t *rest = call->arguments + path_takers[call->number].path + 1;
	int capacity = rest[1];
	const char *program = NULL;
	char target[PATH_MAX];
	int length;
	long rc;

	if (read_link(folder_of(call), path, target))
		program = program_of_link(folder_of(call), path, target);
	if (!program || capacity <= 0)
		return SYSCALL_PASS;
	length = strnlen(program, capacity < PATH_MAX ? capacity : PATH_MAX);

	/* The kernel tries the buffer's first and last byte, and so tells whether it is writable.
	 */
	rc = kernel(SYS_readlink, "/proc/self", rest[0], 1);
	if (rc >= 0 && length)
		rc = kernel(SYS_readlink, "/proc/self", rest[0] + length - 1, 1);
	if (rc == -EFAULT)
		return rc;
	memcpy((void *)rest[0], program, length);
	return length;
}

/* No one may write to a running program. That much the translator's file answers alike. */
static bool opens_to_write(const struct system_call *call)
{
	return path_takers[call->number].action == OPENS && flags_of(call) & (O_ACCMODE | O_TRUNC);
}

long disguise_serve(struct runtime_thread *thread, const struct system_call *call)
{
	const struct path_taker *taker = &path_takers[call->number];
	const char *program;
	char path[PATH_MAX];

	if (opens_to_write(call) || (taker->action != OPENS && !follows_links(call)) ||
	    !guest_read_text(call->arguments[taker->path], path, sizeof(path)))
		return SYSCALL_PASS;
	if (taker->action == READS_LINK)
		return !*path || strcmp(last_name(path), "exe") == 0 ? serve_read_link(call, path) :
								       SYSCALL_PASS;
	if (taker->action == OPENS && auxv_is_unknown_to_kernel() &&
	    strcmp(last_name(path), "auxv") == 0 && !(flags_of(call) & O_PATH) &&
	    is_own(owner_of(folder_of(call), path, "auxv")))
		return auxv_open(flags_of(call) & O_CLOEXEC);
	if (!*path || !follows_links(call))
		return SYSCALL_PASS;
	if (strcmp(last_name(path), "exe") == 0 &&
	    (program = disguise_program_behind(folder_of(call), path)))
		return make_on(call, program);

	/* A link of any name may lead there too. Asking first would double the cost of a slow file
	 * system, so the result is looked at instead. */
	if (taker->action != USES) {
		thread->task.watched_call = *call;
		cpu_watch_system_call(&thread->cpu);
	}
	return SYSCALL_PASS;
}

static uint64_t inode_found_by(const struct system_call *call, long result)
{
	struct statx status = { 0 };

	if (call->number == SYS_statx)
		return ((const struct statx *)call->arguments[4])->stx_ino;
	if (path_takers[call->number].action == STATS)
		return ((const struct stat *)call->arguments[path_takers[call->number].path + 1])
			->st_ino;
	kernel(SYS_statx, result, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_INO, &status);
	return status.stx_ino;
}

static uint64_t translator_inode(void)
{
	static struct stat status;

	if (!status.st_ino)
		kernel(SYS_stat, "/proc/self/exe", &status);
	return status.st_ino;
}

void disguise_check_result(struct runtime_thread *thread)
{
	const struct system_call *call = &thread->task.watched_call;
	const struct path_taker *taker = &path_takers[call->number];
	long result = cpu_system_call_result(&thread->cpu);
	const char *program;
	char path[PATH_MAX];

	if (result < 0 || inode_found_by(call, result) != translator_inode() ||
	    !guest_read_text(call->arguments[taker->path], path, sizeof(path)))
		return;
	program = disguise_program_behind(folder_of(call), path);
	if (!program)
		return;
	if (taker->action == OPENS)
		kernel(SYS_close, result);
	cpu_return_from_system_call(&thread->cpu, make_on(call, program));
}

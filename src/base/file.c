#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "config.h"

#define MOST_LINKS 40 /* that the kernel follows in a path */

static int (*input_guard)(const struct file_input *input, struct error *err);

int file_read_fd(int fd, size_t limit_bytes, char **text, size_t *size_bytes)
{
	size_t capacity = 4096;
	char *buffer = memory_alloc(capacity, 1);
	size_t used = 0;
	ssize_t got;

	while ((got = TEMP_FAILURE_RETRY(read(fd, buffer + used, capacity - used - 1))) > 0) {
		used += got;
		if (used > limit_bytes)
			break;
		if (used + 1 == capacity) {
			capacity += MIN(capacity, limit_bytes - used + 1);
			buffer = memory_resize(buffer, capacity, 1);
		}
	}
	if (got) {
		int rc = got < 0 ? -errno : -EFBIG;

		free(buffer);
		return rc;
	}
	buffer[used] = '\0';
	*text = buffer;
	if (size_bytes)
		*size_bytes = used;
	return 0;
}

void file_guard_inputs(int (*guard)(const struct file_input *input, struct error *err))
{
	input_guard = guard;
}

int file_read_input(const char *path, size_t limit_bytes, char **text, size_t *size_bytes,
		    struct error *err)
{
	bool named = strcmp(path, "-") != 0;
	int fd = named ? open(path, O_RDONLY | O_CLOEXEC) : STDIN_FILENO;
	struct stat status = { 0 };
	struct file_input input = { .path = path, .status = &status };
	int rc = fd < 0 || fstat(fd, &status) < 0 ? -errno : 0;

	if (rc == 0 && (uint64_t)status.st_size > limit_bytes)
		rc = -EFBIG;
	if (rc == 0)
		rc = file_read_fd(fd, limit_bytes, text, &input.size_bytes);
	if (named && fd >= 0)
		close(fd);
	if (rc == -EFBIG)
		return error_set(err, EFBIG, "'%s' is larger than the limit of %s", path,
				 unit_format((double)limit_bytes, UNIT_CAPACITY).text);
	if (rc < 0)
		return error_set(err, EINVAL, "cannot read '%s': %s", path, strerror(-rc));
	input.text = *text;
	if (input_guard && input_guard(&input, err) < 0) {
		free(*text);
		*text = NULL;
		return -EINVAL;
	}
	if (size_bytes)
		*size_bytes = input.size_bytes;
	return 0;
}

int file_write_fd(int fd, const void *data, size_t size_bytes)
{
	for (size_t done = 0; done < size_bytes;) {
		ssize_t put =
			TEMP_FAILURE_RETRY(write(fd, (const char *)data + done, size_bytes - done));

		if (put < 0)
			return -errno;
		done += put;
	}
	return 0;
}

static int descriptor_at(const char *path)
{
	char *copy = text_copy(path);
	char *folder = realpath(dirname(copy), NULL);
	char *ours = realpath("/proc/self/fd", NULL);
	uint64_t number;
	bool is_descriptor =
		ours && text_equal(folder, ours) &&
		text_parse_u64(strrchr(path, '/') ? strrchr(path, '/') + 1 : path, &number) == 0 &&
		number <= INT_MAX;

	free(ours);
	free(folder);
	free(copy);
	return is_descriptor ? (int)number : -1;
}

/* Unlike realpath(), it gives a name that does not exist yet, and stops at a descriptor. */
static char *follow_links(const char *path)
{
	char *name = text_copy(path);

	for (int i = 0; i < MOST_LINKS; i++) {
		char target[PATH_MAX] = "";
		char *link = name;

		if (readlink(link, target, sizeof(target) - 1) < 0 || descriptor_at(link) >= 0)
			break;
		/* The kernel may refuse to follow a stranger's link: see protected_symlinks in
		 * proc(5). */
		if (access(link, F_OK) < 0 && errno == EACCES)
			break;
		name = *target == '/' ? text_copy(target) :
					text_format("%s/%s", dirname(link), target);
		free(link);
	}
	return name;
}

int file_descriptor_named(const char *path)
{
	char *target = follow_links(path);
	int fd = descriptor_at(target);

	free(target);
	return fd;
}

/* Returns the descriptor of a new private file in the folder of `target`, or a negative errno. */
static int create_beside(const char *target, char **temporary)
{
	char *copy = text_copy(target);
	int fd;

	*temporary = text_format("%s/.hwassay-XXXXXX", dirname(copy));
	free(copy);
	fd = mkostemp(*temporary, O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

static int probe_folder(const char *path)
{
	char *target = follow_links(path);
	char *temporary;
	int fd = create_beside(target, &temporary);

	if (fd >= 0) {
		unlink(temporary);
		close(fd);
	}
	free(temporary);
	free(target);
	return fd < 0 ? fd : 0;
}

int file_check_replaceable(const char *path, struct error *err)
{
	struct stat status;
	int rc = 0;

	if (stat(path, &status) < 0)
		rc = errno == ENOENT && *path ? probe_folder(path) : -errno;
	else if (S_ISDIR(status.st_mode))
		rc = -EISDIR;
	else if (access(path, W_OK) < 0)
		rc = -errno;
	else if (S_ISREG(status.st_mode))
		rc = probe_folder(path);
	return rc < 0 ? error_set(err, EINVAL, "cannot write '%s': %s", path, strerror(-rc)) : 0;
}

static int write_and_close(int fd, const void *data, size_t size_bytes)
{
	int rc = file_write_fd(fd, data, size_bytes);

	return close(fd) < 0 && !rc ? -errno : rc;
}

static void discard_pending(int signal)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, signal);
	sigtimedwait(&set, NULL, &(struct timespec){ 0 });
}

/* link() refuses a taken name atomically, on NFS too. A file system without links gets a look. */
static int rename_to_new(const char *from, const char *to)
{
	if (link(from, to) == 0)
		return unlink(from);
	if (errno != EEXIST && access(to, F_OK) < 0)
		return rename(from, to);
	errno = EEXIST;
	return -1;
}

static int write_then_move(const char *path, mode_t mode, const void *data, size_t size_bytes,
			   int (*move)(const char *from, const char *to))
{
	char *target = follow_links(path);
	sigset_t all;
	sigset_t previous;
	char *temporary;
	int rc;

	/* A signal in between would leave the temporary file behind. */
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &previous);
	rc = create_beside(target, &temporary);
	if (rc >= 0) {
		fchmod(rc, mode);
		rc = write_and_close(rc, data, size_bytes);
		if (!rc && move(temporary, target) < 0)
			rc = -errno;
		if (rc < 0)
			unlink(temporary);
	}
	if (rc == -EFBIG)
		discard_pending(SIGXFSZ);
	pthread_sigmask(SIG_SETMASK, &previous, NULL);
	free(temporary);
	free(target);
	return rc;
}

static mode_t default_mode(void)
{
	mode_t mask = umask(0);

	umask(mask);
	return 0666 & ~mask;
}

int file_replace(const char *path, const void *data, size_t size_bytes)
{
	struct stat status;
	mode_t mode = stat(path, &status) < 0 ? default_mode() : status.st_mode & 0777;

	return write_then_move(path, mode, data, size_bytes, rename);
}

int file_create(const char *path, const void *data, size_t size_bytes)
{
	return write_then_move(path, default_mode(), data, size_bytes, rename_to_new);
}

int file_cache_path(const char *name, char **path, struct error *err)
{
	const char *root = getenv("XDG_CACHE_HOME");
	const char *home = getenv("HOME");
	char *folder;
	int rc = 0;

	if (root && *root == '/')
		folder = text_copy(root);
	else if (home && *home)
		folder = text_format("%s/.cache", home);
	else
		return error_set(err, ENOENT, "no cache folder: set HOME or XDG_CACHE_HOME");
	mkdir(folder, 0700);
	text_append(&folder, "/hwassay");
	if (mkdir(folder, 0700) < 0 && errno != EEXIST)
		rc = error_from_errno(err, "cannot create the cache folder '%s'", folder);
	else
		*path = text_format("%s/%s", folder, name);
	free(folder);
	return rc;
}

int file_companion_path(const char *name, char **path, struct error *err)
{
	/* Beside hwassay in the build folder and the bundle; under libexec once installed. */
	static const char *const places[] = { ".", COMPANIONS_FROM_BINDIR };
	char *self = realpath("/proc/self/exe", NULL);
	const char *folder;

	if (!self)
		return error_from_errno(err,
					"cannot find hwassay's own folder from /proc/self/exe");
	folder = dirname(self);
	*path = NULL;
	for (size_t i = 0; i < ARRAY_LENGTH(places) && !*path; i++) {
		char *candidate = text_format("%s/%s/%s", folder, places[i], name);

		*path = realpath(candidate, NULL);
		free(candidate);
	}
	if (!*path)
		error_format(err, "'%s' is not installed with the hwassay in %s", name, folder);
	free(self);
	return *path ? 0 : -ENOENT;
}

int file_temporary_folder(const char *purpose, char **path, struct error *err)
{
	const char *chosen = getenv("TMPDIR");
	char *pattern =
		text_format("%s/hwassay-%s-XXXXXX", chosen && *chosen ? chosen : P_tmpdir, purpose);
	int rc = 0;

	*path = mkdtemp(pattern) ? realpath(pattern, NULL) : NULL;
	if (!*path)
		rc = error_from_errno(err, "cannot make a folder for the %s (set TMPDIR): %s",
				      purpose, pattern);
	free(pattern);
	return rc;
}

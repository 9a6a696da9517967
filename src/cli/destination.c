/* Decides whether a file may be replaced: once before the work, and again at each write. */
#include "cli/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/queue.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/memory.h"
#include "base/text.h"
#include "cli/terminal.h"
#include "platform/host/launcher.h"
#include "platform/host/sysfs.h"
#include "result/json.h"

#define REMEDY "give another name, or --force"

struct destination {
	LIST_ENTRY(destination) link;
	struct destination_rules rules;
	char *path;
	bool is_stream;
	int descriptor; /* of ours that the path stands for, as /dev/stdout does; or -1 */

	bool may_replace; /* the file in `found`, for as long as it stays the same */
	struct stat found;
	uint64_t found_hash;
	int readers_fd; /* inotify, or -1 */
};

static LIST_HEAD(, destination) claimed;

static bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool is_unchanged(const struct stat *a, const struct stat *b)
{
	return is_same_file(a, b) && a->st_size == b->st_size &&
	       a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

/* An input that came through a pipe is known only by its content. */
static bool is_source_of(const struct destination *destination, const struct file_input *input)
{
	if (S_ISREG(input->status->st_mode))
		return is_same_file(input->status, &destination->found);
	return input->size_bytes && input->size_bytes == (size_t)destination->found.st_size &&
	       hash_bytes(HASH_START, input->text, input->size_bytes) == destination->found_hash;
}

static int spare_input(const struct file_input *input, struct error *err)
{
	struct destination *destination;

	LIST_FOREACH (destination, &claimed, link) {
		if (!destination->may_replace || destination->rules.force ||
		    !is_source_of(destination, input))
			continue;
		destination->may_replace = false;
		return error_set(err, EINVAL, "writing '%s' would replace the input '%s'; " REMEDY,
				 destination->path, input->path);
	}
	return 0;
}

int destination_spare_arguments(char *const *arguments, struct error *err)
{
	struct stat status;

	for (; arguments && *arguments && !LIST_EMPTY(&claimed); arguments++)
		if (stat(*arguments, &status) == 0 && status.st_size &&
		    spare_input(&(struct file_input){ .path = *arguments, .status = &status },
				err) < 0)
			return -EINVAL;
	return 0;
}

/* A descriptor that we, and so the program, were given for the file. -1 if there is none. */
static int find_redirection(const struct stat *file, bool only_input)
{
	char **names = sysfs_list(sysfs_root(), "proc/self/fd");
	int found = -1;

	for (char **name = names; *name && found < 0; name++) {
		int fd = (int)strtol(*name, NULL, 10);
		struct stat status;

		if (fstat(fd, &status) == 0 && is_same_file(&status, file) &&
		    (!only_input || (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY))
			found = fd;
	}
	sysfs_list_free(names);
	return found;
}

/* A pipe that we write may be the way to its reader, but one that we read feeds the program. */
static int check_redirections(const struct destination *destination, struct error *err)
{
	static const char *const streams[] = { "standard input", "standard output",
					       "standard error" };
	int fd = find_redirection(&destination->found, destination->is_stream);

	if (fd < 0)
		return 0;
	return error_set(err, EINVAL, "'%s' is also this command's %s; " REMEDY, destination->path,
			 fd < (int)ARRAY_LENGTH(streams) ? streams[fd] :
							   "input or output, by a redirection");
}

static bool may_be_shared_by_ranks(const struct destination *destination)
{
	return !destination->rules.is_rank_specific &&
	       (launcher_rank_count() > 1 || launcher_rank() > 0);
}

/* A rank may have ended before the next has started. Only JSON says which rank wrote it. */
static bool is_of_another_rank(const struct destination *destination, const char *content)
{
	const struct timespec *written = &destination->found.st_mtim;
	struct document *result = NULL;
	struct error ignored;
	const json_t *rank;
	bool is_own;

	if (!may_be_shared_by_ranks(destination) ||
	    (double)written->tv_sec + 1e-9 * (double)written->tv_nsec < launcher_started_seconds())
		return false;
	if (document_parse(content, strlen(content), &result, &ignored) < 0)
		return true;
	rank = json_object_get(result->run, "rank");
	is_own = json_is_integer(rank) && json_integer_value(rank) == launcher_rank();
	document_free(result);
	return !is_own;
}

/* Where inotify can't be had, what the program reads goes unseen. */
static void watch_readers(struct destination *destination)
{
	/* The other ranks open it too, for their own claims. */
	if (!destination->rules.spares_readers || may_be_shared_by_ranks(destination))
		return;
	destination->readers_fd = inotify_init1(IN_CLOEXEC);
	inotify_add_watch(destination->readers_fd, destination->path, IN_OPEN | IN_ONESHOT);
}

static int check_content(struct destination *destination, struct error *err)
{
	int fd = open(destination->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	char *content = NULL;
	size_t size_bytes = 0;
	bool is_ours = fd >= 0 && (uint64_t)destination->found.st_size <= DOCUMENT_LIMIT_BYTES &&
		       file_read_fd(fd, DOCUMENT_LIMIT_BYTES, &content, &size_bytes) == 0 &&
		       destination->rules.is_ours(content, size_bytes);

	if (fd >= 0)
		close(fd);
	if (is_ours) {
		destination->found_hash = hash_bytes(HASH_START, content, size_bytes);
		destination->may_replace = !is_of_another_rank(destination, content);
		if (!destination->rules.force)
			watch_readers(destination);
	}
	free(content);
	if (is_ours || destination->rules.force)
		return 0;
	return error_set(err, EINVAL,
			 "'%s' exists, and is not a result as hwassay wrote it; " REMEDY,
			 destination->path);
}

static int check_existing(struct destination *destination, struct error *err)
{
	mode_t mode = destination->found.st_mode;
	bool force = destination->rules.force;

	destination->is_stream = !S_ISREG(mode);
	destination->may_replace = S_ISREG(mode);
	if (S_ISBLK(mode) && !force)
		return error_set(err, EINVAL, "'%s' is a disk; " REMEDY, destination->path);
	if (S_ISSOCK(mode))
		return error_set(err, EINVAL, "cannot write '%s': it is a socket",
				 destination->path);
	if (!S_ISCHR(mode) && !force && check_redirections(destination, err) < 0)
		return -EINVAL;
	return S_ISREG(mode) && destination->found.st_size ? check_content(destination, err) : 0;
}

static int check(struct destination *destination, struct error *err)
{
	int fd = destination->descriptor;

	if (fd >= 0 && (fcntl(fd, F_GETFL) < 0 || (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY))
		return error_set(err, EINVAL, "cannot write '%s': descriptor %d is not an output",
				 destination->path, fd);
	if (fd >= 0)
		return 0;
	if (file_check_replaceable(destination->path, err) < 0)
		return -EINVAL;
	return stat(destination->path, &destination->found) < 0 ? 0 :
								  check_existing(destination, err);
}

int destination_claim(const char *path, const struct destination_rules *rules,
		      struct destination **destination, struct error *err)
{
	struct destination *made = memory_alloc(1, sizeof(*made));

	made->rules = *rules;
	made->path = text_copy(path);
	made->descriptor = file_descriptor_named(path);
	made->is_stream = made->descriptor >= 0;
	made->readers_fd = -1;
	LIST_INSERT_HEAD(&claimed, made, link);
	file_guard_inputs(spare_input);
	if (check(made, err) < 0) {
		destination_release(made);
		return -EINVAL;
	}
	*destination = made;
	return 0;
}

/* Ends the watch, and returns whether it saw a reader. */
static bool take_readers(struct destination *destination)
{
	int event_bytes = 0;

	if (destination->readers_fd < 0)
		return false;
	ioctl(destination->readers_fd, FIONREAD, &event_bytes);
	close(destination->readers_fd);
	destination->readers_fd = -1;
	return event_bytes > 0;
}

void destination_release(struct destination *destination)
{
	if (!destination)
		return;
	LIST_REMOVE(destination, link);
	take_readers(destination);
	free(destination->path);
	free(destination);
}

bool destination_is_stream(const struct destination *destination)
{
	return destination->is_stream;
}

/* A descriptor, or a negative errno: -EEXIST if a file stands where the pipe or device was. */
static int open_stream(const struct destination *destination)
{
	int fd = destination->descriptor < 0 ? open(destination->path, O_WRONLY | O_CLOEXEC) :
					       fcntl(destination->descriptor, F_DUPFD_CLOEXEC, 0);
	struct stat status;

	if (fd < 0)
		return -errno;
	if (destination->descriptor >= 0 || (fstat(fd, &status) == 0 && !S_ISREG(status.st_mode)))
		return fd;
	close(fd);
	return -EEXIST;
}

static int write_stream(const struct destination *destination, const void *data, size_t size_bytes)
{
	int fd = open_stream(destination);
	int rc = fd < 0 ? fd : file_write_fd(fd, data, size_bytes);

	return fd >= 0 && close(fd) < 0 && !rc ? -errno : rc;
}

/* Of several processes that found the same file, the lock lets one replace it. The others then find
 * it changed. */
static int replace_if_unchanged(const struct destination *destination, const void *data,
				size_t size_bytes)
{
	int fd = open(destination->path, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
	bool is_locked = fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK;
	struct stat status;
	int rc;

	if (!is_locked && stat(destination->path, &status) == 0 &&
	    is_unchanged(&status, &destination->found))
		rc = file_replace(destination->path, data, size_bytes);
	else
		rc = file_create(destination->path, data, size_bytes);
	if (fd >= 0)
		close(fd);
	return rc;
}

/* run.json becomes run.1.json, or under a launcher run.rank3.json and then run.rank3.1.json. */
static char *name_beside(const struct destination *destination, unsigned attempt)
{
	const char *path = destination->path;
	const char *suffix = destination->rules.suffix;
	const char *dot =
		suffix ? path + strlen(path) - strlen(suffix) - 1 : strrchr(basename(path), '.');
	char *name = text_format("%.*s", (int)(dot ? (size_t)(dot - path) : strlen(path)), path);

	if (may_be_shared_by_ranks(destination))
		text_append(&name, ".rank%ld", launcher_rank());
	else
		attempt++;
	if (attempt)
		text_append(&name, ".%u", attempt);
	text_append(&name, "%s", dot ? dot : "");
	return name;
}

static int write_beside(struct destination *destination, const char *reason, const void *data,
			size_t size_bytes)
{
	struct stat status;
	char *name = NULL;
	int rc = -EEXIST;

	for (unsigned attempt = 0; rc == -EEXIST; attempt++) {
		free(name);
		name = name_beside(destination, attempt);
		if (lstat(name, &status) < 0)
			rc = file_create(name, data, size_bytes);
	}
	if (rc == 0)
		terminal_say("'%s' %s, so the result is saved as '%s'", destination->path, reason,
			     name);
	free(destination->path);
	destination->path = name;
	destination->is_stream = false;
	return rc;
}

static int fail(const struct destination *destination, int rc, struct error *err)
{
	return error_set(err, EIO, "cannot write '%s': %s", destination->path, strerror(-rc));
}

int destination_write(struct destination *destination, const void *data, size_t size_bytes,
		      struct error *err)
{
	bool was_opened = take_readers(destination);
	int rc;

	destination->may_replace &= !was_opened;
	if (destination->is_stream)
		rc = write_stream(destination, data, size_bytes);
	else if (destination->may_replace)
		rc = replace_if_unchanged(destination, data, size_bytes);
	else
		rc = file_create(destination->path, data, size_bytes);
	if (rc == -EEXIST)
		rc = write_beside(destination,
				  was_opened ? "was in use while the program ran" :
					       "has been taken meanwhile",
				  data, size_bytes);
	if (rc < 0)
		return fail(destination, rc, err);
	destination->may_replace =
		!destination->is_stream && stat(destination->path, &destination->found) == 0;
	return 0;
}

int destination_open(struct destination *destination, FILE **stream, struct error *err)
{
	int fd;

	if (!destination->is_stream && destination_write(destination, "", 0, err) < 0)
		return -EIO;
	fd = destination->is_stream ? open_stream(destination) :
				      open(destination->path, O_WRONLY | O_APPEND | O_CLOEXEC);
	if (fd < 0)
		return fail(destination, destination->is_stream ? fd : -errno, err);
	/* While it is still empty, only this tells another hwassay that it is taken. */
	if (!destination->is_stream)
		flock(fd, LOCK_EX | LOCK_NB);
	*stream = memory_require(fdopen(fd, "w"));
	return 0;
}

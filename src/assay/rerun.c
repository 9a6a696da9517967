#include "assay/rerun.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"
#include "platform/host/launcher.h"

static bool is_pipe(const char *path)
{
	struct stat status;

	return path && stat(path, &status) == 0 && S_ISFIFO(status.st_mode);
}

static bool is_socket(int fd)
{
	struct stat status;

	return fstat(fd, &status) == 0 && S_ISSOCK(status.st_mode);
}

const char *rerun_obstacle(char *const *program)
{
	if (launcher_is_mpi())
		return "an MPI program can start only once in a launch";
	if (is_pipe("/proc/self/fd/0"))
		return "its standard input is a pipe, which can be read only once";
	if (is_socket(STDIN_FILENO))
		return "its standard input is a socket, which can be read only once";
	/* As a shell's <(…) gives, alone or after an option's name. */
	for (; *program; program++) {
		const char *equals = strchr(*program, '=');

		if (is_pipe(*program) || is_pipe(strchr(*program, '/')) ||
		    (equals && is_pipe(equals + 1)))
			return "one of its arguments is a pipe, which can be read only once";
	}
	return NULL;
}

static void watch(struct rerun_inputs *inputs, const char *path)
{
	if (inputs->watch_fd < 0)
		inputs->watch_fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	inputs->is_blind |= inotify_add_watch(inputs->watch_fd, path, IN_ACCESS) < 0;
}

static void add_descriptor(struct rerun_inputs *inputs, int fd)
{
	char *path = text_format("/proc/self/fd/%d", fd);
	off_t offset = lseek(fd, 0, SEEK_CUR);

	if (isatty(fd) || is_pipe(path))
		watch(inputs, path);
	else if (is_socket(fd))
		inputs->has_socket = true;
	else if (offset >= 0)
		*ARRAY_APPEND(inputs->files, inputs->file_count) =
			(struct rerun_file){ fd, offset };
	free(path);
}

static bool is_inherited_input(int fd)
{
	int access = fcntl(fd, F_GETFL) & O_ACCMODE;

	if (fcntl(fd, F_GETFD) != 0)
		return false;
	return fd == STDIN_FILENO || (fd > STDERR_FILENO && access != O_WRONLY);
}

void rerun_inputs_open(struct rerun_inputs *inputs)
{
	DIR *listing = opendir("/proc/self/fd");
	const struct dirent *entry;
	uint64_t fd;

	*inputs = (struct rerun_inputs){ .watch_fd = -1, .is_blind = !listing };
	while (listing && (entry = readdir(listing)))
		if (text_parse_u64(entry->d_name, &fd) == 0 && is_inherited_input((int)fd))
			add_descriptor(inputs, (int)fd);
	if (listing)
		closedir(listing);
}

void rerun_inputs_close(struct rerun_inputs *inputs)
{
	if (inputs->watch_fd >= 0)
		close(inputs->watch_fd);
	free(inputs->files);
}

const char *rerun_inputs_rewind(const struct rerun_inputs *inputs)
{
	char event[sizeof(struct inotify_event) + NAME_MAX + 1];

	for (size_t i = 0; i < inputs->file_count; i++)
		lseek(inputs->files[i].fd, inputs->files[i].offset, SEEK_SET);
	if (inputs->has_socket)
		return "it inherits a socket, and what it read from that can't be given again";
	if (inputs->is_blind)
		return "it may have read from a terminal or a pipe; if it needs no input, add "
		       "</dev/null";
	if (inputs->watch_fd >= 0 && read(inputs->watch_fd, event, sizeof(event)) > 0)
		return "it read from a terminal or a pipe, and that input can't be given again";
	return NULL;
}

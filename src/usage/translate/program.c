#include "usage/translate/program.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "usage/translate/kernel.h"

const char program_unknown_format[] = "is neither an ELF program nor a #! script";

int program_read_headers(int fd, struct program_headers *headers)
{
	const Elf64_Ehdr *file = &headers->file;
	long table_bytes;

	memset(headers, 0, sizeof(*headers));
	if (kernel(SYS_pread64, fd, file, sizeof(*file), 0) != sizeof(*file) ||
	    memcmp(file->e_ident, ELFMAG, SELFMAG) != 0 || file->e_machine != EM_X86_64 ||
	    (file->e_type != ET_EXEC && file->e_type != ET_DYN) ||
	    file->e_phentsize != sizeof(Elf64_Phdr) || !file->e_phnum ||
	    file->e_phnum > PROGRAM_MAX_SEGMENTS)
		return -ENOEXEC;
	table_bytes = file->e_phnum * (long)sizeof(Elf64_Phdr);
	if (kernel(SYS_pread64, fd, headers->segments, table_bytes, file->e_phoff) != table_bytes)
		return -ENOEXEC;
	for (size_t i = 0; i < file->e_phnum; i++) {
		const Elf64_Phdr *segment = &headers->segments[i];

		if (segment->p_type == PT_INTERP &&
		    (segment->p_filesz >= PATH_MAX ||
		     kernel(SYS_pread64, fd, headers->interpreter, segment->p_filesz,
			    segment->p_offset) != (long)segment->p_filesz))
			return -ENOEXEC;
	}
	return 0;
}

/* As Linux reads it (fs/binfmt_script.c): an interpreter, and all the rest as one argument. */
static int parse_script_line(struct program_script_line *line)
{
	char *name = line->text + 2 + strspn(line->text + 2, " \t");
	char *end = name + strcspn(name, "\n");
	char *name_end = name + strcspn(name, " \t\n");

	if (name == name_end || name_end == line->text + PROGRAM_LINE_BYTES)
		return -ENOEXEC;
	while (end[-1] == ' ' || end[-1] == '\t')
		end--;
	*end = '\0';
	line->interpreter = name;
	line->argument = name_end < end ? name_end + strspn(name_end, " \t") : NULL;
	*name_end = '\0';
	return 0;
}

static int check_executable(int folder_fd, const char *path, int flags, struct stat *status)
{
	long rc = kernel(SYS_newfstatat, folder_fd, path, status, flags);

	if (rc < 0)
		return rc;
	if (S_ISLNK(status->st_mode))
		return -ELOOP;
	if (!S_ISREG(status->st_mode))
		return -EACCES;
	return kernel(SYS_faccessat, folder_fd, path, X_OK);
}

static bool gains_privileges(int fd, const struct stat *status)
{
	bool sets_user = status->st_mode & S_ISUID && status->st_uid != kernel(SYS_geteuid);
	bool sets_group = status->st_mode & S_ISGID && status->st_gid != kernel(SYS_getegid);

	return sets_user || sets_group ||
	       (kernel(SYS_geteuid) != 0 && kernel(SYS_fgetxattr, fd, "security.capability") > 0);
}

static int inspect_elf(int fd, const unsigned char *start, const struct stat *status,
		       struct program_file *program)
{
	const char *interpreter = program->headers.interpreter;
	struct stat interpreter_status = { 0 };

	if (start[EI_CLASS] == ELFCLASS32)
		program->obstacle = "is a 32-bit program";
	else if (program_read_headers(fd, &program->headers) < 0)
		program->obstacle = "is not an x86-64 executable";
	else if (gains_privileges(fd, status))
		program->obstacle = "gains privileges when it starts (setuid, setgid or setcap)";
	else if (*interpreter) {
		program->missing = interpreter;
		return check_executable(AT_FDCWD, interpreter, 0, &interpreter_status);
	}
	return 0;
}

/* Returns 1 for a script, whose line is then the program's last. */
static int open_one(int folder_fd, const char *path, int flags, struct program_file *program)
{
	struct program_script_line line = { 0 };
	struct stat status = { 0 };
	int rc = check_executable(folder_fd, path, flags, &status);
	int fd;

	if (rc < 0)
		return rc;
	fd = kernel(SYS_openat, folder_fd, path, O_RDONLY);
	if (fd < 0) {
		program->obstacle = "can't be opened for reading";
		return 0;
	}
	kernel(SYS_pread64, fd, line.text, PROGRAM_LINE_BYTES, 0);
	if (memcmp(line.text, ELFMAG, SELFMAG) == 0) {
		rc = inspect_elf(fd, (unsigned char *)line.text, &status, program);
	} else if (memcmp(line.text, "#!", 2) != 0) {
		program->obstacle = program_unknown_format;
	} else if (program->script_count == PROGRAM_MAX_SCRIPTS) {
		rc = -ELOOP;
	} else {
		program->scripts[program->script_count] = line;
		rc = parse_script_line(&program->scripts[program->script_count++]) ?: 1;
	}
	if (rc == 0 && !program->obstacle)
		program->fd = fd;
	else
		kernel(SYS_close, fd);
	return rc;
}

int program_open(int folder_fd, const char *path, int flags, struct program_file *program)
{
	char fd_path[32];
	int rc;

	program->fd = -1;
	program->obstacle = NULL;
	program->missing = NULL;
	program->script_count = 0;
	if (!*path && flags & AT_EMPTY_PATH) {
		snprintf(fd_path, sizeof(fd_path), "/proc/self/fd/%d", folder_fd);
		path = fd_path;
		flags = 0;
	}
	while ((rc = open_one(folder_fd, path, flags, program)) == 1) {
		path = program->missing = program->scripts[program->script_count - 1].interpreter;
		folder_fd = AT_FDCWD;
		flags = 0;
	}
	return rc;
}

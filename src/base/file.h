/* Whole files in and out, and the places where hwassay keeps its own. */
#pragma once

#include <stddef.h>
#include <sys/stat.h>

#include "base/error.h"

/* Reads to the end into a new NUL-terminated buffer. `size_bytes` may be NULL.
 * Returns 0, -EFBIG past `limit_bytes`, or another negative errno. */
int file_read_fd(int fd, size_t limit_bytes, char **text, size_t *size_bytes);

/* The same for a file that the user named; "-" is standard input. Any failure is bad input. */
int file_read_input(const char *path, size_t limit_bytes, char **text, size_t *size_bytes,
		    struct error *err);

struct file_input {
	const char *path;
	const struct stat *status;
	const char *text;
	size_t size_bytes;
};

/* From now on, file_read_input() fails for an input if `guard` does. */
void file_guard_inputs(int (*guard)(const struct file_input *input, struct error *err));

/* Returns 0 or a negative errno. */
int file_write_fd(int fd, const void *data, size_t size_bytes);

/* Whether file_replace() would be allowed, without touching `path`. */
int file_check_replaceable(const char *path, struct error *err);

/* Each makes the whole file appear at once, through any symbolic links, and returns 0 or a negative
 * errno. The first keeps the mode of a file that is there; the second fails with -EEXIST. */
int file_replace(const char *path, const void *data, size_t size_bytes);
int file_create(const char *path, const void *data, size_t size_bytes);

/* The descriptor of ours that `path` stands for, as /dev/stdout stands for 1. -1 if it is none. */
int file_descriptor_named(const char *path);

/* The path of `name` in the user's cache folder, which is created private if it is missing. */
int file_cache_path(const char *name, char **path, struct error *err);

/* Makes a private folder for `purpose` under TMPDIR, and gives its absolute path. */
int file_temporary_folder(const char *purpose, char **path, struct error *err);

/* The path of a program or library that is built and installed with hwassay. */
int file_companion_path(const char *name, char **path, struct error *err);

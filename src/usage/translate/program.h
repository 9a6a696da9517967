/* What execve() would make of a file. It allocates nothing: the translator uses it too. */
#pragma once

#include <elf.h>
#include <limits.h>
#include <stddef.h>

#define PROGRAM_MAX_SCRIPTS 5 /* Linux follows no longer chain of #! lines */
#define PROGRAM_MAX_SEGMENTS 64
#define PROGRAM_LINE_BYTES 256

struct program_headers {
	Elf64_Ehdr file;
	Elf64_Phdr segments[PROGRAM_MAX_SEGMENTS];
	char interpreter[PATH_MAX]; /* empty for a static program */
};

struct program_script_line {
	char text[PROGRAM_LINE_BYTES + 1];
	const char *interpreter;
	const char *argument; /* or NULL */
};

struct program_file {
	int fd;		      /* of the ELF file, open across exec; -1 if there is an obstacle */
	const char *obstacle; /* why only the kernel can run it: "is a 32-bit program" */
	const char *missing;  /* after a failure: the interpreter that caused it, or NULL */
	size_t script_count;
	struct program_script_line scripts[PROGRAM_MAX_SCRIPTS]; /* the named file's line first */
	struct program_headers headers;
};

/* The obstacle of a file that is neither ELF nor a script. */
extern const char program_unknown_format[];

/* Takes the arguments of execveat(). Returns 0, or the negative errno that it would give. */
int program_open(int folder_fd, const char *path, int flags, struct program_file *program);

/* Returns 0 or -ENOEXEC. */
int program_read_headers(int fd, struct program_headers *headers);

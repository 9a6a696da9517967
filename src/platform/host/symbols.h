/* Names for code: from a mapped file and an offset in it to a function and a source line.
 *
 * Symbols come from the file or from its separate debug file on this machine, never from the
 * network. Every offset belongs to some function:
 *
 *   "main", "ns::f(int)"   a symbol; one without a size reaches to whatever begins next
 *   "kernel (a.c)"         a static function whose name another in the same file has too
 *   "memcpy@plt"           a stub in the procedure linkage table
 *   "unnamed@0x1a40"       stripped code, split by .eh_frame; the address is objdump's
 *   "loop@0x7f3a40001200"  a loop in generated code that nothing names
 *   "[jit]"                all other such code, in an object of the same name
 *   "[unknown]"            all code of a file that can't be read
 *
 * In a set, the names of a file's function and of its object identify it. Generated code of one
 * name may be several functions. Nothing is read until it is needed. Not thread-safe. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "platform/host/file_identity.h"

#define SYMBOLS_JIT "[jit]"
#define SYMBOLS_UNKNOWN "[unknown]"

struct symbols;
struct symbol_object;
struct symbol_function;

/* A set of objects. They, their functions and their strings live until symbols_free(). */
struct symbols *symbols_new(void);
void symbols_free(struct symbols *symbols);

/* `path` is a file, through any links, or what /proc/PID/maps shows: "[vdso]", or "" (NULL too)
 * for anonymous memory. Never NULL, and the same object for the same path. */
struct symbol_object *symbols_object(struct symbols *symbols, const char *path);

/* The same for a file that is open already, which `path` may no longer reach. One file is one
 * object, however it was found. Takes over `fd`, which is -1 if there is no file. */
struct symbol_object *symbols_object_of_file(struct symbols *symbols, const char *path, int fd);

struct symbol_mapping {
	const char *path;
	struct file_identity identity;
	const void *copy; /* of the whole file as it was, or NULL */
};

/* The file as it was when a process mapped it. If it has changed since and there is no copy, the
 * object has no symbols. */
struct symbol_object *symbols_object_as_mapped(struct symbols *symbols,
					       const struct symbol_mapping *mapping);

/* The code that one process generated. Its offsets are addresses. */
struct symbol_object *symbols_generated(struct symbols *symbols, pid_t pid);
bool symbols_is_generated(const struct symbol_object *object);

/* These take an object from symbols_generated(). A name replaces those that it overlaps, or
 * becomes "new or old" if the old code had samples. Loops that overlap become one, and name only
 * the code that has no other name. */
void symbols_name_code(struct symbol_object *object, uint64_t start, uint64_t end,
		       const char *name);
void symbols_name_loop(struct symbol_object *object, uint64_t start, uint64_t end);

/* Whether generated code has a name of its own, and not just that of a loop. */
bool symbols_is_named(const struct symbol_object *object, uint64_t address);
void symbols_note_sample(struct symbol_object *object, uint64_t address);

/* What the maker of some generated code says of its stack frame. */
struct symbol_frame {
	int32_t size_bytes;    /* with the return address; 0 if it is not fixed */
	bool has_many_entries; /* it is a collection of stubs, so its start tells nothing */
	bool interprets_java;
};

/* Both are for the named code at `address`. Zeroes stand for no description. */
void symbols_describe_frame(struct symbol_object *object, uint64_t address,
			    struct symbol_frame frame);
struct symbol_frame symbols_frame(const struct symbol_object *object, uint64_t address);

/* What `child` doesn't name has the name that it has in `parent`, which forked it. */
void symbols_inherit_names(struct symbol_object *child, const struct symbol_object *parent);

/* Returns how many bytes could be read. Generated code can be only while its process lives. */
size_t symbols_read_code(struct symbol_object *object, uint64_t offset, void *bytes,
			 size_t size_bytes);

/* An object in no set, for a file that `path` may no longer reach. Takes over `fd`, which is -1
 * if there is no file. */
struct symbol_object *symbols_object_open(const char *path, int fd);
void symbols_object_close(struct symbol_object *object);

/* Whether a mapping of this name holds generated code, which can change at any time. */
bool symbols_path_is_jit(const char *path);

/* The file's base name: "libc.so.6". Another file of that name in the set has its path, and a file
 * that took the place of the first has a number: "a.out (2)". */
const char *symbols_object_name(const struct symbol_object *object);

/* Starts to read its names in the background, since they will be needed. */
void symbols_preload(struct symbol_object *object);

/* Never NULL, and the same pointer for every offset in one function. */
struct symbol_function *symbols_function(struct symbol_object *object, uint64_t file_offset);

/* Demangled on the first call. */
const char *symbols_function_name(struct symbol_function *function);

/* A new string: a symbol as a programmer would write it. */
char *symbols_demangle(const char *symbol);

/* The file offset of its first instruction. */
uint64_t symbols_function_offset(const struct symbol_function *function);

struct symbol_line {
	const char *file;
	int line;
};

/* The file's own address for an offset. False if nothing is loaded from there. */
bool symbols_address(struct symbol_object *object, uint64_t file_offset, uint64_t *address);

/* False without line information. The first call reads the object's DWARF, which can be slow. */
bool symbols_line(struct symbol_object *object, uint64_t file_offset, struct symbol_line *line);

/* Whether its DWARF is in one of the distribution's debug files, which are slow to open. */
bool symbols_debug_is_of_system(struct symbol_object *object);

struct symbol_scope {
	const char *function;
	struct symbol_line line; /* where it is, or calls the next; `file` is NULL if not known */
};

#define SYMBOLS_SCOPE_LIMIT 32

/* The function at an offset, and then those inlined there, the outermost first. Returns how many,
 * at least 1. It reads the DWARF too. */
size_t symbols_scopes(struct symbol_object *object, uint64_t file_offset,
		      struct symbol_scope scopes[SYMBOLS_SCOPE_LIMIT]);

/* The folder that the compiler ran in, where relative names of source files start; or NULL. */
const char *symbols_build_folder(struct symbol_object *object, uint64_t file_offset);

/* When its file was last written. */
uint64_t symbols_built_nanoseconds(const struct symbol_object *object);

/* The compiler and its flags, as the debug information has them; NULL without it. */
const char *symbols_producer(struct symbol_object *object, uint64_t file_offset);

/* Finds the names of the code that one process generates, wherever its compiler publishes them:
 * in a perf map, a jitdump file, GDB's JIT interface or HotSpot's tables. It only reads, and never
 * asks the program for anything. */
#pragma once

#include "platform/host/symbols.h"

struct jit_names;

/* A perf map that was last written before `started`, in Unix time, is an earlier process's. */
struct jit_names *jit_names_open(struct symbols *symbols, pid_t pid, double started);
void jit_names_set_start(struct jit_names *names, double started);

/* Reads what the files have gained. The process may be gone. */
void jit_names_close(struct jit_names *names);

/* Tell it of each executable mapping of a file: at `address` lies `file_offset`. */
void jit_names_notice_file(struct jit_names *names, const char *path, uint64_t address,
			   uint64_t file_offset);

/* For each address in generated code that a sample meets, since its name may be missing or stale.
 * It keeps its own cost down, so it may find nothing. */
void jit_names_seek(struct jit_names *names, uint64_t address);

/* Whether `method`, from a frame of Java's interpreter, has a name now. */
bool jit_names_seek_java_method(struct jit_names *names, uint64_t method);

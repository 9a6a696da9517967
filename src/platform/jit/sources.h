/* The ways in which compilers that run inside a program publish the names of their code. Each
 * reader takes any bytes, and gives what it finds to `code`, an object from symbols_generated(). */
#pragma once

#include <stdio.h>

#include "platform/host/symbols.h"

#define JIT_NAME_LIMIT_BYTES 1024 /* a longer name is cut */

/* These two read from the stream's position, and leave it at the first record that is not whole
 * yet, so they can be called again when the file has grown. */
void perf_map_read(FILE *file, bool is_complete, struct symbol_object *code);
void jitdump_read(FILE *file, struct symbol_object *code);

/* One of the ELF files that GDB's JIT interface lists. */
void gdb_jit_read_file(void *image, size_t size_bytes, struct symbol_object *code);

/* The whole list, from __jit_debug_descriptor at `descriptor`. `seen` starts zeroed, and keeps
 * files from being read twice. */
struct map;
void gdb_jit_read_list(int memory_fd, uint64_t descriptor, struct map *seen,
		       struct symbol_object *code);

/* The inside of a symbol object, for the files that read its names, lines and frames. */
#pragma once

#include <elfutils/libdw.h>

#include "base/map.h"
#include "platform/host/elf_file.h"
#include "platform/host/elf_functions.h"
#include "platform/host/symbols.h"

struct symbol_function {
	struct elf_function found;
	struct elf_functions *index; /* that it was found in */
	uint64_t file_offset;
	char *name;

	/* Only of generated code. */
	uint64_t size_bytes;
	size_t own_name_bytes; /* the rest of `name` is of the code that was here before */
	size_t samples;	       /* since it was named */
	bool is_loop;
	struct symbol_frame frame;
};

struct symbol_object {
	char *path;
	char *name;
	struct elf_file file;
	struct elf_file debug;
	struct symbol_function whole; /* for offsets that the file says nothing about */

	/* Each of the rest is read when it is first needed. */
	GElf_Phdr *segments;
	size_t segment_count;
	struct elf_functions *index;
	struct symbol_preload *preload;
	struct map functions; /* by start address */
	struct source_index *sources;
	struct frame_rules *frame_rules;

	struct generated_code *generated; /* NULL for a file */
};

/* Whether anything refers to its file's contents. */
bool symbol_object_was_read(const struct symbol_object *object);

/* NULL if it has no separate debug file. */
Elf *symbol_object_debug_file(struct symbol_object *object);

/* NULL without debug information. */
Dwarf *symbol_object_dwarf(struct symbol_object *object);

/* Waits for symbols_preload(), and gives the object its index and debug file. False if it has none.
 */
bool symbol_preload_deliver(struct symbol_object *object);
void symbol_preload_free(struct symbol_preload *preload);

void source_index_free(struct source_index *sources);
void frame_rules_free(struct frame_rules *rules);

struct generated_code *generated_code_new(pid_t pid);
void generated_code_free(struct generated_code *code);

/* NULL if nothing names it. */
struct symbol_function *generated_code_function(const struct generated_code *code,
						uint64_t address);
size_t generated_code_read(struct generated_code *code, uint64_t address, void *bytes,
			   size_t size_bytes);

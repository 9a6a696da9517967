/* Where the functions of one ELF file begin, for the symbols module. Addresses are the file's
 * own, before relocation. */
#pragma once

#include <gelf.h>
#include <stdbool.h>
#include <stdint.h>

struct elf_function {
	uint64_t start;
	const char *symbol; /* as the file spells it; NULL if it has none */
	const char *file;   /* the source file of a local symbol, if the table has it */
	bool is_local;
	bool is_stub; /* of the PLT; `symbol` is then its target */
};

/* `debug` may be NULL. Both files must outlive the result. */
struct elf_functions *elf_functions_read(Elf *elf, Elf *debug);
void elf_functions_free(struct elf_functions *functions);

/* What divides the code outside all symbols. Otherwise the first search for such code reads it. */
void elf_functions_read_boundaries(struct elf_functions *functions);

struct elf_function elf_functions_find(struct elf_functions *functions, uint64_t address);

/* Whether other functions have the same symbol. An unknown file counts as the same. */
struct elf_namesakes {
	bool in_same_file;
	bool in_other_files;
};

struct elf_namesakes elf_functions_namesakes(struct elf_functions *functions,
					     const struct elf_function *function);

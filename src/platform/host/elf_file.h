/* An ELF file and its separate debug file, for the symbols module. */
#pragma once

#include <gelf.h>
#include <stdbool.h>
#include <stdint.h>

#include "platform/host/file_identity.h"

struct elf_file {
	Elf *elf; /* NULL if the file is not open */
	int fd;
	void *image;	     /* instead of a descriptor */
	uint64_t image_hash; /* as it came: libelf writes to it when it unpacks a section */
	bool is_of_system;   /* a debug file under /usr/lib/debug */
	struct file_identity identity; /* when it was opened; of an image, only the size */
};

/* Takes over `fd`. False, with `fd` closed, unless it is an ELF file. */
bool elf_file_open(struct elf_file *file, int fd);

/* The same for the bytes of a file, which it copies. */
bool elf_file_open_copy(struct elf_file *file, const void *bytes, size_t size_bytes);

/* Whether it was opened from a copy, and from other bytes than these. */
bool elf_file_copy_differs(const struct elf_file *file, const void *bytes, size_t size_bytes);

/* Whether it is open, and still holds what it held then. */
bool elf_file_is_unchanged(const struct elf_file *file);

/* Zeroed if `fd` is not open. */
struct file_identity elf_file_identity(int fd);

/* This process's vDSO, which is the same in every 64-bit process. */
bool elf_file_open_vdso(struct elf_file *file);

/* Looks for the debug file of `stripped` by build id and by .gnu_debuglink, as GDB does.
 * Leaves `debug` alone if there is none. */
bool elf_file_open_debug(struct elf_file *debug, Elf *stripped, const char *stripped_path);
void elf_file_close(struct elf_file *file);

/* Opens a regular file for reading, without ever blocking on another kind. -1 on failure. */
int elf_file_descriptor(const char *path);

/* NULL if there is no such section, or it has no contents in this file. */
Elf_Scn *elf_file_section(Elf *elf, const char *name, GElf_Shdr *header);

/* The address of a variable that is defined in the table ".symtab" or ".dynsym"; 0 if there is
 * none. */
uint64_t elf_file_find_symbol(Elf *elf, const char *table, const char *name);

/* Passes on the code range of each frame description in .eh_frame. */
void elf_file_each_frame(Elf *elf, void (*visit)(uint64_t start, uint64_t end, void *context),
			 void *context);

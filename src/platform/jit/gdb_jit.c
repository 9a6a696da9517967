/* The structures are those of GDB's manual, "JIT Compilation Interface". LLVM always fills them. */
#include <gelf.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/map.h"
#include "base/memory.h"
#include "platform/host/elf_file.h"
#include "platform/jit/sources.h"

#define ENTRY_LIMIT 1000000
#define FILE_LIMIT_BYTES (64 << 20)

struct descriptor {
	uint32_t version, action;
	uint64_t relevant_entry, first_entry;
};

struct entry {
	uint64_t next, previous, file, size_bytes;
};

/* Numba puts a version and a hash of its options in each name, as ABI tags. */
static void drop_tags(char *name)
{
	for (char *tag, *end; (tag = strstr(name, "[abi:")) && (end = strchr(tag, ']'));)
		memmove(tag, end + 1, strlen(end + 1) + 1);
}

/* In a relocatable file, the compiler has set each section's address to where it put it. */
static void take_symbol(Elf *elf, const GElf_Sym *symbol, const char *name,
			struct symbol_object *code)
{
	uint64_t start = symbol->st_value;
	GElf_Ehdr file;
	GElf_Shdr section;
	char *readable;

	if (!name || !*name || GELF_ST_TYPE(symbol->st_info) != STT_FUNC ||
	    !gelf_getehdr(elf, &file) ||
	    !gelf_getshdr(elf_getscn(elf, symbol->st_shndx), &section) || !section.sh_addr)
		return;
	start += file.e_type == ET_REL ? section.sh_addr : 0;
	readable = symbols_demangle(name);
	drop_tags(readable);
	symbols_name_code(code, start, start + symbol->st_size, readable);
	free(readable);
}

void gdb_jit_read_file(void *image, size_t size_bytes, struct symbol_object *code)
{
	Elf *elf = elf_version(EV_CURRENT) ? elf_memory(image, size_bytes) : NULL;
	GElf_Shdr header = { 0 };
	Elf_Data *data = elf_getdata(elf_file_section(elf, ".symtab", &header), NULL);
	GElf_Sym symbol;

	for (int i = 0; data && gelf_getsym(data, i, &symbol); i++)
		take_symbol(elf, &symbol, elf_strptr(elf, header.sh_link, symbol.st_name), code);
	elf_end(elf);
}

static void read_entry(int memory_fd, const struct entry *entry, struct symbol_object *code)
{
	void *image = memory_alloc(entry->size_bytes, 1);

	if (pread(memory_fd, image, entry->size_bytes, (off_t)entry->file) ==
	    (ssize_t)entry->size_bytes)
		gdb_jit_read_file(image, entry->size_bytes, code);
	free(image);
}

void gdb_jit_read_list(int memory_fd, uint64_t descriptor, struct map *seen,
		       struct symbol_object *code)
{
	struct descriptor head;
	struct entry entry = { 0 };

	if (pread(memory_fd, &head, sizeof(head), (off_t)descriptor) == sizeof(head) &&
	    head.version == 1)
		entry.next = head.first_entry;
	for (int i = 0; entry.next && i < ENTRY_LIMIT; i++) {
		uint64_t key;

		if (pread(memory_fd, &entry, sizeof(entry), (off_t)entry.next) != sizeof(entry))
			return;
		key = hash_words(entry.file, &entry.size_bytes, sizeof(entry.size_bytes));
		if (entry.size_bytes <= FILE_LIMIT_BYTES && !map_get(seen, key))
			read_entry(memory_fd, &entry, code);
		map_put(seen, key, seen);
	}
}

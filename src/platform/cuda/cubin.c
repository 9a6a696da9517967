#include "platform/cuda/cubin.h"

#include <dirent.h>
#include <fcntl.h>
#include <gelf.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/text.h"

struct function {
	size_t index; /* 0 if there is none */
	uint64_t code_hash;
};

static uint64_t hash_of_section(Elf *elf, size_t index)
{
	const Elf_Data *data = elf_rawdata(elf_getscn(elf, index), NULL);

	return data && data->d_buf ? hash_words(HASH_START, data->d_buf, data->d_size) : 0;
}

static struct function function_in(Elf *elf, const char *name)
{
	for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));) {
		GElf_Shdr header;
		GElf_Sym symbol;

		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_SYMTAB)
			continue;
		for (int i = 0; gelf_getsym(elf_getdata(section, NULL), i, &symbol); i++)
			if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC &&
			    text_equal(elf_strptr(elf, header.sh_link, symbol.st_name), name))
				return (struct function){ (size_t)i,
							  hash_of_section(elf, symbol.st_shndx) };
	}
	return (struct function){ 0 };
}

static struct function function_of(const char *path, const char *symbol)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	Elf *elf = fd >= 0 && elf_version(EV_CURRENT) ? elf_begin(fd, ELF_C_READ_MMAP, NULL) : NULL;
	struct function function = function_in(elf, symbol);

	elf_end(elf);
	if (fd >= 0)
		close(fd);
	return function;
}

size_t cubin_symbol_index(const char *path, const char *symbol)
{
	return function_of(path, symbol).index;
}

char *cubin_find(const char *start, const char *symbol, const char **failure)
{
	const char *name = basename(start);
	char *folder_path = text_format("%.*s", (int)(name - start), start), *found = NULL;
	DIR *folder = opendir(folder_path);
	bool is_ambiguous = false;
	uint64_t code_hash = 0;

	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		struct function function;
		char *path;

		if (!text_starts_with(entry->d_name, name))
			continue;
		path = text_format("%s%s", folder_path, entry->d_name);
		function = function_of(path, symbol);
		is_ambiguous |= found && function.index && function.code_hash != code_hash;
		if (function.index && !found) {
			code_hash = function.code_hash;
			found = text_copy(path);
		}
		free(path);
	}
	if (folder)
		closedir(folder);
	free(folder_path);
	if (found && !is_ambiguous)
		return found;
	*failure = found ? "CUPTI gives its code and other code of its name the same checksum" :
			   "its code was not saved";
	free(found);
	return NULL;
}

#include "platform/host/elf_file.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/hash.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"

#define DEBUG_ROOT "/usr/lib/debug"

int elf_file_descriptor(const char *path)
{
	struct stat status;

	if (stat(path, &status) < 0 || !S_ISREG(status.st_mode))
		return -1;
	return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

struct file_identity elf_file_identity(int fd)
{
	struct stat status;

	return fd < 0 || fstat(fd, &status) < 0 ? (struct file_identity){ 0 } :
						  file_identity_of(&status);
}

bool elf_file_open(struct elf_file *file, int fd)
{
	*file = (struct elf_file){ .fd = fd, .identity = elf_file_identity(fd) };
	if (fd < 0)
		return false;
	elf_version(EV_CURRENT);
	/* Read, not mapped: a library that someone overwrites must not raise SIGBUS here. */
	file->elf = elf_begin(fd, ELF_C_READ, NULL);
	if (elf_kind(file->elf) == ELF_K_ELF)
		return true;
	elf_end(file->elf);
	close(fd);
	file->elf = NULL;
	return false;
}

bool elf_file_open_copy(struct elf_file *file, const void *bytes, size_t size_bytes)
{
	*file = (struct elf_file){ .fd = -1, .identity.size_bytes = size_bytes };
	file->image = memcpy(memory_alloc(1, size_bytes), bytes, size_bytes);
	file->image_hash = hash_words(HASH_START, bytes, size_bytes);
	elf_version(EV_CURRENT);
	file->elf = elf_memory(file->image, size_bytes);
	if (elf_kind(file->elf) == ELF_K_ELF)
		return true;
	elf_end(file->elf);
	free(file->image);
	*file = (struct elf_file){ .fd = -1 };
	return false;
}

bool elf_file_copy_differs(const struct elf_file *file, const void *bytes, size_t size_bytes)
{
	return file->image && file->image_hash != hash_words(HASH_START, bytes, size_bytes);
}

bool elf_file_open_vdso(struct elf_file *file)
{
	const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);

	*file = (struct elf_file){ .fd = -1 };
	return header &&
	       elf_file_open_copy(file, header,
				  header->e_shoff + header->e_shnum * header->e_shentsize);
}

bool elf_file_is_unchanged(const struct elf_file *file)
{
	struct file_identity now;

	if (!file->elf || file->image)
		return file->elf;
	now = elf_file_identity(file->fd);
	return file_identity_equal(&now, &file->identity);
}

void elf_file_close(struct elf_file *file)
{
	if (!file->elf)
		return;
	elf_end(file->elf);
	free(file->image);
	if (file->fd >= 0)
		close(file->fd);
	file->elf = NULL;
}

Elf_Scn *elf_file_section(Elf *elf, const char *name, GElf_Shdr *header)
{
	Elf_Scn *section = NULL;
	size_t names;

	if (elf_getshdrstrndx(elf, &names) < 0)
		return NULL;
	while ((section = elf_nextscn(elf, section)))
		if (gelf_getshdr(section, header) && header->sh_type != SHT_NOBITS &&
		    text_equal(elf_strptr(elf, names, header->sh_name), name))
			return section;
	return NULL;
}

uint64_t elf_file_find_symbol(Elf *elf, const char *table, const char *name)
{
	GElf_Shdr header = { 0 };
	Elf_Data *data = elf_getdata(elf_file_section(elf, table, &header), NULL);
	GElf_Sym symbol;

	for (int i = 0; data && gelf_getsym(data, i, &symbol); i++)
		if (GELF_ST_TYPE(symbol.st_info) == STT_OBJECT && symbol.st_shndx != SHN_UNDEF &&
		    text_equal(elf_strptr(elf, header.sh_link, symbol.st_name), name))
			return symbol.st_value;
	return 0;
}

/* The CRC-32 that .gnu_debuglink holds. */
static uint32_t checksum(int fd)
{
	unsigned char block[16384];
	uLong crc = 0;
	ssize_t count;

	for (off_t at = 0; (count = pread(fd, block, sizeof(block), at)) > 0; at += count)
		crc = crc32(crc, block, (uInt)count);
	return (uint32_t)crc;
}

/* A debug file left over from another build would give wrong names. Frees `path`. */
static bool open_if_matching(struct elf_file *debug, Elf *stripped, uint32_t crc, char *path)
{
	const void *wanted;
	const void *found;
	ssize_t id_bytes = dwelf_elf_gnu_build_id(stripped, &wanted);
	struct elf_file file = { 0 };
	bool matches = elf_file_open(&file, elf_file_descriptor(path));

	file.is_of_system = text_starts_with(path, DEBUG_ROOT);
	free(path);
	if (!matches)
		return false;
	if (id_bytes > 0)
		matches = dwelf_elf_gnu_build_id(file.elf, &found) == id_bytes &&
			  memcmp(wanted, found, id_bytes) == 0;
	else
		matches = checksum(file.fd) == crc;
	if (matches)
		*debug = file;
	else
		elf_file_close(&file);
	return matches;
}

static char *build_id_path(const unsigned char *id, size_t id_bytes)
{
	char *path = text_format(DEBUG_ROOT "/.build-id/%02x/", id[0]);

	for (size_t i = 1; i < id_bytes; i++)
		text_append(&path, "%02x", id[i]);
	text_append(&path, ".debug");
	return path;
}

bool elf_file_open_debug(struct elf_file *debug, Elf *stripped, const char *stripped_path)
{
	static const struct {
		const char *root;
		const char *subfolder;
	} places[] = { { "", "" }, { "", ".debug/" }, { DEBUG_ROOT, "" } };
	const char *slash = strrchr(stripped_path, '/');
	const void *id;
	ssize_t id_bytes = dwelf_elf_gnu_build_id(stripped, &id);
	GElf_Word crc = 0;
	const char *link = dwelf_elf_gnu_debuglink(stripped, &crc);

	if (id_bytes > 1 && open_if_matching(debug, stripped, crc, build_id_path(id, id_bytes)))
		return true;
	for (size_t i = 0; link && slash && i < ARRAY_LENGTH(places); i++) {
		char *path =
			text_format("%s%.*s/%s%s", places[i].root, (int)(slash - stripped_path),
				    stripped_path, places[i].subfolder, link);

		if (text_equal(path, stripped_path))
			free(path);
		else if (open_if_matching(debug, stripped, crc, path))
			return true;
	}
	return false;
}

/* 0 for the variable-length encodings, which no compiler uses for addresses. */
static size_t encoded_bytes(uint8_t encoding)
{
	switch (encoding & 0x07) {
	case DW_EH_PE_udata2:
		return 2;
	case DW_EH_PE_udata4:
		return 4;
	case DW_EH_PE_absptr:
	case DW_EH_PE_udata8:
		return 8;
	default:
		return 0;
	}
}

static uint64_t read_encoded(const uint8_t *bytes, uint8_t encoding)
{
	size_t size_bytes = encoded_bytes(encoding);
	unsigned unused_bits = 64 - 8 * size_bytes;
	uint64_t value = 0;

	memcpy(&value, bytes, size_bytes);
	if (size_bytes && encoding & DW_EH_PE_signed)
		return (int64_t)(value << unused_bits) >> unused_bits;
	return value;
}

/* The augmentation string is described in the Linux Standard Base, "Exception Frames". */
static uint8_t address_encoding(const Dwarf_CIE *cie)
{
	const char *letter = cie->augmentation;
	size_t at = 0;

	if (*letter++ != 'z')
		return DW_EH_PE_absptr;
	for (; *letter && at < cie->augmentation_data_size; letter++) {
		if (*letter == 'R')
			return cie->augmentation_data[at];
		if (*letter == 'P')
			at += 1 + encoded_bytes(cie->augmentation_data[at]);
		else if (*letter == 'L')
			at++;
	}
	return DW_EH_PE_absptr;
}

void elf_file_each_frame(Elf *elf, void (*visit)(uint64_t start, uint64_t end, void *context),
			 void *context)
{
	const unsigned char *ident = (const unsigned char *)elf_getident(elf, NULL);
	GElf_Shdr header = { 0 };
	Elf_Data *data = elf_getdata(elf_file_section(elf, ".eh_frame", &header), NULL);
	struct map encodings = { 0 }; /* by the CIE's offset */
	Dwarf_CFI_Entry entry;
	Dwarf_Off next;

	for (Dwarf_Off at = 0; data && dwarf_next_cfi(ident, data, true, at, &next, &entry) == 0;
	     at = next) {
		uint8_t *encoding;
		size_t size_bytes;
		uint64_t start;

		if (dwarf_cfi_cie_p(&entry)) {
			encoding = memory_alloc(1, 1);
			*encoding = address_encoding(&entry.cie);
			map_put(&encodings, at, encoding);
			continue;
		}
		encoding = map_get(&encodings, entry.fde.CIE_pointer);
		size_bytes = encoding ? encoded_bytes(*encoding) : 0;
		if (!size_bytes || entry.fde.start + 2 * size_bytes > entry.fde.end)
			continue;
		start = read_encoded(entry.fde.start, *encoding);
		if ((*encoding & 0x70) == DW_EH_PE_pcrel)
			start += header.sh_addr + (entry.fde.start - (const uint8_t *)data->d_buf);
		visit(start, start + read_encoded(entry.fde.start + size_bytes, *encoding),
		      context);
	}
	map_clear(&encodings, free);
}

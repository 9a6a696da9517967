#include "usage/translate/linux/loader.h"

#include <string.h>

#include "usage/translate/core/regions.h"
#include "usage/translate/core/sites.h"
#include "usage/translate/core/zone.h"
#include "usage/translate/kernel.h"
#include "usage/translate/linux/syscalls.h"

static long reserve(const struct program_headers *headers, uint64_t *bias)
{
	bool fixed = headers->file.e_type == ET_EXEC;
	uint64_t alignment = PAGE_BYTES;
	uint64_t low = UINT64_MAX;
	uint64_t high = 0;
	long start;

	for (size_t i = 0; i < headers->file.e_phnum; i++) {
		const Elf64_Phdr *segment = &headers->segments[i];

		if (segment->p_type != PT_LOAD)
			continue;
		if (segment->p_vaddr < low)
			low = page_floor(segment->p_vaddr);
		if (segment->p_vaddr + segment->p_memsz > high)
			high = page_ceiling(segment->p_vaddr + segment->p_memsz);
		if (!fixed && segment->p_align > alignment)
			alignment = segment->p_align;
	}
	start = fixed ? 0 : zone_take(high - low, alignment);
	if (start) {
		*bias = start - low;
		return 0;
	}
	start = kernel(SYS_mmap, fixed ? low : 0, high - low + alignment - PAGE_BYTES, PROT_NONE,
		       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE |
			       (fixed ? MAP_FIXED_NOREPLACE : 0),
		       -1);
	*bias = (start - low + alignment - 1) & -alignment;
	if (kernel_failed(start))
		return start;
	/* Before Linux 4.17, and in some sandboxes, the address is only a hint. */
	return fixed && *bias ? -EEXIST : 0;
}

static long map_segment(int fd, const Elf64_Phdr *segment, uint64_t bias)
{
	int protection = PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
			 (segment->p_flags & PF_X ? PROT_EXEC : 0);
	uint64_t start = page_floor(bias + segment->p_vaddr);
	uint64_t file_end = bias + segment->p_vaddr + segment->p_filesz;
	uint64_t end = page_ceiling(bias + segment->p_vaddr + segment->p_memsz);
	uint64_t zeroes = segment->p_filesz ? page_ceiling(file_end) : start;
	uint64_t offset = page_floor(segment->p_offset);
	long rc = 0;

	if (zeroes > start) {
		rc = kernel(SYS_mmap, start, zeroes - start, protection, MAP_PRIVATE | MAP_FIXED,
			    fd, offset);
		if (kernel_failed(rc))
			return rc;
		mappings_add(start, zeroes - start, protection, false, fd, offset);
		if (segment->p_memsz > segment->p_filesz && protection & PROT_WRITE)
			memset((void *)file_end, 0, zeroes - file_end);
	}
	if (end > zeroes) {
		rc = kernel(SYS_mmap, zeroes, end - zeroes, protection,
			    MAP_PRIVATE | MAP_FIXED | MAP_ANONYMOUS, -1);
		mappings_add(zeroes, end - zeroes, protection, false, -1, 0);
	}
	return kernel_failed(rc) ? rc : 0;
}

/* As fs/binfmt_elf.c does. Segments come in the order of their addresses. */
static void note_extent(const Elf64_Phdr *segment, struct loader_result *loaded)
{
	loaded->data_start = loaded->bias + segment->p_vaddr;
	loaded->data_end = loaded->data_start + segment->p_filesz;
	if (segment->p_flags & PF_X) {
		loaded->code_start = loaded->code_start ?: loaded->data_start;
		loaded->code_end = loaded->data_end;
	}
}

int loader_map(int fd, const struct program_headers *headers, struct loader_result *loaded)
{
	uint64_t table = headers->file.e_phoff;
	long rc = reserve(headers, &loaded->bias);

	loaded->entry = loaded->bias + headers->file.e_entry;
	for (size_t i = 0; rc == 0 && i < headers->file.e_phnum; i++) {
		const Elf64_Phdr *segment = &headers->segments[i];

		if (segment->p_type == PT_GNU_STACK)
			loaded->wants_executable_stack = segment->p_flags & PF_X;
		if (segment->p_type != PT_LOAD)
			continue;
		if (table >= segment->p_offset && table < segment->p_offset + segment->p_filesz)
			loaded->segment_table =
				loaded->bias + segment->p_vaddr + table - segment->p_offset;
		note_extent(segment, loaded);
		rc = map_segment(fd, segment, loaded->bias);
	}
	return rc;
}

void loader_add_vdso(const Elf64_Ehdr *vdso)
{
	const Elf64_Phdr *segment = (const Elf64_Phdr *)((const char *)vdso + vdso->e_phoff);
	uint64_t start = (uint64_t)vdso;

	while (segment->p_type != PT_LOAD)
		segment++;
	regions_map(&(struct code_region){ .start = start,
					   .end = page_ceiling(start + segment->p_memsz),
					   .object = sites_object("[vdso]", -1),
					   .executable = true });
}

#include "usage/gpu/collector/objects.h"

#include <link.h>
#include <string.h>

struct search {
	uintptr_t address;
	struct loaded_place place;
};

static const ElfW(Phdr) * segment_at(const struct dl_phdr_info *object, uintptr_t address)
{
	for (unsigned i = 0; i < object->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &object->dlpi_phdr[i];

		if (segment->p_type == PT_LOAD &&
		    address - object->dlpi_addr - segment->p_vaddr < segment->p_memsz)
			return segment;
	}
	return NULL;
}

static int try_address(struct dl_phdr_info *object, size_t size, void *context)
{
	struct search *search = context;
	const ElfW(Phdr) *segment = segment_at(object, search->address);

	(void)size;
	if (!segment)
		return 0;
	search->place = (struct loaded_place){
		.path = object->dlpi_name,
		.start = object->dlpi_addr + segment->p_vaddr,
		.end = object->dlpi_addr + segment->p_vaddr + segment->p_memsz,
		.file_offset = segment->p_offset,
		.is_collector = segment_at(object, (uintptr_t)try_address),
	};
	return 1;
}

struct loaded_place objects_locate(const void *address)
{
	struct search search = { .address = (uintptr_t)address };

	dl_iterate_phdr(try_address, &search);
	return search.place;
}

bool objects_name_starts(const char *path, const char *start)
{
	return path && strncmp(basename(path), start, strlen(start)) == 0;
}

static int try_name(struct dl_phdr_info *object, size_t size, void *context)
{
	const char **name = context;

	(void)size;
	if (!objects_name_starts(object->dlpi_name, *name))
		return 0;
	*name = object->dlpi_name;
	return 1;
}

const char *objects_named(const char *start)
{
	return dl_iterate_phdr(try_name, &start) ? start : NULL;
}

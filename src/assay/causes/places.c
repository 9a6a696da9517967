#include "assay/causes/places.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "platform/host/elf_file.h"

struct mapping {
	uint64_t start, end, offset;
	const char *path;
	struct symbol_object *object; /* once it is needed */
};

struct mappings {
	char *text;
	struct mapping *items; /* by address */
	size_t count;
};

static struct mappings read_mappings(const char *maps)
{
	struct mappings mappings = { .text = text_copy(maps) };
	char *rest = mappings.text;

	for (char *line; (line = strsep(&rest, "\n"));) {
		struct mapping mapping = { 0 };
		int path = 0;

		/* NOLINTNEXTLINE(cert-err34-c) */
		sscanf(line, "%" SCNx64 "-%" SCNx64 " %*s %" SCNx64 " %*s %*s %n", &mapping.start,
		       &mapping.end, &mapping.offset, &path);
		mapping.path = line + path;
		if (path)
			*ARRAY_APPEND(mappings.items, mappings.count) = mapping;
	}
	return mappings;
}

static void release_mappings(struct mappings *mappings)
{
	free(mappings->items);
	free(mappings->text);
}

static int compare_address(const void *key, const void *item)
{
	const struct mapping *mapping = item;
	uint64_t address = *(const uint64_t *)key;

	return (address >= mapping->end) - (address < mapping->start);
}

static struct mapping *find_mapping(const struct mappings *mappings, uint64_t address)
{
	return mappings->count ? bsearch(&address, mappings->items, mappings->count,
					 sizeof(*mappings->items), compare_address) :
				 NULL;
}

static bool holds(const struct counts *counts, struct symbol_object *object, uint64_t offset,
		  const struct trace_instruction *code)
{
	uint8_t bytes[sizeof(code->bytes)];

	return counts_find_piece(counts, object, offset) &&
	       symbols_read_code(object, offset, bytes, code->length) == code->length &&
	       !memcmp(bytes, code->bytes, code->length);
}

/* A file that has been replaced or deleted since is known by its code instead of its path. */
static struct symbol_object *find_file(const struct counts *counts, const struct mapping *mapping,
				       const struct trace_instruction *code)
{
	uint64_t offset = code->address - mapping->start + mapping->offset;
	struct symbol_object *named = symbols_object(counts->symbols, mapping->path);

	if (holds(counts, named, offset, code))
		return named;
	for (size_t i = 0; i < counts->piece_count; i++) {
		struct symbol_object *object = counts->pieces[i].object;

		if ((!i || object != counts->pieces[i - 1].object) &&
		    holds(counts, object, offset, code))
			return object;
	}
	return named;
}

void places_find_code(struct study *study, const struct counts *counts)
{
	struct mappings mappings = read_mappings(study->maps);

	for (size_t i = 0; i < study->trace->instruction_count; i++) {
		struct study_instruction *instruction = &study->instructions[i];
		struct mapping *mapping = find_mapping(&mappings, instruction->code->address);

		if (!mapping || !instruction->runs)
			continue;
		if (!mapping->object)
			mapping->object =
				symbols_path_is_jit(mapping->path) ?
					symbols_generated(counts->symbols, study->trace->pid) :
					find_file(counts, mapping, instruction->code);
		instruction->offset = instruction->code->address;
		if (!symbols_is_generated(mapping->object))
			instruction->offset += mapping->offset - mapping->start;
		instruction->piece =
			counts_find_piece(counts, mapping->object, instruction->offset);
	}
	release_mappings(&mappings);
}

/* The first mapping of the file whose data this is. Its zeroed data follows it, with no name. */
static const struct mapping *start_of_file(const struct mappings *mappings, uint64_t address)
{
	const struct mapping *mapping = find_mapping(mappings, address), *first = mappings->items;

	if (mapping && mapping > first && !*mapping->path && mapping[-1].end == mapping->start)
		mapping--;
	if (!mapping || *mapping->path != '/')
		return NULL;
	while (mapping->offset && mapping > first && text_equal(mapping[-1].path, mapping->path))
		mapping--;
	return mapping;
}

static uint64_t first_address(Elf *elf)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD)
			return segment.p_vaddr - segment.p_offset;
	return 0;
}

static const char *find_variable(Elf *elf, const char *table, uint64_t address)
{
	GElf_Shdr header;
	Elf_Scn *section = elf_file_section(elf, table, &header);
	Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
	GElf_Sym symbol;

	for (int i = 0; data && gelf_getsym(data, i, &symbol); i++)
		if (GELF_ST_TYPE(symbol.st_info) == STT_OBJECT &&
		    address - symbol.st_value < symbol.st_size)
			return elf_strptr(elf, header.sh_link, symbol.st_name);
	return NULL;
}

void places_name_data(const struct study *study, uint64_t address, char *name, size_t size_bytes)
{
	struct mappings mappings = read_mappings(study->maps);
	const struct mapping *mapping = start_of_file(&mappings, address);
	struct elf_file file;

	*name = '\0';
	if (mapping && elf_file_open(&file, elf_file_descriptor(mapping->path))) {
		address += first_address(file.elf) - mapping->start;
		snprintf(name, size_bytes, "%s",
			 find_variable(file.elf, ".symtab", address)	     ?:
				 find_variable(file.elf, ".dynsym", address) ?:
									       "");
		elf_file_close(&file);
	}
	release_mappings(&mappings);
}

/* Source lines and inlined functions, from an object's DWARF. */
#include <dwarf.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "platform/host/line_table.h"
#include "platform/host/symbol_object.h"

#define NESTING_LIMIT 64

struct die_range {
	uint64_t start;
	uint64_t end;
	Dwarf_Die die;
};

struct die_ranges {
	struct die_range *items;
	size_t count;
};

struct source_index {
	Dwarf *dwarf;
	struct die_ranges units;
	struct map functions; /* struct die_ranges, by the address of a unit's entry */
	struct map lines;     /* struct line_table, by the same */
	struct map names;     /* demangled, by the address of the mangled one */
};

/* Code that the linker discarded is left at address 0. */
static void add_ranges(struct die_ranges *ranges, Dwarf_Die *die)
{
	struct die_range range = { .die = *die };
	ptrdiff_t next = 0;
	Dwarf_Addr base;

	while ((next = dwarf_ranges(die, next, &base, &range.start, &range.end)) > 0)
		if (range.start && range.start < range.end)
			*ARRAY_APPEND(ranges->items, ranges->count) = range;
}

static int compare_ranges(const void *first, const void *second)
{
	const struct die_range *a = first;
	const struct die_range *b = second;

	return (a->start > b->start) - (a->start < b->start);
}

static void sort_ranges(struct die_ranges *ranges)
{
	if (ranges->count)
		qsort(ranges->items, ranges->count, sizeof(*ranges->items), compare_ranges);
}

static int compare_address_to_range(const void *key, const void *item)
{
	const struct die_range *range = item;
	uint64_t address = *(const uint64_t *)key;

	return (address >= range->end) - (address < range->start);
}

static Dwarf_Die *find_die(const struct die_ranges *ranges, uint64_t address)
{
	struct die_range *range = NULL;

	if (ranges->count)
		range = bsearch(&address, ranges->items, ranges->count, sizeof(*range),
				compare_address_to_range);
	return range ? &range->die : NULL;
}

/* dwarf_addrdie() would need .debug_aranges, which clang leaves out. */
static struct source_index *sources_of(struct symbol_object *object)
{
	struct source_index *sources = object->sources;
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;

	if (sources)
		return sources;
	sources = object->sources = memory_alloc(1, sizeof(*sources));
	if (!elf_file_is_unchanged(&object->file))
		return sources;
	sources->dwarf = dwarf_begin_elf(object->file.elf, DWARF_C_READ, NULL);
	if (!sources->dwarf && symbol_object_debug_file(object))
		sources->dwarf = dwarf_begin_elf(object->debug.elf, DWARF_C_READ, NULL);
	while (sources->dwarf &&
	       dwarf_get_units(sources->dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0)
		add_ranges(&sources->units, &die);
	sort_ranges(&sources->units);
	return sources;
}

Dwarf *symbol_object_dwarf(struct symbol_object *object)
{
	return sources_of(object)->dwarf;
}

bool symbols_debug_is_of_system(struct symbol_object *object)
{
	return object->file.elf && symbol_object_debug_file(object) && object->debug.is_of_system;
}

static void free_ranges(void *value)
{
	struct die_ranges *ranges = value;

	free(ranges->items);
	free(ranges);
}

static void free_lines(void *table)
{
	line_table_free(table);
}

void source_index_free(struct source_index *sources)
{
	if (!sources)
		return;
	dwarf_end(sources->dwarf);
	map_clear(&sources->functions, free_ranges);
	map_clear(&sources->lines, free_lines);
	map_clear(&sources->names, free);
	free(sources->units.items);
	free(sources);
}

static Dwarf_Die *unit_at(struct symbol_object *object, uint64_t file_offset, uint64_t *address)
{
	if (!symbols_address(object, file_offset, address))
		return NULL;
	return find_die(&sources_of(object)->units, *address);
}

/* libdw has unpacked the section by now. */
static struct line_table *read_lines(Dwarf *dwarf, Dwarf_Die *unit)
{
	Elf *elf = dwarf_getelf(dwarf);
	GElf_Shdr header;
	Elf_Data *data = elf_getdata(elf_file_section(elf, ".debug_line", &header) ?:
					     elf_file_section(elf, ".zdebug_line", &header),
				     NULL);
	Dwarf_Attribute attribute;
	Dwarf_Word start;

	if (!data || dwarf_formudata(dwarf_attr(unit, DW_AT_stmt_list, &attribute), &start) != 0 ||
	    start >= data->d_size)
		return line_table_read("", 0);
	return line_table_read((const char *)data->d_buf + start, data->d_size - start);
}

static const struct line_table_row *row_at(struct source_index *sources, Dwarf_Die *unit,
					   uint64_t address)
{
	struct line_table *table = map_get(&sources->lines, (uintptr_t)unit->addr);

	if (!table) {
		table = read_lines(sources->dwarf, unit);
		map_put(&sources->lines, (uintptr_t)unit->addr, table);
	}
	return line_table_find(table, address);
}

static const char *file_name(Dwarf_Die *unit, size_t number)
{
	Dwarf_Files *files;

	if (dwarf_getsrcfiles(unit, &files, NULL) != 0)
		return NULL;
	return dwarf_filesrc(files, number, NULL, NULL);
}

bool symbols_line(struct symbol_object *object, uint64_t file_offset, struct symbol_line *line)
{
	uint64_t address;
	Dwarf_Die *unit = unit_at(object, file_offset, &address);
	const struct line_table_row *row = unit ? row_at(object->sources, unit, address) : NULL;

	if (!row)
		return false;
	*line = (struct symbol_line){ file_name(unit, row->file), (int)row->line };
	return line->file && line->line > 0;
}

/* With -gsplit-dwarf a unit has only its ranges and lines, and the rest is in a .dwo file. */
static Dwarf_Die contents_of(Dwarf_Die *unit)
{
	Dwarf_Die split = { 0 };
	uint8_t type = 0;

	dwarf_cu_info(unit->cu, NULL, &type, NULL, &split, NULL, NULL, NULL);
	return type == DW_UT_skeleton && split.addr ? split : *unit;
}

static const char *unit_text(struct symbol_object *object, uint64_t file_offset, unsigned name)
{
	uint64_t address;
	Dwarf_Die *unit = unit_at(object, file_offset, &address);
	Dwarf_Attribute attribute;
	Dwarf_Die contents;

	if (!unit)
		return NULL;
	contents = dwarf_hasattr(unit, name) ? *unit : contents_of(unit);
	return dwarf_formstring(dwarf_attr(&contents, name, &attribute));
}

const char *symbols_producer(struct symbol_object *object, uint64_t file_offset)
{
	return unit_text(object, file_offset, DW_AT_producer);
}

const char *symbols_build_folder(struct symbol_object *object, uint64_t file_offset)
{
	return unit_text(object, file_offset, DW_AT_comp_dir);
}

uint64_t symbols_built_nanoseconds(const struct symbol_object *object)
{
	return object->file.identity.modified_nanoseconds;
}

/* Functions lie in namespaces and modules; lambdas, OpenMP bodies and Fortran's contained
 * procedures lie in other functions. dwarf_getscopes() would search them all for each address. */
static void add_functions(struct die_ranges *ranges, Dwarf_Die *parent, int depth)
{
	Dwarf_Die die;

	if (depth == NESTING_LIMIT || dwarf_child(parent, &die) != 0)
		return;
	do {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_subprogram)
			add_ranges(ranges, &die);
		if (tag != DW_TAG_inlined_subroutine)
			add_functions(ranges, &die, depth + 1);
	} while (dwarf_siblingof(&die, &die) == 0);
}

static Dwarf_Die *function_at(struct source_index *sources, Dwarf_Die *unit, uint64_t address)
{
	struct die_ranges *ranges = map_get(&sources->functions, (uintptr_t)unit->addr);

	if (!ranges) {
		Dwarf_Die contents = contents_of(unit);

		ranges = memory_alloc(1, sizeof(*ranges));
		add_functions(ranges, &contents, 0);
		sort_ranges(ranges);
		map_put(&sources->functions, (uintptr_t)unit->addr, ranges);
	}
	return find_die(ranges, address);
}

/* Moves `scope` to its block or inlined call that holds the address. False if it has none. */
static bool descend(Dwarf_Die *scope, uint64_t address)
{
	Dwarf_Die die;

	if (dwarf_child(scope, &die) != 0)
		return false;
	do {
		if (dwarf_haspc(&die, address) == 1) {
			*scope = die;
			return true;
		}
	} while (dwarf_siblingof(&die, &die) == 0);
	return false;
}

static const char *inlined_name(struct source_index *sources, Dwarf_Die *call)
{
	Dwarf_Attribute attribute;
	const char *symbol =
		dwarf_formstring(dwarf_attr_integrate(call, DW_AT_linkage_name, &attribute));
	char *name;

	if (!symbol || !(text_starts_with(symbol, "_Z") || text_starts_with(symbol, "_R")))
		return dwarf_diename(call);
	name = map_get(&sources->names, (uintptr_t)symbol);
	if (!name) {
		name = symbols_demangle(symbol);
		map_put(&sources->names, (uintptr_t)symbol, name);
	}
	return name;
}

static struct symbol_line call_line(Dwarf_Die *unit, Dwarf_Die *call)
{
	Dwarf_Attribute attribute;
	Dwarf_Word file;
	Dwarf_Word line;

	if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &file) != 0 ||
	    dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &line) != 0 || !line)
		return (struct symbol_line){ 0 };
	return (struct symbol_line){ file_name(unit, file), (int)line };
}

size_t symbols_scopes(struct symbol_object *object, uint64_t file_offset,
		      struct symbol_scope scopes[SYMBOLS_SCOPE_LIMIT])
{
	uint64_t address;
	Dwarf_Die *unit = unit_at(object, file_offset, &address);
	Dwarf_Die *function = unit ? function_at(object->sources, unit, address) : NULL;
	Dwarf_Die scope = function ? *function : (Dwarf_Die){ 0 };
	size_t count = 1;

	scopes[0].function = symbols_function_name(symbols_function(object, file_offset));
	while (function && descend(&scope, address)) {
		const char *name = dwarf_tag(&scope) == DW_TAG_inlined_subroutine ?
					   inlined_name(object->sources, &scope) :
					   NULL;

		if (!name)
			continue;
		/* Past the limit, the innermost takes the last place. */
		if (count < SYMBOLS_SCOPE_LIMIT)
			scopes[count++ - 1].line = call_line(unit, &scope);
		scopes[count - 1].function = name;
	}
	if (!symbols_line(object, file_offset, &scopes[count - 1].line))
		scopes[count - 1].line = (struct symbol_line){ 0 };
	return count;
}

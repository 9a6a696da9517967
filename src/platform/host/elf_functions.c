#include "platform/host/elf_functions.h"

#include <stdlib.h>
#include <string.h>

#include "base/map.h"
#include "base/memory.h"
#include "base/sort.h"
#include "base/text.h"
#include "platform/host/elf_file.h"
#include "platform/host/go_functions.h"

/* Where several marks share an address, the earliest kind stands. */
enum mark_kind {
	MARK_SIZED_SYMBOL,
	MARK_BARE_SYMBOL, /* a function or a global label, without a size */
	MARK_LOCAL_LABEL,
	MARK_FRAME,
	MARK_POINTED_AT, /* the file's data holds a pointer to it */
	MARK_END,	 /* of a function, or the start of a section: unclaimed code follows */
};

struct mark {
	uint64_t address;
	uint64_t size_bytes;
	const char *name;
	const char *file;
	const struct mark *namesake; /* the next whose name has the same hash */
	uint8_t kind;
	bool local;
};

struct marks {
	struct mark *items;
	size_t count;
	size_t found; /* last time, plus one: most searches come in the order of their addresses */
};

struct stub_table {
	Elf_Scn *section;
	GElf_Shdr header;
};

struct elf_functions {
	Elf *elf;
	struct marks symbols;
	struct stub_table stub_tables[4];

	/* Read only once an address falls outside every symbol. */
	struct marks boundaries;
	struct map slot_names; /* by the address of a GOT slot */
	bool slots_read;

	struct map by_name; /* the symbols, once a local one is named */
};

static void add_mark(struct marks *marks, struct mark mark)
{
	*ARRAY_APPEND(marks->items, marks->count) = mark;
}

/* glibc calls its own functions by aliases that start with __GI_. */
static int obscurity(const char *name)
{
	return (int)strspn(name, "_") + (text_starts_with(name, "__GI_") ? 100 : 0);
}

/* Of aliases, the one that a programmer would have typed comes first. */
static int compare_marks(const struct mark *a, const struct mark *b)
{
	int order;

	if (a->kind != b->kind || !a->name)
		return a->kind - b->kind;
	order = obscurity(a->name) - obscurity(b->name);
	if (!order)
		order = a->local - b->local;
	if (!order)
		order = (int)strcspn(a->name, "@") - (int)strcspn(b->name, "@");
	return order ? order : strcmp(a->name, b->name);
}

/* Sorts, and keeps for each address the best mark that does not lie within the last one kept. */
static void settle(struct marks *marks,
		   bool (*lies_within)(const struct mark *, const struct mark *))
{
	struct sort_item *places = memory_alloc(marks->count, sizeof(*places));
	struct marks kept = { 0 };

	for (size_t i = 0; i < marks->count; i++)
		places[i] = (struct sort_item){ marks->items[i].address, &marks->items[i] };
	sort_by_key(places, marks->count);
	for (size_t at = 0; at < marks->count;) {
		const struct mark *last = kept.count ? &kept.items[kept.count - 1] : NULL;
		const struct mark *best = NULL;

		for (uint64_t address = places[at].key;
		     at < marks->count && places[at].key == address; at++) {
			const struct mark *mark = places[at].value;

			if (!(last && lies_within(mark, last)) &&
			    (!best || compare_marks(mark, best) < 0))
				best = mark;
		}
		if (best)
			add_mark(&kept, *best);
	}
	free(places);
	free(marks->items);
	*marks = kept;
}

static bool within_symbol(const struct mark *mark, const struct mark *last)
{
	/* Linkers make hidden entry points local, and mold all that are not exported. Those must
	 * not pass for labels of another file's function, such as the C runtime's frame_dummy. */
	if (last->kind == MARK_BARE_SYMBOL)
		return mark->kind == MARK_LOCAL_LABEL && (!last->local || mark->file == last->file);
	return mark->address < last->address + last->size_bytes &&
	       mark->address + mark->size_bytes <= last->address + last->size_bytes;
}

/* A pointer into a known function is a jump table's. Elsewhere it is the only sign of where a
 * stripped assembly kernel begins. */
static bool within_function(const struct mark *mark, const struct mark *last)
{
	return mark->kind == MARK_POINTED_AT && last->kind < MARK_POINTED_AT;
}

static const struct mark *mark_at_or_before(struct marks *marks, uint64_t address)
{
	size_t low = marks->found;
	size_t high = marks->count;

	if (low && marks->items[low - 1].address > address)
		low = 0;
	else if (low == high || marks->items[low].address > address)
		high = low;
	while (low < high) {
		size_t middle = (low + high) / 2;

		if (marks->items[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	marks->found = low;
	return low ? &marks->items[low - 1] : NULL;
}

static bool is_code_section(Elf *elf, size_t index)
{
	GElf_Shdr header;

	return gelf_getshdr(elf_getscn(elf, index), &header) && header.sh_flags & SHF_EXECINSTR;
}

static bool read_symbols(struct marks *marks, Elf *elf, const char *table_name)
{
	GElf_Shdr header;
	Elf_Data *data = elf ? elf_getdata(elf_file_section(elf, table_name, &header), NULL) : NULL;
	const char *file = NULL;
	GElf_Sym symbol;

	for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
		int type = GELF_ST_TYPE(symbol.st_info);
		struct mark mark = { .address = symbol.st_value,
				     .size_bytes = symbol.st_size,
				     .local = GELF_ST_BIND(symbol.st_info) == STB_LOCAL };

		/* A file's local symbols follow its name. */
		if (type == STT_FILE)
			file = elf_strptr(elf, header.sh_link, symbol.st_name);
		if (mark.local && file && *file)
			mark.file = basename(file);
		if ((type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) ||
		    !is_code_section(elf, symbol.st_shndx))
			continue;
		mark.name = elf_strptr(elf, header.sh_link, symbol.st_name);
		/* Arm marks runs of code and data with $x and $d; annobin's notes start with '.'.
		 */
		if (!mark.name || strchr("$.", mark.name[0]))
			continue;
		if (!symbol.st_size)
			mark.kind = type == STT_NOTYPE && mark.local ? MARK_LOCAL_LABEL :
								       MARK_BARE_SYMBOL;
		add_mark(marks, mark);
	}
	return data != NULL;
}

static void mark_go_function(uint64_t start, uint64_t end, const char *name, void *marks)
{
	add_mark(marks, (struct mark){ .address = start, .size_bytes = end - start, .name = name });
}

/* Go's code has no .eh_frame either, so without this it would all be one function. */
static void read_go_functions(struct marks *marks, Elf *elf)
{
	GElf_Shdr header;
	Elf_Data *data =
		elf_getdata(elf_file_section(elf, ".gopclntab", &header) ?:
				    elf_file_section(elf, ".data.rel.ro.gopclntab", &header),
			    NULL);

	if (data)
		go_functions_each(data->d_buf, data->d_size, mark_go_function, marks);
}

struct elf_functions *elf_functions_read(Elf *elf, Elf *debug)
{
	static const char *const stub_sections[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };
	struct elf_functions *functions = memory_alloc(1, sizeof(*functions));

	functions->elf = elf;
	if (!read_symbols(&functions->symbols, debug, ".symtab")) {
		/* A partly stripped .symtab can lack what .dynsym has. */
		if (!read_symbols(&functions->symbols, elf, ".symtab"))
			read_go_functions(&functions->symbols, elf);
		read_symbols(&functions->symbols, elf, ".dynsym");
	}
	settle(&functions->symbols, within_symbol);
	for (size_t i = 0; i < ARRAY_LENGTH(stub_sections); i++) {
		struct stub_table *table = &functions->stub_tables[i];

		table->section = elf_file_section(elf, stub_sections[i], &table->header);
	}
	return functions;
}

void elf_functions_free(struct elf_functions *functions)
{
	if (!functions)
		return;
	free(functions->symbols.items);
	free(functions->boundaries.items);
	map_clear(&functions->slot_names, NULL);
	map_clear(&functions->by_name, NULL);
	free(functions);
}

typedef void relocation_visitor(struct elf_functions *functions, const GElf_Rela *relocation,
				size_t symbol_section);

static void each_relocation(struct elf_functions *functions, relocation_visitor *visit)
{
	Elf_Scn *section = NULL;
	GElf_Rela relocation;
	GElf_Shdr header;

	while ((section = elf_nextscn(functions->elf, section))) {
		Elf_Data *data;

		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA ||
		    !(header.sh_flags & SHF_ALLOC))
			continue;
		data = elf_getdata(section, NULL);
		for (int i = 0; data && gelf_getrela(data, i, &relocation); i++)
			visit(functions, &relocation, header.sh_link);
	}
}

static void name_slot(struct elf_functions *functions, const GElf_Rela *relocation,
		      size_t symbol_section)
{
	unsigned type = GELF_R_TYPE(relocation->r_info);
	const char *name = NULL;

	if (type == R_X86_64_IRELATIVE) {
		const struct mark *resolver =
			mark_at_or_before(&functions->symbols, relocation->r_addend);

		if (resolver && resolver->address == (uint64_t)relocation->r_addend)
			name = resolver->name;
	} else if (type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT) {
		Elf_Scn *section = elf_getscn(functions->elf, symbol_section);
		GElf_Shdr header;
		GElf_Sym symbol;

		if (gelf_getshdr(section, &header) &&
		    gelf_getsym(elf_getdata(section, NULL), GELF_R_SYM(relocation->r_info),
				&symbol))
			name = elf_strptr(functions->elf, header.sh_link, symbol.st_name);
	}
	if (name)
		map_put(&functions->slot_names, relocation->r_offset, (void *)name);
}

/* An x86-64 stub is `jmp *slot(%rip)`, perhaps after endbr64 and a bnd prefix. */
static struct elf_function find_stub(struct elf_functions *functions,
				     const struct stub_table *table, uint64_t address)
{
	enum { JUMP_BYTES = 6 };
	const GElf_Shdr *header = &table->header;
	size_t stub_bytes = header->sh_entsize == 8 || header->sh_addralign == 8 ? 8 : 16;
	size_t offset = (address - header->sh_addr) / stub_bytes * stub_bytes;
	struct elf_function stub = { .start = header->sh_addr + offset, .is_stub = true };
	Elf_Data *data = elf_getdata(table->section, NULL);
	const char *code;
	const char *jump;
	int32_t distance;

	if (!data || offset + stub_bytes > data->d_size)
		return stub;
	code = (const char *)data->d_buf + offset;
	jump = memmem(code, stub_bytes - sizeof(distance), "\xff\x25", 2);
	if (!jump)
		return stub;
	if (!functions->slots_read)
		each_relocation(functions, name_slot);
	functions->slots_read = true;
	memcpy(&distance, jump + 2, sizeof(distance));
	stub.symbol =
		map_get(&functions->slot_names, stub.start + (jump - code) + JUMP_BYTES + distance);
	return stub;
}

static void mark_frame(uint64_t start, uint64_t end, void *marks)
{
	add_mark(marks, (struct mark){ .address = start, .kind = MARK_FRAME });
	add_mark(marks, (struct mark){ .address = end, .kind = MARK_END });
}

static void mark_pointer(struct elf_functions *functions, const GElf_Rela *relocation,
			 size_t symbol_section)
{
	(void)symbol_section;
	if (GELF_R_SYM(relocation->r_info) == 0)
		add_mark(&functions->boundaries,
			 (struct mark){ .address = relocation->r_addend, .kind = MARK_POINTED_AT });
}

void elf_functions_read_boundaries(struct elf_functions *functions)
{
	struct marks *boundaries = &functions->boundaries;
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	add_mark(boundaries, (struct mark){ .kind = MARK_END });
	while ((section = elf_nextscn(functions->elf, section)))
		if (gelf_getshdr(section, &header) && header.sh_flags & SHF_ALLOC)
			add_mark(boundaries,
				 (struct mark){ .address = header.sh_addr, .kind = MARK_END });
	for (size_t i = 0; i < functions->symbols.count; i++) {
		struct mark mark = functions->symbols.items[i];

		if (mark.size_bytes)
			mark = (struct mark){ .address = mark.address + mark.size_bytes,
					      .kind = MARK_END };
		add_mark(boundaries, mark);
	}
	elf_file_each_frame(functions->elf, mark_frame, boundaries);
	each_relocation(functions, mark_pointer);
	settle(boundaries, within_function);
}

static struct elf_function function_of(const struct mark *mark)
{
	return (struct elf_function){ .start = mark->address,
				      .symbol = mark->name,
				      .file = mark->file,
				      .is_local = mark->local };
}

struct elf_function elf_functions_find(struct elf_functions *functions, uint64_t address)
{
	const struct mark *mark = mark_at_or_before(&functions->symbols, address);

	if (mark && address - mark->address < mark->size_bytes)
		return function_of(mark);
	for (size_t i = 0; i < ARRAY_LENGTH(functions->stub_tables); i++) {
		const struct stub_table *table = &functions->stub_tables[i];

		if (table->section && address - table->header.sh_addr < table->header.sh_size)
			return find_stub(functions, table, address);
	}
	if (!functions->boundaries.count)
		elf_functions_read_boundaries(functions);
	mark = mark_at_or_before(&functions->boundaries, address);
	return function_of(mark);
}

static void index_names(struct elf_functions *functions)
{
	for (size_t i = 0; i < functions->symbols.count; i++) {
		struct mark *mark = &functions->symbols.items[i];
		uint64_t key = text_hash(mark->name);

		mark->namesake = map_get(&functions->by_name, key);
		map_put(&functions->by_name, key, mark);
	}
}

struct elf_namesakes elf_functions_namesakes(struct elf_functions *functions,
					     const struct elf_function *function)
{
	struct elf_namesakes found = { 0 };

	if (!functions->by_name.count)
		index_names(functions);
	for (const struct mark *mark = map_get(&functions->by_name, text_hash(function->symbol));
	     mark; mark = mark->namesake) {
		if (mark->address == function->start || !text_equal(mark->name, function->symbol))
			continue;
		if (!function->file || text_equal(mark->file, function->file))
			found.in_same_file = true;
		else
			found.in_other_files = true;
	}
	return found;
}

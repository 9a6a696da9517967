/* HotSpot exports tables of its structures' fields and sizes for debuggers: OpenJDK's
 * src/hotspot/share/runtime/vmStructs.hpp. Nothing but their names is assumed here. */
#include "platform/jit/hotspot.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"
#include "platform/host/elf_file.h"
#include "platform/jit/sources.h"

#define TABLE_LIMIT 8192
#define HEAP_LIMIT 8
#define HOP_LIMIT 65536
#define TEXT_BYTES 64
#define WORD_BYTES 8
#define FREE_SEGMENT 0xff

enum field {
	HEAPS,
	ONLY_HEAP,
	ARRAY_COUNT,
	ARRAY_ITEMS,
	HEAP_MEMORY,
	HEAP_SEGMENTS,
	HEAP_SHIFT,
	SPACE_LOW,
	SPACE_HIGH,
	BLOB_NAME,
	BLOB_BYTES,
	BLOB_FRAME_WORDS,
	BLOB_CODE,
	BLOB_CODE_OFFSET,
	BLOB_METHOD,
	METHOD_CONSTANT,
	CONSTANT_POOL,
	CONSTANT_NAME,
	POOL_CLASS,
	CLASS_NAME,
	SYMBOL_LENGTH,
	SYMBOL_TEXT,
	SIZE_OF_POOL,
	SIZE_OF_BLOCK,
	FIELD_COUNT,
};

/* Each is known by any of these names, which differ between versions. */
static const char *const field_names[FIELD_COUNT] = {
	[HEAPS] = "CodeCache::_heaps",
	[ONLY_HEAP] = "CodeCache::_heap",
	[ARRAY_COUNT] = "GrowableArrayBase::_len GenericGrowableArray::_len",
	[ARRAY_ITEMS] = "GrowableArray<int>::_data",
	[HEAP_MEMORY] = "CodeHeap::_memory",
	[HEAP_SEGMENTS] = "CodeHeap::_segmap",
	[HEAP_SHIFT] = "CodeHeap::_log2_segment_size",
	[SPACE_LOW] = "VirtualSpace::_low",
	[SPACE_HIGH] = "VirtualSpace::_high",
	[BLOB_NAME] = "CodeBlob::_name",
	[BLOB_BYTES] = "CodeBlob::_size",
	[BLOB_FRAME_WORDS] = "CodeBlob::_frame_size",
	[BLOB_CODE] = "CodeBlob::_code_begin",
	[BLOB_CODE_OFFSET] = "CodeBlob::_code_offset",
	[BLOB_METHOD] = "nmethod::_method CompiledMethod::_method",
	[METHOD_CONSTANT] = "Method::_constMethod",
	[CONSTANT_POOL] = "ConstMethod::_constants",
	[CONSTANT_NAME] = "ConstMethod::_name_index",
	[POOL_CLASS] = "ConstantPool::_pool_holder",
	[CLASS_NAME] = "Klass::_name",
	[SYMBOL_LENGTH] = "Symbol::_length",
	[SYMBOL_TEXT] = "Symbol::_body",
	[SIZE_OF_POOL] = "ConstantPool",
	[SIZE_OF_BLOCK] = "HeapBlock",
};

struct hotspot {
	int memory_fd;
	uint64_t fields[FIELD_COUNT]; /* an offset, a static field's address, or a size */
	bool has[FIELD_COUNT];
};

/* 0 if it can't be read. */
static uint64_t read_number(const struct hotspot *vm, uint64_t address, size_t size_bytes)
{
	uint64_t number = 0;

	return pread(vm->memory_fd, &number, size_bytes, (off_t)address) > 0 ? number : 0;
}

static uint64_t read_field(const struct hotspot *vm, uint64_t base, enum field field,
			   size_t size_bytes)
{
	return vm->has[field] ? read_number(vm, base + vm->fields[field], size_bytes) : 0;
}

static uint64_t read_pointer(const struct hotspot *vm, uint64_t base, enum field field)
{
	return read_field(vm, base, field, WORD_BYTES);
}

/* A new string, which is empty if it can't be read. */
static char *read_text(const struct hotspot *vm, uint64_t address, size_t limit_bytes)
{
	char *text = memory_alloc(limit_bytes + 1, 1);

	if (pread(vm->memory_fd, text, limit_bytes, (off_t)address) < 0)
		*text = '\0';
	return text;
}

/* The value of gHotSpotVM<table><suffix>. */
static uint64_t read_export(const struct hotspot *vm, Elf *library, uint64_t bias,
			    const char *table, const char *suffix)
{
	char *name = text_format("gHotSpotVM%s%s", table, suffix);
	uint64_t address = elf_file_find_symbol(library, ".dynsym", name);

	free(name);
	return address ? read_number(vm, bias + address, WORD_BYTES) : 0;
}

static void learn(struct hotspot *vm, const char *name, uint64_t value)
{
	for (int field = 0; field < FIELD_COUNT; field++) {
		if (strstr(field_names[field], name) &&
		    text_matches_any(field_names[field], name, 0)) {
			vm->fields[field] = value;
			vm->has[field] = true;
		}
	}
}

/* An entry of "Struct" has a type, a field, and an offset or an address; one of "Type" has a size.
 */
static void read_table(struct hotspot *vm, Elf *library, uint64_t bias, const char *table)
{
	bool has_fields = text_equal(table, "Struct");
	uint64_t entry = read_export(vm, library, bias, table, "s");
	uint64_t stride = read_export(vm, library, bias, table, "EntryArrayStride");
	uint64_t type_at = read_export(vm, library, bias, table, "EntryTypeNameOffset");
	uint64_t field_at = read_export(vm, library, bias, table, "EntryFieldNameOffset");
	uint64_t address_at = read_export(vm, library, bias, table, "EntryAddressOffset");
	uint64_t value_at = read_export(vm, library, bias, table,
					has_fields ? "EntryOffsetOffset" : "EntrySizeOffset");
	uint64_t type;

	for (int i = 0;
	     stride && i < TABLE_LIMIT && (type = read_number(vm, entry + type_at, WORD_BYTES));
	     i++, entry += stride) {
		char *name = read_text(vm, type, TEXT_BYTES);
		uint64_t address = has_fields ? read_number(vm, entry + address_at, WORD_BYTES) : 0;

		if (has_fields) {
			char *field = read_text(vm, read_number(vm, entry + field_at, WORD_BYTES),
						TEXT_BYTES);

			text_append(&name, "::%s", field);
			free(field);
		}
		learn(vm, name, address ? address : read_number(vm, entry + value_at, WORD_BYTES));
		free(name);
	}
}

struct hotspot *hotspot_open(Elf *library, uint64_t bias, int memory_fd)
{
	struct hotspot *vm = memory_alloc(1, sizeof(*vm));

	vm->memory_fd = memory_fd;
	read_table(vm, library, bias, "Struct");
	read_table(vm, library, bias, "Type");
	if (vm->has[SIZE_OF_BLOCK] && vm->has[SIZE_OF_POOL])
		return vm;
	free(vm);
	return NULL;
}

void hotspot_close(struct hotspot *vm)
{
	free(vm);
}

/* A heap has a byte for each segment: how many segments to go back towards the start of its block.
 */
static uint64_t blob_in_heap(const struct hotspot *vm, uint64_t heap, uint64_t address)
{
	uint64_t memory = heap + vm->fields[HEAP_MEMORY];
	uint64_t low = read_pointer(vm, memory, SPACE_LOW);
	uint64_t hops = read_pointer(vm, heap + vm->fields[HEAP_SEGMENTS], SPACE_LOW);
	unsigned shift = read_field(vm, heap, HEAP_SHIFT, sizeof(int)) % 32;
	uint64_t segment = (address - low) >> shift;

	if (address < low || address >= read_pointer(vm, memory, SPACE_HIGH))
		return 0;
	for (int i = 0; i < HOP_LIMIT; i++) {
		uint64_t hop = read_number(vm, hops + segment, 1);

		if (hop == FREE_SEGMENT || hop > segment)
			break;
		if (!hop)
			return low + (segment << shift) + vm->fields[SIZE_OF_BLOCK];
		segment -= hop;
	}
	return 0;
}

static uint64_t blob_at(const struct hotspot *vm, uint64_t address)
{
	uint64_t heaps = read_pointer(vm, 0, HEAPS);
	uint64_t items = read_pointer(vm, heaps, ARRAY_ITEMS);
	uint64_t count = read_field(vm, heaps, ARRAY_COUNT, sizeof(int));
	uint64_t blob =
		vm->has[ONLY_HEAP] ? blob_in_heap(vm, read_pointer(vm, 0, ONLY_HEAP), address) : 0;

	for (uint64_t i = 0; !blob && i < count && i < HEAP_LIMIT; i++)
		blob = blob_in_heap(vm, read_number(vm, items + i * WORD_BYTES, WORD_BYTES),
				    address);
	return blob;
}

static char *read_symbol(const struct hotspot *vm, uint64_t symbol)
{
	uint64_t length = read_field(vm, symbol, SYMBOL_LENGTH, sizeof(uint16_t));

	return read_text(vm, symbol + vm->fields[SYMBOL_TEXT],
			 length < JIT_NAME_LIMIT_BYTES ? length : 0);
}

/* A new string, "java.util.HashMap.get"; NULL if that is no method. */
static char *method_name(const struct hotspot *vm, uint64_t method)
{
	uint64_t constant = read_pointer(vm, method, METHOD_CONSTANT);
	uint64_t pool = read_pointer(vm, constant, CONSTANT_POOL);
	uint64_t index = read_field(vm, constant, CONSTANT_NAME, sizeof(uint16_t));
	char *class =
		read_symbol(vm, read_pointer(vm, read_pointer(vm, pool, POOL_CLASS), CLASS_NAME));
	char *own = read_symbol(
		vm,
		read_number(vm, pool + vm->fields[SIZE_OF_POOL] + index * WORD_BYTES, WORD_BYTES));
	char *name = *class && *own ? text_format("%s.%s", class, own) : NULL;

	for (char *slash = name; slash && (slash = strchr(slash, '/'));)
		*slash = '.';
	free(class);
	free(own);
	return name;
}

void hotspot_name_code(const struct hotspot *vm, uint64_t address, struct symbol_object *code)
{
	uint64_t blob = blob_at(vm, address);
	char *kind = read_text(vm, read_pointer(vm, blob, BLOB_NAME), TEXT_BYTES);
	bool is_method = text_ends_with(kind, "nmethod");
	char *name =
		is_method ? method_name(vm, read_pointer(vm, blob, BLOB_METHOD)) : text_copy(kind);
	uint64_t end = blob + read_field(vm, blob, BLOB_BYTES, sizeof(int));
	uint64_t start = vm->has[BLOB_CODE] ?
				 read_pointer(vm, blob, BLOB_CODE) :
				 blob + read_field(vm, blob, BLOB_CODE_OFFSET, sizeof(int));
	int32_t frame_words = (int32_t)read_field(vm, blob, BLOB_FRAME_WORDS, sizeof(int));
	struct symbol_frame frame = {
		.size_bytes =
			frame_words > 0 && frame_words < UINT16_MAX ? frame_words * WORD_BYTES : 0,
		.has_many_entries = !is_method,
		.interprets_java = text_equal(kind, "Interpreter"),
	};

	if (blob && name && *name && start > blob && address >= start && address < end) {
		symbols_name_code(code, start, end, name);
		symbols_describe_frame(code, start, frame);
	}
	free(kind);
	free(name);
}

void hotspot_name_method(const struct hotspot *vm, uint64_t method, struct symbol_object *code)
{
	char *name = method_name(vm, method);

	if (name)
		symbols_name_code(code, method, method + 1, name);
	free(name);
}

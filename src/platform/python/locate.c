/* Finds CPython in a loaded object, by the dynamic symbols that even a stripped build exports. */
#include <elf.h>
#include <string.h>

#include "platform/python/walker.h"

#define DYNAMIC_ENTRY_LIMIT 256
#define CHAIN_LIMIT 1024
#define NAME_LIMIT_BYTES 32
#define GNU_HASH_SEED 5381
#define GNU_HASH_FACTOR 33
#define HEX_VERSION_MAJOR_SHIFT 24
#define HEX_VERSION_MINOR_SHIFT 16

enum { OLDEST_MINOR = 10, FIRST_SELF_DESCRIBING_MINOR = 13, NEWEST_MINOR = 14 };

/* The offsets come from the headers of each version, on 64-bit Linux. */
#define COMMON_FIELDS                                                                     \
	.next_thread = 8, .type = 8, .bytes_size = 16, .bytes_data = 32, .text_size = 16, \
	.text_state = 32

/* From 3.13 on, _PyRuntime starts with a table of offsets, _Py_DebugOffsets. For those versions a
 * field here is the place in that table where the true offset stands. */
static const struct python_layout layouts[] = {
	/* clang-format off */
	[10 - OLDEST_MINOR] = { COMMON_FIELDS, .interpreters = 32, .threads = 8, .pthread = 176,
		.thread_frame = 24, .cframe = 48, .previous_cframe = 8,
		.previous = 24, .code = 32, .instruction = 96,
		.file = 104, .name = 112, .lines = 120, .first_line = 40, .ascii_data = 48 },
	[11 - OLDEST_MINOR] = { COMMON_FIELDS, .interpreters = 40, .threads = 16, .pthread = 152,
		.tid = 160, .cframe = 56, .current_frame = 8, .previous_cframe = 16,
		.previous = 48, .code = 32, .instruction = 56, .mark = 68,
		.file = 112, .name = 128, .lines = 136, .first_line = 72, .bytecode = 184,
		.ascii_data = 48 },
	[12 - OLDEST_MINOR] = { COMMON_FIELDS, .interpreters = 40, .threads = 72, .pthread = 136,
		.tid = 144, .cframe = 56, .previous_cframe = 8,
		.previous = 8, .instruction = 56, .mark = 70,
		.file = 112, .name = 128, .lines = 136, .first_line = 68, .bytecode = 192,
		.ascii_data = 40 },
	[13 - OLDEST_MINOR] = { .interpreters = 40, .next_interpreter = 64, .threads = 72,
		.next_thread = 168, .thread_frame = 184, .pthread = 192, .tid = 200,
		.previous = 232, .code = 240, .instruction = 248, .mark = 264,
		.file = 280, .name = 296, .lines = 304, .first_line = 312, .bytecode = 344,
		.type = 360, .bytes_size = 520, .bytes_data = 528,
		.text_state = 544, .text_size = 552, .ascii_data = 560 },
	[14 - OLDEST_MINOR] = { .interpreters = 40, .next_interpreter = 64, .threads = 72,
		.next_thread = 192, .thread_frame = 208, .pthread = 216, .tid = 224,
		.previous = 256, .code = 264, .instruction = 272, .mark = 288,
		.file = 320, .name = 336, .lines = 344, .first_line = 352, .bytecode = 384,
		.type = 408, .bytes_size = 600, .bytes_data = 608,
		.text_state = 624, .text_size = 632, .ascii_data = 640 },
	/* clang-format on */
};

struct debug_offsets_head {
	char cookie[8];
	uint64_t version;
	uint64_t free_threaded;
};

struct loaded_object {
	const struct python_memory *memory;
	uint64_t bias;
	uint64_t symbols;
	uint64_t strings;
	uint64_t hashes;
};

struct gnu_hash_head {
	uint32_t bucket_count;
	uint32_t first_symbol;
	uint32_t bloom_words;
	uint32_t bloom_shift;
};

#define READ(memory, address, variable) \
	(memory)->read((memory)->context, address, &(variable), sizeof(variable))

/* glibc's loader adds the bias to these in place, and musl's does not. */
static void read_dynamic(struct loaded_object *object, uint64_t address)
{
	Elf64_Dyn entry;

	for (int i = 0; i < DYNAMIC_ENTRY_LIMIT; i++, address += sizeof(entry)) {
		if (!READ(object->memory, address, entry) || entry.d_tag == DT_NULL)
			return;
		if (entry.d_un.d_ptr < object->bias)
			entry.d_un.d_ptr += object->bias;
		if (entry.d_tag == DT_SYMTAB)
			object->symbols = entry.d_un.d_ptr;
		else if (entry.d_tag == DT_STRTAB)
			object->strings = entry.d_un.d_ptr;
		else if (entry.d_tag == DT_GNU_HASH)
			object->hashes = entry.d_un.d_ptr;
	}
}

static bool read_object(struct loaded_object *object, uint64_t base)
{
	Elf64_Ehdr header;
	Elf64_Phdr segment;
	uint64_t dynamic = 0;

	if (!READ(object->memory, base, header) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
	    header.e_ident[EI_CLASS] != ELFCLASS64)
		return false;
	for (unsigned i = 0; i < header.e_phnum; i++) {
		if (!READ(object->memory, base + header.e_phoff + i * sizeof(segment), segment))
			return false;
		if (segment.p_type == PT_LOAD && !segment.p_offset)
			object->bias = base - segment.p_vaddr;
		if (segment.p_type == PT_DYNAMIC)
			dynamic = segment.p_vaddr;
	}
	if (dynamic)
		read_dynamic(object, object->bias + dynamic);
	return object->symbols && object->strings && object->hashes;
}

/* 0 unless the symbol has that name and is defined here. */
static uint64_t address_if_named(const struct loaded_object *object, uint32_t index,
				 const char *name, size_t name_bytes)
{
	const struct python_memory *memory = object->memory;
	char found[NAME_LIMIT_BYTES];
	Elf64_Sym symbol;

	if (!READ(memory, object->symbols + index * sizeof(symbol), symbol) ||
	    symbol.st_shndx == SHN_UNDEF ||
	    !memory->read(memory->context, object->strings + symbol.st_name, found, name_bytes) ||
	    memcmp(found, name, name_bytes) != 0)
		return 0;
	return object->bias + symbol.st_value;
}

/* The table is a head, a Bloom filter, the buckets, and a hash for each symbol, whose lowest bit
 * ends a chain. */
static uint64_t find_symbol(const struct loaded_object *object, const char *name)
{
	struct gnu_hash_head head;
	uint32_t hash = GNU_HASH_SEED;
	uint64_t address = 0;
	uint64_t buckets;
	size_t length = 0;
	uint32_t index;
	uint32_t link = 0;

	for (; name[length]; length++)
		hash = hash * GNU_HASH_FACTOR + (unsigned char)name[length];
	if (!READ(object->memory, object->hashes, head) || !head.bucket_count)
		return 0;
	buckets = object->hashes + sizeof(head) + head.bloom_words * sizeof(uint64_t);
	if (!READ(object->memory, buckets + hash % head.bucket_count * sizeof(index), index) ||
	    !index)
		return 0;
	for (int i = 0; i < CHAIN_LIMIT && !address && !(link & 1); i++, index++) {
		uint64_t place = (uint64_t)head.bucket_count + index - head.first_symbol;

		if (!READ(object->memory, buckets + place * sizeof(link), link))
			return 0;
		if ((link | 1) == (hash | 1))
			address = address_if_named(object, index, name, length + 1);
	}
	return address;
}

/* Py_Version is new in 3.11, and PyIter_Send in 3.10. */
static unsigned minor_version(const struct loaded_object *object)
{
	uint64_t address = find_symbol(object, "Py_Version");
	uint32_t version;

	if (!address)
		return find_symbol(object, "PyIter_Send") ? OLDEST_MINOR : 0;
	if (!READ(object->memory, address, version) || version >> HEX_VERSION_MAJOR_SHIFT != 3)
		return 0;
	return (uint8_t)(version >> HEX_VERSION_MINOR_SHIFT);
}

static bool read_debug_offsets(const struct python_memory *memory, struct python_runtime *runtime,
			       bool *free_threaded)
{
	uint32_t fields[sizeof(runtime->layout) / sizeof(uint32_t)];
	struct debug_offsets_head head;

	if (!READ(memory, runtime->state, head) ||
	    memcmp(head.cookie, "xdebugpy", sizeof(head.cookie)) != 0)
		return false;
	*free_threaded = head.free_threaded;
	memcpy(fields, &runtime->layout, sizeof(fields));
	for (size_t i = 0; i < sizeof(fields) / sizeof(*fields); i++)
		if (fields[i] && !READ(memory, runtime->state + fields[i], fields[i]))
			return false;
	memcpy(&runtime->layout, fields, sizeof(fields));
	return true;
}

enum python_finding python_locate(const struct python_memory *memory, uint64_t base,
				  struct python_runtime *runtime)
{
	enum { INTERNED_BITS = 2, ATOMIC_INTERNED_BITS = 8 };
	struct python_layout *layout = &runtime->layout;
	struct loaded_object object = { .memory = memory };
	bool free_threaded = false;

	if (!read_object(&object, base))
		return PYTHON_ABSENT;
	runtime->state = find_symbol(&object, "_PyRuntime");
	runtime->code_type = find_symbol(&object, "PyCode_Type");
	if (!runtime->code_type || !find_symbol(&object, "Py_Initialize"))
		return PYTHON_ABSENT;
	runtime->minor = minor_version(&object);
	if (!runtime->state || runtime->minor < OLDEST_MINOR || runtime->minor > NEWEST_MINOR)
		return PYTHON_UNSUPPORTED;
	*layout = layouts[runtime->minor - OLDEST_MINOR];
	if (runtime->minor >= FIRST_SELF_DESCRIBING_MINOR &&
	    !read_debug_offsets(memory, runtime, &free_threaded))
		return PYTHON_UNSUPPORTED;
	/* Other text has a length and a pointer for UTF-8 and, before 3.12, a length for wchar_t.
	 */
	layout->other_data = layout->ascii_data + (runtime->minor < 12 ? 3 : 2) * sizeof(uint64_t);
	layout->text_kind_shift =
		free_threaded && runtime->minor >= 14 ? ATOMIC_INTERNED_BITS : INTERNED_BITS;
	return PYTHON_FOUND;
}

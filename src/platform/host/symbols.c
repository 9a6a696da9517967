#include "platform/host/symbols.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"
#include "platform/host/rust_name.h"
#include "platform/host/symbol_object.h"

bool symbols_path_is_jit(const char *path)
{
	static const char *const prefixes[] = {
		"//anon", "/memfd:", "/dev/zero", "/anon_hugepage", "/SYSV",
		"[heap",  "[stack",  "[anon",	  SYMBOLS_JIT,
	};

	for (size_t i = 0; path && i < ARRAY_LENGTH(prefixes); i++)
		if (text_starts_with(path, prefixes[i]))
			return true;
	return !path || !*path;
}

struct symbol_object *symbols_object_open(const char *path, int fd)
{
	static const char deleted[] = " (deleted)";
	struct symbol_object *object = memory_alloc(1, sizeof(*object));
	bool is_jit = symbols_path_is_jit(path);

	object->path = text_copy(is_jit ? SYMBOLS_JIT : path);
	if (text_ends_with(object->path, deleted))
		object->path[strlen(object->path) - strlen(deleted)] = '\0';
	object->name = text_copy(basename(object->path));
	object->whole.name = text_copy(is_jit ? SYMBOLS_JIT : SYMBOLS_UNKNOWN);
	if (!elf_file_open(&object->file, fd) && text_equal(path, "[vdso]"))
		elf_file_open_vdso(&object->file);
	return object;
}

static void free_function(void *value)
{
	struct symbol_function *function = value;

	free(function->name);
	free(function);
}

void symbols_object_close(struct symbol_object *object)
{
	if (!object)
		return;
	frame_rules_free(object->frame_rules);
	source_index_free(object->sources);
	generated_code_free(object->generated);
	elf_functions_free(object->index);
	symbol_preload_free(object->preload);
	elf_file_close(&object->debug);
	elf_file_close(&object->file);
	map_clear(&object->functions, free_function);
	free(object->segments);
	free(object->whole.name);
	free(object->name);
	free(object->path);
	free(object);
}

bool symbols_is_generated(const struct symbol_object *object)
{
	return text_equal(object->path, SYMBOLS_JIT);
}

const char *symbols_object_name(const struct symbol_object *object)
{
	return object->name;
}

static void read_segments(struct symbol_object *object)
{
	size_t count = 0;
	GElf_Phdr segment;

	elf_getphdrnum(object->file.elf, &count);
	for (size_t i = 0; i < count && gelf_getphdr(object->file.elf, (int)i, &segment); i++)
		if (segment.p_type == PT_LOAD)
			*ARRAY_APPEND(object->segments, object->segment_count) = segment;
}

static const GElf_Phdr *segment_of(struct symbol_object *object, uint64_t file_offset)
{
	if (!object->segment_count && elf_file_is_unchanged(&object->file))
		read_segments(object);
	for (size_t i = 0; i < object->segment_count; i++)
		if (file_offset - object->segments[i].p_offset < object->segments[i].p_filesz)
			return &object->segments[i];
	return NULL;
}

bool symbols_address(struct symbol_object *object, uint64_t file_offset, uint64_t *address)
{
	const GElf_Phdr *segment = segment_of(object, file_offset);

	if (segment)
		*address = file_offset - segment->p_offset + segment->p_vaddr;
	return segment;
}

bool symbol_object_was_read(const struct symbol_object *object)
{
	return object->segments || object->index || object->sources || object->frame_rules;
}

/* False if the file has been written since it was mapped, so that its names are another's. */
static bool read_index(struct symbol_object *object)
{
	if (object->index || symbol_preload_deliver(object) ||
	    !elf_file_is_unchanged(&object->file))
		return object->index;
	elf_file_open_debug(&object->debug, object->file.elf, object->path);
	object->index = elf_functions_read(object->file.elf, object->debug.elf);
	return true;
}

Elf *symbol_object_debug_file(struct symbol_object *object)
{
	read_index(object);
	return object->debug.elf;
}

size_t symbols_read_code(struct symbol_object *object, uint64_t offset, void *bytes,
			 size_t size_bytes)
{
	const GElf_Phdr *segment = segment_of(object, offset);
	ssize_t count;

	if (object->generated)
		return generated_code_read(object->generated, offset, bytes, size_bytes);
	if (!segment)
		return 0;
	if (size_bytes > segment->p_offset + segment->p_filesz - offset)
		size_bytes = segment->p_offset + segment->p_filesz - offset;
	if (object->file.image) {
		if (offset > object->file.identity.size_bytes ||
		    size_bytes > object->file.identity.size_bytes - offset)
			return 0;
		memcpy(bytes, (const char *)object->file.image + offset, size_bytes);
		return size_bytes;
	}
	if (!elf_file_is_unchanged(&object->file))
		return 0;
	count = pread(object->file.fd, bytes, size_bytes, (off_t)offset);
	return count < 0 ? 0 : count;
}

struct symbol_function *symbols_function(struct symbol_object *object, uint64_t file_offset)
{
	const GElf_Phdr *segment = segment_of(object, file_offset);
	struct symbol_function *function = generated_code_function(object->generated, file_offset);
	struct elf_function found;

	if (!segment || !read_index(object))
		return function ? function : &object->whole;
	found = elf_functions_find(object->index,
				   file_offset - segment->p_offset + segment->p_vaddr);
	if (found.start < segment->p_vaddr)
		found = (struct elf_function){ .start = segment->p_vaddr };
	function = map_get(&object->functions, found.start);
	if (!function) {
		function = memory_alloc(1, sizeof(*function));
		function->found = found;
		function->index = object->index;
		function->file_offset = found.start - segment->p_vaddr + segment->p_offset;
		map_put(&object->functions, found.start, function);
	}
	return function;
}

/* libstdc++ is loaded at the first C++ name, since loading it costs as much as a short run. */
static char *demangle(const char *symbol)
{
	static char *(*cxa_demangle)(const char *, char *, size_t *, int *);
	static bool loaded;
	int status;

	if (!text_starts_with(symbol, "_Z"))
		return NULL;
	if (!loaded) {
		void *library = dlopen("libstdc++.so.6", RTLD_LAZY);

		*(void **)&cxa_demangle = library ? dlsym(library, "__cxa_demangle") : NULL;
		loaded = true;
	}
	return cxa_demangle ? cxa_demangle(symbol, NULL, NULL, &status) : NULL;
}

char *symbols_demangle(const char *symbol)
{
	char *unversioned = text_format("%.*s", (int)strcspn(symbol, "@"), symbol);
	char *readable = rust_name_demangle(unversioned) ?: demangle(unversioned);

	if (!readable)
		return unversioned;
	free(unversioned);
	return readable;
}

/* Static functions of one name differ by their source file, or else by their address. */
static void tell_apart(char **name, const struct symbol_function *function)
{
	const struct elf_function *found = &function->found;
	struct elf_namesakes namesakes = elf_functions_namesakes(function->index, found);

	if (namesakes.in_same_file)
		text_append(name, " (%s%sat %#" PRIx64 ")", found->file ? found->file : "",
			    found->file ? " " : "", found->start);
	else if (namesakes.in_other_files)
		text_append(name, " (%s)", found->file);
}

static char *name_of(const struct symbol_function *function)
{
	const struct elf_function *found = &function->found;
	char *name;

	if (!found->symbol)
		return found->is_stub ? text_copy("[plt]") :
					text_format("unnamed@%#" PRIx64, found->start);
	name = symbols_demangle(found->symbol);
	if (found->is_stub)
		text_append(&name, "@plt");
	if (found->is_local)
		tell_apart(&name, function);
	return name;
}

const char *symbols_function_name(struct symbol_function *function)
{
	if (!function->name)
		function->name = name_of(function);
	return function->name;
}

uint64_t symbols_function_offset(const struct symbol_function *function)
{
	return function->file_offset;
}

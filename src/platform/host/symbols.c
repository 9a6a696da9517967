#include "platform/host/symbols.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"
#include "platform/host/symbol_object.h"

struct symbols {
	struct map objects; /* by the hash of what tells one from another */
	struct map by_path; /* the same objects, by the hash of a path that was asked for */
};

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
	object->name = basename(object->path);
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
	elf_file_close(&object->debug);
	elf_file_close(&object->file);
	map_clear(&object->functions, free_function);
	free(object->segments);
	free(object->whole.name);
	free(object->path);
	free(object);
}

struct symbols *symbols_new(void)
{
	return memory_alloc(1, sizeof(struct symbols));
}

static void close_object(void *object)
{
	symbols_object_close(object);
}

void symbols_free(struct symbols *symbols)
{
	if (!symbols)
		return;
	map_clear(&symbols->by_path, NULL);
	map_clear(&symbols->objects, close_object);
	free(symbols);
}

/* Frees `identity`, and takes over `fd`. */
static struct symbol_object *find_or_open(struct symbols *symbols, char *identity, const char *path,
					  int fd)
{
	uint64_t key = text_hash(identity);
	struct symbol_object *object = map_get(&symbols->objects, key);

	if (!object) {
		object = symbols_object_open(path, fd);
		map_put(&symbols->objects, key, object);
	} else if (fd >= 0) {
		close(fd);
	}
	free(identity);
	return object;
}

struct symbol_object *symbols_object_of_file(struct symbols *symbols, const char *path, int fd)
{
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0)
		return find_or_open(symbols, text_copy(path), path, fd);
	return find_or_open(symbols,
			    text_format("%ju %ju %jd %jd.%ld", (uintmax_t)status.st_dev,
					(uintmax_t)status.st_ino, (intmax_t)status.st_size,
					(intmax_t)status.st_mtim.tv_sec, status.st_mtim.tv_nsec),
			    path, fd);
}

struct symbol_object *symbols_object(struct symbols *symbols, const char *path)
{
	const char *name = symbols_path_is_jit(path) ? SYMBOLS_JIT : path;
	struct symbol_object *object = map_get(&symbols->by_path, text_hash(name));
	char *real;

	if (object)
		return object;
	/* The kernel names a mapping after the file itself, whichever link opened it. */
	real = name[0] == '[' ? NULL : realpath(name, NULL);
	object = symbols_object_of_file(symbols, real ? real : name,
					real ? elf_file_descriptor(real) : -1);
	map_put(&symbols->by_path, text_hash(name), object);
	free(real);
	return object;
}

struct symbol_object *symbols_generated(struct symbols *symbols, pid_t pid)
{
	struct symbol_object *object =
		find_or_open(symbols, text_format(SYMBOLS_JIT " %d", pid), SYMBOLS_JIT, -1);

	if (!object->generated)
		object->generated = generated_code_new(pid);
	return object;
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
	if (object->file.elf && !object->segments)
		read_segments(object);
	for (size_t i = 0; i < object->segment_count; i++)
		if (file_offset - object->segments[i].p_offset < object->segments[i].p_filesz)
			return &object->segments[i];
	return NULL;
}

bool symbol_object_address(struct symbol_object *object, uint64_t file_offset, uint64_t *address)
{
	const GElf_Phdr *segment = segment_of(object, file_offset);

	if (segment)
		*address = file_offset - segment->p_offset + segment->p_vaddr;
	return segment;
}

static void read_index(struct symbol_object *object)
{
	if (object->index)
		return;
	elf_file_open_debug(&object->debug, object->file.elf, object->path);
	object->index = elf_functions_read(object->file.elf, object->debug.elf);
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
		memcpy(bytes, (const char *)object->file.image + offset, size_bytes);
		return size_bytes;
	}
	count = pread(object->file.fd, bytes, size_bytes, (off_t)offset);
	return count < 0 ? 0 : count;
}

struct symbol_function *symbols_function(struct symbol_object *object, uint64_t file_offset)
{
	const GElf_Phdr *segment = segment_of(object, file_offset);
	struct symbol_function *function = generated_code_function(object->generated, file_offset);
	struct elf_function found;

	if (!segment)
		return function ? function : &object->whole;
	read_index(object);
	found = elf_functions_find(object->index,
				   file_offset - segment->p_offset + segment->p_vaddr);
	if (found.start < segment->p_vaddr)
		found = (struct elf_function){ .start = segment->p_vaddr };
	function = map_get(&object->functions, found.start);
	if (!function) {
		function = memory_alloc(1, sizeof(*function));
		function->found = found;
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

char *symbol_demangle(const char *symbol)
{
	char *unversioned = text_format("%.*s", (int)strcspn(symbol, "@"), symbol);
	char *readable = demangle(unversioned);

	if (!readable)
		return unversioned;
	free(unversioned);
	return readable;
}

static char *name_of(const struct elf_function *found)
{
	char *name;

	if (!found->symbol)
		return found->is_stub ? text_copy("[plt]") :
					text_format("unnamed@%#" PRIx64, found->start);
	name = symbol_demangle(found->symbol);
	if (found->is_stub)
		text_append(&name, "@plt");
	return name;
}

const char *symbols_function_name(struct symbol_function *function)
{
	if (!function->name)
		function->name = name_of(&function->found);
	return function->name;
}

uint64_t symbols_function_offset(const struct symbol_function *function)
{
	return function->file_offset;
}

/* A set of symbol objects: one for each file, and for each content that a file has had. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/text.h"
#include "platform/host/symbol_object.h"

struct symbols {
	struct map objects; /* by the hash of what tells one from another */

	/* The same objects. */
	struct map by_path; /* by the hash of a path that was asked for */
	struct map by_name;
};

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
	map_clear(&symbols->by_name, NULL);
	map_clear(&symbols->objects, close_object);
	free(symbols);
}

/* The first object keeps the base name. Later ones have their path, or else a number. */
static void name_apart(struct symbols *symbols, struct symbol_object *object)
{
	const char *base = basename(object->path);
	const struct symbol_object *other;

	for (unsigned number = 2; (other = map_get(&symbols->by_name, text_hash(object->name)));) {
		bool tries_path =
			text_equal(object->name, base) && !text_equal(other->path, object->path);
		char *name = tries_path ? text_copy(object->path) :
					  text_format("%s (%u)", base, number++);

		free(object->name);
		object->name = name;
	}
	map_put(&symbols->by_name, text_hash(object->name), object);
}

/* Takes over `fd`. */
static struct symbol_object *find_or_open(struct symbols *symbols, uint64_t key, const char *path,
					  int fd)
{
	struct symbol_object *object = map_get(&symbols->objects, key);

	if (object && fd >= 0)
		close(fd);
	if (object)
		return object;
	object = symbols_object_open(path, fd);
	map_put(&symbols->objects, key, object);
	if (!symbols_is_generated(object))
		name_apart(symbols, object);
	return object;
}

static uint64_t key_of(const struct file_identity *identity)
{
	return hash_bytes(HASH_START, identity, sizeof(*identity));
}

struct symbol_object *symbols_object_of_file(struct symbols *symbols, const char *path, int fd)
{
	struct file_identity identity = elf_file_identity(fd);

	return find_or_open(symbols, identity.inode ? key_of(&identity) : text_hash(path), path,
			    fd);
}

static int open_unchanged(const struct symbol_mapping *mapping)
{
	int fd = elf_file_descriptor(mapping->path);
	struct file_identity now = elf_file_identity(fd);

	if (fd < 0 || file_identity_equal(&now, &mapping->identity))
		return fd;
	close(fd);
	return -1;
}

struct symbol_object *symbols_object_as_mapped(struct symbols *symbols,
					       const struct symbol_mapping *mapping)
{
	size_t size_bytes = mapping->identity.size_bytes;
	uint64_t key = key_of(&mapping->identity);
	struct symbol_object *object = map_get(&symbols->objects, key);

	if (!mapping->identity.inode || symbols_path_is_jit(mapping->path))
		return symbols_object(symbols, mapping->path);
	/* Two writes within one tick of the clock leave the same identity. */
	if (object && mapping->copy &&
	    elf_file_copy_differs(&object->file, mapping->copy, size_bytes)) {
		key = hash_bytes(key, mapping->copy, size_bytes);
		object = map_get(&symbols->objects, key);
	}
	if (!object)
		object = find_or_open(symbols, key, mapping->path,
				      mapping->copy ? -1 : open_unchanged(mapping));
	if (mapping->copy && !object->file.image && !symbol_object_was_read(object)) {
		elf_file_close(&object->file);
		elf_file_open_copy(&object->file, mapping->copy, size_bytes);
		object->file.identity.modified_nanoseconds = mapping->identity.modified_nanoseconds;
	}
	return object;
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
	struct symbol_object *object = find_or_open(symbols, (uint64_t)pid, SYMBOLS_JIT, -1);

	if (!object->generated)
		object->generated = generated_code_new(pid);
	return object;
}

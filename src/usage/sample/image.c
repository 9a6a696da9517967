#include "usage/sample/image.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"
#include "platform/host/elf_file.h"
#include "platform/host/task.h"

#define DELETED " (deleted)"

/* Past this the kept answers are dropped, which bounds them at half a megabyte an image. */
#define MIX_CACHE_LIMIT 16000

struct image {
	struct map *owner;
	uint64_t key;
	unsigned holders;
	char *path;
	uint64_t inode;
	int fd; /* -1 until the file is found. It also keeps the inode's number from being reused.
		 */
	bool is_32_bit;
	struct map mixes; /* by file offset; each value is the struct mix itself */
	struct symbol_object *symbols;
	struct symbol_object *shared_symbols;
};

union kept_mix {
	struct mix mix;
	void *value;
};

_Static_assert(sizeof(struct mix) == sizeof(void *), "a mix is stored as a map's value");

struct image *image_get(struct map *images, const char *path, uint64_t device, uint64_t inode)
{
	bool is_generated = symbols_path_is_jit(path);
	uint64_t key = is_generated ? 0 : text_hash(path) ^ (inode * 0x9e3779b97f4a7c15 + device);
	struct image *image = map_get(images, key);

	if (image)
		return image_hold(image);
	image = memory_alloc(1, sizeof(*image));
	*image = (struct image){ .owner = images, .key = key, .holders = 1, .inode = inode };
	image->fd = -1;
	image->path = text_copy(is_generated ? SYMBOLS_JIT : path);
	if (text_ends_with(image->path, DELETED))
		image->path[strlen(image->path) - strlen(DELETED)] = '\0';
	map_put(images, key, image);
	return image;
}

struct image *image_hold(struct image *image)
{
	image->holders++;
	return image;
}

void image_release(struct image *image)
{
	if (--image->holders)
		return;
	map_remove(image->owner, image->key);
	if (!image->owner->count)
		map_clear(image->owner, NULL);
	symbols_object_close(image->symbols);
	map_clear(&image->mixes, NULL);
	if (image->fd >= 0)
		close(image->fd);
	free(image->path);
	free(image);
}

bool image_is_generated(const struct image *image)
{
	return image->key == 0;
}

const char *image_path(const struct image *image)
{
	return image->path;
}

const char *image_name(const struct image *image)
{
	return basename(image->path);
}

/* Devices are not compared: on Btrfs and overlays, stat() and the mapping name different ones. */
static void try_file(struct image *image, char *path)
{
	struct stat status;

	if (image->fd < 0 && stat(path, &status) == 0 &&
	    (!image->inode || status.st_ino == image->inode))
		image->fd = elf_file_descriptor(path);
	free(path);
}

/* The task may be in another mount namespace or gone, and its file deleted or replaced. */
static void find_file(struct image *image, pid_t tid, const struct sample_event_map *map)
{
	unsigned char ident[EI_NIDENT];

	try_file(image, text_format("/proc/%d/root%s", tid, image->path));
	try_file(image, text_copy(image->path));
	if (image->inode)
		try_file(image, text_format("/proc/%d/exe", tid));
	try_file(image,
		 text_format("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid, map->start, map->end));
	image->is_32_bit = image->fd >= 0 &&
			   pread(image->fd, ident, sizeof(ident), 0) == sizeof(ident) &&
			   memcmp(ident, ELFMAG, SELFMAG) == 0 && ident[EI_CLASS] == ELFCLASS32;
}

static ssize_t read_memory(pid_t tid, void *code, size_t size_bytes, uint64_t address)
{
	int fd = task_open_memory(tid);
	ssize_t count = fd < 0 ? -1 : pread(fd, code, size_bytes, (off_t)address);

	if (fd >= 0)
		close(fd);
	return count;
}

static struct mix read_and_classify(const struct image *image, pid_t tid,
				    const struct sample_event_map *map, uint64_t address)
{
	uint8_t code[2 * MIX_REACH_BYTES];
	uint64_t start =
		address - map->start > MIX_REACH_BYTES ? address - MIX_REACH_BYTES : map->start;
	size_t size_bytes = map->end - start < sizeof(code) ? map->end - start : sizeof(code);
	uint64_t offset = start - map->start + map->file_offset;
	ssize_t count;

	if (image->fd >= 0)
		count = pread(image->fd, code, size_bytes, (off_t)offset);
	else if (text_equal(image->path, "[vdso]") && address > UINT32_MAX)
		count = read_memory(getpid(), code, size_bytes,
				    getauxval(AT_SYSINFO_EHDR) + (start - map->start));
	else
		count = read_memory(tid, code, size_bytes, start);
	return mix_classify(code, count < 0 ? 0 : count, address - start);
}

struct mix image_classify(struct image *image, pid_t tid, const struct sample_event_map *map,
			  uint64_t address)
{
	uint64_t offset = address - map->start + map->file_offset;
	union kept_mix kept = { .value = map_get(&image->mixes, offset) };

	if (kept.value)
		return kept.mix;
	if (image->fd < 0 && image->path[0] == '/')
		find_file(image, tid, map);
	if (image->is_32_bit)
		return (struct mix){ 0 };
	kept.mix = read_and_classify(image, tid, map, address);
	if (image->mixes.count >= MIX_CACHE_LIMIT)
		map_clear(&image->mixes, NULL);
	if (kept.mix.known && !image_is_generated(image))
		map_put(&image->mixes, offset, kept.value);
	return kept.mix;
}

struct symbol_object *image_symbols(struct image *image)
{
	if (!image->symbols)
		image->symbols = symbols_object_open(
			image->path, image->fd < 0 ? -1 : fcntl(image->fd, F_DUPFD_CLOEXEC, 0));
	return image->symbols;
}

struct symbol_object *image_shared_symbols(struct image *image, struct symbols *symbols, pid_t tid,
					   const struct sample_event_map *map)
{
	if (image->shared_symbols)
		return image->shared_symbols;
	if (image->fd < 0 && image->path[0] == '/')
		find_file(image, tid, map);
	image->shared_symbols = symbols_object_of_file(symbols, image->path, image->fd);
	image->fd = -1;
	return image->shared_symbols;
}

void image_share_symbols(struct image *image, struct symbol_object *object)
{
	image->shared_symbols = object;
}

#include "usage/sample/python_reader.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"
#include "platform/host/task.h"

#define BLOCK_BYTES 4096
#define BLOCK_COUNT 16

static bool read_memory(void *context, uint64_t address, void *bytes, size_t size_bytes)
{
	const struct python_reader *reader = context;

	return pread(reader->memory_fd, bytes, size_bytes, (off_t)address) == (ssize_t)size_bytes;
}

/* The blocks that one walk has read. Frames lie side by side, and so do their code objects. */
struct blocks {
	struct python_reader *reader;
	uint64_t addresses[BLOCK_COUNT];
	char bytes[BLOCK_COUNT][BLOCK_BYTES];
};

static bool read_through_blocks(void *context, uint64_t address, void *bytes, size_t size_bytes)
{
	struct blocks *blocks = context;
	size_t within = address % BLOCK_BYTES;
	size_t slot = address / BLOCK_BYTES % BLOCK_COUNT;

	if (address < BLOCK_BYTES || within + size_bytes > BLOCK_BYTES)
		return read_memory(blocks->reader, address, bytes, size_bytes);
	if (blocks->addresses[slot] != address - within) {
		blocks->addresses[slot] = 0;
		if (!read_memory(blocks->reader, address - within, blocks->bytes[slot],
				 BLOCK_BYTES))
			return false;
		blocks->addresses[slot] = address - within;
	}
	memcpy(bytes, blocks->bytes[slot] + within, size_bytes);
	return true;
}

static bool is_library(const char *path)
{
	return text_starts_with(basename(path), "libpython");
}

void python_reader_notice_file(struct python_reader *reader, const char *path)
{
	if (reader->state == PYTHON_READER_ABSENT && is_library(path))
		reader->state = PYTHON_READER_UNTRIED;
}

static enum python_reader_state try_object(struct python_reader *reader, const char *path,
					   uint64_t base)
{
	const struct python_memory memory = { read_memory, reader };

	if (reader->memory_fd < 0)
		return strstr(basename(path), "python") ? PYTHON_READER_DENIED :
							  PYTHON_READER_ABSENT;
	switch (python_locate(&memory, base, &reader->runtime)) {
	case PYTHON_FOUND:
		return PYTHON_READER_READY;
	case PYTHON_UNSUPPORTED:
		return PYTHON_READER_UNSUPPORTED;
	default:
		return PYTHON_READER_ABSENT;
	}
}

/* "55d0-55d8 r--p 00000000 fe:00 1234    /usr/bin/python3.11". The executable is the first file. */
static void locate(struct python_reader *reader, pid_t tid)
{
	char *maps_path = text_format("/proc/%d/maps", tid);
	FILE *maps = fopen(maps_path, "re");
	bool is_first = true;
	size_t capacity = 0;
	char *line = NULL;

	reader->memory_fd = task_open_memory(tid);
	reader->state = PYTHON_READER_ABSENT;
	while (maps && reader->state == PYTHON_READER_ABSENT &&
	       getline(&line, &capacity, maps) > 0) {
		const char *path = strchr(line, '/');

		if (!path || !strstr(line, "p 00000000 "))
			continue;
		if (is_first || is_library(path))
			reader->state = try_object(reader, path, strtoull(line, NULL, 16));
		is_first = false;
	}
	if (reader->state != PYTHON_READER_READY && reader->memory_fd >= 0)
		close(reader->memory_fd);
	if (maps)
		fclose(maps);
	free(line);
	free(maps_path);
}

size_t python_reader_walk(struct python_reader *reader, pid_t tid, char record[PYTHON_RECORD_BYTES])
{
	struct blocks blocks; /* only its addresses need clearing */
	const struct python_memory memory = { read_through_blocks, &blocks };
	struct python_thread *thread = map_get(&reader->threads, tid);

	if (reader->state == PYTHON_READER_UNTRIED)
		locate(reader, tid);
	if (reader->state != PYTHON_READER_READY)
		return 0;
	if (!thread) {
		thread = memory_alloc(1, sizeof(*thread));
		thread->tid = task_own_id(tid);
		map_put(&reader->threads, tid, thread);
	}
	blocks.reader = reader;
	memset(blocks.addresses, 0, sizeof(blocks.addresses));
	return python_walk(&memory, &reader->runtime, thread, record, PYTHON_RECORD_BYTES);
}

void python_reader_forget_thread(struct python_reader *reader, pid_t tid)
{
	free(map_remove(&reader->threads, tid));
}

void python_reader_clear(struct python_reader *reader)
{
	if (reader->state == PYTHON_READER_READY)
		close(reader->memory_fd);
	map_clear(&reader->threads, free);
	*reader = (struct python_reader){ 0 };
}

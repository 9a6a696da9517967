#include "render/paths/stacks.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"
#include "result/call_paths.h"

/* A saved table may hold anything, and a weight must fit 63 bits of nanoseconds. */
#define WEIGHT_LIMIT 1e9

struct reading {
	struct stacks stacks;
	struct map rows;    /* by the hash of the path */
	struct map indices; /* of frames, plus one */
};

static double weight_of(const struct row *row, const char *column, double limit)
{
	double value = row_optional_real(row, column);

	return value > 0 && value < limit ? value : 0;
}

/* `row` is that of the path which ends in this frame, and may be NULL. */
static size_t frame_index(struct reading *reading, const char *name, size_t length,
			  const struct row *row)
{
	struct stacks *stacks = &reading->stacks;
	struct stacks_frame frame = { 0 };
	uint64_t key = hash_bytes(HASH_START, name, length);
	uintptr_t found;

	if (row && row_has(row, "file") && row_has(row, "line") && row_text(row, "file")) {
		frame = (struct stacks_frame){ NULL, row_text(row, "file"), row_int(row, "line") };
		key = hash_bytes(key ^ text_hash(frame.file), &frame.line, sizeof(frame.line));
	}
	found = (uintptr_t)map_get(&reading->indices, key);
	if (found)
		return found - 1;
	frame.name = call_paths_unescape(text_format("%.*s", (int)length, name));
	*ARRAY_APPEND(stacks->frames, stacks->frame_count) = frame;
	map_put(&reading->indices, key, (void *)stacks->frame_count);
	return stacks->frame_count - 1;
}

static void add_stack(struct reading *reading, const struct row *row, const char *path)
{
	struct stacks_stack stack = {
		.path = path,
		.seconds = weight_of(row, "seconds", WEIGHT_LIMIT),
		.thread_seconds = weight_of(row, "thread_seconds", WEIGHT_LIMIT),
		.faults = weight_of(row, "faults", WEIGHT_LIMIT * WEIGHT_LIMIT),
	};
	uint64_t hash = HASH_START;

	if (stack.seconds + stack.thread_seconds + stack.faults <= 0)
		return;
	for (const char *name = path;; name++) {
		size_t length = strcspn(name, ";");

		hash = hash_bytes(hash, name, length);
		*ARRAY_APPEND(stack.frames, stack.frame_count) =
			frame_index(reading, name, length, map_get(&reading->rows, hash));
		name += length;
		if (!*name)
			break;
		hash = hash_bytes(hash, name, 1);
	}
	*ARRAY_APPEND(reading->stacks.items, reading->stacks.count) = stack;
}

/* NULL for the rows that a merge keeps of single runs, which its sums hold already. */
static const char *path_of(const struct row *row)
{
	const struct table *table = row->table;
	const char *path = row_has(row, "path") ? row_text(row, "path") : NULL;

	for (size_t i = 0; i < table->column_count; i++)
		if (table->columns[i].role == COLUMN_KEY &&
		    !text_equal(table->columns[i].name, "path") &&
		    row_has(row, table->columns[i].name))
			return NULL;
	return path && *path ? path : NULL;
}

struct stacks stacks_read(const struct document *document)
{
	const struct table *table = document_table(document, CALL_PATHS_TABLE);
	struct reading reading = { 0 };

	for (size_t i = 0; table && i < table->row_count; i++) {
		const char *path = path_of(table->rows[i]);

		if (path)
			map_put(&reading.rows, hash_bytes(HASH_START, path, strlen(path)),
				table->rows[i]);
	}
	for (size_t i = 0; table && i < table->row_count; i++)
		if (path_of(table->rows[i]))
			add_stack(&reading, table->rows[i], path_of(table->rows[i]));
	map_clear(&reading.rows, NULL);
	map_clear(&reading.indices, NULL);
	return reading.stacks;
}

void stacks_release(struct stacks *stacks)
{
	for (size_t i = 0; i < stacks->frame_count; i++)
		free(stacks->frames[i].name);
	for (size_t i = 0; i < stacks->count; i++)
		free(stacks->items[i].frames);
	free(stacks->frames);
	free(stacks->items);
}

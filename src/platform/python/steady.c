#include "platform/python/steady.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "platform/python/record.h"

#define UNKNOWN_CODE 0
#define UNKNOWN_OFFSET INT32_MIN

/* Moves `*at` past the next frame. False if there is none. */
static bool next_frame(const char *record, size_t size_bytes, size_t *at, struct python_item *item)
{
	while (*at < size_bytes) {
		memcpy(item, record + *at, sizeof(*item));
		*at += sizeof(*item) + item->data_bytes;
		if (item->kind == PYTHON_ITEM_FRAME)
			return true;
	}
	return false;
}

void python_steady_remember(struct python_steady *steady, const char *record, size_t size_bytes)
{
	struct python_item item;

	python_steady_clear(steady);
	for (size_t at = 0; next_frame(record, size_bytes, &at, &item);)
		*ARRAY_APPEND(steady->frames, steady->count) =
			(struct python_steady_frame){ item.id, item.value };
}

void python_steady_blank_changes(const struct python_steady *steady, char *record,
				 size_t size_bytes)
{
	struct python_steady now = { 0 };
	struct python_item item;
	size_t before = steady->count;
	size_t changed;
	bool keeps_function;

	python_steady_remember(&now, record, size_bytes);
	for (changed = now.count; changed && before; changed--, before--)
		if (now.frames[changed - 1].code != steady->frames[before - 1].code ||
		    now.frames[changed - 1].offset != steady->frames[before - 1].offset)
			break;
	keeps_function = changed && before &&
			 now.frames[changed - 1].code == steady->frames[before - 1].code;
	for (size_t at = 0; changed-- && next_frame(record, size_bytes, &at, &item);) {
		item.id = !changed && keeps_function ? item.id : UNKNOWN_CODE;
		item.value = UNKNOWN_OFFSET;
		memcpy(record + at - sizeof(item), &item, sizeof(item));
	}
	python_steady_clear(&now);
}

void python_steady_clear(struct python_steady *steady)
{
	free(steady->frames);
	*steady = (struct python_steady){ 0 };
}

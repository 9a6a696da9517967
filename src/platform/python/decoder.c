#include "platform/python/decoder.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "platform/python/line_table.h"
#include "platform/python/record.h"

#define UTF8_LIMIT_BYTES 4

struct code {
	unsigned holders;
	char *name;
	char *file;
	uint64_t hash;
	struct python_line_table table;
	int32_t last_offset; /* a caller is mostly found where it was the last time */
	int last_line;
};

static char *put_utf8(char *to, uint32_t character)
{
	static const uint32_t limits[UTF8_LIMIT_BYTES - 1] = { 0x80, 0x800, 0x10000 };
	static const uint8_t leads[UTF8_LIMIT_BYTES] = { 0, 0xc0, 0xe0, 0xf0 };
	int more = 0;

	while (more < UTF8_LIMIT_BYTES - 1 && character >= limits[more])
		more++;
	*to++ = (char)(leads[more] | character >> 6 * more);
	while (more--)
		*to++ = (char)(0x80 | (character >> 6 * more & 0x3f));
	return to;
}

static char *text_of(const char *bytes, struct python_text text)
{
	char *utf8 = memory_alloc(text.size_bytes + 1, UTF8_LIMIT_BYTES);
	char *end = utf8;
	size_t step = text.character_bytes;

	for (size_t at = 0; step && step <= sizeof(uint32_t) && at + step <= text.size_bytes;
	     at += step) {
		uint32_t character = 0;

		memcpy(&character, bytes + at, step);
		end = put_utf8(end, character);
	}
	return utf8;
}

static void release_code(void *value)
{
	struct code *code = value;

	if (!code || --code->holders)
		return;
	free(code->table.bytes);
	free(code->name);
	free(code->file);
	free(code);
}

static void take_names(struct python_decoder *decoder, const struct python_item *item,
		       const char *data)
{
	struct python_names names;
	struct code *code;

	if (item->data_bytes < sizeof(names) || map_get(&decoder->codes, item->id))
		return;
	memcpy(&names, data, sizeof(names));
	if (sizeof(names) + names.name.size_bytes + names.file.size_bytes > item->data_bytes)
		return;
	code = memory_alloc(1, sizeof(*code));
	code->holders = 1;
	code->name = text_of(data + sizeof(names), names.name);
	code->file = text_of(data + sizeof(names) + names.name.size_bytes, names.file);
	code->hash = text_hash(code->name) * 3 + text_hash(code->file);
	code->table = (struct python_line_table){ .minor = names.minor, .first_line = item->value };
	map_put(&decoder->codes, item->id, code);
}

/* Each thread sends the table, in pieces of its own. */
static void take_lines(struct code *code, const struct python_item *item, const char *data)
{
	size_t start = (uint32_t)item->value;
	size_t end = start + item->data_bytes;

	if (!code || start > code->table.size_bytes || end <= code->table.size_bytes)
		return;
	code->table.bytes = memory_resize(code->table.bytes, end, 1);
	code->table.size_bytes = end;
	memcpy(code->table.bytes + start, data, item->data_bytes);
}

static struct python_frame frame_of(struct code *code, int32_t offset)
{
	if (!code)
		return (struct python_frame){ .name = "[unknown]", .file = "" };
	if (!code->last_line || code->last_offset != offset) {
		code->last_offset = offset;
		code->last_line = python_line_table_find(&code->table, offset);
	}
	return (struct python_frame){ code->name, code->file, code->last_line,
				      code->hash + (uint64_t)code->last_line, 0 };
}

struct python_frames python_decode(struct python_decoder *decoder, const void *record,
				   size_t size_bytes, struct python_frame *frames, size_t limit)
{
	struct python_frames found = { 0 };
	struct python_item item;
	size_t anchored = 0;

	for (size_t at = 0; at + sizeof(item) <= size_bytes; at += sizeof(item) + item.data_bytes) {
		const char *data = (const char *)record + at + sizeof(item);

		memcpy(&item, data - sizeof(item), sizeof(item));
		if (at + sizeof(item) + item.data_bytes > size_bytes)
			break;
		if (item.kind == PYTHON_ITEM_NAMES)
			take_names(decoder, &item, data);
		else if (item.kind == PYTHON_ITEM_LINES)
			take_lines(map_get(&decoder->codes, item.id), &item, data);
		else if (item.kind == PYTHON_ITEM_FRAME && found.count < limit)
			frames[found.count++] =
				frame_of(map_get(&decoder->codes, item.id), item.value);
		else if (item.kind != PYTHON_ITEM_ANCHOR)
			found.is_cut = true;
		while (item.kind == PYTHON_ITEM_ANCHOR && !found.is_cut && anchored < found.count)
			frames[anchored++].anchor = item.id;
	}
	return found;
}

void python_decoder_copy(struct python_decoder *copy, const struct python_decoder *original)
{
	const struct map_slot *slot;

	for (size_t cursor = 0; (slot = map_next(&original->codes, &cursor));) {
		((struct code *)slot->value)->holders++;
		map_put(&copy->codes, slot->key, slot->value);
	}
}

void python_decoder_clear(struct python_decoder *decoder)
{
	map_clear(&decoder->codes, release_code);
}

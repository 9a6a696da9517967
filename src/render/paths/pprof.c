/* pprof's format: a protocol buffer, as in proto/profile.proto of github.com/google/pprof, in gzip.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "render/paths/formats.h"
#include "render/paths/stacks.h"

#define GZIP_COMMENT "hwassay"
#define GZIP_HEAD_BYTES 10
#define GZIP_WINDOW_BITS (MAX_WBITS + 16)
#define GZIP_MEMORY_LEVEL 8
#define VARINT_BITS 7
#define VARINT_MORE (1 << VARINT_BITS)
#define WIRE_TYPE_BITS 3
#define ONLY_MAPPING 1

enum { WIRE_VARINT = 0, WIRE_BYTES = 2 };

/* The fields of each message. */
enum {
	FILE_SAMPLE_TYPE = 1,
	FILE_SAMPLE,
	FILE_MAPPING,
	FILE_LOCATION,
	FILE_FUNCTION,
	FILE_STRING,
	FILE_TIME = 9,
	FILE_DEFAULT_TYPE = 14,
};
enum { TYPE_NAME = 1, TYPE_UNIT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES };
enum { MAPPING_ID = 1, MAPPING_HAS_FUNCTIONS = 7, MAPPING_HAS_INLINES = 10 };
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_LINE = 4 };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_FILE = 4 };

/* A zeroed struct is empty. */
struct message {
	uint8_t *bytes;
	size_t size_bytes;
	uint64_t strings;
};

static void put_varint(struct message *message, uint64_t value)
{
	for (; value >= VARINT_MORE; value >>= VARINT_BITS)
		*ARRAY_APPEND(message->bytes, message->size_bytes) = (uint8_t)(value | VARINT_MORE);
	*ARRAY_APPEND(message->bytes, message->size_bytes) = (uint8_t)value;
}

static void put_number(struct message *message, unsigned field, uint64_t value)
{
	put_varint(message, field << WIRE_TYPE_BITS | WIRE_VARINT);
	put_varint(message, value);
}

static void put_bytes(struct message *message, unsigned field, const void *bytes, size_t size_bytes)
{
	put_varint(message, field << WIRE_TYPE_BITS | WIRE_BYTES);
	put_varint(message, size_bytes);
	for (size_t i = 0; i < size_bytes; i++)
		*ARRAY_APPEND(message->bytes, message->size_bytes) = ((const uint8_t *)bytes)[i];
}

/* Empties `part`. */
static void put_message(struct message *message, unsigned field, struct message *part)
{
	put_bytes(message, field, part->bytes, part->size_bytes);
	free(part->bytes);
	*part = (struct message){ 0 };
}

/* Returns its index in the table of strings. */
static uint64_t put_string(struct message *file, const char *text)
{
	put_bytes(file, FILE_STRING, text, strlen(text));
	return file->strings++;
}

static uint64_t put_sample_type(struct message *file, const char *name, const char *unit)
{
	struct message type = { 0 };
	uint64_t index = put_string(file, name);

	put_number(&type, TYPE_NAME, index);
	put_number(&type, TYPE_UNIT, put_string(file, unit));
	put_message(file, FILE_SAMPLE_TYPE, &type);
	return index;
}

/* It tells pprof that there is no binary to look for. */
static void put_mapping(struct message *file)
{
	struct message mapping = { 0 };

	put_number(&mapping, MAPPING_ID, ONLY_MAPPING);
	for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINES; field++)
		put_number(&mapping, field, true);
	put_message(file, FILE_MAPPING, &mapping);
}

/* Each frame is a function and a location of the same id. */
static void put_frame(struct message *file, const struct stacks_frame *frame, uint64_t id)
{
	struct message part = { 0 };
	struct message line = { 0 };

	put_number(&part, FUNCTION_ID, id);
	put_number(&part, FUNCTION_NAME, put_string(file, frame->name));
	if (frame->file)
		put_number(&part, FUNCTION_FILE, put_string(file, frame->file));
	put_message(file, FILE_FUNCTION, &part);
	put_number(&line, LINE_FUNCTION, id);
	put_number(&line, LINE_NUMBER, frame->line);
	put_number(&part, LOCATION_ID, id);
	put_number(&part, LOCATION_MAPPING, ONLY_MAPPING);
	put_message(&part, LOCATION_LINE, &line);
	put_message(file, FILE_LOCATION, &part);
}

static void put_stack(struct message *file, const struct stacks_stack *stack)
{
	struct message sample = { 0 };
	struct message list = { 0 };

	for (size_t i = stack->frame_count; i--;)
		put_varint(&list, stack->frames[i] + 1);
	put_message(&sample, SAMPLE_LOCATIONS, &list);
	put_varint(&list, llround(1e9 * stack->seconds));
	put_varint(&list, llround(1e9 * stack->thread_seconds));
	put_varint(&list, llround(stack->faults));
	put_message(&sample, SAMPLE_VALUES, &list);
	put_message(file, FILE_SAMPLE, &sample);
}

static void write_gzip(const struct message *file, FILE *out)
{
	gz_header header = { .comment = (Bytef *)GZIP_COMMENT };
	z_stream stream = { .next_in = file->bytes, .avail_in = (uInt)file->size_bytes };
	Bytef *compressed;

	if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
			 GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
		memory_require(NULL);
	deflateSetHeader(&stream, &header);
	stream.avail_out = (uInt)deflateBound(&stream, file->size_bytes);
	stream.next_out = compressed = memory_alloc(stream.avail_out, 1);
	deflate(&stream, Z_FINISH);
	fwrite(compressed, 1, stream.total_out, out);
	deflateEnd(&stream);
	free(compressed);
}

void pprof_render(const struct document *document, const struct render_options *options, FILE *out)
{
	struct stacks stacks = stacks_read(document);
	struct message file = { 0 };

	(void)options;
	put_string(&file, "");
	put_number(&file, FILE_DEFAULT_TYPE, put_sample_type(&file, "wall", "nanoseconds"));
	put_sample_type(&file, "threads", "nanoseconds");
	put_sample_type(&file, "faults", "count");
	if (document_started(document) > 0)
		put_number(&file, FILE_TIME, (uint64_t)document_started(document) * (uint64_t)1e9);
	put_mapping(&file);
	for (size_t i = 0; i < stacks.frame_count; i++)
		put_frame(&file, &stacks.frames[i], i + 1);
	for (size_t i = 0; i < stacks.count; i++)
		put_stack(&file, &stacks.items[i]);
	write_gzip(&file, out);
	free(file.bytes);
	stacks_release(&stacks);
}

bool pprof_is_ours(const char *content, size_t size_bytes)
{
	return size_bytes > GZIP_HEAD_BYTES && text_starts_with(content, "\x1f\x8b") &&
	       text_equal(content + GZIP_HEAD_BYTES, GZIP_COMMENT);
}

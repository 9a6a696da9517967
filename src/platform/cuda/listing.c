#include "platform/cuda/listing.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/text.h"

#define SECTION "\t.section\t"
#define PLACE "//## File \""
#define LINE "\", line "
#define LIBRARY_FILES "*/cuda*/include/* /usr/include/* */nvidia/*/include/* */triton/language/*"
#define MOST_FILES 256
#define SECTOR_BYTES 32
#define NEARBY_INSTRUCTIONS 64

struct reading {
	struct sass_code *code;
	const char *file;
	int line;
	bool has_own_place; /* for the next instruction; the lines that follow are its callers */
};

char *sass_listing_of(const char *listing, const char *symbol)
{
	char *heading = text_format(SECTION ".text.%s,", symbol);
	const char *start = strstr(listing, heading);

	free(heading);
	if (!start)
		return NULL;
	return memory_require(strndup(
		start, (size_t)((strstr(start + 1, SECTION) ?: strchr(start, '\0')) - start)));
}

static const char *keep_file(struct sass_code *code, const char *file)
{
	for (size_t i = 0; i < code->file_count; i++)
		if (text_equal(code->files[i], file))
			return code->files[i];
	if (code->file_count == MOST_FILES)
		return NULL;
	return *ARRAY_APPEND(code->files, code->file_count) = text_copy(file);
}

static void read_place(struct reading *reading, char *file)
{
	char *end = strstr(file, LINE);

	if (!end || reading->has_own_place)
		return;
	*end = '\0';
	reading->file = keep_file(reading->code, file);
	reading->line = (int)strtol(end + strlen(LINE), NULL, 10);
	reading->has_own_place = !text_matches_any(LIBRARY_FILES, file, 0);
}

static void read_instruction(struct reading *reading, const char *text)
{
	struct sass_code *code = reading->code;
	char *end;
	uint64_t offset = strtoull(text, &end, 16);

	if (end == text || !text_starts_with(end, "*/") ||
	    (code->count && offset <= code->instructions[code->count - 1].offset))
		return;
	*ARRAY_APPEND(code->instructions, code->count) =
		(struct sass_instruction){ offset, sass_classify(end + strlen("*/")), reading->file,
					   reading->line, 1 };
	reading->has_own_place = false;
}

/* Through one register, as when a thread reads a structure or a wide vector in pieces. */
static unsigned count_sharers(const struct sass_code *code, size_t index)
{
	const struct sass_meaning *own = &code->instructions[index].meaning;
	size_t end = MIN(index + NEARBY_INSTRUCTIONS, code->count);
	uint32_t starts = 0;

	for (size_t i = index - MIN(index, NEARBY_INSTRUCTIONS); i < end; i++) {
		const struct sass_meaning *other = &code->instructions[i].meaning;

		if (other->kind == own->kind && other->base_register == own->base_register &&
		    (unsigned long)other->displacement / SECTOR_BYTES ==
			    (unsigned long)own->displacement / SECTOR_BYTES)
			starts |= 1U << (unsigned long)other->displacement % SECTOR_BYTES;
	}
	return (unsigned)__builtin_popcount(starts);
}

struct sass_code *sass_parse(const char *listing)
{
	struct reading reading = { .code = memory_alloc(1, sizeof(*reading.code)) };
	char *copy = text_copy(listing), *rest = copy;

	for (char *line; (line = strsep(&rest, "\n"));) {
		line += strspn(line, " \t");
		if (text_starts_with(line, PLACE))
			read_place(&reading, line + strlen(PLACE));
		else if (text_starts_with(line, "/*"))
			read_instruction(&reading, line + strlen("/*"));
	}
	for (size_t i = 0; i < reading.code->count; i++) {
		struct sass_instruction *instruction = &reading.code->instructions[i];

		if (instruction->meaning.kind == SASS_GLOBAL_LOAD ||
		    instruction->meaning.kind == SASS_GLOBAL_STORE)
			instruction->sharers = count_sharers(reading.code, i);
	}
	free(copy);
	return reading.code;
}

void sass_free(struct sass_code *code)
{
	if (!code)
		return;
	while (code->file_count)
		free(code->files[--code->file_count]);
	free(code->files);
	free(code->instructions);
	free(code);
}

static int compare_offset(const void *key, const void *element)
{
	uint64_t offset = *(const uint64_t *)key;
	const struct sass_instruction *instruction = element;

	return (offset > instruction->offset) - (offset < instruction->offset);
}

const struct sass_instruction *sass_at(const struct sass_code *code, uint64_t offset)
{
	if (!code || !code->count)
		return NULL;
	return bsearch(&offset, code->instructions, code->count, sizeof(*code->instructions),
		       compare_offset);
}

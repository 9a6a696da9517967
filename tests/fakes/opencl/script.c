/* Reads the script that tells the fake driver what to answer. */
#include <assert.h>
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "fake.h"

#define MOST_QUIRKS 32

struct object objects[MOST_OBJECTS];
size_t object_count;

static struct quirk {
	char name[32];
	unsigned char *text;
} quirks[MOST_QUIRKS];
static size_t quirk_count;

static unsigned char *from_hex(const char *hex, size_t *size_bytes)
{
	unsigned char *bytes;

	*size_bytes = hex ? strlen(hex) / 2 : 0;
	bytes = calloc(*size_bytes + sizeof(size_t), 1);
	for (size_t i = 0; bytes && i < *size_bytes; i++)
		bytes[i] = strtoul((char[]){ hex[2 * i], hex[2 * i + 1], '\0' }, NULL, 16);
	return bytes;
}

static void read_line(char *text)
{
	static struct object *platform;
	const char *verb = strsep(&text, " \n");
	const char *subject = strsep(&text, " \n");
	const char *hex = strsep(&text, " \n");
	size_t size_bytes;

	if (strcmp(verb, "quirk") == 0) {
		assert(quirk_count < MOST_QUIRKS);
		snprintf(quirks[quirk_count].name, sizeof(quirks->name), "%s", subject);
		quirks[quirk_count++].text = from_hex(hex, &size_bytes);
	} else if (strcmp(verb, "platform") == 0) {
		assert(object_count < MOST_OBJECTS);
		platform = &objects[object_count++];
	} else if (strcmp(verb, "device") == 0) {
		assert(object_count < MOST_OBJECTS);
		objects[object_count++].platform = platform;
	} else {
		struct object *object = &objects[object_count - 1];
		struct line *line = &object->lines[object->line_count++];

		assert(object->line_count <= MOST_LINES);
		snprintf(line->verb, sizeof(line->verb), "%s", verb);
		line->code = strtoul(subject, NULL, 0);
		line->bytes = from_hex(hex, &line->size_bytes);
	}
}

void script_load(void)
{
	static bool is_loaded;
	char path[4096];
	char *text = NULL;
	size_t room_bytes = 0;
	Dl_info self;
	FILE *file;

	if (is_loaded || !dladdr(objects, &self))
		return;
	is_loaded = true;
	snprintf(path, sizeof(path), "%s.script", self.dli_fname);
	file = fopen(path, "r");
	assert(file);
	while (getline(&text, &room_bytes, file) > 0)
		read_line(text);
	fclose(file);
	free(text);
}

const char *script_quirk(const char *name)
{
	for (size_t i = 0; i < quirk_count; i++)
		if (strcmp(quirks[i].name, name) == 0)
			return (const char *)quirks[i].text;
	return NULL;
}

static cl_int hand_over(const struct line *line, size_t room_bytes, void *value, size_t *size_bytes)
{
	size_t whole_bytes = line->size_bytes;

	/* As AMD's runtime does. */
	if (line->code == CL_DEVICE_GLOBAL_FREE_MEMORY_AMD && room_bytes < whole_bytes)
		whole_bytes = sizeof(size_t);
	if (value && room_bytes < whole_bytes && !script_quirk("takes-short-buffers"))
		return CL_INVALID_VALUE;
	if (value)
		memcpy(value, line->bytes, MIN(room_bytes, whole_bytes));
	if (size_bytes)
		*size_bytes = whole_bytes;
	return CL_SUCCESS;
}

bool script_answer(const struct object *object, cl_uint code, size_t room_bytes, void *value,
		   size_t *size_bytes, cl_int *status)
{
	const struct line *line = object->lines;
	pid_t pid = getpid();

	while (line < object->lines + object->line_count && line->code != code)
		line++;
	if (line == object->lines + object->line_count)
		return false;
	if (strcmp(line->verb, "crash") == 0)
		raise(SIGSEGV);
	if (strcmp(line->verb, "exit") == 0)
		exit(EXIT_FAILURE);
	while (strcmp(line->verb, "hang") == 0)
		pause();
	if (strcmp(line->verb, "own-pid") == 0)
		memcpy(line->bytes, &pid, sizeof(pid));
	*status = CL_SUCCESS;
	if (strcmp(line->verb, "refuse") == 0)
		*status = CL_INVALID_VALUE;
	else if (strcmp(line->verb, "size") != 0)
		*status = hand_over(line, room_bytes, value, size_bytes);
	else if (size_bytes)
		memcpy(size_bytes, line->bytes, sizeof(*size_bytes));
	return true;
}

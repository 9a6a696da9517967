/* The code that one process generated, and the names that it has been given. */
#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"
#include "platform/host/symbol_object.h"
#include "platform/host/task.h"

/* Code with fewer samples may leave them to its successor unsaid. */
#define NOTABLE_SAMPLES 5

struct generated_code {
	pid_t pid;
	const struct generated_code *parent;
	void *names; /* two trees of functions, in each of which none overlap */
	void *loops;
	struct symbol_function **functions; /* also those that were replaced */
	size_t function_count;
};

struct generated_code *generated_code_new(pid_t pid)
{
	struct generated_code *code = memory_alloc(1, sizeof(*code));

	code->pid = pid;
	return code;
}

static void leave_function(void *function)
{
	(void)function;
}

void generated_code_free(struct generated_code *code)
{
	if (!code)
		return;
	tdestroy(code->names, leave_function);
	tdestroy(code->loops, leave_function);
	for (size_t i = 0; i < code->function_count; i++) {
		free(code->functions[i]->name);
		free(code->functions[i]);
	}
	free(code->functions);
	free(code);
}

static uint64_t end_of(const struct symbol_function *function)
{
	return function->file_offset + function->size_bytes;
}

/* Those that overlap are equal. */
static int compare_functions(const void *first, const void *second)
{
	const struct symbol_function *a = first;
	const struct symbol_function *b = second;

	return (a->file_offset >= end_of(b)) - (b->file_offset >= end_of(a));
}

static struct symbol_function *overlapping(void *const *tree, uint64_t start, uint64_t end)
{
	const struct symbol_function key = { .file_offset = start, .size_bytes = end - start };
	struct symbol_function **found = tfind(&key, tree, compare_functions);

	return found ? *found : NULL;
}

static struct symbol_function *insert(struct generated_code *code, void **tree, uint64_t start,
				      uint64_t end)
{
	struct symbol_function *function = memory_alloc(1, sizeof(*function));

	function->file_offset = start;
	function->size_bytes = end - start;
	*ARRAY_APPEND(code->functions, code->function_count) = function;
	memory_require(tsearch(function, tree, compare_functions));
	return function;
}

static bool has_own_name(const struct symbol_function *function, const char *name)
{
	return function->own_name_bytes == strlen(name) && text_starts_with(function->name, name);
}

static bool has_shared_name(const struct symbol_function *function)
{
	return function->name[function->own_name_bytes];
}

/* The samples that fell outside its successor must still find it. */
static void keep_part(struct generated_code *code, const struct symbol_function *old,
		      uint64_t start, uint64_t end)
{
	struct symbol_function *part;

	if (start >= end || (!old->samples && !has_shared_name(old)))
		return;
	part = insert(code, &code->names, start, end);
	part->name = text_copy(old->name);
	part->own_name_bytes = old->own_name_bytes;
	part->samples = old->samples;
	part->frame = old->frame;
}

/* Samples and counts are kept by address, so nothing tells whose they are once two have had some.
 */
static void share_name(char **shared, const char *name, const struct symbol_function *old)
{
	bool is_rival = old->samples >= NOTABLE_SAMPLES && !has_own_name(old, name);
	bool has_many = has_shared_name(old) || !text_equal(*shared, name);

	if (!is_rival && !has_shared_name(old))
		return;
	free(*shared);
	*shared = text_format("%s or %s", name, has_many ? "earlier code" : old->name);
}

void symbols_name_code(struct symbol_object *object, uint64_t start, uint64_t end, const char *name)
{
	struct generated_code *code = object->generated;
	struct symbol_function *function;
	size_t samples = 0;
	char *shared;

	if (!code || start >= end)
		return;
	function = overlapping(&code->names, start, end);
	if (function && function->file_offset == start && end_of(function) == end &&
	    has_own_name(function, name))
		return;
	shared = text_copy(name);
	while ((function = overlapping(&code->names, start, end))) {
		tdelete(function, &code->names, compare_functions);
		keep_part(code, function, function->file_offset, start);
		keep_part(code, function, end, end_of(function));
		share_name(&shared, name, function);
		samples += has_own_name(function, name) ? function->samples : 0;
	}
	function = insert(code, &code->names, start, end);
	function->name = shared;
	function->own_name_bytes = strlen(name);
	function->samples = samples;
}

void symbols_note_sample(struct symbol_object *object, uint64_t address)
{
	if (symbols_is_named(object, address))
		generated_code_function(object->generated, address)->samples++;
}

void symbols_name_loop(struct symbol_object *object, uint64_t start, uint64_t end)
{
	struct generated_code *code = object->generated;
	struct symbol_function *loop;

	if (!code || start >= end)
		return;
	while ((loop = overlapping(&code->loops, start, end))) {
		if (loop->file_offset <= start && end_of(loop) >= end)
			return;
		start = loop->file_offset < start ? loop->file_offset : start;
		end = end_of(loop) > end ? end_of(loop) : end;
		tdelete(loop, &code->loops, compare_functions);
	}
	loop = insert(code, &code->loops, start, end);
	loop->name = text_format("loop@%#" PRIx64, start);
	loop->is_loop = true;
}

void symbols_inherit_names(struct symbol_object *child, const struct symbol_object *parent)
{
	/* Pids are reused, so a process can seem to be its own ancestor. */
	for (const struct generated_code *code = parent->generated; code; code = code->parent)
		if (code == child->generated)
			return;
	child->generated->parent = parent->generated;
}

struct symbol_function *generated_code_function(const struct generated_code *code, uint64_t address)
{
	struct symbol_function *function = NULL;

	for (const struct generated_code *owner = code; owner && !function; owner = owner->parent)
		function = overlapping(&owner->names, address, address + 1);
	return function || !code ? function : overlapping(&code->loops, address, address + 1);
}

bool symbols_is_named(const struct symbol_object *object, uint64_t address)
{
	const struct symbol_function *function =
		generated_code_function(object->generated, address);

	return function && !function->is_loop;
}

void symbols_describe_frame(struct symbol_object *object, uint64_t address,
			    struct symbol_frame frame)
{
	if (symbols_is_named(object, address))
		generated_code_function(object->generated, address)->frame = frame;
}

struct symbol_frame symbols_frame(const struct symbol_object *object, uint64_t address)
{
	const struct symbol_function *function =
		generated_code_function(object->generated, address);

	return function ? function->frame : (struct symbol_frame){ 0 };
}

size_t generated_code_read(struct generated_code *code, uint64_t address, void *bytes,
			   size_t size_bytes)
{
	int fd = task_open_memory(code->pid);
	ssize_t count = fd < 0 ? -1 : pread(fd, bytes, size_bytes, (off_t)address);

	if (fd >= 0)
		close(fd);
	return count < 0 ? 0 : count;
}

#include "usage/gpu/places.h"

#include <stdlib.h>
#include <string.h>

#include "base/function_name.h"
#include "base/memory.h"
#include "base/text.h"
#include "platform/cuda/libraries.h"
#include "usage/profile/names.h"

#define FRAME_CELLS 100

/* The runtime is mostly linked into the program. */
#define RUNTIME_FUNCTIONS \
	"cuda[A-Z]* __cuda* libcudart_static_* __device_stub_* __wrapper__device_stub_*"
#define DRIVER_OBJECTS "libcuda.so* libcudart* libcupti* libhwassay-*"
#define SYSTEM_OBJECTS "libc.* libc-* libm.* libstdc++* libpthread* libgomp* ld-linux* [[]vdso]"
#define STARTING_FUNCTIONS "_start __libc_start* start_thread clone*"

/* A function on a path, inlined or not. */
struct caller {
	char *name;
	const char *object; /* these may be NULL */
	const char *file;
	int line;
};

struct callers {
	struct caller *items; /* the outermost first */
	size_t count;
	bool ends_in_nvidias; /* the last is the outermost function of NVIDIA's, which names the
				 call */
};

/* It is asked of every frame of every path, for which patterns are too slow. */
static bool is_installed(const char *file)
{
	static const char *const parts[] = {
		"/site-packages/", "/dist-packages/", "/lib/python3",
		"/include/",	   "/tmpxft_",	      "/torchinductor_"
	};

	for (size_t i = 0; i < ARRAY_LENGTH(parts); i++)
		if (strstr(file, parts[i]))
			return true;
	return *file == '<';
}

static bool is_nvidias(const struct caller *caller)
{
	const char *object = caller->object ?: "";

	return cuda_is_nvidia_library(object) || text_matches_any(DRIVER_OBJECTS, object, 0) ||
	       (*object && text_matches_any(RUNTIME_FUNCTIONS, caller->name, 0));
}

static void add_callers(struct callers *callers, const struct profile_path *path)
{
	struct profile_names *names;

	if (!path->caller)
		return;
	add_callers(callers, path->caller);
	if (callers->ends_in_nvidias)
		return;
	names = profile_names_of(path->frame, false);
	for (size_t i = 0; i < names->count && !callers->ends_in_nvidias; i++) {
		const struct profile_name *name = &names->items[i];
		struct caller *caller = ARRAY_APPEND(callers->items, callers->count);

		*caller = (struct caller){ function_name_brief(name->text, FRAME_CELLS),
					   path->frame->object ?
						   symbols_object_name(path->frame->object) :
						   NULL,
					   name->line.file, name->line.line };
		callers->ends_in_nvidias = is_nvidias(caller);
	}
	profile_names_free(names);
}

static void release_callers(struct callers *callers)
{
	while (callers->count)
		free(callers->items[--callers->count].name);
	free(callers->items);
}

char *gpu_path_text(const struct profile_path *path)
{
	struct callers callers = { 0 };
	char *text = text_copy("");

	add_callers(&callers, path);
	for (size_t i = 0; i < callers.count; i++)
		text_append(&text, "%s%s", i ? ";" : "", callers.items[i].name);
	release_callers(&callers);
	return text;
}

static bool is_users(const struct caller *caller)
{
	return caller->object && !is_nvidias(caller) &&
	       !text_equal(caller->name, SYMBOLS_UNKNOWN) &&
	       !text_matches_any(SYSTEM_OBJECTS, caller->object, 0) &&
	       !(caller->file && is_installed(caller->file));
}

/* nvcc gives a kernel's stub on the host the kernel's own name, with or without its namespaces. */
static bool is_stub(const struct caller *caller, const char *kernel)
{
	char *whole = symbols_demangle(kernel), *brief = function_name_brief(whole, FRAME_CELLS);
	const char *colon = strrchr(brief, ':');
	bool is_same =
		text_equal(caller->name, brief) || (colon && text_equal(caller->name, colon + 1));

	free(brief);
	free(whole);
	return is_same;
}

static bool is_starting(const struct caller *caller)
{
	return text_matches_any(STARTING_FUNCTIONS, caller->name, 0);
}

static bool is_named(const struct caller *caller)
{
	return caller->object && !text_equal(caller->name, SYMBOLS_UNKNOWN) &&
	       !text_starts_with(caller->name, "unnamed@") && !is_starting(caller);
}

/* The user's innermost function, and one with a name if there is any. Where the user has none, as
 * in exit(), the outermost says most. */
static const struct caller *choose_caller(const struct callers *callers, const char *kernel)
{
	const struct caller *unnamed = NULL, *outermost = NULL;

	for (size_t i = callers->count; i--;) {
		const struct caller *caller = &callers->items[i];

		if (kernel && i + 2 >= callers->count && is_stub(caller, kernel))
			continue;
		if (is_users(caller) && is_named(caller))
			return caller;
		if (is_users(caller) && !is_starting(caller))
			unnamed = unnamed ?: caller;
		outermost = is_named(caller) ? caller : outermost;
	}
	return unnamed || kernel ? unnamed : outermost;
}

static char *native_place(const struct profile_path *path, const char *kernel)
{
	struct callers callers = { 0 };
	const struct caller *caller;
	char *place;

	add_callers(&callers, path);
	caller = choose_caller(&callers, kernel);
	place = caller ? text_copy(caller->name) : NULL;
	if (caller && caller->file && *caller->file)
		text_append(&place, " (%s:%d)", basename(caller->file), caller->line);
	release_callers(&callers);
	return place;
}

/* Python that is not installed says more than any native frame, and any Python more than those. */
static const struct profile_frame *python_frame(const struct profile_path *path)
{
	const struct profile_frame *innermost = NULL;

	for (; path; path = path->caller) {
		if (path->frame->kind != PROFILE_FRAME_PYTHON || !*path->frame->file)
			continue;
		if (!is_installed(path->frame->file))
			return path->frame;
		innermost = innermost ?: path->frame;
	}
	return innermost;
}

char *gpu_path_place(const struct profile_path *path, const char *kernel)
{
	const struct profile_frame *python = python_frame(path);

	if (!python)
		return native_place(path, kernel);
	if (!python->line)
		return text_format("%s (%s)", python->name, basename(python->file));
	return text_format("%s (%s:%d)", python->name, basename(python->file), python->line);
}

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
#define RUNTIME_OBJECTS "libcuda.so* libcudart* libcupti* libhwassay-*"
#define SYSTEM_OBJECTS "libc.* libc-* libm.* libstdc++* libpthread* libgomp* ld-linux* [[]vdso]"
#define INSTALLED_FILES                                                                 \
	"*/site-packages/* */dist-packages/* */lib/python3* <* */include/* */tmpxft_* " \
	"*/torchinductor_*"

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

static bool is_nvidias(const struct caller *caller)
{
	const char *object = caller->object ?: "";

	return cuda_is_nvidia_library(object) || text_matches_any(RUNTIME_OBJECTS, object, 0) ||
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
	       !(caller->file && text_matches_any(INSTALLED_FILES, caller->file, 0));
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

static char *native_place(const struct profile_path *path, const char *kernel)
{
	struct callers callers = { 0 };
	char *place = NULL;

	add_callers(&callers, path);
	for (size_t i = callers.count; i-- && !place;) {
		const struct caller *caller = &callers.items[i];

		if (!is_users(caller) ||
		    (kernel && i + 2 >= callers.count && is_stub(caller, kernel)))
			continue;
		place = text_copy(caller->name);
		if (caller->file && *caller->file)
			text_append(&place, " (%s:%d)", basename(caller->file), caller->line);
	}
	release_callers(&callers);
	return place;
}

/* Python that is not installed says more than any native frame, and any Python more than those. */
static const struct profile_frame *python_frame(const struct profile_path *path)
{
	const struct profile_frame *innermost = NULL;

	for (; path; path = path->caller) {
		if (path->frame->kind != PROFILE_FRAME_PYTHON)
			continue;
		if (!text_matches_any(INSTALLED_FILES, path->frame->file, 0))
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
	if (!*python->file)
		return text_copy(python->name);
	return text_format("%s (%s:%d)", python->name, basename(python->file), python->line);
}

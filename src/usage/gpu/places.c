#include "usage/gpu/places.h"

#include <stdlib.h>
#include <string.h>

#include "base/function_name.h"
#include "base/text.h"
#include "platform/cuda/libraries.h"
#include "usage/profile/names.h"

#define FRAME_CELLS 100

/* The runtime is mostly linked into the program. */
#define RUNTIME_FUNCTIONS "cuda[A-Z]* __cuda* libcudart_static_* __device_stub_*"
#define RUNTIME_OBJECTS "libcuda.so* libcudart* libcupti* libhwassay-*"
#define SYSTEM_OBJECTS "libc.* libc-* libm.* libstdc++* libpthread* libgomp* ld-linux* [[]vdso]"
#define INSTALLED_FILES                                                                 \
	"*/site-packages/* */dist-packages/* */lib/python3* <* */include/* */tmpxft_* " \
	"*/torchinductor_*"

static const char *function_of(const struct profile_frame *frame)
{
	return frame->object ?
		       symbols_function_name(symbols_function(frame->object, frame->offset)) :
		       "";
}

static bool is_nvidias(const struct profile_frame *frame)
{
	const char *object = frame->object ? symbols_object_name(frame->object) : "";

	return cuda_is_nvidia_library(object) || text_matches_any(RUNTIME_OBJECTS, object, 0) ||
	       text_matches_any(RUNTIME_FUNCTIONS, function_of(frame), 0);
}

/* It ends with the outermost frame of NVIDIA's, which names the call. */
static const struct profile_path *trim(const struct profile_path *path)
{
	const struct profile_path *end = path;

	for (; path; path = path->caller)
		if (is_nvidias(path->frame))
			end = path;
	return end;
}

static void append_frames(char **text, const struct profile_path *path)
{
	struct profile_names *names;

	if (!path->caller)
		return;
	append_frames(text, path->caller);
	names = profile_names_of(path->frame, false);
	for (size_t i = 0; i < names->count; i++) {
		char *brief = function_name_brief(names->items[i].text, FRAME_CELLS);

		text_append(text, "%s%s", **text ? ";" : "", brief);
		free(brief);
	}
	profile_names_free(names);
}

char *gpu_path_text(const struct profile_path *path)
{
	char *text = text_copy("");

	append_frames(&text, trim(path));
	return text;
}

static char *native_place(const struct profile_frame *frame)
{
	struct profile_names *names = profile_names_of(frame, false);
	const struct profile_name *name = &names->items[names->count - 1];
	char *place;

	while (name > names->items && name->line.file &&
	       text_matches_any(INSTALLED_FILES, name->line.file, 0))
		name--;
	place = function_name_brief(name->text, FRAME_CELLS);
	if (name->line.file)
		text_append(&place, " (%s:%d)", basename(name->line.file), name->line.line);
	profile_names_free(names);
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
	char *stub, *place = NULL;

	if (python)
		return text_format("%s (%s:%d)", python->name, basename(python->file),
				   python->line);
	stub = kernel ? symbols_demangle(kernel) : NULL;
	for (path = trim(path); path && !place; path = path->caller) {
		const struct profile_frame *frame = path->frame;

		if (frame->object && !is_nvidias(frame) &&
		    !text_equal(function_of(frame), SYMBOLS_UNKNOWN) &&
		    !text_equal(function_of(frame), stub) &&
		    !text_matches_any(SYSTEM_OBJECTS, symbols_object_name(frame->object), 0))
			place = native_place(frame);
	}
	free(stub);
	return place;
}

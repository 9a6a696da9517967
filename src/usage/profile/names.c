#include "usage/profile/names.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "platform/host/system_call.h"
#include "result/call_paths.h"

static struct profile_names *new_names(size_t count)
{
	struct profile_names *names =
		memory_alloc(1, sizeof(*names) + count * sizeof(struct profile_name));

	names->count = count;
	return names;
}

static struct profile_names *names_of_code(const struct profile_frame *frame,
					   bool reads_system_debug)
{
	struct symbol_scope scopes[SYMBOLS_SCOPE_LIMIT] = { 0 };
	struct profile_names *names;

	if (frame->is_whole_function ||
	    (!reads_system_debug && symbols_debug_is_of_system(frame->object))) {
		scopes->function =
			symbols_function_name(symbols_function(frame->object, frame->offset));
		names = new_names(1);
	} else {
		names = new_names(symbols_scopes(frame->object, frame->offset, scopes));
	}
	for (size_t i = 0; i < names->count; i++)
		names->items[i] =
			(struct profile_name){ call_paths_escape(scopes[i].function),
					       symbols_object_name(frame->object), scopes[i].line };
	return names;
}

static char *plain_name(const struct profile_frame *frame)
{
	if (frame->kind == PROFILE_FRAME_PROGRAM)
		return text_format("[program: %s]", frame->name);
	if (frame->kind != PROFILE_FRAME_PYTHON || !*frame->file)
		return text_copy(frame->name);
	if (!frame->line)
		return text_format("%s (%s)", frame->name, basename(frame->file));
	return text_format("%s (%s:%d)", frame->name, basename(frame->file), frame->line);
}

struct profile_names *profile_names_of(const struct profile_frame *frame, bool reads_system_debug)
{
	struct profile_names *names;
	char *text;

	if (frame->kind == PROFILE_FRAME_CODE)
		return names_of_code(frame, reads_system_debug);
	names = new_names(1);
	text = plain_name(frame);
	names->items->text = call_paths_escape(text);
	if (frame->line)
		names->items->line = (struct symbol_line){ frame->file, frame->line };
	free(text);
	return names;
}

void profile_names_free(struct profile_names *names)
{
	for (size_t i = 0; i < names->count; i++)
		free(names->items[i].text);
	free(names);
}

char *profile_path_text(const struct profile_path *path)
{
	struct profile_names *names;
	char *text;

	if (!path->caller)
		return text_copy("");
	text = profile_path_text(path->caller);
	names = profile_names_of(path->frame, false);
	for (size_t i = 0; i < names->count; i++)
		text_append(&text, "%s%s", *text ? ";" : "", names->items[i].text);
	profile_names_free(names);
	return text;
}

static char *call_frame(const char *kind, int system_call)
{
	const char *name = system_call_name(system_call);

	if (name)
		return text_format("[%s: %s]", kind, name);
	return system_call < 0 ? text_format("[%s]", kind) :
				 text_format("[%s: call %d]", kind, system_call);
}

char *profile_kind_frame(enum profile_kind kind, int system_call)
{
	switch (kind) {
	case PROFILE_SPIN:
		return text_copy("[waiting: spinning]");
	case PROFILE_FAULTS:
		return text_copy("[page faults]");
	case PROFILE_SYSTEM:
		return call_frame("kernel", system_call);
	case PROFILE_WAIT:
		return call_frame("waiting", system_call);
	case PROFILE_QUEUED:
		return text_copy("[waiting: CPU]");
	default:
		return NULL;
	}
}

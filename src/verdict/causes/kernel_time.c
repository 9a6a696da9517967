#include "verdict/causes/kernel_time.h"

#include <stdlib.h>

#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"
#include "platform/host/system_call.h"

#define RUNTIME_OBJECTS "libc.so* libc-* ld-linux* libpthread* libstdc++* libgfortran* libgomp*"
#define ALLOCATOR_FUNCTIONS "*alloc *alloc_* *free *free_* *memalign *trim"

struct tally {
	double seconds;
	const struct profile_leaf *longest;
};

static const char *function_of(const struct profile_frame *frame)
{
	return symbols_function_name(symbols_function(frame->object, frame->offset));
}

static bool is_of_runtime(const struct profile_frame *frame)
{
	return frame->kind == PROFILE_FRAME_CODE &&
	       text_matches_any(RUNTIME_OBJECTS, symbols_object_name(frame->object), 0);
}

/* A Python function says more than the interpreter's code that it ran. */
static const char *caller_of(const struct profile_leaf *leaf)
{
	const char *caller = NULL;

	for (const struct profile_path *path = leaf->path; path; path = path->caller) {
		if (path->frame->kind == PROFILE_FRAME_PYTHON)
			return path->frame->name;
		if (!caller && path->frame->kind == PROFILE_FRAME_CODE &&
		    !is_of_runtime(path->frame))
			caller = function_of(path->frame);
	}
	return caller;
}

static void add_leaf(struct tally *tally, const struct profile_leaf *leaf, enum profile_kind kind)
{
	tally->seconds += leaf->time.seconds[kind];
	if (!tally->longest || leaf->time.seconds[kind] > tally->longest->time.seconds[kind])
		tally->longest = leaf;
}

static struct kernel_call call_of(const struct tally *tally)
{
	if (!tally->longest || tally->seconds <= 0)
		return (struct kernel_call){ .number = PROFILE_NO_CALL };
	return (struct kernel_call){ tally->longest->system_call, tally->seconds,
				     caller_of(tally->longest) };
}

static bool lies_in(const struct profile_leaf *leaf, const struct counts *counts,
		    const struct split_part *part)
{
	const struct counts_piece *piece;

	if (!part->function)
		return true;
	if (leaf->code->kind != PROFILE_FRAME_CODE)
		return false;
	piece = counts_find_piece(counts, leaf->code->object, leaf->code->offset);
	return piece && piece->function == part->function &&
	       (!part->loop || piece->loop == part->loop);
}

static struct profile_leaf *const *leaves_of(const struct profile *profile, size_t *count)
{
	*count = 0;
	return profile ? profile_leaves(profile, count) : NULL;
}

struct kernel_call kernel_time_top_call(const struct profile *profile, const struct counts *counts,
					const struct split_part *part, enum profile_kind kind)
{
	size_t count;
	struct profile_leaf *const *leaves = leaves_of(profile, &count);
	struct tally top = { 0 };
	struct map tallies = { 0 };

	for (size_t i = 0; i < count; i++) {
		const struct profile_leaf *leaf = leaves[i];
		struct tally *tally;

		if (leaf->system_call == PROFILE_NO_CALL || leaf->time.seconds[kind] <= 0 ||
		    !lies_in(leaf, counts, part))
			continue;
		tally = map_get(&tallies, leaf->system_call);
		if (!tally)
			map_put(&tallies, leaf->system_call,
				tally = memory_alloc(1, sizeof(*tally)));
		add_leaf(tally, leaf, kind);
		if (tally->seconds > top.seconds)
			top = *tally;
	}
	map_clear(&tallies, free);
	return call_of(&top);
}

static bool is_call(const struct profile_leaf *leaf, const char *names)
{
	return leaf->system_call != PROFILE_NO_CALL &&
	       text_matches_any(names, system_call_name(leaf->system_call) ?: "", 0);
}

struct kernel_call kernel_time_of_calls(const struct profile *profile, const char *names)
{
	size_t count;
	struct profile_leaf *const *leaves = leaves_of(profile, &count);
	struct tally tally = { 0 };

	for (size_t i = 0; i < count; i++)
		if (is_call(leaves[i], names))
			add_leaf(&tally, leaves[i], PROFILE_SYSTEM);
	return call_of(&tally);
}

bool kernel_time_shows_malloc(const struct profile *profile)
{
	size_t count;
	struct profile_leaf *const *leaves = leaves_of(profile, &count);

	for (size_t i = 0; i < count; i++) {
		if (!is_call(leaves[i], KERNEL_MEMORY_CALLS))
			continue;
		for (const struct profile_path *path = leaves[i]->path;
		     path && is_of_runtime(path->frame); path = path->caller)
			if (text_matches_any(ALLOCATOR_FUNCTIONS, function_of(path->frame), 0))
				return true;
	}
	return false;
}

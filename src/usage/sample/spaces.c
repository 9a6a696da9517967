#include "usage/sample/spaces.h"

#include <stdlib.h>

#include "base/memory.h"
#include "platform/host/task.h"
#include "usage/sample/space.h"

/* Reading a large process's mappings takes milliseconds, so a miss doesn't always repeat it. */
#define RELOAD_PAUSE_SECONDS 0.02

struct followed {
	struct space space;
	bool current; /* the space lacks nothing, as far as is known */
	bool ended;
	double loaded_seconds;
};

static struct followed *followed_of(struct spaces *spaces, pid_t pid)
{
	struct followed *followed = map_get(&spaces->by_pid, pid);

	if (!followed) {
		followed = memory_alloc(1, sizeof(*followed));
		map_put(&spaces->by_pid, pid, followed);
	}
	return followed;
}

static void free_followed(void *value)
{
	struct followed *followed = value;

	space_clear(&followed->space);
	free(followed);
}

static void load(struct spaces *spaces, struct followed *followed, pid_t tid, double seconds)
{
	space_load(&followed->space, tid, &spaces->images);
	followed->current = true;
	followed->loaded_seconds = seconds;
}

static void follow_fork(struct spaces *spaces, const struct sample_event *event)
{
	struct followed *parent = followed_of(spaces, event->parent.pid);
	struct followed *child = followed_of(spaces, event->pid);

	/* The child may be gone before its first sample is seen. */
	if (!parent->current)
		load(spaces, parent, event->parent.tid, event->seconds);
	space_clear(&child->space);
	*child = (struct followed){ .current = true };
	space_copy(&child->space, &parent->space);
}

void spaces_follow(struct spaces *spaces, const struct sample_event *event)
{
	const struct sample_event_map *map = &event->map;
	struct followed *followed;

	switch (event->kind) {
	case SAMPLE_EVENT_MAP:
		space_add(&followed_of(spaces, event->pid)->space, map,
			  image_get(&spaces->images, event->text, map->device, map->inode));
		break;
	case SAMPLE_EVENT_FORK:
		if (event->pid != event->parent.pid)
			follow_fork(spaces, event);
		break;
	case SAMPLE_EVENT_EXEC:
		followed = followed_of(spaces, event->pid);
		space_clear(&followed->space);
		*followed = (struct followed){ .current = true };
		break;
	case SAMPLE_EVENT_MAPS_STALE:
		followed_of(spaces, event->pid)->current = false;
		break;
	default:
		break;
	}
}

struct spaces_location spaces_locate(struct spaces *spaces, const struct sample_event *sample)
{
	struct followed *followed = followed_of(spaces, sample->pid);
	uint64_t address = sample->sample.address;
	const struct space_mapping *mapping = space_find(&followed->space, address);
	struct spaces_location location = { 0 };

	if (!followed->current ||
	    (!mapping && sample->seconds > followed->loaded_seconds + RELOAD_PAUSE_SECONDS)) {
		load(spaces, followed, sample->tid, sample->seconds);
		mapping = space_find(&followed->space, address);
	}
	if (!mapping)
		return location;
	location.image = mapping->image;
	if (!image_is_generated(mapping->image))
		location.file_offset = address - mapping->map.start + mapping->map.file_offset;
	location.mix = image_classify(mapping->image, sample->tid, &mapping->map, address);
	return location;
}

static bool keep_followed(uint64_t pid, void *value, void *context)
{
	struct followed *followed = value;
	bool had_ended = followed->ended;

	(void)context;
	followed->ended = !task_exists((pid_t)pid);
	if (!had_ended || !followed->ended)
		return true;
	free_followed(followed);
	return false;
}

void spaces_tidy(struct spaces *spaces)
{
	map_retain(&spaces->by_pid, keep_followed, NULL);
}

void spaces_release(struct spaces *spaces)
{
	map_clear(&spaces->by_pid, free_followed);
}

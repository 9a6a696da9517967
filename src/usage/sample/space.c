#include "usage/sample/space.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "base/memory.h"
#include "base/text.h"

static size_t first_ending_after(const struct space *space, uint64_t address)
{
	size_t low = 0;
	size_t high = space->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (space->mappings[middle].map.end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct space_mapping *space_find(const struct space *space, uint64_t address)
{
	size_t index = first_ending_after(space, address);

	return index < space->count && space->mappings[index].map.start <= address ?
		       &space->mappings[index] :
		       NULL;
}

static struct space_mapping part_of(const struct space_mapping *whole, uint64_t start, uint64_t end)
{
	struct space_mapping part = { whole->map, image_hold(whole->image) };

	part.map.file_offset += start - whole->map.start;
	part.map.start = start;
	part.map.end = end;
	return part;
}

void space_add(struct space *space, const struct sample_event_map *map, struct image *image)
{
	size_t first = first_ending_after(space, map->start);
	size_t after = first;
	struct space_mapping *old = space->mappings;
	struct space_mapping pieces[3];
	size_t count = 0;

	while (after < space->count && old[after].map.start < map->end)
		after++;
	if (after > first && old[first].map.start < map->start)
		pieces[count++] = part_of(&old[first], old[first].map.start, map->start);
	pieces[count++] = (struct space_mapping){ *map, image };
	if (after > first && old[after - 1].map.end > map->end)
		pieces[count++] = part_of(&old[after - 1], map->end, old[after - 1].map.end);
	for (size_t i = first; i < after; i++)
		image_release(old[i].image);

	space->mappings = memory_resize(old, space->count + count, sizeof(*old));
	memmove(space->mappings + first + count, space->mappings + after,
		(space->count - after) * sizeof(*old));
	memcpy(space->mappings + first, pieces, count * sizeof(*old));
	space->count += count - (after - first);
}

/* "55d0-55d8 r-xp 00002000 fe:00 1234    /usr/bin/cat" */
static void add_line(struct space *space, char *line, struct map *images)
{
	struct sample_event_map map;
	unsigned major;

	map.start = strtoull(line, &line, 16);
	map.end = strtoull(line + 1, &line, 16);
	if (strlen(line) < 6 || line[3] != 'x')
		return;
	map.file_offset = strtoull(line + 5, &line, 16);
	major = strtoul(line, &line, 16);
	map.device = makedev(major, strtoul(line + 1, &line, 16));
	map.inode = strtoull(line, &line, 10);
	line[strcspn(line, "\n")] = '\0';
	space_add(space, &map, image_get(images, line + strspn(line, " "), map.device, map.inode));
}

void space_load(struct space *space, pid_t tid, struct map *images)
{
	char *path = text_format("/proc/%d/maps", tid);
	FILE *file = fopen(path, "re");
	size_t capacity = 0;
	char *line = NULL;

	while (file && getline(&line, &capacity, file) > 0)
		add_line(space, line, images);
	if (file)
		fclose(file);
	free(line);
	free(path);
}

void space_copy(struct space *copy, const struct space *original)
{
	for (size_t i = 0; i < original->count; i++)
		space_add(copy, &original->mappings[i].map,
			  image_hold(original->mappings[i].image));
}

void space_clear(struct space *space)
{
	for (size_t i = 0; i < space->count; i++)
		image_release(space->mappings[i].image);
	free(space->mappings);
	*space = (struct space){ 0 };
}

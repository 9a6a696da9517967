#include "usage/sample/sites.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/statistics.h"

static bool is_same(const struct spaces_location *a, const struct spaces_location *b)
{
	return a->image == b->image && a->file_offset == b->file_offset &&
	       memcmp(&a->mix, &b->mix, sizeof(a->mix)) == 0;
}

static struct sites_entry *site_at(struct map *sites, const struct spaces_location *location)
{
	uint64_t seed = (uintptr_t)location->image;
	uint64_t key = statistics_random(&seed) + (location->file_offset << 16);
	struct sites_entry *site;

	/* All generated code is at offset 0, and only its mix tells it apart. */
	while ((site = map_get(sites, key)) && !is_same(&site->location, location))
		key++;
	if (!site) {
		site = memory_alloc(1, sizeof(*site));
		site->location = *location;
		if (location->image)
			image_hold(location->image);
		map_put(sites, key, site);
	}
	return site;
}

struct sites_entry *sites_add(struct map *sites, const struct spaces_location *location,
			      unsigned periods)
{
	struct sites_entry *site = site_at(sites, location);

	site->samples++;
	site->periods += periods;
	return site;
}

void sites_merge(struct map *sum, const struct map *part)
{
	const struct map_slot *slot;

	for (size_t cursor = 0; (slot = map_next(part, &cursor));) {
		const struct sites_entry *site = slot->value;
		struct sites_entry *total = site_at(sum, &site->location);

		total->samples += site->samples;
		total->periods += site->periods;
		total->seconds += site->seconds;
	}
}

static void free_site(void *value)
{
	struct sites_entry *site = value;

	if (site->location.image)
		image_release(site->location.image);
	free(site);
}

void sites_clear(struct map *sites)
{
	map_clear(sites, free_site);
}

struct named_site {
	const char *function;
	const char *object;
	const struct sites_entry *site;
};

static struct named_site name_site(const struct sites_entry *site, enum sites_grouping grouping)
{
	struct image *image = site->location.image;
	struct named_site named = { NULL, image ? image_name(image) : SYMBOLS_UNKNOWN, site };

	if (grouping == SITES_BY_FUNCTION)
		named.function = !image ?
					 SYMBOLS_UNKNOWN :
					 symbols_function_name(symbols_function(
						 image_symbols(image), site->location.file_offset));
	return named;
}

static int compare_names(const void *first, const void *second)
{
	const struct named_site *a = first;
	const struct named_site *b = second;
	int order = strcmp(a->object, b->object);

	return order || !a->function ? order : strcmp(a->function, b->function);
}

struct sites_group *sites_group(const struct map *sites, enum sites_grouping grouping,
				size_t *count)
{
	struct named_site *named = memory_alloc(sites->count + 1, sizeof(*named));
	struct sites_group *groups = NULL;
	struct sites_group *group = NULL;
	const struct map_slot *slot;

	for (size_t cursor = 0, i = 0; (slot = map_next(sites, &cursor)); i++)
		named[i] = name_site(slot->value, grouping);
	qsort(named, sites->count, sizeof(*named), compare_names);
	*count = 0;
	for (size_t i = 0; i < sites->count; i++) {
		const struct sites_entry *site = named[i].site;

		if (!group || compare_names(&named[i - 1], &named[i]) != 0) {
			group = ARRAY_APPEND(groups, *count);
			group->function = named[i].function;
			group->object = named[i].object;
			group->hottest = site;
		}
		tally_add(&group->tally, site->location.mix, site->samples, site->periods);
		group->seconds += site->seconds;
		if (site->periods > group->hottest->periods)
			group->hottest = site;
	}
	free(named);
	return groups;
}

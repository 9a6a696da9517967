/* A profile's leaves, summed in total and by instruction. */
#include <stdlib.h>

#include "base/memory.h"
#include "usage/profile/profile.h"

void profile_time_add(struct profile_time *sum, const struct profile_time *part)
{
	for (int kind = 0; kind < PROFILE_KIND_COUNT; kind++) {
		sum->thread_seconds[kind] += part->thread_seconds[kind];
		sum->seconds[kind] += part->seconds[kind];
	}
	sum->mingled_seconds += part->mingled_seconds;
	sum->faults += part->faults;
	sum->samples += part->samples;
}

double profile_program_seconds(const double by_kind[PROFILE_KIND_COUNT])
{
	double sum = 0;

	for (int kind = 0; kind < PROFILE_PROGRAM_KINDS; kind++)
		sum += by_kind[kind];
	return sum;
}

struct profile_time profile_total(const struct profile *profile)
{
	struct profile_time total = { 0 };
	size_t count;
	struct profile_leaf *const *leaves = profile_leaves(profile, &count);

	for (size_t i = 0; i < count; i++)
		profile_time_add(&total, &leaves[i]->time);
	return total;
}

static int compare_places(const struct profile_site *site, const struct symbol_object *object,
			  uint64_t offset)
{
	if (site->object != object)
		return (uintptr_t)site->object < (uintptr_t)object ? -1 : 1;
	return (site->offset > offset) - (site->offset < offset);
}

static int compare_sites(const void *first, const void *second)
{
	const struct profile_site *other = second;

	return compare_places(first, other->object, other->offset);
}

struct profile_site *profile_sites(const struct profile *profile, size_t *count)
{
	size_t leaf_count;
	struct profile_leaf *const *leaves = profile_leaves(profile, &leaf_count);
	struct profile_site *sites = memory_alloc(leaf_count, sizeof(*sites));

	for (size_t i = 0; i < leaf_count; i++)
		sites[i] = (struct profile_site){ leaves[i]->code->object, leaves[i]->code->offset,
						  leaves[i]->time };
	qsort(sites, leaf_count, sizeof(*sites), compare_sites);
	*count = 0;
	for (size_t i = 0; i < leaf_count; i++) {
		if (*count && compare_sites(&sites[*count - 1], &sites[i]) == 0)
			profile_time_add(&sites[*count - 1].time, &sites[i].time);
		else
			sites[(*count)++] = sites[i];
	}
	return sites;
}

struct profile_time profile_sites_within(const struct profile_site *sites, size_t count,
					 const struct symbol_object *object, uint64_t start,
					 uint64_t end)
{
	struct profile_time sum = { 0 };
	size_t low = 0;
	size_t high = count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (compare_places(&sites[middle], object, start) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	for (; low < count && compare_places(&sites[low], object, end) < 0; low++)
		profile_time_add(&sum, &sites[low].time);
	return sum;
}

/* Shares a translated run's counts out among the CPUs that its samples were taken on. */
#include "cli/compat/perfctr/shares.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/text.h"
#include "usage/profile/feed.h"

struct place {
	const struct profile_frame *code;
	const struct profile_frame *program;
	unsigned cpu;
	bool is_own; /* rather than the translator's or the kernel's time on its behalf */
	double seconds;
};

/* Seconds on each CPU, for whatever code a key stands for. */
struct weights {
	struct map by_key;
	const unsigned *cpus;
	size_t count;
};

enum { KEY_ANY_TIME = 1, KEY_OWN_TIME };

static void add_place(struct map *places, struct place place)
{
	const uint64_t words[] = { (uintptr_t)place.code, (uintptr_t)place.program, place.cpu,
				   place.is_own };
	uint64_t key = hash_words(HASH_START, words, sizeof(words));
	struct place *known = map_get(places, key);

	if (known) {
		known->seconds += place.seconds;
		return;
	}
	known = memory_alloc(1, sizeof(*known));
	*known = place;
	map_put(places, key, known);
}

static void hear_sample(const struct profile_leaf *leaf, const struct profile_sample *sample,
			void *context)
{
	struct perfctr_shares *shares = context;
	const struct profile_path *root = leaf->path;
	double own = profile_code_seconds(sample->seconds);
	double seconds = own + sample->seconds[PROFILE_ADDED] + sample->seconds[PROFILE_FAULTS] +
			 sample->seconds[PROFILE_SYSTEM];

	if (sample->cpu < 0 || seconds <= 0)
		return;
	shares->own_seconds += own;
	while (root->caller)
		root = root->caller;
	add_place(&shares->by_place,
		  (struct place){ leaf->code, root->frame, sample->cpu, own > 0, seconds });
	add_place(&shares->recent,
		  (struct place){ .cpu = sample->cpu, .is_own = own > 0, .seconds = seconds });
}

void perfctr_shares_listen(struct perfctr_shares *shares, struct profile *profile)
{
	profile_listen(profile, hear_sample, shares);
}

void perfctr_shares_release(struct perfctr_shares *shares)
{
	map_clear(&shares->by_place, free);
	map_clear(&shares->recent, free);
	map_clear(&shares->previous, free);
}

static void add_weight(struct weights *weights, uint64_t key, const struct place *place)
{
	double *seconds = map_get(&weights->by_key, key);
	size_t column = 0;

	if (!seconds)
		map_put(&weights->by_key, key,
			seconds = memory_alloc(weights->count + 1, sizeof(*seconds)));
	while (column < weights->count && weights->cpus[column] != place->cpu)
		column++;
	seconds[column] += place->seconds;
}

/* `counts` is NULL for places that name no code. */
static void weigh(struct weights *weights, const struct map *places, const struct counts *counts)
{
	const struct map_slot *slot;

	for (size_t cursor = 0; (slot = map_next(places, &cursor));) {
		const struct place *place = slot->value;
		const struct counts_piece *piece =
			counts && place->is_own && place->code->object ?
				counts_find_piece(counts, place->code->object,
						  place->code->offset) :
				NULL;

		add_weight(weights, KEY_ANY_TIME, place);
		if (place->is_own)
			add_weight(weights, KEY_OWN_TIME, place);
		if (counts && place->program->name)
			add_weight(weights, text_hash(place->program->name), place);
		if (piece)
			add_weight(weights, (uintptr_t)piece->function, place);
		if (piece && piece->loop)
			add_weight(weights, (uintptr_t)piece->loop, place);
	}
}

/* Those of the first key that has any. */
static const double *find_weights(const struct weights *weights, const uint64_t *keys, size_t count)
{
	const double *seconds = NULL;

	for (size_t i = 0; i < count && !seconds; i++)
		seconds = map_get(&weights->by_key, keys[i]);
	return seconds;
}

static double sum_of(const double *values, size_t count)
{
	double sum = 0;

	for (size_t i = 0; i < count; i++)
		sum += values[i];
	return sum;
}

/* Rounds the running sum, so that no unit is lost or made. */
static void deal_out(const struct quantities *whole, const double *seconds, size_t count,
		     struct quantities *work)
{
	double all_seconds = sum_of(seconds, count);
	double seconds_so_far = 0;
	struct quantities dealt = { 0 };

	for (size_t column = 0; column < count; column++) {
		seconds_so_far += seconds[column];
		for (size_t i = 0; i < QUANTITY_COUNT && seconds[column] > 0; i++) {
			uint64_t due = (uint64_t)roundl((long double)whole->of[i] *
							(seconds_so_far / all_seconds));

			work[column].of[i] += due - dealt.of[i];
			dealt.of[i] = due;
		}
	}
}

bool perfctr_shares_divide(const struct perfctr_shares *shares, const struct counts *counts,
			   const unsigned *cpus, size_t count, struct quantities *work)
{
	struct weights weights = { .cpus = cpus, .count = count };

	if (!shares->by_place.count)
		return false;
	weigh(&weights, &shares->by_place, counts);
	for (const struct counts_piece *piece = counts->pieces;
	     piece < counts->pieces + counts->piece_count; piece++) {
		/* Code that was too brief for a sample goes with what is around it. */
		const uint64_t keys[] = { (uintptr_t)piece->loop, (uintptr_t)piece->function,
					  text_hash(symbols_object_name(piece->object)),
					  KEY_OWN_TIME, KEY_ANY_TIME };

		deal_out(&piece->work, find_weights(&weights, keys, ARRAY_LENGTH(keys)), count + 1,
			 work);
	}
	map_clear(&weights.by_key, free);
	return true;
}

bool perfctr_shares_of_interval(struct perfctr_shares *shares, const unsigned *cpus, size_t count,
				double *parts)
{
	static const uint64_t keys[] = { KEY_OWN_TIME, KEY_ANY_TIME };
	struct weights weights = { .cpus = cpus, .count = count };
	const double *seconds;
	double all_seconds;

	if (shares->recent.count) {
		map_clear(&shares->previous, free);
		shares->previous = shares->recent;
		shares->recent = (struct map){ 0 };
	}
	weigh(&weights, &shares->previous, NULL);
	seconds = find_weights(&weights, keys, ARRAY_LENGTH(keys));
	if (!seconds)
		return false;
	all_seconds = sum_of(seconds, count + 1);
	for (size_t i = 0; i <= count; i++)
		parts[i] = seconds[i] / all_seconds;
	map_clear(&weights.by_key, free);
	return true;
}

#include "assay/causes/causes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "assay/causes/anchor.h"
#include "assay/causes/branches.h"
#include "assay/causes/caches.h"
#include "assay/causes/chains.h"
#include "assay/causes/core_timing.h"
#include "assay/causes/dataflow.h"
#include "assay/causes/iterations.h"
#include "assay/causes/places.h"
#include "assay/causes/replay.h"
#include "assay/causes/residence.h"
#include "assay/causes/shares.h"
#include "assay/causes/stops.h"
#include "assay/causes/window.h"
#include "base/clock.h"
#include "base/memory.h"

#define MOST_SECONDS 0.95 /* tracing included */
#define LOOP_SECONDS 0.15
#define REPLAY_SECONDS 0.3

/* A trace from the first hundredth of its code's time may show only how that code starts. */
#define LEAST_WEIGHT 0.05
#define SETTLED_SHARE 0.05

/* What is known of code already is worth this much again. */
#define REPEAT_WORTH 0.3
#define LEAST_WORTH 0.01	     /* of the run's samples */
#define DOUBLING_INSTRUCTIONS 6000.0 /* distinct ones, which make a study take twice as long */
#define FEWEST_RUNS 8

struct candidate {
	const struct trace *trace;
	uint16_t *places; /* of its modelled steps */
	size_t place_count;
	double weight;
};

struct search {
	const struct trace_store *store;
	const struct counts *counts;
	double dram_bytes_per_second;
	double last_seconds;   /* the deadline, by clock_seconds() */
	double repeat_seconds; /* an earlier one, for code that has been studied already */
	struct candidate candidates[TRACE_STORE_TRACES];
	size_t count;
	uint8_t studies[TRACE_STORE_PLACES]; /* that each place has had */
	struct machine machine;
	struct core_timing timing;
	struct shares shares;
};

static void find_places(const struct trace_store *store, struct candidate *candidate)
{
	const struct trace *trace = candidate->trace;
	const struct trace_instruction *codes = (const void *)(trace->steps + trace->step_count);
	uint32_t *runs = memory_alloc(trace->instruction_count + 1, sizeof(*runs));
	bool *is_listed = memory_alloc(TRACE_STORE_PLACES, sizeof(*is_listed));
	double samples = 1;

	for (size_t i = trace_first_modelled_step(trace->step_count); i < trace->step_count; i++)
		runs[MIN(trace_step_number(trace->steps[i]), trace->instruction_count)]++;
	for (size_t i = 0; i < trace->instruction_count; i++) {
		size_t place = trace_place_of(codes[i].address);

		if (runs[i] < FEWEST_RUNS || is_listed[place])
			continue;
		is_listed[place] = true;
		*ARRAY_APPEND(candidate->places, candidate->place_count) = place;
		samples += store->places[place].samples;
	}
	candidate->weight = fmin(1, LEAST_WEIGHT + trace->prior_samples / samples / SETTLED_SHARE);
	free(is_listed);
	free(runs);
}

static void list_candidates(struct search *search)
{
	const struct trace_store *store = search->store;

	for (size_t i = 0; i < MIN(store->trace_count, TRACE_STORE_TRACES); i++) {
		struct trace_entry entry = store->entries[i];
		struct candidate *candidate = &search->candidates[search->count];

		if (entry.offset % TRACE_PAGE_BYTES ||
		    (size_t)entry.offset + entry.size_bytes > TRACE_STORE_BYTES)
			continue;
		*candidate =
			(struct candidate){ .trace = (const void *)(store->bytes + entry.offset) };
		if (!study_can_open(candidate->trace, entry.size_bytes))
			continue;
		find_places(store, candidate);
		search->count++;
	}
}

/* The samples that it would explain, less what is known of them already. */
static double worth_of(const struct search *search, const struct candidate *candidate)
{
	double worth = 0;

	for (size_t i = 0; i < candidate->place_count; i++)
		worth += search->store->places[candidate->places[i]].samples *
			 pow(REPEAT_WORTH, search->studies[candidate->places[i]]);
	return worth;
}

static bool is_mostly_new(const struct search *search, const struct candidate *candidate)
{
	double samples = 0;

	for (size_t i = 0; i < candidate->place_count; i++)
		samples += search->store->places[candidate->places[i]].samples;
	return 2 * worth_of(search, candidate) > samples;
}

/* The one that tells most for its cost and can be done by `finish_seconds`, or NULL if none tells
 * much. Of equals, the latest. */
static struct candidate *choose(struct search *search, double finish_seconds)
{
	struct candidate *best = NULL;
	double most = 0;

	for (size_t i = 0; i < search->count && finish_seconds < search->last_seconds; i++) {
		struct candidate *candidate = &search->candidates[i];
		double worth = candidate->weight ? worth_of(search, candidate) : 0;
		double cost = 1 + candidate->trace->instruction_count / DOUBLING_INSTRUCTIONS;
		double merit = worth * sqrt(candidate->weight) / cost;

		if (worth > LEAST_WORTH * (double)search->store->samples && merit >= most &&
		    (finish_seconds < search->repeat_seconds || is_mostly_new(search, candidate))) {
			most = merit;
			best = candidate;
		}
	}
	return best;
}

static int study_trace(struct search *search, const struct candidate *candidate, struct error *err)
{
	struct study study;
	int rc = 0;

	if (!study_open(&study, &search->machine, candidate->trace) || !stops_plan_segments(&study))
		goto out;
	study_lay_out(&study);
	window_plan(&study);
	places_find_code(&study, search->counts);
	study_group_codes(&study);
	residence_find(&study);
	caches_follow(&study);
	branches_predict(&study);
	dataflow_link(&study);
	iterations_follow(&study);
	rc = core_timing_of_study(&search->timing, &study, err);
	if (rc < 0)
		goto out;
	replay_study(&study, clock_seconds() + REPLAY_SECONDS);
	chains_follow(&study);
	anchor_simulate(&study, search->dram_bytes_per_second);
	shares_add(&search->shares, &study, candidate->weight);
out:
	study_release(&study);
	return rc;
}

/* The first trace is studied however late it is: on a busy machine it is slow, but still true. */
static int study_all(struct search *search, struct candidate *candidate, struct error *err)
{
	double longest = 0;
	int rc = machine_open(&search->machine, candidate->trace->cpu, err);

	if (rc == 0)
		rc = core_timing_of_machine(&search->machine, err);
	if (rc == 0)
		machine_measure(&search->machine);
	while (rc == 0 && candidate) {
		double start = clock_seconds();

		rc = study_trace(search, candidate, err);
		for (size_t i = 0; i < candidate->place_count; i++)
			search->studies[candidate->places[i]]++;
		candidate->weight = 0;
		longest = fmax(longest, clock_seconds() - start);
		candidate = choose(search, clock_seconds() + longest);
	}
	return rc;
}

static double allowed_seconds(const struct counts *counts)
{
	double hot_seconds = MODEL_HOT_SHARE * counts->time.cpu_seconds;
	size_t loops = 0, functions = 0;

	for (size_t i = 0; i < counts->loop_count; i++)
		loops += counts->loops[i].time.cpu_seconds >= hot_seconds;
	for (size_t i = 0; i < counts->function_count; i++)
		functions += counts->functions[i].time.cpu_seconds >= hot_seconds;
	return LOOP_SECONDS * (double)MAX(loops, functions);
}

int causes_find(const struct causes_input *input, struct model *model, struct error *err)
{
	const struct trace_store *store = input->store;
	const struct counts *counts = input->counts;
	double begun = clock_seconds() - 1e-9 * (double)store->paused_ns;
	struct search *search = memory_alloc(1, sizeof(*search));
	struct candidate *first;
	int rc = 0;

	search->store = store;
	search->counts = counts;
	search->dram_bytes_per_second = input->dram_bytes_per_second;
	search->last_seconds = begun + MOST_SECONDS;
	search->repeat_seconds = begun + allowed_seconds(counts);
	list_candidates(search);
	first = choose(search, begun);
	if (first)
		rc = study_all(search, first, err);
	shares_finish(&search->shares, &search->machine, model);
	machine_release(&search->machine);
	core_timing_release(&search->timing);
	for (size_t i = 0; i < search->count; i++)
		free(search->candidates[i].places);
	free(search);
	return rc;
}

/* Races the loops of a kernel in heats, and times the winner afresh. */
#include "limits/cpu/race.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "limits/cpu/racer.h"

#define SAMPLE_SECONDS 60e-6
#define FIRST_ROUNDS 4
#define LONGEST_HEAT_SECONDS 1	      /* on a busy machine, every sample waits for the scheduler */
#define CLOCK_RECOVERY_SECONDS 2.5e-3 /* a lowered clock outlasts its cause by 2 ms on Intel */
#define MOST_CLOCK_DRIFT 0.05	      /* within a race; more is the code's own doing */

/* More comes from a sibling that works in bursts, between the canaries. */
#define MOST_L1_SPREAD 0.06

/* A narrower instruction set must win by this much, or noise would pick among equals. */
#define NARROWER_MARGIN 1.005
#define NARROWER_MARGIN_CONTENDED 1.02

/* Before each, the loops that never came within `close_share` of the best drop out. */
static const struct stage {
	double close_share;
	unsigned rounds;
} stages[] = { { 0.85, 5 }, { 0.96, 12 } };

/* Threads that take turns on a CPU make a race slow, and too coarse to tell the loops' shapes
 * apart. */
static bool admits(const struct race_rules *rules, const struct team *team,
		   const struct stream_loop *loop)
{
	return loop->kernel == rules->kernel->id &&
	       (!team->crowded || stream_loop_is_plain(loop)) &&
	       (!rules->kernel->stores || rules->stores[loop->stores]);
}

static int list_racers(const struct race_rules *rules, const struct workload *workload,
		       struct racer **racers, size_t *count, struct error *err)
{
	const struct cpu_model *model = &workload->team->members[0].model;

	for (const struct stream_isa *isa = stream_isas; isa->name; isa++) {
		if (rules->isa ? isa != rules->isa : !stream_isa_is_preferred(isa, model))
			continue;
		if (!stream_isa_runs_on(isa, model))
			return error_set(err, ENOTSUP, "this CPU cannot run %s code", isa->name);
		for (const struct stream_loop *loop = isa->sets[workload->precision]->loops;
		     loop->run; loop++)
			if (admits(rules, workload->team, loop))
				ARRAY_APPEND(*racers, *count)->variant =
					(struct stream_variant){ rules->kernel, workload->precision,
								 isa, loop };
	}
	if (!*count)
		return error_set(err, ENOTSUP, "this CPU has no such stores in %s code",
				 rules->isa ? rules->isa->name : "any");
	return 0;
}

/* Untimed samples, until the clock has forgotten any wider code that ran before. */
static void settle_clock(struct team *team, const struct trial *trial)
{
	struct trial settling = *trial;
	double end = clock_seconds() + CLOCK_RECOVERY_SECONDS;

	settling.series = NULL;
	do
		trial_sample(team, &settling, SAMPLE_SECONDS);
	while (clock_seconds() < end);
	trial_release(&settling);
}

/* An instruction set at a time, narrowest first. Mixed, all would get the clock of the widest. */
static void run_rounds(struct racer **field, size_t count, unsigned rounds, double end)
{
	struct team *team = field[0]->workload->team;

	settle_clock(team, &field[0]->trial);
	for (size_t first = 0, next = 0; first < count; first = next) {
		unsigned left = rounds;

		while (next < count && field[next]->variant.isa == field[first]->variant.isa)
			next++;
		do {
			for (size_t i = first; i < next; i++)
				trial_sample(team, &field[i]->trial, SAMPLE_SECONDS);
		} while (--left && clock_seconds() < end);
	}
}

double race_relative_cost(const struct race_entry *entry, const struct race_entry *other,
			  bool contended)
{
	bool own_clocks = entry->variant.isa != other->variant.isa &&
			  fabs(log(entry->pass.hertz / other->pass.hertz)) > MOST_CLOCK_DRIFT;

	return contended || own_clocks ? entry->pass.seconds / other->pass.seconds :
					 entry->pass.cycles / other->pass.cycles;
}

static struct race_entry entry_of(const struct racer *racer)
{
	return (struct race_entry){ racer->variant, racer_pass(racer) };
}

static size_t keep_close(struct racer **field, size_t size, double close_share)
{
	bool contended = field[0]->trial.contended;
	struct race_entry best = entry_of(field[0]);
	size_t kept = 0;

	for (size_t i = 1; i < size; i++) {
		struct race_entry entry = entry_of(field[i]);

		if (race_relative_cost(&entry, &best, contended) < 1)
			best = entry;
	}
	for (size_t i = 0; i < size; i++) {
		struct race_entry entry = entry_of(field[i]);
		double luck = entry.pass.best_seconds / entry.pass.seconds;

		if (race_relative_cost(&entry, &best, contended) * luck * close_share <= 1)
			field[kept++] = field[i];
	}
	return kept;
}

static size_t keep_disturbed(struct racer **field, size_t size)
{
	size_t kept = 0;

	for (size_t i = 0; i < size; i++)
		if (trial_result(field[i]->workload->team, &field[i]->trial).disturbed)
			field[kept++] = field[i];
	return kept;
}

/* Quiet moments may be scarce, so they go to the loops that still lack clean samples. Returns false
 * if some lack them at the deadline. */
static bool qualify(struct racer *const *field, size_t size, double end, double deadline)
{
	struct racer **waiting = memory_alloc(size, sizeof(*waiting));
	size_t count = size;

	memcpy(waiting, field, size * sizeof(*waiting));
	do {
		run_rounds(waiting, count, FIRST_ROUNDS, end);
		count = keep_disturbed(waiting, count);
	} while (count && clock_seconds() < deadline);
	free(waiting);
	return count == 0;
}

/* A busy sibling changes which loop is best, so no loop drops out before each has had a quiet core.
 * Returns false if the deadline came first. */
static bool run_heat(struct racer *racers, size_t count, enum stream_stores stores, double deadline)
{
	struct racer **field = memory_alloc(count, sizeof(*field));
	size_t size = 0;
	double end;
	bool fair;

	for (size_t i = 0; i < count; i++)
		if (racers[i].variant.loop->stores == stores)
			field[size++] = &racers[i];
	if (!size) {
		free(field);
		return true;
	}
	racer_settle_caches(field[size - 1]);
	end = clock_seconds() + LONGEST_HEAT_SECONDS;
	fair = qualify(field, size, end, deadline);
	for (size_t i = 0; i < ARRAY_LENGTH(stages); i++) {
		size = keep_close(field, size, stages[i].close_share);
		run_rounds(field, size, stages[i].rounds, end);
	}
	free(field);
	return fair;
}

/* The racers of one instruction set and kind of store are adjacent. */
static void rank(const struct racer *racers, size_t count, struct race *race)
{
	bool contended = racers[0].trial.contended;
	double margin = contended ? NARROWER_MARGIN_CONTENDED : NARROWER_MARGIN;

	for (const struct racer *racer = racers; racer < racers + count; racer++) {
		struct race_entry entry = entry_of(racer);
		struct race_entry *last = race->count ? &race->entries[race->count - 1] : NULL;

		if (!last || last->variant.isa != entry.variant.isa ||
		    last->variant.loop->stores != entry.variant.loop->stores)
			*ARRAY_APPEND(race->entries, race->count) = entry;
		else if (race_relative_cost(&entry, last, contended) < 1)
			*last = entry;
	}
	race->winner = &race->entries[race->count - 1];
	for (size_t i = race->count - 1; i--;) {
		struct race_entry *entry = &race->entries[i];
		bool is_narrower = entry->variant.isa != race->winner->variant.isa;

		if (race_relative_cost(entry, race->winner, contended) *
			    (is_narrower ? margin : 1) <
		    1)
			race->winner = entry;
	}
}

/* Every loop that gets a figure is checked, if only on the start of each array. */
static int check_entries(const struct race *race, const struct workload *workload,
			 struct error *err)
{
	const size_t most_bytes = 255 * STREAM_GRANULE_BYTES;
	size_t members = workload->team->size;
	struct workload start = *workload;
	int rc = 0;

	start.shares = memory_require(aligned_alloc(64, members * sizeof(*start.shares)));
	for (size_t i = 0; i < members; i++) {
		start.shares[i] = workload->shares[i];
		if (start.shares[i].arrays.bytes > most_bytes)
			start.shares[i].arrays.bytes = most_bytes;
	}
	for (size_t i = 0; rc == 0 && i < race->count; i++)
		rc = workload_check(&start, &race->entries[i].variant, err);
	workload_release(&start);
	return rc;
}

int race_run(const struct race_rules *rules, struct workload *workload, double patience_seconds,
	     struct race *race, struct error *err)
{
	double deadline = clock_seconds() + patience_seconds;
	struct racer *racers = NULL;
	size_t count = 0;
	int rc = list_racers(rules, workload, &racers, &count, err);

	*race = (struct race){ .array_bytes = workload->array_bytes };
	if (rc == 0) {
		for (size_t i = 0; i < count; i++)
			racer_prepare(&racers[i], workload);
		race->fair = run_heat(racers, count, STORES_ORDINARY, deadline);
		run_heat(racers, count, STORES_NON_TEMPORAL, deadline);
		rank(racers, count, race);
		rc = check_entries(race, workload, err);
	}
	for (size_t i = 0; i < count; i++)
		trial_release(&racers[i].trial);
	free(racers);
	return rc;
}

void race_release(struct race *race)
{
	free(race->entries);
	*race = (struct race){ 0 };
}

/* Where other work interrupts every whole pass, slices can still fit between its turns. */
static void estimate_from_slices(struct workload *workload, struct race_entry *entry,
				 double patience_seconds)
{
	const struct timing_plan plan = { .min_samples = 50,
					  .tolerance = 0.01,
					  .max_seconds = patience_seconds };
	struct racer racer = { .variant = entry->variant };
	double seconds;

	racer_prepare(&racer, workload);
	trials_run(workload->team, &racer.trial, 1, &plan);
	seconds = racer_pass(&racer).seconds;
	if (seconds < entry->pass.seconds) {
		entry->pass = racer_pass(&racer);
		entry->pass.disturbed = true;
	}
	trial_release(&racer.trial);
}

static void take_best(struct trial_result *pass)
{
	pass->cycles *= pass->best_seconds / pass->seconds;
	pass->seconds = pass->best_seconds;
}

int race_measure(struct workload *workload, struct race_entry *entry, double patience_seconds,
		 bool takes_best, struct error *err)
{
	struct race_passes passes = { workload, &entry->variant };
	struct trial trial = race_trial(&passes);
	const struct trial_result raced = entry->pass;
	const struct timing_plan plan = {
		.sample_seconds = SAMPLE_SECONDS,
		.min_samples = trial.contended ? 5 : 30,
		.tolerance = 0.005,
		.min_seconds = patience_seconds / 8,
		.max_seconds = patience_seconds,
	};
	/* First, as its pass also leaves the caches as this variant keeps them. */
	int rc = workload_check(workload, &entry->variant, err);

	if (rc < 0)
		return rc;
	if (!racer_is_sliced(workload, entry->variant.kernel))
		settle_clock(workload->team, &trial);
	trials_run(workload->team, &trial, 1, &plan);
	entry->pass = trial_result(workload->team, &trial);
	trial_release(&trial);
	if (trial.contended && takes_best)
		take_best(&entry->pass);
	if (!trial.contended && entry->pass.disturbed && !raced.disturbed &&
	    raced.seconds < entry->pass.seconds)
		entry->pass = raced;
	if (!trial.contended && !workload->team->shares_cores &&
	    racer_level(workload, &entry->variant) == 1)
		entry->pass.disturbed |= entry->pass.spread > MOST_L1_SPREAD;
	if (entry->pass.disturbed && racer_is_sliced(workload, entry->variant.kernel))
		estimate_from_slices(workload, entry, patience_seconds / 4);
	return 0;
}

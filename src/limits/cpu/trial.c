#include "limits/cpu/trial.h"

#include <math.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/memory.h"

/* Shorter samples of contended work would show the barrier's cost. */
#define CONTENDED_SAMPLE_SECONDS 400e-6
#define MOST_LOST_SHARE 0.03
#define MOST_LATE_SHARE 0.1
#define WARM_UP_DIVISOR 8

struct lap {
	_Alignas(64) struct timing_sample sample;
	double start_seconds;
	double end_seconds;
	bool lost_cpu;
};

struct round {
	const struct trial *trial;
	uint64_t repeats;
	bool together;
	struct lap *laps;
};

struct cpu_use {
	double seconds;
	long preemptions;
};

static struct cpu_use read_cpu_use(void)
{
	struct rusage usage = { 0 };

	getrusage(RUSAGE_THREAD, &usage);
	return (struct cpu_use){ clock_seconds_of(CLOCK_THREAD_CPUTIME_ID), usage.ru_nivcsw };
}

/* Both signs are needed: some sandboxes count CPU time in coarse ticks, and a long sample can
 * afford a brief loss. */
static bool lost_cpu_since(struct cpu_use before, double wall_seconds)
{
	struct cpu_use now = read_cpu_use();

	return now.preemptions != before.preemptions &&
	       now.seconds - before.seconds < (1 - MOST_LOST_SHARE) * wall_seconds;
}

static void run_lap(struct team_member *member, void *context)
{
	const struct round *round = context;
	const struct trial *trial = round->trial;
	/* Out here, so that no system call comes between the warm-up and the work. */
	struct cpu_use use = read_cpu_use();
	double opened_seconds = clock_seconds();
	struct lap lap = { .sample = timing_open(&member->clock) };
	uint64_t start_ticks;
	double seconds;

	if (trial->warms_up)
		trial->run(trial->context, member->index, 1 + round->repeats / WARM_UP_DIVISOR);
	team_meet(member->team);
	lap.start_seconds = clock_seconds();
	start_ticks = core_clock_ticks();
	trial->run(trial->context, member->index, round->repeats);
	seconds = core_clock_seconds_since(start_ticks);
	lap.end_seconds = lap.start_seconds + seconds;
	if (member->team->crowded)
		team_meet(member->team);
	timing_close(&member->clock, &lap.sample, seconds / (double)round->repeats);
	lap.lost_cpu =
		!member->team->crowded && lost_cpu_since(use, clock_seconds() - opened_seconds);
	round->laps[member->index] = lap;
}

struct span {
	double seconds;
	bool someone_was_late;
};

static struct span span_of(const struct team *team, const struct lap *laps)
{
	double first_start = INFINITY, last_start = 0, last_end = 0, shortest = INFINITY;

	for (const struct lap *lap = laps; lap < laps + team->size; lap++) {
		first_start = fmin(first_start, lap->start_seconds);
		last_start = fmax(last_start, lap->start_seconds);
		last_end = fmax(last_end, lap->end_seconds);
		shortest = fmin(shortest, lap->end_seconds - lap->start_seconds);
	}
	return (struct span){ fmax(last_end - first_start, 1e-9),
			      !team->crowded &&
				      last_start - first_start > MOST_LATE_SHARE * shortest };
}

static void record_together(const struct team *team, struct trial *trial, const struct lap *laps,
			    struct span span)
{
	struct timing_sample sample = { .seconds = span.seconds / (double)trial->repeats,
					.interrupted = span.someone_was_late };

	for (const struct lap *lap = laps; lap < laps + team->size; lap++) {
		sample.hertz += lap->sample.hertz / (double)team->size;
		sample.interrupted |= lap->lost_cpu;
	}
	timing_series_add(&trial->series[0], &sample);
}

static bool is_timed_together(const struct team *team, const struct trial *trial)
{
	return trial->contended || team->shares_cores;
}

static struct span run_round(struct team *team, struct round *round)
{
	team_run(team, run_lap, round);
	return span_of(team, round->laps);
}

static uint64_t fit_repeats(struct team *team, struct round *round, double sample_seconds)
{
	double wanted = sample_seconds;

	if (round->together)
		wanted = fmax(wanted, CONTENDED_SAMPLE_SECONDS);
	for (round->repeats = 1;; round->repeats *= 8) {
		double seconds = INFINITY;

		/* Again, in case that one was cold or interrupted. */
		for (int tries = 0; tries < 3 && seconds >= wanted / 8; tries++) {
			run_round(team, round);
			seconds = fmin(seconds, round->laps[0].sample.seconds * round->repeats);
		}
		if (seconds >= wanted / 8)
			return (uint64_t)ceil((double)round->repeats * wanted / seconds);
	}
}

double trial_sample(struct team *team, struct trial *trial, double sample_seconds)
{
	struct round round = {
		.trial = trial,
		.together = is_timed_together(team, trial),
		.laps = memory_require(aligned_alloc(64, team->size * sizeof(struct lap))),
	};
	struct span span;

	if (!trial->series) {
		trial->series_count = round.together ? 1 : team->size;
		trial->series = memory_alloc(trial->series_count, sizeof(*trial->series));
	}
	if (!trial->repeats)
		trial->repeats = fit_repeats(team, &round, sample_seconds);
	round.repeats = trial->repeats;
	span = run_round(team, &round);
	if (round.together)
		record_together(team, trial, round.laps, span);
	for (size_t i = 0; !round.together && i < team->size; i++) {
		round.laps[i].sample.interrupted |= span.someone_was_late || round.laps[i].lost_cpu;
		timing_series_add(&trial->series[i], &round.laps[i].sample);
	}
	free(round.laps);
	return span.seconds;
}

static const struct core_clock *judge_of(const struct team *team, const struct trial *trial,
					 size_t series)
{
	return is_timed_together(team, trial) ? NULL : &team->members[series].clock;
}

/* `finished` has a flag for each series, so that the finished ones are not estimated again. */
static bool is_finished(const struct team *team, struct trial *trial, bool *finished,
			const struct timing_plan *plan)
{
	if (!trial->series)
		return false;
	for (size_t i = 0; i < trial->series_count; i++) {
		finished[i] = finished[i] ||
			      timing_series_done(&trial->series[i], judge_of(team, trial, i), plan);
		if (!finished[i])
			return false;
	}
	return true;
}

void trials_run(struct team *team, struct trial *trials, size_t count,
		const struct timing_plan *plan)
{
	bool *finished = memory_alloc(count * team->size, sizeof(*finished));

	for (struct trial *trial = trials; trial < trials + count; trial++) {
		for (size_t i = 0; i < trial->series_count; i++) {
			trial->series[i].started_seconds = clock_seconds();
			trial->series[i].next_check = 0;
		}
	}
	for (bool sampled = true; sampled;) {
		sampled = false;
		for (size_t i = 0; i < count; i++) {
			if (is_finished(team, &trials[i], finished + i * team->size, plan))
				continue;
			trial_sample(team, &trials[i], plan->sample_seconds);
			sampled = true;
		}
	}
	free(finished);
}

/* Rates add up, so times combine as a harmonic mean. */
struct trial_result trial_result(const struct team *team, const struct trial *trial)
{
	double count = (double)trial->series_count, rate = 0, best_rate = 0, rate_per_cycle = 0;
	struct trial_result result = { 0 };

	for (size_t i = 0; i < trial->series_count; i++) {
		struct timing_estimate estimate =
			timing_series_estimate(&trial->series[i], judge_of(team, trial, i));

		/* A busy sibling slows the rulers too, so the highest readings are the truest. */
		if (estimate.disturbed)
			estimate.cycles = fmax(estimate.cycles, estimate.seconds * estimate.hertz);
		rate += 1 / estimate.seconds;
		best_rate += 1 / estimate.best_seconds;
		rate_per_cycle += 1 / estimate.cycles;
		result.hertz += estimate.hertz / count;
		result.spread += estimate.spread / count;
		result.disturbed |= estimate.disturbed;
		result.spoiled |= estimate.clean_count == 0;
	}
	result.seconds = count / rate;
	result.best_seconds = count / best_rate;
	result.cycles = count / rate_per_cycle;
	return result;
}

void trial_release(struct trial *trial)
{
	for (size_t i = 0; i < trial->series_count; i++)
		timing_series_release(&trial->series[i]);
	free(trial->series);
	trial->series = NULL;
	trial->series_count = 0;
}

#include "platform/timing/code_timing.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/progress.h"
#include "platform/timing/visit.h"

#define FEW_LOOPS 200	  /* those that never come clean must not hold up the rest */
#define DISTURBED_KEPT 24 /* for the estimate that goes with "disturbed" */

struct rounds {
	struct code_timing_loop **loops;
	size_t loop_count;
	struct visitor visitor;
	struct timing_series *series; /* for each loop */
	size_t *pending;
	size_t pending_count;
};

/* Wide instructions lower some cores' clocks, and each change of clock spoils a sample. */
static int narrowest_first(const void *a, const void *b, void *context)
{
	struct code_timing_loop *const *loops = context;
	size_t left = *(const size_t *)a, right = *(const size_t *)b;

	return (int)loops[left]->width - (int)loops[right]->width ?:
								    (left > right) - (left < right);
}

static void choose_pending(struct rounds *rounds, size_t wanted_samples)
{
	rounds->pending_count = 0;
	for (size_t i = 0; i < rounds->loop_count; i++) {
		const struct code_timing_loop *loop = rounds->loops[i];

		if (!loop->signal && !loop->pace.settled && loop->pace.clean_count < wanted_samples)
			rounds->pending[rounds->pending_count++] = i;
	}
}

/* Every loop is judged anew, because the standard for a quiet core moves. Quiet moments may be
 * scarce, so they go to the loops that have had the fewest. */
static void find_pending(struct rounds *rounds)
{
	for (size_t i = 0; i < rounds->loop_count; i++)
		rounds->loops[i]->pace =
			pace_find(&rounds->series[i], &rounds->visitor.batch->clock);
	rounds->pending_count = 0;
	for (size_t wanted = VISIT_SAMPLES;
	     rounds->pending_count <= FEW_LOOPS && wanted < 2 * PACE_MOST_SAMPLES; wanted *= 2)
		choose_pending(rounds, wanted);
	qsort_r(rounds->pending, rounds->pending_count, sizeof(*rounds->pending), narrowest_first,
		rounds->loops);
}

static void keep_samples(struct rounds *rounds, const struct visit *visit)
{
	struct timing_series *series = &rounds->series[visit->loop];
	double quiet = core_clock_quiet_canary(&rounds->visitor.batch->clock);

	rounds->loops[visit->loop]->repeats = visit->repeats;
	for (size_t i = 0; i < VISIT_SAMPLES; i++) {
		const struct timing_sample *sample = &visit->samples[i];

		if (series->count < DISTURBED_KEPT ||
		    (!sample->interrupted && sample->canary_cycles <= quiet))
			timing_series_add(series, sample);
	}
}

/* Visits pending loops from `*next` on, and advances it. */
static int run_batch(struct rounds *rounds, size_t *next, struct error *err)
{
	struct visit_batch *batch = rounds->visitor.batch;
	int signal, rc;

	for (batch->count = 0;
	     batch->count < VISIT_BATCH && *next + batch->count < rounds->pending_count;
	     batch->count++) {
		size_t loop = rounds->pending[*next + batch->count];

		batch->visits[batch->count] =
			(struct visit){ .loop = loop, .repeats = rounds->loops[loop]->repeats };
	}
	rc = visitor_run(&rounds->visitor, &signal, err);
	if (rc < 0)
		return rc;
	for (size_t i = 0; i < batch->done; i++)
		keep_samples(rounds, &batch->visits[i]);
	*next += batch->done;
	if (batch->done < batch->count)
		rounds->loops[rounds->pending[(*next)++]]->signal = signal;
	return 0;
}

static int run_rounds(struct rounds *rounds, double seconds, struct error *err)
{
	double deadline = clock_seconds() + seconds;
	int rc = 0;

	find_pending(rounds);
	for (unsigned round = 1; rc == 0 && rounds->pending_count; round++) {
		for (size_t next = 0; rc == 0 && next < rounds->pending_count &&
				      (round == 1 || clock_seconds() < deadline);) {
			progress_step(next, rounds->pending_count, "Timing instructions, round %u",
				      round);
			rc = run_batch(rounds, &next, err);
		}
		find_pending(rounds);
		if (clock_seconds() >= deadline)
			break;
	}
	progress_clear();
	return rc;
}

int code_timing_measure(const struct code_timing_plan *plan, struct error *err)
{
	struct rounds rounds = {
		.loops = plan->loops,
		.loop_count = plan->loop_count,
		.series = memory_alloc(plan->loop_count, sizeof(*rounds.series)),
		.pending = memory_alloc(plan->loop_count, sizeof(*rounds.pending)),
	};
	int rc = visitor_open(&rounds.visitor, plan, err);

	if (rc == 0)
		rc = run_rounds(&rounds, plan->seconds, err);
	visitor_close(&rounds.visitor);
	for (size_t i = 0; i < plan->loop_count; i++)
		timing_series_release(&rounds.series[i]);
	free(rounds.series);
	free(rounds.pending);
	return rc;
}

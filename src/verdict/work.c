#include "verdict/work.h"

#include <math.h>
#include <stdlib.h>

#include "base/text.h"
#include "result/metrics.h"
#include "usage/counts/figures.h"
#include "verdict/words.h"

/* Below this share of its nearest ceiling, that ceiling explains nothing. */
#define LEAST_BOUND_SHARE 0.05

/* Code in which a smaller share of the instructions is arithmetic is taken for integer code. Any
 * such code loads from L1 at several percent of its bandwidth, and moves some bytes further out. */
#define LEAST_NUMERIC_SHARE 0.05
#define LEAST_INTEGER_L1_SHARE 0.3
#define LEAST_BYTES_PER_INSTRUCTION 2

/* Fewer FLOPs an instruction are incidental: a timer, a printed percentage. */
#define LEAST_FLOPS_PER_INSTRUCTION 1e-3

/* With fewer, a function's time is too rough to divide by. */
#define FEWEST_SAMPLES 5

#define MOSTLY 0.5

static double known(double seconds)
{
	return seconds > 0 ? seconds : NAN;
}

static struct work work_of_counts(const struct quantities *counted,
				  const struct counts_model *model)
{
	static const enum quantity scalar_flops[] = {
		[ROOF_FP64] = QUANTITY_DP_SCALAR, [ROOF_FP32] = QUANTITY_SP_SCALAR
	};
	struct work work = {
		.function = METRICS_TOTAL,
		.instructions = counted->of[QUANTITY_INSTRUCTIONS],
		.flops = figures_flops(counted),
		.fused_flops = counted->of[QUANTITY_FUSED_FLOPS],
		.bytes = { figures_requested_bytes(counted), NAN, NAN, NAN },
		.seconds = NAN,
		.translated_seconds = NAN,
		.seconds_spread = NAN,
		.threads = NAN,
		.idle_share = NAN,
		.is_vectorised = figures_are_vectorised(counted, 0),
	};

	if (model->has_l1 && figures_know_traffic(counted))
		work.bytes[ROOF_L2] = counted->of[QUANTITY_L2_BYTES];
	if (model->is_on && figures_know_traffic(counted)) {
		work.bytes[ROOF_L3] = counted->of[QUANTITY_L3_BYTES];
		work.bytes[ROOF_DRAM] = figures_dram_bytes(counted);
	}
	for (enum roof_precision precision = 0; precision < ROOF_PRECISION_COUNT; precision++)
		for (enum cpu_width width = 0; width < CPU_WIDTH_COUNT; width++)
			work.flops_by_kind[precision][width] =
				counted->of[scalar_flops[precision] + width];
	/* x87 is never faster than scalar SSE, so that ceiling holds for it too. */
	work.flops_by_kind[ROOF_FP64][CPU_WIDTH_SCALAR] += counted->of[QUANTITY_X87];
	return work;
}

static double busy_seconds(const struct counts *counts)
{
	double seconds = counts->time.seconds;

	for (size_t i = 0; i < counts->function_count; i++)
		seconds -= counts->functions[i].time.seconds -
			   counts_working_seconds(&counts->functions[i].time);
	return seconds;
}

struct work work_of_program(const struct counts *counts)
{
	struct work work = work_of_counts(&counts->total, &counts->model);

	work.seconds = known(counts_wall_seconds(&counts->time));
	work.seconds_spread = known(counts->time.spread);
	work.translated_seconds = counts->time.translated_seconds;
	work.idle_share = 1 - busy_seconds(counts) / (work.seconds - counts->time.queued_seconds);
	return work;
}

struct work work_of_region(const struct counts *counts, const struct counts_region *region)
{
	struct work work = work_of_counts(&region->work, &counts->model);

	work.region = region->name;
	work.seconds = known(counts_wall_seconds(&region->time));
	work.seconds_spread = known(region->time.spread);
	work.translated_seconds = region->time.translated_seconds;
	work.threads = known(region->time.cpu_seconds) / work.seconds;
	return work;
}

struct work work_of_function(const struct counts *counts, const struct counts_function *function)
{
	struct work work = work_of_counts(&function->work, &counts->model);
	const struct counts_time *time = &function->time;

	work.function = function->name;
	work.object = function->object_name;
	if (time->samples < FEWEST_SAMPLES)
		return work;
	work.seconds = time->seconds;
	work.seconds_spread = time->spread;
	work.threads = fmax((time->cpu_seconds - time->spin_seconds) / time->seconds, 1);
	work.idle_share = time->spin_seconds / time->cpu_seconds;
	work.hottest_line = function->hottest_line;
	return work;
}

bool work_is_mostly_idle(const struct work *work)
{
	return work->idle_share > MOSTLY;
}

char *work_name(const struct work *work)
{
	char *name = words_function(work->region ?: work->function, work->object);
	char *words = text_format("%s%s", work->region ? "region " : "", name);

	free(name);
	return words;
}

static double seconds_at(double amount, double rate)
{
	return rate > 0 && amount > 0 ? amount / rate : 0;
}

/* Three things can run out, each summed over the widths and precisions: the FMA units, the
 * arithmetic instructions that can start (an FMA does two FLOPs in one), and the best FLOP rate. */
static void place_arithmetic(struct work_placement *place, const struct work *work,
			     const struct roofs *roofs)
{
	double fused_share = work->flops > 0 ? fmin(work->fused_flops / work->flops, 1) : 0;
	double by_precision[ROOF_PRECISION_COUNT] = { 0 };
	double by_width[CPU_WIDTH_COUNT] = { 0 };
	double fused = 0, started = 0, best = 0, covered = 0;

	for (enum roof_precision p = 0; p < ROOF_PRECISION_COUNT; p++) {
		for (enum cpu_width w = 0; w < CPU_WIDTH_COUNT; w++) {
			const struct roof_rates *rates = &roofs->rates[p][w];
			double flops = work->flops_by_kind[p][w];
			double operations = flops * (1 - fused_share / 2);
			double instructions =
				operations / cpu_width_lanes(w, p == ROOF_FP64 ? 8 : 4);

			fused += seconds_at(flops * fused_share, rates->fused);
			started += seconds_at(operations, fmax(rates->plain, rates->best / 2));
			best += seconds_at(flops, rates->best);
			covered += rates->best > 0 ? flops : 0;
			place->arithmetic_instructions += instructions;
			by_precision[p] += flops;
			by_width[w] += instructions;
		}
	}
	/* As for a loop, its FLOPs decide whether it is vectorised. */
	place->width = work->is_vectorised ? CPU_WIDTH_128 : CPU_WIDTH_SCALAR;
	for (enum cpu_width w = place->width; work->is_vectorised && w < CPU_WIDTH_COUNT; w++)
		place->width = by_width[w] > by_width[place->width] ? w : place->width;
	place->precision =
		by_precision[ROOF_FP32] > by_precision[ROOF_FP64] ? ROOF_FP32 : ROOF_FP64;
	place->has_arithmetic = work->flops > work->instructions * LEAST_FLOPS_PER_INSTRUCTION;
	place->least_seconds[ROOF_COMPUTE] = fmax(fused, fmax(started, best));
	place->compute_ceiling = covered / place->least_seconds[ROOF_COMPUTE];
	place->unceiled_share = work->flops > 0 ? 1 - covered / work->flops : 0;
}

static enum roof choose_plotted_level(const struct work *work, enum roof nearest)
{
	enum roof level = ROOF_DRAM;

	if (nearest < ROOF_LEVEL_COUNT)
		return nearest;
	while (level > ROOF_L1 && !(work->bytes[level] > 0))
		level--;
	return level;
}

/* Whether the nearest ceiling is near enough to explain anything. */
static bool is_held(const struct work *work, const struct work_placement *place)
{
	bool is_integer =
		!(place->arithmetic_instructions > work->instructions * LEAST_NUMERIC_SHARE);

	if (work_is_mostly_idle(work))
		return false;
	if (is_integer && place->nearest == ROOF_L1)
		return place->share >= LEAST_INTEGER_L1_SHARE;
	if (work->seconds > 0)
		return place->share >= LEAST_BOUND_SHARE;
	return !is_integer ||
	       (place->nearest < ROOF_LEVEL_COUNT &&
		work->bytes[place->nearest] >= work->instructions * LEAST_BYTES_PER_INSTRUCTION);
}

struct work_placement work_place(const struct work *work, const struct roofs *roofs)
{
	struct work_placement place = { .nearest = ROOF_NONE, .seconds = work->seconds };
	double least_seconds = 0;

	place_arithmetic(&place, work, roofs);
	for (enum roof level = 0; level < ROOF_LEVEL_COUNT; level++)
		place.least_seconds[level] =
			seconds_at(work->bytes[level], roofs->bytes_per_second[level]);
	for (enum roof roof = 0; roof < ROOF_NONE; roof++) {
		if (place.least_seconds[roof] > least_seconds) {
			least_seconds = place.least_seconds[roof];
			place.nearest = roof;
		}
	}
	place.is_lower_bound = !(work->seconds > 0) && work->translated_seconds > 0;
	if (!(work->seconds > 0))
		place.seconds = place.is_lower_bound ? work->translated_seconds : NAN;
	place.share = place.nearest == ROOF_NONE ? NAN : least_seconds / place.seconds;
	place.bound = is_held(work, &place) ? place.nearest : ROOF_NONE;
	if (place.nearest == ROOF_COMPUTE)
		place.is_disturbed = roofs->rates[place.precision][place.width].is_disturbed;
	else if (place.nearest != ROOF_NONE)
		place.is_disturbed = roofs->is_disturbed[place.nearest];
	place.plotted_level = choose_plotted_level(work, place.nearest);
	return place;
}

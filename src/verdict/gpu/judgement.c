#include "verdict/gpu/judgement.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "usage/gpu/run_tables.h"

#define COVERING_SHARE 0.9
#define LEAST_GAIN 1.15

bool gpu_sum_covers(const struct gpu_sum *sum, double seconds)
{
	return seconds > 0 && seconds >= COVERING_SHARE * sum->seconds;
}

static void add_to_sum(struct gpu_sum *sum, const struct gpu_batch *batch,
		       const struct gpu_traffic *traffic)
{
	const struct gpu_work *work = &batch->variant->work;
	double launches = (double)batch->launches;
	struct gpu_amounts known = work->amounts;

	for (enum gpu_amount amount = GPU_PLAIN_FLOPS; work->no_flops && amount < GPU_AMOUNT_COUNT;
	     amount++)
		known.of[amount] = 0;
	gpu_amounts_add(&sum->amounts, &known, launches);
	sum->launches += batch->launches;
	sum->seconds += batch->seconds;
	sum->counted_seconds += work->no_counts ? 0 : batch->seconds;
	sum->flops_seconds += work->no_flops ? 0 : batch->seconds;
	sum->likely_dram_bytes += launches * traffic->likely_bytes;
	sum->least_dram_bytes += launches * traffic->least_bytes;
	sum->most_dram_bytes += launches * traffic->most_bytes;
	if (!isnan(traffic->bytes)) {
		sum->modelled_seconds += batch->seconds;
		sum->dram_bytes += launches * traffic->bytes;
	}
}

static void add_causes(struct gpu_kernel_verdict *verdict, const struct gpu_launch_case *launch,
		       const struct gpu_batch *batch)
{
	for (enum gpu_cause cause = 0; cause < GPU_CAUSE_COUNT; cause++) {
		struct gpu_kernel_cause *found = &verdict->causes[cause];
		double saved = batch->seconds *
			       (1 - gpu_seconds_without(cause, launch) / batch->variant->seconds);

		if (!(saved > 0))
			continue;
		found->saved_seconds += saved;
		if (saved > found->worst_saved_seconds) {
			found->worst = *launch;
			found->worst_saved_seconds = saved;
		}
	}
}

static void add_bound(struct gpu_kernel_verdict *verdict, const struct gpu_launch_verdict *launch,
		      const struct gpu_batch *batch)
{
	double launches = (double)batch->launches;

	verdict->seconds_by_bound[launch->bound] += batch->seconds;
	if (launch->bound == GPU_BOUND_UNKNOWN)
		return;
	verdict->least_seconds += launches * launch->least_seconds;
	verdict->doubtful_seconds +=
		launches * fmax(launch->least_seconds, launch->doubtful_seconds);
}

static double seconds_of(const struct gpu_variant *variant)
{
	return variant ? variant->seconds * (double)variant->launches : -1;
}

static void find_longest(struct gpu_kernel_verdict *verdict)
{
	const struct gpu_variant *uncounted = NULL, *without_flops = NULL;

	for (size_t i = 0; i < verdict->kernel->batch_count; i++) {
		const struct gpu_variant *variant = verdict->kernel->batches[i]->variant;

		if (seconds_of(variant) > seconds_of(verdict->longest))
			verdict->longest = variant;
		if (variant->work.no_counts && seconds_of(variant) > seconds_of(uncounted))
			uncounted = variant;
		if (variant->work.no_flops && seconds_of(variant) > seconds_of(without_flops))
			without_flops = variant;
	}
	verdict->no_counts = uncounted ? uncounted->work.no_counts : NULL;
	verdict->no_flops = without_flops ? without_flops->work.no_flops : NULL;
}

static void judge_batch(struct gpu_judgement *judgement, struct gpu_kernel_verdict *verdict,
			const struct gpu_batch *batch)
{
	const struct gpu_variant *variant = batch->variant;
	const struct gpu_work *work = &variant->work;
	const struct gpu_launch_case launch = { variant, verdict->roofs,
						gpu_judge_launch(variant, verdict->roofs) };

	add_to_sum(&verdict->sum, batch, &launch.verdict.traffic);
	add_to_sum(&judgement->total, batch, &launch.verdict.traffic);
	for (const struct gpu_range *range = batch->range; range; range = range->parent)
		add_to_sum(&judgement->ranges[range->index], batch, &launch.verdict.traffic);
	add_bound(verdict, &launch.verdict, batch);
	add_causes(verdict, &launch, batch);
	if (work->counted && (work->scale != 1 || work->is_uneven))
		verdict->estimated_seconds += batch->seconds;
	verdict->derived_seconds += variant->call ? batch->seconds : 0;
	verdict->occupancy +=
		gpu_occupancy(variant, batch->device) * batch->seconds / verdict->kernel->seconds;
}

static void judge_kernel(struct gpu_judgement *judgement, struct gpu_kernel_verdict *verdict)
{
	for (size_t i = 0; i < verdict->kernel->batch_count; i++)
		judge_batch(judgement, verdict, verdict->kernel->batches[i]);
	find_longest(verdict);
	verdict->bound = GPU_BOUND_UNKNOWN;
	for (enum gpu_bound bound = 0; bound < GPU_BOUND_UNKNOWN; bound++)
		if (verdict->seconds_by_bound[bound] > verdict->seconds_by_bound[verdict->bound])
			verdict->bound = bound;
}

struct gpu_judgement gpu_judge(const struct gpu_recording *recording, const struct document *limits)
{
	struct gpu_judgement judgement = {
		.recording = recording,
		.roofs = memory_alloc(recording->device_count, sizeof(*judgement.roofs)),
		.kernels = memory_alloc(recording->kernel_count, sizeof(*judgement.kernels)),
		.ranges = memory_alloc(recording->range_count, sizeof(*judgement.ranges)),
	};

	for (size_t i = 0; i < recording->device_count; i++)
		judgement.roofs[i] = gpu_roofs_of(recording->devices[i], limits);
	for (size_t i = 0; i < recording->kernel_count; i++) {
		struct gpu_kernel_verdict *verdict = &judgement.kernels[i];

		verdict->kernel = recording->kernels[i];
		verdict->roofs = judgement.roofs;
		while (verdict->roofs->device != verdict->kernel->device)
			verdict->roofs++;
		judge_kernel(&judgement, verdict);
	}
	return judgement;
}

void gpu_judgement_release(struct gpu_judgement *judgement)
{
	free(judgement->roofs);
	free(judgement->kernels);
	free(judgement->ranges);
}

double gpu_cause_gain(const struct gpu_kernel_verdict *verdict, enum gpu_cause cause)
{
	return verdict->sum.seconds / (verdict->sum.seconds - verdict->causes[cause].saved_seconds);
}

bool gpu_cause_matters(const struct gpu_kernel_verdict *verdict, enum gpu_cause cause)
{
	return gpu_cause_gain(verdict, cause) >= LEAST_GAIN;
}

char *gpu_cause_place(const struct gpu_kernel_verdict *verdict, enum gpu_cause cause)
{
	const struct gpu_launch_case *launch = &verdict->causes[cause].worst;

	return gpu_cause_is_in_launch(cause, launch) ? gpu_kernel_place(verdict->kernel) :
						       gpu_cause_line(cause, launch);
}

double gpu_share_of_limit(const struct gpu_kernel_verdict *verdict)
{
	return verdict->least_seconds /
	       (verdict->sum.seconds - verdict->seconds_by_bound[GPU_BOUND_UNKNOWN]);
}

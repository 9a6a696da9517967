/* Makes a trial of a loop and a workload. */
#include "limits/cpu/racer.h"

#include <math.h>

/* Longer arrays race on slices, which the members share. Each slice follows the last, whoever ran
 * it, so the caches stay as whole passes would leave them. */
#define SLICE_BYTES (8 << 20)
#define LEAST_SLICE_SHARE_BYTES (2 << 20)

static void run_passes(void *context, size_t member, uint64_t repeats)
{
	const struct race_passes *passes = context;

	passes->variant->loop->run(&passes->workload->shares[member].arrays, repeats);
}

static size_t slice_share_bytes(const struct team *team)
{
	return (size_t)fmax((double)SLICE_BYTES / (double)team->size, LEAST_SLICE_SHARE_BYTES);
}

static size_t slice_bytes(const struct workload *workload, const struct stream_kernel *kernel,
			  size_t member)
{
	size_t whole = workload->shares[member].arrays.bytes;
	size_t slices = whole * kernel->arrays / slice_share_bytes(workload->team);

	return slices < 2 ? whole : workload_share_bytes(whole, slices, 1);
}

static void run_slices(void *context, size_t member, uint64_t repeats)
{
	const struct racer *racer = context;
	struct workload_share *share = &racer->workload->shares[member];
	struct stream_arrays slice = {
		.bytes = slice_bytes(racer->workload, racer->variant.kernel, member),
	};

	for (; repeats; repeats--) {
		if (share->next_slice + slice.bytes > share->arrays.bytes)
			share->next_slice = 0;
		for (unsigned i = 0; i < STREAM_MOST_ARRAYS; i++)
			slice.start[i] = share->arrays.start[i] + share->next_slice;
		share->next_slice += slice.bytes;
		racer->variant.loop->run(&slice, 1);
	}
}

bool racer_is_sliced(const struct workload *workload, const struct stream_kernel *kernel)
{
	return slice_bytes(workload, kernel, 0) < workload->shares[0].arrays.bytes;
}

unsigned racer_level(const struct workload *workload, const struct stream_variant *variant)
{
	return workload_level(workload->team, workload->array_bytes * variant->kernel->arrays);
}

struct trial race_trial(struct race_passes *passes)
{
	const struct workload *workload = passes->workload;
	const struct stream_variant *variant = passes->variant;
	unsigned level = racer_level(workload, variant);
	bool sliced = racer_is_sliced(workload, variant->kernel);

	return (struct trial){
		.run = run_passes,
		.context = passes,
		.contended = level == 0 || level > 2 || variant->loop->stores != STORES_ORDINARY,
		.warms_up = !sliced,
		.repeats = sliced,
	};
}

void racer_prepare(struct racer *racer, struct workload *workload)
{
	const struct stream_kernel *kernel = racer->variant.kernel;

	racer->workload = workload;
	racer->passes = (struct race_passes){ workload, &racer->variant };
	racer->trial = race_trial(&racer->passes);
	racer->pass_per_repeat =
		(double)workload->shares[0].arrays.bytes / (double)slice_bytes(workload, kernel, 0);
	if (racer_is_sliced(workload, kernel)) {
		racer->trial.run = run_slices;
		racer->trial.context = racer;
	}
}

struct trial_result racer_pass(const struct racer *racer)
{
	struct trial_result result = trial_result(racer->workload->team, &racer->trial);

	result.seconds *= racer->pass_per_repeat;
	result.best_seconds *= racer->pass_per_repeat;
	result.cycles *= racer->pass_per_repeat;
	return result;
}

void racer_settle_caches(struct racer *racer)
{
	struct team *team = racer->workload->team;
	double slices =
		(double)team_all_cache_bytes(team) / (double)(team->size * slice_share_bytes(team));
	struct trial settling = racer->trial;

	if (settling.run != run_slices)
		return;
	settling.repeats = (uint64_t)ceil(fmin(2 * slices + 1, racer->pass_per_repeat));
	trial_sample(team, &settling, 0);
	trial_release(&settling);
}

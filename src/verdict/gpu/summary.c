/* The sentences of a GPU report: first the whole run, then its kernels and their causes. */
#include <math.h>
#include <stdlib.h>

#include "base/text.h"
#include "usage/gpu/run_tables.h"
#include "verdict/gpu/tables.h"

/* Fewer launches have no steady state. */
#define LEAST_STEADY_LAUNCHES 16

/* Of the steady time, for something other than the kernels to be what holds a program back. */
#define HOLDING_SHARE 0.3

#define NOTABLE_PLACE_SHARE 0.25
#define NOTABLE_BOUND_SHARE 0.05
#define CAUSES_TOLD 3
#define LEAST_TOLD_SHARE 0.02 /* of the warm program's time */

#define SECONDS(value) unit_format(value, UNIT_SECONDS).text
#define SHARE(value) unit_format(value, UNIT_SHARE).text

static void describe_time(const struct gpu_recording *recording, struct document *document)
{
	const struct gpu_account_result *result = gpu_account_result(recording->account);
	const double *busy = result->all.times.busy_seconds;
	double seconds = result->seconds - busy[GPU_PAUSE];
	double idle = fmax(seconds - busy[GPU_KERNEL] - busy[GPU_COPY], 0);

	document_add_summary(
		document,
		"Of %s, %s ran kernels for %s (%s), only copied for %s (%s) and idled for "
		"%s (%s), %s of it before any work.",
		SECONDS(seconds), recording->device_count > 1 ? "the GPUs" : "the GPU",
		SECONDS(busy[GPU_KERNEL]), SHARE(busy[GPU_KERNEL] / seconds),
		SECONDS(fmax(busy[GPU_COPY], 0)), SHARE(fmax(busy[GPU_COPY], 0) / seconds),
		SECONDS(idle), SHARE(idle / seconds), SECONDS(result->all.first_seconds));
}

static bool copies_pageable(const struct gpu_recording *recording)
{
	double pageable = 0, pinned = 0;

	for (size_t i = 0; i < recording->device_count; i++) {
		for (enum cuda_copy_kind kind = 0; kind < CUDA_COPY_KIND_COUNT; kind++) {
			pinned += recording->devices[i]->copies[kind][false].seconds;
			pageable += recording->devices[i]->copies[kind][true].seconds;
		}
	}
	return pageable > pinned;
}

static void append_place(char **message, const struct gpu_recording *recording)
{
	double share;
	char *place = gpu_idle_place(recording, &share);

	if (place && share >= NOTABLE_PLACE_SHARE)
		text_append(message, " The host spends %s of the idle time in %s.", SHARE(share),
			    place);
	free(place);
}

/* The id and remedy of what holds the GPU back, and its start of a message. */
static struct finding name_obstacle(const struct gpu_recording *recording, double seconds,
				    char **message)
{
	const struct gpu_times *steady = &gpu_account_result(recording->account)->steady;
	double span = gpu_times_span(steady), launches = (double)steady->launches;

	if (seconds == steady->launch_gap_seconds) {
		*message = text_format(
			"The program is bound by launches: once it is warm, the GPU waits "
			"for the next one for %s of the time. A kernel takes %s, and the "
			"host starts one every %s.",
			SHARE(seconds / span), SECONDS(steady->busy_seconds[GPU_KERNEL] / launches),
			SECONDS(span / launches));
		return (struct finding){
			.id = "gpu-launch-bound",
			.remedy = "Use larger batches, fuse kernels, or replay them as a CUDA "
				  "graph, as "
				  "torch.compile(mode='reduce-overhead') does.",
		};
	}
	if (seconds == steady->long_gap_seconds) {
		*message = text_format(
			"The program is bound by the host: once it is warm, the GPU waits "
			"through long gaps for %s of the time.",
			SHARE(seconds / span));
		return (struct finding){
			.id = "gpu-host-bound",
			.remedy = "Do that work while the GPU runs: prepare data ahead in other "
				  "threads or "
				  "processes (a DataLoader's num_workers), and wait for results "
				  "later.",
		};
	}
	*message = text_format(
		"The program is bound by copies: once it is warm, the GPU only copies for "
		"%s of the time.",
		SHARE(seconds / span));
	return (struct finding){
		.id = "gpu-copy-bound",
		.remedy = copies_pageable(recording) ? "Pin the host's memory (cudaMallocHost, "
						       "pin_memory=True), and copy in a "
						       "stream of its own." :
						       "Keep data on the GPU, or copy in a stream "
						       "of its own while kernels run.",
	};
}

/* Returns the kernels' share of the warm time if something else holds the program back, or 1. */
static double describe_steady_state(const struct gpu_recording *recording,
				    struct document *document)
{
	const struct gpu_account_result *result = gpu_account_result(recording->account);
	const struct gpu_times *steady = &result->steady;
	double copying = steady->busy_seconds[GPU_COPY], span = gpu_times_span(steady);
	double seconds = fmax(fmax(steady->launch_gap_seconds, steady->long_gap_seconds), copying);
	struct finding finding;
	char *message;

	if (result->all.times.launches < LEAST_STEADY_LAUNCHES || !(span > 0))
		return 1;
	if (seconds < HOLDING_SHARE * span) {
		document_add_summary(document,
				     "Once the program is warm, kernels run for %s of the time.",
				     SHARE(steady->busy_seconds[GPU_KERNEL] / span));
		return 1;
	}
	finding = name_obstacle(recording, seconds, &message);
	if (seconds != copying)
		append_place(&message, recording);
	document_add_summary(document, "%s", message);
	free(message);
	finding.message = message =
		text_format("If the GPU did not wait, the warm program would be up to %.1f "
			    "times as fast.",
			    span / (span - seconds));
	finding.level = FINDING_NOTE;
	document_add_finding(document, &finding);
	free(message);
	return steady->busy_seconds[GPU_KERNEL] / span;
}

static void describe_bounds(const struct gpu_judgement *judgement, struct document *document)
{
	double by_bound[GPU_BOUND_COUNT] = { 0 }, seconds = judgement->total.seconds;
	char *parts = NULL;

	for (size_t i = 0; i < judgement->recording->kernel_count; i++)
		for (enum gpu_bound bound = 0; bound < GPU_BOUND_COUNT; bound++)
			by_bound[bound] += judgement->kernels[i].seconds_by_bound[bound];
	for (;;) {
		enum gpu_bound most = 0;

		for (enum gpu_bound bound = 0; bound < GPU_BOUND_COUNT; bound++)
			most = by_bound[bound] > by_bound[most] ? bound : most;
		if (!(by_bound[most] > NOTABLE_BOUND_SHARE * seconds))
			break;
		text_append(&parts, "%s%s %s", parts ? ", " : "",
			    gpu_bound_name(most) ?: "not known", SHARE(by_bound[most] / seconds));
		by_bound[most] = 0;
	}
	if (parts)
		document_add_summary(document, "The kernels' time by what bounds it: %s.", parts);
	free(parts);
}

/* Returns its remedy, which is not told again if it is `last_remedy`. */
static const char *describe_cause(const struct gpu_kernel_verdict *verdict, enum gpu_cause cause,
				  double all_seconds, const char *last_remedy,
				  struct document *document)
{
	const struct gpu_launch_case *launch = &verdict->causes[cause].worst;
	const char *remedy = gpu_cause_remedy(cause, launch);
	char *place = gpu_cause_place(verdict, cause),
	     *evidence = gpu_cause_evidence(cause, launch);

	document_add_summary(
		document,
		"%s (%s of the kernels' time) could be about %.1f times as fast: %s%s%s. %s",
		verdict->kernel->name, SHARE(verdict->sum.seconds / all_seconds),
		gpu_cause_gain(verdict, cause), evidence, place ? ", at " : "", place ?: "",
		text_equal(remedy, last_remedy) ? "The remedy is the same." : remedy);
	free(evidence);
	free(place);
	return remedy;
}

static void describe_causes(const struct gpu_judgement *judgement, double kernel_share,
			    struct document *document)
{
	double below = INFINITY, all_seconds = judgement->total.seconds;
	const char *remedy = NULL;

	for (int told = 0; told < CAUSES_TOLD; told++) {
		const struct gpu_kernel_verdict *worst = NULL;
		double most = LEAST_TOLD_SHARE * all_seconds / kernel_share;
		enum gpu_cause worst_cause = 0;

		for (size_t i = 0; i < judgement->recording->kernel_count * GPU_CAUSE_COUNT; i++) {
			const struct gpu_kernel_verdict *verdict =
				&judgement->kernels[i / GPU_CAUSE_COUNT];
			double saved = verdict->causes[i % GPU_CAUSE_COUNT].saved_seconds;

			if (saved > most && saved < below &&
			    gpu_cause_matters(verdict, i % GPU_CAUSE_COUNT)) {
				most = saved;
				worst = verdict;
				worst_cause = i % GPU_CAUSE_COUNT;
			}
		}
		if (!worst)
			return;
		remedy = describe_cause(worst, worst_cause, all_seconds, remedy, document);
		below = most;
	}
}

void gpu_describe_run(const struct gpu_judgement *judgement, bool host_was_slowed,
		      struct document *document)
{
	double kernel_share = 1;

	describe_time(judgement->recording, document);
	if (host_was_slowed)
		document_add_summary(document,
				     "Counting the host slowed it, so the GPU idled longer than it "
				     "would have. -d gpu gives the true account.");
	else
		kernel_share = describe_steady_state(judgement->recording, document);
	describe_bounds(judgement, document);
	describe_causes(judgement, kernel_share, document);
}

#include "assay/handover.h"

#include "result/metrics.h"
#include "usage/profile/tables.h"
#include "verdict/derived_time.h"

static void hand_over(void *recorder, pid_t pid)
{
	recorder_join(recorder, pid);
}

struct recorder *handover_prepare(struct translate_options *options)
{
	struct recorder *recorder = recorder_new_joining(options->profile);

	options->went_native = hand_over;
	options->native_context = recorder;
	return recorder;
}

void handover_warn(const struct error *err, struct document *document)
{
	document_add_remark(document, FINDING_WARNING, "program-not-counted",
			    "The program went on natively, and has times but no verdict and %s.",
			    err->message);
}

void handover_tabulate(const struct recorder *recorder, struct counts *counts,
		       const struct process_end *end, const struct error *err,
		       struct document *document)
{
	static const struct metric metric = { "seconds", UNIT_SECONDS, BETTER_LOWER };
	static const struct metrics_scope total = { .region = METRICS_TOTAL };
	struct profile *profile = recorder_profile(recorder);
	double seconds;

	derived_time_join(profile, counts);
	seconds = end->seconds - profile_total(profile).seconds[PROFILE_ADDED];
	row_set_real(metrics_add(metrics_table(document), &total, &metric, SOURCE_DERIVED), "value",
		     seconds);
	profile_tabulate_functions(profile, SOURCE_DERIVED, seconds, document);
	profile_tabulate_paths(profile, SOURCE_DERIVED, document);
	handover_warn(err, document);
	recorder_describe_gaps(recorder, document);
}

#include "assay/count.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "assay/ending.h"
#include "assay/handover.h"
#include "assay/native.h"
#include "assay/repeat.h"
#include "base/clock.h"
#include "base/memory.h"
#include "usage/counts/tables.h"
#include "usage/profile/tables.h"
#include "verdict/derived_time.h"
#include "verdict/native_time.h"
#include "verdict/same_work.h"

static void tabulate(const struct translate_options *options, const struct counts *counts,
		     struct document *document)
{
	counts_tabulate(counts, document);
	if (options->loops)
		counts_tabulate_loops(counts, document);
	if (options->mix)
		counts_tabulate_mix(counts, document);
}

static void derive_time(const struct count_request *request, double hertz,
			struct document *document)
{
	if (!hertz) {
		document_add_remark(
			document, FINDING_WARNING, "not-sampled",
			"Some threads could not be sampled, so the run has no time. They "
			"were refused a timer, or the program uses SIGSTKFLT. Time it "
			"with --native-time.");
		return;
	}
	derived_time_join(request->translate.profile, request->counts);
	document_set_condition_text(document, "sampler", "translator");
	document_set_condition_real(document, "sample_hertz", round(hertz));
	document_set_condition_int(document, "working_threads",
				   profile_crowd(request->translate.profile));
}

static int run_translated(const struct count_request *request, const struct process_spec *program,
			  struct document *document, struct process_end *end, struct error *err)
{
	const struct markers_setup setup = { .interpose_likwid = request->interpose_likwid,
					     .by_cpu = request->markers_by_cpu };
	struct run_observers observers = { 0 };
	struct markers *markers = NULL;
	struct translate_options options = request->translate;
	struct recorder *recorder =
		request->keeps_profile && !request->native_time ? handover_prepare(&options) : NULL;
	struct translate_run *run;
	int rc = translate_open(&options, request->counts, &run, err);

	if (recorder)
		run_observers_add(&observers, recorder_observer(recorder));
	if (rc == 0 && request->translate.markers)
		rc = markers_open(&setup, &markers, err);
	if (markers)
		run_observers_add(&observers, markers_observer(markers));
	request->counts->leaves_out_cuda = request->gpu_observer;
	if (request->gpu_observer)
		run_observers_add(&observers, *request->gpu_observer);
	if (rc == 0) {
		run_observers_add(&observers, translate_observer(run));
		rc = run_program(program, &observers, end, err);
		if (rc == -ENOTSUP && request->keeps_profile && translate_was_refused(run))
			rc = COUNT_ONLY_TIMED;
	}
	if (rc == COUNT_ONLY_TIMED && recorder)
		handover_tabulate(recorder, request->counts, end, err, document);
	if (rc == 0 && markers)
		counts_read_markers(request->counts, markers);
	if (rc == 0 && request->translate.profile)
		derive_time(request, translate_sample_hertz(run), document);
	if (rc == 0)
		tabulate(&request->translate, request->counts, document);
	markers_close(markers);
	recorder_free(recorder);
	translate_close(run);
	return rc;
}

static void keep_native_profile(const struct document *timed, struct document *document)
{
	static const char *const conditions[] = { "sampler", "sample_hertz", "working_threads" };

	document_copy_table(document, document_table(timed, "profile"));
	profile_copy_paths(timed, document);
	for (size_t i = 0; i < ARRAY_LENGTH(conditions); i++)
		if (document_condition(timed, conditions[i]))
			json_object_set(json_object_get(document->run, "conditions"), conditions[i],
					(json_t *)document_condition(timed, conditions[i]));
}

static void keep_derived_profile(const struct count_request *request, struct document *document)
{
	const struct profile *profile = request->translate.profile;

	profile_tabulate_functions(profile, SOURCE_DERIVED,
				   profile_program_seconds(profile_total(profile).seconds),
				   document);
	profile_tabulate_paths(profile, SOURCE_DERIVED, document);
	derived_time_add_spreads(request->counts, document);
}

static void keep_repeats(const struct document *timed, struct document *document)
{
	struct repeats repeats = repeats_read(timed);

	if (document_table(timed, REPEATS_TABLE))
		repeats_tabulate(&repeats, NULL, document);
	free(repeats.runs);
}

/* From the native run `timed` if there is one and it did the same work, and else as derived. */
static void add_time(const struct count_request *request, const struct document *timed,
		     const struct process_end *counted, struct document *document)
{
	bool is_derived = request->counts->is_sampled;
	bool is_native =
		timed && same_work_check(timed, request->counts, counted->status, document);

	if (is_native) {
		native_time_join(timed, request->counts, document);
		keep_repeats(timed, document);
	} else if (is_derived) {
		derived_time_tabulate(request->counts, document);
	}
	if (request->keeps_profile && is_native && native_time_was_sampled(timed))
		keep_native_profile(timed, document);
	else if (request->keeps_profile && is_derived)
		keep_derived_profile(request, document);
}

static int run_natively(const void *request, const struct process_spec *program,
			struct document *timed, struct process_end *end, struct error *err)
{
	return native_run(program, ((const struct count_request *)request)->interpose_likwid, timed,
			  end, err);
}

static int run_twice(const struct count_request *request, struct document *document,
		     struct process_end *end, struct error *err)
{
	const struct repeat_request native = { &request->program, request->repeats ?: 1,
					       run_natively, request };
	const struct process_spec silent = repeat_silence(&request->program);
	struct document *timed = document_new(NULL);
	struct process_end counted = { 0 };
	int rc = repeat_program(&native, timed, end, err);

	if (rc == 0)
		rc = run_translated(request, &silent, document, &counted, err);
	if (rc == 0 && counted.interrupted) {
		*end = counted;
		rc = error_set(err, ECANCELED, "interrupted; there is no result");
	}
	if (rc == 0)
		add_time(request, timed, &counted, document);
	if (rc == COUNT_ONLY_TIMED) {
		document_absorb(document, timed);
		handover_warn(err, document);
	}
	for (size_t i = 0; rc == 0 && request->keeps_profile && i < timed->finding_count; i++)
		document_add_finding(document, &timed->findings[i]);
	document_free(timed);
	return rc;
}

static int count_and_time(const struct count_request *request, struct document *document,
			  struct process_end *end, struct error *err)
{
	int rc = request->native_time ?
			 run_twice(request, document, end, err) :
			 run_translated(request, &request->program, document, end, err);

	if (rc < 0)
		return rc;
	if (rc == 0 && !request->native_time)
		add_time(request, request->saved_time, end, document);
	ending_record(end, document);
	return rc;
}

int count_program(const struct count_request *request, struct document *document,
		  struct process_end *end, struct error *err)
{
	struct count_request whole = *request;
	struct counts counts = { .symbols = symbols_new() };
	struct profile *profile = NULL;
	int rc;

	whole.counts = request->counts ?: &counts;
	/* Its samples tell whether the two runs did the same work. */
	if (request->native_time && !request->translate.profile)
		whole.translate.profile = profile =
			profile_new(whole.counts->symbols, clock_seconds());
	rc = count_and_time(&whole, document, end, err);
	profile_free(profile);
	counts_release(&counts);
	symbols_free(counts.symbols);
	return rc;
}

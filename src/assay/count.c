#include "assay/count.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "assay/ending.h"
#include "assay/native.h"
#include "base/memory.h"
#include "usage/counts/tables.h"
#include "usage/profile/tables.h"
#include "verdict/derived_time.h"
#include "verdict/native_time.h"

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
				   profile_crowd(request->translate.profile).threads);
}

static int run_translated(const struct count_request *request, const struct process_spec *program,
			  struct document *document, struct process_end *end, struct error *err)
{
	const struct markers_setup setup = { .interpose_likwid = request->interpose_likwid };
	struct run_observers observers = { 0 };
	struct markers *markers = NULL;
	struct translate_run *run;
	int rc = translate_open(&request->translate, request->counts, &run, err);

	if (rc == 0 && request->translate.markers)
		rc = markers_open(&setup, &markers, err);
	if (markers)
		run_observers_add(&observers, markers_observer(markers));
	if (rc == 0) {
		run_observers_add(&observers, translate_observer(run));
		rc = run_program(program, &observers, end, err);
	}
	if (rc == 0 && markers)
		counts_read_markers(request->counts, markers);
	if (rc == 0 && request->translate.profile)
		derive_time(request, translate_sample_hertz(run), document);
	if (rc == 0)
		tabulate(&request->translate, request->counts, document);
	if (rc == 0 && request->counts->is_sampled)
		derived_time_tabulate(request->counts, document);
	markers_close(markers);
	translate_close(run);
	return rc;
}

static void keep_profile(const struct document *timed, struct document *document)
{
	static const char *const conditions[] = { "sampler", "sample_hertz", "working_threads" };

	document_copy_table(document, document_table(timed, "profile"));
	profile_copy_paths(timed, document);
	for (size_t i = 0; i < ARRAY_LENGTH(conditions); i++)
		if (document_condition(timed, conditions[i]))
			json_object_set(json_object_get(document->run, "conditions"), conditions[i],
					(json_t *)document_condition(timed, conditions[i]));
}

static void join_time(const struct count_request *request, const struct document *timed,
		      const struct process_end *counted, struct document *document)
{
	int native_status = (int)json_integer_value(document_condition(timed, "exit_status"));

	if (native_status != counted->status) {
		document_add_remark(document, FINDING_WARNING, "runs-differ",
				    "The native run ended with status %d and the counted run with "
				    "%d. They did different work, so the native time is not used, "
				    "and rates are lower bounds for the counted run.",
				    native_status, counted->status);
		return;
	}
	native_time_join(timed, request->counts, document);
	if (request->keeps_profile)
		keep_profile(timed, document);
}

static int run_first(const struct count_request *request, struct document *timed,
		     struct process_end *end, struct error *err)
{
	off_t input_offset = lseek(STDIN_FILENO, 0, SEEK_CUR);
	int rc = native_run(&request->program, request->interpose_likwid, timed, end, err);

	if (input_offset >= 0)
		lseek(STDIN_FILENO, input_offset, SEEK_SET);
	if (rc == 0 && end->interrupted)
		return error_set(err, ECANCELED, "interrupted; there is no result");
	if (rc == 0 && end->signal)
		return error_set(err, ECANCELED, "%s died by signal %d (%s), and is not run again",
				 request->program.argv[0], end->signal, strsignal(end->signal));
	return rc;
}

static int run_twice(const struct count_request *request, struct document *document,
		     struct process_end *end, struct error *err)
{
	struct process_spec silent = request->program;
	struct document *timed = document_new(NULL);
	struct process_end counted = { 0 };
	int rc = run_first(request, timed, end, err);

	silent.discard_output = true;
	silent.discard_input = isatty(STDIN_FILENO);
	if (rc == 0)
		rc = run_translated(request, &silent, document, &counted, err);
	if (rc == 0 && counted.interrupted) {
		*end = counted;
		rc = error_set(err, ECANCELED, "interrupted; there is no result");
	}
	if (rc == 0)
		join_time(request, timed, &counted, document);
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
	if (request->saved_time)
		join_time(request, request->saved_time, end, document);
	ending_record(end, document);
	return 0;
}

int count_program(const struct count_request *request, struct document *document,
		  struct process_end *end, struct error *err)
{
	struct count_request keeping = *request;
	struct counts counts = { 0 };
	int rc;

	if (request->counts)
		return count_and_time(request, document, end, err);
	counts.symbols = symbols_new();
	keeping.counts = &counts;
	rc = count_and_time(&keeping, document, end, err);
	counts_release(&counts);
	symbols_free(counts.symbols);
	return rc;
}

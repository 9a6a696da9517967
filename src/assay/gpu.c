#include "assay/gpu.h"

#include <stdlib.h>
#include <string.h>

#include "assay/claims.h"
#include "assay/devices.h"
#include "assay/ending.h"
#include "assay/gpu_gaps.h"
#include "assay/gpu_limits.h"
#include "assay/native.h"
#include "assay/repeat.h"
#include "result/metrics.h"
#include "usage/gpu/run_tables.h"
#include "verdict/ceilings.h"
#include "verdict/gpu/tables.h"

struct listening {
	struct gpu_capture *capture;
	struct recorder *recorder;
};

const struct gpu_recording *gpu_watch_resolve(struct gpu_capture *capture,
					      struct document *document)
{
	struct gpu_recording *recording = gpu_capture_recording(capture);
	const struct cuda_tools *tools = gpu_capture_tools(capture);

	gpu_work_resolve(recording, tools->nvdisasm, gpu_gaps_why_no_counting(capture));
	gpu_gaps_report(capture, document);
	return recording->device_count ? recording : NULL;
}

static void judge(const struct gpu_recording *recording, const struct document *limits,
		  bool host_was_slowed, struct document *document)
{
	struct gpu_judgement judgement = gpu_judge(recording, limits);

	gpu_describe_run(&judgement, host_was_slowed, document);
	gpu_tabulate_run(recording, document);
	gpu_tabulate_kernels(&judgement, document);
	gpu_tabulate_causes(&judgement, document);
	gpu_tabulate_sums(&judgement, document);
	gpu_gaps_report_coverage(&judgement, document);
	gpu_judgement_release(&judgement);
}

/* If the program used no GPU, that there is none to measure is no failure. */
static void find_limits(bool with_claims, const struct gpu_capture *capture,
			const struct limits_source *source, const struct process_end *end,
			struct document *limits)
{
	const struct device_choice every_device = { .given = true, .kind = DEVICE_ALL };
	struct error ignored;

	if (with_claims && !end->interrupted)
		claims_gather(&every_device, limits, &ignored);
	if (gpu_capture_recording(capture)->device_count)
		gpu_limits_find(capture, source, !end->interrupted, limits);
	else if (!end->interrupted)
		gpu_measure_chosen(&every_device, &devices_roofline_tests, limits, &ignored);
}

void gpu_watch_find_limits(const struct gpu_capture *capture, const struct limits_source *source,
			   const struct process_end *end, struct document *limits)
{
	find_limits(true, capture, source, end, limits);
}

void gpu_watch_conclude(struct gpu_capture *capture, const struct document *limits,
			struct document *document)
{
	const struct gpu_recording *recording = gpu_watch_resolve(capture, document);

	if (recording)
		judge(recording, limits, true, document);
}

/* The recording and the profile are both there once their observers have attached. */
static int listen_to_host(void *context, pid_t pid, struct error *err)
{
	const struct listening *listening = context;

	(void)pid;
	(void)err;
	profile_listen(recorder_profile(listening->recorder), gpu_account_hear,
		       gpu_capture_recording(listening->capture)->account);
	return 0;
}

/* Its failure costs only the counts that it would have added. */
static void run_again(const struct gpu_watch_request *request, struct gpu_capture *capture,
		      const struct rerun_inputs *inputs, const struct process_end *first,
		      struct document *document)
{
	const struct process_spec silent = repeat_silence(request->program);
	struct run_observers observers = { 0 };
	struct process_end end;
	struct error err;

	if (!gpu_capture_prepare_second_run(capture))
		return;
	run_observers_add(&observers, gpu_capture_observer(capture));
	if (repeat_check_run(request->program, inputs, first, first, &err) < 0 ||
	    run_program(&silent, &observers, &end, &err) < 0)
		document_add_remark(document, FINDING_WARNING, "gpu-no-second-run",
				    "Kernels that were launched once have no counts: %s.",
				    err.message);
}

static int run(const struct gpu_watch_request *request, struct listening *listening,
	       struct document *host, struct process_end *end, struct error *err)
{
	struct run_observers observers = { 0 };
	struct rerun_inputs inputs;
	int rc;

	run_observers_add(&observers, gpu_capture_observer(listening->capture));
	run_observers_add(&observers,
			  (struct run_observer){ .context = listening, .attach = listen_to_host });
	if (request->runs_again)
		rerun_inputs_open(&inputs);
	rc = native_run_beside(request->program, listening->recorder, &observers, host, end, err);
	if (rc == 0 && request->runs_again)
		run_again(request, listening->capture, &inputs, end, host);
	if (request->runs_again)
		rerun_inputs_close(&inputs);
	return rc;
}

/* They are in the document, but not in the terminal's summary. */
static void append_as_details(struct document *document, struct document *details)
{
	for (size_t i = 0; i < details->table_count; i++)
		details->tables[i]->detail = true;
	for (size_t i = 0; i < details->chart_count; i++)
		details->charts[i].detail = true;
	for (size_t i = 0; i < details->listing_count; i++)
		details->listings[i].detail = true;
	while (details->summary_count)
		free(details->summary[--details->summary_count]);
	document_absorb(document, details);
}

/* Pauses differ from program to program, and would pass for a change in speed. */
static void take_pauses_out(const struct gpu_recording *recording, struct document *host)
{
	double paused = gpu_account_result(recording->account)->all.times.busy_seconds[GPU_PAUSE];
	struct row *row = metrics_find(metrics_table(host), METRICS_TOTAL, "seconds");

	if (!row || paused <= 0 || paused >= row_real(row, "value"))
		return;
	row_set_real(row, "value", row_real(row, "value") - paused);
	row_add_note(row, "value", "without the pauses for counting");
}

static void conclude(const struct gpu_watch_request *request, struct gpu_capture *capture,
		     const struct process_end *end, struct document *host,
		     struct document *document)
{
	const struct gpu_recording *recording = gpu_watch_resolve(capture, document);
	const char *program = basename(request->program->argv[0]);
	struct document *limits = document_new(NULL);

	if (request->limits)
		find_limits(!recording, capture, request->limits, end, limits);
	if (recording) {
		document_set_title(document, "%s on %s", program, recording->devices[0]->name);
		judge(recording, limits, false, document);
		take_pauses_out(recording, host);
		append_as_details(document, host);
	} else {
		document_set_title(document, "Native time of %s", program);
		document_absorb(document, host);
	}
	ceilings_describe(limits, true, document);
	append_as_details(document, limits);
	document_free(limits);
}

int gpu_watch(const struct gpu_watch_request *request, struct document *document,
	      struct process_end *end, struct error *err)
{
	struct symbols *symbols = symbols_new();
	struct listening listening = { .recorder = recorder_new(symbols, false) };
	struct document *host = document_new(NULL);
	int rc = gpu_capture_open(request->program->path, request->budget_seconds, symbols,
				  &listening.capture, err);

	if (rc == 0)
		rc = run(request, &listening, host, end, err);
	if (rc == 0) {
		conclude(request, listening.capture, end, host, document);
		ending_record(end, document);
	}
	document_free(host);
	gpu_capture_close(listening.capture);
	recorder_free(listening.recorder);
	symbols_free(symbols);
	return rc;
}

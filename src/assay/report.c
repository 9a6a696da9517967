#include "assay/report.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "assay/causes/causes.h"
#include "assay/count.h"
#include "assay/devices.h"
#include "assay/gpu.h"
#include "assay/native.h"
#include "base/clock.h"
#include "base/interrupt.h"
#include "base/text.h"
#include "verdict/ceilings.h"
#include "verdict/native_time.h"
#include "verdict/roofline.h"

/* The figures behind the verdict. Of their tables, the terminal summary has only those in `shown`.
 */
static void append_details(struct document *document, struct document *details, const char *shown)
{
	for (size_t i = 0; i < details->table_count; i++)
		details->tables[i]->detail = !text_matches_any(shown, details->tables[i]->id, 0);
	for (size_t i = 0; i < details->chart_count; i++)
		details->charts[i].detail = true;
	for (size_t i = 0; i < details->listing_count; i++)
		details->listings[i].detail |= !text_equal(details->listings[i].id, "hot_paths");
	while (details->summary_count)
		free(details->summary[--details->summary_count]);
	document_absorb(document, details);
}

/* The summary shows DRAM traffic only as the ceiling of a row. */
static void hide_remarks_on_dram(struct document *usage, const struct table *roofline)
{
	for (size_t i = 0; roofline && i < roofline->summary_rows; i++)
		if (text_equal(row_text(roofline->rows[i], "bound"), roof_name(ROOF_DRAM)))
			return;
	for (size_t i = 0; i < usage->finding_count; i++)
		usage->findings[i].detail |= text_matches_any("depends-on-l3-share dram-counters",
							      usage->findings[i].id, 0);
}

static int report_machine(const struct report_request *request, struct document *document,
			  const struct topology *topology, struct document *limits,
			  struct error *err)
{
	int rc = devices_survey(&request->devices, limits, err);

	if (rc == 0 && device_choice_has_cpu(&request->devices))
		rc = limits_of_machine(topology, &request->limits, limits, err);
	if (rc < 0)
		return rc;
	document_set_title(document, "Claims and limits of %s",
			   json_string_value(json_object_get(document->run, "host")));
	ceilings_describe(limits, false, document);
	return 0;
}

/* Without a native run, every thread that the program made is taken to have worked: the ceilings
 * are then too high if anything, so shares stay lower bounds. */
static unsigned threads_of(const struct counts *counts, const struct document *usage,
			   const struct topology *topology)
{
	const json_t *working = document_condition(usage, "working_threads");
	double threads = working ? json_number_value(working) : (double)counts_threads(counts);

	return (unsigned)fmin(fmax(threads, 1), (double)topology_usable_threads(topology));
}

static void note_no_model(const struct error *err, struct document *document)
{
	document_add_remark(document, FINDING_NOTE, "no-model",
			    "The time in the program's own code is unexplained: %s.", err->message);
}

/* Without a model, the causes that the samples give still stand. */
static void find_causes(const struct trace_segment *traces, const struct counts *counts,
			const struct roofs *roofs, struct model *model, struct document *document)
{
	struct causes_input input = { .store = traces->store, .counts = counts };
	double start = clock_seconds();
	struct error err;

	if (!traces->store)
		return;
	if ((roofs->threads > 1 || roofs->sharing_ranks > 1) && !roofs->is_disturbed[ROOF_DRAM])
		input.dram_bytes_per_second = roofs->bytes_per_second[ROOF_DRAM];
	trace_segment_seal(traces);
	if (causes_find(&input, model, &err) < 0)
		note_no_model(&err, document);
	document_set_condition_real(document, "modelling_seconds",
				    clock_seconds() - start +
					    1e-9 * (double)traces->store->paused_ns);
}

/* It leads the summary, since it changes the meaning of all the rest. */
static void mention_native_part(const struct counts *counts, struct document *document)
{
	if (counts->uncounted_count)
		document_add_summary(
			document, "Part of the program ran natively and unseen, so its time shows "
				  "as the waiting of its parent. Try --time-only.");
}

static int judge(const struct report_request *request, struct document *document,
		 const struct topology *topology, struct explanation_input input,
		 const struct trace_segment *traces, const struct limits_program *program,
		 struct document *limits, struct error *err)
{
	const struct roofline_run run = { basename(request->program->argv[0]),
					  topology_usable_threads(topology) };
	struct model model = { 0 };
	struct roofs roofs;
	int rc = limits_of_program(topology, &request->limits, program, limits, &roofs, err);

	if (rc < 0)
		return rc;
	find_causes(traces, input.counts, &roofs, &model, document);
	input.model = &model;
	mention_native_part(input.counts, document);
	roofline_judge(&input, &roofs, &run, document);
	free(model.codes);
	return 0;
}

static int count(const struct report_request *request, struct counts *counts,
		 struct profile *profile, const struct trace_segment *traces,
		 struct gpu_capture *capture, struct document *usage, struct process_end *end,
		 struct error *err)
{
	const struct run_observer gpu_observer = gpu_capture_observer(capture);
	const struct count_request counting = {
		.program = *request->program,
		.gpu_observer = capture ? &gpu_observer : NULL,
		.translate = { .model = TRANSLATE_MODEL_ALL,
			       .markers = true,
			       .profile = profile,
			       .models_in_bursts = true,
			       .traces = traces->store ? traces : NULL },
		.native_time = request->native_time,
		.repeats = request->repeats,
		.saved_time = request->saved_time,
		.keeps_profile = true,
		.counts = counts,
	};
	int rc = count_program(&counting, usage, end, err);

	if (rc != 0)
		return rc;
	native_time_add_rates(usage);
	annotate_code(counts, profile, request->source, usage);
	return 0;
}

/* The program's counts may have taken hours, so they are delivered even without a verdict. */
static int report_program(const struct report_request *request, bool watches_cuda,
			  struct document *document, struct process_end *end,
			  const struct topology *topology, struct document *limits,
			  struct error *err)
{
	struct counts counts = { .symbols = symbols_new() };
	struct neighbours neighbours = neighbours_join(topology);
	struct document *usage = document_new(NULL);
	struct explanation_input input = { .counts = &counts };
	struct limits_program program = { .counts = &counts, .neighbours = &neighbours };
	struct trace_segment traces = { 0 };
	struct gpu_capture *capture = NULL;
	struct profile *profile;
	int rc = watches_cuda ?
			 gpu_capture_open(request->program->path, request->gpu_budget_seconds,
					  counts.symbols, &capture, err) :
			 devices_survey(&request->devices, limits, err);

	document_set_title(document, "%s on %s", basename(request->program->argv[0]),
			   json_string_value(document_condition(document, "cpu")));
	if (rc == 0 && trace_segment_open(&traces, err) < 0)
		note_no_model(err, document);
	profile = profile_new(counts.symbols, clock_seconds());
	if (rc == 0)
		rc = count(request, &counts, profile, &traces, capture, usage, end, err);
	if (rc == 0 && capture) {
		gpu_watch_find_limits(capture, &request->limits, end, limits);
		gpu_watch_conclude(capture, limits, document);
	}
	input.profile = profile;
	input.peak_bytes = end->peak_bytes;
	program.threads = threads_of(&counts, usage, topology);
	program.was_interrupted = end->interrupted;
	if (rc == 0 &&
	    judge(request, document, topology, input, &traces, &program, limits, err) < 0) {
		document_add_remark(document, FINDING_WARNING, "no-verdict",
				    "There is no verdict: %s.", err->message);
		explanation_add_all(&input, document);
		append_details(document, usage, "profile");
	} else if (rc == 0) {
		ceilings_describe(limits, true, document);
		hide_remarks_on_dram(usage, document_table(document, "roofline"));
		append_details(document, usage, "");
	} else if (rc == COUNT_ONLY_TIMED) {
		document_absorb(document, usage);
		rc = 0;
	}
	if (interrupt_signal)
		end->status = 128 + interrupt_signal;
	neighbours_leave(&neighbours);
	trace_segment_close(&traces);
	gpu_capture_close(capture);
	document_free(usage);
	counts_release(&counts);
	profile_free(profile);
	symbols_free(counts.symbols);
	return rc;
}

static int report_uncounted(const struct report_request *request, struct document *document,
			    struct process_end *end, struct error *err)
{
	document_add_remark(
		document, FINDING_WARNING, "program-not-counted",
		"The program ran natively, and has times but no counts and no verdict: %s.",
		err->message);
	return native_report(request->program, false, request->repeats, document, end, err);
}

static int report_cuda(const struct report_request *request, struct document *document,
		       struct process_end *end, struct error *err)
{
	const struct gpu_watch_request watch = { request->program, request->gpu_budget_seconds,
						 request->native_time, &request->limits };

	return gpu_watch(&watch, document, end, err);
}

int report_make(const struct report_request *request, struct document *document,
		struct process_end *end, struct error *err)
{
	enum device_kind kind = request->devices.kind;
	bool watches_cuda = request->program && (kind == DEVICE_GPU || kind == DEVICE_ALL) &&
			    gpu_capture_is_possible();
	bool counts_host = kind != DEVICE_GPU || request->repeats || request->saved_time;
	struct document *limits;
	struct topology topology;
	int rc = request->program ? translate_check(request->program->path, err) : 0;

	if (watches_cuda && (!counts_host || rc == -ENOTSUP))
		return report_cuda(request, document, end, err);
	if (rc == -ENOTSUP)
		return report_uncounted(request, document, end, err);
	if (rc == 0)
		rc = topology_load(&topology, err);
	if (rc < 0)
		return rc;
	limits = document_new(NULL);
	if (request->program)
		rc = report_program(request, watches_cuda, document, end, &topology, limits, err);
	else
		rc = report_machine(request, document, &topology, limits, err);
	if (rc == 0)
		append_details(document, limits, request->program ? "" : "cpus opencl");
	document_free(limits);
	topology_release(&topology);
	return rc;
}

#include "assay/native.h"

#include <stdlib.h>
#include <string.h>

#include "assay/ending.h"
#include "assay/repeat.h"
#include "base/text.h"
#include "platform/host/task.h"
#include "result/metrics.h"
#include "usage/markers/markers.h"
#include "usage/pmu/dram_watch.h"

static void add_times(struct document *document, const struct markers *markers, double seconds)
{
	static const struct metric metric = { "seconds", UNIT_SECONDS, BETTER_LOWER };
	static const struct metrics_scope total = { .region = METRICS_TOTAL };
	struct markers_result regions;

	row_set_real(metrics_add(metrics_table(document), &total, &metric, SOURCE_TIMED), "value",
		     seconds);
	markers_read(markers, &regions);
	markers_report(&regions, false, false, document);
	markers_result_release(&regions);
}

static int run_recorded(const struct process_spec *program, const struct markers_setup *setup,
			struct recorder *recorder, const struct run_observers *others,
			struct document *document, struct process_end *end, struct error *err)
{
	struct run_observers observers = { 0 };
	struct pmu_dram_watch *dram;
	struct markers *markers;
	int rc = markers_open(setup, &markers, err);

	if (rc < 0)
		return rc;
	run_observers_add(&observers, recorder_observer(recorder));
	run_observers_add(&observers, markers_observer(markers));
	for (size_t i = 0; others && i < others->count; i++)
		run_observers_add(&observers, others->items[i]);
	dram = pmu_dram_watch_start();
	rc = run_program(program, &observers, end, err);
	pmu_dram_watch_finish(dram, document);
	if (rc == 0) {
		recorder_tabulate(recorder, document);
		add_times(document, markers, end->seconds);
		document_set_condition_int(document, "exit_status", end->status);
	}
	markers_close(markers);
	return rc;
}

static int run_sampled(const struct process_spec *program, const struct markers_setup *setup,
		       bool by_ptrace, struct document *document, struct process_end *end,
		       struct error *err)
{
	struct symbols *symbols = symbols_new();
	struct recorder *recorder = recorder_new(symbols, by_ptrace);
	int rc = run_recorded(program, setup, recorder, NULL, document, end, err);

	recorder_free(recorder);
	symbols_free(symbols);
	return rc;
}

int native_run_beside(const struct process_spec *program, struct recorder *recorder,
		      const struct run_observers *others, struct document *document,
		      struct process_end *end, struct error *err)
{
	return run_recorded(program, &(struct markers_setup){ 0 }, recorder, others, document, end,
			    err);
}

int native_run(const struct process_spec *program, bool interpose_likwid, struct document *document,
	       struct process_end *end, struct error *err)
{
	const struct markers_setup setup = { .interpose_likwid = interpose_likwid };

	return run_sampled(program, &setup, false, document, end, err);
}

static int run_unmarked(const void *by_ptrace, const struct process_spec *program,
			struct document *document, struct process_end *end, struct error *err)
{
	return run_sampled(program, &(struct markers_setup){ 0 }, *(const bool *)by_ptrace,
			   document, end, err);
}

/* A table of one figure reads better as a sentence. */
static void state_time(const struct process_end *end, struct document *document)
{
	struct table *metrics = metrics_table(document);

	metrics->detail = metrics->row_count == 1;
	document_add_summary(
		document, "It ran for %s, and used %s of CPU time.",
		unit_format(end->seconds, UNIT_SECONDS).text,
		unit_format(end->user_seconds + end->system_seconds, UNIT_SECONDS).text);
}

int native_report(const struct process_spec *program, bool by_ptrace, size_t repeats,
		  struct document *document, struct process_end *end, struct error *err)
{
	const struct repeat_request request = { program, repeats, run_unmarked, &by_ptrace };
	int rc = repeats > 1 ? repeat_program(&request, document, end, err) :
			       run_unmarked(&by_ptrace, program, document, end, err);

	if (rc < 0)
		return rc;
	document_set_title(document, "Native time of %s", basename(program->argv[0]));
	if (repeats <= 1)
		state_time(end, document);
	ending_record(end, document);
	return 0;
}

static void set_watch_title(const struct recorder_watch *watch, struct document *document)
{
	char *names = NULL;

	for (size_t i = 0; i < watch->pid_count; i++) {
		struct task_status status = { 0 };

		task_read_status(watch->pids[i], watch->pids[i], &status);
		text_append(&names, "%s%s (%d)", i ? ", " : "", status.name, watch->pids[i]);
	}
	document_set_title(document, "Native time of %s", names);
	free(names);
}

int native_watch(const struct recorder_watch *watch, bool by_ptrace, struct document *document,
		 struct error *err)
{
	struct symbols *symbols = symbols_new();
	struct recorder *recorder = recorder_new(symbols, by_ptrace);
	int rc;

	set_watch_title(watch, document);
	rc = recorder_watch(recorder, watch, err);
	if (rc == 0) {
		recorder_tabulate(recorder, document);
		document_set_condition_real(document, "sampled_seconds",
					    recorder_seconds(recorder));
		document_add_summary(document, "Sampled for %s.",
				     unit_format(recorder_seconds(recorder), UNIT_SECONDS).text);
	}
	recorder_free(recorder);
	symbols_free(symbols);
	return rc;
}

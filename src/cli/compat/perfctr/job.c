/* Counts with either engine, and writes the timeline or the final tables. */
#include "cli/compat/perfctr/job.h"

#include <stdlib.h>

#include "assay/count.h"
#include "base/clock.h"
#include "base/memory.h"

static void write_intervals(struct perfctr_job *job, double seconds)
{
	struct perfctr_book *book = &job->context.book;
	bool as_csv = job->options->format == PERFCTR_CSV;

	for (size_t i = 0; i < book->sheet_count && !job->has_legend; i++)
		perfctr_write_legend(&book->sheets[i], as_csv, job->timeline);
	job->has_legend = true;
	for (size_t i = 0; i < book->sheet_count; i++)
		perfctr_write_interval(&book->sheets[i], seconds, as_csv, job->timeline);
	perfctr_book_clear(book);
}

static void on_counted_interval(void *context, double seconds, struct pmu_counts *interval)
{
	struct perfctr_job *job = context;

	perfctr_add_counts(&job->context, interval);
	write_intervals(job, seconds);
}

static void on_translated_totals(void *context, double seconds, const struct table *totals)
{
	struct perfctr_job *job = context;

	perfctr_add_translated_interval(&job->context,
					pmu_translated_interval(&job->ticks, seconds, totals));
	write_intervals(job, seconds);
}

static void write_book(const struct perfctr_job *job, FILE *out)
{
	const struct perfctr_book *book = &job->context.book;

	if (job->options->format == PERFCTR_JSON)
		perfctr_write_json(book, out);
	else if (job->options->format == PERFCTR_XML)
		perfctr_write_xml(book, out);
	else
		perfctr_write_tables(book, job->options->format == PERFCTR_CSV, out);
}

static int deliver(struct perfctr_job *job, struct error *err)
{
	const struct perfctr_options *options = job->options;
	size_t size_bytes;
	char *text = NULL;
	FILE *out;
	int rc = 0;

	if (options->markers && !job->context.book.sheet_count)
		perfctr_remark(&job->context, "the program finished no marker region");
	if (job->timeline)
		return 0;
	out = memory_require(open_memstream(&text, &size_bytes));
	if (!options->output)
		perfctr_write_rule(out);
	else if (options->format == PERFCTR_TEXT)
		perfctr_write_banner(&job->context.book, out);
	write_book(job, out);
	fclose(out);
	if (options->output)
		rc = destination_write(options->output, text, size_bytes, err);
	/* A result that can't be saved is not lost. */
	if (!options->output || rc < 0)
		fputs(text, stdout);
	free(text);
	return rc;
}

int perfctr_count_by_pmu(struct perfctr_job *job, struct error *err)
{
	const struct perfctr_options *options = job->options;
	const struct pmu_run_options run_options = {
		.program = options->program ? &job->program : NULL,
		.pid = options->pid,
		.cpus = &job->pinning.distinct,
		.duration_seconds = options->duration_seconds,
		.markers = options->markers,
		.interpose_likwid = options->markers,
		.markers_by_cpu = true,
		.tick = job->timeline ? on_counted_interval : NULL,
		.tick_context = job,
		.tick_seconds = options->interval_seconds,
	};
	struct pmu_run run;
	int rc = pmu_run(&job->plan, &run_options, &run, err);
	struct pmu_counts total = pmu_run_total(&run);

	job->status = run.end.status;
	if (rc == 0 && options->markers) {
		perfctr_add_regions(&job->context, &run);
		markers_report_findings(&run.regions, job->document);
	} else if (rc == 0 && !job->timeline) {
		perfctr_add_counts(&job->context, &total);
	}
	if (rc == 0)
		rc = deliver(job, err);
	pmu_run_release(&run);
	return rc;
}

static enum translate_model model_needed(const struct perfctr_job *job)
{
	struct pmu_metrics metrics = { 0 };
	enum translate_model model;

	for (size_t i = 0; i < job->options->set_count; i++)
		for (size_t j = 0; j < job->sets[i].event_count; j++)
			if (job->sets[i].events[j].stand_in)
				*ARRAY_APPEND(metrics.items, metrics.count) =
					job->sets[i].events[j].stand_in;
	model = stat_engine_model(&metrics);
	free(metrics.items);
	return model;
}

static int translate(struct perfctr_job *job, struct counts *counts, struct profile *profile,
		     struct error *err)
{
	const struct count_request request = {
		.program = job->program,
		.translate = { .model = model_needed(job),
			       .markers = job->options->markers,
			       .profile = profile,
			       .tick = job->timeline ? on_translated_totals : NULL,
			       .tick_context = job,
			       .tick_seconds = job->options->interval_seconds },
		.interpose_likwid = job->options->markers,
		.markers_by_cpu = true,
		.counts = counts,
	};
	struct process_end end = { 0 };
	const struct table *metrics;
	double seconds;
	int rc = count_program(&request, job->document, &end, err);

	if (rc < 0)
		return rc;
	job->status = end.status;
	metrics = metrics_table(job->document);
	seconds = metrics_value(metrics, METRICS_TOTAL, "translated_seconds");
	perfctr_remark(&job->context,
		       "the translator did the counting: instructions and FLOPs are exact, %severy "
		       "rate is a lower bound, as the time is the translated run's",
		       request.translate.model ? "traffic is modelled, and " : "and ");
	if (job->options->markers)
		perfctr_add_translated_regions(&job->context, metrics);
	else if (!job->timeline)
		perfctr_add_translated(&job->context, counts);
	else if (seconds > job->ticks.seconds)
		on_translated_totals(job, seconds, metrics);
	return deliver(job, err);
}

/* Markers know their own CPUs. Without them, samples tell where the work was done. */
int perfctr_count_by_translator(struct perfctr_job *job, struct error *err)
{
	struct counts counts = { .symbols = symbols_new() };
	struct profile *profile =
		job->options->markers ? NULL : profile_new(counts.symbols, clock_seconds());
	int rc;

	job->context.is_pinned = job->options->pins;
	if (profile)
		perfctr_shares_listen(&job->context.shares, profile);
	rc = translate(job, &counts, profile, err);
	perfctr_shares_release(&job->context.shares);
	if (profile)
		profile_free(profile);
	counts_release(&counts);
	symbols_free(counts.symbols);
	return rc;
}

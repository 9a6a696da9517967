#include "assay/repeat.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/estimate.h"
#include "base/memory.h"
#include "base/statistics.h"
#include "base/text.h"
#include "platform/timing/core_clock.h"
#include "verdict/figures.h"

/* About 4 ms in all. */
#define PROBE_SAMPLES 1000
#define PROBE_NOPS 1e6

struct series {
	struct document **documents;
	struct repeats times;
	json_t *values; /* from the key of each metric to its values */
};

struct process_spec repeat_silence(const struct process_spec *program)
{
	struct process_spec silent = *program;

	silent.discard_output = true;
	silent.discard_input = isatty(STDIN_FILENO);
	return silent;
}

void repeat_record(struct repeats *repeats, const struct process_end *end, double probe_seconds)
{
	*ARRAY_APPEND(repeats->runs, repeats->count) = (struct repeats_run){
		end->seconds,
		end->user_seconds + end->system_seconds,
		(double)end->preemptions,
		end->queued_seconds,
		probe_seconds,
	};
}

int repeat_check_run(const struct process_spec *program, const struct rerun_inputs *inputs,
		     const struct process_end *first, const struct process_end *end,
		     struct error *err)
{
	const char *obstacle = rerun_inputs_rewind(inputs);
	const char *name = program->argv[0];

	if (end->interrupted)
		return error_set(err, ECANCELED, "interrupted; there is no result");
	if (end->signal)
		return error_set(err, ECANCELED, "%s died by signal %d (%s), and is not run again",
				 name, end->signal, strsignal(end->signal));
	if (end->status != first->status)
		return error_set(err, ECANCELED,
				 "%s ended with status %d at first and then with %d, so its runs "
				 "don't do the same work",
				 name, first->status, end->status);
	if (obstacle && !program->discard_output)
		return error_set(err, EINVAL, "%s is not run again, because %s", name, obstacle);
	return 0;
}

/* Another guest on the same core slows a program by half, and leaves no other trace. */
static double probe_core(void)
{
	double samples[PROBE_SAMPLES];

	for (size_t i = 0; i < PROBE_SAMPLES; i++)
		samples[i] = core_clock_canary_seconds() * PROBE_NOPS;
	return estimate_trimmed_mean(samples, PROBE_SAMPLES).value;
}

static void collect_metrics(struct series *series, const struct table *metrics)
{
	for (size_t i = 0; metrics && i < metrics->row_count; i++) {
		json_t *value = json_object_get(metrics->rows[i]->cells, "value");
		char *key = figures_key(metrics->rows[i], true);

		if (!json_object_get(series->values, key))
			json_object_set_new(series->values, key, json_array());
		if (json_is_number(value))
			json_array_append(json_object_get(series->values, key), value);
		free(key);
	}
}

static void settle_metric(struct row *row, const json_t *values)
{
	size_t count = json_array_size(values);
	double *numbers = memory_alloc(count + 1, sizeof(*numbers));

	for (size_t i = 0; i < count; i++)
		numbers[i] = json_number_value(json_array_get(values, i));
	if (json_is_integer(json_array_get(values, 0)))
		row_set_int(row, "value", llround(statistics_median(numbers, count)));
	else
		row_set_real(row, "value", statistics_median(numbers, count));
	row_set_spread(row, "value", statistics_spread(numbers, count));
	free(numbers);
}

static void settle_metrics(const struct series *series, const struct table *metrics)
{
	for (size_t i = 0; metrics && i < metrics->row_count; i++) {
		char *key = figures_key(metrics->rows[i], true);
		const json_t *values = json_object_get(series->values, key);

		if (row_has(metrics->rows[i], "value") && json_array_size(values) > 1)
			settle_metric(metrics->rows[i], values);
		free(key);
	}
}

static size_t find_median_run(const struct repeats *times)
{
	double median = repeats_median(times).seconds;
	size_t nearest = 0;

	for (size_t i = 1; i < times->count; i++)
		if (fabs(times->runs[i].seconds - median) <
		    fabs(times->runs[nearest].seconds - median))
			nearest = i;
	return nearest;
}

static void deliver(const struct series *series, struct document *document)
{
	const struct document *median = series->documents[find_median_run(&series->times)];

	settle_metrics(series, document_table(median, "metrics"));
	document_absorb(document, median);
	if (median->title)
		document_set_title(document, "%s", median->title);
	if (series->times.count > 1)
		repeats_tabulate(&series->times, NULL, document);
}

int repeat_program(const struct repeat_request *request, struct document *document,
		   struct process_end *end, struct error *err)
{
	const struct process_spec silent = repeat_silence(request->program);
	struct series series = {
		.documents = memory_alloc(request->count, sizeof(struct document *)),
		.values = memory_require(json_object()),
	};
	struct process_end first = { 0 };
	struct rerun_inputs inputs;
	int rc = 0;

	rerun_inputs_open(&inputs);
	for (size_t i = 0; rc == 0 && i < request->count; i++) {
		const struct process_spec *program = i ? &silent : request->program;
		double probe_seconds = probe_core();

		series.documents[i] = document_new(NULL);
		rc = request->run(request->context, program, series.documents[i], end, err);
		first = i ? first : *end;
		if (rc == 0)
			rc = repeat_check_run(program, &inputs, &first, end, err);
		collect_metrics(&series, document_table(series.documents[i], "metrics"));
		repeat_record(&series.times, end, (probe_seconds + probe_core()) / 2);
	}
	rerun_inputs_close(&inputs);
	if (rc == 0)
		deliver(&series, document);
	for (size_t i = 0; i < request->count; i++)
		document_free(series.documents[i]);
	json_decref(series.values);
	free(series.times.runs);
	free(series.documents);
	return rc;
}

#include "verdict/native_time.h"

#include <math.h>

#include "base/memory.h"
#include "base/text.h"
#include "result/metrics.h"
#include "usage/counts/figures.h"

static const struct metric times[] = {
	{ "seconds", UNIT_SECONDS, BETTER_LOWER },
	{ "thread_seconds", UNIT_SECONDS, BETTER_LOWER },
};

static const struct {
	const char *count;
	struct metric rate;
} rates[] = {
	{ "instructions", { "instructions_per_second", UNIT_PER_SECOND, BETTER_NEITHER } },
	{ "flops", { "flops_per_second", UNIT_FLOPS_PER_SECOND, BETTER_HIGHER } },
	{ "l2_bytes", { "l2_bytes_per_second", UNIT_BYTES_PER_SECOND, BETTER_NEITHER } },
	{ "l3_bytes", { "l3_bytes_per_second", UNIT_BYTES_PER_SECOND, BETTER_NEITHER } },
	{ "dram_bytes", { "dram_bytes_per_second", UNIT_BYTES_PER_SECOND, BETTER_NEITHER } },
};

static void join_time(struct table *metrics, const struct row *timed, const struct metric *metric)
{
	const struct metrics_scope scope = { .region = row_text(timed, "region") };
	struct row *row = metrics_find(metrics, scope.region, metric->name);

	if (!row)
		row = metrics_add(metrics, &scope, metric, SOURCE_TIMED);
	json_object_del(row->cells, "note"); /* which said why it was missing */
	row_set_real(row, "value", row_real(timed, "value"));
	if (row_spread(timed, "value") >= 0)
		row_set_spread(row, "value", row_spread(timed, "value"));
	row_set_source(row, SOURCE_TIMED);
}

static void join_dram_counters(const struct table *timed, const struct counts *counts,
			       struct document *counted)
{
	const struct row *row = metrics_find(timed, METRICS_TOTAL, "socket_dram_bytes");
	double modelled = figures_dram_bytes(&counts->total);

	if (row)
		table_copy_row(metrics_table(counted), row);
	if (row && row_has(row, "value") && counts->model.is_on)
		document_add_remark(
			counted, FINDING_NOTE, "dram-counters",
			"The DRAM counters saw %s during the native run, from every process "
			"and the kernel; the cache model gives %s for the program.",
			unit_format(row_real(row, "value"), UNIT_BYTES).text,
			unit_format(modelled, UNIT_BYTES).text);
}

const struct row *native_time_find_function(const struct table *table, const char *name,
					    const char *object)
{
	const struct row_list list = table_rows_with(table, "function", name);

	for (size_t i = 0; i < list.count; i++)
		if (text_equal(row_text(list.rows[i], "object"), object))
			return list.rows[i];
	return NULL;
}

/* The rows that the sampler adds for time outside any function have no object. */
static double seconds_outside(const struct table *profile, const char *name)
{
	const struct row *row = native_time_find_function(profile, name, NULL);

	return row ? row_real(row, "seconds") : 0;
}

static void time_program(const struct document *timed, struct counts_time *time)
{
	const struct table *profile = document_table(timed, "profile");

	*time = (struct counts_time){ .translated_seconds = time->translated_seconds };
	time->system_seconds = seconds_outside(profile, "[kernel]");
	time->asleep_seconds = seconds_outside(profile, "[off CPU]");
	time->seconds = metrics_value(document_table(timed, "metrics"), METRICS_TOTAL, "seconds") -
			time->system_seconds - time->asleep_seconds;
}

static void time_region(const struct table *metrics, struct counts_region *region)
{
	region->time.spread = 0;
	region->time.seconds = fmax(metrics_value(metrics, region->name, "seconds"), 0);
	region->time.cpu_seconds = fmax(metrics_value(metrics, region->name, "thread_seconds"), 0);
}

static void time_function(const struct row *row, struct counts_function *function)
{
	double cpu_seconds = row_real(row, "cpu_seconds");

	function->time = (struct counts_time){
		.seconds = row_real(row, "seconds"),
		.cpu_seconds = cpu_seconds,
		.spin_seconds = cpu_seconds * row_real(row, "spin_share"),
		.spread = row_spread(row, "seconds"),
		.samples = row_int(row, "samples"),
	};
	counts_set_hottest_line(function, row_text(row, "file"), (int)row_int(row, "line"));
}

static const struct row *row_of(const struct table *profile, const struct counts_function *function)
{
	return native_time_find_function(profile, function->name, function->object_name);
}

/* A native run doesn't know of loops, so each keeps its share of its function. */
static void time_loop(const struct table *profile, struct counts_loop *loop)
{
	const struct counts_time *derived = &loop->function->time;
	const struct row *row = row_of(profile, loop->function);
	double scale =
		row && derived->seconds > 0 ? row_real(row, "seconds") / derived->seconds : 0;

	loop->time.seconds *= scale;
	loop->time.cpu_seconds *= scale;
	loop->time.spin_seconds *= scale;
}

/* Where nothing could sample the native run, functions keep the times that they have. */
static void time_counts(const struct document *timed, struct counts *counts)
{
	const struct table *profile = document_table(timed, "profile");

	time_program(timed, &counts->time);
	for (size_t i = 0; i < counts->region_count; i++)
		time_region(document_table(timed, "metrics"), &counts->regions[i]);
	if (!native_time_was_sampled(timed))
		return;
	for (size_t i = 0; i < counts->loop_count; i++)
		time_loop(profile, &counts->loops[i]);
	for (size_t i = 0; i < counts->function_count; i++) {
		struct counts_function *function = &counts->functions[i];
		const struct row *row = row_of(profile, function);

		if (row)
			time_function(row, function);
		else
			function->time = (struct counts_time){ 0 };
	}
	counts->is_sampled = true;
}

bool native_time_was_sampled(const struct document *timed)
{
	return document_table(timed, "profile") &&
	       !text_equal(json_string_value(document_condition(timed, "sampler")), "none");
}

void native_time_join(const struct document *timed, struct counts *counts, struct document *counted)
{
	const struct table *table = document_table(timed, "metrics");

	for (size_t i = 0; table && i < table->row_count; i++)
		for (size_t j = 0; j < ARRAY_LENGTH(times); j++)
			if (metrics_is_sum(table->rows[i], times[j].name) &&
			    row_has(table->rows[i], "value"))
				join_time(metrics_table(counted), table->rows[i], &times[j]);
	time_counts(timed, counts);
	join_dram_counters(table, counts, counted);
}

static void add_rates(struct table *metrics, const char *region)
{
	const struct metrics_scope scope = { .region = region };
	double seconds = metrics_value(metrics, region, "seconds");
	bool is_lower_bound = isnan(seconds);
	double spread =
		is_lower_bound ? 0 : row_spread(metrics_find(metrics, region, "seconds"), "value");

	if (is_lower_bound)
		seconds = metrics_value(metrics, region, "translated_seconds");
	for (size_t i = 0; seconds > 0 && i < ARRAY_LENGTH(rates); i++) {
		double count = metrics_value(metrics, region, rates[i].count);
		struct row *row;

		if (isnan(count) || metrics_find(metrics, region, rates[i].rate.name))
			continue;
		row = metrics_add(metrics, &scope, &rates[i].rate, SOURCE_DERIVED);
		row_set_real(row, "value", count / seconds);
		if (spread > 0)
			row_set_spread(row, "value", spread);
		if (!is_lower_bound)
			continue;
		row_add_note(row, NULL, "lower bound: the time is the translated run's");
		row_set_text(row, "better", NULL); /* so that `diff` doesn't judge the translator */
	}
}

void native_time_add_rates(struct document *document)
{
	struct table *metrics = metrics_table(document);

	for (size_t i = 0, count = metrics->row_count; i < count; i++)
		if (metrics_is_sum(metrics->rows[i], "instructions"))
			add_rates(metrics, row_text(metrics->rows[i], "region"));
}

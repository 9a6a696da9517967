#include "verdict/native_time.h"

#include <math.h>

#include "base/memory.h"
#include "base/text.h"
#include "result/metrics.h"
#include "usage/counts/figures.h"
#include "usage/profile/tables.h"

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

/* After repeats the table is that of one run, and the time is the median of all. */
struct native_profile {
	const struct table *table;
	double scale;
};

static struct native_profile profile_of(const struct document *timed, double seconds)
{
	const struct table *table = document_table(timed, "profile");
	double sum = 0;

	for (size_t i = 0; i < table->row_count; i++)
		sum += fmax(row_real(table->rows[i], "seconds"), 0);
	return (struct native_profile){ table, sum > 0 ? seconds / sum : 1 };
}

static double seconds_of(const struct native_profile *profile, const struct row *row)
{
	return row ? row_real(row, "seconds") * profile->scale : 0;
}

/* The rows that the sampler adds for time outside any function have no object. */
static double seconds_outside(const struct native_profile *profile, const char *name)
{
	return seconds_of(profile, native_time_find_function(profile->table, name, NULL));
}

/* Native over derived time. */
struct factors {
	double kernel;
	double off_cpu;
};

static void scale_outside(struct counts_time *time, struct factors factors)
{
	time->fault_seconds *= factors.kernel;
	time->system_seconds *= factors.kernel;
	time->asleep_seconds *= factors.off_cpu;
	time->queued_seconds *= factors.off_cpu;
}

static void scale_all_outside(struct counts *counts, struct factors factors)
{
	scale_outside(&counts->time, factors);
	for (size_t i = 0; i < counts->function_count; i++)
		scale_outside(&counts->functions[i].time, factors);
	for (size_t i = 0; i < counts->loop_count; i++)
		scale_outside(&counts->loops[i].time, factors);
}

/* The native run says how long the kernel and waiting took, and the counted one what they were for.
 */
static void time_outside(const struct native_profile *profile, struct counts *counts)
{
	struct counts_time *time = &counts->time;
	double kernel = seconds_outside(profile, PROFILE_KERNEL);
	double off_cpu = seconds_outside(profile, PROFILE_OFF_CPU);
	double derived_kernel = time->fault_seconds + time->system_seconds;
	double derived_off_cpu = time->asleep_seconds + time->queued_seconds;

	scale_all_outside(counts,
			  (struct factors){ derived_kernel > 0 ? kernel / derived_kernel : 0,
					    derived_off_cpu > 0 ? off_cpu / derived_off_cpu : 0 });
	time->system_seconds = kernel - time->fault_seconds;
	time->asleep_seconds = off_cpu - time->queued_seconds;
}

/* With no native samples, the derived times stand as far as the native run has room for them. */
static void fit_outside(double seconds, struct counts *counts)
{
	double factor = fmin(1, seconds / counts_wall_seconds(&counts->time));

	scale_all_outside(counts, (struct factors){ factor, factor });
}

static void time_region(const struct table *metrics, struct counts_region *region)
{
	region->time.spread = 0;
	region->time.seconds = fmax(metrics_value(metrics, region->name, "seconds"), 0);
	region->time.cpu_seconds = fmax(metrics_value(metrics, region->name, "thread_seconds"), 0);
}

static void time_function(const struct native_profile *profile, const struct row *row,
			  struct counts_function *function)
{
	struct counts_time *time = &function->time;

	time->seconds = seconds_of(profile, row);
	time->cpu_seconds = row_real(row, "cpu_seconds") * profile->scale;
	time->spin_seconds = time->cpu_seconds * row_real(row, "spin_share");
	time->spread = row_spread(row, "seconds");
	time->samples = row_int(row, "samples");
	counts_set_hottest_line(function, row_text(row, "file"), (int)row_int(row, "line"));
}

static void forget_own_time(struct counts_time *time)
{
	time->seconds = time->cpu_seconds = time->spin_seconds = 0;
	time->samples = 0;
}

static const struct row *row_of(const struct native_profile *profile,
				const struct counts_function *function)
{
	return native_time_find_function(profile->table, function->name, function->object_name);
}

/* Generated code lies elsewhere in each run, and may be compiled otherwise. So what has no row of
 * its name shares the native time of such code that is left, in proportion to its derived time. */
static double scale_of_generated(const struct native_profile *profile, const struct counts *counts)
{
	double native_seconds = 0;
	double derived_seconds = 0;

	for (size_t i = 0; i < profile->table->row_count; i++)
		if (text_equal(row_text(profile->table->rows[i], "object"), SYMBOLS_JIT))
			native_seconds += seconds_of(profile, profile->table->rows[i]);
	for (size_t i = 0; i < counts->function_count; i++) {
		const struct counts_function *function = &counts->functions[i];
		const struct row *row = row_of(profile, function);

		if (symbols_is_generated(function->object) && row)
			native_seconds -= seconds_of(profile, row);
		else if (symbols_is_generated(function->object))
			derived_seconds += function->time.seconds;
	}
	return derived_seconds > 0 ? fmax(0, native_seconds) / derived_seconds : 0;
}

static void scale_own_time(struct counts_time *time, double scale)
{
	time->seconds *= scale;
	time->cpu_seconds *= scale;
	time->spin_seconds *= scale;
}

/* A native run doesn't know of loops, so each keeps its share of its function. */
static void time_loop(const struct native_profile *profile, double generated_scale,
		      struct counts_loop *loop)
{
	const struct counts_time *derived = &loop->function->time;
	const struct row *row = row_of(profile, loop->function);
	double scale = symbols_is_generated(loop->function->object) ? generated_scale : 0;

	if (row && derived->seconds > 0)
		scale = seconds_of(profile, row) / derived->seconds;
	scale_own_time(&loop->time, scale);
}

static void time_code(const struct native_profile *profile, struct counts *counts)
{
	double generated_scale = scale_of_generated(profile, counts);

	time_outside(profile, counts);
	for (size_t i = 0; i < counts->loop_count; i++)
		time_loop(profile, generated_scale, &counts->loops[i]);
	for (size_t i = 0; i < counts->function_count; i++) {
		struct counts_function *function = &counts->functions[i];
		const struct row *row = row_of(profile, function);

		if (row)
			time_function(profile, row, function);
		else if (symbols_is_generated(function->object))
			scale_own_time(&function->time, generated_scale);
		else
			forget_own_time(&function->time);
	}
	counts->is_sampled = true;
}

/* Where nothing could sample the native run, functions keep the times that they have. */
static void time_counts(const struct document *timed, struct counts *counts)
{
	const struct table *metrics = document_table(timed, "metrics");
	double seconds = metrics_value(metrics, METRICS_TOTAL, "seconds");

	if (native_time_was_sampled(timed)) {
		const struct native_profile profile = profile_of(timed, seconds);

		time_code(&profile, counts);
	} else {
		fit_outside(seconds, counts);
	}
	counts->time.spread = 0;
	counts->time.seconds += seconds - counts_wall_seconds(&counts->time);
	for (size_t i = 0; i < counts->region_count; i++)
		time_region(metrics, &counts->regions[i]);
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

/* The columns of a translated run, whose counts are shared out by samples or by markers. */
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "cli/compat/perfctr/columns.h"
#include "usage/counts/figures.h"

/* Less than this is a launcher's start, before the program is placed. */
#define NOTABLE_PART 0.01
#define SHORTEST_DIVIDED_SECONDS 0.004

static double value_among(const struct pmu_translated *translated, const char *metric)
{
	double sum = 0;

	for (size_t i = 0; i < translated->row_count; i++)
		if (text_equal(row_text(translated->rows[i], "metric"), metric))
			sum += row_real(translated->rows[i], "value");
	return sum;
}

/* The rows of the Nth column are those of thread N + 1. */
static struct metrics_scope scope_of_column(size_t column)
{
	return (struct metrics_scope){ METRICS_TOTAL, 1, (int64_t)column + 1 };
}

/* `parts` says how much of the work each measured CPU did, and then all others. It is NULL if no
 * sample tells, and `metrics` then has the whole for the first column. */
static void add_divided(struct perfctr_context *context, const struct table *metrics,
			const double *parts, double seconds)
{
	struct perfctr_columns columns = perfctr_columns_of_cpus(context);
	size_t busy = 0;

	for (size_t i = 0; i < columns.count; i++) {
		const struct metrics_scope scope = scope_of_column(i);

		columns.items[i].seconds = seconds;
		columns.items[i].is_blank = !parts && (i > 0 || !context->is_pinned);
		if (!columns.items[i].is_blank)
			pmu_translated_select(&columns.items[i].translated, metrics, &scope);
	}
	for (size_t i = 0; parts && i <= columns.count; i++)
		busy += parts[i] > NOTABLE_PART;
	if (!parts && !context->is_pinned)
		perfctr_remark(context,
			       "no sample shows on which CPU the program ran; pin it with -C");
	else if (!parts && columns.count > 1)
		perfctr_remark(context, "where the threads' shares are not known, the first column "
					"holds them all");
	else if (parts && parts[columns.count] > NOTABLE_PART)
		perfctr_remark(context, "the program also ran on CPUs that were not asked for, and "
					"its work there is not shown");
	if (busy > 1)
		perfctr_remark(context, "each CPU's share of the counts is estimated from samples");
	perfctr_columns_add_sheets(context, NULL, &columns);
}

/* As perfctr_shares_divide(), but false too where a program stayed on its CPUs for too few samples
 * to tell those apart. */
static bool divide(const struct perfctr_context *context, const struct counts *counts,
		   struct quantities *work)
{
	const struct cpu_list *cpus = context->cpus;

	if (!counts->is_sampled ||
	    !perfctr_shares_divide(&context->shares, counts, cpus->ids, cpus->count, work))
		return false;
	return !context->is_pinned || cpus->count == 1 ||
	       context->shares.own_seconds >= SHORTEST_DIVIDED_SECONDS ||
	       work[cpus->count].of[QUANTITY_INSTRUCTIONS];
}

void perfctr_add_translated(struct perfctr_context *context, const struct counts *counts)
{
	const struct cpu_list *cpus = context->cpus;
	struct quantities *work = memory_alloc(cpus->count + 1, sizeof(*work));
	double *parts = memory_alloc(cpus->count + 1, sizeof(*parts));
	struct document *divided = document_new(NULL);
	bool is_known = divide(context, counts, work);

	if (!is_known)
		work[0] = counts->total;
	for (size_t i = 0; i <= cpus->count; i++) {
		const struct metrics_scope scope = scope_of_column(i);

		figures_add_metrics(metrics_table(divided), &scope, &work[i], &counts->model,
				    FIGURES_ALL);
		parts[i] = (double)work[i].of[QUANTITY_INSTRUCTIONS] /
			   (double)counts->total.of[QUANTITY_INSTRUCTIONS];
	}
	add_divided(context, metrics_table(divided), is_known ? parts : NULL,
		    counts->time.translated_seconds);
	document_free(divided);
	free(parts);
	free(work);
}

void perfctr_add_translated_interval(struct perfctr_context *context, const struct table *metrics)
{
	const struct cpu_list *cpus = context->cpus;
	double *parts = memory_alloc(cpus->count + 1, sizeof(*parts));
	bool is_known = perfctr_shares_of_interval(&context->shares, cpus->ids, cpus->count, parts);
	struct document *divided = document_new(NULL);

	if (!is_known)
		parts[0] = 1;
	for (size_t i = 0; i < cpus->count; i++) {
		const struct metrics_scope scope = scope_of_column(i);

		for (size_t j = 0; j < metrics->row_count; j++) {
			struct row *row = table_copy_row(metrics_table(divided), metrics->rows[j]);

			row_set_int(row, "pid", scope.pid);
			row_set_int(row, "thread", scope.thread);
			if (!text_ends_with(row_text(row, "metric"), "seconds"))
				row_set_real(row, "value",
					     round(parts[i] * row_real(row, "value")));
		}
	}
	add_divided(context, metrics_table(divided), is_known ? parts : NULL,
		    metrics_value(metrics, METRICS_TOTAL, "translated_seconds"));
	document_free(divided);
	free(parts);
}

static void add_translated_region(struct perfctr_context *context, const struct table *metrics,
				  const char *region)
{
	struct perfctr_columns columns = perfctr_columns_of_cpus(context);
	const struct row_list list = table_rows_with(metrics, "region", region);

	for (size_t i = 0; i < list.count; i++) {
		const struct row *row = list.rows[i];
		const struct metrics_scope part = { region, row_int(row, "pid"),
						    row_int(row, "thread") };
		struct perfctr_column *column;

		if (!text_equal(row_text(row, "metric"), "cpu"))
			continue;
		column = perfctr_columns_find(&columns, row_int(row, "value"));
		pmu_translated_select(&column->translated, metrics, &part);
		column->calls = value_among(&column->translated, "calls");
		column->seconds = value_among(&column->translated, "translated_seconds");
		if (column->calls == 0)
			free(column->translated.rows);
	}
	perfctr_columns_drop_idle(&columns);
	perfctr_columns_add_sheets(context, region, &columns);
}

void perfctr_add_translated_regions(struct perfctr_context *context, const struct table *metrics)
{
	for (size_t i = 0; i < metrics->row_count; i++) {
		const struct row *row = metrics->rows[i];

		if (metrics_is_sum(row, "calls") && row_int(row, "value") > 0)
			add_translated_region(context, metrics, row_text(row, "region"));
	}
}

#include "cli/compat/perfctr/columns.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "usage/counts/figures.h"

/* Less than this is a launcher's start, before the program is placed. */
#define NOTABLE_PART 0.01
#define SHORTEST_DIVIDED_SECONDS 0.004

struct perfctr_column {
	unsigned cpu;
	double seconds;
	double calls;
	bool is_blank; /* its share is in the first column */

	struct pmu_counts counts; /* its plan is NULL after a translated run */
	struct pmu_translated translated;
};

struct columns {
	struct perfctr_column *items;
	size_t count;
};

void perfctr_remark(struct perfctr_context *context, const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = text_vformat(format, args);
	va_end(args);
	for (size_t i = 0; i < context->remark_count; i++) {
		if (text_equal(context->remarks[i], text)) {
			free(text);
			return;
		}
	}
	*ARRAY_APPEND(context->remarks, context->remark_count) = text;
}

static bool supply(void *context, const struct pmu_metric *metric, struct pmu_value *value)
{
	struct perfctr_column *column = context;
	struct pmu_supplier engine = column->counts.plan ?
					     pmu_counts_supplier(&column->counts) :
					     pmu_translated_supplier(&column->translated);

	if (!text_equal(metric->is.name, "seconds"))
		return engine.supply(engine.context, metric, value);
	value->value = column->seconds;
	return true;
}

static struct pmu_value metric_value(struct perfctr_column *column, const struct pmu_metric *metric)
{
	const struct pmu_supplier supplier = { supply, column,
					       column->counts.plan ? column->counts.plan->lacks :
								     pmu_translator_outlook.lacks };

	return pmu_metric_evaluate(metric, &supplier);
}

static struct pmu_value event_value(struct perfctr_column *column,
				    const struct perfctr_event *event)
{
	struct pmu_value value;

	if (column->counts.plan && event->slot) {
		value = pmu_counts_slot(&column->counts, event->slot);
		if (event->slot->event.unit == UNIT_JOULES)
			value.value *= event->slot->event.scale;
		else
			value.value = round(value.value);
	} else if (column->counts.plan) {
		value = pmu_counts_quantity(&column->counts, event->quantity);
		if (event->quantity->unit != UNIT_JOULES && event->quantity->unit != UNIT_SECONDS)
			value.value = round(value.value);
	} else if (event->stand_in) {
		value = metric_value(column, event->stand_in);
		value.value = round(value.value / event->divisor);
	} else if (!event->quantity->term_count && !event->quantity->problem &&
		   !event->quantity->time) {
		value = (struct pmu_value){ 0 }; /* MERGE */
	} else {
		value = pmu_value_missing(pmu_translator_outlook.lacks);
	}
	return value;
}

static struct pmu_value formula_value(const struct perfctr_context *context,
				      const struct perfctr_set *set, struct perfctr_column *column,
				      const struct expression *formula)
{
	const double variables[] = { [PERFCTR_TIME] = column->seconds,
				     [PERFCTR_INVERSE_CLOCK] = 1 / context->book.hertz,
				     [PERFCTR_SOCKETS] = context->socket_count,
				     [PERFCTR_NODES] = context->node_count };
	struct pmu_value *operands =
		memory_alloc(expression_name_count(formula), sizeof(*operands));
	struct pmu_value value;

	for (size_t i = 0; i < expression_name_count(formula); i++) {
		size_t index = perfctr_set_find_name(set, expression_name(formula, i));

		if (index < set->event_count)
			operands[i] = event_value(column, &set->events[index]);
		else
			operands[i].value = variables[index - set->event_count];
	}
	value = pmu_value_compute(formula, operands);
	free(operands);
	return value;
}

static double shown(struct perfctr_context *context, const struct perfctr_column *column,
		    struct pmu_value value)
{
	if (value.missing && !column->is_blank)
		perfctr_remark(context, "a figure shown as - is missing: %s", value.missing);
	if (value.missed_share > 0)
		perfctr_remark(context,
			       "the events took turns on the counters, so their counts are "
			       "scaled estimates");
	return value.missing ? NAN : value.value;
}

static double *add_row(struct perfctr_block *block, const char *name, const char *counter,
		       size_t width)
{
	struct perfctr_row *row = ARRAY_APPEND(block->rows, block->row_count);

	*row = (struct perfctr_row){ name, counter, memory_alloc(width, sizeof(double)) };
	return row->values;
}

static void fill_sheet(struct perfctr_context *context, const struct perfctr_set *set,
		       const struct columns *columns, struct perfctr_sheet *sheet)
{
	size_t width = columns->count;
	double *seconds = add_row(&sheet->info, "RDTSC Runtime [s]", NULL, width);
	double *calls = add_row(&sheet->info, "call count", NULL, width);

	for (size_t i = 0; i < width; i++) {
		*ARRAY_APPEND(sheet->cpus.ids, sheet->cpus.count) = columns->items[i].cpu;
		seconds[i] = columns->items[i].seconds;
		calls[i] = columns->items[i].calls;
		sheet->is_pooled |= columns->items[i].is_blank;
	}
	if (!set->metric_count)
		memcpy(add_row(&sheet->events, "Runtime (RDTSC) [s]", "TSC", width), seconds,
		       width * sizeof(*seconds));
	for (const struct perfctr_event *event = set->events;
	     event < set->events + set->event_count; event++) {
		double *values = add_row(&sheet->events, event->name, event->counter, width);

		for (size_t i = 0; i < width; i++)
			values[i] = shown(context, &columns->items[i],
					  event_value(&columns->items[i], event));
	}
	for (const struct perfctr_metric *metric = set->metrics;
	     metric < set->metrics + set->metric_count; metric++) {
		double *values = add_row(&sheet->metrics, metric->label, NULL, width);

		for (size_t i = 0; i < width; i++) {
			struct perfctr_column *column = &columns->items[i];
			struct pmu_value value =
				metric->ours ? metric_value(column, metric->ours) :
					       formula_value(context, set, column, metric->formula);

			values[i] = shown(context, column, value) *
				    (metric->ours ? metric->ours->likwid_factor : 1);
		}
	}
}

/* Takes over the columns. */
static void add_sheets(struct perfctr_context *context, const char *region, struct columns *columns)
{
	struct perfctr_book *book = &context->book;

	for (size_t i = 0; i < context->set_count; i++) {
		struct perfctr_sheet *sheet = ARRAY_APPEND(book->sheets, book->sheet_count);

		sheet->region = region;
		sheet->number = i + 1;
		sheet->group = context->sets[i].name;
		fill_sheet(context, &context->sets[i], columns, sheet);
	}
	for (size_t i = 0; i < columns->count; i++)
		free(columns->items[i].translated.rows);
	free(columns->items);
}

static struct perfctr_column *column_of(struct columns *columns, unsigned cpu)
{
	struct perfctr_column *column;

	for (size_t i = 0; i < columns->count; i++)
		if (columns->items[i].cpu == cpu)
			return &columns->items[i];
	column = ARRAY_APPEND(columns->items, columns->count);
	column->cpu = cpu;
	return column;
}

static struct columns measured_cpus(const struct perfctr_context *context)
{
	struct columns columns = { 0 };

	for (size_t i = 0; i < context->cpus->count; i++)
		column_of(&columns, context->cpus->ids[i]);
	return columns;
}

static void drop_idle_columns(struct columns *columns)
{
	size_t kept = 0;

	for (size_t i = 0; i < columns->count; i++)
		if (columns->items[i].calls > 0)
			columns->items[kept++] = columns->items[i];
	columns->count = kept;
}

void perfctr_add_counts(struct perfctr_context *context, const struct pmu_counts *counts)
{
	struct columns columns = measured_cpus(context);

	for (size_t i = 0; i < columns.count; i++) {
		columns.items[i].seconds = counts->seconds;
		columns.items[i].counts = *counts;
		columns.items[i].counts.owner = (int)columns.items[i].cpu;
	}
	add_sheets(context, NULL, &columns);
}

/* `sum` is followed by the parts of `cpu_count` CPUs. */
static void add_region(struct perfctr_context *context, struct pmu_run *run,
		       const struct markers_region *sum, size_t cpu_count)
{
	struct columns columns = measured_cpus(context);
	struct cpu_list cpus = { 0 };

	for (const struct markers_region *part = sum + 1; part <= sum + cpu_count; part++) {
		struct perfctr_column *column = column_of(&columns, part->cpu);

		column->calls = (double)part->calls;
		column->seconds = part->seconds;
		column->counts = pmu_counts_of(run->plan, &run->region_layout, part->counters,
					       part->thread_seconds);
	}
	drop_idle_columns(&columns);
	for (struct perfctr_column *column = columns.items; column < columns.items + columns.count;
	     column++) {
		*ARRAY_APPEND(cpus.ids, cpus.count) = column->cpu;
		column->counts.owner = (int)column->cpu;
		if (column->seconds < column->counts.seconds)
			column->counts.unrepeated_share = column->seconds / column->counts.seconds;
	}
	pmu_layout_set_owners(&run->region_layout, run->plan->machine, &cpus);
	free(cpus.ids);
	add_sheets(context, sum->name, &columns);
}

void perfctr_add_regions(struct perfctr_context *context, struct pmu_run *run)
{
	const struct markers_region *regions = run->regions.regions;

	for (size_t first = 0, end; first < run->regions.region_count; first = end) {
		for (end = first + 1; end < run->regions.region_count && regions[end].pid;)
			end++;
		if (regions[first].calls)
			add_region(context, run, &regions[first], end - first - 1);
	}
}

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
	struct columns columns = measured_cpus(context);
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
	add_sheets(context, NULL, &columns);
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
	struct columns columns = measured_cpus(context);
	const struct row_list list = table_rows_with(metrics, "region", region);

	for (size_t i = 0; i < list.count; i++) {
		const struct row *row = list.rows[i];
		const struct metrics_scope part = { region, row_int(row, "pid"),
						    row_int(row, "thread") };
		struct perfctr_column *column;

		if (!text_equal(row_text(row, "metric"), "cpu"))
			continue;
		column = column_of(&columns, row_int(row, "value"));
		pmu_translated_select(&column->translated, metrics, &part);
		column->calls = value_among(&column->translated, "calls");
		column->seconds = value_among(&column->translated, "translated_seconds");
		if (column->calls == 0)
			free(column->translated.rows);
	}
	drop_idle_columns(&columns);
	add_sheets(context, region, &columns);
}

void perfctr_add_translated_regions(struct perfctr_context *context, const struct table *metrics)
{
	for (size_t i = 0; i < metrics->row_count; i++) {
		const struct row *row = metrics->rows[i];

		if (metrics_is_sum(row, "calls") && row_int(row, "value") > 0)
			add_translated_region(context, metrics, row_text(row, "region"));
	}
}

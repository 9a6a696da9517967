/* Evaluates the events and metrics of each set for each column. */
#include "cli/compat/perfctr/columns.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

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
		       const struct perfctr_columns *columns, struct perfctr_sheet *sheet)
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

void perfctr_columns_add_sheets(struct perfctr_context *context, const char *region,
				struct perfctr_columns *columns)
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

struct perfctr_column *perfctr_columns_find(struct perfctr_columns *columns, unsigned cpu)
{
	struct perfctr_column *column;

	for (size_t i = 0; i < columns->count; i++)
		if (columns->items[i].cpu == cpu)
			return &columns->items[i];
	column = ARRAY_APPEND(columns->items, columns->count);
	column->cpu = cpu;
	return column;
}

struct perfctr_columns perfctr_columns_of_cpus(const struct perfctr_context *context)
{
	struct perfctr_columns columns = { 0 };

	for (size_t i = 0; i < context->cpus->count; i++)
		perfctr_columns_find(&columns, context->cpus->ids[i]);
	return columns;
}

void perfctr_columns_drop_idle(struct perfctr_columns *columns)
{
	size_t kept = 0;

	for (size_t i = 0; i < columns->count; i++)
		if (columns->items[i].calls > 0)
			columns->items[kept++] = columns->items[i];
	columns->count = kept;
}

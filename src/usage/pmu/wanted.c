#include "usage/pmu/wanted.h"

#include <errno.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "usage/pmu/translated.h"

bool pmu_wanted_has(const struct pmu_wanted *wanted, const char *name)
{
	for (size_t i = 0; i < wanted->metrics.count; i++)
		if (text_equal(wanted->metrics.items[i]->is.name, name))
			return true;
	for (size_t i = 0; i < wanted->event_count; i++)
		if (text_equal(wanted->events[i]->name, name))
			return true;
	return false;
}

static bool is_taken(const struct pmu_wanted *wanted, const char *name)
{
	return pmu_list_has("seconds,thread_seconds,calls,threads,cpu", name) ||
	       pmu_wanted_has(wanted, name);
}

static void name_uniquely(const struct pmu_wanted *wanted, struct pmu_quantity *event)
{
	char *given = text_copy(event->name);

	for (int number = 2; is_taken(wanted, event->name); number++) {
		free(event->name);
		event->name = text_format("%s #%d", given, number);
	}
	free(given);
}

int pmu_wanted_add_events(struct pmu_wanted *wanted, struct pmu_plan *plan, const char *list,
			  struct error *err)
{
	struct pmu_event_text *texts = NULL;
	size_t count = 0;
	int rc = pmu_event_split(plan->machine, list, &texts, &count, err);

	for (size_t i = 0; rc == 0 && i < count; i++) {
		bool joins = i && texts[i].braces && texts[i].braces == texts[i - 1].braces;
		struct pmu_quantity *event = NULL;

		rc = pmu_plan_use_event(plan, texts[i].text, joins, &event, err);
		if (rc == -ENXIO) {
			event->problem = text_copy(err->message);
			rc = 0;
		}
		/* LIKWID's MERGE is no event of its own. */
		if (rc < 0 || (!event->term_count && !event->problem && !event->time))
			continue;
		name_uniquely(wanted, event);
		*ARRAY_APPEND(wanted->events, wanted->event_count) = event;
	}
	free(texts);
	return rc;
}

void pmu_wanted_release(struct pmu_wanted *wanted)
{
	free(wanted->metrics.items);
	free(wanted->events);
}

struct pmu_figure *pmu_wanted_figures(const struct pmu_wanted *wanted,
				      const struct pmu_supplier *supplier,
				      const struct pmu_counts *counts, size_t *count)
{
	struct pmu_figure *figures =
		memory_alloc(wanted->metrics.count + wanted->event_count, sizeof(*figures));

	*count = 0;
	for (size_t i = 0; i < wanted->metrics.count; i++)
		figures[(*count)++] = (struct pmu_figure){
			.is = wanted->metrics.items[i]->is,
			.value = pmu_metric_evaluate(wanted->metrics.items[i], supplier),
		};
	for (size_t i = 0; counts && i < wanted->event_count; i++)
		figures[(*count)++] = (struct pmu_figure){
			.is = { wanted->events[i]->name, wanted->events[i]->unit, BETTER_NEITHER },
			.value = pmu_counts_quantity(counts, wanted->events[i]),
			.is_event = true,
		};
	return figures;
}

struct pmu_figure *pmu_wanted_evaluate(const struct pmu_wanted *wanted, struct pmu_counts *counts,
				       size_t *count)
{
	const struct pmu_supplier supplier = pmu_counts_supplier(counts);

	return pmu_wanted_figures(wanted, &supplier, counts, count);
}

struct placed_plan {
	struct pmu_plan *plan;
	const struct cpu_list *cpus;
};

/* As the plan's outlook, but an event that some of the cores lack is as good as none. */
static bool foresee_on_cpus(void *context, const struct pmu_metric *metric, struct pmu_value *value)
{
	const struct placed_plan *placed = context;
	const struct pmu_quantity *quantity = pmu_plan_look_up(placed->plan, metric->is.name);
	bool is_supplied = pmu_plan_outlook(placed->plan).supply(placed->plan, metric, value);
	bool is_blind = quantity && quantity->blind_cores && !placed->cpus;

	for (size_t i = 0;
	     quantity && quantity->blind_cores && placed->cpus && i < placed->cpus->count; i++)
		is_blind |= pmu_covers_cpu(quantity->blind_cores, placed->cpus->ids[i]);
	if (is_blind)
		*value = pmu_value_missing("some cores have no event for it");
	return is_supplied;
}

static bool gives(const struct pmu_supplier *engine, const struct pmu_group *group)
{
	struct pmu_group given = pmu_group_settle(group, engine);

	return !pmu_group_obstacle(&given, engine);
}

int pmu_translator_advantage(struct pmu_plan *plan, const struct pmu_group *group,
			     const struct cpu_list *cpus)
{
	struct placed_plan placed = { plan, cpus };
	const struct pmu_supplier counters = { foresee_on_cpus, &placed, plan->lacks };

	return gives(&pmu_translator_outlook, group) - gives(&counters, group);
}

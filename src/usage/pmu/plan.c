#include "usage/pmu/plan.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "usage/pmu/modifiers.h"
#include "usage/pmu/names.h"
#include "usage/pmu/schedule.h"

#define TOPDOWN_CODE_MASK 0xffffU
#define TOPDOWN_SLOTS 0x0400
#define TOPDOWN_FIRST_METRIC 0x8000
#define TOPDOWN_METRIC_BITS 0x0700U

void pmu_plan_init(struct pmu_plan *plan, const struct pmu_machine *machine, bool whole_cpus)
{
	*plan = (struct pmu_plan){
		.machine = machine,
		.whole_cpus = whole_cpus,
		.lacks = text_format("no event counts it on %s", machine->cpu.name),
	};
}

void pmu_plan_release(struct pmu_plan *plan)
{
	for (size_t i = 0; i < plan->quantity_count; i++) {
		free(plan->quantities[i]->name);
		free(plan->quantities[i]->terms);
		free(plan->quantities[i]->problem);
		free(plan->quantities[i]);
	}
	for (size_t i = 0; i < plan->slot_count; i++) {
		free(plan->slots[i]->problem);
		free(plan->slots[i]);
	}
	for (size_t i = 0; i < plan->bundle_count; i++)
		free(plan->bundles[i].slots);
	for (size_t i = 0; i < plan->batch_count; i++) {
		free(plan->batches[i]->slots);
		free(plan->batches[i]);
	}
	free(plan->quantities);
	free(plan->slots);
	free(plan->bundles);
	free(plan->batches);
	free(plan->lacks);
	*plan = (struct pmu_plan){ 0 };
}

static struct pmu_slot *slot_for(struct pmu_plan *plan, const struct pmu_event *event);

/* Intel's top-down metrics count only in a group that `slots` leads: see intel_pmu_hw_config() in
 * Linux 6.12's arch/x86/events/intel/core.c. NULL for any other event. */
static struct pmu_slot *leader_for(struct pmu_plan *plan, const struct pmu_event *event)
{
	uint64_t code = event->config[0] & TOPDOWN_CODE_MASK;
	bool is_metric = event->pmu->kind == PMU_CORE && event->type == event->pmu->type &&
			 (code & ~TOPDOWN_METRIC_BITS) == TOPDOWN_FIRST_METRIC;
	char *slots = is_metric ? pmu_read(plan->machine, event->pmu, PMU_ALIASES, "slots") : NULL;
	struct pmu_event leader = *event;

	if (!slots)
		return NULL;
	free(slots);
	memset(leader.config, 0, sizeof(leader.config));
	leader.config[0] = TOPDOWN_SLOTS;
	snprintf(leader.name, sizeof(leader.name), "slots");
	snprintf(leader.spelling, sizeof(leader.spelling), "%s/slots/", event->pmu->name);
	return slot_for(plan, &leader);
}

static struct pmu_slot *slot_for(struct pmu_plan *plan, const struct pmu_event *event)
{
	struct pmu_slot *slot;

	for (size_t i = 0; i < plan->slot_count; i++) {
		slot = plan->slots[i];
		if (pmu_event_same_code(&slot->event, event) && slot->asked_modes == event->modes &&
		    pmu_modifiers_agree(&slot->event, event))
			return slot;
	}
	slot = memory_alloc(1, sizeof(*slot));
	slot->event = *event;
	slot->asked_modes = event->modes;
	slot->leader = leader_for(plan, event);
	pmu_schedule_try_slot(plan, slot);
	*ARRAY_APPEND(plan->slots, plan->slot_count) = slot;
	return slot;
}

static struct pmu_quantity *add_quantity(struct pmu_plan *plan, const char *name)
{
	struct pmu_quantity *quantity = memory_alloc(1, sizeof(*quantity));

	quantity->name = text_copy(name);
	*ARRAY_APPEND(plan->quantities, plan->quantity_count) = quantity;
	return quantity;
}

static void set_problem(struct pmu_quantity *quantity, const char *problem)
{
	if (!quantity->problem)
		quantity->problem = text_copy(problem);
}

static void add_term(struct pmu_plan *plan, struct pmu_quantity *quantity,
		     const struct pmu_event *event, double weight, int channel)
{
	struct pmu_slot *slot = slot_for(plan, event);

	*ARRAY_APPEND(quantity->terms, quantity->term_count) =
		(struct pmu_term){ slot, weight, channel };
	set_problem(quantity, slot->problem);
}

static void add_named_terms(struct pmu_plan *plan, struct pmu_quantity *quantity, const char *name,
			    const char *weight, bool in_series)
{
	struct pmu_events events = { 0 };
	double factor = 1;
	struct error err;

	if (pmu_event_parse(plan->machine, name, &events, &err) < 0) {
		error_format(&err, "this machine lacks the event %s", name);
		set_problem(quantity, err.message);
	}
	quantity->is_per_tsc |= text_equal(weight, "1/tsc");
	if (text_parse_real(weight, &factor) < 0)
		factor = 1;
	for (struct pmu_event *event = events.items; event < events.items + events.count; event++) {
		if (event->pmu->kind == PMU_CORE && !event->modes)
			event->modes = PMU_MODE_USER;
		if (plan->whole_cpus && event->unit == UNIT_SECONDS)
			set_problem(quantity,
				    "on whole CPUs the kernel's clock counts idle time too");
		add_term(plan, quantity, event, text_equal(weight, "scale") ? event->scale : factor,
			 pmu_trailing_number(in_series ? name : event->pmu->name));
	}
	free(events.items);
}

static void add_row(struct pmu_plan *plan, struct pmu_quantity *quantity, size_t row)
{
	const struct tsv *table = pmu_table(PMU_TABLE_TERMS);
	const char *weight = tsv_text(table, row, "weight");
	const char *event = tsv_text(table, row, "event");
	bool is_series = strpbrk(event, "*?[");
	struct pmu_name name;
	size_t cursor = 0;

	if (*tsv_text(table, row, "note"))
		quantity->note = tsv_text(table, row, "note");
	if (*event && !is_series)
		add_named_terms(plan, quantity, event, weight, false);
	while (is_series && pmu_name_next(&plan->machine->cpu, &cursor, &name))
		if (fnmatch(event, name.name, 0) == 0)
			add_named_terms(plan, quantity, name.name, weight, true);
}

static bool has_term_on(const struct pmu_quantity *quantity, const struct pmu *pmu)
{
	for (size_t i = 0; i < quantity->term_count; i++)
		if (quantity->terms[i].slot->event.pmu == pmu)
			return true;
	return false;
}

static const struct pmu *find_blind_cores(const struct pmu_plan *plan,
					  const struct pmu_quantity *quantity)
{
	const struct pmu *pmu;
	size_t cursor = 0;

	if (!quantity->term_count || quantity->terms[0].slot->event.pmu->kind != PMU_CORE)
		return NULL;
	while ((pmu = pmu_machine_next(plan->machine, "cpu", &cursor)))
		if (!has_term_on(quantity, pmu))
			return pmu;
	return NULL;
}

/* NULL if the table has no such rows. */
static struct pmu_quantity *build(struct pmu_plan *plan, const char *metric, bool from_fallback)
{
	const struct tsv *table = pmu_table(PMU_TABLE_TERMS);
	struct pmu_quantity *quantity = NULL;

	for (size_t row = 0; row < table->row_count; row++) {
		if (!text_equal(tsv_text(table, row, "metric"), metric) ||
		    !pmu_row_applies(table, row, &plan->machine->cpu) ||
		    (*tsv_text(table, row, "fallback") != '\0') != from_fallback)
			continue;
		quantity = quantity ?: add_quantity(plan, metric);
		add_row(plan, quantity, row);
	}
	if (quantity)
		quantity->blind_cores = find_blind_cores(plan, quantity);
	return quantity;
}

static bool has_its_pmu(const struct pmu_quantity *quantity)
{
	return quantity->term_count && quantity->terms[0].slot->event.pmu->present;
}

const struct pmu_quantity *pmu_plan_quantity(const struct pmu_plan *plan, const char *metric)
{
	const struct pmu_quantity *found = NULL;

	/* A fallback comes second, and is taken only where its own PMU is there. */
	for (size_t i = 0; i < plan->quantity_count; i++) {
		const struct pmu_quantity *quantity = plan->quantities[i];

		if (!quantity->is_event && text_equal(quantity->name, metric) &&
		    (!found || has_its_pmu(quantity)))
			found = quantity;
	}
	return found;
}

const struct pmu_quantity *pmu_plan_look_up(struct pmu_plan *plan, const char *metric)
{
	if (!pmu_plan_quantity(plan, metric)) {
		const struct pmu_quantity *quantity = build(plan, metric, false);

		/* A machine without a core PMU has no other to fall back on. */
		if (quantity && !has_its_pmu(quantity) &&
		    pmu_machine_find(plan->machine, "cpu")->present)
			build(plan, metric, true);
	}
	return pmu_plan_quantity(plan, metric);
}

static bool foresee(void *context, const struct pmu_metric *metric, struct pmu_value *value)
{
	const struct pmu_quantity *quantity = pmu_plan_look_up(context, metric->is.name);

	value->value = 1;
	if (quantity && quantity->problem)
		*value = pmu_value_missing(quantity->problem);
	return quantity || text_equal(metric->is.name, "seconds");
}

struct pmu_supplier pmu_plan_outlook(struct pmu_plan *plan)
{
	return (struct pmu_supplier){ foresee, plan, plan->lacks };
}

static bool has_events(void *context, const struct pmu_metric *metric, struct pmu_value *value)
{
	value->value = 1;
	return pmu_plan_look_up(context, metric->is.name) || text_equal(metric->is.name, "seconds");
}

struct pmu_supplier pmu_plan_principle(struct pmu_plan *plan)
{
	return (struct pmu_supplier){ has_events, plan, plan->lacks };
}

/* Adds its slots to the last bundle. */
static void use(struct pmu_plan *plan, const struct pmu_quantity *quantity)
{
	struct pmu_bundle *bundle = &plan->bundles[plan->bundle_count - 1];

	for (size_t i = 0; i < quantity->term_count; i++) {
		quantity->terms[i].slot->is_used = true;
		if (quantity->terms[i].slot->leader)
			quantity->terms[i].slot->leader->is_used = true;
		*ARRAY_APPEND(bundle->slots, bundle->slot_count) = quantity->terms[i].slot;
	}
}

static bool use_operand(void *context, const struct pmu_metric *metric, struct pmu_value *value)
{
	const struct pmu_quantity *quantity = pmu_plan_quantity(context, metric->is.name);

	if (quantity)
		use(context, quantity);
	return foresee(context, metric, value);
}

void pmu_plan_use_metric(struct pmu_plan *plan, const struct pmu_metric *metric)
{
	struct pmu_supplier supplier = pmu_plan_outlook(plan);

	if (pmu_metric_evaluate(metric, &supplier).missing)
		return;
	ARRAY_APPEND(plan->bundles, plan->bundle_count)->tie =
		pmu_metric_is_ratio(metric) ? PMU_TIE_RATIO : PMU_TIE_SUM;
	supplier.supply = use_operand;
	pmu_metric_evaluate(metric, &supplier);
}

int pmu_plan_use_event(struct pmu_plan *plan, const char *text, bool joins_previous,
		       struct pmu_quantity **quantity, struct error *err)
{
	struct pmu_events events = { 0 };
	int rc = pmu_event_parse(plan->machine, text, &events, err);
	struct pmu_quantity *added;

	if (rc == -EINVAL)
		return rc;
	*quantity = added = add_quantity(plan, events.count ? events.items[0].name : text);
	added->is_event = true;
	added->unit = events.count ? events.items[0].unit : UNIT_COUNT;
	if (rc == -ENOTSUP)
		set_problem(added, err->message);
	added->time = events.count ? events.items[0].time : PMU_NO_TIME;
	for (size_t i = 0; i < events.count && !added->time; i++)
		add_term(plan, added, &events.items[i], events.items[i].scale,
			 pmu_trailing_number(events.items[i].pmu->name));
	free(events.items);
	if (joins_previous)
		plan->bundles[plan->bundle_count - 1].tie = PMU_TIE_BRACES;
	else
		ARRAY_APPEND(plan->bundles, plan->bundle_count)->tie = PMU_TIE_SUM;
	if (!added->problem)
		use(plan, added);
	return rc == -ENOTSUP ? 0 : rc;
}

#include "cli/compat/perfctr/set.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "cli/compat/perfctr/group_file.h"
#include "cli/terminal.h"
#include "platform/host/sysfs.h"
#include "usage/pmu/likwid_event.h"
#include "usage/pmu/wanted.h"

#define LEADING_METRICS "seconds clock_seconds clock_hertz cycles_per_instruction"

char **perfctr_group_folders(const struct pmu_cpu *cpu)
{
	char *names = text_copy(cpu->likwid);
	const char *home = getenv("HOME");
	char **folders = NULL;
	size_t count = 0;

	for (char *rest = names; home && rest;)
		*ARRAY_APPEND(folders, count) =
			text_format("%s/.likwid/groups/%s", home, strsep(&rest, ","));
	*ARRAY_APPEND(folders, count) = NULL;
	free(names);
	return folders;
}

bool perfctr_is_group_file(const char *name)
{
	const char *dot = strrchr(name, '.');

	return dot && strcasecmp(dot, ".txt") == 0;
}

static char *find_group_file(const struct pmu_cpu *cpu, const char *name)
{
	char **folders = perfctr_group_folders(cpu);
	char *path = perfctr_is_group_file(name) ? text_copy(name) : NULL;

	for (char **folder = folders; *folder && !path; folder++) {
		char **files = sysfs_list(sysfs_root(), "%s", *folder);

		for (char **file = files; *file && !path; file++)
			if (text_starts_with(*file, name) &&
			    strcasecmp(*file + strlen(name), ".txt") == 0)
				path = text_format("%s/%s", *folder, *file);
		sysfs_list_free(files);
	}
	sysfs_list_free(folders);
	return path;
}

static struct perfctr_event *add_row(struct perfctr_set *set, char *name, char *counter)
{
	struct perfctr_event *row = ARRAY_APPEND(set->events, set->event_count);

	*row = (struct perfctr_event){ .name = name, .counter = counter, .divisor = 1 };
	return row;
}

int perfctr_set_add_event(struct perfctr_set *set, struct pmu_plan *plan, const char *event,
			  const char *counter, struct error *err)
{
	size_t length = strcspn(event, ":");
	char *text = counter ?
			     text_format("%.*s:%s%s", (int)length, event, counter, event + length) :
			     text_copy(event);
	bool has_counter = text[length] && pmu_likwid_has_counter(text + length + 1);
	struct pmu_quantity *quantity = NULL;
	struct perfctr_event *row;
	int rc = pmu_plan_use_event(plan, text, false, &quantity, err);

	/* A group lists every channel that the CPU could have; one that it lacks moves nothing. */
	if (rc == 0 || rc == -ENXIO) {
		row = has_counter ?
			      add_row(set, strndup(text, length), text_copy(text + length + 1)) :
			      add_row(set, text_copy(text),
				      text_format("EVT%zu", set->event_count));
		row->quantity = quantity;
		/* LIKWID's formulas turn lines into bytes themselves. */
		for (size_t i = 0; quantity->unit == UNIT_BYTES && i < quantity->term_count; i++)
			quantity->terms[i].weight = 1;
		if (quantity->term_count)
			row->stand_in = pmu_translator_stand_in(
				plan->machine, &quantity->terms[0].slot->event, &row->divisor);
		rc = 0;
	}
	free(text);
	return rc;
}

int perfctr_set_find_name(const struct perfctr_set *set, const char *name)
{
	static const char *const variables[] = { [PERFCTR_TIME] = "time",
						 [PERFCTR_INVERSE_CLOCK] = "inverseClock",
						 [PERFCTR_SOCKETS] = "num_sockets",
						 [PERFCTR_NODES] = "num_numadomains" };

	for (size_t i = 0; i < set->event_count; i++)
		if (strcspn(set->events[i].counter, ":") == strlen(name) &&
		    strncasecmp(set->events[i].counter, name, strlen(name)) == 0)
			return (int)i;
	for (size_t i = 0; i < ARRAY_LENGTH(variables); i++)
		if (strcasecmp(variables[i], name) == 0)
			return (int)(set->event_count + i);
	return -1;
}

static int open_event_list(struct perfctr_set *set, struct pmu_plan *plan, const char *list,
			   struct error *err)
{
	struct pmu_event_text *texts = NULL;
	size_t count = 0;
	int rc = pmu_event_split(plan->machine, list, &texts, &count, err);

	set->name = text_copy("Custom");
	for (size_t i = 0; rc == 0 && i < count; i++)
		rc = perfctr_set_add_event(set, plan, texts[i].text, NULL, err);
	free(texts);
	return rc;
}

int perfctr_set_open(struct perfctr_set *set, struct pmu_plan *plan, const char *text,
		     struct error *err)
{
	char *path = find_group_file(&plan->machine->cpu, text);
	struct error as_group;
	int rc;

	*set = (struct perfctr_set){ 0 };
	if (path) {
		rc = perfctr_read_group_file(set, plan, path, err);
		free(path);
		return rc;
	}
	set->is_ours = pmu_group_find(text, &set->group, &as_group) == 0;
	if (set->is_ours) {
		set->name = text_copy(set->group.name);
		return 0;
	}
	rc = open_event_list(set, plan, text, err);
	if (rc < 0 && !strpbrk(text, ":,/"))
		*err = as_group;
	return rc;
}

void perfctr_set_release(struct perfctr_set *set)
{
	for (size_t i = 0; i < set->event_count; i++) {
		free(set->events[i].name);
		free(set->events[i].counter);
	}
	for (size_t i = 0; i < set->metric_count; i++) {
		free(set->metrics[i].label);
		if (set->metrics[i].formula)
			expression_free(set->metrics[i].formula);
	}
	free(set->events);
	free(set->metrics);
	free(set->name);
	free(set->summary);
	free(set->description);
}

static size_t count_available(const struct perfctr_set *set, bool is_translated)
{
	size_t count = 0;

	for (const struct perfctr_event *row = set->events; row < set->events + set->event_count;
	     row++)
		count += is_translated ? row->stand_in != NULL :
					 (row->quantity->term_count || row->quantity->time) &&
						 !row->quantity->problem;
	return count;
}

int perfctr_set_advantage(const struct perfctr_set *set, struct pmu_plan *plan,
			  const struct cpu_list *cpus)
{
	if (set->is_ours)
		return pmu_translator_advantage(plan, &set->group, cpus);
	return (count_available(set, true) > count_available(set, false)) -
	       (count_available(set, true) < count_available(set, false));
}

struct filling {
	struct perfctr_set *set;
	struct pmu_plan *plan;
	struct pmu_supplier engine;
	bool is_translated;
};

/* The kernel picks the real counter; this only gives the row a name in LIKWID's manner. */
static char *name_counter(const struct perfctr_set *set, const char *prefix)
{
	size_t number = 0;

	for (size_t i = 0; i < set->event_count; i++)
		number += text_starts_with(set->events[i].counter, prefix);
	return text_format("%s%zu", prefix, number);
}

static void add_slot(struct filling *filling, const struct pmu_slot *slot)
{
	struct perfctr_set *set = filling->set;
	const struct pmu_machine *machine = filling->plan->machine;
	bool is_fixed;
	char *prefix;
	char *name;

	for (size_t i = 0; i < set->event_count; i++)
		if (set->events[i].slot == slot)
			return;
	name = pmu_likwid_name(machine, &slot->event);
	prefix = pmu_likwid_counter(machine, slot->event.pmu, name, &is_fixed);
	add_row(set, name, is_fixed ? text_copy(prefix) : name_counter(set, prefix))->slot = slot;
	free(prefix);
}

static void add_translated(struct perfctr_set *set, const struct pmu_metric *metric)
{
	char *name;

	for (size_t i = 0; i < set->event_count; i++)
		if (set->events[i].stand_in == metric)
			return;
	name = text_copy(metric->is.name);
	for (char *letter = name; *letter; letter++)
		*letter = (char)toupper((unsigned char)*letter);
	add_row(set, name,
		name_counter(set, text_equal(metric->translator, "count") ? "EXACT" : "MODEL"))
		->stand_in = metric;
}

static bool add_operand(void *context, const struct pmu_metric *metric, struct pmu_value *value)
{
	struct filling *filling = context;
	const struct pmu_quantity *quantity = pmu_plan_quantity(filling->plan, metric->is.name);
	bool is_supplied = filling->engine.supply(filling->engine.context, metric, value);

	if (filling->is_translated && is_supplied && !text_equal(metric->is.name, "seconds"))
		add_translated(filling->set, metric);
	for (size_t i = 0; !filling->is_translated && quantity && i < quantity->term_count; i++)
		add_slot(filling, quantity->terms[i].slot);
	return is_supplied;
}

/* Those of the cores first. */
static int compare_counters(const void *a, const void *b)
{
	const struct perfctr_event *left = a;
	const struct perfctr_event *right = b;

	return (left->slot->event.pmu->kind == PMU_SHARED) - (right->slot->event.pmu->kind == PMU_SHARED) ?:
		       strverscmp(left->counter, right->counter);
}

static const char *fill_group(struct filling *filling)
{
	struct perfctr_set *set = filling->set;
	struct pmu_group group = pmu_group_settle(&set->group, &filling->engine);
	const struct pmu_supplier collector = { add_operand, filling, filling->engine.lacks };
	struct pmu_metrics metrics = { 0 };

	if (group.name != set->group.name)
		terminal_say("%s has no channels to count here, so the whole of %s is given",
			     set->group.name, group.name);
	if (filling->is_translated)
		add_translated(set, pmu_metric_find("instructions"));
	pmu_metrics_add(&metrics, LEADING_METRICS, &filling->engine, true);
	pmu_metrics_add(&metrics, group.likwid, &filling->engine, true);
	for (size_t i = 0; i < metrics.count; i++) {
		const struct pmu_metric *metric = metrics.items[i];

		*ARRAY_APPEND(set->metrics, set->metric_count) = (struct perfctr_metric){
			.label = text_copy(pmu_group_likwid_label(&group, metric)), .ours = metric
		};
		if (pmu_metric_evaluate(metric, &filling->engine).missing)
			continue;
		pmu_metric_evaluate(metric, &collector);
		if (!filling->is_translated)
			pmu_plan_use_metric(filling->plan, metric);
	}
	if (set->event_count && !filling->is_translated)
		qsort(set->events, set->event_count, sizeof(*set->events), compare_counters);
	free(metrics.items);
	return pmu_group_obstacle(&group, &filling->engine);
}

const char *perfctr_set_fill(struct perfctr_set *set, struct pmu_plan *plan, bool is_translated)
{
	struct filling filling = { set, plan,
				   is_translated ? pmu_translator_outlook : pmu_plan_outlook(plan),
				   is_translated };

	if (set->is_ours)
		return fill_group(&filling);
	if (count_available(set, is_translated))
		return NULL;
	for (size_t i = 0; i < set->event_count && !is_translated; i++)
		if (set->events[i].quantity->problem)
			return set->events[i].quantity->problem;
	return is_translated ? pmu_translator_outlook.lacks : "it names no event of this machine";
}

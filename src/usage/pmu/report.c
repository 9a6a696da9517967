#include "usage/pmu/report.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "usage/pmu/inspect.h"
#include "usage/pmu/modifiers.h"

/* Starting and ending a process take CPU time that no counter follows. */
#define FOLLOWED_SHARE 0.5
#define UNFOLLOWED_SECONDS 0.02

static const struct column counter_columns[] = {
	{ .name = "region", .role = COLUMN_KEY, .type = TYPE_TEXT },
	{ .name = "event",
	  .role = COLUMN_KEY,
	  .type = TYPE_TEXT,
	  .help = "As perf stat -e takes it" },
	{ .name = "name", .role = COLUMN_LABEL, .type = TYPE_TEXT },
	{ .name = "count", .role = COLUMN_VALUE, .type = TYPE_INT, .unit = UNIT_COUNT },
	{ .name = "running_share",
	  .heading = "counted",
	  .role = COLUMN_VALUE,
	  .type = TYPE_REAL,
	  .unit = UNIT_SHARE,
	  .help = "The share of the time in which it had a counter; the count is scaled to all" },
};

static const struct column channel_columns[] = {
	{ .name = "region", .role = COLUMN_KEY, .type = TYPE_TEXT },
	{ .name = "socket", .role = COLUMN_KEY, .type = TYPE_INT },
	{ .name = "channel", .role = COLUMN_KEY, .type = TYPE_INT },
	{ .name = "dram_bytes", .role = COLUMN_VALUE, .type = TYPE_INT, .unit = UNIT_BYTES },
	{ .name = "dram_read_bytes", .role = COLUMN_VALUE, .type = TYPE_INT, .unit = UNIT_BYTES },
	{ .name = "dram_write_bytes", .role = COLUMN_VALUE, .type = TYPE_INT, .unit = UNIT_BYTES },
};

static const struct column cpu_columns[] = {
	{ .name = "cpu", .role = COLUMN_KEY, .type = TYPE_INT },
	{ .name = "metric", .role = COLUMN_KEY, .type = TYPE_TEXT },
	{ .name = "value", .role = COLUMN_VALUE, .type = TYPE_ANY, .unit = UNIT_OF_ROW },
	{ .name = "unit", .role = COLUMN_LABEL, .type = TYPE_TEXT, .detail = true },
};

/* Returns whether any was multiplexed. */
static bool add_metrics(const struct pmu_wanted *wanted, struct pmu_counts *counts,
			const struct metrics_scope *scope, bool only_counted,
			struct document *document)
{
	struct table *table = metrics_table(document);
	bool is_multiplexed = false;
	size_t count;
	struct pmu_figure *figures = pmu_wanted_evaluate(wanted, counts, &count);

	for (const struct pmu_figure *figure = figures; figure < figures + count; figure++) {
		if ((only_counted && figure->value.missing) ||
		    (scope->thread && figure->value.is_shared))
			continue;
		pmu_value_store(&figure->value, figure->is.unit,
				metrics_add(table, scope, &figure->is, figure->value.source),
				"value");
		is_multiplexed |= figure->value.missed_share > 0;
	}
	free(figures);
	return is_multiplexed;
}

static bool is_listed_before(const struct pmu_plan *plan, size_t index)
{
	const struct pmu_event *event = &plan->slots[index]->event;

	for (size_t i = 0; i < index; i++) {
		const struct pmu_event *other = &plan->slots[i]->event;

		if (plan->slots[i]->is_used && other->modes == event->modes &&
		    pmu_modifiers_agree(other, event) && pmu_event_same_code(other, event))
			return true;
	}
	return false;
}

static void add_counters(const struct pmu_counts *counts, const char *region,
			 struct document *document)
{
	struct table *table = document_add_table(document, "counters", "Counters", counter_columns,
						 ARRAY_LENGTH(counter_columns));

	table->detail = true;
	for (size_t i = 0; i < counts->plan->slot_count; i++) {
		const struct pmu_slot *slot = counts->plan->slots[i];
		struct pmu_value value;
		struct row *row;
		char *argument;

		if (!slot->is_used || is_listed_before(counts->plan, i))
			continue;
		value = pmu_counts_slot(counts, slot);
		argument = pmu_event_perf_argument(&slot->event);
		row = table_add_row(table);
		row_set_text(row, "region", region);
		row_set_text(row, "event", argument);
		row_set_text(row, "name", slot->event.name);
		row_set_source(row, value.source);
		if (value.missing) {
			row_set_missing(row, "count", "%s", value.missing);
		} else {
			row_set_int(row, "count", (int64_t)(value.value + 0.5));
			row_set_real(row, "running_share", 1 - value.missed_share);
		}
		free(argument);
	}
}

static void add_channel(struct pmu_counts counts, const char *region, const char *total,
			struct table *table)
{
	const struct pmu_supplier supplier = pmu_counts_supplier(&counts);
	struct row *row;

	for (size_t i = table->row_count; i--;) {
		row = table->rows[i];
		if (!text_equal(row_text(row, "region"), region))
			break;
		if (row_int(row, "socket") == (counts.socket < 0 ? 0 : counts.socket) &&
		    row_int(row, "channel") == (counts.channel < 0 ? 0 : counts.channel))
			return;
	}
	row = table_add_row(table);
	row_set_text(row, "region", region);
	row_set_int(row, "socket", counts.socket < 0 ? 0 : counts.socket);
	row_set_int(row, "channel", counts.channel < 0 ? 0 : counts.channel);
	row_set_source(row, SOURCE_PMU);
	for (size_t i = 0; i < table->column_count; i++) {
		const char *name = table->columns[i].name;
		struct pmu_value value;

		if (table->columns[i].role != COLUMN_VALUE)
			continue;
		value = pmu_metric_evaluate(
			pmu_metric_find(text_equal(name, "dram_bytes") ? total : name), &supplier);
		value.is_shared = false; /* the caption says so */
		value.note = NULL;
		if (!value.has_no_events)
			pmu_value_store(&value, UNIT_BYTES, row, name);
	}
}

static void add_channels_of(const struct pmu_counts *counts, const char *region,
			    const struct pmu_quantity *quantity, struct document *document)
{
	const char *total =
		text_equal(quantity->name, "dram_read_bytes") ? "dram_bytes" : quantity->name;
	struct table *table = document_add_table(document, "channels", "DRAM traffic by channel",
						 channel_columns, ARRAY_LENGTH(channel_columns));

	table_set_caption(table, "Counted at the memory controllers, for all processes together. "
				 "A channel with no memory fitted reads 0.");
	for (size_t i = 0; i < counts->layout->post_count; i++) {
		for (size_t j = 0; j < quantity->term_count; j++) {
			struct pmu_counts part = *counts;

			part.socket = counts->layout->posts[i].socket;
			part.channel = quantity->terms[j].channel;
			if (counts->layout->posts[i].batch == quantity->terms[j].slot->batch)
				add_channel(part, region, total, table);
		}
	}
}

static void add_channels(const struct pmu_counts *counts, const char *region,
			 struct document *document)
{
	static const char *const names[] = { "dram_bytes", "dram_read_bytes",
					     "dram_channels_0_3_bytes", "dram_channels_4_7_bytes" };

	for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
		const struct pmu_quantity *quantity = pmu_plan_quantity(counts->plan, names[i]);
		bool is_counted = quantity && !quantity->problem;

		for (size_t j = 0; is_counted && j < quantity->term_count; j++)
			is_counted = quantity->terms[j].slot->is_used;
		if (is_counted)
			add_channels_of(counts, region, quantity, document);
	}
}

static void add_cpus(const struct pmu_wanted *wanted, struct pmu_counts counts,
		     const struct cpu_list *cpus, bool detail, struct document *document)
{
	struct table *table = document_add_table(document, "cpus", "Each CPU", cpu_columns,
						 ARRAY_LENGTH(cpu_columns));
	size_t count;
	struct pmu_figure *totals = pmu_wanted_evaluate(wanted, &counts, &count);

	table->detail = detail;
	for (size_t i = 0; i < cpus->count; i++) {
		struct pmu_figure *figures;

		counts.owner = (int)cpus->ids[i];
		figures = pmu_wanted_evaluate(wanted, &counts, &count);
		for (const struct pmu_figure *figure = figures; figure < figures + count;
		     figure++) {
			struct row *row;

			if (figure->value.is_shared ||
			    (figure->value.missing && totals[figure - figures].value.missing))
				continue;
			row = table_add_row(table);
			row_set_int(row, "cpu", counts.owner);
			row_set_text(row, "metric", figure->is.name);
			row_set_text(row, "unit", unit_name(figure->is.unit));
			row_set_source(row, figure->value.source);
			pmu_value_store(&figure->value, figure->is.unit, row, "value");
		}
		free(figures);
	}
	free(totals);
}

static bool add_regions(const struct pmu_run *run, const struct pmu_wanted *wanted,
			struct document *document)
{
	bool is_multiplexed = false;

	for (size_t i = 0; i < run->regions.region_count; i++) {
		const struct markers_region *region = &run->regions.regions[i];
		const struct metrics_scope scope = { region->name, region->pid, region->thread };
		struct pmu_counts counts = pmu_run_region(run, region);

		/* A region's sum is followed by its threads; one thread would repeat the sum. */
		if (region->pid && run->regions.regions[i - 1].pid == 0 &&
		    run->regions.regions[i - 1].threads <= 1)
			continue;
		markers_report_region(region, false, document);
		if (!region->calls)
			continue;
		is_multiplexed |= add_metrics(wanted, &counts, &scope, false, document);
		if (region->pid)
			continue;
		add_counters(&counts, region->name, document);
		add_channels(&counts, region->name, document);
	}
	markers_report_findings(&run->regions, document);
	return is_multiplexed;
}

static bool is_split(const struct pmu_bundle *bundle)
{
	for (size_t i = 1; i < bundle->slot_count; i++)
		for (size_t j = 0; j < i; j++)
			if (bundle->slots[i]->event.pmu == bundle->slots[j]->event.pmu &&
			    bundle->slots[i]->batch != bundle->slots[j]->batch)
				return true;
	return false;
}

static void add_warnings(const struct pmu_plan *plan, const struct pmu_wanted *wanted,
			 bool is_multiplexed, struct document *document)
{
	bool braces_are_split = false;

	if (is_multiplexed)
		document_add_remark(
			document, FINDING_NOTE, "multiplexed",
			"The events took turns on the counters. Their counts are scaled "
			"up, which is right for a steady program and an estimate for "
			"one with short phases.");
	if (plan->counter_is_held)
		document_add_remark(
			document, FINDING_NOTE, "counter-held",
			"A counter is in other use, usually by the NMI watchdog, so the "
			"events were split into groups that fit. An administrator can "
			"free it with 'sysctl kernel.nmi_watchdog=0'.");
	for (size_t i = 0; i < plan->bundle_count; i++)
		braces_are_split |=
			plan->bundles[i].tie == PMU_TIE_BRACES && is_split(&plan->bundles[i]);
	if (braces_are_split)
		document_add_remark(document, FINDING_WARNING, "braces-split",
				    "Events in one pair of braces don't fit the counters together, "
				    "and were counted in turns.");
	for (size_t i = 0; i < wanted->event_count; i++) {
		const struct pmu_quantity *event = wanted->events[i];

		if (event->term_count)
			pmu_inspect_warn(plan->machine, &event->terms[0].slot->event, document);
	}
}

static void warn_of_escapes(const struct pmu_run *run, struct document *document)
{
	double used = run->end.user_seconds + run->end.system_seconds;
	double followed = pmu_run_followed_seconds(run);

	if (followed > 0 && followed < FOLLOWED_SHARE * used - UNFOLLOWED_SECONDS)
		document_add_remark(
			document, FINDING_WARNING, "work-not-followed",
			"The counters followed only %.0f%% of the program's CPU time. Linux "
			"takes them away from a setuid program, such as sudo, and its children.",
			100 * followed / used);
}

void pmu_report(const struct pmu_run *run, const struct pmu_run_options *options,
		const struct pmu_wanted *wanted, struct document *document)
{
	static const struct metrics_scope total = { .region = METRICS_TOTAL };
	const struct cpu_list *cpus = options->cpus ?: &run->online;
	struct pmu_counts counts = pmu_run_total(run);
	bool is_multiplexed;

	row_set_real(metrics_add(metrics_table(document), &total, &pmu_metric_find("seconds")->is,
				 SOURCE_TIMED),
		     "value", run->seconds);
	is_multiplexed = add_metrics(wanted, &counts, &total, options->markers, document);
	if (options->markers) {
		is_multiplexed |= add_regions(run, wanted, document);
	} else {
		add_counters(&counts, METRICS_TOTAL, document);
		add_channels(&counts, METRICS_TOTAL, document);
		if (cpus->count > 1)
			add_cpus(wanted, counts, cpus, !options->cpus || cpus->count > 4, document);
	}
	if (!options->pid && !options->duration_seconds)
		warn_of_escapes(run, document);
	add_warnings(run->plan, wanted, is_multiplexed, document);
}

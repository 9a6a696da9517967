/* `events encode` and `events explain`: from a name to its code, and back. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/expression.h"
#include "base/memory.h"
#include "base/text.h"
#include "usage/pmu/inspect.h"
#include "usage/pmu/names.h"

static const struct column columns[] = {
	{ .name = "event", .role = COLUMN_KEY, .type = TYPE_TEXT },
	{ .name = "pmu", .role = COLUMN_KEY, .type = TYPE_TEXT },
	{ .name = "type", .role = COLUMN_VALUE, .type = TYPE_INT },
	{ .name = "config", .role = COLUMN_VALUE, .type = TYPE_TEXT },
	{ .name = "config1", .role = COLUMN_VALUE, .type = TYPE_TEXT },
	{ .name = "config2", .role = COLUMN_VALUE, .type = TYPE_TEXT },
	{ .name = "perf_argument",
	  .heading = "perf stat -e",
	  .role = COLUMN_VALUE,
	  .type = TYPE_TEXT },
};

static bool is_generic(const struct pmu_event *event)
{
	return event->pmu->kind == PMU_SOFTWARE ||
	       (!event->is_raw && !strchr(event->spelling, '='));
}

/* The bits that no field covers, which the kernel clears without a word. */
static uint64_t dropped_bits(const struct pmu_machine *machine, const struct pmu_event *event)
{
	bool is_guessed = !event->pmu->present && text_equal(machine->cpu.id, "generic");
	uint64_t fields =
		is_generic(event) || is_guessed ? 0 : pmu_field_union(machine, event->pmu);

	return fields ? event->config[0] & ~fields : 0;
}

static bool holds(const struct pmu_machine *machine, const struct pmu_event *event,
		  const char *condition)
{
	struct expression *expression;
	struct error ignored;
	int64_t result = 0;
	int64_t *values;

	if (expression_parse(condition, EXPRESSION_INTEGER, &expression, &ignored) < 0)
		abort();
	values = memory_alloc(expression_name_count(expression), sizeof(*values));
	for (size_t i = 0; i < expression_name_count(expression); i++)
		values[i] =
			(int64_t)pmu_event_field(machine, event, expression_name(expression, i));
	expression_integer(expression, values, &result, &ignored);
	expression_free(expression);
	free(values);
	return result;
}

struct named_event {
	struct pmu_name name;
	struct pmu_event event;
};

/* Every name of the CPU's tables, encoded once for each PMU family that it is for. */
static size_t encode_tables(const struct pmu_machine *machine, struct named_event **named)
{
	struct pmu_name name;
	size_t cursor = 0;
	size_t count = 0;

	*named = NULL;
	while (pmu_name_next(&machine->cpu, &cursor, &name)) {
		struct pmu_events events = { 0 };
		struct error ignored;

		if (strchr(name.event, '=') && !text_equal(name.name, "GENERIC_EVENT") &&
		    pmu_event_parse(machine, name.event, &events, &ignored) == 0)
			*ARRAY_APPEND(*named, count) =
				(struct named_event){ name, events.items[0] };
		free(events.items);
	}
	return count;
}

static bool is_same_family(const struct pmu *a, const struct pmu *b)
{
	size_t length = strlen(a->name);

	while (length && strchr("0123456789", a->name[length - 1]))
		length--;
	return a == b || (length < strlen(a->name) && strncmp(a->name, b->name, length) == 0);
}

/* The names whose code agrees with the event's in the bits of `mask`, or NULL. With `subset`,
 * those whose other bits are all among the event's. */
static char *names_of(const struct named_event *named, size_t count, const struct pmu_event *event,
		      uint64_t mask, bool subset)
{
	char *names = NULL;

	for (const struct named_event *other = named; other < named + count; other++) {
		uint64_t config = other->event.config[0];

		if (is_same_family(other->event.pmu, event->pmu) &&
		    !((config ^ event->config[0]) & mask) &&
		    other->event.config[1] == event->config[1] &&
		    (!subset || (!(config & ~event->config[0]) && !other->name.is_likwid)))
			text_append(&names, "%s%s", names ? ", " : "", other->name.name);
	}
	return names;
}

/* People paste a unit's umask and event digits after an r, as if it took any PMU's codes. */
static const struct named_event *find_meant(const struct pmu_machine *machine,
					    const struct named_event *named, size_t count,
					    const struct pmu_event *event)
{
	uint64_t typed = event->config[0];

	for (const struct named_event *other = named; other < named + count; other++) {
		uint64_t number = pmu_event_field(machine, &other->event, "event");
		uint64_t umask = pmu_event_field(machine, &other->event, "umask");
		bool same_pmu = is_same_family(other->event.pmu, event->pmu);

		if ((!event->is_raw && !same_pmu) || (!umask && !same_pmu))
			continue;
		if ((number > 0xff && typed == (umask << 12 | number)) ||
		    (other->event.pmu->kind == PMU_SHARED && !same_pmu &&
		     typed == other->event.config[0]))
			return other;
	}
	return NULL;
}

static void suggest(const struct pmu_machine *machine, const struct named_event *named,
		    size_t count, const struct pmu_event *event, struct document *document)
{
	uint64_t dropped = dropped_bits(machine, event);
	char *known = names_of(named, count, event, UINT64_MAX, false);
	const struct named_event *meant = known ? NULL : find_meant(machine, named, count, event);
	char *message;
	char *remedy;

	free(known);
	if (!meant)
		return;
	message = text_format("It goes to PMU '%s'%s. You probably meant %s: %s", event->pmu->name,
			      dropped ? " and loses bits on the way" : "", meant->name.name,
			      meant->name.event);
	remedy = text_format("perf stat %s-e %s", meant->event.pmu->kind == PMU_SHARED ? "-a " : "",
			     meant->name.event);
	document_add_finding(document, &(struct finding){ .id = "event-probably-meant",
							  .level = FINDING_WARNING,
							  .subject = event->name,
							  .message = message,
							  .remedy = remedy });
	free(message);
	free(remedy);
}

static void warn_of_traps(const struct pmu_machine *machine, const struct pmu_event *event,
			  struct document *document)
{
	const struct tsv *traps = pmu_table(PMU_TABLE_TRAPS);

	for (size_t row = 0; row < traps->row_count; row++)
		if (pmu_row_applies(traps, row, &machine->cpu) &&
		    text_equal(tsv_text(traps, row, "pmu"), event->pmu->name) &&
		    holds(machine, event, tsv_text(traps, row, "when")))
			document_add_remark(document, FINDING_WARNING, "event-trap", "%s: %s.",
					    event->name, tsv_text(traps, row, "message"));
}

void pmu_inspect_warn(const struct pmu_machine *machine, const struct pmu_event *event,
		      struct document *document)
{
	uint64_t dropped = dropped_bits(machine, event);
	struct named_event *named;
	size_t count;

	if (is_generic(event))
		return;
	warn_of_traps(machine, event, document);
	if (dropped)
		document_add_remark(document, FINDING_WARNING, "event-bits-dropped",
				    "%s: bits 0x%" PRIx64 " are in no field of PMU '%s', and the "
				    "kernel drops them without an error.",
				    event->name, dropped, event->pmu->name);
	if (!dropped && !event->is_raw)
		return;
	count = encode_tables(machine, &named);
	suggest(machine, named, count, event, document);
	free(named);
}

static bool is_listed(const struct table *table, const struct pmu_event *event)
{
	for (size_t i = 0; i < table->row_count; i++)
		if (text_equal(row_text(table->rows[i], "event"), event->name) &&
		    text_equal(row_text(table->rows[i], "pmu"), event->pmu->name))
			return true;
	return false;
}

static void add_encoding(struct table *table, const struct pmu_event *event)
{
	static const char *const words[PMU_CONFIG_WORDS] = { "config", "config1", "config2" };
	struct row *row = table_add_row(table);
	char *argument = pmu_event_perf_argument(event);

	row_set_text(row, "event", event->name);
	row_set_text(row, "pmu", event->pmu->name);
	if (event->type >= 0)
		row_set_int(row, "type", event->type);
	else
		row_set_missing(row, "type",
				"this PMU gets its type number at boot; --sysfs DIR reads it from "
				"a machine that has it");
	for (size_t i = 0; i < PMU_CONFIG_WORDS; i++) {
		char *hex = text_format("0x%" PRIx64, event->config[i]);

		row_set_text(row, words[i], i == 0 || event->config[i] ? hex : NULL);
		free(hex);
	}
	row_set_text(row, "perf_argument", argument);
	if (event->pmu->kind == PMU_SHARED)
		row_add_note(row, NULL, "counts for every process, so perf needs -a");
	free(argument);
}

void pmu_inspect_encode(const struct pmu_machine *machine, const struct pmu_events *events,
			struct document *document)
{
	struct table *table = document_add_table(document, "encodings", "Encodings", columns,
						 ARRAY_LENGTH(columns));

	for (size_t i = 0; i < events->count; i++) {
		if (is_listed(table, &events->items[i]))
			continue;
		add_encoding(table, &events->items[i]);
		if (i == 0)
			pmu_inspect_warn(machine, &events->items[i], document);
	}
}

static char *describe_selection(const struct pmu_machine *machine, const struct pmu_event *event)
{
	char *terms = pmu_field_decode(machine, event->pmu, event->config);
	char *text = text_format("%s event 0x%03" PRIx64,
				 event->pmu->kind == PMU_CORE ? "core" : event->pmu->name,
				 pmu_event_field(machine, event, "event"));
	struct pmu_field umask;

	if (pmu_field_find(machine, event->pmu, "umask", &umask))
		text_append(&text, ", umask 0x%02" PRIx64, pmu_field_get(&umask, event->config));
	text_append(&text, " (%s/%s/)", event->pmu->name, terms);
	free(terms);
	return text;
}

void pmu_inspect_explain(const struct pmu_machine *machine, const struct pmu_event *event,
			 struct document *document)
{
	struct pmu_field number = { 0 };
	struct named_event *named;
	char *selection;
	char *whole;
	char *parts;
	size_t count;

	if (is_generic(event)) {
		document_add_summary(document,
				     "%s is the kernel's generic event %s; the kernel chooses what "
				     "counts it.",
				     event->name, event->spelling);
		return;
	}
	count = encode_tables(machine, &named);
	pmu_field_find(machine, event->pmu, "event", &number);
	selection = describe_selection(machine, event);
	whole = names_of(named, count, event, ~dropped_bits(machine, event), false);
	parts = names_of(named, count, event, number.mask, true);
	document_add_summary(document, "%s selects %s.%s", event->name, selection,
			     event->is_raw ? " A raw code always goes to the core PMU." : "");
	if (whole)
		document_add_summary(document, "On %s that is %s.", machine->cpu.name, whole);
	else if (parts)
		document_add_summary(document, "On %s that code has no name, but it includes %s.",
				     machine->cpu.name, parts);
	else
		document_add_summary(document, "No event of %s has that code.", machine->cpu.name);
	free(selection);
	free(whole);
	free(parts);
	free(named);
}

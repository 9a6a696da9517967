#include "usage/pmu/event.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "usage/pmu/generic.h"
#include "usage/pmu/libpfm.h"
#include "usage/pmu/likwid_event.h"
#include "usage/pmu/modifiers.h"
#include "usage/pmu/names.h"
#include "usage/pmu/probes.h"

/* The parsers below return this when the text is not theirs. */
#define UNKNOWN (-ENOENT)

static int parse_plain(const struct pmu_machine *machine, const char *text,
		       struct pmu_events *events, struct error *err);

uint64_t pmu_event_field(const struct pmu_machine *machine, const struct pmu_event *event,
			 const char *name)
{
	struct pmu_field field;

	return pmu_field_find(machine, event->pmu, name, &field) ?
		       pmu_field_get(&field, event->config) :
		       0;
}

struct pmu_event *pmu_events_add(struct pmu_events *events, const struct pmu *pmu)
{
	struct pmu_event *event = ARRAY_APPEND(events->items, events->count);

	*event =
		(struct pmu_event){ .pmu = pmu, .type = pmu->type, .scale = 1, .unit = UNIT_COUNT };
	return event;
}

static int parse_table_name(const struct pmu_machine *machine, const char *name,
			    struct pmu_events *events, struct error *err)
{
	struct pmu_name matches[PMU_NAME_MATCH_LIMIT];
	size_t count = pmu_name_find(&machine->cpu, name, matches);
	size_t before = events->count;

	if (!count)
		return UNKNOWN;
	if (!*matches[0].event)
		return error_set(err, ENOTSUP, "perf_event has no counter for %s", name);
	/* A row may be for a kind of core, or a unit, that this machine is built without. */
	for (size_t i = 0; i < count; i++)
		parse_plain(machine, matches[i].event, events, err);
	return events->count > before ? 0 : -ENOTSUP;
}

/* As in cpu_atom/instructions/ or cpu/ex_ret_brn,cmask=1/: a name, and then perhaps terms. */
static bool start_from_name(const struct pmu_machine *machine, const struct pmu *pmu,
			    const char *name, struct pmu_events *events)
{
	struct pmu_name matches[PMU_NAME_MATCH_LIMIT];
	struct pmu_events named = { 0 };
	char *alias = pmu_read(machine, pmu, PMU_ALIASES, name);
	struct error ignored;
	bool found = false;

	/* The table's APERF is msr/aperf/, which a machine without that alias would send back here.
	 */
	if (!alias && !pmu_generic_parse(machine, name, pmu, &named) &&
	    pmu_name_find(&machine->cpu, name, matches) && !strcasestr(matches[0].event, name))
		parse_table_name(machine, name, &named, &ignored);
	for (size_t i = 0; i < named.count && !found; i++) {
		found = named.items[i].pmu == pmu;
		if (found)
			*pmu_events_add(events, pmu) = named.items[i];
	}
	free(named.items);
	free(alias);
	return found;
}

static int add_with_terms(const struct pmu_machine *machine, const struct pmu *pmu,
			  const char *terms, struct pmu_events *events, struct error *err)
{
	size_t length = strcspn(terms, ",");
	char *first = text_format("%.*s", (int)length, terms);
	bool named = !strchr(first, '=') && start_from_name(machine, pmu, first, events);
	int rc = 0;

	free(first);
	if (!named)
		pmu_events_add(events, pmu);
	if (named ? terms[length] : *terms)
		rc = pmu_event_apply_terms(machine, &events->items[events->count - 1],
					   named ? terms + length + 1 : terms, err);
	else if (!named)
		rc = pmu_event_apply_terms(machine, &events->items[events->count - 1], "config=0",
					   err);
	events->count -= rc < 0;
	return rc;
}

/* As in page-faults/name=pf/, where an event stands in the place of a PMU. */
static int parse_name_with_terms(const struct pmu_machine *machine, const char *name,
				 const char *terms, struct pmu_events *events, struct error *err)
{
	size_t first = events->count;
	int rc = parse_plain(machine, name, events, err);

	for (size_t i = first; rc == 0 && *terms && i < events->count; i++)
		rc = pmu_event_apply_terms(machine, &events->items[i], terms, err);
	if (rc == UNKNOWN)
		return error_set(err, EINVAL, "%s has no PMU '%s', and no event of that name",
				 machine->is_chosen ? "that machine" : "this machine", name);
	return rc;
}

static int parse_terms(const struct pmu_machine *machine, const char *text,
		       struct pmu_events *events, struct error *err)
{
	char *family = text_copy(text);
	char *terms = strchr(family, '/');
	char *end = strchr(terms + 1, '/');
	size_t before = events->count;
	const struct pmu *pmu;
	size_t cursor = 0;
	int rc;

	*terms++ = '\0';
	if (!end || end[1]) {
		free(family);
		return error_set(err, EINVAL,
				 "write PMU/TERM=VALUE,.../ with both slashes, and then only "
				 "modifiers such as u or k");
	}
	*end = '\0';
	while ((pmu = pmu_machine_next(machine, family, &cursor)))
		add_with_terms(machine, pmu, terms, events, err);
	if (pmu_machine_find(machine, family))
		rc = events->count > before ? 0 : -EINVAL;
	else
		rc = parse_name_with_terms(machine, family, terms, events, err);
	free(family);
	return rc;
}

static int parse_raw(const struct pmu_machine *machine, const char *text, struct pmu_events *events)
{
	const char *digits = text + (text_starts_with(text, "r0x") ? 3 : 1);
	size_t length = strspn(digits, "0123456789abcdefABCDEF");
	const struct pmu *pmu;
	size_t cursor = 0;

	if (*text != 'r' || !length || length > 16 || digits[length])
		return UNKNOWN;
	while ((pmu = pmu_machine_next(machine, "cpu", &cursor))) {
		struct pmu_event *event = pmu_events_add(events, pmu);

		event->config[0] = strtoull(digits, NULL, 16);
		event->is_raw = true;
		if (machine->core_pmu_count == 1) {
			event->type = PERF_TYPE_RAW;
			snprintf(event->spelling, sizeof(event->spelling), "r%s", digits);
		} else {
			snprintf(event->spelling, sizeof(event->spelling), "%s/config=0x%s/",
				 pmu->name, digits);
		}
	}
	return 0;
}

static int parse_sysfs_alias(const struct pmu_machine *machine, const char *name,
			     struct pmu_events *events, struct error *err)
{
	const struct pmu *pmu;
	size_t cursor = 0;
	int rc = UNKNOWN;

	/* The second pass takes free-running units, which repeat the others' traffic. */
	for (int pass = 0; pass < 2 && rc == UNKNOWN; pass++, cursor = 0) {
		while ((pmu = pmu_machine_next(machine, pass ? "*free*" : "*", &cursor))) {
			char *terms = pmu_read(machine, pmu, PMU_ALIASES, name);

			if (terms && (rc == 0 || rc == UNKNOWN))
				rc = add_with_terms(machine, pmu, name, events, err);
			free(terms);
		}
	}
	return rc;
}

static bool parse_time(const struct pmu_machine *machine, const char *name,
		       struct pmu_events *events)
{
	struct pmu_event *event;

	if (!pmu_time_named(name))
		return false;
	event = pmu_events_add(events, pmu_machine_find(machine, "software"));
	event->time = pmu_time_named(name);
	event->unit = UNIT_SECONDS;
	return true;
}

/* An event without modifiers or a LIKWID counter. */
static int parse_plain(const struct pmu_machine *machine, const char *text,
		       struct pmu_events *events, struct error *err)
{
	int rc;

	if (text_starts_with(text, PMU_BREAKPOINT_PREFIX))
		return pmu_breakpoint_parse(machine, text, events, err);
	if (strchr(text, '/'))
		return parse_terms(machine, text, events, err);
	if (text_equal(text, "MERGE") || pmu_generic_parse(machine, text, NULL, events) ||
	    parse_time(machine, text, events))
		return 0;
	rc = parse_table_name(machine, text, events, err);
	if (rc == UNKNOWN)
		rc = parse_raw(machine, text, events);
	if (rc == UNKNOWN)
		rc = parse_sysfs_alias(machine, text, events, err);
	if (rc == UNKNOWN && (pmu_tracepoint_parse(machine, text, events) ||
			      pmu_libpfm_parse(machine, text, events)))
		rc = 0;
	return rc;
}

static int refuse_name(const struct pmu_machine *machine, const char *name, struct error *err)
{
	const char *nearest = pmu_name_nearest(&machine->cpu, name);
	const char *remedy;
	uint64_t code;

	if (!nearest && strchr(name, ':') && !machine->is_chosen &&
	    !pmu_tracepoints_are_visible(machine))
		return error_set(
			err, EINVAL,
			"no such event on %s, and tracepoints need /sys/kernel/tracing, which is "
			"not mounted or not readable",
			machine->cpu.name);
	if (pmu_tracepoint_is_pattern(name))
		return error_set(err, EINVAL, "no tracepoint matches it");
	if (strncasecmp(name, "0x", 2) == 0 && text_parse_u64(name, &code) == 0)
		return error_set(err, EINVAL, "a number is no event; write a raw code as r%" PRIx64,
				 code);
	if (nearest)
		return error_set(err, EINVAL, "no such event on %s; did you mean %s?",
				 machine->cpu.name, nearest);
	remedy = pmu_libpfm_remedy();
	return error_set(err, EINVAL, "no such event on %s; try 'hwassay events search WORD'%s%s",
			 machine->cpu.name, remedy ? ", or for more names " : "", remedy ?: "");
}

static int parse_modified(const struct pmu_machine *machine, const char *text,
			  const char *modifiers, struct pmu_events *events, struct error *err)
{
	char letters[PMU_EVENT_LIMIT_BYTES + 1];
	char name[PMU_EVENT_LIMIT_BYTES + 1];
	char *counter;
	int rc;

	snprintf(name, sizeof(name), "%s", text);
	pmu_modifiers_cut(name, modifiers, letters);
	counter = strchr(name, ':');
	if (counter && pmu_likwid_has_counter(counter + 1))
		*counter++ = '\0';
	else
		counter = NULL;
	rc = parse_plain(machine, name, events, err);
	if (rc == UNKNOWN)
		rc = refuse_name(machine, name, err);
	if (rc == 0 && counter)
		rc = pmu_likwid_apply(machine, counter, events, err);
	for (size_t i = 0; rc == 0 && i < events->count; i++)
		rc = pmu_modifiers_apply(letters, &events->items[i], err);
	return rc;
}

static int parse_whole(const struct pmu_machine *machine, const char *text,
		       struct pmu_events *events, struct error *err)
{
	/* libpfm4's names are in capitals, and only there may "e" mean an edge or "I" a line's
	 * state. */
	bool may_be_libpfms = isupper((unsigned char)*text) && !strchr(text, '-');
	int rc = may_be_libpfms ?
			 parse_modified(machine, text, PMU_MODIFIERS_OF_BOTH, events, err) :
			 -EINVAL;

	if (rc != -EINVAL)
		return rc;
	events->count = 0;
	return parse_modified(machine, text, PMU_MODIFIERS_OF_PERF, events, err);
}

int pmu_event_parse(const struct pmu_machine *machine, const char *text, struct pmu_events *events,
		    struct error *err)
{
	struct pmu_events found = { 0 };
	int rc;

	if (!*text || strlen(text) > PMU_EVENT_LIMIT_BYTES)
		return error_set(err, EINVAL, "an event has 1 to %d bytes", PMU_EVENT_LIMIT_BYTES);
	rc = parse_whole(machine, text, &found, err);
	if (rc == -EINVAL)
		error_prefix(err, "event '%s'", text);
	for (size_t i = 0; rc == 0 && i < found.count; i++) {
		if (!*found.items[i].name)
			snprintf(found.items[i].name, sizeof(found.items[i].name), "%s", text);
		*ARRAY_APPEND(events->items, events->count) = found.items[i];
	}
	free(found.items);
	return rc;
}

bool pmu_event_same_code(const struct pmu_event *a, const struct pmu_event *b)
{
	return a->pmu == b->pmu && a->type == b->type &&
	       memcmp(a->config, b->config, sizeof(a->config)) == 0;
}

struct perf_event_attr pmu_event_attr(const struct pmu_event *event)
{
	bool is_breakpoint = event->type == PERF_TYPE_BREAKPOINT;

	return (struct perf_event_attr){
		.type = (uint32_t)event->type,
		.config = is_breakpoint ? 0 : event->config[0],
		.bp_type = is_breakpoint ? (uint32_t)event->config[0] : 0,
		.config1 = event->config[1],
		.config2 = event->config[2],
		.exclude_user = event->modes && !(event->modes & PMU_MODE_USER),
		.exclude_kernel = event->modes && !(event->modes & PMU_MODE_KERNEL),
		.exclude_hv = event->modes && !(event->modes & PMU_MODE_HYPERVISOR),
		.exclude_guest = event->exclude_guest,
		.exclude_host = event->exclude_host,
		.exclude_idle = event->exclude_idle,
		.pinned = event->is_pinned,
		.exclusive = event->is_exclusive,
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
	};
}

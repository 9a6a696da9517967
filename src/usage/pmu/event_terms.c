/* The terms between a PMU's slashes. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "platform/host/sysfs.h"
#include "result/names.h"
#include "usage/pmu/event.h"

/* What sysfs may state beside an alias, in our base units. */
static const struct {
	const char *name;
	enum unit unit;
	double factor;
} sysfs_units[] = {
	{ "Joules", UNIT_JOULES, 1 },
	{ "MiB", UNIT_BYTES, 1 << 20 },
	{ "Bytes", UNIT_BYTES, 1 },
};

/* perf's terms for sampling and for its own output, which mean nothing to a count. */
static const char *const idle_terms[] = { "",		"period",     "freq",	      "time",
					  "call-graph", "stack-size", "max-stack",    "branch_type",
					  "nr",		"overwrite",  "no-overwrite", "inherit",
					  "percore",	"metric-id" };

static int apply_terms(const struct pmu_machine *machine, struct pmu_event *event,
		       const char *terms, bool in_alias, struct error *err);

static char *read_beside_alias(const struct pmu_machine *machine, const struct pmu *pmu,
			       const char *alias, const char *suffix)
{
	char *name = text_format("%s.%s", alias, suffix);
	char *text = pmu_read(machine, pmu, PMU_ALIASES, name);

	free(name);
	return text;
}

static void read_scale(const struct pmu_machine *machine, struct pmu_event *event,
		       const char *alias)
{
	char *scale = read_beside_alias(machine, event->pmu, alias, "scale");
	char *unit = read_beside_alias(machine, event->pmu, alias, "unit");

	if (!scale || text_parse_real(scale, &event->scale) < 0)
		event->scale = 1;
	for (size_t i = 0; i < ARRAY_LENGTH(sysfs_units); i++) {
		if (text_equal(unit, sysfs_units[i].name)) {
			event->unit = sysfs_units[i].unit;
			event->scale *= sysfs_units[i].factor;
		}
	}
	free(scale);
	free(unit);
}

static int refuse_term(const struct pmu_machine *machine, const struct pmu *pmu, const char *name,
		       struct error *err)
{
	char **fields = pmu_list(machine, pmu, PMU_FORMATS);
	char *known = text_copy("config");

	for (char **field = fields; *field; field++)
		text_append(&known, ", %s", *field);
	error_format(err, "PMU '%s' has no term or event '%s'; its terms are %s", pmu->name, name,
		     known);
	free(known);
	sysfs_list_free(fields);
	return -EINVAL;
}

static void spell(struct pmu_event *event, const char *name, uint64_t value)
{
	size_t length = strlen(event->spelling);

	if (text_ends_with(event->spelling, "/"))
		snprintf(event->spelling + length - 1, sizeof(event->spelling) - length + 1,
			 ",%s=0x%" PRIx64 "/", name, value);
	else if (length)
		snprintf(event->spelling, sizeof(event->spelling), "%s/config=0x%" PRIx64 "/",
			 event->pmu->name, event->config[0]);
	else
		snprintf(event->spelling, sizeof(event->spelling), "%s/%s=0x%" PRIx64 "/",
			 event->pmu->name, name, value);
}

static int set_field(const struct pmu_machine *machine, struct pmu_event *event, const char *name,
		     const char *text, struct error *err)
{
	struct pmu_field field;
	uint64_t value;

	if (!pmu_field_find(machine, event->pmu, name, &field) && NAMES_FIND(idle_terms, name))
		return 0;
	if (event->type == PERF_TYPE_HARDWARE || event->type == PERF_TYPE_HW_CACHE)
		return error_set(err, EINVAL, "the generic event '%s' takes no term such as '%s'",
				 event->spelling, name);
	if (!pmu_field_find(machine, event->pmu, name, &field))
		return refuse_term(machine, event->pmu, name, err);
	if (text_parse_u64(text, &value) < 0)
		return error_set(err, EINVAL, "'%s' of term '%s' is no decimal or 0x number", text,
				 name);
	if (value > pmu_field_maximum(&field))
		return error_set(err, EINVAL,
				 "%s=%s is too wide for PMU '%s', where the most is 0x%" PRIx64,
				 name, text, event->pmu->name, pmu_field_maximum(&field));
	pmu_field_set(&field, event->config, value);
	spell(event, name, value);
	return 0;
}

/* A term without a value: an alias, a raw code, or a field to set to 1. */
static int apply_word(const struct pmu_machine *machine, struct pmu_event *event, const char *word,
		      bool in_alias, struct error *err)
{
	const char *digits = word + (text_starts_with(word, "r0x") ? 3 : 1);
	bool is_generic = event->type == PERF_TYPE_HARDWARE || event->type == PERF_TYPE_HW_CACHE;
	char *terms =
		in_alias || is_generic ? NULL : pmu_read(machine, event->pmu, PMU_ALIASES, word);
	int rc;

	if (terms)
		read_scale(machine, event, word);
	else if (*word == 'r' && *digits && !digits[strspn(digits, "0123456789abcdefABCDEF")])
		terms = text_format("config=0x%s", digits);
	else
		return set_field(machine, event, word, "1", err);
	rc = apply_terms(machine, event, terms, true, err);
	free(terms);
	return rc;
}

/* As strsep() at a comma, but a quoted name may hold commas. */
static char *next_term(char **rest)
{
	char *term = *rest;
	char *end = term;

	for (bool is_quoted = false; *end && (is_quoted || *end != ','); end++)
		is_quoted ^= *end == '\'';
	*rest = *end ? end + 1 : NULL;
	*end = '\0';
	return term;
}

static int apply_terms(const struct pmu_machine *machine, struct pmu_event *event,
		       const char *terms, bool in_alias, struct error *err)
{
	char *copy = text_copy(terms);
	char *rest = copy;
	int rc = 0;

	while (rc == 0 && rest) {
		char *value = next_term(&rest);
		const char *name = text_trim(strsep(&value, "="));

		if (!*name)
			rc = error_set(err, EINVAL, "a term is missing");
		else if (!value)
			rc = apply_word(machine, event, name, in_alias, err);
		else if (text_equal(name, "name"))
			snprintf(event->name, sizeof(event->name), "%.*s",
				 (int)strcspn(value + (*value == '\''), "'"),
				 value + (*value == '\''));
		/* "?" is the user's to fill in. */
		else if (!(in_alias && text_equal(value, "?")))
			rc = set_field(machine, event, name, value, err);
	}
	free(copy);
	return rc;
}

int pmu_event_apply_terms(const struct pmu_machine *machine, struct pmu_event *event,
			  const char *terms, struct error *err)
{
	return apply_terms(machine, event, terms, false, err);
}

#include "usage/banks/rules.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/tsv.h"
#include "platform/gpu/card_name.h"
#include "result/names.h"

extern const char embedded_bank_architectures_tsv[];
extern const char embedded_bank_rules_tsv[];

static const char *const op_names[] = { "load", "store", "atomic" };
static const char *const sharing_names[] = { "words", "one-word", "none" };
static const char *const evidence_names[] = { "measured", "documented", "inferred", "unverified" };

const char *bank_op_name(enum bank_op op)
{
	return op_names[op];
}

const char *bank_evidence_name(enum bank_evidence evidence)
{
	return evidence_names[evidence];
}

static uint64_t lane_range(unsigned first, unsigned last)
{
	return UINT64_MAX >> (BANK_LANES - 1 - (last - first)) << first;
}

static void read_groups(const char *text, unsigned wave, struct bank_rule *rule)
{
	if (!strchr(text, '-')) {
		unsigned run = strtoul(text, NULL, 10);

		for (unsigned first = 0; run && first < wave; first += run)
			rule->groups[rule->group_count++] = lane_range(first, first + run - 1);
		return;
	}
	for (unsigned half = 0; half < wave; half += 32) {
		for (char *at = (char *)text; *at;) {
			unsigned first = strtoul(at, &at, 10);
			unsigned last = strtoul(at + 1, &at, 10);

			rule->groups[rule->group_count] |= lane_range(half + first, half + last);
			rule->group_count += *at != ',';
			at += *at != '\0';
		}
	}
}

static unsigned read_number(const struct tsv *table, size_t row, const char *column)
{
	return strtoul(tsv_text(table, row, column), NULL, 10);
}

static struct bank_rule read_rule(const struct tsv *table, size_t row, unsigned wave)
{
	struct bank_rule rule = {
		.source = tsv_text(table, row, "source"),
		.evidence = NAMES_FIND(evidence_names, tsv_text(table, row, "evidence")),
		.split_bytes = read_number(table, row, "split_bytes"),
		.banks = read_number(table, row, "banks"),
		.bank_bytes = read_number(table, row, "bank_bytes"),
		.row_bytes = read_number(table, row, "row_bytes"),
		.sharing = NAMES_FIND(sharing_names, tsv_text(table, row, "sharing")),
		.merges = text_equal(tsv_text(table, row, "quirk"), "merge"),
		.extra_pass = text_equal(tsv_text(table, row, "quirk"), "extra-pass"),
	};

	if (!rule.row_bytes)
		rule.row_bytes = rule.banks * rule.bank_bytes;
	read_groups(tsv_text(table, row, "groups"), wave, &rule);
	return rule;
}

static void read_rules(const struct tsv *table, struct bank_architecture *architecture)
{
	for (size_t row = 0; row < table->row_count; row++) {
		if (!text_matches_any(tsv_text(table, row, "architectures"), architecture->id,
				      FNM_CASEFOLD))
			continue;
		for (enum bank_op op = BANK_LOAD; op <= BANK_STORE; op++)
			if (text_matches_any(tsv_text(table, row, "ops"), op_names[op],
					     FNM_CASEFOLD))
				architecture->rules[op][read_number(table, row, "bytes") / 4 - 1] =
					read_rule(table, row, architecture->wave);
	}
	for (size_t width = 0; width < ARRAY_LENGTH(architecture->rules[0]); width++) {
		struct bank_rule *atomic = &architecture->rules[BANK_ATOMIC][width];

		*atomic = architecture->rules[BANK_STORE][width];
		atomic->sharing = SHARING_NONE;
		atomic->evidence = EVIDENCE_INFERRED;
		if (atomic->source)
			atomic->source = "taken to be a store whose lanes never share a pass";
	}
}

const struct bank_architecture *bank_architectures(size_t *count)
{
	static struct bank_architecture *all;
	static struct tsv table;
	static struct tsv rules;

	if (!all) {
		tsv_open(&table, embedded_bank_architectures_tsv);
		tsv_open(&rules, embedded_bank_rules_tsv);
		all = memory_alloc(table.row_count, sizeof(*all));
		for (size_t row = 0; row < table.row_count; row++) {
			all[row].id = tsv_text(&table, row, "id");
			all[row].title = tsv_text(&table, row, "title");
			all[row].names = tsv_text(&table, row, "names");
			all[row].wave = read_number(&table, row, "wave");
			all[row].idle_groups_cost =
				text_equal(tsv_text(&table, row, "idle_groups"), "cost");
			read_rules(&rules, &all[row]);
		}
	}
	*count = table.row_count;
	return all;
}

const struct bank_rule *bank_rule_for(const struct bank_architecture *architecture, enum bank_op op,
				      unsigned bytes)
{
	return &architecture->rules[op][(bytes - 1) / 4];
}

static bool card_row_at(size_t index, struct card_name_row *row)
{
	size_t count;
	const struct bank_architecture *all = bank_architectures(&count);

	if (index < count)
		*row = (struct card_name_row){ all[index].id, all[index].title, all[index].names };
	return index < count;
}

const struct bank_architecture *bank_architecture_find(const char *name)
{
	size_t count;
	int index = card_name_find(name, card_row_at);

	return index < 0 ? NULL : &bank_architectures(&count)[index];
}

static int refuse_name(const char *name, struct error *err)
{
	size_t count;
	const struct bank_architecture *all = bank_architectures(&count);
	char *ids = NULL;
	int rc;

	for (size_t i = 0; i < count; i++)
		text_append(&ids, "%s, ", all[i].id);
	rc = error_set(err, EINVAL, "unknown architecture '%.60s'; use a card's name, or %sor all",
		       name, ids);
	free(ids);
	return rc;
}

int bank_architectures_choose(const char *list, const struct bank_architecture ***chosen,
			      struct error *err)
{
	size_t count;
	const struct bank_architecture *all = bank_architectures(&count);
	const struct bank_architecture **found = memory_alloc(count + 1, sizeof(*found));
	char *copy = text_copy(list);
	size_t taken = 0;
	int rc = 0;

	for (char *rest = copy; rest && rc == 0;) {
		const char *name = text_trim(strsep(&rest, ","));
		const struct bank_architecture *named = bank_architecture_find(name);
		bool every = strcasecmp(name, "all") == 0;

		if (!named && !every)
			rc = refuse_name(name, err);
		for (size_t i = 0; i < count; i++) {
			size_t place = 0;

			while (found[place] && found[place] != &all[i])
				place++;
			if (place == taken && (every || named == &all[i]))
				found[taken++] = &all[i];
		}
	}
	free(copy);
	if (rc < 0)
		free(found);
	else
		*chosen = found;
	return rc;
}

/* From rules and claims to findings. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/text.h"
#include "claims/record.h"
#include "claims/rules/condition.h"
#include "claims/rules/rules.h"
#include "claims/spelling.h"

#define COUNT_COLUMN(column_name, column_help, column_better)                  \
	{                                                                      \
		.name = (column_name), .role = COLUMN_VALUE, .type = TYPE_INT, \
		.help = (column_help), .better = (column_better)               \
	}

static const struct column check_columns[] = {
	{ .name = "device", .role = COLUMN_KEY, .type = TYPE_TEXT, .help = "P is a platform" },
	{ .name = "name", .role = COLUMN_LABEL, .type = TYPE_TEXT },
	{ .name = "judged_as", .role = COLUMN_LABEL, .type = TYPE_TEXT },
	COUNT_COLUMN("violations", "Findings against the specification", BETTER_LOWER),
	COUNT_COLUMN("warnings", "Findings that certified drivers have too", BETTER_LOWER),
	COUNT_COLUMN("notes", "Implausible values", BETTER_NEITHER),
	COUNT_COLUMN("passed", "Rules that apply and hold", BETTER_NEITHER),
	COUNT_COLUMN("unknown", "Rules that may apply, but lack a value to judge", BETTER_NEITHER),
};

static const struct column outcome_columns[] = {
	{ .name = "device", .role = COLUMN_KEY, .type = TYPE_TEXT },
	{ .name = "rule", .role = COLUMN_KEY, .type = TYPE_TEXT },
	{ .name = "outcome", .role = COLUMN_VALUE, .type = TYPE_TEXT },
};

/* What one query fails of one rule. */
struct fault {
	const char *query;
	enum finding_level level;
	char *value;
	char *required;
};

/* Of one rule, on one platform or device. */
struct hearing {
	const struct rules_rule *rule;
	const struct claimant *claimant;
	bool applies;
	enum truth held;
	struct fault *faults;
	size_t fault_count;
};

static void note_outcome(struct hearing *hearing, enum truth held)
{
	hearing->applies = true;
	hearing->held = MIN(hearing->held, held);
}

/* Takes over the texts. A query that fails several clauses is reported by the gravest of them. */
static void add_fault(struct hearing *hearing, const struct rules_clause *clause,
		      struct fault fault)
{
	bool is_custom = condition_holds("TYPE has CL_DEVICE_TYPE_CUSTOM", hearing->claimant,
					 NULL) == TRUTH_YES;
	struct fault *earlier = NULL;

	fault.level = clause->is_minimum && is_custom ? FINDING_NOTE : clause->level;
	for (size_t i = 0; i < hearing->fault_count; i++)
		if (text_equal(hearing->faults[i].query, fault.query))
			earlier = &hearing->faults[i];
	if (!earlier) {
		*ARRAY_APPEND(hearing->faults, hearing->fault_count) = fault;
		return;
	}
	if (fault.level > earlier->level) {
		struct fault milder = *earlier;

		*earlier = fault;
		fault = milder;
	} else if (fault.level == earlier->level && fault.required && earlier->required &&
		   !text_equal(fault.value, earlier->value)) {
		text_append(&earlier->value, "; %s", fault.value);
		text_append(&earlier->required, "; %s", fault.required);
	}
	free(fault.value);
	free(fault.required);
}

/* "at least 1 MiB, because the version is at least 1.2 and the profile is full" */
static char *describe_requirement(const struct hearing *hearing, const struct rules_clause *clause,
				  const struct property *query, const char *when)
{
	char *demand = condition_describe(clause->requires, hearing->claimant);
	char *text = text_copy(text_starts_with(demand, "is ") ? demand + strlen("is ") : demand);

	if (*when) {
		char *reason = condition_describe_reason(when, hearing->claimant, query);

		text_append(&text, ", because %s", reason);
		free(reason);
	}
	free(demand);
	return text;
}

/* Whether the lack of an answer leaves the rule unknown. No program prints every query, and a plain
 * listing builds no kernel. */
static bool is_missed(const struct claimant *claimant, const struct rules_clause *clause,
		      const struct property *query)
{
	return !clause->is_for_every_query && !(query->is_apart && claimant->listed) &&
	       condition_holds(query->asked, claimant, query) != TRUTH_NO;
}

static void hear_query(struct hearing *hearing, const struct rules_clause *clause,
		       const struct property *query)
{
	const struct claimant *claimant = hearing->claimant;
	const struct claim *claim = claimant_claim(claimant, query);
	const char *when = clause->is_for_every_query ? query->asked : clause->when;
	enum truth applies = condition_holds(when, claimant, query);
	enum truth held = TRUTH_UNKNOWN;
	struct fault fault = { .query = query->name };

	if (applies == TRUTH_NO ||
	    (claim->state == CLAIM_ABSENT && !is_missed(claimant, clause, query)))
		return;
	if (applies == TRUTH_YES && claim->state != CLAIM_ABSENT)
		held = condition_holds(clause->requires, claimant, query);
	note_outcome(hearing, held);
	if (held != TRUTH_NO)
		return;
	fault.value = condition_evidence(clause->requires, claimant, query) ?:
			      spelling_brief(claim, query);
	fault.required = describe_requirement(hearing, clause, query, when);
	add_fault(hearing, clause, fault);
}

static void hear_trials(struct hearing *hearing, const struct rules_clause *clause)
{
	const struct claimant *claimant = hearing->claimant;

	for (size_t i = 0; i < claimant->trial_count; i++) {
		const struct claim_trial *trial = &claimant->trials[i];

		if (!text_equal(trial->rule, hearing->rule->id) ||
		    condition_holds(clause->when, claimant, NULL) != TRUTH_YES)
			continue;
		note_outcome(hearing, trial->held);
		if (trial->held == TRUTH_NO)
			add_fault(hearing, clause,
				  (struct fault){ .query = trial->query,
						  .value = text_copy(trial->found),
						  .required = text_copy(trial->required) });
	}
}

static void hear(struct hearing *hearing, bool is_pedantic)
{
	for (size_t i = 0; i < hearing->rule->clause_count; i++) {
		const struct rules_clause *clause = &hearing->rule->clauses[i];

		if (clause->is_pedantic && !is_pedantic)
			continue;
		if (clause->is_tried)
			hear_trials(hearing, clause);
		for (size_t j = 0; j < clause->query_count; j++)
			if (clause->queries[j]->owner == hearing->claimant->kind)
				hear_query(hearing, clause, clause->queries[j]);
	}
}

/* "OpenCL 1.2, full profile", or NULL if neither is known. */
static char *describe_standing(const struct claimant *claimant)
{
	uint64_t version = claimant_version(claimant);
	enum truth is_full = condition_holds("full", claimant, NULL);
	char *text = NULL;

	if (version)
		text = text_format("OpenCL %u.%u", CLAIM_MAJOR(version), CLAIM_MINOR(version));
	if (is_full != TRUTH_UNKNOWN)
		text_append(&text, "%s%s profile", text ? ", " : "",
			    is_full == TRUTH_YES ? "full" : "embedded");
	return text;
}

static void report_faults(const struct hearing *hearing, const char *standing,
			  struct rules_tally *tally, struct document *document)
{
	const struct rules_rule *rule = hearing->rule;
	char *source = text_copy(rule->source);

	if (rule->is_specified && standing)
		text_append(&source, ", as it applies to %s", standing);
	for (size_t i = 0; i < hearing->fault_count; i++) {
		const struct fault *fault = &hearing->faults[i];

		document_add_finding(document, &(struct finding){
						       .id = rule->id,
						       .level = fault->level,
						       .message = rule->summary,
						       .subject = hearing->claimant->id,
						       .query = fault->query,
						       .value = fault->value,
						       .required = fault->required,
						       .source = source,
						       .consequence = rule->consequence,
					       });
		tally->findings[fault->level]++;
		free(fault->value);
		free(fault->required);
	}
	free(hearing->faults);
	free(source);
}

static struct rules_tally judge_claimant(const struct claimant *claimant, bool is_pedantic,
					 struct document *document)
{
	struct row *summary = table_add_row(document_add_table(
		document, "checks", "Checks", check_columns, ARRAY_LENGTH(check_columns)));
	struct table *outcomes = document_add_table(document, "outcomes", "Each rule that applies",
						    outcome_columns, ARRAY_LENGTH(outcome_columns));
	char *standing = describe_standing(claimant);
	int64_t rules_by_outcome[TRUTH_YES + 1] = { 0 };
	struct rules_tally tally = { 0 };

	outcomes->detail = true;
	for (size_t i = 0; i < rules_count(); i++) {
		struct hearing hearing = { rules_at(i), claimant, .held = TRUTH_YES };
		struct row *row;

		hear(&hearing, is_pedantic);
		report_faults(&hearing, standing, &tally, document);
		if (!hearing.applies)
			continue;
		rules_by_outcome[hearing.held]++;
		row = table_add_row(outcomes);
		row_set_text(row, "device", claimant->id);
		row_set_text(row, "rule", hearing.rule->id);
		row_set_text(row, "outcome", record_outcome_name(hearing.held));
	}
	row_set_text(summary, "device", claimant->id);
	row_set_text(summary, "name", claimant_name(claimant));
	row_set_text(summary, "judged_as", standing);
	row_set_int(summary, "violations", (int64_t)tally.findings[FINDING_VIOLATION]);
	row_set_int(summary, "warnings", (int64_t)tally.findings[FINDING_WARNING]);
	row_set_int(summary, "notes", (int64_t)tally.findings[FINDING_NOTE]);
	row_set_int(summary, "passed", rules_by_outcome[TRUTH_YES]);
	row_set_int(summary, "unknown", rules_by_outcome[TRUTH_UNKNOWN]);
	free(standing);
	return tally;
}

/* Keeps the order of the devices and the rules within each level. */
static void put_gravest_first(struct finding *findings, size_t count)
{
	struct finding *sorted = memory_alloc(count + 1, sizeof(*sorted));
	size_t placed = 0;

	for (int level = FINDING_VIOLATION; level >= FINDING_NOTE; level--)
		for (size_t i = 0; i < count; i++)
			if ((int)findings[i].level == level)
				sorted[placed++] = findings[i];
	for (size_t i = 0; i < count; i++)
		findings[i] = sorted[i];
	free(sorted);
}

struct rules_tally rules_judge(const struct inventory *inventory,
			       const struct device_choice *choice, bool is_pedantic,
			       struct document *document)
{
	size_t first = document->finding_count;
	struct rules_tally total = { 0 };
	const struct claimant *claimant;

	INVENTORY_FOREACH (claimant, inventory) {
		struct rules_tally tally;

		if (!inventory_is_chosen(choice, claimant))
			continue;
		tally = judge_claimant(claimant, is_pedantic, document);
		for (size_t i = 0; i < ARRAY_LENGTH(total.findings); i++)
			total.findings[i] += tally.findings[i];
	}
	if (document->finding_count > first)
		put_gravest_first(document->findings + first, document->finding_count - first);
	return total;
}

#include "claims/rules/rules.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/tsv.h"
#include "claims/rules/condition.h"

extern const char embedded_opencl_rules_tsv[];
extern const char embedded_opencl_clauses_tsv[];

static const struct {
	const char *code;
	const char *title;
	bool is_specified;
} sources[] = {
	{ "API", "The OpenCL API specification", true },
	{ "C", "The OpenCL C specification", true },
	{ "EXT", "The extension's specification", true },
	{ "XML", "Khronos's registry, cl.xml", true },
	{ "CTS", "Khronos's conformance tests", true },
	{ "OWN", "No specification: the value is implausible", false },
	{ "TRY", "No specification: the claim was tried", false },
};

static const struct column rule_columns[] = {
	{ .name = "rule", .role = COLUMN_KEY, .type = TYPE_TEXT },
	{ .name = "group", .role = COLUMN_LABEL, .type = TYPE_TEXT, .detail = true },
	{ .name = "level",
	  .role = COLUMN_LABEL,
	  .type = TYPE_TEXT,
	  .help = "The highest that one of its clauses gives" },
	{ .name = "summary", .role = COLUMN_LABEL, .type = TYPE_TEXT },
	{ .name = "consequence", .role = COLUMN_LABEL, .type = TYPE_TEXT, .detail = true },
	{ .name = "authority", .role = COLUMN_LABEL, .type = TYPE_TEXT, .detail = true },
};

static const struct column clause_columns[] = {
	{ .name = "rule", .role = COLUMN_KEY, .type = TYPE_TEXT },
	{ .name = "clause", .role = COLUMN_KEY, .type = TYPE_INT },
	{ .name = "level", .role = COLUMN_LABEL, .type = TYPE_TEXT },
	{ .name = "queries", .role = COLUMN_LABEL, .type = TYPE_TEXT },
	{ .name = "when", .role = COLUMN_LABEL, .type = TYPE_TEXT },
	{ .name = "requires", .role = COLUMN_LABEL, .type = TYPE_TEXT },
};

static struct {
	struct tsv rule_table;
	struct tsv clause_table;
	struct rules_rule *rules;
} known;

static void read_queries(struct rules_clause *clause, const char *names)
{
	char *copy = text_copy(names);

	clause->is_for_every_query = text_equal(names, "*");
	for (size_t i = 0; clause->is_for_every_query && i < property_count(); i++)
		if (!property_at(i)->is_loose && !property_at(i)->is_apart)
			*ARRAY_APPEND(clause->queries, clause->query_count) = property_at(i);
	for (char *rest = copy; *copy && !clause->is_for_every_query && rest;) {
		const struct property *query = property_find(strsep(&rest, " "));

		assert(query);
		*ARRAY_APPEND(clause->queries, clause->query_count) = query;
	}
	free(copy);
}

static void read_clause(const struct tsv *table, size_t row, struct rules_clause *clause)
{
	const char *traits = tsv_text(table, row, "traits");

	*clause = (struct rules_clause){
		.level = finding_level_from_name(tsv_text(table, row, "level")),
		.is_minimum = strstr(traits, "minimum"),
		.is_pedantic = strstr(traits, "pedantic"),
		.when = tsv_text(table, row, "when"),
		.requires = tsv_text(table, row, "requires"),
	};
	clause->is_tried = text_equal(clause->requires, "tried");
	read_queries(clause, tsv_text(table, row, "queries"));
}

static void read_rule(const struct tsv *table, size_t row, struct rules_rule *rule)
{
	*rule = (struct rules_rule){
		.id = tsv_text(table, row, "id"),
		.group = tsv_text(table, row, "group"),
		.summary = tsv_text(table, row, "summary"),
		.consequence = tsv_text(table, row, "consequence"),
	};
	for (size_t i = 0; i < ARRAY_LENGTH(sources); i++) {
		if (text_equal(sources[i].code, tsv_text(table, row, "source"))) {
			rule->source = sources[i].title;
			rule->is_specified = sources[i].is_specified;
		}
	}
	assert(rule->source);
}

/* The two tables have the rules in the same order. */
static void read_tables(void)
{
	const struct tsv *clauses = &known.clause_table;
	size_t row = 0;

	if (known.rules)
		return;
	tsv_open(&known.rule_table, embedded_opencl_rules_tsv);
	tsv_open(&known.clause_table, embedded_opencl_clauses_tsv);
	known.rules = memory_alloc(known.rule_table.row_count, sizeof(*known.rules));
	for (size_t i = 0; i < known.rule_table.row_count; i++) {
		struct rules_rule *rule = &known.rules[i];

		read_rule(&known.rule_table, i, rule);
		while (row < clauses->row_count &&
		       text_equal(tsv_text(clauses, row, "rule"), rule->id))
			read_clause(clauses, row++,
				    ARRAY_APPEND(rule->clauses, rule->clause_count));
		assert(rule->clause_count);
	}
	assert(row == clauses->row_count);
}

size_t rules_count(void)
{
	read_tables();
	return known.rule_table.row_count;
}

const struct rules_rule *rules_at(size_t index)
{
	read_tables();
	return &known.rules[index];
}

static void list_clause(struct row *row, const struct rules_clause *clause)
{
	char *queries = clause->is_for_every_query ? text_copy("each that it defines") : NULL;
	char *when = *clause->when ? condition_describe(clause->when, NULL) : NULL;
	char *requires = clause->is_tried ? text_copy("holds when tried") :
					    condition_describe(clause->requires, NULL);

	for (size_t i = 0; !clause->is_for_every_query && i < clause->query_count; i++)
		text_append(&queries, "%s%s", i ? ", " : "", clause->queries[i]->name);
	if (clause->is_pedantic)
		text_append(&when, "%sunder --pedantic", when ? "; " : "");
	row_set_text(row, "level", finding_level_name(clause->level));
	row_set_text(row, "queries", queries);
	row_set_text(row, "when", when ?: "always");
	row_set_text(row, "requires", requires);
	free(queries);
	free(when);
	free(requires);
}

void rules_list(struct document *document)
{
	struct table *rules = document_add_table(document, "rules", "Rules", rule_columns,
						 ARRAY_LENGTH(rule_columns));
	struct table *clauses = document_add_table(document, "clauses", "What each rule demands",
						   clause_columns, ARRAY_LENGTH(clause_columns));

	clauses->detail = true;
	for (size_t i = 0; i < rules_count(); i++) {
		const struct rules_rule *rule = rules_at(i);
		struct row *row = table_add_row(rules);
		enum finding_level level = FINDING_NOTE;

		for (size_t j = 0; j < rule->clause_count; j++) {
			struct row *clause_row = table_add_row(clauses);

			row_set_text(clause_row, "rule", rule->id);
			row_set_int(clause_row, "clause", (int64_t)j + 1);
			list_clause(clause_row, &rule->clauses[j]);
			level = MAX(level, rule->clauses[j].level);
		}
		row_set_text(row, "rule", rule->id);
		row_set_text(row, "group", rule->group);
		row_set_text(row, "level", finding_level_name(level));
		row_set_text(row, "summary", rule->summary);
		row_set_text(row, "consequence", rule->consequence);
		row_set_text(row, "authority", rule->source);
	}
}

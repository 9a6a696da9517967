/* The rules of `check`: data/opencl/opencl_rules.tsv and opencl_clauses.tsv. A rule reads a
 * snapshot and never calls a driver, so it runs on a dump too. */
#pragma once

#include "claims/inventory.h"
#include "result/document.h"

/* The tables' headers explain the members. */
struct rules_clause {
	enum finding_level level;
	bool is_minimum;
	bool is_pedantic;
	bool is_tried;
	bool is_for_every_query;
	const struct property **queries;
	size_t query_count;
	const char *when;
	const char *requires;
};

struct rules_rule {
	const char *id;
	const char *group;
	const char *source;
	bool is_specified; /* by Khronos */
	const char *summary;
	const char *consequence;
	struct rules_clause *clauses;
	size_t clause_count;
};

size_t rules_count(void);
const struct rules_rule *rules_at(size_t index);

/* Adds the tables `rules` and `clauses`. */
void rules_list(struct document *document);

struct rules_tally {
	size_t findings[FINDING_VIOLATION + 1]; /* by level */
};

/* Adds the findings, and the tables `checks` and `outcomes`, for whom `choice` takes in. */
struct rules_tally rules_judge(const struct inventory *inventory,
			       const struct device_choice *choice, bool is_pedantic,
			       struct document *document);

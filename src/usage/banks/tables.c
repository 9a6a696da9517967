#include "usage/banks/tables.h"

#include <stdlib.h>

#include "base/lanes.h"
#include "base/memory.h"
#include "base/text.h"

#define KEY(name, kind)                                  \
	{                                                \
		name, .role = COLUMN_KEY, .type = (kind) \
	}
#define PASSES(name, title, ...)                                                          \
	{                                                                                 \
		name, title, .role = COLUMN_VALUE, .type = TYPE_REAL, .unit = UNIT_RATIO, \
			     __VA_ARGS__                                                  \
	}

static const struct column access_columns[] = {
	KEY("arch", TYPE_TEXT),	 KEY("kernel", TYPE_TEXT), KEY("line", TYPE_INT),
	KEY("column", TYPE_INT), KEY("op", TYPE_TEXT),	   KEY("bytes", TYPE_INT),
};

static const struct column expression_columns[] = {
	{ "text", "index", .role = COLUMN_LABEL, .type = TYPE_TEXT },
	{ "wave", .role = COLUMN_LABEL, .type = TYPE_INT, .help = "Lanes in a wave" },
	{ "passes", .role = COLUMN_VALUE, .type = TYPE_INT, .better = BETTER_LOWER,
	  .help = "Of one instruction of the worst wave" },
	{ "ideal_passes", "ideal", .role = COLUMN_VALUE, .type = TYPE_INT,
	  .help = "One for each group of lanes that is served together" },
	{ "least_passes", .role = COLUMN_VALUE, .type = TYPE_INT, .detail = true,
	  .help = "Less than passes where the hardware's choices are unspecified" },
	{ "cycles", .role = COLUMN_VALUE, .type = TYPE_INT, .better = BETTER_LOWER, .detail = true,
	  .help = "The larger of passes and lane groups, idle ones included" },
};

static const struct column kernel_columns[] = {
	PASSES("passes", NULL, .better = BETTER_LOWER, .help = "The mean of a wave instruction"),
	PASSES("ideal_passes", "ideal",
	       .help = "One for each group of lanes that is served together"),
	{ "worst_passes", .role = COLUMN_VALUE, .type = TYPE_INT, .better = BETTER_LOWER,
	  .detail = true },
	{ "share_of_excess", "excess", .role = COLUMN_VALUE, .type = TYPE_REAL, .unit = UNIT_SHARE,
	  .help = "Of all passes above the ideal, in all kernels" },
	{ "file", .role = COLUMN_LABEL, .type = TYPE_TEXT, .help = "If it is an included one" },
	{ "text", "source", .role = COLUMN_LABEL, .type = TYPE_TEXT },
};

static const struct column total_columns[] = {
	{ "instructions", .role = COLUMN_VALUE, .type = TYPE_REAL, .unit = UNIT_COUNT,
	  .detail = true,
	  .help = "Wave instructions of the work-group, or estimated for all launches of a "
		  "kernel" },
	{ "total_passes", .role = COLUMN_VALUE, .type = TYPE_REAL, .unit = UNIT_COUNT,
	  .better = BETTER_LOWER, .detail = true },
	{ "total_ideal_passes", .role = COLUMN_VALUE, .type = TYPE_REAL, .unit = UNIT_COUNT,
	  .detail = true },
	{ "array", .role = COLUMN_LABEL, .type = TYPE_TEXT, .detail = true },
	{ "may_fuse", .role = COLUMN_LABEL, .type = TYPE_BOOL, .detail = true,
	  .help = "It is adjacent to another access, so a compiler may make them one" },
};

static const struct column evidence_column = {
	"evidence", "rule", .role = COLUMN_LABEL, .type = TYPE_TEXT,
	.help = "Whether the rule is measured, documented, inferred or unverified"
};

static const struct column fix_columns[] = {
	KEY("arch", TYPE_TEXT),
	KEY("kernel", TYPE_TEXT),
	KEY("array", TYPE_TEXT),
	KEY("fix", TYPE_TEXT),
	{ "change", .role = COLUMN_LABEL, .type = TYPE_TEXT },
	PASSES("passes", NULL, .better = BETTER_LOWER,
	       .help = "The mean of a wave instruction, over all accesses to the array"),
	PASSES("ideal_passes", "ideal", .better = BETTER_NEITHER),
	PASSES("fused_passes", "if fused", .better = BETTER_LOWER,
	       .help = "For each instruction as written, if the compiler fuses adjacent accesses"),
	{ "extra_bytes", "costs", .role = COLUMN_VALUE, .type = TYPE_INT, .unit = UNIT_CAPACITY,
	  .better = BETTER_LOWER },
	{ "total_passes", .role = COLUMN_VALUE, .type = TYPE_REAL, .unit = UNIT_COUNT,
	  .better = BETTER_LOWER, .detail = true },
	{ "verified", .role = COLUMN_LABEL, .type = TYPE_BOOL,
	  .help = "The patched kernel was replayed, moved every access as planned, and gave the "
		  "same output" },
};

static const struct column rule_columns[] = {
	KEY("arch", TYPE_TEXT),
	KEY("op", TYPE_TEXT),
	KEY("bytes", TYPE_INT),
	{ "title", .role = COLUMN_LABEL, .type = TYPE_TEXT, .detail = true },
	{ "wave", .role = COLUMN_VALUE, .type = TYPE_INT },
	{ "banks", .role = COLUMN_VALUE, .type = TYPE_INT },
	{ "bank_bytes", "width", .role = COLUMN_VALUE, .type = TYPE_INT, .unit = UNIT_CAPACITY },
	{ "evidence", "rule", .role = COLUMN_LABEL, .type = TYPE_TEXT },
	{ "groups", "lanes served together", .role = COLUMN_LABEL, .type = TYPE_TEXT },
	{ "reference", .role = COLUMN_LABEL, .type = TYPE_TEXT, .detail = true },
	{ "names", .role = COLUMN_LABEL, .type = TYPE_TEXT, .detail = true },
};

static struct table *access_table(struct document *document, bool of_kernels, bool compares)
{
	struct table *table = document_add_table(document, "accesses", "Local-memory accesses",
						 access_columns, ARRAY_LENGTH(access_columns));
	const struct column *own = of_kernels ? kernel_columns : expression_columns;
	size_t count = of_kernels ? ARRAY_LENGTH(kernel_columns) : ARRAY_LENGTH(expression_columns);
	struct column evidence = evidence_column;

	for (size_t i = 0; i < count; i++)
		table_add_column(table, &own[i]);
	for (size_t i = 0; i < ARRAY_LENGTH(total_columns); i++)
		table_add_column(table, &total_columns[i]);
	evidence.detail = of_kernels && !compares;
	table_add_column(table, &evidence);
	table_set_caption(
		table,
		"Passes of one wave instruction, %s. Passes above the ideal are bank conflicts.",
		of_kernels ? "on average, counted as written" : "for the worst wave");
	return table;
}

struct table *bank_tables_open_accesses(struct document *document, bool compares)
{
	return access_table(document, true, compares);
}

static void note_weak_rule(struct document *document, const struct bank_architecture *architecture,
			   const struct bank_tally *tally)
{
	const struct bank_rule *rule = tally->weakest;
	char *message = text_format("The rule for %u-byte %ss is %s: %s.", tally->site->bytes,
				    bank_op_name(tally->site->op),
				    bank_evidence_name(rule->evidence), rule->source);
	bool known = false;

	for (size_t i = 0; i < document->finding_count; i++)
		known |= text_equal(document->findings[i].message, message) &&
			 text_equal(document->findings[i].subject, architecture->id);
	if (!known)
		document_add_finding(document,
				     &(struct finding){ "rule-inferred", FINDING_NOTE, message,
							.subject = architecture->id });
	free(message);
}

static void fill_expression(struct row *row, const struct bank_architecture *architecture,
			    const struct bank_cost *cost)
{
	row_set_int(row, "wave", architecture->wave);
	row_set_int(row, "passes", cost->passes);
	row_set_int(row, "ideal_passes", cost->ideal_passes);
	row_set_int(row, "least_passes", cost->least_passes);
	row_set_int(row, "cycles", cost->cycles);
	if (cost->least_passes < cost->passes)
		row_add_note(row, "passes", "from %u to %u: which word is broadcast is unspecified",
			     cost->least_passes, cost->passes);
}

static void fill_kernel(struct row *row, const struct bank_tally *tally)
{
	row_set_int(row, "column", tally->site->column);
	row_set_real(row, "passes", tally->passes / tally->instructions);
	row_set_real(row, "ideal_passes", tally->ideal_passes / tally->instructions);
	row_set_int(row, "worst_passes", tally->worst_cost.passes);
	row_set_text(row, "file", tally->site->file);
}

void bank_tables_add_accesses(struct document *document,
			      const struct bank_architecture *architecture, const char *kernel,
			      const struct bank_tallies *tallies)
{
	struct table *table = access_table(document, kernel, false);

	for (size_t i = 0; i < tallies->count; i++) {
		const struct bank_tally *tally = &tallies->items[i];
		struct row *row = table_add_row(table);

		row_set_text(row, "arch", architecture->id);
		row_set_text(row, "kernel", kernel);
		if (tally->site->line)
			row_set_int(row, "line", tally->site->line);
		row_set_text(row, "op", bank_op_name(tally->site->op));
		row_set_int(row, "bytes", tally->site->bytes);
		row_set_text(row, "text", tally->site->text);
		row_set_text(row, "array", tally->arrays);
		row_set_real(row, "instructions", tally->instructions);
		row_set_real(row, "total_passes", tally->passes);
		row_set_real(row, "total_ideal_passes", tally->ideal_passes);
		row_set_bool(row, "may_fuse", tally->may_fuse);
		row_set_text(row, "evidence", bank_evidence_name(tally->weakest->evidence));
		row_set_source(row, SOURCE_MODELLED);
		if (kernel)
			fill_kernel(row, tally);
		else
			fill_expression(row, architecture, &tally->worst_cost);
		if (tally->may_fuse)
			row_add_note(row, NULL,
				     "adjacent to another access: the compiler may fuse them");
		if (tally->site->is_async_copy)
			row_add_note(row, NULL,
				     "an asynchronous copy, taken to give work-items its elements "
				     "in turn");
		if (tally->worst_cost.piece_bytes < tally->site->bytes)
			row_add_note(
				row, NULL,
				"too wide or misaligned to go whole: counted as pieces of %u bytes",
				tally->worst_cost.piece_bytes);
	}
}

void bank_tables_note_weak_rules(struct document *document,
				 const struct bank_architecture *architecture,
				 const struct bank_tallies *tallies)
{
	for (size_t i = 0; i < tallies->count; i++)
		if (tallies->items[i].weakest->evidence >= EVIDENCE_INFERRED)
			note_weak_rule(document, architecture, &tallies->items[i]);
}

static double excess_of(const struct row *row)
{
	return row_real(row, "total_passes") - row_real(row, "total_ideal_passes");
}

void bank_tables_share_excess(struct document *document)
{
	struct table *table = document_table(document, "accesses");
	size_t count;
	const struct bank_architecture *all = bank_architectures(&count);

	for (size_t i = 0; i < count; i++) {
		double excess = 0;

		for (size_t j = 0; j < table->row_count; j++)
			if (text_equal(row_text(table->rows[j], "arch"), all[i].id))
				excess += excess_of(table->rows[j]);
		for (size_t j = 0; j < table->row_count; j++)
			if (text_equal(row_text(table->rows[j], "arch"), all[i].id))
				row_set_real(table->rows[j], "share_of_excess",
					     excess > 0 ? excess_of(table->rows[j]) / excess : 0);
	}
	table_sort_descending(table, "share_of_excess");
}

const struct bank_fix *bank_tables_best_fix(const struct bank_fixes *fixes)
{
	const struct bank_fix *pad = &fixes->of_kind[BANK_LAYOUT_PAD];
	const struct bank_fix *swizzle = &fixes->of_kind[BANK_LAYOUT_XOR];

	if (!swizzle->found)
		return pad->found ? pad : NULL;
	if (pad->found && pad->score.passes + pad->score.fused_passes <=
				  swizzle->score.passes + swizzle->score.fused_passes)
		return pad;
	return swizzle;
}

void bank_tables_add_fixes(struct document *document, const struct bank_architecture *architecture,
			   const char *kernel, const struct bank_array *array,
			   const struct bank_fixes *fixes, struct row *rows[3])
{
	static const char *const kinds[] = { "none", "pad", "xor" };

	for (size_t kind = 0; kind < ARRAY_LENGTH(kinds); kind++) {
		const struct bank_fix *fix = &fixes->of_kind[kind];
		struct row *row;
		char *change;

		rows[kind] = NULL;
		if (!fix->found || !(bank_tables_best_fix(fixes) || (fixes->has_runs && !kernel)))
			continue;
		rows[kind] = row = table_add_row(document_add_table(
			document, "fixes", "Fixes", fix_columns, ARRAY_LENGTH(fix_columns)));
		change = bank_layout_describe(&fix->layout, array);
		row_set_text(row, "arch", architecture->id);
		row_set_text(row, "kernel", kernel);
		row_set_text(row, "array", array->name);
		row_set_text(row, "fix", kinds[kind]);
		row_set_text(row, "change", change);
		row_set_real(row, "passes", fix->score.passes / fix->score.instructions);
		row_set_real(row, "ideal_passes",
			     fix->score.ideal_passes / fix->score.instructions);
		if (fixes->has_runs)
			row_set_real(row, "fused_passes",
				     fix->score.fused_passes / fix->score.instructions);
		row_set_real(row, "total_passes", fix->score.passes);
		row_set_int(row, "extra_bytes", fix->extra_bytes);
		row_set_source(row, SOURCE_MODELLED);
		free(change);
	}
}

static void add_rule(struct table *table, const struct bank_architecture *architecture,
		     enum bank_op op, unsigned bytes)
{
	const struct bank_rule *rule = bank_rule_for(architecture, op, bytes);
	struct row *row = table_add_row(table);
	char *groups = NULL;

	if (rule->split_bytes) {
		text_append(&groups, "as pieces of %u bytes", rule->split_bytes);
	} else {
		groups = lanes_format_groups(rule->groups, rule->group_count);
		row_set_int(row, "banks", rule->banks);
		row_set_int(row, "bank_bytes", rule->bank_bytes);
	}
	if (rule->merges)
		row_add_note(row, "groups",
			     "twice as many if neighbouring lanes read the same address");
	row_set_text(row, "arch", architecture->id);
	row_set_text(row, "op", bank_op_name(op));
	row_set_int(row, "bytes", bytes);
	row_set_text(row, "title", architecture->title);
	row_set_int(row, "wave", architecture->wave);
	row_set_text(row, "groups", groups);
	row_set_text(row, "evidence", bank_evidence_name(rule->evidence));
	row_set_text(row, "reference", rule->source);
	row_set_text(row, "names", architecture->names);
	row_set_source(row, SOURCE_REPORTED);
	free(groups);
}

void bank_tables_add_rules(struct document *document, const struct bank_architecture *const *chosen)
{
	struct table *table = document_add_table(document, "bank_rules", "Bank rules", rule_columns,
						 ARRAY_LENGTH(rule_columns));

	for (; *chosen; chosen++)
		for (enum bank_op op = BANK_LOAD; op <= BANK_STORE; op++)
			for (unsigned bytes = 4; bytes <= BANK_WIDEST_BYTES; bytes += 4)
				if (bank_rule_for(*chosen, op, bytes)->source)
					add_rule(table, *chosen, op, bytes);
}

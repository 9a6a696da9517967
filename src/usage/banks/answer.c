#include "usage/banks/answer.h"

#include <errno.h>
#include <stdlib.h>

#include "base/text.h"
#include "usage/banks/picture.h"
#include "usage/banks/tables.h"

static void explain_access(struct document *document, const struct bank_architecture *architecture,
			   const struct bank_tally *tally)
{
	const struct bank_site *site = tally->site;
	const struct bank_cost *cost = &tally->worst_cost;
	char *name =
		text_format("the %u-byte %s %s", site->bytes, bank_op_name(site->op), site->text);
	char *verdict;

	if (site->line)
		text_append(&name, " (expression %u)", site->line);
	if (cost->passes == cost->ideal_passes)
		verdict = text_format("has no conflict: %u pass%s for a wave of %u lanes",
				      cost->passes, cost->passes == 1 ? "" : "es",
				      architecture->wave);
	else if (cost->least_passes < cost->passes)
		verdict = text_format("can conflict: from %u to %u passes where the ideal is %u",
				      cost->least_passes, cost->passes, cost->ideal_passes);
	else
		verdict = text_format("has a %.3g-way conflict: %u passes where the ideal is %u",
				      (double)cost->passes / cost->ideal_passes, cost->passes,
				      cost->ideal_passes);
	document_add_summary(document, "On %s, %s %s.", architecture->title, name, verdict);
	bank_picture(document, architecture, &tally->worst, name);
	free(verdict);
	free(name);
}

static void explain_fix(struct document *document, const struct bank_array *array,
			const struct bank_fixes *fixes)
{
	const struct bank_score *plain = &fixes->of_kind[BANK_LAYOUT_PLAIN].score;
	const struct bank_fix *fix = bank_tables_best_fix(fixes);
	char *change;

	if (!fix) {
		if (plain->passes > plain->ideal_passes)
			document_add_summary(document, "No padding or swizzle of %s helps.",
					     array->name);
		return;
	}
	change = bank_layout_describe(&fix->layout, array);
	document_add_summary(document, "To %s, %s. That costs %u bytes.",
			     fix->score.passes > fix->score.ideal_passes ? "lessen it" :
									   "reach the ideal",
			     change, fix->extra_bytes);
	free(change);
}

/* Returns whether anything conflicts. */
static bool answer_for(struct document *document, const struct bank_architecture *architecture,
		       const struct bank_trace *trace, bool explain)
{
	struct bank_tallies tallies;
	bool conflicts;

	bank_tally(architecture, trace, &tallies);
	bank_tables_add_accesses(document, architecture, NULL, &tallies);
	if (explain)
		bank_tables_note_weak_rules(document, architecture, &tallies);
	for (size_t i = 0; i < tallies.count && explain; i++)
		explain_access(document, architecture, &tallies.items[i]);
	for (unsigned array = 0; array < trace->array_count; array++) {
		struct bank_fixes fixes;
		struct row *rows[3];

		bank_search(architecture, trace, array, &fixes);
		bank_tables_add_fixes(document, architecture, NULL, &trace->arrays[array], &fixes,
				      rows);
		if (explain)
			explain_fix(document, &trace->arrays[array], &fixes);
	}
	conflicts = tallies.passes > tallies.ideal_passes;
	bank_tallies_release(&tallies);
	return conflicts;
}

int bank_answer(struct document *document, const struct bank_index_request *request,
		const struct bank_architecture *const *chosen, struct error *err)
{
	/* An expression's trace depends on the architecture only through the size of a wave. */
	struct bank_trace by_wave[BANK_LANES + 1] = { 0 };
	size_t conflicting = 0;
	size_t count = 0;
	int rc = 0;

	for (; chosen[count] && rc == 0; count++) {
		struct bank_trace *trace = &by_wave[chosen[count]->wave];

		if (!trace->site_count)
			rc = bank_index_trace(request, chosen[count]->wave, trace, err);
		if (rc == 0)
			conflicting += answer_for(document, chosen[count], trace, !chosen[1]);
		else if (chosen[1] && !request->group[0] && trace->site_count && rc == -ERANGE)
			error_format(err, "%s; %s has %u lanes, so give --group", err->message,
				     chosen[count]->id, chosen[count]->wave);
	}
	if (rc == 0 && count && by_wave[chosen[0]->wave].assumes_first_group)
		document_add_summary(
			document,
			"This is for work-group 0, in a grid of one. To take the worst of "
			"others, add for example -D blockIdx.x=0..7 -D gridDim.x=8.");
	for (size_t wave = 0; wave <= BANK_LANES; wave++)
		bank_trace_release(&by_wave[wave]);
	if (rc < 0 || count == 1)
		return rc;
	document_add_summary(document,
			     "There are conflicts on %zu of these %zu architectures. Name one with "
			     "--arch to see its lanes, its fixes and the source of its rule.",
			     conflicting, count);
	if (document_table(document, "fixes"))
		document_table(document, "fixes")->detail = count > 3;
	return 0;
}

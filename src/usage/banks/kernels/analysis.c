#include "usage/banks/kernels/analysis.h"

#include <errno.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/progress.h"
#include "base/text.h"
#include "usage/banks/kernels/account.h"
#include "usage/banks/kernels/patch.h"
#include "usage/banks/kernels/source.h"
#include "usage/banks/picture.h"
#include "usage/banks/tables.h"

enum { SHOWN_ACCESSES = 16 };

#define ROUNDING 1e-9

struct advice {
	char *changes; /* NULL if there are none */
	double saved_passes;
};

struct study {
	struct document *document;
	struct bank_analysis *analysis;
	struct bank_edits *edits; /* by kernel; those of one source are all with its first kernel */

	/* The access with the most excess, on the first architecture. */
	double worst_excess;
	struct bank_access worst;
	char *worst_name;

	char *clean_names; /* of the kernels that use local memory without a conflict */
};

static size_t first_with_source(const struct bank_kernels *kernels,
				const struct bank_kernel *kernel)
{
	size_t first = 0;

	while (!text_equal(kernels->items[first].source, kernel->source))
		first++;
	return first;
}

static bool has_other_builds(const struct bank_kernels *kernels, const struct bank_kernel *kernel)
{
	for (const struct bank_kernel *other = kernels->items;
	     other < kernels->items + kernels->count; other++)
		if (other != kernel && text_equal(other->name, kernel->name) &&
		    text_equal(other->source, kernel->source))
			return true;
	return false;
}

/* Tries the better fix and then the other. Returns the one to recommend. */
static const struct bank_fix *patch_array(struct bank_patch *patch, unsigned array,
					  const struct bank_fixes *fixes, struct row *rows[3])
{
	const struct bank_fix *best = bank_tables_best_fix(fixes);
	const struct bank_fix *other =
		&fixes->of_kind[best->layout.kind == BANK_LAYOUT_PAD ? BANK_LAYOUT_XOR :
								       BANK_LAYOUT_PAD];
	const struct bank_fix *in_order[] = { best, other };

	for (size_t i = 0; i < ARRAY_LENGTH(in_order) && in_order[i]->found; i++) {
		struct row *row = rows[in_order[i]->layout.kind];
		struct error why;

		row_set_bool(row, "verified",
			     bank_patch_try(patch, array, &in_order[i]->layout, &why));
		if (row_bool(row, "verified"))
			return in_order[i];
		row_add_note(row, "verified", "no patch: %s", why.message);
	}
	return best;
}

static void advise(struct advice *advice, const struct bank_fixes *fixes,
		   const struct bank_fix *fix, const struct row *row)
{
	const struct bank_score *plain = &fixes->of_kind[BANK_LAYOUT_PLAIN].score;

	advice->saved_passes +=
		plain->passes - plain->ideal_passes - (fix->score.passes - fix->score.ideal_passes);
	text_append(&advice->changes, "%s%s (%s more%s)", advice->changes ? " and " : "",
		    row_text(row, "change"), unit_format(fix->extra_bytes, UNIT_CAPACITY).text,
		    row_bool(row, "verified") ? ", verified by replay" : "");
}

/* Gives advice only with a patch to make. */
static struct advice add_fixes(struct document *document,
			       const struct bank_architecture *architecture, const char *label,
			       const struct bank_trace *trace, struct bank_patch *patch)
{
	struct advice advice = { 0 };

	for (unsigned array = 0; array < trace->array_count; array++) {
		const struct bank_fix *fix;
		struct bank_fixes fixes;
		struct row *rows[3];

		bank_search(architecture, trace, array, &fixes);
		bank_tables_add_fixes(document, architecture, label, &trace->arrays[array], &fixes,
				      rows);
		if (!patch || !bank_tables_best_fix(&fixes))
			continue;
		fix = patch_array(patch, array, &fixes, rows);
		advise(&advice, &fixes, fix, rows[fix->layout.kind]);
	}
	return advice;
}

/* A new sentence. */
static char *phrase(const struct advice *advice, const struct bank_tallies *tallies)
{
	double ratio = (tallies->passes - advice->saved_passes) / tallies->ideal_passes;

	if (!advice->changes)
		return text_copy("No padding or swizzle helps.");
	if (ratio < 1 + ROUNDING)
		return text_format("To reach the ideal, %s.", advice->changes);
	return text_format("To bring that to %.2f, %s.", ratio, advice->changes);
}

static double excess_of(const struct bank_tally *tally)
{
	return tally->passes - tally->ideal_passes;
}

static void summarise(struct study *study, const struct bank_kernel *kernel,
		      const struct bank_tallies *tallies, const struct advice *advice)
{
	const char *title = study->analysis->chosen[0]->title;
	const struct bank_tally *worst = tallies->items;
	char *remedy;
	char *place;

	for (size_t i = 0; i < tallies->count; i++)
		if (excess_of(&tallies->items[i]) > excess_of(worst))
			worst = &tallies->items[i];
	if (excess_of(worst) <= 0) {
		text_append(&study->clean_names, "%s%s", study->clean_names ? ", " : "",
			    kernel->label);
		return;
	}
	remedy = phrase(advice, tallies);
	place = text_format("the %s on line %u%s%s", bank_op_name(worst->site->op),
			    worst->site->line, worst->site->file ? " of " : "",
			    worst->site->file ? worst->site->file : "");
	document_add_summary(study->document,
			     "On %s, %s takes %.2f times the ideal passes, and %s makes %.0f%% of "
			     "the excess. %s",
			     title, kernel->label, tallies->passes / tallies->ideal_passes, place,
			     100 * excess_of(worst) / (tallies->passes - tallies->ideal_passes),
			     remedy);
	if (excess_of(worst) > study->worst_excess) {
		study->worst_excess = excess_of(worst);
		study->worst = worst->worst;
		free(study->worst_name);
		study->worst_name = text_format("%s in %s", place, kernel->label);
	}
	free(remedy);
	free(place);
}

static void study_replay(struct study *study, const struct bank_kernel *kernel,
			 const struct bank_replay *replay)
{
	const struct bank_analysis *analysis = study->analysis;
	struct bank_edits *edits = &study->edits[first_with_source(analysis->kernels, kernel)];
	struct bank_patch patch = { analysis->replayer, kernel, replay, edits,
				    .has_other_builds =
					    has_other_builds(analysis->kernels, kernel) };

	for (const struct bank_architecture *const *each = analysis->chosen; *each; each++) {
		bool is_first = each == analysis->chosen;
		struct bank_tallies tallies;
		struct advice advice;

		bank_tally(*each, &replay->trace, &tallies);
		bank_tables_add_accesses(study->document, *each, kernel->label, &tallies);
		if (!analysis->chosen[1])
			bank_tables_note_weak_rules(study->document, *each, &tallies);
		bank_account_add_kernel(study->document, *each, kernel, replay, &tallies);
		advice = add_fixes(study->document, *each, kernel->label, &replay->trace,
				   is_first ? &patch : NULL);
		if (is_first && tallies.count)
			summarise(study, kernel, &tallies, &advice);
		bank_tallies_release(&tallies);
		free(advice.changes);
	}
	bank_account_add_findings(study->document, kernel, replay);
	bank_edits_copy(edits, &patch.edits);
	bank_edits_release(&patch.edits);
}

static int replay_kernel(const struct bank_analysis *analysis, const struct bank_kernel *kernel,
			 struct bank_replay *replay, struct error *err)
{
	static const char *const reasons[] = {
		[LAUNCH_PENDING] = "the program ended before the device ran it",
		[LAUNCH_WITHOUT_SOURCE] = "its program has no source: it was made from a binary or "
					  "IL, or by clLinkProgram",
		[LAUNCH_WITHOUT_ROOM] = "its buffers would take over a quarter of the room in "
					"TMPDIR, or pass the limit on file size",
		[LAUNCH_UNREADABLE] = "the driver would not copy its buffers",
	};

	if (kernel->launch_count)
		return bank_replayer_run(analysis->replayer, kernel, kernel->source, replay, err);
	return reasons[kernel->unsaved] ? error_set(err, ENOTSUP, "%s", reasons[kernel->unsaved]) :
					  0;
}

static int study_kernel(struct study *study, const struct bank_kernel *kernel, struct error *err)
{
	struct bank_replay replay = { 0 };
	int rc = replay_kernel(study->analysis, kernel, &replay, err);

	if (rc == 0) {
		replay.trace.has_data = true;
		bank_source_quote_sites(kernel, &replay.trace);
		study_replay(study, kernel, &replay);
	} else if (study->analysis->fails_with_kernel) {
		error_prefix(err, "cannot replay %s", kernel->label);
	} else {
		bank_account_add_refusal(study->document, study->analysis->chosen, kernel,
					 err->message);
		rc = 0;
	}
	bank_replay_release(&replay);
	return rc;
}

static void add_diff(struct study *study)
{
	struct bank_analysis *analysis = study->analysis;

	for (size_t i = 0; i < analysis->kernels->count; i++) {
		const struct bank_kernel *kernel = &analysis->kernels->items[i];
		char *path;
		char *diff;

		if (!study->edits[i].count)
			continue;
		path = kernel->path ? text_copy(kernel->path) : text_format("%s.cl", kernel->label);
		diff = bank_edits_diff(&study->edits[i], kernel->source, path);
		text_append(&analysis->diff, "%s", diff);
		free(diff);
		free(path);
	}
	if (analysis->diff)
		document_add_listing(study->document, "patch", "Patch, verified by replay",
				     analysis->diff);
}

int bank_analyse(struct document *document, struct bank_analysis *analysis, struct error *err)
{
	const struct bank_kernels *kernels = analysis->kernels;
	struct study study = { document, analysis,
			       .edits = memory_alloc(kernels->count + 1, sizeof(*study.edits)) };
	int rc = 0;

	bank_account_add_table(document);
	bank_tables_open_accesses(document, analysis->chosen[1])->summary_rows = SHOWN_ACCESSES;
	for (size_t i = 0; i < kernels->count && rc == 0; i++) {
		progress_step(i, kernels->count, "replaying %s", kernels->items[i].label);
		rc = study_kernel(&study, &kernels->items[i], err);
	}
	progress_clear();
	bank_tables_share_excess(document);
	if (study.worst_name)
		bank_picture(document, analysis->chosen[0], &study.worst, study.worst_name);
	add_diff(&study);
	if (study.clean_names)
		document_add_summary(document,
				     "On %s, the replayed work-groups show no bank conflict in %s.",
				     analysis->chosen[0]->title, study.clean_names);
	if (!document->summary_count)
		document_add_summary(document, "No access to local memory was replayed.");
	for (size_t i = 0; i < kernels->count; i++)
		bank_edits_release(&study.edits[i]);
	free(study.edits);
	free(study.worst_name);
	free(study.clean_names);
	return rc;
}

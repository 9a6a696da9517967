#include "verdict/diff/diff.h"

#include <stdlib.h>

#include "base/text.h"
#include "result/completeness.h"
#include "verdict/diff/changes.h"
#include "verdict/diff/code_changes.h"
#include "verdict/diff/shift.h"
#include "verdict/diff/speedup.h"

static const char *plural(size_t count)
{
	return count == 1 ? "" : "s";
}

static bool program_failed(const struct document *result)
{
	return document_has_finding(result, "program-killed") ||
	       document_has_finding(result, "program-failed");
}

static void append_tally(char **text, const struct diff_changes *c)
{
	const size_t *counts = c->by_verdict;

	text_append(text, " in %zu figure%s", c->compared, plural(c->compared));
	if (counts[DIFF_IMPROVEMENT])
		text_append(text, "; %zu improved", counts[DIFF_IMPROVEMENT]);
	if (counts[DIFF_NOISE])
		text_append(text, "; %zu moved within the noise", counts[DIFF_NOISE]);
	if (counts[DIFF_REMOVED] || counts[DIFF_ADDED])
		text_append(text, "; %zu only before, %zu only after", counts[DIFF_REMOVED],
			    counts[DIFF_ADDED]);
}

static void add_summary(const struct diff_changes *c, bool incomplete, struct document *document)
{
	const size_t *counts = c->by_verdict;
	char *text = counts[DIFF_REGRESSION] ?
			     text_format("%zu regression%s", counts[DIFF_REGRESSION],
					 plural(counts[DIFF_REGRESSION])) :
			     text_copy(incomplete ? "Of what was counted, nothing got worse" :
						    "No regression");

	text_append(&text, " beyond %g%%", c->options->tolerance * 100);
	/* A program has thousands of figures, and most are too small to be worth counting aloud. */
	if (!c->join)
		append_tally(&text, c);
	else if (c->context->time.verdict == DIFF_CHANGED && !counts[DIFF_REGRESSION])
		text_append(&text, ", but time was not judged");
	document_add_summary(document, "%s.", text);
	free(text);
	if (counts[DIFF_LOST])
		document_add_remark(document, FINDING_WARNING, "figures-lost",
				    "The second result could not get %zu figure%s of the first.",
				    counts[DIFF_LOST], plural(counts[DIFF_LOST]));
}

static void warn_if_unequal(struct document *document, const char *id, const char *what,
			    const json_t *before, const json_t *after)
{
	if (json_is_string(before) && json_is_string(after) && !json_equal(before, after))
		document_add_remark(document, FINDING_WARNING, id, "%s: %s, then %s.", what,
				    json_string_value(before), json_string_value(after));
}

static void compare_circumstances(const struct document *before, const struct document *after,
				  struct document *document)
{
	if (program_failed(before) && !program_failed(after))
		document_add_remark(
			document, FINDING_WARNING, "first-program-failed",
			"The first program failed, so it may not have done all its work.");
	warn_if_unequal(document, "machines-differ", "The results are from different machines",
			json_object_get(before->run, "host"), json_object_get(after->run, "host"));
	warn_if_unequal(document, "cpus-differ",
			"The CPUs differ, and a library may choose its code by the CPU",
			document_condition(before, "cpu"), document_condition(after, "cpu"));
	if (!document_has_finding(document, "cpus-differ"))
		warn_if_unequal(document, "cpus-differ",
				"The CPUs have one name, but their models differ",
				document_condition(before, "cpu_model"),
				document_condition(after, "cpu_model"));
	warn_if_unequal(document, "versions-differ", "The versions of hwassay differ",
			json_object_get(before->tool, "version"),
			json_object_get(after->tool, "version"));
}

/* What went uncounted could hide any regression, on either side. */
static bool refuse_incomplete(const struct diff_changes *c, const struct document *result,
			      const char *which, struct document *document)
{
	const struct finding *gap = c->compares_work ? completeness_gap(result) : NULL;

	if (!gap)
		return false;
	document_add_summary(
		document,
		"The counts of the %s result are incomplete, so the comparison cannot pass. %s",
		which, gap->message);
	document_add_remark(document, FINDING_WARNING, "counts-incomplete",
			    "The counts of the %s result are incomplete.", which);
	return true;
}

static bool is_of_program(const struct document *result)
{
	return document_table(result, "metrics") || document_table(result, "profile") ||
	       document_table(result, "gpu_kernels");
}

/* Returns the number of regressions. */
static int describe(struct diff_changes *changes, const struct diff_speedup *speedup,
		    struct document *document)
{
	const struct document *before = changes->context->before;
	const struct document *after = changes->context->after;
	bool newly_fails = program_failed(after) && !program_failed(before);
	bool incomplete = false;

	compare_circumstances(before, after, document);
	if (newly_fails)
		document_add_summary(document,
				     "The second program failed and the first did not. That is a "
				     "regression, whatever the figures say.");
	if (!speedup->is_paired)
		incomplete = refuse_incomplete(changes, after, "second", document) ||
			     refuse_incomplete(changes, before, "first", document);
	if (changes->join) {
		diff_speedup_describe(speedup, changes->context, document);
		diff_code_changes_add(changes->join, document);
		diff_shift_add(changes->join, document);
	}
	diff_changes_tabulate(changes, document);
	if (speedup->is_paired)
		return newly_fails + (speedup->judgement.verdict == DIFF_REGRESSION);
	add_summary(changes, incomplete, document);
	return (int)changes->by_verdict[DIFF_REGRESSION] + newly_fails + incomplete;
}

int diff_compare(const struct document *before, const struct document *after,
		 const struct diff_options *options, struct document *document, struct error *err)
{
	const struct diff_speedup speedup = diff_speedup_find(before, after, options);
	const struct diff_context context = { before, after, options->tolerance,
					      speedup.judgement };
	struct diff_changes changes = { .options = options, .context = &context };
	struct diff_join join;
	int rc;

	if (is_of_program(before) && is_of_program(after)) {
		diff_join_open(&join, before, speedup.before_seconds, after, speedup.after_seconds);
		changes.join = &join;
	}
	rc = diff_changes_find(&changes, err);
	if (rc == 0)
		rc = describe(&changes, &speedup, document);
	if (changes.join)
		diff_join_close(&join);
	diff_changes_release(&changes);
	return rc;
}

/* What changed between two results, and whether it is a regression. docs/comparing.md has the
 * rules. */
#pragma once

#include "base/error.h"
#include "result/repeats.h"

struct diff_options {
	double tolerance; /* relative */

	/* Shell patterns for names of tables or figures. With none, everything is compared. */
	char **only;
	size_t only_count;

	/* Runs that were made in turn, equally many of each program; or NULL. They stand for the
	 * results' own times, and then only the time can regress. */
	const struct repeats *paired_before;
	const struct repeats *paired_after;
};

/* Adds the table `changes`, a summary and warnings; and for two programs `speedup`, `code_changes`
 * and `roofline_shift`. Returns the number of regressions, or -EINVAL if the results, or one of the
 * patterns, leave nothing to compare. */
int diff_compare(const struct document *before, const struct document *after,
		 const struct diff_options *options, struct document *document, struct error *err);

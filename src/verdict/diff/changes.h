/* The table `changes`: every figure of two results that differs, with its verdict. */
#pragma once

#include "verdict/diff/diff.h"
#include "verdict/diff/join.h"
#include "verdict/diff/judge.h"

enum diff_pattern_use { DIFF_UNUSED, DIFF_USED, DIFF_USED_ASIDE };

struct diff_changes {
	const struct diff_options *options;
	const struct diff_context *context;
	const struct diff_join *join; /* NULL unless both results are of programs */

	/* From diff_changes_find(). */
	struct diff_change *items;
	size_t count;
	size_t by_verdict[DIFF_VERDICT_COUNT];
	size_t compared;
	bool compares_work; /* and not only times or hardware */
	enum diff_pattern_use *pattern_uses;
	bool takes_asides; /* the tables that only a pattern brings in are being compared */
};

/* Returns -EINVAL if the results, or one of the patterns, leave nothing to compare. */
int diff_changes_find(struct diff_changes *changes, struct error *err);
void diff_changes_tabulate(struct diff_changes *changes, struct document *document);
void diff_changes_release(struct diff_changes *changes);

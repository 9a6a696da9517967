/* Native time, derived from the samples of a translated run. docs/report.md gives the method. */
#pragma once

#include "result/document.h"
#include "usage/counts/counts.h"
#include "usage/profile/profile.h"

/* Replaces the time that the finished profile took during bursts of the cache model by what that
 * code would have taken without, and then gives the counts their times. */
void derived_time_join(struct profile *profile, struct counts *counts);

/* Sets `seconds` in the metrics that the counts have been tabulated in. */
void derived_time_tabulate(const struct counts *counts, struct document *document);

/* Widens the spreads in the tables of the profile, which knows only the error of counting. */
void derived_time_add_spreads(const struct counts *counts, struct document *document);

/* Whether a native run did the same work as a counted one, so that its time may go with the counts.
 */
#pragma once

#include "result/document.h"
#include "usage/counts/counts.h"

/* `counts` have their derived times, if they can have any, and are tabulated in `counted`. Adds a
 * warning there if the answer is no. */
bool same_work_check(const struct document *timed, const struct counts *counts, int counted_status,
		     struct document *counted);

/* perf's modifiers, as in cycles:u and cpu/event=0x3c/kD. See
 * tools/perf/Documentation/perf-list.txt in Linux 6.12. */
#pragma once

#include "usage/pmu/event.h"

/* libpfm4 gives the letters that the first set lacks meanings of its own. */
#define PMU_MODIFIERS_OF_BOTH "ukhGHpPSW"
#define PMU_MODIFIERS_OF_PERF PMU_MODIFIERS_OF_BOTH "DIebR"

/* Moves those of `known` at the end of `text`, of which braces can add a second lot, to `letters`.
 */
void pmu_modifiers_cut(char *text, const char *known, char *letters);

/* Returns 0 or -EINVAL. */
int pmu_modifiers_apply(const char *letters, struct pmu_event *event, struct error *err);

/* Whether the two have the same, their modes aside. */
bool pmu_modifiers_agree(const struct pmu_event *a, const struct pmu_event *b);

/* The machine that the fake stands for, from the file that FAKE_PERF_SCRIPT names. One a line:
 *
 *   paranoid LEVEL
 *   pmu TYPE core|shared|task COUNTERS CHECKS  CHECKS is 0 if a group that is too large still opens
 *   held TYPE COUNTERS                         by a watchdog, which the check on opening ignores
 *   cost TYPE EVENT COUNTERS                   0 for a fixed counter, 2 for AMD's FLOP event
 *   narrow TYPE EVENT                          it fits the first four counters only
 *   topdown TYPE                               it has Intel's slots and top-down metrics
 *   presence TYPE CPU SHARE                    of the program's time there; -1 stands for any
 *   count TYPE CONFIG CPU VALUE SHARE          SHARE of the time it runs; -1 leaves that to the
 * fake refuse TYPE CONFIG ERRNO
 *
 * EVENT is matched with a config's low byte, or is 0x100 plus the number of a generic event. */
#pragma once

#include <stddef.h>

#define SCRIPT_LINE_LIMIT 512

struct script_line {
	char verb[16];
	char kind[16];
	double numbers[5];
};

/* The first line with this verb whose leading numbers are `keys`, or -1 there; or NULL. */
const struct script_line *script_find(const char *verb, const double *keys, size_t key_count);

/* The first line for a core PMU, or NULL. */
const struct script_line *script_first_core(void);

/* Holds the model of causes against the hardware counters, on kernels that have one cause each. */
#pragma once

#include "result/document.h"
#include "usage/pmu/machine.h"

/* Adds the table `model_checks`, a sentence, and a warning for each figure that the model misses.
 */
int model_audit(const struct pmu_machine *machine, struct document *document, struct error *err);

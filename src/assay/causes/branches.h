/* Which of a trace's branches are mispredicted, by a predictor of the kind that cores have (TAGE:
 * Seznec and Michaud, 2006), sized to learn as much as the one at hand. */
#pragma once

#include "assay/causes/study.h"

/* Marks the modelled steps, and finds the branches that could be done without. */
void branches_predict(struct study *study);

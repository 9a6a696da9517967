/* Sums what the traces say of each piece of code, and shares its time out among the causes. */
#pragma once

#include "assay/causes/batch.h"
#include "assay/causes/study.h"
#include "verdict/causes/model.h"

/* Zeroed is empty. */
struct shares {
	struct map codes; /* by loop or function */
	struct batch remakes;
	double weighted_hertz, weight;
};

/* The weight is 1 for a trace that stands for its code as well as any could. */
void shares_add(struct shares *shares, const struct study *study, double weight);

/* Moves the sums into the model, and leaves `shares` empty. */
void shares_finish(struct shares *shares, const struct machine *machine, struct model *model);

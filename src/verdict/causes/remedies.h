/* The changes for which a gain is predicted. */
#pragma once

#include "verdict/causes/explanation.h"

/* Fills explanation->remedies from its split. */
void remedies_find(struct explanation *explanation);

/* Why a scalar loop is so, and what vectors would gain, as a new string. NULL for other code. */
char *remedies_account_for_scalar(const struct split_part *stretch);

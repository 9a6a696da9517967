/* What an instruction does, in the quantities that are counted. `amounts` is indexed by those. */
#pragma once

#include "usage/translate/x86/step.h"

/* Adds one run of it, less whatever work varies. */
void work_add_fixed(uint32_t *amounts, const struct chain_step *step);

/* Adds one lane, repeat or tile cell of an instruction whose work varies. */
void work_add_element(uint32_t *amounts, const struct chain_step *step);

/* Its row in the instruction mix: see term_form(). */
uint32_t work_form(const struct chain_step *step);

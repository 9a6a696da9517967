/* From a traced process's addresses to the counted code, and to the names of data. */
#pragma once

#include "assay/causes/study.h"

/* Fills the instructions' `piece` and `offset`. */
void places_find_code(struct study *study, const struct counts *counts);

/* The variable that holds this address, or "" on the heap or a stack. */
void places_name_data(const struct study *study, uint64_t address, char *name, size_t size_bytes);

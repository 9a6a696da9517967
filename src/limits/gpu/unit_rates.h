/* Peaks of local memory, L1 and the matrix units: data/gpu/gpu_unit_rates.tsv. */
#pragma once

#include "platform/gpu/architecture.h"

/* `column` may be any name: one that the table lacks is unknown, like an empty cell. */
struct gpu_rate gpu_unit_rate(const char *architecture_id, const char *column);

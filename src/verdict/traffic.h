/* Why a program's DRAM traffic is not the figure that its author worked out. */
#pragma once

#include "result/document.h"
#include "usage/counts/counts.h"

/* Adds the table `traffic_explanation`, whose rows lead from the
 * expected bytes to the modelled ones, and the same in words to the summary. */
void traffic_explain(const struct counts *counts, double expected_bytes, struct document *document);

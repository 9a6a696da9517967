/* The timed loops as assembly, decoded from the very bytes that were run. */
#pragma once

#include "limits/cpu/insn/loops.h"
#include "result/document.h"

/* Adds one listing for each form. */
void listing_add_loops(const struct insn_loops *loops, struct document *document);

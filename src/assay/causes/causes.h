/* Why the hot code of a run takes the time that it does: from its traces to the model's cycles by
 * cause. docs/causes.md has the method. */
#pragma once

#include "base/error.h"
#include "usage/translate/trace/format.h"
#include "verdict/causes/model.h"

struct causes_input {
	const struct trace_store *store;
	const struct counts *counts; /* finished; they must outlive the model */

	/* What the program's threads can get together, if they or other ranks compete; else 0. */
	double dram_bytes_per_second;
};

/* Studies the most telling traces, for 0.15 s a hot loop and a second at most, less what tracing
 * took. Release `model->codes` with free(). */
int causes_find(const struct causes_input *input, struct model *model, struct error *err);

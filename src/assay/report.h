/* The steps of `report`: claims, a program's usage and limits, joined by a verdict. */
#pragma once

#include "assay/annotate/annotate.h"
#include "assay/limits.h"
#include "base/process.h"
#include "platform/host/device_choice.h"

struct report_request {
	const struct process_spec *program; /* NULL for the machine alone */
	struct device_choice devices;
	struct limits_source limits;
	enum annotate_source source;
	double gpu_budget_seconds;

	/* Where the time comes from, if not from the counted run: see struct count_request. */
	bool native_time;
	size_t repeats;
	const struct document *saved_time;
};

/* Sets `end` whenever the program has run. */
int report_make(const struct report_request *request, struct document *document,
		struct process_end *end, struct error *err);

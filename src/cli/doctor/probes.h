/* What `doctor` tries, each by the code that the commands themselves use. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

struct doctor_probe {
	const char *name;
	const char *serves;
	int (*run)(struct error *err); /* fails with "cause; remedy" */
	bool needs_previous;	       /* so it is left out if that failed */
};

/* Ends with a NULL name. */
extern const struct doctor_probe doctor_probes[];

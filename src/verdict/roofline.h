/* The verdict on a program: which limit holds each part of it back, and how close it comes.
 * docs/report.md describes the method. */
#pragma once

#include "verdict/causes/explanation.h"
#include "verdict/roofs.h"

struct roofline_run {
	const char *name;	 /* of the program */
	unsigned usable_threads; /* that it could have had */
};

/* Adds the summary, the tables `roofline` and `ceilings` with their chart, those of the causes, and
 * findings. */
void roofline_judge(const struct explanation_input *input, const struct roofs *roofs,
		    const struct roofline_run *run, struct document *document);

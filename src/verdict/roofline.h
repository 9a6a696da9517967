/* The verdict on a program: which limit holds each part of it back, and how close it comes.
 * docs/report.md describes the method. */
#pragma once

#include "usage/counts/counts.h"
#include "verdict/roofs.h"

struct roofline_run {
	const char *name;	 /* of the program */
	unsigned usable_threads; /* that it could have had */
};

/* Adds the summary, the tables `roofline` and `ceilings`, their chart, and findings. */
void roofline_judge(const struct counts *counts, const struct roofs *roofs,
		    const struct roofline_run *run, struct document *document);

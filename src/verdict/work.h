/* What a program, a region or a function did, and where that places it under the ceilings. */
#pragma once

#include "usage/counts/counts.h"
#include "verdict/roofs.h"

/* Code with this share of the run gets a sentence in the verdict, and its own limit on the chart.
 */
#define WORK_HOT_WEIGHT 0.05

/* From this share of a limit on, that limit is what holds the work back. */
#define WORK_HELD_SHARE 0.5

/* In a shorter time, starting the process and the sampler's period blur every rate. */
#define WORK_SHORTEST_CLEAR_SECONDS 0.1

/* NAN stands for whatever is not known. The strings belong to the counts. */
struct work {
	const char *function; /* "total" for the program and its regions */
	const char *object;
	const char *region;

	double instructions;
	double flops;
	double fused_flops;
	double flops_by_kind[ROOF_PRECISION_COUNT][CPU_WIDTH_COUNT];
	double bytes[ROOF_LEVEL_COUNT];

	double seconds;		   /* native */
	double translated_seconds; /* of the program or the region */
	double seconds_spread;	   /* of the sampling; NAN if it was timed */
	double threads;		   /* mean working at once */
	double idle_share;	   /* of its time in the kernel, asleep or spinning */
	bool is_vectorised;
	struct symbol_line hottest_line; /* its file may be NULL */
};

struct work_placement {
	/* Each ceiling alone would allow the work to finish in this time; 0 if it sets no limit. */
	double least_seconds[ROOF_NONE];
	enum roof nearest; /* the one that allows least. The counts alone decide it. */
	enum roof bound;   /* the same, or ROOF_NONE if the work is too far below it to care */
	double share;	   /* of that ceiling; may pass 1; NAN with no time */
	double seconds;	   /* that the rates rest on, or NAN */
	bool is_lower_bound;
	bool is_disturbed; /* the measurement of that ceiling */

	/* Of its floating-point work, if it has any to speak of. */
	bool has_arithmetic;
	enum roof_precision precision; /* of most of its FLOPs */
	enum cpu_width width;	       /* of most of its arithmetic instructions */
	double arithmetic_instructions;
	double compute_ceiling;	 /* FLOP/s for its own mix of widths, precisions and FMA */
	double unceiled_share;	 /* of its FLOPs, in formats that have no measured ceiling */
	enum roof plotted_level; /* whose traffic puts it under its own ceiling on the chart */
};

struct work work_of_program(const struct counts *counts);
struct work work_of_region(const struct counts *counts, const struct counts_region *region);
struct work work_of_function(const struct counts *counts, const struct counts_function *function);

/* For sentences and charts, as a new string: "region solve", "unnamed@0x4290 in gzip". */
char *work_name(const struct work *work);

/* Such time is no work, so no ceiling holds it. */
bool work_is_mostly_idle(const struct work *work);

struct work_placement work_place(const struct work *work, const struct roofs *roofs);

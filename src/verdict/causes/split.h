/* A run's measured time, split into causes for each loop, each function and the whole. */
#pragma once

#include "verdict/causes/model.h"

/* Past this part of the measured time, the model's difference from it is unexplained. */
#define SPLIT_TOLERANCE 0.3

/* A stretch is the code that one model_code describes: a loop's own, or a function's outside its
 * loops. A part is a stretch, a function or the program. Times are wall seconds. */
struct split_part {
	const struct counts_function *function; /* NULL for the program */
	const struct counts_loop *loop;
	const struct model_code *code; /* of a stretch that was traced */
	struct counts_time time;
	double instructions; /* of a stretch */

	double traced_seconds;	 /* of work in user code, that the model speaks for */
	double modelled_seconds; /* what it predicts for that; 0 if it has no figure */

	double seconds;			   /* these add up to it: */
	double cause_seconds[CAUSE_COUNT]; /* never negative */
	double saved_seconds[CAUSE_COUNT]; /* with the cause gone */

	/* The stretch that has most of it, or NULL. For a modelled cause of the program, it is
	 * sought in the function that has most. */
	const struct split_part *worst[CAUSE_COUNT];
};

struct split {
	struct split_part program;
	struct split_part **functions; /* those with time, longest first */
	size_t function_count;
	struct split_part **stretches; /* the same */
	size_t stretch_count;
};

/* `model` may be NULL. The result points into both. */
void split_make(struct split *split, const struct counts *counts, const struct model *model);
void split_release(struct split *split);

bool split_model_agrees(const struct split_part *part);

/* What a stretch would save if the model's prediction for it fell to that many cycles. */
double split_saving(const struct split_part *stretch, double cycles);

/* 2 is twice as fast. Infinite if nothing would be left. */
double split_gain(const struct split_part *part, double saved_seconds);

/* The causes by falling time. */
void split_rank(const struct split_part *part, enum cause ranked[CAUSE_COUNT]);

/* Its greatest cause, or two in a near tie, as a new string: "bandwidth and throughput". */
char *split_name_top(const struct split_part *part);

/* As documents spell it: "branch-misses". */
const char *cause_name(enum cause cause);

double model_cycles(const struct model_code *code);

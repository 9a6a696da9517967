/* Why a run took its time, and what would shorten it. docs/causes.md describes the method. */
#pragma once

#include "result/document.h"
#include "usage/profile/profile.h"
#include "verdict/causes/split.h"

struct explanation_input {
	const struct counts *counts;
	const struct profile *profile; /* these may be NULL */
	const struct model *model;
	uint64_t peak_bytes; /* resident, of the largest process; 0 if it is not known */
};

struct explanation_remedy {
	const char *id;		       /* stable: "more-accumulators" */
	const struct split_part *part; /* a stretch, or the program */
	enum cause cause;	       /* that it lessens most */
	double saved_seconds;
	char *advice;
	double gain;	   /* of the part */
	const char *calls; /* the names of the only system calls that it spares, or NULL */
};

struct explanation {
	struct explanation_input input;
	struct split split;
	struct explanation_remedy *remedies; /* by what they would save */
	size_t remedy_count;
};

struct explanation *explanation_new(const struct explanation_input *input);
void explanation_free(struct explanation *explanation);

/* The three things most worth doing, a sentence or two each. */
void explanation_add_priorities(const struct explanation *explanation, struct document *document);

/* A sentence on where the time went, and a finding if much of it is unexplained. */
void explanation_add_overview(const struct explanation *explanation, struct document *document);

/* The tables `causes`, `remedies` and `loops`. */
void explanation_tabulate(const struct explanation *explanation, struct document *document);

/* Those three in turn, for a run that has no roofline. */
void explanation_add_all(const struct explanation_input *input, struct document *document);

/* Of a function, or with NULL of the program. NULL if it has no time. */
const struct split_part *explanation_part(const struct explanation *explanation,
					  const struct counts_function *function);

/* Its best remedies with their gains, as a new string. NULL if it has none. */
char *explanation_advice(const struct explanation *explanation, const struct split_part *part);

/* Other work on the CPUs would slow a faster program in proportion, so it is left out. */
double explanation_saved_share(const struct explanation_remedy *remedy,
			       const struct split_part *program);

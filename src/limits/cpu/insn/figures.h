/* What the timed loops of one form say about it. */
#pragma once

#include "limits/cpu/insn/loops.h"

enum figure_state {
	FIGURE_ABSENT, /* the form has no loop for it */
	FIGURE_CLEAN,
	FIGURE_DISTURBED, /* `cycles` is a guess, probably too high */
	FIGURE_FAILED,
};

struct insn_figure {
	enum figure_state state;
	double cycles;
	double spread;
	int signal; /* of a failure; 0 if the loop could not be encoded */
};

struct insn_figures {
	struct insn_figure latency;	  /* from the slowest operand, on the slowest values */
	struct insn_figure least_latency; /* from the fastest, on the fastest */
	struct insn_figure dense_latency; /* absent unless a chain without gaps is slower */
	struct insn_figure round_trip;
	struct insn_figure rthroughput;
	struct insn_figure least_rthroughput; /* on the fastest values */
	char *remark;			      /* may be NULL; release with free() */
};

/* `loops` are all those of one form. */
struct insn_figures figures_derive(const struct insn_loop *loops, size_t count);

/* The one place where ceilings are taken from measured limits: the tables `flops` and `bandwidth`.
 */
#pragma once

#include "platform/host/cpu_model.h"
#include "result/document.h"

/* The levels of memory come first, nearest the core first. */
enum roof { ROOF_L1, ROOF_L2, ROOF_L3, ROOF_DRAM, ROOF_COMPUTE, ROOF_NONE };

#define ROOF_LEVEL_COUNT ROOF_COMPUTE

enum roof_precision { ROOF_FP64, ROOF_FP32, ROOF_PRECISION_COUNT };

/* Whose ceilings they are. `threads` is 0 for a device other than "cpu". */
struct roofs_scope {
	const char *device;
	unsigned threads;
};

/* The best of the rows that measured one ceiling. */
struct roof_evidence {
	double rate;	       /* 0 if there is none */
	const struct row *row; /* which belongs to the limits; or NULL */
	bool is_disturbed;     /* so the rate may be much too low */
};

/* FLOP/s at one precision and width. */
struct roof_rates {
	double fused;	   /* FMAs alone */
	double plain;	   /* multiplies and adds */
	double best;	   /* of every mix that was timed */
	bool is_disturbed; /* of the best */
};

/* The CPU's, with one number of threads. 0 stands for whatever was not measured. */
struct roofs {
	unsigned threads;
	double bytes_per_second[ROOF_LEVEL_COUNT]; /* with write-allocate */
	bool is_disturbed[ROOF_LEVEL_COUNT];
	struct roof_rates rates[ROOF_PRECISION_COUNT][CPU_WIDTH_COUNT];

	/* Above 1, L3 and DRAM are an even share of what this many ranks get together. */
	unsigned sharing_ranks;

	/* The measurements behind the bandwidths and the best rates; NULL where there is none. */
	const struct row *level_rows[ROOF_LEVEL_COUNT];
	const struct row *rate_rows[ROOF_PRECISION_COUNT][CPU_WIDTH_COUNT];
};

bool roofs_in_scope(const struct row *row, const struct roofs_scope *scope);

/* `width` and `kernel` are patterns as for bash's extglob: "*", "!(mma)". */
struct roof_evidence roofs_find_flops(const struct document *limits,
				      const struct roofs_scope *scope, const char *precision,
				      const char *width, const char *kernel);
struct roof_evidence roofs_find_bandwidth(const struct document *limits,
					  const struct roofs_scope *scope, enum roof level);

/* `limits` must outlive the roofs. */
struct roofs roofs_read(const struct document *limits, unsigned threads);

/* Lowers L3 and DRAM to an even share of those of `node`, which are for all its ranks' threads. */
void roofs_share(struct roofs *roofs, const struct roofs *node, unsigned ranks);

/* At any width. */
double roofs_best_rate(const struct roofs *roofs, enum roof_precision precision);

/* As documents spell them: "DRAM", "fp64". */
const char *roof_name(enum roof roof);
const char *roof_precision_name(enum roof_precision precision);

/* For sentences: "scalar", "256-bit". */
const char *roof_width_words(enum cpu_width width);

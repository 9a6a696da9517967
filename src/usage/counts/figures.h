/* The named figures that the translator's quantities add up to, as metrics and as columns. */
#pragma once

#include "result/metrics.h"
#include "usage/counts/counts.h"

enum figures_set {
	FIGURES_MAIN,  /* instructions, FLOPs and bytes, without their finer parts */
	FIGURES_SHOWN, /* those of the terminal summary, with the traffic of each level */
	FIGURES_ALL,
};

void figures_add_metrics(struct table *metrics, const struct metrics_scope *scope,
			 const struct quantities *work, const struct counts_model *model,
			 enum figures_set set);

void figures_add_columns(struct table *table, const struct counts_model *model,
			 enum figures_set set);

/* Fills the figures that the row's table has columns for. */
void figures_fill_row(struct row *row, const struct quantities *work);

uint64_t figures_flops(const struct quantities *work);
#define FIGURES_NO_TRAFFIC \
	"it ran between bursts of the cache model; stat -g L2 models all of a run"

/* False, for that reason, if its modelled traffic means nothing. */
bool figures_know_traffic(const struct quantities *work);

uint64_t figures_dram_bytes(const struct quantities *work);
uint64_t figures_requested_bytes(const struct quantities *work);

/* `vector_instructions` decide where there are no FLOPs. */
bool figures_are_vectorised(const struct quantities *work, uint64_t vector_instructions);

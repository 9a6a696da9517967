/* From either engine's counts to sheets, with a column for each CPU. */
#pragma once

#include "cli/compat/perfctr/set.h"
#include "cli/compat/perfctr/shares.h"
#include "cli/compat/perfctr/sheet.h"
#include "usage/pmu/run.h"

struct perfctr_context {
	const struct perfctr_set *sets;
	size_t set_count;
	const struct cpu_list *cpus;
	double socket_count;
	double node_count;
	struct perfctr_book book;
	struct perfctr_shares shares; /* of a translated run */
	bool is_pinned;

	/* What the figures need said of them, each thing once. */
	char **remarks;
	size_t remark_count;
};

/* Each adds a sheet for every set, and for markers for every region. */
void perfctr_add_counts(struct perfctr_context *context, const struct pmu_counts *counts);
void perfctr_add_regions(struct perfctr_context *context, struct pmu_run *run);
void perfctr_add_translated(struct perfctr_context *context, const struct counts *counts);
void perfctr_add_translated_interval(struct perfctr_context *context, const struct table *metrics);
void perfctr_add_translated_regions(struct perfctr_context *context, const struct table *metrics);

void perfctr_remark(struct perfctr_context *context, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* The rest is for those functions. */

struct perfctr_column {
	unsigned cpu;
	double seconds;
	double calls;
	bool is_blank; /* its share is in the first column */

	struct pmu_counts counts; /* its plan is NULL after a translated run */
	struct pmu_translated translated;
};

struct perfctr_columns {
	struct perfctr_column *items;
	size_t count;
};

struct perfctr_columns perfctr_columns_of_cpus(const struct perfctr_context *context);

/* Adds the column if there is none yet. */
struct perfctr_column *perfctr_columns_find(struct perfctr_columns *columns, unsigned cpu);
void perfctr_columns_drop_idle(struct perfctr_columns *columns);

/* Takes over the columns. `region` may be NULL. */
void perfctr_columns_add_sheets(struct perfctr_context *context, const char *region,
				struct perfctr_columns *columns);

#include "assay/model_audit.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "assay/causes/causes.h"
#include "assay/count.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/progress.h"
#include "usage/pmu/run.h"
#include "verdict/causes/split.h"

enum figure { FIGURE_CYCLES, FIGURE_BRANCH_MISSES, FIGURE_COUNT };

static const char *const metric_names[FIGURE_COUNT] = { "cycles", "branch_misses" };

/* The arguments of hwassay-known-work. Each runs for about a tenth of a second. */
static const struct kernel {
	const char *name;
	const char *amount;
	const char *set_bytes;
	bool misses_branches;
} kernels[] = {
	{ "chain", "268435456", "4096", false },
	{ "divisions", "67108864", "4096", false },
	{ "random-branches", "33554432", "4096", true },
	{ "chase", "33554432", "262144", false },
};

static const struct column columns[] = {
	{ .name = "kernel", .role = COLUMN_KEY, .type = TYPE_TEXT },
	{ .name = "metric", .role = COLUMN_KEY, .type = TYPE_TEXT },
	{ .name = "counted",
	  .role = COLUMN_VALUE,
	  .type = TYPE_ANY,
	  .unit = UNIT_COUNT,
	  .source = SOURCE_PMU },
	{ .name = "modelled",
	  .role = COLUMN_VALUE,
	  .type = TYPE_REAL,
	  .unit = UNIT_COUNT,
	  .source = SOURCE_MODELLED },
	{ .name = "modelled_over_counted",
	  .heading = "ratio",
	  .role = COLUMN_VALUE,
	  .type = TYPE_REAL,
	  .unit = UNIT_RATIO,
	  .source = SOURCE_DERIVED },
};

/* Fills the rows' `counted`. Returns how many figures could be had, or a negative errno. */
static int count_natively(const struct pmu_machine *machine, const struct process_spec *program,
			  struct row **rows, size_t row_count, struct error *err)
{
	const struct pmu_run_options options = { .program = program, .markers = true };
	struct pmu_plan plan;
	struct pmu_run run;
	int counted = 0;
	int rc;

	pmu_plan_init(&plan, machine, false);
	for (size_t i = 0; i < row_count; i++)
		pmu_plan_use_metric(&plan, pmu_metric_find(metric_names[i]));
	rc = pmu_run(&plan, &options, &run, err);
	if (rc == 0 && (run.end.status || run.end.interrupted || !run.regions.region_count))
		rc = error_set(err, ECANCELED, "the kernel %s ended with status %d",
			       program->argv[1], run.end.status);
	for (size_t i = 0; rc == 0 && i < row_count; i++) {
		struct pmu_counts counts = pmu_run_region(&run, &run.regions.regions[0]);
		const struct pmu_supplier supplier = pmu_counts_supplier(&counts);
		struct pmu_value value =
			pmu_metric_evaluate(pmu_metric_find(metric_names[i]), &supplier);

		pmu_value_store(&value, UNIT_COUNT, rows[i], "counted");
		counted += value.value > 0;
	}
	pmu_run_release(&run);
	pmu_plan_release(&plan);
	return rc < 0 ? rc : counted;
}

/* A kernel is one loop, so the code that was traced most stands for its whole region. */
static int scale_to_region(const struct model *model, const struct counts *counts,
			   double figures[FIGURE_COUNT], struct error *err)
{
	const struct model_code *hottest = NULL;
	double scale;

	for (const struct model_code *code = model->codes; code < model->codes + model->code_count;
	     code++)
		if (!hottest || code->instructions > hottest->instructions)
			hottest = code;
	if (!hottest || hottest->failure || !counts->region_count)
		return error_set(err, ENOTSUP, "%s",
				 hottest && hottest->failure ? hottest->failure :
							       "it was not traced");
	scale = (double)counts->regions[0].work.of[QUANTITY_INSTRUCTIONS] / hottest->instructions;
	figures[FIGURE_CYCLES] = model_cycles(hottest) * scale;
	figures[FIGURE_BRANCH_MISSES] = hottest->branch_misses * scale;
	return 0;
}

static int predict(const struct process_spec *program, double figures[FIGURE_COUNT],
		   struct error *err)
{
	struct counts counts = { .symbols = symbols_new() };
	struct profile *profile = profile_new(counts.symbols, clock_seconds());
	struct document *tables = document_new(NULL);
	struct trace_segment traces = { 0 };
	const struct count_request request = {
		.program = *program,
		.translate = { .markers = true, .profile = profile, .traces = &traces },
		.counts = &counts,
	};
	struct model model = { 0 };
	struct process_end end;
	int rc = translate_check(program->path, err);

	if (rc == 0)
		rc = trace_segment_open(&traces, err);
	if (rc == 0)
		rc = count_program(&request, tables, &end, err);
	if (rc == 0) {
		trace_segment_seal(&traces);
		rc = causes_find(&(struct causes_input){ .store = traces.store, .counts = &counts },
				 &model, err);
	}
	if (rc == 0)
		rc = scale_to_region(&model, &counts, figures, err);
	free(model.codes);
	trace_segment_close(&traces);
	document_free(tables);
	counts_release(&counts);
	profile_free(profile);
	symbols_free(counts.symbols);
	return rc;
}

static void set_modelled(struct row *row, double modelled, struct document *document)
{
	double ratio = modelled / row_real(row, "counted");

	row_set_real(row, "modelled", modelled);
	row_set_real(row, "modelled_over_counted", ratio);
	if (isfinite(ratio) && fabs(ratio - 1) > SPLIT_TOLERANCE)
		document_add_remark(
			document, FINDING_WARNING, "causes-differ",
			"For the kernel %s, the model of causes gives %.2f times the %s "
			"that the counters saw.",
			row_text(row, "kernel"), ratio, row_text(row, "metric"));
}

static int try_kernel(const struct pmu_machine *machine, char *path, const struct kernel *kernel,
		      struct document *document, struct error *err)
{
	char *argv[] = { path, (char *)kernel->name, (char *)kernel->amount,
			 (char *)kernel->set_bytes, NULL };
	const struct process_spec program = { .path = path, .argv = argv };
	const size_t row_count = kernel->misses_branches ? FIGURE_COUNT : FIGURE_BRANCH_MISSES;
	struct row *rows[FIGURE_COUNT] = { 0 };
	double figures[FIGURE_COUNT] = { 0 };
	struct error failure = { "there is no count to compare it with" };
	bool has_model;
	int rc;

	for (size_t i = 0; i < row_count; i++) {
		rows[i] = table_add_row(document_table(document, "model_checks"));
		row_set_text(rows[i], "kernel", kernel->name);
		row_set_text(rows[i], "metric", metric_names[i]);
	}
	rc = count_natively(machine, &program, rows, row_count, err);
	if (rc < 0)
		return rc;
	has_model = rc > 0 && predict(&program, figures, &failure) == 0;
	for (size_t i = 0; i < row_count; i++) {
		if (has_model)
			set_modelled(rows[i], figures[i], document);
		else
			row_set_missing(rows[i], "modelled", "%s", failure.message);
	}
	return 0;
}

static void summarise(const struct table *table, struct document *document)
{
	size_t compared = 0;
	size_t near = 0;

	for (size_t i = 0; i < table->row_count; i++) {
		compared += row_has(table->rows[i], "modelled_over_counted");
		near += fabs(row_real(table->rows[i], "modelled_over_counted") - 1) <=
			SPLIT_TOLERANCE;
	}
	if (compared)
		document_add_summary(document,
				     "The model of causes is within %.0f%% of %zu of %zu counts.",
				     100 * SPLIT_TOLERANCE, near, compared);
}

int model_audit(const struct pmu_machine *machine, struct document *document, struct error *err)
{
	struct table *table = document_add_table(document, "model_checks", "The model of causes",
						 columns, ARRAY_LENGTH(columns));
	char *path = NULL;
	int rc = file_companion_path("hwassay-known-work", &path, err);

	for (size_t i = 0; rc == 0 && i < ARRAY_LENGTH(kernels); i++) {
		progress_step(i, ARRAY_LENGTH(kernels), "modelling %s", kernels[i].name);
		rc = try_kernel(machine, path, &kernels[i], document, err);
	}
	summarise(table, document);
	free(path);
	return rc;
}

/* The peaks of this machine's cores, from data/cpu/uarch.tsv. */
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "claims/peak/peak.h"
#include "claims/peak/sheet.h"

static bool has_fma(const struct cpu_model *model)
{
	return model->uarch.fma[CPU_WIDTH_128] > 0 &&
	       (cpu_model_has(model, CPU_FMA) || cpu_model_has(model, CPU_NEON));
}

static double pipes_at(const struct cpu_model *model, enum cpu_width width)
{
	return has_fma(model) ? model->uarch.fma[width] : model->uarch.arithmetic[width];
}

/* The widest vectors of those that give the most. */
static enum cpu_width best_width(const struct cpu_model *model)
{
	enum cpu_width best = CPU_WIDTH_128;

	for (enum cpu_width width = CPU_WIDTH_256; width <= cpu_model_widest(model); width++)
		if (pipes_at(model, width) * cpu_width_lanes(width, 8) >=
		    pipes_at(model, best) * cpu_width_lanes(best, 8))
			best = width;
	return best;
}

/* The last that is known wins: a peak at the nominal clock is no ceiling for a core with turbo. */
static void choose_clock(struct peak_sheet *sheet, const struct host_clocks *clocks,
			 double given_hertz)
{
	static const enum host_clock_kind order[] = { HOST_CLOCK_NOMINAL, HOST_CLOCK_MAXIMUM,
						      HOST_CLOCK_MEASURED };

	sheet->hertz = given_hertz;
	sheet->clock_origin = "given";
	for (size_t i = 0; given_hertz <= 0 && i < ARRAY_LENGTH(order); i++) {
		if (isnan(clocks->of[order[i]].hertz))
			continue;
		sheet->hertz = clocks->of[order[i]].hertz;
		sheet->clock_origin = host_clock_name(order[i]);
	}
	sheet->nominal_hertz = clocks->of[HOST_CLOCK_NOMINAL].hertz;
}

static void add_precision(struct peak_sheet *sheet, const struct cpu_model *model,
			  const char *precision, unsigned element_bytes)
{
	enum cpu_width width = best_width(model);
	char *operation = text_format("%s %s", precision, has_fma(model) ? "fma" : "mul or add");
	struct peak_sheet_line line = { operation, precision,
					.lanes = cpu_width_lanes(width, element_bytes),
					.flops = has_fma(model) ? 2 : 1 };

	line.rate.per_cycle = pipes_at(model, width) * line.lanes;
	peak_sheet_add(sheet, &line);
	free(operation);
}

static char *collect_remarks(const struct peak_sheet *sheet, const struct cpu_model *model)
{
	enum cpu_width width = best_width(model);
	double adders = model->uarch.arithmetic[width] - model->uarch.fma[width];
	char *remarks = text_copy(
		"Only the cores that this process may use count, and SMT adds nothing.\n");

	if (text_equal(sheet->clock_origin, "measured"))
		text_append(&remarks, "The clock is one core's under a light load; all cores on "
				      "wide vectors may run slower.\n");
	if (has_fma(model) && adders > 0)
		text_append(&remarks,
			    "Separate adders can do %.0f%% more, in code that has adds for them.\n",
			    100 * adders / (2 * model->uarch.fma[width]));
	if (model->uarch.may_halve_512)
		text_append(&remarks,
			    "Some of these cores have half this 512-bit rate, and this one "
			    "was too disturbed to tell.\n");
	return remarks;
}

static void add_kind(const struct host_cores *kind, struct peak_sheet *sheet)
{
	const struct cpu_model *model = &kind->model;
	enum cpu_width width = best_width(model);
	char *introduction;
	char *remarks;

	if (!*model->uarch.name || !(sheet->hertz > 0)) {
		peak_sheet_add_unknown(
			sheet, *model->uarch.name ?
				       "the clock is unknown; give it with --clock" :
				       "hwassay doesn't know this core; `bench flops` measures it");
		return;
	}
	sheet->simds = (unsigned)ceil(pipes_at(model, width));
	introduction =
		text_format("%s: one core starts %g %s-bit %s%s a cycle.", model->uarch.label,
			    pipes_at(model, width), cpu_width_name(width),
			    has_fma(model) ? "FMA" : "operation", sheet->simds == 1 ? "" : "s");
	remarks = collect_remarks(sheet, model);
	add_precision(sheet, model, "fp32", sizeof(float));
	add_precision(sheet, model, "fp64", sizeof(double));
	peak_sheet_finish(sheet, introduction, remarks);
	free(introduction);
	free(remarks);
}

void peak_add_cpus(const struct host_claims *host, double hertz, struct document *document)
{
	for (size_t i = 0; i < host->kind_count; i++) {
		const struct host_cores *kind = &host->kinds[i];
		char *device = host_kind_id(i);
		struct peak_sheet sheet = { .document = document,
					    .device = device,
					    .name = kind->model.brand,
					    .unit = "core",
					    .units = kind->core_count };

		choose_clock(&sheet, &kind->clocks, hertz);
		add_kind(kind, &sheet);
		free(device);
	}
}

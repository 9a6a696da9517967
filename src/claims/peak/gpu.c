/* The peaks of a GPU, from data/gpu/gpu_architectures.tsv. */
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "claims/peak/peak.h"
#include "claims/peak/sheet.h"

/* rusticl's answer where it doesn't know. */
#define PLACEHOLDER_UNITS 9999

static const struct column architecture_columns[] = {
	{ .name = "arch", .role = COLUMN_KEY, .type = TYPE_TEXT },
	{ .name = "vendor", .role = COLUMN_LABEL, .type = TYPE_TEXT },
	{ .name = "title", .heading = "architecture", .role = COLUMN_LABEL, .type = TYPE_TEXT },
	{ .name = "unit", .role = COLUMN_LABEL, .type = TYPE_TEXT },
	{ .name = "lanes",
	  .role = COLUMN_VALUE,
	  .type = TYPE_INT,
	  .help = "For fp32, in one unit" },
	{ .name = "wave", .role = COLUMN_VALUE, .type = TYPE_INT },
};

struct peak_gpu peak_gpu_of(const struct claimant *device)
{
	struct peak_gpu gpu = {
		.device = device->id,
		.name = *claimant_text(device, "BOARD_NAME_AMD") ?
				claimant_text(device, "BOARD_NAME_AMD") :
				claimant_name(device),
		.units = claimant_number(device, "MAX_COMPUTE_UNITS"),
		.hertz = 1e6 * (double)claimant_number(device, "MAX_CLOCK_FREQUENCY"),
		.clock_origin = "claimed",
	};

	if (!claimant_architecture(device, &gpu.architecture))
		gpu.architecture.id = NULL;
	if (gpu.units == PLACEHOLDER_UNITS)
		gpu.units = 0;
	return gpu;
}

static const char *what_is_unknown(const struct peak_gpu *gpu)
{
	if (!gpu->architecture.id)
		return "its claims don't tell an architecture that hwassay knows; name one with "
		       "--arch";
	if (!gpu->units)
		return "the number of compute units is missing or a placeholder; give it with "
		       "--units";
	return gpu->hertz > 0 ? NULL : "the clock is missing or 0; give it with --clock";
}

/* NVIDIA has one instruction for it. Elsewhere it is a multiply and then an add. */
static struct gpu_rate integer_mad_rate(const struct gpu_architecture *architecture)
{
	struct gpu_rate rate = architecture->rates[GPU_INT32_MUL];
	struct gpu_rate add = architecture->rates[GPU_INT32_ADD];

	if (!text_equal(architecture->vendor, "NVIDIA")) {
		rate.per_cycle = 1 / (1 / rate.per_cycle + 1 / add.per_cycle);
		rate.unconfirmed |= add.unconfirmed;
	}
	return rate;
}

static void add_operations(struct peak_sheet *sheet, const struct gpu_architecture *architecture)
{
	const struct gpu_rate *rates = architecture->rates;
	bool has_better = rates[GPU_FP32_BEST].per_cycle != rates[GPU_FP32_FMA].per_cycle;
	bool quotes_plain = !has_better || architecture->quotes_plain_fma;
	unsigned lanes = architecture->lanes;
	const struct peak_sheet_line lines[] = {
		{ "fp32 fma", quotes_plain ? "fp32" : NULL, rates[GPU_FP32_FMA], lanes, 2 },
		{ has_better ? "fp32 at best" : NULL, quotes_plain ? NULL : "fp32",
		  rates[GPU_FP32_BEST], lanes, 2 },
		{ "fp64 fma", "fp64", rates[GPU_FP64_FMA], lanes, 2 },
		{ "fp16 fma", "fp16", rates[GPU_FP16_FMA], lanes, 2 },
		{ "int32 add", NULL, rates[GPU_INT32_ADD], lanes, 0 },
		{ "int32 mul", NULL, rates[GPU_INT32_MUL], lanes, 0 },
		{ "int32 mad", NULL, integer_mad_rate(architecture), lanes, 0 },
		{ "mul24", NULL, rates[GPU_MUL24], lanes, 0 },
		{ "transcendental", NULL, rates[GPU_TRANSCENDENTAL], lanes, 0 },
	};

	for (size_t i = 0; i < ARRAY_LENGTH(lines); i++)
		if (lines[i].operation)
			peak_sheet_add(sheet, &lines[i]);
}

static char *introduce(const struct peak_gpu *gpu)
{
	const struct gpu_architecture *architecture = &gpu->architecture;
	unsigned lanes = architecture->simds * architecture->lanes;
	const char *trade_name = text_equal(architecture->vendor, "AMD")    ? "stream processors" :
				 text_equal(architecture->vendor, "NVIDIA") ? "CUDA cores" :
									      "ALUs";

	return text_format(
		"%s %s: one %s has %u SIMD%s of %u lanes.\n"
		"%u × %u = %llu lanes in all, which %s sells as \"%s\".",
		architecture->vendor, architecture->title, architecture->unit, architecture->simds,
		architecture->simds == 1 ? "" : "s", architecture->lanes, gpu->units, lanes,
		(unsigned long long)gpu->units * lanes, architecture->vendor, trade_name);
}

static char *collect_remarks(const struct peak_gpu *gpu)
{
	const struct gpu_architecture *architecture = &gpu->architecture;
	char *remarks = NULL;

	if (*architecture->note)
		text_append(&remarks, "%s.\n", architecture->note);
	if (text_equal(architecture->unit, "WGP"))
		text_append(&remarks,
			    "AMD's drivers count WGPs. Data sheets count CUs, two to a WGP: "
			    "give those with --cus.\n");
	if (text_equal(architecture->unit, "EU"))
		text_append(&remarks,
			    "Intel's driver counts EUs (vector engines), not Xe-cores.\n");
	if (text_equal(gpu->clock_origin, "claimed"))
		text_append(&remarks,
			    "A GPU may run above or below its claimed clock: see --measure.\n");
	return remarks;
}

void peak_add_gpu(const struct peak_gpu *gpu, struct document *document)
{
	struct peak_sheet sheet = {
		.document = document,
		.device = gpu->device,
		.name = *gpu->name ? gpu->name : gpu->architecture.title,
		.unit = gpu->architecture.unit,
		.units = gpu->units,
		.simds = gpu->architecture.simds,
		.hertz = gpu->hertz,
		.clock_origin = gpu->clock_origin,
	};
	char *introduction;
	char *remarks;

	if (what_is_unknown(gpu)) {
		peak_sheet_add_unknown(&sheet, what_is_unknown(gpu));
		return;
	}
	introduction = introduce(gpu);
	remarks = collect_remarks(gpu);
	add_operations(&sheet, &gpu->architecture);
	peak_sheet_finish(&sheet, introduction, remarks);
	free(introduction);
	free(remarks);
}

void peak_list_architectures(struct document *document)
{
	struct table *table =
		document_add_table(document, "architectures", "Architectures", architecture_columns,
				   ARRAY_LENGTH(architecture_columns));
	struct gpu_architecture architecture;

	table_set_caption(table, "--arch also takes a card (H100), a chip (navi14), a gfx number "
				 "(gfx1030) or a compute "
				 "capability (8.9).");
	for (size_t i = 0; gpu_architecture_at(i, &architecture); i++) {
		struct row *row = table_add_row(table);

		row_set_text(row, "arch", architecture.id);
		row_set_text(row, "vendor", architecture.vendor);
		row_set_text(row, "title", architecture.title);
		row_set_text(row, "unit", architecture.unit);
		row_set_int(row, "lanes", (int64_t)architecture.simds * architecture.lanes);
		row_set_int(row, "wave", architecture.wave);
	}
}

/* The table `gpu_kernels`. */
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "usage/gpu/columns.h"
#include "usage/gpu/run_tables.h"
#include "verdict/gpu/tables.h"

#define KERNELS_IN_SUMMARY 15
#define NOTABLE_SHARE 0.01
#define LEAST_CHARTED_SHARE 0.002 /* smaller kernels would only stretch the axes */
#define SECOND_BOUND_SHARE 0.25

#define FLOPS(name, ...) GPU_INT(name, UNIT_FLOPS, .detail = true, __VA_ARGS__)
#define COUNTED(name, unit, ...)                                                              \
	GPU_INT(name, unit, .detail = true, .source = SOURCE_COUNTED, .better = BETTER_LOWER, \
		__VA_ARGS__)
#define MODELLED(name, ...) \
	GPU_INT(name, UNIT_BYTES, .detail = true, .source = SOURCE_MODELLED, __VA_ARGS__)

static const struct column columns[] = {
	GPU_KEY("device"),
	GPU_KEY("kernel"),
	GPU_INT("launches", UNIT_COUNT, .source = SOURCE_COUNTED),
	GPU_REAL("seconds", UNIT_SECONDS, .heading = "time", .source = SOURCE_TIMED,
		 .better = BETTER_LOWER),
	GPU_REAL("time_share", UNIT_SHARE, .heading = "share", .source = SOURCE_TIMED,
		 .help = "Of the time of all kernels"),
	GPU_REAL("flops_per_second", UNIT_FLOPS_PER_SECOND, .heading = "rate",
		 .source = SOURCE_DERIVED, .better = BETTER_HIGHER),
	GPU_LABEL("bound", .help = "The limit that holds most of its time"),
	GPU_REAL("share_of_limit", UNIT_SHARE, .heading = "of limit", .source = SOURCE_DERIVED,
		 .better = BETTER_HIGHER,
		 .help = "The least time that its nearest limits allow, over its time"),
	GPU_LABEL("place", .heading = "launched at", .detail = true),
	FLOPS("flops", .better = BETTER_LOWER, .help = "On the tensor cores and off them"),
	FLOPS("tensor_flops"),
	FLOPS("flops_fp64"),
	FLOPS("flops_fp32"),
	FLOPS("flops_fp16"),
	FLOPS("flops_bf16"),
	FLOPS("tensor_flops_fp64"),
	FLOPS("tensor_flops_tf32"),
	FLOPS("tensor_flops_fp16"),
	FLOPS("tensor_flops_bf16"),
	FLOPS("tensor_flops_fp8"),
	GPU_INT("tensor_ops_int8", UNIT_COUNT, .detail = true),
	COUNTED("instructions", UNIT_COUNT, .help = "Each is that of a whole warp"),
	COUNTED("load_bytes", UNIT_BYTES,
		.help = "From global memory, in the fewest sectors that hold them"),
	COUNTED("store_bytes", UNIT_BYTES,
		.help = "To global memory, in the fewest sectors that hold them"),
	COUNTED("sectors", UNIT_COUNT, .help = "Of 32 bytes, that global loads and stores touched"),
	COUNTED("local_bytes", UNIT_BYTES, .help = "Spills and private arrays"),
	COUNTED("shared_passes", UNIT_COUNT),
	COUNTED("shared_ideal_passes", UNIT_COUNT, .help = "Without bank conflicts"),
	MODELLED("dram_bytes", .better = BETTER_LOWER),
	MODELLED("least_dram_bytes"),
	MODELLED("most_dram_bytes"),
	GPU_REAL("flops_per_byte", UNIT_FLOPS_PER_BYTE, .detail = true, .source = SOURCE_MODELLED,
		 .help = "For each byte that it touches, or else for the most traffic that it may "
			 "have"),
	GPU_REAL("occupancy", UNIT_SHARE, .detail = true, .source = SOURCE_DERIVED,
		 .help = "Of a multiprocessor's warps, as many as its registers and shared memory "
			 "allow"),
	GPU_LABEL("launch", .detail = true, .help = "The shape that took most time"),
	GPU_LABEL("call", .detail = true,
		  .help = "The library function whose arguments gave its FLOPs"),
	GPU_LABEL("symbol", .detail = true),
	GPU_LABEL("scope", .detail = true, .help = "The roofline that it is drawn on, if any"),
};

static void set_amount(struct row *row, const char *column, double amount)
{
	if (fabs(amount) < (double)INT64_MAX)
		row_set_int(row, column, llround(amount));
}

static void set_by_precision(struct row *row, const char *prefix, const double *amounts)
{
	for (enum cuda_precision precision = 0; precision < CUDA_PRECISION_COUNT; precision++) {
		char *column = text_format("%s_%s", prefix, cuda_precision_name(precision));

		if (table_column(row->table, column))
			set_amount(row, column, amounts[precision]);
		free(column);
	}
}

static void note_part(struct row *row, const char *column, const struct gpu_sum *sum,
		      double seconds, const char *words, const char *reason)
{
	if (seconds >= NOTABLE_SHARE * sum->seconds && seconds > 0)
		row_add_note(row, column, "launches with %s of its time %s%s%s",
			     unit_format(seconds / sum->seconds, UNIT_SHARE).text, words,
			     reason ? ": " : "", reason ?: "");
}

static void set_flops(struct row *row, const struct gpu_kernel_verdict *verdict)
{
	const struct gpu_sum *sum = &verdict->sum;
	const double *of = sum->amounts.of;
	double flops = gpu_amounts_flops(&sum->amounts);

	if (!gpu_sum_covers(sum, sum->flops_seconds)) {
		row_set_missing(row, "flops", "%s", verdict->no_flops ?: "it took no time");
		return;
	}
	set_amount(row, "flops", flops);
	set_amount(row, "tensor_flops", gpu_amounts_sum(&sum->amounts, GPU_TENSOR_FLOPS));
	set_by_precision(row, "flops", of + GPU_PLAIN_FLOPS);
	set_by_precision(row, "tensor_flops", of + GPU_TENSOR_FLOPS);
	set_by_precision(row, "tensor_ops", of + GPU_TENSOR_FLOPS);
	if (flops > 0)
		row_set_real(row, "flops_per_second", flops / sum->flops_seconds);
	else
		row_add_note(row, "flops", "it has none, so it has no rate");
	row_set_real(row, "flops_per_byte", flops / sum->likely_dram_bytes);
	note_part(row, "flops", sum, sum->seconds - sum->flops_seconds, "are left out",
		  verdict->no_flops);
}

static void set_counts(struct row *row, const struct gpu_kernel_verdict *verdict)
{
	const struct gpu_sum *sum = &verdict->sum;
	const double *of = sum->amounts.of;

	if (!gpu_sum_covers(sum, sum->counted_seconds)) {
		if (verdict->no_counts != verdict->no_flops || row_has(row, "flops"))
			row_set_missing(row, "load_bytes", "%s",
					verdict->no_counts ?: "it took no time");
		return;
	}
	set_amount(row, "instructions", of[GPU_WARP_INSTRUCTIONS]);
	set_amount(row, "load_bytes", of[GPU_IDEAL_LOAD_SECTORS] * GPU_SECTOR_BYTES);
	set_amount(row, "store_bytes", of[GPU_IDEAL_STORE_SECTORS] * GPU_SECTOR_BYTES);
	set_amount(row, "sectors",
		   of[GPU_LOAD_SECTORS] + of[GPU_STORE_SECTORS] - of[GPU_ATOMIC_SECTORS]);
	set_amount(row, "local_bytes", of[GPU_LOCAL_SECTORS] * GPU_SECTOR_BYTES);
	set_amount(row, "shared_passes", of[GPU_PASSES]);
	set_amount(row, "shared_ideal_passes", of[GPU_IDEAL_PASSES]);
	if (of[GPU_BULK_COPIES] > 0) {
		row_add_note(row, "load_bytes", "without its bulk copies (TMA)");
		row_add_note(row, "store_bytes", "without its bulk copies (TMA)");
	}
	note_part(row, "load_bytes", sum, sum->seconds - sum->counted_seconds, "are left out",
		  verdict->no_counts);
	note_part(row, "load_bytes", sum, verdict->estimated_seconds,
		  "have counts that are estimated from other launches", NULL);
}

static void set_traffic(struct row *row, const struct gpu_sum *sum)
{
	set_amount(row, "least_dram_bytes", sum->least_dram_bytes);
	set_amount(row, "most_dram_bytes", sum->most_dram_bytes);
	if (gpu_sum_covers(sum, sum->modelled_seconds))
		set_amount(row, "dram_bytes", sum->dram_bytes);
	else
		row_add_note(row, "dram_bytes", "only its bounds are known");
}

static void set_bound(struct row *row, const struct gpu_kernel_verdict *verdict)
{
	const double *seconds = verdict->seconds_by_bound;
	double judged_seconds = verdict->sum.seconds - seconds[GPU_BOUND_UNKNOWN];

	if (verdict->bound == GPU_BOUND_UNKNOWN) {
		if (row_has(row, "flops"))
			row_add_note(row, "share_of_limit", "%s",
				     verdict->no_counts ?: "its counts establish no limit");
		return;
	}
	row_set_text(row, "bound", gpu_bound_name(verdict->bound));
	row_set_real(row, "share_of_limit", gpu_share_of_limit(verdict));
	if (verdict->bound == GPU_BOUND_MEMORY)
		row_add_note(
			row, "share_of_limit", "at least; up to %s, if DRAM served it and not L2",
			unit_format(fmin(verdict->doubtful_seconds / judged_seconds, 1), UNIT_SHARE)
				.text);
	for (enum gpu_bound other = 0; other < GPU_BOUND_UNKNOWN; other++)
		if (other != verdict->bound &&
		    seconds[other] >= SECOND_BOUND_SHARE * judged_seconds)
			row_add_note(
				row, "share_of_limit", "%s of its time has the bound %s",
				unit_format(seconds[other] / verdict->sum.seconds, UNIT_SHARE).text,
				gpu_bound_name(other));
}

static char *describe_launch(const struct cuda_log_variant *facts)
{
	return text_format("%" PRIu64 "x%" PRIu64 "x%" PRIu64 " blocks of %" PRIu64 "x%" PRIu64
			   "x%" PRIu64 ", %" PRIu64 " registers, %s shared",
			   facts->grid[0], facts->grid[1], facts->grid[2], facts->block[0],
			   facts->block[1], facts->block[2], facts->registers,
			   unit_format((double)facts->shared_bytes, UNIT_CAPACITY).text);
}

static char *name_scope(const struct gpu_roofs *roofs)
{
	return roofs->measured_as ? text_format("device %s", roofs->measured_as) : NULL;
}

static void add_kernel(struct table *table, const struct gpu_kernel_verdict *verdict,
		       double all_seconds)
{
	const struct gpu_kernel *kernel = verdict->kernel;
	char *place = gpu_kernel_place(kernel), *launch = describe_launch(&verdict->longest->facts);
	char *scope = name_scope(verdict->roofs);
	bool is_derived = verdict->derived_seconds + verdict->estimated_seconds >
			  NOTABLE_SHARE * kernel->seconds;
	struct row *row = table_add_row(table);

	row_set_source(row, is_derived ? SOURCE_DERIVED : SOURCE_COUNTED);
	row_set_text(row, "device", kernel->device->id);
	row_set_text(row, "kernel", kernel->name);
	set_amount(row, "launches", (double)kernel->launches);
	row_set_real(row, "seconds", kernel->seconds);
	row_set_real(row, "time_share", kernel->seconds / all_seconds);
	row_set_real(row, "occupancy", verdict->occupancy);
	row_set_text(row, "place", place);
	row_set_text(row, "launch", launch);
	row_set_text(row, "call", verdict->longest->call ? verdict->longest->call->function : NULL);
	row_set_text(row, "symbol", kernel->symbol);
	if (kernel->seconds >= LEAST_CHARTED_SHARE * all_seconds)
		row_set_text(row, "scope", scope);
	set_flops(row, verdict);
	set_counts(row, verdict);
	set_traffic(row, &verdict->sum);
	set_bound(row, verdict);
	free(scope);
	free(launch);
	free(place);
}

static void add_chart(struct document *document, const struct gpu_roofs *roofs)
{
	char *scope = name_scope(roofs),
	     *title = text_format("Roofline of %s", roofs->device->name);

	document_add_chart(document, &(struct chart){ .kind = CHART_ROOFLINE,
						      .title = title,
						      .table = "gpu_kernels",
						      .x = "flops_per_byte",
						      .y = "flops_per_second",
						      .series = "bound",
						      .label = "kernel",
						      .shade = "time_share",
						      .filter_column = "scope",
						      .filter_value = scope,
						      .guides = "ceilings",
						      .x_logarithmic = true,
						      .y_logarithmic = true,
						      .detail = true });
	free(title);
	free(scope);
}

static bool is_first_of_its_kind(const struct gpu_judgement *judgement, size_t index)
{
	for (size_t i = 0; i < index; i++)
		if (text_equal(judgement->roofs[i].measured_as,
			       judgement->roofs[index].measured_as))
			return false;
	return true;
}

void gpu_tabulate_kernels(const struct gpu_judgement *judgement, struct document *document)
{
	const struct gpu_recording *recording = judgement->recording;
	struct table *table = document_add_table(document, "gpu_kernels", "Kernels", columns,
						 ARRAY_LENGTH(columns));

	table->summary_rows = KERNELS_IN_SUMMARY;
	for (size_t i = 0; i < recording->kernel_count; i++)
		add_kernel(table, &judgement->kernels[i], judgement->total.seconds);
	for (size_t i = 0; i < recording->device_count; i++) {
		if (!judgement->roofs[i].measured_as)
			table_set_caption(table,
					  "The limits are the peaks that the device claims.");
		else if (is_first_of_its_kind(judgement, i))
			add_chart(document, &judgement->roofs[i]);
	}
}

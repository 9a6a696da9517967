#include "usage/counts/figures.h"

#include <string.h>

#include "base/memory.h"
#include "base/text.h"

#define OF(name) (1U << QUANTITY_##name)
#define DP_VECTOR (OF(DP_128) | OF(DP_256) | OF(DP_512))
#define SP_VECTOR (OF(SP_128) | OF(SP_256) | OF(SP_512))
#define DP (OF(DP_SCALAR) | DP_VECTOR)
#define SP (OF(SP_SCALAR) | SP_VECTOR)
#define FLOPS (DP | SP | OF(FP16) | OF(BF16) | OF(X87) | OF(AMX_BF16))
#define SCALAR (OF(DP_SCALAR) | OF(SP_SCALAR) | OF(X87))
#define DRAM_READ (OF(DRAM_LOADS) | OF(DRAM_ALLOCATES))
#define DRAM_WRITE (OF(DRAM_WRITE_BACKS) | OF(STREAMED_BYTES))

/* Code is vectorised if whole vectors do this much of its FLOPs or, if it has none, are in this
 * many of its instructions. The rest of a vector loop is addresses and counting. */
#define VECTOR_SHARE_OF_FLOPS 0.5
#define VECTOR_SHARE_OF_INSTRUCTIONS 0.25

/* Past the first, traffic is marked as a lower bound; past the second, it is not given. */
#define NOTABLE_UNMODELLED_SHARE 0.05
#define LARGEST_UNMODELLED_SHARE 0.5

enum figure_flag {
	MAIN = 1 << 0,
	SHOWN = 1 << 1, /* as a column in the terminal summary */
	MODELLED = 1 << 2,
	NEEDS_L1 = 1 << 3,
	NOT_IN_REGIONS = 1 << 4, /* known only once all the code has been seen */
};

struct figure {
	const char *name;
	const char *heading;
	enum unit unit;
	uint32_t quantities;
	unsigned flags;
	const char *help;
};

/* clang-format off */
static const struct figure figures[] = {
	{ "instructions", "instructions", UNIT_COUNT, OF(INSTRUCTIONS), MAIN | SHOWN,
	  "In user space; a rep string is one" },
	{ "spin_instructions", "spinning", UNIT_COUNT, OF(SPIN_INSTRUCTIONS), NOT_IN_REGIONS,
	  "The part of the instructions that is in short loops with a pause; it varies between runs" },
	{ "flops", "FLOPs", UNIT_FLOPS, FLOPS, MAIN | SHOWN,
	  "Of every precision: one for each active lane, and two for a fused multiply-add" },
	{ "flops_dp", "fp64", UNIT_FLOPS, DP, MAIN, NULL },
	{ "flops_dp_scalar", "fp64 scalar", UNIT_FLOPS, OF(DP_SCALAR), 0, NULL },
	{ "flops_dp_128", "fp64 128", UNIT_FLOPS, OF(DP_128), 0, NULL },
	{ "flops_dp_256", "fp64 256", UNIT_FLOPS, OF(DP_256), 0, NULL },
	{ "flops_dp_512", "fp64 512", UNIT_FLOPS, OF(DP_512), 0, NULL },
	{ "flops_sp", "fp32", UNIT_FLOPS, SP, MAIN, NULL },
	{ "flops_sp_scalar", "fp32 scalar", UNIT_FLOPS, OF(SP_SCALAR), 0, NULL },
	{ "flops_sp_128", "fp32 128", UNIT_FLOPS, OF(SP_128), 0, NULL },
	{ "flops_sp_256", "fp32 256", UNIT_FLOPS, OF(SP_256), 0, NULL },
	{ "flops_sp_512", "fp32 512", UNIT_FLOPS, OF(SP_512), 0, NULL },
	{ "flops_fp16", "fp16", UNIT_FLOPS, OF(FP16), 0, NULL },
	{ "flops_bf16", "bf16", UNIT_FLOPS, OF(BF16), 0, "In vector registers" },
	{ "flops_x87", "x87", UNIT_FLOPS, OF(X87), 0, NULL },
	{ "flops_amx_bf16", "AMX bf16", UNIT_FLOPS, OF(AMX_BF16), 0, NULL },
	{ "flops_fma", "fused", UNIT_FLOPS, OF(FUSED_FLOPS), 0,
	  "The part of the FLOPs that fused multiply-adds and dot products did" },
	{ "amx_int8_operations", "AMX int8", UNIT_COUNT, OF(AMX_INT8), 0,
	  "Multiplications and additions" },
	{ "load_bytes", "loaded", UNIT_BYTES, OF(LOAD_BYTES), MAIN | SHOWN,
	  "What the instructions asked for, the stack included" },
	{ "store_bytes", "stored", UNIT_BYTES, OF(STORE_BYTES), MAIN | SHOWN, NULL },
	{ "non_temporal_bytes", "non-temporal", UNIT_BYTES, OF(STREAMED_BYTES), 0,
	  "The part of the stores that bypasses the caches" },
	{ "l2_bytes", "L2", UNIT_BYTES, OF(L2_BYTES), MODELLED | NEEDS_L1 | SHOWN,
	  "Lines moved between L1 and L2, either way" },
	{ "l3_bytes", "L3", UNIT_BYTES, OF(L3_BYTES), MODELLED,
	  "Lines moved between L2 and L3, either way" },
	{ "dram_bytes", "DRAM", UNIT_BYTES, DRAM_READ | DRAM_WRITE, MODELLED | MAIN | SHOWN, NULL },
	{ "dram_read_bytes", "DRAM read", UNIT_BYTES, DRAM_READ, MODELLED | MAIN, NULL },
	{ "dram_load_bytes", "DRAM loads", UNIT_BYTES, OF(DRAM_LOADS), MODELLED | SHOWN,
	  "The part of the DRAM reads that loads caused" },
	{ "dram_write_allocate_bytes", "DRAM allocates", UNIT_BYTES, OF(DRAM_ALLOCATES), MODELLED | SHOWN,
	  "The part of the DRAM reads that stores caused: a line is read before it is written" },
	{ "dram_write_bytes", "DRAM writes", UNIT_BYTES, DRAM_WRITE, MODELLED | MAIN | SHOWN,
	  "Write-backs, charged to the code that stored, and non-temporal stores" },
};
/* clang-format on */

static uint64_t sum_of(const struct quantities *work, uint32_t quantities)
{
	uint64_t sum = 0;

	for (; quantities; quantities &= quantities - 1)
		sum += work->of[__builtin_ctz(quantities)];
	return sum;
}

uint64_t figures_flops(const struct quantities *work)
{
	return sum_of(work, FLOPS);
}

bool figures_are_vectorised(const struct quantities *work, uint64_t vector_instructions)
{
	double flops = figures_flops(work);

	if (flops)
		return sum_of(work, FLOPS & ~SCALAR) >= VECTOR_SHARE_OF_FLOPS * flops;
	return vector_instructions >=
	       VECTOR_SHARE_OF_INSTRUCTIONS * work->of[QUANTITY_INSTRUCTIONS];
}

uint64_t figures_requested_bytes(const struct quantities *work)
{
	return sum_of(work, OF(LOAD_BYTES) | OF(STORE_BYTES));
}

uint64_t figures_dram_bytes(const struct quantities *work)
{
	return sum_of(work, DRAM_READ | DRAM_WRITE);
}

static double unmodelled_share(const struct quantities *work)
{
	return (double)work->of[QUANTITY_UNMODELLED_BYTES] /
	       (double)(figures_requested_bytes(work) ?: 1);
}

bool figures_know_traffic(const struct quantities *work)
{
	return unmodelled_share(work) <= LARGEST_UNMODELLED_SHARE;
}

static void set_figure(struct row *row, const char *column, const struct figure *figure,
		       const struct quantities *work)
{
	if (figure->flags & MODELLED && !figures_know_traffic(work)) {
		row_set_missing(row, column, FIGURES_NO_TRAFFIC);
		return;
	}
	row_set_int(row, column, sum_of(work, figure->quantities));
	if (figure->flags & MODELLED && unmodelled_share(work) > NOTABLE_UNMODELLED_SHARE)
		row_add_note(row, column,
			     "lower bound: some of this code ran only between bursts of the cache "
			     "model");
}

static bool is_given(const struct figure *figure, const struct counts_model *model,
		     enum figures_set set)
{
	unsigned wanted = set == FIGURES_SHOWN ? SHOWN | MODELLED : MAIN;

	return (set == FIGURES_ALL || figure->flags & wanted) &&
	       (model->is_on || !(figure->flags & MODELLED)) &&
	       (model->has_l1 || !(figure->flags & NEEDS_L1));
}

static enum source source_of(const struct figure *figure)
{
	return figure->flags & MODELLED ? SOURCE_MODELLED : SOURCE_COUNTED;
}

/* Work can move between the parts for the better, as when a loop gets vectorised. */
static enum better better_of(const struct figure *figure)
{
	return figure->flags & (MAIN | MODELLED) ? BETTER_LOWER : BETTER_NEITHER;
}

void figures_add_metrics(struct table *metrics, const struct metrics_scope *scope,
			 const struct quantities *work, const struct counts_model *model,
			 enum figures_set set)
{
	bool is_region = !text_equal(scope->region, METRICS_TOTAL);

	for (const struct figure *figure = figures; figure < figures + ARRAY_LENGTH(figures);
	     figure++) {
		const struct metric metric = { figure->name, figure->unit, better_of(figure) };

		if (is_given(figure, model, set) && !(is_region && figure->flags & NOT_IN_REGIONS))
			set_figure(metrics_add(metrics, scope, &metric, source_of(figure)), "value",
				   figure, work);
	}
}

void figures_add_columns(struct table *table, const struct counts_model *model,
			 enum figures_set set)
{
	for (const struct figure *figure = figures; figure < figures + ARRAY_LENGTH(figures);
	     figure++)
		if (is_given(figure, model, set))
			table_add_column(table, &(struct column){
							.name = figure->name,
							.heading = figure->heading,
							.help = figure->help,
							.role = COLUMN_VALUE,
							.type = TYPE_INT,
							.unit = figure->unit,
							.better = better_of(figure),
							.source = source_of(figure),
							.detail = !(figure->flags & SHOWN),
						});
}

/* The columns are in the order of the figures, so each search goes on from the last. */
void figures_fill_row(struct row *row, const struct quantities *work)
{
	const struct table *table = row->table;
	size_t next = 0;

	for (const struct figure *figure = figures; figure < figures + ARRAY_LENGTH(figures);
	     figure++) {
		const struct column *column = &table->columns[next];

		if (next == table->column_count || strcmp(column->name, figure->name) != 0)
			column = table_column(table, figure->name);
		if (column) {
			next = column - table->columns + 1;
			set_figure(row, figure->name, figure, work);
		}
	}
}

/* The words and the source line that go with a cause. */
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/text.h"
#include "verdict/gpu/causes.h"

struct blamed_line {
	const char *file;
	int line;
	double weight;
};

static double excess_sectors(const double *of)
{
	return of[GPU_LOAD_SECTORS] + of[GPU_STORE_SECTORS] - of[GPU_IDEAL_LOAD_SECTORS] -
	       of[GPU_IDEAL_STORE_SECTORS];
}

/* How much an instruction with these amounts has to do with the cause. */
static double weight_of(enum gpu_cause cause, const struct gpu_amounts *amounts)
{
	const double *of = amounts->of;

	switch (cause) {
	case GPU_CAUSE_UNCOALESCED:
		return excess_sectors(of);
	case GPU_CAUSE_BANK_CONFLICTS:
		return of[GPU_PASSES] - of[GPU_IDEAL_PASSES];
	case GPU_CAUSE_DIVERGENCE:
		return of[GPU_SPLITS];
	case GPU_CAUSE_SPILLS:
		return of[GPU_LOCAL_SECTORS];
	case GPU_CAUSE_FP64:
		return of[GPU_FP64_CONVERSIONS];
	case GPU_CAUSE_TENSOR_CORES:
		return gpu_amounts_flops(amounts);
	default:
		return 0;
	}
}

static void blame(struct map *lines, const struct sass_instruction *instruction, double weight)
{
	uint64_t key = text_hash(instruction->file) + (uint64_t)instruction->line * HASH_PRIME;
	struct blamed_line *line = map_get(lines, key);

	if (!line) {
		line = memory_alloc(1, sizeof(*line));
		*line = (struct blamed_line){ instruction->file, instruction->line, 0 };
		map_put(lines, key, line);
	}
	line->weight += weight;
}

static void blame_code(struct map *lines, enum gpu_cause cause, const struct gpu_code *code)
{
	for (size_t i = 0; i < code->step_count; i++) {
		const struct sass_instruction *instruction =
			sass_at(code->decoded, code->steps[i].offset);
		struct gpu_amounts amounts = { 0 };

		gpu_amounts_add_step(&amounts, code, &code->steps[i], 1);
		if (instruction && instruction->file && weight_of(cause, &amounts) > 0)
			blame(lines, instruction, weight_of(cause, &amounts));
	}
}

char *gpu_cause_line(enum gpu_cause cause, const struct gpu_launch_case *launch)
{
	const struct gpu_variant *counted = launch->variant->work.counted;
	const struct blamed_line *worst = NULL;
	const struct map_slot *slot;
	struct map lines = { 0 };
	char *text;

	for (size_t i = 0; counted && i < counted->counts->code_count; i++)
		blame_code(&lines, cause, &counted->counts->codes[i]);
	for (size_t cursor = 0; (slot = map_next(&lines, &cursor));)
		if (!worst || ((struct blamed_line *)slot->value)->weight > worst->weight)
			worst = slot->value;
	text = worst ? text_format("%s:%d", basename(worst->file), worst->line) : NULL;
	map_clear(&lines, free);
	return text;
}

char *gpu_cause_evidence(enum gpu_cause cause, const struct gpu_launch_case *launch)
{
	const struct gpu_variant *variant = launch->variant;
	const double *of = variant->work.amounts.of;
	double sectors = of[GPU_LOAD_SECTORS] + of[GPU_STORE_SECTORS];
	double blocks = gpu_variant_blocks(variant);
	uint64_t units = launch->roofs->device->facts.units;

	switch (cause) {
	case GPU_CAUSE_UNCOALESCED:
		return text_format("it touches %.1f times the sectors that its data fill",
				   sectors / (sectors - excess_sectors(of)));
	case GPU_CAUSE_BANK_CONFLICTS:
		return text_format("shared memory takes %.1f times the passes that it needs",
				   of[GPU_PASSES] / of[GPU_IDEAL_PASSES]);
	case GPU_CAUSE_DIVERGENCE:
		return text_format("%.1f of a warp's %d threads are active",
				   of[GPU_THREAD_INSTRUCTIONS] / of[GPU_WARP_INSTRUCTIONS],
				   GPU_WARP);
	case GPU_CAUSE_SPILLS:
		return text_format(
			"with %" PRIu64 " registers, a launch moves %s of local memory",
			variant->facts.registers,
			unit_format(of[GPU_LOCAL_SECTORS] * GPU_SECTOR_BYTES, UNIT_BYTES).text);
	case GPU_CAUSE_FEW_BLOCKS:
		return text_format("%.0f block%s for %" PRIu64 " multiprocessors", blocks,
				   blocks == 1 ? "" : "s", units);
	case GPU_CAUSE_TAIL_WAVE:
		return text_format("%.0f blocks are %.2f for each of %" PRIu64
				   " multiprocessors, which hold %.0f at a time",
				   blocks, blocks / (double)units, units,
				   gpu_resident_blocks(variant, launch->roofs->device));
	case GPU_CAUSE_FP64:
		return text_format("%s of its instructions convert between fp32 and fp64",
				   unit_format(of[GPU_FP64_CONVERSIONS] / of[GPU_WARP_INSTRUCTIONS],
					       UNIT_SHARE)
					   .text);
	default:
		return variant->call ? text_format("%s runs without tensor cores",
						   variant->call->function) :
				       text_copy("it sums many products for each result, without "
						 "tensor cores");
	}
}

/* The arithmetic of struct gpu_amounts. */
#include <math.h>

#include "usage/gpu/recording.h"

/* An atomic operation both reads and writes its sector. */
static void add_memory(double *of, const uint64_t *counts, unsigned sharers, double scale)
{
	bool is_atomic = counts[CUDA_METRIC_REDUCTIONS] || counts[CUDA_METRIC_ATOMICS];
	bool stores = counts[CUDA_METRIC_STORES];
	double sectors = scale * (double)counts[CUDA_METRIC_SECTORS];
	double ideal = fmin(scale * (double)counts[CUDA_METRIC_IDEAL_SECTORS], sectors);
	double local = scale * (double)counts[CUDA_METRIC_LOCAL_SECTORS];
	double repeated = sectors - fmax(sectors / sharers, ideal);
	bool fills = sectors > 0 && counts[CUDA_METRIC_PASSES];

	if (!stores) {
		of[GPU_REPEATED_LOAD_SECTORS] += repeated;
		of[GPU_LOAD_SECTORS] += sectors;
		of[GPU_IDEAL_LOAD_SECTORS] += ideal;
	}
	if (stores || is_atomic) {
		of[GPU_REPEATED_STORE_SECTORS] += repeated;
		of[GPU_STORE_SECTORS] += sectors;
		of[GPU_IDEAL_STORE_SECTORS] += ideal;
	}
	of[GPU_ATOMIC_SECTORS] += is_atomic && !stores ? sectors : 0;
	of[GPU_LOCAL_SECTORS] += local;
	of[GPU_LOCAL_INSTRUCTIONS] += local > 0 ? scale * (double)counts[CUDA_METRIC_WARPS] : 0;
	of[GPU_L1_CYCLES] += fills ? scale * (double)counts[CUDA_METRIC_WARPS] :
				     fmax(scale * (double)counts[CUDA_METRIC_TAGS],
					  (sectors + local) / GPU_SECTORS_A_CYCLE);
	of[GPU_FILL_PASSES] += fills ? scale * (double)counts[CUDA_METRIC_PASSES] : 0;
	of[GPU_PASSES] += scale * (double)counts[CUDA_METRIC_PASSES];
	of[GPU_IDEAL_PASSES] += scale * (double)counts[CUDA_METRIC_IDEAL_PASSES];
	of[GPU_BULK_COPIES] += scale * (double)counts[CUDA_METRIC_BULK_COPIES];
}

static void add_meaning(double *of, const struct sass_meaning *meaning, double warps,
			double threads)
{
	switch (meaning->kind) {
	case SASS_ARITHMETIC:
		of[GPU_PLAIN_FLOPS + meaning->precision] += threads * meaning->flops;
		of[GPU_PLAIN_SLOTS + meaning->precision] +=
			warps * GPU_WARP * meaning->flops * (meaning->is_fused ? 1 : 2);
		break;
	case SASS_MATRIX:
		of[GPU_TENSOR_FLOPS + meaning->precision] += threads * meaning->flops;
		break;
	case SASS_FP64_CONVERSION:
		of[GPU_FP64_CONVERSIONS] += warps;
		of[GPU_SPECIAL_INSTRUCTIONS] += warps;
		break;
	case SASS_SPECIAL:
		of[GPU_SPECIAL_INSTRUCTIONS] += warps;
		break;
	default:
		break;
	}
}

void gpu_amounts_add_step(struct gpu_amounts *sum, const struct gpu_code *code,
			  const struct cuda_log_step *step, double scale)
{
	const struct sass_instruction *instruction = sass_at(code->decoded, step->offset);
	double warps = scale * (double)step->counts[CUDA_METRIC_WARPS];
	double threads = scale * (double)step->counts[CUDA_METRIC_THREADS];

	sum->of[GPU_WARP_INSTRUCTIONS] += warps;
	sum->of[GPU_THREAD_INSTRUCTIONS] +=
		fmax(scale * (double)step->counts[CUDA_METRIC_PRESENT_THREADS], threads);
	sum->of[GPU_SPLITS] += scale * (double)step->counts[CUDA_METRIC_SPLITS];
	add_memory(sum->of, step->counts, instruction ? instruction->sharers : 1, scale);

	/* A warp whose threads are all predicated off is issued, but occupies no unit. */
	if (instruction)
		add_meaning(sum->of, &instruction->meaning, fmin(warps, threads), threads);
}

void gpu_amounts_add(struct gpu_amounts *sum, const struct gpu_amounts *part, double scale)
{
	for (enum gpu_amount amount = 0; amount < GPU_AMOUNT_COUNT; amount++)
		sum->of[amount] += scale * part->of[amount];
}

double gpu_amounts_sum(const struct gpu_amounts *amounts, enum gpu_amount first)
{
	double sum = 0;

	for (enum cuda_precision precision = 0; precision < CUDA_INT8; precision++)
		sum += amounts->of[first + precision];
	return sum;
}

double gpu_amounts_flops(const struct gpu_amounts *amounts)
{
	return gpu_amounts_sum(amounts, GPU_PLAIN_FLOPS) +
	       gpu_amounts_sum(amounts, GPU_TENSOR_FLOPS);
}

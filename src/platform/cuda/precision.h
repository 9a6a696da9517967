/* The number formats that GPU arithmetic is told apart by. */
#pragma once

/* Logs and kept decodings hold these values. */
enum cuda_precision {
	CUDA_FP64,
	CUDA_FP32,
	CUDA_TF32,
	CUDA_FP16,
	CUDA_BF16,
	CUDA_FP8,
	CUDA_INT8,
	CUDA_PRECISION_COUNT, /* also for one that is not known */
};

static inline const char *cuda_precision_name(enum cuda_precision precision)
{
	static const char *const names[] = { "fp64", "fp32", "tf32", "fp16",
					     "bf16", "fp8",  "int8", "unknown" };

	return names[precision];
}

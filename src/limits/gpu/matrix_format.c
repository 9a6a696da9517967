#include "limits/gpu/matrix_format.h"

#include "limits/gpu/scalar.h"

/* fp8 is E4M3: an exponent with a bias of 7, and three bits of fraction. fp16 has 15 and ten. */
#define FP8_SIGN 0x80
#define FP16_MAGNITUDE 0x7fff
#define FRACTION_BITS_DROPPED 7
#define BIAS_DIFFERENCE ((15 - 7) << 3)

const char *gpu_format_precision(enum gpu_format format)
{
	static const char *const names[] = { "fp64", "tf32", "fp16", "bf16", "fp8", "int8" };

	return names[format];
}

static uint64_t fp8_bits(int value)
{
	uint64_t magnitude = gpu_scalar_bits(SCALAR_FP16, value) & FP16_MAGNITUDE;

	if (!value)
		return 0;
	return (value < 0 ? FP8_SIGN : 0) |
	       ((magnitude >> FRACTION_BITS_DROPPED) - BIAS_DIFFERENCE);
}

uint64_t gpu_format_bits(enum gpu_format format, int value)
{
	switch (format) {
	case FORMAT_FP64:
		return gpu_scalar_bits(SCALAR_FP64, value);
	case FORMAT_TF32:
		return gpu_scalar_bits(SCALAR_FP32, value);
	case FORMAT_FP16:
		return gpu_scalar_bits(SCALAR_FP16, value);
	case FORMAT_BF16:
		return gpu_scalar_bits(SCALAR_FP32, value) >> 16;
	case FORMAT_FP8:
		return fp8_bits(value);
	default:
		return (uint8_t)value;
	}
}

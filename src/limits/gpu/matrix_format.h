/* The number formats of NVIDIA's matrix units. */
#pragma once

#include <stdint.h>

enum gpu_format { FORMAT_FP64, FORMAT_TF32, FORMAT_FP16, FORMAT_BF16, FORMAT_FP8, FORMAT_INT8 };

/* As the table `flops` names it. */
const char *gpu_format_precision(enum gpu_format format);

/* Every format holds the whole numbers from -7 to 7 exactly. */
uint64_t gpu_format_bits(enum gpu_format format, int value);

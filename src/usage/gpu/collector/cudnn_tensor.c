#include "usage/gpu/collector/cudnn_tensor.h"

#include "base/memory.h"

/* By cudnnDataType_t. */
static const struct hook_type types[] = {
	[0] = { CUDA_FP32, 4, false }, [1] = { CUDA_FP64, 8, false }, [2] = { CUDA_FP16, 2, false },
	[3] = { CUDA_INT8, 1, false }, [5] = { CUDA_INT8, 1, false }, [6] = { CUDA_INT8, 1, false },
	[8] = { CUDA_INT8, 1, false }, [9] = { CUDA_BF16, 2, false }, [12] = { CUDA_FP8, 1, false },
	[13] = { CUDA_FP8, 1, false },
};

static struct hook_type type_of(const struct cudnn_tensor *tensor)
{
	if ((size_t)tensor->type < ARRAY_LENGTH(types) && types[tensor->type].bytes)
		return types[tensor->type];
	return (struct hook_type){ CUDA_PRECISION_COUNT, 1, false };
}

uint64_t cudnn_elements(const struct cudnn_tensor *tensor)
{
	uint64_t elements = tensor->rank > 0;

	for (int i = 0; i < tensor->rank; i++)
		elements *= (uint64_t)tensor->sizes[i];
	return elements;
}

uint64_t cudnn_bytes(const struct cudnn_tensor *tensor)
{
	return tensor->is_virtual ? 0 : cudnn_elements(tensor) * type_of(tensor).bytes;
}

enum cuda_precision cudnn_precision(const struct cudnn_tensor *tensor)
{
	return type_of(tensor).precision;
}

/* Each output sums over one filter, whose first dimension counts the filters. */
struct hook_call cudnn_convolution(const struct cudnn_tensor *input,
				   const struct cudnn_tensor *filter,
				   const struct cudnn_tensor *output)
{
	uint64_t filters = filter->sizes[0] > 0 ? (uint64_t)filter->sizes[0] : 1;

	return (struct hook_call){
		.flops = 2 * cudnn_elements(output) * (cudnn_elements(filter) / filters),
		.operand_bytes = cudnn_bytes(input) + cudnn_bytes(filter) + cudnn_bytes(output),
		.precision = cudnn_precision(filter),
		.is_product = true,
	};
}

/* Half-precision tensors are normalised in fp32. Backwards, the gradient is a second input. */
struct hook_call cudnn_normalisation(const struct cudnn_tensor *input,
				     enum cudnn_normalisation kind)
{
	return (struct hook_call){
		.flops = kind * cudnn_elements(input),
		.operand_bytes = (kind == CUDNN_NORMALISE_BACKWARD ? 3 : 2) * cudnn_bytes(input),
		.precision = cudnn_precision(input) == CUDA_FP64 ? CUDA_FP64 : CUDA_FP32,
	};
}

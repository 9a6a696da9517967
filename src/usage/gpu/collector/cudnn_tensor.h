/* cuDNN's tensors, and the work of the operations on them. Constants are from the cuDNN manual. */
#pragma once

#include "usage/gpu/collector/hooks.h"

#define CUDNN_LIBRARY "libcudnn.so"
#define CUDNN_MOST_DIMENSIONS 12

/* Operations an element in the textbook's batch normalisation. In training it takes a sum and a
 * sum of squares, then subtracts, scales and shifts. */
enum cudnn_normalisation {
	CUDNN_NORMALISE_INFERENCE = 2,
	CUDNN_NORMALISE_TRAINING = 6,
	CUDNN_NORMALISE_BACKWARD = 9,
};

struct cudnn_tensor {
	int type; /* a cudnnDataType_t */
	int rank; /* 0 if nothing is known of it */
	int64_t sizes[CUDNN_MOST_DIMENSIONS];
	bool is_virtual; /* it never reaches memory */
};

uint64_t cudnn_elements(const struct cudnn_tensor *tensor);
uint64_t cudnn_bytes(const struct cudnn_tensor *tensor);
enum cuda_precision cudnn_precision(const struct cudnn_tensor *tensor);

/* In any of its three directions, as a direct convolution would do it. */
struct hook_call cudnn_convolution(const struct cudnn_tensor *input,
				   const struct cudnn_tensor *filter,
				   const struct cudnn_tensor *output);

struct hook_call cudnn_normalisation(const struct cudnn_tensor *input,
				     enum cudnn_normalisation kind);

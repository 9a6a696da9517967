/* The work of cuDNN's older functions, each of which is one operation. */
#include <sys/param.h>

#include "usage/gpu/collector/cudnn_tensor.h"

/* Where the descriptors are among the arguments. */
struct operands {
	unsigned input;
	unsigned filter;
	unsigned output;
	enum cudnn_normalisation normalisation;
};

static struct cudnn_tensor widen(int type, int rank, const int *sizes)
{
	struct cudnn_tensor tensor = { .type = type, .rank = MIN(rank, CUDNN_MOST_DIMENSIONS) };

	for (int i = 0; i < tensor.rank; i++)
		tensor.sizes[i] = sizes[i];
	return tensor;
}

/* cuDNN refuses to be asked for more. */
#define DIMENSIONS_ASKED 8

static struct cudnn_tensor tensor_at(const struct hook_use *use, unsigned index)
{
	int (*get)(uintptr_t descriptor, int asked, int *type, int *rank, int *sizes,
		   int *strides) = hooks_sibling(use, "cudnnGetTensorNdDescriptor");
	int type = 0, rank = 0, sizes[CUDNN_MOST_DIMENSIONS] = { 0 };
	int strides[CUDNN_MOST_DIMENSIONS];

	if (get)
		get(use->arguments[index], DIMENSIONS_ASKED, &type, &rank, sizes, strides);
	return widen(type, rank, sizes);
}

static struct cudnn_tensor filter_at(const struct hook_use *use, unsigned index)
{
	int (*get)(uintptr_t descriptor, int asked, int *type, int *format, int *rank, int *sizes) =
		hooks_sibling(use, "cudnnGetFilterNdDescriptor");
	int type = 0, format, rank = 0, sizes[CUDNN_MOST_DIMENSIONS] = { 0 };

	if (get)
		get(use->arguments[index], DIMENSIONS_ASKED, &type, &format, &rank, sizes);
	return widen(type, rank, sizes);
}

static void before_convolution(const struct hook_use *use, struct hook_call *call)
{
	const struct operands *at = use->hook->details;
	struct cudnn_tensor input = tensor_at(use, at->input), output = tensor_at(use, at->output);
	struct cudnn_tensor filter = filter_at(use, at->filter);

	*call = cudnn_convolution(&input, &filter, &output);
}

static void before_normalisation(const struct hook_use *use, struct hook_call *call)
{
	const struct operands *at = use->hook->details;
	struct cudnn_tensor input = tensor_at(use, at->input);

	*call = cudnn_normalisation(&input, at->normalisation);
}

#define OPERATION(function, kind, ...)                                    \
	HOOK(function, .library = CUDNN_LIBRARY, .before = before_##kind, \
	     .details = &(const struct operands){ __VA_ARGS__ })
#define NORMALISATION(name, kind, input_at)                                          \
	OPERATION(cudnnBatchNormalization##name, normalisation, .input = (input_at), \
		  .normalisation = CUDNN_NORMALISE_##kind)

OPERATION(cudnnConvolutionForward, convolution, .input = 2, .filter = 4, .output = 11);
OPERATION(cudnnConvolutionBiasActivationForward, convolution, .input = 2, .filter = 4,
	  .output = 16);
OPERATION(cudnnConvolutionBackwardData, convolution, .filter = 2, .output = 4, .input = 11);
OPERATION(cudnnConvolutionBackwardFilter, convolution, .input = 2, .output = 4, .filter = 11);
NORMALISATION(ForwardInference, INFERENCE, 4);
NORMALISATION(ForwardTraining, TRAINING, 4);
NORMALISATION(ForwardTrainingEx, TRAINING, 5);
NORMALISATION(Backward, BACKWARD, 6);
NORMALISATION(BackwardEx, BACKWARD, 7);

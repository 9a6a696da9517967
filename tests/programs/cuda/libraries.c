/* Calls cuBLAS, cuBLASLt, cuDNN and cuFFT through their real headers, ten times each. With
 * -DFAKE_LIBRARY it is instead a stand-in for all four, which launches a kernel for each call. */
#include <cublasLt.h>
#include <cublas_v2.h>
#include <cudnn.h>
#include <cufft.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "fakes/cuda/fake.h"

#define ROUNDS 10
#define M 512
#define N 256
#define K 128
#define BATCH 7
#define EPSILON 0.25

struct layout {
	int32_t type;
	uint64_t rows;
	uint64_t columns;
};

#ifdef FAKE_LIBRARY

#pragma GCC diagnostic ignored "-Wunused-parameter"

#define LAUNCH(symbol, microseconds)                                                         \
	do {                                                                                 \
		static struct CUfunc_st function = { symbol, (microseconds)*1000ULL, NULL }; \
		uint64_t words = 1024;                                                       \
                                                                                             \
		cuLaunchKernel(&function, 1024, 1, 1, 128, 1, 1, 0, NULL,                    \
			       (void *[]){ &words, &words }, NULL);                          \
	} while (0)

cublasStatus_t cublasSgemm(cublasHandle_t handle, cublasOperation_t transa,
			   cublasOperation_t transb, int m, int n, int k, const float *alpha,
			   const float *A, int lda, const float *B, int ldb, const float *beta,
			   float *C, int ldc)
{
	LAUNCH("simt_sgemm", 100);
	LAUNCH("splitKreduce_kernel", 50);
	return ldc == m ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_INVALID_VALUE;
}

cublasStatus_t cublasGemmStridedBatchedEx(cublasHandle_t handle, cublasOperation_t transa,
					  cublasOperation_t transb, int m, int n, int k,
					  const void *alpha, const void *A, cudaDataType Atype,
					  int lda, long long strideA, const void *B,
					  cudaDataType Btype, int ldb, long long strideB,
					  const void *beta, void *C, cudaDataType Ctype, int ldc,
					  long long strideC, int batchCount,
					  cublasComputeType_t computeType, cublasGemmAlgo_t algo)
{
	LAUNCH("nvjet_batched", 100);
	return algo == CUBLAS_GEMM_DEFAULT ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_INVALID_VALUE;
}

cublasStatus_t cublasLtMatrixLayoutGetAttribute(cublasLtMatrixLayout_t matLayout,
						cublasLtMatrixLayoutAttribute_t attr, void *buf,
						size_t sizeInBytes, size_t *sizeWritten)
{
	const struct layout *layout = (const void *)matLayout;

	if (attr == CUBLASLT_MATRIX_LAYOUT_ROWS || attr == CUBLASLT_MATRIX_LAYOUT_COLS)
		*(uint64_t *)buf =
			attr == CUBLASLT_MATRIX_LAYOUT_ROWS ? layout->rows : layout->columns;
	else
		*(int32_t *)buf = attr == CUBLASLT_MATRIX_LAYOUT_TYPE ?
					  layout->type :
					  attr == CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT;
	return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t lightHandle, cublasLtMatmulDesc_t computeDesc,
			      const void *alpha, const void *A, cublasLtMatrixLayout_t Adesc,
			      const void *B, cublasLtMatrixLayout_t Bdesc, const void *beta,
			      const void *C, cublasLtMatrixLayout_t Cdesc, void *D,
			      cublasLtMatrixLayout_t Ddesc, const cublasLtMatmulAlgo_t *algo,
			      void *workspace, size_t workspaceSizeInBytes, cudaStream_t stream)
{
	LAUNCH("nvjet_light", 100);
	return CUBLAS_STATUS_SUCCESS;
}

cufftResult cufftPlan2d(cufftHandle *plan, int nx, int ny, cufftType type)
{
	*plan = 1;
	return CUFFT_SUCCESS;
}

cufftResult cufftExecZ2Z(cufftHandle plan, cufftDoubleComplex *idata, cufftDoubleComplex *odata,
			 int direction)
{
	LAUNCH("regular_fft", 300);
	LAUNCH("vector_fft", 100);
	return CUFFT_SUCCESS;
}

cudnnStatus_t cudnnBackendSetAttribute(cudnnBackendDescriptor_t descriptor,
				       cudnnBackendAttributeName_t attributeName,
				       cudnnBackendAttributeType_t attributeType,
				       int64_t elementCount, const void *arrayOfElements)
{
	return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendGetAttribute(cudnnBackendDescriptor_t const descriptor,
				       cudnnBackendAttributeName_t attributeName,
				       cudnnBackendAttributeType_t attributeType,
				       int64_t requestedElementCount, int64_t *elementCount,
				       void *arrayOfElements)
{
	return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendExecute(cudnnHandle_t handle, cudnnBackendDescriptor_t executionPlan,
				  cudnnBackendDescriptor_t variantPack)
{
	LAUNCH("nchwToNhwcKernel", 50);
	LAUNCH("xmma_fprop_tf32", 100);
	return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnGetTensorNdDescriptor(const cudnnTensorDescriptor_t tensorDesc,
					 int nbDimsRequested, cudnnDataType_t *dataType,
					 int *nbDims, int dimA[], int strideA[])
{
	*dataType = CUDNN_DATA_HALF;
	*nbDims = 2;
	dimA[0] = M;
	dimA[1] = N;
	return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBatchNormalizationForwardInference(
	cudnnHandle_t handle, cudnnBatchNormMode_t mode, const void *alpha, const void *beta,
	const cudnnTensorDescriptor_t xDesc, const void *x, const cudnnTensorDescriptor_t yDesc,
	void *y, const cudnnTensorDescriptor_t bnScaleBiasMeanVarDesc, const void *bnScale,
	const void *bnBias, const void *estimatedMean, const void *estimatedVariance,
	double epsilon)
{
	LAUNCH("bn_fw_inf", 100);
	return epsilon == EPSILON ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_BAD_PARAM;
}

#else

static void *new_descriptor(cudnnBackendAttributeName_t attribute, void *part)
{
	void *descriptor = malloc(1);

	cudnnBackendSetAttribute(descriptor, attribute, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &part);
	return descriptor;
}

static void *new_tensor(const int64_t sizes[4])
{
	void *tensor = malloc(1);

	cudnnBackendSetAttribute(tensor, CUDNN_ATTR_TENSOR_DIMENSIONS, CUDNN_TYPE_INT64, 4, sizes);
	cudnnBackendSetAttribute(tensor, CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, 1,
				 &(cudnnDataType_t){ CUDNN_DATA_FLOAT });
	return tensor;
}

/* 8 images, 16 channels in and 32 out, 3 by 3 filters, 10 by 10 results. */
static void *plan_convolution(void)
{
	void *operation = new_descriptor(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X,
					 new_tensor((int64_t[]){ 8, 16, 12, 12 }));
	void *filter = new_tensor((int64_t[]){ 32, 16, 3, 3 }),
	     *result = new_tensor((int64_t[]){ 8, 32, 10, 10 });
	void *configuration = malloc(1), *heuristics;

	cudnnBackendSetAttribute(operation, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W,
				 CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &filter);
	cudnnBackendSetAttribute(operation, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y,
				 CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &result);
	heuristics = new_descriptor(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH,
				    new_descriptor(CUDNN_ATTR_OPERATIONGRAPH_OPS, operation));
	cudnnBackendGetAttribute(heuristics, CUDNN_ATTR_ENGINEHEUR_RESULTS,
				 CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, NULL, &configuration);
	return new_descriptor(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, configuration);
}

/* cuDNN is reached through dlsym(), as its frontend does. */
static int call_all(void *convolution, cufftHandle transform)
{
	__typeof__(cudnnBackendExecute) *execute =
		dlsym(dlopen("libcudnn.so.9", RTLD_NOW), "cudnnBackendExecute");
	struct layout transposed = { CUDA_R_8F_E4M3, K, M }, result = { CUDA_R_16BF, M, N };

	return cublasSgemm(NULL, CUBLAS_OP_N, CUBLAS_OP_N, M, N, K, NULL, NULL, M, NULL, K, NULL,
			   NULL, M) |
	       cublasGemmStridedBatchedEx(NULL, CUBLAS_OP_N, CUBLAS_OP_N, M, N, K, NULL, NULL,
					  CUDA_R_16BF, M, 0, NULL, CUDA_R_16BF, K, 0, NULL, NULL,
					  CUDA_R_32F, M, 0, BATCH, CUBLAS_COMPUTE_32F,
					  CUBLAS_GEMM_DEFAULT) |
	       cublasLtMatmul(NULL, NULL, NULL, NULL, (void *)&transposed, NULL, NULL, NULL, NULL,
			      NULL, NULL, (void *)&result, NULL, NULL, 0, NULL) |
	       cufftExecZ2Z(transform, NULL, NULL, CUFFT_FORWARD) |
	       execute(NULL, convolution, NULL) |
	       cudnnBatchNormalizationForwardInference(NULL, CUDNN_BATCHNORM_SPATIAL, NULL, NULL,
						       NULL, NULL, NULL, NULL, NULL, NULL, NULL,
						       NULL, NULL, EPSILON);
}

int main(void)
{
	void *convolution = plan_convolution();
	cufftHandle transform;
	int failures = 0;

	cuInit(0);
	cufftPlan2d(&transform, M, N, CUFFT_Z2Z);
	for (int i = 0; i < ROUNDS; i++)
		failures += call_all(convolution, transform) != 0;
	cuCtxSynchronize();
	printf("failures: %d\n", failures);
	return 0;
}

#endif

// More slow kernels beside their cures, to judge the estimated gains by. Each runs a few times.
// A comment "cause: NAME" marks the line that a report should blame.
#include <cstdio>
#include <cublas_v2.h>

constexpr int N = 1 << 26, BLOCK = 256, WIDE_BLOCK = 1024, WARP = 32, LAUNCHES = 4;
constexpr int STEPS = 256, FIELDS = 8, SIDE = 2048, TILE = 16;
constexpr int HALF_OF_SHARED_BYTES = 100 << 10;

__device__ int item() { return blockIdx.x * blockDim.x + threadIdx.x; }

template <int KIND> __device__ float chain(float value)
{
	float sum = value;
#pragma unroll 32
	for (int i = 0; i < STEPS; i++)
		sum = sum * (0.1f * KIND) + value;
	return sum;
}

__global__ void fill(float *x) { x[item()] = (item() * 2654435761u >> 20) / 4096.0f; }

// One field of each record, or an array of that field alone.
template <int STRIDE> __global__ void field(float *out, const float *x)
{
	out[item()] = 2 * x[item() * STRIDE]; // cause: uncoalesced
}

template <int PITCH> __global__ void window(float *out, const float *x)
{
	__shared__ float rows[BLOCK * PITCH + WARP];
	float sum = 0;
	for (int i = threadIdx.x; i < BLOCK * PITCH + WARP; i += BLOCK)
		rows[i] = x[i];
	__syncthreads();
#pragma unroll 1
	for (int i = 0; i < STEPS; i += 4)
		for (int j = 0; j < 4; j++)
			sum += ((volatile float *)rows)[threadIdx.x * PITCH + i % WARP + j]; // cause: bank-conflicts
	out[item()] = sum;
}

template <int GROUP> __global__ void four_ways(float *out, const float *x)
{
	float value = x[item()];
	int way = threadIdx.x / GROUP % 4;
	out[item()] = way == 0 ? chain<1>(value) : way == 1 ? -chain<2>(value) : way == 2 ? 2 * chain<3>(value) : 1 + chain<4>(value); // cause: divergence
}

template <typename Real> __global__ void decay(float *out, const float *x)
{
	float value = x[item()];
#pragma unroll
	for (int i = 0; i < 8; i++)
		value = exp(Real(-0.7) * value) + sqrt(value + Real(0.1)); // cause: fp64
	out[item()] = value;
}

// The same work on any grid. NAME only tells the kernels apart in a report.
#define SPREAD(NAME)                                                         \
	__global__ void NAME(float *out, const float *x)                     \
	{                                                                    \
		for (int i = item(); i < N / 4; i += gridDim.x * blockDim.x) \
			out[i] = chain<1>(x[i]);                             \
	}
SPREAD(few_busy)
SPREAD(many_busy)
SPREAD(tail_busy)
SPREAD(even_busy)
SPREAD(tail_waiting)
SPREAD(even_waiting)
SPREAD(harmless_tail)
SPREAD(no_tail)

__global__ void product_tiled(float *out, const float *a, const float *b)
{
	__shared__ float left[TILE][TILE], right[TILE][TILE];
	int row = blockIdx.y * TILE + threadIdx.y, column = blockIdx.x * TILE + threadIdx.x;
	float sum = 0;
	for (int start = 0; start < SIDE; start += TILE) {
		left[threadIdx.y][threadIdx.x] = a[row * SIDE + start + threadIdx.x];
		right[threadIdx.y][threadIdx.x] = b[(start + threadIdx.y) * SIDE + column];
		__syncthreads();
		for (int k = 0; k < TILE; k++)
			sum += left[threadIdx.y][k] * right[k][threadIdx.x]; // cause: tensor-cores
		__syncthreads();
	}
	out[row * SIDE + column] = sum;
}

int main()
{
	const float one = 1, zero = 0;
	const int blocks = N / BLOCK;
	cublasHandle_t library;
	float *out, *x;
	int units;

	cudaDeviceGetAttribute(&units, cudaDevAttrMultiProcessorCount, 0);
	for (float **buffer : { &out, &x }) {
		cudaMalloc(buffer, N * sizeof(float));
		fill<<<blocks, BLOCK>>>(*buffer);
	}
	for (auto kernel : { tail_waiting, even_waiting })
		cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, HALF_OF_SHARED_BYTES);
	cublasCreate(&library);
	cublasSetMathMode(library, CUBLAS_TF32_TENSOR_OP_MATH);
	for (int i = 0; i < LAUNCHES; i++) {
		field<FIELDS><<<blocks / FIELDS, BLOCK>>>(out, x);
		field<1><<<blocks / FIELDS, BLOCK>>>(out, x);
		window<8><<<blocks / 64, BLOCK>>>(out, x);
		window<9><<<blocks / 64, BLOCK>>>(out, x);
		four_ways<1><<<blocks / 8, BLOCK>>>(out, x);
		four_ways<WARP><<<blocks / 8, BLOCK>>>(out, x);
		decay<double><<<blocks / 8, BLOCK>>>(out, x);
		decay<float><<<blocks / 8, BLOCK>>>(out, x);
		few_busy<<<units / 4, WIDE_BLOCK>>>(out, x); // cause: few-blocks
		many_busy<<<16 * units, WIDE_BLOCK>>>(out, x);
		tail_busy<<<units + 1, WIDE_BLOCK>>>(out, x); // cause: tail-wave
		even_busy<<<units, WIDE_BLOCK>>>(out, x);
		tail_waiting<<<2 * units + 1, 2 * WARP, HALF_OF_SHARED_BYTES>>>(out, x); // cause: tail-wave
		even_waiting<<<2 * units, 2 * WARP, HALF_OF_SHARED_BYTES>>>(out, x);
		harmless_tail<<<units + 1, 4 * WARP>>>(out, x);
		no_tail<<<units, 4 * WARP>>>(out, x);
		product_tiled<<<dim3(SIDE / TILE, SIDE / TILE), dim3(TILE, TILE)>>>(out, x, x + SIDE * SIDE);
		cublasSgemm(library, CUBLAS_OP_N, CUBLAS_OP_N, SIDE, SIDE, SIDE, &one, x + SIDE * SIDE, SIDE, x, SIDE, &zero, out, SIDE);
	}
	puts(cudaGetErrorName(cudaDeviceSynchronize()));
}

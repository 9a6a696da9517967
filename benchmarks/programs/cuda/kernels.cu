// Kernels whose work is known from arithmetic, and slow ones beside their cures.
// Prints a line of JSON for each: what it must do in one launch, and a checksum of its output.
// A comment "cause: NAME" marks the line that a report should blame.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cuda_fp16.h>
#include <mma.h>
#include <vector>

constexpr int N = 1 << 26, SIDE = 8192, PRODUCT_SIDE = 2048, TILE = 32, BLOCK = 256;
constexpr int STEPS = 256, SPILLED = 64, LAUNCHES = 4;
constexpr double WARP = 32, SECTOR = 32;

__device__ int item() { return blockIdx.x * blockDim.x + threadIdx.x; }

__global__ void fill(float *x)
{
	x[item()] = (item() * 2654435761u >> 20) / 4096.0f;
}

__global__ void triad(float *out, const float *x, const float *y)
{
	out[item()] = x[item()] + 3.0f * y[item()];
}

__global__ void saxpy_in_place(float *out, const float *x)
{
	out[item()] += 3.0f * x[item()];
}

__global__ void copy_wide(float4 *out, const float4 *x) { out[item()] = x[item()]; }

__global__ void daxpy(double *out, const double *x, const double *y)
{
	out[item()] = x[item()] + 3.0 * y[item()];
}

__global__ void stencil(float *out, const float *x)
{
	int i = item() + SIDE;
	out[i] = x[i - SIDE] + x[i] + x[i + SIDE];
}

__global__ void half_chain(half2 *out, const half2 *x)
{
	half2 value = x[item()], factor = __float2half2_rn(0.5f), sum = value;
#pragma unroll 32
	for (int i = 0; i < STEPS; i++)
		sum = __hfma2(sum, factor, value);
	out[item()] = sum;
}

__global__ void transpose_plain(float *out, const float *x)
{
	int column = blockIdx.x * TILE + threadIdx.x;
	for (int row = blockIdx.y * TILE + threadIdx.y, i = 0; i < 4; i++, row += 8)
		out[column * SIDE + row] = x[row * SIDE + column]; // cause: uncoalesced
}

template <int PADDING> __global__ void transpose_tiled(float *out, const float *x)
{
	__shared__ float tile[TILE][TILE + PADDING];
	for (int row = threadIdx.y; row < TILE; row += 8)
		tile[row][threadIdx.x] = x[(blockIdx.y * TILE + row) * SIDE + blockIdx.x * TILE + threadIdx.x];
	__syncthreads();
	for (int row = threadIdx.y; row < TILE; row += 8) {
		float value = tile[threadIdx.x][row]; // cause: bank-conflicts
		out[(blockIdx.x * TILE + row) * SIDE + blockIdx.y * TILE + threadIdx.x] = value;
	}
}

__global__ void polynomial_double(float *out, const float *x)
{
	float value = x[item()], sum = 0;
#pragma unroll 32
	for (int i = 0; i < STEPS / 4; i++)
		sum = sum * 0.3 + value; // cause: fp64
	out[item()] = sum;
}

__global__ void polynomial_float(float *out, const float *x)
{
	float value = x[item()], sum = value;
#pragma unroll 32
	for (int i = 0; i < STEPS / 4; i++)
		sum = sum * 0.3f + value;
	out[item()] = sum;
}

template <int KIND> __device__ float chain(float value)
{
	float sum = value;
#pragma unroll 32
	for (int i = 0; i < STEPS; i++)
		sum = sum * (0.1f * KIND) + value;
	return sum;
}

// Neighbouring threads take other branches if GROUP is 1, and whole warps agree if it is 32.
template <int GROUP> __global__ void branches(float *out, const float *x)
{
	float value = x[item()];
	if (threadIdx.x / GROUP % 2) // cause: divergence
		value = chain<1>(value);
	else
		value = -chain<2>(value);
	out[item()] = value;
}

__device__ __forceinline__ void mix_many(float *out, const float *x)
{
	float values[SPILLED];
#pragma unroll
	for (int j = 0; j < SPILLED; j++)
		values[j] = x[item() + j * (N / SPILLED)];
#pragma unroll 1
	for (int i = 0; i < STEPS / 8; i++)
#pragma unroll
		for (int j = 0; j < SPILLED; j++)
			values[j] = values[j] * 0.5f + values[(j + 7) % SPILLED]; // cause: spills
#pragma unroll
	for (int j = 0; j < SPILLED; j++)
		out[item() + j * (N / SPILLED)] = values[j];
}

__global__ void __launch_bounds__(BLOCK, 8) spilling(float *out, const float *x) { mix_many(out, x); }
__global__ void __launch_bounds__(BLOCK, 2) roomy(float *out, const float *x) { mix_many(out, x); }

template <int BLOCKS> __global__ void grid_stride(float *out, const float *x)
{
	for (int i = item(); i < N / 16; i += BLOCKS * BLOCK)
		out[i] = x[i] * 2.0f + 1.0f;
}

__global__ void product_plain(float *out, const float *a, const float *b)
{
	int row = blockIdx.y * 8 + threadIdx.y, column = blockIdx.x * TILE + threadIdx.x;
	float sum = 0;
	for (int k = 0; k < PRODUCT_SIDE; k++)
		sum += a[row * PRODUCT_SIDE + k] * b[k * PRODUCT_SIDE + column]; // cause: tensor-cores
	out[row * PRODUCT_SIDE + column] = sum;
}

__global__ void product_tensor(float *out, const float *a, const float *b)
{
	using namespace nvcuda::wmma;
	int row = (blockIdx.y * 8 + threadIdx.y) * 16, column = blockIdx.x * 16;
	fragment<matrix_a, 16, 16, 8, precision::tf32, row_major> left;
	fragment<matrix_b, 16, 16, 8, precision::tf32, row_major> right;
	fragment<accumulator, 16, 16, 8, float> sum;
	fill_fragment(sum, 0);
	for (int k = 0; k < PRODUCT_SIDE; k += 8) {
		load_matrix_sync(left, a + row * PRODUCT_SIDE + k, PRODUCT_SIDE);
		load_matrix_sync(right, b + k * PRODUCT_SIDE + column, PRODUCT_SIDE);
		mma_sync(sum, left, right, sum);
	}
	store_matrix_sync(out + row * PRODUCT_SIDE + column, sum, PRODUCT_SIDE, mem_row_major);
}

static float *out, *x, *y;

// A figure below 0 is not known from arithmetic.
template <typename Launch>
static void run(const char *name, double flops, double sectors, double passes, Launch launch)
{
	std::vector<unsigned> result(N / 16);
	unsigned long long checksum = 0;

	for (int i = 0; i < LAUNCHES; i++)
		launch();
	if (cudaMemcpy(result.data(), out, N / 4, cudaMemcpyDeviceToHost) != cudaSuccess) {
		fprintf(stderr, "%s: %s\n", name, cudaGetErrorString(cudaGetLastError()));
		exit(1);
	}
	for (unsigned word : result)
		checksum = checksum * 31 + word;
	printf("{\"kernel\": \"%s\", \"flops\": %.0f, \"sectors\": %.0f, \"shared_passes\": %.0f, "
	       "\"checksum\": \"%llx\"}\n", name, flops, sectors, passes, checksum);
}

int main()
{
	const double n = N, line = 4 * n / SECTOR, cube = 1.0 * PRODUCT_SIDE * PRODUCT_SIDE * PRODUCT_SIDE;
	const dim3 tiles(SIDE / TILE, SIDE / TILE), rows(TILE, 8);
	const int blocks = N / BLOCK;

	for (float **buffer : { &out, &x, &y }) {
		cudaMalloc(buffer, N * sizeof(float));
		fill<<<blocks, BLOCK>>>(*buffer);
	}
	run("triad", 2 * n, 3 * line, 0, [&] { triad<<<blocks, BLOCK>>>(out, x, y); });
	run("saxpy_in_place", 2 * n, 3 * line, 0, [&] { saxpy_in_place<<<blocks, BLOCK>>>(out, x); });
	run("copy_wide", 0, 2 * line, 0, [&] { copy_wide<<<blocks / 4, BLOCK>>>((float4 *)out, (float4 *)x); });
	run("daxpy", n, 3 * line, 0, [&] { daxpy<<<blocks / 2, BLOCK>>>((double *)out, (double *)x, (double *)y); });
	run("stencil", 2 * (n - 2 * SIDE), 4 * (n - 2 * SIDE) / 8, 0, [&] { stencil<<<(N - 2 * SIDE) / BLOCK, BLOCK>>>(out, x); });
	run("half_chain", 4 * n * STEPS, 2 * line, 0, [&] { half_chain<<<blocks, BLOCK>>>((half2 *)out, (half2 *)x); });
	run("transpose_plain", 0, line + n, 0, [&] { transpose_plain<<<tiles, rows>>>(out, x); });
	run("transpose_tiled<0>", 0, 2 * line, n / WARP + n, [&] { transpose_tiled<0><<<tiles, rows>>>(out, x); });
	run("transpose_tiled<1>", 0, 2 * line, 2 * n / WARP, [&] { transpose_tiled<1><<<tiles, rows>>>(out, x); });
	run("polynomial_double", n * STEPS / 2, 2 * line, 0, [&] { polynomial_double<<<blocks, BLOCK>>>(out, x); });
	run("polynomial_float", n * STEPS / 2, 2 * line, 0, [&] { polynomial_float<<<blocks, BLOCK>>>(out, x); });
	run("branches<1>", 2 * n * STEPS, 2 * line, 0, [&] { branches<1><<<blocks, BLOCK>>>(out, x); });
	run("branches<32>", 2 * n * STEPS, 2 * line, 0, [&] { branches<32><<<blocks, BLOCK>>>(out, x); });
	run("spilling", n * STEPS / 4, 2 * line, 0, [&] { spilling<<<blocks / SPILLED, BLOCK>>>(out, x); });
	run("roomy", n * STEPS / 4, 2 * line, 0, [&] { roomy<<<blocks / SPILLED, BLOCK>>>(out, x); });
	run("grid_stride<8>", n / 8, line / 8, 0, [&] { grid_stride<8><<<8, BLOCK>>>(out, x); }); // cause: few-blocks
	run("grid_stride<2048>", n / 8, line / 8, 0, [&] { grid_stride<2048><<<2048, BLOCK>>>(out, x); });
	run("product_plain", 2 * cube, 5 * cube / WARP + PRODUCT_SIDE * PRODUCT_SIDE / 8, 0, [&] { product_plain<<<dim3(PRODUCT_SIDE / TILE, PRODUCT_SIDE / 8), rows>>>(out, x, y); });
	run("product_tensor", 2 * cube, -1, 0, [&] { product_tensor<<<dim3(PRODUCT_SIDE / 16, PRODUCT_SIDE / 128), rows>>>(out, x, y); });
}

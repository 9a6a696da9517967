// Deterministic work that a profiler could upset: graphs beside plain launches in several threads,
// a kernel that waits for the host, and NVTX ranges. Prints a checksum for each part.
#include <cstdio>
#include <nvtx3/nvToolsExt.h>
#include <thread>
#include <vector>

constexpr int N = 1 << 20, BLOCK = 256, THREADS = 6, ROUNDS = 40;

template <int KIND> __global__ void stir(unsigned *data)
{
	__shared__ unsigned row[BLOCK];
	int i = blockIdx.x * BLOCK + threadIdx.x;
	row[threadIdx.x] = data[i] * 2654435761u + i + KIND;
	__syncthreads();
	data[i] = row[(threadIdx.x + KIND + 1) % BLOCK] ^ data[i] >> 7;
}

__global__ void wait_for_host(volatile int *flag, int value)
{
	while (*flag != value) {
	}
}

static unsigned long long checksum(unsigned *data, cudaStream_t stream)
{
	std::vector<unsigned> host(N);
	unsigned long long sum = 0;
	cudaMemcpyAsync(host.data(), data, N * sizeof(unsigned), cudaMemcpyDeviceToHost, stream);
	if (cudaStreamSynchronize(stream) != cudaSuccess)
		return 0;
	for (unsigned word : host)
		sum = sum * 31 + word;
	return sum;
}

// Even threads replay a graph. Odd ones keep launching new shapes, which are counted meanwhile.
static void work(int thread, unsigned long long *result)
{
	cudaStream_t stream;
	cudaGraphExec_t replay;
	cudaGraph_t graph;
	unsigned *data;

	nvtxRangePushA(thread % 2 ? "launches" : "graphs");
	cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
	cudaMalloc(&data, N * sizeof(unsigned));
	cudaMemsetAsync(data, thread, N * sizeof(unsigned), stream);
	cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal);
	stir<0><<<N / BLOCK, BLOCK, 0, stream>>>(data);
	stir<1><<<N / BLOCK, BLOCK, 0, stream>>>(data);
	cudaStreamEndCapture(stream, &graph);
	cudaGraphInstantiate(&replay, graph);
	for (int round = 0; round < ROUNDS; round++) {
		if (thread % 2) {
			stir<1><<<N / BLOCK - round / 4 * thread, BLOCK, 0, stream>>>(data);
			stir<2><<<N / BLOCK, BLOCK, 0, stream>>>(data);
		} else {
			for (int i = 0; i < ROUNDS; i++)
				cudaGraphLaunch(replay, stream);
		}
		cudaStreamSynchronize(stream);
	}
	*result = checksum(data, stream);
	nvtxRangePop();
}

int main()
{
	unsigned long long results[THREADS];
	std::vector<std::thread> threads;
	volatile int *flag;

	for (int i = 0; i < THREADS; i++)
		threads.emplace_back(work, i, &results[i]);
	for (int i = 0; i < THREADS; i++) {
		threads[i].join();
		printf("thread %d: %llx\n", i, results[i]);
	}
	cudaHostAlloc((void **)&flag, sizeof(int), cudaHostAllocMapped);
	*flag = 0;
	for (int round = 1; round <= 4; round++) {
		wait_for_host<<<1, 1>>>(flag, round);
		*flag = round;
		cudaDeviceSynchronize();
	}
	printf("handshakes: %s\n", cudaGetErrorName(cudaGetLastError()));
}

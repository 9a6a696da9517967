/* Launches kernels on the fake driver: launches CASE. Prints how often it was harmed. */
#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>
#if __has_include(<nvtx3/nvToolsExtPayload.h>)
#include <nvtx3/nvToolsExtPayload.h>
#else
#define nvtxRangePopPayload(...) nvtxRangePop()
#endif
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fakes/cuda/fake.h"

#define MILLISECOND 1000000ULL
#define BLOCKS 4096
#define BLOCK 256
#define WORDS (1 << 26)
#define ROUNDS 10
#define THREADS 4

static struct CUfunc_st steady = { "_Z6steadyPfm", MILLISECOND / 5, NULL };
static struct CUfunc_st other = { "_ZN6solver5otherIfEEvPT_m", MILLISECOND / 10, NULL };
static CUdeviceptr buffer;

static void launch(CUfunction function, unsigned blocks, uint64_t words)
{
	cuLaunchKernel(function, blocks, 1, 1, BLOCK, 1, 1, 0, NULL, (void *[]){ &buffer, &words },
		       NULL);
}

static void plain(void)
{
	for (int i = 0; i < ROUNDS; i++)
		launch(&steady, BLOCKS, WORDS);
	cuCtxSynchronize();
}

static void once(void)
{
	launch(&other, BLOCKS, WORDS);
	plain();
}

static void two_sizes(void)
{
	for (int i = 0; i < ROUNDS; i++)
		launch(&steady, BLOCKS, i % 2 ? WORDS : WORDS / 2);
}

static void never_the_same(void)
{
	for (int i = 0; i < 20 * ROUNDS; i++)
		launch(&steady, BLOCKS, WORDS + i);
}

static void long_kernel(void)
{
	steady.nanoseconds = 100 * MILLISECOND;
	launch(&steady, BLOCKS, WORDS);
	launch(&steady, BLOCKS, WORDS);
	cuCtxSynchronize();
}

static bool is_in_child;

static CUgraphExec capture(void)
{
	CUgraphExec replay;
	CUgraph graph;

	cuStreamBeginCapture(NULL, CU_STREAM_CAPTURE_MODE_GLOBAL);
	launch(&steady, BLOCKS, WORDS);
	launch(&other, BLOCKS, WORDS);
	usleep(2000);
	cuStreamEndCapture(NULL, &graph);
	if (is_in_child)
		cuGraphAddChildGraphNode(NULL, graph, NULL, 0, graph);
	cuGraphInstantiateWithFlags(&replay, graph, 0);
	return replay;
}

static void graphs(void)
{
	CUgraphExec replay;

	plain();
	replay = capture();
	for (int i = 0; i < ROUNDS; i++)
		cuGraphLaunch(replay, NULL);
}

static void child_graphs(void)
{
	is_in_child = true;
	graphs();
}

static void *mingle(void *context)
{
	unsigned thread = (unsigned)(uintptr_t)context;

	for (unsigned i = 0; i < 4 * ROUNDS; i++) {
		if (thread % 2)
			launch(&steady, BLOCKS + thread * BLOCKS + i / 4, WORDS);
		else
			cuGraphLaunch(capture(), NULL);
		usleep(3000);
	}
	return NULL;
}

static void threads(void)
{
	pthread_t all[THREADS];

	for (uintptr_t i = 0; i < THREADS; i++)
		pthread_create(&all[i], NULL, mingle, (void *)i);
	for (int i = 0; i < THREADS; i++)
		pthread_join(all[i], NULL);
	plain();
}

static void *load_modules(void *context)
{
	CUmodule module;

	for (int i = 0; i < 2 * ROUNDS; i++)
		cuModuleLoadData(&module, "code");
	return context;
}

static void loading(void)
{
	pthread_t loader;

	plain();
	pthread_create(&loader, NULL, load_modules, NULL);
	while (pthread_tryjoin_np(loader, NULL))
		plain();
}

static void handshakes(void)
{
	static atomic_bool released;

	other.waits_for = &released;
	for (int i = 0; i < ROUNDS; i++) {
		released = false;
		launch(&other, 1, WORDS);
		released = true;
		cuCtxSynchronize();
	}
	plain();
}

static void ranges(void)
{
	nvtxRangeId_t started;

	for (int i = 0; i < 2; i++) {
		nvtxRangePushA("step");
		launch(&other, BLOCKS, WORDS);
		nvtxRangePushA("solve");
		plain();
		nvtxRangePopPayload(NULL, NULL, 0); /* as NCCL does */
		nvtxRangePop();
	}
	started = nvtxRangeStartA("finish");
	launch(&other, BLOCKS, WORDS);
	nvtxRangeEnd(started);
	launch(&other, BLOCKS, WORDS);
}

__attribute__((noinline)) static void prepare_batch(void)
{
	for (uint64_t end = fake_now() + 40 * MILLISECOND; fake_now() < end;)
		for (volatile int i = 0; i < 10000; i++)
			continue;
}

static void loader(void)
{
	for (int i = 0; i < ROUNDS; i++) {
		plain();
		prepare_batch();
	}
	plain();
}

static void tiny_kernels(void)
{
	steady.nanoseconds = 1000;
	for (int i = 0; i < 1000 * ROUNDS; i++) {
		launch(&steady, 1, BLOCK);
		for (uint64_t end = fake_now() + 10000; fake_now() < end;)
			continue;
	}
}

static void copies(void)
{
	for (int i = 0; i < 2 * ROUNDS; i++) {
		cuMemcpyHtoD(buffer, NULL, 500000000);
		launch(&steady, BLOCKS, WORDS);
	}
}

static void sudden_exit(void)
{
	plain();
	_exit(0);
}

static void killed(void)
{
	plain();
	usleep(300000);
	launch(&other, BLOCKS, WORDS);
	raise(SIGKILL);
}

static unsigned own_callbacks;

static void on_own_callback(void *context, CUpti_CallbackDomain domain, CUpti_CallbackId id,
			    const void *data)
{
	(void)context, (void)domain, (void)id, (void)data;
	own_callbacks++;
}

static void own_cupti(void)
{
	void *cupti = dlopen("libcupti.so.13", RTLD_NOW);
	__typeof__(cuptiSubscribe) *subscribe = dlsym(cupti, "cuptiSubscribe");
	__typeof__(cuptiEnableCallback) *enable = dlsym(cupti, "cuptiEnableCallback");
	CUpti_SubscriberHandle subscriber;

	plain();
	if (subscribe(&subscriber, on_own_callback, NULL) == CUPTI_SUCCESS)
		enable(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API,
		       CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel);
	plain();
	printf("callbacks: %u\n", own_callbacks);
}

#define CASE(name)          \
	{                   \
#name, name \
	}

static const struct {
	const char *name;
	void (*run)(void);
} cases[] = {
	CASE(plain),	      CASE(loading),	 CASE(once),	    CASE(two_sizes),
	CASE(never_the_same), CASE(long_kernel), CASE(graphs),	    CASE(child_graphs),
	CASE(threads),	      CASE(handshakes),	 CASE(ranges),	    CASE(loader),
	CASE(tiny_kernels),   CASE(copies),	 CASE(sudden_exit), CASE(killed),
	CASE(own_cupti),
};

int main(int argc, char **argv)
{
	cuInit(0);
	cuMemAlloc(&buffer, 2 * sizeof(float) * WORDS);
	for (size_t i = 0; argc > 1 && i < sizeof(cases) / sizeof(*cases); i++)
		if (strcmp(cases[i].name, argv[1]) == 0)
			cases[i].run();
	cuCtxSynchronize();
	printf("harms: %u\n", fake_cuda_harms());
	return 0;
}

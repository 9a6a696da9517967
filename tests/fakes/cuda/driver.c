/* The fake libcuda. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include "fake.h"

#define SLOWDOWN_WHEN_PATCHED 20
#define COPIED_BYTES_PER_NANOSECOND 10
#define LOADING_MICROSECONDS 50000
#define MOST_NODES 16
#define MOST_ALLOCATIONS 16
#define FIRST_ADDRESS 0x7f0000000000ULL
#define ALLOCATION_SPACING (1ULL << 34)
#define CONTEXT ((CUcontext)&fake_tool)

struct CUgraph_st {
	struct fake_launch nodes[MOST_NODES];
	size_t count;
	bool is_in_child; /* all of its nodes are in one child graph */
};

struct fake_tool fake_tool;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic uint64_t busy_until;
static atomic_bool *_Atomic awaited;
static atomic_uint loads, harms, correlations, captures, node_count, allocation_count;
static size_t allocations[MOST_ALLOCATIONS];
static __thread struct CUgraph_st *capturing;

uint64_t fake_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

unsigned fake_cuda_harms(void)
{
	return harms;
}

void fake_note_flush(void)
{
	harms += loads > 0;
}

static void notify(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
	if (fake_tool.notify)
		fake_tool.notify(domain, id, data);
}

static void notify_resource(CUpti_CallbackId id, void *descriptor)
{
	notify(CUPTI_CB_DOMAIN_RESOURCE, id,
	       &(CUpti_ResourceData){ .context = CONTEXT, .resourceDescriptor = descriptor });
}

static CUpti_CallbackData enter(CUpti_CallbackId id, const void *parameters, const char *symbol)
{
	CUpti_CallbackData data = { .callbackSite = CUPTI_API_ENTER,
				    .functionParams = parameters,
				    .symbolName = symbol,
				    .context = CONTEXT,
				    .correlationId = ++correlations };

	notify(CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
	return data;
}

static CUresult leave(CUpti_CallbackId id, CUpti_CallbackData data)
{
	CUresult result = CUDA_SUCCESS;

	data.callbackSite = CUPTI_API_EXIT;
	data.functionReturnValue = &result;
	notify(CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
	return result;
}

static uint64_t occupy(uint64_t nanoseconds)
{
	uint64_t start;

	pthread_mutex_lock(&lock);
	start = MAX(fake_now(), busy_until);
	busy_until = start + nanoseconds;
	pthread_mutex_unlock(&lock);
	return start;
}

static void run(struct fake_launch launch)
{
	uint64_t nanoseconds = launch.function->nanoseconds;

	if (fake_tool.patched) {
		harms += launch.node || launch.function->waits_for || fake_tool.patched_launches++;
		nanoseconds *= SLOWDOWN_WHEN_PATCHED;
		fake_tool.patched(&launch);
	}
	if (launch.function->waits_for)
		awaited = launch.function->waits_for;
	launch.start = occupy(nanoseconds);
	launch.end = launch.start + nanoseconds;
	if (fake_tool.ran)
		fake_tool.ran(&launch);
}

static bool is_idle(void)
{
	atomic_bool *flag = awaited;

	if (flag && *flag)
		awaited = NULL;
	return fake_now() >= busy_until && !awaited;
}

CUresult cuInit(unsigned flags)
{
	const char *path = getenv("CUDA_INJECTION64_PATH");
	void *tool = path ? dlopen(path, RTLD_NOW) : NULL;
	int (*initialize)(void) = tool ? dlsym(tool, "InitializeInjection") : NULL;

	(void)flags;
	if (initialize)
		initialize();
	return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version)
{
	*version = 13000;
	return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count)
{
	*count = 1;
	return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device)
{
	(void)device;
	snprintf(name, (size_t)size, "NVIDIA H100 80GB HBM3");
	return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
	static const int values[CU_DEVICE_ATTRIBUTE_MAX] = {
		[CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR] = 9,
		[CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT] = 132,
		[CU_DEVICE_ATTRIBUTE_CLOCK_RATE] = 1980000,
		[CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE] = 2619000,
		[CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH] = 5120,
		[CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE] = 50 << 20,
		[CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR] = 2048,
		[CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR] = 32,
		[CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR] = 65536,
		[CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR] = 228 << 10,
		[CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK] = 1 << 10,
	};

	(void)device;
	*value = values[attribute];
	return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device)
{
	(void)device;
	*context = CONTEXT;
	return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context)
{
	(void)context;
	return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device)
{
	*device = 0;
	return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void)
{
	while (!is_idle())
		usleep(20);
	return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent *event, unsigned flags)
{
	(void)flags;
	*event = NULL;
	return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent event)
{
	(void)event;
	return CUDA_SUCCESS;
}

CUresult cuCtxRecordEvent(CUcontext context, CUevent event)
{
	(void)context, (void)event;
	harms += captures > 0;
	return CUDA_SUCCESS;
}

CUresult cuEventQuery(CUevent event)
{
	(void)event;
	return is_idle() ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CUresult cuKernelGetFunction(CUfunction *function, CUkernel kernel)
{
	(void)function, (void)kernel;
	return CUDA_ERROR_INVALID_HANDLE;
}

/* Only the collector calls it, from a callback, so it has the correlation of the call outside. */
CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t *offset, size_t *size)
{
	CUpti_CallbackData data = { .callbackSite = CUPTI_API_ENTER,
				    .correlationId = correlations };

	(void)function;
	notify(CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuFuncGetParamInfo, &data);
	leave(CUPTI_DRIVER_TRACE_CBID_cuFuncGetParamInfo, data);
	*offset = index * sizeof(uint64_t);
	*size = sizeof(uint64_t);
	return index < 2 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes)
{
	unsigned index = allocation_count++ % MOST_ALLOCATIONS;

	allocations[index] = bytes;
	*address = FIRST_ADDRESS + index * ALLOCATION_SPACING;
	return CUDA_SUCCESS;
}

CUresult cuMemGetAddressRange(CUdeviceptr *base, size_t *bytes, CUdeviceptr address)
{
	uint64_t index = (address - FIRST_ADDRESS) / ALLOCATION_SPACING;

	if (index >= MOST_ALLOCATIONS || !allocations[index])
		return CUDA_ERROR_NOT_FOUND;
	*base = FIRST_ADDRESS + index * ALLOCATION_SPACING;
	*bytes = allocations[index];
	return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void *from, size_t bytes)
{
	uint64_t nanoseconds = bytes / COPIED_BYTES_PER_NANOSECOND, start = occupy(nanoseconds);

	(void)to, (void)from;
	if (fake_tool.copied)
		fake_tool.copied(start, start + nanoseconds, bytes);
	return cuCtxSynchronize();
}

/* The image is a text. */
CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
	CUpti_CallbackData data = enter(CUPTI_DRIVER_TRACE_CBID_cuModuleLoadData, NULL, NULL);

	*module = NULL;
	loads++;
	usleep(LOADING_MICROSECONDS);
	notify_resource(CUPTI_CBID_RESOURCE_MODULE_LOADED,
			&(CUpti_ModuleResourceData){ .cubinSize = strlen(image), .pCubin = image });
	loads--;
	return leave(CUPTI_DRIVER_TRACE_CBID_cuModuleLoadData, data);
}

/* It knows two, by their first letters. */
CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name)
{
	static struct CUfunc_st functions[2];

	(void)module;
	*function = &functions[*name % 2];
	**function = (struct CUfunc_st){ name, 1000, NULL };
	return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ,
			unsigned blockDimX, unsigned blockDimY, unsigned blockDimZ,
			unsigned sharedMemBytes, CUstream hStream, void **kernelParams,
			void **extra)
{
	const cuLaunchKernel_params parameters = {
		f,	   gridDimX,	   gridDimY, gridDimZ,	   blockDimX, blockDimY,
		blockDimZ, sharedMemBytes, hStream,  kernelParams, extra
	};
	CUpti_CallbackData data =
		enter(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, &parameters, f->name);
	struct fake_launch launch = { .function = f,
				      .blocks = gridDimX,
				      .threads = blockDimX,
				      .size = *(uint64_t *)kernelParams[1],
				      .correlation = data.correlationId };

	if (capturing && capturing->count < MOST_NODES) {
		launch.node = ++node_count;
		capturing->nodes[capturing->count++] = launch;
		notify_resource(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED,
				&(CUpti_GraphData){ .node = (CUgraphNode)launch.node });
	} else {
		run(launch);
	}
	return leave(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, data);
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode)
{
	CUpti_CallbackData data =
		enter(CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_v2, NULL, NULL);

	(void)stream, (void)mode;
	capturing = calloc(1, sizeof(*capturing));
	captures++;
	return leave(CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_v2, data);
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph)
{
	CUpti_CallbackData data = enter(CUPTI_DRIVER_TRACE_CBID_cuStreamEndCapture, NULL, NULL);

	(void)stream;
	*graph = capturing;
	capturing = NULL;
	captures--;
	return leave(CUPTI_DRIVER_TRACE_CBID_cuStreamEndCapture, data);
}

/* The parent is the child itself, marked as such. */
CUresult cuGraphAddChildGraphNode(CUgraphNode *node, CUgraph parent, const CUgraphNode *before,
				  size_t count, CUgraph child)
{
	(void)node, (void)parent, (void)before, (void)count;
	child->is_in_child = true;
	return CUDA_SUCCESS;
}

static uint64_t copy_node(uint64_t original, CUgraph into)
{
	uint64_t node = ++node_count;

	notify_resource(CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED,
			&(CUpti_GraphData){ .graph = into,
					    .node = (CUgraphNode)node,
					    .originalNode = (CUgraphNode)original });
	return node;
}

/* The graph that runs is a copy, with nodes of its own. A child's nodes then move into it, and get
 * new numbers without a word. */
CUresult cuGraphInstantiateWithFlags(CUgraphExec *replay, CUgraph graph, unsigned long long flags)
{
	CUpti_CallbackData data =
		enter(CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithFlags, NULL, NULL);

	(void)flags;
	for (size_t i = 0; i < graph->count; i++)
		graph->nodes[i].node = copy_node(graph->nodes[i].node, graph);
	if (graph->is_in_child)
		copy_node(0, NULL);
	for (size_t i = 0; graph->is_in_child && i < graph->count; i++)
		graph->nodes[i].node = ++node_count;
	*replay = (CUgraphExec)graph;
	return leave(CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithFlags, data);
}

CUresult cuGraphLaunch(CUgraphExec replay, CUstream stream)
{
	CUpti_CallbackData data = enter(CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch, NULL, NULL);
	const struct CUgraph_st *graph = (const void *)replay;

	(void)stream;
	for (size_t i = 0; i < graph->count; i++) {
		struct fake_launch launch = graph->nodes[i];

		launch.correlation = data.correlationId;
		run(launch);
	}
	return leave(CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch, data);
}

#include "usage/gpu/collector/callbacks.h"

#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <pthread.h>

#include "base/memory.h"
#include "usage/gpu/collector/activity.h"
#include "usage/gpu/collector/counting.h"
#include "usage/gpu/collector/graphs.h"
#include "usage/gpu/collector/log.h"
#include "usage/gpu/collector/origins.h"
#include "usage/gpu/collector/patching.h"
#include "usage/gpu/collector/ranges.h"

#define DEVICE_NAME_BYTES 256
#define TRANSFERS_PER_KILOHERTZ 2000 /* memory works on both edges of its clock */

#define MOST_CALLBACK_IDS 2048

/* The launches of kernels come first. */
enum role {
	LAUNCH = 1,
	LAUNCH_EX,
	LAUNCH_COOPERATIVE,
	LAUNCH_GRAPH,
	BEGIN_CAPTURE,
	END_CAPTURE,
	MAY_LOAD,
	COPY
};

/* Patterns for the driver's functions. The first that fits is taken. A twin for the per-thread
 * default stream, whose name ends in _ptsz, has the same parameters. */
static const struct watched {
	const char *pattern;
	enum role role;
} watched[] = {
	{ "cuLaunchKernel?(_ptsz)", LAUNCH },
	{ "cuLaunchKernelEx?(_ptsz)", LAUNCH_EX },
	{ "cuLaunchCooperativeKernel?(_ptsz)", LAUNCH_COOPERATIVE },
	{ "cuGraphLaunch?(_ptsz)", LAUNCH_GRAPH },
	{ "cuStreamBeginCapture*", BEGIN_CAPTURE },
	{ "cuStreamEndCapture*", END_CAPTURE },
	{ "cu@(Module|Library|Kernel|Func|Occupancy|GraphAdd|GraphExec|GraphInstantiate|"
	  "GraphKernel)*",
	  MAY_LOAD },
	{ "cu@(CtxCreate|CtxDestroy|DevicePrimaryCtxRetain|DevicePrimaryCtxRe@(lease|set))*",
	  MAY_LOAD },
	{ "cuMem@(cpy|set)*", COPY },
};

static enum role roles[MOST_CALLBACK_IDS]; /* 0 for a function that is not watched */

static const CUpti_CallbackId resource_events[] = {
	CUPTI_CBID_RESOURCE_MODULE_LOADED,
	CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING,
	CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED,
	CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED,
};

static CUpti_SubscriberHandle subscriber;

/* The driver call that this thread is in. */
static __thread struct {
	bool is_open;
	bool is_handling; /* CUPTI reports our own calls too */
	CUpti_CallbackId id;
	uint32_t correlation;
	struct collector_launch launch;
	struct launch_variant *variant;
	struct counting_pass pass;
	uint64_t node; /* that it added to a graph, or 0 */
} current;

static uint64_t attribute(CUdevice device, CUdevice_attribute name)
{
	int value = 0;

	api.cuDeviceGetAttribute(&value, name, device);
	return (uint64_t)value;
}

#define ATTRIBUTE(name) attribute(device, CU_DEVICE_ATTRIBUTE_##name)

static void log_devices(void)
{
	int count = 0;

	api.cuDeviceGetCount(&count);
	for (CUdevice device = 0; device < count; device++) {
		char name[DEVICE_NAME_BYTES] = "";

		api.cuDeviceGetName(name, sizeof(name), device);
		LOG(device, name, .ordinal = (uint64_t)device,
		    .identity = ATTRIBUTE(PCI_DOMAIN_ID) << 16 | ATTRIBUTE(PCI_BUS_ID) << 8 |
				ATTRIBUTE(PCI_DEVICE_ID),
		    .major = ATTRIBUTE(COMPUTE_CAPABILITY_MAJOR),
		    .minor = ATTRIBUTE(COMPUTE_CAPABILITY_MINOR),
		    .units = ATTRIBUTE(MULTIPROCESSOR_COUNT), .kilohertz = ATTRIBUTE(CLOCK_RATE),
		    .memory_bytes_per_second = ATTRIBUTE(MEMORY_CLOCK_RATE) *
					       TRANSFERS_PER_KILOHERTZ *
					       ATTRIBUTE(GLOBAL_MEMORY_BUS_WIDTH) / CHAR_BIT,
		    .l2_bytes = ATTRIBUTE(L2_CACHE_SIZE),
		    .unit_threads = ATTRIBUTE(MAX_THREADS_PER_MULTIPROCESSOR),
		    .unit_blocks = ATTRIBUTE(MAX_BLOCKS_PER_MULTIPROCESSOR),
		    .unit_registers = ATTRIBUTE(MAX_REGISTERS_PER_MULTIPROCESSOR),
		    .unit_shared_bytes = ATTRIBUTE(MAX_SHARED_MEMORY_PER_MULTIPROCESSOR),
		    .block_reserved_bytes = ATTRIBUTE(RESERVED_SHARED_MEMORY_PER_BLOCK));
	}
}

static bool is_cooperative(const CUlaunchConfig *config)
{
	for (unsigned i = 0; i < config->numAttrs; i++)
		if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE &&
		    config->attrs[i].value.cooperative)
			return true;
	return false;
}

#define SIZES_FROM(source)                                                          \
	.grid = { (source)->gridDimX, (source)->gridDimY, (source)->gridDimZ },     \
	.block = { (source)->blockDimX, (source)->blockDimY, (source)->blockDimZ }, \
	.shared_bytes = (source)->sharedMemBytes

static struct collector_launch read_launch(enum role role, const void *parameters)
{
	const cuLaunchCooperativeKernel_params *cooperative = parameters;
	const cuLaunchKernelEx_params *extended = parameters;
	const cuLaunchKernel_params *plain = parameters;

	if (role == LAUNCH)
		return (struct collector_launch){ .function = plain->f,
						  SIZES_FROM(plain),
						  .arguments = plain->kernelParams,
						  .extra = plain->extra };
	if (role == LAUNCH_COOPERATIVE)
		return (struct collector_launch){ .function = cooperative->f,
						  SIZES_FROM(cooperative),
						  .is_cooperative = true,
						  .arguments = cooperative->kernelParams };
	if (!extended->config)
		return (struct collector_launch){ 0 };
	return (struct collector_launch){ .function = extended->f,
					  SIZES_FROM(extended->config),
					  .is_cooperative = is_cooperative(extended->config),
					  .arguments = extended->kernelParams,
					  .extra = extended->extra };
}

static void tag_current(void)
{
	activity_tag(current.correlation,
		     &(struct activity_tag){ current.variant, ranges_current() });
}

/* A new function's parameters are asked for after its launch, by which time the driver has loaded
 * it, and has found the handle sound. */
static void enter_launch(enum role role, const CUpti_CallbackData *data)
{
	current.launch = read_launch(role, data->functionParams);
	current.launch.context = data->context;
	current.launch.symbol = data->symbolName;
	if (variants_know_function(current.launch.function) ||
	    (counting_has_wishes() && data->symbolName))
		current.variant = variants_find(&current.launch);
	current.pass = counting_enter(&current.launch, current.variant);
	tag_current();
}

static void leave_launch(const CUpti_CallbackData *data, bool succeeded)
{
	if (!current.variant && succeeded) {
		current.launch.symbol = data->symbolName ?: current.launch.symbol;
		current.variant = variants_find(&current.launch);
		tag_current();
	}
	if (current.variant && current.node)
		variants_set_node(current.node, current.variant);
	counting_leave(&current.pass, &current.launch, current.variant, succeeded);
	if (current.variant && succeeded)
		origins_sample(current.variant->key, ++current.variant->requests);
}

static void enter(enum role role, const CUpti_CallbackData *data)
{
	current.is_open = true;
	current.correlation = data->correlationId;
	current.variant = NULL;
	current.pass.plan = COUNTING_PLAIN;
	current.node = 0;
	if (role < LAUNCH_GRAPH) {
		enter_launch(role, data);
		return;
	}
	counting_keep_out();
	if (role == LAUNCH_GRAPH)
		tag_current();
}

/* A capture that was spoilt ends too. */
static bool ends_capture(CUresult result)
{
	return result == CUDA_SUCCESS || result == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED ||
	       result == CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
}

static void leave(enum role role, const CUpti_CallbackData *data)
{
	CUresult result = *(const CUresult *)data->functionReturnValue;

	if (role < LAUNCH_GRAPH) {
		leave_launch(data, result == CUDA_SUCCESS);
	} else {
		if (role == BEGIN_CAPTURE && result == CUDA_SUCCESS)
			counting_note_capture(1);
		if (role == END_CAPTURE && ends_capture(result))
			counting_note_capture(-1);
		counting_allow();
	}
	graphs_end_call();
	current.is_open = false;
}

/* On the program's own thread, which is then not loading code, and while no other is. */
static void flush_if_due(void)
{
	if (!activity_flush_is_due() || !counting_try_alone())
		return;
	activity_flush();
	counting_allow();
}

/* A copy may wait for the GPU for any time, so it keeps nothing out. Calls inside a call are
 * ignored; they can have its correlation. */
static void on_driver_call(CUpti_CallbackId id, const CUpti_CallbackData *data)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	bool is_leaving = data->callbackSite == CUPTI_API_EXIT;
	enum role role = roles[id];
	bool gives_work = role <= LAUNCH_GRAPH || role == COPY;

	current.is_handling = true;
	if (gives_work && !current.is_open)
		pthread_once(&once, log_devices);
	if (role != COPY && !is_leaving && !current.is_open) {
		current.id = id;
		enter(role, data);
	} else if (is_leaving && current.is_open && id == current.id) {
		leave(role, data);
	}
	if (is_leaving && !current.is_open && gives_work)
		flush_if_due();
	current.is_handling = false;
}

static void on_resource(CUpti_CallbackId id, const CUpti_ResourceData *data)
{
	const CUpti_ModuleResourceData *module = data->resourceDescriptor;
	const CUpti_GraphData *graph = data->resourceDescriptor;

	if (id == CUPTI_CBID_RESOURCE_MODULE_LOADED && counting_is_on())
		patching_save_image(module->pCubin, module->cubinSize);
	else if (id == CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING)
		variants_forget_functions();
	else if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED && current.is_open)
		current.node = graphs_node_id(graph->node);
	else if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED)
		graphs_follow_copy(graph, current.is_open);
}

static void on_callback(void *context, CUpti_CallbackDomain domain, CUpti_CallbackId id,
			const void *data)
{
	int saved_errno = errno;

	(void)context;
	if (domain == CUPTI_CB_DOMAIN_DRIVER_API && id < MOST_CALLBACK_IDS && roles[id] &&
	    !current.is_handling)
		on_driver_call(id, data);
	else if (domain == CUPTI_CB_DOMAIN_RESOURCE)
		on_resource(id, data);
	errno = saved_errno;
}

static enum role role_of(CUpti_CallbackId id)
{
	const char *name;

	if (api.cuptiGetCallbackName(CUPTI_CB_DOMAIN_DRIVER_API, id, &name) != CUPTI_SUCCESS)
		return 0;
	for (size_t i = 0; name && i < ARRAY_LENGTH(watched); i++)
		if (fnmatch(watched[i].pattern, name, FNM_EXTMATCH) == 0)
			return watched[i].role;
	return 0;
}

CUptiResult callbacks_start(void)
{
	CUptiResult result = api.cuptiSubscribe(&subscriber, on_callback, NULL);

	for (CUpti_CallbackId id = 0; id < MOST_CALLBACK_IDS && result == CUPTI_SUCCESS; id++)
		if ((roles[id] = role_of(id)))
			api.cuptiEnableCallback(true, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
	for (size_t i = 0; i < ARRAY_LENGTH(resource_events) && result == CUPTI_SUCCESS; i++)
		result = api.cuptiEnableCallback(true, subscriber, CUPTI_CB_DOMAIN_RESOURCE,
						 resource_events[i]);
	return result;
}

void callbacks_stop(void)
{
	if (subscriber)
		api.cuptiUnsubscribe(subscriber);
	subscriber = NULL;
}

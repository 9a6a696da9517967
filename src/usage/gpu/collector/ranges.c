#include "usage/gpu/collector/ranges.h"

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/map.h"
#include "base/memory.h"
#include "usage/gpu/collector/hooks.h"
#include "usage/gpu/collector/log.h"
#include "usage/gpu/collector/origins.h"

/* Past these limits, a range counts as part of the one around it. */
#define DEEPEST 64
#define MOST_RANGES 4096
#define MOST_STARTED 64
#define LONGEST_NAME_BYTES 256

/* From nvToolsExtPayload.h and nvtxExtTypes.h, which older toolkits lack. */
#define PAYLOAD_MODULE 2
enum payload_slot { PAYLOAD_PUSH = 3, PAYLOAD_POP, PAYLOAD_START, PAYLOAD_END };

struct nvtx_extension {
	uint16_t version, size_bytes, module, compatibility;
	size_t segment_count;
	struct {
		size_t id, slot_count;
		void **slots;
	} * segments;
};

struct pass {
	uint64_t range;
	uint64_t start;
	nvtxRangeId_t id; /* of one that was started, not pushed */
	bool is_own;	  /* false if it stands for the range around it */
};

static __thread struct pass pushed[DEEPEST];
static __thread unsigned depth;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map known;
static struct map registered_names;
static struct pass started[MOST_STARTED];
static size_t started_count;
static nvtxRangeId_t last_id;
static _Atomic uint64_t latest_started;
static _Atomic uint64_t range_of_main_thread;

static uint64_t innermost_pushed(void)
{
	return depth ? pushed[MIN(depth, DEEPEST) - 1].range : 0;
}

uint64_t ranges_current(void)
{
	if (depth)
		return innermost_pushed();
	if (range_of_main_thread && origins_thread_works_for_main())
		return range_of_main_thread;
	return latest_started;
}

/* A library's own ranges, inside a call of it, are none of the program's. */
static struct pass begin_pass(uint64_t parent, const char *name)
{
	struct pass pass = { .range = parent, .start = log_now() };
	uint64_t range;

	if (!name || hooks_current_call())
		return pass;
	range = hash_bytes(HASH_START ^ parent, name, strnlen(name, LONGEST_NAME_BYTES));
	pthread_mutex_lock(&lock);
	if (!map_get(&known, range) && known.count < MOST_RANGES) {
		char shortened[LONGEST_NAME_BYTES];

		snprintf(shortened, sizeof(shortened), "%s", name);
		map_put(&known, range, &known);
		LOG(range, shortened, .range = range, .parent = parent);
	}
	pass.is_own = map_get(&known, range);
	pthread_mutex_unlock(&lock);
	if (pass.is_own)
		pass.range = range;
	return pass;
}

static void end_pass(const struct pass *pass)
{
	if (pass->is_own)
		LOG(pass, NULL, .range = pass->range, .nanoseconds = log_now() - pass->start);
}

/* Without a tool NVTX tracks no depth and says so, and the program gets the same from us. */
static int publish_depth(void)
{
	static __thread int is_main = -1;

	if (is_main < 0)
		is_main = origins_thread_id() == getpid();
	if (is_main)
		range_of_main_thread = innermost_pushed();
	return NVTX_NO_PUSH_POP_TRACKING;
}

static int push(const char *name)
{
	bool continues_main = !depth && range_of_main_thread && origins_thread_works_for_main();

	if (depth < DEEPEST)
		pushed[depth] = begin_pass(
			continues_main ? range_of_main_thread : innermost_pushed(), name);
	depth++;
	return publish_depth();
}

static int pop(void)
{
	if (depth && --depth < DEEPEST)
		end_pass(&pushed[depth]);
	return publish_depth();
}

static nvtxRangeId_t start(const char *name)
{
	struct pass pass = begin_pass(0, name);

	pthread_mutex_lock(&lock);
	pass.id = ++last_id;
	if (pass.is_own && started_count < MOST_STARTED) {
		started[started_count++] = pass;
		latest_started = pass.range;
	}
	pthread_mutex_unlock(&lock);
	return pass.id;
}

static void end(nvtxRangeId_t id)
{
	size_t kept = 0;

	pthread_mutex_lock(&lock);
	for (size_t i = 0; i < started_count; i++) {
		if (started[i].id == id)
			end_pass(&started[i]);
		else
			started[kept++] = started[i];
	}
	started_count = kept;
	latest_started = kept ? started[kept - 1].range : 0;
	pthread_mutex_unlock(&lock);
}

/* The result lasts until this thread's next call. */
static const char *narrow(const wchar_t *name)
{
	static __thread char text[LONGEST_NAME_BYTES];

	return name && snprintf(text, sizeof(text), "%ls", name) >= 0 ? text : NULL;
}

static const char *name_of(const nvtxEventAttributes_t *attributes)
{
	if (!attributes)
		return NULL;
	switch (attributes->messageType) {
	case NVTX_MESSAGE_TYPE_ASCII:
		return attributes->message.ascii;
	case NVTX_MESSAGE_TYPE_UNICODE:
		return narrow(attributes->message.unicode);
	case NVTX_MESSAGE_TYPE_REGISTERED:
		return (const char *)attributes->message.registered;
	default:
		return NULL;
	}
}

/* The handle is a lasting copy of the name. */
static nvtxStringHandle_t register_name(nvtxDomainHandle_t domain, const char *name)
{
	uint64_t key;
	char *copy;

	(void)domain;
	if (!name)
		return NULL;
	key = hash_bytes(HASH_START, name, strlen(name));
	pthread_mutex_lock(&lock);
	copy = map_get(&registered_names, key);
	if (!copy && registered_names.count < MOST_RANGES && (copy = strdup(name)))
		map_put(&registered_names, key, copy);
	pthread_mutex_unlock(&lock);
	return (nvtxStringHandle_t)copy;
}

static nvtxStringHandle_t register_wide(nvtxDomainHandle_t domain, const wchar_t *name)
{
	return register_name(domain, narrow(name));
}

static int push_wide(const wchar_t *name)
{
	return push(narrow(name));
}

static int push_event(const nvtxEventAttributes_t *attributes)
{
	return push(name_of(attributes));
}

static int push_in_domain(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *attributes)
{
	(void)domain;
	return push_event(attributes);
}

static nvtxRangeId_t start_wide(const wchar_t *name)
{
	return start(narrow(name));
}

static nvtxRangeId_t start_event(const nvtxEventAttributes_t *attributes)
{
	return start(name_of(attributes));
}

static nvtxRangeId_t start_in_domain(nvtxDomainHandle_t domain,
				     const nvtxEventAttributes_t *attributes)
{
	(void)domain;
	return start_event(attributes);
}

static void end_in_domain(nvtxDomainHandle_t domain, nvtxRangeId_t id)
{
	(void)domain;
	end(id);
}

/* Its name is somewhere in a payload of the program's own design. */
static int push_nameless(void)
{
	return push(NULL);
}

static const struct replacement {
	NvtxCallbackModule module;
	unsigned index;
	void *function;
} replacements[] = {
	{ NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangePushA, push },
	{ NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangePushW, push_wide },
	{ NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangePushEx, push_event },
	{ NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangePop, pop },
	{ NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangeStartA, start },
	{ NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangeStartW, start_wide },
	{ NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangeStartEx, start_event },
	{ NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangeEnd, end },
	{ NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainRangePushEx, push_in_domain },
	{ NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainRangePop, pop },
	{ NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainRangeStartEx, start_in_domain },
	{ NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainRangeEnd, end_in_domain },
	{ NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainRegisterStringA, register_name },
	{ NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainRegisterStringW, register_wide },
};

/* A child writes a log of its own, where each range must be named again. */
static void forget(void)
{
	lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	known = (struct map){ 0 };
}

__attribute__((constructor)) static void prepare_for_forks(void)
{
	pthread_atfork(NULL, NULL, forget);
}

/* Each object that uses NVTX calls this once. */
COLLECTOR_EXPORT int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_export_table);

int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_export_table)
{
	const NvtxExportTableCallbacks *callbacks = get_export_table(NVTX_ETID_CALLBACKS);

	for (size_t i = 0; callbacks && i < ARRAY_LENGTH(replacements); i++) {
		const struct replacement *replacement = &replacements[i];
		NvtxFunctionTable table;
		unsigned size;

		if (callbacks->GetModuleFunctionTable(replacement->module, &table, &size) &&
		    replacement->index < size && table[replacement->index])
			*table[replacement->index] = (NvtxFunctionPointer)replacement->function;
	}
	return callbacks != NULL;
}

/* NCCL pushes its ranges plainly, and pops them through this extension. */
COLLECTOR_EXPORT int InitializeInjectionNvtxExtension(const struct nvtx_extension *extension);

int InitializeInjectionNvtxExtension(const struct nvtx_extension *extension)
{
	if (extension->module == PAYLOAD_MODULE && extension->segment_count &&
	    extension->segments->slot_count > PAYLOAD_END) {
		extension->segments->slots[PAYLOAD_PUSH] = push_nameless;
		extension->segments->slots[PAYLOAD_POP] = pop;
		extension->segments->slots[PAYLOAD_END] = end_in_domain;
	}
	return true;
}

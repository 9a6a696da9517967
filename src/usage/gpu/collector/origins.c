#include "usage/gpu/collector/origins.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>
#include <unwind.h>

#include "base/hash.h"
#include "base/map.h"
#include "platform/cuda/libraries.h"
#include "platform/python/walker.h"
#include "usage/gpu/collector/hooks.h"
#include "usage/gpu/collector/log.h"
#include "usage/gpu/collector/objects.h"

#define MOST_FRAMES 160
#define MOST_SITES 65536
#define THREAD_NAME_BYTES 16

/* So many launches are sampled in each doubling of their number, since a path costs some 50 us. */
#define SAMPLES_PER_DOUBLING 2

/* And after a variant's first, samples take no more than this part of the time. */
#define REST_FACTOR 100

struct trace {
	struct cuda_log_frame frames[MOST_FRAMES];
	size_t count;
};

/* All but the first are guarded by log_hold(). */
static pthread_t main_thread;
static struct map sites;
static struct map mappings;
static struct python_runtime python;
static struct python_thread walked;

static void note_main_thread(void)
{
	main_thread = pthread_self();
}

__attribute__((constructor)) static void follow_main_thread(void)
{
	note_main_thread();
	pthread_atfork(NULL, NULL, note_main_thread);
}

pid_t origins_thread_id(void)
{
	return (pid_t)syscall(SYS_gettid);
}

bool origins_thread_works_for_main(void)
{
	static __thread char name[THREAD_NAME_BYTES];

	if (!*name)
		prctl(PR_GET_NAME, name);
	return strstr(name, "pt_autograd") == name;
}

/* The unwinder gives each frame the end of its callee's part of the stack. */
static _Unwind_Reason_Code add_frame(struct _Unwind_Context *frame, void *context)
{
	struct trace *trace = context;

	if (trace->count)
		trace->frames[trace->count - 1].stack_end = _Unwind_GetCFA(frame);
	if (trace->count == MOST_FRAMES || !_Unwind_GetIP(frame))
		return _URC_END_OF_STACK;
	trace->frames[trace->count++] = (struct cuda_log_frame){ _Unwind_GetIP(frame), 0 };
	return _URC_NO_REASON;
}

static void take_trace(struct trace *trace)
{
	trace->count = 0;
	_Unwind_Backtrace(add_frame, trace);
}

static struct loaded_place place_of(const struct cuda_log_frame *frame)
{
	return objects_locate((const void *)(frame->return_address - 1));
}

bool origins_within_library(void)
{
	struct trace trace;

	take_trace(&trace);
	for (size_t i = 0; i < trace.count; i++)
		if (cuda_is_nvidia_library(place_of(&trace.frames[i]).path ?: ""))
			return true;
	return false;
}

static void log_mapping(const struct loaded_place *place)
{
	uint64_t key = hash_bytes(place->start, place->path, strlen(place->path));
	char *path;

	if (map_get(&mappings, key))
		return;
	map_put(&mappings, key, &mappings);
	path = realpath(*place->path ? place->path : "/proc/self/exe", NULL);
	LOG(mapping, path ?: place->path, .start = place->start, .end = place->end,
	    .file_offset = place->file_offset);
	free(path);
}

/* Our own frames and CUPTI's are none of the program's. They are located before the log is held,
 * since a thread that is loading a library holds the loader's lock and may want the log. */
static void log_site(uint64_t site, const struct trace *trace)
{
	struct loaded_place *places = calloc(trace->count, sizeof(*places));

	for (size_t i = 0; places && i < trace->count; i++)
		places[i] = place_of(&trace->frames[i]);
	log_hold();
	map_put(&sites, site, &sites);
	LOG(site, NULL, .site = site);
	for (size_t i = 0; places && i < trace->count; i++) {
		if (places[i].is_collector || objects_name_starts(places[i].path, "libcupti"))
			continue;
		if (places[i].path)
			log_mapping(&places[i]);
		log_write("frame", &trace->frames[i], sizeof(trace->frames[i]), NULL);
	}
	log_release();
	free(places);
}

static bool is_new_site(uint64_t site)
{
	bool is_new;

	log_hold();
	is_new = !map_get(&sites, site) && sites.count < MOST_SITES;
	log_release();
	return is_new;
}

/* Through the kernel, since other threads may free what is being read. */
static bool read_own(void *context, uint64_t address, void *bytes, size_t size_bytes)
{
	const struct iovec to = { bytes, size_bytes }, from = { (void *)address, size_bytes };

	(void)context;
	return process_vm_readv(origins_thread_id(), &to, 1, &from, 1, 0) == (ssize_t)size_bytes;
}

/* A thread's own frames stay while it launches. */
static bool read_held(void *context, uint64_t address, void *bytes, size_t size_bytes)
{
	(void)context;
	memcpy(bytes, (const void *)address, size_bytes);
	return true;
}

static const struct python_memory own_memory = { read_own, NULL };
static const struct python_memory held_memory = { read_held, NULL };

static void find_python(void)
{
	void *state = hooks_real_dlsym(RTLD_DEFAULT, "_PyRuntime");
	Dl_info object;

	if (!state || !dladdr(state, &object) ||
	    python_locate(&own_memory, (uintptr_t)object.dli_fbase, &python) != PYTHON_FOUND)
		python.state = 0;
	dlerror();
}

/* All threads share what has been sent, since they share the log. */
static const char *python_frames_of(pthread_t thread)
{
	static unsigned char record[PYTHON_RECORD_BYTES];
	static char text[2 * PYTHON_RECORD_BYTES + 1];
	size_t size_bytes = 0;

	if (walked.pthread != thread)
		walked.state = 0;
	walked.pthread = thread;
	if (python.state)
		size_bytes = python_walk_still(
			&own_memory, thread == pthread_self() ? &held_memory : &own_memory, &python,
			&walked, record, sizeof(record));
	for (size_t i = 0; i < size_bytes; i++) {
		text[2 * i] = "0123456789abcdef"[record[i] / 16];
		text[2 * i + 1] = "0123456789abcdef"[record[i] % 16];
	}
	text[2 * size_bytes] = '\0';
	return text;
}

/* How many launches this one stands for, or 0 if it is not sampled. One is picked from each run of
 * that length, at a place that a program's own period can't keep step with. */
static uint64_t weight_of(uint64_t variant, uint64_t ordinal)
{
	uint64_t length = 1, run;

	while (ordinal / length >= 2ULL * SAMPLES_PER_DOUBLING)
		length *= 2;
	run = ordinal / length * length;
	return ordinal - run == hash_words(variant, &run, sizeof(run)) % length ? length : 0;
}

void origins_sample(uint64_t variant, uint64_t ordinal)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	static _Atomic uint64_t rest_until;
	uint64_t launches = weight_of(variant, ordinal), site, start = launches ? log_now() : 0;
	bool is_for_main;
	struct trace trace;

	if (!launches || (ordinal > 1 && start < rest_until))
		return;
	pthread_once(&once, find_python);
	take_trace(&trace);
	site = hash_words(HASH_START, trace.frames, trace.count * sizeof(*trace.frames));
	if (is_new_site(site))
		log_site(site, &trace);
	is_for_main = origins_thread_works_for_main();
	log_hold();
	LOG(origin, python_frames_of(is_for_main ? main_thread : pthread_self()),
	    .variant = variant, .site = site, .thread = (uint64_t)origins_thread_id(),
	    .launches = launches, .python_is_of_main = is_for_main);
	log_release();
	if (ordinal > 1)
		rest_until =
			start + REST_FACTOR * MIN(log_now() - start, NANOSECONDS_PER_MILLISECOND);
}

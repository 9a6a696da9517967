/* A translated thread: the state behind GS, which is followed by its counters. */
#pragma once

#include "platform/python/walker.h"
#include "usage/translate/core/cache_model.h"
#include "usage/translate/core/lock.h"
#include "usage/translate/core/request.h"
#include "usage/translate/core/variant.h"
#include "usage/translate/linux/task.h"
#include "usage/translate/x86/cpu.h"

#define THREAD_MAX_RECORDS 4096
#define THREAD_GAUGES 4096
#define THREAD_STACK_BYTES (256 * 1024UL)

struct runtime_thread {
	struct cpu_context cpu;
	enum code_variant variant;
	struct session_thread_entry *entry;
	struct runtime_thread *next;

	struct runtime_lock drain_lock;
	uint32_t applied_records;
	struct cache_model private_caches[2];
	struct quantities totals; /* traffic as it happens, and counts as of the last marker */
	struct kernel_array marked_counters;
	uint32_t marked_generation; /* of the code cache */
	uint64_t marked_page;	    /* which has been found readable */

	struct session_thread_entry own_entry; /* for a thread that found no slot in the session */
	struct linux_task task;
	struct access_record records[THREAD_MAX_RECORDS] __attribute__((aligned(4096)));
	struct python_thread python;
	uint16_t gauges[THREAD_GAUGES]; /* see x86/gauge.h */
};

/* The threads of this image, running or not. Change it under the runtime's lock. */
extern struct runtime_thread *thread_list;

/* A slot for a new thread of this image, marked as running. NULL if memory is short. */
struct runtime_thread *thread_create(void);

/* The first slot of the image with this index, in no list. */
struct runtime_thread *thread_create_for(int image_index);

/* Makes GS point to the thread, and registers its process. */
void thread_attach(struct runtime_thread *thread);

/* Unmaps the runtime's stack of a thread that belongs to another process. */
void thread_release_stack(void *stack_top);

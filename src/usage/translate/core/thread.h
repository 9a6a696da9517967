/* A translated thread: the state behind GS, which is followed by its counters. */
#pragma once

#include "usage/translate/core/cache_model.h"
#include "usage/translate/core/lock.h"
#include "usage/translate/core/request.h"
#include "usage/translate/launch.h"

#define THREAD_MAX_RECORDS 4096
#define SIGNAL_COUNT 65
#define XSAVE_HEADER_OFFSET 512

enum gpr { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R9, R10, R11, GPR_COUNT = 16 };

/* As the kernel takes it, which differs from libc's struct sigaction. */
struct signal_action {
	uint64_t handler;
	uint64_t flags;
	uint64_t restorer;
	uint64_t mask;
};

/* As sttilecfg stores it (Intel SDM, LDTILECFG). */
struct cpu_tile_config {
	uint8_t header[16];
	uint16_t row_bytes[16];
	uint8_t rows[16];
};

struct runtime_thread {
	/* The program's state while the runtime runs, and gate.S's own. */
	uint64_t registers[GPR_COUNT];
	uint64_t flags;
	uint64_t signal_mask;
	const void *resume;
	struct runtime_thread *self;
	void *stack_top;
	uint64_t syscall_pc; /* of the instruction after it */
	uint64_t record_rcx;
	uint64_t record_detail;
	uint64_t spills[GPR_COUNT];
	uint32_t origin;
	uint32_t outside; /* it holds no address in the code cache */
	uint32_t record_bytes;
	uint32_t record_limit;

	/* Translated code uses these too. */
	const void *enter_address;
	const void *record_address;
	const void *syscall_address;
	const void *lookup_miss_address;
	uint64_t spilled_flags; /* as lahf and `seto al` leave them in ax */
	uint64_t counted_elements;
	uint32_t syscall_site;
	struct cpu_tile_config tiles __attribute__((aligned(64)));
	uint8_t indices[64];

	uint64_t fs_base;
	struct session_thread_entry *entry;
	struct runtime_thread *next;
	struct signal_action *actions;
	struct session_notice *pending_notice; /* of an exec that has not failed yet */
	struct launch_scratch scratch;
	bool forked;		 /* it is the first thread of a new image */
	bool released_by_parent; /* a vfork child, whose parent waits for it */

	struct runtime_lock drain_lock;
	uint32_t applied_records;
	struct cache_model private_caches[2];
	struct quantities totals; /* traffic as it happens, and counts as of the last marker */
	uint64_t *marked_counters;
	uint32_t marked_generation; /* of the code cache */
	uint64_t marked_page;	    /* which has been found readable */

	struct session_thread_entry own_entry; /* for a thread that found no slot in the session */
	uint8_t vector_state[4096] __attribute__((aligned(1024)));
	struct signal_action own_actions[SIGNAL_COUNT];
	struct access_record records[THREAD_MAX_RECORDS] __attribute__((aligned(4096)));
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

/* The state in which a program or a signal handler finds the vector registers. */
void thread_reset_vector_state(struct runtime_thread *thread);

/* libc and Zydis need the runtime's FS. The first call must precede any use of them. */
void thread_use_runtime_fs(struct runtime_thread *thread);
void thread_use_program_fs(const struct runtime_thread *thread);

/* Records the present FS as the runtime's. */
void thread_init(void);

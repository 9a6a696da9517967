/* The memory that hwassay shares with the translated processes, so that counts outlive them.
 *
 * It holds a directory, a slot for each image (a process between two execs), and a slot for each
 * thread. Only touched pages take memory. The program could write anywhere in it, so the reader
 * checks every index. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "platform/host/file_identity.h"
#include "usage/translate/quantity.h"
#include "usage/translate/sample_ring.h"
#include "usage/translate/shared_memory.h"
#include "usage/translate/snapshot_shelf.h"

#define SESSION_MAGIC (0x6877617373617900 + sizeof(struct session) + sizeof(struct session_image))
#define SESSION_MAX_IMAGES 1024
#define SESSION_MAX_THREADS 16384
#define SESSION_MAX_NOTICES 32
#define SESSION_MAX_CPUS 4096
#define SESSION_MAX_LAST_CACHES 256
#define SESSION_CACHE_LEVELS 3

#define CACHE_LINE_SHIFT 6
#define CACHE_LINE_BYTES (1U << CACHE_LINE_SHIFT)

/* The rates at which the line hash is even: see x86/line_hash.h. An L1 cache has too few
 * lines for the sparse one. */
#define SPARSE_SAMPLE_RATE 256
#define DENSE_SAMPLE_RATE 16

#define IMAGE_MAX_SITES (1U << 21)
#define IMAGE_MAX_TERMS (1U << 23)
#define IMAGE_MAX_OBJECTS 8192
#define IMAGE_PATHS_BYTES (1U << 20)
#define IMAGE_COPIES_BYTES (2U << 20)

/* A thread's slot holds the runtime's state, and then a counter for each site. */
#define THREAD_STATE_BYTES 0x40000
#define THREAD_SLOT_BYTES (THREAD_STATE_BYTES + IMAGE_MAX_SITES * sizeof(uint64_t))

/* A term's `what` is a quantity or, with this bit, an instruction form for the mix. */
#define TERM_FORM 0x80000000U

struct session_term {
	uint32_t what;
	uint32_t amount;
};

static inline uint32_t term_form(unsigned mnemonic, unsigned extension, unsigned width)
{
	return TERM_FORM | mnemonic << 8 | extension << 4 | width;
}

static inline unsigned term_form_mnemonic(uint32_t form)
{
	return (form & ~TERM_FORM) >> 8;
}

static inline unsigned term_form_extension(uint32_t form)
{
	return form >> 4 & 0xf;
}

static inline unsigned term_form_width(uint32_t form)
{
	return form & 0xf;
}

enum session_site_kind {
	SITE_PLAIN,	  /* a run of instructions, counted each time that it runs */
	SITE_JUMP,	  /* the same, ending in a jump to `branch_offset` */
	SITE_CONDITIONAL, /* the same, if a condition holds */
	SITE_NOT_TAKEN,	  /* counts the times that such a condition did not hold */
	SITE_ELEMENTS,	  /* counts active lanes or repeats of one instruction */
	SITE_ROUTE,	  /* has no work of its own: a count of it is one of each of its `parts` */
};

/* A place in the code with a counter. Its work is the counter times each of its terms. */
struct session_site {
	union {
		uint64_t offset; /* in the object's file; for generated code, its address or 0 */
		struct {
			uint32_t before; /* a shorter route, or a first block */
			uint32_t last;
		} parts; /* earlier sites */
	};
	int32_t branch_offset; /* from `offset` */
	uint32_t first_term;
	uint16_t object;
	uint16_t term_count;
	uint8_t size_bytes;
	uint8_t kind;
	uint8_t pauses : 1;
	uint8_t returns : 1; /* these two are of its last instruction */
	uint8_t jumps_indirectly : 1;
	uint8_t is_volatile : 1;
	uint8_t unused : 4; /* sites are compared as bytes */
	uint8_t paired;	    /* conditional, with a SITE_NOT_TAKEN */
};

/* See core/bursts.h. */
enum burst_phase { BURST_OFF, BURST_WARMING, BURST_MEASURING };

struct session_burst_runs {
	uint64_t modelled_runs;
	uint64_t measured_runs;
};

/* A mapped file. Users build and replace their own files while they work, so the small ones among
 * those are copied, for their symbols. */
struct session_object {
	struct file_identity identity;
	uint32_t path; /* in `paths` */
	uint32_t copy; /* in `copies` */
	bool is_copied;
};

/* Object 0 is generated code, and site 0 takes what no longer fits. A member that has to start
 * as zero belongs in clear_image() too. */
struct session_image {
	uint32_t object_count;
	uint32_t path_bytes;
	uint32_t site_count;
	uint32_t term_count;
	uint64_t threads_started;
	char program[PATH_MAX];
	struct session_object objects[IMAGE_MAX_OBJECTS];
	uint32_t copied_bytes;
	char copies[IMAGE_COPIES_BYTES];
	char paths[IMAGE_PATHS_BYTES];
	struct session_site sites[IMAGE_MAX_SITES];
	struct session_term terms[IMAGE_MAX_TERMS];
	uint64_t traffic[IMAGE_MAX_SITES][TRAFFIC_COUNT];
	struct session_burst_runs bursts[IMAGE_MAX_SITES];
	struct sample_ring samples;
} __attribute__((aligned(4096)));

enum session_image_state { IMAGE_FREE, IMAGE_RESERVED, IMAGE_IN_USE };

struct session_image_entry {
	uint32_t state;
	uint32_t number;	/* in the order of starting, from 1 */
	int32_t pid;		/* as the process itself sees it */
	int32_t replaced_pid;	/* has left this image by exec */
	uint32_t snapshot;	/* the slot that it maps plus one, or 0 */
	bool foreign_pids;	/* from another namespace: hwassay doesn't follow when they end */
	uint64_t pid_namespace; /* its inode, or 0 */
};

/* A slot stays with its image after its thread ends, and the next thread counts on in it. */
struct session_thread_entry {
	uint32_t owner; /* the image's index plus one, or 0 */
	uint32_t running;
	int32_t pid; /* 0 while it starts */
	uint32_t burst_phase;
};

struct session_notice {
	uint32_t stands;
	char text[508];
};

struct session_cache_shape {
	uint64_t size_bytes;
	uint32_t ways;
};

struct session_settings {
	bool mix;
	bool markers;
	bool models;
	bool models_l1;
	bool loop_is_quick; /* the instruction: on Intel's cores it is microcoded */
	bool models_in_bursts;
	bool traces;
	int32_t trace_store_id;
	uint32_t sample_nanoseconds; /* the sampler's period; 0 if there is none */
	uint32_t sample_rate;	     /* the model sees one line in this many */
	uint32_t last_sample_rate;   /* the same for its last cache; a multiple of that */
	struct session_cache_shape caches[SESSION_CACHE_LEVELS];
	uint32_t last_cache_count;
	uint8_t last_cache_of_cpu[SESSION_MAX_CPUS];
};

struct session {
	uint64_t magic;
	struct shared_memory memory;
	uint32_t image_capacity;
	uint32_t thread_capacity;
	uint64_t pid_namespace;
	struct session_settings settings;
	char translator_path[PATH_MAX];
	char library_path[PATH_MAX]; /* an LD_LIBRARY_PATH setting that finds Zydis */

	uint32_t closed;	/* nobody will read any more counts */
	uint32_t raised_limits; /* a bit for each resource */
	uint32_t images_started;
	uint32_t cold_starts;	       /* images that asked to begin with a burst */
	struct session_notice refusal; /* the first reason why the counts are not whole */
	struct session_notice uncounted[SESSION_MAX_NOTICES]; /* programs that ran natively */

	struct snapshot_shelf snapshots;
	struct session_image_entry images[SESSION_MAX_IMAGES];
	struct session_thread_entry threads[SESSION_MAX_THREADS];
} __attribute__((aligned(4096)));

static inline size_t session_size_bytes(size_t images, size_t threads)
{
	return sizeof(struct session) + images * sizeof(struct session_image) +
	       threads * THREAD_SLOT_BYTES;
}

static inline struct session_image *session_image(struct session *session, size_t index)
{
	return (struct session_image *)(session + 1) + index;
}

static inline void *session_thread(struct session *session, size_t image_capacity, size_t index)
{
	return (char *)session + session_size_bytes(image_capacity, index);
}

static inline uint64_t *thread_counters(void *slot)
{
	return (uint64_t *)((char *)slot + THREAD_STATE_BYTES);
}

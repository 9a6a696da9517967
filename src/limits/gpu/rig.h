/* One open device and all that the tests share, inside the child process.
 *
 * A failure sticks: the first is kept, and every later call does nothing and returns something
 * harmless. So a test reads straight through, and ends each row with gpu_settle() (rows.h). */
#pragma once

#include <sys/param.h>

#include "base/map.h"
#include "limits/gpu/levels.h"
#include "limits/gpu/suite.h"
#include "platform/opencl/board.h"

enum gpu_state {
	GPU_WORKING,
	GPU_UNABLE, /* the device lacks something, which is no fault */
	GPU_FAILED,
};

/* What prelude.cl records of each compute unit. All zero for one that stamped nothing. */
#define GPU_STAMPED_UNITS 256
struct gpu_stamps {
	uint64_t inverted_start_cycles;
	uint64_t inverted_start_nanoseconds;
	uint64_t end_cycles;
	uint64_t end_nanoseconds;
};

struct gpu_rig {
	const struct opencl_session *session;
	const struct opencl_facts *facts;
	const struct gpu_request *request;
	struct document *document; /* the rows that the parent has yet to be sent */

	struct gpu_architecture architecture; /* `id` is NULL if it is unknown */
	struct opencl_board board;
	bool is_cpu;
	bool shares_host_memory;
	unsigned units; /* at least 1 */
	unsigned wave;
	unsigned sm;	      /* NVIDIA's compute capability, as 90, where PTX is used; else 0 */
	size_t group;	      /* a work-group size that suits any kernel here */
	uint64_t spare_bytes; /* the most that the buffers of one test may take */

	double hertz; /* stands in where a kernel reads no clock; NAN if unknown */
	enum source hertz_source;
	bool timer_is_broken;
	struct gpu_levels levels; /* empty until the latency test has run */

	enum gpu_state state;
	struct error err;

	cl_mem stamps;
	struct map programs;
	struct gpu_owned *owned;
	size_t owned_count;
};

/* A kernel and how it is run. Every kernel starts with the parameters `stamps` and `iterations`;
 * gpu_pass() appends the others in order. */
struct gpu_launch {
	cl_kernel kernel;
	size_t groups;
	size_t group_size;
	uint32_t iterations;
	unsigned argument_count;

	/* From gpu_calibrate(); 0 without it. */
	double idle_seconds; /* of a launch with no iterations */
	double wanted_seconds;
	uint32_t most_iterations;

	/* Runs before each launch unless it is NULL. */
	void (*prepare)(struct gpu_rig *rig, struct gpu_launch *launch);
	void *context;
};

void gpu_rig_open(struct gpu_rig *rig, const struct opencl_session *session,
		  const struct gpu_request *request);

static inline bool gpu_working(const struct gpu_rig *rig)
{
	return rig->state == GPU_WORKING;
}

void gpu_stop(struct gpu_rig *rig, enum gpu_state state, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* Fails unless `status` is CL_SUCCESS. */
void gpu_check(struct gpu_rig *rig, cl_int status, const char *call);

/* In a source, this has it built as the device's latest OpenCL C. Compilers take 1.2 unless told,
 * and clang declares sub-group functions and integer dot products only from 2.0 on. */
#define GPU_LATER_BUILT_INS "#define LATER_BUILT_INS\n"

/* Whether prelude.cl and `source` build. Either answer is kept, so asking again is free. */
bool gpu_compiles(struct gpu_rig *rig, const char *source);

/* Starting the compiler costs more than a kernel does, so kernels share a program. If that one
 * doesn't build, each gets its own, and so spoils no other. */
const char *gpu_shared_or_own(struct gpu_rig *rig, const char *shared, const char *own);

/* The kernel `name` of that program, ready for gpu_pass(). */
struct gpu_launch gpu_kernel(struct gpu_rig *rig, const char *source, const char *name,
			     size_t groups, size_t group_size);

/* Sets the next argument, and returns its index for gpu_set_argument(). */
#define gpu_pass(rig, launch, type, value) \
	gpu_append_argument(rig, launch, &(type){ value }, sizeof(type))
unsigned gpu_append_argument(struct gpu_rig *rig, struct gpu_launch *launch, const void *value,
			     size_t size_bytes);
void gpu_set_argument(struct gpu_rig *rig, const struct gpu_launch *launch, unsigned index,
		      const void *value, size_t size_bytes);

/* `contents` may be NULL. */
cl_mem gpu_buffer(struct gpu_rig *rig, size_t size_bytes, const void *contents);

/* A buffer for a kernel's results, filled with a byte that no result is made of. */
cl_mem gpu_result_buffer(struct gpu_rig *rig, size_t size_bytes);
void gpu_write(struct gpu_rig *rig, cl_mem buffer, size_t size_bytes, const void *contents);

/* A copy of the start of a buffer, which the caller frees. All zero after a failure. */
void *gpu_read(struct gpu_rig *rig, cl_mem buffer, size_t size_bytes)
	__attribute__((returns_nonnull));

/* Releases the kernels and buffers made since rig->owned_count was `mark`. */
void gpu_release_to(struct gpu_rig *rig, size_t mark);

/* Whether the device lists the extension, and compiles `call` of the uint `x` under
 * GPU_LATER_BUILT_INS. */
bool gpu_has_later_built_in(struct gpu_rig *rig, const char *extension, const char *call);

/* Whether the driver compiles arithmetic on `half`, listed or not. */
bool gpu_has_half(struct gpu_rig *rig);

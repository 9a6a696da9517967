#include "limits/gpu/rig.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/memory.h"
#include "base/text.h"
#include "platform/host/cgroup.h"
#include "platform/host/sysfs.h"

#define LARGEST_GROUP 256
#define POISON 0xa5
#define HUGE_PAGE_BYTES (2UL << 20)

/* The later Keplers have the shuffles, the timer and the atomics that the kernels use. */
#define OLDEST_SM 35

extern const char embedded_prelude_cl[];

struct gpu_owned {
	cl_kernel kernel;
	cl_mem buffer;
	void *host_memory; /* behind the buffer; may be NULL */
};

struct program {
	cl_program built; /* NULL if it doesn't compile */
	struct error err;
};

/* Half of what is free, so that whoever else uses the device keeps room. */
static uint64_t spare_bytes(const struct gpu_rig *rig)
{
	uint64_t free_bytes = rig->facts->global_memory_bytes;

	if (rig->board.free_memory_bytes)
		free_bytes = MIN(free_bytes, rig->board.free_memory_bytes);
	if (rig->shares_host_memory) {
		struct cgroup_limits limits = cgroup_read_limits(sysfs_root());

		if (limits.memory_bytes)
			free_bytes = MIN(free_bytes, limits.memory_free_bytes);
	}
	return free_bytes / 2;
}

void gpu_rig_open(struct gpu_rig *rig, const struct opencl_session *session,
		  const struct gpu_request *request)
{
	const struct opencl_facts *facts = &session->listed->facts;
	unsigned sm = 10 * facts->identity.nvidia_major + facts->identity.nvidia_minor;

	*rig = (struct gpu_rig){
		.session = session,
		.facts = facts,
		.request = request,
		.document = document_new(NULL),
		.board = opencl_board_read(session),
		.is_cpu = facts->kind == OPENCL_CPU,
		.units = MAX(facts->compute_units, 1),
		.sm = sm >= OLDEST_SM ? sm : 0,
		.group = LARGEST_GROUP,
		.hertz = facts->clock_hertz > 0 ? facts->clock_hertz : NAN,
		.hertz_source = SOURCE_REPORTED,
	};
	if (!gpu_architecture_recognise(&facts->identity, &rig->architecture))
		rig->architecture = (struct gpu_architecture){ 0 };
	while (rig->group > MAX(facts->max_work_group_size, 1))
		rig->group /= 2;
	rig->wave = rig->is_cpu ? 1 : rig->architecture.wave;
	rig->shares_host_memory =
		rig->is_cpu || opencl_device_number(session->device, CL_DEVICE_HOST_UNIFIED_MEMORY);
	rig->spare_bytes = spare_bytes(rig);
	rig->stamps = gpu_result_buffer(rig, GPU_STAMPED_UNITS * sizeof(struct gpu_stamps));
}

void gpu_stop(struct gpu_rig *rig, enum gpu_state state, const char *format, ...)
{
	va_list args;

	if (!gpu_working(rig))
		return;
	rig->state = state;
	va_start(args, format);
	vsnprintf(rig->err.message, sizeof(rig->err.message), format, args);
	va_end(args);
}

void gpu_check(struct gpu_rig *rig, cl_int status, const char *call)
{
	if (gpu_working(rig) && opencl_check(status, call, &rig->err) < 0)
		rig->state = GPU_FAILED;
}

/* Every 3.x device takes CL3.0, whatever it gives as its OpenCL C version. */
static const char *latest_language(const struct gpu_rig *rig)
{
	char *language = opencl_device_text(rig->session->device, CL_DEVICE_OPENCL_C_VERSION);
	bool has_2_0 = language && text_starts_with(language, "OpenCL C 2.");

	free(language);
	if (text_starts_with(rig->facts->version, "OpenCL 3."))
		return "-cl-std=CL3.0";
	return has_2_0 ? "-cl-std=CL2.0" : NULL;
}

static const struct program *find_program(struct gpu_rig *rig, const char *source)
{
	struct program *program = map_get(&rig->programs, text_hash(source));
	char *whole;

	if (program)
		return program;
	program = memory_alloc(1, sizeof(*program));
	whole = text_format(
		"#define HAS_PTX %d\n#define HAS_FP64 %d\n#define STAMPED_UNITS %d\n%s%s",
		rig->sm != 0, rig->facts->has_fp64, GPU_STAMPED_UNITS, embedded_prelude_cl, source);
	if (opencl_build(rig->session, whole,
			 strstr(source, GPU_LATER_BUILT_INS) ? latest_language(rig) : NULL,
			 &program->built, &program->err) == 0 &&
	    strstr(source, OPENCL_LATER_MARK))
		opencl_build_again(rig->session, &program->built, &program->err);
	free(whole);
	map_put(&rig->programs, text_hash(source), program);
	return program;
}

bool gpu_compiles(struct gpu_rig *rig, const char *source)
{
	return find_program(rig, source)->built != NULL;
}

const char *gpu_shared_or_own(struct gpu_rig *rig, const char *shared, const char *own)
{
	return gpu_working(rig) && gpu_compiles(rig, shared) ? shared : own;
}

bool gpu_has_later_built_in(struct gpu_rig *rig, const char *extension, const char *call)
{
	char *probe = text_format(GPU_LATER_BUILT_INS
				  "kernel void probe(global uint *p) { uint x = *p; *p = %s; }\n",
				  call);
	bool has_it =
		opencl_device_has(rig->session->device, extension) && gpu_compiles(rig, probe);

	free(probe);
	return has_it;
}

bool gpu_has_half(struct gpu_rig *rig)
{
	return rig->facts->has_fp16 ||
	       gpu_compiles(rig, "ENABLE_HALF\n"
				 "kernel void probe(global half2 *x) { *x = fma(*x, *x, *x); }\n");
}

static struct gpu_owned *new_owned(struct gpu_rig *rig)
{
	rig->owned = memory_resize(rig->owned, rig->owned_count + 1, sizeof(*rig->owned));
	rig->owned[rig->owned_count] = (struct gpu_owned){ 0 };
	return &rig->owned[rig->owned_count++];
}

struct gpu_launch gpu_kernel(struct gpu_rig *rig, const char *source, const char *name,
			     size_t groups, size_t group_size)
{
	struct gpu_launch launch = { .groups = groups, .group_size = group_size };
	const struct program *program;
	cl_int status = CL_SUCCESS;

	if (!gpu_working(rig))
		return launch;
	program = find_program(rig, source);
	if (!program->built) {
		gpu_stop(rig, GPU_FAILED, "%s", program->err.message);
		return launch;
	}
	launch.kernel = new_owned(rig)->kernel = cl.clCreateKernel(program->built, name, &status);
	gpu_check(rig, status, "clCreateKernel");
	gpu_pass(rig, &launch, cl_mem, rig->stamps);
	gpu_pass(rig, &launch, cl_uint, 0);
	return launch;
}

void gpu_set_argument(struct gpu_rig *rig, const struct gpu_launch *launch, unsigned index,
		      const void *value, size_t size_bytes)
{
	if (gpu_working(rig))
		gpu_check(rig, cl.clSetKernelArg(launch->kernel, index, size_bytes, value),
			  "clSetKernelArg");
}

unsigned gpu_append_argument(struct gpu_rig *rig, struct gpu_launch *launch, const void *value,
			     size_t size_bytes)
{
	gpu_set_argument(rig, launch, launch->argument_count, value, size_bytes);
	return launch->argument_count++;
}

/* On small pages, a CPU's TLB would pass for a cache level. */
static cl_mem buffer_on_huge_pages(struct gpu_rig *rig, size_t size_bytes)
{
	size_t whole_bytes = roundup(size_bytes, HUGE_PAGE_BYTES);
	struct gpu_owned *owned = new_owned(rig);
	cl_int status = CL_OUT_OF_HOST_MEMORY;

	owned->host_memory = aligned_alloc(HUGE_PAGE_BYTES, whole_bytes);
	if (owned->host_memory) {
		madvise(owned->host_memory, whole_bytes, MADV_HUGEPAGE);
		owned->buffer = cl.clCreateBuffer(rig->session->context,
						  CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR,
						  size_bytes, owned->host_memory, &status);
	}
	gpu_check(rig, status, "clCreateBuffer");
	return owned->buffer;
}

cl_mem gpu_buffer(struct gpu_rig *rig, size_t size_bytes, const void *contents)
{
	cl_mem buffer = NULL;

	if (!gpu_working(rig))
		return NULL;
	if (rig->is_cpu && !contents)
		return buffer_on_huge_pages(rig, size_bytes);
	if (opencl_buffer(rig->session, size_bytes, contents, &buffer, &rig->err) < 0)
		rig->state = GPU_FAILED;
	else
		new_owned(rig)->buffer = buffer;
	return buffer;
}

cl_mem gpu_result_buffer(struct gpu_rig *rig, size_t size_bytes)
{
	void *poison = memset(memory_alloc(size_bytes, 1), POISON, size_bytes);
	cl_mem buffer = gpu_buffer(rig, size_bytes, poison);

	free(poison);
	return buffer;
}

void gpu_write(struct gpu_rig *rig, cl_mem buffer, size_t size_bytes, const void *contents)
{
	if (gpu_working(rig))
		gpu_check(rig,
			  cl.clEnqueueWriteBuffer(rig->session->queue, buffer, CL_TRUE, 0,
						  size_bytes, contents, 0, NULL, NULL),
			  "clEnqueueWriteBuffer");
}

void *gpu_read(struct gpu_rig *rig, cl_mem buffer, size_t size_bytes)
{
	void *contents = memory_alloc(size_bytes, 1);

	if (gpu_working(rig) &&
	    opencl_read(rig->session, buffer, size_bytes, contents, &rig->err) < 0)
		rig->state = GPU_FAILED;
	return contents;
}

void gpu_release_to(struct gpu_rig *rig, size_t mark)
{
	while (rig->owned_count > mark) {
		const struct gpu_owned *owned = &rig->owned[--rig->owned_count];

		if (owned->kernel)
			cl.clReleaseKernel(owned->kernel);
		if (owned->buffer)
			cl.clReleaseMemObject(owned->buffer);
		free(owned->host_memory);
	}
}

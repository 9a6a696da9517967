#include "usage/gpu/opencl/save.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <time.h>
#include <unistd.h>

/* The rest of the disk is the program's. */
enum { SHARE_OF_FREE_SPACE = 4, ALIGNMENT_BYTES = 128 };

struct mapping {
	char *bytes;
	size_t size_bytes;
};

struct draft {
	struct bank_launch_header header;
	char *texts[LAUNCH_TEXT_COUNT];
	struct bank_launch_argument arguments[BANK_LIMIT_ARGUMENTS];
	cl_mem buffers[BANK_LIMIT_ARGUMENTS]; /* NULL where there is none, or an earlier one again
					       */
	size_t bare_bytes;		      /* without the arguments' bytes */
	size_t size_bytes;
};

static cl_device_id device_of(const struct capture_launch *launch)
{
	cl_device_id device = NULL;

	DRIVER(launch->queue)
		->clGetCommandQueueInfo(launch->queue, CL_QUEUE_DEVICE, sizeof(device), &device,
					NULL);
	return device;
}

static bool is_on_gpu(const struct capture_launch *launch)
{
	cl_device_type type = 0;

	DRIVER(launch->queue)
		->clGetDeviceInfo(device_of(launch), CL_DEVICE_TYPE, sizeof(type), &type, NULL);
	return type & CL_DEVICE_TYPE_GPU;
}

static cl_int query(const struct capture_launch *launch, enum bank_launch_text which,
		    size_t size_bytes, char *text, size_t *needed_bytes)
{
	const cl_icd_dispatch *driver = DRIVER(launch->kernel);
	cl_program program = NULL;

	driver->clGetKernelInfo(launch->kernel, CL_KERNEL_PROGRAM, sizeof(program), &program, NULL);
	switch (which) {
	case LAUNCH_KERNEL:
		return driver->clGetKernelInfo(launch->kernel, CL_KERNEL_FUNCTION_NAME, size_bytes,
					       text, needed_bytes);
	case LAUNCH_OPTIONS:
		return driver->clGetProgramBuildInfo(program, device_of(launch),
						     CL_PROGRAM_BUILD_OPTIONS, size_bytes, text,
						     needed_bytes);
	case LAUNCH_SOURCE:
		return driver->clGetProgramInfo(program, CL_PROGRAM_SOURCE, size_bytes, text,
						needed_bytes);
	default:
		return driver->clGetDeviceInfo(device_of(launch),
					       which == LAUNCH_DEVICE ? CL_DEVICE_NAME :
									CL_DEVICE_EXTENSIONS,
					       size_bytes, text, needed_bytes);
	}
}

char *save_query_text(const struct capture_launch *launch, enum bank_launch_text which)
{
	size_t size_bytes = 0;
	char *text;

	if (which == LAUNCH_FOLDER) {
		text = getcwd(NULL, 0);
		return text ? text : strdup("/");
	}
	/* A CPU's name may pass for a GPU's: "12th Gen Intel Core", "Ryzen with Radeon Vega". */
	if (which == LAUNCH_DEVICE && !is_on_gpu(launch))
		return strdup("");
	if (query(launch, which, 0, NULL, &size_bytes) != CL_SUCCESS)
		size_bytes = 0;
	text = calloc(1, size_bytes + 1);
	if (text && size_bytes)
		query(launch, which, size_bytes, text, NULL);
	return text;
}

size_t save_buffer_bytes(cl_mem buffer)
{
	size_t size_bytes = 0;

	DRIVER(buffer)->clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof(size_bytes), &size_bytes,
					   NULL);
	return size_bytes;
}

/* NVIDIA's driver reports one byte for a kernel that has none. */
static bool uses_local_memory(const struct capture_launch *launch,
			      const struct capture_kernel *kernel)
{
	cl_ulong size_bytes = 0;

	for (size_t i = 0; i < kernel->argument_count; i++)
		if (kernel->arguments[i].kind == ARGUMENT_SIZE)
			return true;
	return DRIVER(launch->kernel)
			       ->clGetKernelWorkGroupInfo(
				       launch->kernel, device_of(launch), CL_KERNEL_LOCAL_MEM_SIZE,
				       sizeof(size_bytes), &size_bytes, NULL) != CL_SUCCESS ||
	       size_bytes > 1;
}

static void place_argument(struct draft *draft, size_t index, const struct capture_argument *given)
{
	struct bank_launch_argument *argument = &draft->arguments[index];
	cl_mem buffer = object_buffer_of(given);

	for (size_t i = 0; buffer && i < index; i++) {
		if (draft->buffers[i] == buffer) {
			*argument = draft->arguments[i];
			return;
		}
	}
	draft->buffers[index] = buffer;
	argument->kind = buffer ? ARGUMENT_BUFFER : given->kind;
	argument->size_bytes = buffer ? save_buffer_bytes(buffer) : given->size_bytes;
	if (given->kind == ARGUMENT_VALUE) {
		argument->offset_bytes = roundup(draft->size_bytes, ALIGNMENT_BYTES);
		draft->size_bytes = argument->offset_bytes + argument->size_bytes;
	}
}

static bool plan(struct draft *draft, const struct capture_launch *launch,
		 const struct capture_kernel *kernel)
{
	struct bank_launch_header *header = &draft->header;
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	header->started_nanoseconds = now.tv_sec * 1000000000ULL + now.tv_nsec;
	header->shape = launch->shape;
	header->argument_count = kernel->argument_count;
	for (size_t i = 0; i < LAUNCH_TEXT_COUNT; i++) {
		draft->texts[i] = save_query_text(launch, i);
		if (!draft->texts[i])
			return false;
		header->text_bytes += strlen(draft->texts[i]) + 1;
	}
	draft->bare_bytes = sizeof(*header) + kernel->argument_count * sizeof(*draft->arguments) +
			    header->text_bytes;
	draft->size_bytes = draft->bare_bytes;
	for (size_t i = 0; i < kernel->argument_count; i++)
		place_argument(draft, i, &kernel->arguments[i]);
	if (!uses_local_memory(launch, kernel))
		header->state = LAUNCH_WITHOUT_LOCAL_MEMORY;
	else if (!*draft->texts[LAUNCH_SOURCE])
		header->state = LAUNCH_WITHOUT_SOURCE;
	return true;
}

/* A full disk under a mapping, or a file past the limit, would end the program with a signal. */
static bool reserve(int fd, size_t size_bytes)
{
	struct statvfs disk;
	struct rlimit limit;

	return getrlimit(RLIMIT_FSIZE, &limit) == 0 && size_bytes <= limit.rlim_cur &&
	       fstatvfs(fd, &disk) == 0 &&
	       size_bytes <= disk.f_bavail * disk.f_frsize / SHARE_OF_FREE_SPACE &&
	       posix_fallocate(fd, 0, (off_t)size_bytes) == 0;
}

static void *map_file(int fd, size_t size_bytes)
{
	void *bytes = reserve(fd, size_bytes) ?
			      mmap(NULL, size_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0) :
			      MAP_FAILED;

	return bytes == MAP_FAILED ? NULL : bytes;
}

static void fill(char *bytes, const struct draft *draft, const struct capture_kernel *kernel)
{
	char *at = mempcpy(bytes, &draft->header, sizeof(draft->header));

	at = mempcpy(at, draft->arguments, kernel->argument_count * sizeof(*draft->arguments));
	for (size_t i = 0; i < LAUNCH_TEXT_COUNT; i++)
		at = stpcpy(at, draft->texts[i]) + 1;
	for (size_t i = 0; i < kernel->argument_count && draft->header.state == LAUNCH_PENDING; i++)
		if (draft->arguments[i].kind == ARGUMENT_VALUE)
			memcpy(bytes + draft->arguments[i].offset_bytes, kernel->arguments[i].value,
			       draft->arguments[i].size_bytes);
}

/* Puts `event` in the place of whatever the launch waited for. */
static bool follow(struct capture_launch *launch, cl_int status, const cl_event *event)
{
	if (status != CL_SUCCESS)
		return false;
	if (launch->copied)
		DRIVER(launch->copied)->clReleaseEvent(launch->copied);
	launch->copied = *event;
	launch->wait_count = 1;
	launch->wait_list = &launch->copied;
	return true;
}

static cl_mem create_buffer(const struct capture_launch *launch, size_t size_bytes, void *content)
{
	const cl_icd_dispatch *driver = DRIVER(launch->queue);
	cl_context context = NULL;

	driver->clGetCommandQueueInfo(launch->queue, CL_QUEUE_CONTEXT, sizeof(context), &context,
				      NULL);
	return driver->clCreateBuffer(context, content ? CL_MEM_COPY_HOST_PTR : 0, size_bytes,
				      content, NULL);
}

static bool read_later(struct capture_launch *launch, cl_mem buffer, size_t size_bytes, void *into)
{
	cl_event event = NULL;
	cl_int status = DRIVER(buffer)->clEnqueueReadBuffer(launch->queue, buffer, CL_FALSE, 0,
							    size_bytes, into, launch->wait_count,
							    launch->wait_list, &event);

	return follow(launch, status, &event);
}

static bool copy_later(struct capture_launch *launch, cl_mem buffer, size_t size_bytes, void *into)
{
	const cl_icd_dispatch *driver = DRIVER(buffer);
	cl_mem_flags flags = 0;
	cl_event event = NULL;
	cl_mem readable;
	cl_int status;
	bool enqueued;

	driver->clGetMemObjectInfo(buffer, CL_MEM_FLAGS, sizeof(flags), &flags, NULL);
	if (!(flags & (CL_MEM_HOST_NO_ACCESS | CL_MEM_HOST_WRITE_ONLY)))
		return read_later(launch, buffer, size_bytes, into);
	readable = create_buffer(launch, size_bytes, NULL);
	if (!readable)
		return false;
	status = driver->clEnqueueCopyBuffer(launch->queue, buffer, readable, 0, 0, size_bytes,
					     launch->wait_count, launch->wait_list, &event);
	enqueued = follow(launch, status, &event) && read_later(launch, readable, size_bytes, into);
	driver->clReleaseMemObject(readable);
	return enqueued;
}

static void CL_CALLBACK unmap(cl_event event, cl_int status, void *context)
{
	struct mapping *mapping = context;

	(void)event;
	/* After a failure, earlier copies may still be under way. */
	if (status == CL_COMPLETE)
		munmap(mapping->bytes, mapping->size_bytes);
	free(mapping);
}

/* The device itself marks the file ready, by one last copy: the program may exit before a
 * callback runs. */
static void copy_buffers(struct capture_launch *launch, const struct draft *draft, char *bytes,
			 struct bank_launch_header *header)
{
	uint64_t ready = LAUNCH_READY;
	struct mapping *mapping;
	bool enqueued = true;
	cl_mem mark;

	for (size_t i = 0; i < header->argument_count && enqueued; i++)
		if (draft->buffers[i])
			enqueued = copy_later(launch, draft->buffers[i],
					      draft->arguments[i].size_bytes,
					      bytes + draft->arguments[i].offset_bytes);
	mark = enqueued ? create_buffer(launch, sizeof(ready), &ready) : NULL;
	if (!mark || !read_later(launch, mark, sizeof(ready), &header->state))
		header->state = LAUNCH_UNREADABLE;
	if (mark)
		DRIVER(mark)->clReleaseMemObject(mark);
	mapping = launch->copied ? malloc(sizeof(*mapping)) : NULL;
	if (!mapping)
		return;
	*mapping = (struct mapping){ bytes, draft->size_bytes };
	if (DRIVER(launch->copied)
		    ->clSetEventCallback(launch->copied, CL_COMPLETE, unmap, mapping) != CL_SUCCESS)
		free(mapping);
}

static struct bank_launch_header *write_draft(int fd, struct draft *draft,
					      struct capture_launch *launch,
					      const struct capture_kernel *kernel)
{
	char *bytes =
		draft->header.state == LAUNCH_PENDING ? map_file(fd, draft->size_bytes) : NULL;
	struct bank_launch_header *header;

	if (!bytes) {
		if (draft->header.state == LAUNCH_PENDING)
			draft->header.state = LAUNCH_WITHOUT_ROOM;
		draft->size_bytes = draft->bare_bytes;
		bytes = map_file(fd, draft->size_bytes);
	}
	if (!bytes)
		return NULL;
	fill(bytes, draft, kernel);
	header = map_file(fd, sizeof(*header));
	if (header && header->state == LAUNCH_PENDING)
		copy_buffers(launch, draft, bytes, header);
	if (!launch->copied)
		munmap(bytes, draft->size_bytes);
	return header;
}

struct bank_launch_header *save_launch(const char *folder, struct capture_launch *launch,
				       const struct capture_kernel *kernel, uint64_t *size_bytes)
{
	struct draft *draft = calloc(1, sizeof(*draft));
	struct bank_launch_header *header = NULL;
	char path[PATH_MAX];
	int fd = -1;

	if (!draft)
		return NULL;
	snprintf(path, sizeof(path), "%s/launch-XXXXXX", folder);
	if (plan(draft, launch, kernel))
		fd = mkostemp(path, O_CLOEXEC);
	if (fd >= 0) {
		header = write_draft(fd, draft, launch, kernel);
		close(fd);
	}
	*size_bytes = draft->size_bytes;
	for (size_t i = 0; i < LAUNCH_TEXT_COUNT; i++)
		free(draft->texts[i]);
	free(draft);
	return header;
}

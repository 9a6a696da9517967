#include "usage/gpu/opencl/objects.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *kernels;
static void *buffers;

void object_lock(void)
{
	pthread_mutex_lock(&lock);
}

void object_unlock(void)
{
	pthread_mutex_unlock(&lock);
}

__attribute__((constructor)) static void survive_fork(void)
{
	pthread_atfork(object_lock, object_unlock, object_unlock);
}

static int compare_handles(const void *a, const void *b)
{
	return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

static int compare_kernels(const void *a, const void *b)
{
	return compare_handles(((const struct capture_kernel *)a)->handle,
			       ((const struct capture_kernel *)b)->handle);
}

struct capture_kernel *object_kernel(cl_kernel handle)
{
	struct capture_kernel key = { .handle = handle };
	struct capture_kernel *kernel;
	struct capture_kernel **node;

	object_lock();
	node = tfind(&key, &kernels, compare_kernels);
	kernel = node ? *node : malloc(sizeof(*kernel));
	if (!node && kernel) {
		*kernel = key;
		if (!tsearch(kernel, &kernels, compare_kernels)) {
			free(kernel);
			kernel = NULL;
		}
	}
	object_unlock();
	return kernel;
}

void object_reset_kernel(cl_kernel handle, cl_kernel original)
{
	struct capture_kernel *kernel = handle ? object_kernel(handle) : NULL;
	const struct capture_kernel *source = original ? object_kernel(original) : NULL;

	if (!kernel)
		return;
	for (size_t i = 0; i < kernel->argument_count; i++)
		free(kernel->arguments[i].value);
	free(kernel->arguments);
	kernel->arguments = NULL;
	kernel->argument_count = 0;
	kernel->identity = 0;
	for (size_t i = 0; source && i < source->argument_count; i++)
		object_set_argument(handle, i, &source->arguments[i]);
}

void object_set_argument(cl_kernel handle, size_t index, const struct capture_argument *argument)
{
	struct capture_kernel *kernel = object_kernel(handle);
	struct capture_argument *kept;

	if (!kernel || index >= BANK_LIMIT_ARGUMENTS)
		return;
	if (index >= kernel->argument_count) {
		kept = realloc(kernel->arguments, (index + 1) * sizeof(*kept));
		if (!kept)
			return;
		memset(kept + kernel->argument_count, 0,
		       (index + 1 - kernel->argument_count) * sizeof(*kept));
		kernel->arguments = kept;
		kernel->argument_count = index + 1;
	}
	kept = &kernel->arguments[index];
	free(kept->value);
	*kept = (struct capture_argument){ argument->kind, argument->size_bytes, NULL };
	if (argument->kind != ARGUMENT_VALUE)
		return;
	kept->value = malloc(argument->size_bytes);
	if (kept->value)
		memcpy(kept->value, argument->value, argument->size_bytes);
	else
		kept->kind = ARGUMENT_UNSET;
}

static void CL_CALLBACK forget_buffer(cl_mem buffer, void *unused)
{
	(void)unused;
	object_lock();
	tdelete(buffer, &buffers, compare_handles);
	object_unlock();
}

cl_mem object_add_buffer(cl_mem buffer)
{
	if (buffer && DRIVER(buffer)->clSetMemObjectDestructorCallback &&
	    DRIVER(buffer)->clSetMemObjectDestructorCallback(buffer, forget_buffer, NULL) ==
		    CL_SUCCESS) {
		object_lock();
		tsearch(buffer, &buffers, compare_handles);
		object_unlock();
	}
	return buffer;
}

cl_mem object_buffer_of(const struct capture_argument *argument)
{
	cl_mem buffer;

	if (argument->kind != ARGUMENT_VALUE || argument->size_bytes != sizeof(buffer))
		return NULL;
	memcpy(&buffer, argument->value, sizeof(buffer));
	object_lock();
	if (!tfind(buffer, &buffers, compare_handles))
		buffer = NULL;
	object_unlock();
	return buffer;
}

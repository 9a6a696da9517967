#include "usage/gpu/collector/hooks.h"

#include <dlfcn.h>
#include <library_types.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/map.h"
#include "usage/gpu/collector/objects.h"

#define STATUS_OF_UNDEFINED_SYMBOL 127

#ifdef __x86_64__
#define FIRST_GLIBC "GLIBC_2.2.5"
#else
#define FIRST_GLIBC "GLIBC_2.17"
#endif

/* The linker gathers the section "hooks" between these. */
extern struct hook *__start_hooks[] __attribute__((visibility("hidden")));
extern struct hook *__stop_hooks[] __attribute__((visibility("hidden")));

/* Functions, by name and by who wants them. Finding one takes a tenth of a millisecond. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map found;

static __thread struct hook_call *current_call;

typedef void *dlsym_function(void *handle, const char *name);

static dlsym_function *next_dlsym(void)
{
	static dlsym_function *_Atomic next;

	if (!next)
		next = dlvsym(RTLD_NEXT, "dlsym", FIRST_GLIBC);
	return next;
}

/* Not a tail call, since RTLD_NEXT must mean the object after this one. */
void *hooks_real_dlsym(void *handle, const char *name)
{
	void *volatile symbol = next_dlsym()(handle, name);

	return symbol;
}

/* In that object or in those that it depends on. It stays open, so that the answer stays true. */
static void *find_in(const char *path, const char *name)
{
	void *object = path ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
	void *function = object ? hooks_real_dlsym(object, name) : NULL;

	return function && !objects_locate(function).is_collector ? function : NULL;
}

static void *find_from(const void *address, const char *name)
{
	return find_in(objects_locate(address).path, name);
}

static uint64_t key_of(const void *from, const char *name)
{
	return hash_words(HASH_START, (const void *[]){ from, name }, 2 * sizeof(void *));
}

static void *recall(const void *from, const char *name)
{
	void *function;

	pthread_mutex_lock(&lock);
	function = map_get(&found, key_of(from, name));
	pthread_mutex_unlock(&lock);
	return function;
}

static void *remember(const void *from, const char *name, void *function)
{
	dlerror();
	pthread_mutex_lock(&lock);
	if (function)
		map_put(&found, key_of(from, name), function);
	pthread_mutex_unlock(&lock);
	return function;
}

/* The caller's own library comes first, since a process may hold two versions of it. A caller that
 * jumped here has left no trace, and then any that is loaded must do. */
static void *find_real(struct hook *hook, const void *caller)
{
	void *real = recall(caller, hook->name);

	if (real)
		return real;
	real = find_from(caller, hook->name) ?: hook->opened;
	real = real ?: hooks_real_dlsym(RTLD_NEXT, hook->name);
	return remember(caller, hook->name,
			real ?: find_in(objects_named(hook->library), hook->name));
}

void *hooks_sibling(const struct hook_use *use, const char *name)
{
	return recall(use->real, name) ?: remember(use->real, name, find_from(use->real, name));
}

struct hook_call *hooks_current_call(void)
{
	return current_call;
}

#define ARGUMENT_AT(index) arguments[index]

int hooks_forward(struct hook *hook, const void *caller, const uintptr_t *arguments,
		  double first_real, double second_real)
{
	const struct hook_use use = { hook, arguments, find_real(hook, caller) };
	struct hook_call call = { 0 };
	struct hook_call *outer = current_call;
	int status;

	if (!use.real) {
		fprintf(stderr, "symbol lookup error: undefined symbol: %s\n", hook->name);
		_exit(STATUS_OF_UNDEFINED_SYMBOL);
	}
	if (hook->before)
		hook->before(&use, &call);
	call.function = hook->name;
	if (call.flops && !outer)
		current_call = &call;
	status = ((int (*)(HOOK_PARAMETERS))use.real)(HOOK_EACH_WORD(ARGUMENT_AT), first_real,
						      second_real);
	current_call = outer;
	if (hook->after && status == 0)
		hook->after(&use);
	return status;
}

static struct hook *hook_named(const char *name)
{
	if (strncmp(name, "cu", 2) != 0)
		return NULL;
	for (struct hook **hook = __start_hooks; hook < __stop_hooks; hook++)
		if (strcmp((*hook)->name, name) == 0)
			return *hook;
	return NULL;
}

/* The library's inner parts, and a second version of it, are left as they are. */
__attribute__((noinline)) static void *open_hooked(struct hook *hook, void *handle,
						   const void *caller)
{
	void *real = hooks_real_dlsym(handle, hook->name);

	/* What the program would have found without us, or else a failure for dlerror(). */
	if (real && objects_locate(real).is_collector)
		real = (handle == RTLD_DEFAULT ? find_from(caller, hook->name) : NULL) ?:
			       hooks_real_dlsym(RTLD_NEXT, hook->name);
	if (!real || !objects_name_starts(objects_locate(real).path, hook->library) ||
	    (hook->opened && hook->opened != real))
		return real;
	hook->opened = real;
	return hook->stand_in;
}

/* dlsym() looks at its return address to tell whose search it is, so the last call must be a jump.
 * meson.build sees to that. */
COLLECTOR_EXPORT void *dlsym(void *handle, const char *name)
{
	struct hook *hook = hook_named(name);

	if (hook && (handle != RTLD_NEXT || !objects_named(hook->library)))
		return open_hooked(hook, handle, __builtin_return_address(0));
	return next_dlsym()(handle, name);
}

struct hook_type hooks_data_type(int type)
{
	switch (type) {
	case CUDA_R_64F:
		return (struct hook_type){ CUDA_FP64, 8, false };
	case CUDA_C_64F:
		return (struct hook_type){ CUDA_FP64, 16, true };
	case CUDA_R_32F:
		return (struct hook_type){ CUDA_FP32, 4, false };
	case CUDA_C_32F:
		return (struct hook_type){ CUDA_FP32, 8, true };
	case CUDA_R_32I:
		return (struct hook_type){ CUDA_PRECISION_COUNT, 4, false };
	case CUDA_R_16F:
		return (struct hook_type){ CUDA_FP16, 2, false };
	case CUDA_C_16F:
		return (struct hook_type){ CUDA_FP16, 4, true };
	case CUDA_R_16BF:
		return (struct hook_type){ CUDA_BF16, 2, false };
	case CUDA_C_16BF:
		return (struct hook_type){ CUDA_BF16, 4, true };
	case CUDA_R_8F_E4M3:
	case CUDA_R_8F_E5M2:
		return (struct hook_type){ CUDA_FP8, 1, false };
	case CUDA_R_8I:
		return (struct hook_type){ CUDA_INT8, 1, false };
	default:
		return (struct hook_type){ CUDA_PRECISION_COUNT, 1, false };
	}
}

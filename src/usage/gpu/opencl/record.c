#include "usage/gpu/opencl/record.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "usage/gpu/opencl/save.h"

/* Once a kernel's saved launches hold this much, further ones are only counted. */
#define ENOUGH_BYTES (1ULL << 30)

struct saved {
	struct saved *next;
	uint64_t size_bytes;
	struct bank_launch_header *header;
};

static struct saved *saved_by_identity[256];
static const char *folder;
static const char *wanted_kernel;
static uint64_t wanted_launches;

/* Copies, because the program may change its environment. */
__attribute__((constructor)) static void read_instructions(void)
{
	const char *place = getenv(BANK_CAPTURE_FOLDER);
	const char *kernel = getenv(BANK_CAPTURE_KERNEL);
	const char *launches = getenv(BANK_CAPTURE_LAUNCHES);

	folder = place ? strdup(place) : NULL;
	wanted_kernel = kernel && *kernel ? strdup(kernel) : NULL;
	wanted_launches = launches ? strtoull(launches, NULL, 10) : 1;
}

enum { IDENTITY_UNWANTED = 1 };

static uint64_t identify(const struct capture_launch *launch)
{
	static const enum bank_launch_text parts[] = { LAUNCH_KERNEL, LAUNCH_OPTIONS,
						       LAUNCH_SOURCE };
	uint64_t identity = HASH_START;

	for (size_t i = 0; i < sizeof(parts) / sizeof(*parts) && identity != IDENTITY_UNWANTED;
	     i++) {
		char *text = save_query_text(launch, parts[i]);

		if (!text || (parts[i] == LAUNCH_KERNEL && wanted_kernel &&
			      strcmp(text, wanted_kernel) != 0))
			identity = IDENTITY_UNWANTED;
		else
			identity = hash_bytes(identity, text, strlen(text) + 1);
		free(text);
	}
	return identity;
}

static uint64_t sign(const struct capture_launch *launch, const struct capture_kernel *kernel)
{
	uint64_t hash = hash_bytes(kernel->identity, &launch->shape, sizeof(launch->shape));

	for (size_t i = 0; i < kernel->argument_count; i++) {
		const struct capture_argument *argument = &kernel->arguments[i];
		cl_mem buffer = object_buffer_of(argument);
		size_t size_bytes = buffer ? save_buffer_bytes(buffer) : argument->size_bytes;

		hash = hash_bytes(hash, &size_bytes, sizeof(size_bytes));
		if (!buffer && argument->value)
			hash = hash_bytes(hash, argument->value, size_bytes);
	}
	return hash;
}

/* Sets the launch's header unless it should be saved. */
static void find_header(struct capture_launch *launch, const struct saved *saved, uint64_t identity,
			uint64_t signature)
{
	struct bank_launch_header *latest = NULL;
	uint64_t size_bytes = 0;
	uint64_t count = 0;

	for (; saved; saved = saved->next) {
		if (saved->header->identity != identity)
			continue;
		if (saved->header->signature == signature) {
			launch->header = saved->header;
			return;
		}
		latest = latest ? latest : saved->header;
		size_bytes += saved->size_bytes;
		count++;
	}
	if (latest && (count >= wanted_launches || size_bytes >= ENOUGH_BYTES ||
		       latest->state == LAUNCH_WITHOUT_LOCAL_MEMORY ||
		       latest->state == LAUNCH_WITHOUT_SOURCE)) {
		launch->header = latest;
		launch->is_other = true;
	}
}

void record_prepare(struct capture_launch *launch)
{
	struct capture_kernel *kernel = folder ? object_kernel(launch->kernel) : NULL;
	struct saved **list;
	struct saved *saved;
	uint64_t signature;

	if (kernel && !kernel->identity)
		kernel->identity = identify(launch);
	if (!kernel || kernel->identity == IDENTITY_UNWANTED || !bank_launch_items(&launch->shape))
		return;
	signature = sign(launch, kernel);
	list = &saved_by_identity[(uint8_t)kernel->identity];
	object_lock();
	find_header(launch, *list, kernel->identity, signature);
	object_unlock();
	saved = launch->header ? NULL : calloc(1, sizeof(*saved));
	if (!saved)
		return;
	launch->header = save_launch(folder, launch, kernel, &saved->size_bytes);
	if (!launch->header) {
		free(saved);
		return;
	}
	launch->header->signature = signature;
	saved->header = launch->header;
	saved->header->identity = kernel->identity;
	object_lock();
	saved->next = *list;
	*list = saved;
	object_unlock();
}

void record_finish(struct capture_launch *launch, bool enqueued)
{
	struct bank_launch_header *header = launch->header;

	if (launch->copied)
		DRIVER(launch->copied)->clReleaseEvent(launch->copied);
	if (!header || !enqueued)
		return;
	__atomic_fetch_add(launch->is_other ? &header->other_launches : &header->launches, 1,
			   __ATOMIC_RELAXED);
	if (launch->is_other)
		__atomic_fetch_add(&header->other_items, bank_launch_items(&launch->shape),
				   __ATOMIC_RELAXED);
}

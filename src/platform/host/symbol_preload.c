/* Reads the symbols of a large file in a thread, while the program that maps it runs. libelf can't
 * share a file between threads, so that thread has a handle of its own. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

#include "base/memory.h"
#include "platform/host/symbol_object.h"

#define LEAST_FILE_BYTES (1 << 20)

struct symbol_preload {
	pthread_t thread;
	bool is_running;
	const char *path;
	struct elf_file file;
	struct elf_file debug;
	struct elf_functions *index;
	bool is_sound; /* the file did not change meanwhile */
};

/* One at a time, to leave the other CPUs to the program. */
static void *read_functions(void *context)
{
	static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
	struct symbol_preload *preload = context;

	pthread_mutex_lock(&turn);
	elf_file_open_debug(&preload->debug, preload->file.elf, preload->path);
	preload->index = elf_functions_read(preload->file.elf, preload->debug.elf);
	elf_functions_read_boundaries(preload->index);
	preload->is_sound = elf_file_is_unchanged(&preload->file);
	pthread_mutex_unlock(&turn);
	return NULL;
}

void symbols_preload(struct symbol_object *object)
{
	struct symbol_preload *preload;
	sigset_t all, before;

	if (object->preload || object->index || object->file.image ||
	    object->file.identity.size_bytes < LEAST_FILE_BYTES ||
	    !elf_file_is_unchanged(&object->file))
		return;
	preload = object->preload = memory_alloc(1, sizeof(*preload));
	preload->path = object->path;
	if (!elf_file_open(&preload->file, fcntl(object->file.fd, F_DUPFD_CLOEXEC, 0)))
		return;
	/* Signals are for the thread that waits for the program. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	preload->is_running = pthread_create(&preload->thread, NULL, read_functions, preload) == 0;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void finish(struct symbol_preload *preload)
{
	if (preload->is_running)
		pthread_join(preload->thread, NULL);
	preload->is_running = false;
}

bool symbol_preload_deliver(struct symbol_object *object)
{
	struct symbol_preload *preload = object->preload;

	if (!preload)
		return false;
	finish(preload);
	if (!preload->is_sound)
		return false;
	object->index = preload->index;
	object->debug = preload->debug;
	preload->index = NULL;
	preload->debug.elf = NULL;
	return true;
}

void symbol_preload_free(struct symbol_preload *preload)
{
	if (!preload)
		return;
	finish(preload);
	elf_functions_free(preload->index);
	elf_file_close(&preload->debug);
	elf_file_close(&preload->file);
	free(preload);
}

#include "usage/banks/kernels/captured.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/preload.h"
#include "base/text.h"
#include "usage/banks/kernels/options.h"
#include "usage/banks/kernels/source.h"
#include "usage/run.h"

struct saved {
	int fd;
	struct bank_launch_header header;
};

struct capture {
	const struct bank_capture_request *request;
	char *library;
	char *folder;
};

static void enter_program(void *context)
{
	const struct capture *capture = context;
	char *launches = text_format("%llu", (unsigned long long)capture->request->launches);

	setenv(BANK_CAPTURE_FOLDER, capture->folder, true);
	setenv(BANK_CAPTURE_KERNEL, capture->request->kernel ?: "", true);
	setenv(BANK_CAPTURE_LAUNCHES, launches, true);
	preload_add(capture->library);
	preload_append_to_list("OPENCL_LAYERS", capture->library);
	/* A program that PyOpenCL loads from its cache has no source. */
	setenv("PYOPENCL_NO_CACHE", "1", true);
	free(launches);
}

static int run_captured(struct capture *capture, struct process_end *end, struct error *err)
{
	const struct process_spec program = { .path = capture->request->path,
					      .argv = capture->request->argv };
	struct run_observers observers = { 0 };

	run_observers_add(&observers,
			  (struct run_observer){ .context = capture, .enter = enter_program });
	if (capture->request->gpu_observer)
		run_observers_add(&observers, *capture->request->gpu_observer);
	return run_program(&program, &observers, end, err);
}

static int compare_starts(const void *left, const void *right)
{
	uint64_t a = ((const struct saved *)left)->header.started_nanoseconds;
	uint64_t b = ((const struct saved *)right)->header.started_nanoseconds;

	return (a > b) - (a < b);
}

/* Opens and removes every file, so that none outlives hwassay however it ends. */
static int take_files(const char *folder, struct saved **files, size_t *count, struct error *err)
{
	DIR *listing = opendir(folder);
	const struct dirent *entry;
	int rc = 0;

	if (!listing)
		return error_from_errno(err, "cannot read the saved launches in %s", folder);
	process_raise_descriptor_limit();
	while ((entry = readdir(listing))) {
		struct saved file;

		if (entry->d_name[0] == '.')
			continue;
		file.fd = openat(dirfd(listing), entry->d_name, O_RDONLY | O_CLOEXEC);
		if (file.fd < 0)
			rc = error_from_errno(err, "cannot open a saved launch");
		else if (read(file.fd, &file.header, sizeof(file.header)) == sizeof(file.header) &&
			 file.header.launches + file.header.other_launches)
			*ARRAY_APPEND(*files, *count) = file;
		else
			close(file.fd);
		unlinkat(dirfd(listing), entry->d_name, 0);
	}
	closedir(listing);
	if (*files)
		qsort(*files, *count, sizeof(**files), compare_starts);
	return rc;
}

/* Returns the block that `texts` point into, or NULL. */
static char *read_texts(const struct saved *file, const char *texts[LAUNCH_TEXT_COUNT])
{
	size_t size_bytes = file->header.text_bytes;
	off_t start = (off_t)(sizeof(file->header) +
			      file->header.argument_count * sizeof(struct bank_launch_argument));
	char *block = memory_alloc(size_bytes + LAUNCH_TEXT_COUNT, 1);

	if (pread(file->fd, block, size_bytes, start) != (ssize_t)size_bytes) {
		free(block);
		return NULL;
	}
	for (size_t i = 0; i < LAUNCH_TEXT_COUNT; i++)
		texts[i] = i ? texts[i - 1] + strlen(texts[i - 1]) + 1 : block;
	return block;
}

static struct bank_kernel *add_kernel(struct bank_kernels *kernels,
				      const char *const texts[LAUNCH_TEXT_COUNT], char *const *argv)
{
	struct bank_kernel *kernel = ARRAY_APPEND(kernels->items, kernels->count);
	size_t builds = 0;

	kernel->name = text_copy(texts[LAUNCH_KERNEL]);
	for (size_t i = 0; i < kernels->count; i++)
		builds += text_equal(kernels->items[i].name, kernel->name);
	kernel->label =
		builds > 1 ? text_format("%s#%zu", kernel->name, builds) : text_copy(kernel->name);
	kernel->device = text_copy(texts[LAUNCH_DEVICE]);
	kernel->folder = text_copy(texts[LAUNCH_FOLDER]);
	kernel->source = text_copy(texts[LAUNCH_SOURCE]);
	kernel->path = bank_source_find_file(kernel->source, argv);
	bank_options_from_driver(kernel, texts[LAUNCH_OPTIONS], texts[LAUNCH_EXTENSIONS]);
	return kernel;
}

/* Returns whether the kernel keeps the file. Several processes may have saved the same launch. */
static bool add_launch(struct bank_kernel *kernel, const struct saved *file, uint64_t limit)
{
	const struct bank_launch_header *header = &file->header;
	uint64_t items = bank_launch_items(&header->shape);

	kernel->all_launches += header->launches + header->other_launches;
	kernel->all_items += header->launches * items + header->other_items;
	if (header->state != LAUNCH_READY) {
		kernel->unsaved = header->state;
		return false;
	}
	for (size_t i = 0; i < kernel->launch_count; i++) {
		if (kernel->launches[i].signature == header->signature) {
			kernel->launches[i].count += header->launches;
			return false;
		}
	}
	if (kernel->launch_count == limit || !header->launches)
		return false;
	*ARRAY_APPEND(kernel->launches, kernel->launch_count) =
		(struct bank_launch){ file->fd, header->signature, header->launches, items };
	return true;
}

static void sort_out(const struct bank_capture_request *request, const struct saved *files,
		     size_t count, struct bank_kernels *kernels)
{
	struct map by_identity = { 0 }; /* to a kernel's number plus one */

	for (size_t i = 0; i < count; i++) {
		uintptr_t number = (uintptr_t)map_get(&by_identity, files[i].header.identity);
		const char *texts[LAUNCH_TEXT_COUNT];
		char *block = number ? NULL : read_texts(&files[i], texts);

		if (block) {
			add_kernel(kernels, texts, request->argv);
			number = kernels->count;
			map_put(&by_identity, files[i].header.identity, (void *)number);
		}
		if (!number ||
		    !add_launch(&kernels->items[number - 1], &files[i], request->launches))
			close(files[i].fd);
		free(block);
	}
	map_clear(&by_identity, NULL);
}

int bank_capture(const struct bank_capture_request *request, struct process_end *end,
		 struct bank_kernels *kernels, struct error *err)
{
	struct saved *files = NULL;
	struct capture capture = { .request = request };
	size_t count = 0;
	int rc = preload_find("libhwassay-capture.so", &capture.library, err);

	if (rc < 0)
		rc = error_set(err, ENOTSUP,
			       "%s; build it with the OpenCL headers (opencl-c-headers)",
			       err->message);
	if (rc == 0)
		rc = file_temporary_folder("launches", &capture.folder, err);
	if (capture.folder) {
		rc = run_captured(&capture, end, err);
		if (rc == 0)
			rc = take_files(capture.folder, &files, &count, err);
		rmdir(capture.folder);
	}
	sort_out(request, files, count, kernels);
	free(files);
	free(capture.folder);
	free(capture.library);
	return rc;
}

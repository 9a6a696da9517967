#include "platform/cuda/decoder.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/file.h"
#include "base/isolate.h"
#include "base/memory.h"
#include "base/progress.h"
#include "base/text.h"
#include "platform/cuda/cubin.h"

/* nvdisasm takes over half a second to start, so one run serves all the functions of a cubin. */
#define MOST_IMAGES 128
#define MOST_AT_ONCE 16
#define PATIENCE_SECONDS 120
#define LONGEST_LISTING_BYTES (256UL << 20)
#define STATUS_NOT_STARTED 127

struct batch {
	const char *nvdisasm;
	const char *image;
	char *indexes; /* of the symbols, with commas */
};

/* NULL if there is no cache folder. */
static char *kept_path(const struct sass_request *request)
{
	char *identity = text_format("%s %s", basename(request->image), request->symbol);
	char *name = text_format("kernel-%016" PRIx64 ".sass", text_hash(identity)), *path = NULL;
	struct error ignored;

	file_cache_path(name, &path, &ignored);
	free(name);
	free(identity);
	return path;
}

static bool take_listing(struct sass_request *request, const char *listing)
{
	struct sass_code *code = listing ? sass_parse(listing) : NULL;

	if (code && code->count)
		request->code = code;
	else
		sass_free(code);
	return request->code;
}

static void take_kept(struct sass_request *request)
{
	char *path = kept_path(request), *listing = NULL;
	int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;

	if (fd >= 0 && file_read_fd(fd, LONGEST_LISTING_BYTES, &listing, NULL) == 0)
		take_listing(request, listing);
	if (fd >= 0)
		close(fd);
	free(listing);
	free(path);
}

static void take_decoded(struct sass_request *request, const struct isolate_job *job)
{
	bool is_whole =
		!job->exit_code && !job->signal && !job->timed_out && !job->output_overflowed;
	char *listing = is_whole ? sass_listing_of(job->output, request->symbol) : NULL;
	char *path = take_listing(request, listing) ? kept_path(request) : NULL;

	if (path)
		file_replace(path, listing, strlen(listing));
	if (!request->code)
		request->failure = "nvdisasm could not read its code; a newer one may";
	free(path);
	free(listing);
}

static bool is_open(const struct sass_request *request)
{
	return !request->code && !request->failure;
}

static char *indexes_in(const char *image, const struct sass_request *requests, size_t count)
{
	char *indexes = NULL;

	for (size_t i = 0; i < count; i++)
		if (is_open(&requests[i]) && text_equal(requests[i].image, image))
			text_append(&indexes, "%s%zu", indexes ? "," : "",
				    cubin_symbol_index(image, requests[i].symbol));
	return indexes;
}

static int run_nvdisasm(void *context, int out_fd)
{
	const struct batch *batch = context;

	dup2(out_fd, STDOUT_FILENO);
	execl(batch->nvdisasm, "nvdisasm", "--print-code", "--no-dataflow",
	      "--print-line-info-inline", "--cuda-function-index", batch->indexes, batch->image,
	      NULL);
	return STATUS_NOT_STARTED;
}

static void run_batches(struct batch *batches, size_t batch_count, struct sass_request *requests,
			size_t count)
{
	struct isolate_job jobs[MOST_AT_ONCE];
	struct error ignored;

	for (size_t i = 0; i < batch_count; i++)
		jobs[i] = (struct isolate_job){ .run = run_nvdisasm,
						.context = &batches[i],
						.timeout_seconds = PATIENCE_SECONDS,
						.output_limit_bytes = LONGEST_LISTING_BYTES };
	isolate_run(jobs, batch_count, &ignored);
	for (size_t i = 0; i < batch_count; i++) {
		for (size_t j = 0; jobs[i].output && j < count; j++)
			if (is_open(&requests[j]) &&
			    text_equal(requests[j].image, batches[i].image))
				take_decoded(&requests[j], &jobs[i]);
		free(jobs[i].output);
		free(batches[i].indexes);
	}
}

static bool has_batch(const struct batch *batches, size_t count, const char *image)
{
	for (size_t i = 0; i < count; i++)
		if (text_equal(batches[i].image, image))
			return true;
	return false;
}

static size_t jobs_at_once(void)
{
	cpu_set_t cpus;

	return sched_getaffinity(0, sizeof(cpus), &cpus) < 0 ? MOST_AT_ONCE :
							       MIN(CPU_COUNT(&cpus), MOST_AT_ONCE);
}

void sass_decode(const char *nvdisasm, struct sass_request *requests, size_t count)
{
	struct batch batches[MOST_IMAGES];
	size_t batch_count = 0, at_once = jobs_at_once();

	for (size_t i = 0; i < count; i++)
		if (is_open(&requests[i]))
			take_kept(&requests[i]);
	for (size_t i = 0; nvdisasm && i < count && batch_count < MOST_IMAGES; i++) {
		struct batch batch = { nvdisasm, requests[i].image, NULL };

		if (is_open(&requests[i]) && !has_batch(batches, batch_count, batch.image))
			batch.indexes = indexes_in(batch.image, requests, count);
		if (batch.indexes)
			batches[batch_count++] = batch;
	}
	for (size_t done = 0; done < batch_count; done += at_once) {
		progress_step(done, batch_count, "disassembling kernels");
		run_batches(batches + done, MIN(at_once, batch_count - done), requests, count);
	}
	progress_clear();
	for (size_t i = 0; i < count; i++)
		if (is_open(&requests[i]))
			requests[i].failure = nvdisasm ?
						      "only the hottest kernels are disassembled" :
						      "nvdisasm was not found";
}

#include "usage/gpu/capture.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/preload.h"
#include "base/text.h"
#include "usage/gpu/log_reader.h"

#define COLLECTOR "libhwassay-cuda.so"
#define POLL_SECONDS 0.1

/* Longer than any line. One of these takes some 2 ms, which the sampler's buffers can bear. */
#define CHUNK_BYTES (256 << 10)

struct log {
	struct gpu_log_reader *reader;
	off_t offset;
};

struct gpu_capture {
	struct cuda_tools tools;
	struct symbols *symbols;
	double budget_seconds;
	char *collector;
	char *folder;
	char *wanted_path; /* in a second run */
	struct map logs;   /* by name */
	char *chunk;
	struct gpu_recording *recording;
};

bool gpu_capture_is_possible(void)
{
	struct error ignored;
	char *path = NULL;
	bool is_built = file_companion_path(COLLECTOR, &path, &ignored) == 0;

	free(path);
	return is_built && cuda_driver_is_installed();
}

int gpu_capture_open(const char *program, double budget_seconds, struct symbols *symbols,
		     struct gpu_capture **opened, struct error *err)
{
	struct gpu_capture *capture = *opened = memory_alloc(1, sizeof(*capture));
	int rc = preload_find(COLLECTOR, &capture->collector, err);

	if (rc == -ENOENT)
		return error_set(err, ENOTSUP,
				 "this hwassay was built without CUDA's headers, so it can't watch "
				 "CUDA programs; see docs/cuda.md");
	if (rc == 0)
		rc = file_temporary_folder("launches", &capture->folder, err);
	if (rc < 0)
		return rc;
	capture->tools = cuda_tools_find(program);
	capture->symbols = symbols;
	capture->budget_seconds = capture->tools.cupti_miscounts ? 0 : budget_seconds;
	capture->chunk = memory_alloc(CHUNK_BYTES, 1);
	return 0;
}

/* A variable that is set belongs to another tool, which comes first. */
static void enter(void *context)
{
	const struct gpu_capture *capture = context;
	char *budget = text_format("%.0f", ceil(capture->budget_seconds * 1000));

	preload_add(capture->collector);
	setenv("CUDA_INJECTION64_PATH", capture->collector, false);
	setenv("NVTX_INJECTION64_PATH", capture->collector, false);
	setenv(CUDA_LOG_FOLDER, capture->folder, true);
	setenv(CUDA_LOG_BUDGET, budget, true);
	if (capture->tools.cupti)
		setenv(CUDA_LOG_CUPTI, capture->tools.cupti, true);
	if (capture->wanted_path)
		setenv(CUDA_LOG_WANTED, capture->wanted_path, true);
	free(budget);
}

static int attach(void *context, pid_t pid, struct error *err)
{
	struct gpu_capture *capture = context;

	(void)pid;
	(void)err;
	if (!capture->recording)
		capture->recording = gpu_recording_new(capture->symbols, clock_seconds());
	return 0;
}

/* Returns whether there may be more. What has been read gives its disk space back. */
static bool read_chunk(struct gpu_capture *capture, struct log *log, int fd)
{
	ssize_t size_bytes = pread(fd, capture->chunk, CHUNK_BYTES, log->offset);
	char *line = capture->chunk, *end = line + (size_bytes > 0 ? size_bytes : 0);

	for (char *next; (next = memchr(line, '\n', (size_t)(end - line))); line = next + 1) {
		*next = '\0';
		gpu_log_read_line(log->reader, line);
	}
	if (line == capture->chunk)
		return false;
	log->offset += line - capture->chunk;
	fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, log->offset);
	return size_bytes == CHUNK_BYTES;
}

static struct log *log_named(struct gpu_capture *capture, const char *name)
{
	struct log *log = map_get(&capture->logs, text_hash(name));

	if (!log) {
		log = memory_alloc(1, sizeof(*log));
		log->reader = gpu_log_reader_new(capture->recording, capture->folder,
						 capture->wanted_path != NULL);
		map_put(&capture->logs, text_hash(name), log);
	}
	return log;
}

/* A chunk of each, so that the processes stay in step. Returns whether there may be more. */
static bool read_logs(struct gpu_capture *capture)
{
	DIR *folder = opendir(capture->folder);
	bool has_more = false;

	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		int fd = text_ends_with(entry->d_name, CUDA_LOG_SUFFIX) ?
				 openat(dirfd(folder), entry->d_name, O_RDWR | O_CLOEXEC) :
				 -1;

		if (fd < 0)
			continue;
		has_more |= read_chunk(capture, log_named(capture, entry->d_name), fd);
		close(fd);
	}
	if (folder)
		closedir(folder);
	return has_more;
}

static double poll_logs(void *context, double seconds)
{
	return read_logs(context) ? seconds : seconds + POLL_SECONDS;
}

static void remove_files(const char *path, const char *suffix)
{
	DIR *folder = opendir(path);

	for (const struct dirent *entry; folder && (entry = readdir(folder));)
		if (text_ends_with(entry->d_name, suffix))
			unlinkat(dirfd(folder), entry->d_name, 0);
	if (folder)
		closedir(folder);
}

static void close_log(void *value)
{
	gpu_log_reader_close(((struct log *)value)->reader);
	free(value);
}

static int collect(void *context, const struct process_end *end, struct error *err)
{
	struct gpu_capture *capture = context;

	(void)err;
	while (read_logs(capture))
		continue;
	map_clear(&capture->logs, close_log);
	remove_files(capture->folder, CUDA_LOG_SUFFIX);
	if (!capture->wanted_path)
		gpu_recording_finish(capture->recording,
				     capture->recording->start_seconds + end->seconds);
	return 0;
}

struct run_observer gpu_capture_observer(struct gpu_capture *capture)
{
	return (struct run_observer){ .context = capture,
				      .attach = attach,
				      .enter = enter,
				      .poll = poll_logs,
				      .collect = collect };
}

bool gpu_capture_prepare_second_run(struct gpu_capture *capture)
{
	const struct gpu_recording *recording = capture->recording;
	struct cuda_log_wanted *wishes = NULL;
	size_t count = 0;
	bool is_ready;

	for (size_t i = 0; i < recording->variant_count; i++) {
		const struct gpu_variant *variant = recording->variants[i];

		if (variant->ends_alone && !variant->counts && !variant->skipped)
			*ARRAY_APPEND(wishes, count) =
				(struct cuda_log_wanted){ variant->facts.variant,
							  (uint64_t)(variant->seconds * 1e9) };
	}
	capture->wanted_path = text_format("%s/wanted", capture->folder);
	is_ready = count && !recording->problems[CUDA_PROBLEM_NO_COUNTS].cause &&
		   file_create(capture->wanted_path, wishes, count * sizeof(*wishes)) == 0;
	free(wishes);
	return is_ready;
}

struct gpu_recording *gpu_capture_recording(const struct gpu_capture *capture)
{
	return capture->recording;
}

double gpu_capture_budget_seconds(const struct gpu_capture *capture)
{
	return capture->budget_seconds;
}

const struct cuda_tools *gpu_capture_tools(const struct gpu_capture *capture)
{
	return &capture->tools;
}

void gpu_capture_close(struct gpu_capture *capture)
{
	if (!capture)
		return;
	map_clear(&capture->logs, close_log);
	if (capture->folder) {
		remove_files(capture->folder, "");
		rmdir(capture->folder);
	}
	gpu_recording_free(capture->recording);
	cuda_tools_release(&capture->tools);
	free(capture->collector);
	free(capture->folder);
	free(capture->wanted_path);
	free(capture->chunk);
	free(capture);
}

#include "platform/opencl/channel.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/progress.h"
#include "base/text.h"
#include "platform/opencl/child.h"

#define OUTPUT_LIMIT_BYTES (256UL << 20)

struct header {
	uint32_t kind;
	uint32_t size_bytes;
};

static int parent_fd = -1;

/* The user's standard error, which a child keeps from its driver's chatter. */
static int terminal_fd = -1;

void channel_send(enum channel_kind kind, const void *bytes, size_t size_bytes)
{
	struct header header = { kind, size_bytes };
	char *record = memory_alloc(1, sizeof(header) + size_bytes);

	memcpy(record, &header, sizeof(header));
	memcpy(record + sizeof(header), bytes, size_bytes);
	file_write_fd(parent_fd, record, sizeof(header) + size_bytes);
	free(record);
}

void opencl_report(const void *data, size_t size_bytes)
{
	channel_send(CHANNEL_DATA, data, size_bytes);
}

void opencl_doing(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = text_vformat(format, args);
	va_end(args);
	channel_send(CHANNEL_DOING, text, strlen(text));
	free(text);
}

void opencl_step(size_t done, size_t total, const char *format, ...)
{
	int null_fd = dup(STDERR_FILENO);
	va_list args;
	char *text;

	va_start(args, format);
	text = text_vformat(format, args);
	va_end(args);
	opencl_doing("%s", text);
	if (null_fd >= 0) {
		dup2(terminal_fd, STDERR_FILENO);
		progress_step(done, total, "%s", text);
		dup2(null_fd, STDERR_FILENO);
		close(null_fd);
	}
	free(text);
}

static int run_child(void *context, int out_fd)
{
	const struct channel *channel = context;
	struct channel_end end = { 0 };

	parent_fd = out_fd;
	end.rc = channel->work(channel->context, &end.err);
	channel_send(CHANNEL_END, &end, sizeof(end));
	return 0;
}

int channel_run(struct channel *channels, size_t count, struct error *err)
{
	struct isolate_job *jobs = memory_alloc(count, sizeof(*jobs));
	int rc;

	for (size_t i = 0; i < count; i++) {
		double patience = channels[i].patience_seconds;

		jobs[i] = (struct isolate_job){
			.run = run_child,
			.context = &channels[i],
			.timeout_seconds = patience > 0 ? patience : OPENCL_PATIENCE_SECONDS,
			.output_extends_timeout = true,
			.output_limit_bytes = OUTPUT_LIMIT_BYTES,
		};
	}
	terminal_fd = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	rc = isolate_run(jobs, count, err);
	if (terminal_fd >= 0)
		close(terminal_fd);
	for (size_t i = 0; i < count; i++)
		channels[i].job = jobs[i];
	free(jobs);
	return rc;
}

bool channel_next(const struct channel *channel, size_t *cursor, struct channel_record *record)
{
	size_t left = channel->job.output_bytes - *cursor;
	struct header header;

	if (left < sizeof(header))
		return false;
	memcpy(&header, channel->job.output + *cursor, sizeof(header));
	if (header.size_bytes > left - sizeof(header))
		return false;
	*record = (struct channel_record){ header.kind,
					   channel->job.output + *cursor + sizeof(header),
					   header.size_bytes };
	*cursor += sizeof(header) + header.size_bytes;
	return true;
}

int channel_outcome(const struct channel *channel, const char *library, struct error *err)
{
	const struct isolate_job *job = &channel->job;
	struct channel_record doing = { .bytes = "start-up", .size_bytes = strlen("start-up") };
	struct channel_record record;
	struct channel_end end;
	int length;

	for (size_t cursor = 0; channel_next(channel, &cursor, &record);) {
		if (record.kind == CHANNEL_DOING)
			doing = record;
		if (record.kind == CHANNEL_END && record.size_bytes == sizeof(end)) {
			memcpy(&end, record.bytes, sizeof(end));
			if (end.rc < 0)
				*err = end.err;
			return end.rc;
		}
	}
	length = (int)doing.size_bytes;
	if (job->timed_out)
		return error_set(err, ETIMEDOUT,
				 "the OpenCL driver %s hung in %.*s: no answer for %g s", library,
				 length, doing.bytes, job->timeout_seconds);
	if (job->output_overflowed)
		return error_set(err, EOWNERDEAD, "the OpenCL driver %s gave over %lu MiB in %.*s",
				 library, OUTPUT_LIMIT_BYTES >> 20, length, doing.bytes);
	if (job->signal)
		return error_set(err, EOWNERDEAD, "the OpenCL driver %s crashed in %.*s: %s",
				 library, length, doing.bytes, strsignal(job->signal));
	return error_set(err, EOWNERDEAD,
			 "the OpenCL driver %s ended the process in %.*s, with status %d", library,
			 length, doing.bytes, job->exit_code);
}

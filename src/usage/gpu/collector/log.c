#include "usage/gpu/collector/log.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define BUFFER_BYTES (256 << 10)
#define LONGEST_TEXT_BYTES (40 << 10)
#define LONGEST_LINE_BYTES (LONGEST_TEXT_BYTES + 1024)
#define LONGEST_NUMBER 20

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static char folder[PATH_MAX / 2];
static char path[PATH_MAX]; /* empty until the first record */
static char buffer[BUFFER_BYTES];
static size_t used_bytes;
static uint64_t written_bytes;
static bool has_failed;

/* A child starts a log of its own. */
static void forget(void)
{
	lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
	path[0] = '\0';
	used_bytes = 0;
	written_bytes = 0;
}

/* Read at once, since the program may change its environment. */
__attribute__((constructor)) static void find_folder(void)
{
	snprintf(folder, sizeof(folder), "%s", getenv(CUDA_LOG_FOLDER) ?: "");
	pthread_atfork(NULL, NULL, forget);
}

const char *log_folder(void)
{
	return *folder ? folder : NULL;
}

uint64_t log_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * NANOSECONDS_PER_SECOND + (uint64_t)now.tv_nsec;
}

struct timespec log_deadline(uint64_t nanoseconds)
{
	struct timespec when;

	clock_gettime(CLOCK_REALTIME, &when);
	nanoseconds += (uint64_t)when.tv_nsec;
	return (struct timespec){ when.tv_sec + (time_t)(nanoseconds / NANOSECONDS_PER_SECOND),
				  (long)(nanoseconds % NANOSECONDS_PER_SECOND) };
}

void log_hold(void)
{
	pthread_mutex_lock(&lock);
}

void log_release(void)
{
	pthread_mutex_unlock(&lock);
}

/* Writing past the limit would end the program with SIGXFSZ. */
bool log_may_write(uint64_t file_bytes)
{
	struct rlimit limit;

	return getrlimit(RLIMIT_FSIZE, &limit) < 0 || file_bytes <= limit.rlim_cur;
}

/* The file is opened each time: a program may close descriptors that it doesn't know of, and ours
 * would then be one of its own files. After a failure the log stays cut short, which hwassay sees.
 */
void log_flush(void)
{
	int saved_errno = errno;

	log_hold();
	if (used_bytes && !has_failed) {
		int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);

		written_bytes += used_bytes;
		has_failed = fd < 0 || !log_may_write(written_bytes) ||
			     write(fd, buffer, used_bytes) != (ssize_t)used_bytes;
		if (fd >= 0)
			close(fd);
	}
	used_bytes = 0;
	log_release();
	errno = saved_errno;
}

static void put_number(uint64_t number)
{
	char digits[LONGEST_NUMBER];
	size_t count = 0;

	do
		digits[count++] = (char)('0' + number % 10);
	while (number /= 10);
	while (count)
		buffer[used_bytes++] = digits[--count];
}

static void put_text(const char *text)
{
	for (size_t i = 0; text[i] && i < LONGEST_TEXT_BYTES; i++)
		buffer[used_bytes++] = text[i] == '\n' ? ' ' : text[i];
}

static void begin_log(void)
{
	snprintf(path, sizeof(path), "%s/%d-%" PRIu64 CUDA_LOG_SUFFIX, folder, getpid(), log_now());
	LOG(process, program_invocation_short_name, .pid = (uint64_t)getpid());
}

void log_write(const char *record, const void *fields, size_t size_bytes, const char *text)
{
	if (!*folder)
		return;
	log_hold();
	if (!*path)
		begin_log();
	if (used_bytes > BUFFER_BYTES - LONGEST_LINE_BYTES)
		log_flush();
	put_text(record);
	for (size_t i = 0; i < size_bytes / sizeof(uint64_t); i++) {
		put_text("\t");
		put_number(((const uint64_t *)fields)[i]);
	}
	if (text) {
		put_text("\t");
		put_text(text);
	}
	buffer[used_bytes++] = '\n';
	log_release();
}

void log_problem(enum cuda_problem problem, const char *format, ...)
{
	char cause[512];
	va_list args;

	va_start(args, format);
	vsnprintf(cause, sizeof(cause), format, args);
	va_end(args);
	LOG(problem, cause, .problem = problem, .nanoseconds = log_now());
	log_flush();
}

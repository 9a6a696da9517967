/* Writes this process's log (usage/gpu/log_format.h). Every function may be called by any thread.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <time.h>

#include "usage/gpu/log_format.h"

#define NANOSECONDS_PER_SECOND 1000000000ULL
#define NANOSECONDS_PER_MILLISECOND 1000000ULL

/* LOG(range, name, .range = 1, .parent = 0). The text may be NULL. */
#define LOG(record, text, ...)                                         \
	log_write(#record, &(struct cuda_log_##record){ __VA_ARGS__ }, \
		  sizeof(struct cuda_log_##record), text)

void log_write(const char *record, const void *fields, size_t size_bytes, const char *text);

void log_problem(enum cuda_problem problem, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Keeps other threads' records out from between this one's. */
void log_hold(void);
void log_release(void);

void log_flush(void);

/* Whether this process may make a file that large. */
bool log_may_write(uint64_t file_bytes);

/* NULL outside a run of hwassay. */
const char *log_folder(void);

uint64_t log_now(void);

/* So long from now, on the clock that timed waits use. */
struct timespec log_deadline(uint64_t nanoseconds);

/* Where on the host a kernel is launched from. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* gettid(), which glibc has only from 2.30 on. */
pid_t origins_thread_id(void);

/* Logs this thread's call path for a sample of a variant's launches. `ordinal` counts from 1. */
void origins_sample(uint64_t variant, uint64_t ordinal);

/* Whether this thread is inside one of NVIDIA's libraries. */
bool origins_within_library(void);

/* Whether this thread only does what the main one waits for, as PyTorch's backward pass does. */
bool origins_thread_works_for_main(void);

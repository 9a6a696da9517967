/* The Python frames of a translated thread, for its samples. */
#pragma once

#include "usage/translate/core/regions.h"
#include "usage/translate/core/thread.h"

/* Of each executable region: it may be part of an interpreter. */
void python_frames_notice_region(const struct code_region *region);

/* As python_walk(), for the calling thread. */
size_t python_frames_walk(struct runtime_thread *thread, void *record, size_t capacity_bytes);

/* The last record was not delivered. */
void python_frames_forget(struct runtime_thread *thread);

/* Writes this image's ring of samples: see sample_ring.h. */
#pragma once

#include "usage/translate/core/regions.h"
#include "usage/translate/x86/recover.h"

/* Where the stack of the process's first thread ends. */
void sample_writer_begin(uint64_t stack_end);

/* Starts the ring of a forked image with the mappings that it has inherited. */
void sample_writer_after_fork(void);

/* Does nothing if the region holds no code, or the session takes no samples. */
void sample_writer_add_region(const struct code_region *region);

/* Completes the sample with the program's state and the top of its stack. */
void sample_writer_add_thread(struct runtime_thread *thread, struct sample_thread *sample,
			      const struct cpu_state *state);

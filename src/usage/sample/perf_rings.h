/* A buffer for perf's records on each CPU, as large as the limit on locked memory allows. */
#pragma once

#include "platform/host/perf_event.h"

struct perf_rings_cpu {
	int cpu;
	int fd; /* of an idle event on ourselves, so that the buffer outlives every family */
	struct perf_ring ring;
};

struct perf_rings {
	struct perf_rings_cpu *items;
	size_t count;
};

/* `rings` starts zeroed. These two return 0, -ENOMEM if locked memory has run out, or another
 * negative errno. */
int perf_rings_open(struct perf_rings *rings, bool holds_stacks);
int perf_rings_map(struct perf_ring *ring, int fd, size_t pages);
void perf_rings_close(struct perf_rings *rings);

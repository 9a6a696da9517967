/* The tests of `bench` on CPUs. Each adds its tables, charts and a summary to a document.
 * docs/bench.md describes them. */
#pragma once

#include "limits/cpu/kernels/stream.h"
#include "platform/host/topology.h"
#include "result/document.h"

/* Zero, NULL or all false leaves a choice to the test. */
struct study_request {
	const struct topology *topology;
	struct cpu_list cpus;
	const struct stream_kernel *kernel; /* required by kernel, sweep, scaling and numa */
	const struct stream_isa *isa;
	bool stores[STORES_COUNT];
	bool precisions[PRECISION_COUNT];
	unsigned widths;     /* of arithmetic: the bit `1 << width` for each */
	uint64_t size_bytes; /* over all arrays and threads; of a curve, its largest */
};

typedef int study_function(const struct study_request *request, struct document *document,
			   struct error *err);

study_function study_limits;  /* ceilings.h, for one thread and for all unless `cpus` is given */
study_function study_flops;   /* likewise, the arithmetic alone */
study_function study_kernel;  /* races the variants of `kernel` */
study_function study_stream;  /* copy, scale, add and triad under STREAM's rules */
study_function study_sweep;   /* bandwidth against working set */
study_function study_scaling; /* bandwidth against threads */
study_function study_numa;    /* from each node's CPUs to each node's memory */
study_function study_latency; /* against working set, and the caches that it reveals */
study_function study_clock;   /* clock_response.h */

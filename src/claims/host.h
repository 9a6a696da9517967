/* What the CPUs of this machine claim. */
#pragma once

#include "claims/host_clock.h"
#include "platform/host/topology.h"
#include "result/document.h"

/* The allowed cores of one design. A hybrid has several. */
struct host_cores {
	struct cpu_model model;
	struct host_clocks clocks;
	const struct topology_cpu *first;
	size_t core_count;
};

struct host_claims {
	struct topology topology;
	struct host_cores *kinds; /* the fastest first */
	size_t kind_count;
};

/* `settles_fma` times whether the cores have all of their design's 512-bit arithmetic. */
int host_load(struct host_claims *host, bool settles_fma, struct error *err);
void host_release(struct host_claims *host);

/* "cpu", or "cpu-2" for a hybrid's second kind of core. New text. */
char *host_kind_id(size_t kind);

/* Adds the tables `cpus`, `cpu_clocks`, `cpu_caches` and `numa_nodes`, and rows of `properties`. */
void host_describe(const struct host_claims *host, struct document *document);

/* Copies what host_describe() put into `saved`. Returns false if there is none. */
bool host_copy_description(const struct document *saved, struct document *document);

/* The CPUs that this process may use, and the caches and memory behind them: a snapshot. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "platform/host/cgroup.h"

#define TOPOLOGY_CACHE_LEVELS 3
#define TOPOLOGY_MOST_CPUS 8192 /* the kernel's largest NR_CPUS */

/* A data or unified cache. All zero where the level doesn't exist or isn't reported. */
struct topology_cache {
	uint64_t size_bytes;
	unsigned line_bytes;
	unsigned ways;	    /* 0 if unknown */
	unsigned shared_by; /* CPUs of the machine, allowed or not */
	unsigned instance;  /* equal for the CPUs that share it */
};

/* `core`, `socket`, `die` and `last_cache` number the whole machine's from 0. */
struct topology_cpu {
	unsigned id; /* the operating system's number */
	unsigned core;
	unsigned sibling; /* its place among the allowed CPUs of its core, from 0 */
	unsigned socket;
	unsigned die;
	unsigned last_cache;
	unsigned node;	   /* the operating system's number of the nearest NUMA node */
	unsigned slowness; /* 0 for the fastest kind of core, 1 for a hybrid's next, and so on */
	struct topology_cache caches[TOPOLOGY_CACHE_LEVELS]; /* L1 first */
};

struct topology_node {
	unsigned id; /* the operating system's number */
	uint64_t memory_bytes;
};

struct topology {
	struct topology_cpu *cpus; /* the allowed ones, at least one; siblings are adjacent */
	size_t cpu_count;
	size_t core_count; /* that have an allowed CPU; likewise the sockets */
	size_t socket_count;
	size_t machine_cpu_count;    /* online, allowed or not */
	struct topology_node *nodes; /* that this process may allocate from */
	size_t node_count;
	uint64_t memory_bytes;
	uint64_t available_bytes;    /* can be allocated now without swapping or passing a limit */
	const char *available_bound; /* what sets that: "under the control group's limit" */
	struct cgroup_limits limits;
};

/* Operating-system CPU numbers, in the order that threads take them. Release `ids` with free(). */
struct cpu_list {
	unsigned *ids;
	size_t count;
};

/* This machine, under the calling thread's affinity. Call it while no other thread runs: it changes
 * the environment for a moment. */
int topology_load(struct topology *topology, struct error *err);
void topology_release(struct topology *topology);

/* NULL if that CPU is not allowed. */
const struct topology_cpu *topology_cpu(const struct topology *topology, unsigned id);

/* The allowed CPUs, or fewer if a cgroup's CPU quota could not keep them all running. */
size_t topology_usable_threads(const struct topology *topology);

/* Where `threads` threads run best: a core each before any SMT sibling, fast cores first, and
 * taking the last-level caches in turn. More threads than CPUs wrap around. */
struct cpu_list topology_place(const struct topology *topology, size_t threads);

/* The distinct cores, and the total size of the distinct caches of `level` (from 1), behind `cpus`.
 */
size_t topology_cores_of(const struct topology *topology, const struct cpu_list *cpus);
uint64_t topology_cache_bytes(const struct topology *topology, const struct cpu_list *cpus,
			      unsigned level);

/* "0-3,8", in the list's order. The caller frees it. */
char *cpu_list_format(const struct cpu_list *cpus);

/* Confines the calling thread. Both return 0 or a negative errno. */
int cpu_list_bind(const struct cpu_list *cpus);
int topology_pin(unsigned id);

#include "platform/host/topology.h"

#include <assert.h>
#include <errno.h>
#include <hwloc.h>
#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "base/memory.h"
#include "base/text.h"
#include "platform/host/sysfs.h"

/* hwloc's plugins load OpenCL and X11 unasked, and only this variable keeps them out. It is put
 * back at once, because the user's program inherits the environment. */
static int init_without_plugins(hwloc_topology_t *machine)
{
	static const char variable[] = "HWLOC_PLUGINS_PATH";
	char *saved = text_copy(getenv(variable));
	int rc;

	setenv(variable, "/dev/null", 1);
	rc = hwloc_topology_init(machine);
	if (saved)
		setenv(variable, saved, 1);
	else
		unsetenv(variable);
	free(saved);
	return rc;
}

static int discover(hwloc_topology_t *machine, struct error *err)
{
	int rc;

	if (init_without_plugins(machine) < 0)
		return error_from_errno(err, "cannot start hwloc");
	hwloc_topology_set_flags(*machine, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
	if (hwloc_topology_load(*machine) == 0)
		return 0;
	rc = error_set(err, ENODEV, "cannot read the CPU topology: %s", strerror(errno));
	hwloc_topology_destroy(*machine);
	return rc;
}

static unsigned index_above(hwloc_topology_t machine, hwloc_obj_t pu, hwloc_obj_type_t type,
			    unsigned otherwise)
{
	hwloc_obj_t above = hwloc_get_ancestor_obj_by_type(machine, type, pu);

	return above ? above->logical_index : otherwise;
}

static unsigned nearest_node(hwloc_obj_t pu)
{
	hwloc_obj_t object = pu;

	while (object && !object->memory_arity)
		object = object->parent;
	while (object && object->type != HWLOC_OBJ_NUMANODE)
		object = object->memory_first_child;
	return object ? object->os_index : 0;
}

/* hwloc also tells kinds apart by a few MHz of turbo, so only a differing core type counts. */
static unsigned slowness(hwloc_topology_t machine, hwloc_obj_t pu)
{
	int kind = hwloc_cpukinds_get_by_cpuset(machine, pu->cpuset, 0);
	struct hwloc_info_s *infos;
	unsigned count;

	if (kind < 0 ||
	    hwloc_cpukinds_get_info(machine, (unsigned)kind, NULL, NULL, &count, &infos, 0) < 0)
		return 0;
	for (unsigned i = 0; i < count; i++)
		if (text_equal(infos[i].name, "CoreType"))
			return text_equal(infos[i].value, "IntelAtom");
	return 0;
}

static struct topology_cpu describe_cpu(hwloc_topology_t machine, hwloc_obj_t pu)
{
	struct topology_cpu cpu = {
		.id = pu->os_index,
		.core = index_above(machine, pu, HWLOC_OBJ_CORE, pu->logical_index),
		.socket = index_above(machine, pu, HWLOC_OBJ_PACKAGE, 0),
		.node = nearest_node(pu),
		.slowness = slowness(machine, pu),
	};

	cpu.die = index_above(machine, pu, HWLOC_OBJ_DIE, cpu.socket);
	cpu.last_cache = cpu.socket;
	for (hwloc_obj_t above = pu->parent; above; above = above->parent) {
		if (!hwloc_obj_type_is_dcache(above->type) ||
		    above->attr->cache.depth > TOPOLOGY_CACHE_LEVELS)
			continue;
		cpu.caches[above->attr->cache.depth - 1] = (struct topology_cache){
			.size_bytes = above->attr->cache.size,
			.line_bytes = above->attr->cache.linesize,
			.ways = above->attr->cache.associativity > 0 ?
					(unsigned)above->attr->cache.associativity :
					0,
			.shared_by = (unsigned)hwloc_bitmap_weight(above->cpuset),
			.instance = above->logical_index,
		};
		cpu.last_cache = above->logical_index;
	}
	return cpu;
}

static int snapshot(hwloc_topology_t machine, hwloc_const_bitmap_t allowed,
		    struct topology *topology, struct error *err)
{
	hwloc_obj_t object = NULL;

	while ((object = hwloc_get_next_obj_by_type(machine, HWLOC_OBJ_PU, object))) {
		struct topology_cpu *cpu;
		bool first = topology->cpu_count == 0;

		topology->machine_cpu_count++;
		if (!hwloc_bitmap_isset(allowed, object->os_index))
			continue;
		cpu = ARRAY_APPEND(topology->cpus, topology->cpu_count);
		*cpu = describe_cpu(machine, object);
		if (!first && cpu[-1].core == cpu->core)
			cpu->sibling = cpu[-1].sibling + 1;
		topology->core_count += cpu->sibling == 0;
		topology->socket_count += first || cpu[-1].socket != cpu->socket;
	}
	if (!topology->cpu_count)
		return error_set(err, ENODEV,
				 "hwloc finds none of the CPUs that this process may use");

	while ((object = hwloc_get_next_obj_by_type(machine, HWLOC_OBJ_NUMANODE, object))) {
		topology->memory_bytes += object->attr->numanode.local_memory;
		if (hwloc_bitmap_isset(hwloc_topology_get_allowed_nodeset(machine),
				       object->os_index))
			*ARRAY_APPEND(topology->nodes, topology->node_count) =
				(struct topology_node){ object->os_index,
							object->attr->numanode.local_memory };
	}
	topology->available_bytes = topology->memory_bytes;
	topology->available_bound = "without swapping";
	return 0;
}

static uint64_t read_kibibytes(const char *path, const char *field, uint64_t otherwise)
{
	const char *line;
	uint64_t bytes;
	char *text;

	if (sysfs_read(sysfs_root(), &text, "%s", path) < 0)
		return otherwise;
	line = strstr(text, field);
	bytes = line ? 1024 * strtoull(line + strlen(field), NULL, 10) : otherwise;
	free(text);
	return bytes;
}

/* What `ulimit -v` or `ulimit -d` leaves; `field` names its use in /proc/self/status. */
static uint64_t left_under(int resource, const char *field)
{
	struct rlimit limit;
	uint64_t used;

	if (getrlimit(resource, &limit) < 0 || limit.rlim_cur == RLIM_INFINITY)
		return UINT64_MAX;
	used = read_kibibytes("proc/self/status", field, 0);
	return used < limit.rlim_cur ? limit.rlim_cur - used : 0;
}

static void tighten_available(struct topology *topology, uint64_t bytes, const char *bound)
{
	if (bytes < topology->available_bytes) {
		topology->available_bytes = bytes;
		topology->available_bound = bound;
	}
}

static void read_memory_limits(struct topology *topology)
{
	topology->available_bytes =
		read_kibibytes("proc/meminfo", "MemAvailable:", topology->available_bytes);
	topology->limits = cgroup_read_limits(sysfs_root());
	if (topology->limits.memory_bytes)
		tighten_available(topology, topology->limits.memory_free_bytes,
				  "under the control group's limit");
	tighten_available(topology, left_under(RLIMIT_AS, "\nVmSize:"), "under ulimit -v");
	tighten_available(topology, left_under(RLIMIT_DATA, "\nVmData:"), "under ulimit -d");
}

int topology_load(struct topology *topology, struct error *err)
{
	hwloc_topology_t machine;
	hwloc_bitmap_t allowed;
	int rc;

	*topology = (struct topology){ 0 };
	rc = discover(&machine, err);
	if (rc < 0)
		return rc;
	allowed = memory_require(hwloc_bitmap_alloc());
	if (hwloc_get_cpubind(machine, allowed, HWLOC_CPUBIND_THREAD) < 0)
		hwloc_bitmap_fill(allowed);
	hwloc_bitmap_and(allowed, allowed, hwloc_topology_get_allowed_cpuset(machine));
	rc = snapshot(machine, allowed, topology, err);
	if (rc == 0)
		read_memory_limits(topology);
	hwloc_bitmap_free(allowed);
	hwloc_topology_destroy(machine);
	return rc;
}

void topology_release(struct topology *topology)
{
	free(topology->cpus);
	free(topology->nodes);
	*topology = (struct topology){ 0 };
}

const struct topology_cpu *topology_cpu(const struct topology *topology, unsigned id)
{
	for (size_t i = 0; i < topology->cpu_count; i++)
		if (topology->cpus[i].id == id)
			return &topology->cpus[i];
	return NULL;
}

size_t topology_usable_threads(const struct topology *topology)
{
	if (topology->limits.cpus > 0 && topology->limits.cpus < (double)topology->cpu_count)
		return (size_t)fmax(1, floor(topology->limits.cpus));
	return topology->cpu_count;
}

struct placement {
	const struct topology_cpu *cpu;
	size_t turn; /* among its equals behind one last-level cache */
};

static int by_preference(const void *left, const void *right)
{
	const struct placement *a = left, *b = right;

	if (a->cpu->sibling != b->cpu->sibling)
		return a->cpu->sibling < b->cpu->sibling ? -1 : 1;
	if (a->cpu->slowness != b->cpu->slowness)
		return a->cpu->slowness < b->cpu->slowness ? -1 : 1;
	if (a->turn != b->turn)
		return a->turn < b->turn ? -1 : 1;
	return (a->cpu > b->cpu) - (a->cpu < b->cpu);
}

struct cpu_list topology_place(const struct topology *topology, size_t threads)
{
	struct placement *order = memory_alloc(topology->cpu_count, sizeof(*order));
	struct cpu_list list = { memory_alloc(threads, sizeof(*list.ids)), threads };

	assert(topology->cpu_count);
	for (size_t i = 0; i < topology->cpu_count; i++) {
		const struct topology_cpu *cpu = &topology->cpus[i];

		order[i].cpu = cpu;
		for (const struct topology_cpu *other = topology->cpus; other < cpu; other++)
			order[i].turn += other->last_cache == cpu->last_cache &&
					 other->sibling == cpu->sibling &&
					 other->slowness == cpu->slowness;
	}
	qsort(order, topology->cpu_count, sizeof(*order), by_preference);
	for (size_t i = 0; i < threads; i++)
		list.ids[i] = order[i % topology->cpu_count].cpu->id;
	free(order);
	return list;
}

static bool is_listed(const struct cpu_list *cpus, unsigned id)
{
	for (size_t i = 0; i < cpus->count; i++)
		if (cpus->ids[i] == id)
			return true;
	return false;
}

/* This and the next rely on the CPUs that share a core or a cache being adjacent. */
size_t topology_cores_of(const struct topology *topology, const struct cpu_list *cpus)
{
	const struct topology_cpu *previous = NULL;
	size_t cores = 0;

	for (size_t i = 0; i < topology->cpu_count; i++) {
		const struct topology_cpu *cpu = &topology->cpus[i];

		if (!is_listed(cpus, cpu->id))
			continue;
		cores += !previous || previous->core != cpu->core;
		previous = cpu;
	}
	return cores;
}

uint64_t topology_cache_bytes(const struct topology *topology, const struct cpu_list *cpus,
			      unsigned level)
{
	const struct topology_cache *previous = NULL;
	uint64_t bytes = 0;

	for (size_t i = 0; i < topology->cpu_count; i++) {
		const struct topology_cache *cache = &topology->cpus[i].caches[level - 1];

		if (!cache->size_bytes || !is_listed(cpus, topology->cpus[i].id))
			continue;
		if (!previous || previous->instance != cache->instance)
			bytes += cache->size_bytes;
		previous = cache;
	}
	return bytes;
}

char *cpu_list_format(const struct cpu_list *cpus)
{
	char *text = text_copy("");

	for (size_t first = 0, last; first < cpus->count; first = last + 1) {
		for (last = first; last + 1 < cpus->count; last++)
			if (cpus->ids[last + 1] != cpus->ids[last] + 1)
				break;
		text_append(&text, "%s%u", first ? "," : "", cpus->ids[first]);
		if (last > first)
			text_append(&text, "-%u", cpus->ids[last]);
	}
	return text;
}

int cpu_list_bind(const struct cpu_list *cpus)
{
	/* No allocation, so that a forked child may call this. */
	cpu_set_t set[TOPOLOGY_MOST_CPUS / CPU_SETSIZE] = { 0 };

	for (size_t i = 0; i < cpus->count; i++)
		CPU_SET_S(cpus->ids[i], sizeof(set), set);
	return sched_setaffinity(0, sizeof(set), set) < 0 ? -errno : 0;
}

int topology_pin(unsigned id)
{
	return cpu_list_bind(&(struct cpu_list){ &id, 1 });
}

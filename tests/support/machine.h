/* The topology of a made-up machine, which hwloc takes from a file in place of the real one. */
#pragma once

#include <hwloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "platform/host/topology.h"

static inline bool machine_write_xml(const char *description, const char *allowed, const char *path)
{
	hwloc_bitmap_t cpus = hwloc_bitmap_alloc_full();
	hwloc_topology_t machine;
	bool is_written;

	hwloc_topology_init(&machine);
	hwloc_topology_set_flags(machine, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
	is_written = hwloc_topology_set_synthetic(machine, description) == 0 &&
		     hwloc_topology_load(machine) == 0 &&
		     (!allowed || hwloc_bitmap_list_sscanf(cpus, allowed) == 0) &&
		     hwloc_topology_allow(machine, cpus, NULL, HWLOC_ALLOW_FLAG_CUSTOM) == 0 &&
		     hwloc_topology_export_xml(machine, path, 0) == 0;
	hwloc_topology_destroy(machine);
	hwloc_bitmap_free(cpus);
	return is_written;
}

/* `description` is hwloc's: "pack:2 numa:1 l3:1(size=32MiB) core:4 pu:2". `allowed` is a list such
 * as "0-3,8", or NULL for every CPU. The real machine's control group is left out. */
static inline bool machine_load(const char *description, const char *allowed,
				struct topology *topology)
{
	int fd = memfd_create("machine", 0);
	struct error err;
	char path[32];
	bool is_loaded;

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	setenv("HWLOC_PLUGINS_PATH", "/dev/null", 1);
	setenv("HWLOC_XMLFILE", path, 1);
	is_loaded =
		machine_write_xml(description, allowed, path) && topology_load(topology, &err) == 0;
	unsetenv("HWLOC_XMLFILE");
	close(fd);
	topology->limits = (struct cgroup_limits){ 0 };
	return is_loaded;
}

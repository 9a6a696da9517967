#include "usage/sample/perf_rings.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "base/memory.h"
#include "usage/sample/perf_record.h"

/* Starting a process takes about 1 KiB of records, so this holds 0.1 s of doing nothing else. */
#define CPU_RING_PAGES 32

/* With stacks: a sixth of a second on each CPU, as far as the total and the limit on locked
 * memory allow. The program can leave the CPUs that we were given, but seldom does. */
#define STACK_RING_PAGES 1024
#define STACK_RINGS_LIMIT_PAGES 16384
#define FOREIGN_CPU_DIVISOR 8

void perf_rings_close(struct perf_rings *rings)
{
	for (size_t i = 0; i < rings->count; i++) {
		perf_ring_unmap(&rings->items[i].ring);
		close(rings->items[i].fd);
	}
	free(rings->items);
	*rings = (struct perf_rings){ 0 };
}

/* The sysctl and the limit on locked memory both show as -EPERM from mmap(). */
int perf_rings_map(struct perf_ring *ring, int fd, size_t pages)
{
	int rc = perf_ring_map(ring, fd, pages);

	return rc == -EPERM ? -ENOMEM : rc;
}

static int open_with_pages(struct perf_rings *rings, size_t pages, const cpu_set_t *ours)
{
	size_t foreign_pages = pages < FOREIGN_CPU_DIVISOR ? pages : pages / FOREIGN_CPU_DIVISOR;
	int possible = get_nprocs_conf();
	int rc = 0;

	for (int cpu = 0; cpu < possible && rc == 0; cpu++) {
		struct perf_event_attr attr = perf_record_attr(PERF_COUNT_SW_DUMMY);
		struct perf_rings_cpu opened = { .cpu = cpu,
						 .fd = perf_event_open(&attr, 0, cpu, -1) };

		if (opened.fd == -ENODEV) /* offline */
			continue;
		rc = opened.fd < 0 ? opened.fd :
				     perf_rings_map(&opened.ring, opened.fd,
						    CPU_ISSET(cpu, ours) ? pages : foreign_pages);
		if (opened.fd >= 0)
			*ARRAY_APPEND(rings->items, rings->count) = opened;
	}
	if (rc < 0)
		perf_rings_close(rings);
	return rc == 0 && !rings->count ? -ENODEV : rc;
}

int perf_rings_open(struct perf_rings *rings, bool holds_stacks)
{
	size_t pages = holds_stacks ? STACK_RING_PAGES : CPU_RING_PAGES;
	cpu_set_t ours;
	int rc = -ENOMEM;

	if (!holds_stacks || sched_getaffinity(0, sizeof(ours), &ours) < 0)
		memset(&ours, UINT8_MAX, sizeof(ours));
	while (pages > CPU_RING_PAGES && pages * CPU_COUNT(&ours) > STACK_RINGS_LIMIT_PAGES)
		pages /= 2;
	for (; pages && rc == -ENOMEM; pages /= 2)
		rc = open_with_pages(rings, pages, &ours);
	return rc;
}

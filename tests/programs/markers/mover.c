/* mover CPU COUNT... passes through one region on each of those CPUs in turn, on one thread, with
 * that many additions. "reset" forgets the passes so far, and after "fork" a child goes on. */
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "hwassay.h"

static void pass(struct hwassay_region *region, int cpu, long count)
{
	double sum = 0;
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	sched_setaffinity(0, sizeof(set), &set);
	hwassay_region_begin(region);
	for (long i = 0; i < count; i++) {
		sum += 1;
		__asm__ volatile("" : "+m"(sum));
	}
	hwassay_region_end(region);
}

int main(int argc, char **argv)
{
	struct hwassay_region *region;

	if (hwassay_region_get("work", NULL, &region) < 0)
		return 1;
	for (int i = 1; i < argc; i++) {
		if (strcmp(argv[i], "reset") == 0) {
			hwassay_region_reset(region);
		} else if (strcmp(argv[i], "fork") == 0) {
			if (fork() > 0)
				return wait(NULL) < 0;
		} else if (i + 1 < argc) {
			pass(region, atoi(argv[i]), (long)atof(argv[i + 1]));
			i++;
		}
	}
}

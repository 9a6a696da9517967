#include "platform/host/fault_cost.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"

#define PAGES 256 /* too few for a huge page */

double fault_cost_seconds(void)
{
	size_t page_bytes = getpagesize();
	volatile char *pages = mmap(NULL, PAGES * page_bytes, PROT_READ | PROT_WRITE,
				    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	double seconds = clock_seconds_of(CLOCK_THREAD_CPUTIME_ID);

	if (pages == MAP_FAILED)
		return 0;
	for (size_t i = 0; i < PAGES; i++)
		pages[i * page_bytes] = 1;
	seconds = clock_seconds_of(CLOCK_THREAD_CPUTIME_ID) - seconds;
	munmap((void *)pages, PAGES * page_bytes);
	return seconds / PAGES;
}

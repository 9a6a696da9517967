/* Programs whose time goes to known places. */
#include <signal.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "../translate/cases.h"

#define PAGE_BYTES 4096
#define FRESH_PAGES 30000

static double seconds_on(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static APART void spend(double seconds)
{
	double end = seconds_on(CLOCK_THREAD_CPUTIME_ID) + seconds;

	while (seconds_on(CLOCK_THREAD_CPUTIME_ID) < end)
		work(100000);
}

static void works_by_the_clock(void)
{
	spend(0.5);
}

/* Half of these branches are mispredicted, which takes nearly all of the time. */
static APART long sum_at_random(long count)
{
	unsigned long state = 1;
	long sum = 0;

	while (count--) {
		state = state * 6364136223846793005UL + 1442695040888963407UL;
		if (state >> 63)
			__asm__ volatile("add %1, %0" : "+r"(sum) : "r"(count) : "cc");
	}
	return sum;
}

static void mispredicts(void)
{
	sum_at_random(100000000);
	printf("%f\n", seconds_on(CLOCK_THREAD_CPUTIME_ID));
}

static APART void returns_at_once(void)
{
	__asm__ volatile("");
}

static void calls_all_the_time(void)
{
	for (long left = 200000000; left; left--)
		returns_at_once();
	printf("%f\n", seconds_on(CLOCK_THREAD_CPUTIME_ID));
}

static void ignore(int number)
{
	(void)number;
}

static APART void naps(void)
{
	usleep(200000);
}

static APART void awaits_an_alarm(void)
{
	signal(SIGALRM, ignore);
	ualarm(200000, 0);
	pause();
}

static void waits(void)
{
	naps();
	spend(0.1);
	awaits_an_alarm();
}

/* Each turn is much shorter than the sampler's period. */
static void works_between_naps(void)
{
	for (int i = 0; i < 500; i++) {
		spend(0.0003);
		usleep(1000);
	}
}

static APART void touches(volatile char *pages)
{
	for (size_t i = 0; i < FRESH_PAGES; i++)
		pages[i * PAGE_BYTES] = 1;
}

static void faults(void)
{
	size_t size_bytes = (size_t)FRESH_PAGES * PAGE_BYTES;
	char *pages =
		mmap(NULL, size_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise(pages, size_bytes, MADV_NOHUGEPAGE);
	for (int i = 0; i < 4; i++) {
		touches(pages);
		madvise(pages, size_bytes, MADV_DONTNEED);
	}
}

static void announces_itself(void)
{
	spend(0.1);
	puts("ready");
	fflush(stdout);
	sleep(60);
}

RUN_CASES(CASE(works_by_the_clock), CASE(mispredicts), CASE(calls_all_the_time), CASE(waits),
	  CASE(works_between_naps), CASE(faults), CASE(announces_itself))

/* Loops with one cause each, and programs that would notice being traced. Each runs for a given CPU
 * time, so a busy machine takes no samples from it. */
#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "../translate/cases.h"

#define SECONDS 0.15
#define PAGE 4096
#define COUNT (1 << 18)
#define FOR_A_WHILE for (double end = cpu_seconds() + SECONDS; cpu_seconds() < end;)

static uint32_t numbers[COUNT];
static double reals[COUNT];
static volatile uint64_t sink;

static double cpu_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void fill(void)
{
	for (size_t i = 0; i < COUNT; i++)
		numbers[i] = random();
}

static APART void multiplies(void)
{
	FOR_A_WHILE
	{
		uint64_t value = 3, count = 1 << 20;

		__asm__ volatile("1: imul %0, %0; xor %1, %0; dec %1; jnz 1b"
				 : "+r"(value), "+r"(count));
	}
}

static APART void sums_in_memory(void)
{
	FOR_A_WHILE
	{
		uint64_t count = 1 << 20;

		__asm__ volatile(
			"1: movsd %1, %%xmm0; addsd %2, %%xmm0; movsd %%xmm0, %1; dec %0; jnz 1b"
			: "+r"(count), "+m"(reals[0])
			: "m"(reals[9])
			: "xmm0");
	}
}

static APART void divides(void)
{
	FOR_A_WHILE
	{
		uint64_t count = 1 << 20;

		__asm__ volatile("1: movapd %1, %%xmm0; divsd %2, %%xmm0; dec %0; jnz 1b"
				 : "+r"(count)
				 : "x"(1.7), "x"(1.3)
				 : "xmm0");
	}
}

static APART void tosses(void)
{
	uint64_t state = 1;

	FOR_A_WHILE
	{
		for (size_t i = 0; i < COUNT; i++) {
			state = state * 6364136223846793005 + 1;
			__asm__ volatile("test %0, %0; js 1f; nop; 1:" : : "r"(state));
		}
	}
}

static APART void chases(void)
{
	enum { LINES = 2048, STRIDE = 16 };
	uint32_t at = 0;

	for (uint32_t i = 0; i < LINES; i++)
		numbers[i * STRIDE] = (i * 1229 + 617) % LINES * STRIDE;
	FOR_A_WHILE
	{
		for (size_t i = 0; i < COUNT; i++)
			at = numbers[at];
	}
	sink = at;
}

static APART void clashes(void)
{
	enum { WIDTH = PAGE / sizeof(*reals), ROWS = 128 };
	volatile double *table = reals;

	FOR_A_WHILE
	{
		for (size_t cell = 0; cell < 8 * WIDTH; cell++)
			for (size_t row = 0; row < ROWS; row++)
				table[row * WIDTH + cell % WIDTH] += 1;
	}
}

static uint64_t tallies[8] __attribute__((aligned(64)));

static APART void *tally(void *counter)
{
	FOR_A_WHILE
	{
		for (size_t i = 0; i < COUNT; i++)
			__sync_fetch_and_add((uint64_t *)counter, 1);
	}
	return NULL;
}

static void locks(void)
{
	tally(tallies);
}

static void *tally_on_next_cpu(void *counter)
{
	static int taken;
	int turn = __sync_fetch_and_add(&taken, 1), cpu = -1;
	cpu_set_t set;

	sched_getaffinity(getppid(), sizeof(set), &set);
	while (turn >= 0)
		turn -= CPU_ISSET(++cpu, &set);
	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	sched_setaffinity(0, sizeof(set), &set);
	return tally(counter);
}

static void shares_falsely(void)
{
	pthread_t other;

	pthread_create(&other, NULL, tally_on_next_cpu, &tallies[3]);
	tally_on_next_cpu(&tallies[1]);
	pthread_join(other, NULL);
}

/* Another process would see a store from the future as a count that goes backwards. */
static APART void counts_in_view(void)
{
	volatile uint64_t *count =
		mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	uint64_t own = 0;
	int status;

	if (!fork()) {
		for (uint64_t now; (now = *count) != UINT64_MAX; own = now, usleep(100))
			CHECK(now >= own);
		exit(0);
	}
	FOR_A_WHILE
	{
		for (size_t i = 0; i < COUNT; i++, own++)
			++*count;
	}
	CHECK(*count == own);
	*count = UINT64_MAX;
	CHECK(wait(&status) > 0 && status == 0);
}

static sigjmp_buf recovered;
static volatile uint64_t faults;

static void recover(int number)
{
	if (number == SIGCHLD)
		_exit(1);
	faults++;
	siglongjmp(recovered, 1);
}

/* Every trace runs into one of these faults before the program does. */
static APART void faults_ahead(void)
{
	static volatile uint64_t rounds, zero;
	siginfo_t info;

	fill();
	signal(SIGSEGV, recover);
	signal(SIGFPE, recover);
	signal(SIGCHLD, recover);
	FOR_A_WHILE
	{
		if (sigsetjmp(recovered, 1))
			continue;
		rounds++;
		for (size_t i = 0; i < COUNT / 8; i++)
			sink += numbers[i];
		sink = rounds % 2 ? *(volatile uint64_t *)(rounds % PAGE) : sink / zero;
	}
	CHECK(faults == rounds);
	CHECK(waitid(P_ALL, 0, &info, WEXITED | WNOHANG | __WALL) < 0 && errno == ECHILD);
}

static APART void works_and_prints(void)
{
	long calls = 0;

	FOR_A_WHILE
	{
		for (int i = 0; i < 100; i++, calls++)
			work(WORK_FLOPS);
		CHECK(write(STDOUT_FILENO, ".", 1) == 1);
	}
	printf(" %ld\n", calls);
}

RUN_CASES(CASE(multiplies), CASE(sums_in_memory), CASE(divides), CASE(tosses), CASE(chases),
	  CASE(clashes), CASE(locks), CASE(shares_falsely), CASE(counts_in_view),
	  CASE(faults_ahead), CASE(works_and_prints))

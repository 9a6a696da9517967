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

/* Nothing passes between its iterations but a pointer, and the news that there is another. */
static APART void searches(void)
{
	for (size_t i = 0; i < PAGE; i++)
		numbers[i] = 1;
	FOR_A_WHILE
	{
		for (int round = 0; round < 100; round++)
			for (volatile uint32_t *at = numbers; *at;)
				at++;
	}
}

#define SIDE 296

static APART void multiplies_matrices(void)
{
	static volatile double a[SIDE][SIDE], b[SIDE][SIDE], c[SIDE][SIDE];

	FOR_A_WHILE
	{
		for (size_t i = 0; i < SIDE; i++)
			for (size_t j = 0; j < SIDE; j++) {
				double sum = 0;

				for (size_t k = 0; k < SIDE; k++)
					sum += a[i][k] * b[k][j];
				c[i][j] = sum;
			}
	}
}

#define STREAMS 80
#define STREAM_WORDS (16 * PAGE + 8)

static APART void has_many_streams(void)
{
	static volatile uint64_t streams[STREAMS][STREAM_WORDS];

	/* In a guest, the first touch of these pages can take all the time. */
	explicit_bzero((void *)streams, sizeof(streams));
	FOR_A_WHILE
	{
		for (size_t i = 0; i < STREAM_WORDS; i++)
#pragma GCC unroll 80
			for (size_t j = 0; j < STREAMS; j++)
				streams[j][i] = i;
	}
}

/* 120 KiB of it. */
static APART void has_much_code(void)
{
	FOR_A_WHILE
	{
		for (int round = 0; round < 100; round++)
			__asm__ volatile(".rept 12288\nmovabs $0x123456789, %%rax\n.endr"
					 :
					 :
					 : "rax");
	}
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

static volatile int has_finished;

static void *wait_for_nobody(void *unused)
{
	for (; !has_finished; usleep(200))
		CHECK(waitpid(-1, NULL, __WALL | WNOHANG) == -1 && errno == ECHILD);
	return unused;
}

static void waits_for_all(void)
{
	pthread_t waiter;

	CHECK(pthread_create(&waiter, NULL, wait_for_nobody, NULL) == 0);
	multiplies();
	has_finished = 1;
	CHECK(pthread_join(waiter, NULL) == 0);
}

/* The kernel's own account, which no system call of the translator's can mend. */
static APART void has_idle_children(void)
{
	unsigned long faults, user_ticks, system_ticks;
	FILE *stat = fopen("/proc/self/stat", "r");

	FOR_A_WHILE
	{
		for (size_t i = 0; i < COUNT; i++)
			sink += numbers[i];
	}
	CHECK(fscanf(stat,
		     "%*d (%*[^)]) %*c %*d %*d %*d %*d %*d %*u %*u %lu %*u %*u %*u %*u %lu %lu",
		     &faults, &user_ticks, &system_ticks) == 3);
	CHECK(faults < 20 && user_ticks + system_ticks == 0);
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
	  CASE(faults_ahead), CASE(works_and_prints), CASE(waits_for_all), CASE(has_idle_children),
	  CASE(searches), CASE(multiplies_matrices), CASE(has_many_streams), CASE(has_much_code))

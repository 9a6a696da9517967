/* adds CPU COUNT... does that many additions on each of those CPUs, with a thread for each. A COUNT
 * of 0 stands for as much work on integers. */
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

enum { MOST_THREADS = 8, IDLE_TURNS = 100000000 };

static void *work(void *context)
{
	char **words = context;
	long count = atol(words[1]);
	double sum = 0;
	cpu_set_t cpu;

	CPU_ZERO(&cpu);
	CPU_SET(atoi(words[0]), &cpu);
	sched_setaffinity(0, sizeof(cpu), &cpu);
	for (long i = 0; i < count; i++)
		__asm__ volatile("addsd %0, %0" : "+x"(sum));
	for (long i = 0; !count && i < IDLE_TURNS; i++)
		__asm__ volatile("");
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t threads[MOST_THREADS];
	int count = 0;

	for (; count < MOST_THREADS && 2 * count + 2 < argc; count++)
		pthread_create(&threads[count], NULL, work, argv + 1 + 2 * count);
	while (count)
		pthread_join(threads[--count], NULL);
}

/* Starts a thread every 500 microseconds, each of which lives for half a second, until its input
 * ends. It says "ready" first. */
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

enum { STACK_BYTES = 65536, LIFE_MICROSECONDS = 500000, PAUSE_MICROSECONDS = 500 };

static void *live(void *unused)
{
	usleep(LIFE_MICROSECONDS);
	return unused;
}

int main(void)
{
	struct pollfd input = { STDIN_FILENO, POLLIN };
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	puts("ready");
	fflush(stdout);
	while (poll(&input, 1, 0) == 0) {
		pthread_create(&thread, &attributes, live, NULL);
		usleep(PAUSE_MICROSECONDS);
	}
	return 0;
}

/* signals [own-group]: prints a line when it is ready, and then the number of each SIGTERM or
 * SIGINT that it gets, until SIGUSR2. */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	sigset_t awaited;
	int number = 0;

	(void)argv;
	sigemptyset(&awaited);
	sigaddset(&awaited, SIGINT);
	sigaddset(&awaited, SIGTERM);
	sigaddset(&awaited, SIGUSR2);
	sigprocmask(SIG_BLOCK, &awaited, NULL);
	if (argc > 1)
		setpgid(0, 0);
	alarm(60);
	while (number != SIGUSR2) {
		printf("%d\n", number);
		fflush(stdout);
		sigwait(&awaited, &number);
	}
	return 0;
}

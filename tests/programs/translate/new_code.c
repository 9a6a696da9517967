/* Signals while the thread runs code for the first time, and so is mostly in the translator. */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#include "cases.h"

#define PIECES 60000
#define STACK_BYTES (1 << 18)
#define INTERVAL_NANOSECONDS 50000
#define QUEUED_AT_ONCE 3

/* addsd xmm0, xmm1; jmp to the next instruction */
static const unsigned char piece[] = { 0xf2, 0x0f, 0x58, 0xc1, 0xeb, 0x00 };

static char alternate[STACK_BYTES];
static struct sigaction action;
static atomic_int handled;
static atomic_int finished;
static pthread_t runner;
static int number;

static void run_new_code(void)
{
	size_t size_bytes = PIECES * sizeof(piece) + 1;
	unsigned char *code =
		mmap(NULL, size_bytes, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	for (size_t i = 0; i < PIECES; i++)
		memcpy(code + i * sizeof(piece), piece, sizeof(piece));
	code[size_bytes - 1] = 0xc3;
	mprotect(code, size_bytes, PROT_READ | PROT_EXEC);
	CHECK(((double (*)(double, double))code)(0, 1) == PIECES);
}

static void take_in_order(int signal_number, siginfo_t *info, void *context)
{
	const ucontext_t *interrupted = context;
	char here;

	CHECK(info->si_value.sival_int == handled && info->si_pid == getpid());
	CHECK(!sigismember(&interrupted->uc_sigmask, SIGHUP));
	CHECK((&here > alternate && &here < alternate + STACK_BYTES) ==
	      !!(action.sa_flags & SA_ONSTACK));
	sigaction(signal_number, &action, NULL);
	handled++;
}

/* None may be lost, so it waits for each before it sends more. */
static void *send(void *unused)
{
	for (int sent = 0; !finished;) {
		for (int i = 0; i < (number >= SIGRTMIN ? QUEUED_AT_ONCE : 1); i++)
			pthread_sigqueue(runner, number, (union sigval){ .sival_int = sent++ });
		while (handled < sent)
			nanosleep(&(struct timespec){ .tv_nsec = INTERVAL_NANOSECONDS }, NULL);
	}
	return unused;
}

static void run_under(int signal_number, int flags)
{
	pthread_t sender;
	sigset_t blocked;

	number = signal_number;
	runner = pthread_self();
	action =
		(struct sigaction){ .sa_sigaction = take_in_order, .sa_flags = SA_SIGINFO | flags };
	sigaltstack(&(stack_t){ .ss_sp = alternate, .ss_size = STACK_BYTES }, NULL);
	sigaction(number, &action, NULL);
	pthread_create(&sender, NULL, send, NULL);
	while (!handled)
		;
	run_new_code();
	finished = 1;
	pthread_join(sender, NULL);
	pthread_sigmask(SIG_BLOCK, NULL, &blocked);
	CHECK(!sigismember(&blocked, SIGHUP));
}

static void plain(void)
{
	run_under(SIGUSR1, 0);
}

static void once_on_another_stack(void)
{
	run_under(SIGUSR1, SA_RESETHAND | SA_ONSTACK);
}

static void queued(void)
{
	run_under(SIGRTMIN, 0);
}

static void work_on_the_alternate_stack(int signal_number)
{
	(void)signal_number;
	run_under(SIGUSR1, SA_ONSTACK);
}

static void inside_a_handler(void)
{
	sigaltstack(&(stack_t){ .ss_sp = alternate, .ss_size = STACK_BYTES }, NULL);
	sigaction(SIGUSR2,
		  &(struct sigaction){ .sa_handler = work_on_the_alternate_stack,
				       .sa_flags = SA_ONSTACK },
		  NULL);
	raise(SIGUSR2);
}

RUN_CASES(CASE(plain), CASE(once_on_another_stack), CASE(queued), CASE(inside_a_handler))

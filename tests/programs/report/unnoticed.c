/* Programs that a sampler's signal would break. Each case passes natively. */
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/shm.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#include "../translate/cases.h"

#define MILLISECOND 1000000L
#define PIPED_BYTES (1 << 20)
#define STACK_BYTES 65536
#define DISARMS_ITSELF ((int)(1U << 31))

static const struct timespec a_while = { .tv_nsec = 20 * MILLISECOND };
static const uint64_t every_signal = UINT64_MAX;

static char alternate[STACK_BYTES];
static volatile sig_atomic_t handled;

static void compute_for(long milliseconds)
{
	clock_t end = clock() + milliseconds * (CLOCKS_PER_SEC / 1000);

	while (clock() < end)
		work(100000);
}

static uint64_t blocked_signals(void)
{
	uint64_t mask;

	CHECK(syscall(SYS_rt_sigprocmask, SIG_BLOCK, NULL, &mask, sizeof(mask)) == 0);
	return mask;
}

static void block_everything(void)
{
	CHECK(syscall(SYS_rt_sigprocmask, SIG_SETMASK, &every_signal, NULL, sizeof(every_signal)) ==
	      0);
}

static void sleeps_in_every_way(void)
{
	struct epoll_event event;
	int epoll_fd = epoll_create1(0);
	sigset_t none;

	sigemptyset(&none);
	CHECK(nanosleep(&a_while, NULL) == 0);
	CHECK(poll(NULL, 0, 20) == 0);
	CHECK(ppoll(NULL, 0, &a_while, &none) == 0);
	CHECK(ppoll(NULL, 0, &a_while, NULL) == 0);
	CHECK(pselect(0, NULL, NULL, NULL, &a_while, &none) == 0);
	CHECK(epoll_wait(epoll_fd, &event, 1, 20) == 0);
	CHECK(epoll_pwait(epoll_fd, &event, 1, 20, &none) == 0);
	CHECK(syscall(SYS_ppoll, NULL, 0, &(struct timespec){ 0 }, 1, sizeof(uint64_t)) == -1 &&
	      errno == EFAULT);
}

static void waits_for_every_signal(void)
{
	struct pollfd reader = { .events = POLLIN };
	uint64_t pending;

	block_everything();
	reader.fd = (int)syscall(SYS_signalfd4, -1, &every_signal, sizeof(every_signal), 0);
	compute_for(10);
	CHECK(syscall(SYS_rt_sigpending, &pending, sizeof(pending)) == 0 && !pending);
	CHECK(poll(&reader, 1, 20) == 0);
	CHECK(syscall(SYS_rt_sigtimedwait, &every_signal, NULL, &a_while, sizeof(every_signal)) ==
		      -1 &&
	      errno == EAGAIN);
}

static void writes_to_a_slow_pipe(void)
{
	static char bytes[PIPED_BYTES];
	int ends[2];
	int status;

	CHECK(pipe(ends) == 0);
	if (fork() == 0) {
		close(ends[1]);
		while (read(ends[0], bytes, PIPED_BYTES / 16) > 0)
			usleep(300);
		_exit(0);
	}
	for (int i = 0; i < 20; i++)
		CHECK(write(ends[1], bytes, PIPED_BYTES) == PIPED_BYTES);
	close(ends[1]);
	CHECK(wait(&status) > 0 && status == 0);
}

static void *compare_masks(void *expected)
{
	compute_for(5);
	CHECK(blocked_signals() == *(uint64_t *)expected);
	return NULL;
}

static void is_all_blocked(void)
{
	CHECK((blocked_signals() | 1ULL << (SIGKILL - 1) | 1ULL << (SIGSTOP - 1)) == every_signal);
}

static void keeps_its_masks(void)
{
	uint64_t mask = blocked_signals();
	pthread_t thread;
	sigset_t all;

	compare_masks(&mask);
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	mask = blocked_signals();
	CHECK(mask >> (SIGSTKFLT - 1) & 1);
	CHECK(pthread_create(&thread, NULL, compare_masks, &mask) == 0 &&
	      pthread_join(thread, NULL) == 0);
	block_everything();
	execl(arguments[0], arguments[0], "is_all_blocked", NULL);
	CHECK(!"executed");
}

static void check_stack(int number, siginfo_t *info, void *context)
{
	const ucontext_t *interrupted = context;
	char *here = __builtin_frame_address(0);
	stack_t now;

	(void)number;
	compute_for(5);
	CHECK(sigaltstack(NULL, &now) == 0);
	CHECK(!sigismember(&interrupted->uc_sigmask, SIGSTKFLT));
	CHECK((here > alternate && here < alternate + STACK_BYTES) ==
	      !!interrupted->uc_stack.ss_size);
	CHECK(labs((char *)info - here) < STACK_BYTES);
	if (!interrupted->uc_stack.ss_size)
		CHECK(labs((char *)interrupted->uc_mcontext.gregs[REG_RSP] - here) < STACK_BYTES);
	handled = now.ss_flags;
}

static void keeps_its_signal_stack(void)
{
	struct sigaction action = { .sa_sigaction = check_stack,
				    .sa_flags = SA_SIGINFO | SA_ONSTACK };
	stack_t stack;

	sigaction(SIGUSR1, &action, NULL);
	CHECK(sigaltstack(NULL, &stack) == 0 && stack.ss_flags == SS_DISABLE && !stack.ss_sp);
	raise(SIGUSR1);
	CHECK(handled == SS_DISABLE);
	CHECK(sigaltstack(&(stack_t){ alternate, 0, 1 }, NULL) == -1 && errno == ENOMEM);
	CHECK(sigaltstack(&(stack_t){ alternate, 0, STACK_BYTES }, NULL) == 0);
	raise(SIGUSR1);
	CHECK(handled == SS_ONSTACK);
	CHECK(sigaltstack(&(stack_t){ alternate, DISARMS_ITSELF, STACK_BYTES }, NULL) == 0);
	raise(SIGUSR1);
	CHECK(handled == SS_DISABLE);
	if (fork() > 0)
		CHECK(wait((int *)&handled) > 0 && handled == 0);
	CHECK(sigaltstack(NULL, &stack) == 0 && stack.ss_sp == alternate);
}

static void work_hard(void)
{
	work(50000000);
}

static void runs_on_a_tiny_stack(void)
{
	char *pages = mmap(NULL, STACK_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char *top_page = pages + STACK_BYTES - getpagesize();
	ucontext_t home;
	ucontext_t away;

	CHECK(mprotect(top_page, getpagesize(), PROT_READ | PROT_WRITE) == 0);
	getcontext(&away);
	away.uc_stack = (stack_t){ .ss_sp = top_page, .ss_size = 512 };
	away.uc_link = &home;
	makecontext(&away, work_hard, 0);
	CHECK(swapcontext(&home, &away) == 0);
}

static void count_signal(int number)
{
	(void)number;
	handled++;
}

static void uses_every_signal(void)
{
	sigset_t one;

	for (int number = 1; number <= SIGRTMAX; number++) {
		if (signal(number, count_signal) == SIG_ERR)
			continue;
		handled = 0;
		sigemptyset(&one);
		sigaddset(&one, number);
		sigprocmask(SIG_BLOCK, &one, NULL);
		raise(number);
		compute_for(1);
		CHECK(handled == 0);
		sigprocmask(SIG_UNBLOCK, &one, NULL);
		CHECK(handled == 1);
	}
}

static void handles_every_signal(void)
{
	for (int number = 1; number <= SIGRTMAX; number++)
		signal(number, count_signal);
	compute_for(20);
	CHECK(handled == 0 && signal(SIGSTKFLT, SIG_DFL) == count_signal);
	compute_for(20);
}

static void has_no_children_and_no_timers(void)
{
	struct rusage usage;

	compute_for(400);
	CHECK(getrusage(RUSAGE_CHILDREN, &usage) == 0 && !usage.ru_maxrss && !usage.ru_minflt);
	CHECK(syscall(SYS_timer_delete, 0) == -1 && errno == EINVAL);
}

static void ignores_a_rare_signal(void)
{
	if (signal(SIGSTKFLT, SIG_IGN) == SIG_IGN)
		return;
	CHECK(!arguments[2]);
	execl(arguments[0], arguments[0], arguments[1], "again", NULL);
}

/* Translating new code is where a sample has to wait. */
static void has_no_quota_for_signals(void)
{
	char text[64];

	CHECK(setrlimit(RLIMIT_SIGPENDING, &(struct rlimit){ 0, 0 }) == 0);
	for (int i = 0; i < 10; i++) {
		time_t now = time(NULL);

		strftime(text, sizeof(text), "%c", localtime(&now));
		snprintf(text, sizeof(text), "%a %Lg %p", strtod("1e-310", NULL), 1.5L, text);
	}
}

static void forbids_the_time_stamp(void)
{
	CHECK(prctl(PR_SET_TSC, PR_TSC_SIGSEGV) == 0);
	work_hard();
	CHECK(write(STDOUT_FILENO, "", 0) == 0);
}

/* Run in an IPC namespace of its own, where these take the numbers of hwassay's segments. */
static void owns_the_first_segments(void)
{
	enum { SEGMENTS = 4, SEGMENT_BYTES = 1 << 20 };
	static const char zeroes[SEGMENT_BYTES];
	char *segments[SEGMENTS];

	for (int i = 0; i < SEGMENTS; i++)
		segments[i] = shmat(shmget(IPC_PRIVATE, SEGMENT_BYTES, 0600), NULL, 0);
	if (fork() == 0)
		execl(arguments[0], arguments[0], "has_no_children_and_no_timers", NULL);
	CHECK(wait((int *)&handled) > 0 && handled == 0);
	for (int i = 0; i < SEGMENTS; i++)
		CHECK(memcmp(segments[i], zeroes, SEGMENT_BYTES) == 0);
}

RUN_CASES(CASE(has_no_children_and_no_timers), CASE(ignores_a_rare_signal),
	  CASE(has_no_quota_for_signals), CASE(forbids_the_time_stamp),
	  CASE(owns_the_first_segments), CASE(sleeps_in_every_way), CASE(waits_for_every_signal),
	  CASE(writes_to_a_slow_pipe), CASE(keeps_its_masks), CASE(is_all_blocked),
	  CASE(keeps_its_signal_stack), CASE(runs_on_a_tiny_stack), CASE(uses_every_signal),
	  CASE(handles_every_signal))

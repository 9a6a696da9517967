#include "usage/translate/trace/keeper.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>

#include "usage/translate/kernel.h"

#define STACK_BYTES 8192
#define POLL_NS 200000
#define SHARING (CLONE_VM | CLONE_VFORK | CLONE_FILES | CLONE_FS | CLONE_UNTRACED)

struct job {
	int (*work)(void *);
	void *stack_top;
	void *context;
};

/* Each holds a process's ID, since a fork inherits these but not what they stand for. */
static long keeping, retired, usage_owner;
static struct rusage usage_so_far;

/* After unshare(CLONE_NEWPID) the next child is the new namespace's init, and must be the
 * program's. Until then this link leads nowhere. */
static bool would_become_init(void)
{
	struct stat status;

	return kernel(SYS_lstat, "/proc/thread-self/ns/pid_for_children", &status) == 0 &&
	       kernel(SYS_stat, "/proc/thread-self/ns/pid_for_children", &status) == -ENOENT;
}

/* With SIGCHLD ignored, the wait lasts until the child is gone, and then fails. To end before that
 * would hand the child to init, which may be the program. */
static int keep(void *context)
{
	const struct job *job = context;

	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_IGN }, NULL);
	if (clone(job->work, job->stack_top, SHARING | SIGCHLD, job->context) > 0)
		kernel(SYS_wait4, -1, NULL, 0, NULL);
	return 0;
}

struct rusage keeper_usage(void)
{
	return usage_owner == kernel(SYS_getpid) ? usage_so_far : (struct rusage){ 0 };
}

static void add_usage(const struct rusage *usage)
{
	struct rusage sum = keeper_usage();

	timeradd(&sum.ru_utime, &usage->ru_utime, &sum.ru_utime);
	timeradd(&sum.ru_stime, &usage->ru_stime, &sum.ru_stime);
	sum.ru_minflt += usage->ru_minflt;
	sum.ru_nvcsw += usage->ru_nvcsw;
	sum.ru_nivcsw += usage->ru_nivcsw;
	usage_so_far = sum;
	usage_owner = kernel(SYS_getpid);
}

void keeper_run(int (*work)(void *), void *stack_top, void *context)
{
	static uint8_t stack[STACK_BYTES] __attribute__((aligned(16)));
	struct job job = { work, stack_top, context };
	long self = kernel(SYS_getpid);
	struct rusage usage = { 0 };
	int pid = -1;

	__atomic_store_n(&keeping, self, __ATOMIC_SEQ_CST);
	if (__atomic_load_n(&retired, __ATOMIC_SEQ_CST) != self && !would_become_init())
		pid = clone(keep, stack + STACK_BYTES, SHARING, &job);
	if (pid > 0 && kernel(SYS_wait4, pid, NULL, __WCLONE, &usage) == pid)
		add_usage(&usage);
	__atomic_store_n(&keeping, 0, __ATOMIC_RELEASE);
}

void keeper_retire(void)
{
	long self = kernel(SYS_getpid);

	__atomic_store_n(&retired, self, __ATOMIC_SEQ_CST);
	while (__atomic_load_n(&keeping, __ATOMIC_SEQ_CST) == self)
		kernel(SYS_nanosleep, &(struct timespec){ .tv_nsec = POLL_NS }, NULL);
}

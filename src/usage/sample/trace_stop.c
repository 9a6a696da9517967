#include "usage/sample/trace_stop.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"
#include "platform/host/sysfs.h"
#include "platform/host/task.h"
#include "usage/sample/stack_copy.h"

#ifdef __x86_64__

/* The kernel's own codes for "restart the call", and for the same "unless a signal handler runs":
 * linux/errno.h. */
#define ERESTARTNOINTR 513
#define ERESTARTNOHAND 514
#define CODE_SEGMENT_64_BIT 0x33
#define LARGEST_READ_BYTES 0x7ffff000 /* read(2) */

/* Any stop makes these fail with EINTR before they have done anything, though no handler ran:
 * signal(7), "Interruption of system calls and library functions by stop signals". 441 is
 * epoll_pwait2, which older headers lack. */
static const long calls_that_a_stop_fails[] = {
	SYS_epoll_wait,	    SYS_epoll_pwait,  441,	    SYS_rt_sigtimedwait, SYS_semop,
	SYS_semtimedop,	    SYS_io_getevents, SYS_accept,   SYS_accept4,	 SYS_connect,
	SYS_recvfrom,	    SYS_recvmsg,      SYS_recvmmsg, SYS_sendto,		 SYS_sendmsg,
	SYS_sendmmsg,	    SYS_read,	      SYS_readv,    SYS_write,		 SYS_writev,
	SYS_io_uring_enter,
};

static bool was_failed(const struct user_regs_struct *registers)
{
	for (size_t i = 0; i < ARRAY_LENGTH(calls_that_a_stop_fails); i++)
		if ((long)registers->orig_rax == calls_that_a_stop_fails[i])
			return (long)registers->rax == -EINTR;
	return false;
}

/* The kernel's /dev/zero, /dev/random and /dev/urandom. */
static bool is_endless_device(pid_t tid, int fd)
{
	char *path = text_format("/proc/%d/fd/%d", tid, fd);
	struct stat status;
	bool found = stat(path, &status) == 0 && S_ISCHR(status.st_mode);

	free(path);
	return found && (status.st_rdev == makedev(1, 5) || status.st_rdev == makedev(1, 8) ||
			 status.st_rdev == makedev(1, 9));
}

/* A stop cuts these short, which dd and its like don't expect. Making them again loses nothing. */
static bool was_cut_short(pid_t tid, const struct user_regs_struct *registers)
{
	long done = (long)registers->rax;

	if (done <= 0 || done >= LARGEST_READ_BYTES)
		return false;
	if (registers->orig_rax == SYS_getrandom)
		return registers->rax < registers->rsi;
	return registers->orig_rax == SYS_read && registers->rax < registers->rdx &&
	       is_endless_device(tid, (int)registers->rdi);
}

static struct unwind_start *copy_stack(pid_t tid, const struct user_regs_struct *r)
{
	const struct unwind_start start = { .registers = { r->rax, r->rdx, r->rcx, r->rbx, r->rsi,
							   r->rdi, r->rbp, r->rsp, r->r8, r->r9,
							   r->r10, r->r11, r->r12, r->r13, r->r14,
							   r->r15, r->rip } };

	return stack_copy_read(tid, &start);
}

static void inspect(struct trace_stop *stop, bool copies_stack)
{
	struct user_regs_struct registers;

	if (ptrace(PTRACE_GETREGS, stop->tid, NULL, &registers) < 0)
		return;
	stop->address = registers.rip;
	stop->in_user_code = (long)registers.orig_rax < 0;
	if (stop->in_user_code && copies_stack)
		stop->stack = copy_stack(stop->tid, &registers);
	if (stop->in_user_code || registers.cs != CODE_SEGMENT_64_BIT)
		return;
	stop->repeats_work = was_cut_short(stop->tid, &registers);
	if (stop->repeats_work || was_failed(&registers)) {
		registers.rax = stop->repeats_work ? -ERESTARTNOINTR : -ERESTARTNOHAND;
		ptrace(PTRACE_SETREGS, stop->tid, NULL, &registers);
	}
}

int trace_stop_request(pid_t tid)
{
	if (ptrace(PTRACE_SEIZE, tid, NULL, NULL) < 0)
		return -errno;
	ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
	return 0;
}

#else

static void inspect(struct trace_stop *stop, bool copies_stack)
{
	(void)stop;
	(void)copies_stack;
}

int trace_stop_request(pid_t tid)
{
	(void)tid;
	return -ENOTSUP;
}

#endif

/* Without WSTOPPED, waitid() reports ptrace stops but not a child that job control has stopped.
 * It demands some flag, though, and a child that was continued is the one report that is ours to
 * drop. WNOWAIT leaves the kernel holding a signal that the thread stopped for, should we die. */
static bool find_stopped(siginfo_t *info)
{
	for (;;) {
		info->si_pid = 0;
		if (waitid(P_ALL, 0, info, WCONTINUED | WNOHANG | WNOWAIT | __WALL) < 0 ||
		    !info->si_pid)
			return false;
		if (info->si_code == CLD_TRAPPED)
			return true;
		if (waitid(P_PID, info->si_pid, info, WCONTINUED | WNOHANG | __WALL) == 0 &&
		    info->si_pid && info->si_code == CLD_TRAPPED)
			return true;
	}
}

bool trace_stop_collect(struct trace_stop *stop, bool copies_stack)
{
	siginfo_t info;
	long signal_number;

	if (!find_stopped(&info))
		return false;
	*stop = (struct trace_stop){ .tid = info.si_pid };
	inspect(stop, copies_stack);
	signal_number = info.si_status >> 8 == PTRACE_EVENT_STOP ? 0 : info.si_status;
	ptrace(PTRACE_DETACH, stop->tid, NULL, (void *)signal_number);
	return true;
}

bool trace_stop_ended(pid_t tid)
{
	siginfo_t info = { 0 };

	if (waitid(P_PID, tid, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) < 0)
		return true;
	if (!info.si_pid || info.si_code == CLD_TRAPPED)
		return false;
	waitid(P_PID, tid, &info, WEXITED | WNOHANG | __WALL);
	return true;
}

static bool is_traced(pid_t pid)
{
	char *status = NULL;
	bool traced = sysfs_read(sysfs_root(), &status, "proc/%d/status", pid) == 0 &&
		      !strstr(status, "\nTracerPid:\t0\n");

	free(status);
	return traced;
}

static int explain(pid_t pid, int rc, struct error *err)
{
	uint64_t scope = 0;
	uid_t owner = geteuid();

	task_read_owner(pid, &pid, &owner);
	sysfs_read_u64(sysfs_root(), &scope, "proc/sys/kernel/yama/ptrace_scope");
	if (rc != -EPERM && rc != -EACCES && rc != -ENOSYS)
		return error_set(err, EACCES, "ptrace failed on process %d: %s", pid,
				 strerror(-rc));
	if (is_traced(pid))
		return error_set(err, EACCES, "a debugger already traces process %d", pid);
	if (owner != geteuid())
		return error_set(
			err, EACCES,
			"process %d is another user's; run hwassay as that user, or as root "
			"with CAP_SYS_PTRACE",
			pid);
	if (scope)
		return error_set(
			err, EACCES,
			"kernel.yama.ptrace_scope is %d, which forbids tracing process %d; "
			"an administrator can run 'sysctl kernel.yama.ptrace_scope=0'",
			(int)scope, pid);
	return error_set(
		err, EACCES,
		"ptrace is denied for process %d: it is set-user-ID, or a seccomp filter or "
		"security module forbids it; in a container, add --cap-add=SYS_PTRACE",
		pid);
}

static void *seize(void *argument)
{
	long tid = (long)argument;

	return (void *)(ptrace(PTRACE_SEIZE, (pid_t)tid, NULL, NULL) < 0 ? -(long)errno : 0);
}

/* Only a stopped thread can be detached, and a stop would restart the timeout of a sleeping one.
 * But a tracer that ends lets go without a stop, so the tracer is a thread made for the purpose. */
static int try_seizing(pid_t tid)
{
	pthread_t tracer;
	void *result;
	int rc = pthread_create(&tracer, NULL, seize, (void *)(long)tid);

	if (rc)
		return -rc;
	pthread_join(tracer, &result);
	/* The join returns a moment before the thread lets go. */
	for (int i = 0; !result && i < 1000 && is_traced(tid); i++)
		usleep(100);
	return (int)(long)result;
}

int trace_stop_check(pid_t pid, struct error *err)
{
	struct task_ids threads = task_list_threads(pid);
	int rc = try_seizing(pid);

	/* The main thread may have ended before the others. */
	if (rc < 0 && threads.count > 1)
		rc = try_seizing(threads.ids[1]);
	free(threads.ids);
	return rc < 0 ? explain(pid, rc, err) : 0;
}

#include "usage/translate/linux/syscalls.h"

#include <asm/prctl.h>
#include <errno.h>
#include <linux/seccomp.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>

#include "base/memory.h"
#include "usage/translate/core/dispatch.h"
#include "usage/translate/core/runtime.h"
#include "usage/translate/linux/auxv.h"
#include "usage/translate/linux/disguise.h"
#include "usage/translate/linux/guest.h"
#include "usage/translate/linux/sampler.h"
#include "usage/translate/linux/shield.h"
#include "usage/translate/linux/signals.h"

#define ENABLE_SHADOW_STACK 0x5001 /* ARCH_SHSTK_ENABLE, from Linux 6.6 */
#define SET_USER_DISPATCH 59	   /* PR_SET_SYSCALL_USER_DISPATCH, from Linux 5.11 */
#define GET_AUXV 0x41555856	   /* PR_GET_AUXV, from Linux 6.4 */
#define QUERY_PERSONALITY 0xffffffffU

#define CALL_NUMBER_LIMIT 512

#define SECCOMP_OBSTACLE \
	"restricts its system calls (seccomp), which would stop the translator's too"

long syscalls_make(const struct system_call *call)
{
	return kernel(call->number, call->arguments[0], call->arguments[1], call->arguments[2],
		      call->arguments[3], call->arguments[4], call->arguments[5]);
}

long syscalls_give_up(struct runtime_thread *thread, const char *obstacle)
{
	dispatch_give_up(thread, thread->cpu.syscall_pc - SYSTEM_CALL_BYTES, obstacle);
	return SYSCALL_RESUMED;
}

/* The kernel would look for a restartable sequence at addresses that never run. libc copes. */
static long serve_rseq(struct runtime_thread *thread, const struct system_call *call)
{
	(void)thread;
	(void)call;
	return -ENOSYS;
}

static long serve_sigreturn(struct runtime_thread *thread, const struct system_call *call)
{
	(void)call;
	signals_return(thread);
	return SYSCALL_PASS;
}

static long serve_get_gs(const struct system_call *call)
{
	long rc = syscalls_make(call);

	if (rc == 0)
		*(uint64_t *)call->arguments[1] = 0;
	return rc;
}

static long serve_arch_prctl(struct runtime_thread *thread, const struct system_call *call)
{
	switch ((int)call->arguments[0]) {
	case ARCH_SET_GS:
		return syscalls_give_up(thread, "sets the GS segment, which the translator needs");
	case ARCH_GET_GS:
		return serve_get_gs(call);
	case ENABLE_SHADOW_STACK:
		return -EOPNOTSUPP; /* as on a processor without one */
	default:
		return SYSCALL_PASS;
	}
}

static long serve_prctl(struct runtime_thread *thread, const struct system_call *call)
{
	if ((int)call->arguments[0] == PR_SET_SECCOMP &&
	    (call->arguments[1] == SECCOMP_MODE_STRICT || call->arguments[2]))
		return syscalls_give_up(thread, SECCOMP_OBSTACLE);
	if ((int)call->arguments[0] == PR_SET_TSC && call->arguments[1] == PR_TSC_SIGSEGV &&
	    thread->task.sampler.is_on)
		sampler_give_up_thread(thread);
	if ((int)call->arguments[0] == GET_AUXV)
		return auxv_serve_get(call);
	if ((int)call->arguments[0] == SET_USER_DISPATCH && call->arguments[1])
		return syscalls_give_up(thread, "traps its own system calls");
	return SYSCALL_PASS;
}

/* Libraries probe for seccomp with calls that can only fail. */
static long serve_seccomp(struct runtime_thread *thread, const struct system_call *call)
{
	int operation = call->arguments[0];

	if ((operation == SECCOMP_SET_MODE_STRICT && !call->arguments[1] && !call->arguments[2]) ||
	    (operation == SECCOMP_SET_MODE_FILTER && call->arguments[2]))
		return syscalls_give_up(thread, SECCOMP_OBSTACLE);
	return SYSCALL_PASS;
}

static long serve_ptrace(struct runtime_thread *thread, const struct system_call *call)
{
	if (call->arguments[0] == PTRACE_TRACEME)
		return syscalls_give_up(thread, "asks to be traced by a debugger");
	return SYSCALL_PASS;
}

static long serve_personality(struct runtime_thread *thread, const struct system_call *call)
{
	unsigned wanted = call->arguments[0];

	if (wanted != QUERY_PERSONALITY && wanted & READ_IMPLIES_EXEC)
		return syscalls_give_up(thread, "makes all readable memory executable");
	return SYSCALL_PASS;
}

/* Locking all at once would fill the translator's mostly untouched mappings with memory. */
static long serve_mlockall(struct runtime_thread *thread, const struct system_call *call)
{
	int flags = call->arguments[0];

	(void)thread;
	return kernel(SYS_mlockall,
		      flags & (MCL_CURRENT | MCL_FUTURE) ? flags | MCL_ONFAULT : flags);
}

static long (*const servers[])(struct runtime_thread *, const struct system_call *) = {
	[SYS_arch_prctl] = serve_arch_prctl,
	[SYS_clone] = clone_serve,
	[SYS_clone3] = clone_serve,
	[SYS_execve] = exec_serve,
	[SYS_execveat] = exec_serve,
	[SYS_exit] = clone_serve_exit,
	[SYS_exit_group] = clone_serve_exit,
	[SYS_fork] = clone_serve,
	[SYS_getrlimit] = limits_serve,
	[SYS_mlockall] = serve_mlockall,
	[SYS_mmap] = mappings_serve,
	[SYS_mprotect] = mappings_serve,
	[SYS_mremap] = mappings_serve,
	[SYS_munmap] = mappings_serve,
	[SYS_personality] = serve_personality,
	[SYS_pkey_mprotect] = mappings_serve,
	[SYS_prctl] = serve_prctl,
	[SYS_prlimit64] = limits_serve,
	[SYS_ptrace] = serve_ptrace,
	[SYS_rseq] = serve_rseq,
	[SYS_rt_sigaction] = signals_set_action,
	[SYS_rt_sigreturn] = serve_sigreturn,
	[SYS_seccomp] = serve_seccomp,
	[SYS_setrlimit] = limits_serve,
	[SYS_shmat] = mappings_serve,
	[SYS_shmdt] = mappings_serve,
	[SYS_vfork] = clone_serve,
};

void syscalls_init(void)
{
	for (uint32_t number = 0; number < CALL_NUMBER_LIMIT; number++)
		gate_intercepted_syscalls[number] =
			(number < ARRAY_LENGTH(servers) && servers[number]) ||
			disguise_serves(number) ||
			(runtime.settings.sample_nanoseconds && shield_serves(number));
}

void syscalls_finish(struct runtime_thread *thread, long result)
{
	cpu_return_from_system_call(&thread->cpu, result);
	dispatch_resume_at(thread, thread->cpu.syscall_pc);
}

void syscalls_serve(struct runtime_thread *thread)
{
	struct system_call call = cpu_system_call(&thread->cpu);
	long result = SYSCALL_PASS;

	/* An exec that was left to the kernel has failed, or this thread would be gone. */
	if (thread->task.pending_notice) {
		thread->task.pending_notice->stands = false;
		signals_after_failed_exec(thread);
		sampler_begin_thread(thread);
	}
	thread->task.pending_notice = NULL;
	if (runtime.detached) {
		dispatch_resume_at(thread, thread->cpu.syscall_pc - SYSTEM_CALL_BYTES);
		return;
	}
	sampler_enter_call(thread);
	if (shield_serves(call.number))
		result = shield_serve(thread, &call);
	else if (disguise_serves(call.number))
		result = disguise_serve(thread, &call);
	else if (call.number < ARRAY_LENGTH(servers) && servers[call.number])
		result = servers[call.number](thread, &call);
	sampler_leave_call(thread);
	if (result == SYSCALL_PASS)
		thread->cpu.resume = thread->cpu.call_address;
	else if (result != SYSCALL_RESUMED)
		syscalls_finish(thread, result);
}

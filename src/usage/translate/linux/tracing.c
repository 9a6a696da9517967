#include "usage/translate/linux/tracing.h"

#include <sys/shm.h>
#include <sys/time.h>
#include <sys/times.h>
#include <sys/wait.h>

#include "usage/translate/core/runtime.h"
#include "usage/translate/linux/syscalls.h"
#include "usage/translate/trace/keeper.h"
#include "usage/translate/trace/trigger.h"

#define TICKS_PER_SECOND 100 /* USER_HZ */
#define MICROSECONDS_PER_TICK 10000

static struct trace_store *store;

/* In another IPC namespace the same number can name a segment of the program's. */
static bool store_is_in_reach(void)
{
	struct shmid_ds segment = { 0 };

	return kernel(SYS_shmctl, runtime.settings.trace_store_id, IPC_STAT, &segment) == 0 &&
	       segment.shm_segsz == sizeof(*store) && segment.shm_perm.mode & SHM_DEST;
}

void tracing_begin_process(void)
{
	long address;

	if (!runtime.settings.traces || !store_is_in_reach())
		return;
	address = kernel(SYS_shmat, runtime.settings.trace_store_id, NULL, 0);
	if (!kernel_failed(address))
		store = (struct trace_store *)address;
}

bool tracing_offer(const struct runtime_thread *thread, const struct blame *blame)
{
	const struct trace_thread offered = { .registers = blame->state.registers,
					      .flags = blame->state.flags,
					      .pc = blame->state.pc,
					      .fs_base = thread->cpu.fs_base,
					      .vectors = blame->state.vectors,
					      .identity = thread };

	return store && !runtime.detached && sample_place_is_code(blame->place) &&
	       trace_offer(store, &offered);
}

/* Every real child faults, so without more faults than the keepers' there has been none. */
static struct rusage usage_of_children(void)
{
	const struct rusage keepers = keeper_usage();
	struct rusage usage = { 0 };

	kernel(SYS_getrusage, RUSAGE_CHILDREN, &usage);
	if (usage.ru_minflt <= keepers.ru_minflt)
		return (struct rusage){ 0 };
	timersub(&usage.ru_utime, &keepers.ru_utime, &usage.ru_utime);
	timersub(&usage.ru_stime, &keepers.ru_stime, &usage.ru_stime);
	usage.ru_minflt -= keepers.ru_minflt;
	usage.ru_nvcsw -= keepers.ru_nvcsw;
	usage.ru_nivcsw -= keepers.ru_nivcsw;
	return usage;
}

static clock_t ticks_of(struct timeval time)
{
	return time.tv_sec * TICKS_PER_SECOND + time.tv_usec / MICROSECONDS_PER_TICK;
}

static long serve_usage(const struct system_call *call)
{
	long result = syscalls_make(call);
	struct tms *times = (struct tms *)call->arguments[0];
	struct rusage children;

	if (kernel_failed(result) || !keeper_usage().ru_nvcsw)
		return result;
	children = usage_of_children();
	if (call->number == SYS_times && times) {
		times->tms_cutime = ticks_of(children.ru_utime);
		times->tms_cstime = ticks_of(children.ru_stime);
	} else if (call->number == SYS_getrusage && (int)call->arguments[0] == RUSAGE_CHILDREN) {
		*(struct rusage *)call->arguments[1] = children;
	}
	return result;
}

/* A keeper is the child of the thread that it traces, which is not the one that waits. */
static bool could_find_keeper(const struct system_call *call)
{
	bool is_wait4 = call->number == SYS_wait4;
	unsigned options = call->arguments[is_wait4 ? 2 : 3];
	int which = (int)call->arguments[0];

	return options & (__WALL | __WCLONE) && !(options & __WNOTHREAD) &&
	       (is_wait4 ? which <= 0 : which == P_ALL || which == P_PGID);
}

bool tracing_serves(uint32_t number)
{
	return number == SYS_getrusage || number == SYS_times || number == SYS_wait4 ||
	       number == SYS_waitid;
}

long tracing_serve(const struct system_call *call)
{
	if (call->number == SYS_getrusage || call->number == SYS_times)
		return serve_usage(call);
	if (could_find_keeper(call))
		keeper_retire();
	return SYSCALL_PASS;
}

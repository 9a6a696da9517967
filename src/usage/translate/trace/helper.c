#include "usage/translate/trace/helper.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>

#include "base/memory.h"
#include "usage/translate/kernel.h"
#include "usage/translate/trace/keeper.h"
#include "usage/translate/trace/tracer.h"
#include "usage/translate/trace/watch.h"

#define STACK_BYTES (128U << 10)
#define MOST_CPUS 8192
#define PLAIN_INSTRUCTIONS 48 /* a trace of so little code says as much as two of more */
#define FEWEST_RUNS_TO_COVER 8
#define CLOSE_RANGE_CALL 436
#define CLOSE_RANGE_UNSHARING 2

struct helper {
	struct tracer tracer;
	struct trace_store *store;
	const struct trace_thread *thread;
	bool is_finishing;
	size_t size_bytes; /* of the trace, once it is whole */
	char maps[TRACE_MOST_MAPS_BYTES];
	uint8_t stack[STACK_BYTES] __attribute__((aligned(16)));
	uint8_t signal_stack[STACK_BYTES];
};

static struct helper *running; /* for the signal handler */

/* Tells the trigger which code needs no trace now. */
static void mark_covered(struct helper *helper)
{
	struct tracer *tracer = &helper->tracer;
	struct trace *trace = tracer->trace;
	unsigned worth = trace->instruction_count < PLAIN_INSTRUCTIONS ? 2 : 1;
	uint8_t seen[TRACE_STORE_PLACES / 8] = { 0 };

	for (size_t i = trace_first_modelled_step(trace->step_count); i < trace->step_count; i++) {
		unsigned number = trace_step_number(trace->steps[i]);
		size_t place;

		if (number == TRACE_FURTHER ||
		    ++tracer->operations[number].modelled_runs != FEWEST_RUNS_TO_COVER)
			continue;
		place = trace_place_of(tracer->operations[number].code.address);
		if (seen[place / 8] >> place % 8 & 1)
			continue;
		seen[place / 8] |= 1U << place % 8;
		helper->store->places[place].traces += worth;
		trace->prior_samples += helper->store->places[place].samples;
	}
}

static uint64_t own_cpu_ns(void)
{
	struct timespec used = { 0 };

	kernel(SYS_clock_gettime, CLOCK_THREAD_CPUTIME_ID, &used);
	return (uint64_t)used.tv_sec * 1000000000 + (uint64_t)used.tv_nsec;
}

static void __attribute__((noreturn)) finish(struct helper *helper)
{
	struct tracer *tracer = &helper->tracer;
	struct trace *trace = tracer->trace;
	struct trace_instruction *instructions = (void *)(trace->steps + trace->step_count);
	struct trace_line *lines = (void *)(instructions + trace->instruction_count);

	if (!helper->is_finishing && trace->step_count >= TRACE_FEWEST_STEPS) {
		helper->is_finishing = true;
		watch_lines(&tracer->shadow, trace);
		for (size_t i = 0; i < trace->instruction_count; i++)
			instructions[i] = tracer->operations[i].code;
		trace->line_count = shadow_save_lines(&tracer->shadow, lines);
		memcpy(lines + trace->line_count, helper->maps, trace->maps_bytes);
		mark_covered(helper);
		helper->size_bytes = trace_size_bytes(trace->step_count, trace->instruction_count,
						      trace->line_count, trace->maps_bytes);
	}
	helper->store->cpu_ns += own_cpu_ns();
	for (;;)
		kernel(SYS_exit, 0);
}

static void on_fault(int number)
{
	(void)number;
	running->tracer.trace->is_cut_short = true;
	finish(running);
}

static void take_over_signals(struct helper *helper)
{
	static const int faults[] = { SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS };
	stack_t stack = { .ss_sp = helper->signal_stack, .ss_size = STACK_BYTES };
	struct sigaction action = { .sa_handler = on_fault, .sa_flags = SA_ONSTACK | SA_NODEFER };
	struct itimerval limit = { .it_value.tv_sec = HELPER_LIMIT_SECONDS };
	uint64_t unblocked = UINT64_C(1) << (SIGALRM - 1);

	kernel(SYS_sigaltstack, &stack, NULL);
	for (size_t i = 0; i < ARRAY_LENGTH(faults); i++) {
		sigaction(faults[i], &action, NULL);
		unblocked |= UINT64_C(1) << (faults[i] - 1);
	}
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = SIG_DFL }, NULL);
	kernel(SYS_rt_sigprocmask, SIG_UNBLOCK, &unblocked, NULL, sizeof(unblocked));
	kernel(SYS_setitimer, ITIMER_REAL, &limit, NULL);
}

/* The thread's own core has the caches that the trace is to find out about. */
static void move_to(unsigned cpu)
{
	uint64_t mask[MOST_CPUS / 64] = { 0 };

	mask[cpu % MOST_CPUS / 64] = UINT64_C(1) << cpu % 64;
	kernel(SYS_sched_setaffinity, 0, sizeof(mask), mask);
}

/* 0 unless it is whole, since it tells where the devices are. */
static size_t read_maps(char *text)
{
	int fd = kernel(SYS_open, "/proc/self/maps", O_RDONLY);
	size_t size = 0;
	long got;

	while ((got = kernel(SYS_read, fd, text + size, TRACE_MOST_MAPS_BYTES - 1 - size)) > 0)
		size += got;
	return got == 0 && size < TRACE_MOST_MAPS_BYTES - 1 ? size : 0;
}

static int run(void *context)
{
	struct helper *helper = context;
	struct trace *trace = helper->tracer.trace;

	take_over_signals(helper);
	move_to(trace->cpu);
	/* From here on its descriptors are its own, and none is the program's. */
	if (kernel(CLOSE_RANGE_CALL, 0, ~0U, CLOSE_RANGE_UNSHARING) < 0 &&
	    kernel(SYS_unshare, CLONE_FILES) < 0)
		return 0;
	trace->maps_bytes = read_maps(helper->maps);
	shadow_begin(&helper->tracer.shadow, helper->maps);
	if (trace->maps_bytes)
		tracer_run(&helper->tracer, helper->thread);
	finish(helper);
}

void helper_trace(struct trace_store *store, const struct trace_thread *thread,
		  unsigned busy_threads)
{
	size_t most_bytes = page_ceiling(trace_size_bytes(TRACE_MOST_STEPS, TRACE_MOST_INSTRUCTIONS,
							  TRACE_MOST_LINES, TRACE_MOST_MAPS_BYTES));
	size_t offset = page_ceiling(store->used_bytes);
	size_t index = store->trace_count;
	struct helper *helper;
	struct trace *trace;

	if (offset > TRACE_STORE_BYTES - most_bytes ||
	    offset + most_bytes + store->withheld_bytes > TRACE_STORE_BYTES ||
	    index >= TRACE_STORE_TRACES)
		return;
	helper = kernel_pages(sizeof(*helper));
	if (!helper)
		return;
	trace = (struct trace *)(store->bytes + offset);
	*trace = (struct trace){ .pid = kernel(SYS_getpid), .busy_threads = busy_threads };
	kernel(SYS_getcpu, &trace->cpu, NULL, NULL);
	helper->store = store;
	helper->thread = thread;
	helper->tracer.trace = trace;
	running = helper;
	keeper_run(run, helper->stack + STACK_BYTES, helper);
	if (helper->size_bytes) {
		store->entries[index] = (struct trace_entry){ offset, helper->size_bytes };
		store->used_bytes = offset + helper->size_bytes;
		__atomic_store_n(&store->trace_count, index + 1, __ATOMIC_RELEASE);
	} else {
		/* The next try from here would end as soon. */
		store->places[trace_place_of(thread->pc)].traces++;
	}
	/* The pages stay in the store, but no longer count as the program's. */
	kernel(SYS_madvise, trace, most_bytes, MADV_DONTNEED);
	kernel(SYS_munmap, helper, sizeof(*helper));
}

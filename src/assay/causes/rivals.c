#include "assay/causes/rivals.h"

#include <sched.h>
#include <signal.h>
#include <sys/param.h>

#include "base/clock.h"

/* Watching can't tell changes apart that are closer than this. Such a line is taken to be written
 * as often as the traced thread uses it. */
#define RESOLVED_CYCLES 4000
#define ANSWER_SECONDS 50e-6
#define START_SECONDS 5e-3
#define MOST_REST_CYCLES 50000

struct rivals_use rivals_use_of(const struct study *study, const struct trace_shared_line *line)
{
	struct rivals_use use = { 0 };

	for (size_t i = study->start; i < study->end; i++) {
		const struct study_instruction *instruction =
			&study->instructions[study_step_at(study, i)->number];
		uint64_t address = study_address_at(study, i);

		if ((address & -TRACE_LINE_BYTES) != line->address)
			continue;
		use.bytes |= study_bytes_of(address, instruction->size_bytes);
		use.count++;
		use.is_locked |= instruction->is_locked;
		if (!use.instruction || (instruction->stores && !use.instruction->stores))
			use.instruction = instruction;
	}
	return use;
}

/* Each write leaves the byte as it was. */
static void *write_on(void *context)
{
	struct rival *rival = context;

	for (;;) {
		if (!__atomic_load_n(&rival->all->is_writing, __ATOMIC_RELAXED)) {
			__builtin_ia32_pause();
			continue;
		}
		if (rival->is_locked)
			__asm__ volatile("lock addb $0, %0" : "+m"(*rival->byte) : : "cc");
		else
			*rival->byte = *rival->byte;
		for (uint64_t rest = rival->rest_cycles; rest; rest--)
			__asm__ volatile("");
		__atomic_store_n(&rival->writes, rival->writes + 1, __ATOMIC_RELAXED);
	}
	return NULL;
}

static struct rival rival_for(const struct stage *stage, const struct trace_shared_line *line,
			      double cycles)
{
	const struct machine *machine = stage->study->machine;
	struct rivals_use use = rivals_use_of(stage->study, line);
	double watched =
		(double)line->watched_ticks / core_clock_ticks_per_second() * machine->hertz;
	double seen = watched / MAX(line->changes, 1);
	double period = seen < RESOLVED_CYCLES ? cycles / (double)MAX(use.count, 1) : seen;
	bool is_locked = use.is_locked || !~use.bytes;
	double own = is_locked ? machine->locked_cycles : machine->forward_cycles[FORWARD_INTEGER];

	return (struct rival){
		.byte = (uint8_t *)stage_address(stage, line->address) +
			(~use.bytes ? __builtin_ctzll(~use.bytes) : 0),
		.is_locked = is_locked,
		.rest_cycles = (uint64_t)MIN(MAX(period - own, 0), MOST_REST_CYCLES),
	};
}

/* As many as there are words in the lines that only others change; or all the busy threads. */
static size_t count_writers(const struct study *study)
{
	const struct trace *trace = study->trace;
	size_t most = MAX(trace->busy_threads, 2) - 1, count = 0;

	for (size_t i = 0; i < trace->shared_count; i++) {
		if (rivals_use_of(study, &trace->shared[i]).bytes & trace->shared[i].changed_bytes)
			return most;
		for (uint64_t bytes = trace->shared[i].changed_bytes; bytes;
		     bytes >>= sizeof(uint32_t))
			count += !!(bytes & 0xf);
	}
	return MIN(count, most);
}

static bool start_on(struct rival *rival, unsigned cpu)
{
	pthread_attr_t attributes;
	sigset_t all, before;
	cpu_set_t set;
	int rc;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	sigfillset(&all);
	pthread_attr_init(&attributes);
	pthread_attr_setaffinity_np(&attributes, sizeof(set), &set);
	pthread_sigmask(SIG_SETMASK, &all, &before); /* for the new thread to inherit */
	rc = pthread_create(&rival->thread, &attributes, write_on, rival);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	pthread_attr_destroy(&attributes);
	return rc == 0;
}

bool rivals_start(struct rivals *rivals, const struct stage *stage, double cycles)
{
	const struct trace *trace = stage->study->trace;
	const struct cpu_list *cpus = &stage->study->machine->cpus;
	size_t wanted = MIN(count_writers(stage->study), RIVALS_MOST);
	unsigned own_cpu = sched_getcpu();

	*rivals = (struct rivals){ 0 };
	topology_pin(own_cpu);
	/* From the end of the list, since the own CPU's sibling is beside it near the start. */
	for (size_t i = cpus->count; i-- > 0 && rivals->count < wanted;) {
		struct rival *rival = &rivals->each[rivals->count];

		*rival = rival_for(stage, &trace->shared[rivals->count % trace->shared_count],
				   cycles);
		rival->all = rivals;
		rivals->count += cpus->ids[i] != own_cpu && start_on(rival, cpus->ids[i]);
	}
	return rivals->count;
}

static bool all_write_within(const struct rivals *rivals, double seconds)
{
	for (size_t i = 0; i < rivals->count; i++) {
		const uint64_t *writes = &rivals->each[i].writes;
		uint64_t before = __atomic_load_n(writes, __ATOMIC_RELAXED);
		double deadline = clock_seconds() + seconds;

		while (__atomic_load_n(writes, __ATOMIC_RELAXED) == before)
			if (clock_seconds() > deadline)
				return false;
	}
	return true;
}

bool rivals_set_writing(struct rivals *rivals, bool is_writing)
{
	__atomic_store_n(&rivals->is_writing, is_writing, __ATOMIC_RELAXED);
	return !is_writing || all_write_within(rivals, START_SECONDS);
}

bool rivals_are_running(const struct rivals *rivals)
{
	return all_write_within(rivals, ANSWER_SECONDS);
}

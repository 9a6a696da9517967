#include "usage/translate/linux/sampler.h"

#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <time.h>

#include "usage/translate/core/bursts.h"
#include "usage/translate/core/dispatch.h"
#include "usage/translate/core/runtime.h"
#include "usage/translate/core/sample_writer.h"
#include "usage/translate/linux/shield.h"
#include "usage/translate/linux/signal_stack.h"
#include "usage/translate/linux/signals.h"
#include "usage/translate/linux/tracing.h"
#include "usage/translate/x86/blame.h"

#define NANOSECONDS 1000000000ULL

/* A call that took less held no timer interrupt, which then fell in the shield around it. */
#define SHORTEST_INTERRUPT_NANOSECONDS 400

/* What the timers carry, to tell their signals from any other of that number. */
static const char timer_mark;

static bool is_stopped;

static uint64_t nanoseconds_of(struct timespec time)
{
	return time.tv_sec * NANOSECONDS + time.tv_nsec;
}

static struct timespec timespec_of(uint64_t nanoseconds)
{
	return (struct timespec){ nanoseconds / NANOSECONDS, nanoseconds % NANOSECONDS };
}

static uint64_t wall_time(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return nanoseconds_of(now);
}

static struct task_usage read_usage(uint64_t now)
{
	struct timespec cpu = { 0 };
	struct rusage usage = { 0 };

	kernel(SYS_clock_gettime, CLOCK_THREAD_CPUTIME_ID, &cpu);
	kernel(SYS_getrusage, RUSAGE_THREAD, &usage);
	return (struct task_usage){ .wall = now,
				    .cpu = nanoseconds_of(cpu),
				    .ticks = __builtin_ia32_rdtsc(),
				    .sleeps = usage.ru_nvcsw,
				    .faults = usage.ru_minflt + usage.ru_majflt };
}

static void set_timer(const struct task_sampler *sampler)
{
	const struct itimerspec grid = { timespec_of(runtime.settings.sample_nanoseconds),
					 timespec_of(sampler->due) };

	kernel(SYS_timer_settime, sampler->timer, TIMER_ABSTIME, &grid, NULL);
}

/* A thread can forbid itself and its descendants the counter that every clock here reads. */
static bool may_read_time(void)
{
	int mode = PR_TSC_ENABLE;

	kernel(SYS_prctl, PR_GET_TSC, &mode);
	return mode == PR_TSC_ENABLE;
}

static bool start_timer(struct task_sampler *sampler)
{
	uint64_t period = runtime.settings.sample_nanoseconds;
	struct sigevent event = { .sigev_value.sival_ptr = (void *)&timer_mark,
				  .sigev_signo = SAMPLER_SIGNAL,
				  .sigev_notify = SIGEV_THREAD_ID,
				  ._sigev_un._tid = sampler->tid };

	if (kernel(SYS_timer_create, CLOCK_MONOTONIC, &event, &sampler->timer) < 0)
		return false;
	sampler->usage = read_usage(wall_time());
	sampler->due = (sampler->usage.wall / period + 1) * period;
	set_timer(sampler);
	return true;
}

bool sampler_owns(int number)
{
	return number == SAMPLER_SIGNAL && runtime.settings.sample_nanoseconds && !is_stopped;
}

static void note_gap(void)
{
	__atomic_add_fetch(&runtime.image->samples.unsampled_threads, 1, __ATOMIC_RELAXED);
}

void sampler_begin_thread(struct runtime_thread *thread)
{
	struct task_sampler *sampler = &thread->task.sampler;

	signal_stack_end(thread);
	if (!sampler_owns(SAMPLER_SIGNAL))
		return;
	bursts_follow(thread);
	/* The child of a vfork only prepares an exec, and its parent's wait covers that. */
	if (thread->task.released_by_parent)
		return;
	sampler->tid = kernel(SYS_gettid);
	if (!may_read_time() || !signal_stack_begin(thread) || !start_timer(sampler)) {
		signal_stack_end(thread);
		note_gap();
		return;
	}
	sampler->is_on = sampler->has_timer = true;
	shield_begin(thread);
}

static void delete_timer(struct task_sampler *sampler)
{
	if (__atomic_exchange_n(&sampler->has_timer, false, __ATOMIC_ACQ_REL))
		kernel(SYS_timer_delete, sampler->timer);
}

void sampler_end_thread(struct runtime_thread *thread)
{
	const uint64_t own_signal = SAMPLER_SIGNAL_BIT;

	if (!thread->task.sampler.is_on)
		return;
	delete_timer(&thread->task.sampler);
	kernel(SYS_rt_sigtimedwait, &own_signal, NULL, &(struct timespec){ 0 }, sizeof(own_signal));
	shield_end(thread);
	signal_stack_end(thread);
	thread->task.sampler.is_on = false;
}

void sampler_give_up_thread(struct runtime_thread *thread)
{
	sampler_end_thread(thread);
	note_gap();
}

void sampler_stop_process(void)
{
	is_stopped = true;
	for (struct runtime_thread *thread = thread_list; thread; thread = thread->next)
		delete_timer(&thread->task.sampler);
}

bool sampler_sent(const struct signal_frame *frame)
{
	return frame->info.si_signo == SAMPLER_SIGNAL && frame->info.si_code == SI_TIMER &&
	       frame->info.si_value.sival_ptr == &timer_mark;
}

void sampler_fire_again(const struct runtime_thread *thread)
{
	if (thread->task.sampler.has_timer)
		set_timer(&thread->task.sampler);
}

bool sampler_has_timer(int id)
{
	for (const struct runtime_thread *thread = thread_list; thread; thread = thread->next)
		if (thread->task.sampler.has_timer && thread->task.sampler.timer == id)
			return true;
	return false;
}

static uint64_t call_nanoseconds(const struct runtime_thread *thread, const struct task_usage *now)
{
	const struct task_usage *before = &thread->task.sampler.usage;
	double per_tick = (double)(now->wall - before->wall) / (double)(now->ticks - before->ticks);

	return (uint64_t)((double)(thread->cpu.call_end_ticks - thread->cpu.call_start_ticks) *
			  per_tick);
}

static void describe_stretch(const struct runtime_thread *thread, const struct task_usage *now,
			     struct sample_thread *sample)
{
	const struct task_sampler *sampler = &thread->task.sampler;
	uint64_t wall = now->wall - sampler->usage.wall;
	uint64_t cpu = now->cpu - sampler->usage.cpu;

	sample->time = now->wall;
	sample->stay = now->wall - sampler->due;
	sample->periods = sample->stay / runtime.settings.sample_nanoseconds + 1;
	sample->time_off_cpu = wall > cpu ? wall - cpu : 0;
	sample->answer_time = sampler->answer_time;
	sample->sleeps = now->sleeps - sampler->usage.sleeps;
	sample->faults = now->faults - sampler->usage.faults;
}

static void settle_place(const struct runtime_thread *thread, const struct task_usage *now,
			 const struct blame *blame, struct sample_thread *sample)
{
	sample->place = blame->place;
	if (blame->place == SAMPLE_IN_FAULT && !sample->faults)
		sample->place = SAMPLE_IN_PROGRAM;
	if (blame->place != SAMPLE_IN_CALL)
		return;
	sample->system_call = (int32_t)thread->cpu.registers[RAX];
	sample->stay = call_nanoseconds(thread, now);
	if (sample->stay < SHORTEST_INTERRUPT_NANOSECONDS)
		sample->place = SAMPLE_IN_RUNTIME;
}

/* For marker regions, whose time is corrected by the samples that fell inside them. */
static void add_to_totals(struct runtime_thread *thread, const struct sample_thread *sample)
{
	uint64_t *totals = thread->totals.of;

	totals[QUANTITY_PERIODS] += sample->periods;
	if (sample->place >= SAMPLE_IN_ADDED_CODE)
		totals[QUANTITY_ADDED_PERIODS] += sample->periods;
	else if (sample_place_is_code(sample->place) && sample->in_burst)
		totals[QUANTITY_BURST_PERIODS] += sample->periods;
}

static void take_if_due(struct runtime_thread *thread, const struct blame *blame)
{
	struct task_sampler *sampler = &thread->task.sampler;
	struct sample_thread sample = { .tid = sampler->tid,
					.in_burst = thread->variant != VARIANT_COUNTING };
	uint64_t time = wall_time();
	struct task_usage now;

	if (time < sampler->due)
		return;
	now = read_usage(time);
	describe_stretch(thread, &now, &sample);
	settle_place(thread, &now, blame, &sample);
	kernel(SYS_getcpu, &sample.cpu);
	kernel(SYS_prctl, PR_GET_NAME, sample.name);
	sample_writer_add_thread(thread, &sample, &blame->state);
	add_to_totals(thread, &sample);
	sampler->due += (uint64_t)sample.periods * runtime.settings.sample_nanoseconds;
	sampler->usage = now;
	if (sample.place != SAMPLE_IN_CALL)
		bursts_tick(sampler->due, sample.place == SAMPLE_IN_RUNTIME, blame->site);
	sampler->answer_time = wall_time() - time;
}

void sampler_answer(struct runtime_thread *thread, struct signal_frame *frame)
{
	struct cpu_state state = signal_frame_state(&frame->context);
	struct blame blame;

	/* Another signal is on its way in, and the next sample makes up for this one. */
	if (signal_frame_beneath(frame) || !thread->task.sampler.is_on)
		signal_frame_return(thread, &frame->context);
	blame = blame_find(thread, &state);
	take_if_due(thread, &blame);
	if (tracing_offer(thread, &blame)) {
		blame.place = SAMPLE_IN_RUNTIME;
		take_if_due(thread, &blame);
	}
	if (!bursts_have_moved_on(thread) || runtime.detached)
		signal_frame_return(thread, &frame->context);
	signals_interrupt_program(thread, &state);
	bursts_follow(thread);
	take_if_due(thread, &(struct blame){ SAMPLE_IN_RUNTIME, state });
	signal_frame_store(&frame->context, &state);
	signal_frame_resume(thread, &frame->context);
}

void sampler_note_interruption(struct runtime_thread *thread, const struct signal_frame *frame)
{
	struct cpu_state state = signal_frame_state(&frame->context);
	struct blame blame;

	if (!thread->task.sampler.is_on || !blame_is_in_call(&state))
		return;
	thread->cpu.call_end_ticks = __builtin_ia32_rdtsc();
	blame = blame_system_call(thread, SAMPLE_IN_CALL);
	take_if_due(thread, &blame);
}

void sampler_enter_call(struct runtime_thread *thread)
{
	struct blame blame;

	if (is_stopped)
		sampler_end_thread(thread);
	if (!thread->task.sampler.is_on)
		return;
	blame = blame_system_call(thread, SAMPLE_IN_RUNTIME);
	take_if_due(thread, &blame);
	thread->cpu.call_start_ticks = __builtin_ia32_rdtsc();
}

void sampler_leave_call(struct runtime_thread *thread)
{
	struct blame blame;

	if (!thread->task.sampler.is_on)
		return;
	thread->cpu.call_end_ticks = __builtin_ia32_rdtsc();
	blame = blame_system_call(thread, SAMPLE_IN_CALL);
	take_if_due(thread, &blame);
}

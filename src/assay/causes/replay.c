#include "assay/causes/replay.h"

#include <math.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>

#include "assay/causes/replay_gate.h"
#include "assay/causes/rivals.h"
#include "base/clock.h"
#include "base/isolate.h"
#include "base/memory.h"
#include "base/statistics.h"
#include "platform/timing/fma_units.h"
#include "usage/translate/x86/segments.h"

#define MOST_MOVES 6
#define MOST_PASSES 7
#define FEWEST_PASSES 3
#define PASSES_SECONDS 8e-3
#define QUICK_SHARE 0.2 /* noise only adds time, but the quickest of many passes is a fluke */
#define LEARNING_RUNS 12
#define WINDOW_RUNS 8
#define WINDOW_BATCHES 4
#define HANG_MICROSECONDS 150000
#define GRACE_SECONDS 0.1
#define SIGNAL_STACK_BYTES (128U << 10)
#define XSAVE_MXCSR_OFFSET 24
#define MXCSR_WITHOUT_DENORMALS 0x8040

_Static_assert(offsetof(struct trace_registers, flags) == REPLAY_FLAGS &&
		       offsetof(struct trace_registers, pc) == REPLAY_PC &&
		       offsetof(struct trace_registers, fs_base) == REPLAY_FS_BASE &&
		       offsetof(struct trace_registers, vectors) == REPLAY_VECTORS &&
		       TRACE_VECTOR_COMPONENTS == REPLAY_COMPONENTS,
	       "replay_gate.h must match the registers");

/* Shared with the child. */
struct results {
	struct study_replay segments[STUDY_SEGMENTS];
	double hertz; /* the mean */
};

/* A stop, ready to be put into the code. */
struct halt {
	const struct study_stop *stop;
	struct stops_patch patch;
	uint32_t *counter;
};

struct replay {
	const struct study *study;
	struct results *results;
	double deadline_seconds;
	struct stage stage;
	struct halt warm_up, ends[STUDY_SEGMENTS], windows[STUDY_SEGMENTS];
	struct halt *installed;
	struct trace_registers registers;
	struct fma_hold hold;
	double gate_ticks;
	unsigned clock_readings;
	unsigned moves; /* to other CPUs, that are left */
	bool flushes_denormals;
	struct rivals *rivals; /* or NULL */
	double pass_cycles[STUDY_SEGMENTS];
};

static sigjmp_buf abandoned;

void replay_abandon(void)
{
	siglongjmp(abandoned, 1);
}

static void catch_signals(void)
{
	static const int numbers[] = { SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGVTALRM };
	struct sigaction action = { .sa_handler = replay_gate_signal, .sa_flags = SA_ONSTACK };
	stack_t stack = { .ss_sp = memory_alloc(SIGNAL_STACK_BYTES, 1),
			  .ss_size = SIGNAL_STACK_BYTES };
	sigset_t none;

	sigaltstack(&stack, NULL);
	for (size_t i = 0; i < ARRAY_LENGTH(numbers); i++)
		sigaction(numbers[i], &action, NULL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

/* Puts the patch in, or takes it out again. */
static void swap_patch(struct stops_patch *patch)
{
	uint8_t bytes[STOPS_MOST_PATCH_BYTES];

	memcpy(bytes, patch->at, patch->size);
	memcpy(patch->at, patch->bytes, patch->size);
	memcpy(patch->bytes, bytes, patch->size);
}

static void install(struct replay *replay, struct halt *halt)
{
	if (replay->installed == halt)
		return;
	if (replay->installed)
		swap_patch(&replay->installed->patch);
	swap_patch(&halt->patch);
	replay->installed = halt;
}

/* Returns the ticks that it took to get there. */
static double run_to(struct replay *replay, struct halt *halt)
{
	const struct study_stop *stop = halt->stop;
	struct trace_registers *registers = &replay->registers;
	uint64_t kept = stop->counter >= 0 ? registers->general[stop->counter] : 0, ticks;

	install(replay, halt);
	*halt->counter = stop->count;
	if (stop->counter >= 0)
		registers->general[stop->counter] = stop->count;
	ticks = replay_gate_enter(registers);
	if (stop->counter >= 0)
		registers->general[stop->counter] = kept;
	registers->pc = stage_address(
		&replay->stage, study_instruction_at(replay->study, stop->position)->code->address);
	return (double)ticks - replay->gate_ticks;
}

static double cycles_a_tick(struct replay *replay)
{
	const struct core_clock *clock = &replay->study->machine->clock;
	double hertz = fmax(core_clock_ruler_hertz(clock), core_clock_ruler_hertz(clock));

	replay->results->hertz += (hertz - replay->results->hertz) / ++replay->clock_readings;
	return hertz / core_clock_ticks_per_second();
}

/* Runs up to the first modelled step, from the state that the program was in. */
static void warm_up(struct replay *replay)
{
	const struct study *study = replay->study;
	struct trace_registers *registers = &replay->registers;
	uint32_t mxcsr;

	*registers = study->trace->start;
	for (size_t i = 0; i < GPR_COUNT; i++)
		registers->general[i] = stage_address(&replay->stage, registers->general[i]);
	registers->pc = stage_address(&replay->stage, registers->pc);
	registers->fs_base = stage_address(&replay->stage, registers->fs_base);
	memcpy(&mxcsr, registers->vectors + XSAVE_MXCSR_OFFSET, sizeof(mxcsr));
	mxcsr |= replay->flushes_denormals ? MXCSR_WITHOUT_DENORMALS : 0;
	memcpy(registers->vectors + XSAVE_MXCSR_OFFSET, &mxcsr, sizeof(mxcsr));

	if (!replay->rivals)
		machine_seek_quiet(study->machine, &replay->moves);
	/* It would otherwise know the trace by heart from the last pass. */
	if (!study->is_brief)
		machine_confuse_predictor();
	stage_restore(&replay->stage);
	machine_await_quiet(study->machine);
	fma_units_hold(&replay->hold, study->width);
	stage_warm(&replay->stage);
	run_to(replay, &replay->warm_up);
}

static void time_segments(struct replay *replay)
{
	size_t count = replay->study->segment_count;
	double factor = cycles_a_tick(replay);

	warm_up(replay);
	if (replay->rivals && !rivals_set_writing(replay->rivals, true))
		count = 0;
	for (size_t i = 0; i < count; i++) {
		double ticks = run_to(replay, &replay->ends[i]);

		if (!replay->rivals || rivals_are_running(replay->rivals))
			replay->pass_cycles[i] = ticks * factor;
	}
	if (replay->rivals)
		rivals_set_writing(replay->rivals, false);
}

/* A window is undone by putting back its registers and the lines that it stores to. */
struct checkpoint {
	struct trace_registers registers;
	struct trace_line *lines;
	size_t count;
};

static void keep_line(const struct replay *replay, struct checkpoint *checkpoint, struct map *kept,
		      uint64_t address)
{
	uint64_t line = stage_address(&replay->stage, address & -TRACE_LINE_BYTES);
	struct trace_line *copy;

	if (map_get(kept, line))
		return;
	map_put(kept, line, kept);
	copy = ARRAY_APPEND(checkpoint->lines, checkpoint->count);
	copy->address = line;
	memcpy(copy->bytes, (const void *)line, TRACE_LINE_BYTES);
}

static void save(const struct replay *replay, const struct study_segment *segment,
		 struct checkpoint *checkpoint)
{
	const struct study *study = replay->study;
	struct map kept = { 0 };

	*checkpoint = (struct checkpoint){ .registers = replay->registers };
	for (size_t i = segment->start; i < segment->window.position; i++) {
		const struct study_step *step = study_step_at(study, i);
		const struct study_instruction *instruction = &study->instructions[step->number];

		if (!step->stores)
			continue;
		keep_line(replay, checkpoint, &kept, study_address_at(study, i));
		keep_line(replay, checkpoint, &kept,
			  study_address_at(study, i) + instruction->size_bytes - 1);
	}
	map_clear(&kept, NULL);
}

static void restore(struct replay *replay, const struct checkpoint *checkpoint)
{
	replay->registers = checkpoint->registers;
	for (size_t i = 0; i < checkpoint->count; i++)
		memcpy((void *)checkpoint->lines[i].address, checkpoint->lines[i].bytes,
		       TRACE_LINE_BYTES);
}

static double mean_ticks(struct replay *replay, struct halt *halt,
			 const struct checkpoint *checkpoint, int runs)
{
	double ticks = 0;

	for (int i = 0; i < runs; i++) {
		ticks += run_to(replay, halt) / runs;
		restore(replay, checkpoint);
	}
	return ticks;
}

/* The branch of the stop is mispredicted in every run. */
static double time_window(struct replay *replay, size_t index)
{
	const struct machine *machine = replay->study->machine;
	struct halt *halt = &replay->windows[index];
	struct checkpoint checkpoint;
	double ticks = INFINITY;

	save(replay, &replay->study->segments[index], &checkpoint);
	mean_ticks(replay, halt, &checkpoint, LEARNING_RUNS);
	for (int batch = 0; batch < WINDOW_BATCHES; batch++) {
		machine_await_quiet(machine);
		fma_units_hold(&replay->hold, replay->study->width);
		ticks = fmin(ticks, mean_ticks(replay, halt, &checkpoint, WINDOW_RUNS));
	}
	free(checkpoint.lines);
	return fmax(0, ticks * cycles_a_tick(replay) - machine->misprediction_cycles);
}

static void time_windows(struct replay *replay)
{
	warm_up(replay);
	for (size_t i = 0; i < replay->study->segment_count; i++) {
		if (replay->windows[i].stop)
			replay->results->segments[i].window_cycles = time_window(replay, i);
		run_to(replay, &replay->ends[i]);
	}
}

/* False if it faulted or hung. */
static bool attempt(struct replay *replay, void (*work)(struct replay *))
{
	static const struct itimerval limit = { .it_value.tv_usec = HANG_MICROSECONDS }, off;
	volatile bool is_done = false;

	if (clock_seconds() > replay->deadline_seconds)
		return false;
	if (!sigsetjmp(abandoned, true)) {
		setitimer(ITIMER_VIRTUAL, &limit, NULL);
		work(replay);
		is_done = true;
	}
	setitimer(ITIMER_VIRTUAL, &off, NULL);
	return is_done;
}

/* Gives the cycles of each segment at a quantile of the passes, or 0. */
static void time_passes(struct replay *replay, double quantile, double cycles[STUDY_SEGMENTS])
{
	double until = clock_seconds() + PASSES_SECONDS, passes[STUDY_SEGMENTS][MOST_PASSES];
	size_t counts[STUDY_SEGMENTS] = { 0 };

	for (int pass = 0; pass < MOST_PASSES && (pass < FEWEST_PASSES || clock_seconds() < until);
	     pass++) {
		memset(replay->pass_cycles, 0, sizeof(replay->pass_cycles));
		if (!attempt(replay, time_segments) && !replay->pass_cycles[0])
			break;
		for (size_t i = 0; i < STUDY_SEGMENTS; i++)
			if (replay->pass_cycles[i] > 0)
				passes[i][counts[i]++] = replay->pass_cycles[i];
	}
	for (size_t i = 0; i < STUDY_SEGMENTS; i++) {
		statistics_median(passes[i], counts[i]); /* which sorts them */
		cycles[i] = counts[i] ? passes[i][(size_t)(quantile * (double)counts[i])] : 0;
	}
}

static bool prepare_halt(struct replay *replay, const struct study_stop *stop, struct halt *halt)
{
	struct stops_places places;

	if (!stop->position)
		return true;
	if (!stage_find_places(&replay->stage,
			       replay->study->instructions[stop->site].code->address,
			       replay_gate_exit, &places))
		return false;
	*halt = (struct halt){ .stop = stop, .counter = (uint32_t *)places.counter };
	stops_make_patch(replay->study, stop, &places, &halt->patch);
	return true;
}

static void time_gate(struct replay *replay)
{
	double ticks[2 * WINDOW_RUNS];

	replay->registers = replay->study->trace->start;
	replay->registers.pc = (uint64_t)replay_gate_exit;
	for (size_t i = 0; i < ARRAY_LENGTH(ticks); i++)
		ticks[i] = (double)replay_gate_enter(&replay->registers);
	replay->gate_ticks = statistics_median(ticks, ARRAY_LENGTH(ticks));
}

static bool prepare(struct replay *replay)
{
	const struct study *study = replay->study;
	bool is_ready = stage_build(&replay->stage, study, replay->deadline_seconds) &&
			prepare_halt(replay, &study->warm_up, &replay->warm_up);

	for (size_t i = 0; is_ready && i < study->segment_count; i++)
		is_ready = prepare_halt(replay, &study->segments[i].stop, &replay->ends[i]) &&
			   prepare_halt(replay, &study->segments[i].window, &replay->windows[i]);
	catch_signals();
	return is_ready && attempt(replay, time_gate);
}

static bool has_denormals(const struct study *study)
{
	for (size_t i = 0; i < study->trace->instruction_count; i++)
		if (study->instructions[i].denormals)
			return true;
	return false;
}

static int run_replays(void *context, int out_fd)
{
	static struct rivals rivals;
	struct replay *replay = context;
	struct study_replay *segments = replay->results->segments;
	double cycles[STUDY_SEGMENTS], total = 0;

	(void)out_fd;
	if (!prepare(replay)) {
		return 1;
	}
	time_passes(replay, QUICK_SHARE, cycles);
	for (size_t i = 0; i < STUDY_SEGMENTS; i++)
		total += segments[i].cycles = cycles[i];
	if (has_denormals(replay->study)) {
		replay->flushes_denormals = true;
		time_passes(replay, QUICK_SHARE, cycles);
		for (size_t i = 0; i < STUDY_SEGMENTS; i++)
			segments[i].flushed_cycles = fmin(cycles[i], segments[i].cycles);
		replay->flushes_denormals = cycles[0] > 0;
	}
	attempt(replay, time_windows);
	replay->flushes_denormals = false;
	if (total && replay->study->trace->shared_count &&
	    rivals_start(&rivals, &replay->stage, total)) {
		replay->rivals = &rivals;
		time_passes(replay, 0.5, cycles);
		for (size_t i = 0; i < STUDY_SEGMENTS; i++)
			segments[i].contended_cycles = cycles[i];
	}
	return 0;
}

void replay_study(struct study *study, double deadline_seconds)
{
	struct replay replay = { .study = study,
				 .deadline_seconds = deadline_seconds,
				 .moves = MOST_MOVES };
	struct isolate_job job = { .run = run_replays,
				   .context = &replay,
				   .timeout_seconds =
					   deadline_seconds - clock_seconds() + GRACE_SECONDS };
	struct error ignored;

	if (!study->warm_up.position || !segments_have_instructions() ||
	    !cpu_model_has(&study->machine->model, CPU_AVX))
		return;
	replay.results = mmap(NULL, sizeof(*replay.results), PROT_READ | PROT_WRITE,
			      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (replay.results == MAP_FAILED)
		return;
	isolate_run(&job, 1, &ignored);
	for (size_t i = 0; i < study->segment_count; i++)
		study->segments[i].replay = replay.results->segments[i];
	study->hertz = replay.results->hertz;
	munmap(replay.results, sizeof(*replay.results));
	free(job.output);
}

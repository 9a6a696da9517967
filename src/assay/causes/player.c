#include "assay/causes/player.h"

#include <math.h>
#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <sys/time.h>

#include "assay/causes/replay_gate.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/statistics.h"

#define MOST_MOVES 6
#define GATE_RUNS 16
#define HANG_MICROSECONDS 150000
#define SIGNAL_STACK_BYTES (128U << 10)
#define XSAVE_MXCSR_OFFSET 24
#define MXCSR_WITHOUT_DENORMALS 0x8040

_Static_assert(offsetof(struct trace_registers, flags) == REPLAY_FLAGS &&
		       offsetof(struct trace_registers, pc) == REPLAY_PC &&
		       offsetof(struct trace_registers, fs_base) == REPLAY_FS_BASE &&
		       offsetof(struct trace_registers, vectors) == REPLAY_VECTORS &&
		       TRACE_VECTOR_COMPONENTS == REPLAY_COMPONENTS,
	       "replay_gate.h must match the registers");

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

static void install(struct player *player, struct player_halt *halt)
{
	if (player->installed == halt)
		return;
	if (player->installed)
		swap_patch(&player->installed->patch);
	swap_patch(&halt->patch);
	player->installed = halt;
}

double player_run_to(struct player *player, struct player_halt *halt)
{
	const struct study_stop *stop = halt->stop;
	struct trace_registers *registers = &player->registers;
	uint64_t kept = stop->counter >= 0 ? registers->general[stop->counter] : 0, ticks;

	install(player, halt);
	*halt->counter = stop->count;
	if (stop->counter >= 0)
		registers->general[stop->counter] = stop->count;
	ticks = replay_gate_enter(registers);
	if (stop->counter >= 0)
		registers->general[stop->counter] = kept;
	registers->pc = stage_address(
		&player->stage, study_instruction_at(player->study, stop->position)->code->address);
	return (double)ticks - player->gate_ticks;
}

double player_cycles_a_tick(struct player *player)
{
	const struct core_clock *clock = &player->study->machine->clock;
	double hertz = fmax(core_clock_ruler_hertz(clock), core_clock_ruler_hertz(clock));

	player->hertz += (hertz - player->hertz) / ++player->clock_readings;
	return hertz / core_clock_ticks_per_second();
}

void player_warm_up(struct player *player)
{
	const struct study *study = player->study;
	struct trace_registers *registers = &player->registers;
	uint32_t mxcsr;

	*registers = study->trace->start;
	for (size_t i = 0; i < GPR_COUNT; i++)
		registers->general[i] = stage_address(&player->stage, registers->general[i]);
	registers->pc = stage_address(&player->stage, registers->pc);
	registers->fs_base = stage_address(&player->stage, registers->fs_base);
	memcpy(&mxcsr, registers->vectors + XSAVE_MXCSR_OFFSET, sizeof(mxcsr));
	mxcsr |= player->flushes_denormals ? MXCSR_WITHOUT_DENORMALS : 0;
	memcpy(registers->vectors + XSAVE_MXCSR_OFFSET, &mxcsr, sizeof(mxcsr));

	machine_seek_quiet(study->machine, &player->moves);
	/* It would otherwise know the trace by heart from the last pass. */
	if (!study->is_brief)
		machine_confuse_predictor();
	stage_restore(&player->stage);
	machine_await_quiet(study->machine);
	fma_units_hold(&player->hold, study->width);
	stage_warm(&player->stage);
	player_run_to(player, &player->warm_up);
}

bool player_attempt(struct player *player, void (*work)(void *), void *context)
{
	static const struct itimerval limit = { .it_value.tv_usec = HANG_MICROSECONDS }, off;
	volatile bool is_done = false;

	if (clock_seconds() > player->deadline_seconds)
		return false;
	if (!sigsetjmp(abandoned, true)) {
		setitimer(ITIMER_VIRTUAL, &limit, NULL);
		work(context);
		is_done = true;
	}
	setitimer(ITIMER_VIRTUAL, &off, NULL);
	return is_done;
}

static bool prepare_halt(struct player *player, const struct study_stop *stop,
			 struct player_halt *halt)
{
	struct stops_places places;

	if (!stop->position)
		return true;
	if (!stage_find_places(&player->stage,
			       player->study->instructions[stop->site].code->address,
			       replay_gate_exit, &places))
		return false;
	*halt = (struct player_halt){ .stop = stop, .counter = (uint32_t *)places.counter };
	stops_make_patch(player->study, stop, &places, &halt->patch);
	return true;
}

static void time_gate(void *context)
{
	struct player *player = context;
	double ticks[GATE_RUNS];

	player->registers = player->study->trace->start;
	player->registers.pc = (uint64_t)replay_gate_exit;
	for (size_t i = 0; i < ARRAY_LENGTH(ticks); i++)
		ticks[i] = (double)replay_gate_enter(&player->registers);
	player->gate_ticks = statistics_median(ticks, ARRAY_LENGTH(ticks));
}

bool player_prepare(struct player *player, const struct study *study, double deadline_seconds)
{
	bool is_ready;

	*player = (struct player){ .study = study,
				   .deadline_seconds = deadline_seconds,
				   .moves = MOST_MOVES };
	is_ready = stage_build(&player->stage, study, player->deadline_seconds) &&
		   prepare_halt(player, &study->warm_up, &player->warm_up);

	for (size_t i = 0; is_ready && i < study->segment_count; i++)
		is_ready = prepare_halt(player, &study->segments[i].stop, &player->ends[i]) &&
			   prepare_halt(player, &study->segments[i].window, &player->windows[i]);
	catch_signals();
	return is_ready && player_attempt(player, time_gate, player);
}

#include "assay/causes/replay.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "assay/causes/rivals.h"
#include "assay/causes/window.h"
#include "base/clock.h"
#include "base/isolate.h"
#include "base/statistics.h"
#include "usage/translate/x86/segments.h"

#define MOST_PASSES 7
#define FEWEST_PASSES 3
#define PASSES_SECONDS 8e-3
#define GRACE_SECONDS 0.1

/* Quantiles of the passes. Noise only adds time, though the quickest pass is a fluke. But in DRAM
 * the program met other traffic as often as the replay does. */
#define QUICK_PASS 0.2
#define USUAL_PASS 0.5

/* Shared with the child. */
struct results {
	struct study_replay segments[STUDY_SEGMENTS];
	double hertz; /* the mean */
};

struct replay {
	const struct study *study;
	struct results *results;
	double deadline_seconds;
	struct player player;
	struct rivals *rivals; /* or NULL */
	double pass_cycles[STUDY_SEGMENTS];
};

static void time_segments(void *context)
{
	struct replay *replay = context;
	struct player *player = &replay->player;
	size_t count = replay->study->segment_count;
	double factor = player_cycles_a_tick(player);

	replay->results->hertz = player->hertz;
	player_warm_up(player);
	if (replay->rivals && !rivals_set_writing(replay->rivals, true))
		count = 0;
	for (size_t i = 0; i < count; i++) {
		double ticks = player_run_to(player, &player->ends[i]);

		if (!replay->rivals || rivals_are_running(replay->rivals))
			replay->pass_cycles[i] = ticks * factor;
	}
	if (replay->rivals)
		rivals_set_writing(replay->rivals, false);
}

static void time_windows(void *context)
{
	struct replay *replay = context;
	struct player *player = &replay->player;

	player_warm_up(player);
	for (size_t i = 0; i < replay->study->segment_count; i++) {
		if (player->windows[i].stop)
			replay->results->segments[i].window_cycles = window_time(player, i);
		player_run_to(player, &player->ends[i]);
	}
}

/* Gives the cycles of each segment at a quantile of the passes, or 0. */
static void time_passes(struct replay *replay, double quantile, double cycles[STUDY_SEGMENTS])
{
	double until = clock_seconds() + PASSES_SECONDS, passes[STUDY_SEGMENTS][MOST_PASSES];
	size_t counts[STUDY_SEGMENTS] = { 0 };

	for (int pass = 0; pass < MOST_PASSES && (pass < FEWEST_PASSES || clock_seconds() < until);
	     pass++) {
		memset(replay->pass_cycles, 0, sizeof(replay->pass_cycles));
		if (!player_attempt(&replay->player, time_segments, replay) &&
		    !replay->pass_cycles[0])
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
	struct player *player = &replay->player;
	double quantile = 2 * replay->study->cold_count > replay->study->trace->line_count ?
				  USUAL_PASS :
				  QUICK_PASS;
	double cycles[STUDY_SEGMENTS], total = 0;

	(void)out_fd;
	if (!player_prepare(player, replay->study, replay->deadline_seconds))
		return 1;
	time_passes(replay, quantile, cycles);
	for (size_t i = 0; i < STUDY_SEGMENTS; i++)
		total += segments[i].cycles = cycles[i];
	if (has_denormals(replay->study)) {
		player->flushes_denormals = true;
		time_passes(replay, quantile, cycles);
		for (size_t i = 0; i < STUDY_SEGMENTS; i++)
			segments[i].flushed_cycles = fmin(cycles[i], segments[i].cycles);
		player->flushes_denormals = cycles[0] > 0;
	}
	player_attempt(player, time_windows, replay);
	player->flushes_denormals = false;
	if (total && replay->study->trace->shared_count &&
	    rivals_start(&rivals, &player->stage, total)) {
		replay->rivals = &rivals;
		player->moves = 0;
		time_passes(replay, USUAL_PASS, cycles);
		for (size_t i = 0; i < STUDY_SEGMENTS; i++)
			segments[i].contended_cycles = cycles[i];
	}
	return 0;
}

void replay_study(struct study *study, double deadline_seconds)
{
	struct replay replay = { .study = study, .deadline_seconds = deadline_seconds };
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

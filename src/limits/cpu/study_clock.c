/* Measures what clock_response.h describes. */
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/progress.h"
#include "base/statistics.h"
#include "base/text.h"
#include "limits/cpu/clock_level.h"
#include "limits/cpu/clock_response.h"
#include "limits/cpu/flops.h"
#include "limits/cpu/rows.h"
#include "limits/cpu/study_defaults.h"

#define FEWEST_ROUNDS 7
#define SETTLE_SECONDS 0.010 /* a lowered clock outlasts its cause by about 2 ms on Intel */
#define WATCH_SECONDS 0.015
#define BURST_REPEATS 10000 /* about 100 us of arithmetic between two readings of the clock */
#define MOST_READINGS 512
#define QUIET_SHARE 0.9 /* even brief bursts of a neighbour hold the clock down */

static const struct column clock_columns[] = {
	ROWS_TEXT_KEY("device"),
	ROWS_TEXT_KEY("kernel"),
	ROWS_TEXT_KEY("width"),
	ROWS_INT_KEY("threads", NULL),
	ROWS_VALUE("hertz", "clock", UNIT_HERTZ, .better = BETTER_HIGHER,
		   .help = "Read between short bursts of the work; the mean over the threads"),
	ROWS_VALUE("relative_clock", "of integer", UNIT_SHARE, .better = BETTER_HIGHER,
		   .help = "Over the clock under integer work just before and after"),
	{ .name = "lowers_clock", .heading = "lowers it", .role = COLUMN_LABEL, .type = TYPE_BOOL },
	ROWS_DISTURBED,
};

struct watch {
	const struct arithmetic_loop *loop; /* NULL for integer work, which the ruler itself is */
	struct clock_round *seen;	    /* by member */
};

struct response {
	const struct arithmetic_loop *loop;
	struct clock_round (*rounds)[CLOCK_LEVEL_MOST_ROUNDS]; /* by member */
	struct clock_level level;			       /* the mean over them */
};

static void watch_core(struct team_member *member, void *context)
{
	const struct watch *watch = context;
	double readings[MOST_READINGS], settled = clock_seconds() + SETTLE_SECONDS;
	size_t count = 0, quiet = 0;

	for (double now = 0; count < 8 || now < settled + WATCH_SECONDS; now = clock_seconds()) {
		struct timing_sample sample;

		if (watch->loop)
			arithmetic_run(watch->loop, BURST_REPEATS);
		sample = timing_open(&member->clock);
		timing_close(&member->clock, &sample, 0);
		if (now < settled)
			continue;
		readings[count++ % MOST_READINGS] = sample.hertz;
		quiet += !sample.interrupted &&
			 sample.canary_cycles <= core_clock_quiet_canary(&member->clock);
	}
	watch->seen[member->index] = (struct clock_round){
		.hertz = statistics_quantile(readings, MIN(count, MOST_READINGS), 0.75),
		.quiet = member->team->shares_cores || (double)quiet >= QUIET_SHARE * (double)count,
	};
}

/* The clock drifts, so each kind of work is held against the integer work on either side of it.
 * responses[0] is that. */
static void run_round(struct team *team, struct response *responses, size_t count, size_t round)
{
	struct clock_round *seen = memory_alloc(3 * team->size, sizeof(*seen));
	struct clock_round *before = seen + team->size, *after = before + team->size;

	team_run(team, watch_core, &(struct watch){ NULL, before });
	for (size_t member = 0; member < team->size; member++) {
		before[member].integer_hertz = before[member].hertz;
		responses[0].rounds[member][round] = before[member];
	}
	for (size_t i = 1; i < count; i++) {
		team_run(team, watch_core, &(struct watch){ responses[i].loop, seen });
		team_run(team, watch_core, &(struct watch){ NULL, after });
		for (size_t member = 0; member < team->size; member++) {
			seen[member].integer_hertz =
				fmax(before[member].hertz, after[member].hertz);
			responses[i].rounds[member][round] = seen[member];
			before[member] = after[member];
		}
	}
	free(seen);
}

static struct clock_level mean_level(const struct response *response, size_t members, size_t rounds)
{
	struct clock_level mean = { 0 };
	double count = (double)members;

	for (size_t i = 0; i < members; i++) {
		struct clock_level level = clock_level_find(response->rounds[i], rounds);

		mean.hertz += level.hertz / count;
		mean.hertz_spread += level.hertz_spread / count;
		mean.relative += level.relative;
		mean.relative_spread += level.relative_spread / count;
		mean.visible_drop += level.visible_drop;
		mean.disturbed |= level.disturbed;
	}
	mean.relative /= count;
	mean.visible_drop /= count;
	return mean;
}

static bool lowers_clock(const struct clock_level *level)
{
	return 1 - level->relative > level->visible_drop;
}

/* A fall gets every round, because a neighbour can deepen it for seconds on end. */
static void measure(struct team *team, struct response *responses, size_t count)
{
	bool settled = false;

	for (size_t round = 0; round < CLOCK_LEVEL_MOST_ROUNDS && !settled; round++) {
		progress_step(round, 0, "the clock on %s", study_threads_text(team->size).text);
		run_round(team, responses, count, round);
		if (round + 1 < FEWEST_ROUNDS)
			continue;
		settled = true;
		for (struct response *each = responses; each < responses + count; each++) {
			each->level = mean_level(each, team->size, round + 1);
			settled &= !lowers_clock(&each->level) &&
				   each->level.visible_drop < 1.01 * CLOCK_LEVEL_LEAST_DROP;
		}
	}
	progress_clear();
}

static void add_row(struct table *table, size_t threads, const struct response *response)
{
	const struct arithmetic_loop *loop = response->loop;
	const struct clock_level *level = &response->level;
	struct row *row = rows_add(table);

	row_set_text(row, "kernel", loop ? arithmetic_mix_name(loop->mix) : "integer");
	row_set_text(row, "width", cpu_width_name(loop ? loop->width : CPU_WIDTH_SCALAR));
	row_set_int(row, "threads", (int64_t)threads);
	row_set_real(row, "hertz", level->hertz);
	row_set_spread(row, "hertz", level->hertz_spread);
	row_set_real(row, "relative_clock", level->relative);
	row_set_spread(row, "relative_clock", level->relative_spread);
	row_set_bool(row, "lowers_clock", lowers_clock(level));
	rows_set_disturbed(row, level->disturbed && lowers_clock(level));
}

/* Adds "256-bit by 8%" for the deepest fall at this width, if there is one. */
static void list_fall(const struct response *responses, size_t count, enum cpu_width width,
		      char **list)
{
	const struct clock_level *lowest = NULL;

	for (const struct response *each = responses + 1; each < responses + count; each++)
		if (each->loop->width == width && lowers_clock(&each->level) &&
		    (!lowest || each->level.relative < lowest->relative))
			lowest = &each->level;
	if (lowest)
		text_append(list, "%s%s%s %sby %s%.0f%%", *list ? ", " : "", cpu_width_name(width),
			    width == CPU_WIDTH_SCALAR ? "" : "-bit",
			    *list ? "" : "arithmetic lowers it ", lowest->disturbed ? "up to " : "",
			    100 * (1 - lowest->relative));
}

static void summarise(size_t thread_count, const struct response *responses, size_t count,
		      struct document *document)
{
	struct unit_text threads = study_threads_text(thread_count);
	struct unit_text base = unit_format(responses[0].level.hertz, UNIT_HERTZ);
	double visible = 0;
	char *falls = NULL;

	for (size_t i = 0; i < count; i++)
		visible = fmax(visible, responses[i].level.visible_drop);
	for (int width = 0; width < CPU_WIDTH_COUNT; width++)
		list_fall(responses, count, width, &falls);
	if (falls)
		document_add_summary(document, "On %s: %s under integer work; %s.", threads.text,
				     base.text, falls);
	else
		document_add_summary(document,
				     "On %s: %s, and no arithmetic lowers it; a fall of %.0f%% "
				     "would have shown.",
				     threads.text, base.text, ceil(100 * visible - 1e-9));
	free(falls);
}

static void add_rows(size_t threads, const struct response *responses, size_t count,
		     struct document *document)
{
	struct table *table = document_add_table(document, "clock", "Clock under load",
						 clock_columns, ARRAY_LENGTH(clock_columns));

	for (size_t i = 0; i < count; i++)
		add_row(table, threads, &responses[i]);
	summarise(threads, responses, count, document);
	if (rows_any_disturbed(table))
		rows_warn_disturbed(document);
}

static int watch_team(const struct study_request *request, struct team *team,
		      struct document *document, struct error *err)
{
	struct response *responses = NULL;
	size_t count = 0;
	int rc = 0;

	(void)request;
	ARRAY_APPEND(responses, count)->loop = NULL;
	for (const struct arithmetic_loop *loop = arithmetic_loops; rc == 0 && loop->run; loop++) {
		if (!arithmetic_suits(loop, &team->members[0].model) || loop->mix == MIX_FMA_ADD ||
		    loop->precision != PRECISION_FP64)
			continue;
		ARRAY_APPEND(responses, count)->loop = loop;
		rc = flops_check(team, loop, err);
	}
	for (size_t i = 0; i < count; i++)
		responses[i].rounds = memory_alloc(team->size, sizeof(*responses[i].rounds));
	if (rc == 0) {
		measure(team, responses, count);
		add_rows(team->size, responses, count, document);
	}
	for (size_t i = 0; i < count; i++)
		free(responses[i].rounds);
	free(responses);
	return rc;
}

int study_clock(const struct study_request *request, struct document *document, struct error *err)
{
	int rc = study_on_one_and_all(request, watch_team, document, err);

	if (rc == 0)
		document_add_chart(document, &(struct chart){ .kind = CHART_BARS,
							      .title = "Clock under load",
							      .table = "clock",
							      .y = "hertz",
							      .series = "threads,width,kernel",
							      .detail = true });
	/* A part of the machine would give `top` a false idea of the whole. */
	if (rc == 0 && !request->cpus.count && clock_response_save(document, err) < 0)
		document_add_remark(document, FINDING_NOTE, "clock-not-kept",
				    "'top' will not have this result: %s.", err->message);
	return rc;
}

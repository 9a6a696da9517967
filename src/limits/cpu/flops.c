#include "limits/cpu/flops.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/progress.h"
#include "base/text.h"
#include "limits/cpu/rows.h"
#include "limits/cpu/study_defaults.h"

#define PATIENCE_SECONDS 2
#define FULL_TURNS 4

static const struct column flops_columns[] = {
	ROWS_TEXT_KEY("device"),
	ROWS_TEXT_KEY("kernel"),
	ROWS_TEXT_KEY("precision"),
	ROWS_TEXT_KEY("width"),
	ROWS_INT_KEY("threads", NULL),
	ROWS_VALUE("flops_per_second", "rate", UNIT_FLOPS_PER_SECOND, .better = BETTER_HIGHER,
		   .help = "A fused multiply-add counts as two"),
	ROWS_VALUE("flops_per_cycle", "per core", UNIT_FLOPS_PER_CYCLE, .better = BETTER_HIGHER,
		   .help = "On one core, by the clock measured beside each sample"),
	ROWS_VALUE("share_of_peak", "of peak", UNIT_SHARE, .better = BETTER_HIGHER,
		   .help = "Of what the core's units can do in a cycle with such instructions"),
	ROWS_CLOCK(false),
	ROWS_DISTURBED,
};

static void run_loop(void *context, size_t member, uint64_t repeats)
{
	(void)member;
	arithmetic_run(context, repeats);
}

struct check {
	const struct arithmetic_loop *loop;
	atomic_int wrong_cpu;
};

static void check_loop(struct team_member *member, void *context)
{
	struct check *check = context;

	if (!arithmetic_check(check->loop))
		check->wrong_cpu = (int)member->cpu->id;
}

int flops_check(struct team *team, const struct arithmetic_loop *loop, struct error *err)
{
	struct check check = { loop, -1 };

	team_run(team, check_loop, &check);
	if (check.wrong_cpu < 0)
		return 0;
	return error_set(err, EIO,
			 "%s (%s, %s) computed a wrong result on CPU %d: a fault of the hardware, "
			 "or of this build of hwassay",
			 arithmetic_mix_name(loop->mix), precision_name(loop->precision),
			 cpu_width_name(loop->width), check.wrong_cpu);
}

static bool is_wanted(const struct study_request *request, const struct arithmetic_loop *loop)
{
	return (request->precisions[loop->precision] || !request->precisions[!loop->precision]) &&
	       (!request->widths || request->widths >> loop->width & 1) &&
	       (!request->isa || request->isa->width == loop->width);
}

/* The mean over the members; 0 if any one's is unknown. */
static double peak_per_cycle(const struct team *team, const struct arithmetic_loop *loop)
{
	double peak = 0;

	for (size_t i = 0; i < team->size; i++) {
		double own = arithmetic_peak_per_cycle(loop, &team->members[i].model.uarch);

		if (own == 0)
			return 0;
		peak += own;
	}
	return peak / (double)team->size;
}

static double rate_of(const struct team *team, const struct trial *trial)
{
	return arithmetic_flops_per_repeat(trial->context) * (double)team->size /
	       trial_result(team, trial).seconds;
}

static void add_row(struct table *table, const struct team *team, const struct trial *trial)
{
	const struct arithmetic_loop *loop = trial->context;
	struct trial_result result = trial_result(team, trial);
	double per_cycle = arithmetic_flops_per_repeat(loop) * (double)team->size / result.cycles /
			   (double)team->cores;
	struct row *row = rows_add(table);

	row_set_text(row, "kernel", arithmetic_mix_name(loop->mix));
	row_set_text(row, "precision", precision_name(loop->precision));
	row_set_text(row, "width", cpu_width_name(loop->width));
	row_set_int(row, "threads", (int64_t)team->size);
	row_set_real(row, "flops_per_second", rate_of(team, trial));
	row_set_spread(row, "flops_per_second", result.spread);
	row_set_real(row, "hertz", result.hertz);
	rows_set_share(row, "flops_per_cycle", per_cycle, peak_per_cycle(team, loop),
		       result.disturbed);
}

/* Widest first; of the loops that differ only in their ratio of adds, the faster. */
static void add_rows(struct document *document, const struct team *team, const struct trial *trials,
		     size_t count)
{
	const struct trial *best[PRECISION_COUNT * CPU_WIDTH_COUNT * MIX_COUNT] = { 0 };
	struct table *table = document_add_table(document, "flops", "Peak arithmetic",
						 flops_columns, ARRAY_LENGTH(flops_columns));

	for (const struct trial *trial = trials; trial < trials + count; trial++) {
		const struct arithmetic_loop *loop = trial->context;
		size_t narrowness = CPU_WIDTH_COUNT - 1 - loop->width;
		const struct trial **place =
			&best[(loop->precision * CPU_WIDTH_COUNT + narrowness) * MIX_COUNT +
			      loop->mix];

		if (!*place || rate_of(team, trial) > rate_of(team, *place))
			*place = trial;
	}
	for (size_t i = 0; i < ARRAY_LENGTH(best); i++)
		if (best[i])
			add_row(table, team, best[i]);
}

static enum cpu_width width_of(const struct trial *trial)
{
	return ((const struct arithmetic_loop *)trial->context)->width;
}

/* A width at a time, narrowest first, as the loops are listed: some cores lower their clock for
 * wide code and are slow to raise it again. Short turns let every width meet the same drift of the
 * clock, and profit from a quiet moment. */
static void run_by_width(struct team *team, struct trial *trials, size_t count,
			 double patience_seconds)
{
	struct timing_plan plan = { .sample_seconds = 60e-6,
				    .min_samples = 15,
				    .tolerance = 0.005,
				    .min_seconds = 0.025,
				    .max_seconds = 0.04 };
	double deadline = clock_seconds() + patience_seconds;
	unsigned turns = 0;
	bool disturbed;

	do {
		for (size_t first = 0, end = 0; first < count; first = end) {
			while (end < count && width_of(&trials[end]) == width_of(&trials[first]))
				end++;
			trials_run(team, trials + first, end - first, &plan);
		}
		if (++turns == FULL_TURNS)
			plan.min_seconds = 0;
		disturbed = false;
		for (size_t i = 0; i < count; i++)
			disturbed |= trial_result(team, &trials[i]).disturbed;
	} while (turns < FULL_TURNS || (disturbed && clock_seconds() < deadline));
}

int flops_measure(const struct study_request *request, struct team *team, double patience_seconds,
		  struct document *document, struct error *err)
{
	const struct cpu_model *model = &team->members[0].model;
	struct trial *trials = NULL;
	size_t count = 0;
	int rc = 0;

	if (request->isa && !stream_isa_runs_on(request->isa, model))
		return error_set(err, ENOTSUP, "this CPU cannot run %s code", request->isa->name);
	for (const struct arithmetic_loop *loop = arithmetic_loops; rc == 0 && loop->run; loop++) {
		if (!arithmetic_suits(loop, model) || !is_wanted(request, loop))
			continue;
		/* Wide units that have idled take some microseconds to reach their full rate. */
		*ARRAY_APPEND(trials, count) = (struct trial){ .run = run_loop,
							       .context = (void *)loop,
							       .warms_up = true };
		rc = flops_check(team, loop, err);
	}
	if (rc == 0) {
		progress_step(0, 0, "peak arithmetic on %s", study_threads_text(team->size).text);
		run_by_width(team, trials, count, patience_seconds);
		progress_clear();
		add_rows(document, team, trials, count);
	}
	for (size_t i = 0; i < count; i++)
		trial_release(&trials[i]);
	free(trials);
	return rc;
}

void flops_summarise(struct document *document, size_t threads)
{
	const struct table *table = document_table(document, "flops");
	const struct row *first = NULL, *best = NULL;
	char *text;

	for (size_t i = 0; i < table->row_count; i++) {
		const struct row *row = table->rows[i];

		if (row_int(row, "threads") != (int64_t)threads)
			continue;
		first = first ? first : row;
		if (text_equal(row_text(row, "precision"), row_text(first, "precision")) &&
		    (!best ||
		     row_real(row, "flops_per_second") > row_real(best, "flops_per_second")))
			best = row;
	}
	if (!first || !best)
		return;
	text = text_format(
		"Arithmetic on %s: %s in %s with %s", study_threads_text(threads).text,
		unit_format(row_real(first, "flops_per_second"), UNIT_FLOPS_PER_SECOND).text,
		row_text(first, "precision"), row_text(first, "kernel"));
	if (row_has(first, "share_of_peak"))
		text_append(&text, ", %s of the peak at %s",
			    unit_format(row_real(first, "share_of_peak"), UNIT_SHARE).text,
			    unit_format(row_real(first, "hertz"), UNIT_HERTZ).text);
	if (row_real(best, "flops_per_second") > 1.05 * row_real(first, "flops_per_second"))
		text_append(
			&text, "; %s with %s",
			unit_format(row_real(best, "flops_per_second"), UNIT_FLOPS_PER_SECOND).text,
			row_text(best, "kernel"));
	document_add_summary(document, "%s.", text);
	free(text);
}

static int measure_flops(const struct study_request *request, struct team *team,
			 struct document *document, struct error *err)
{
	const struct table *earlier = document_table(document, "flops");
	size_t first_row = earlier ? earlier->row_count : 0;
	int rc = flops_measure(request, team, PATIENCE_SECONDS, document, err);

	if (rc < 0)
		return rc;
	flops_summarise(document, team->size);
	if (rows_mostly_disturbed(document_table(document, "flops"), first_row))
		rows_warn_disturbed(document);
	return 0;
}

int study_flops(const struct study_request *request, struct document *document, struct error *err)
{
	return study_on_one_and_all(request, measure_flops, document, err);
}

#include "verdict/diff/judge.h"

#include <math.h>

#include "base/text.h"
#include "result/metrics.h"
#include "result/repeats.h"
#include "usage/counts/counts.h"
#include "verdict/figures.h"

/* Documents keep 15 digits, and a tolerance such as 5% has no exact binary form. */
#define ROUNDING 1e-12

/* The cache model sees a sample of the lines, which differs with the addresses of each run. */
#define SIGMAS_OF_NOISE 3

/* In bursts it also sees only a part of the run, and starts each with caches that it must fill. */
#define BURST_NOISE 0.25
#define BURST_NOISE_OF_REQUESTS 0.01

const char *diff_verdict_name(enum diff_verdict verdict)
{
	static const char *const names[DIFF_VERDICT_COUNT] = {
		"regression", "lost",	   "improvement", "worse", "better",	"changed",
		"noise",      "tolerated", "removed",	  "added", "tolerated",
	};

	return names[verdict];
}

bool diff_is_of_part(const struct row *row)
{
	static const char *const tables = "programs mix system_time gpu_kernels";

	return text_matches_any(tables, row->table->id, 0) ||
	       (row_has(row, "function") && !text_equal(row_text(row, "function"), METRICS_TOTAL));
}

enum diff_verdict diff_weigh(double relative, double noise, double tolerance, enum better better)
{
	if (fabs(relative) <= tolerance * (1 + ROUNDING))
		return DIFF_TOLERATED;
	if (fabs(relative) <= noise)
		return DIFF_NOISE;
	return (relative > 0) == (better == BETTER_LOWER) ? DIFF_REGRESSION : DIFF_IMPROVEMENT;
}

bool diff_spread_is_of_runs(const struct document *result, const struct row *row,
			    const struct column *column)
{
	enum source source = row_source(row, column);

	return row_spread(row, column->name) >= 0 &&
	       (source == SOURCE_TIMED || source == SOURCE_PMU || source == SOURCE_REPORTED ||
		repeats_were_merged(result));
}

/* Whole numbers past 2^53 would lose a small difference as doubles. */
static double difference(const struct diff_figure *figure)
{
	const json_t *before = json_object_get(figure->before->cells, figure->column->name);
	const json_t *after = json_object_get(figure->after->cells, figure->column->name);

	if (json_is_integer(before) && json_is_integer(after))
		return (double)((long double)json_integer_value(after) -
				(long double)json_integer_value(before));
	return json_number_value(after) - json_number_value(before);
}

static const struct column *earlier_column(const struct diff_figure *figure)
{
	return table_column(figure->before->table, figure->column->name);
}

static double noise_of_spreads(const struct diff_figure *figure)
{
	double before = figures_spread(figure->before, figure->column);
	double after = figures_spread(figure->after, figure->column);

	return before >= 0 || after >= 0 ?
		       DIFF_SPREADS_OF_NOISE * hypot(fmax(before, 0), fmax(after, 0)) :
		       NAN;
}

static double condition_of(const struct document *result, const char *name)
{
	return json_number_value(document_condition(result, name));
}

/* How far the cache model's figure may be from that of another run of the same program. */
static double traffic_error_bytes(const struct document *result, double bytes)
{
	const struct table *metrics = document_table(result, "metrics");
	double step_bytes = COUNTS_LINE_BYTES * condition_of(result, "model_sample_rate");
	double error_bytes = SIGMAS_OF_NOISE * sqrt(step_bytes * fmax(bytes, step_bytes));

	if (document_table(result, "call_paths"))
		error_bytes += BURST_NOISE * bytes +
			       BURST_NOISE_OF_REQUESTS *
				       fmax(metrics_value(metrics, METRICS_TOTAL, "load_bytes"), 0);
	return error_bytes;
}

static double noise_of(const struct diff_context *context, const struct diff_figure *figure)
{
	double before = row_real(figure->before, figure->column->name);
	double after = row_real(figure->after, figure->column->name);
	double least = fmin(before, after);
	double error_bytes;

	if (row_source(figure->after, figure->column) != SOURCE_MODELLED ||
	    row_unit(figure->after, figure->column) != UNIT_BYTES)
		return noise_of_spreads(figure);
	error_bytes = hypot(traffic_error_bytes(context->before, least),
			    traffic_error_bytes(context->after, least));
	if (error_bytes == 0)
		return noise_of_spreads(figure);
	return fmax(noise_of_spreads(figure),
		    before > 0 || after <= error_bytes ? error_bytes / before : 0);
}

static bool is_rate(const struct diff_figure *figure)
{
	const char *name = figures_name(figure->after, figure->column);

	return text_ends_with(name, "_per_second") || text_equal(name, "share_of_limit");
}

/* Whether it is a program's figure that moves with the machine's mood. */
static bool depends_on_time(const struct diff_figure *figure)
{
	enum unit unit = row_unit(figure->after, figure->column);

	return !figures_of_hardware(figure->after->table) &&
	       (is_rate(figure) || unit == UNIT_SECONDS || unit == UNIT_CYCLES ||
		unit == UNIT_PER_CYCLE || unit == UNIT_FLOPS_PER_CYCLE ||
		unit == UNIT_BYTES_PER_CYCLE || unit == UNIT_JOULES || unit == UNIT_WATTS ||
		text_equal(figures_name(figure->after, figure->column), "cpi"));
}

/* A program that saves needless work gets faster while its rates fall, and the reverse. So a rate
 * has a verdict only if the program's time has the same, as does a time that no repeats bear out.
 */
static void hold_against_time(const struct diff_context *context, const struct diff_figure *figure,
			      struct diff_judgement *judgement)
{
	bool was_repeated =
		diff_spread_is_of_runs(context->before, figure->before, earlier_column(figure)) &&
		diff_spread_is_of_runs(context->after, figure->after, figure->column);
	enum diff_verdict whole = context->time.verdict;
	bool is_of_region = row_has(figure->after, "region") &&
			    !text_equal(row_text(figure->after, "region"), METRICS_TOTAL);

	if (whole == judgement->verdict ||
	    (was_repeated && !is_rate(figure) && (is_of_region || whole != DIFF_NOISE)))
		return;
	judgement->verdict = whole == DIFF_NOISE ? DIFF_NOISE : DIFF_CHANGED;
	judgement->note = context->time.note;
}

static bool is_whole_time(const struct diff_figure *figure)
{
	return text_equal(figure->after->table->id, "metrics") &&
	       text_equal(figure->column->name, "value") &&
	       metrics_is_sum(figure->after, "seconds") &&
	       text_equal(row_text(figure->after, "region"), METRICS_TOTAL);
}

struct diff_judgement diff_judge(const struct diff_context *context,
				 const struct diff_figure *figure)
{
	enum better better = figures_better(figure->after, figure->column);
	struct diff_judgement judgement = { DIFF_SAME, NAN, NAN, NULL };
	double delta = difference(figure);
	bool is_worse = (delta > 0) == (better == BETTER_LOWER);

	if (delta == 0)
		return judgement;
	if (is_whole_time(figure))
		return context->time;
	judgement.relative = delta / fabs(row_real(figure->before, figure->column->name));
	judgement.noise = noise_of(context, figure);
	judgement.verdict =
		diff_weigh(judgement.relative, judgement.noise, context->tolerance, better);
	if (judgement.verdict >= DIFF_NOISE)
		return judgement;
	/* Disturbance only ever makes a measurement worse. */
	if (figures_disturbed(is_worse ? figure->after : figure->before)) {
		judgement.verdict = DIFF_NOISE;
	} else if (row_source(figure->before, earlier_column(figure)) !=
		   row_source(figure->after, figure->column)) {
		judgement.verdict = DIFF_CHANGED;
		judgement.note = "the two were obtained in different ways";
	} else if (better == BETTER_NEITHER ||
		   figures_better(figure->before, figure->column) != better) {
		/* A lower bound over translated time has no direction, unlike the true rate. */
		judgement.verdict = DIFF_CHANGED;
	} else if (depends_on_time(figure)) {
		hold_against_time(context, figure, &judgement);
	}
	if (judgement.verdict <= DIFF_IMPROVEMENT && diff_is_of_part(figure->after))
		judgement.verdict = is_worse ? DIFF_WORSE : DIFF_BETTER;
	return judgement;
}

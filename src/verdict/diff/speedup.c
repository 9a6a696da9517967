#include "verdict/diff/speedup.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "result/metrics.h"

/* Runs were crowded out if waits for a CPU make this much of the change; or, since not every
 * thread's waits are known, if they were preempted this often, and this much more than the others.
 */
#define CROWDED_SHARE_OF_CHANGE 0.5
#define CROWDED_PREEMPTIONS_PER_SECOND 10
#define CROWDED_FACTOR 2

/* From each, a factor is given with one decimal less. */
#define LARGE_FACTOR 1.5
#define HUGE_FACTOR 10

#define NO_SPREAD "a time with no spread between runs gets no verdict; see --repeat"
#define DRIFTED \
	"the core's own speed changed as much, as when it is shared; compare is immune to that"
#define CROWDED "other work took CPU time from the slower runs"

static const struct column columns[] = {
	{ .name = "before", .role = COLUMN_VALUE, .type = TYPE_REAL, .unit = UNIT_SECONDS },
	{ .name = "after", .role = COLUMN_VALUE, .type = TYPE_REAL, .unit = UNIT_SECONDS },
	{ .name = "speedup",
	  .heading = "speed-up",
	  .help = "2 is twice as fast",
	  .role = COLUMN_VALUE,
	  .type = TYPE_REAL,
	  .unit = UNIT_RATIO },
	{ .name = "speedup_low",
	  .heading = "at least",
	  .role = COLUMN_VALUE,
	  .type = TYPE_REAL,
	  .unit = UNIT_RATIO },
	{ .name = "speedup_high",
	  .heading = "at most",
	  .role = COLUMN_VALUE,
	  .type = TYPE_REAL,
	  .unit = UNIT_RATIO },
	{ .name = "verdict", .role = COLUMN_VALUE, .type = TYPE_TEXT },
	{ .name = "runs_before", .role = COLUMN_LABEL, .type = TYPE_INT },
	{ .name = "runs_after", .role = COLUMN_LABEL, .type = TYPE_INT },
};

struct estimate diff_speedup_of_pairs(const struct repeats *before, const struct repeats *after)
{
	double *ratios = memory_alloc(before->count + 1, sizeof(*ratios));
	struct estimate estimate;

	for (size_t i = 0; i < before->count; i++)
		ratios[i] = log(before->runs[i].seconds / after->runs[i].seconds);
	estimate = estimate_trimmed_mean(ratios, before->count);
	free(ratios);
	return estimate;
}

static struct estimate logarithm_of(const struct repeats *repeats)
{
	double *values = repeats_seconds(repeats);
	struct estimate estimate;

	for (size_t i = 0; i < repeats->count; i++)
		values[i] = log(values[i]);
	estimate = estimate_trimmed_mean(values, repeats->count);
	free(values);
	return estimate;
}

static const struct row *time_row(const struct document *result)
{
	return metrics_find(document_table(result, "metrics"), METRICS_TOTAL, "seconds");
}

static double total_of(const struct document *result, const char *metric)
{
	return metrics_value(document_table(result, "metrics"), METRICS_TOTAL, metric);
}

/* NAN unless it tells how runs differ. */
static double spread_of(const struct document *result)
{
	const struct row *row = time_row(result);
	const struct column *column = row ? table_column(row->table, "value") : NULL;

	return column && diff_spread_is_of_runs(result, row, column) ? row_spread(row, "value") :
								       NAN;
}

static double preemption_rate(const struct repeats_run *run)
{
	return run->preemptions / run->cpu_seconds;
}

/* Two series that were not made in turn can meet different neighbours. Where the slower shows it,
 * only a change that the CPU time shares is believed. */
static bool is_crowded_out(const struct repeats *slower, const struct repeats *faster,
			   double least_change)
{
	struct repeats_run slow = repeats_median(slower);
	struct repeats_run fast = repeats_median(faster);
	double change = log(slow.seconds / fast.seconds);
	bool was_queued =
		slow.queued_seconds > CROWDED_SHARE_OF_CHANGE * (slow.seconds - fast.seconds);
	bool was_preempted = preemption_rate(&slow) > fmax(CROWDED_PREEMPTIONS_PER_SECOND,
							   CROWDED_FACTOR * preemption_rate(&fast));

	return (was_queued || was_preempted) &&
	       log(slow.cpu_seconds / fast.cpu_seconds) < fmax(least_change, change / 2);
}

/* The logarithm of how far the core's own speed can have moved the time; 0 if that is not known. */
static double drift_of(const struct repeats *earlier, const struct repeats *later)
{
	const struct repeats_run high[] = { repeats_quantile(earlier, 0.75),
					    repeats_quantile(later, 0.75) };
	const struct repeats_run low[] = { repeats_quantile(earlier, 0.25),
					   repeats_quantile(later, 0.25) };
	double slowing = fmax(high[0].probe_seconds, high[1].probe_seconds) /
			 fmin(low[0].probe_seconds, low[1].probe_seconds);
	double busy_share = fmin(1, fmax(high[0].cpu_seconds / high[0].seconds,
					 high[1].cpu_seconds / high[1].seconds));

	return fmax(log1p(busy_share * (slowing - 1)), 0);
}

/* The standard error alone would not do: a machine drifts between one series and the next. */
static void find_margin(struct diff_speedup *speedup, const struct document *before,
			const struct document *after, double tolerance)
{
	struct repeats earlier = repeats_read(before);
	struct repeats later = repeats_read(after);
	struct estimate change = estimate_difference(logarithm_of(&earlier), logarithm_of(&later));
	double scatter = fmax(DIFF_SPREADS_OF_NOISE * hypot(spread_of(before), spread_of(after)),
			      estimate_margin(change));
	double size = fabs(log(speedup->factor));
	bool is_slower = speedup->factor < 1;

	speedup->before_runs = earlier.count ?: 1;
	speedup->after_runs = later.count ?: 1;
	speedup->margin = scatter + drift_of(&earlier, &later);
	if (size > scatter && size <= speedup->margin)
		speedup->judgement.note = DRIFTED;
	if (is_crowded_out(is_slower ? &later : &earlier, is_slower ? &earlier : &later,
			   speedup->margin + tolerance)) {
		speedup->judgement.note = CROWDED;
		speedup->margin += size;
	}
	free(earlier.runs);
	free(later.runs);
}

static void find_paired(struct diff_speedup *speedup, const struct diff_options *options)
{
	struct estimate estimate =
		diff_speedup_of_pairs(options->paired_before, options->paired_after);

	speedup->before_seconds = repeats_median(options->paired_before).seconds;
	speedup->after_seconds = repeats_median(options->paired_after).seconds;
	speedup->factor = exp(estimate.value);
	speedup->margin = estimate_margin(estimate);
	speedup->before_runs = speedup->after_runs = options->paired_before->count;
	speedup->is_paired = true;
}

static bool sources_differ(const struct document *before, const struct document *after)
{
	return time_row(before) && time_row(after) &&
	       row_source(time_row(before), NULL) != row_source(time_row(after), NULL);
}

struct diff_speedup diff_speedup_find(const struct document *before, const struct document *after,
				      const struct diff_options *options)
{
	struct diff_speedup speedup = { .before_seconds = total_of(before, "seconds"),
					.after_seconds = total_of(after, "seconds") };
	struct diff_judgement *judgement = &speedup.judgement;

	speedup.factor = speedup.before_seconds / speedup.after_seconds;
	if (options->paired_before)
		find_paired(&speedup, options);
	else
		find_margin(&speedup, before, after, options->tolerance);
	judgement->relative = 1 / speedup.factor - 1;
	judgement->noise = fabs(expm1(copysign(speedup.margin, judgement->relative)));
	judgement->verdict =
		diff_weigh(judgement->relative, judgement->noise, options->tolerance, BETTER_LOWER);
	if (judgement->verdict == DIFF_TOLERATED) {
		judgement->note = NULL;
	} else if (isnan(speedup.margin) || isnan(speedup.factor)) {
		judgement->verdict = DIFF_CHANGED;
		judgement->note = speedup.is_paired ? "one pair of runs gives no verdict; raise "
						      "--time-limit" :
						      NO_SPREAD;
	} else if (!speedup.is_paired && sources_differ(before, after)) {
		judgement->verdict = DIFF_CHANGED;
		judgement->note = "the two were obtained in different ways";
	}
	return speedup;
}

/* "Twice as long" is plainer than "half as fast". */
static void append_interval(char **text, const struct diff_speedup *speedup)
{
	bool is_slower = speedup->factor < 1;
	double factor = is_slower ? 1 / speedup->factor : speedup->factor;
	/* Enough digits to tell the ends of a narrow interval apart. */
	int decimals = 3 - (factor >= LARGE_FACTOR) - (factor >= HUGE_FACTOR);

	text_append(text, "%.*f times as %s", decimals, factor, is_slower ? "long" : "fast");
	if (speedup->margin >= 0)
		text_append(text, " (%.*f to %.*f)", decimals, factor / exp(speedup->margin),
			    decimals, factor * exp(speedup->margin));
}

static const char *headline(const struct diff_speedup *speedup)
{
	if (speedup->judgement.verdict == DIFF_IMPROVEMENT)
		return "Faster";
	if (speedup->judgement.verdict == DIFF_REGRESSION)
		return "Slower";
	if (speedup->judgement.verdict == DIFF_CHANGED || isnan(speedup->margin))
		return "No verdict on time";
	return "No change shown";
}

static void describe_time(const struct diff_speedup *speedup, struct document *document)
{
	const char *note = speedup->judgement.note;
	char *text = text_format("%s: ", headline(speedup));

	append_interval(&text, speedup);
	text_append(&text, ", from %s to %s",
		    unit_format(speedup->before_seconds, UNIT_SECONDS).text,
		    unit_format(speedup->after_seconds, UNIT_SECONDS).text);
	if (speedup->is_paired)
		text_append(&text, " in %zu pair%s of runs", speedup->before_runs,
			    speedup->before_runs == 1 ? "" : "s");
	else if (speedup->before_runs > 1 && speedup->after_runs > 1)
		text_append(&text, " in %zu and %zu runs", speedup->before_runs,
			    speedup->after_runs);
	else if (isnan(speedup->margin))
		note = "one run says nothing of how runs differ, so use --repeat or compare";
	document_add_summary(document, "%s%s%s.", text, note ? "; " : "", note ?: "");
	free(text);
}

static void describe_work(const struct diff_context *context, struct document *document)
{
	double before = total_of(context->before, "instructions");
	double after = total_of(context->after, "instructions");

	if (before > 0 && after >= 0)
		document_add_summary(
			document,
			"Instructions: from %s to %s (%+.1f%%). For the change in time, "
			"use --repeat or compare.",
			unit_format(before, UNIT_COUNT).text, unit_format(after, UNIT_COUNT).text,
			100 * (after / before - 1));
}

static void tabulate(const struct diff_speedup *speedup, struct document *document)
{
	struct table *table = document_add_table(document, "speedup", "Change in time", columns,
						 ARRAY_LENGTH(columns));
	struct row *row = table_add_row(table);

	table->detail = true;
	table_set_caption(table, "The times are medians, and the interval has %d%% confidence.",
			  ESTIMATE_CONFIDENCE_PERCENT);
	row_set_real(row, "before", speedup->before_seconds);
	row_set_real(row, "after", speedup->after_seconds);
	row_set_real(row, "speedup", speedup->factor);
	row_set_real(row, "speedup_low", speedup->factor / exp(speedup->margin));
	row_set_real(row, "speedup_high", speedup->factor * exp(speedup->margin));
	row_set_text(row, "verdict", diff_verdict_name(speedup->judgement.verdict));
	row_set_int(row, "runs_before", (int64_t)speedup->before_runs);
	row_set_int(row, "runs_after", (int64_t)speedup->after_runs);
	row_set_source(row, SOURCE_DERIVED);
	if (speedup->judgement.note || isnan(speedup->margin))
		row_add_note(row, NULL, "%s", speedup->judgement.note ?: NO_SPREAD);
}

void diff_speedup_describe(const struct diff_speedup *speedup, const struct diff_context *context,
			   struct document *document)
{
	if (speedup->before_seconds > 0 && speedup->after_seconds > 0) {
		describe_time(speedup, document);
		tabulate(speedup, document);
	} else {
		describe_work(context, document);
	}
}

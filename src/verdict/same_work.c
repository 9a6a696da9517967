#include "verdict/same_work.h"

#include <math.h>
#include <stdlib.h>

#include "base/text.h"
#include "verdict/native_time.h"

/* Code that only the native run executed is pointed out from this many samples and this share. */
#define NOTABLE_SAMPLES 20
#define NOTABLE_SHARE 0.25

/* Two runs of the same work can differ by this much on a busy machine. */
#define NOISE_FACTOR 1.5
#define NOISE_SECONDS 0.05

/* As when the second run finds its results made already, and ends well without the work. */
static char *differ_in_code(const struct table *profile, const struct table *functions)
{
	const char *example = NULL;
	double uncounted = 0;
	double all = 0;

	for (size_t i = 0; i < profile->row_count; i++) {
		const struct row *row = profile->rows[i];

		if (!row_has(row, "object") || !row_has(row, "samples") ||
		    text_starts_with(row_text(row, "object"), SYMBOLS_JIT))
			continue;
		all += row_real(row, "samples");
		if (native_time_find_function(functions, row_text(row, "function"),
					      row_text(row, "object")))
			continue;
		uncounted += row_real(row, "samples");
		example = example ?: row_text(row, "function");
	}
	if (!example || uncounted < fmax(NOTABLE_SAMPLES, all * NOTABLE_SHARE))
		return NULL;
	return text_format("%.0f%% of the native run's samples are in code that the counted run "
			   "never executed, such as %s",
			   100 * uncounted / all, example);
}

static double working_seconds(const struct table *profile)
{
	double seconds = 0;

	for (size_t i = 0; i < profile->row_count; i++) {
		const struct row *row = profile->rows[i];

		if (row_has(row, "object") && row_has(row, "spin_share"))
			seconds += row_real(row, "cpu_seconds") * (1 - row_real(row, "spin_share"));
	}
	return seconds;
}

/* As when the program works until a time is up, or stops at the first match. */
static char *differ_in_amount(const struct table *profile, const struct counts_time *counted)
{
	double native = working_seconds(profile);
	double derived = counted->cpu_seconds - counted->spin_seconds;

	if (native <= NOISE_FACTOR * derived + NOISE_SECONDS &&
	    derived * (1 - counted->spread) <= NOISE_FACTOR * native + NOISE_SECONDS)
		return NULL;
	return text_format("The native run worked for %s of CPU time, and the counted run's work "
			   "would take %s",
			   unit_format(native, UNIT_SECONDS).text,
			   unit_format(derived, UNIT_SECONDS).text);
}

static bool refuse(struct document *counted, const char *id, char *evidence)
{
	document_add_remark(counted, FINDING_WARNING, id,
			    "%s. The two did different work, so the native time is not used.",
			    evidence);
	free(evidence);
	return false;
}

bool same_work_check(const struct document *timed, const struct counts *counts, int counted_status,
		     struct document *counted)
{
	int native_status = (int)json_integer_value(document_condition(timed, "exit_status"));
	const struct table *profile = document_table(timed, "profile");
	char *evidence;

	if (native_status != counted_status)
		return refuse(
			counted, "runs-differ",
			text_format(
				"The native run ended with status %d and the counted run with %d",
				native_status, counted_status));
	if (!native_time_was_sampled(timed))
		return true;
	evidence = differ_in_code(profile, document_table(counted, "functions"));
	if (!evidence && counts->is_sampled)
		evidence = differ_in_amount(profile, &counts->time);
	return !evidence || refuse(counted, "work-differs", evidence);
}

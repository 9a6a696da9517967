#include "verdict/clock_effect.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"

/* A core keeps a lowered clock for a millisecond or so after the last wide instruction, so even a
 * little such code counts; but one stray sample should not. */
#define COUNTED_SHARE 0.02
#define SUMMARY_NAMES 5

static const struct column columns[] = {
	{ .name = "relative_clock",
	  .heading = "clock",
	  .role = COLUMN_VALUE,
	  .type = TYPE_REAL,
	  .unit = UNIT_SHARE,
	  .better = BETTER_HIGHER,
	  .source = SOURCE_DERIVED,
	  .detail = true,
	  .help = "The clock under such code over that under integer code, by bench clock" },
	{ .name = "lowers_clock",
	  .heading = "lowers clock",
	  .role = COLUMN_VALUE,
	  .type = TYPE_BOOL,
	  .source = SOURCE_DERIVED,
	  .detail = true,
	  .help = "Whether that differs by more than the noise" },
};

/* Integer SIMD and moves are not measured, and are lighter work than arithmetic of their width. So
 * that can clear them, but not convict them. */
static const struct {
	const char *share;
	const char *label;
	const char *width;	  /* of floating-point arithmetic */
	const char *width_column; /* of other code */
} kinds[] = {
	{ "scalar_share", "scalar arithmetic", "scalar", NULL },
	{ "simd128_share", "128-bit arithmetic", "128", NULL },
	{ "simd256_share", "256-bit arithmetic", "256", NULL },
	{ "simd512_share", "512-bit arithmetic", "512", NULL },
	{ "amx_share", "AMX code", "amx", NULL },
	{ "integer_simd_share", "integer SIMD", NULL, "widest_integer" },
	{ "simd_move_share", "vector moves", NULL, "widest_move" },
};

/* The measurement whose number of threads is nearest, by ratio. NULL if there is none. */
static const struct row *find_response(const struct table *clock, const char *width,
				       const char *kernel, double threads)
{
	const struct row *nearest = NULL;
	double nearest_distance = INFINITY;

	for (size_t i = 0; i < clock->row_count; i++) {
		const struct row *row = clock->rows[i];
		double distance = fabs(log(row_real(row, "threads") / threads));

		if (text_equal(row_text(row, "width"), width) &&
		    text_equal(row_text(row, "kernel"), kernel) && row_has(row, "relative_clock") &&
		    row_has(row, "lowers_clock") && distance < nearest_distance) {
			nearest = row;
			nearest_distance = distance;
		}
	}
	return nearest;
}

static bool is_worse(const struct row *a, const struct row *b)
{
	if (row_bool(a, "lowers_clock") != row_bool(b, "lowers_clock"))
		return row_bool(a, "lowers_clock");
	return row_real(a, "relative_clock") < row_real(b, "relative_clock");
}

/* The ranks of an MPI job load the chip as the threads of one process would. */
static double cpus_running(const struct table *processes, const char *share)
{
	double cpus = 0;

	for (size_t i = 0; i < processes->row_count; i++)
		if (row_real(processes->rows[i], share) >= COUNTED_SHARE)
			cpus += row_real(processes->rows[i], "cpu_share");
	return fmax(1, cpus);
}

/* `cpus` has a figure for each of the kinds. */
static void judge(struct row *process, const struct table *clock, const double *cpus)
{
	const struct row *worst = NULL;
	const char *unmeasured = NULL;

	for (size_t i = 0; i < ARRAY_LENGTH(kinds); i++) {
		const char *width =
			kinds[i].width ? kinds[i].width : row_text(process, kinds[i].width_column);
		bool fused = kinds[i].width && row_real(process, "fma_share") >= COUNTED_SHARE;
		const struct row *response;

		if (!(row_real(process, kinds[i].share) >= COUNTED_SHARE))
			continue;
		response = find_response(clock, width, fused ? "fma" : "mul+add", cpus[i]);
		if (!response || (!kinds[i].width && row_bool(response, "lowers_clock")))
			unmeasured = kinds[i].label;
		else if (!worst || is_worse(response, worst))
			worst = response;
	}
	if (unmeasured && !(worst && row_bool(worst, "lowers_clock"))) {
		row_set_missing(process, "lowers_clock", "bench clock has no figure for its %s",
				unmeasured);
		return;
	}
	row_set_real(process, "relative_clock", worst ? row_real(worst, "relative_clock") : 1);
	row_set_bool(process, "lowers_clock", worst && row_bool(worst, "lowers_clock"));
	if (worst && row_is_marked(worst, "disturbed"))
		row_add_note(process, "relative_clock",
			     "bench clock was disturbed, so the fall may be smaller");
}

static void summarise(struct document *document, const struct table *processes)
{
	char *list = NULL;
	size_t lowering = 0;
	size_t judged = 0;
	size_t sampled = 0;

	for (size_t i = 0; i < processes->row_count; i++) {
		const struct row *row = processes->rows[i];

		sampled += row_has(row, "widest");
		judged += row_has(row, "lowers_clock");
		if (row_bool(row, "lowers_clock") && lowering++ < SUMMARY_NAMES)
			text_append(&list, "%s%s (%d) by %s%.0f%%", list ? ", " : "",
				    row_text(row, "command"), (int)row_int(row, "pid"),
				    row_note(row, "relative_clock") ? "up to " : "",
				    100 * (1 - row_real(row, "relative_clock")));
	}
	if (lowering > SUMMARY_NAMES)
		text_append(&list, " and %zu more", lowering - SUMMARY_NAMES);
	if (lowering)
		document_add_summary(document, "Code that lowers this machine's clock: %s.", list);
	else if (judged)
		document_add_summary(document, "None of %s lowers this machine's clock.",
				     judged == sampled ? "this code" :
							 "the code that could be judged");
	free(list);
}

void clock_effect_add(struct document *document, const struct document *response)
{
	const struct table *clock = response ? document_table(response, "clock") : NULL;
	struct table *processes = document_table(document, "processes");
	double cpus[ARRAY_LENGTH(kinds)];

	for (size_t i = 0; i < ARRAY_LENGTH(columns); i++)
		table_add_column(processes, &columns[i]);
	if (!clock) {
		document_add_finding(
			document,
			&(struct finding){ .id = "clock-response-unknown",
					   .level = FINDING_NOTE,
					   .message = "The effect on the clock is not known",
					   .remedy = "run 'hwassay bench clock' once" });
		return;
	}
	document_set_condition_text(document, "clock_response_measured",
				    json_string_value(json_object_get(response->run, "started")));
	for (size_t i = 0; i < ARRAY_LENGTH(kinds); i++)
		cpus[i] = cpus_running(processes, kinds[i].share);
	for (size_t i = 0; i < processes->row_count; i++)
		if (row_has(processes->rows[i], "widest"))
			judge(processes->rows[i], clock, cpus);
	summarise(document, processes);
}

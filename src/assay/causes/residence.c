#include "assay/causes/residence.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/statistics.h"
#include "usage/counts/figures.h"

#define RECENT_LINES 64
#define NEIGHBOUR_LINES 2
#define FETCHED_ONE_IN 3
#define WIDE_BYTES MACHINE_SURE_L3_BYTES
#define SOME_SHARE 0.15
#define FEWEST_WRITTEN_LINES 2048
#define NEARLY_ALL 0.9
#define MODEL_SLACK 1.15 /* for its sampling of lines */

enum use {
	USE_QUICK,     /* its first load was */
	USE_SLOW,      /* its first load was as slow as one from DRAM */
	USE_STREAMED,  /* so it was prefetched for the tracer too, and its time says little */
	USE_COLD,      /* for certain */
	USE_BYPASSING, /* a non-temporal store, which loads nothing */
	USE_COUNT,
};

/* What the cache model expects of the modelled steps. */
struct traffic {
	bool is_known;
	double l3_lines, dram_lines;
};

struct span {
	uint64_t lowest, highest;
};

bool residence_continues_stream(struct residence_recent *recent, uint64_t line)
{
	bool is_near = false;

	recent->count++;
	for (uint64_t other = line - NEIGHBOUR_LINES; other != line + NEIGHBOUR_LINES + 1;
	     other++) {
		size_t slot = other % RESIDENCE_RECENT_SLOTS;

		is_near |= other != line && recent->slots[slot].line == other &&
			   recent->count - recent->slots[slot].count < RECENT_LINES;
	}
	recent->slots[line % RESIDENCE_RECENT_SLOTS].line = line;
	recent->slots[line % RESIDENCE_RECENT_SLOTS].count = recent->count;
	return is_near;
}

static struct traffic expect_traffic(const struct study *study)
{
	struct traffic traffic = { 0 };
	double known_runs = 0, runs = 0;

	for (size_t i = 0; i < study->trace->instruction_count; i++) {
		const struct study_instruction *instruction = &study->instructions[i];
		const struct quantities *work =
			instruction->piece ? &instruction->piece->work : NULL;
		double share;

		runs += instruction->runs;
		if (!work || !work->of[QUANTITY_INSTRUCTIONS] || !figures_know_traffic(work))
			continue;
		known_runs += instruction->runs;
		share = instruction->runs / (double)work->of[QUANTITY_INSTRUCTIONS] /
			TRACE_LINE_BYTES;
		traffic.l3_lines += share * (double)work->of[QUANTITY_L3_BYTES];
		traffic.dram_lines += share * (double)(work->of[QUANTITY_DRAM_LOADS] +
						       work->of[QUANTITY_DRAM_ALLOCATES]);
	}
	traffic.is_known = 2 * known_runs > runs;
	traffic.l3_lines *= runs / fmax(known_runs, 1);
	traffic.dram_lines *= runs / fmax(known_runs, 1);
	return traffic;
}

/* Its code goes beyond L2 too seldom to account for the lines that it used. */
static bool stays_in_l2(const struct study *study, const struct traffic *traffic)
{
	const struct trace *trace = study->trace;
	double fetched =
		traffic->l3_lines * trace->step_count / (double)(study->end - study->start);

	return (uint64_t)trace->line_count * TRACE_LINE_BYTES < study->machine->l2.size_bytes &&
	       (traffic->is_known ? fetched * FETCHED_ONE_IN < trace->line_count : study->is_brief);
}

static enum use use_of(const struct study *study, const struct traffic *traffic,
		       const struct trace_line *line, struct residence_recent *recent,
		       struct span *spans)
{
	bool is_streamed = residence_continues_stream(recent, line->address / TRACE_LINE_BYTES);
	bool is_slow = line->flags & (TRACE_LINE_SLOW | (is_streamed ? TRACE_LINE_PAGE_SLOW : 0));
	const struct study_instruction *user;
	struct span *span;

	if (line->first_step >= study->trace->step_count ||
	    study_is_further(study, line->first_step))
		return USE_QUICK;
	user = study_instruction_at(study, line->first_step);
	span = &spans[user - study->instructions];
	*span = (struct span){ MIN(span->lowest ?: line->address, line->address),
			       MAX(span->highest, line->address) };
	if (user->is_non_temporal)
		return USE_BYPASSING;
	if (is_slow &&
	    ((!traffic->is_known && !is_streamed) || span->highest - span->lowest > WIDE_BYTES))
		return USE_COLD;
	return is_streamed ? USE_STREAMED : is_slow ? USE_SLOW : USE_QUICK;
}

/* The model's lines from DRAM go to those that are surely cold, then to streams, then to the slow.
 * Any that are left were prefetched for the tracer. */
static void share_out(double lines, const double counts[USE_COUNT], double shares[USE_COUNT])
{
	shares[USE_COLD] = shares[USE_BYPASSING] = 1;
	lines = fmax(0, lines - counts[USE_COLD]);
	shares[USE_STREAMED] = MODEL_SLACK * lines / fmax(counts[USE_STREAMED], 1);
	shares[USE_SLOW] = MODEL_SLACK * (lines - counts[USE_STREAMED]) / fmax(counts[USE_SLOW], 1);
	shares[USE_QUICK] =
		(lines - counts[USE_STREAMED] - counts[USE_SLOW]) / fmax(counts[USE_QUICK], 1);
}

/* By a draw for each page, so that a stream stays one. */
static void draw_cold_lines(struct study *study, const uint8_t *uses, const double *shares)
{
	size_t written = 0;

	for (size_t i = 0; i < study->trace->line_count; i++) {
		uint64_t state = study->lines[i].address / TRACE_PAGE_BYTES;

		study->is_cold[i] =
			ldexp((double)(statistics_random(&state) >> 32), -32) < shares[uses[i]];
		study->cold_count += study->is_cold[i];
		written += study->is_cold[i] && study->lines[i].flags & TRACE_LINE_WRITTEN &&
			   (uses[i] == USE_STREAMED || uses[i] == USE_BYPASSING);
	}
	study->writes_back = written > FEWEST_WRITTEN_LINES &&
			     (double)written > SOME_SHARE * study->trace->line_count;
}

void residence_find(struct study *study)
{
	const struct trace *trace = study->trace;
	struct traffic traffic = expect_traffic(study);
	struct residence_recent *recent = memory_alloc(1, sizeof(*recent));
	struct span *spans = memory_alloc(trace->instruction_count, sizeof(*spans));
	uint8_t *uses = memory_alloc(trace->line_count, sizeof(*uses));
	double counts[USE_COUNT] = { 0 }, shares[USE_COUNT], streamed = 0, slow = 0;

	study->stays_in_l2 = stays_in_l2(study, &traffic);
	for (size_t i = 0; i < trace->line_count; i++) {
		const struct trace_line *line = &study->lines[i];

		uses[i] = use_of(study, &traffic, line, recent, spans);
		counts[uses[i]] +=
			line->first_step >= study->start && line->first_step < study->end;
		streamed += uses[i] == USE_STREAMED;
		slow += uses[i] == USE_STREAMED && line->flags & TRACE_LINE_PAGE_SLOW;
	}
	share_out(traffic.dram_lines, counts, shares);
	/* The cache model has the whole of a large L3, which a guest seldom gets. But others take
	 * over any L3 during the pause, so a stream must have been slow from the trace's start. */
	if (!traffic.is_known)
		shares[USE_STREAMED] = slow / fmax(streamed, 1);
	if (study->machine->l3_bytes > WIDE_BYTES && slow > NEARLY_ALL * streamed)
		shares[USE_STREAMED] = 1;
	if (!study->stays_in_l2)
		draw_cold_lines(study, uses, shares);
	free(uses);
	free(spans);
	free(recent);
}

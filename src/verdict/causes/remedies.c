#include "verdict/causes/remedies.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "usage/counts/figures.h"
#include "verdict/causes/evidence.h"
#include "verdict/causes/kernel_time.h"
#include "verdict/words.h"

/* A smaller gain lies within the model's error, so the change might as well be a loss. */
#define LEAST_GAIN 1.2

/* Of the run, for a change to be worth a row. */
#define LEAST_SAVED_SHARE 0.005

/* Less is what a program spends on starting, with many small files that no buffer would join. */
#define LEAST_BUFFERED_SHARE 0.05

#define PAGE_BYTES 4096

/* A page that faults more often than this was given back to the system in between. */
#define LEAST_FAULTS_PER_PAGE 2

/* The flags of GCC, Clang and Fortran compilers that decide about vectors. */
#define TELLING_FLAGS \
	"-O* -march=* -mavx2 -mavx512f -mprefer-vector* -f*vectorize -f*-math -fopenmp*"

static const struct {
	const char *id;
	enum cause cause;
	const char *advice;
} changes[MODEL_CHANGE_COUNT] = {
	[MODEL_MORE_ACCUMULATORS] = { "more-accumulators", CAUSE_DEPENDENCY,
				      "use several accumulators" },
	[MODEL_BRANCH_FREE] = { "branch-free", CAUSE_BRANCH_MISSES,
				"make it branch-free, with a select or a mask" },
	[MODEL_INTERCHANGE] = { "interchange", CAUSE_SCATTERED_ACCESS,
				"interchange the loops for a unit stride, if no dependence forbids "
				"it" },
	[MODEL_PADDING] = { "padding", CAUSE_SCATTERED_ACCESS, "pad each row by a cache line" },
	[MODEL_HUGE_PAGES] = { "huge-pages", CAUSE_SCATTERED_ACCESS,
			       "put its data in huge pages, with madvise(MADV_HUGEPAGE)" },
	[MODEL_RECIPROCAL] = { "reciprocal", CAUSE_DIVIDER,
			       "multiply by the reciprocal, since the divisor does not change" },
	[MODEL_FLUSH_DENORMALS] = { "flush-denormals", CAUSE_DENORMALS,
				    "flush denormals to zero (FTZ and DAZ)" },
	[MODEL_NON_TEMPORAL_STORES] = { "non-temporal-stores", CAUSE_BANDWIDTH,
					"use non-temporal stores" },
	[MODEL_SEPARATE_LINES] = { "separate-lines", CAUSE_SHARING,
				   "pad each thread's data to a cache line of its own" },
	[MODEL_VECTORS] = { "vectors", CAUSE_THROUGHPUT, "vectorise it" },
};

/* Takes over `advice`. Other work on the CPUs would slow a faster program in proportion, so the
 * time that it took plays no part in a gain. */
static void add(struct explanation *explanation, const char *id, const struct split_part *part,
		enum cause cause, const char *calls, double saved_seconds, char *advice)
{
	const struct split_part own = { .seconds = part->seconds - part->time.queued_seconds };
	const struct explanation_remedy remedy = { .id = id,
						   .part = part,
						   .cause = cause,
						   .saved_seconds = saved_seconds,
						   .advice = advice,
						   .gain = split_gain(&own, saved_seconds),
						   .calls = calls };

	if (remedy.saved_seconds >= LEAST_SAVED_SHARE * explanation->split.program.seconds)
		*ARRAY_APPEND(explanation->remedies, explanation->remedy_count) = remedy;
	else
		free(remedy.advice);
}

static void append_flags(char **text, const struct counts_loop *loop)
{
	char *producer = text_copy(symbols_producer(loop->object, loop->offset));
	const char *opening = "; compiled with";
	bool has_flags = producer && strstr(producer, " -");
	bool has_level = producer && strstr(producer, " -O");

	for (char *rest = producer, *word; (word = strsep(&rest, " "));) {
		if (!text_matches_any(TELLING_FLAGS, word, 0))
			continue;
		text_append(text, "%s %s", opening, word);
		opening = "";
	}
	if (has_flags && !has_level)
		text_append(text, "%s", *opening ? "; compiled without -O" : " and no -O");
	free(producer);
}

static void append_independence(char **text, const struct split_part *stretch)
{
	const struct model_code *code = stretch->code;
	char *place;

	switch (code ? code->independence : MODEL_INDEPENDENCE_UNKNOWN) {
	case MODEL_INDEPENDENT:
		text_append(text, "its iterations were independent");
		break;
	case MODEL_INDEPENDENT_BUT_SUM:
		text_append(text, "its iterations were independent but for %s",
			    code->chain.is_float ? "an ordered sum" : "a sum");
		if (code->chain.is_float && !symbols_is_generated(stretch->loop->object))
			text_append(text, ", which `omp simd reduction` may reorder");
		break;
	case MODEL_DEPENDENT:
		place = evidence_place(stretch, code->carried.offset);
		text_append(text, "each iteration needs a result of an earlier one, at %s", place);
		free(place);
		break;
	default:
		text_append(text, "whether its iterations were independent is not known");
	}
}

/* What the run and the binary show of why the loop is scalar. */
static char *reasons_for_scalar(const struct split_part *stretch)
{
	char *text = NULL;

	append_independence(&text, stretch);
	if (stretch->code && stretch->code->call.text[0]) {
		char *place = evidence_place(stretch, stretch->code->call.offset);

		text_append(&text, "; it makes a call at %s", place);
		free(place);
	}
	append_flags(&text, stretch->loop);
	return text;
}

char *remedies_account_for_scalar(const struct split_part *stretch)
{
	double cycles = stretch->code ? stretch->code->cycles_after[MODEL_VECTORS] : 0;
	double gain = split_gain(stretch, split_saving(stretch, cycles));
	char *text;

	if (!stretch->loop || stretch->loop->is_vectorised)
		return NULL;
	text = reasons_for_scalar(stretch);
	if (cycles > 0 && gain >= LEAST_GAIN)
		text_append(&text, "; vectors would make it %s", words_gain(gain).text);
	else if (cycles > 0)
		text_append(&text, "; vectors would gain little");
	return text;
}

static void append_write_allocate(char **advice, const struct split_part *stretch)
{
	const struct quantities *work =
		stretch->loop ? &stretch->loop->work : &stretch->function->work;
	double allocated = (double)work->of[QUANTITY_DRAM_ALLOCATES];

	if (allocated > 0)
		text_append(advice, ", since %s of the traffic is write-allocate",
			    words_fraction(allocated / (double)figures_dram_bytes(work)).text);
}

static char *advise(const struct split_part *stretch, enum model_change change)
{
	char *advice = text_copy(changes[change].advice);

	if (change == MODEL_NON_TEMPORAL_STORES)
		append_write_allocate(&advice, stretch);
	if (change == MODEL_MORE_ACCUMULATORS && stretch->code->chain.is_float)
		text_append(&advice, ", which changes the rounding");
	if (change == MODEL_VECTORS && stretch->loop) {
		char *reasons = reasons_for_scalar(stretch);

		text_append(&advice, " with %u-bit vectors (%s)", stretch->code->vector_bits,
			    reasons);
		free(reasons);
	}
	return advice;
}

static void add_changes(struct explanation *explanation, const struct split_part *stretch)
{
	for (enum model_change change = 0; stretch->code && change < MODEL_CHANGE_COUNT; change++) {
		double saved = split_saving(stretch, stretch->code->cycles_after[change]);
		enum cause cause = changes[change].cause;

		if (saved <= 0 || split_gain(stretch, saved) < LEAST_GAIN)
			continue;
		if (change == MODEL_HUGE_PAGES &&
		    stretch->cause_seconds[CAUSE_MEMORY_LATENCY] > stretch->cause_seconds[cause])
			cause = CAUSE_MEMORY_LATENCY;
		add(explanation, changes[change].id, stretch, cause, NULL, saved,
		    advise(stretch, change));
	}
}

/* Memory that was kept would fault once in each process, and need no calls to come and go. */
static void add_kept_memory(struct explanation *explanation)
{
	const struct explanation_input *input = &explanation->input;
	const struct split_part *program = &explanation->split.program;
	double pages =
		(double)input->peak_bytes / PAGE_BYTES * (double)input->counts->program_count;
	double calls = kernel_time_of_calls(input->profile, KERNEL_MEMORY_CALLS).seconds;
	double repeats = program->time.faults / pages;

	if (pages <= 0 || repeats < LEAST_FAULTS_PER_PAGE || calls <= 0)
		return;
	add(explanation, "keep-memory", program, CAUSE_PAGE_FAULTS, NULL,
	    program->time.fault_seconds * (1 - 1 / repeats) + calls,
	    text_format("%s, since each page faults %.0f times",
			kernel_time_shows_malloc(input->profile) ?
				"have malloc keep freed memory, with MALLOC_MMAP_MAX_=0 "
				"MALLOC_TRIM_THRESHOLD_=-1 in the environment" :
				"reuse buffers instead of mapping them anew",
			repeats));
}

/* A call costs about as much as copying a page, so one for each small piece is nearly all waste. */
static void add_buffering(struct explanation *explanation, const char *id, const char *what,
			  const char *calls, const struct counts_transfers *transfers)
{
	double seconds = kernel_time_of_calls(explanation->input.profile, calls).seconds;
	const struct split_part *program = &explanation->split.program;
	double bytes;

	if (transfers->small_seconds <= 0)
		return;
	bytes = transfers->small_byte_seconds / transfers->small_seconds;
	seconds *= transfers->small_seconds / transfers->seconds / (1 + bytes / PAGE_BYTES);
	if (seconds < LEAST_BUFFERED_SHARE * (program->seconds - program->time.queued_seconds))
		return;
	add(explanation, id, program, CAUSE_SYSTEM_CALLS, calls, seconds,
	    text_format("buffer its small %s, which move about %.0f byte%s each", what, bytes,
			lround(bytes) == 1 ? "" : "s"));
}

static int by_falling_saving(const void *a, const void *b)
{
	double first = ((const struct explanation_remedy *)a)->saved_seconds;
	double second = ((const struct explanation_remedy *)b)->saved_seconds;

	return (first < second) - (first > second);
}

void remedies_find(struct explanation *explanation)
{
	const struct counts *counts = explanation->input.counts;

	for (size_t i = 0; i < explanation->split.stretch_count; i++)
		add_changes(explanation, explanation->split.stretches[i]);
	add_kept_memory(explanation);
	add_buffering(explanation, "buffering", "writes", "write pwrite64", &counts->writes);
	add_buffering(explanation, "read-buffering", "reads", "read pread64", &counts->reads);
	if (explanation->remedies)
		qsort(explanation->remedies, explanation->remedy_count,
		      sizeof(*explanation->remedies), by_falling_saving);
}

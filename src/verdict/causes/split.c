#include "verdict/causes/split.h"

#include <math.h>
#include <stdlib.h>

#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"

/* A cause with this part of the greatest one's time is tied with it. */
#define TIE_SHARE 0.67

/* Less of a part's time is what rounding leaves. */
#define NOTHING_SHARE 1e-3

struct splitter {
	struct split *split;
	double hertz;
	struct map codes;     /* by loop, or else by function */
	struct map functions; /* struct split_part, by function */
};

const char *cause_name(enum cause cause)
{
	static const char *const names[CAUSE_COUNT] = {
		[CAUSE_DEPENDENCY] = "dependency",
		[CAUSE_THROUGHPUT] = "throughput",
		[CAUSE_DIVIDER] = "divider",
		[CAUSE_DENORMALS] = "denormals",
		[CAUSE_BRANCH_MISSES] = "branch-misses",
		[CAUSE_MEMORY_LATENCY] = "memory-latency",
		[CAUSE_BANDWIDTH] = "bandwidth",
		[CAUSE_SCATTERED_ACCESS] = "scattered-access",
		[CAUSE_SHARING] = "sharing",
		[CAUSE_ATOMICS] = "atomics",
		[CAUSE_PAGE_FAULTS] = "page-faults",
		[CAUSE_SYSTEM_CALLS] = "system-calls",
		[CAUSE_WAITING] = "waiting",
		[CAUSE_UNEXPLAINED] = "unexplained",
	};

	return names[cause];
}

double model_cycles(const struct model_code *code)
{
	double cycles = 0;

	for (enum cause cause = 0; cause < CAUSE_MODELLED_COUNT; cause++)
		cycles += code->cycles[cause];
	return cycles;
}

static bool has_prediction(const struct model_code *code)
{
	return code && !code->failure && code->instructions > 0 && model_cycles(code) > 0;
}

static double working_threads(const struct counts_time *time)
{
	return fmax((time->cpu_seconds - time->spin_seconds) / counts_working_seconds(time), 1);
}

static double working_instructions(const struct quantities *work)
{
	return (double)(work->of[QUANTITY_INSTRUCTIONS] - work->of[QUANTITY_SPIN_INSTRUCTIONS]);
}

bool split_model_agrees(const struct split_part *part)
{
	return fabs(part->modelled_seconds - part->traced_seconds) <=
	       SPLIT_TOLERANCE * part->traced_seconds;
}

/* A model that predicts twice the time explains as little as one that predicts half. */
static double explained_seconds(const struct split_part *part)
{
	if (split_model_agrees(part))
		return part->traced_seconds;
	if (part->modelled_seconds < part->traced_seconds)
		return part->modelled_seconds;
	return part->traced_seconds * part->traced_seconds / part->modelled_seconds;
}

static void set_measured_causes(struct split_part *part)
{
	struct counts_time *time = &part->time;
	double *seconds = part->cause_seconds;
	double rest;

	/* Other work takes the CPU from whichever code is running, so it says nothing of that code.
	 */
	if (part->function)
		time->queued_seconds = 0;
	rest = part->seconds = counts_wall_seconds(time);

	seconds[CAUSE_PAGE_FAULTS] = time->fault_seconds;
	seconds[CAUSE_SYSTEM_CALLS] = time->system_seconds;
	seconds[CAUSE_WAITING] = time->asleep_seconds + time->queued_seconds +
				 fmax(time->seconds - counts_working_seconds(time), 0);
	for (enum cause cause = CAUSE_MODELLED_COUNT; cause < CAUSE_UNEXPLAINED; cause++)
		part->saved_seconds[cause] = seconds[cause];
	for (enum cause cause = 0; cause < CAUSE_UNEXPLAINED; cause++)
		rest -= seconds[cause];
	seconds[CAUSE_UNEXPLAINED] = rest > NOTHING_SHARE * part->seconds ? rest : 0;
}

/* Turns the modelled seconds of each cause into its part of the measured ones. */
static void settle(struct split_part *part)
{
	double scale =
		part->modelled_seconds > 0 ? explained_seconds(part) / part->modelled_seconds : 0;

	for (enum cause cause = 0; cause < CAUSE_MODELLED_COUNT; cause++) {
		part->cause_seconds[cause] *= scale;
		part->saved_seconds[cause] *= scale;
	}
	set_measured_causes(part);
}

static void add_modelled(struct split_part *sum, const struct split_part *part)
{
	sum->traced_seconds += part->traced_seconds;
	sum->modelled_seconds += part->modelled_seconds;
	for (enum cause cause = 0; cause < CAUSE_MODELLED_COUNT; cause++) {
		sum->cause_seconds[cause] += part->cause_seconds[cause];
		sum->saved_seconds[cause] += part->saved_seconds[cause];
	}
}

static void note_worst(struct split_part *sum, const struct split_part *stretch)
{
	for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
		if (stretch->cause_seconds[cause] >
		    (sum->worst[cause] ? sum->worst[cause]->cause_seconds[cause] : 0))
			sum->worst[cause] = stretch;
}

/* The measured time gives only how many threads shared the work. */
static void predict(struct split_part *stretch, double hertz)
{
	const struct model_code *code = stretch->code;
	double cycles = model_cycles(code);
	double cycle_seconds = stretch->instructions / code->instructions / hertz /
			       working_threads(&stretch->function->time);

	stretch->traced_seconds = counts_working_seconds(&stretch->time);
	stretch->modelled_seconds = cycles * cycle_seconds;
	for (enum cause cause = 0; cause < CAUSE_MODELLED_COUNT; cause++) {
		stretch->cause_seconds[cause] = fmax(code->cycles[cause], 0) * cycle_seconds;
		stretch->saved_seconds[cause] =
			fmax(cycles - code->cycles_without[cause], 0) * cycle_seconds;
	}
}

static void add_stretch(struct splitter *splitter, struct split_part *function,
			const struct counts_loop *loop, const struct counts_time *time,
			double instructions)
{
	const void *key = loop ? (const void *)loop : function->function;
	const struct model_code *code = map_get(&splitter->codes, (uintptr_t)key);
	struct split *split = splitter->split;
	struct split_part *stretch;

	if (!code && counts_wall_seconds(time) <= time->queued_seconds)
		return;
	stretch = memory_alloc(1, sizeof(*stretch));
	*stretch = (struct split_part){ .function = function->function,
					.loop = loop,
					.code = code,
					.time = *time,
					.instructions = instructions };
	if (has_prediction(code))
		predict(stretch, splitter->hertz);
	add_modelled(function, stretch);
	settle(stretch);
	note_worst(stretch, stretch);
	note_worst(function, stretch);
	note_worst(&split->program, stretch);
	*ARRAY_APPEND(split->stretches, split->stretch_count) = stretch;
}

/* What a function has outside its loops. */
struct remainder {
	struct split_part *function;
	struct counts_time time;
	double instructions;
};

static void take_away(double *from, double part)
{
	*from = fmax(*from - part, 0);
}

static void take_loop(struct remainder *rest, const struct counts_loop *loop)
{
	take_away(&rest->instructions, working_instructions(&loop->work));
	take_away(&rest->time.seconds, loop->time.seconds);
	take_away(&rest->time.fault_seconds, loop->time.fault_seconds);
	take_away(&rest->time.system_seconds, loop->time.system_seconds);
	take_away(&rest->time.asleep_seconds, loop->time.asleep_seconds);
	take_away(&rest->time.cpu_seconds, loop->time.cpu_seconds);
	take_away(&rest->time.spin_seconds, loop->time.spin_seconds);
	take_away(&rest->time.faults, loop->time.faults);
}

static void add_functions(struct splitter *splitter, const struct counts *counts)
{
	struct split *split = splitter->split;

	for (size_t i = 0; i < counts->function_count; i++) {
		const struct counts_function *function = &counts->functions[i];
		struct remainder *rest;

		if (counts_wall_seconds(&function->time) <= function->time.queued_seconds)
			continue;
		rest = memory_alloc(1, sizeof(*rest));
		*rest = (struct remainder){ memory_alloc(1, sizeof(*rest->function)),
					    function->time, working_instructions(&function->work) };
		rest->function->function = function;
		rest->function->time = function->time;
		map_put(&splitter->functions, (uintptr_t)function, rest);
		*ARRAY_APPEND(split->functions, split->function_count) = rest->function;
	}
}

static void add_stretches(struct splitter *splitter, const struct counts *counts)
{
	struct split *split = splitter->split;

	for (size_t i = 0; i < counts->loop_count; i++) {
		const struct counts_loop *loop = &counts->loops[i];
		struct remainder *rest = map_get(&splitter->functions, (uintptr_t)loop->function);

		if (!rest)
			continue;
		add_stretch(splitter, rest->function, loop, &loop->time,
			    working_instructions(&loop->work));
		take_loop(rest, loop);
	}
	for (size_t i = 0; i < split->function_count; i++) {
		struct split_part *function = split->functions[i];
		const struct remainder *rest =
			map_get(&splitter->functions, (uintptr_t)function->function);

		add_stretch(splitter, function, NULL, &rest->time, rest->instructions);
		settle(function);
		add_modelled(&split->program, function);
	}
}

static int by_falling_time(const void *a, const void *b)
{
	double first = (*(const struct split_part *const *)a)->seconds;
	double second = (*(const struct split_part *const *)b)->seconds;

	return (first < second) - (first > second);
}

/* A modelled cause is said to lie in a function, so its evidence has to come from the function that
 * has most of it, though another may have the worst single loop. */
static void choose_worst_functions(struct split *split)
{
	for (enum cause cause = 0; cause < CAUSE_MODELLED_COUNT; cause++) {
		double most = 0;

		for (size_t i = 0; i < split->function_count; i++) {
			const struct split_part *function = split->functions[i];

			if (function->worst[cause] && function->cause_seconds[cause] > most) {
				most = function->cause_seconds[cause];
				split->program.worst[cause] = function->worst[cause];
			}
		}
	}
}

/* A spinning thread takes wall time only while none works, so its CPU time doesn't say how much. */
static void count_spinning_in_wall_time(struct split *split)
{
	struct counts_time *time = &split->program.time;

	time->cpu_seconds = time->seconds;
	time->spin_seconds = 0;
	for (size_t i = 0; i < split->function_count; i++)
		time->spin_seconds += split->functions[i]->time.seconds -
				      counts_working_seconds(&split->functions[i]->time);
}

void split_make(struct split *split, const struct counts *counts, const struct model *model)
{
	struct splitter splitter = { .split = split, .hertz = model ? model->hertz : 0 };

	*split = (struct split){ .program.time = counts->time };
	for (size_t i = 0; model && model->hertz > 0 && i < model->code_count; i++) {
		struct model_code *code = &model->codes[i];

		map_put(&splitter.codes,
			code->loop ? (uintptr_t)code->loop : (uintptr_t)code->function, code);
	}
	add_functions(&splitter, counts);
	add_stretches(&splitter, counts);
	choose_worst_functions(split);
	count_spinning_in_wall_time(split);
	set_measured_causes(&split->program);
	if (split->functions)
		qsort(split->functions, split->function_count, sizeof(*split->functions),
		      by_falling_time);
	if (split->stretches)
		qsort(split->stretches, split->stretch_count, sizeof(*split->stretches),
		      by_falling_time);
	map_clear(&splitter.functions, free);
	map_clear(&splitter.codes, NULL);
}

void split_release(struct split *split)
{
	for (size_t i = 0; i < split->function_count; i++)
		free(split->functions[i]);
	for (size_t i = 0; i < split->stretch_count; i++)
		free(split->stretches[i]);
	free(split->functions);
	free(split->stretches);
}

/* Whatever makes the model miss the old code's time, such as a neighbour on the core or in memory,
 * is likely to make it miss the new code's alike. But if most of the time is unexplained, the cause
 * may be one that the model doesn't know, and that time is taken to stay. */
double split_saving(const struct split_part *stretch, double cycles)
{
	double seconds;

	if (stretch->modelled_seconds <= 0 || cycles <= 0)
		return 0;
	seconds = explained_seconds(stretch);
	if (2 * seconds >= stretch->traced_seconds)
		seconds = stretch->traced_seconds;
	return seconds * fmax(1 - cycles / model_cycles(stretch->code), 0);
}

double split_gain(const struct split_part *part, double saved_seconds)
{
	double left = part->seconds - saved_seconds;

	return left > NOTHING_SHARE * part->seconds ? part->seconds / left : INFINITY;
}

void split_rank(const struct split_part *part, enum cause ranked[CAUSE_COUNT])
{
	for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
		size_t at = cause;

		for (; at && part->cause_seconds[ranked[at - 1]] < part->cause_seconds[cause]; at--)
			ranked[at] = ranked[at - 1];
		ranked[at] = cause;
	}
}

char *split_name_top(const struct split_part *part)
{
	enum cause ranked[CAUSE_COUNT];

	split_rank(part, ranked);
	if (ranked[0] == CAUSE_UNEXPLAINED || ranked[1] == CAUSE_UNEXPLAINED ||
	    part->cause_seconds[ranked[1]] < TIE_SHARE * part->cause_seconds[ranked[0]])
		return text_copy(cause_name(ranked[0]));
	return text_format("%s and %s", cause_name(ranked[0]), cause_name(ranked[1]));
}

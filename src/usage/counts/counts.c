#include "usage/counts/counts.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"
#include "usage/counts/figures.h"
#include "usage/counts/loops.h"

#define LARGEST_REGION_SCALE 256

/* In code without names, a longer jump back probably leads to another function. */
#define LONGEST_GENERATED_LOOP_BYTES 16384

/* The translator ends a piece before it grows longer. */
#define LONGEST_PIECE_BYTES UINT8_MAX

static const char never_entered[] = "no known start of a function was passed";
static const char loops_to_start[] = "its calls can't be told from its loops";

static int compare_places(const struct counts_piece *piece, const struct symbol_object *object,
			  uint64_t offset)
{
	if (piece->object != object)
		return (uintptr_t)piece->object < (uintptr_t)object ? -1 : 1;
	return (piece->offset > offset) - (piece->offset < offset);
}

static int by_place(const void *a, const void *b)
{
	const struct counts_piece *second = b;

	return compare_places(a, second->object, second->offset);
}

static bool are_in_order(const struct counts *counts)
{
	for (size_t i = 1; i < counts->piece_count; i++)
		if (by_place(&counts->pieces[i - 1], &counts->pieces[i]) > 0)
			return false;
	return true;
}

/* The calls are the runs of the first instruction, less the function's own branches to it. */
static void count_calls(struct counts_function *function, const struct counts_piece *piece)
{
	uint64_t start = symbols_function_offset(symbols_function(piece->object, piece->offset));

	if (counts_piece_is_run(piece) && piece->offset == start && piece->end > start) {
		function->calls += piece->runs;
		if (function->no_calls == never_entered &&
		    !text_equal(function->name, SYMBOLS_UNKNOWN) &&
		    !text_equal(function->name, SYMBOLS_JIT))
			function->no_calls = NULL;
	}
	if (piece->kind == COUNTS_PLAIN || piece->kind == COUNTS_ELEMENTS || piece->target != start)
		return;
	function->calls += piece->kind == COUNTS_NOT_TAKEN ? piece->runs : -piece->runs;
	if (piece->kind == COUNTS_CONDITIONAL && !piece->is_paired && piece->runs &&
	    !function->no_calls)
		function->no_calls = loops_to_start;
}

static size_t count_symbols(const struct counts *counts)
{
	const struct symbol_function *last = NULL;
	size_t count = 0;

	for (size_t i = 0; i < counts->piece_count; i++) {
		const struct counts_piece *piece = &counts->pieces[i];
		const struct symbol_function *symbol =
			symbols_function(piece->object, piece->offset);

		count += symbol != last;
		last = symbol;
	}
	return count;
}

static struct counts_function *find_function(struct counts *counts, struct map *by_name,
					     struct symbol_object *object,
					     struct symbol_function *symbol)
{
	const struct counts_function empty = { .name = symbols_function_name(symbol),
					       .object_name = symbols_object_name(object),
					       .object = object,
					       .symbol = symbol,
					       .no_calls = never_entered };
	uint64_t key = text_hash(empty.name) - text_hash(empty.object_name);
	struct counts_function *function;

	while ((function = map_get(by_name, key))) {
		if (text_equal(function->name, empty.name) &&
		    text_equal(function->object_name, empty.object_name))
			return function;
		key++;
	}
	function = &counts->functions[counts->function_count++];
	*function = empty;
	map_put(by_name, key, function);
	return function;
}

static void find_functions(struct counts *counts)
{
	const struct symbol_function *last = NULL;
	struct counts_function *function = NULL;
	struct map by_name = { 0 };

	counts->functions = memory_alloc(count_symbols(counts), sizeof(*counts->functions));
	for (size_t i = 0; i < counts->piece_count; i++) {
		struct counts_piece *piece = &counts->pieces[i];
		struct symbol_function *symbol = symbols_function(piece->object, piece->offset);

		if (!function || symbol != last)
			function = find_function(counts, &by_name, piece->object, symbol);
		piece->function = function;
		last = symbol;
	}
	map_clear(&by_name, NULL);
}

static void sum_functions(struct counts *counts)
{
	for (size_t i = 0; i < counts->piece_count; i++) {
		const struct counts_piece *piece = &counts->pieces[i];

		quantities_add(&piece->function->work, &piece->work);
		quantities_add(&counts->total, &piece->work);
		count_calls(piece->function, piece);
	}
	for (size_t i = 0; i < counts->function_count; i++)
		if (counts->functions[i].calls < 0 && !counts->functions[i].no_calls)
			counts->functions[i].no_calls = loops_to_start;
}

static void forget_sums(struct counts *counts)
{
	for (size_t i = 0; i < counts->function_count; i++)
		counts_set_hottest_line(&counts->functions[i], NULL, 0);
	free(counts->functions);
	free(counts->loops);
	counts->functions = NULL;
	counts->loops = NULL;
	counts->function_count = counts->loop_count = 0;
	counts->total = (struct quantities){ 0 };
	for (size_t i = 0; i < counts->piece_count; i++)
		counts->pieces[i].loop = NULL;
}

void counts_finish(struct counts *counts)
{
	forget_sums(counts);
	if (!counts->piece_count)
		return;
	if (!are_in_order(counts))
		qsort(counts->pieces, counts->piece_count, sizeof(*counts->pieces), by_place);
	find_functions(counts);
	loops_mark_spinning(counts);
	sum_functions(counts);
	loops_find(counts);
}

void counts_name_generated_loops(struct counts *counts)
{
	bool has_named = false;

	for (size_t i = 0; i < counts->loop_count; i++) {
		const struct counts_loop *loop = &counts->loops[i];

		if (loop->outer || !text_equal(loop->function->name, SYMBOLS_JIT) ||
		    loop->end - loop->offset > LONGEST_GENERATED_LOOP_BYTES)
			continue;
		symbols_name_loop(loop->object, loop->offset, loop->end);
		has_named = true;
	}
	if (has_named)
		counts_finish(counts);
}

/* Where bursts of the model met a region, the rest of it is taken to be like what they saw. */
static void scale_from_bursts(struct quantities *work)
{
	double requested = (double)figures_requested_bytes(work);
	double measured = requested - (double)work->of[QUANTITY_UNMODELLED_BYTES];

	if (measured <= 0 || measured * LARGEST_REGION_SCALE < requested)
		return;
	quantities_scale_traffic(work, requested / measured);
	work->of[QUANTITY_UNMODELLED_BYTES] = 0;
}

bool counts_of_region(const struct markers_region *region, struct quantities *work)
{
	if (region->counter_count != QUANTITY_COUNT)
		return false;
	memcpy(work->of, region->counters, sizeof(work->of));
	scale_from_bursts(work);
	return true;
}

void counts_read_markers(struct counts *counts, const struct markers *markers)
{
	markers_read(markers, &counts->markers);
	for (size_t i = 0; i < counts->markers.region_count; i++) {
		const struct markers_region *marked = &counts->markers.regions[i];
		struct counts_region region = { .name = marked->name,
						.time.translated_seconds = marked->seconds };

		if (!marked->pid && marked->calls && counts_of_region(marked, &region.work))
			*ARRAY_APPEND(counts->regions, counts->region_count) = region;
	}
}

void counts_release(struct counts *counts)
{
	for (size_t i = 0; i < counts->program_count; i++)
		free(counts->programs[i].path);
	for (size_t i = 0; i < counts->uncounted_count; i++)
		free(counts->uncounted[i]);
	forget_sums(counts);
	markers_result_release(&counts->markers);
	free(counts->pieces);
	free(counts->programs);
	free(counts->forms);
	free(counts->regions);
	free(counts->device_runtimes);
	free(counts->uncounted);
}

struct counts_piece *counts_find_piece(const struct counts *counts,
				       const struct symbol_object *object, uint64_t offset)
{
	struct counts_piece *found = NULL;
	size_t after = counts->piece_count;

	for (size_t low = 0; low < after;) {
		size_t middle = (low + after) / 2;

		if (compare_places(&counts->pieces[middle], object, offset) > 0)
			after = middle;
		else
			low = middle + 1;
	}
	while (after--) {
		struct counts_piece *piece = &counts->pieces[after];

		if (piece->object != object || offset - piece->offset > LONGEST_PIECE_BYTES)
			break;
		if (counts_piece_is_run(piece) && offset < piece->end &&
		    (!found || piece->runs > found->runs))
			found = piece;
	}
	return found;
}

void counts_time_add(struct counts_time *sum, const struct counts_time *part)
{
	double error_seconds = hypot(sum->seconds * sum->spread, part->seconds * part->spread);

	sum->seconds += part->seconds;
	sum->fault_seconds += part->fault_seconds;
	sum->system_seconds += part->system_seconds;
	sum->asleep_seconds += part->asleep_seconds;
	sum->queued_seconds += part->queued_seconds;
	sum->faults += part->faults;
	sum->cpu_seconds += part->cpu_seconds;
	sum->spin_seconds += part->spin_seconds;
	sum->translated_seconds += part->translated_seconds;
	sum->samples += part->samples;
	sum->spread = sum->seconds > 0 ? error_seconds / sum->seconds : 0;
}

double counts_wall_seconds(const struct counts_time *time)
{
	return time->seconds + time->fault_seconds + time->system_seconds + time->asleep_seconds +
	       time->queued_seconds;
}

double counts_working_seconds(const struct counts_time *time)
{
	return time->cpu_seconds > 0 ?
		       time->seconds * fmax(1 - time->spin_seconds / time->cpu_seconds, 0) :
		       time->seconds;
}

void counts_add_time(const struct counts_piece *piece, const struct counts_time *time)
{
	counts_time_add(&piece->function->time, time);
	if (piece->loop)
		counts_time_add(&piece->loop->time, time);
}

void counts_set_hottest_line(struct counts_function *function, const char *file, int line)
{
	free((char *)function->hottest_line.file);
	function->hottest_line = (struct symbol_line){ .file = text_copy(file), .line = line };
}

uint64_t counts_threads(const struct counts *counts)
{
	uint64_t most = 0;

	for (size_t i = 0; i < counts->program_count; i++)
		if (counts->programs[i].threads > most)
			most = counts->programs[i].threads;
	return most;
}

#include "usage/counts/counts.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"
#include "usage/counts/loops.h"

/* The translator ends a piece before it grows longer. */
#define LONGEST_PIECE_BYTES UINT8_MAX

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

/* The calls are the runs of the first instruction, less the function's own branches to it. */
static void count_calls(struct counts_function *function, const struct counts_piece *first,
			const struct counts_piece *end)
{
	uint64_t start = symbols_function_offset(function->symbol);
	const char *name = symbols_function_name(function->symbol);
	bool loops_to_start = false; /* by a branch whose outcomes were not counted */
	bool was_entered = false;

	for (const struct counts_piece *piece = first; piece < end; piece++) {
		if (counts_piece_is_run(piece) && piece->offset == start && piece->end > start) {
			function->calls += piece->runs;
			was_entered = true;
		}
		if (piece->kind == COUNTS_PLAIN || piece->kind == COUNTS_ELEMENTS ||
		    piece->target != start)
			continue;
		function->calls += piece->kind == COUNTS_NOT_TAKEN ? piece->runs : -piece->runs;
		loops_to_start |=
			piece->kind == COUNTS_CONDITIONAL && !piece->is_paired && piece->runs;
	}
	if (!was_entered || text_equal(name, SYMBOLS_UNKNOWN) || text_equal(name, SYMBOLS_JIT))
		function->no_calls = "no known start of a function was passed";
	else if (loops_to_start || function->calls < 0)
		function->no_calls = "its calls can't be told from its loops";
}

/* One symbol's pieces need not be neighbours: unnamed code lies between named functions. */
static void find_functions(struct counts *counts)
{
	struct map by_symbol = { 0 };

	for (size_t i = 0; i < counts->piece_count; i++) {
		struct counts_piece *piece = &counts->pieces[i];

		map_put(&by_symbol, (uintptr_t)symbols_function(piece->object, piece->offset),
			piece);
	}
	counts->functions = memory_alloc(by_symbol.count + 1, sizeof(*counts->functions));
	map_clear(&by_symbol, NULL);
	for (size_t i = 0; i < counts->piece_count; i++) {
		struct counts_piece *piece = &counts->pieces[i];
		struct symbol_function *symbol = symbols_function(piece->object, piece->offset);

		piece->function = map_get(&by_symbol, (uintptr_t)symbol);
		if (piece->function)
			continue;
		piece->function = &counts->functions[counts->function_count++];
		piece->function->object = piece->object;
		piece->function->symbol = symbol;
		map_put(&by_symbol, (uintptr_t)symbol, piece->function);
	}
	map_clear(&by_symbol, NULL);
}

static void sum_functions(struct counts *counts)
{
	const struct counts_piece *end = counts->pieces + counts->piece_count;
	const struct counts_piece *first = counts->pieces;

	for (const struct counts_piece *piece = first; piece < end; piece++) {
		quantities_add(&piece->function->work, &piece->work);
		quantities_add(&counts->total, &piece->work);
		if (piece + 1 == end || piece[1].function != piece->function) {
			count_calls(piece->function, first, piece + 1);
			first = piece + 1;
		}
	}
}

static void forget_sums(struct counts *counts)
{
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
	qsort(counts->pieces, counts->piece_count, sizeof(*counts->pieces), by_place);
	find_functions(counts);
	loops_mark_spinning(counts);
	sum_functions(counts);
	loops_find(counts);
}

bool counts_of_region(const struct markers_region *region, struct quantities *work)
{
	if (region->counter_count != QUANTITY_COUNT)
		return false;
	memcpy(work->of, region->counters, sizeof(work->of));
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
	markers_result_release(&counts->markers);
	free(counts->pieces);
	free(counts->programs);
	free(counts->forms);
	free(counts->regions);
	free(counts->device_runtimes);
	free(counts->uncounted);
	free(counts->functions);
	free(counts->loops);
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
	sum->cpu_seconds += part->cpu_seconds;
	sum->spin_seconds += part->spin_seconds;
	sum->translated_seconds += part->translated_seconds;
	sum->samples += part->samples;
	sum->spread = sum->seconds > 0 ? error_seconds / sum->seconds : 0;
}

void counts_add_time(const struct counts_piece *piece, const struct counts_time *time)
{
	counts_time_add(&piece->function->time, time);
	if (piece->loop)
		counts_time_add(&piece->loop->time, time);
}

/* Compilers give the branch that closes a loop the line of its `for` or `while`. */
bool counts_loop_line(const struct counts_loop *loop, struct symbol_line *line)
{
	return symbols_line(loop->function->object, loop->end - 1, line);
}

bool counts_are_complete(const struct counts *counts)
{
	return !counts->uncounted_count && !counts->unfinished;
}

uint64_t counts_threads(const struct counts *counts)
{
	uint64_t most = 0;

	for (size_t i = 0; i < counts->program_count; i++)
		if (counts->programs[i].threads > most)
			most = counts->programs[i].threads;
	return most;
}

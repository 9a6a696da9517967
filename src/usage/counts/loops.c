#include "usage/counts/loops.h"

#include <stdlib.h>

#include "base/memory.h"
#include "usage/counts/figures.h"

#define SPIN_LOOP_BYTES 128

/* The pieces that start between a backward branch's target and its end. */
struct span {
	struct counts_piece *first;
	struct counts_piece *end;
	const struct counts_piece *branch;
};

static bool branches_back(const struct counts_piece *piece)
{
	return (piece->kind == COUNTS_JUMP || piece->kind == COUNTS_CONDITIONAL) &&
	       piece->target < piece->end;
}

static uint64_t reach_bytes(const struct counts_piece *branch)
{
	return branch->end - branch->target;
}

static struct span span_closed_by(const struct counts *counts, struct counts_piece *branch)
{
	struct span span = { branch, branch, branch };

	while (span.first > counts->pieces && span.first[-1].object == branch->object &&
	       span.first[-1].offset >= branch->target)
		span.first--;
	while (span.end < counts->pieces + counts->piece_count &&
	       span.end->object == branch->object && span.end->offset < branch->end)
		span.end++;
	return span;
}

static void mark_spinning(struct counts_piece *piece)
{
	piece->work.of[QUANTITY_SPIN_INSTRUCTIONS] = piece->work.of[QUANTITY_INSTRUCTIONS];
}

void loops_mark_spinning(struct counts *counts)
{
	for (size_t i = 0; i < counts->piece_count; i++) {
		struct counts_piece *branch = &counts->pieces[i];
		bool pauses = false;
		struct span span;

		if (branch->pauses)
			mark_spinning(branch);
		if (!branches_back(branch) || reach_bytes(branch) > SPIN_LOOP_BYTES)
			continue;
		span = span_closed_by(counts, branch);
		for (const struct counts_piece *piece = span.first; piece < span.end; piece++)
			pauses |= piece->pauses;
		for (struct counts_piece *piece = span.first; pauses && piece < span.end; piece++)
			mark_spinning(piece);
	}
}

static bool closes_loop(const struct counts_piece *piece)
{
	return branches_back(piece) && piece->runs > 1 &&
	       symbols_function(piece->object, piece->offset) ==
		       symbols_function(piece->object, piece->target);
}

/* Branches back to one place close one loop, which reaches to the last of them. */
static struct span *find_spans(const struct counts *counts, size_t *count)
{
	size_t *number_by_head = memory_alloc(counts->piece_count + 1, sizeof(size_t));
	struct span *spans = NULL;

	for (size_t i = 0; i < counts->piece_count; i++) {
		struct span span;
		size_t *number;

		if (!closes_loop(&counts->pieces[i]))
			continue;
		span = span_closed_by(counts, &counts->pieces[i]);
		if (span.first->offset != span.branch->target)
			continue;
		number = &number_by_head[span.first - counts->pieces];
		if (!spans || !*number) {
			*ARRAY_APPEND(spans, *count) = span;
			*number = *count;
		}
		spans[*number - 1] = span;
	}
	free(number_by_head);
	return spans;
}

static int by_size(const void *a, const void *b)
{
	uint64_t first = reach_bytes(((const struct span *)a)->branch);
	uint64_t second = reach_bytes(((const struct span *)b)->branch);

	return (first > second) - (first < second);
}

/* Scalar code moves whole registers too, so arithmetic decides where there is some. */
static enum x86_width widest_of(const struct quantities *work, enum x86_width widest_register)
{
	for (int step = X86_WIDTH_512 - X86_WIDTH_SCALAR; step >= 0; step--)
		if (work->of[QUANTITY_DP_SCALAR + step] || work->of[QUANTITY_SP_SCALAR + step])
			return X86_WIDTH_SCALAR + step;
	return widest_register;
}

static void adopt(struct counts_loop *outer, struct counts_loop *loop)
{
	while (loop->outer)
		loop = loop->outer;
	if (loop != outer && loop->offset >= outer->offset && loop->end <= outer->end)
		loop->outer = outer;
}

/* It takes the pieces that no smaller loop has taken. */
static void fill_loop(struct counts_loop *loop, const struct span *span)
{
	uint64_t vector_instructions = 0;

	loop->object = span->branch->object;
	loop->function = span->branch->function;
	loop->offset = span->branch->target;
	loop->end = span->branch->end;
	for (struct counts_piece *piece = span->first; piece < span->end; piece++) {
		if (counts_piece_is_run(piece) && piece->offset == loop->offset)
			loop->iterations += piece->runs;
		if (piece->loop) {
			adopt(loop, piece->loop);
			continue;
		}
		piece->loop = loop;
		quantities_add(&loop->work, &piece->work);
		vector_instructions += piece->vector_instructions;
		if (piece->width > loop->width)
			loop->width = piece->width;
	}
	loop->width = widest_of(&loop->work, loop->width);
	loop->is_vectorised = figures_are_vectorised(&loop->work, vector_instructions);
}

void loops_find(struct counts *counts)
{
	struct span *spans = find_spans(counts, &counts->loop_count);

	if (!spans)
		return;
	qsort(spans, counts->loop_count, sizeof(*spans), by_size);
	counts->loops = memory_alloc(counts->loop_count, sizeof(*counts->loops));
	for (size_t i = 0; i < counts->loop_count; i++)
		fill_loop(&counts->loops[i], &spans[i]);
	free(spans);
}

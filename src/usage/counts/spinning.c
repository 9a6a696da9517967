/* Short loops around a `pause`, which only wait. */
#include "usage/counts/loops.h"

#define SPIN_LOOP_BYTES 128

/* The pieces that start between a backward branch's target and its end. */
struct span {
	struct counts_piece *first;
	struct counts_piece *end;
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
	struct span span = { branch, branch };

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

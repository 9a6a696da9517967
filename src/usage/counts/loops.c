/* A loop is a strongly connected part of a function's control flow. With the edges into its head
 * cut, what still holds a cycle are its inner loops. So a rare block that the compiler moved far
 * away belongs to its loop, and a jump back to a shared exit makes none. */
#include "usage/counts/loops.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "usage/counts/figures.h"
#include "usage/counts/flow_graph.h"

/* Deeper cycles stay part of the loop around them, which bounds the time. */
#define DEEPEST_NESTING 12

/* A head that is fallen into this much more rarely than it runs is an inner loop's. */
#define INNER_HEAD_RUNS 4

/* What is known of a cycle before its edges are cut. */
struct entry {
	struct flow_node *head;
	uint64_t entering_runs; /* of the nodes outside that lead to it */
};

static uint64_t offset_of(const struct flow_node *node)
{
	return node->first ? node->first->offset : UINT64_MAX;
}

/* The head is where it is entered from the hottest place. */
static void find_entries(const struct flow_cycle *among, struct flow_cycle *cycles,
			 struct entry *entries)
{
	for (size_t i = 0; i < among->count; i++) {
		const struct flow_node *from = among->nodes[i];

		for (size_t j = 0; from->first && j < from->edge_count; j++) {
			struct flow_node *to = from->edges[j].to;
			struct entry *entry;

			if (to->group == from->group || to->cycles != cycles || !to->first)
				continue;
			entry = &entries[(const struct flow_cycle *)to->group - cycles];
			if (from->runs > entry->entering_runs)
				*entry = (struct entry){ to, from->runs };
		}
	}
}

static struct flow_node *lowest_node(const struct flow_cycle *cycle)
{
	struct flow_node *lowest = cycle->nodes[0];

	for (size_t i = 1; i < cycle->count; i++)
		if (offset_of(cycle->nodes[i]) < offset_of(lowest))
			lowest = cycle->nodes[i];
	return lowest;
}

/* Compilers enter a nest by a jump to its inner loop, which the outer one falls into. That loop's
 * test then branches back to the head, and otherwise stays within the nest. */
static bool heads_inner_loop(const struct flow_cycle *cycle, const struct flow_node *head)
{
	bool is_fallen_into = false;
	bool has_inner_test = false;

	for (size_t i = 0; i < cycle->count; i++) {
		const struct flow_node *node = cycle->nodes[i];

		for (size_t j = 0; j < node->edge_count; j++) {
			if (node->edges[j].to != head)
				continue;
			if (node->edges[j].falls_through)
				is_fallen_into |= node->runs * INNER_HEAD_RUNS < head->runs;
			else
				has_inner_test |= node->edge_count > 1 && !node->can_leave &&
						  node->runs * INNER_HEAD_RUNS > head->runs;
		}
	}
	return is_fallen_into && has_inner_test;
}

static void cut_edges_into(const struct flow_cycle *cycle, const struct flow_node *head)
{
	bool only_falling = heads_inner_loop(cycle, head);

	for (size_t i = 0; i < cycle->count; i++) {
		struct flow_node *node = cycle->nodes[i];
		size_t kept = 0;

		for (size_t j = 0; j < node->edge_count; j++)
			if (node->edges[j].to != head ||
			    (only_falling && !node->edges[j].falls_through))
				node->edges[kept++] = node->edges[j];
		node->edge_count = kept;
	}
}

/* The branch that decides whether it goes on: the one that leads back, or else the hottest. */
static uint64_t find_test(const struct flow_cycle *cycle, const struct counts_loop *loop)
{
	const struct counts_piece *test = NULL;
	bool test_leads_back = false;

	for (size_t i = 0; i < cycle->count; i++) {
		const struct flow_node *node = cycle->nodes[i];

		for (const struct counts_piece *piece = node->first; piece < node->end; piece++) {
			bool leads_back = piece->target < piece->end;

			if (piece->loop != loop || piece->kind != COUNTS_CONDITIONAL ||
			    !node->can_leave)
				continue;
			if (!test || leads_back > test_leads_back ||
			    (leads_back == test_leads_back && piece->runs > test->runs)) {
				test = piece;
				test_leads_back = leads_back;
			}
		}
	}
	return test ? test->end - 1 : loop->end - 1;
}

static void mark_exits(const struct flow_cycle *cycle)
{
	for (size_t i = 0; i < cycle->count; i++) {
		struct flow_node *node = cycle->nodes[i];

		node->can_leave = false;
		for (size_t j = 0; j < node->edge_count; j++)
			node->can_leave |= node->edges[j].to->group != cycle;
	}
}

static void adopt(struct counts_loop *outer, struct counts_loop *loop)
{
	while (loop->outer)
		loop = loop->outer;
	if (loop != outer)
		loop->outer = outer;
}

/* It takes the pieces that no inner loop has taken. Returns its first node, or NULL with none. */
static const struct flow_node *take_pieces(const struct flow_cycle *cycle, struct counts_loop *loop)
{
	const struct flow_node *first = NULL;

	for (size_t i = 0; i < cycle->count; i++) {
		const struct flow_node *node = cycle->nodes[i];

		if (node->first && !node->first->loop &&
		    (!first || offset_of(node) < offset_of(first)))
			first = node;
	}
	for (size_t i = 0; first && i < cycle->count; i++) {
		const struct flow_node *node = cycle->nodes[i];

		for (struct counts_piece *piece = node->first; piece < node->end; piece++) {
			loop->end = piece->end > loop->end ? piece->end : loop->end;
			if (piece->loop)
				adopt(loop, piece->loop);
			else
				piece->loop = loop;
		}
	}
	return first;
}

/* A loop that is entered at its test runs that once more than its body. */
static void add_loop(struct counts *counts, const struct flow_cycle *cycle,
		     const struct entry *entry)
{
	struct counts_loop *loop = &counts->loops[counts->loop_count];
	const struct flow_node *first = take_pieces(cycle, loop);
	const struct flow_node *head = entry->head;

	if (!first)
		return;
	counts->loop_count++;
	loop->object = first->first->object;
	loop->function = first->first->function;
	loop->offset = offset_of(first);
	loop->test_offset = find_test(cycle, loop);
	loop->iterations =
		head->first->loop != loop || first->runs + entry->entering_runs >= head->runs ?
			first->runs :
			head->runs;
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than DEEPEST_NESTING */
static void add_loops_among(struct counts *counts, const struct flow_cycle *among, int depth)
{
	size_t count = 0;
	struct flow_cycle *cycles = flow_graph_find_cycles(among, &count);
	struct entry *entries = memory_alloc(count + 1, sizeof(*entries));

	for (size_t i = 0; i < count; i++) {
		for (size_t j = 0; j < cycles[i].count; j++) {
			cycles[i].nodes[j]->group = &cycles[i];
			cycles[i].nodes[j]->cycles = cycles;
		}
	}
	if (cycles)
		find_entries(among, cycles, entries);
	for (size_t i = 0; i < count; i++) {
		if (!entries[i].head)
			entries[i].head = lowest_node(&cycles[i]);
		if (entries[i].head->runs < 2)
			continue;
		mark_exits(&cycles[i]);
		cut_edges_into(&cycles[i], entries[i].head);
		if (depth < DEEPEST_NESTING)
			add_loops_among(counts, &cycles[i], depth + 1);
		add_loop(counts, &cycles[i], &entries[i]);
	}
	for (size_t i = 0; i < among->count; i++) {
		among->nodes[i]->group = among;
		among->nodes[i]->cycles = NULL;
	}
	for (size_t i = 0; i < count; i++)
		free(cycles[i].nodes);
	free(cycles);
	free(entries);
}

static void add_loops_of_function(struct counts *counts, struct counts_piece *first,
				  struct counts_piece *end)
{
	struct flow_graph graph;
	struct flow_cycle all;

	flow_graph_make(&graph, first, end, !text_equal(first->function->name, SYMBOLS_JIT));
	all = (struct flow_cycle){ memory_alloc(graph.node_count, sizeof(*all.nodes)),
				   graph.node_count };
	for (size_t i = 0; i < graph.node_count; i++) {
		all.nodes[i] = &graph.nodes[i];
		all.nodes[i]->group = &all;
	}
	add_loops_among(counts, &all, 1);
	free(all.nodes);
	flow_graph_release(&graph);
}

static bool can_close_loop(const struct counts_piece *piece)
{
	return piece->jumps_indirectly ||
	       ((piece->kind == COUNTS_JUMP || piece->kind == COUNTS_CONDITIONAL) &&
		piece->target < piece->end);
}

/* A signal makes code go on in the middle of a piece, and lanes are counted apart from theirs. */
static void place_stray_pieces(const struct counts *counts, struct counts_piece *first,
			       const struct counts_piece *end)
{
	uint64_t end_of_loops = 0;

	for (struct counts_piece *piece = first; piece < end; piece++) {
		bool is_overlapped = piece->offset < end_of_loops ||
				     (piece + 1 < end && piece[1].offset == piece->offset);
		const struct counts_piece *cover =
			piece->loop || !is_overlapped ?
				NULL :
				counts_find_piece(counts, piece->object, piece->offset);

		if (cover && cover->function == piece->function)
			piece->loop = cover->loop;
		if (piece->loop && piece->end > end_of_loops)
			end_of_loops = piece->end;
	}
}

/* Scalar code moves whole registers too, so arithmetic decides where there is some. */
static enum x86_width widest_of(const struct quantities *work, enum x86_width widest_register)
{
	for (int step = X86_WIDTH_512 - X86_WIDTH_SCALAR; step >= 0; step--)
		if (work->of[QUANTITY_DP_SCALAR + step] || work->of[QUANTITY_SP_SCALAR + step])
			return X86_WIDTH_SCALAR + step;
	return widest_register;
}

static void sum_loops(struct counts *counts)
{
	uint64_t *vector_instructions = memory_alloc(counts->loop_count + 1, sizeof(uint64_t));

	for (size_t i = 0; i < counts->piece_count; i++) {
		const struct counts_piece *piece = &counts->pieces[i];

		if (!piece->loop)
			continue;
		quantities_add(&piece->loop->work, &piece->work);
		vector_instructions[piece->loop - counts->loops] += piece->vector_instructions;
		if (piece->width > piece->loop->width)
			piece->loop->width = piece->width;
	}
	for (size_t i = 0; i < counts->loop_count; i++) {
		struct counts_loop *loop = &counts->loops[i];

		loop->width = widest_of(&loop->work, loop->width);
		loop->is_vectorised = figures_are_vectorised(&loop->work, vector_instructions[i]);
	}
	free(vector_instructions);
}

void loops_find(struct counts *counts)
{
	struct counts_piece *end = counts->pieces + counts->piece_count;
	struct counts_piece *first = counts->pieces;
	bool can_loop = false;

	/* Each loop has a piece of its own. Untouched pages of so large a block take no memory. */
	counts->loops = memory_alloc(counts->piece_count + 1, sizeof(*counts->loops));
	for (struct counts_piece *piece = first; piece < end; piece++) {
		can_loop |= can_close_loop(piece);
		if (piece + 1 < end && piece[1].function == piece->function &&
		    piece[1].object == piece->object)
			continue;
		if (can_loop && (!counts->needs_no_loops || symbols_is_generated(piece->object))) {
			add_loops_of_function(counts, first, piece + 1);
			place_stray_pieces(counts, first, piece + 1);
		}
		first = piece + 1;
		can_loop = false;
	}
	sum_loops(counts);
}

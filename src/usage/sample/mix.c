#include "usage/sample/mix.h"

#include <string.h>

#define NODE_LIMIT 512
#define BLOCK_LIMIT 64
#define NOWHERE (-1)
#define SPIN_REACH_BYTES 512

/* Compilers copy structures with a vector move or two in any code; that is not SIMD work. */
#define MOVES_ONE_IN 4

/* One instruction. Node 0 is the sampled one. */
struct node {
	struct x86_class class;
	int offset;
	int end;
	int next[2]; /* offsets: falling through, and jumping */
	int parent;  /* on the shortest path from node 0 */
	int place;   /* on the loop, counted from node 0; NOWHERE off it */
	bool ends_block;
	bool jumps_blindly;
	bool explored;
	bool counts;
};

struct graph {
	const uint8_t *code;
	int size_bytes;
	int count;
	int16_t node_at[2 * MIX_REACH_BYTES]; /* the index plus one */
	struct node nodes[NODE_LIMIT];
};

static void link_node(struct node *node, const struct x86_instruction *instruction)
{
	const ZydisDecodedInstruction *info = &instruction->info;
	int after = node->offset + info->length;
	bool is_direct = info->raw.imm[0].is_relative;
	int64_t target = after + (is_direct ? info->raw.imm[0].value.s : 0);

	node->end = after;
	node->ends_block = true;
	switch (info->meta.category) {
	case ZYDIS_CATEGORY_COND_BR:
		node->next[0] = after;
		/* fall through */
	case ZYDIS_CATEGORY_UNCOND_BR:
		node->jumps_blindly = !is_direct;
		if (is_direct && target >= 0 && target <= INT16_MAX)
			node->next[1] = (int)target;
		break;
	case ZYDIS_CATEGORY_RET:
	case ZYDIS_CATEGORY_INTERRUPT:
		break;
	case ZYDIS_CATEGORY_CALL:
	case ZYDIS_CATEGORY_SYSCALL:
		node->next[0] = after;
		break;
	default:
		node->ends_block = info->mnemonic == ZYDIS_MNEMONIC_UD2 ||
				   info->mnemonic == ZYDIS_MNEMONIC_HLT;
		if (!node->ends_block)
			node->next[0] = after;
	}
}

/* Decodes it if it is new. NOWHERE if it is out of reach. */
static int node_at(struct graph *graph, int offset, int parent)
{
	struct x86_instruction instruction;
	struct node *node = &graph->nodes[graph->count];

	if (offset < 0 || offset >= graph->size_bytes)
		return NOWHERE;
	if (graph->node_at[offset])
		return graph->node_at[offset] - 1;
	if (graph->count == NODE_LIMIT ||
	    !x86_decode(graph->code + offset, graph->size_bytes - offset, &instruction))
		return NOWHERE;
	*node = (struct node){ .class = x86_classify(&instruction),
			       .offset = offset,
			       .next = { NOWHERE, NOWHERE },
			       .parent = parent,
			       .place = NOWHERE };
	link_node(node, &instruction);
	graph->node_at[offset] = (int16_t)++graph->count;
	return graph->count - 1;
}

static void count_block(struct graph *graph)
{
	int index = 0;

	for (int i = 0; i < BLOCK_LIMIT && index != NOWHERE; i++) {
		struct node *node = &graph->nodes[index];

		node->counts = true;
		index = node->ends_block ? NOWHERE : node_at(graph, node->next[0], index);
	}
}

/* The shortest way from node 0 back to it, breadth first. Returns its length, or 0. */
static int find_loop(struct graph *graph, int *loop)
{
	for (int index = 0; index < graph->count; index++) {
		const struct node *node = &graph->nodes[index];
		int length = 0;

		if (node_at(graph, node->next[0], index) != 0 &&
		    node_at(graph, node->next[1], index) != 0)
			continue;
		for (int step = index; step != NOWHERE; step = graph->nodes[step].parent)
			length++;
		for (int step = index, place = length; place--; step = graph->nodes[step].parent) {
			loop[place] = step;
			graph->nodes[step].place = place;
		}
		return length;
	}
	return 0;
}

struct loop_extent {
	int length;
	int lowest_offset;
	int highest_offset;
};

/* The furthest place on the loop that `from` reaches without passing through another. */
static int furthest_place(struct graph *graph, int from, const struct loop_extent *extent)
{
	int pending[NODE_LIMIT] = { from };
	int pending_count = 1;
	int furthest = 0;

	while (pending_count) {
		const struct node *node = &graph->nodes[pending[--pending_count]];

		/* A switch in the loop: its cases, which can't be seen, may skip all the rest. */
		if (node->jumps_blindly && node->offset > extent->lowest_offset &&
		    node->offset < extent->highest_offset)
			return extent->length;
		for (int i = 0; i < 2; i++) {
			int index = node_at(graph, node->next[i], NOWHERE);
			struct node *next;

			if (index == 0)
				return extent->length;
			if (index == NOWHERE)
				continue;
			next = &graph->nodes[index];
			if (next->place > furthest)
				furthest = next->place;
			if (next->place == NOWHERE && !next->explored)
				pending[pending_count++] = index;
			next->explored = true;
		}
	}
	return furthest;
}

static bool is_plain(const struct x86_class *class)
{
	return class->extension == X86_EXTENSION_BASE && !class->spins;
}

static void count_loop(struct graph *graph)
{
	int loop[NODE_LIMIT];
	struct loop_extent extent = { find_loop(graph, loop), INT16_MAX, 0 };
	int skipped_until = 0;
	bool plain = true;

	for (int place = 0; place < extent.length; place++) {
		const struct node *node = &graph->nodes[loop[place]];

		plain &= is_plain(&node->class);
		if (node->offset < extent.lowest_offset)
			extent.lowest_offset = node->offset;
		if (node->offset > extent.highest_offset)
			extent.highest_offset = node->offset;
	}
	for (int place = 0; !plain && place < extent.length; place++) {
		int furthest = furthest_place(graph, loop[place], &extent);

		graph->nodes[loop[place]].counts |= place >= skipped_until;
		if (furthest > skipped_until)
			skipped_until = furthest;
	}
}

static void widen(uint8_t *width, enum x86_width other)
{
	if (other > *width)
		*width = other;
}

static struct mix sum_up(const struct graph *graph)
{
	struct mix mix = { .known = true };
	int instructions = 0;
	int moves = 0;

	for (int i = 0; i < graph->count; i++) {
		const struct x86_class *class = &graph->nodes[i].class;

		if (!graph->nodes[i].counts)
			continue;
		instructions++;
		mix.extensions |= 1U << class->extension;
		mix.spins |= class->spins;
		if (class->kind == X86_KIND_FLOAT) {
			widen(&mix.float_width, class->width);
			mix.fused |= class->fused;
		} else if (class->kind == X86_KIND_SIMD_INTEGER) {
			widen(&mix.integer_width, class->width);
		} else if (class->kind == X86_KIND_SIMD_MOVE && class->width >= X86_WIDTH_128) {
			widen(&mix.move_width, class->width);
			moves++;
		}
	}
	if (moves * MOVES_ONE_IN < instructions)
		mix.move_width = X86_WIDTH_NONE;
	return mix;
}

/* The sample is just after `pause`, or inside libc's sched_yield(): mov $24, %eax; syscall. */
static bool is_at_a_wait(const uint8_t *code, size_t size_bytes, size_t at)
{
	static const uint8_t yield[] = { 0xb8, 24, 0, 0, 0, 0x0f, 0x05 };
	size_t start = at < 16 ? 0 : at - 16;
	size_t end = at + sizeof(yield) < size_bytes ? at + sizeof(yield) : size_bytes;

	return (at >= 2 && code[at - 2] == 0xf3 && code[at - 1] == 0x90) ||
	       memmem(code + start, end - start, yield, sizeof(yield));
}

struct mix mix_classify(const uint8_t *code, size_t size_bytes, size_t at)
{
	size_t start = at < MIX_REACH_BYTES ? 0 : at - MIX_REACH_BYTES;
	size_t end = at + MIX_REACH_BYTES < size_bytes ? at + MIX_REACH_BYTES : size_bytes;
	struct graph graph = { 0 };
	struct mix mix;

	if (at >= size_bytes)
		return (struct mix){ 0 };
	graph.code = code + start;
	graph.size_bytes = (int)(end - start);
	if (node_at(&graph, (int)(at - start), NOWHERE) == NOWHERE)
		return (struct mix){ 0 };
	count_block(&graph);
	count_loop(&graph);
	mix = sum_up(&graph);
	/* A loop that computes between its pauses is working. */
	mix.spins = (mix.spins && !mix.float_width) || is_at_a_wait(code, size_bytes, at);
	return mix;
}

/* The opcodes of pause, of umwait and tpause, of mwaitx, and of syscall. */
bool mix_spins(const uint8_t *code, size_t size_bytes, size_t at)
{
	static const uint8_t opcodes[][2] = {
		{ 0xf3, 0x90 }, { 0x0f, 0xae }, { 0x0f, 0x01 }, { 0x0f, 0x05 }
	};
	size_t start = at < SPIN_REACH_BYTES ? 0 : at - SPIN_REACH_BYTES;
	size_t end = at + SPIN_REACH_BYTES < size_bytes ? at + SPIN_REACH_BYTES : size_bytes;

	for (size_t i = 0; start < end && i < sizeof(opcodes) / sizeof(*opcodes); i++)
		if (memmem(code + start, end - start, opcodes[i], sizeof(*opcodes)))
			return mix_classify(code, size_bytes, at).spins;
	return false;
}

struct mix_loop mix_find_loop(const uint8_t *code, size_t size_bytes, size_t at)
{
	struct graph graph = { .code = code, .size_bytes = (int)size_bytes };
	struct mix_loop found = { 0 };
	int loop[NODE_LIMIT];
	int length = node_at(&graph, (int)at, NOWHERE) == NOWHERE ? 0 : find_loop(&graph, loop);

	for (int place = 0; place < length; place++) {
		const struct node *node = &graph.nodes[loop[place]];

		if (!place || (size_t)node->offset < found.start)
			found.start = node->offset;
		if ((size_t)node->end > found.end)
			found.end = node->end;
	}
	return found;
}

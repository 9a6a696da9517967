#include "usage/counts/flow_graph.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"

static int compare_to_node(const void *key, const void *item)
{
	uint64_t offset = *(const uint64_t *)key;
	const struct flow_node *node = item;

	return (offset > node->first->offset) - (offset < node->first->offset);
}

static struct flow_node *hub_of(const struct flow_graph *graph)
{
	return &graph->nodes[graph->node_count - 1];
}

static void add_edge(struct flow_node *from, struct flow_node *to, bool falls_through)
{
	if (!to || !to->runs)
		return;
	*ARRAY_APPEND(from->edges, from->edge_count) = (struct flow_edge){ to, falls_through };
	to->is_entered = true;
}

static struct flow_node *node_at(const struct flow_graph *graph, uint64_t offset)
{
	return bsearch(&offset, graph->nodes, graph->node_count - 1, sizeof(*graph->nodes),
		       compare_to_node);
}

static void add_edges(const struct flow_graph *graph, struct flow_node *node)
{
	for (const struct counts_piece *piece = node->first; piece < node->end; piece++) {
		if (!counts_piece_is_run(piece) || piece->end == piece->offset || piece->returns)
			continue;
		if (piece->kind != COUNTS_PLAIN)
			add_edge(node, node_at(graph, piece->target), false);
		if (piece->jumps_indirectly)
			add_edge(node, hub_of(graph), false);
		else if (piece->kind != COUNTS_JUMP)
			add_edge(node, node_at(graph, piece->end), true);
	}
}

void flow_graph_make(struct flow_graph *graph, struct counts_piece *first, struct counts_piece *end,
		     bool has_hub)
{
	*graph = (struct flow_graph){ .nodes = memory_alloc(end - first + 1,
							    sizeof(*graph->nodes)) };
	for (struct counts_piece *piece = first; piece < end; piece++) {
		struct flow_node *node;

		if (piece == first || piece->offset != piece[-1].offset)
			graph->nodes[graph->node_count++].first = piece;
		node = &graph->nodes[graph->node_count - 1];
		node->end = piece + 1;
		node->runs += counts_piece_is_run(piece) ? piece->runs : 0;
	}
	graph->nodes[graph->node_count++].runs = has_hub;
	for (struct flow_node *node = graph->nodes; node < hub_of(graph); node++)
		add_edges(graph, node);
	for (struct flow_node *node = graph->nodes + 1; node < hub_of(graph); node++)
		if (!node->is_entered)
			add_edge(hub_of(graph), node, false);
}

void flow_graph_release(struct flow_graph *graph)
{
	for (size_t i = 0; i < graph->node_count; i++)
		free(graph->nodes[i].edges);
	free(graph->nodes);
}

/* Tarjan's search, without recursion. */
struct search {
	size_t numbered;
	struct flow_node **stack;
	size_t depth;
	struct flow_cycle *cycles;
	size_t cycle_count;
};

static struct flow_node *open_node(struct search *search, struct flow_node *node,
				   struct flow_node *parent)
{
	node->number = node->lowest = ++search->numbered;
	node->next_edge = 0;
	node->parent = parent;
	node->is_open = true;
	return search->stack[search->depth++] = node;
}

static bool leads_to_itself(const struct flow_node *node)
{
	for (size_t i = 0; i < node->edge_count; i++)
		if (node->edges[i].to == node)
			return true;
	return false;
}

static void close_component(struct search *search, const struct flow_node *root)
{
	size_t end = search->depth;
	struct flow_cycle cycle;

	do
		search->stack[--search->depth]->is_open = false;
	while (search->stack[search->depth] != root);
	cycle.count = end - search->depth;
	if (cycle.count == 1 && !leads_to_itself(root))
		return;
	cycle.nodes = memcpy(memory_alloc(cycle.count, sizeof(*cycle.nodes)),
			     search->stack + search->depth, cycle.count * sizeof(*cycle.nodes));
	*ARRAY_APPEND(search->cycles, search->cycle_count) = cycle;
}

/* Returns the node to go on from; NULL at the end. */
static struct flow_node *advance(struct search *search, struct flow_node *node)
{
	while (node->next_edge < node->edge_count) {
		struct flow_node *to = node->edges[node->next_edge++].to;

		if (to->group != node->group)
			continue;
		if (!to->number)
			return open_node(search, to, node);
		if (to->is_open)
			node->lowest = MIN(node->lowest, to->number);
	}
	if (node->lowest == node->number)
		close_component(search, node);
	if (node->parent)
		node->parent->lowest = MIN(node->parent->lowest, node->lowest);
	return node->parent;
}

struct flow_cycle *flow_graph_find_cycles(const struct flow_cycle *among, size_t *count)
{
	struct search search = { .stack = memory_alloc(among->count, sizeof(*search.stack)) };

	for (size_t i = 0; i < among->count; i++)
		among->nodes[i]->number = 0;
	for (size_t i = 0; i < among->count; i++) {
		if (among->nodes[i]->number)
			continue;
		for (struct flow_node *node = open_node(&search, among->nodes[i], NULL); node;)
			node = advance(&search, node);
	}
	free(search.stack);
	*count = search.cycle_count;
	return search.cycles;
}

/* The control flow of one function, as far as it ran, and the cycles in it. */
#pragma once

#include "usage/counts/counts.h"

struct flow_edge {
	struct flow_node *to;
	bool falls_through;
};

/* The pieces that start at one offset. */
struct flow_node {
	struct counts_piece *first; /* NULL in the node that stands for all indirect jumps */
	struct counts_piece *end;
	uint64_t runs;
	struct flow_edge *edges;
	size_t edge_count;
	bool is_entered; /* by an edge */

	/* The caller's. */
	const void *group;		 /* see flow_graph_find_cycles() */
	const struct flow_cycle *cycles; /* the array that holds its group, if one does */
	bool can_leave;			 /* its group */

	/* Of the search. */
	size_t number;
	size_t lowest;
	size_t next_edge;
	struct flow_node *parent;
	bool is_open;
};

struct flow_graph {
	struct flow_node *nodes; /* by offset, and last the one for indirect jumps */
	size_t node_count;
};

struct flow_cycle {
	struct flow_node **nodes;
	size_t count;
};

/* From pieces in the order of their offsets. `has_hub` joins indirect jumps to the nodes that
 * nothing else leads to, which is right only if the pieces are one function's. */
void flow_graph_make(struct flow_graph *graph, struct counts_piece *first, struct counts_piece *end,
		     bool has_hub);
void flow_graph_release(struct flow_graph *graph);

/* The strongly connected components that hold a cycle, among nodes that are all of one `group`.
 * Edges to another group are ignored. The array and each one's `nodes` are new. */
struct flow_cycle *flow_graph_find_cycles(const struct flow_cycle *among, size_t *count);

#include "usage/gpu/collector/graphs.h"

#include <stdlib.h>

#include "base/memory.h"
#include "usage/gpu/collector/variants.h"

/* The nodes that this thread's driver call has copied, in order. */
static __thread struct copied {
	CUgraph graph;
	uint64_t node;
} * copies;
static __thread size_t copy_count;

uint64_t graphs_node_id(CUgraphNode node)
{
	uint64_t id = 0;

	api.cuptiGetGraphNodeId(node, &id);
	return id;
}

void graphs_follow_copy(const CUpti_GraphData *copy, bool is_in_call)
{
	uint64_t node = graphs_node_id(copy->node);

	variants_set_node(node, variants_of_node(graphs_node_id(copy->originalNode)));
	if (is_in_call)
		*ARRAY_APPEND(copies, copy_count) = (struct copied){ copy->graph, node };
}

/* Instantiating a graph moves the nodes of its children, where XLA keeps its library calls, into
 * the graph itself. No callback tells of that, but they take the next numbers in order (seen with
 * driver 580). A kernel whose name doesn't fit its node is given no variant. */
void graphs_end_call(void)
{
	uint64_t next;

	if (!copy_count)
		return;
	next = copies[copy_count - 1].node + 1;
	for (size_t i = 0; i < copy_count; i++)
		if (copies[i].graph != copies[copy_count - 1].graph)
			variants_set_node(next++, variants_of_node(copies[i].node));
	free(copies);
	copies = NULL;
	copy_count = 0;
}

/* Follows the nodes of graphs through their copies, so that each keeps its variant. */
#pragma once

#include "usage/gpu/collector/api.h"

uint64_t graphs_node_id(CUgraphNode node);

/* `is_in_call` says that graphs_end_call() will follow on this thread. */
void graphs_follow_copy(const CUpti_GraphData *copy, bool is_in_call);
void graphs_end_call(void);

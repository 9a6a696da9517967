/* The other ranks of this launch on this node. They meet in a file in the cache folder, to learn
 * each other's CPUs and to wait until all their programs have ended. */
#pragma once

#include "platform/host/topology.h"

struct neighbours {
	unsigned ranks; /* on the node, this one included */
	int fd;		/* -1 if it is alone, or they have nowhere to meet */
};

/* Before the program starts. */
struct neighbours neighbours_join(const struct topology *topology);

/* Once it has ended: loads the topology of all the ranks' CPUs together. False if some rank has not
 * joined, or a control group keeps this one from the others' CPUs. */
bool neighbours_load_topology(const struct neighbours *neighbours, const struct topology *own,
			      struct topology *node);

/* Tells the others that this rank has nothing more to do that would disturb a measurement. */
void neighbours_rest(const struct neighbours *neighbours);

/* Waits, for a few seconds at most, until they have all said so. */
void neighbours_await(const struct neighbours *neighbours);
void neighbours_leave(struct neighbours *neighbours);

#include "usage/profile/waiting.h"

#include "base/text.h"

/* Open MPI with its layers and plugins, the MPICH family, and the networks beneath them. */
#define MPI_OBJECTS                                                                              \
	"libmpi.so* libmpi_* libmpich* libmpifort* libopen-pal* libopen-rte* mca_*.so libpmix* " \
	"libucp.so* libuct.so* libfabric.so* libpsm2.so*"

/* CUDA's driver spins in these by default. */
#define WAITING_CALLS \
	"MPI_[A-Z]* PMPI_[A-Z]* cuCtxSynchronize* cuStreamSynchronize* cuEventSynchronize*"

#define THREADING_OBJECTS "libgomp* libomp* libiomp5* libtbb.so*"
#define WAITS_OF_THREADING "*barrier* *wait* *spin* *yield* *suspend* *pause*"

/* OpenBLAS's workers spin on these without a pause. */
#define WAITS_ANYWHERE "sched_yield __sched_yield blas_thread_server exec_blas_async_wait"

static bool is_in_object(const struct profile_frame *frame, const char *patterns)
{
	return frame->kind == PROFILE_FRAME_CODE &&
	       text_matches_any(patterns, symbols_object_name(frame->object), 0);
}

static bool is_in_function(const struct profile_frame *frame, const char *patterns)
{
	return frame->kind == PROFILE_FRAME_CODE &&
	       text_matches_any(
		       patterns,
		       symbols_function_name(symbols_function(frame->object, frame->offset)), 0);
}

static bool waits_for_peer(const struct profile_leaf *leaf)
{
	for (const struct profile_path *path = leaf->path; path; path = path->caller)
		if (is_in_object(path->frame, MPI_OBJECTS) ||
		    is_in_function(path->frame, WAITING_CALLS))
			return true;
	return is_in_object(leaf->code, MPI_OBJECTS);
}

bool profile_leaf_only_waits(const struct profile_leaf *leaf)
{
	return is_in_function(leaf->code, WAITS_ANYWHERE) ||
	       (is_in_object(leaf->code, THREADING_OBJECTS) &&
		is_in_function(leaf->code, WAITS_OF_THREADING)) ||
	       waits_for_peer(leaf);
}

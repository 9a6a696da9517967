/* What a batch system or MPI launcher has told this process about itself. Launchers nest, and their
 * variables outlive them, so all but the job comes from the innermost one. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* -1 outside a parallel launch. */
long launcher_rank(void);

/* The ranks of the launch; -1 if it doesn't say. */
long launcher_rank_count(void);

/* The ranks on this node, this one included. 1 outside a launch, or if it doesn't say. */
unsigned launcher_local_ranks(void);

/* The process that started this node's ranks. 0 if it can't be seen. */
pid_t launcher_pid(void);

/* When the launcher started on this node, in Unix time. NAN outside a launch. */
double launcher_started_seconds(void);

/* NULL outside a job. */
const char *launcher_job(void);

/* Whether this is a rank of an MPI launch, whose program can't be run a second time. */
bool launcher_is_mpi(void);

/* Reads the launchers' variables, and finds among our ancestors which launcher is the innermost. */
#include "platform/host/launcher.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"
#include "platform/host/task.h"

struct launcher {
	const char *daemons; /* the processes that start its ranks */
	const char *rank;
	const char *size;
	const char *local_size;
	bool is_batch; /* mpirun usually runs inside it, and inherits its variables */
};

/* Open MPI, PMIx, MPICH's and Intel's Hydra, MVAPICH, Slurm. */
static const struct launcher launchers[] = {
	{ "orted orterun prted prterun mpirun mpiexec", "OMPI_COMM_WORLD_RANK",
	  "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE", false },
	{ "", "PMIX_RANK", NULL, NULL, false },
	{ "hydra_pmi_proxy", "PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS", false },
	{ "mpispawn", "MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_LOCAL_SIZE",
	  false },
	{ "slurmstepd", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_STEP_TASKS_PER_NODE", true },
};

struct launch {
	const struct launcher *launcher; /* NULL outside a launch */
	pid_t pid;
	double started_seconds;
};

/* -1 if it holds none. */
static long number_in(const char *variable)
{
	const char *text = variable ? getenv(variable) : NULL;
	uint64_t number;

	return text && text_parse_u64(text, &number) == 0 && number <= INT_MAX ? (long)number : -1;
}

/* For two whose variables appeared together, as when they are passed on to another node. */
static bool is_likelier(const struct launcher *later, const struct launcher *earlier)
{
	if (later->is_batch)
		return number_in(earlier->size) < 0 &&
		       number_in(earlier->rank) == number_in(later->rank);
	return number_in(later->size) > number_in(earlier->size);
}

/* The launcher that this ancestor is, or whose rank it did not have itself. NULL if there is none.
 */
static const struct launcher *launcher_at(pid_t ancestor, const char *name)
{
	const struct launcher *found = NULL;

	for (size_t i = 0; i < ARRAY_LENGTH(launchers); i++) {
		const struct launcher *launcher = &launchers[i];

		if (number_in(launcher->rank) < 0)
			continue;
		if (text_matches_any(launcher->daemons, name, 0))
			return launcher;
		if (!task_began_with_variable(ancestor, launcher->rank, getenv(launcher->rank)) &&
		    (!found || is_likelier(launcher, found)))
			found = launcher;
	}
	return found;
}

static bool has_any_rank(void)
{
	for (size_t i = 0; i < ARRAY_LENGTH(launchers); i++)
		if (number_in(launchers[i].rank) >= 0)
			return true;
	return false;
}

static struct launch find_launch(void)
{
	struct launch launch = { .started_seconds = NAN };
	struct task_status status = { .parent = getppid() };

	while (has_any_rank() && !launch.launcher) {
		pid_t ancestor = status.parent;

		/* Beyond the last one that can be seen, every variable is new. */
		if (!task_read_status(ancestor, ancestor, &status))
			return (struct launch){ launcher_at(0, ""), 0, launch.started_seconds };
		launch = (struct launch){ launcher_at(ancestor, status.name), ancestor,
					  task_started_seconds(&status) };
	}
	return launch;
}

static const struct launch *innermost(void)
{
	static struct launch launch;
	static bool is_known;

	if (!is_known)
		launch = find_launch();
	is_known = true;
	return &launch;
}

long launcher_rank(void)
{
	return innermost()->launcher ? number_in(innermost()->launcher->rank) : -1;
}

long launcher_rank_count(void)
{
	return innermost()->launcher ? number_in(innermost()->launcher->size) : -1;
}

/* srun(1) writes two tasks on each of three nodes, and one on a fourth, as "2(x3),1". */
static long tasks_on_node(const char *list, long node)
{
	while (list) {
		char *end;
		long tasks = strtol(list, &end, 10);
		long nodes = text_starts_with(end, "(x") ? strtol(end + 2, NULL, 10) : 1;

		if (node < nodes || nodes < 1)
			return tasks;
		node -= nodes;
		list = strchr(end, ',') ? strchr(end, ',') + 1 : NULL;
	}
	return -1;
}

unsigned launcher_local_ranks(void)
{
	const struct launcher *launcher = innermost()->launcher;
	long ranks = -1;

	if (launcher && launcher->is_batch)
		ranks = tasks_on_node(getenv(launcher->local_size), number_in("SLURM_NODEID"));
	else if (launcher)
		ranks = number_in(launcher->local_size);
	return ranks > 1 && ranks <= INT_MAX ? ranks : 1;
}

pid_t launcher_pid(void)
{
	return innermost()->pid;
}

double launcher_started_seconds(void)
{
	return innermost()->started_seconds;
}

const char *launcher_job(void)
{
	static const char *const variables[] = {
		"SLURM_JOB_ID",	  "PBS_JOBID", "LSB_JOBID", "OMPI_MCA_ess_base_jobid",
		"PMIX_NAMESPACE",
	};

	for (size_t i = 0; i < ARRAY_LENGTH(variables); i++) {
		const char *value = getenv(variables[i]);

		if (value && *value)
			return value;
	}
	return NULL;
}

bool launcher_is_mpi(void)
{
	const struct launcher *launcher = innermost()->launcher;

	for (size_t i = 0; i < ARRAY_LENGTH(launchers); i++)
		if (!launchers[i].is_batch && number_in(launchers[i].rank) >= 0)
			return true;
	return launcher && number_in(launcher->size) > 1;
}

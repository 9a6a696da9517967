/* The profile of a program that runs natively, with its threads and children: one that the runner
 * starts, or processes that run already. It samples by perf events, which the program can't notice,
 * or by brief ptrace stops if that is asked for. */
#pragma once

#include <signal.h>

#include "result/document.h"
#include "usage/profile/profile.h"
#include "usage/run.h"

struct recorder;

/* `symbols` must outlive it. */
struct recorder *recorder_new(struct symbols *symbols, bool by_ptrace);
void recorder_free(struct recorder *recorder);

/* If nothing may sample the program, it still runs, and a finding will say why. */
struct run_observer recorder_observer(struct recorder *recorder);

/* A recorder whose observer samples nothing but the running processes that it is told to join, with
 * what they start. It adds to `profile`, which another observer finishes. */
struct recorder *recorder_new_joining(struct profile *profile);
void recorder_join(struct recorder *recorder, pid_t pid);

struct recorder_watch {
	pid_t *pids;
	size_t pid_count;
	double seconds;			    /* at most */
	const volatile sig_atomic_t *stops; /* as soon as it is set */
};

/* In place of that: samples processes that run already, until they have ended at the latest. Fails
 * with -EINVAL if one doesn't exist, and with -EACCES if one may not be sampled. */
int recorder_watch(struct recorder *recorder, const struct recorder_watch *watch,
		   struct error *err);

/* How long it sampled. */
double recorder_seconds(const struct recorder *recorder);

/* There from the observer's `attach` on, and finished by its `collect` or by recorder_watch(). */
struct profile *recorder_profile(const struct recorder *recorder);

/* Adds the tables of usage/profile/tables.h, the conditions `sampler` (perf, ptrace or none),
 * `sample_hertz` and `working_threads`, and findings on what could not be seen. */
void recorder_tabulate(const struct recorder *recorder, struct document *document);

/* Those findings alone. */
void recorder_describe_gaps(const struct recorder *recorder, struct document *document);

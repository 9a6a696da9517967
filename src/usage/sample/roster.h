/* The processes that a watch has met, and what each did. A zeroed struct is empty. */
#pragma once

#include "platform/host/task.h"
#include "usage/sample/sites.h"

/* What happened in one stretch of time. */
struct roster_activity {
	struct tally tally;
	struct map threads; /* struct roster_thread, by tid; only those with samples */
	struct map sites;   /* filled only if the roster keeps sites */
	double cpu_seconds;
};

struct roster_thread {
	char name[TASK_NAME_BYTES];
	struct tally tally;
};

enum roster_standing {
	ROSTER_NEW,
	ROSTER_WATCHED,
	ROSTER_DENIED,
	ROSTER_UNWANTED, /* another user's than the one asked for, a kernel thread, or ourselves */
};

struct roster_process {
	pid_t pid;
	uid_t uid;
	char name[TASK_NAME_BYTES];
	char *arguments; /* NULL until it is sampled, or if it was gone by then */
	enum roster_standing standing;
	bool named;		 /* by the user */
	unsigned missed_threads; /* for lack of descriptors or locked memory */
	unsigned scans_since_end;

	uint64_t start_ticks;	 /* 0 until it is known */
	double read_cpu_seconds; /* its CPU clock when last read */
	uint64_t unread_periods; /* sampled since then */
	struct roster_activity current;
	struct roster_activity finished;
};

struct roster {
	struct map processes; /* by pid */
	struct spaces spaces;
	bool keeps_sites;
	double period_seconds;
	double read_seconds; /* when the CPU clocks were last read */
};

/* Finds or creates it. */
struct roster_process *roster_process(struct roster *roster, pid_t pid);

/* An sample_event_listener, whose context is the roster. */
void roster_follow(const struct sample_event *event, void *context);

/* Reads its CPU clock, and notes if it has ended. True if it has run since the last reading. */
bool roster_read_clock(struct roster *roster, struct roster_process *process);

/* Reads its name and owner. False if it has gone. */
bool roster_identify(struct roster_process *process, struct task_status *status);

/* Each current activity replaces the finished one or, if `accumulate`, is added to it. */
void roster_finish_stretch(struct roster *roster, bool accumulate);

/* Forgets the processes that have ended and have nothing to show. */
void roster_tidy(struct roster *roster);
void roster_release(struct roster *roster);

/* How a sampler feeds a profile.
 *
 * A process's notices must come in order with its samples. Threads may be out of step with one
 * another by a second or so, and a wait of any length may be told when it ends. The process may be
 * gone by then: only the names of its generated code are better while it lives. */
#pragma once

#include "platform/host/unwind.h"
#include "usage/profile/profile.h"

/* Executable memory, in place of whatever was there. */
struct profile_mapping {
	uint64_t start;
	uint64_t end;
	uint64_t file_offset;
	const char *path;	      /* as for symbols_object() */
	uint64_t inode;		      /* 0 if it is not known */
	struct symbol_object *object; /* in the profile's set, if the sampler knows it */
};

void profile_map(struct profile *profile, pid_t pid, const struct profile_mapping *mapping);

/* Takes the mappings of a process that was running already from /proc. */
void profile_adopt(struct profile *profile, pid_t pid, const char *program);

/* A new process, with its parent's mappings. Threads need no notice. */
void profile_fork(struct profile *profile, pid_t parent, pid_t child);

/* Forgets its mappings. `program` is a path or a name. */
void profile_exec(struct profile *profile, pid_t pid, const char *program);

/* After the last sample of the whole process. */
void profile_exit(struct profile *profile, pid_t pid);

/* A process runs a version of Python whose frames can't be read. */
void profile_note_unsupported_python(struct profile *profile);

void profile_name_thread(struct profile *profile, pid_t pid, pid_t tid, const char *name);

struct profile_address {
	uint64_t pc;	    /* a return address */
	uint64_t stack_end; /* as _Unwind_GetCFA() gives for its caller; 0 if it is not known */
};

/* Where a thread was. */
struct profile_stack {
	pid_t pid;
	struct unwind_start native; /* with a pc of 0, the time gets no path */

	/* In place of that, for a stack that was unwound already: the frames, the innermost first.
	 */
	const struct profile_address *addresses;
	size_t address_count;

	/* What python_walk() wrote, if anything. */
	const void *python;
	size_t python_bytes;
	bool python_is_of_caller; /* of another thread, which waits for this one's work */
	bool python_is_late;	  /* it was read a moment after the stack was copied */
};

/* As a sample's `system_call`: the one that the code before the pc makes, if that tells. */
#define PROFILE_CALL_IN_CODE (-2)

/* What a thread did in a stretch of time, all of which is booked on one path. */
struct profile_sample {
	struct profile_stack stack;
	pid_t tid;
	int cpu;	    /* -1 if it is not known */
	double end_seconds; /* of the stretch */
	double seconds[PROFILE_KIND_COUNT];
	double added_queued_seconds; /* it waited for a CPU, to run what the translator added */
	double mingled_seconds;	     /* as in struct profile_time */
	double faults;
	int system_call; /* of PROFILE_SYSTEM and PROFILE_WAIT, or PROFILE_NO_CALL */
};

/* Returns the leaf that took it. */
struct profile_leaf *profile_add(struct profile *profile, const struct profile_sample *sample);

/* The same for a thread that has not moved since `leaf` took a sample of it. Of `sample->stack`,
 * only the pid is used. */
void profile_add_to(struct profile *profile, struct profile_leaf *leaf,
		    const struct profile_sample *sample);

/* The path alone, with no time: that of a GPU launch, say. Never NULL. */
const struct profile_path *profile_path_of(struct profile *profile,
					   const struct profile_stack *stack);

/* `listener` hears of every sample from now on, after it has been booked. There can be one. */
void profile_listen(struct profile *profile,
		    void (*listener)(const struct profile_leaf *leaf,
				     const struct profile_sample *sample, void *context),
		    void *context);

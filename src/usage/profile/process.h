/* What a profile knows of each process: its program, mappings and Python code. */
#pragma once

#include "platform/jit/names.h"
#include "platform/python/decoder.h"
#include "usage/profile/feed.h"
#include "usage/sample/space.h"

struct profile_processes {
	struct symbols *symbols;
	double started; /* the run, in Unix time */
	struct map by_pid;
	struct map images;
};

struct profile_process {
	struct profile_processes *all;
	pid_t pid;
	char *program;
	struct space space;
	struct python_decoder python;
	struct symbol_object *generated; /* NULL until such code of it is met */
	struct jit_names *jit;
};

/* Finds or creates it. */
struct profile_process *profile_process(struct profile_processes *all, pid_t pid);

void profile_process_map(struct profile_process *process, const struct profile_mapping *mapping);

/* Takes its mappings from /proc. */
void profile_process_load(struct profile_process *process);
void profile_process_set_program(struct profile_process *process, const char *program);
void profile_process_inherit(struct profile_process *child, struct profile_process *parent);

/* An unwind_locator, whose context is the process. */
bool profile_process_locate(uint64_t address, struct unwind_frame *frame, void *context);

void profile_processes_forget(struct profile_processes *all, pid_t pid);
void profile_processes_clear(struct profile_processes *all);

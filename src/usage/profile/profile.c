#include "usage/profile/profile.h"

#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "platform/x86/call_number.h"
#include "usage/profile/stack.h"
#include "usage/profile/threads.h"
#include "usage/profile/waiting.h"
#include "usage/profile/wall_time.h"

#define SYSCALL_LAST_BYTE 0x05
#define FIRST_SPAN_SECONDS 0.001

/* A sample from inside the translator has been in the program's reach, and may say anything. */
#define LONGEST_SECONDS 1e8

struct profile {
	struct profile_tree tree;
	struct profile_processes processes;
	struct profile_threads threads;
	struct wall_time wall;
	unsigned crowd;
	bool lacks_python;
	void (*listener)(const struct profile_leaf *leaf, const struct profile_sample *sample,
			 void *context);
	void *listener_context;
};

struct profile *profile_new(struct symbols *symbols, double start_seconds)
{
	struct profile *profile = memory_alloc(1, sizeof(*profile));

	profile->processes.symbols = symbols;
	profile->processes.started =
		clock_seconds_of(CLOCK_REALTIME) - clock_seconds() + start_seconds;
	profile->threads.timeline.start_seconds = profile->wall.start_seconds = start_seconds;
	profile->threads.timeline.span_seconds = profile->wall.span_seconds = FIRST_SPAN_SECONDS;
	return profile;
}

void profile_free(struct profile *profile)
{
	if (!profile)
		return;
	wall_time_clear(&profile->wall);
	profile_threads_clear(&profile->threads);
	profile_processes_clear(&profile->processes);
	profile_tree_clear(&profile->tree);
	free(profile);
}

void profile_listen(struct profile *profile,
		    void (*listener)(const struct profile_leaf *leaf,
				     const struct profile_sample *sample, void *context),
		    void *context)
{
	profile->listener = listener;
	profile->listener_context = context;
}

void profile_map(struct profile *profile, pid_t pid, const struct profile_mapping *mapping)
{
	profile_process_map(profile_process(&profile->processes, pid), mapping);
}

void profile_adopt(struct profile *profile, pid_t pid, const char *program)
{
	struct profile_process *process = profile_process(&profile->processes, pid);

	profile_process_set_program(process, program);
	profile_process_load(process);
}

void profile_fork(struct profile *profile, pid_t parent, pid_t child)
{
	if (child == parent)
		return;
	profile_exit(profile, child);
	profile_process_inherit(profile_process(&profile->processes, child),
				profile_process(&profile->processes, parent));
}

void profile_exec(struct profile *profile, pid_t pid, const char *program)
{
	profile_exit(profile, pid);
	profile_process_set_program(profile_process(&profile->processes, pid), program);
}

void profile_exit(struct profile *profile, pid_t pid)
{
	profile_processes_forget(&profile->processes, pid);
}

void profile_note_unsupported_python(struct profile *profile)
{
	profile->lacks_python = true;
}

bool profile_lacks_python(const struct profile *profile)
{
	return profile->lacks_python;
}

void profile_name_thread(struct profile *profile, pid_t pid, pid_t tid, const char *name)
{
	profile_threads_name(&profile->threads, pid, tid, name);
}

const struct profile_path *profile_path_of(struct profile *profile,
					   const struct profile_stack *stack)
{
	return profile_stack_place(&profile->tree, profile_process(&profile->processes, stack->pid),
				   stack)
		.path;
}

static void name_loop(const struct profile_frame *frame, const uint8_t *bytes, size_t size_bytes,
		      size_t at)
{
	struct mix_loop loop = mix_find_loop(bytes, size_bytes, at);

	symbols_name_loop(frame->object, frame->offset - at + loop.start,
			  frame->offset - at + loop.end);
}

/* The code is read from the start of the function, if that is known and near. */
static void examine(struct profile_tree_code *code)
{
	const struct profile_frame *frame = &code->frame;
	bool is_nameless = !code->function && !symbols_is_named(frame->object, frame->offset);
	uint8_t bytes[2 * MIX_REACH_BYTES];
	size_t at = frame->offset -
		    symbols_function_offset(symbols_function(frame->object, frame->offset));
	size_t size_bytes;

	at = at > MIX_REACH_BYTES || is_nameless ? MIX_REACH_BYTES : at;
	size_bytes = symbols_read_code(frame->object, frame->offset - at, bytes, sizeof(bytes));
	/* The page before may not be mapped. */
	if (size_bytes <= at && is_nameless) {
		at = frame->offset % MIX_REACH_BYTES;
		size_bytes =
			symbols_read_code(frame->object, frame->offset - at, bytes, sizeof(bytes));
	}
	code->is_examined = true;
	code->spins = mix_spins(bytes, size_bytes, at);
	code->system_call = at < size_bytes && bytes[at] == SYSCALL_LAST_BYTE ?
				    call_number_at_end(bytes, at + 1) :
				    PROFILE_NO_CALL;
	if (is_nameless)
		name_loop(frame, bytes, size_bytes, at);
}

struct profile_leaf *profile_add(struct profile *profile, const struct profile_sample *sample)
{
	struct profile_process *process = profile_process(&profile->processes, sample->stack.pid);
	struct profile_stack_place place =
		profile_stack_place(&profile->tree, process, &sample->stack);
	size_t known_leaves = profile->tree.leaf_count;
	int system_call = sample->system_call;
	struct profile_leaf *leaf;

	if (place.code && !place.code->is_examined)
		examine(place.code);
	if (system_call == PROFILE_CALL_IN_CODE && place.code)
		system_call = place.code->system_call;
	leaf = profile_tree_leaf(&profile->tree, place.path, place.frame,
				 system_call < 0 ? PROFILE_NO_CALL : system_call);
	if (profile->tree.leaf_count > known_leaves)
		leaf->only_waits =
			(place.code && place.code->spins) || profile_leaf_only_waits(leaf);
	profile_add_to(profile, leaf, sample);
	return leaf;
}

static void make_spans_reach(struct profile *profile, double seconds)
{
	while (seconds - profile->wall.start_seconds > PROFILE_SPANS * profile->wall.span_seconds) {
		wall_time_coarsen(&profile->wall);
		profile_threads_coarsen(&profile->threads);
	}
}

static double credible(double seconds)
{
	return seconds > 0 && seconds < LONGEST_SECONDS ? seconds : 0;
}

void profile_add_to(struct profile *profile, struct profile_leaf *leaf,
		    const struct profile_sample *sample)
{
	struct profile_sample booked = *sample;
	double start_seconds = profile->wall.start_seconds;
	double *seconds = booked.seconds;

	booked.end_seconds = start_seconds + credible(sample->end_seconds - start_seconds);
	for (int kind = 0; kind < PROFILE_KIND_COUNT; kind++)
		seconds[kind] = credible(seconds[kind]);
	booked.added_queued_seconds = credible(sample->added_queued_seconds);
	leaf->time.samples +=
		leaf->code->object && profile_code_seconds(seconds) + seconds[PROFILE_SPIN] > 0;
	if (leaf->only_waits) {
		seconds[PROFILE_SPIN] += profile_code_seconds(seconds) + seconds[PROFILE_ADDED];
		seconds[PROFILE_OWN] = seconds[PROFILE_MODEL] = seconds[PROFILE_HEADS] = 0;
		seconds[PROFILE_ADDED] = 0;
	}
	for (int kind = 0; kind < PROFILE_KIND_COUNT; kind++)
		leaf->time.thread_seconds[kind] += seconds[kind];
	leaf->time.mingled_seconds += credible(sample->mingled_seconds);
	leaf->time.faults += sample->faults;
	make_spans_reach(profile, booked.end_seconds);
	wall_time_add(&profile->wall, leaf, &booked);
	profile_threads_add(&profile->threads, leaf, &booked);
	if (profile->listener)
		profile->listener(leaf, &booked, profile->listener_context);
}

void profile_finish(struct profile *profile, double end_seconds)
{
	make_spans_reach(profile, end_seconds);
	profile->threads.timeline.end_seconds = end_seconds;
	profile->crowd = wall_time_finish(&profile->wall, end_seconds);
	profile_processes_clear(&profile->processes);
}

struct profile_leaf *const *profile_leaves(const struct profile *profile, size_t *count)
{
	*count = profile->tree.leaf_count;
	return profile->tree.leaf_list;
}

unsigned profile_crowd(const struct profile *profile)
{
	return profile->crowd;
}

const struct profile_timeline *profile_timeline(const struct profile *profile)
{
	return &profile->threads.timeline;
}

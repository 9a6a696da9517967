#include "usage/banks/replay/launch.h"

#include <errno.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/statistics.h"
#include "usage/banks/replay/buffers.h"
#include "usage/banks/replay/group.h"
#include "usage/banks/replay/local.h"

enum { WIDEST_VALUE_BYTES = 128 };

static sigjmp_buf escape;
static struct error fault;

static void on_fault(int number, siginfo_t *info, void *context)
{
	(void)context;
	if (number != SIGSEGV && number != SIGBUS)
		error_format(&fault, "reaches a trap or undefined behaviour");
	else if (buffers_serve_fault(info->si_addr, &fault))
		return;
	siglongjmp(escape, 1);
}

static void catch_faults(bool catching)
{
	static const int numbers[] = { SIGSEGV, SIGBUS, SIGILL, SIGTRAP, SIGFPE };
	static char stack[256 << 10];
	struct sigaction action = { .sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK };

	sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, NULL);
	for (size_t i = 0; i < ARRAY_LENGTH(numbers); i++)
		sigaction(numbers[i],
			  catching ? &action : &(struct sigaction){ .sa_handler = SIG_DFL }, NULL);
}

static int bind_buffer(const struct replay_launch *launch, const char *name,
		       const struct bank_launch_argument *argument, void **pointer,
		       struct error *err)
{
	if (argument->kind == ARGUMENT_SHARED_VIRTUAL)
		return error_set(
			err, ENOTSUP,
			"its argument %s is shared virtual memory, which can't be captured", name);
	if (argument->kind == ARGUMENT_SIZE)
		return 0;
	if (argument->kind != ARGUMENT_VALUE)
		return buffers_open(launch->fd, argument, name, pointer, err);
	if (pread(launch->fd, pointer, sizeof(*pointer), (off_t)argument->offset_bytes) !=
		    sizeof(*pointer) ||
	    *pointer)
		return error_set(err, ENOTSUP,
				 "its argument %s is a buffer that was not made by clCreateBuffer",
				 name);
	return 0;
}

/* `*arrays` counts the local arguments, whose addresses are already in the code. */
static int bind_argument(const struct replay_launch *launch, const struct bank_parameter *parameter,
			 const struct bank_launch_argument *argument, unsigned *arrays,
			 void **value, struct error *err)
{
	size_t room_bytes = roundup(parameter->size_bytes + sizeof(void *), WIDEST_VALUE_BYTES);
	ssize_t size_bytes = (ssize_t)MIN(parameter->size_bytes, argument->size_bytes);

	*value = memset(memory_require(aligned_alloc(WIDEST_VALUE_BYTES, room_bytes)), 0,
			room_bytes);
	if (argument->kind == ARGUMENT_UNSET)
		return error_set(err, ENOTSUP, "its argument %s was not set by clSetKernelArg",
				 parameter->name);
	if (parameter->kind == BANK_PARAMETER_LOCAL)
		return local_resize((*arrays)++, argument->size_bytes, err);
	if (parameter->kind == BANK_PARAMETER_BUFFER)
		return bind_buffer(launch, parameter->name, argument, *value, err);
	if (argument->kind != ARGUMENT_VALUE ||
	    pread(launch->fd, *value, size_bytes, (off_t)argument->offset_bytes) != size_bytes)
		return error_set(err, ENOTSUP, "its argument %s was not set to a value",
				 parameter->name);
	return 0;
}

static int bind_arguments(const struct replay_launch *launch,
			  const struct bank_launch_header *header, void **values, struct error *err)
{
	unsigned arrays = 0;
	int rc = 0;

	for (size_t i = 0; i < launch->signature->parameter_count && rc == 0; i++) {
		struct bank_launch_argument argument = { .kind = ARGUMENT_UNSET };

		if (i < header->argument_count &&
		    pread(launch->fd, &argument, sizeof(argument),
			  (off_t)(sizeof(*header) + i * sizeof(argument))) < 0)
			return error_from_errno(err, "cannot read the saved launch");
		rc = bind_argument(launch, &launch->signature->parameters[i], &argument, &arrays,
				   &values[i], err);
	}
	return rc;
}

/* What a GPU's driver might choose: up to 256 work-items, dividing the launch. */
static void guess_group(struct bank_launch_shape *shape, uint64_t guessed[3])
{
	static const uint64_t largest[3][3] = { { 256, 1, 1 }, { 16, 16, 1 }, { 8, 8, 4 } };

	for (size_t i = 0; i < 3; i++) {
		shape->local[i] = largest[shape->dimensions - 1][i];
		while (shape->global[i] % shape->local[i])
			shape->local[i]--;
		guessed[i] = shape->local[i];
	}
}

/* The first and the last work-group stand for themselves, as edges differ. The others are cut into
 * equal stretches, each stood for by one of its own, at random. */
static void run_sample(const struct replay_launch *launch, void **values,
		       struct bank_replay_totals *totals)
{
	const uint64_t *counts = group_position.group_counts;
	uint64_t all = counts[0] * counts[1] * counts[2];
	uint64_t taken = MIN(all, launch->sampled_groups);
	uint64_t edge = taken > 2;
	uint64_t seed = 1;

	for (uint64_t i = 0, first = 0; i < taken; i++) {
		uint64_t size = 1;

		if (i >= edge && i < taken - edge)
			size = (all - edge - first) / (taken - edge - i);
		local_begin_group(launch->weight * (double)size);
		group_run(first + statistics_random(&seed) % size, launch->code->entry, values);
		first += size;
	}
	totals->replayed_groups += taken;
}

static int run_guarded(const struct replay_launch *launch, void **values,
		       struct bank_replay_totals *totals, struct error *err)
{
	const struct group_position *at = &group_position;

	if (sigsetjmp(escape, true) == 0) {
		catch_faults(true);
		run_sample(launch, values, totals);
		catch_faults(false);
		return 0;
	}
	catch_faults(false);
	error_format(err, "work-item %lu,%lu,%lu of group %lu,%lu,%lu %s", at->item[0], at->item[1],
		     at->item[2], at->group[0], at->group[1], at->group[2], fault.message);
	if (at->line)
		error_format(err, "%s (line %lu)", err->message, at->line);
	return -ERANGE;
}

int replay_launch(const struct replay_launch *launch, struct bank_replay_totals *totals,
		  struct error *err)
{
	size_t count = launch->signature->parameter_count;
	struct bank_launch_header header;
	void **values;
	int rc;

	if (pread(launch->fd, &header, sizeof(header), 0) != sizeof(header))
		return error_set(err, EIO, "cannot read the saved launch");
	if (!header.shape.local[0])
		memcpy(header.shape.local, launch->signature->required_group,
		       sizeof(header.shape.local));
	if (!header.shape.local[0] || !header.shape.local[1] || !header.shape.local[2])
		guess_group(&header.shape, totals->guessed_group);
	values = memory_alloc(count + 1, sizeof(*values));
	rc = bind_arguments(launch, &header, values, err);
	if (rc == 0)
		rc = group_begin_launch(&header.shape, launch->code->stack_bytes, err);
	if (rc == 0)
		rc = run_guarded(launch, values, totals, err);
	if (rc == 0) {
		group_end_launch();
		totals->output_hash = bank_hash_step(totals->output_hash, buffers_close());
	}
	for (size_t i = 0; i < count; i++)
		free(values[i]);
	free(values);
	return rc;
}

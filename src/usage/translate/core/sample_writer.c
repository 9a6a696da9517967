#include "usage/translate/core/sample_writer.h"

#include <string.h>
#include <time.h>

#include "usage/translate/core/python_frames.h"
#include "usage/translate/core/runtime.h"
#include "usage/translate/linux/guest.h"

/* When hwassay falls behind, samples lose their stacks first. Only then does the program wait. */
#define ROOM_FOR_STACKS_BYTES (SAMPLE_RING_BYTES / 4)
#define PAUSE_NANOSECONDS 1000000
#define MOST_PAUSES 2000

static struct runtime_lock ring_lock;
static uint64_t first_stack_end;
static bool has_no_reader;

void sample_writer_begin(uint64_t stack_end)
{
	first_stack_end = stack_end;
}

static uint64_t room_bytes(const struct sample_ring *ring)
{
	return SAMPLE_RING_BYTES -
	       (ring->written_bytes - __atomic_load_n(&ring->read_bytes, __ATOMIC_ACQUIRE));
}

static bool wait_for_room(const struct sample_ring *ring, uint64_t size_bytes)
{
	for (int pauses = 0; room_bytes(ring) < size_bytes; pauses++) {
		has_no_reader |= pauses == MOST_PAUSES || runtime.session->closed;
		if (has_no_reader)
			return false;
		kernel(SYS_nanosleep, &(struct timespec){ .tv_nsec = PAUSE_NANOSECONDS });
	}
	has_no_reader = false;
	return true;
}

/* False if it found no room. */
static bool append(const struct sample_header *head, size_t head_bytes, const void *tail)
{
	struct sample_ring *ring = &runtime.image->samples;
	uint32_t at;
	uint32_t padding;
	bool has_room;

	lock_take(&ring_lock);
	at = ring->written_bytes % SAMPLE_RING_BYTES;
	padding = at + head->size_bytes > SAMPLE_RING_BYTES ? SAMPLE_RING_BYTES - at : 0;
	has_room = wait_for_room(ring, padding + head->size_bytes);
	if (has_room) {
		if (padding) {
			memcpy(ring->bytes + at,
			       &(struct sample_header){ SAMPLE_RECORD_PADDING, padding },
			       sizeof(*head));
			at = 0;
		}
		memcpy(ring->bytes + at, head, head_bytes);
		if (tail)
			memcpy(ring->bytes + at + head_bytes, tail, head->size_bytes - head_bytes);
		__atomic_store_n(&ring->written_bytes,
				 ring->written_bytes + padding + head->size_bytes,
				 __ATOMIC_RELEASE);
	}
	lock_release(&ring_lock);
	return has_room;
}

void sample_writer_add_region(const struct code_region *region)
{
	const struct sample_mapping mapping = { { SAMPLE_RECORD_MAPPING, sizeof(mapping) },
						region->start,
						region->end,
						region->offset,
						region->object };

	if (!region->executable || !runtime.settings.sample_nanoseconds)
		return;
	append(&mapping.header, sizeof(mapping), NULL);
	python_frames_notice_region(region);
}

void sample_writer_after_fork(void)
{
	ring_lock = (struct runtime_lock){ LOCK_FREE };
	regions_visit(sample_writer_add_region);
}

/* libc puts a thread's control block just above its stack. */
static size_t stack_bytes_above(const struct runtime_thread *thread, uint64_t address)
{
	uint64_t ends[] = { first_stack_end, thread->cpu.fs_base };

	for (size_t i = 0; i < sizeof(ends) / sizeof(*ends); i++)
		if (ends[i] - address < SAMPLE_STACK_BYTES)
			return ends[i] - address;
	return SAMPLE_STACK_BYTES;
}

static void copy_stack(const struct runtime_thread *thread, struct sample_thread *sample,
		       uint8_t *copy)
{
	uint64_t pointer = sample->registers[RSP] & -sizeof(uint64_t);
	uint64_t starts[] = { pointer - RED_ZONE_BYTES, pointer };

	for (size_t i = 0; i < sizeof(starts) / sizeof(*starts) && !sample->stack_bytes; i++) {
		sample->stack_address = starts[i];
		sample->stack_bytes =
			guest_copy(copy, starts[i], stack_bytes_above(thread, starts[i])) &
			-sizeof(uint64_t);
	}
}

void sample_writer_add_thread(struct runtime_thread *thread, struct sample_thread *sample,
			      const struct cpu_state *state)
{
	uint8_t tail[SAMPLE_STACK_BYTES + SAMPLE_PYTHON_BYTES + sizeof(uint64_t)];
	size_t size_bytes;

	memcpy(sample->registers, state->registers, sizeof(sample->registers));
	sample->pc = state->pc;
	if (sample->place < SAMPLE_IN_ADDED_CODE &&
	    room_bytes(&runtime.image->samples) > ROOM_FOR_STACKS_BYTES) {
		copy_stack(thread, sample, tail);
		sample->python_bytes =
			python_frames_walk(thread, tail + sample->stack_bytes, SAMPLE_PYTHON_BYTES);
	}
	size_bytes = sizeof(*sample) + sample->stack_bytes + sample->python_bytes;
	memset(tail + size_bytes - sizeof(*sample), 0, sizeof(uint64_t));
	sample->header =
		(struct sample_header){ SAMPLE_RECORD_THREAD,
					(size_bytes + sizeof(uint64_t) - 1) & -sizeof(uint64_t) };
	if (!append(&sample->header, sizeof(*sample), tail))
		python_frames_forget(thread);
}

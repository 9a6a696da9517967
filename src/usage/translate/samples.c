#include "usage/translate/samples.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/memory.h"
#include "usage/profile/feed.h"
#include "usage/translate/objects.h"

#define NANOSECOND 1e-9

/* A timer's signal is this late without any help from the scheduler. */
#define USUAL_DELAY_NANOSECONDS 80000

/* No sleep is shorter, with its two switches. */
#define SHORTEST_SLEEP_NANOSECONDS 2000

static const uint8_t unwind_numbers[GPR_COUNT] = {
	UNWIND_RAX, UNWIND_RCX, UNWIND_RDX, UNWIND_RBX, UNWIND_RSP, UNWIND_RBP,
	UNWIND_RSI, UNWIND_RDI, UNWIND_R8,  UNWIND_R9,	UNWIND_R10, UNWIND_R11,
	UNWIND_R12, UNWIND_R13, UNWIND_R14, UNWIND_R15,
};

struct ring_source {
	struct samples_reader *reader;
	struct session_image *image;
	pid_t pid;
	double period_seconds;
};

static void take_mapping(const struct ring_source *source, const uint8_t *record)
{
	const struct session_image *image = source->image;
	struct sample_mapping mapping;
	struct symbol_object *object;
	char *path;

	memcpy(&mapping, record, sizeof(mapping));
	path = objects_path(image, mapping.object);
	object = objects_find(source->reader->counts->symbols, image, mapping.object, source->pid);
	if (mapping.start < mapping.end)
		profile_map(source->reader->profile, source->pid,
			    &(struct profile_mapping){ .start = mapping.start,
						       .end = mapping.end,
						       .file_offset = mapping.offset,
						       .path = path,
						       .object = object });
	free(path);
}

static enum profile_kind kind_on_cpu(const struct sample_thread *sample)
{
	switch (sample->place) {
	case SAMPLE_IN_PROGRAM:
		return sample->in_burst ? PROFILE_MODEL : PROFILE_OWN;
	case SAMPLE_AT_BLOCK_HEAD:
		return sample->in_burst ? PROFILE_MODEL : PROFILE_HEADS;
	case SAMPLE_IN_FAULT:
		return PROFILE_FAULTS;
	case SAMPLE_IN_CALL:
		return sample->system_call == SYS_sched_yield ? PROFILE_SPIN : PROFILE_SYSTEM;
	default:
		return PROFILE_ADDED;
	}
}

/* The program's own code never sleeps, and the runtime sleeps only for its own sake. */
static enum profile_kind kind_off_cpu(const struct sample_thread *sample)
{
	if (!sample->sleeps || sample_place_is_code(sample->place))
		return PROFILE_QUEUED;
	return sample->place == SAMPLE_IN_RUNTIME ? PROFILE_ADDED : PROFILE_WAIT;
}

static double share_off_cpu(const struct sample_thread *sample)
{
	uint64_t least = sample->place == SAMPLE_IN_CALL ? SHORTEST_SLEEP_NANOSECONDS :
							   USUAL_DELAY_NANOSECONDS;

	return sample->stay < least ? 0 :
				      fmin(1, (double)sample->time_off_cpu / (double)sample->stay);
}

/* An interrupt takes tens of microseconds in some virtual machines, and it comes once a period. */
static double own_cost_seconds(const struct sample_thread *sample)
{
	double delivery = sample->place == SAMPLE_IN_CALL ?
				  0 :
				  fmin((double)sample->stay, USUAL_DELAY_NANOSECONDS);

	return (delivery + fmin((double)sample->answer_time, USUAL_DELAY_NANOSECONDS)) * NANOSECOND;
}

static void book_periods(const struct sample_thread *sample, double period_seconds,
			 struct profile_sample *booked)
{
	double *seconds = booked->seconds;
	double off_cpu = sample->periods * period_seconds * share_off_cpu(sample);
	double on_cpu = sample->periods * period_seconds - off_cpu;
	double cost = fmin(on_cpu, own_cost_seconds(sample));

	/* A native run would not have waited for a CPU to run the translator's code on. */
	if (kind_on_cpu(sample) != PROFILE_ADDED || kind_off_cpu(sample) != PROFILE_QUEUED)
		seconds[kind_off_cpu(sample)] = off_cpu;
	else
		booked->added_queued_seconds = off_cpu;
	seconds[kind_on_cpu(sample)] += on_cpu - cost;
	seconds[PROFILE_ADDED] += cost;
	if (sample->place == SAMPLE_IN_ADDED_CODE && !sample->in_burst)
		booked->mingled_seconds = on_cpu - cost;
}

static struct profile_stack stack_of(const struct ring_source *source,
				     const struct sample_thread *sample, const uint8_t *tail)
{
	struct profile_stack stack = {
		.pid = source->pid,
		.native = { .registers[UNWIND_PC] = sample->pc,
			    .follows_call = sample->place == SAMPLE_IN_CALL,
			    .stack = tail,
			    .stack_address = sample->stack_address,
			    .stack_bytes = sample->stack_bytes },
		.python = tail + sample->stack_bytes,
		.python_bytes = sample->python_bytes,
	};

	for (size_t i = 0; i < GPR_COUNT; i++)
		stack.native.registers[unwind_numbers[i]] = sample->registers[i];
	return stack;
}

static void add_transfer(struct counts *counts, const struct profile_sample *booked,
			 uint64_t size_bytes)
{
	int call = booked->system_call;
	double seconds = booked->seconds[PROFILE_SYSTEM];
	bool writes = call == SYS_write || call == SYS_pwrite64;
	struct counts_transfers *transfers = writes ? &counts->writes : &counts->reads;

	if (!writes && call != SYS_read && call != SYS_pread64)
		return;
	transfers->seconds += seconds;
	if (size_bytes > COUNTS_SMALL_TRANSFER_BYTES)
		return;
	transfers->small_seconds += seconds;
	transfers->small_byte_seconds += seconds * (double)size_bytes;
}

static void take_thread(const struct ring_source *source, const uint8_t *record, size_t size_bytes)
{
	struct samples_reader *reader = source->reader;
	struct profile_sample booked;
	struct sample_thread sample;

	memcpy(&sample, record, sizeof(sample));
	if ((uint64_t)sample.stack_bytes + sample.python_bytes > size_bytes - sizeof(sample))
		return;
	booked = (struct profile_sample){
		.stack = stack_of(source, &sample, record + sizeof(sample)),
		.tid = sample.tid,
		.cpu = sample.cpu,
		/* The grid's, where the stretches of all threads begin and end together. */
		.end_seconds = floor((double)sample.time * NANOSECOND / source->period_seconds) *
			       source->period_seconds,
		.faults = sample.place == SAMPLE_IN_RUNTIME ? 0 : sample.faults,
		.system_call =
			sample.place == SAMPLE_IN_CALL ? sample.system_call : PROFILE_NO_CALL,
	};
	book_periods(&sample, source->period_seconds, &booked);
	sample.name[SAMPLE_NAME_BYTES - 1] = '\0';
	add_transfer(reader->counts, &booked, sample.registers[RDX]);
	profile_add(reader->profile, &booked);
	profile_name_thread(reader->profile, source->pid, sample.tid, sample.name);
	reader->last_seconds = fmax(reader->last_seconds, booked.end_seconds);
}

/* The program can write to the ring, so a record is checked, and copied before it is used. */
static void read_ring(const struct ring_source *source)
{
	struct sample_ring *ring = &source->image->samples;
	uint64_t end = __atomic_load_n(&ring->written_bytes, __ATOMIC_ACQUIRE);
	uint64_t position = ring->read_bytes;

	while (position < end && end - position <= SAMPLE_RING_BYTES) {
		size_t at = position % SAMPLE_RING_BYTES & -sizeof(struct sample_header);
		struct sample_header header;

		memcpy(&header, ring->bytes + at, sizeof(header));
		if (header.size_bytes < sizeof(header) ||
		    header.size_bytes > SAMPLE_RING_BYTES - at)
			break;
		if (header.kind == SAMPLE_RECORD_MAPPING &&
		    header.size_bytes >= sizeof(struct sample_mapping))
			take_mapping(source, ring->bytes + at);
		if (header.kind == SAMPLE_RECORD_THREAD &&
		    header.size_bytes >= sizeof(struct sample_thread))
			take_thread(source, ring->bytes + at, header.size_bytes);
		position += header.size_bytes;
		__atomic_store_n(&ring->read_bytes, position, __ATOMIC_RELEASE);
	}
	if (ring->has_unsupported_python)
		profile_note_unsupported_python(source->reader->profile);
	source->reader->has_gaps |= position != end || ring->unsampled_threads;
	__atomic_store_n(&ring->read_bytes, end, __ATOMIC_RELEASE);
}

static void read_image(struct samples_reader *reader, const struct supervisor *supervisor,
		       size_t index)
{
	const struct session_image_entry *entry = &supervisor->session->images[index];
	const struct ring_source source = { reader, session_image(supervisor->session, index),
					    entry->pid,
					    supervisor->settings.sample_nanoseconds * NANOSECOND };

	if (!source.pid)
		return;
	if (reader->image_numbers[index] != entry->number) {
		char *program = memory_require(
			strndup(source.image->program, sizeof(source.image->program)));

		reader->image_numbers[index] = entry->number;
		profile_exec(reader->profile, source.pid, program);
		free(program);
	}
	read_ring(&source);
	if (reader->options->went_native &&
	    __atomic_exchange_n(&source.image->samples.went_native, false, __ATOMIC_RELAXED)) {
		reader->has_native_process = true;
		/* A pid from another namespace would be some other process here. */
		if (!entry->foreign_pids)
			reader->options->went_native(reader->options->native_context, source.pid);
	}
}

static int by_number(const void *first, const void *second, void *images)
{
	const struct session_image_entry *entries = images;
	uint32_t a = entries[*(const size_t *)first].number;
	uint32_t b = entries[*(const size_t *)second].number;

	return (a > b) - (a < b);
}

/* In the order of their starts, so that a process's samples are read before its next exec. */
void samples_read(struct samples_reader *reader, const struct supervisor *supervisor)
{
	struct session_image_entry *entries = supervisor->session->images;
	size_t indexes[SESSION_MAX_IMAGES];
	size_t count = 0;

	for (size_t i = 0; reader->profile && i < supervisor->image_capacity; i++)
		if (__atomic_load_n(&entries[i].state, __ATOMIC_ACQUIRE) == IMAGE_IN_USE)
			indexes[count++] = i;
	qsort_r(indexes, count, sizeof(*indexes), by_number, entries);
	for (size_t i = 0; i < count; i++)
		read_image(reader, supervisor, indexes[i]);
}

void samples_end_image(struct samples_reader *reader, const struct supervisor *supervisor,
		       size_t index)
{
	const struct session_image_entry *entry = &supervisor->session->images[index];

	if (!reader->profile)
		return;
	if (reader->image_numbers[index] != entry->number)
		samples_read(reader, supervisor);
	read_image(reader, supervisor, index);
	if (!entry->replaced_pid)
		profile_exit(reader->profile, entry->pid);
}

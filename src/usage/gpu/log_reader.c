#include "usage/gpu/log_reader.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/text.h"
#include "usage/gpu/log_counts.h"
#include "usage/gpu/log_devices.h"
#include "usage/gpu/log_origins.h"

#define SECONDS_PER_NANOSECOND 1e-9
#define LONGEST_RANGE_NAME_BYTES 1024

struct gpu_log_reader {
	struct gpu_recording *recording;
	char *folder;
	bool only_counts;
	pid_t pid;
	bool has_started;
	bool has_ended;
	struct gpu_log_devices devices;
	struct map variants;
	struct map calls;
	struct map batches;
	struct gpu_log_origins origins;
	struct gpu_log_counts counts;
};

static const char subject_names[CUDA_COPY_KIND_COUNT + 1][24] = {
	"[copy to device]", "[copy to host]", "[copy on device]",
	"[copy to peer]",   "[fill]",	      "[paused to count]",
};

const char *gpu_log_subject_name(const void *subject)
{
	for (size_t i = 0; i < ARRAY_LENGTH(subject_names); i++)
		if (subject == subject_names[i])
			return subject;
	return NULL;
}

static double seconds_of(uint64_t nanoseconds)
{
	return (double)nanoseconds * SECONDS_PER_NANOSECOND;
}

static struct gpu_device *device_at(struct gpu_log_reader *reader, uint64_t ordinal)
{
	return gpu_log_devices_use(&reader->devices, ordinal, reader->recording);
}

static struct gpu_variant *variant_of(struct gpu_log_reader *reader, uint64_t key)
{
	struct gpu_recording *recording = reader->recording;
	struct gpu_variant *variant = map_get(&reader->variants, key);

	if (variant)
		return variant;
	variant = memory_alloc(1, sizeof(*variant));
	variant->facts.variant = key;
	map_put(&reader->variants, key, variant);
	if (!map_get(&recording->variants_by_key, key))
		map_put(&recording->variants_by_key, key, variant);
	return *ARRAY_APPEND(recording->variants, recording->variant_count) = variant;
}

static struct gpu_batch *add_launch(struct gpu_log_reader *reader, uint64_t variant,
				    uint64_t device, uint64_t range)
{
	const uint64_t parts[] = { variant, device, range };
	uint64_t key = hash_words(HASH_START, parts, sizeof(parts));
	struct gpu_recording *recording = reader->recording;
	struct gpu_batch *batch = map_get(&reader->batches, key);

	if (!batch) {
		batch = memory_alloc(1, sizeof(*batch));
		batch->variant = variant_of(reader, variant);
		batch->device = device_at(reader, device);
		batch->range = map_get(&recording->ranges_by_key, range);
		map_put(&reader->batches, key, batch);
		*ARRAY_APPEND(recording->batches, recording->batch_count) = batch;
	}
	batch->launches++;
	batch->variant->launches++;
	return batch;
}

static void add_operation(struct gpu_log_reader *reader, struct gpu_device *device,
			  struct gpu_operation_time operation)
{
	operation.track = &device->track;
	operation.lane.device = device;
	operation.lane.pid = reader->pid;
	gpu_account_add(reader->recording->account, &operation);
}

#define OPERATION(kind, record, in_stream, of)                                        \
	(struct gpu_operation_time)                                                   \
	{                                                                             \
		.activity = (kind), .start_seconds = seconds_of((record)->start),     \
		.end_seconds = seconds_of((record)->end), .lane.stream = (in_stream), \
		.subject = (of)                                                       \
	}

#define READER(record)                                                                            \
	static void read_##record(struct gpu_log_reader *reader,                                  \
				  const struct cuda_log_##record *fields __attribute__((unused)), \
				  char *text __attribute__((unused)))

READER(process)
{
	reader->pid = (pid_t)fields->pid;
	gpu_log_origins_start(&reader->origins, reader->pid, text);
}

READER(start)
{
	reader->recording->processes += !reader->has_started;
	reader->has_started = true;
}

READER(end)
{
	reader->has_ended = true;
	reader->recording->lost_records += fields->lost_records;
}

READER(problem)
{
	struct gpu_recording *recording = reader->recording;

	if (fields->problem < CUDA_PROBLEM_COUNT && !recording->problems[fields->problem].cause)
		recording->problems[fields->problem] = (struct gpu_problem){
			text_to_printable(text),
			seconds_of(fields->nanoseconds) - recording->start_seconds,
		};
}

READER(device)
{
	gpu_log_devices_describe(&reader->devices, fields, text);
}

READER(variant)
{
	struct gpu_variant *variant = variant_of(reader, fields->variant);

	if (variant->symbol)
		return;
	variant->facts = *fields;
	variant->symbol = text_copy(text);
	variant->call = map_get(&reader->calls, fields->call);
}

READER(call)
{
	struct gpu_call *call = memory_alloc(1, sizeof(*call));

	*call = (struct gpu_call){ .function = text_to_printable(text), .facts = *fields };
	if (call->facts.precision > CUDA_PRECISION_COUNT)
		call->facts.precision = CUDA_PRECISION_COUNT;
	map_put(&reader->calls, fields->call, call);
	*ARRAY_APPEND(reader->recording->calls, reader->recording->call_count) = call;
}

READER(kernel)
{
	struct gpu_batch *batch =
		add_launch(reader, fields->variant, fields->device, fields->range);
	double seconds = fields->end > fields->start ? seconds_of(fields->end - fields->start) : 0;

	batch->timed_launches++;
	batch->seconds += seconds;
	batch->variant->timed_launches++;
	batch->variant->timed_seconds += seconds;
	batch->variant->timed_squares += seconds * seconds;
	add_operation(reader, batch->device, OPERATION(GPU_KERNEL, fields, fields->stream, batch));
}

READER(copy)
{
	struct gpu_device *device = device_at(reader, fields->device);
	struct gpu_copies *copies;

	if (fields->kind >= CUDA_COPY_KIND_COUNT || fields->end < fields->start)
		return;
	copies = &device->copies[fields->kind][fields->is_pageable != 0];
	copies->count++;
	copies->bytes += (double)fields->bytes;
	copies->seconds += seconds_of(fields->end - fields->start);
	add_operation(reader, device,
		      OPERATION(GPU_COPY, fields, fields->stream, subject_names[fields->kind]));
}

READER(probe)
{
	variant_of(reader, fields->variant)->ends_alone = true;
}

READER(skip)
{
	if (fields->reason < CUDA_SKIP_REASON_COUNT)
		variant_of(reader, fields->variant)->skipped = fields->reason;
}

READER(counts)
{
	gpu_log_counts_open(&reader->counts, fields);
}

READER(code)
{
	gpu_log_counts_add_code(&reader->counts, reader->folder, fields, text);
}

READER(step)
{
	gpu_log_counts_add_step(&reader->counts, fields);
}

READER(buffer)
{
	gpu_log_counts_add_buffer(&reader->counts, fields);
}

static struct gpu_variant *counted_variant(struct gpu_log_reader *reader)
{
	uint64_t key = reader->counts.variant;

	return reader->only_counts ? map_get(&reader->recording->variants_by_key, key) :
				     variant_of(reader, key);
}

READER(pause)
{
	if (reader->counts.open)
		gpu_log_counts_close(&reader->counts, counted_variant(reader));
	if (reader->only_counts)
		return;
	if (fields->variant)
		add_launch(reader, fields->variant, fields->device, fields->range)
			->variant->facts.shape = fields->shape;
	add_operation(
		reader, device_at(reader, fields->device),
		OPERATION(GPU_PAUSE, fields, GPU_NO_STREAM, subject_names[CUDA_COPY_KIND_COUNT]));
}

READER(range)
{
	struct gpu_recording *recording = reader->recording;
	struct gpu_range *parent = map_get(&recording->ranges_by_key, fields->parent), *range;

	if (map_get(&recording->ranges_by_key, fields->range))
		return;
	if (parent && strlen(parent->name) > LONGEST_RANGE_NAME_BYTES) {
		map_put(&recording->ranges_by_key, fields->range, parent);
		return;
	}
	range = memory_alloc(1, sizeof(*range));
	range->name = parent ? text_format("%s/%s", parent->name, text) : text_copy(text);
	range->parent = parent;
	range->index = recording->range_count;
	map_put(&recording->ranges_by_key, fields->range, range);
	*ARRAY_APPEND(recording->ranges, recording->range_count) = range;
}

READER(pass)
{
	struct gpu_range *range = map_get(&reader->recording->ranges_by_key, fields->range);

	if (range) {
		range->passes++;
		range->host_seconds += seconds_of(fields->nanoseconds);
	}
}

READER(mapping)
{
	gpu_log_origins_map(&reader->origins, fields, text);
}

READER(site)
{
	gpu_log_origins_open_site(&reader->origins, fields->site);
}

READER(frame)
{
	gpu_log_origins_add_frame(&reader->origins, fields);
}

READER(origin)
{
	gpu_log_origins_add(&reader->origins, variant_of(reader, fields->variant), fields, text);
	gpu_account_note_launcher(reader->recording->account, reader->pid, (pid_t)fields->thread);
}

/* Returns the text that follows them, or NULL if there are too few. */
static char *parse_fields(char *rest, void *fields, size_t size_bytes)
{
	for (size_t i = 0; i < size_bytes / sizeof(uint64_t); i++) {
		if (rest[0] != '\t' || !isdigit((unsigned char)rest[1]))
			return NULL;
		((uint64_t *)fields)[i] = strtoull(rest + 1, &rest, 10);
	}
	return rest + (*rest == '\t');
}

static bool is_named(const char *line, size_t length, const char *name)
{
	return strlen(name) == length && memcmp(line, name, length) == 0;
}

static bool tells_of_counts(const char *line)
{
	static const char *const names[] = { "counts\t", "code\t",  "step\t",
					     "buffer\t", "pause\t", "problem\t" };

	for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
		if (text_starts_with(line, names[i]))
			return true;
	return false;
}

void gpu_log_read_line(struct gpu_log_reader *reader, char *line)
{
	size_t length = strcspn(line, "\t");

	if (reader->only_counts && !tells_of_counts(line))
		return;
#define TRY_RECORD(record)                                                         \
	if (is_named(line, length, #record)) {                                     \
		struct cuda_log_##record fields;                                   \
		char *text = parse_fields(line + length, &fields, sizeof(fields)); \
                                                                                   \
		if (text)                                                          \
			read_##record(reader, &fields, text);                      \
		return;                                                            \
	}
	CUDA_LOG_RECORDS(TRY_RECORD)
}

struct gpu_log_reader *gpu_log_reader_new(struct gpu_recording *recording, const char *folder,
					  bool only_counts)
{
	struct gpu_log_reader *reader = memory_alloc(1, sizeof(*reader));

	reader->recording = recording;
	reader->folder = text_copy(folder);
	reader->only_counts = only_counts;
	reader->origins.profile = recording->origins;
	return reader;
}

void gpu_log_reader_close(struct gpu_log_reader *reader)
{
	reader->recording->unfinished_processes += reader->has_started && !reader->has_ended;
	gpu_log_origins_release(&reader->origins);
	gpu_log_counts_close(&reader->counts, NULL);
	gpu_log_devices_release(&reader->devices);
	map_clear(&reader->variants, NULL);
	map_clear(&reader->calls, NULL);
	map_clear(&reader->batches, NULL);
	free(reader->folder);
	free(reader);
}

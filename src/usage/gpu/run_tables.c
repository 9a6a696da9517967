#include "usage/gpu/run_tables.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "usage/gpu/columns.h"
#include "usage/gpu/log_reader.h"
#include "usage/gpu/places.h"
#include "usage/profile/names.h"

#define MOST_PATHS_OF_KERNEL 8
#define MOST_IDLE_PLACES 100
#define IDLE_PLACES_IN_SUMMARY 5
#define NO_PLACE "[unknown]"

/* Time, gathered under texts. */
struct heap {
	char *text;
	double seconds;
	double steady_seconds;
	double launches;
	const void *heaviest; /* of its parts */
	double heaviest_seconds;
};

struct heaps {
	struct heap *items;
	size_t count;
	struct map numbers; /* from 1, by text */
};

/* Takes over `text`. */
static struct heap *heap_add(struct heaps *heaps, char *text, double seconds, const void *part)
{
	size_t number = (size_t)map_get(&heaps->numbers, text_hash(text));
	struct heap *heap;

	if (number) {
		free(text);
	} else {
		ARRAY_APPEND(heaps->items, heaps->count)->text = text;
		number = heaps->count;
		map_put(&heaps->numbers, text_hash(text), (void *)number);
	}
	heap = &heaps->items[number - 1];
	heap->seconds += seconds;
	if (seconds >= heap->heaviest_seconds) {
		heap->heaviest = part;
		heap->heaviest_seconds = seconds;
	}
	return heap;
}

static int compare_heaps(const void *left, const void *right)
{
	const struct heap *a = left, *b = right;

	return (a->seconds < b->seconds) - (a->seconds > b->seconds) ?: strcmp(a->text, b->text);
}

static struct heaps heaps_sorted(struct heaps heaps)
{
	map_clear(&heaps.numbers, NULL);
	if (heaps.count)
		qsort(heaps.items, heaps.count, sizeof(*heaps.items), compare_heaps);
	return heaps;
}

static void heaps_release(struct heaps *heaps)
{
	while (heaps->count)
		free(heaps->items[--heaps->count].text);
	free(heaps->items);
}

static const struct column time_columns[] = {
	GPU_KEY("device"),
	GPU_LABEL("name", .detail = true),
	GPU_INT("launches", UNIT_COUNT, .source = SOURCE_COUNTED),
	GPU_REAL("kernel_seconds", UNIT_SECONDS, .heading = "kernels", .better = BETTER_LOWER,
		 .help = "While any kernel ran"),
	GPU_REAL("copy_seconds", UNIT_SECONDS, .heading = "copies", .better = BETTER_LOWER,
		 .help = "While a copy or fill ran, and no kernel"),
	GPU_REAL("idle_seconds", UNIT_SECONDS, .heading = "idle", .help = "The next four together"),
	GPU_REAL("start_seconds", UNIT_SECONDS, .heading = "at start",
		 .help = "Before its first work"),
	GPU_REAL("launch_gap_seconds", UNIT_SECONDS, .heading = "short gaps",
		 .help = "Below 0.5 ms"),
	GPU_REAL("long_gap_seconds", UNIT_SECONDS, .heading = "long gaps"),
	GPU_REAL("end_seconds", UNIT_SECONDS, .heading = "at end", .help = "After its last work"),
	GPU_REAL("paused_seconds", UNIT_SECONDS, .heading = "counting", .detail = true,
		 .help = "What counting added to the run. It is in no other column"),
};

static void add_time(struct table *table, const struct gpu_device *device, double run_seconds)
{
	const struct gpu_track *track = &device->track;
	const struct gpu_times *times = &track->times;
	double end_seconds = run_seconds - track->covered_seconds[GPU_PAUSE];
	struct row *row = table_add_row(table);

	row_set_source(row, SOURCE_TIMED);
	row_set_text(row, "device", device->id);
	row_set_text(row, "name", device->name);
	row_set_int(row, "launches", (int64_t)times->launches);
	row_set_real(row, "kernel_seconds", times->busy_seconds[GPU_KERNEL]);
	row_set_real(row, "copy_seconds", fmax(times->busy_seconds[GPU_COPY], 0));
	row_set_real(row, "idle_seconds",
		     track->first_seconds + times->launch_gap_seconds + times->long_gap_seconds +
			     end_seconds);
	row_set_real(row, "start_seconds", track->first_seconds);
	row_set_real(row, "launch_gap_seconds", times->launch_gap_seconds);
	row_set_real(row, "long_gap_seconds", times->long_gap_seconds);
	row_set_real(row, "end_seconds", end_seconds);
	row_set_real(row, "paused_seconds", fmax(times->busy_seconds[GPU_PAUSE], 0));
}

static const struct column copy_columns[] = {
	GPU_KEY("device"),
	GPU_KEY("kind"),
	GPU_KEY("host_memory", .heading = "host memory"),
	GPU_INT("copies", UNIT_COUNT, .source = SOURCE_COUNTED),
	GPU_INT("bytes", UNIT_BYTES, .source = SOURCE_COUNTED, .better = BETTER_LOWER),
	GPU_REAL("seconds", UNIT_SECONDS, .heading = "time", .better = BETTER_LOWER),
	GPU_REAL("bytes_per_second", UNIT_BYTES_PER_SECOND, .heading = "rate",
		 .better = BETTER_HIGHER),
};

static void add_copies(struct document *document, const struct gpu_device *device,
		       enum cuda_copy_kind kind, bool is_pageable)
{
	static const char *const kinds[] = { "to device", "to host", "on device", "to peer",
					     "fill" };
	const struct gpu_copies *copies = &device->copies[kind][is_pageable];
	struct table *table;
	struct row *row;

	if (!copies->count)
		return;
	table = document_add_table(document, "gpu_copies", "Copies", copy_columns,
				   ARRAY_LENGTH(copy_columns));
	table->detail = true;
	row = table_add_row(table);
	row_set_source(row, SOURCE_TIMED);
	row_set_text(row, "device", device->id);
	row_set_text(row, "kind", kinds[kind]);
	if (is_pageable || kind == CUDA_COPY_TO_DEVICE || kind == CUDA_COPY_TO_HOST)
		row_set_text(row, "host_memory", is_pageable ? "pageable" : "pinned");
	row_set_int(row, "copies", (int64_t)copies->count);
	row_set_int(row, "bytes", llround(copies->bytes));
	row_set_real(row, "seconds", copies->seconds);
	row_set_real(row, "bytes_per_second", copies->bytes / copies->seconds);
}

/* A variant's launches are shared among its paths as its samples were. */
static struct heaps gather_origins(const struct gpu_kernel *kernel, bool by_place)
{
	struct heaps heaps = { 0 };

	for (size_t i = 0; i < kernel->batch_count; i++) {
		const struct gpu_batch *batch = kernel->batches[i];
		const struct gpu_variant *variant = batch->variant;
		double sampled = 0;

		for (size_t j = 0; j < variant->origin_count; j++)
			sampled += (double)variant->origins[j].launches;
		for (size_t j = 0; sampled > 0 && j < variant->origin_count; j++) {
			const struct profile_path *path = variant->origins[j].path;
			double part = (double)variant->origins[j].launches / sampled;
			char *text = by_place ? gpu_path_place(path, kernel->symbol) :
						gpu_path_text(path);

			if (text)
				heap_add(&heaps, text, part * batch->seconds, path)->launches +=
					part * (double)batch->launches;
		}
	}
	return heaps_sorted(heaps);
}

char *gpu_kernel_place(const struct gpu_kernel *kernel)
{
	struct heaps heaps = gather_origins(kernel, true);
	char *place = heaps.count ? text_copy(heaps.items->text) : NULL;

	heaps_release(&heaps);
	return place;
}

static const struct column path_columns[] = {
	GPU_KEY("device"),
	GPU_KEY("kernel"),
	GPU_LABEL("place", .help = "The innermost frame in the program's own code"),
	GPU_REAL("launches", UNIT_COUNT),
	GPU_REAL("seconds", UNIT_SECONDS, .heading = "time"),
	GPU_KEY("path"),
};

static void add_launch_paths(struct document *document, const struct gpu_kernel *kernel)
{
	struct table *table =
		document_add_table(document, "gpu_launch_paths", "Where kernels are launched",
				   path_columns, ARRAY_LENGTH(path_columns));
	struct heaps heaps = gather_origins(kernel, false);

	table->detail = true;
	for (size_t i = 0; i < heaps.count && i < MOST_PATHS_OF_KERNEL; i++) {
		char *place = gpu_path_place(heaps.items[i].heaviest, kernel->symbol);
		struct row *row = table_add_row(table);

		row_set_source(row, SOURCE_SAMPLED);
		row_set_text(row, "device", kernel->device->id);
		row_set_text(row, "kernel", kernel->name);
		row_set_text(row, "place", place);
		row_set_real(row, "launches", heaps.items[i].launches);
		row_set_real(row, "seconds", heaps.items[i].seconds);
		row_set_text(row, "path", heaps.items[i].text);
		free(place);
	}
	heaps_release(&heaps);
}

static struct heaps gather_idling(const struct gpu_account_result *result)
{
	struct heaps heaps = { 0 };

	for (size_t i = 0; i < result->place_count; i++) {
		const struct gpu_idle_place *place = &result->places[i];
		char *text = gpu_path_place(place->leaf->path, NULL) ?: text_copy(NO_PLACE);

		heap_add(&heaps, text, place->seconds, place)->steady_seconds +=
			place->steady_seconds;
	}
	return heaps_sorted(heaps);
}

char *gpu_idle_place(const struct gpu_recording *recording, double *share)
{
	const struct gpu_account_result *result = gpu_account_result(recording->account);
	struct heaps heaps = gather_idling(result);
	double most = 0, sum = 0;
	char *place = NULL;

	for (size_t i = 0; i < heaps.count; i++) {
		sum += heaps.items[i].steady_seconds;
		if (heaps.items[i].steady_seconds > most) {
			most = heaps.items[i].steady_seconds;
			place = heaps.items[i].text;
		}
	}
	place = text_equal(place, NO_PLACE) ? NULL : text_copy(place);
	*share = most /
		 fmax(sum, result->steady.launch_gap_seconds + result->steady.long_gap_seconds);
	heaps_release(&heaps);
	return place;
}

static const struct column idle_columns[] = {
	GPU_KEY("place", .help = "The innermost frame in the program's own code"),
	GPU_REAL("seconds", UNIT_SECONDS, .heading = "GPU idle"),
	GPU_REAL("steady_seconds", UNIT_SECONDS, .heading = "once warm",
		 .help = "The part that lies among the last half or more of the launches"),
	GPU_LABEL("path", .detail = true, .help = "The path that took most of it"),
};

static char *idle_path(const struct gpu_idle_place *place)
{
	char *path = gpu_path_text(place->leaf->path);
	char *last = profile_kind_frame(place->kind, place->leaf->system_call);

	if (last)
		text_append(&path, ";%s", last);
	free(last);
	return path;
}

static void add_idling(struct document *document, const struct gpu_account_result *result)
{
	struct table *table =
		document_add_table(document, "gpu_idle", "The host while no GPU worked",
				   idle_columns, ARRAY_LENGTH(idle_columns));
	struct heaps heaps = gather_idling(result);

	table->summary_rows = IDLE_PLACES_IN_SUMMARY;
	for (size_t i = 0; i < heaps.count && i < MOST_IDLE_PLACES; i++) {
		char *path = idle_path(heaps.items[i].heaviest);
		struct row *row = table_add_row(table);

		row_set_source(row, SOURCE_SAMPLED);
		row_set_text(row, "place", heaps.items[i].text);
		row_set_real(row, "seconds", heaps.items[i].seconds);
		row_set_real(row, "steady_seconds", heaps.items[i].steady_seconds);
		row_set_text(row, "path", path);
		free(path);
	}
	heaps_release(&heaps);
}

static const struct column timeline_columns[] = {
	GPU_KEY("device"),
	{ .name = "pid", .role = COLUMN_KEY, .type = TYPE_INT },
	GPU_KEY("stream"),
	{ .name = "start", .role = COLUMN_KEY, .type = TYPE_REAL, .unit = UNIT_SECONDS },
	{ .name = "end", .role = COLUMN_LABEL, .type = TYPE_REAL, .unit = UNIT_SECONDS },
	{ .name = "busy", .role = COLUMN_LABEL, .type = TYPE_REAL, .unit = UNIT_SHARE },
	{ .name = "operations", .role = COLUMN_LABEL, .type = TYPE_INT },
	GPU_LABEL("activity"),
	GPU_LABEL("name", .help = "What most of the span went to"),
};

static void add_span(struct table *table, const struct gpu_lane_name *lane,
		     const struct gpu_span *span)
{
	const char *other = gpu_log_subject_name(span->subject);
	const struct gpu_batch *batch = other ? NULL : span->subject;
	char *stream = lane->stream != GPU_NO_STREAM ?
			       text_format("stream %" PRIu64, lane->stream) :
			       text_copy(lane->pid ? "counting" : "other streams");
	struct row *row = table_add_row(table);

	row_set_source(row, SOURCE_TIMED);
	row_set_text(row, "device", lane->device->id);
	if (lane->pid)
		row_set_int(row, "pid", lane->pid);
	row_set_text(row, "stream", stream);
	row_set_real(row, "start", span->start_seconds);
	row_set_real(row, "end", span->end_seconds);
	row_set_real(row, "busy",
		     fmin(span->busy_seconds / (span->end_seconds - span->start_seconds), 1));
	row_set_int(row, "operations", (int64_t)span->operations);
	row_set_text(row, "activity",
		     batch			      ? "kernel" :
		     other && strstr(other, "paused") ? "counting" :
							"copy");
	row_set_text(row, "name", batch && batch->kernel ? batch->kernel->name : other);
	free(stream);
}

static void add_timeline(struct document *document, const struct gpu_timeline *timeline)
{
	struct table *table = document_add_table(document, "gpu_timeline", "GPU streams over time",
						 timeline_columns, ARRAY_LENGTH(timeline_columns));

	table->detail = true;
	for (size_t i = 0; i < timeline->lane_count; i++)
		for (size_t j = 0; j < timeline->lanes[i].span_count; j++)
			add_span(table, &timeline->lanes[i].name, &timeline->lanes[i].spans[j]);
	document_add_chart(document, &(struct chart){ .kind = CHART_TIMELINE,
						      .title = table->title,
						      .table = table->id,
						      .x = "start",
						      .y = "end",
						      .series = "device,pid,stream",
						      .label = "name",
						      .shade = "activity",
						      .detail = true });
}

void gpu_tabulate_run(const struct gpu_recording *recording, struct document *document)
{
	const struct gpu_account_result *result = gpu_account_result(recording->account);
	struct table *times = document_add_table(document, "gpu_time", "The GPU's time",
						 time_columns, ARRAY_LENGTH(time_columns));

	for (size_t i = 0; i < recording->device_count; i++) {
		add_time(times, recording->devices[i], result->seconds);
		for (enum cuda_copy_kind kind = 0; kind < CUDA_COPY_KIND_COUNT; kind++) {
			add_copies(document, recording->devices[i], kind, false);
			add_copies(document, recording->devices[i], kind, true);
		}
	}
	if (result->place_count)
		add_idling(document, result);
	for (size_t i = 0; i < recording->kernel_count; i++)
		add_launch_paths(document, recording->kernels[i]);
	add_timeline(document, &result->timeline);
}

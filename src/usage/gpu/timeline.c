#include "usage/gpu/timeline.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"

#define MOST_SPANS 2048
#define MOST_LANES 48
#define FIRST_GRAIN_SECONDS 1e-6

static struct gpu_lane *find_lane(struct gpu_timeline *timeline, const struct gpu_lane_name *name)
{
	const struct gpu_lane_name rest = { name->device, 0, GPU_NO_STREAM };
	struct gpu_lane *lane;

	for (lane = timeline->lanes; lane && lane < timeline->lanes + timeline->lane_count; lane++)
		if (lane->name.device == name->device && lane->name.pid == name->pid &&
		    lane->name.stream == name->stream)
			return lane;
	if (timeline->lane_count >= MOST_LANES && name->pid)
		return find_lane(timeline, &rest);
	lane = ARRAY_APPEND(timeline->lanes, timeline->lane_count);
	lane->name = *name;
	return lane;
}

/* The subject is found by a majority vote (Boyer and Moore), weighted by time. */
static void merge(struct gpu_span *into, const struct gpu_span *span)
{
	into->end_seconds = fmax(into->end_seconds, span->end_seconds);
	into->busy_seconds += span->busy_seconds;
	into->operations += span->operations;
	into->lead_seconds +=
		into->subject == span->subject ? span->lead_seconds : -span->lead_seconds;
	if (into->lead_seconds < 0) {
		into->subject = span->subject;
		into->lead_seconds = -into->lead_seconds;
	}
}

static void append(struct gpu_timeline *timeline, struct gpu_lane *lane,
		   const struct gpu_span *span)
{
	struct gpu_span *last = lane->span_count ? &lane->spans[lane->span_count - 1] : NULL;

	if (last && span->start_seconds - last->start_seconds <= timeline->grain_seconds) {
		merge(last, span);
		return;
	}
	*ARRAY_APPEND(lane->spans, lane->span_count) = *span;
	timeline->span_count++;
}

static void coarsen(struct gpu_timeline *timeline)
{
	timeline->grain_seconds = fmax(2 * timeline->grain_seconds, FIRST_GRAIN_SECONDS);
	timeline->span_count = 0;
	for (size_t i = 0; i < timeline->lane_count; i++) {
		struct gpu_lane *lane = &timeline->lanes[i], old = *lane;

		*lane = (struct gpu_lane){ .name = old.name };
		for (size_t j = 0; j < old.span_count; j++)
			append(timeline, lane, &old.spans[j]);
		free(old.spans);
	}
}

void gpu_timeline_add(struct gpu_timeline *timeline, const struct gpu_lane_name *name,
		      double start_seconds, double end_seconds, const void *subject)
{
	double seconds = end_seconds - start_seconds;
	const struct gpu_span span = { start_seconds, end_seconds, seconds, 1, subject, seconds };

	append(timeline, find_lane(timeline, name), &span);
	while (timeline->span_count > MOST_SPANS + timeline->lane_count)
		coarsen(timeline);
}

void gpu_timeline_release(struct gpu_timeline *timeline)
{
	for (size_t i = 0; i < timeline->lane_count; i++)
		free(timeline->lanes[i].spans);
	free(timeline->lanes);
}

#include "usage/gpu/account.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "base/map.h"
#include "base/memory.h"

/* So many wait to be put in order. The earlier half of them is then taken to be complete. */
#define MOST_WAITING (1 << 18)

#define MOST_MARKS (1 << 18)
#define LEAST_MARK_SPACING_SECONDS 50e-6

/* Epoch N starts with launch 2^N. */
#define EPOCHS 64

struct waiting_sample {
	const struct profile_leaf *leaf;
	enum profile_kind kind;
	pid_t pid;
	pid_t tid;
	double start_seconds;
	double end_seconds;
};

/* How long all GPUs had idled by some time. Between two marks, it grows evenly. */
struct mark {
	double seconds;
	double idle_seconds;
};

struct tally {
	struct waiting_sample place;
	double seconds;
	float by_epoch[EPOCHS];
};

struct epoch {
	double start_seconds;
	struct gpu_times times;
};

struct gpu_account {
	struct gpu_account_result result;
	double start_seconds;
	struct gpu_operation_time *operations;
	size_t operation_count;
	struct waiting_sample *samples;
	size_t sample_count;
	struct mark *marks;
	size_t mark_count;
	struct epoch epochs[EPOCHS];
	size_t epoch_count;
	struct map launchers; /* a thread's id, by its process's */
	struct map tallies;
};

struct gpu_account *gpu_account_new(double start_seconds)
{
	struct gpu_account *account = memory_alloc(1, sizeof(*account));

	account->start_seconds = start_seconds;
	account->operations = memory_alloc(MOST_WAITING, sizeof(*account->operations));
	account->samples = memory_alloc(MOST_WAITING, sizeof(*account->samples));
	account->marks = memory_alloc(MOST_MARKS, sizeof(*account->marks));
	account->mark_count = 1;
	return account;
}

void gpu_account_free(struct gpu_account *account)
{
	gpu_timeline_release(&account->result.timeline);
	map_clear(&account->launchers, NULL);
	map_clear(&account->tallies, free);
	free(account->result.places);
	free(account->operations);
	free(account->samples);
	free(account->marks);
	free(account);
}

const struct gpu_account_result *gpu_account_result(const struct gpu_account *account)
{
	return &account->result;
}

double gpu_times_span(const struct gpu_times *times)
{
	return times->busy_seconds[GPU_KERNEL] + times->busy_seconds[GPU_COPY] +
	       times->launch_gap_seconds + times->long_gap_seconds;
}

static double frontier_of(const struct gpu_track *track)
{
	return track->covered_seconds[GPU_PAUSE];
}

static double idle_of(const struct gpu_track *track)
{
	return track->first_seconds + track->times.launch_gap_seconds +
	       track->times.long_gap_seconds;
}

/* What an activity newly covers, it takes from whichever later one had covered that. */
static void extend(struct gpu_track *track, const struct gpu_operation_time *operation)
{
	double gap = track->is_used ? fmax(operation->start_seconds - frontier_of(track), 0) : 0;
	double taken = 0;

	if (!track->is_used)
		track->first_seconds = operation->start_seconds;
	track->is_used = true;
	track->times.launches += operation->activity != GPU_COPY;
	*(gap < GPU_LAUNCH_GAP_SECONDS ? &track->times.launch_gap_seconds :
					 &track->times.long_gap_seconds) += gap;
	for (enum gpu_activity level = operation->activity; level < GPU_ACTIVITY_COUNT; level++) {
		double *covered = &track->covered_seconds[level];
		double added =
			fmax(operation->end_seconds - fmax(operation->start_seconds, *covered), 0);

		track->times.busy_seconds[level] += added - taken;
		taken = added;
		*covered = fmax(*covered, operation->end_seconds);
	}
}

/* When they run out, the older half loses every other one. */
static void add_mark(struct gpu_account *account, double seconds, double idle_seconds)
{
	struct mark *marks = account->marks;

	if (seconds - marks[account->mark_count - 1].seconds < LEAST_MARK_SPACING_SECONDS)
		return;
	if (account->mark_count == MOST_MARKS) {
		for (size_t i = 0; i < MOST_MARKS / 4; i++)
			marks[i] = marks[2 * i];
		memmove(marks + MOST_MARKS / 4, marks + MOST_MARKS / 2,
			MOST_MARKS / 2 * sizeof(*marks));
		account->mark_count -= MOST_MARKS / 4;
	}
	marks[account->mark_count++] = (struct mark){ seconds, idle_seconds };
}

static void retire_operation(struct gpu_account *account,
			     const struct gpu_operation_time *operation)
{
	struct gpu_track *all = &account->result.all;
	bool follows_gap = operation->start_seconds > frontier_of(all);

	if (account->epoch_count < EPOCHS &&
	    all->times.launches + 1 >= 1ULL << account->epoch_count)
		account->epochs[account->epoch_count++] =
			(struct epoch){ all->is_used ? frontier_of(all) : operation->start_seconds,
					all->times };
	if (follows_gap)
		add_mark(account, frontier_of(all), idle_of(all));
	extend(all, operation);
	extend(operation->track, operation);
	if (follows_gap)
		add_mark(account, operation->start_seconds, idle_of(all));
	gpu_timeline_add(&account->result.timeline, &operation->lane, operation->start_seconds,
			 operation->end_seconds, operation->subject);
}

static int compare_starts(const void *left, const void *right)
{
	const struct gpu_operation_time *a = left, *b = right;

	return (a->start_seconds > b->start_seconds) - (a->start_seconds < b->start_seconds);
}

static void retire_operations(struct gpu_account *account, size_t count)
{
	qsort(account->operations, account->operation_count, sizeof(*account->operations),
	      compare_starts);
	for (size_t i = 0; i < count; i++)
		retire_operation(account, &account->operations[i]);
	account->operation_count -= count;
	memmove(account->operations, account->operations + count,
		account->operation_count * sizeof(*account->operations));
}

void gpu_account_add(struct gpu_account *account, const struct gpu_operation_time *operation)
{
	struct gpu_operation_time *added;

	if (account->operation_count == MOST_WAITING)
		retire_operations(account, MOST_WAITING / 2);
	added = &account->operations[account->operation_count++];
	*added = *operation;
	added->start_seconds = fmax(operation->start_seconds - account->start_seconds, 0);
	added->end_seconds =
		fmax(operation->end_seconds - account->start_seconds, added->start_seconds);
}

static double idle_by(const struct gpu_account *account, double seconds)
{
	const struct gpu_track *all = &account->result.all;
	struct mark after = { frontier_of(all), idle_of(all) }, before;
	size_t low = 0, high = account->mark_count;

	if (seconds >= after.seconds)
		return after.idle_seconds + seconds - after.seconds;
	while (high - low > 1) {
		size_t middle = (low + high) / 2;

		*(account->marks[middle].seconds <= seconds ? &low : &high) = middle;
	}
	before = account->marks[low];
	after = high < account->mark_count ? account->marks[high] : after;
	return before.idle_seconds + (after.idle_seconds - before.idle_seconds) *
					     (seconds - before.seconds) /
					     (after.seconds - before.seconds);
}

static pid_t launcher_of(const struct gpu_account *account, pid_t pid)
{
	return (pid_t)(uintptr_t)map_get(&account->launchers, (uint64_t)pid);
}

void gpu_account_note_launcher(struct gpu_account *account, pid_t pid, pid_t tid)
{
	if (tid > 0 && (tid == pid || !launcher_of(account, pid)))
		map_put(&account->launchers, (uint64_t)pid, (void *)(uintptr_t)tid);
}

static struct tally *tally_of(struct gpu_account *account, const struct waiting_sample *sample)
{
	const uint64_t parts[] = { (uintptr_t)sample->leaf, sample->kind, (uint64_t)sample->tid };
	uint64_t key = hash_words(HASH_START, parts, sizeof(parts));
	struct tally *tally = map_get(&account->tallies, key);

	if (!tally) {
		tally = memory_alloc(1, sizeof(*tally));
		tally->place = *sample;
		map_put(&account->tallies, key, tally);
	}
	return tally;
}

/* Idling after the last operation is in no epoch. */
static void retire_sample(struct gpu_account *account, const struct waiting_sample *sample,
			  double last_seconds)
{
	double idle =
		idle_by(account, sample->end_seconds) - idle_by(account, sample->start_seconds);
	size_t epoch = account->epoch_count;
	struct tally *tally;

	if (!(idle > 0) ||
	    (sample->tid != sample->pid && sample->tid != launcher_of(account, sample->pid)))
		return;
	tally = tally_of(account, sample);
	tally->seconds += idle;
	while (epoch && account->epochs[epoch - 1].start_seconds > sample->start_seconds)
		epoch--;
	if (epoch && sample->start_seconds < last_seconds)
		tally->by_epoch[epoch - 1] +=
			(float)(idle_by(account, fmin(sample->end_seconds, last_seconds)) -
				idle_by(account, sample->start_seconds));
}

/* Samples come nearly in order, so the first half of them are minutes old. */
static void make_room_for_samples(struct gpu_account *account)
{
	const size_t count = MOST_WAITING / 2;
	size_t earlier = 0;

	for (size_t i = 0; i < account->operation_count; i++)
		earlier +=
			account->operations[i].start_seconds < account->samples[count].end_seconds;
	retire_operations(account, earlier);
	for (size_t i = 0; i < count; i++)
		retire_sample(account, &account->samples[i], INFINITY);
	account->sample_count -= count;
	memmove(account->samples, account->samples + count,
		account->sample_count * sizeof(*account->samples));
}

void gpu_account_hear(const struct profile_leaf *leaf, const struct profile_sample *sample,
		      void *context)
{
	struct gpu_account *account = context;
	double end_seconds = sample->end_seconds - account->start_seconds;

	for (enum profile_kind kind = 0; kind < PROFILE_KIND_COUNT; kind++) {
		double start_seconds = fmax(end_seconds - sample->seconds[kind], 0);

		if (start_seconds >= end_seconds)
			continue;
		if (account->sample_count == MOST_WAITING)
			make_room_for_samples(account);
		account->samples[account->sample_count++] =
			(struct waiting_sample){ leaf,	      kind,	     sample->stack.pid,
						 sample->tid, start_seconds, end_seconds };
		end_seconds = start_seconds;
	}
}

static size_t first_steady_epoch(const struct gpu_account *account)
{
	return account->epoch_count < 2 ? 0 : account->epoch_count - 2;
}

static void find_steady(struct gpu_account *account)
{
	const struct gpu_times *before = &account->epochs[first_steady_epoch(account)].times;
	struct gpu_times *steady = &account->result.steady;

	*steady = account->result.all.times;
	for (enum gpu_activity activity = 0; activity < GPU_ACTIVITY_COUNT; activity++)
		steady->busy_seconds[activity] -= before->busy_seconds[activity];
	steady->launch_gap_seconds -= before->launch_gap_seconds;
	steady->long_gap_seconds -= before->long_gap_seconds;
	steady->launches -= before->launches;
}

/* Each launching process has an equal part of an idle instant. */
static void list_places(struct gpu_account *account)
{
	struct gpu_account_result *result = &account->result;
	double processes = (double)account->launchers.count;
	const struct map_slot *slot;

	for (size_t cursor = 0; (slot = map_next(&account->tallies, &cursor));) {
		const struct tally *tally = slot->value;
		double steady = 0;

		if (tally->place.tid != launcher_of(account, tally->place.pid))
			continue;
		for (size_t epoch = first_steady_epoch(account); epoch < EPOCHS; epoch++)
			steady += tally->by_epoch[epoch];
		*ARRAY_APPEND(result->places, result->place_count) =
			(struct gpu_idle_place){ tally->place.leaf, tally->place.kind,
						 tally->seconds / processes, steady / processes };
	}
}

void gpu_account_finish(struct gpu_account *account, double end_seconds)
{
	struct gpu_account_result *result = &account->result;

	retire_operations(account, account->operation_count);
	for (size_t i = 0; i < account->sample_count; i++)
		retire_sample(account, &account->samples[i], frontier_of(&result->all));
	account->sample_count = 0;
	result->seconds = fmax(end_seconds - account->start_seconds, frontier_of(&result->all));
	find_steady(account);
	list_places(account);
}

static void restore(struct gpu_times *times, double seconds)
{
	seconds = fmin(seconds, times->busy_seconds[GPU_PAUSE]);
	times->busy_seconds[GPU_KERNEL] += seconds;
	times->busy_seconds[GPU_PAUSE] -= seconds;
}

void gpu_account_restore(struct gpu_account *account, struct gpu_track *track, double seconds)
{
	restore(&track->times, seconds);
	restore(&account->result.all.times, seconds);
}

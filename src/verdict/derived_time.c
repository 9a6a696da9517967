#include "verdict/derived_time.h"

#include <math.h>
#include <stdlib.h>

#include "base/map.h"
#include "base/memory.h"
#include "result/metrics.h"
#include "verdict/native_time.h"

/* With this much time outside bursts, code's pace there is taken for its pace inside them. */
#define ENOUGH_SECONDS 0.01
#define ENOUGH_SAMPLES 10 /* for a region to be judged by its own */

/* How much of the time that the program's own instructions hold in a burst they would hold without
 * it, where the run doesn't show that. It can't be much more than all. */
#define USUAL_BURST_FACTOR 0.7
#define LARGEST_BURST_FACTOR 1.25

/* Of the time in added code just after a branch, this much is the processor's recovery from that
 * branch. Anything from 0.8 to 1 fits native samples of nine integer programs on Zen 5 alike. */
#define HEAD_SHARE 0.9

/* A route has added code in place of a call and its return. Natively the two take at least this,
 * which is four cycles on Zen 5. */
#define LEAST_CALL_SECONDS 1e-9

/* The parts of the error besides that of counting samples: see docs/benchmarks.md. Added code also
 * slows the program's own, by crowding its caches and predictors, or else runs for free while that
 * waits for a result. */
#define LEAST_BIAS 0.05
#define BIAS_PER_ADDED_SHARE 0.8
#define BIAS_PER_GUESSED_SHARE 0.5

/* Checking code for changes doubles its instructions, so half as many of its cache misses overlap.
 * No sample shows that, and it can be half of the derived time. */
#define LEAST_BIAS_OF_CHECKED 0.5

/* Time also moves between code and the code around it, which shares the processor's window. */
#define BIAS_FROM_SURROUNDINGS 0.4

/* A shorter run is rough in any case, since most of it is a burst. */
#define ROUGH_SPREAD 0.5
#define ROUGH_LEAST_SECONDS 0.5

/* Debug information is slow to read, so only functions with this share get their line. */
#define HOT_LINE_SHARE 0.01

/* A loop's own code, or what a function has outside its loops. Times are summed over threads. */
struct stretch {
	double instructions;
	double burst_instructions;
	double returns;
	double own_seconds;
	double burst_seconds;
	double added_seconds;
	double restored_share; /* of the added time, which stands for calls and returns */
};

struct evidence {
	double added_seconds;
	double head_seconds;
	double checked_seconds;
	double guessed_seconds; /* of the result: scaled by the usual factor */
	double hottest_seconds;
};

struct derivation {
	struct counts *counts;
	struct map stretches; /* by loop or function */
	struct map evidence;  /* by loop, by function, and by the counts for the whole */
	double usual_factor;
	double restored_share; /* of all the time that the translator added */
};

static void *entry_of(struct map *map, const void *owner, size_t size_bytes)
{
	void *entry = map_get(map, (uintptr_t)owner);

	if (!entry)
		map_put(map, (uintptr_t)owner, entry = memory_alloc(1, size_bytes));
	return entry;
}

static struct stretch *stretch_of(struct derivation *derivation, const struct counts_piece *piece)
{
	return entry_of(&derivation->stretches, piece->loop ?: (const void *)piece->function,
			sizeof(struct stretch));
}

static struct evidence *evidence_of(struct derivation *derivation, const void *owner)
{
	return entry_of(&derivation->evidence, owner, sizeof(struct evidence));
}

static const struct counts_piece *piece_of(const struct counts *counts,
					   const struct profile_leaf *leaf)
{
	return leaf->code->kind == PROFILE_FRAME_CODE ?
		       counts_find_piece(counts, leaf->code->object, leaf->code->offset) :
		       NULL;
}

static void gather_stretches(struct derivation *derivation, struct profile_leaf *const *leaves,
			     size_t count)
{
	const struct counts *counts = derivation->counts;

	for (size_t i = 0; i < count; i++) {
		const struct counts_piece *piece = piece_of(counts, leaves[i]);
		const struct profile_time *time = &leaves[i]->time;
		struct stretch *stretch = piece ? stretch_of(derivation, piece) : NULL;

		if (!stretch)
			continue;
		stretch->own_seconds += time->thread_seconds[PROFILE_OWN] +
					time->thread_seconds[PROFILE_HEADS] * HEAD_SHARE;
		stretch->burst_seconds += time->thread_seconds[PROFILE_MODEL];
		stretch->added_seconds += time->mingled_seconds;
	}
	for (const struct counts_piece *piece = counts->pieces;
	     piece < counts->pieces + counts->piece_count; piece++) {
		struct stretch *stretch =
			map_get(&derivation->stretches,
				(uintptr_t)(piece->loop ?: (const void *)piece->function));

		if (!stretch)
			continue;
		stretch->instructions += (double)piece->work.of[QUANTITY_INSTRUCTIONS];
		stretch->burst_instructions += (double)piece->work.of[QUANTITY_BURST_INSTRUCTIONS];
		stretch->returns += piece->returns ? (double)piece->runs : 0;
	}
}

/* Returns the seconds that it gave back. */
static double restore_calls(const struct map *stretches)
{
	const struct map_slot *slot;
	double sum = 0;

	for (size_t cursor = 0; (slot = map_next(stretches, &cursor));) {
		struct stretch *stretch = slot->value;
		double outside = 1 - stretch->burst_instructions / fmax(1, stretch->instructions);
		double least = stretch->returns * outside * LEAST_CALL_SECONDS;
		double seconds = fmin(least - stretch->own_seconds, stretch->added_seconds);

		if (seconds <= 0)
			continue;
		stretch->restored_share = seconds / stretch->added_seconds;
		stretch->own_seconds += seconds;
		sum += seconds;
	}
	return sum;
}

/* NAN if too little of it ran outside bursts. */
static double factor_of(const struct stretch *stretch)
{
	double outside = stretch->instructions - stretch->burst_instructions;
	double seconds = stretch->own_seconds;

	if (seconds < ENOUGH_SECONDS || outside <= 0 || stretch->burst_seconds <= 0)
		return NAN;
	return fmin(LARGEST_BURST_FACTOR,
		    seconds * stretch->burst_instructions / outside / stretch->burst_seconds);
}

static double find_usual_factor(const struct map *stretches)
{
	const struct map_slot *slot;
	double burst_seconds = 0;
	double seconds = 0;

	for (size_t cursor = 0; (slot = map_next(stretches, &cursor));) {
		const struct stretch *stretch = slot->value;

		if (isnan(factor_of(stretch)))
			continue;
		burst_seconds += stretch->burst_seconds;
		seconds += stretch->burst_seconds * factor_of(stretch);
	}
	return burst_seconds > 0 ? seconds / burst_seconds : USUAL_BURST_FACTOR;
}

/* Of the time of this kind, so much is the program's and the rest the translator's. */
static void settle(struct profile_leaf *leaf, enum profile_kind kind, double factor)
{
	double *sums[] = { leaf->time.thread_seconds, leaf->time.seconds };

	for (size_t i = 0; i < ARRAY_LENGTH(sums); i++) {
		sums[i][leaf->only_waits ? PROFILE_SPIN : PROFILE_OWN] += sums[i][kind] * factor;
		sums[i][PROFILE_ADDED] += sums[i][kind] * fmax(0, 1 - factor);
		sums[i][kind] = 0;
	}
}

static void restore(struct profile_time *time, double seconds)
{
	double *sums[] = { time->thread_seconds, time->seconds };
	double share = seconds > 0 ? seconds / time->thread_seconds[PROFILE_ADDED] : 0;

	for (size_t i = 0; i < ARRAY_LENGTH(sums); i++) {
		sums[i][PROFILE_OWN] += sums[i][PROFILE_ADDED] * share;
		sums[i][PROFILE_ADDED] *= 1 - share;
	}
}

static struct counts_time time_of(const struct profile_time *time)
{
	return (struct counts_time){
		.seconds = time->seconds[PROFILE_OWN] + time->seconds[PROFILE_SPIN],
		.fault_seconds = time->seconds[PROFILE_FAULTS],
		.system_seconds = time->seconds[PROFILE_SYSTEM],
		.asleep_seconds = time->seconds[PROFILE_WAIT],
		.queued_seconds = time->seconds[PROFILE_QUEUED],
		.cpu_seconds =
			time->thread_seconds[PROFILE_OWN] + time->thread_seconds[PROFILE_SPIN],
		.spin_seconds = time->thread_seconds[PROFILE_SPIN],
		.faults = time->faults,
		.samples = time->samples,
	};
}

static void add_evidence(struct evidence *sum, const struct evidence *part)
{
	sum->added_seconds += part->added_seconds;
	sum->head_seconds += part->head_seconds;
	sum->checked_seconds += part->checked_seconds;
	sum->guessed_seconds += part->guessed_seconds;
}

static void derive_leaf(struct derivation *derivation, struct profile_leaf *leaf)
{
	const struct counts_piece *piece = piece_of(derivation->counts, leaf);
	const struct stretch *stretch = piece ? stretch_of(derivation, piece) : NULL;
	double factor = stretch ? factor_of(stretch) : NAN;
	struct evidence evidence = { .added_seconds = leaf->time.mingled_seconds,
				     .head_seconds = leaf->time.thread_seconds[PROFILE_HEADS] };
	struct counts_time time;

	if (isnan(factor)) {
		factor = derivation->usual_factor;
		evidence.guessed_seconds = leaf->time.thread_seconds[PROFILE_MODEL] * factor;
	}
	if (stretch && !leaf->only_waits)
		restore(&leaf->time, leaf->time.mingled_seconds * stretch->restored_share);
	settle(leaf, PROFILE_MODEL, factor);
	settle(leaf, PROFILE_HEADS, HEAD_SHARE);
	time = time_of(&leaf->time);
	evidence.checked_seconds = piece && piece->is_checked ? time.cpu_seconds : 0;
	counts_time_add(&derivation->counts->time, &time);
	add_evidence(evidence_of(derivation, derivation->counts), &evidence);
	if (!piece)
		return;
	counts_add_time(piece, &time);
	add_evidence(evidence_of(derivation, piece->function), &evidence);
	if (piece->loop)
		add_evidence(evidence_of(derivation, piece->loop), &evidence);
}

/* As a share of `seconds`. */
static double added_bias_of(const struct counts_time *time, const struct evidence *evidence,
			    double seconds)
{
	double added_share;
	double guessed_share;

	if (seconds <= 0)
		return 0;
	added_share = evidence->added_seconds / seconds;
	/* A thread also spins while another runs added code, or has lost its CPU to hwassay. */
	guessed_share =
		(evidence->guessed_seconds + evidence->head_seconds + time->spin_seconds) / seconds;
	return fmax(BIAS_PER_ADDED_SHARE * added_share + BIAS_PER_GUESSED_SHARE * guessed_share,
		    LEAST_BIAS_OF_CHECKED * evidence->checked_seconds / seconds);
}

static void set_spread(struct derivation *derivation, const void *owner, struct counts_time *time)
{
	const struct counts *counts = derivation->counts;
	const struct evidence *evidence = map_get(&derivation->evidence, (uintptr_t)owner);
	double sample_share = (double)time->samples / fmax(1, (double)counts->time.samples);
	double whole_seconds = fmax(counts->time.cpu_seconds, counts_wall_seconds(&counts->time));
	double whole_bias =
		added_bias_of(&counts->time, evidence_of(derivation, counts), whole_seconds);
	double bias = LEAST_BIAS;

	if (!evidence || fmax(time->cpu_seconds, counts_wall_seconds(time)) <= 0)
		return;
	/* Only the time of the whole includes waiting. */
	if (owner == counts)
		bias += whole_bias;
	else
		bias += added_bias_of(time, evidence, time->cpu_seconds) +
			BIAS_FROM_SURROUNDINGS * whole_bias;
	time->spread =
		fmin(1, hypot(bias, sqrt((1 - sample_share) / fmax(1, (double)time->samples))));
}

static void find_hottest_lines(struct derivation *derivation, const struct profile *profile)
{
	size_t count;
	struct profile_site *sites = profile_sites(profile, &count);
	double least_seconds = HOT_LINE_SHARE * derivation->counts->time.cpu_seconds;

	for (const struct profile_site *site = sites; site < sites + count; site++) {
		const struct counts_piece *piece =
			site->object ?
				counts_find_piece(derivation->counts, site->object, site->offset) :
				NULL;
		double seconds = site->time.thread_seconds[PROFILE_OWN];
		struct evidence *evidence;
		struct symbol_line line;

		if (!piece || piece->function->time.cpu_seconds < least_seconds)
			continue;
		evidence = evidence_of(derivation, piece->function);
		if (seconds <= evidence->hottest_seconds ||
		    !symbols_line(site->object, site->offset, &line))
			continue;
		evidence->hottest_seconds = seconds;
		counts_set_hottest_line(piece->function, line.file, line.line);
	}
	free(sites);
}

/* A region keeps the part of its time that its samples found to be the program's. */
static void derive_region(const struct derivation *derivation, struct counts_region *region)
{
	const struct counts_time *whole = &derivation->counts->time;
	const uint64_t *of = region->work.of;
	double periods = (double)of[QUANTITY_PERIODS];
	double kept = counts_wall_seconds(whole) / whole->translated_seconds;

	region->time.spread = fmin(1, whole->spread + 1 - fmin(kept, 1));
	if (periods >= ENOUGH_SAMPLES) {
		double guessed = (double)of[QUANTITY_BURST_PERIODS] / periods;
		double added = (double)of[QUANTITY_ADDED_PERIODS] / periods;

		kept = 1 - added * (1 - derivation->restored_share) -
		       guessed * (1 - derivation->usual_factor);
		region->time.spread = LEAST_BIAS + BIAS_PER_ADDED_SHARE * fmax(0, 1 - kept) +
				      BIAS_PER_GUESSED_SHARE * guessed;
	}
	region->time.seconds = region->time.translated_seconds * kept;
}

void derived_time_join(struct profile *profile, struct counts *counts)
{
	struct derivation derivation = { .counts = counts };
	double restored_seconds;
	size_t count;
	struct profile_leaf *const *leaves = profile_leaves(profile, &count);

	gather_stretches(&derivation, leaves, count);
	restored_seconds = restore_calls(&derivation.stretches);
	if (restored_seconds > 0)
		derivation.restored_share =
			restored_seconds / profile_total(profile).thread_seconds[PROFILE_ADDED];
	derivation.usual_factor = find_usual_factor(&derivation.stretches);
	for (size_t i = 0; i < count; i++)
		derive_leaf(&derivation, leaves[i]);
	set_spread(&derivation, counts, &counts->time);
	for (size_t i = 0; i < counts->function_count; i++)
		set_spread(&derivation, &counts->functions[i], &counts->functions[i].time);
	for (size_t i = 0; i < counts->loop_count; i++)
		set_spread(&derivation, &counts->loops[i], &counts->loops[i].time);
	for (size_t i = 0; i < counts->region_count; i++)
		derive_region(&derivation, &counts->regions[i]);
	find_hottest_lines(&derivation, profile);
	counts->is_sampled = true;
	map_clear(&derivation.stretches, free);
	map_clear(&derivation.evidence, free);
}

static void set_seconds(struct table *metrics, const char *region, const struct counts_time *time)
{
	struct row *row = metrics_find(metrics, region, "seconds");

	if (!row || counts_wall_seconds(time) <= 0)
		return;
	json_object_del(row->cells, "note"); /* which said why it was missing */
	row_set_real(row, "value", counts_wall_seconds(time));
	row_set_spread(row, "value", time->spread);
	row_set_source(row, SOURCE_DERIVED);
}

void derived_time_tabulate(const struct counts *counts, struct document *document)
{
	struct table *metrics = metrics_table(document);

	set_seconds(metrics, METRICS_TOTAL, &counts->time);
	for (size_t i = 0; i < counts->region_count; i++)
		set_seconds(metrics, counts->regions[i].name, &counts->regions[i].time);
	if (counts->time.spread >= ROUGH_SPREAD &&
	    counts_wall_seconds(&counts->time) >= ROUGH_LEAST_SECONDS)
		document_add_remark(document, FINDING_NOTE, "time-rough",
				    "The times are rough, because counting added much to this "
				    "code. --native-time times it in a second run.");
}

void derived_time_add_spreads(const struct counts *counts, struct document *document)
{
	struct table *functions = document_table(document, "profile");
	struct table *paths = document_table(document, "call_paths");

	for (size_t i = 0; i < counts->function_count; i++) {
		const struct counts_function *function = &counts->functions[i];
		struct row *row =
			function->time.samples ?
				(struct row *)native_time_find_function(functions, function->name,
									function->object_name) :
				NULL;

		if (row)
			row_set_spread(row, "seconds", function->time.spread);
	}
	/* A path's bias is not known apart from that of the whole. */
	for (size_t i = 0; paths && i < paths->row_count; i++)
		if (row_spread(paths->rows[i], "seconds") > 0)
			row_set_spread(paths->rows[i], "seconds",
				       fmin(1, hypot(row_spread(paths->rows[i], "seconds"),
						     counts->time.spread)));
}

/* Measures the ceilings: all of them for `bench`, and those that a report asks for. */
#include "limits/cpu/ceilings.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/interrupt.h"
#include "base/memory.h"
#include "base/progress.h"
#include "base/text.h"
#include "limits/cpu/flops.h"
#include "limits/cpu/rows.h"
#include "limits/cpu/study_defaults.h"

#define FLOPS_PATIENCE_SECONDS 2
#define CACHE_PATIENCE_SECONDS 0.2
#define DRAM_PATIENCE_SECONDS 0.4
#define RETRY_UNTIL_SECONDS 6
#define ROOFLINE_RETRY_UNTIL_SECONDS 1

static const enum stream_kernel_id kernels[] = { STREAM_LOAD, STREAM_UPDATE, STREAM_COPY,
						 STREAM_TRIAD };

struct level {
	uint64_t size_bytes; /* 0 if it is left out */
	struct race races[ARRAY_LENGTH(kernels)];
};

struct survey {
	struct team *team;
	unsigned parts;
	bool is_for_roofline; /* only the best of each level matters, not every figure */
	struct arena arena;
	struct level levels[WORKLOAD_DRAM + 1];
};

enum ceilings_part ceilings_part_of(const struct row *row)
{
	if (text_equal(row->table->id, "bandwidth")) {
		for (unsigned level = 1; level <= WORKLOAD_DRAM; level++)
			if (text_equal(row_text(row, "level"), workload_level_name(level)))
				return CEILINGS_L1 + level - 1;
		return CEILINGS_PART_COUNT;
	}
	for (enum precision precision = 0; precision < PRECISION_COUNT; precision++)
		for (enum cpu_width width = 0; width < CPU_WIDTH_COUNT; width++)
			if (text_equal(row_text(row, "precision"), precision_name(precision)) &&
			    text_equal(row_text(row, "width"), cpu_width_name(width)))
				return ceilings_arithmetic(precision, width);
	return CEILINGS_PART_COUNT;
}

double ceilings_rate_of(const struct row *row)
{
	if (!text_equal(row->table->id, "bandwidth"))
		return row_real(row, "flops_per_second");
	return fmax(row_optional_real(row, "traffic_bytes_per_second"),
		    row_real(row, "bytes_per_second"));
}

static bool wants_level(const struct survey *survey, unsigned level)
{
	return survey->parts >> (CEILINGS_L1 + level - 1) & 1;
}

static bool is_mostly_disturbed(const struct level *level)
{
	size_t disturbed = 0;

	for (size_t i = 0; i < ARRAY_LENGTH(kernels); i++)
		disturbed += level->races[i].winner && level->races[i].winner->pass.disturbed;
	return 2 * disturbed > ARRAY_LENGTH(kernels);
}

static bool is_due(const struct survey *survey, const struct level *level, size_t kernel,
		   double deadline)
{
	bool may_repeat = !survey->is_for_roofline || is_mostly_disturbed(level);

	return level->size_bytes && race_is_due(&level->races[kernel], may_repeat ? deadline : 0);
}

static int race_once(struct survey *survey, unsigned level, size_t kernel, struct error *err)
{
	const struct race_rules rules = {
		.kernel = &stream_kernels[kernels[kernel]],
		.stores = { true, level == WORKLOAD_DRAM },
	};
	const struct race_course course = {
		.arena = &survey->arena,
		.size_bytes = survey->levels[level].size_bytes,
		.patience_seconds =
			level == WORKLOAD_DRAM ? DRAM_PATIENCE_SECONDS : CACHE_PATIENCE_SECONDS,
		.is_for_ceiling = survey->is_for_roofline,
	};

	progress_step((level - 1) * ARRAY_LENGTH(kernels) + kernel,
		      WORKLOAD_DRAM * ARRAY_LENGTH(kernels), "%s %s on %s",
		      workload_level_name(level), rules.kernel->name,
		      study_threads_text(survey->team->size).text);
	return race_improve(&rules, &course, &survey->levels[level].races[kernel], err);
}

static int race_all(struct survey *survey, double deadline, struct error *err)
{
	for (bool raced = true; raced;) {
		raced = false;
		for (size_t i = 0; i < WORKLOAD_DRAM * ARRAY_LENGTH(kernels); i++) {
			unsigned level = 1 + i / ARRAY_LENGTH(kernels);
			size_t kernel = i % ARRAY_LENGTH(kernels);
			int rc;

			if (!is_due(survey, &survey->levels[level], kernel, deadline))
				continue;
			if (interrupt_signal)
				return -ECANCELED;
			rc = race_once(survey, level, kernel, err);
			if (rc < 0)
				return rc;
			raced = true;
		}
	}
	return 0;
}

static void add_missing_level(const struct team *team, unsigned level, struct document *document)
{
	for (size_t i = 0; i < ARRAY_LENGTH(kernels); i++) {
		struct row *row = rows_add(rows_bandwidth_table(document));

		/* A size, because the keys must tell two such levels apart. */
		row_set_int(row, "working_set",
			    (int64_t)(level == WORKLOAD_DRAM ? 2 * team_all_cache_bytes(team) :
							       workload_size_for(team, level)));
		row_set_text(row, "kernel", stream_kernels[kernels[i]].name);
		row_set_text(row, "precision", precision_name(PRECISION_FP64));
		row_set_int(row, "threads", (int64_t)team->size);
		row_set_text(row, "level", workload_level_name(level));
		row_set_missing(row, "bytes_per_second", "only %s of memory can be spared",
				unit_format((double)arena_budget_bytes(team), UNIT_CAPACITY).text);
	}
}

static void add_level(const struct survey *survey, unsigned level, struct document *document)
{
	for (size_t i = 0; i < ARRAY_LENGTH(kernels); i++) {
		const struct race *race = &survey->levels[level].races[i];

		row_set_text(rows_add_bandwidth(document, survey->team, race, race->winner),
			     "level", workload_level_name(level));
	}
}

static uint64_t choose_sizes(struct survey *survey)
{
	const struct team *team = survey->team;
	uint64_t largest = 0;

	for (unsigned level = 1; level <= WORKLOAD_DRAM; level++) {
		uint64_t bytes = workload_size_for(team, level);

		if (!wants_level(survey, level) || bytes > arena_budget_bytes(team) ||
		    !workload_share_bytes(bytes, team->size, STREAM_MOST_ARRAYS) ||
		    (level == WORKLOAD_DRAM && bytes < 2 * team_all_cache_bytes(team)))
			continue;
		survey->levels[level].size_bytes = bytes;
		largest = bytes > largest ? bytes : largest;
	}
	return largest;
}

static void add_levels(const struct survey *survey, struct document *document)
{
	const struct team *team = survey->team;

	for (unsigned level = 1; level <= WORKLOAD_DRAM; level++) {
		if (survey->levels[level].size_bytes)
			add_level(survey, level, document);
		else if (wants_level(survey, level) &&
			 (level == WORKLOAD_DRAM ||
			  workload_size_for(team, level) > arena_budget_bytes(team)))
			add_missing_level(team, level, document);
		if (!survey->is_for_roofline && is_mostly_disturbed(&survey->levels[level]))
			rows_warn_disturbed(document);
	}
	if (survey->levels[WORKLOAD_DRAM].size_bytes) {
		rows_check_dram_size(document, team, survey->levels[WORKLOAD_DRAM].size_bytes);
		/* Beside smaller arrays, hwassay's own memory would decide their share. */
		rows_describe_pages(document);
	}
}

static int measure_arithmetic(const struct survey *survey, struct document *document,
			      struct error *err)
{
	const struct table *earlier = document_table(document, "flops");
	size_t first_row = earlier ? earlier->row_count : 0;
	struct study_request request = { 0 };
	int rc;

	for (enum precision precision = 0; precision < PRECISION_COUNT; precision++) {
		for (enum cpu_width width = 0; width < CPU_WIDTH_COUNT; width++) {
			bool is_wanted = survey->parts >> ceilings_arithmetic(precision, width) & 1;

			request.precisions[precision] |= is_wanted;
			request.widths |= is_wanted << width;
		}
	}
	if (!request.widths)
		return 0;
	rc = flops_measure(&request, survey->team, FLOPS_PATIENCE_SECONDS, document, err);
	if (rc == 0 && !survey->is_for_roofline &&
	    rows_mostly_disturbed(document_table(document, "flops"), first_row))
		rows_warn_disturbed(document);
	return rc;
}

static int measure(struct survey *survey, struct document *document, struct error *err)
{
	double deadline =
		clock_seconds() +
		(survey->is_for_roofline ? ROOFLINE_RETRY_UNTIL_SECONDS : RETRY_UNTIL_SECONDS);
	int rc = arena_map(survey->team, choose_sizes(survey), &survey->arena, err);

	if (rc == 0)
		rc = measure_arithmetic(survey, document, err);
	if (rc == 0)
		rc = race_all(survey, deadline, err);
	progress_clear();
	if (interrupt_signal)
		rc = error_set(err, ECANCELED, "measuring the limits was interrupted");
	if (rc == 0)
		add_levels(survey, document);
	for (unsigned level = 1; level <= WORKLOAD_DRAM; level++)
		for (size_t i = 0; i < ARRAY_LENGTH(kernels); i++)
			race_release(&survey->levels[level].races[i]);
	arena_unmap(&survey->arena);
	return rc;
}

int ceilings_measure(const struct topology *topology, const struct cpu_list *cpus, unsigned parts,
		     struct document *document, struct error *err)
{
	const struct study_request request = { .topology = topology, .cpus = *cpus };
	struct survey survey = { .parts = parts, .is_for_roofline = true };
	int rc = study_start_team(&request, 0, document, &survey.team, err);

	if (rc == 0)
		rc = measure(&survey, document, err);
	team_stop(survey.team);
	return rc;
}

static void summarise_bandwidth(struct document *document, size_t threads)
{
	const struct table *table = document_table(document, "bandwidth");
	char *text = NULL;

	for (size_t i = 0; i < table->row_count; i++) {
		const struct row *row = table->rows[i];

		if (row_int(row, "threads") == (int64_t)threads &&
		    row_has(row, "bytes_per_second") && text_equal(row_text(row, "kernel"), "load"))
			text_append(&text, "%s%s from %s", text ? ", " : "",
				    unit_format(row_real(row, "bytes_per_second"),
						UNIT_BYTES_PER_SECOND)
					    .text,
				    row_text(row, "level"));
	}
	if (text)
		document_add_summary(document, "Loads on %s: %s.", study_threads_text(threads).text,
				     text);
	free(text);
}

static int measure_and_summarise(const struct study_request *request, struct team *team,
				 struct document *document, struct error *err)
{
	int rc = measure(&(struct survey){ .team = team, .parts = CEILINGS_ALL }, document, err);

	(void)request;
	if (rc == 0) {
		flops_summarise(document, team->size);
		summarise_bandwidth(document, team->size);
	}
	return rc;
}

int study_limits(const struct study_request *request, struct document *document, struct error *err)
{
	return study_on_one_and_all(request, measure_and_summarise, document, err);
}

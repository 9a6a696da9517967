/* Joins the saved report's rows and the cache's, and says how old they are. */
#include "assay/supply.h"

#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "platform/host/launcher.h"
#include "verdict/roofs.h"

#define MINUTE_SECONDS 60
#define HOUR_SECONDS 3600
#define DAY_SECONDS 86400

static const char *const table_ids[] = { "flops", "bandwidth" };

static unsigned saved_parts(const struct document *saved, unsigned threads)
{
	unsigned parts = 0;

	for (size_t i = 0; saved && i < ARRAY_LENGTH(table_ids); i++) {
		const struct table *table = document_table(saved, table_ids[i]);

		for (size_t j = 0; table && j < table->row_count; j++)
			if (roofs_in_scope(table->rows[j],
					   &(struct roofs_scope){ "cpu", threads }) &&
			    ceilings_rate_of(table->rows[j]) > 0)
				parts |= 1U << ceilings_part_of(table->rows[j]);
	}
	return parts & CEILINGS_ALL;
}

/* What one rank has measured for this launch is fresh for the others too. */
static double fresh_since(void)
{
	if (launcher_local_ranks() > 1 && launcher_started_seconds() > 0)
		return launcher_started_seconds();
	return clock_seconds_of(CLOCK_REALTIME);
}

struct supply supply_open(const struct topology *topology, unsigned threads,
			  const struct limits_source *source, unsigned offered, unsigned needed)
{
	struct supply supply = {
		.source = source,
		.threads = threads,
		.offered = offered,
		.saved = saved_parts(source->saved, threads) & offered,
		.request.fresh_since = source->fresh ? fresh_since() : 0,
	};

	supply.request.parts = needed & offered & ~supply.saved;
	if (supply.request.parts || !source->saved)
		supply.cache = ceilings_cache_open(topology, threads);
	return supply;
}

void supply_close(struct supply *supply)
{
	ceilings_cache_close(supply->cache);
	supply->cache = NULL;
}

void supply_challenge(struct supply *supply, const double shares[CEILINGS_PART_COUNT])
{
	for (enum ceilings_part part = 0; part < CEILINGS_PART_COUNT; part++)
		supply->request.challenges[part] = shares[part];
}

bool supply_is_due(const struct supply *supply)
{
	return supply->cache && ceilings_cache_due(supply->cache, &supply->request);
}

int supply_fill(struct supply *supply, struct error *err)
{
	return supply->cache ? ceilings_cache_fill(supply->cache, &supply->request, err) : 0;
}

unsigned supply_measured(const struct supply *supply)
{
	return supply->cache ? ceilings_cache_measured(supply->cache) : 0;
}

/* Returns the parts that it found. */
static unsigned copy_rows(const struct document *from, unsigned threads, unsigned parts,
			  struct document *limits)
{
	unsigned found = 0;

	for (size_t i = 0; i < ARRAY_LENGTH(table_ids); i++) {
		const struct table *table = document_table(from, table_ids[i]);

		for (size_t j = 0; table && j < table->row_count; j++) {
			const struct row *row = table->rows[j];
			unsigned part = 1U << ceilings_part_of(row);

			if (!(parts & part) ||
			    !roofs_in_scope(row, &(struct roofs_scope){ "cpu", threads }))
				continue;
			table_copy_row(document_add_table(limits, table->id, table->title,
							  table->columns, table->column_count),
				       row);
			found |= part;
		}
	}
	return found;
}

static char *describe_age(double seconds)
{
	if (seconds < 2 * MINUTE_SECONDS)
		return text_format("%.0f s", seconds);
	if (seconds < 2 * HOUR_SECONDS)
		return text_format("%.0f minutes", seconds / MINUTE_SECONDS);
	if (seconds < 2 * DAY_SECONDS)
		return text_format("%.0f hours", seconds / HOUR_SECONDS);
	return text_format("%.0f days", seconds / DAY_SECONDS);
}

static double recorded_age(const struct document *document)
{
	return json_number_value(document_condition(document, "limits_age_seconds"));
}

/* Only old limits are worth a line in every summary. */
static void state_age(double seconds, unsigned threads, const char *sequel, struct document *limits)
{
	char *age = describe_age(seconds);

	document_set_condition_real(limits, "limits_age_seconds",
				    fmax(seconds, recorded_age(limits)));
	document_add_remark(limits, FINDING_NOTE, "limits-age",
			    "The limits for %u thread%s were measured %s ago%s.", threads,
			    threads == 1 ? "" : "s", age, sequel);
	limits->findings[limits->finding_count - 1].detail = seconds < DAY_SECONDS;
	free(age);
}

static void describe_saved(const struct supply *supply, struct document *limits)
{
	const struct document *saved = supply->source->saved;

	copy_rows(saved, supply->threads, supply->saved, limits);
	state_age(fmax(difftime(time(NULL), document_started(saved)), 0) + recorded_age(saved),
		  supply->threads, ", and come from --limits-from", limits);
}

static void copy_circumstances(const struct supply *supply, const struct document *kept,
			       struct document *limits)
{
	for (size_t i = 0; i < kept->finding_count; i++) {
		const char *id = kept->findings[i].id;

		if (!document_has_finding(limits, id) &&
		    (supply->request.parts >> CEILINGS_DRAM & 1 ||
		     !text_equal(id, "dram-set-small")))
			document_add_finding(limits, &kept->findings[i]);
	}
	json_object_update(json_object_get(limits->run, "conditions"),
			   json_object_get(kept->run, "conditions"));
}

static void describe_kept(const struct supply *supply, struct document *limits)
{
	const struct document *kept = ceilings_cache_limits(supply->cache);
	unsigned offered = supply->source->saved ? supply->request.parts : supply->offered;
	unsigned used = copy_rows(kept, supply->threads, offered, limits) & supply->request.parts;
	unsigned earlier = used & ~supply_measured(supply);
	bool all_were_kept = !json_is_false(document_condition(limits, "limits_cached"));

	if (!used)
		return;
	copy_circumstances(supply, kept, limits);
	document_set_condition_bool(limits, "limits_cached", all_were_kept && earlier == used);
	document_set_condition_real(limits, "limits_age_seconds", recorded_age(limits));
	if (earlier && !supply->source->fresh)
		state_age(ceilings_cache_age_seconds(supply->cache, earlier), supply->threads,
			  "; --fresh measures them again", limits);
	if (supply->source->saved)
		document_add_remark(
			limits, FINDING_NOTE, "limits-not-in-file",
			"--limits-from has %s limits for %u thread%s, so this machine's "
			"own are used%s.",
			supply->saved ? "only some" : "no", supply->threads,
			supply->threads == 1 ? "" : "s", supply->saved ? " for the rest" : "");
}

void supply_describe(const struct supply *supply, struct document *limits)
{
	if (supply->saved)
		describe_saved(supply, limits);
	if (supply->cache)
		describe_kept(supply, limits);
}

/* Gets the limits for a machine or for a program, alone or as one of a node's ranks. */
#include "assay/limits.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "assay/supply.h"
#include "base/interrupt.h"
#include "result/json.h"
#include "verdict/demand.h"

/* A rank's own limits, and the L3 and DRAM of all the ranks on its node together. */
struct supplies {
	struct supply own;
	struct supply node; /* of no threads, unless they are shared */
	struct topology node_topology;
};

int limits_load_saved(const char *path, struct limits_source *source, struct error *err)
{
	int rc = document_load(path, &source->saved, err);

	if (rc < 0)
		return rc;
	if (!document_table(source->saved, "flops") && !document_table(source->saved, "bandwidth"))
		return error_set(
			err, EINVAL,
			"'%s' holds no limits; save some with 'hwassay report -o FILE.json'", path);
	source->origin = origin_of(source->saved);
	if (source->origin.kind == ORIGIN_OTHER_CPU)
		return error_set(err, EINVAL, "'%s' holds the limits of %s", path,
				 source->origin.words);
	return 0;
}

static void mention_origin(const struct limits_source *source, struct document *limits)
{
	if (source->origin.kind == ORIGIN_HERE)
		return;
	document_set_condition_text(limits, "limits_host", origin_host(source->saved));
	document_add_remark(limits,
			    source->origin.kind == ORIGIN_TWIN ? FINDING_NOTE : FINDING_WARNING,
			    "limits-of-other-machine",
			    "The limits from --limits-from are those of %s.", source->origin.words);
}

/* The benchmarks' samples are too short to be throttled, so no ceiling shows a quota. */
static void mention_quota(const struct topology *topology, size_t wanted_threads,
			  struct document *limits)
{
	double quota = topology->limits.cpus;

	if (quota > 0 && quota < (double)MIN(wanted_threads, topology->cpu_count))
		document_add_remark(
			limits, FINDING_WARNING, "cpu-quota",
			"The control group allows the time of only %.3g CPUs, so %zu "
			"can work only in bursts. The limits are for %zu at full speed.",
			quota, MIN(wanted_threads, topology->cpu_count),
			topology_usable_threads(topology));
}

static enum cpu_width widest_vectors(void)
{
	struct cpu_model model;

	cpu_model_detect(&model);
	return cpu_model_widest(&model);
}

/* Asking for another would only measure that there is nothing to measure. */
static unsigned parts_here(const struct topology *topology)
{
	unsigned parts = 1U << CEILINGS_DRAM;

	for (unsigned level = 0; level < TOPOLOGY_CACHE_LEVELS; level++)
		if (topology->cpus[0].caches[level].size_bytes)
			parts |= 1U << (CEILINGS_L1 + level);
	for (enum cpu_width width = 0, widest = widest_vectors(); width <= widest; width++)
		for (enum precision precision = 0; precision < PRECISION_COUNT; precision++)
			parts |= 1U << ceilings_arithmetic(precision, width);
	return parts;
}

static int add_everything(const struct topology *topology, unsigned threads,
			  const struct limits_source *source, struct document *limits,
			  struct error *err)
{
	struct supply supply =
		supply_open(topology, threads, source, CEILINGS_ALL, parts_here(topology));
	int rc;

	/* Here the ceilings are the result, so one that may be too low is always worth another try.
	 */
	if (supply.cache) {
		struct roofs kept = roofs_read(ceilings_cache_limits(supply.cache), threads);

		supply.request.distrusted = demand_disturbed_parts(&kept);
	}
	rc = supply_fill(&supply, err);
	if (rc == 0)
		supply_describe(&supply, limits);
	supply_close(&supply);
	return rc;
}

int limits_of_machine(const struct topology *topology, const struct limits_source *source,
		      struct document *limits, struct error *err)
{
	size_t threads = topology_usable_threads(topology);
	int rc = add_everything(topology, 1, source, limits, err);

	if (rc == 0 && threads > 1)
		rc = add_everything(topology, threads, source, limits, err);
	mention_origin(source, limits);
	mention_quota(topology, topology->cpu_count, limits);
	return rc;
}

/* The fewest from `wanted` on whose L3 or DRAM a saved report has; else the most, if they are more
 * than one rank's; else 0. */
static unsigned saved_node_threads(const struct document *saved, unsigned own, unsigned wanted)
{
	const struct table *table = saved ? document_table(saved, "bandwidth") : NULL;
	unsigned best = 0;

	for (size_t i = 0; table && i < table->row_count; i++) {
		const struct row *row = table->rows[i];
		unsigned threads = row_int(row, "threads");
		bool is_nearer =
			best < wanted ? threads > best : threads >= wanted && threads < best;

		if (threads > own && is_nearer && CEILINGS_SHARED >> ceilings_part_of(row) & 1 &&
		    roofs_in_scope(row, &(struct roofs_scope){ "cpu", threads }))
			best = threads;
	}
	return best;
}

static void open_node(struct supplies *supplies, const struct topology *topology,
		      const struct limits_source *source, const struct limits_program *program,
		      unsigned needed)
{
	unsigned wanted = program->threads * program->neighbours->ranks;
	unsigned threads = saved_node_threads(source->saved, program->threads, wanted);

	if (threads) {
		supplies->node = supply_open(topology, threads, source, CEILINGS_SHARED, 0);
	} else if (neighbours_load_topology(program->neighbours, topology,
					    &supplies->node_topology)) {
		threads = MIN(wanted, topology_usable_threads(&supplies->node_topology));
		supplies->node = supply_open(&supplies->node_topology, threads, source,
					     CEILINGS_SHARED, needed);
	}
}

static void open_supplies(struct supplies *supplies, const struct topology *topology,
			  const struct limits_source *source, const struct limits_program *program)
{
	unsigned needed = demand_parts(program->counts, widest_vectors()) & parts_here(topology);
	unsigned offered = CEILINGS_ALL;

	*supplies = (struct supplies){ 0 };
	if (program->neighbours->ranks > 1)
		open_node(supplies, topology, source, program, needed);
	needed &= ~(supplies->node.saved | supplies->node.request.parts);
	/* With more threads than CPUs, the node's rows are a rank's own too. */
	if (supplies->node.threads == program->threads)
		offered &= ~CEILINGS_SHARED;
	supplies->own = supply_open(topology, program->threads, source, offered, needed);
}

static int fill(struct supplies *supplies, const struct topology *topology,
		const struct limits_program *program, struct error *err)
{
	struct cpu_list allowed;
	int rc;

	if (!supply_is_due(&supplies->node) && !supply_is_due(&supplies->own))
		return 0;
	if (program->was_interrupted)
		return error_set(err, ECANCELED,
				 "the limits that it needs are not measured after an interruption");
	neighbours_await(program->neighbours);
	rc = supply_fill(&supplies->node, err);
	/* Measuring leaves this thread on all the CPUs of the topology. */
	allowed = topology_place(topology, topology->cpu_count);
	cpu_list_bind(&allowed);
	free(allowed.ids);
	return rc < 0 ? rc : supply_fill(&supplies->own, err);
}

static struct roofs describe(const struct supplies *supplies, unsigned ranks,
			     struct document *limits)
{
	struct roofs roofs;

	supply_describe(&supplies->own, limits);
	supply_describe(&supplies->node, limits);
	roofs = roofs_read(limits, supplies->own.threads);
	if (supplies->node.threads) {
		struct roofs node = roofs_read(limits, supplies->node.threads);

		roofs_share(&roofs, &node, ranks);
	}
	return roofs;
}

/* What was disturbed a moment ago has already waited for a quiet spell. */
static void challenge(struct supplies *supplies, const struct limits_program *program)
{
	struct document *draft = document_new(NULL);
	struct roofs roofs = describe(supplies, program->neighbours->ranks, draft);
	struct demand_doubts doubts = demand_doubts(program->counts, &roofs);
	unsigned measured = supply_measured(&supplies->own) | supply_measured(&supplies->node);

	for (enum ceilings_part part = 0; part < CEILINGS_PART_COUNT; part++)
		if ((measured & ~doubts.beaten) >> part & 1)
			doubts.shares[part] = 0;
	supply_challenge(&supplies->own, doubts.shares);
	supply_challenge(&supplies->node, doubts.shares);
	document_free(draft);
}

static void mention_ranks(const struct supplies *supplies, unsigned ranks, struct document *limits)
{
	if (supplies->node.threads)
		document_add_remark(limits, FINDING_NOTE, "limits-shared",
				    "The %u ranks on this node share its L3 and DRAM, so those "
				    "limits are this rank's even part of what %u threads get.",
				    ranks, supplies->node.threads);
	else if (ranks > 1)
		document_add_remark(
			limits,
			supplies->own.request.parts & CEILINGS_SHARED ? FINDING_WARNING :
									FINDING_NOTE,
			"limits-of-one-rank",
			"The CPUs of the other ranks on this node are out of reach, so "
			"the limits of L3 and DRAM are those of this rank working "
			"alone. To share them, give --limits-from a report of the whole "
			"node.");
}

int limits_of_program(const struct topology *topology, const struct limits_source *source,
		      const struct limits_program *program, struct document *limits,
		      struct roofs *roofs, struct error *err)
{
	const struct neighbours *neighbours = program->neighbours;
	struct supplies supplies;
	int rc;

	open_supplies(&supplies, topology, source, program);
	neighbours_rest(neighbours);
	interrupt_catch();
	rc = fill(&supplies, topology, program, err);
	if (rc == 0) {
		bool is_remeasured;

		challenge(&supplies, program);
		/* If that fails, the limits that it was to improve still give a verdict. */
		is_remeasured = fill(&supplies, topology, program, err) == 0 && !supplies.own.saved;
		*roofs = describe(&supplies, neighbours->ranks, limits);
		demand_warn(program->counts, roofs, is_remeasured, limits);
		mention_ranks(&supplies, neighbours->ranks, limits);
		mention_origin(source, limits);
		mention_quota(topology, MAX(counts_threads(program->counts), 1), limits);
	}
	interrupt_release();
	supply_close(&supplies.own);
	supply_close(&supplies.node);
	topology_release(&supplies.node_topology);
	return rc;
}

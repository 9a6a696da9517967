/* Bandwidth and latency from the CPUs of each NUMA node to the memory of each. */
#include <errno.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/progress.h"
#include "limits/cpu/chase.h"
#include "limits/cpu/rows.h"
#include "limits/cpu/study_defaults.h"

#define PATIENCE_SECONDS 0.5

static const struct column numa_columns[] = {
	ROWS_TEXT_KEY("device"),
	ROWS_TEXT_KEY("kernel"),
	ROWS_INT_KEY("cpu_node", "CPUs of node"),
	ROWS_INT_KEY("memory_node", "memory of node"),
	ROWS_INT_KEY("threads", NULL),
	{ .name = "working_set",
	  .heading = "working set",
	  .role = COLUMN_LABEL,
	  .type = TYPE_INT,
	  .unit = UNIT_CAPACITY },
	{ .name = "variant", .role = COLUMN_LABEL, .type = TYPE_TEXT, .detail = true },
	ROWS_VALUE("bytes_per_second", "bandwidth", UNIT_BYTES_PER_SECOND, .better = BETTER_HIGHER,
		   .help = "Bytes that the kernel loads and stores"),
	ROWS_VALUE("seconds", "latency", UNIT_SECONDS, .better = BETTER_LOWER,
		   .help = "Of one thread's loads, with the others idle"),
	ROWS_DISTURBED,
};

/* One cell of the matrix. */
struct pairing {
	const struct study_request *request;
	struct cpu_list cpus;
	const struct topology_node *memory;
	uint64_t size_bytes;
	struct row *row;
};

static int map_on_node(struct team *team, const struct pairing *pairing, struct arena *arena,
		       struct error *err)
{
	int rc = arena_check_node(team, pairing->memory->id, pairing->size_bytes, err);

	if (rc == 0)
		rc = arena_map(team, pairing->size_bytes, arena, err);
	for (size_t i = 0; rc == 0 && i < team->size; i++)
		rc = arena_bind(arena, arena->blocks[i].start,
				arena->blocks[i].bytes + ARENA_SLACK_BYTES, pairing->memory->id,
				err);
	return rc;
}

static int measure_bandwidth(struct pairing *pairing, struct document *document, struct error *err)
{
	const struct study_request *request = pairing->request;
	const struct race_rules rules = study_rules(request, request->kernel);
	struct arena arena = { 0 };
	struct race_course course = { &arena, study_precision(request), 0,
				      .patience_seconds = PATIENCE_SECONDS };
	struct race race = { 0 };
	struct team *team;
	int rc = team_start(request->topology, &pairing->cpus, &team, err);

	if (rc < 0)
		return rc;
	course.size_bytes = pairing->size_bytes = study_size(request, team, document);
	rows_check_dram_size(document, team, course.size_bytes);
	rc = map_on_node(team, pairing, &arena, err);
	if (rc == 0)
		rc = race_whole(&rules, &course, &race, err);
	if (rc == 0) {
		char *variant = rows_variant_name(&race.winner->variant);

		row_set_int(pairing->row, "working_set",
			    (int64_t)(race.array_bytes * rules.kernel->arrays));
		row_set_text(pairing->row, "variant", variant);
		row_set_real(pairing->row, "bytes_per_second",
			     rows_bytes_per_second(&race, race.winner));
		row_set_spread(pairing->row, "bytes_per_second", race.winner->pass.spread);
		rows_set_disturbed(pairing->row, race.winner->pass.disturbed);
		rows_describe_pages(document);
		free(variant);
	}
	race_release(&race);
	arena_unmap(&arena);
	team_stop(team);
	return rc;
}

static int measure_latency(const struct pairing *pairing, struct error *err)
{
	const struct cpu_list first = { pairing->cpus.ids, 1 };
	struct arena arena = { 0 };
	struct team *team;
	int rc = team_start(pairing->request->topology, &first, &team, err);

	if (rc == 0)
		rc = map_on_node(team, pairing, &arena, err);
	if (rc == 0) {
		struct chase chase = { .start = arena.blocks[0].start, .random = 1 };
		struct trial_result load;

		chase_grow(&chase, pairing->size_bytes);
		load = chase_measure(team, &chase);
		row_set_real(pairing->row, "seconds", load.seconds);
		row_set_spread(pairing->row, "seconds", load.spread);
		if (load.disturbed)
			row_add_note(pairing->row, "seconds", "disturbed, so possibly too high");
	}
	arena_unmap(&arena);
	team_stop(team);
	return rc;
}

/* A node that refuses or lacks the memory costs only its own cells. */
static int measure_pairing(struct pairing *pairing, struct document *document, struct error *err)
{
	int rc = measure_bandwidth(pairing, document, err);

	if (rc == 0)
		rc = measure_latency(pairing, err);
	if (rc != -ENOSPC)
		return rc;
	if (!row_has(pairing->row, "bytes_per_second"))
		row_set_missing(pairing->row, "bytes_per_second", "%s", err->message);
	else
		row_set_missing(pairing->row, "seconds", "%s", err->message);
	return 0;
}

static struct cpu_list cpus_of_node(const struct topology *topology, const struct cpu_list *all,
				    unsigned node)
{
	struct cpu_list cpus = { 0 };

	for (size_t i = 0; i < all->count; i++)
		if (topology_cpu(topology, all->ids[i])->node == node)
			*ARRAY_APPEND(cpus.ids, cpus.count) = all->ids[i];
	return cpus;
}

static int measure_from_node(const struct study_request *request, const struct cpu_list *all,
			     unsigned node, struct document *document, struct error *err)
{
	const struct topology *topology = request->topology;
	struct pairing pairing = { request, cpus_of_node(topology, all, node), NULL, 0, NULL };
	int rc = 0;

	for (size_t i = 0; rc == 0 && pairing.cpus.count && i < topology->node_count; i++) {
		pairing.memory = &topology->nodes[i];
		pairing.row = rows_add(document_table(document, "numa"));
		row_set_text(pairing.row, "kernel", request->kernel->name);
		row_set_int(pairing.row, "cpu_node", node);
		row_set_int(pairing.row, "memory_node", pairing.memory->id);
		row_set_int(pairing.row, "threads", (int64_t)pairing.cpus.count);
		progress_step(0, 0, "from node %u to node %u", node, pairing.memory->id);
		rc = measure_pairing(&pairing, document, err);
	}
	progress_clear();
	free(pairing.cpus.ids);
	return rc;
}

static void summarise(const struct table *table, const struct topology *topology,
		      struct document *document)
{
	double rates[2] = { 0 }, seconds[2] = { 0 }, counts[2] = { 0 };

	for (size_t i = 0; i < table->row_count; i++) {
		const struct row *row = table->rows[i];
		bool remote = row_int(row, "cpu_node") != row_int(row, "memory_node");

		if (!row_has(row, "seconds"))
			continue;
		rates[remote] += row_real(row, "bytes_per_second");
		seconds[remote] += row_real(row, "seconds");
		counts[remote]++;
	}
	for (size_t remote = 0; remote < 2; remote++)
		if (counts[remote] > 0)
			document_add_summary(
				document, "%s memory: %s and %s%s.", remote ? "Remote" : "Local",
				unit_format(rates[remote] / counts[remote], UNIT_BYTES_PER_SECOND)
					.text,
				unit_format(seconds[remote] / counts[remote], UNIT_SECONDS).text,
				counts[remote] > 1 ? ", on average" : "");
	if (topology->node_count == 1)
		document_add_summary(document, "This process can use only one NUMA node.");
	document_add_chart(document, &(struct chart){ .kind = CHART_GRID,
						      .title = "Bandwidth between nodes",
						      .table = "numa",
						      .x = "memory_node",
						      .y = "cpu_node",
						      .label = "bytes_per_second",
						      .shade = "bytes_per_second" });
	if (rows_any_disturbed(table))
		rows_warn_disturbed(document);
}

int study_numa(const struct study_request *request, struct document *document, struct error *err)
{
	const struct topology *topology = request->topology;
	struct table *table = document_add_table(document, "numa", "NUMA nodes", numa_columns,
						 ARRAY_LENGTH(numa_columns));
	struct cpu_list placed = topology_place(topology, topology_usable_threads(topology));
	const struct cpu_list *all = request->cpus.count ? &request->cpus : &placed;
	unsigned last_node = 0;
	int rc = 0;

	for (size_t i = 0; i < topology->cpu_count; i++)
		last_node = topology->cpus[i].node > last_node ? topology->cpus[i].node : last_node;
	for (unsigned node = 0; rc == 0 && node <= last_node; node++)
		rc = measure_from_node(request, all, node, document, err);
	if (rc == 0)
		summarise(table, topology, document);
	free(placed.ids);
	return rc;
}

/* The CPUs, as `info` shows them. */
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "claims/host.h"
#include "claims/record.h"

#define DEVICE_KEY                                                      \
	{                                                               \
		.name = "device", .role = COLUMN_KEY, .type = TYPE_TEXT \
	}

static const struct column cpu_columns[] = {
	DEVICE_KEY,
	{ .name = "item", .role = COLUMN_KEY, .type = TYPE_TEXT },
	{ .name = "description", .role = COLUMN_LABEL, .type = TYPE_TEXT },
};

static const struct column clock_columns[] = {
	DEVICE_KEY,
	{ .name = "clock", .role = COLUMN_KEY, .type = TYPE_TEXT },
	{ .name = "hertz",
	  .heading = "rate",
	  .role = COLUMN_VALUE,
	  .type = TYPE_REAL,
	  .unit = UNIT_HERTZ },
	{ .name = "origin", .heading = "from", .role = COLUMN_LABEL, .type = TYPE_TEXT },
};

static const struct column cache_columns[] = {
	DEVICE_KEY,
	{ .name = "level", .role = COLUMN_KEY, .type = TYPE_TEXT },
	{ .name = "size_bytes",
	  .heading = "size",
	  .role = COLUMN_VALUE,
	  .type = TYPE_INT,
	  .unit = UNIT_CAPACITY },
	{ .name = "line_bytes",
	  .heading = "line",
	  .role = COLUMN_VALUE,
	  .type = TYPE_INT,
	  .unit = UNIT_CAPACITY },
	{ .name = "ways", .role = COLUMN_VALUE, .type = TYPE_INT },
	{ .name = "shared_by",
	  .role = COLUMN_VALUE,
	  .type = TYPE_INT,
	  .help = "CPUs of the machine that share one" },
};

static const struct column node_columns[] = {
	{ .name = "node", .role = COLUMN_KEY, .type = TYPE_INT },
	{ .name = "memory_bytes",
	  .heading = "memory",
	  .role = COLUMN_VALUE,
	  .type = TYPE_INT,
	  .unit = UNIT_CAPACITY },
	{ .name = "cpus", .heading = "allowed CPUs", .role = COLUMN_LABEL, .type = TYPE_TEXT },
};

static const char *const table_ids[] = { "cpus", "cpu_clocks", "cpu_caches", "numa_nodes" };

/* One kind of core, being written down. */
struct page {
	struct document *document;
	const char *device;
};

static struct row *add_row(const struct page *page, struct table *table)
{
	struct row *row = table_add_row(table);

	row_set_text(row, "device", page->device);
	row_set_source(row, SOURCE_REPORTED);
	return row;
}

static struct row *add_property(const struct page *page, const char *name)
{
	struct row *row = add_row(page, record_property_table(page->document));

	row_set_text(row, "name", name);
	return row;
}

static void add_size(const struct page *page, const char *name, uint64_t bytes)
{
	struct row *row = add_property(page, name);

	row_set_int(row, "value", (int64_t)bytes);
	row_set_text(row, "meaning", unit_format((double)bytes, UNIT_CAPACITY).text);
}

/* Takes over the description. */
static void add_item(const struct page *page, const char *item, char *description)
{
	struct row *row = add_row(page, document_add_table(page->document, "cpus", "CPU",
							   cpu_columns, ARRAY_LENGTH(cpu_columns)));

	row_set_text(row, "item", item);
	row_set_text(row, "description", description);
	free(description);
}

static void describe_model(const struct page *page, const struct cpu_model *model)
{
	struct row *design;
	char *features = text_copy("");

	for (enum cpu_feature feature = 0; feature < CPU_FEATURE_COUNT; feature++)
		if (feature != CPU_HYPERVISOR && cpu_model_has(model, feature))
			text_append(&features, "%s%s", *features ? " " : "",
				    cpu_feature_name(feature));
	row_set_text(add_property(page, "model_name"), "value", model->brand);
	row_set_text(add_property(page, "vendor"), "value", model->vendor);
	row_set_int(add_property(page, "family"), "value", model->family);
	row_set_int(add_property(page, "model"), "value", model->model);
	row_set_int(add_property(page, "stepping"), "value", model->stepping);
	design = add_property(page, "microarchitecture");
	if (*model->uarch.name) {
		row_set_text(design, "value", model->uarch.name);
		row_set_text(design, "meaning", model->uarch.label);
	} else {
		row_set_missing(design, "value", "hwassay doesn't know this model");
	}
	row_set_text(add_property(page, "instruction_sets"), "value", features);
	row_set_bool(add_property(page, "virtual"), "value", cpu_model_has(model, CPU_HYPERVISOR));
	add_item(page, "model",
		 text_format("%s%s", model->brand,
			     cpu_model_has(model, CPU_HYPERVISOR) ? ", in a virtual machine" : ""));
	add_item(page, "microarchitecture",
		 text_format("%s (%s, family %#x, model %#x, stepping %u)",
			     *model->uarch.label ? model->uarch.label : "unknown", model->vendor,
			     model->family, model->model, model->stepping));
	add_item(page, "instruction sets", features);
}

static void describe_clocks(const struct page *page, const struct host_clocks *clocks)
{
	struct table *table = document_add_table(page->document, "cpu_clocks", "CPU clocks",
						 clock_columns, ARRAY_LENGTH(clock_columns));

	for (size_t i = 0; i < HOST_CLOCK_COUNT; i++) {
		const struct host_clock *clock = &clocks->of[i];
		struct row *row = add_row(page, table);

		row_set_text(row, "clock", host_clock_name(i));
		if (isnan(clock->hertz)) {
			row_set_missing(row, "hertz", "%s", clock->origin);
			continue;
		}
		row_set_real(row, "hertz", clock->hertz);
		row_set_text(row, "origin", clock->origin);
		if (i == HOST_CLOCK_MEASURED || text_equal(clock->origin, "the time-stamp counter"))
			row_set_source(row, SOURCE_TIMED);
	}
}

static void describe_caches(const struct page *page, const struct topology_cpu *cpu)
{
	static const char *const levels[TOPOLOGY_CACHE_LEVELS] = { "L1", "L2", "L3" };
	struct table *table = document_add_table(page->document, "cpu_caches", "CPU data caches",
						 cache_columns, ARRAY_LENGTH(cache_columns));

	for (size_t i = 0; i < TOPOLOGY_CACHE_LEVELS; i++) {
		const struct topology_cache *cache = &cpu->caches[i];
		struct row *row;

		if (!cache->size_bytes)
			continue;
		row = add_row(page, table);
		row_set_text(row, "level", levels[i]);
		row_set_int(row, "size_bytes", (int64_t)cache->size_bytes);
		row_set_int(row, "line_bytes", cache->line_bytes);
		row_set_int(row, "shared_by", cache->shared_by);
		if (cache->ways)
			row_set_int(row, "ways", cache->ways);
		else
			row_set_missing(row, "ways", "the CPU doesn't tell");
	}
}

/* Those of one node, or all for a negative `node`. */
static char *format_cpus(const struct topology *topology, long node)
{
	struct cpu_list list = { 0 };
	unsigned highest = 0;
	char *text;

	for (size_t i = 0; i < topology->cpu_count; i++)
		highest = topology->cpus[i].id > highest ? topology->cpus[i].id : highest;
	for (unsigned id = 0; id <= highest; id++) {
		const struct topology_cpu *cpu = topology_cpu(topology, id);

		if (cpu && (node < 0 || cpu->node == node))
			*ARRAY_APPEND(list.ids, list.count) = id;
	}
	text = cpu_list_format(&list);
	free(list.ids);
	return text;
}

static const char *plural(size_t count)
{
	return count == 1 ? "" : "s";
}

static void describe_topology(const struct page *page, const struct topology *topology)
{
	char *allowed = format_cpus(topology, -1);

	row_set_int(add_property(page, "sockets"), "value", (int64_t)topology->socket_count);
	row_set_int(add_property(page, "cores"), "value", (int64_t)topology->core_count);
	row_set_int(add_property(page, "threads"), "value", (int64_t)topology->cpu_count);
	row_set_int(add_property(page, "machine_threads"), "value",
		    (int64_t)topology->machine_cpu_count);
	row_set_text(add_property(page, "allowed_cpus"), "value", allowed);
	row_set_int(add_property(page, "numa_nodes"), "value", (int64_t)topology->node_count);
	add_size(page, "memory_bytes", topology->memory_bytes);
	add_item(page, "topology",
		 text_format("%zu socket%s, %zu core%s, %zu thread%s (CPUs %s of %zu)",
			     topology->socket_count, plural(topology->socket_count),
			     topology->core_count, plural(topology->core_count),
			     topology->cpu_count, plural(topology->cpu_count), allowed,
			     topology->machine_cpu_count));
	add_item(page, "memory",
		 text_format("%s in %zu NUMA node%s",
			     unit_format((double)topology->memory_bytes, UNIT_CAPACITY).text,
			     topology->node_count, plural(topology->node_count)));
	free(allowed);
}

static void describe_limits(const struct page *page, const struct cgroup_limits *limits)
{
	char *text = NULL;

	if (limits->cpus > 0) {
		row_set_real(add_property(page, "cgroup_cpus"), "value", limits->cpus);
		text = text_format("the time of %g CPUs", limits->cpus);
	} else {
		row_set_missing(add_property(page, "cgroup_cpus"), "value", "no limit");
	}
	if (limits->memory_bytes) {
		add_size(page, "cgroup_memory_bytes", limits->memory_bytes);
		text_append(&text, "%s%s of memory", text ? ", and " : "",
			    unit_format((double)limits->memory_bytes, UNIT_CAPACITY).text);
	} else {
		row_set_missing(add_property(page, "cgroup_memory_bytes"), "value", "no limit");
	}
	add_item(page, "cgroup limits", text ?: text_copy("none"));
}

static void describe_nodes(struct document *document, const struct topology *topology)
{
	struct table *table = document_add_table(document, "numa_nodes", "NUMA nodes", node_columns,
						 ARRAY_LENGTH(node_columns));

	table->detail = topology->node_count < 2;
	for (size_t i = 0; i < topology->node_count; i++) {
		struct row *row = table_add_row(table);
		char *cpus = format_cpus(topology, topology->nodes[i].id);

		row_set_int(row, "node", topology->nodes[i].id);
		row_set_int(row, "memory_bytes", (int64_t)topology->nodes[i].memory_bytes);
		row_set_text(row, "cpus", cpus);
		row_set_source(row, SOURCE_REPORTED);
		free(cpus);
	}
}

void host_describe(const struct host_claims *host, struct document *document)
{
	for (size_t i = 0; i < host->kind_count; i++) {
		const struct host_cores *kind = &host->kinds[i];
		char *device = host_kind_id(i);
		const struct page page = { document, device };

		describe_model(&page, &kind->model);
		if (host->kind_count > 1)
			add_item(&page, "cores of this kind", text_format("%zu", kind->core_count));
		if (i == 0) {
			describe_topology(&page, &host->topology);
			describe_limits(&page, &host->topology.limits);
		}
		describe_clocks(&page, &kind->clocks);
		describe_caches(&page, kind->first);
		free(device);
	}
	describe_nodes(document, &host->topology);
}

bool host_copy_description(const struct document *saved, struct document *document)
{
	const struct table *properties = document_table(saved, "properties");

	if (!document_table(saved, "cpus"))
		return false;
	for (size_t i = 0; i < ARRAY_LENGTH(table_ids); i++)
		if (document_table(saved, table_ids[i]))
			document_copy_table(document, document_table(saved, table_ids[i]));
	for (size_t i = 0; properties && i < properties->row_count; i++)
		if (text_starts_with(row_text(properties->rows[i], "device") ?: "", "cpu"))
			table_copy_row(record_property_table(document), properties->rows[i]);
	return true;
}

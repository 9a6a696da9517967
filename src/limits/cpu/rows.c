#include "limits/cpu/rows.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"

#define AT_PEAK 0.97
#define PEAK_TOLERANCE 1.005 /* as far as two readings of the clock may differ */

static const struct column bandwidth_columns[] = {
	ROWS_TEXT_KEY("device"),
	ROWS_TEXT_KEY("kernel"),
	ROWS_TEXT_KEY("precision"),
	ROWS_TEXT_KEY("isa"),
	ROWS_TEXT_KEY("stores"),
	ROWS_WORKING_SET,
	ROWS_INT_KEY("threads", NULL),
	ROWS_LEVEL,
	ROWS_VALUE("bytes_per_second", "bandwidth", UNIT_BYTES_PER_SECOND, .better = BETTER_HIGHER,
		   .help = "Bytes that the kernel loads and stores, as STREAM and LIKWID count"),
	ROWS_VALUE(
		"traffic_bytes_per_second", "traffic", UNIT_BYTES_PER_SECOND,
		.better = BETTER_HIGHER, .source = SOURCE_DERIVED,
		.help = "With write-allocate: beyond L1, an ordinary store first reads its line"),
	ROWS_VALUE("bytes_per_cycle", "per core", UNIT_BYTES_PER_CYCLE, .better = BETTER_HIGHER,
		   .help = "Bandwidth of one core, by the clock measured beside each sample"),
	ROWS_VALUE("share_of_peak", "of peak", UNIT_SHARE, .better = BETTER_HIGHER, .detail = true,
		   .help = "In L1: of what the core's load and store ports can do"),
	ROWS_VALUE("flops_per_second", "arithmetic", UNIT_FLOPS_PER_SECOND, .better = BETTER_HIGHER,
		   .detail = true),
	ROWS_CLOCK(true),
	{ .name = "loop",
	  .role = COLUMN_LABEL,
	  .type = TYPE_TEXT,
	  .detail = true,
	  .help = "The order in which the fastest loop went through each array" },
	ROWS_DISTURBED,
};

struct row *rows_add(struct table *table)
{
	struct row *row = table_add_row(table);

	row_set_text(row, "device", "cpu");
	row_set_source(row, SOURCE_TIMED);
	return row;
}

void rows_set_disturbed(struct row *row, bool disturbed)
{
	row_set_bool(row, "disturbed", disturbed);
	if (disturbed)
		row_add_note(row, NULL, "disturbed by other work, so possibly too low");
}

void rows_clear_disturbed(struct row *row)
{
	if (row_is_marked(row, "disturbed"))
		json_object_del(row->cells, "note");
	json_object_set_new(row->cells, "disturbed", json_false());
}

/* A busy sibling slows the ruler by a few percent, which would flatter the work. */
static bool set_per_cycle(struct row *row, const char *column, double per_cycle, double limit,
			  bool disturbed)
{
	if (disturbed && limit > 0 && per_cycle > limit) {
		row_add_note(row, column, "other work spoiled the reading of the clock");
		return false;
	}
	row_set_real(row, column, per_cycle);
	return true;
}

void rows_set_share(struct row *row, const char *column, double per_cycle, double peak,
		    bool disturbed)
{
	if (per_cycle >= AT_PEAK * peak && per_cycle <= PEAK_TOLERANCE * peak)
		disturbed = false;
	rows_set_disturbed(row, disturbed);
	if (!set_per_cycle(row, column, per_cycle, peak, disturbed))
		row_add_note(row, "share_of_peak", "other work spoiled the reading of the clock");
	else if (peak == 0)
		row_add_note(row, "share_of_peak", "hwassay does not know this core's peak");
	else if (per_cycle > PEAK_TOLERANCE * peak)
		row_add_note(row, "share_of_peak",
			     "above the known peak: the clock was misread, or this core is not "
			     "what it claims");
	else
		row_set_real(row, "share_of_peak", fmin(per_cycle / peak, 1));
}

bool rows_any_disturbed(const struct table *table)
{
	for (size_t i = 0; i < table->row_count; i++)
		if (row_bool(table->rows[i], "disturbed"))
			return true;
	return false;
}

bool rows_mostly_disturbed(const struct table *table, size_t first_row)
{
	size_t disturbed = 0;

	for (size_t i = first_row; i < table->row_count; i++)
		disturbed += row_bool(table->rows[i], "disturbed");
	return 2 * disturbed > table->row_count - first_row;
}

void rows_warn_disturbed(struct document *document)
{
	if (!document_has_finding(document, "disturbed"))
		document_add_remark(
			document, FINDING_WARNING, "disturbed",
			"Other work, perhaps another guest's, shared the cores during "
			"the marked measurements. Run again when the machine is quiet.");
}

void rows_describe_team(struct document *document, const struct team *team)
{
	const struct cpu_model *model = &team->members[0].model;
	double quota = team->topology->limits.cpus;
	char *cpus = cpu_list_format(&team->cpus);

	document_set_condition_text(document, "cpu", model->brand);
	document_set_condition_text(document, "cpus", cpus);
	free(cpus);
	if (team->crowded && !document_has_finding(document, "cpus-oversubscribed"))
		document_add_remark(document, FINDING_NOTE, "cpus-oversubscribed",
				    "Some of the %zu threads take turns on one CPU. The figures "
				    "include the switching, and disturbances go unnoticed.",
				    team->size);
	if (team->shares_cores && team->cores == team->size &&
	    !document_has_finding(document, "hidden-siblings"))
		document_add_remark(document, FINDING_NOTE, "hidden-siblings",
				    "Some CPUs that are presented as separate cores slow each "
				    "other as two threads of one core do. Figures for one core "
				    "count each as a core.");
	if (quota > 0 && quota < (double)team->size && !document_has_finding(document, "cpu-quota"))
		document_add_remark(document, FINDING_WARNING, "cpu-quota",
				    "The control group allows the time of %.3g CPUs, so %zu can "
				    "keep up these rates only in bursts.",
				    quota, team->size);
}

void rows_describe_pages(struct document *document)
{
	double share = arena_huge_page_share();

	if (isnan(share))
		return;
	document_set_condition_real(document, "huge_page_share", share);
	if (share < 0.25 && !document_has_finding(document, "no-huge-pages"))
		document_add_remark(document, FINDING_NOTE, "no-huge-pages",
				    "The system granted few or no transparent huge pages, so "
				    "figures beyond L1 include misses of the TLB.");
}

void rows_check_dram_size(struct document *document, const struct team *team, uint64_t bytes)
{
	uint64_t caches = team_all_cache_bytes(team);

	if (bytes < 4 * caches && !document_has_finding(document, "dram-set-small"))
		document_add_remark(
			document, FINDING_WARNING, "dram-set-small",
			"The working set is only %s%s, under four times the %s of cache, "
			"so the figures may be better than DRAM's.",
			unit_format((double)bytes, UNIT_CAPACITY).text,
			bytes == arena_budget_bytes(team) ? " for want of memory" : "",
			unit_format((double)caches, UNIT_CAPACITY).text);
}

struct table *rows_bandwidth_table(struct document *document)
{
	return document_add_table(document, "bandwidth", "Bandwidth", bandwidth_columns,
				  ARRAY_LENGTH(bandwidth_columns));
}

double rows_bytes_per_second(const struct race *race, const struct race_entry *entry)
{
	return (double)race->array_bytes * stream_requested(entry->variant.kernel) /
	       entry->pass.seconds;
}

/* The mean over the cores, in requested bytes a cycle; 0 if any core's ports are unknown. */
static double l1_peak(const struct team *team, const struct stream_variant *variant)
{
	const struct stream_kernel *kernel = variant->kernel;
	enum cpu_width width = variant->isa->width;
	unsigned element_bytes = precision_bytes(variant->precision);
	double peak = 0;

	for (size_t i = 0; i < team->size; i++) {
		const struct cpu_uarch *uarch = &team->members[i].model.uarch;

		if (uarch->loads[width] == 0)
			return 0;
		peak += stream_requested(kernel) * cpu_width_lanes(width, element_bytes) *
			element_bytes /
			fmax(kernel->loads / uarch->loads[width],
			     kernel->stores / uarch->stores[width]);
	}
	return peak / (double)team->size;
}

static void set_loop(struct row *row, const struct stream_loop *loop)
{
	char *text = loop->parts > 1 ? text_format("%u parts", loop->parts) : text_copy("linear");

	text_append(&text, ", unrolled %u", loop->vectors);
	if (loop->prefetch_bytes)
		text_append(&text, ", prefetch %u B", loop->prefetch_bytes);
	row_set_text(row, "loop", text);
	free(text);
}

struct row *rows_add_bandwidth(struct document *document, const struct team *team,
			       const struct race *race, const struct race_entry *entry)
{
	const struct stream_variant *variant = &entry->variant;
	const struct stream_kernel *kernel = variant->kernel;
	enum stream_stores stores = variant->loop->stores;
	uint64_t working_set = race->array_bytes * kernel->arrays;
	unsigned level = workload_level(team, working_set);
	unsigned moved = level == 1 ? stream_requested(kernel) : stream_traffic(kernel, stores);
	double rate = rows_bytes_per_second(race, entry),
	       unit_rate = rate / stream_requested(kernel);
	double per_cycle = rate * entry->pass.seconds / entry->pass.cycles / (double)team->cores;
	struct row *row = rows_add(rows_bandwidth_table(document));

	row_set_text(row, "kernel", kernel->name);
	row_set_text(row, "precision", precision_name(variant->precision));
	row_set_text(row, "isa", variant->isa->name);
	row_set_text(row, "stores", kernel->stores ? stream_stores_name(stores) : NULL);
	row_set_int(row, "working_set", (int64_t)working_set);
	row_set_int(row, "threads", (int64_t)team->size);
	row_set_text(row, "level", workload_level_name(level));
	row_set_real(row, "bytes_per_second", rate);
	row_set_spread(row, "bytes_per_second", entry->pass.spread);
	row_set_real(row, "traffic_bytes_per_second", unit_rate * moved);
	if (kernel->flops)
		row_set_real(row, "flops_per_second",
			     unit_rate / precision_bytes(variant->precision) *
				     stream_flops(kernel, variant->isa));
	row_set_real(row, "hertz", entry->pass.hertz);
	set_loop(row, variant->loop);
	if (level == 1 && stores == STORES_ORDINARY) {
		rows_set_share(row, "bytes_per_cycle", per_cycle, l1_peak(team, variant),
			       entry->pass.disturbed);
	} else {
		/* Reads and writes may each have the path from L2 to themselves. */
		set_per_cycle(row, "bytes_per_cycle", per_cycle,
			      team->members[0].model.uarch.l2_bytes_per_cycle *
				      stream_requested(kernel) / kernel->arrays,
			      entry->pass.disturbed);
		rows_set_disturbed(row, entry->pass.disturbed);
	}
	return row;
}

char *rows_variant_name(const struct stream_variant *variant)
{
	if (!variant->kernel->stores)
		return text_copy(variant->isa->name);
	return text_format("%s with %s stores", variant->isa->name,
			   stream_stores_name(variant->loop->stores));
}

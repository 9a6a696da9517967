#include "verdict/ceilings.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"

static const struct column columns[] = {
	{ .name = "device", .role = COLUMN_KEY, .type = TYPE_TEXT },
	{ .name = "threads", .role = COLUMN_KEY, .type = TYPE_INT },
	{ .name = "ceiling", .role = COLUMN_KEY, .type = TYPE_TEXT },
	{ .name = "flops_per_second",
	  .heading = "arithmetic",
	  .role = COLUMN_VALUE,
	  .type = TYPE_REAL,
	  .unit = UNIT_FLOPS_PER_SECOND,
	  .better = BETTER_HIGHER },
	{ .name = "bytes_per_second",
	  .heading = "bandwidth",
	  .help = "The best traffic of any kernel at this level, write-allocate included",
	  .role = COLUMN_VALUE,
	  .type = TYPE_REAL,
	  .unit = UNIT_BYTES_PER_SECOND,
	  .better = BETTER_HIGHER },
	{ .name = "share_of_peak",
	  .heading = "of peak",
	  .help = "Of what the hardware's claims allow for the kernel that set it",
	  .role = COLUMN_VALUE,
	  .type = TYPE_REAL,
	  .unit = UNIT_SHARE },
	{ .name = "bound", .role = COLUMN_LABEL, .type = TYPE_TEXT, .detail = true },
	{ .name = "disturbed", .role = COLUMN_LABEL, .type = TYPE_BOOL, .detail = true },
	{ .name = "scope", .role = COLUMN_LABEL, .type = TYPE_TEXT, .detail = true },
};

static char *name_scope(const struct ceilings_scope *scope)
{
	if (!scope->threads)
		return text_format("device %s", scope->device);
	return text_format("%u CPU thread%s", scope->threads, scope->threads == 1 ? "" : "s");
}

static struct table *ceilings_table(struct document *document)
{
	return document_add_table(document, "ceilings", "Ceilings", columns, ARRAY_LENGTH(columns));
}

static bool is_in_scope(const struct row *row, const struct ceilings_scope *scope)
{
	return text_equal(row_text(row, "device"), scope->device) &&
	       (text_equal(scope->device, "cpu") ? row_int(row, "threads") : 0) == scope->threads;
}

void ceilings_add(struct document *document, const struct ceilings_scope *scope, const char *name,
		  enum roof roof, double rate)
{
	struct table *table = ceilings_table(document);
	char *scope_name;
	struct row *row;

	if (!(rate > 0))
		return;
	for (size_t i = 0; i < table->row_count; i++)
		if (is_in_scope(table->rows[i], scope) &&
		    text_equal(row_text(table->rows[i], "ceiling"), name))
			return;
	scope_name = name_scope(scope);
	row = table_add_row(table);
	row_set_text(row, "device", scope->device);
	if (scope->threads)
		row_set_int(row, "threads", scope->threads);
	row_set_text(row, "ceiling", name);
	row_set_real(row, roof == ROOF_COMPUTE ? "flops_per_second" : "bytes_per_second", rate);
	row_set_text(row, "bound", roof_name(roof));
	row_set_text(row, "scope", scope_name);
	row_set_source(row, SOURCE_TIMED);
	free(scope_name);
}

void ceilings_add_chart(struct document *document, const struct ceilings_scope *scope,
			bool with_points)
{
	char *scope_name = name_scope(scope);
	char *title = text_format("Roofline of %s", scope_name);
	const struct chart chart = {
		.kind = CHART_ROOFLINE,
		.title = title,
		.table = with_points ? "roofline" : "ceilings",
		.x = "flops_per_level_byte",
		.y = "flops_per_second",
		.series = "bound",
		.label = "name",
		.shade = "time_share",
		.filter_column = "scope",
		.filter_value = scope_name,
		.guides = "ceilings",
		.x_logarithmic = true,
		.y_logarithmic = true,
		.detail = !with_points,
	};

	document_add_chart(document, &chart);
	free(title);
	free(scope_name);
}

/* Matrix units are apart from the rest, which ordinary code can reach. */
static double best_flops(const struct table *flops, const struct ceilings_scope *scope,
			 const char *precision, bool matrix)
{
	double best = 0;

	for (size_t i = 0; i < flops->row_count; i++) {
		const struct row *row = flops->rows[i];

		if (is_in_scope(row, scope) && text_equal(row_text(row, "precision"), precision) &&
		    text_equal(row_text(row, "kernel"), "mma") == matrix)
			best = fmax(best, row_real(row, "flops_per_second"));
	}
	return best;
}

static double best_traffic(const struct table *bandwidth, const struct ceilings_scope *scope,
			   enum roof level)
{
	double best = 0;

	for (size_t i = 0; bandwidth && i < bandwidth->row_count; i++)
		if (is_in_scope(bandwidth->rows[i], scope) &&
		    text_equal(row_text(bandwidth->rows[i], "level"), roof_name(level)))
			best = fmax(best, roofs_traffic(bandwidth->rows[i]));
	return best;
}

static void add_sentence(struct document *document, const struct ceilings_scope *scope,
			 const struct document *limits, double dram)
{
	const struct table *devices = document_table(limits, "gpu_devices");
	const struct table *flops = document_table(limits, "flops");
	double fp64 = best_flops(flops, scope, "fp64", false);
	double fp32 = best_flops(flops, scope, "fp32", false);
	char *text = name_scope(scope);

	for (size_t i = 0; devices && i < devices->row_count; i++)
		if (is_in_scope(devices->rows[i], scope) && row_text(devices->rows[i], "name"))
			text_append(&text, " (%s)", row_text(devices->rows[i], "name"));
	text_append(&text, ": up to %s in fp32", unit_format(fp32, UNIT_FLOPS_PER_SECOND).text);
	if (fp64 > 0)
		text_append(&text, " and %s in fp64",
			    unit_format(fp64, UNIT_FLOPS_PER_SECOND).text);
	if (dram > 0)
		text_append(&text, ", and %s from DRAM; %s code below %s waits for memory",
			    unit_format(dram, UNIT_BYTES_PER_SECOND).text,
			    fp64 > 0 ? "fp64" : "fp32",
			    unit_format((fp64 > 0 ? fp64 : fp32) / dram, UNIT_FLOPS_PER_BYTE).text);
	if (fp32 > 0)
		document_add_summary(document, "%s.", text);
	free(text);
}

static void describe_scope(const struct document *limits, const struct ceilings_scope *scope,
			   struct document *document)
{
	static const char *const precisions[] = { "fp64", "fp32", "tf32", "fp16", "bf16" };
	const struct table *bandwidth = document_table(limits, "bandwidth");
	const struct table *flops = document_table(limits, "flops");

	for (size_t i = 0; i < 2 * ARRAY_LENGTH(precisions); i++) {
		const char *precision = precisions[i % ARRAY_LENGTH(precisions)];
		bool matrix = i >= ARRAY_LENGTH(precisions);
		char *name = text_format("%s %s", precision, matrix ? "matrix" : "best");

		ceilings_add(document, scope, name, ROOF_COMPUTE,
			     best_flops(flops, scope, precision, matrix));
		free(name);
	}
	for (enum roof level = 0; level < ROOF_LEVEL_COUNT; level++)
		ceilings_add(document, scope, roof_name(level), level,
			     best_traffic(bandwidth, scope, level));
	add_sentence(document, scope, limits, best_traffic(bandwidth, scope, ROOF_DRAM));
	ceilings_add_chart(document, scope, false);
}

void ceilings_describe(const struct document *limits, bool opencl_only, struct document *document)
{
	const struct table *flops = document_table(limits, "flops");
	json_t *described = memory_require(json_object());

	for (size_t i = 0; flops && i < flops->row_count; i++) {
		const char *device = row_text(flops->rows[i], "device");
		bool is_cpu = text_equal(device, "cpu");
		const struct ceilings_scope scope = { device,
						      is_cpu ? row_int(flops->rows[i], "threads") :
							       0 };
		char *name;

		if (!device || (is_cpu && opencl_only))
			continue;
		name = name_scope(&scope);
		if (!json_object_get(described, name))
			describe_scope(limits, &scope, document);
		json_object_set_new(described, name, json_true());
		free(name);
	}
	json_decref(described);
}

static void qualify(struct row *ceiling, const struct table *measured, const char *column)
{
	const struct ceilings_scope scope = { row_text(ceiling, "device"),
					      row_int(ceiling, "threads") };
	const struct row *nearest = NULL;
	double least_distance = INFINITY;

	for (size_t i = 0; measured && i < measured->row_count; i++) {
		const struct row *row = measured->rows[i];
		double rate = text_equal(column, "bytes_per_second") ? roofs_traffic(row) :
								       row_real(row, column);
		double distance = fabs(rate - row_real(ceiling, column));

		if (is_in_scope(row, &scope) && distance < least_distance) {
			least_distance = distance;
			nearest = row;
		}
	}
	if (!nearest)
		return;
	if (row_spread(nearest, column) >= 0)
		row_set_spread(ceiling, column, row_spread(nearest, column));
	row_set_bool(ceiling, "disturbed", row_bool(nearest, "disturbed"));
	if (least_distance == 0)
		row_set_real(ceiling, "share_of_peak", row_optional_real(nearest, "share_of_peak"));
	if (row_bool(nearest, "disturbed"))
		row_add_note(ceiling, NULL, "disturbed by other work, so possibly too low");
}

void ceilings_qualify(const struct document *limits, struct document *document)
{
	const struct table *table = document_table(document, "ceilings");

	for (size_t i = 0; table && i < table->row_count; i++) {
		qualify(table->rows[i], document_table(limits, "flops"), "flops_per_second");
		qualify(table->rows[i], document_table(limits, "bandwidth"), "bytes_per_second");
	}
}

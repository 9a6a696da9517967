/* Tabulates the ceilings that roofs.h finds. */
#include "verdict/ceilings.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "limits/cpu/ceilings.h"

static const struct column columns[] = {
	{ .name = "device", .role = COLUMN_KEY, .type = TYPE_TEXT },
	{ .name = "threads", .role = COLUMN_KEY, .type = TYPE_INT },
	{ .name = "ceiling", .heading = "limit", .role = COLUMN_KEY, .type = TYPE_TEXT },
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

static char *name_scope(const struct roofs_scope *scope)
{
	if (!scope->threads)
		return text_format("device %s", scope->device);
	return text_format("%u CPU thread%s", scope->threads, scope->threads == 1 ? "" : "s");
}

static struct table *ceilings_table(struct document *document)
{
	return document_add_table(document, "ceilings", "Limits", columns, ARRAY_LENGTH(columns));
}

static void qualify(struct row *ceiling, const char *column, const struct roof_evidence *evidence)
{
	const struct row *measured = evidence->row;

	if (!measured)
		return;
	if (row_spread(measured, column) >= 0)
		row_set_spread(ceiling, column, row_spread(measured, column));
	if (evidence->rate == ceilings_rate_of(measured))
		row_set_real(ceiling, "share_of_peak",
			     row_optional_real(measured, "share_of_peak"));
	row_set_bool(ceiling, "disturbed", evidence->is_disturbed);
	if (evidence->is_disturbed)
		row_add_note(ceiling, NULL, "disturbed by other work, so possibly too low");
}

/* Does nothing if the rate was not measured, or the scope has a ceiling of that name. Returns the
 * new row, or NULL. */
static struct row *ceilings_add(struct document *document, const struct roofs_scope *scope,
				const char *name, enum roof roof,
				const struct roof_evidence *evidence)
{
	const char *column = roof == ROOF_COMPUTE ? "flops_per_second" : "bytes_per_second";
	struct table *table = ceilings_table(document);
	char *scope_name;
	struct row *row;

	if (!(evidence->rate > 0))
		return NULL;
	for (size_t i = 0; i < table->row_count; i++)
		if (roofs_in_scope(table->rows[i], scope) &&
		    text_equal(row_text(table->rows[i], "ceiling"), name))
			return NULL;
	scope_name = name_scope(scope);
	row = table_add_row(table);
	row_set_text(row, "device", scope->device);
	if (scope->threads)
		row_set_int(row, "threads", scope->threads);
	row_set_text(row, "ceiling", name);
	row_set_real(row, column, evidence->rate);
	row_set_text(row, "bound", roof_name(roof));
	row_set_text(row, "scope", scope_name);
	row_set_source(row, SOURCE_TIMED);
	qualify(row, column, evidence);
	free(scope_name);
	return row;
}

void ceilings_add_levels(struct document *document, const struct roofs *roofs)
{
	for (enum roof level = 0; level < ROOF_LEVEL_COUNT; level++) {
		const struct roof_evidence evidence = { roofs->bytes_per_second[level],
							roofs->level_rows[level],
							roofs->is_disturbed[level] };
		struct row *row =
			ceilings_add(document, &(struct roofs_scope){ "cpu", roofs->threads },
				     roof_name(level), level, &evidence);

		if (row && evidence.row && evidence.rate < ceilings_rate_of(evidence.row))
			row_add_note(row, NULL, "an even share among %u ranks",
				     roofs->sharing_ranks);
	}
}

void ceilings_add_mix(struct document *document, const struct roofs *roofs, const char *name,
		      enum roof_precision precision, enum cpu_width width, double flops_per_second)
{
	const struct roof_evidence evidence = { flops_per_second,
						roofs->rate_rows[precision][width],
						roofs->rates[precision][width].is_disturbed };

	ceilings_add(document, &(struct roofs_scope){ "cpu", roofs->threads }, name, ROOF_COMPUTE,
		     &evidence);
}

void ceilings_add_best(struct document *document, const struct roofs *roofs,
		       enum roof_precision precision)
{
	char *name = text_format("%s best", roof_precision_name(precision));
	double best = roofs_best_rate(roofs, precision);

	for (enum cpu_width width = 0; width < CPU_WIDTH_COUNT; width++)
		if (roofs->rates[precision][width].best == best)
			ceilings_add_mix(document, roofs, name, precision, width, best);
	free(name);
}

/* Matrix units are apart from the rest, which ordinary code can reach. */
static struct roof_evidence find_best(const struct document *limits,
				      const struct roofs_scope *scope, const char *precision,
				      bool matrix)
{
	return roofs_find_flops(limits, scope, precision, "*", matrix ? "*mma" : "!(*mma)");
}

void ceilings_add_chart(struct document *document, const struct roofs_scope *scope,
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

static void warn_if_disturbed(struct document *document, const struct roofs_scope *scope,
			      const struct document *limits)
{
	if (!scope->threads || document_has_finding(document, "disturbed"))
		return;
	if (find_best(limits, scope, "fp64", false).is_disturbed ||
	    find_best(limits, scope, "fp32", false).is_disturbed ||
	    roofs_find_bandwidth(limits, scope, ROOF_DRAM).is_disturbed)
		document_add_remark(document, FINDING_WARNING, "disturbed",
				    "Other work shared the cores whenever the marked limits were "
				    "measured. Run again when the machine is quiet.");
}

static void add_sentence(struct document *document, const struct roofs_scope *scope,
			 const struct document *limits)
{
	const struct table *devices = document_table(limits, "gpu_devices");
	double fp64 = find_best(limits, scope, "fp64", false).rate;
	double fp32 = find_best(limits, scope, "fp32", false).rate;
	double dram = roofs_find_bandwidth(limits, scope, ROOF_DRAM).rate;
	char *text = name_scope(scope);

	for (size_t i = 0; devices && i < devices->row_count; i++)
		if (roofs_in_scope(devices->rows[i], scope) && row_text(devices->rows[i], "name"))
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

static void describe_scope(const struct document *limits, const struct roofs_scope *scope,
			   struct document *document)
{
	static const char *const precisions[] = { "fp64", "fp32", "tf32", "fp16", "bf16", "fp8" };

	for (size_t i = 0; i < 2 * ARRAY_LENGTH(precisions); i++) {
		const char *precision = precisions[i % ARRAY_LENGTH(precisions)];
		bool matrix = i >= ARRAY_LENGTH(precisions);
		char *name = text_format("%s %s", precision, matrix ? "matrix" : "best");
		struct roof_evidence best = find_best(limits, scope, precision, matrix);

		ceilings_add(document, scope, name, ROOF_COMPUTE, &best);
		free(name);
	}
	for (enum roof level = 0; level < ROOF_LEVEL_COUNT; level++) {
		struct roof_evidence best = roofs_find_bandwidth(limits, scope, level);

		ceilings_add(document, scope, roof_name(level), level, &best);
	}
	add_sentence(document, scope, limits);
	warn_if_disturbed(document, scope, limits);
	ceilings_add_chart(document, scope, false);
}

void ceilings_describe(const struct document *limits, bool opencl_only, struct document *document)
{
	const struct table *flops = document_table(limits, "flops");
	json_t *described = memory_require(json_object());

	for (size_t i = 0; flops && i < flops->row_count; i++) {
		const char *device = row_text(flops->rows[i], "device");
		bool is_cpu = text_equal(device, "cpu");
		const struct roofs_scope scope = { device,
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

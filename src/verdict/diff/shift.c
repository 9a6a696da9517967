#include "verdict/diff/shift.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"

#define SHIFT_TABLE "roofline_shift"

/* Of its run, for a function or a kernel to be drawn. */
#define DRAWN_SHARE 0.05

static const struct column columns[] = {
	{ .name = "name", .heading = "code", .role = COLUMN_KEY, .type = TYPE_TEXT },
	{ .name = "result", .role = COLUMN_KEY, .type = TYPE_TEXT },
	{ .name = "scope", .role = COLUMN_KEY, .type = TYPE_TEXT },
	{ .name = "time_share",
	  .heading = "time",
	  .role = COLUMN_VALUE,
	  .type = TYPE_REAL,
	  .unit = UNIT_SHARE },
	{ .name = "flops_per_second",
	  .heading = "rate",
	  .role = COLUMN_VALUE,
	  .type = TYPE_REAL,
	  .unit = UNIT_FLOPS_PER_SECOND },
	{ .name = "flops_per_level_byte",
	  .heading = "intensity",
	  .help = "FLOPs for each byte of that level's traffic",
	  .role = COLUMN_VALUE,
	  .type = TYPE_REAL,
	  .unit = UNIT_FLOPS_PER_BYTE },
	{ .name = "level", .role = COLUMN_LABEL, .type = TYPE_TEXT },
};

/* One device's roofline in one result. */
struct side {
	const char *name;
	const struct diff_parts *parts;
	const struct chart *chart;
	bool is_earlier;
};

static bool is_point(const struct side *side, const struct row *row)
{
	const char *scope = row_optional_text(row, side->chart->filter_column);

	return row_optional_real(row, side->chart->y) > 0 &&
	       row_optional_real(row, side->chart->x) > 0 &&
	       row_optional_text(row, side->chart->label) &&
	       (!scope || text_equal(scope, side->chart->filter_value));
}

static const struct diff_part *function_of(const struct side *side, const struct row *row)
{
	return diff_parts_find(side->parts, row_optional_text(row, "object"),
			       row_optional_text(row, "function"), NULL);
}

/* A function has the name of its partner in the later result, so that the two are linked. */
static const char *name_of(const struct side *side, const struct row *row)
{
	const struct diff_part *part = function_of(side, row);

	if (!part)
		return row_optional_text(row, side->chart->label);
	return side->is_earlier && part->partner ? part->partner->name : part->name;
}

static void choose_points(const struct side *side, json_t *chosen)
{
	const struct table *table = document_table(side->parts->result, side->chart->table);

	for (size_t i = 0; i < table->row_count; i++)
		if (is_point(side, table->rows[i]) &&
		    row_optional_real(table->rows[i], "time_share") >= DRAWN_SHARE)
			json_object_set(chosen, name_of(side, table->rows[i]), json_true());
}

static void add_point(const struct side *side, const struct row *point, struct row *row)
{
	double time_scale = function_of(side, point) ? side->parts->time_scale : 1;

	row_set_text(row, "name", name_of(side, point));
	row_set_text(row, "result", side->name);
	row_set_real(row, "time_share", row_optional_real(point, "time_share"));
	row_set_real(row, "flops_per_second",
		     row_optional_real(point, side->chart->y) / time_scale);
	row_set_real(row, "flops_per_level_byte", row_optional_real(point, side->chart->x));
	row_set_text(row, "level", row_optional_text(point, "level") ?: "DRAM");
	row_set_source(row, SOURCE_DERIVED);
}

static void add_points(const struct side *side, json_t *chosen, const char *scope,
		       struct table *shift)
{
	const struct table *table = document_table(side->parts->result, side->chart->table);
	json_t *left = memory_require(json_copy(chosen));

	for (size_t i = 0; i < table->row_count; i++) {
		if (!is_point(side, table->rows[i]) ||
		    json_object_del(left, name_of(side, table->rows[i])) < 0)
			continue;
		add_point(side, table->rows[i], table_add_row(shift));
		row_set_text(shift->rows[shift->row_count - 1], "scope", scope);
	}
	json_decref(left);
}

static struct table *add_table(const struct document *later, struct document *document)
{
	struct table *table =
		document_add_table(document, SHIFT_TABLE, "Before and after on the roofline",
				   columns, ARRAY_LENGTH(columns));

	table->detail = true;
	table_set_caption(table, "The limits are those of the later result.");
	if (!document_table(document, "ceilings"))
		document_copy_table(document, document_table(later, "ceilings"))->detail = true;
	return table;
}

static void add_roofline(const struct side *before, const struct side *after,
			 struct document *document)
{
	json_t *chosen = memory_require(json_object());
	struct chart chart = *after->chart;

	choose_points(before, chosen);
	choose_points(after, chosen);
	if (json_object_size(chosen)) {
		struct table *table = add_table(after->parts->result, document);

		add_points(before, chosen, chart.filter_value, table);
		add_points(after, chosen, chart.filter_value, table);
		chart.table = SHIFT_TABLE;
		chart.x = "flops_per_level_byte";
		chart.y = "flops_per_second";
		chart.series = "result";
		chart.link = chart.label = "name";
		chart.detail = true;
		document_add_chart(document, &chart);
	}
	json_decref(chosen);
}

static const struct chart *find_roofline(const struct document *result, const char *table)
{
	for (size_t i = 0; i < result->chart_count; i++)
		if (result->charts[i].kind == CHART_ROOFLINE &&
		    text_equal(result->charts[i].table, table) && document_table(result, table) &&
		    document_table(result, "ceilings"))
			return &result->charts[i];
	return NULL;
}

void diff_shift_add(const struct diff_join *join, struct document *document)
{
	static const char *const tables[] = { "gpu_kernels", "roofline" };

	for (size_t i = 0; i < ARRAY_LENGTH(tables); i++) {
		const struct side before = { "before", &join->before,
					     find_roofline(join->before.result, tables[i]), true };
		const struct side after = { "after", &join->after,
					    find_roofline(join->after.result, tables[i]), false };

		if (before.chart && after.chart)
			add_roofline(&before, &after, document);
	}
}

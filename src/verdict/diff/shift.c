#include "verdict/diff/shift.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"

#define SHIFT_TABLE "roofline_shift"

/* Of its run, for a function to be drawn. */
#define DRAWN_SHARE 0.05

static const struct column columns[] = {
	{ .name = "name", .role = COLUMN_KEY, .type = TYPE_TEXT },
	{ .name = "result", .role = COLUMN_KEY, .type = TYPE_TEXT },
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
	{ .name = "bound", .role = COLUMN_LABEL, .type = TYPE_TEXT },
};

static bool is_point(const struct row *row)
{
	return row_optional_real(row, "flops_per_second") > 0 &&
	       row_optional_real(row, "flops_per_level_byte") > 0 && row_optional_text(row, "name");
}

/* A function has the name of its partner in the later result, so that the two are linked. */
static const char *name_of(const struct diff_parts *parts, const struct row *row, bool is_earlier)
{
	const struct diff_part *part = diff_parts_find(parts, row_optional_text(row, "object"),
						       row_optional_text(row, "function"), NULL);

	if (!part)
		return row_text(row, "name");
	return is_earlier && part->partner ? part->partner->name : part->name;
}

static void choose_points(const struct diff_parts *parts, bool is_earlier, json_t *chosen)
{
	const struct table *table = document_table(parts->result, "roofline");

	for (size_t i = 0; i < table->row_count; i++)
		if (is_point(table->rows[i]) &&
		    row_optional_real(table->rows[i], "time_share") >= DRAWN_SHARE)
			json_object_set(chosen, name_of(parts, table->rows[i], is_earlier),
					json_true());
}

static void add_points(const struct diff_parts *parts, bool is_earlier, const json_t *chosen,
		       struct table *shift)
{
	const struct table *table = document_table(parts->result, "roofline");
	json_t *left = memory_require(json_copy((json_t *)chosen));

	for (size_t i = 0; i < table->row_count; i++) {
		const struct row *point = table->rows[i];
		struct row *row;

		if (!is_point(point) ||
		    json_object_del(left, name_of(parts, point, is_earlier)) < 0)
			continue;
		row = table_add_row(shift);
		row_set_text(row, "name", name_of(parts, point, is_earlier));
		row_set_text(row, "result", is_earlier ? "before" : "after");
		row_set_real(row, "time_share", row_optional_real(point, "time_share"));
		row_set_real(row, "flops_per_second",
			     row_real(point, "flops_per_second") /
				     (row_has(point, "object") ? parts->time_scale : 1));
		row_set_real(row, "flops_per_level_byte", row_real(point, "flops_per_level_byte"));
		row_set_text(row, "level", row_optional_text(point, "level"));
		row_set_text(row, "bound", row_optional_text(point, "bound"));
		row_set_source(row, SOURCE_DERIVED);
	}
	json_decref(left);
}

static const struct chart *find_roofline(const struct document *result)
{
	for (size_t i = 0; i < result->chart_count; i++)
		if (result->charts[i].kind == CHART_ROOFLINE &&
		    text_equal(result->charts[i].table, "roofline") &&
		    document_table(result, "roofline") && document_table(result, "ceilings"))
			return &result->charts[i];
	return NULL;
}

static void add_chart(const struct chart *original, struct document *document)
{
	struct chart chart = *original;

	chart.table = SHIFT_TABLE;
	chart.series = "result";
	chart.link = "name";
	chart.label = "name";
	chart.detail = true;
	document_add_chart(document, &chart);
}

void diff_shift_add(const struct diff_join *join, struct document *document)
{
	const struct chart *chart = find_roofline(join->after.result);
	struct table *table;
	json_t *chosen;

	if (!chart || !find_roofline(join->before.result))
		return;
	chosen = memory_require(json_object());
	choose_points(&join->before, true, chosen);
	choose_points(&join->after, false, chosen);
	if (json_object_size(chosen)) {
		table = document_add_table(document, SHIFT_TABLE,
					   "Before and after on the roofline", columns,
					   ARRAY_LENGTH(columns));
		table->detail = true;
		table_set_caption(table, "The limits are those of the later result.");
		add_points(&join->before, true, chosen, table);
		add_points(&join->after, false, chosen, table);
		document_copy_table(document, document_table(join->after.result, "ceilings"))
			->detail = true;
		add_chart(chart, document);
	}
	json_decref(chosen);
}

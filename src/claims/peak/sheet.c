#include "claims/peak/sheet.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"

#define UNCONFIRMED "unconfirmed: no source bears this rate out"

static const struct column peak_columns[] = {
	{ .name = "device", .role = COLUMN_KEY, .type = TYPE_TEXT },
	{ .name = "precision", .role = COLUMN_KEY, .type = TYPE_TEXT },
	{ .name = "name", .role = COLUMN_LABEL, .type = TYPE_TEXT },
	{ .name = "flops_per_second",
	  .heading = "peak",
	  .role = COLUMN_VALUE,
	  .type = TYPE_REAL,
	  .unit = UNIT_FLOPS_PER_SECOND,
	  .better = BETTER_HIGHER },
	{ .name = "units", .role = COLUMN_LABEL, .type = TYPE_INT, .detail = true },
	{ .name = "hertz",
	  .heading = "at",
	  .role = COLUMN_LABEL,
	  .type = TYPE_REAL,
	  .unit = UNIT_HERTZ },
	{ .name = "clock",
	  .role = COLUMN_LABEL,
	  .type = TYPE_TEXT,
	  .help = "Whether that clock is nominal, claimed, given or measured" },
	{ .name = "nominal_flops_per_second",
	  .heading = "at nominal clock",
	  .role = COLUMN_VALUE,
	  .type = TYPE_REAL,
	  .unit = UNIT_FLOPS_PER_SECOND,
	  .better = BETTER_HIGHER,
	  .help = "The figure that data sheets quote for a CPU" },
};

#define RATE_COLUMN(column_name, column_heading)                                          \
	{                                                                                 \
		.name = (column_name), .heading = (column_heading), .role = COLUMN_VALUE, \
		.type = TYPE_ANY                                                          \
	}

static const struct column rate_columns[] = {
	{ .name = "device", .role = COLUMN_KEY, .type = TYPE_TEXT },
	{ .name = "operation", .role = COLUMN_KEY, .type = TYPE_TEXT },
	RATE_COLUMN("per_lane", "per lane"),
	RATE_COLUMN("per_simd", "per SIMD"),
	RATE_COLUMN("per_unit", "per unit"),
	RATE_COLUMN("per_device", "per device"),
	{ .name = "ops_per_second",
	  .heading = "results a second",
	  .role = COLUMN_VALUE,
	  .type = TYPE_REAL,
	  .unit = UNIT_OPS_PER_SECOND,
	  .better = BETTER_HIGHER },
	{ .name = "confirmed", .role = COLUMN_LABEL, .type = TYPE_BOOL, .detail = true },
};

static struct row *add_row(const struct peak_sheet *sheet, struct table *table)
{
	struct row *row = table_add_row(table);

	row_set_text(row, "device", sheet->device);
	row_set_source(row, SOURCE_DERIVED);
	return row;
}

static struct table *peaks_table(const struct peak_sheet *sheet)
{
	return document_add_table(sheet->document, "peaks", "Theoretical peaks", peak_columns,
				  ARRAY_LENGTH(peak_columns));
}

static struct row *add_peak_row(const struct peak_sheet *sheet, const char *precision)
{
	struct row *row = add_row(sheet, peaks_table(sheet));

	row_set_text(row, "precision", precision);
	row_set_text(row, "name", sheet->name);
	return row;
}

static void add_peak(const struct peak_sheet *sheet, const struct peak_sheet_line *line)
{
	struct row *row = add_peak_row(sheet, line->precision);
	double flops_per_cycle = line->rate.per_cycle * line->flops * sheet->units;

	if (isnan(flops_per_cycle)) {
		row_set_missing(row, "flops_per_second", "%s", line->rate.missing);
		return;
	}
	row_set_real(row, "flops_per_second", flops_per_cycle * sheet->hertz);
	row_set_int(row, "units", sheet->units);
	row_set_real(row, "hertz", sheet->hertz);
	row_set_text(row, "clock", sheet->clock_origin);
	if (sheet->nominal_hertz > 0)
		row_set_real(row, "nominal_flops_per_second",
			     flops_per_cycle * sheet->nominal_hertz);
	if (line->rate.unconfirmed)
		row_add_note(row, NULL, UNCONFIRMED);
}

/* Whole numbers stay whole, so that they are shown with every digit. */
static void set_count(struct row *row, const char *column, double count)
{
	if (count == floor(count))
		row_set_int(row, column, (int64_t)count);
	else
		row_set_real(row, column, count);
}

static void add_rates(const struct peak_sheet *sheet, const struct peak_sheet_line *line)
{
	struct table *table = document_add_table(sheet->document, "peak_rates", "Results a cycle",
						 rate_columns, ARRAY_LENGTH(rate_columns));
	struct row *row = add_row(sheet, table);
	double per_unit = line->rate.per_cycle;

	table_set_caption(
		table, "An fma or mad is one result and two FLOPs. A unit is what OpenCL calls a "
		       "compute unit, or a CPU's core.");
	row_set_text(row, "operation", line->operation);
	if (isnan(per_unit)) {
		row_set_missing(row, "ops_per_second", "%s", line->rate.missing);
		return;
	}
	set_count(row, "per_lane", per_unit / sheet->simds / line->lanes);
	set_count(row, "per_simd", per_unit / sheet->simds);
	set_count(row, "per_unit", per_unit);
	set_count(row, "per_device", per_unit * sheet->units);
	row_set_real(row, "ops_per_second", per_unit * sheet->units * sheet->hertz);
	row_set_bool(row, "confirmed", !line->rate.unconfirmed);
	if (line->rate.unconfirmed)
		row_add_note(row, NULL, UNCONFIRMED);
}

static void write_arithmetic(struct peak_sheet *sheet, const struct peak_sheet_line *line)
{
	unsigned lanes = sheet->simds * line->lanes;
	double per_lane = line->rate.per_cycle / lanes;
	bool is_fraction = per_lane < 1 && fabs(1 / per_lane - round(1 / per_lane)) < 1e-9;
	char *share =
		is_fraction ? text_format("1/%.0f", 1 / per_lane) : text_format("%.4g", per_lane);
	double per_second = line->rate.per_cycle * sheet->units * sheet->hertz * (line->flops ?: 1);

	text_append(
		&sheet->arithmetic,
		"%-16s %u %s%s × %3u lanes × %4s a cycle × %u %-5s × %.5g MHz = %s%s\n",
		line->operation, sheet->units, sheet->unit, sheet->units == 1 ? "" : "s", lanes,
		share, line->flops ?: 1,
		line->flops > 1 ? "FLOPs" :
		line->flops	? "FLOP" :
				  "op",
		sheet->hertz / 1e6,
		unit_format(per_second, line->flops ? UNIT_FLOPS_PER_SECOND : UNIT_OPS_PER_SECOND)
			.text,
		line->rate.unconfirmed ? " (unconfirmed)" : "");
	free(share);
}

void peak_sheet_add(struct peak_sheet *sheet, const struct peak_sheet_line *line)
{
	peaks_table(sheet); /* the answer comes first, even where the first line is no peak */
	if (line->precision)
		add_peak(sheet, line);
	add_rates(sheet, line);
	if (!isnan(line->rate.per_cycle))
		write_arithmetic(sheet, line);
}

void peak_sheet_add_unknown(const struct peak_sheet *sheet, const char *reason)
{
	row_set_missing(add_peak_row(sheet, "fp32"), "flops_per_second", "%s", reason);
	row_set_missing(add_peak_row(sheet, "fp64"), "flops_per_second", "%s", reason);
}

void peak_sheet_finish(struct peak_sheet *sheet, const char *introduction, const char *remarks)
{
	char *id = text_format("peak-%s", sheet->device);
	char *title = text_format("The arithmetic for %s (%s)", sheet->device, sheet->name);
	char *text = text_format("%s\n\n%s%s%s", introduction, sheet->arithmetic ?: "",
				 remarks ? "\n" : "", remarks ?: "");

	document_add_listing(sheet->document, id, title, text);
	free(text);
	free(title);
	free(id);
	free(sheet->arithmetic);
	sheet->arithmetic = NULL;
}

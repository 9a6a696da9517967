#include "verdict/roofs.h"

#include <math.h>

#include "base/text.h"

/* A core that splits its widest vectors in two reaches the same rate at both widths. */
#define TIE 0.85

const char *roof_name(enum roof roof)
{
	static const char *const names[] = { "L1", "L2", "L3", "DRAM", "compute", "none" };

	return names[roof];
}

const char *roof_precision_name(enum roof_precision precision)
{
	return precision == ROOF_FP64 ? "fp64" : "fp32";
}

const char *roof_width_words(enum cpu_width width)
{
	static const char *const words[] = { "scalar", "128-bit", "256-bit", "512-bit" };

	return words[width];
}

double roofs_traffic(const struct row *row)
{
	return fmax(row_optional_real(row, "traffic_bytes_per_second"),
		    row_real(row, "bytes_per_second"));
}

bool roofs_row_applies(const struct row *row, unsigned threads)
{
	return text_equal(row_text(row, "device"), "cpu") && row_int(row, "threads") == threads;
}

static void read_rate(struct roof_rates *rates, const struct row *row)
{
	double rate = row_real(row, "flops_per_second");

	if (text_equal(row_text(row, "kernel"), "fma"))
		rates->fused = fmax(rates->fused, rate);
	if (text_equal(row_text(row, "kernel"), "mul+add"))
		rates->plain = fmax(rates->plain, rate);
	if (rate > rates->best) {
		rates->best = rate;
		rates->is_disturbed = row_bool(row, "disturbed");
	}
}

static void read_flops(struct roofs *roofs, const struct row *row)
{
	for (enum roof_precision precision = 0; precision < ROOF_PRECISION_COUNT; precision++)
		for (enum cpu_width width = 0; width < CPU_WIDTH_COUNT; width++)
			if (text_equal(row_text(row, "precision"),
				       roof_precision_name(precision)) &&
			    text_equal(row_text(row, "width"), cpu_width_name(width)))
				read_rate(&roofs->rates[precision][width], row);
}

static void read_bandwidth(struct roofs *roofs, const struct row *row)
{
	for (enum roof level = 0; level < ROOF_LEVEL_COUNT; level++) {
		if (text_equal(row_text(row, "level"), roof_name(level)) &&
		    roofs_traffic(row) > roofs->bytes_per_second[level]) {
			roofs->bytes_per_second[level] = roofs_traffic(row);
			roofs->is_disturbed[level] = row_bool(row, "disturbed");
		}
	}
}

bool roofs_read(struct roofs *roofs, const struct document *limits, unsigned threads)
{
	const struct table *flops = document_table(limits, "flops");
	const struct table *bandwidth = document_table(limits, "bandwidth");

	*roofs = (struct roofs){ .threads = threads };
	for (size_t i = 0; flops && i < flops->row_count; i++)
		if (roofs_row_applies(flops->rows[i], threads))
			read_flops(roofs, flops->rows[i]);
	for (size_t i = 0; bandwidth && i < bandwidth->row_count; i++)
		if (roofs_row_applies(bandwidth->rows[i], threads))
			read_bandwidth(roofs, bandwidth->rows[i]);
	return roofs_best_rate(roofs, ROOF_FP64) > 0 &&
	       (roofs->bytes_per_second[ROOF_L1] > 0 || roofs->bytes_per_second[ROOF_DRAM] > 0);
}

double roofs_best_rate(const struct roofs *roofs, enum roof_precision precision)
{
	double best = 0;

	for (enum cpu_width width = 0; width < CPU_WIDTH_COUNT; width++)
		best = fmax(best, roofs->rates[precision][width].best);
	return best;
}

enum cpu_width roofs_best_width(const struct roofs *roofs, enum roof_precision precision)
{
	enum cpu_width width = CPU_WIDTH_COUNT - 1;

	while (roofs->rates[precision][width].best < roofs_best_rate(roofs, precision) * TIE)
		width--;
	return width;
}

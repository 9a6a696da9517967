#include "limits/gpu/summary.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"

/* The best row of `table` whose `key` is `value`, matrix units aside. */
static const struct headline {
	const char *table;
	const char *column;
	const char *key;
	const char *value;
	const char *words;
	enum unit unit;
} headlines[] = {
	{ "flops", "flops_per_second", "precision", "fp32", "in fp32", UNIT_FLOPS_PER_SECOND },
	{ "flops", "flops_per_second", "precision", "fp64", "in fp64", UNIT_FLOPS_PER_SECOND },
	{ "bandwidth", "bytes_per_second", "level", "DRAM", "to memory", UNIT_BYTES_PER_SECOND },
};

static const struct row *best_row(const struct document *results, const struct headline *headline)
{
	const struct table *table = document_table(results, headline->table);
	const struct row *best = NULL;

	for (size_t i = 0; table && i < table->row_count; i++) {
		const struct row *row = table->rows[i];

		if (row_has(row, headline->column) &&
		    !text_ends_with(row_text(row, "kernel"), "mma") &&
		    text_equal(row_text(row, headline->key), headline->value) &&
		    (!best || row_real(row, headline->column) > row_real(best, headline->column)))
			best = row;
	}
	return best;
}

static void add_sentence(struct document *results, const struct opencl_device *device)
{
	bool is_disturbed = false;
	char *figures = NULL;

	for (size_t i = 0; i < ARRAY_LENGTH(headlines); i++) {
		const struct headline *headline = &headlines[i];
		const struct row *row = best_row(results, headline);

		if (!row)
			continue;
		is_disturbed |= row_bool(row, "disturbed");
		text_append(&figures, "%s%s %s", figures ? ", " : "",
			    unit_format(row_real(row, headline->column), headline->unit).text,
			    headline->words);
		if (row_has(row, "share_of_peak"))
			text_append(&figures, " (%s of peak)",
				    unit_format(row_real(row, "share_of_peak"), UNIT_SHARE).text);
	}
	if (figures)
		document_add_summary(results, "%s (%s) delivers %s%s.", device->facts.identity.name,
				     device->id, figures,
				     is_disturbed ? ", while other work runs on it" : "");
	free(figures);
}

void gpu_summarise(struct document *results, const struct opencl_device *device)
{
	char *title = text_format("Latency against working set, device %s", device->id);

	add_sentence(results, device);
	if (document_table(results, "latency"))
		document_add_chart(results, &(struct chart){ .kind = CHART_LINES,
							     .title = title,
							     .table = "latency",
							     .x = "working_set",
							     .y = "seconds",
							     .series = "device",
							     .filter_column = "device",
							     .filter_value = device->id,
							     .x_logarithmic = true });
	free(title);
}

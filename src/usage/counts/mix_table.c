/* The executed instructions, by extension, width and mnemonic. */
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "usage/counts/tables.h"

#define SUMMARY_ROWS 20

static const struct column columns[] = {
	{ .name = "mnemonic", .role = COLUMN_KEY, .type = TYPE_TEXT },
	{ .name = "extension", .role = COLUMN_KEY, .type = TYPE_TEXT },
	{ .name = "width",
	  .role = COLUMN_KEY,
	  .type = TYPE_TEXT,
	  .help = "Of the widest vector register; scalar for one floating-point element" },
	{ .name = "instructions",
	  .role = COLUMN_VALUE,
	  .type = TYPE_INT,
	  .unit = UNIT_COUNT,
	  .source = SOURCE_COUNTED },
	{ .name = "share",
	  .role = COLUMN_VALUE,
	  .type = TYPE_REAL,
	  .unit = UNIT_SHARE,
	  .source = SOURCE_COUNTED },
};

static void add_rows(struct table *table, const struct counts_form *forms, size_t count,
		     const struct quantities *total)
{
	for (const struct counts_form *form = forms; form < forms + count; form++) {
		struct row *row = table_add_row(table);

		if (form->mnemonic)
			row_set_text(row, "mnemonic", form->mnemonic);
		row_set_text(row, "extension", form->extension);
		row_set_text(row, "width", x86_width_name(form->width));
		row_set_int(row, "instructions", form->runs);
		row_set_real(row, "share",
			     (double)form->runs / (double)total->of[QUANTITY_INSTRUCTIONS]);
	}
	table_sort_descending(table, "instructions");
}

static struct counts_form *sum_by_extension(const struct counts *counts, size_t *count)
{
	struct counts_form *sums = memory_alloc(counts->form_count + 1, sizeof(*sums));

	for (size_t i = 0; i < counts->form_count; i++) {
		const struct counts_form *form = &counts->forms[i];
		struct counts_form *sum = sums;

		while (sum->extension &&
		       (sum->width != form->width || !text_equal(sum->extension, form->extension)))
			sum++;
		*count += !sum->extension;
		*sum = (struct counts_form){ NULL, form->extension, form->width,
					     sum->runs + form->runs };
	}
	return sums;
}

void counts_tabulate_mix(const struct counts *counts, struct document *document)
{
	struct table *kinds =
		document_add_table(document, "mix_extensions", "Instructions by extension",
				   columns + 1, ARRAY_LENGTH(columns) - 1);
	struct table *forms = document_add_table(document, "mix", "Instructions by mnemonic",
						 columns, ARRAY_LENGTH(columns));
	size_t count = 0;
	struct counts_form *sums = sum_by_extension(counts, &count);

	add_rows(kinds, sums, count, &counts->total);
	add_rows(forms, counts->forms, counts->form_count, &counts->total);
	forms->summary_rows = SUMMARY_ROWS;
	free(sums);
}

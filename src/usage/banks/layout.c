#include "usage/banks/layout.h"

#include <stdlib.h>

#include "base/text.h"

static uint32_t move_element(const struct bank_layout *layout, uint32_t element)
{
	if (layout->kind == BANK_LAYOUT_PAD)
		return element + element / layout->period * layout->step;
	return element ^ ((element / layout->period & (layout->ways - 1)) * layout->step);
}

bool bank_layout_apply(const struct bank_layout *layout, const struct bank_trace *trace,
		       unsigned array, struct bank_access *access)
{
	uint32_t element_bytes = trace->arrays[array].element_bytes;
	uint32_t start = (array << BANK_OFFSET_BITS) + trace->arrays[array].base_bytes;

	if (layout->kind == BANK_LAYOUT_PLAIN)
		return true;
	BANK_EACH_LANE (lane, access->active) {
		if (access->address[lane] >> BANK_OFFSET_BITS != array)
			continue;

		uint32_t element = (access->address[lane] - start) / element_bytes;
		uint32_t end = access->address[lane] - start + access->bytes;
		uint32_t shift = move_element(layout, element) - element;

		while (++element * element_bytes < end)
			if (move_element(layout, element) - element != shift)
				return false;
		access->address[lane] += shift * element_bytes;
	}
	return true;
}

static uint32_t row_length(const struct bank_array *array)
{
	return array->dimension_count > 1 ? array->dimensions[array->dimension_count - 1] : 0;
}

bool bank_layout_pads_rows(const struct bank_layout *layout, const struct bank_array *array)
{
	return layout->kind == BANK_LAYOUT_PAD && layout->period == row_length(array);
}

bool bank_layout_swizzles_rows(const struct bank_layout *layout, const struct bank_array *array)
{
	return layout->kind == BANK_LAYOUT_XOR && array->dimension_count == 2 &&
	       layout->period % array->dimensions[1] == 0 &&
	       array->dimensions[1] % (layout->ways * layout->step) == 0;
}

uint32_t bank_layout_extra_bytes(const struct bank_layout *layout, const struct bank_array *array)
{
	uint32_t elements = (array->size_bytes + array->element_bytes - 1) / array->element_bytes;
	uint32_t block = layout->ways * layout->step;

	if (layout->kind == BANK_LAYOUT_PLAIN)
		return 0;
	if (layout->kind == BANK_LAYOUT_XOR)
		return (block - elements % block) % block * array->element_bytes;
	return (elements - !bank_layout_pads_rows(layout, array)) / layout->period * layout->step *
	       array->element_bytes;
}

char *bank_layout_term(const struct bank_layout *layout, const char *index, uint32_t period)
{
	char *text = text_format(layout->kind == BANK_LAYOUT_PAD ? " + %s" : " ^ (%s", index);

	if (period > 1)
		text_append(&text, " / %u", period);
	if (layout->kind == BANK_LAYOUT_XOR)
		text_append(&text, " %% %u", layout->ways);
	if (layout->step > 1)
		text_append(&text, " * %u", layout->step);
	if (layout->kind == BANK_LAYOUT_XOR)
		text_append(&text, ")");
	return text;
}

char *bank_layout_describe(const struct bank_layout *layout, const struct bank_array *array)
{
	uint32_t row = row_length(array);
	char *term = NULL;
	char *text;

	if (layout->kind == BANK_LAYOUT_PLAIN)
		return text_copy("as written");
	if (bank_layout_pads_rows(layout, array)) {
		text = text_format("declare %s", array->name);
		for (unsigned i = 0; i + 1 < array->dimension_count; i++)
			text_append(&text, "[%u]", array->dimensions[i]);
		text_append(&text, "[%u]", row + layout->step);
	} else if (row && bank_layout_swizzles_rows(layout, array)) {
		term = bank_layout_term(layout, "y", layout->period / row);
		text = text_format("use %s[y][x%s]", array->name, term);
	} else {
		term = bank_layout_term(layout, "i", layout->period);
		text = text_format("use %s%s[i%s]", row ? "a flat " : "", array->name, term);
	}
	free(term);
	return text;
}

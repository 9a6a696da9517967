#include "limits/cpu/insn/recipes.h"

#include <stdlib.h>

#include "base/text.h"
#include "base/tsv.h"
#include "result/names.h"

extern const char embedded_insn_recipes_tsv[];

static const char *const values_names[] = { "", "all_lanes", "quotient", "significand",
					    "bit_mask" };
static const char *const chain_names[] = { "", "first", "last" };
static const char *const idiom_names[] = { "", "zero", "ones" };

static struct insn_recipe find_recipe(const struct tsv *table, const char *mnemonic)
{
	for (size_t row = 0; row < table->row_count; row++)
		if (text_matches_any(tsv_text(table, row, "mnemonics"), mnemonic, 0))
			return (struct insn_recipe){
				.values = NAMES_FIND(values_names, tsv_text(table, row, "values")),
				.chain = NAMES_FIND(chain_names, tsv_text(table, row, "chain")),
				.idiom = NAMES_FIND(idiom_names, tsv_text(table, row, "idiom")),
				.immediate = strtoul(tsv_text(table, row, "immediate"), NULL, 0),
			};
	return (struct insn_recipe){ 0 };
}

struct insn_recipe *recipes_load(void)
{
	struct insn_recipe *recipes = memory_alloc(ZYDIS_MNEMONIC_MAX_VALUE + 1, sizeof(*recipes));
	struct tsv table;

	tsv_open(&table, embedded_insn_recipes_tsv);
	for (int mnemonic = 0; mnemonic <= ZYDIS_MNEMONIC_MAX_VALUE; mnemonic++)
		recipes[mnemonic] = find_recipe(&table, ZydisMnemonicGetString(mnemonic));
	tsv_close(&table);
	return recipes;
}

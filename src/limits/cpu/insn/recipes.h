/* The special treatment that some instructions need: data/insn/insn_recipes.tsv. */
#pragma once

#include <Zydis/Zydis.h>
#include <stdbool.h>

enum recipe_values {
	VALUES_USUAL,
	VALUES_ALL_LANES,
	VALUES_QUOTIENT,
	VALUES_SIGNIFICAND,
	VALUES_BIT_MASK,
};

enum recipe_chain { CHAIN_EACH, CHAIN_FIRST, CHAIN_LAST };
enum recipe_idiom { IDIOM_NONE, IDIOM_ZERO, IDIOM_ONES };

struct insn_recipe {
	enum recipe_values values;
	enum recipe_chain chain;
	enum recipe_idiom idiom;
	unsigned immediate; /* 0 for the usual one */
};

/* One for each mnemonic, by its number. Release with free(). */
struct insn_recipe *recipes_load(void);

static inline bool recipe_depends_on_values(const struct insn_recipe *recipe)
{
	return recipe->values >= VALUES_QUOTIENT;
}

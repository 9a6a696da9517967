#include "verdict/words.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/function_name.h"
#include "base/memory.h"
#include "base/text.h"

/* The tables have the whole name. */
#define LONGEST_NAME_CELLS 72

/* Past this, what would be left is below the error of any time. */
#define LARGEST_STATED_GAIN 50

struct unit_text words_percent(double share)
{
	struct unit_text result;

	if (share > 0 && share < 0.001)
		return (struct unit_text){ "under 0.1%" };
	snprintf(result.text, sizeof(result.text), "%.*f%%", share > 0 && share < 0.0095,
		 share * 100);
	return result;
}

struct unit_text words_fraction(double share)
{
	static const struct {
		double share;
		struct unit_text words;
	} fractions[] = {
		{ 1 / 2.0, { "half" } },
		{ 1 / 3.0, { "a third" } },
		{ 1 / 4.0, { "a quarter" } },
		{ 1 / 5.0, { "a fifth" } },
	};

	for (size_t i = 0; i < ARRAY_LENGTH(fractions); i++)
		if (fabs(share - fractions[i].share) < 0.015)
			return fractions[i].words;
	return words_percent(share);
}

struct unit_text words_gain(double gain)
{
	struct unit_text result;

	snprintf(result.text, sizeof(result.text), "%s%.*f times as fast",
		 gain > LARGEST_STATED_GAIN ? "over " : "", gain < 10,
		 fmin(gain, LARGEST_STATED_GAIN));
	return result;
}

void words_append_clause(char **clauses, char *clause)
{
	text_append(clauses, "%s%s", *clauses ? "; " : "", clause);
	free(clause);
}

bool words_is_unnamed(const char *function)
{
	return text_starts_with(function, "unnamed@");
}

char *words_function(const char *function, const char *object)
{
	char *printable = text_to_printable(function);
	char *words = function_name_brief(printable, LONGEST_NAME_CELLS);

	if (object && words_is_unnamed(function))
		text_append(&words, " in %s", object);
	free(printable);
	return words;
}

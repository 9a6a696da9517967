#include "platform/gpu/card_name.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

enum { NAME_BYTES = 64, JOINED_WORDS = 3 };

/* Makers reuse each other's model numbers: Intel has an A40, AMD an A10 and Apple an M4. */
static const struct brand {
	const char *words;
	const char *vendor;
} brands[] = {
	{ "amd radeon firepro instinct", "AMD" },
	{ "nvidia geforce quadro", "NVIDIA" },
	{ "intel arc iris", "Intel" },
	{ "apple mali adreno cortex powervr", "another" },
};

/* Joins up to `words` words of `text`, in lower case. */
static void join_words(const char *text, unsigned words, char joined[NAME_BYTES])
{
	size_t length = 0;

	for (; *text && words && length + 1 < NAME_BYTES; text++) {
		if (!isalnum((unsigned char)*text))
			continue;
		joined[length++] = (char)tolower((unsigned char)*text);
		words -= !isalnum((unsigned char)text[1]);
	}
	joined[length] = '\0';
}

static bool starts_word(const char *name, const char *at)
{
	return isalnum((unsigned char)*at) && (at == name || !isalnum((unsigned char)at[-1]));
}

/* Empty if the name has no brand. */
static const char *vendor_in(const char *name)
{
	char word[NAME_BYTES];

	for (const char *at = name; *at; at++) {
		join_words(at, starts_word(name, at), word);
		for (size_t i = 0; i < ARRAY_LENGTH(brands); i++)
			if (text_matches_any(brands[i].words, word, FNM_CASEFOLD))
				return brands[i].vendor;
	}
	return "";
}

/* A family's name before another word is some other, unknown, card: "Tesla Z9000", "RDNA 9". */
static bool names_another(const struct card_name_row *family, const char *word, const char *rest)
{
	if (*rest && text_equal(word, family->id))
		return true;
	return *rest && isdigit((unsigned char)rest[1]) && !isalnum((unsigned char)rest[2]) &&
	       isalpha((unsigned char)rest[-1]);
}

/* By as many of the words at `at` as fit. */
static int find_at(const char *at, const char *vendor,
		   bool (*row_at)(size_t index, struct card_name_row *row))
{
	char joined[NAME_BYTES], id[NAME_BYTES];
	struct card_name_row row;

	for (unsigned words = JOINED_WORDS; words; words--) {
		join_words(at, words, joined);
		for (int i = 0; row_at(i, &row); i++) {
			join_words(row.id, JOINED_WORDS, id);
			if (!text_starts_with(row.vendor, vendor) ||
			    !(text_equal(id, joined) ||
			      text_matches_any(row.patterns, joined, FNM_CASEFOLD)))
				continue;
			return words == 1 && names_another(&row, joined, at + strlen(joined)) ? -1 :
												i;
		}
	}
	return -1;
}

int card_name_find(const char *name, bool (*row_at)(size_t index, struct card_name_row *row))
{
	const char *vendor = vendor_in(name);
	char capability[NAME_BYTES + 2] = "sm";
	int found = -1;

	/* Only by itself is "8.9" a compute capability: in a device's name it is a version. */
	if (strchr(name, '.') && !name[strspn(name, "0123456789.")]) {
		join_words(name, JOINED_WORDS, capability + 2);
		name = capability;
	}
	/* Later words are the more telling: a Tesla V100 is no Tesla. */
	for (const char *at = name; *at; at++) {
		int here = starts_word(name, at) ? find_at(at, vendor, row_at) : -1;

		found = here < 0 ? found : here;
	}
	return found;
}

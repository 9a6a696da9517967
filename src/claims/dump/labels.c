#include "claims/dump/labels.h"

#include <ctype.h>
#include <string.h>

#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"

#define BLANKS " \t"

struct label {
	char *text;
	const struct property *property;
	enum dump_dialect dialect;
	struct label *next; /* with the same first word */
};

static struct map labels_by_first_word;

static uint64_t hash_first_word(const char *text)
{
	char word[96] = "";

	for (size_t i = 0; i < sizeof(word) - 1 && text[i] && !strchr(BLANKS ":", text[i]); i++)
		word[i] = (char)tolower((unsigned char)text[i]);
	return text_hash(word);
}

static void add_label(const struct property *property, const char *text, size_t length)
{
	struct label *label = memory_alloc(1, sizeof(*label));

	label->text = memory_require(strndup(text, length));
	label->property = property;
	if (text[length - 1] == ':')
		label->dialect = DUMP_DIALECT_SDK;
	else if (text_starts_with(text, "CL_") || *text == '#')
		label->dialect = DUMP_DIALECT_RAW;
	label->next = map_get(&labels_by_first_word, hash_first_word(label->text));
	map_put(&labels_by_first_word, hash_first_word(label->text), label);
}

static void index_labels(void)
{
	for (size_t i = 0; i < property_count(); i++) {
		const struct property *property = property_at(i);

		if (text_starts_with(property->name, "CL_"))
			add_label(property, property->name, strlen(property->name));
		if (*property->label)
			add_label(property, property->label, strlen(property->label));
		for (const char *alias = property->aliases; *alias; alias += *alias == ';') {
			size_t length = strcspn(alias, ";");

			add_label(property, alias, length);
			alias += length;
		}
	}
}

const char *labels_skip(const char *line, const char *label)
{
	for (; *label; label++) {
		if (*label == ' ' && isblank((unsigned char)*line))
			line += strspn(line, BLANKS);
		else if (tolower((unsigned char)*label) == tolower((unsigned char)*line))
			line++;
		else
			return NULL;
	}
	if (*line && label[-1] != ':' && !strchr(BLANKS ":", *line))
		return NULL;
	return line + strspn(line, BLANKS);
}

bool labels_find(const char *line, struct dump_label_match *match)
{
	size_t longest = 0;

	if (!labels_by_first_word.count)
		index_labels();
	for (const struct label *label = map_get(&labels_by_first_word, hash_first_word(line));
	     label; label = label->next) {
		const char *value = labels_skip(line, label->text);

		if (!value || strlen(label->text) <= longest)
			continue;
		longest = strlen(label->text);
		*match = (struct dump_label_match){ label->property, label->dialect, value };
	}
	if (longest && *match->value == ':')
		match->value += 1 + strspn(match->value + 1, BLANKS);
	return longest;
}

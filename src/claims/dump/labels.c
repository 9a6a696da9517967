/* An index of every label that clinfo and the AMD SDK's clinfo print. */
#include "claims/dump/labels.h"

#include <ctype.h>
#include <string.h>

#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"

#define WORD_LIMIT_BYTES 96
#define REFUSAL_LIMIT_BYTES 200

struct label {
	char *text;
	size_t length;
	struct dump_label_match match;
	struct label *next; /* with the same first word */
};

static const struct {
	const char *text;
	enum dump_label_role role;
} labels_without_property[] = {
	{ "Number of platforms", DUMP_LABEL_START },
	{ "#PLATFORMS", DUMP_LABEL_START },
	{ "NULL platform behavior", DUMP_LABEL_NULL_PLATFORM },
	{ "clGetPlatformInfo(NULL,", DUMP_LABEL_NULL_PLATFORM },
	{ "clGetDeviceIDs(NULL,", DUMP_LABEL_NULL_PLATFORM },
	{ "clCreateContext(NULL,", DUMP_LABEL_NULL_PLATFORM },
	{ "clCreateContextFromType(NULL,", DUMP_LABEL_NULL_PLATFORM },
	{ "Number of offline devices", DUMP_LABEL_OFFLINE },
	{ "#OFFDEVICES", DUMP_LABEL_OFFLINE },
	{ "Device Topology (NV)", DUMP_LABEL_OTHER },
	{ "ICD loader properties", DUMP_LABEL_OTHER },
	{ "Platform ID:", DUMP_LABEL_OTHER },
};

static struct map labels_by_first_word;

static uint64_t hash_first_word(const char *text)
{
	char word[WORD_LIMIT_BYTES];
	size_t i = 0;

	for (;
	     i < sizeof(word) - 1 && text[i] && text[i] != ':' && !isblank((unsigned char)text[i]);
	     i++)
		word[i] = (char)tolower((unsigned char)text[i]);
	word[i] = '\0';
	return text_hash(word);
}

static void add_label(enum dump_label_role role, const struct property *property, const char *text,
		      size_t length)
{
	struct label *label;

	if (!length)
		return;
	label = memory_alloc(1, sizeof(*label));
	label->text = memory_require(strndup(text, length));
	label->length = length;
	label->match = (struct dump_label_match){ .role = role, .property = property };
	if (text[length - 1] == ':')
		label->match.dialect = DUMP_DIALECT_SDK;
	else if (text_starts_with(text, "CL_") || *text == '#')
		label->match.dialect = DUMP_DIALECT_RAW;
	label->match.is_distinctive = strpbrk(label->text, " _#(");
	label->next = map_get(&labels_by_first_word, hash_first_word(label->text));
	map_put(&labels_by_first_word, hash_first_word(label->text), label);
}

static void index_property(const struct property *property)
{
	if (text_starts_with(property->name, "CL_"))
		add_label(DUMP_LABEL_PROPERTY, property, property->name, strlen(property->name));
	add_label(DUMP_LABEL_PROPERTY, property, property->label, strlen(property->label));
	for (const char *alias = property->aliases; *alias; alias += *alias == ';') {
		size_t length = strcspn(alias, ";");

		add_label(DUMP_LABEL_PROPERTY, property, alias, length);
		alias += length;
	}
	add_label(DUMP_LABEL_OTHER, NULL, property->heading, strcspn(property->heading, "="));
	for (size_t i = 0; property->type == PROPERTY_ROWS && i < property->constant_count; i++) {
		const struct property_constant *flag = &property->constants[i];

		add_label(DUMP_LABEL_ROW, NULL, flag->label, strlen(flag->label));
		add_label(DUMP_LABEL_ROW, NULL, flag->alias, strlen(flag->alias));
	}
}

static void index_labels(void)
{
	for (size_t i = 0; i < property_count(); i++)
		index_property(property_at(i));
	for (size_t i = 0; i < ARRAY_LENGTH(labels_without_property); i++)
		add_label(labels_without_property[i].role, NULL, labels_without_property[i].text,
			  strlen(labels_without_property[i].text));
}

const char *labels_skip(const char *line, const char *label)
{
	for (; *label; label++) {
		if (*label == ' ' && isblank((unsigned char)*line))
			line += strspn(line, DUMP_BLANKS);
		else if (tolower((unsigned char)*label) == tolower((unsigned char)*line))
			line++;
		else
			return NULL;
	}
	if (*line && label[-1] != ':' && !strchr(DUMP_BLANKS ":", *line))
		return NULL;
	return line + strspn(line, DUMP_BLANKS);
}

bool labels_find(const char *line, struct dump_label_match *match)
{
	size_t longest = 0;

	if (!labels_by_first_word.count)
		index_labels();
	for (const struct label *label = map_get(&labels_by_first_word, hash_first_word(line));
	     label; label = label->next) {
		const char *value = label->length > longest ? labels_skip(line, label->text) : NULL;

		if (!value)
			continue;
		longest = label->length;
		*match = label->match;
		match->value = value;
	}
	if (longest && *match->value == ':')
		match->value += 1 + strspn(match->value + 1, DUMP_BLANKS);
	return longest;
}

size_t labels_tag_length(const char *text)
{
	size_t length = *text == '[' ? strcspn(text, DUMP_BLANKS) : 0;
	const char *slash = memchr(text, '/', length);

	/* "[12/31/2026]" and "[2/5]" are a log's. */
	if (!slash || text[length - 1] != ']' || isdigit((unsigned char)text[1]))
		return 0;
	return length;
}

bool labels_find_in_line(const char *line, struct dump_label_match *match)
{
	line = words_first(line);
	return labels_find(words_first(line + labels_tag_length(line)), match);
}

bool labels_is_certain(const struct dump_label_match *match)
{
	if (match->is_distinctive || match->dialect == DUMP_DIALECT_SDK)
		return true;
	if (match->role == DUMP_LABEL_ROW)
		return labels_skip(match->value, "Yes") || labels_skip(match->value, "No");
	return isdigit((unsigned char)*match->value) && match->value[1] != 'x';
}

/* <printDeviceInfo:76: get CL_DEVICE_X : error -30> */
const char *labels_skip_word(const char *word)
{
	const char *end =
		*word == '<' ? memchr(word, '>', strnlen(word, REFUSAL_LIMIT_BYTES)) : NULL;

	return words_next(end ?: word);
}

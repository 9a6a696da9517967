/* Finds out what was done to a dump's long lines. The longest of the dump's own lines gives the
 * width, and what follows such lines tells whether they were wrapped or cut off there. */
#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "claims/dump/extension_names.h"
#include "claims/dump/labels.h"
#include "claims/dump/loss.h"
#include "claims/dump/paste.h"

/* clinfo indents a list's later entries by 50. */
#define ENTRY_INDENT 40
/* A device's line of extensions is longer than this even with only those that OpenCL 1.1 demands.
 */
#define NARROWEST_WHOLE_COLUMNS 200
#define WIDEST_WRAP_COLUMNS 1000
/* Short texts often have one length by chance, and two lists seldom do. */
#define TEXTS_OF_ONE_LENGTH 4
/* Prose around a dump may quote some labels too. */
#define LABELS_FOR_EACH_INNER_ONE 10

/* "cl_khr_fp64   0x400000 (1.0.0)", or the start of it. */
static bool is_entry(const char *line)
{
	const char *name = words_first(line);

	if (!isalpha((unsigned char)*name) && *name != '_')
		return false;
	if (name - line >= ENTRY_INDENT)
		return true;
	return text_ends_with(name, ")") && text_starts_with(words_next(name), "0x") &&
	       (name > line || extension_name_starts(name) || text_starts_with(name, "__opencl"));
}

/* A line as the dump's program starts one. */
static bool is_start(const char *line)
{
	struct dump_label_match match;

	if (labels_find_in_line(line, &match))
		return labels_is_certain(&match);
	return labels_tag_length(words_first(line)) || is_entry(line);
}

bool paste_is_foreign(const char *line)
{
	line = words_first(line);
	return strchr("`$~", *line) || memchr(line + 1, '@', words_length(line) - 1) ||
	       (!strchr(line, '_') && !isalpha((unsigned char)*line) && loss_is_elision(line));
}

static bool starts_with_key(const char *line)
{
	const char *key = words_first(line);
	const char *end =
		*key == '"' && isalpha((unsigned char)key[1]) ? strchr(key + 1, '"') : NULL;

	return end && *words_first(end + 1) == ':';
}

const char *paste_remainder(const struct paste *paste, const struct paste_line *line)
{
	const char *refusal = strrchr(line->text, '<');

	if (line + 1 == paste->lines + paste->count || paste_is_foreign(line[1].text))
		return NULL;
	if (paste->is_json)
		return starts_with_key(line[1].text) ? NULL : line[1].text;
	if (refusal && !strchr(refusal, '>') && *line[1].text == 'C')
		return line[1].text;
	return is_start(line[1].text) ? NULL : line[1].text;
}

/* What the lines of the full width show. */
struct evidence {
	size_t starts;	  /* of any width */
	size_t at_column; /* full lines that seem to break within a word */
	size_t at_blank;  /* shorter ones, whose remainder would not have fitted */
	size_t at_either; /* full ones that break at a blank */
	size_t too_long;  /* remainders that are wider than the width */

	/* Values that end at the width, and have no remainder. */
	size_t ended_lists;
	size_t ended_queries; /* different ones, as each comes later in the table than the last */
	size_t next_index;
	struct dump_label_match latest;
};

static void note_ended_line(struct evidence *evidence, const char *line, size_t columns)
{
	struct dump_label_match match = { .value = words_first(line) };
	bool is_list = labels_find_in_line(line, &match) ?
			       match.property && match.property->shape == PROPERTY_SHAPE_LIST :
			       is_entry(line);

	/* Cards of one kind have the same lists, and their platform's may be the same as well. */
	bool is_repeat =
		text_equal(match.value, evidence->latest.value) &&
		(match.property == evidence->latest.property || columns > NARROWEST_WHOLE_COLUMNS);

	if (paste_is_closed(line) || is_repeat ||
	    (!is_list && !match.value[strspn(match.value, "0123456789")]))
		return;
	evidence->latest = match;
	evidence->ended_lists += is_list;
	if (match.property && match.property->index >= evidence->next_index) {
		evidence->next_index = match.property->index + 1;
		evidence->ended_queries++;
	}
}

static void note_break(struct evidence *evidence, const struct paste *paste,
		       const struct paste_line *line)
{
	const char *next = words_first(line[1].text);
	const char *last = words_last(line->text);
	bool is_within_word = *last && next == line[1].text && *next != '(';

	if (line->columns == paste->columns && line[1].columns > paste->columns)
		evidence->too_long++;
	else if (line->columns == paste->columns && is_within_word)
		evidence->at_column++;
	else if (line->ends_stretch ||
		 (paste->is_json && *last && strchr(",[{}", strchr(last, 0)[-1])))
		return;
	else if (line->columns + 1 >= paste->columns)
		evidence->at_either++;
	else if (line->columns + 1 + words_length(next) >= paste->columns ||
		 extension_name_starts(next))
		evidence->at_blank++;
}

static struct evidence gather_evidence(const struct paste *paste)
{
	struct evidence evidence = { 0 };

	for (size_t i = 0; i < paste->count; i++) {
		const struct paste_line *line = &paste->lines[i];
		bool starts = paste->is_json ? paste_is_json(line->text) : is_start(line->text);

		evidence.starts += starts;
		if (evidence.starts && paste_remainder(paste, line))
			note_break(&evidence, paste, line);
		else if (starts && line->columns == paste->columns)
			note_ended_line(&evidence, line->text, line->columns);
	}
	return evidence;
}

/* Whether someone would have chosen it. The longer a dump, the less likely that it has such a
 * narrow width by itself. */
static bool is_likely_width(size_t columns, size_t lines)
{
	return columns <= NARROWEST_WHOLE_COLUMNS &&
	       (columns % (lines >= PASTE_SHORTEST_DUMP_LINES ? 10 : 20) == 0 || columns == 128 ||
		columns == 132);
}

static enum paste_damage judge_damage(const struct paste *paste)
{
	struct evidence evidence = gather_evidence(paste);
	size_t breaks = evidence.at_column + evidence.at_blank + evidence.at_either;

	if (evidence.ended_lists + evidence.ended_queries > 2 * breaks &&
	    (evidence.ended_lists >= (is_likely_width(paste->columns, evidence.starts) ? 1 : 2) ||
	     evidence.ended_queries >= TEXTS_OF_ONE_LENGTH))
		return PASTE_CUT;
	if (!breaks || paste->columns > WIDEST_WRAP_COLUMNS ||
	    evidence.too_long > evidence.at_blank)
		return PASTE_INTACT;
	return evidence.at_column > 2 * evidence.at_blank ? PASTE_WRAPPED_AT_COLUMN :
							    PASTE_WRAPPED_AT_BLANK;
}

static bool has_lines_run_together(const struct paste *paste)
{
	size_t labels = 0;
	size_t inner_labels = 0;

	for (size_t i = 0; i < paste->count; i++) {
		const char *start = words_first(paste->lines[i].text);
		struct dump_label_match match;

		start = labels_tag_length(start) ? words_next(start) : start;
		for (const char *at = start; *at;) {
			bool is_label = labels_find(at, &match) && match.is_distinctive;

			labels += is_label;
			inner_labels += is_label && at != start && isupper((unsigned char)*at);
			at = is_label ? match.value : labels_skip_word(at);
		}
	}
	return inner_labels >= 2 && inner_labels * LABELS_FOR_EACH_INNER_ONE >= labels;
}

void paste_find_damage(struct paste *paste)
{
	size_t json_columns = 0;
	size_t json_bytes = 0;
	size_t other_bytes = 0;

	for (size_t i = 0; i < paste->count; i++) {
		const struct paste_line *line = &paste->lines[i];

		if (paste_is_json(line->text)) {
			json_bytes += line->columns;
			json_columns = MAX(json_columns, line->columns);
		} else if (is_start(line->text) || extension_name_starts(words_first(line->text))) {
			other_bytes += line->columns;
			paste->columns = MAX(paste->columns, line->columns);
		}
	}
	paste->is_json = 2 * json_bytes > other_bytes;
	if (paste->is_json)
		paste->columns = MAX(paste->columns, json_columns);
	paste->damage = judge_damage(paste);
	if (!paste->is_json && has_lines_run_together(paste))
		paste->damage = PASTE_RUN_TOGETHER;
}

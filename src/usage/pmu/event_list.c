/* Lists of events, as perf's -e takes them. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "platform/host/sysfs.h"
#include "usage/pmu/event.h"
#include "usage/pmu/probes.h"

#define LIST_LIMIT 1024
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

/* Commas between a PMU's slashes separate terms, not events. */
static size_t event_length(const char *text)
{
	bool has_terms = !text_starts_with(text, PMU_BREAKPOINT_PREFIX);
	bool in_terms = false;
	size_t length = 0;

	for (; text[length] && (in_terms || !strchr(",{}", text[length])); length++)
		in_terms ^= has_terms && text[length] == '/';
	return length;
}

static int extend(struct pmu_event_text *item, const char *text, size_t length, struct error *err)
{
	size_t used = strlen(item->text);
	const char *trimmed;

	if (used + length > PMU_EVENT_LIMIT_BYTES)
		return error_set(err, EINVAL, "the event '%.40s...' is longer than %d bytes",
				 used ? item->text : text, PMU_EVENT_LIMIT_BYTES);
	snprintf(item->text + used, sizeof(item->text) - used, "%.*s", (int)length, text);
	trimmed = text_trim(item->text);
	memmove(item->text, trimmed, strlen(trimmed) + 1);
	return 0;
}

/* What follows the closing brace modifies each event inside. */
static int close_braces(const char **next, struct pmu_event_text *items, size_t count,
			struct error *err)
{
	const char *modifiers = *next + 1;
	size_t length = strcspn(modifiers, ",");
	int rc = 0;

	for (size_t i = items[count - 1].braces - 1; rc == 0 && i < count; i++)
		rc = extend(&items[i], modifiers, length, err);
	*next = modifiers + length;
	return rc;
}

/* Puts the tracepoints that the last item matches in its place. Without any it stays, to be refused
 * with the cause. */
static int expand_last(const struct pmu_machine *machine, struct pmu_event_text **items,
		       size_t *count, struct error *err)
{
	size_t braces = (*items)[*count - 1].braces;
	char **names = pmu_tracepoints_matching(machine, (*items)[*count - 1].text);
	int rc = 0;

	for (char **name = names; *name && rc == 0; name++) {
		struct pmu_event_text *item =
			name == names ? &(*items)[*count - 1] : ARRAY_APPEND(*items, *count);

		*item = (struct pmu_event_text){ .braces = braces };
		rc = *count > LIST_LIMIT ?
			     error_set(err, EINVAL, "more than %d events", LIST_LIMIT) :
			     extend(item, *name, strlen(*name), err);
	}
	sysfs_list_free(names);
	return rc;
}

int pmu_event_split(const struct pmu_machine *machine, const char *list,
		    struct pmu_event_text **items, size_t *count, struct error *err)
{
	const char *next = list;
	size_t braces = 0;

	do {
		struct pmu_event_text *item;
		size_t length;
		int rc;

		if (*count >= LIST_LIMIT)
			return error_set(err, EINVAL, "more than %d events", LIST_LIMIT);
		next += strspn(next, " \t");
		/* A name before the braces only labels them. */
		if (next[strspn(next, NAME_CHARACTERS)] == '{' && !braces) {
			braces = *count + 1;
			next = strchr(next, '{') + 1;
		}
		length = event_length(next);
		item = ARRAY_APPEND(*items, *count);
		item->braces = braces;
		rc = extend(item, next, length, err);
		next += length;
		if (rc == 0 && !*item->text && *next != '{')
			rc = error_set(err, EINVAL, "an event is missing in '%s'", list);
		if (rc == 0 && pmu_tracepoint_is_pattern(item->text))
			rc = expand_last(machine, items, count, err);
		if (rc == 0 && *next == '}' && braces) {
			rc = close_braces(&next, *items, *count, err);
			braces = 0;
		}
		if (rc < 0)
			return rc;
	} while (*next++ == ',');
	if (braces || next[-1])
		return error_set(err, EINVAL, "the braces in '%s' don't pair up", list);
	return 0;
}

/* From modifiers to an event's fields and back. p, P, S, W and b change nothing in a count. */
#include "usage/pmu/modifiers.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

void pmu_modifiers_cut(char *text, const char *known, char *letters)
{
	for (*letters = '\0';;) {
		char *start = text + strlen(text);

		while (start > text && strchr(known, start[-1]))
			start--;
		if (!*start || start == text || !strchr(":/", start[-1]) ||
		    start - 1 == strchr(text, '/'))
			return;
		letters = stpcpy(letters, start);
		*(start[-1] == ':' ? start - 1 : start) = '\0';
	}
}

int pmu_modifiers_apply(const char *letters, struct pmu_event *event, struct error *err)
{
	if (strchr(letters, 'R'))
		return error_set(err, EINVAL,
				 "the modifier R asks for latencies from samples, and "
				 "hwassay only counts events; leave it out");
	event->modes |= (strchr(letters, 'u') ? PMU_MODE_USER : 0) |
			(strchr(letters, 'k') ? PMU_MODE_KERNEL : 0) |
			(strchr(letters, 'h') ? PMU_MODE_HYPERVISOR : 0);
	event->exclude_guest = strchr(letters, 'H') && !strchr(letters, 'G');
	event->exclude_host = strchr(letters, 'G') && !strchr(letters, 'H');
	event->exclude_idle = strchr(letters, 'I');
	event->is_pinned = strchr(letters, 'D');
	event->is_exclusive = strchr(letters, 'e');
	if ((event->pmu->kind == PMU_SHARED || event->pmu->kind == PMU_TASK) &&
	    (event->modes || event->exclude_guest || event->exclude_host || event->exclude_idle))
		return error_set(err, EINVAL, "PMU '%s' can't tell modes apart; leave out '%s'",
				 event->pmu->name, letters);
	return 0;
}

bool pmu_modifiers_agree(const struct pmu_event *a, const struct pmu_event *b)
{
	return a->exclude_guest == b->exclude_guest && a->exclude_host == b->exclude_host &&
	       a->exclude_idle == b->exclude_idle && a->is_pinned == b->is_pinned &&
	       a->is_exclusive == b->is_exclusive;
}

char *pmu_event_perf_argument(const struct pmu_event *event)
{
	char *letters = text_format("%s%s%s%s%s%s%s%s", event->modes & PMU_MODE_USER ? "u" : "",
				    event->modes & PMU_MODE_KERNEL ? "k" : "",
				    event->modes & PMU_MODE_HYPERVISOR ? "h" : "",
				    event->exclude_host ? "G" : "", event->exclude_guest ? "H" : "",
				    event->exclude_idle ? "I" : "", event->is_pinned ? "D" : "",
				    event->is_exclusive ? "e" : "");
	char *argument =
		text_format("%s%s%s", event->spelling,
			    *letters && !text_ends_with(event->spelling, "/") ? ":" : "", letters);

	free(letters);
	return argument;
}

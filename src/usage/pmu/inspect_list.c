/* `events list` and `events search`. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "platform/host/sysfs.h"
#include "usage/pmu/generic.h"
#include "usage/pmu/inspect.h"
#include "usage/pmu/libpfm.h"
#include "usage/pmu/names.h"

static const struct column columns[] = {
	{ .name = "event", .role = COLUMN_KEY, .type = TYPE_TEXT },
	{ .name = "pmu", .role = COLUMN_KEY, .type = TYPE_TEXT },
	{ .name = "origin",
	  .role = COLUMN_KEY,
	  .type = TYPE_TEXT,
	  .help = "Whose name it is: kernel, sysfs, perf, likwid or libpfm" },
	{ .name = "terms", .role = COLUMN_LABEL, .type = TYPE_TEXT },
	{ .name = "description", .role = COLUMN_LABEL, .type = TYPE_TEXT, .detail = true },
};

struct lister {
	const struct pmu_machine *machine;
	char *const *words;
	struct table *table;
	json_t *seen;
};

struct entry {
	const char *event, *pmu, *origin, *terms, *description;
};

static void offer(struct lister *lister, const struct entry *entry)
{
	char *key = text_format("%s %s %s", entry->event, entry->pmu, entry->origin);
	char *all = text_format("%s %s %s", key, entry->terms ? entry->terms : "",
				entry->description ? entry->description : "");
	bool wanted = !json_object_get(lister->seen, key);

	for (char *const *word = lister->words; *word; word++)
		wanted &= strcasestr(all, *word) != NULL;
	if (wanted) {
		struct row *row = table_add_row(lister->table);

		json_object_set_new(lister->seen, key, json_true());
		row_set_text(row, "event", entry->event);
		row_set_text(row, "pmu", entry->pmu);
		row_set_text(row, "origin", entry->origin);
		row_set_text(row, "terms", entry->terms);
		row_set_text(row, "description", entry->description);
	}
	free(all);
	free(key);
}

static void list_generic(struct lister *lister)
{
	char name[PMU_EVENT_LIMIT_BYTES + 1];

	for (size_t i = 0; pmu_generic_name(i, name); i++) {
		struct pmu_events events = { 0 };

		pmu_generic_parse(lister->machine, name, NULL, &events);
		for (size_t j = 0; j < events.count; j++)
			offer(lister, &(struct entry){ .event = name,
						       .pmu = events.items[j].pmu->name,
						       .origin = "kernel" });
		free(events.items);
	}
}

/* A family of numbered units is listed once, under the name that selects them all. */
static void list_aliases(struct lister *lister, const struct pmu *pmu)
{
	char **names = pmu_list(lister->machine, pmu, PMU_ALIASES);
	char *family = text_copy(pmu->name);
	char *last = strrchr(family, '_');

	if (pmu->kind == PMU_SHARED && last && !last[1 + strspn(last + 1, "0123456789")])
		*last = '\0';
	for (char **name = names; *name; name++) {
		char *terms = pmu_read(lister->machine, pmu, PMU_ALIASES, *name);
		char *event = text_format("%s/%s/", family, *name);

		if (!strchr(*name, '.'))
			offer(lister, &(struct entry){ event, family, "sysfs", terms, NULL });
		free(event);
		free(terms);
	}
	free(family);
	sysfs_list_free(names);
}

static void list_table_name(struct lister *lister, const struct pmu_name *name)
{
	struct pmu_name target[PMU_NAME_MATCH_LIMIT];
	bool is_indirect = !strchr(name->event, '/') &&
			   pmu_name_find(&lister->machine->cpu, name->event, target);
	char *copy = text_copy(is_indirect ? target[0].event : name->event);
	char *rest = copy;
	const char *first = strsep(&rest, "/");
	const char *terms = strsep(&rest, "/");

	if (*first)
		offer(lister, &(struct entry){ name->name, terms ? first : "cpu",
					       name->is_likwid ? "likwid" : "perf",
					       terms ? terms : first, NULL });
	free(copy);
}

static void list_libpfm_event(void *context, const char *unit, const char *name,
			      const char *description)
{
	offer(context, &(struct entry){ name, unit, "libpfm", NULL, description });
}

size_t pmu_inspect_list(const struct pmu_machine *machine, char *const *words,
			struct document *document)
{
	struct lister lister = {
		.machine = machine,
		.words = words,
		.table = document_add_table(document, "events", "Events", columns,
					    ARRAY_LENGTH(columns)),
		.seen = json_object(),
	};
	struct pmu_name name;
	size_t cursor = 0;

	list_generic(&lister);
	for (size_t i = 0; i < machine->pmu_count; i++)
		list_aliases(&lister, pmu_machine_find(machine, machine->pmus[i].name));
	while (pmu_name_next(&machine->cpu, &cursor, &name))
		list_table_name(&lister, &name);
	pmu_libpfm_list(machine, list_libpfm_event, &lister);
	json_decref(lister.seen);
	return lister.table->row_count;
}

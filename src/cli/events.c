/* hwassay events: list, search, encode and explain events. */
#include <errno.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/machine_options.h"
#include "usage/pmu/inspect.h"

#define WORD_LIMIT 256

enum verb { VERB_LIST, VERB_SEARCH, VERB_ENCODE, VERB_EXPLAIN, VERB_COUNT };

static const char *const verbs[VERB_COUNT] = { "list", "search", "encode", "explain" };

struct events_options {
	struct pmu_machine_choice machine;
	bool has_verb;
	enum verb verb;
	char *words[WORD_LIMIT + 1];
	size_t word_count;
};

static error_t take_word(struct events_options *options, char *word)
{
	if (options->has_verb) {
		if (options->word_count == WORD_LIMIT)
			return command_bad_usage("events takes at most %d words", WORD_LIMIT);
		options->words[options->word_count++] = word;
		return 0;
	}
	options->has_verb = true;
	for (options->verb = 0; options->verb < VERB_COUNT; options->verb++)
		if (text_equal(word, verbs[options->verb]))
			return 0;
	return command_bad_usage("unknown action '%s'; use list, search, encode or explain", word);
}

static error_t parse_events(int key, char *arg, struct argp_state *state)
{
	struct events_options *options = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->machine;
		return 0;
	case ARGP_KEY_ARG:
		return take_word(options, arg);
	case ARGP_KEY_END:
		if (options->verb == VERB_LIST || options->word_count)
			return 0;
		return command_bad_usage("'events %s' needs %s", verbs[options->verb],
					 options->verb == VERB_SEARCH ? "a word" : "an event");
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static int inspect_event(const struct pmu_machine *machine, const char *text, bool explain,
			 struct document *document, struct error *err)
{
	struct pmu_events events = { 0 };
	int rc = pmu_event_parse(machine, text, &events, err);

	if (rc == 0 && !events.count)
		document_add_summary(document, "%s needs no event: the kernel adds it by itself.",
				     text);
	if (rc == 0 && events.count && events.items[0].time) {
		document_add_summary(document, "%s needs no event: it is read from a clock.", text);
		events.count = 0;
	}
	/* Units of one family share a code; the two kinds of core of a hybrid may not. */
	for (size_t i = 0; explain && i < events.count; i++)
		if (i == 0 || events.items[i].pmu->kind == PMU_CORE)
			pmu_inspect_explain(machine, &events.items[i], document);
	pmu_inspect_encode(machine, &events, document);
	free(events.items);
	return rc;
}

static int inspect_events(const struct pmu_machine *machine, const struct events_options *options,
			  struct document *document, struct error *err)
{
	struct pmu_event_text *texts = NULL;
	size_t count = 0;
	int rc = 0;

	for (size_t i = 0; rc == 0 && i < options->word_count; i++)
		rc = pmu_event_split(machine, options->words[i], &texts, &count, err);
	for (size_t i = 0; rc == 0 && i < count; i++)
		rc = inspect_event(machine, texts[i].text, options->verb == VERB_EXPLAIN, document,
				   err);
	free(texts);
	return rc;
}

static void list_events(const struct pmu_machine *machine, const struct events_options *options,
			struct document *document)
{
	if (!pmu_inspect_list(machine, options->words, document))
		document_add_summary(document, "No event's name, code or description matches.");
	if (!machine->is_chosen && !pmu_machine_find(machine, "cpu")->present)
		document_add_remark(
			document, FINDING_NOTE, "no-pmu",
			"This machine shows no core PMU, as in most virtual machines, so "
			"its hardware events can be encoded but not counted.");
}

static int run_events(struct invocation *call, void *input, struct error *err)
{
	const struct events_options *options = input;
	struct pmu_machine machine;
	int rc = pmu_machine_open(&machine, &options->machine, false, err);

	if (rc < 0)
		return rc;
	document_set_title(call->document, "Events of %s", machine.cpu.name);
	document_set_condition_text(call->document, "event_tables", machine.cpu.id);
	if (options->verb == VERB_LIST || options->verb == VERB_SEARCH)
		list_events(&machine, options, call->document);
	else
		rc = inspect_events(&machine, options, call->document, err);
	pmu_machine_close(&machine);
	return rc;
}

static const struct argp events_argp = {
	.parser = parse_events,
	.children = (const struct argp_child[]){ { .argp = &machine_options_argp }, { 0 } },
	.args_doc = "list\nsearch WORD...\nencode EVENT...\nexplain EVENT...",
	.doc = "List the events of this or another CPU, encode one for perf, or say what a code "
	       "really selects. An EVENT is a perf name, term string or raw code, a LIKWID name, "
	       "or "
	       "a libpfm4 name.\v"
	       "Examples:\n"
	       "  hwassay events search dram --cpu zen3\n"
	       "  hwassay events encode DRAM_CHANNEL_4 --cpu zen3\n"
	       "  hwassay events encode cpu/event=0xc0/ --cpuid AuthenticAMD-25-1-1\n"
	       "  hwassay events explain r38107 --cpu zen3",
};

const struct command events_command = {
	.name = "events",
	.summary = "List, encode and explain hardware events",
	.argp = &events_argp,
	.options_bytes = sizeof(struct events_options),
	.run = run_events,
};

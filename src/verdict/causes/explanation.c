#include "verdict/causes/explanation.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "verdict/causes/evidence.h"
#include "verdict/causes/remedies.h"
#include "verdict/words.h"

#define PRIORITIES 3
#define MOST_ADVICE 2
#define OVERVIEW_CAUSES 5

/* Of the run: for a remedy to be a priority, and for a cause to be mentioned. */
#define PRIORITY_SHARE 0.02
#define NOTABLE_SHARE 0.05

/* A shorter run has so few samples that a share of it is little more than a guess. */
#define SHORTEST_RUN_SECONDS 0.03

struct explanation *explanation_new(const struct explanation_input *input)
{
	struct explanation *explanation = memory_alloc(1, sizeof(*explanation));

	explanation->input = *input;
	if (!input->counts->is_sampled)
		return explanation;
	split_make(&explanation->split, input->counts, input->model);
	remedies_find(explanation);
	return explanation;
}

void explanation_free(struct explanation *explanation)
{
	for (size_t i = 0; i < explanation->remedy_count; i++)
		free(explanation->remedies[i].advice);
	free(explanation->remedies);
	split_release(&explanation->split);
	free(explanation);
}

const struct split_part *explanation_part(const struct explanation *explanation,
					  const struct counts_function *function)
{
	const struct split *split = &explanation->split;

	for (size_t i = 0; function && i < split->function_count; i++)
		if (split->functions[i]->function == function)
			return split->functions[i];
	return !function && split->program.seconds > 0 ? &split->program : NULL;
}

char *explanation_advice(const struct explanation *explanation, const struct split_part *part)
{
	char *advice = NULL;

	for (size_t i = 0, count = 0; i < explanation->remedy_count && count < MOST_ADVICE; i++) {
		const struct explanation_remedy *remedy = &explanation->remedies[i];
		char *name;

		if (part->function && remedy->part->function != part->function)
			continue;
		name = evidence_name(remedy->part);
		text_append(&advice, "%s%s would be %s: %s", count++ ? "; " : "", name,
			    words_gain(remedy->gain).text, remedy->advice);
		free(name);
	}
	return advice;
}

static double share_of_run(const struct explanation *explanation, double seconds)
{
	return seconds / explanation->split.program.seconds;
}

double explanation_saved_share(const struct explanation_remedy *remedy,
			       const struct split_part *program)
{
	return remedy->saved_seconds / (program->seconds - program->time.queued_seconds);
}

/* The next best change to the same stretch against the same cause, or NULL. */
static const struct explanation_remedy *next_rival(const struct explanation *explanation,
						   const struct explanation_remedy *remedy)
{
	const struct explanation_remedy *end = explanation->remedies + explanation->remedy_count;

	for (const struct explanation_remedy *rival = remedy + 1; rival < end; rival++)
		if (rival->part == remedy->part && rival->cause == remedy->cause &&
		    rival->part->function)
			return rival;
	return NULL;
}

static void add_remedy(const struct explanation *explanation,
		       const struct explanation_remedy *remedy, struct document *document)
{
	const struct split_part *program = &explanation->split.program;
	const struct explanation_remedy *rival = next_rival(explanation, remedy);
	char *evidence = evidence_for_remedy(explanation, remedy);
	char *text = text_format("To save %s of the run",
				 words_percent(explanation_saved_share(remedy, program)).text);

	if (remedy->part->function) {
		char *name = evidence_name(remedy->part);

		text_append(&text, " in %s", name);
		free(name);
	}
	text_append(&text, ", %s", remedy->advice);
	if (rival)
		text_append(&text, "; or, to save %s, %s",
			    words_percent(explanation_saved_share(rival, program)).text,
			    rival->advice);
	text_append(&text, ".");
	if (evidence)
		text_append(&text, " Evidence: %s.", evidence);
	document_add_summary(document, "%s", text);
	free(text);
	free(evidence);
}

static void add_cause(const struct explanation *explanation, enum cause cause,
		      struct document *document)
{
	const struct split_part *program = &explanation->split.program;
	const struct split_part *worst = program->worst[cause];
	char *evidence = evidence_for(explanation, program, cause);
	char *text = text_format(
		"%s of the run goes to %s",
		words_percent(share_of_run(explanation, program->cause_seconds[cause])).text,
		cause_name(cause));

	if (worst && cause < CAUSE_MODELLED_COUNT) {
		char *name = words_function(worst->function->name, worst->function->object_name);

		text_append(&text, ", most of all in %s", name);
		free(name);
	}
	document_add_summary(document, "%s%s%s.", text, evidence ? ": " : "", evidence ?: "");
	free(text);
	free(evidence);
}

/* Two changes to one stretch are alternatives, so their savings don't add up. */
static bool has_better_rival(const struct explanation *explanation, size_t index)
{
	const struct split_part *part = explanation->remedies[index].part;

	for (size_t i = 0; part->function && i < index; i++)
		if (explanation->remedies[i].part == part)
			return true;
	return false;
}

static bool has_enough_time(const struct explanation *explanation)
{
	return explanation->split.program.seconds >= SHORTEST_RUN_SECONDS;
}

/* Where remedies run out, the greatest causes that they leave take their place. */
void explanation_add_priorities(const struct explanation *explanation, struct document *document)
{
	const struct split_part *program = &explanation->split.program;
	struct split_part left = *program;
	enum cause ranked[CAUSE_COUNT];
	size_t count = 0;

	if (!has_enough_time(explanation))
		return;
	for (size_t i = 0; i < explanation->remedy_count && count < PRIORITIES; i++) {
		const struct explanation_remedy *remedy = &explanation->remedies[i];

		if (has_better_rival(explanation, i) ||
		    explanation_saved_share(remedy, program) < PRIORITY_SHARE)
			continue;
		add_remedy(explanation, remedy, document);
		left.cause_seconds[remedy->cause] = 0;
		if (remedy->cause == CAUSE_PAGE_FAULTS) /* and the calls that unmap the pages */
			left.cause_seconds[CAUSE_SYSTEM_CALLS] -=
				fmax(remedy->saved_seconds - left.time.fault_seconds, 0);
		count++;
	}
	left.cause_seconds[CAUSE_UNEXPLAINED] = 0;
	split_rank(&left, ranked);
	for (size_t i = 0; count + i < PRIORITIES; i++)
		if (share_of_run(explanation, left.cause_seconds[ranked[i]]) >= NOTABLE_SHARE)
			add_cause(explanation, ranked[i], document);
}

static void remark_on_unexplained(const struct explanation *explanation, struct document *document)
{
	const struct split_part *program = &explanation->split.program;
	double share = share_of_run(explanation, program->cause_seconds[CAUSE_UNEXPLAINED]);
	char *evidence;

	if (share < SPLIT_TOLERANCE)
		return;
	evidence = evidence_for(explanation, program, CAUSE_UNEXPLAINED);
	document_add_remark(document, FINDING_NOTE, "time-unexplained",
			    "%s of the time is unexplained: %s.", words_percent(share).text,
			    evidence);
	free(evidence);
}

void explanation_add_overview(const struct explanation *explanation, struct document *document)
{
	const struct split_part *program = &explanation->split.program;
	enum cause ranked[CAUSE_COUNT];
	char *text = NULL;

	if (!has_enough_time(explanation))
		return;
	split_rank(program, ranked);
	for (size_t i = 0; i < OVERVIEW_CAUSES; i++) {
		double share = share_of_run(explanation, program->cause_seconds[ranked[i]]);

		if (share >= NOTABLE_SHARE)
			text_append(&text, "%s%s %s", i ? ", " : "", cause_name(ranked[i]),
				    words_percent(share).text);
	}
	document_add_summary(document, "Time by cause: %s.", text ?: "");
	remark_on_unexplained(explanation, document);
	free(text);
}

void explanation_add_all(const struct explanation_input *input, struct document *document)
{
	struct explanation *explanation = explanation_new(input);

	explanation_add_priorities(explanation, document);
	explanation_add_overview(explanation, document);
	explanation_tabulate(explanation, document);
	explanation_free(explanation);
}

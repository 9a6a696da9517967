#include "verdict/causes/evidence.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "platform/host/system_call.h"
#include "verdict/causes/kernel_time.h"
#include "verdict/words.h"

#define SECONDS(value) unit_format(value, UNIT_SECONDS).text
#define PERCENT(share) words_percent(share).text

/* A load that uses more of each line wastes too little to mention. */
#define WHOLE_LINE_SHARE 0.9

/* Instructions a cycle. Code that seems faster ran in the shadow of other code's stalls. */
#define MOST_ISSUED 8

#define NOTABLE_FETCHING 0.25 /* of the time for throughput */
#define NOTABLE_WAITING 0.1   /* of all of it, for one kind to be named */
#define MOST_OF_CAUSE 0.7     /* for one call to stand for all of it */

static const char *const level_names[] = { "L2", "L3", "DRAM" };

/* Of the inlined functions there, the innermost that is in its loop's file, or else in no header of
 * the system's: the line of an accessor or an intrinsic says nothing. */
static void choose_line(const struct split_part *stretch, struct symbol_object *object,
			uint64_t offset, struct symbol_line *line)
{
	struct symbol_scope scopes[SYMBOLS_SCOPE_LIMIT];
	size_t count = symbols_scopes(object, offset, scopes);
	struct symbol_line own = { 0 };

	if (stretch->loop)
		counts_loop_line(stretch->loop, &own);
	for (size_t i = 0; i < count; i++) {
		const char *file = scopes[i].line.file;

		if (file &&
		    (own.file ? text_equal(file, own.file) : !text_starts_with(file, "/usr/")))
			*line = scopes[i].line;
	}
}

/* As objdump shows it, and as stripped functions are named. It differs from the offset in a program
 * that is linked to a fixed address. */
static uint64_t address_of(struct symbol_object *object, uint64_t offset)
{
	uint64_t address;

	return symbols_address(object, offset, &address) ? address : offset;
}

char *evidence_place(const struct split_part *stretch, uint64_t offset)
{
	struct symbol_object *object =
		stretch->loop ? stretch->loop->object : stretch->function->object;
	struct symbol_line line;

	if (!symbols_line(object, offset, &line))
		return text_format("%#" PRIx64, address_of(object, offset));
	choose_line(stretch, object, offset, &line);
	return text_format("%s:%d", basename(line.file), line.line);
}

char *evidence_name(const struct split_part *part)
{
	struct symbol_line line;
	char *function;
	char *name;

	if (!part->function)
		return text_copy("the program");
	function = words_function(part->function->name, part->function->object_name);
	if (!part->loop)
		return function;
	if (counts_loop_line(part->loop, &line))
		name = text_format("the loop at %s:%d in %s", basename(line.file), line.line,
				   function);
	else
		name = text_format("the loop at %#" PRIx64 " in %s",
				   address_of(part->loop->object, part->loop->offset), function);
	free(function);
	return name;
}

/* "vdivsd at solver.c:90". */
static char *name_instruction(const struct split_part *stretch,
			      const struct model_instruction *instruction)
{
	char *place;
	char *text;

	if (!instruction->text[0])
		return NULL;
	place = evidence_place(stretch, instruction->offset);
	text = text_format("`%s` at %s", instruction->text, place);
	free(place);
	return text;
}

/* 0 if that means nothing, as for an interpreter, which seldom comes back to the head of its loop.
 */
static double instructions_an_iteration(const struct counts_loop *loop)
{
	double count;

	if (!loop || !loop->iterations)
		return 0;
	count = (double)loop->work.of[QUANTITY_INSTRUCTIONS] / (double)loop->iterations;
	return count <= (double)(loop->end - loop->offset) ? count : 0;
}

static char *describe_waits(const struct split_part *stretch)
{
	char *slowest = name_instruction(stretch, &stretch->code->chain.slowest);
	char *text =
		slowest ? text_format("results wait on one another, most of all for %s", slowest) :
			  NULL;

	free(slowest);
	return text;
}

static char *describe_chain(const struct split_part *stretch)
{
	const struct model_chain *chain = &stretch->code->chain;
	char *place;
	char *text;

	if (!chain->step_count)
		return describe_waits(stretch);
	place = evidence_place(stretch, chain->steps[0].offset);
	text = text_format("a chain of %.1f cycles%s%s at %s: ", chain->cycles,
			   instructions_an_iteration(stretch->loop) > 0 ? " an iteration" : "",
			   chain->through_memory ? " through memory" : "", place);
	for (size_t i = 0; i < MIN(chain->step_count, MODEL_CHAIN_STEPS); i++)
		text_append(&text, "%s%.*s", i ? ", " : "", (int)strcspn(chain->steps[i].text, " "),
			    chain->steps[i].text);
	if (chain->step_count > MODEL_CHAIN_STEPS)
		text_append(&text, " and %zu more", chain->step_count - MODEL_CHAIN_STEPS);
	if (chain->stalls_forwarding)
		text_append(&text, "; a load is wider than the store that feeds it");
	free(place);
	return text;
}

static char *describe_issuer(const struct split_part *stretch)
{
	const struct counts_loop *loop = stretch->loop;
	struct symbol_line line;
	char *text;

	if (!loop)
		return text_copy("its code outside loops");
	text = text_format("a %s loop", loop->is_vectorised ? "vectorised" : "scalar");
	if (counts_loop_line(loop, &line))
		text_append(&text, " at %s:%d", basename(line.file), line.line);
	else
		text_append(&text, " at %#" PRIx64, address_of(loop->object, loop->offset));
	return text;
}

static char *describe_issue(const struct split_part *stretch)
{
	const struct model_code *code = stretch->code;
	double rate = code->instructions / model_cycles(code);
	double count = instructions_an_iteration(stretch->loop);
	char *text = describe_issuer(stretch);

	if (count > 0)
		text_append(&text, " runs %.0f instructions an iteration", count);
	else
		text_append(&text, " runs %s instructions",
			    unit_format(stretch->instructions, UNIT_COUNT).text);
	if (rate <= MOST_ISSUED && split_model_agrees(stretch))
		text_append(&text, ", at %.1f a cycle", rate);
	if (code->fetching_cycles > NOTABLE_FETCHING * code->cycles[CAUSE_THROUGHPUT])
		text_append(
			&text,
			"; %s of that time goes to fetching them, since %s of hot code overflow L1",
			PERCENT(code->fetching_cycles / code->cycles[CAUSE_THROUGHPUT]),
			unit_format((double)code->code_bytes, UNIT_BYTES).text);
	return text;
}

static char *describe_branch(const struct split_part *stretch)
{
	const struct model_branch *branch = &stretch->code->branch;
	char *place = evidence_place(stretch, branch->at.offset);
	char *text = NULL;

	if (branch->at.text[0])
		text = text_format("the %sbranch at %s%s is missed %s of the time",
				   branch->is_indirect ? "indirect " : "", place,
				   branch->leads_here ? ", in the code that runs just before," : "",
				   PERCENT(branch->miss_rate));
	free(place);
	return text;
}

static char *describe_operation(const struct split_part *stretch,
				const struct model_operation *operation, const char *remark)
{
	char *text = name_instruction(stretch, &operation->at);

	if (text && operation->share > 0)
		text_append(&text, " meets a denormal %s of the time, and",
			    PERCENT(operation->share));
	if (text && operation->latency_cycles > 0)
		text_append(&text, " holds the divider for %.1f cycles, and its result takes %.0f",
			    operation->cycles, operation->latency_cycles);
	else if (text)
		text_append(&text, " takes %.1f cycles%s", operation->cycles, remark);
	return text;
}

static char *describe_access(const struct split_part *stretch, const struct model_access *access,
			     enum cause cause)
{
	char *place;
	char *text;

	if (!access->at.text[0])
		return NULL;
	place = evidence_place(stretch, access->at.offset);
	text = text_format("the %s at %s", access->is_store ? "store" : "load", place);
	free(place);
	if (cause == CAUSE_MEMORY_LATENCY) {
		text_append(&text,
			    " misses L1 %s of the time, and then waits %.0f cycles on average, "
			    "above all for %s",
			    PERCENT(access->miss_rate), access->miss_cycles,
			    level_names[access->level]);
		return text;
	}
	if (cause == CAUSE_BANDWIDTH)
		text_append(&text, " streams from %s at %.1f cycles a line",
			    level_names[access->level], access->miss_cycles);
	else if (access->stride_bytes && llabs(access->stride_bytes) <= access->size_bytes)
		text_append(&text, " goes back to %s, as other accesses drive its lines out of L1",
			    level_names[access->level]);
	else if (access->stride_bytes)
		text_append(&text, " strides %" PRId64 " bytes through %s", access->stride_bytes,
			    level_names[access->level]);
	else if (access->stays_put)
		text_append(&text, " mostly stays at one address, and goes to %s when it moves on",
			    level_names[access->level]);
	else
		text_append(&text, " jumps about in %s", level_names[access->level]);
	if (access->line_share > 0 && access->line_share < WHOLE_LINE_SHARE)
		text_append(&text, ", and uses %s of each line", PERCENT(access->line_share));
	if (access->sets_used)
		text_append(&text, "; its lines clash in %u of L1's %u sets", access->sets_used,
			    access->set_count);
	return text;
}

static char *describe_sharing(const struct split_part *stretch)
{
	const struct model_sharing *sharing = &stretch->code->sharing;
	char *place = evidence_place(stretch, sharing->at.offset);
	char *text = NULL;

	if (sharing->at.text[0])
		text = text_format("%s sharing at %s: two threads use offsets %u and %u of the "
				   "cache line %#" PRIx64,
				   sharing->is_false ? "false" : "true", place, sharing->offsets[0],
				   sharing->offsets[1], sharing->line_address);
	if (text && sharing->symbol[0])
		text_append(&text, ", in %s", sharing->symbol);
	free(place);
	return text;
}

static char *describe_modelled(const struct split_part *stretch, enum cause cause)
{
	const struct model_code *code = stretch->code;

	switch (cause) {
	case CAUSE_THROUGHPUT:
		return describe_issue(stretch);
	case CAUSE_DIVIDER:
		return describe_operation(stretch, &code->division, "");
	case CAUSE_DENORMALS:
		return describe_operation(stretch, &code->denormal, "");
	case CAUSE_ATOMICS:
		return describe_operation(stretch, &code->atomic,
					  " with no other thread in its way");
	case CAUSE_BRANCH_MISSES:
		return describe_branch(stretch);
	case CAUSE_MEMORY_LATENCY:
		return describe_access(stretch, &code->latency, cause);
	case CAUSE_BANDWIDTH:
		return describe_access(stretch, &code->stream, cause);
	case CAUSE_SCATTERED_ACCESS:
		return describe_access(stretch, &code->scatter, cause);
	default:
		return describe_sharing(stretch);
	}
}

static void append_where(char **text, const struct split_part *part, enum cause cause)
{
	char *name;

	if (!part->worst[cause] || part->worst[cause] == part ||
	    (part->function && !part->worst[cause]->loop))
		return;
	name = evidence_name(part->worst[cause]);
	text_append(text, ", most of all in %s", name);
	free(name);
}

static char *describe_faults(const struct split_part *part)
{
	char *text = part->time.faults >= 1 ?
			     text_format("%s page faults",
					 unit_format(round(part->time.faults), UNIT_COUNT).text) :
			     text_copy("page faults");

	append_where(&text, part, CAUSE_PAGE_FAULTS);
	return text;
}

/* `seconds` is the time that the call stands for. */
static char *describe_call(struct kernel_call call, enum profile_kind kind, double seconds)
{
	const char *name = call.number == PROFILE_NO_CALL ? NULL : system_call_name(call.number);
	char *caller;
	char *text;

	if (!name)
		return text_format("%s %s", SECONDS(seconds),
				   kind == PROFILE_WAIT ? "asleep" : "in the kernel");
	text = text_format("%s%s %sin %s()",
			   call.seconds < MOST_OF_CAUSE * seconds ? "among others, " : "",
			   SECONDS(call.seconds), kind == PROFILE_WAIT ? "asleep " : "", name);
	if (!call.caller)
		return text;
	caller = words_function(call.caller, NULL);
	text_append(&text, ", called from %s", caller);
	free(caller);
	return text;
}

static char *describe_top_call(const struct explanation *explanation, const struct split_part *part,
			       enum profile_kind kind)
{
	const struct explanation_input *input = &explanation->input;

	return describe_call(kernel_time_top_call(input->profile, input->counts, part, kind), kind,
			     kind == PROFILE_WAIT ? part->time.asleep_seconds :
						    part->time.system_seconds);
}

static char *describe_spinning(const struct split_part *part, double seconds)
{
	const struct split_part *worst = part->worst[CAUSE_WAITING];
	char *text = text_format("%s spinning for another thread or rank", SECONDS(seconds));

	if (worst && 2 * worst->time.asleep_seconds < worst->cause_seconds[CAUSE_WAITING])
		append_where(&text, part, CAUSE_WAITING);
	return text;
}

static char *describe_waiting(const struct explanation *explanation, const struct split_part *part)
{
	const struct counts_time *time = &part->time;
	double all = part->cause_seconds[CAUSE_WAITING], least = NOTABLE_WAITING * all;
	double spinning = all - time->asleep_seconds - time->queued_seconds;
	char *text = NULL;

	if (time->asleep_seconds >= least)
		words_append_clause(&text, describe_top_call(explanation, part, PROFILE_WAIT));
	if (spinning >= least)
		words_append_clause(&text, describe_spinning(part, spinning));
	if (time->queued_seconds >= least)
		words_append_clause(&text,
				    text_format("%s ready to run, while other work held the CPUs",
						SECONDS(time->queued_seconds)));
	return text;
}

static char *describe_unexplained(const struct split_part *part)
{
	const struct split_part *worst = part->worst[CAUSE_UNEXPLAINED];
	char *text;

	if (part->function && part->modelled_seconds > 0 && !split_model_agrees(part))
		return text_format("the model gives %s for code that took %s",
				   SECONDS(part->modelled_seconds), SECONDS(part->traced_seconds));
	if (worst && worst->modelled_seconds > 0)
		text = text_copy("the model misses the measured time by over 30%");
	else if (worst && worst->code && worst->code->failure)
		text = text_format("code that could not be modelled (%s)", worst->code->failure);
	else
		text = text_copy("code that was not traced");
	append_where(&text, part, CAUSE_UNEXPLAINED);
	return text;
}

char *evidence_for(const struct explanation *explanation, const struct split_part *part,
		   enum cause cause)
{
	switch (cause) {
	case CAUSE_PAGE_FAULTS:
		return describe_faults(part);
	case CAUSE_SYSTEM_CALLS:
		return describe_top_call(explanation, part, PROFILE_SYSTEM);
	case CAUSE_WAITING:
		return describe_waiting(explanation, part);
	case CAUSE_UNEXPLAINED:
		return describe_unexplained(part);
	default:
		if (!part->worst[cause])
			return NULL;
		/* Only the longest chain is followed, so code off it may have its own. */
		if (cause == CAUSE_DEPENDENCY)
			return describe_chain(part->worst[cause]);
		return describe_modelled(part->worst[cause], cause) ?:
			       text_copy("none of its own instructions shows it, so it probably "
					 "waits for the code that runs just before");
	}
}

char *evidence_for_remedy(const struct explanation *explanation,
			  const struct explanation_remedy *remedy)
{
	struct kernel_call call;

	if (remedy->cause == CAUSE_THROUGHPUT)
		return NULL;
	if (!remedy->calls)
		return evidence_for(explanation, remedy->part, remedy->cause);
	call = kernel_time_of_calls(explanation->input.profile, remedy->calls);
	return describe_call(call, PROFILE_SYSTEM, call.seconds);
}

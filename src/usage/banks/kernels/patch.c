#include "usage/banks/kernels/patch.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "usage/banks/kernels/rewrite.h"

static bool every_site_ran(const struct bank_trace *trace)
{
	bool *ran = memory_alloc(trace->site_count + 1, sizeof(*ran));
	bool all;

	for (size_t i = 0; i < trace->written.count; i++)
		ran[trace->written.items[i].site] = true;
	all = !memchr(ran, false, trace->site_count);
	free(ran);
	return all;
}

/* Layouts are one to one, so a right patch gives the same patterns in the same order. */
static bool moves_as_planned(const struct bank_patch *patch, const struct bank_replay *patched)
{
	const struct bank_trace *before = &patch->original->trace;
	const struct bank_patterns *after = &patched->trace.written;

	if (after->count != before->written.count ||
	    patched->stray_count != patch->original->stray_count)
		return false;
	for (size_t i = 0; i < after->count; i++) {
		struct bank_pattern planned = before->written.items[i];

		for (unsigned array = 0; array < before->array_count; array++)
			bank_layout_apply(&patch->layouts[array], before, array, &planned.access);
		if (planned.weight != after->items[i].weight ||
		    bank_access_hash(&planned.access) != bank_access_hash(&after->items[i].access))
			return false;
	}
	return true;
}

static bool verify(const struct bank_patch *patch, const struct bank_edits *more, struct error *why)
{
	struct bank_edits all = { 0 };
	struct bank_replay patched;
	bool verified = false;
	char *source;

	bank_edits_copy(&all, &patch->edits);
	bank_edits_copy(&all, more);
	source = bank_edits_apply(&all, patch->kernel->source);
	if (bank_replayer_run(patch->replayer, patch->kernel, source, &patched, why) < 0)
		error_prefix(why, "once edited");
	else if (!moves_as_planned(patch, &patched))
		error_format(why, "the array is also reached through a pointer or a macro, or past "
				  "the end of a row");
	else if (patched.totals.output_hash != patch->original->totals.output_hash)
		error_format(why, "the edit changed the kernel's output");
	else
		verified = true;
	bank_replay_release(&patched);
	bank_edits_release(&all);
	free(source);
	return verified;
}

static const char *propose(const struct bank_patch *patch, const struct bank_array *array,
			   const struct bank_layout *layout, struct bank_edits *edits)
{
	const char *refusal;
	bool escapes;

	if (array->is_argument)
		return "it is an argument, whose size the host program sets";
	if (patch->has_other_builds && !bank_layout_pads_rows(layout, array))
		return "the kernel is also built with other options";
	refusal = bank_rewrite(patch->kernel->source, array, layout, edits, &escapes);
	if (!refusal && escapes && !every_site_ran(&patch->original->trace))
		return "the array's address escapes, and the replay did not reach every access";
	if (!refusal && bank_edits_collide(edits, patch->others))
		return "the same text is already patched for another build";
	return refusal;
}

bool bank_patch_try(struct bank_patch *patch, unsigned array, const struct bank_layout *layout,
		    struct error *why)
{
	struct bank_edits more = { 0 };
	const char *refusal = propose(patch, &patch->original->trace.arrays[array], layout, &more);
	bool verified;

	if (refusal)
		error_format(why, "%s", refusal);
	patch->layouts[array] = *layout;
	verified = !refusal && verify(patch, &more, why);
	if (verified)
		bank_edits_copy(&patch->edits, &more);
	else
		patch->layouts[array] = (struct bank_layout){ .kind = BANK_LAYOUT_PLAIN };
	bank_edits_release(&more);
	return verified;
}

#include "verdict/diff/join.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/function_name.h"
#include "base/memory.h"
#include "base/text.h"
#include "verdict/figures.h"
#include "verdict/words.h"

/* Smaller counts are equal by chance. */
#define TELLING_COUNT 1000

/* Loops of one function are alike if they have a like share of its instructions, and lie near one
 * another. Lines may all have moved, so their distance counts only up to a point. */
#define COST_OF_LINE 0.05
#define FARTHEST_LINES 10
#define LARGEST_COST 1.0

/* With more, choosing among them would take long, and the names are likely to be random. */
#define MOST_RENAMED_OBJECTS 64

/* What two parts must share to be partners, as a new string; NULL if the rule doesn't apply.
 * `object` is its object's later name. */
typedef char *join_rule(const struct diff_part *part, const char *object);

static char *by_name(const struct diff_part *part, const char *object)
{
	return text_format("%s\n%s", object, part->name);
}

static char *by_name_in_any_object(const struct diff_part *part, const char *object)
{
	return words_is_unnamed(part->name) ? NULL : text_format("%d%s", !*object, part->name);
}

static char *by_name_without_parameters(const struct diff_part *part, const char *object)
{
	char *printable = text_to_printable(part->name);
	char *key = function_name_brief(printable, SIZE_MAX / 4);

	text_append(&key, "\n%s", object);
	free(printable);
	return key;
}

static char *by_count(const struct diff_part *part, const char *scope, enum diff_count count)
{
	return part->whole_counts[count] >= TELLING_COUNT ?
		       text_format("%s\n%.0f", scope, part->whole_counts[count]) :
		       NULL;
}

static char *by_instructions(const struct diff_part *part, const char *object)
{
	return by_count(part, object, DIFF_INSTRUCTIONS);
}

static char *by_flops(const struct diff_part *part, const char *object)
{
	return by_count(part, object, DIFF_FLOPS);
}

static char *unnamed_by_calls(const struct diff_part *part, const char *object)
{
	return words_is_unnamed(part->name) ?
		       text_format("%s\n%.0f", object, part->counts[DIFF_PASSES]) :
		       NULL;
}

/* The same for the loops of two functions that are partners. */
static char *in_function(const struct diff_part *loop, enum diff_count count)
{
	uintptr_t pair = (uintptr_t)loop->owner ^ (uintptr_t)loop->owner->partner;
	char *scope = text_format("%jx", (uintmax_t)pair);
	char *key = by_count(loop, scope, count);

	free(scope);
	return key;
}

static char *by_instructions_in_function(const struct diff_part *loop, const char *object)
{
	(void)object;
	return in_function(loop, DIFF_INSTRUCTIONS);
}

static char *by_flops_in_function(const struct diff_part *loop, const char *object)
{
	(void)object;
	return in_function(loop, DIFF_FLOPS);
}

static char *by_line(const struct diff_part *loop, const char *object)
{
	return loop->file ? text_format("%s\n%s:%lld", object, basename(loop->file),
					(long long)loop->line) :
			    NULL;
}

static char *by_iterations(const struct diff_part *loop, const char *object)
{
	return by_count(loop, object, DIFF_PASSES);
}

static const char *later_object(const struct diff_join *join, const char *object)
{
	return object ? json_string_value(json_object_get(join->objects, object)) ?: object : NULL;
}

static void make_partners(struct diff_part *before, struct diff_part *after)
{
	before->partner = after;
	after->partner = before;
}

/* Where several share a key, they pair off in the order of their tables. */
static void apply(struct diff_join *join, enum diff_part_kind kind, join_rule *rule)
{
	json_t *waiting = memory_require(json_object());

	for (size_t i = join->after.count; i--;) {
		const struct diff_part *part = join->after.items[i];
		char *key = part->kind == kind && !part->partner ? rule(part, part->object ?: "") :
								   NULL;

		if (key && !json_object_get(waiting, key))
			json_object_set_new(waiting, key, json_array());
		json_array_append_new(json_object_get(waiting, key), json_integer((json_int_t)i));
		free(key);
	}
	for (size_t i = 0; i < join->before.count; i++) {
		struct diff_part *part = join->before.items[i];
		char *key = part->kind == kind && !part->partner ?
				    rule(part, later_object(join, part->object) ?: "") :
				    NULL;
		json_t *stack = json_object_get(waiting, key);
		size_t depth = json_array_size(stack);

		if (depth) {
			make_partners(part, join->after.items[json_integer_value(
						    json_array_get(stack, depth - 1))]);
			json_array_remove(stack, depth - 1);
		}
		free(key);
	}
	json_decref(waiting);
}

static double share_in_function(const struct diff_part *loop)
{
	return loop->counts[DIFF_INSTRUCTIONS] / loop->owner->whole_counts[DIFF_INSTRUCTIONS];
}

static double cost_of(const struct diff_part *before, const struct diff_part *after)
{
	double lines = fmin(fabs((double)before->line - (double)after->line), FARTHEST_LINES);

	return fabs(share_in_function(before) - share_in_function(after)) + COST_OF_LINE * lines;
}

/* The tables have the weightiest first, and so those choose first. */
static void join_like_loops(struct diff_join *join)
{
	for (size_t i = 0; i < join->before.count; i++) {
		struct diff_part *loop = join->before.items[i];
		struct diff_part *best = NULL;

		for (size_t j = 0; loop->owner && !loop->partner && j < join->after.count; j++) {
			struct diff_part *other = join->after.items[j];

			if (other->owner && other->owner == loop->owner->partner &&
			    !other->partner &&
			    cost_of(loop, other) < (best ? cost_of(loop, best) : LARGEST_COST))
				best = other;
		}
		if (best)
			make_partners(loop, best);
	}
}

/* From each object's name to the set of its functions' names. An executable's set also has "". */
static json_t *functions_by_object(const struct diff_parts *parts)
{
	const struct table *programs = document_table(parts->result, "programs");
	json_t *objects = memory_require(json_object());

	for (size_t i = 0; i < parts->count; i++) {
		const struct diff_part *part = parts->items[i];

		if (!part->object || part->kind != DIFF_PART_FUNCTION)
			continue;
		if (!json_object_get(objects, part->object))
			json_object_set_new(objects, part->object, json_object());
		json_object_set(json_object_get(objects, part->object), part->name, json_true());
	}
	for (size_t i = 0; programs && i < programs->row_count; i++)
		json_object_set(
			json_object_get(
				objects,
				basename(row_optional_text(programs->rows[i], "program") ?: "")),
			"", json_true());
	return objects;
}

static size_t count_shared(json_t *names, const json_t *others)
{
	size_t count = 0;
	const char *name;
	json_t *value;

	json_object_foreach (names, name, value)
		count += json_object_get(others, name) != NULL;
	return count;
}

static const char *likest_object(json_t *functions, json_t *candidates)
{
	const char *best = NULL;
	size_t most = 0;
	const char *object;
	json_t *others;

	json_object_foreach (candidates, object, others) {
		size_t shared = count_shared(functions, others);

		best = shared > most ? object : best;
		most = shared > most ? shared : most;
	}
	return best;
}

/* An object that only one result has is that one of the other's with the most like functions. */
static void join_objects(struct diff_join *join)
{
	json_t *earlier = functions_by_object(&join->before);
	json_t *later = functions_by_object(&join->after);
	const char *object;
	json_t *functions;
	void *next;

	json_object_foreach_safe (earlier, next, object, functions) {
		if (json_object_del(later, object) == 0)
			json_object_del(earlier, object);
	}
	json_object_foreach (json_object_size(earlier) <= MOST_RENAMED_OBJECTS ? earlier : NULL,
			     object, functions) {
		const char *likest = likest_object(functions, later);

		if (!likest)
			continue;
		json_object_set_new(join->objects, object, json_string(likest));
		json_object_del(later, likest);
	}
	json_decref(earlier);
	json_decref(later);
}

void diff_join_open(struct diff_join *join, const struct document *before, double before_seconds,
		    const struct document *after, double after_seconds)
{
	/* The surest first. */
	static join_rule *const for_functions[] = {
		by_name,  by_name_in_any_object, by_name_without_parameters, by_instructions,
		by_flops, unnamed_by_calls
	};
	static join_rule *const for_inlined_loops[] = { by_flops, by_line, by_iterations };
	bool with_loops = diff_parts_have_loops(before) && diff_parts_have_loops(after);

	join->before = diff_parts_read(before, before_seconds, with_loops);
	join->after = diff_parts_read(after, after_seconds, with_loops);
	join->objects = memory_require(json_object());
	join_objects(join);
	for (size_t i = 0; i < ARRAY_LENGTH(for_functions); i++) {
		apply(join, DIFF_PART_FUNCTION, for_functions[i]);
		apply(join, DIFF_PART_KERNEL, for_functions[i]);
	}
	apply(join, DIFF_PART_LOOP, by_instructions_in_function);
	apply(join, DIFF_PART_LOOP, by_flops_in_function);
	join_like_loops(join);
	for (size_t i = 0; i < ARRAY_LENGTH(for_inlined_loops); i++)
		apply(join, DIFF_PART_LOOP, for_inlined_loops[i]);
}

void diff_join_close(struct diff_join *join)
{
	diff_parts_release(&join->before);
	diff_parts_release(&join->after);
	json_decref(join->objects);
}

/* A saved row may have cells that its table has no columns for. */
static void rename_cell(struct row *row, const char *column, const char *text)
{
	if (table_column(row->table, column))
		row_set_text(row, column, text);
}

static void set_names(struct row *row, const struct diff_part *part, const char *loop_column)
{
	rename_cell(row, "function", part->function);
	rename_cell(row, "object", part->object);
	rename_cell(row, loop_column, part->offset);
}

char *diff_join_key(const struct diff_join *join, const struct row *row, bool with_variant)
{
	const char *loop_column = row_has(row, "loop") ? "loop" : "offset";
	const char *function = row_optional_text(row, "function");
	const char *object = row_optional_text(row, "object");
	const char *offset = row_optional_text(row, loop_column);
	const struct diff_part *part = diff_parts_find(&join->before, object, function, offset);
	struct row renamed = { row->table, NULL };
	char *key;

	if (!part || !function)
		return figures_key(row, with_variant);
	renamed.cells = memory_require(json_copy(row->cells));
	/* Of several rows in one part, only the first stands for it. */
	if (part->partner && text_equal(part->function, function) &&
	    text_equal(part->offset, offset))
		set_names(&renamed, part->partner, loop_column);
	else if (object)
		rename_cell(&renamed, "object", later_object(join, object));
	key = figures_key(&renamed, with_variant);
	json_decref(renamed.cells);
	return key;
}

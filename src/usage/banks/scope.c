/* Gives names their values. A -D is parsed when it is first used, so their order is free. */
#include "usage/banks/scope.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "usage/banks/macros.h"

enum { LIMIT_STEPS = 1024, LIMIT_DEFINITIONS = 256 };

int bank_parse_shape(const char *text, uint64_t shape[3], struct error *err)
{
	char *copy = text_copy(text);
	char *rest = copy;
	bool valid = true;
	int count = 0;

	shape[0] = shape[1] = shape[2] = 1;
	for (; rest && valid; count++)
		valid = count < 3 && text_parse_u64(strsep(&rest, "xX,*"), &shape[count]) == 0 &&
			shape[count] > 0 && shape[count] <= UINT32_MAX;
	free(copy);
	if (valid && (double)shape[0] * (double)shape[1] * (double)shape[2] > 0x1p53)
		return error_set(err, E2BIG, "'%.60s' has more than 2^53 work-items", text);
	if (!valid)
		return error_set(err, EINVAL, "'%.60s' is no shape; write it like 256 or 32x8",
				 text);
	return count;
}

/* The latest definition before the one that asks, so that a name may be built on its earlier
 * meaning, and otherwise the latest of all. The user's own come after the built-in ones. */
static struct bank_macro *find_macro(const struct bank_scope *scope, const char *name)
{
	struct bank_macro *found = NULL;

	name = bank_spelling_of_grid(name);
	for (struct bank_macro *macro = scope->macros; macro < scope->macros + scope->macro_count;
	     macro++) {
		bool is_later = scope->defining && macro > scope->defining;

		if (macro->is_being_defined || !text_equal(macro->name, name))
			continue;
		if (!found || found->is_built_in || !is_later || found > scope->defining)
			found = macro;
	}
	return found;
}

const struct bank_macro *bank_scope_macro(const struct bank_scope *scope, const char *name)
{
	return find_macro(scope, name);
}

static int refuse_name(const struct bank_scope *scope, const struct expression *expression,
		       size_t index, struct error *err)
{
	const char *name = expression_name(expression, index);
	const char *quote = strchr(name, '(') ? "'" : "";

	error_format(err, "unknown name '%.40s'; use lid, lx, ly or lz, or add -D %s%.40s=VALUE%s",
		     name, quote, name, quote);
	for (size_t i = 0; i < scope->macro_count; i++)
		if (text_equal(scope->macros[i].name, name))
			error_format(err,
				     scope->macros[i].parameters ? "%.40s needs its arguments" :
								   "%.40s is defined by itself",
				     name);
	expression_locate_name(expression, index, err);
	return -EINVAL;
}

static int define(struct bank_scope *scope, struct bank_macro *macro, struct error *err);

static int bind_name(struct bank_scope *scope, struct bank_term *term, size_t index,
		     struct error *err)
{
	const char *name = expression_name(term->expression, index);
	struct bank_macro *macro = find_macro(scope, name);
	enum bank_built_in built_in = bank_spelling_built_in(name);
	const struct bank_term *used;

	if (!macro || macro->parameters) {
		term->slots[index] = built_in;
		term->varies = true;
		term->has_rows |= built_in == BANK_LY || built_in == BANK_LZ ||
				  built_in == BANK_SIZE_Y || built_in == BANK_SIZE_Z;
		return built_in == BANK_BUILT_IN_COUNT ?
			       refuse_name(scope, term->expression, index, err) :
			       0;
	}
	if (!macro->slot) {
		int rc = define(scope, macro, err);

		if (rc < 0)
			return rc;
	}
	term->slots[index] = macro->slot;
	used = &scope->definitions[macro->slot - BANK_BUILT_IN_COUNT].term;
	term->varies |= used->varies;
	term->has_rows |= used->has_rows;
	term->is_placed |= used->is_placed;
	return 0;
}

int bank_term_parse(struct bank_scope *scope, const char *text, size_t start, size_t end,
		    struct bank_term *term, struct error *err)
{
	int rc =
		expression_parse_span(text, start, end, EXPRESSION_INTEGER, &term->expression, err);
	size_t count;

	if (rc < 0)
		return rc;
	count = expression_name_count(term->expression);
	term->slots = memory_alloc(count + 1, sizeof(*term->slots));
	term->values = memory_alloc(count + 1, sizeof(*term->values));
	for (size_t i = 0; i < count && rc == 0; i++)
		rc = bind_name(scope, term, i, err);
	return rc;
}

int bank_term_value(const struct bank_scope *scope, const struct bank_term *term, int64_t *value,
		    struct error *err)
{
	for (size_t i = 0; i < expression_name_count(term->expression); i++)
		term->values[i] = scope->values[term->slots[i]];
	return expression_integer(term->expression, term->values, value, err);
}

void bank_term_release(struct bank_term *term)
{
	expression_free(term->expression);
	free(term->slots);
	free(term->values);
}

int bank_scope_constant(struct bank_scope *scope, const char *text, size_t start, size_t end,
			int64_t *value, struct error *err)
{
	struct bank_term term = { 0 };
	int rc = bank_term_parse(scope, text, start, end, &term, err);

	if (rc == 0 && term.varies) {
		rc = error_set(err, EINVAL, "this must be a constant");
		expression_locate(term.expression, err);
	}
	if (rc == 0)
		rc = bank_term_value(scope, &term, value, err);
	bank_term_release(&term);
	return rc;
}

static int define_loop(struct bank_scope *scope, const char *text, size_t start, size_t dots,
		       struct bank_definition *loop, struct error *err)
{
	int64_t last = 0;
	int rc = bank_scope_constant(scope, text, start, dots, &loop->first, err);

	if (rc == 0)
		rc = bank_scope_constant(scope, text, dots + 2, strlen(text), &last, err);
	if (rc < 0)
		return rc;
	if (last < loop->first)
		return error_set(err, EINVAL, "the range in '%.60s' is empty", text);
	if ((uint64_t)last - (uint64_t)loop->first >= (uint64_t)(LIMIT_STEPS / scope->steps))
		return error_set(err, E2BIG,
				 "with '%.60s' the ranges have more than %d steps in all", text,
				 LIMIT_STEPS);
	loop->steps = last - loop->first + 1;
	loop->term.varies = true;
	scope->steps *= loop->steps;
	return 0;
}

static int parse_body(struct bank_scope *scope, const struct bank_macro *macro,
		      struct bank_definition *definition, struct error *err)
{
	size_t start = strlen(macro->name) + strlen("=");
	char *body;
	int rc = bank_macros_expand(scope, macro->body, &body, err);
	char *text = text_format("%s=%s", macro->name, body);
	const char *dots = strstr(text, "..");

	if (rc == 0 && dots)
		rc = define_loop(scope, text, start, dots - text, definition, err);
	else if (rc == 0)
		rc = bank_term_parse(scope, text, start, strlen(text), &definition->term, err);
	free(text);
	free(body);
	return rc;
}

static int define(struct bank_scope *scope, struct bank_macro *macro, struct error *err)
{
	const struct bank_macro *asking = scope->defining;
	struct bank_definition definition = { .name = macro->name };
	int rc;

	macro->is_being_defined = true;
	scope->defining = macro;
	rc = parse_body(scope, macro, &definition, err);
	scope->defining = asking;
	macro->is_being_defined = false;
	macro->slot = BANK_BUILT_IN_COUNT + scope->definition_count;
	if (rc == 0 && !definition.term.varies)
		rc = bank_term_value(scope, &definition.term, &scope->values[macro->slot], err);
	definition.term.is_placed |=
		macro->is_built_in && (text_starts_with(macro->name, "get_group_id") ||
				       text_starts_with(macro->name, "get_num_groups"));
	*ARRAY_APPEND(scope->definitions, scope->definition_count) = definition;
	return rc;
}

/* The end of the name at `text`, which may have members: "blockIdx.x". */
static char *skip_name(char *text)
{
	text += bank_identifier_length(text);
	while (*text == '.' && bank_identifier_length(text + 1))
		text += 1 + bank_identifier_length(text + 1);
	return text;
}

/* The brackets of get_group_id(0) and f() are part of a name, and those of f(a, b) its parameters.
 * Returns false if `head` is neither. */
static bool read_head(char *head, struct bank_macro *macro)
{
	char *rest = skip_name(head);
	size_t length = strlen(rest);
	bool has_brackets = *rest == '(' && rest[length - 1] == ')';

	if (has_brackets && strspn(rest + 1, "0123456789") + strlen("()") < length) {
		macro->parameters = memory_require(strndup(rest + 1, length - strlen("()")));
		*rest = '\0';
	}
	macro->name = text_copy(bank_spelling_of_grid(head));
	return bank_identifier_length(head) && (has_brackets || !length);
}

static int add_macro(struct bank_scope *scope, const char *text, bool is_built_in,
		     struct error *err)
{
	struct bank_macro *macro = ARRAY_APPEND(scope->macros, scope->macro_count);
	char *plain = bank_spelling_as_c(text);
	char *body = plain;
	bool is_valid = read_head(text_trim(strsep(&body, "=")), macro);

	macro->body = text_copy(body ? text_trim(body) : "1");
	macro->is_built_in = is_built_in;
	free(plain);
	if (strlen(text) > EXPRESSION_LIMIT_BYTES)
		return error_set(err, E2BIG, "-D '%.16s...' is longer than %d bytes", text,
				 EXPRESSION_LIMIT_BYTES);
	if (!is_valid)
		return error_set(
			err, EINVAL,
			"-D '%.60s': write NAME=VALUE, NAME(A,B)=VALUE or NAME=FIRST..LAST", text);
	return 0;
}

int bank_scope_open(struct bank_scope *scope, char *const *definitions, size_t count,
		    enum bank_language language, struct error *err)
{
	int rc = 0;

	*scope = (struct bank_scope){ .language = language, .steps = 1 };
	if (count > LIMIT_DEFINITIONS)
		return error_set(err, E2BIG, "more than %d definitions", LIMIT_DEFINITIONS);
	for (size_t i = 0; bank_spelling_definitions[i] && rc == 0; i++)
		rc = add_macro(scope, bank_spelling_definitions[i], true, err);
	for (size_t i = 0; i < count && rc == 0; i++)
		rc = add_macro(scope, definitions[i], false, err);
	scope->values =
		memory_alloc(BANK_BUILT_IN_COUNT + scope->macro_count, sizeof(*scope->values));
	/* Loops nest in the order that they were given, and turn even if nothing uses them. */
	for (struct bank_macro *macro = scope->macros;
	     macro < scope->macros + scope->macro_count && rc == 0; macro++)
		if (!macro->parameters && !macro->slot && strstr(macro->body, ".."))
			rc = define(scope, macro, err);
	return rc;
}

void bank_scope_release(struct bank_scope *scope)
{
	for (size_t i = 0; i < scope->definition_count; i++)
		bank_term_release(&scope->definitions[i].term);
	for (size_t i = 0; i < scope->macro_count; i++) {
		free(scope->macros[i].name);
		free(scope->macros[i].parameters);
		free(scope->macros[i].body);
	}
	free(scope->macros);
	free(scope->definitions);
	free(scope->values);
}

int bank_scope_enter(struct bank_scope *scope, const uint64_t group[3], unsigned wave, unsigned lid,
		     int64_t step, struct error *err)
{
	int64_t *values = scope->values;
	int rc = 0;

	values[BANK_LID] = lid;
	values[BANK_LX] = lid % group[0];
	values[BANK_LY] = lid / group[0] % group[1];
	values[BANK_LZ] = lid / group[0] / group[1];
	for (size_t i = 0; i < 3; i++)
		values[BANK_SIZE_X + i] = group[i];
	values[BANK_LANE] = lid % wave;
	values[BANK_WAVE] = lid / wave;
	values[BANK_WAVE_SIZE] = wave;
	/* The last loop is the innermost. */
	for (size_t i = scope->definition_count; i--;) {
		const struct bank_definition *loop = &scope->definitions[i];

		if (loop->steps) {
			values[BANK_BUILT_IN_COUNT + i] = loop->first + step % loop->steps;
			step /= loop->steps;
		}
	}
	for (size_t i = 0; i < scope->definition_count && rc == 0; i++)
		if (!scope->definitions[i].steps && scope->definitions[i].term.varies)
			rc = bank_term_value(scope, &scope->definitions[i].term,
					     &values[BANK_BUILT_IN_COUNT + i], err);
	return rc;
}

void bank_scope_blame(const struct bank_scope *scope, struct error *err)
{
	const int64_t *values = scope->values;
	char *place = text_format("lid = %" PRId64, values[BANK_LID]);

	if (values[BANK_SIZE_Y] * values[BANK_SIZE_Z] > 1)
		text_append(&place, ", lx = %" PRId64 ", ly = %" PRId64, values[BANK_LX],
			    values[BANK_LY]);
	if (values[BANK_SIZE_Z] > 1)
		text_append(&place, ", lz = %" PRId64, values[BANK_LZ]);
	for (size_t i = 0; i < scope->definition_count; i++)
		if (scope->definitions[i].steps)
			text_append(&place, ", %s = %" PRId64, scope->definitions[i].name,
				    values[BANK_BUILT_IN_COUNT + i]);
	error_format(err, "%s (%s)", err->message, place);
	free(place);
}

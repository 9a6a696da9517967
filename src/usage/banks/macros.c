/* A small preprocessor. As in C, a macro's arguments are put into its body as text. */
#include "usage/banks/macros.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "usage/banks/spelling.h"

enum { LIMIT_EXPANSIONS = 4096, LIMIT_ARGUMENTS = 16 };

struct expansion {
	struct bank_scope *scope;
	unsigned count;
	struct error *err;
};

/* The macros that are being expanded, which C leaves alone within themselves. */
struct active_macro {
	const struct bank_macro *macro;
	const struct active_macro *outer;
	unsigned depth;
};

struct arguments {
	char *items[LIMIT_ARGUMENTS];
	size_t count;
};

static int expand(struct expansion *expansion, const char *text, const struct active_macro *active,
		  char **out);

static const char *skip_space(const char *text)
{
	return text + strspn(text, BANK_SPACE);
}

/* A number, or a name with its members. 0 at any other character. */
static size_t word_length(const char *text)
{
	size_t length = 0;

	while (isalnum((unsigned char)text[length]) || text[length] == '_' ||
	       (length && text[length] == '.' && isalpha((unsigned char)text[length + 1])))
		length++;
	return length;
}

/* The ',' or ')' that ends the argument at `text`, or the end of the text. */
static const char *argument_end(const char *text)
{
	for (int depth = 0; *text && (depth || !strchr(",)", *text)); text++)
		depth += (*text == '(') - (*text == ')');
	return text;
}

static void release_arguments(struct arguments *arguments)
{
	while (arguments->count)
		free(arguments->items[--arguments->count]);
}

/* Expands the arguments in the brackets at `*at`, and moves past them. */
static int read_arguments(struct expansion *expansion, const char **at,
			  const struct active_macro *active, struct arguments *arguments)
{
	const struct active_macro within = { NULL, active, active->depth + 1 };
	const char *start = *at;
	int rc = 0;

	do {
		const char *end = argument_end(*at + 1);
		char *given = memory_require(strndup(*at + 1, end - *at - 1));

		if (!*end)
			rc = error_set(expansion->err, EINVAL, "the '(' of '%.40s' is never closed",
				       start);
		else if (arguments->count == LIMIT_ARGUMENTS)
			rc = error_set(expansion->err, E2BIG, "more than %d arguments in '%.40s'",
				       LIMIT_ARGUMENTS, start);
		else
			rc = expand(expansion, text_trim(given), &within,
				    &arguments->items[arguments->count++]);
		free(given);
		*at = end;
	} while (rc == 0 && **at == ',');
	*at += rc == 0;
	return rc;
}

/* The number of the parameter with that name, or of all of them for "". -1 if there is none. */
static int find_parameter(const char *parameters, const char *name, size_t length)
{
	int number = 0;

	for (const char *at = skip_space(parameters); bank_identifier_length(at); number++) {
		if (bank_identifier_length(at) == length && strncmp(at, name, length) == 0)
			return number;
		at += bank_identifier_length(at);
		at += strspn(at, BANK_SPACE ",");
	}
	return length ? -1 : number;
}

/* Stops early once the text is too long to be an index. */
static char *substitute(const struct bank_macro *macro, const struct arguments *arguments)
{
	char *body = text_copy("");

	for (const char *at = macro->body; *at && strlen(body) <= EXPRESSION_LIMIT_BYTES;) {
		size_t length =
			isdigit((unsigned char)*at) ? word_length(at) : bank_identifier_length(at);
		int number = length ? find_parameter(macro->parameters, at, length) : -1;

		if (text_starts_with(skip_space(at), "##")) {
			at = skip_space(skip_space(at) + strlen("##"));
			continue;
		}
		length = length ?: 1;
		if (number >= 0)
			text_append(&body, "%s", arguments->items[number]);
		else
			text_append(&body, "%.*s", (int)length, at);
		at += length;
	}
	return body;
}

static int expand_call(struct expansion *expansion, const struct bank_macro *macro, const char **at,
		       const struct active_macro *active, char **out)
{
	const struct active_macro within = { macro, active, active->depth + 1 };
	size_t wanted = find_parameter(macro->parameters, "", 0);
	struct arguments arguments = { 0 };
	int rc = read_arguments(expansion, at, active, &arguments);

	if (rc == 0 && arguments.count != wanted)
		rc = error_set(expansion->err, EINVAL, "%.40s takes %zu argument%s, not %zu",
			       macro->name, wanted, wanted == 1 ? "" : "s", arguments.count);
	if (rc == 0) {
		char *body = substitute(macro, &arguments);

		rc = expand(expansion, body, &within, out);
		free(body);
	}
	release_arguments(&arguments);
	return rc;
}

/* "tile", "tile[0]" or "*tile". 0 if it is no such array, or one without a size. */
static uint64_t array_bytes(const struct bank_trace *trace, const char *text)
{
	const char *name = text + strspn(text, BANK_SPACE "*");
	size_t length = bank_identifier_length(name);
	unsigned subscripts = 0;

	for (const char *at = text; *at; at++)
		subscripts += *at == '[' || (*at == '*' && at < name);
	for (size_t i = 0; trace && i < trace->array_count; i++) {
		const struct bank_array *array = &trace->arrays[i];
		uint64_t bytes = array->element_bytes;

		if (!array->name || strncmp(array->name, name, length) != 0 || array->name[length])
			continue;
		for (unsigned j = subscripts; j < array->dimension_count; j++)
			bytes *= array->dimensions[j];
		return subscripts || array->dimension_count ? bytes : 0;
	}
	return 0;
}

static int write_size(struct expansion *expansion, const char *operand, char **out)
{
	const struct bank_scope *scope = expansion->scope;
	uint64_t bytes =
		bank_type_bytes(operand, scope->language) ?: array_bytes(scope->trace, operand);

	if (!bytes)
		return error_set(expansion->err, EINVAL,
				 "the size of '%.40s' is unknown; write the number, or name a type "
				 "with -D, as in -D T=float",
				 operand);
	text_append(out, "%" PRIu64, bytes);
	return 0;
}

/* get_local_id(DIM) and get_local_id(0u) become the name get_local_id(0). */
static int write_query(struct expansion *expansion, const char *name, const char *dimension,
		       char **out)
{
	int64_t number;
	int rc = *dimension ? bank_scope_constant(expansion->scope, dimension, 0, strlen(dimension),
						  &number, expansion->err) :
			      0;

	if (rc == 0 && *dimension)
		text_append(out, "%s(%" PRId64 ")", name, number);
	else if (rc == 0)
		text_append(out, "%s()", name);
	return rc;
}

/* The type that int(x), convert_int(x) or as_int(x) converts to, or NULL. */
static const char *conversion_of(const char *name)
{
	if (text_starts_with(name, "convert_") || text_starts_with(name, "as_"))
		name = strchr(name, '_') + 1;
	return bank_type_integer(name);
}

static bool is_operator(const char *name)
{
	return text_equal(name, "sizeof") || text_starts_with(name, "get_") || conversion_of(name);
}

static int expand_operator(struct expansion *expansion, const char *name, const char **at,
			   const struct active_macro *active, char **out)
{
	struct arguments arguments = { 0 };
	int rc = read_arguments(expansion, at, active, &arguments);

	if (rc == 0 && arguments.count != 1)
		rc = error_set(expansion->err, EINVAL, "unknown function '%.40s' of %zu arguments",
			       name, arguments.count);
	else if (rc == 0 && text_equal(name, "sizeof"))
		rc = write_size(expansion, arguments.items[0], out);
	else if (rc == 0 && conversion_of(name))
		text_append(out, "((%s)(%s))", conversion_of(name), arguments.items[0]);
	else if (rc == 0)
		rc = write_query(expansion, name, arguments.items[0], out);
	release_arguments(&arguments);
	return rc;
}

static const struct bank_macro *find_macro(const struct expansion *expansion, const char *name,
					   const struct active_macro *active)
{
	const struct bank_macro *macro = bank_scope_macro(expansion->scope, name);

	for (; active; active = active->outer)
		if (active->macro == macro)
			return NULL;
	return macro;
}

/* The type that a name stands for, through any others. NULL for a name that stands for a value. */
static const char *type_named(const struct bank_scope *scope, const char *name)
{
	for (unsigned depth = 0; depth < EXPRESSION_LIMIT_NESTING; depth++) {
		const struct bank_macro *macro = bank_scope_macro(scope, name);

		if (!macro || macro->parameters)
			return depth && bank_type_bytes(name, scope->language) ? name : NULL;
		name = macro->body;
	}
	return NULL;
}

static int expand_word(struct expansion *expansion, const char **at,
		       const struct active_macro *active, char **out)
{
	char *word = memory_require(strndup(*at, word_length(*at)));
	const char *name = type_named(expansion->scope, word) ?: word;
	const struct bank_macro *macro = find_macro(expansion, name, active);
	const char *next = skip_space(*at += strlen(word));
	bool is_macro = macro && macro->parameters;
	int rc = 0;

	if (*next != '(' || (!is_macro && !is_operator(name))) {
		text_append(out, "%s", name);
	} else {
		*at = next;
		rc = is_macro ? expand_call(expansion, macro, at, active, out) :
				expand_operator(expansion, name, at, active, out);
	}
	free(word);
	return rc;
}

/* If the brackets at `*at` hold an integer type, writes the cast and moves past them. */
static bool expand_cast(const struct bank_scope *scope, const char **at, char **out)
{
	size_t length = strcspn(*at + 1, "()");
	char *inside = memory_require(strndup(*at + 1, length));
	const char *name = text_trim(inside);
	const char *type = (*at)[1 + length] == ')' ?
				   bank_type_integer(type_named(scope, name) ?: name) :
				   NULL;

	if (type) {
		text_append(out, "(%s)", type);
		*at += length + strlen("()");
	}
	free(inside);
	return type;
}

static int expand(struct expansion *expansion, const char *text, const struct active_macro *active,
		  char **out)
{
	int rc = 0;

	text_append(out, "%s", "");
	if (active->depth > EXPRESSION_LIMIT_NESTING || expansion->count++ > LIMIT_EXPANSIONS)
		return error_set(expansion->err, E2BIG,
				 "macros are nested more than %d deep, or used more than %d times",
				 EXPRESSION_LIMIT_NESTING, LIMIT_EXPANSIONS);
	for (const char *at = text; *at && rc == 0;) {
		if (strlen(*out) > EXPRESSION_LIMIT_BYTES)
			rc = error_set(expansion->err, E2BIG,
				       "the expression '%.16s...' is longer than %d bytes", *out,
				       EXPRESSION_LIMIT_BYTES);
		else if (word_length(at))
			rc = expand_word(expansion, &at, active, out);
		else if (*at != '(' || !expand_cast(expansion->scope, &at, out))
			text_append(out, "%c", *at++);
	}
	return rc;
}

int bank_macros_expand(struct bank_scope *scope, const char *text, char **plain, struct error *err)
{
	struct expansion expansion = { .scope = scope, .err = err };
	char *as_c = bank_spelling_as_c(text);
	int rc;

	*plain = NULL;
	rc = expand(&expansion, as_c, &(struct active_macro){ 0 }, plain);
	free(as_c);
	return rc;
}

unsigned bank_macros_type_bytes(struct bank_scope *scope, const char *type)
{
	return bank_type_bytes(type_named(scope, type) ?: type, scope->language);
}

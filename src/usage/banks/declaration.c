#include "usage/banks/declaration.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/expression_tree.h"
#include "base/memory.h"
#include "base/text.h"
#include "result/names.h"

static const char *complaint_about(char stray)
{
	switch (stray) {
	case '[':
		return "this '[' is never closed";
	case '=':
		return "give the access alone, and mark a store as in 'store tile[ly][lx]'";
	case '.':
		return "leave out the member, and give its size with --bytes";
	default:
		return "expected '[' or the end";
	}
}

int bank_next_subscript(const char *text, size_t *at, size_t *start, size_t *end, struct error *err)
{
	*at += strspn(text + *at, BANK_SPACE ";");
	if (!text[*at])
		return 0;
	*start = *at + 1;
	*end = *at + strcspn(text + *at, "]");
	if (text[*at] == '[' && text[*end]) {
		*at = *end + 1;
		return 1;
	}
	error_format(err, "%s", complaint_about(text[*at]));
	expression_locate_offset(text, *at, err);
	return -EINVAL;
}

/* Passes white space, and attributes such as __align__(16). */
static size_t skip_attributes(const char *text, size_t at)
{
	for (;;) {
		size_t end = at += strspn(text + at, BANK_SPACE);
		int depth = 0;

		end += bank_identifier_length(text + at);
		end += strspn(text + end, BANK_SPACE);
		if (end == at || text[end] != '(')
			return at;
		do
			depth += (text[end] == '(') - (text[end] == ')');
		while (text[++end] && depth);
		at = end;
	}
}

/* Reads the words before the first bracket: the last is the name, the others the type. */
static size_t read_words(const char *text, char **type, char **name, bool *is_pointer)
{
	static const char *const qualifiers[] = { "",	    "__local",	"local",       "__shared__",
						  "shared", "static",	"extern",      "volatile",
						  "const",  "restrict", "__restrict__" };
	size_t at = skip_attributes(text, 0);

	for (size_t length; (length = bank_identifier_length(text + at));) {
		if (*name && !NAMES_FIND(qualifiers, *name))
			text_append(type, "%s%s", *type ? " " : "", *name);
		free(*name);
		*name = text_format("%.*s", (int)length, text + at);
		at = skip_attributes(text, at + length);
		if (text[at] == '*' && !*is_pointer) {
			*is_pointer = true;
			at = skip_attributes(text, at + 1);
		}
	}
	return at;
}

/* Whether `rest`, which follows the name, declares a flat array that the launch gives a size. */
static bool has_no_size(const char *rest, bool is_pointer)
{
	const char *inside = *rest == '[' ? rest + 1 + strspn(rest + 1, BANK_SPACE) : "";

	if (!is_pointer && *inside != ']')
		return false;
	rest = is_pointer ? rest : inside + 1;
	return !rest[strspn(rest, BANK_SPACE ";")];
}

static int read_dimensions(struct bank_scope *scope, const char *text, size_t at,
			   struct bank_array *array, struct error *err)
{
	size_t start;
	size_t end;
	int rc;

	array->size_bytes = array->element_bytes;
	while ((rc = bank_next_subscript(text, &at, &start, &end, err)) > 0) {
		int64_t length;

		rc = bank_scope_constant(scope, text, start, end, &length, err);
		if (rc < 0)
			return rc;
		at = skip_attributes(text, at);
		if (array->dimension_count == BANK_LIMIT_DIMENSIONS)
			rc = error_set(err, E2BIG, "more than %d dimensions",
				       BANK_LIMIT_DIMENSIONS);
		else if (length < 1 || length > BANK_LIMIT_ARRAY_BYTES / array->size_bytes)
			rc = error_set(err, ERANGE, "an array must hold from 1 element to %u MiB",
				       BANK_LIMIT_ARRAY_BYTES >> 20);
		if (rc < 0) {
			expression_locate_offset(text, start, err);
			return rc;
		}
		array->dimensions[array->dimension_count++] = length;
		array->size_bytes *= length;
	}
	return rc;
}

int bank_declaration_parse(struct bank_scope *scope, const char *text, unsigned default_bytes,
			   struct bank_array *array, struct error *err)
{
	char *type = NULL;
	bool is_pointer = false;
	size_t at = read_words(text, &type, &array->name, &is_pointer);
	bool is_sized = !has_no_size(text + at, is_pointer);
	int rc = 0;

	array->element_bytes = (type ? bank_type_bytes(type, scope->language) : 0) ?: default_bytes;
	if (!type || (is_sized && (is_pointer || text[at] != '[')))
		rc = error_set(err, EINVAL, "'%.60s' is no declaration like 'float tile[32][32]'",
			       text);
	else if (!array->element_bytes)
		rc = error_set(err, EINVAL, "unknown type '%.40s'; give its size with --bytes",
			       type);
	else if (is_sized)
		rc = read_dimensions(scope, text, at, array, err);
	free(type);
	return rc;
}

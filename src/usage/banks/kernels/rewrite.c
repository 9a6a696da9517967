#include "usage/banks/kernels/rewrite.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "usage/banks/kernels/source.h"
#include "usage/banks/scope.h"

#define SPACES " \t\r\n\f\v"

/* The inside of a pair of brackets, without the space around it. */
struct span {
	size_t start;
	size_t end;
};

struct rewriter {
	const char *text; /* masked */
	const struct bank_array *array;
	const struct bank_layout *layout;
	struct bank_edits *edits;
};

static bool is_word_character(char character)
{
	return isalnum((unsigned char)character) || character == '_';
}

/* The last character before `at` that is not space, or NUL. */
static const char *look_back(const char *text, const char *at)
{
	while (at > text && isspace((unsigned char)at[-1]))
		at--;
	return at > text ? at - 1 : "";
}

/* The next place where the array is named, and not a member that shares its name. */
static const char *find_name(const struct rewriter *rewriter, const char *at)
{
	const char *name = rewriter->array->name;
	const char *text = rewriter->text;

	for (; (at = strstr(at, name)); at++) {
		const char *before = look_back(text, at);
		bool is_member =
			*before == '.' || (*before == '>' && before > text && before[-1] == '-');

		if (!is_member && (at == text || !is_word_character(at[-1])) &&
		    !is_word_character(at[strlen(name)]))
			return at;
	}
	return NULL;
}

/* Returns whether a subscript for each dimension follows the name. */
static bool read_subscripts(const struct rewriter *rewriter, const char *name, struct span *spans)
{
	const char *at = name + strlen(rewriter->array->name);

	for (unsigned i = 0; i < rewriter->array->dimension_count; i++) {
		int depth = 0;

		at += strspn(at, SPACES);
		if (*at != '[')
			return false;
		spans[i].start = at + 1 + strspn(at + 1, SPACES) - rewriter->text;
		do
			depth += (*at == '[') - (*at == ']');
		while (*at++ && depth);
		spans[i].end = depth ? 0 : look_back(rewriter->text, at - 1) + 1 - rewriter->text;
		if (spans[i].end <= spans[i].start)
			return false;
	}
	return true;
}

static const char *end_of_block(const char *at)
{
	for (int depth = 0; *at && depth >= 0; at++)
		depth += (*at == '{') - (*at == '}');
	return at;
}

static bool is_in_macro(const char *text, const char *at)
{
	for (;;) {
		while (at > text && at[-1] != '\n')
			at--;
		if (at[strspn(at, " \t")] == '#')
			return true;
		if (*look_back(text, at) != '\\')
			return false;
		at = look_back(text, at);
	}
}

/* New text, on one line. */
static char *copy_span(const struct rewriter *rewriter, struct span span)
{
	char *copy = text_format("%.*s", (int)(span.end - span.start), rewriter->text + span.start);

	for (char *at = copy; (at = strpbrk(at, SPACES "\\")); at++)
		*at = ' ';
	return copy;
}

/* A name, a number, or a call like get_local_id(0). */
static bool binds_tightly(const char *index)
{
	while (is_word_character(*index))
		index++;
	return !*index || (*index == '(' && strpbrk(index + 1, "()") == index + strlen(index) - 1);
}

static char *enclose(char *index)
{
	char *enclosed = binds_tightly(index) ? text_copy(index) : text_format("(%s)", index);

	free(index);
	return enclosed;
}

/* Puts `term`, which it takes over, after what the span holds. */
static void extend(const struct rewriter *rewriter, struct span span, char *term)
{
	char *index = copy_span(rewriter, span);
	bool encloses = text_starts_with(term, " +") ? strpbrk(index, "<>&|^?=,") != NULL :
						       !binds_tightly(index);

	if (encloses)
		bank_edits_add(rewriter->edits, span.start, span.start, text_copy("("));
	bank_edits_add(rewriter->edits, span.end, span.end,
		       text_format("%s%s", encloses ? ")" : "", term));
	free(index);
	free(term);
}

static void enlarge(const struct rewriter *rewriter, struct span size)
{
	const struct bank_array *array = rewriter->array;
	const struct bank_layout *layout = rewriter->layout;
	uint32_t extra = bank_layout_pads_rows(layout, array) ?
				 layout->step :
				 bank_layout_extra_bytes(layout, array) / array->element_bytes;
	char *written = copy_span(rewriter, size);

	if (extra && strspn(written, "0123456789") == strlen(written)) {
		bank_edits_add(
			rewriter->edits, size.start, size.end,
			text_format("%u", array->dimensions[array->dimension_count - 1] + extra));
	} else if (extra && layout->kind == BANK_LAYOUT_PAD && array->dimension_count == 1) {
		char *last;

		written = enclose(written);
		last = text_format("(%s - 1)", written);
		extend(rewriter, size, bank_layout_term(layout, last, layout->period));
		free(last);
	} else if (extra) {
		extend(rewriter, size, text_format(" + %u", extra));
	}
	free(written);
}

static bool may_have_effects(const char *index)
{
	for (const char *equals = index; (equals = strchr(equals, '='));
	     equals += strspn(equals, "="))
		if (equals[1] != '=' && equals > index && !strchr("<>!", equals[-1]))
			return true;
	return strstr(index, "++") || strstr(index, "--") || strstr(index, "<<=") ||
	       strstr(index, ">>=") || strstr(index, "atom");
}

/* The first subscript, which is the row or the only one, is written a second time. */
static bool redirect(const struct rewriter *rewriter, const struct span *spans)
{
	const struct bank_array *array = rewriter->array;
	uint32_t row = array->dimension_count == 2 ? array->dimensions[1] : 1;
	char *index = enclose(copy_span(rewriter, spans[0]));
	bool can_repeat = !may_have_effects(index);

	/* No layout moves the first element, or the first row. */
	if (!text_equal(index, "0"))
		extend(rewriter, spans[array->dimension_count - 1],
		       bank_layout_term(rewriter->layout, index, rewriter->layout->period / row));
	free(index);
	return can_repeat;
}

static const char *rewrite_uses(const struct rewriter *rewriter, const char *declared,
				bool *escapes)
{
	const char *end = end_of_block(declared);
	struct span spans[BANK_LIMIT_DIMENSIONS] = { 0 };

	for (const char *at = rewriter->text; (at = find_name(rewriter, at)) && at < end; at++) {
		bool is_whole = at > declared && read_subscripts(rewriter, at, spans);

		if (at <= declared)
			*escapes |= at < declared && is_in_macro(rewriter->text, at);
		else
			*escapes |= !is_whole || *look_back(rewriter->text, at) == '&';
		if (is_whole && !bank_layout_pads_rows(rewriter->layout, rewriter->array) &&
		    !redirect(rewriter, spans))
			return "an index has side effects";
	}
	return NULL;
}

const char *bank_rewrite(const char *source, const struct bank_array *array,
			 const struct bank_layout *layout, struct bank_edits *edits, bool *escapes)
{
	char *masked = bank_source_mask(source);
	struct rewriter rewriter = { masked, array, layout, edits };
	const char *line = bank_source_line(masked, array->line);
	const char *declared = line ? find_name(&rewriter, line) : NULL;
	struct span spans[BANK_LIMIT_DIMENSIONS] = { 0 };
	const char *refusal;

	*escapes = false;
	if (!declared || !array->dimension_count || declared > line + strcspn(line, "\r\n") ||
	    !read_subscripts(&rewriter, declared, spans)) {
		refusal = "the array's declaration is not written out in the kernel's own source";
	} else if (array->dimension_count > 1 && !bank_layout_pads_rows(layout, array) &&
		   !bank_layout_swizzles_rows(layout, array)) {
		refusal = "the array would have to become flat";
	} else {
		enlarge(&rewriter, spans[array->dimension_count - 1]);
		refusal = rewrite_uses(&rewriter, declared, escapes);
	}
	free(masked);
	return refusal;
}

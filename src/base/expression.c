/* The parser: precedence climbing over one table of operators. */
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/expression_tree.h"
#include "base/memory.h"
#include "base/text.h"

enum { INTEGER = 1 << EXPRESSION_INTEGER, REAL = 1 << EXPRESSION_REAL, BOTH = INTEGER | REAL };
enum { NONE = -1, POWER_PRECEDENCE = 11, QUOTED_BYTES = 80, POINTED_BYTES = 16 };

/* A spelling comes before any that is its prefix. */
static const struct infix {
	const char *spelling;
	int precedence;
	enum expression_operation operation;
	unsigned dialects;
} infixes[] = {
	{ "||", 1, EXPRESSION_OP_OR_ELSE, BOTH },
	{ "&&", 2, EXPRESSION_OP_AND_THEN, BOTH },
	{ "|", 3, EXPRESSION_OP_OR, INTEGER },
	{ "^", 4, EXPRESSION_OP_XOR, INTEGER },
	{ "&", 5, EXPRESSION_OP_AND, INTEGER },
	{ "==", 6, EXPRESSION_OP_EQUAL, BOTH },
	{ "!=", 6, EXPRESSION_OP_UNEQUAL, BOTH },
	{ "<<", 8, EXPRESSION_OP_SHIFT_LEFT, INTEGER },
	{ ">>", 8, EXPRESSION_OP_SHIFT_RIGHT, INTEGER },
	{ "<=", 7, EXPRESSION_OP_AT_MOST, BOTH },
	{ ">=", 7, EXPRESSION_OP_AT_LEAST, BOTH },
	{ "<", 7, EXPRESSION_OP_LESS, BOTH },
	{ ">", 7, EXPRESSION_OP_GREATER, BOTH },
	{ "+", 9, EXPRESSION_OP_ADD, BOTH },
	{ "-", 9, EXPRESSION_OP_SUBTRACT, BOTH },
	{ "*", 10, EXPRESSION_OP_MULTIPLY, BOTH },
	{ "/", 10, EXPRESSION_OP_DIVIDE, BOTH },
	{ "%", 10, EXPRESSION_OP_REMAINDER, BOTH },
	{ "^", POWER_PRECEDENCE, EXPRESSION_OP_POWER, REAL },
};

/* `first` applies to the first argument, or joins it with the second; `rest` joins the others. */
static const struct function {
	const char *name;
	int arguments; /* 0 for any number */
	enum expression_operation first, rest;
	unsigned dialects;
} functions[] = {
	{ "min", 0, EXPRESSION_OP_MIN, EXPRESSION_OP_MIN, BOTH },
	{ "max", 0, EXPRESSION_OP_MAX, EXPRESSION_OP_MAX, BOTH },
	{ "sum", 0, EXPRESSION_OP_ADD, EXPRESSION_OP_ADD, REAL },
	{ "avg", 0, EXPRESSION_OP_ADD, EXPRESSION_OP_ADD, REAL },
	{ "clamp", 3, EXPRESSION_OP_MAX, EXPRESSION_OP_MIN, INTEGER },
	{ "mul24", 2, EXPRESSION_OP_MULTIPLY, 0, INTEGER },
	{ "mad24", 3, EXPRESSION_OP_MULTIPLY, EXPRESSION_OP_ADD, INTEGER },
	{ "pow", 2, EXPRESSION_OP_POWER, 0, REAL },
	{ "abs", 1, EXPRESSION_OP_ABS, 0, BOTH },
	{ "popcount", 1, EXPRESSION_OP_POPCOUNT, 0, INTEGER },
	{ "bit_reverse", 1, EXPRESSION_OP_BIT_REVERSE, 0, INTEGER },
	{ "sqrt", 1, EXPRESSION_OP_SQRT, 0, REAL },
	{ "exp", 1, EXPRESSION_OP_EXP, 0, REAL },
	{ "log", 1, EXPRESSION_OP_LOG, 0, REAL },
	{ "floor", 1, EXPRESSION_OP_FLOOR, 0, REAL },
	{ "ceil", 1, EXPRESSION_OP_CEIL, 0, REAL },
};

static const struct cast {
	const char *type;
	unsigned bits;
	bool is_signed;
} casts[] = {
	{ "char", 8, true },	{ "uchar", 8, false },	       { "unsigned char", 8, false },
	{ "short", 16, true },	{ "ushort", 16, false },       { "unsigned short", 16, false },
	{ "int", 32, true },	{ "uint", 32, false },	       { "unsigned", 32, false },
	{ "long", 64, true },	{ "unsigned int", 32, false }, { "unsigned long", 64, false },
	{ "ulong", 64, false }, { "size_t", 64, false },       { "uint32_t", 32, false },
};

struct parser {
	struct expression *tree;
	enum expression_dialect dialect;
	const char *text; /* ends where the span does */
	size_t at;
	int depth;
	int rc;
	struct error *err;
};

void expression_locate_offset(const char *text, size_t offset, struct error *err)
{
	const char *rest = text + offset;
	const char *cut = strlen(text) > QUOTED_BYTES ? "..." : "";

	if (!*rest)
		error_prefix(err, "at the end of '%.*s%s'", QUOTED_BYTES, text, cut);
	else if (!offset)
		error_prefix(err, "column 1 of '%.*s%s'", QUOTED_BYTES, text, cut);
	else
		error_prefix(err, "column %zu of '%.*s%s', at '%.*s'", offset + 1, QUOTED_BYTES,
			     text, cut, POINTED_BYTES, rest);
}

/* Only the first failure is kept, so callers need not stop at once. */
static int fail(struct parser *parser, size_t offset, int code, const char *format, ...)
	__attribute__((format(printf, 4, 5)));
static int fail(struct parser *parser, size_t offset, int code, const char *format, ...)
{
	va_list args;
	char *message;

	if (parser->rc < 0)
		return NONE;
	va_start(args, format);
	message = text_vformat(format, args);
	va_end(args);
	parser->rc = error_set(parser->err, code, "%s", message);
	expression_locate_offset(parser->tree->text, offset, parser->err);
	free(message);
	return NONE;
}

static const char *peek(struct parser *parser)
{
	while (isspace((unsigned char)parser->text[parser->at]))
		parser->at++;
	return parser->text + parser->at;
}

static bool accept(struct parser *parser, char symbol)
{
	if (parser->rc < 0 || *peek(parser) != symbol)
		return false;
	parser->at++;
	return true;
}

static void expect(struct parser *parser, char symbol)
{
	if (!accept(parser, symbol))
		fail(parser, parser->at, EINVAL, "expected '%c'", symbol);
}

static struct expression_node *node_at(const struct parser *parser, int index)
{
	return &parser->tree->nodes[index];
}

static int add(struct parser *parser, struct expression_node node)
{
	if (parser->rc < 0)
		return NONE;
	for (size_t i = 0; i < 3 && node.operation != EXPRESSION_OP_NUMBER &&
			   node.operation != EXPRESSION_OP_NAME;
	     i++)
		if (node.operands[i] != NONE &&
		    node_at(parser, node.operands[i])->height >= node.height)
			node.height = node_at(parser, node.operands[i])->height + 1;
	if (node.height > EXPRESSION_LIMIT_CHAIN)
		return fail(parser, node.offset, E2BIG, "more than %d operators in a row",
			    EXPRESSION_LIMIT_CHAIN);
	*ARRAY_APPEND(parser->tree->nodes, parser->tree->node_count) = node;
	return (int)parser->tree->node_count - 1;
}

static unsigned common_type(const struct parser *parser, int left, int right)
{
	unsigned a = node_at(parser, left)->unsigned_bits;
	unsigned b = right == NONE ? 0 : node_at(parser, right)->unsigned_bits;

	return a > b ? a : b;
}

static int apply(struct parser *parser, enum expression_operation operation, size_t offset,
		 int left, int right)
{
	struct expression_node node = { operation, offset, .operands = { left, right, NONE } };
	bool is_truth = operation == EXPRESSION_OP_NOT || operation == EXPRESSION_OP_OR_ELSE ||
			operation == EXPRESSION_OP_AND_THEN ||
			(operation >= EXPRESSION_OP_EQUAL && operation <= EXPRESSION_OP_AT_LEAST);
	bool is_shift =
		operation == EXPRESSION_OP_SHIFT_LEFT || operation == EXPRESSION_OP_SHIFT_RIGHT;

	if (parser->rc == 0 && !is_truth)
		node.unsigned_bits = common_type(parser, left, is_shift ? NONE : right);
	return add(parser, node);
}

static bool is_word_byte(char byte)
{
	return isalnum((unsigned char)byte) || byte == '_' || byte == '.';
}

static int parse_number(struct parser *parser)
{
	const char *start = peek(parser);
	struct expression_node node = { .operation = EXPRESSION_OP_NUMBER, .offset = parser->at };
	bool too_large = false;
	char *end;

	if (parser->dialect == EXPRESSION_REAL) {
		node.real = strtod(start, &end);
	} else {
		bool binary = strncasecmp(start, "0b", 2) == 0 && isdigit((unsigned char)start[2]);
		uint64_t value = strtoull(start + (binary ? 2 : 0), &end, binary ? 2 : 0);
		size_t suffix = strspn(end, "uUlL");
		size_t longs = 0;

		for (size_t i = 0; i < suffix; i++)
			longs += tolower(end[i]) == 'l';
		if (longs < suffix)
			node.unsigned_bits = longs || value > UINT32_MAX ? 64 : 32;
		too_large = value > INT64_MAX;
		node.integer = (int64_t)value;
		end += suffix;
	}
	if (end == start || is_word_byte(*end))
		return fail(parser, node.offset, EINVAL, "this is not %s",
			    parser->dialect == EXPRESSION_REAL ? "a number" : "an integer");
	if (too_large)
		return fail(parser, node.offset, EINVAL, "the number is too large");
	parser->at += end - start;
	return add(parser, node);
}

/* Takes over `name`. */
static int add_name(struct parser *parser, char *name, size_t offset)
{
	struct expression *tree = parser->tree;
	size_t index = 0;

	while (index < tree->name_count && strcmp(tree->names[index].text, name) != 0)
		index++;
	if (index < tree->name_count)
		free(name);
	else
		*ARRAY_APPEND(tree->names, tree->name_count) =
			(struct expression_name){ name, offset };
	return add(parser, (struct expression_node){ EXPRESSION_OP_NAME, offset,
						     .integer = (int64_t)index });
}

static int parse_choice(struct parser *parser);

static int parse_arguments(struct parser *parser, const struct function *function, size_t offset)
{
	int result = parse_choice(parser);
	int count = 1;

	for (; accept(parser, ','); count++) {
		int next = parse_choice(parser);

		result = apply(parser, count == 1 ? function->first : function->rest, offset,
			       result, next);
	}
	expect(parser, ')');
	if (function->arguments && count != function->arguments)
		return fail(parser, offset, EINVAL, "%s takes %d argument%s, not %d",
			    function->name, function->arguments,
			    function->arguments == 1 ? "" : "s", count);
	if (function->arguments == 1)
		return apply(parser, function->first, offset, result, NONE);
	if (text_equal(function->name, "avg"))
		return apply(parser, EXPRESSION_OP_DIVIDE, offset, result,
			     add(parser,
				 (struct expression_node){ EXPRESSION_OP_NUMBER, .real = count }));
	return result;
}

static int parse_word(struct parser *parser)
{
	const char *word = peek(parser);
	size_t offset = parser->at;
	int length = 0;
	int digits;

	while (is_word_byte(word[length]))
		length++;
	parser->at += length;
	if (!accept(parser, '('))
		return add_name(parser, text_format("%.*s", length, word), offset);
	for (size_t i = 0; i < ARRAY_LENGTH(functions); i++)
		if (functions[i].dialects & 1U << parser->dialect &&
		    strncasecmp(word, functions[i].name, length) == 0 && !functions[i].name[length])
			return parse_arguments(parser, &functions[i], offset);

	const char *argument = peek(parser);

	digits = (int)strspn(argument, "0123456789");
	parser->at += digits;
	if (parser->dialect == EXPRESSION_REAL || !accept(parser, ')'))
		return fail(parser, offset, EINVAL, "unknown function '%.*s'", length, word);
	return add_name(parser, text_format("%.*s(%.*s)", length, word, digits, argument), offset);
}

/* After an opening bracket. Consumes nothing unless it is a cast. */
static const struct cast *accept_cast(struct parser *parser)
{
	const char *word = peek(parser);
	size_t start = parser->at;

	for (size_t i = 0; parser->dialect == EXPRESSION_INTEGER && i < ARRAY_LENGTH(casts); i++) {
		if (!text_starts_with(word, casts[i].type))
			continue;
		parser->at += strlen(casts[i].type);
		if (accept(parser, ')'))
			return &casts[i];
		parser->at = start;
	}
	return NULL;
}

static int parse_infix(struct parser *parser, int least_precedence);

static int parse_operand(struct parser *parser)
{
	unsigned char first = *peek(parser);
	size_t offset = parser->at;
	const struct cast *cast;
	int inner;

	if (accept(parser, '+'))
		return parse_infix(parser, POWER_PRECEDENCE);
	if (accept(parser, '-') || accept(parser, '!') ||
	    (parser->dialect == EXPRESSION_INTEGER && accept(parser, '~'))) {
		enum expression_operation sign =
			first == '-' ? EXPRESSION_OP_NEGATE : EXPRESSION_OP_NOT;

		inner = parse_infix(parser, POWER_PRECEDENCE);
		return apply(parser, first == '~' ? EXPRESSION_OP_COMPLEMENT : sign, offset, inner,
			     NONE);
	}
	if (isdigit(first) || first == '.')
		return parse_number(parser);
	if (isalpha(first) || first == '_')
		return parse_word(parser);
	if (!accept(parser, '('))
		return fail(parser, offset, EINVAL, "expected a number, a name or '('");
	cast = accept_cast(parser);
	if (!cast) {
		inner = parse_choice(parser);
		expect(parser, ')');
		return inner;
	}
	inner = parse_infix(parser, POWER_PRECEDENCE);
	return add(parser,
		   (struct expression_node){
			   EXPRESSION_OP_CAST, offset, .operands = { inner, NONE, NONE },
			   .unsigned_bits = cast->is_signed || cast->bits < 32 ? 0 : cast->bits,
			   .cast_bits = cast->bits, .cast_is_signed = cast->is_signed });
}

static const struct infix *peek_infix(struct parser *parser)
{
	const char *rest = peek(parser);

	for (size_t i = 0; i < ARRAY_LENGTH(infixes); i++)
		if (infixes[i].dialects & 1U << parser->dialect &&
		    text_starts_with(rest, infixes[i].spelling))
			return &infixes[i];
	return NULL;
}

static bool descend(struct parser *parser)
{
	if (parser->depth++ > EXPRESSION_LIMIT_NESTING)
		fail(parser, parser->at, E2BIG, "nested more than %d deep",
		     EXPRESSION_LIMIT_NESTING);
	return parser->rc == 0;
}

static int parse_infix(struct parser *parser, int least_precedence)
{
	int left = descend(parser) ? parse_operand(parser) : NONE;
	const struct infix *infix;

	parser->depth--;
	while (parser->rc == 0 && (infix = peek_infix(parser)) &&
	       infix->precedence >= least_precedence) {
		bool rightwards = infix->operation == EXPRESSION_OP_POWER;
		size_t offset = parser->at;
		int right;

		parser->at += strlen(infix->spelling);
		parser->depth += rightwards;
		right = parse_infix(parser, infix->precedence + !rightwards);
		parser->depth -= rightwards;
		left = apply(parser, infix->operation, offset, left, right);
	}
	return left;
}

static int parse_choice(struct parser *parser)
{
	struct expression_node node = { .operation = EXPRESSION_OP_CHOOSE };

	node.operands[0] = parse_infix(parser, 0);
	node.offset = parser->at;
	if (!accept(parser, '?'))
		return node.operands[0];
	parser->depth++;
	node.operands[1] = parse_choice(parser);
	expect(parser, ':');
	node.operands[2] = parse_choice(parser);
	parser->depth--;
	if (parser->rc == 0)
		node.unsigned_bits = common_type(parser, node.operands[1], node.operands[2]);
	return add(parser, node);
}

int expression_parse_span(const char *text, size_t start, size_t end,
			  enum expression_dialect dialect, struct expression **expression,
			  struct error *err)
{
	struct parser parser = { .dialect = dialect, .at = start, .err = err };
	char *span;

	if (strlen(text) > EXPRESSION_LIMIT_BYTES)
		return error_set(err, E2BIG, "the expression '%.*s...' is longer than %d bytes",
				 POINTED_BYTES, text, EXPRESSION_LIMIT_BYTES);
	parser.text = span = memory_require(strndup(text, end));
	parser.tree = memory_alloc(1, sizeof(*parser.tree));
	parser.tree->text = text_copy(text);
	peek(&parser);
	parser.tree->start = parser.at;
	parser.tree->root = parse_choice(&parser);
	if (*peek(&parser))
		fail(&parser, parser.at, EINVAL, "expected an operator");
	free(span);
	if (parser.rc < 0)
		expression_free(parser.tree);
	else
		*expression = parser.tree;
	return parser.rc;
}

int expression_parse(const char *text, enum expression_dialect dialect,
		     struct expression **expression, struct error *err)
{
	return expression_parse_span(text, 0, strlen(text), dialect, expression, err);
}

void expression_free(struct expression *expression)
{
	if (!expression)
		return;
	for (size_t i = 0; i < expression->name_count; i++)
		free(expression->names[i].text);
	free(expression->names);
	free(expression->nodes);
	free(expression->text);
	free(expression);
}

size_t expression_name_count(const struct expression *expression)
{
	return expression->name_count;
}

const char *expression_name(const struct expression *expression, size_t index)
{
	return expression->names[index].text;
}

void expression_locate_name(const struct expression *expression, size_t index, struct error *err)
{
	expression_locate_offset(expression->text, expression->names[index].offset, err);
}

void expression_locate(const struct expression *expression, struct error *err)
{
	expression_locate_offset(expression->text, expression->start, err);
}

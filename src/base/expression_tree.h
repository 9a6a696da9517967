/* A parsed expression, shared by its parser and its evaluators. */
#pragma once

#include <stdbool.h>

#include "base/expression.h"

enum expression_operation {
	EXPRESSION_OP_NUMBER,
	EXPRESSION_OP_NAME,
	EXPRESSION_OP_NEGATE,
	EXPRESSION_OP_NOT,
	EXPRESSION_OP_COMPLEMENT,
	EXPRESSION_OP_CAST,
	EXPRESSION_OP_CHOOSE,
	EXPRESSION_OP_OR_ELSE,
	EXPRESSION_OP_AND_THEN,
	EXPRESSION_OP_OR,
	EXPRESSION_OP_XOR,
	EXPRESSION_OP_AND,
	EXPRESSION_OP_EQUAL,
	EXPRESSION_OP_UNEQUAL,
	EXPRESSION_OP_LESS,
	EXPRESSION_OP_AT_MOST,
	EXPRESSION_OP_GREATER,
	EXPRESSION_OP_AT_LEAST,
	EXPRESSION_OP_SHIFT_LEFT,
	EXPRESSION_OP_SHIFT_RIGHT,
	EXPRESSION_OP_ADD,
	EXPRESSION_OP_SUBTRACT,
	EXPRESSION_OP_MULTIPLY,
	EXPRESSION_OP_DIVIDE,
	EXPRESSION_OP_REMAINDER,
	EXPRESSION_OP_POWER,
	EXPRESSION_OP_MIN,
	EXPRESSION_OP_MAX,
	EXPRESSION_OP_ABS,
	EXPRESSION_OP_POPCOUNT,
	EXPRESSION_OP_BIT_REVERSE,
	EXPRESSION_OP_SQRT,
	EXPRESSION_OP_EXP,
	EXPRESSION_OP_LOG,
	EXPRESSION_OP_FLOOR,
	EXPRESSION_OP_CEIL,
};

struct expression_node {
	enum expression_operation operation;
	size_t offset; /* in the text */
	int operands[3];
	int height;	 /* of the tree below, and so of the evaluators' recursion */
	int64_t integer; /* a literal's value, or a name's index */
	double real;
	unsigned unsigned_bits; /* 32 or 64 if C would give it an unsigned type, else 0 */
	unsigned cast_bits;
	bool cast_is_signed;
};

struct expression_name {
	char *text;
	size_t offset;
};

struct expression {
	char *text;
	size_t start;
	struct expression_node *nodes;
	size_t node_count;
	int root;
	struct expression_name *names;
	size_t name_count;
};

void expression_locate_offset(const char *text, size_t offset, struct error *err);

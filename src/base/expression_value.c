/* The two evaluators. Like C, they leave alone what && || and ?: don't need. */
#include <errno.h>
#include <math.h>

#include "base/expression_tree.h"

/* Wide enough for any signed or unsigned operand, so that overflow is a range check. */
typedef __int128 wide;

struct evaluation {
	const struct expression *tree;
	const int64_t *values;
	const char *fault;
	size_t fault_offset;
};

static wide fault(struct evaluation *run, const struct expression_node *node, const char *what)
{
	if (!run->fault) {
		run->fault = what;
		run->fault_offset = node->offset;
	}
	return 0;
}

static wide wrap(wide value, unsigned bits, bool is_signed)
{
	wide modulus = (wide)1 << bits;

	if (!bits)
		return value;
	value &= modulus - 1;
	return is_signed && value >= modulus / 2 ? value - modulus : value;
}

static wide multiply(wide a, wide b)
{
	return (wide)((unsigned __int128)a * (unsigned __int128)b);
}

static uint32_t reverse_bits(uint32_t bits)
{
	uint32_t reversed = 0;

	for (int i = 0; i < 32; i++, bits >>= 1)
		reversed = reversed << 1 | (bits & 1);
	return reversed;
}

/* Whether a comparison holds, given the sign of a - b; -1 if the operation is no comparison. */
static int compare(enum expression_operation operation, int sign)
{
	switch (operation) {
	case EXPRESSION_OP_EQUAL:
		return sign == 0;
	case EXPRESSION_OP_UNEQUAL:
		return sign != 0;
	case EXPRESSION_OP_LESS:
		return sign < 0;
	case EXPRESSION_OP_AT_MOST:
		return sign <= 0;
	case EXPRESSION_OP_GREATER:
		return sign > 0;
	case EXPRESSION_OP_AT_LEAST:
		return sign >= 0;
	default:
		return -1;
	}
}

static wide combine(struct evaluation *run, const struct expression_node *node, wide a, wide b)
{
	int truth = compare(node->operation, (a > b) - (a < b));

	if (truth >= 0)
		return truth;
	switch (node->operation) {
	case EXPRESSION_OP_OR:
		return a | b;
	case EXPRESSION_OP_XOR:
		return a ^ b;
	case EXPRESSION_OP_AND:
		return a & b;
	case EXPRESSION_OP_ADD:
		return a + b;
	case EXPRESSION_OP_SUBTRACT:
		return a - b;
	case EXPRESSION_OP_MULTIPLY:
		return multiply(a, b);
	case EXPRESSION_OP_DIVIDE:
		return b ? a / b : fault(run, node, "division by zero");
	case EXPRESSION_OP_REMAINDER:
		return b ? a % b : fault(run, node, "division by zero");
	case EXPRESSION_OP_MIN:
		return a < b ? a : b;
	default:
		return a > b ? a : b;
	}
}

static wide integer_of(struct evaluation *run, int index);

static wide integer_unchecked(struct evaluation *run, const struct expression_node *node)
{
	const struct expression_node *nodes = run->tree->nodes;
	const int *operands = node->operands;
	unsigned bits;
	wide a, b;

	if (node->operation == EXPRESSION_OP_NUMBER)
		return node->integer;
	if (node->operation == EXPRESSION_OP_NAME)
		return run->values[node->integer];
	a = integer_of(run, operands[0]);
	switch (node->operation) {
	case EXPRESSION_OP_NEGATE:
		return -a;
	case EXPRESSION_OP_NOT:
		return !a;
	case EXPRESSION_OP_COMPLEMENT:
		return ~a;
	case EXPRESSION_OP_ABS:
		return a < 0 ? -a : a;
	case EXPRESSION_OP_POPCOUNT:
		return __builtin_popcountll(a < 0 && a >= INT32_MIN ? (uint32_t)a : (uint64_t)a);
	case EXPRESSION_OP_BIT_REVERSE:
		return reverse_bits((uint32_t)a);
	case EXPRESSION_OP_CAST:
		return wrap(a, node->cast_bits, node->cast_is_signed);
	case EXPRESSION_OP_CHOOSE:
		return integer_of(run, operands[a ? 1 : 2]);
	case EXPRESSION_OP_OR_ELSE:
		return a || integer_of(run, operands[1]);
	case EXPRESSION_OP_AND_THEN:
		return a && integer_of(run, operands[1]);
	case EXPRESSION_OP_SHIFT_LEFT:
	case EXPRESSION_OP_SHIFT_RIGHT:
		b = integer_of(run, operands[1]);
		if (b < 0 || b >= (node->unsigned_bits == 32 ? 32 : 64))
			return fault(run, node, "the shift is negative or wider than the value");
		return node->operation == EXPRESSION_OP_SHIFT_LEFT ? multiply(a, (wide)1 << b) :
								     a >> b;
	default:
		b = integer_of(run, operands[1]);
		bits = nodes[operands[0]].unsigned_bits;
		if (bits < nodes[operands[1]].unsigned_bits)
			bits = nodes[operands[1]].unsigned_bits;
		return combine(run, node, wrap(a, bits, false), wrap(b, bits, false));
	}
}

static wide integer_of(struct evaluation *run, int index)
{
	const struct expression_node *node = &run->tree->nodes[index];
	wide value = wrap(integer_unchecked(run, node), node->unsigned_bits, false);

	if (!node->unsigned_bits && (value < INT64_MIN || value > INT64_MAX))
		return fault(run, node, "the result overflows 64 bits");
	return value;
}

int expression_integer(const struct expression *expression, const int64_t *values, int64_t *result,
		       struct error *err)
{
	struct evaluation run = { .tree = expression, .values = values };
	wide value = integer_of(&run, expression->root);

	if (value > INT64_MAX)
		fault(&run, &expression->nodes[expression->root], "the result overflows 63 bits");
	if (run.fault) {
		error_format(err, "%s", run.fault);
		expression_locate_offset(expression->text, run.fault_offset, err);
		return -EDOM;
	}
	*result = (int64_t)value;
	return 0;
}

static double combine_reals(enum expression_operation operation, double a, double b)
{
	int truth = compare(operation, (a > b) - (a < b));

	if (truth >= 0)
		return truth;
	switch (operation) {
	case EXPRESSION_OP_NEGATE:
		return -a;
	case EXPRESSION_OP_NOT:
		return a == 0;
	case EXPRESSION_OP_OR_ELSE:
	case EXPRESSION_OP_AND_THEN:
		return b != 0;
	case EXPRESSION_OP_ADD:
		return a + b;
	case EXPRESSION_OP_SUBTRACT:
		return a - b;
	case EXPRESSION_OP_MULTIPLY:
		return a * b;
	case EXPRESSION_OP_DIVIDE:
		return b == 0 ? NAN : a / b;
	case EXPRESSION_OP_REMAINDER:
		return fmod(a, b);
	case EXPRESSION_OP_POWER:
		return pow(a, b);
	case EXPRESSION_OP_MIN:
		return fmin(a, b);
	case EXPRESSION_OP_MAX:
		return fmax(a, b);
	case EXPRESSION_OP_ABS:
		return fabs(a);
	case EXPRESSION_OP_SQRT:
		return sqrt(a);
	case EXPRESSION_OP_EXP:
		return exp(a);
	case EXPRESSION_OP_LOG:
		return log(a);
	case EXPRESSION_OP_FLOOR:
		return floor(a);
	default:
		return ceil(a);
	}
}

static double finite_or_nan(double value)
{
	return isfinite(value) ? value : NAN;
}

static double real_of(const struct expression *tree, const double *values, int index)
{
	const struct expression_node *node = &tree->nodes[index];
	double a, b = 0;

	if (node->operation == EXPRESSION_OP_NUMBER)
		return finite_or_nan(node->real);
	if (node->operation == EXPRESSION_OP_NAME)
		return finite_or_nan(values[node->integer]);
	a = real_of(tree, values, node->operands[0]);
	if (isnan(a))
		return NAN;
	if (node->operation == EXPRESSION_OP_CHOOSE)
		return real_of(tree, values, node->operands[a != 0 ? 1 : 2]);
	if (node->operation == (a != 0 ? EXPRESSION_OP_OR_ELSE : EXPRESSION_OP_AND_THEN))
		return a != 0;
	if (node->operands[1] >= 0)
		b = real_of(tree, values, node->operands[1]);
	return isnan(b) ? NAN : finite_or_nan(combine_reals(node->operation, a, b));
}

double expression_real(const struct expression *expression, const double *values)
{
	return real_of(expression, values, expression->root);
}

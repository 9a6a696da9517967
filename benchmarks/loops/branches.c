/* Loops that branch on random data, too much of it for a predictor to learn. */
#include "loops.h"

#define COUNT (128 * KIB)

LOOP void sum_if_odd(const struct data *data)
{
	const uint32_t *a = data->a;
	uint64_t total = 0;

	for (size_t i = 0; i < data->count; i++) {
		if (a[i] & 1) {
			STAY_A_BRANCH();
			total += a[i];
		}
	}
	integer_sink = total;
}
ENTRY(sum_if_odd, prepare_integers, COUNT, "branch-misses", "branch-free", "sum_masked");

LOOP void sum_masked(const struct data *data)
{
	const uint32_t *a = data->a;
	uint64_t total = 0;

	for (size_t i = 0; i < data->count; i++)
		total += a[i] & -(a[i] & 1);
	integer_sink = total;
}
ENTRY(sum_masked, prepare_integers, COUNT);

LOOP void filter(const struct data *data)
{
	const uint32_t *a = data->a;
	uint32_t *kept = data->c;

	for (size_t i = 0; i < data->count; i++)
		if (a[i] < UINT32_MAX / 4)
			*kept++ = a[i];
}
ENTRY(filter, prepare_integers, COUNT, "branch-misses", "branch-free", "filter_always_storing");

LOOP void filter_always_storing(const struct data *data)
{
	const uint32_t *a = data->a;
	uint32_t *kept = data->c;

	for (size_t i = 0; i < data->count; i++) {
		uint32_t value = a[i];

		*kept = value;
		kept += value < UINT32_MAX / 4;
	}
}
ENTRY(filter_always_storing, prepare_integers, COUNT);

LOOP void greater_of_two(const struct data *data)
{
	const uint32_t *a = data->a, *b = data->b;
	uint32_t *c = data->c;

	for (size_t i = 0; i < data->count; i++) {
		uint32_t value = a[i];

		if (value < b[i]) {
			STAY_A_BRANCH();
			value = b[i];
		}
		c[i] = value;
	}
}
ENTRY(greater_of_two, prepare_integers, COUNT, "branch-misses", "branch-free", "greater_selected");

LOOP void greater_selected(const struct data *data)
{
	const uint32_t *a = data->a, *b = data->b;
	uint32_t *c = data->c;

	for (size_t i = 0; i < data->count; i++)
		c[i] = a[i] < b[i] ? b[i] : a[i];
}
ENTRY(greater_selected, prepare_integers, COUNT);

/* An interpreter, whose dispatch is an indirect branch. */
LOOP void interpret(const struct data *data)
{
	const uint32_t *code = data->a;
	uint64_t x = 1, y = 2;

	for (size_t i = 0; i < data->count; i++) {
		switch (code[i] % 8) {
		case 0:
			x += y;
			break;
		case 1:
			y ^= x;
			break;
		case 2:
			x = x << 1 | 1;
			break;
		case 3:
			y += code[i];
			break;
		case 4:
			x -= 7;
			break;
		case 5:
			y >>= 1;
			break;
		case 6:
			x = ~x;
			break;
		default:
			y++;
		}
	}
	integer_sink = x + y;
}
ENTRY(interpret, prepare_integers, COUNT, "branch-misses");

/* Sums of products down the columns of a matrix; with -DINTERCHANGED, the same along its rows. */
#include <stdio.h>
#include <stdlib.h>

#define SIDE 512

static double matrix[SIDE][SIDE];
static double sums[SIDE];

#ifdef INTERCHANGED
static __attribute__((noinline)) void multiply(int side, double weight)
{
	for (int row = 0; row < side; row++)
		for (int column = 0; column < side; column++)
			sums[column] += matrix[row][column] * weight; /* along a row */
}
#else
static __attribute__((noinline)) void multiply(int side, double weight)
{
	for (int column = 0; column < side; column++)
		for (int row = 0; row < side; row++)
			sums[column] += matrix[row][column] * weight; /* down a column */
}
#endif

int main(int argc, char **argv)
{
	const char *private_remark = "this line is in no hot loop";
	long passes = argc > 1 ? atol(argv[1]) : 1;

	for (int i = 0; i < SIDE * SIDE; i++)
		matrix[i / SIDE][i % SIDE] = i;
	for (long pass = 0; pass < passes; pass++)
		multiply(SIDE, (double)pass);
	printf("%g\n", sums[SIDE / 2] + private_remark[argc]);
	return 0;
}

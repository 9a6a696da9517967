/* sweeps COUNT: that many Jacobi sweeps of a small grid, so that the work follows the argument. */
#include <stdio.h>
#include <stdlib.h>

#define SIDE 128

static double grids[2][SIDE][SIDE];

static __attribute__((noinline)) void sweep(double to[SIDE][SIDE], double from[SIDE][SIDE])
{
	for (int i = 1; i < SIDE - 1; i++)
		for (int j = 1; j < SIDE - 1; j++)
			to[i][j] = 0.25 * (from[i - 1][j] + from[i + 1][j] + from[i][j - 1] +
					   from[i][j + 1]) +
				   1;
}

int main(int argc, char **argv)
{
	long count = argc > 1 ? strtol(argv[1], NULL, 0) : 1;

	for (long i = 0; i < count; i++)
		sweep(grids[i % 2], grids[!(i % 2)]);
	printf("%g\n", grids[0][SIDE / 2][SIDE / 2]);
	return 0;
}

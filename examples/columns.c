/* Finds the mean of each column of a table, slowly. docs/tutorial.md makes it faster. */
#include <stdio.h>
#include <stdlib.h>

#define ROWS 3000
#define COLUMNS 3000
#define ROUNDS 100

__attribute__((noinline)) static void sum_columns(double (*restrict table)[COLUMNS],
						  double *restrict sums)
{
	for (int column = 0; column < COLUMNS; column++)
		for (int row = 0; row < ROWS; row++)
			sums[column] += table[row][column];
}

int main(void)
{
	double(*table)[COLUMNS] = malloc(ROWS * sizeof(*table));
	double sums[COLUMNS] = { 0 };

	if (!table) {
		perror("malloc");
		return 1;
	}
	for (int row = 0; row < ROWS; row++)
		for (int column = 0; column < COLUMNS; column++)
			table[row][column] = (row + column) % 10;
	for (int round = 0; round < ROUNDS; round++)
		sum_columns(table, sums);
	printf("the mean of the first column is %.3f\n", sums[0] / ROUNDS / ROWS);
	free(table);
	return 0;
}

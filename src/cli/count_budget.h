/* --count-budget, which `report`, `stat` and `banks` share. */
#pragma once

#include <argp.h>
#include <stdbool.h>

/* The input of count_budget_argp. Zeroed, it stands for the default. */
struct count_budget {
	bool given;
	double seconds;
};

extern const struct argp count_budget_argp;

double count_budget_seconds(const struct count_budget *budget);

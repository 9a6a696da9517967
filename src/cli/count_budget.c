#include "cli/count_budget.h"

#include <math.h>

#include "cli/option_value.h"
#include "usage/gpu/capture.h"

#define OPTION_COUNT_BUDGET 0x6400
#define LONGEST_SECONDS 86400

static error_t parse_budget(int key, char *arg, struct argp_state *state)
{
	struct count_budget *budget = state->input;

	if (key != OPTION_COUNT_BUDGET)
		return ARGP_ERR_UNKNOWN;
	budget->given = true;
	return option_value_duration("--count-budget", arg, &budget->seconds);
}

static const struct argp_option options[] = {
	{ "count-budget", OPTION_COUNT_BUDGET, "TIME", 0,
	  "How long a CUDA program may be held up for counting, beyond a twentieth of its run. The "
	  "default is 10s, and 0 only times its kernels",
	  0 },
	{ 0 },
};

const struct argp count_budget_argp = { .options = options, .parser = parse_budget };

double count_budget_seconds(const struct count_budget *budget)
{
	return budget->given ? fmin(budget->seconds, LONGEST_SECONDS) : GPU_DEFAULT_BUDGET_SECONDS;
}

#include "cli/claims_options.h"

#include <errno.h>

#include "cli/option_value.h"

enum { OPTION_TIMEOUT = 0x6000 };

static error_t parse_source(int key, char *arg, struct argp_state *state)
{
	struct claims_source *source = state->input;

	switch (key) {
	case OPTION_TIMEOUT:
		if (option_value_duration("--timeout", arg, &source->ask.patience_seconds) != 0)
			return EINVAL;
		return source->ask.patience_seconds > 0 ?
			       0 :
			       command_bad_usage("--timeout must be above 0");
	case ARGP_KEY_ARG:
		if (source->path)
			return command_bad_usage("give one dump; '%s' is a second", arg);
		source->path = arg;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

const struct argp claims_argp = {
	.options =
		(const struct argp_option[]){
			{ "timeout", OPTION_TIMEOUT, "TIME", 0,
			  "Give up on a driver that spends this long in one call (default 30s)",
			  0 },
			{ 0 },
		},
	.parser = parse_source,
};

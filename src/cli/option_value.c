/* Puts an option's name on the messages of base/units.h. */
#include "cli/option_value.h"

#include <inttypes.h>

#include "base/text.h"
#include "base/units.h"
#include "cli/command.h"

error_t option_value_count(const char *option, const char *text, uint64_t least, uint64_t most,
			   uint64_t *count)
{
	if (text_parse_u64(text, count) == 0 && *count >= least && *count <= most)
		return 0;
	return command_bad_usage("%s takes a number from %" PRIu64 " to %" PRIu64 ", not '%s'",
				 option, least, most, text);
}

error_t option_value_size(const char *option, const char *text, uint64_t *bytes)
{
	struct error err;

	if (unit_parse_size(text, bytes, &err) < 0)
		return command_bad_usage("%s: %s", option, err.message);
	return 0;
}

error_t option_value_duration(const char *option, const char *text, double *seconds)
{
	struct error err;

	if (unit_parse_duration(text, seconds, &err) < 0)
		return command_bad_usage("%s: %s", option, err.message);
	return 0;
}

error_t option_value_frequency(const char *option, const char *text, double *hertz)
{
	struct error err;

	if (unit_parse_frequency(text, hertz, &err) < 0)
		return command_bad_usage("%s: %s", option, err.message);
	return 0;
}

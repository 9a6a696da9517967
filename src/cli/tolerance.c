#include "cli/tolerance.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "cli/command.h"

error_t tolerance_parse(const char *text, double *tolerance)
{
	char *unit;
	double percent = strtod(text, &unit);
	bool is_bare = !unit[strspn(unit, " ")];

	*tolerance = percent / 100;
	if (unit == text || !(percent >= 0 && percent <= 1e6) ||
	    (!is_bare && !text_equal(unit + strspn(unit, " "), "%")))
		return command_bad_usage("'%s' is no tolerance; write one like 5%% or 0.1%%", text);
	if (is_bare && percent > 0 && percent < 1)
		return command_bad_usage("a tolerance of %g is ambiguous; write %g%% or %g%%",
					 percent, percent, percent * 100);
	return 0;
}

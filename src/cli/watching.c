#include "cli/watching.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/option_value.h"

error_t watching_parse_pids(const char *text, pid_t **pids, size_t *count)
{
	char *copy = text_copy(text);
	size_t count_before = *count;
	bool valid = true;

	for (char *rest = copy, *word; valid && (word = strsep(&rest, ", \t\r\n"));) {
		uint64_t pid;

		if (!*word)
			continue;
		valid = text_parse_u64(word, &pid) == 0 && pid > 0 && pid <= INT32_MAX;
		if (valid)
			*ARRAY_APPEND(*pids, *count) = (pid_t)pid;
	}
	free(copy);
	if (valid && *count > count_before)
		return 0;
	return command_bad_usage("-p takes process ids, as in 4711,4712, not '%s'", text);
}

error_t watching_parse_time(const char *option, const char *text, double *seconds)
{
	if (option_value_duration(option, text, seconds) != 0)
		return EINVAL;
	return *seconds < WATCHING_SHORTEST_SECONDS ?
		       command_bad_usage("%s must be 100ms or more", option) :
		       0;
}

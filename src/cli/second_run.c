#include "cli/second_run.h"

#include <errno.h>

#include "assay/repeat.h"
#include "cli/command.h"
#include "cli/option_value.h"
#include "cli/terminal.h"

error_t second_run_parse_repeats(const char *text, size_t *repeats)
{
	uint64_t count;

	if (option_value_count("--repeat", text, 1, REPEAT_MOST_RUNS, &count) != 0)
		return EINVAL;
	*repeats = count;
	return 0;
}

int second_run_announce(char *const *program, size_t repeats, bool is_counted, struct error *err)
{
	const char *obstacle = rerun_obstacle(program);

	if (obstacle)
		return error_set(err, EINVAL, "%s can't run the program twice, because %s",
				 repeats ? "--repeat" : "--native-time", obstacle);
	if (repeats > 1)
		terminal_say(
			"running %s %zu times%s, so its side effects repeat; only the first run "
			"shows its output",
			program[0], repeats,
			is_counted ? " for its time and once more for its counts" : "");
	else if (is_counted)
		terminal_say("running %s twice, so its side effects repeat: natively for its time, "
			     "then silently for its counts",
			     program[0]);
	return 0;
}

#include "cli/second_run.h"

#include <errno.h>

#include "assay/rerun.h"
#include "cli/terminal.h"

int second_run_announce(char *const *program, struct error *err)
{
	const char *obstacle = rerun_obstacle(program);

	if (obstacle)
		return error_set(err, EINVAL,
				 "--native-time can't run the program twice, because %s", obstacle);
	terminal_say("running %s twice, so its side effects repeat: natively for its time, then "
		     "silently for its counts",
		     program[0]);
	return 0;
}

/* Takes the translator's place where the processor is not x86-64. */
#include <errno.h>

#include "usage/translate/translate.h"

int translate_check(const char *path, struct error *err)
{
	return error_set(err, ENOTSUP, "cannot count '%s': the translator works only on x86-64",
			 path);
}

int translate_open(const struct translate_options *options, struct counts *counts,
		   struct translate_run **run, struct error *err)
{
	(void)options;
	(void)counts;
	*run = NULL;
	return error_set(err, ENOTSUP, "the translator works only on x86-64");
}

void translate_close(struct translate_run *run)
{
	(void)run;
}

struct run_observer translate_observer(struct translate_run *run)
{
	return (struct run_observer){ .context = run };
}

double translate_sample_hertz(const struct translate_run *run)
{
	(void)run;
	return 0;
}

bool translate_was_refused(const struct translate_run *run)
{
	(void)run;
	return false;
}

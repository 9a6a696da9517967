#include "cli/stat/options.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "cli/machine_options.h"
#include "cli/second_run.h"

#define SHORTEST_SECONDS 1e-3

enum { OPTION_ENGINE = 0x6200, OPTION_DURATION, OPTION_SKIP, OPTION_LIST_GROUPS, OPTION_REPEAT };

int stat_parse_engine(const char *text, enum engine *engine, struct error *err)
{
	*engine = strcasecmp(text, "pmu") == 0 ? ENGINE_PMU : ENGINE_TRANSLATE;
	if (*engine == ENGINE_TRANSLATE && strcasecmp(text, "translate") != 0)
		return error_set(err, EINVAL, "unknown engine '%s'; use pmu or translate", text);
	return 0;
}

int stat_parse_time(const char *text, double *seconds, struct error *err)
{
	int rc = unit_parse_duration(text, seconds, err);

	if (rc == 0 && *seconds < SHORTEST_SECONDS)
		return error_set(err, EINVAL, "the time '%s' is too short; the least is 1ms", text);
	return rc;
}

static int add_group(struct stat_options *options, const char *name, struct error *err)
{
	struct pmu_group group;
	int rc = pmu_group_find(name, &group, err);

	for (size_t i = 0; rc == 0 && i < options->group_count; i++)
		if (options->groups[i].name == group.name)
			return 0;
	if (rc == 0)
		options->groups[options->group_count++] = group;
	return rc;
}

static int add_groups(struct stat_options *options, const char *list, struct error *err)
{
	char *copy = text_copy(list);
	int rc = 0;

	for (char *rest = copy; rc == 0 && rest;)
		rc = add_group(options, text_trim(strsep(&rest, ",")), err);
	free(copy);
	return rc;
}

static int take_option(struct stat_options *options, int key, const char *arg, struct error *err)
{
	uint64_t pid;

	switch (key) {
	case 'g':
		return add_groups(options, arg, err);
	case 'e':
		if (options->event_list_count == STAT_LIST_LIMIT)
			return error_set(err, EINVAL,
					 "-e can be given %d times; join events by commas",
					 STAT_LIST_LIMIT);
		options->event_lists[options->event_list_count++] = arg;
		options->counters_option = "-e";
		return 0;
	case 'c':
	case 'C':
		if (options->cpus)
			return error_set(err, EINVAL, "give one list of CPUs, with -c or with -C");
		options->cpus = arg;
		options->pins = key == 'C';
		options->counters_option = options->pins ? options->counters_option : "-c";
		return 0;
	case 'p':
		if (text_parse_u64(arg, &pid) < 0 || pid == 0 || pid > INT_MAX || options->pid)
			return error_set(err, EINVAL, "-p takes one process id, not '%s'", arg);
		options->pid = (pid_t)pid;
		options->counters_option = "-p";
		return 0;
	case 'a':
		options->all_processes = true;
		options->counters_option = "-a";
		return 0;
	case OPTION_DURATION:
		options->counters_option = "--duration";
		return stat_parse_time(arg, &options->duration_seconds, err);
	case 't':
		return stat_parse_time(arg, &options->interval_seconds, err);
	case OPTION_ENGINE:
		return stat_parse_engine(arg, &options->engine, err);
	case OPTION_SKIP:
		options->skip_mask = arg;
		return 0;
	case 'm':
		options->markers = true;
		return 0;
	case 'H':
		options->shows_formulas = true;
		return 0;
	case OPTION_LIST_GROUPS:
		options->lists_groups = true;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static error_t parse_stat(int key, char *arg, struct argp_state *state)
{
	struct stat_options *options = state->input;
	struct error err;
	int rc;

	if (key == ARGP_KEY_INIT) {
		state->child_inputs[0] = &options->machine;
		state->child_inputs[1] = &options->translator;
		state->child_inputs[2] = &options->budget;
		return 0;
	}
	if (key == OPTION_REPEAT)
		return second_run_parse_repeats(arg, &options->repeats);
	rc = take_option(options, key, arg, &err);
	return rc < 0 ? command_bad_usage("%s", err.message) : rc;
}

static const struct argp_option options[] = {
	{ "group", 'g', "GROUP,...", 0,
	  "Count a group such as FLOPS_DP, MEM or BRANCH, with hardware counters where there are "
	  "any and otherwise with the translator",
	  0 },
	{ "event", 'e', "EVENT,...", 0, "Count events, written as for perf or LIKWID", 0 },
	{ "engine", OPTION_ENGINE, "ENGINE", 0, "Insist on pmu or translate", 0 },
	{ "markers", 'm', NULL, 0, "Count each marker region of the program apart", 0 },
	{ "cpus", 'C', "CPUS", 0,
	  "Pin the program's threads to 0-3, S0:0-3 or E:N:4, and count there", 0 },
	{ "skip", OPTION_SKIP, "MASK", 0,
	  "With -C: threads not to pin, as 0x1 for the first created", 0 },
	{ "only-on", 'c', "CPUS", 0, "Count only on these CPUs, and leave affinity alone", 0 },
	{ "pid", 'p', "PID", 0, "Count a running process until it ends", 0 },
	{ "all", 'a', NULL, 0, "Count every process", 0 },
	{ "duration", OPTION_DURATION, "TIME", 0,
	  "Stop counting after this long; with neither -p nor a program, count every process", 0 },
	{ "timeline", 't', "TIME", 0, "Also give the counts of each interval, as they come", 0 },
	{ "repeat", OPTION_REPEAT, "N", 0, SECOND_RUN_REPEAT_HELP, 0 },
	{ "list-groups", OPTION_LIST_GROUPS, NULL, 0,
	  "List the groups and the engine that gives each here", 0 },
	{ "formulas", 'H', NULL, 0, "Show the formulas of the groups named with -g", 0 },
	{ 0 },
};

const struct argp stat_argp = {
	.options = options,
	.parser = parse_stat,
	.children =
		(const struct argp_child[]){
			{ .argp = &machine_options_argp, .header = "Another machine:", .group = 2 },
			{ .argp = &stat_translate_argp, .header = "The translator:", .group = 1 },
			{ .argp = &count_budget_argp,
			  .header = "With -d gpu or -d all:",
			  .group = 3 },
			{ 0 },
		},
	.args_doc = "-- PROGRAM [ARGS...]\n-p PID\n--duration TIME",
	.doc = "Count a program's work. Without -g or -e the counts are exact, and need no "
	       "hardware "
	       "counters.\v"
	       "Examples:\n"
	       "  hwassay stat -- ./solver\n"
	       "  hwassay stat -d gpu -- python train.py\n"
	       "  hwassay stat -g MEM -C S0:0-7 -m -- ./stream\n"
	       "  hwassay stat -e cycles,amd_df/event=0x107,umask=0x38/ -- ./solver\n"
	       "  hwassay stat -g FLOPS_DP -p 4242 -t 1s -o timeline.html\n"
	       "  hwassay stat -g ENERGY --duration 10s\n"
	       "  hwassay stat -H -g MEM --cpu zen3",
};

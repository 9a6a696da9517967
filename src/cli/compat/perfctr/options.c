#include "cli/compat/perfctr/options.h"

#include <errno.h>
#include <fnmatch.h>
#include <getopt.h>
#include <limits.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

enum {
	OPTION_STATS = 0x100,
	OPTION_FORCE,
	OPTION_EXECPID,
	OPTION_PERFPID,
	OPTION_ENGINE,
	OPTION_SYSFS,
	OPTION_CPUID,
	OPTION_CPU,
};

const char perfctr_help[] =
	"Usage: likwid-perfctr -C CPUS -g GROUP [OPTION...] PROGRAM [ARGS...]\n"
	"Count a program's work, with hardware counters or without. This is hwassay.\n\n"
	"  -C CPUS            Pin the program's threads to these CPUs, and count it there\n"
	"  -c CPUS            Count on these CPUs, and leave affinity alone\n"
	"  -g, --group GROUP  A group, a group file, or EVENT:COUNTER,...; repeatable\n"
	"  -m, --marker       Count each marker region apart\n"
	"  -s, --skip MASK    Threads not to pin, as 0x1 for the first that is created\n"
	"  -S TIME            Count for this long, as 2s; needs no program\n"
	"  -t TIME            Print a line for each interval on standard error\n"
	"  --execpid          With -c, count only the program\n"
	"  --perfpid PID      Count only that process\n"
	"  -O                 Print CSV\n"
	"  -o, --output FILE  Write to .txt, .csv, .json or .xml; %h, %p, %j and %r expand\n"
	"  --force            Replace FILE even if it is no result of likwid-perfctr\n"
	"  --stats            Print the STAT tables for one CPU too\n"
	"  -a, -e, -E TEXT    List the groups, the events, or the events that hold TEXT\n"
	"  -H                 With -g, show the group's formulas\n"
	"  -i, -h, -v         Describe the CPU; this help; the version\n"
	"  -f, -M, -T, -V     Accepted and ignored: all groups count at once, through perf_event\n"
	"  --engine, --cpu, --cpuid, --sysfs   As for hwassay stat\n\n"
	"Examples:\n"
	"  hwassay as likwid-perfctr -C S0:0-3 -g FLOPS_DP ./solver\n"
	"  hwassay as likwid-perfctr -C 0 -g MEM -m likwid-bench -t stream -W N:1GB\n";

static const struct option long_options[] = {
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, 'v' },
	{ "verbose", required_argument, NULL, 'V' },
	{ "group", required_argument, NULL, 'g' },
	{ "skip", required_argument, NULL, 's' },
	{ "info", no_argument, NULL, 'i' },
	/* Scripts give -f by habit, for the counters, so it must not cost them a file. */
	{ "force", no_argument, NULL, OPTION_FORCE },
	{ "marker", no_argument, NULL, 'm' },
	{ "output", required_argument, NULL, 'o' },
	{ "stats", no_argument, NULL, OPTION_STATS },
	{ "execpid", no_argument, NULL, OPTION_EXECPID },
	{ "perfpid", required_argument, NULL, OPTION_PERFPID },
	{ "engine", required_argument, NULL, OPTION_ENGINE },
	{ "sysfs", required_argument, NULL, OPTION_SYSFS },
	{ "cpuid", required_argument, NULL, OPTION_CPUID },
	{ "cpu", required_argument, NULL, OPTION_CPU },
	{ 0 },
};

static int take_output(struct perfctr_options *options, const char *pattern, struct error *err)
{
	static const char *const suffixes[] = {
		[PERFCTR_CSV] = ".csv", [PERFCTR_JSON] = ".json", [PERFCTR_XML] = ".xml"
	};
	const char *dot = strrchr(pattern, '.');

	if (options->output_pattern)
		return error_set(err, EINVAL, "-o can be given once");
	for (size_t i = PERFCTR_CSV; dot && i < ARRAY_LENGTH(suffixes); i++)
		if (strcasecmp(dot, suffixes[i]) == 0)
			options->format = i;
	options->output_pattern = pattern;
	return 0;
}

/* LIKWID's formats have no room for a mark, so they are known by their first and last lines. */
static bool is_perfctr_output(const char *content, size_t size_bytes)
{
	static const char *const shapes[] = {
		"-----*-\nCPU name:\t*\nCPU type:\t*\nCPU clock:\t*[-+]\n",
		"-----*-\nCPU name:\t*\nCPU type:\t*\nCPU clock:\t*+\n\n",
		"STRUCT,Info,3*\nCPU name:,*\n",
		"{\n    \"Info\": {\n        \"CPU name:\": *\n}\n",
		"<perfctr>\n*</perfctr>\n",
		"# HWThreads[:,]*\n",
	};

	for (size_t i = 0; i < ARRAY_LENGTH(shapes); i++)
		if (strlen(content) == size_bytes && fnmatch(shapes[i], content, 0) == 0)
			return true;
	return false;
}

static int claim_output(struct perfctr_options *options, struct error *err)
{
	const struct destination_rules rules = {
		.is_ours = is_perfctr_output,
		.force = options->force,
		.is_rank_specific = output_names_rank(options->output_pattern),
		/* A timeline is opened before the program starts. */
		.spares_readers = options->program && !options->interval_seconds,
	};
	char *path;
	int rc = output_expand_path(options->output_pattern, &path, err);

	if (rc == 0)
		rc = destination_claim(path, &rules, &options->output, err);
	free(path);
	return rc;
}

static int take_option(struct perfctr_options *options, int key, char *arg, struct error *err)
{
	uint64_t pid;

	switch (key) {
	case 'c':
	case 'C':
		options->cpus = arg;
		options->pins = key == 'C';
		break;
	case 'g':
		if (options->set_count == STAT_LIST_LIMIT)
			return error_set(err, EINVAL, "-g can be given %d times", STAT_LIST_LIMIT);
		options->sets[options->set_count++] = arg;
		break;
	case 'm':
		options->markers = true;
		break;
	case 's':
		options->skip_mask = arg;
		break;
	case 'S':
		return stat_parse_time(arg, &options->duration_seconds, err);
	case 't':
		return stat_parse_time(arg, &options->interval_seconds, err);
	case 'O':
		options->format = options->format ?: PERFCTR_CSV;
		break;
	case 'o':
		return take_output(options, arg, err);
	case OPTION_STATS:
		options->always_stats = true;
		break;
	case OPTION_FORCE:
		options->force = true;
		break;
	case OPTION_EXECPID:
		options->only_program = true;
		break;
	case OPTION_PERFPID:
		if (text_parse_u64(arg, &pid) < 0 || pid == 0 || pid > INT_MAX)
			return error_set(err, EINVAL, "--perfpid takes a process id, not '%s'",
					 arg);
		options->pid = (pid_t)pid;
		break;
	case OPTION_ENGINE:
		return stat_parse_engine(arg, &options->engine, err);
	case OPTION_SYSFS:
		options->machine.sysfs = arg;
		break;
	case OPTION_CPUID:
		options->machine.cpuid = arg;
		break;
	case OPTION_CPU:
		options->machine.cpu = arg;
		break;
	default:
		options->search = key == 'E' ? arg : options->search;
		options->action = strchr("hvaeEHi", key) ? key : options->action;
	}
	return 0;
}

static const char *find_conflict(const struct perfctr_options *options)
{
	if (!options->set_count && (!options->action || options->action == 'H'))
		return "name a group or events with -g; -a lists the groups";
	if (options->action)
		return NULL;
	if (!options->program && !options->duration_seconds && !options->pid)
		return "name a program to run, or a time with -S";
	if (options->markers &&
	    (options->interval_seconds || options->duration_seconds || options->pid))
		return "-m excludes -t, -S and --perfpid";
	if (options->interval_seconds && options->format > PERFCTR_CSV)
		return "a timeline is written as text or CSV";
	if (options->engine == ENGINE_TRANSLATE && (options->duration_seconds || options->pid))
		return "-S and --perfpid need hardware counters, not --engine translate";
	return NULL;
}

int perfctr_parse_options(int argc, char **argv, struct perfctr_options *options, struct error *err)
{
	static const char letters[] = "+:ac:C:eE:fg:hHimM:o:Os:S:t:T:vV:";
	int key;

	*options = (struct perfctr_options){ .action = argc == 1 ? 'h' : 0 };
	while ((key = getopt_long(argc, argv, letters, long_options, NULL)) != -1) {
		int rc;

		if (key == '?' || key == ':')
			return error_set(err, EINVAL, "%s '%s'; see 'likwid-perfctr -h'",
					 key == '?' ? "unknown option" : "a value is missing after",
					 argv[optind - 1]);
		rc = take_option(options, key, optarg, err);
		if (rc < 0)
			return rc;
	}
	options->program = argv[optind] ? argv + optind : NULL;
	if (find_conflict(options))
		return error_set(err, EINVAL, "%s", find_conflict(options));
	return options->output_pattern ? claim_output(options, err) : 0;
}

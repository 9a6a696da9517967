/* hwassay stat: picks an engine, and counts a program, a process or the machine with it. */
#include <errno.h>
#include <stdlib.h>

#include "assay/ending.h"
#include "assay/repeat.h"
#include "base/text.h"
#include "cli/pinning.h"
#include "cli/second_run.h"
#include "cli/stat/engine.h"
#include "cli/stat/gpu.h"
#include "cli/stat/options.h"
#include "cli/stat/summary.h"
#include "cli/stat/timeline.h"
#include "cli/terminal.h"
#include "result/metrics.h"
#include "usage/pmu/describe.h"
#include "usage/pmu/report.h"

#define TRANSLATED_TIMELINE "instructions flops flops_per_second"

struct job {
	struct invocation *call;
	struct stat_options *options;
	struct pmu_plan plan;
	struct pinning pinning;
	struct process_spec program;
	struct pmu_wanted wanted;
	struct stat_timeline timeline;
};

static int check_usage(const struct invocation *call, const struct stat_options *options,
		       struct error *err)
{
	const char *own = options->translator.own_option;
	const char *problem = NULL;

	if (!call->program && !options->pid && !options->all_processes &&
	    !options->duration_seconds)
		problem = "name a program after --, a process with -p, or a --duration; see "
			  "'hwassay stat --help'";
	else if (options->pid && options->all_processes)
		problem = "-p counts one process and -a all of them; give one";
	else if (options->markers && (!call->program || options->pid || options->all_processes))
		problem = "-m counts the regions of a program that stat starts, so it excludes -p "
			  "and -a";
	else if (options->markers && options->cpus && !options->pins)
		problem = "-m follows each thread wherever it runs; use -C instead of -c";
	else if (options->markers && (options->interval_seconds || options->duration_seconds))
		problem = "-m gives totals for each region, so it excludes -t and --duration";
	else if (options->repeats && (!call->program || options->pid || options->interval_seconds ||
				      options->duration_seconds))
		problem =
			"--repeat runs a program to its end, so it excludes -p, -t and --duration";
	else if (options->pins && !call->program)
		problem = "-C pins a program that stat starts; to count on some CPUs, use -c";
	else if (options->skip_mask && !options->pins)
		problem = "--skip needs -C";
	if (problem)
		return error_set(err, EINVAL, "%s", problem);
	if (own && (options->counters_option || options->engine == ENGINE_PMU))
		return error_set(err, EINVAL, "--%s needs the translator, and %s hardware counters",
				 own, options->counters_option ?: "--engine pmu");
	if (options->counters_option && options->engine == ENGINE_TRANSLATE)
		return error_set(err, EINVAL, "%s needs hardware counters, not --engine translate",
				 options->counters_option);
	return 0;
}

static const struct cpu_list *chosen_cpus(const struct job *job)
{
	return job->options->cpus ? &job->pinning.distinct : NULL;
}

/* Leaves ENGINE_PMU or ENGINE_TRANSLATE in the options. */
static int choose_engine(struct job *job, struct error *err)
{
	struct stat_options *options = job->options;
	int advantage = options->group_count ? 0 : 1;
	int rc;

	if (options->engine == ENGINE_TRANSLATE || options->translator.own_option) {
		options->engine = ENGINE_TRANSLATE;
		return translate_check(job->call->program_path, err);
	}
	if (options->engine == ENGINE_PMU || options->counters_option)
		advantage = 0;
	else
		for (size_t i = 0; i < options->group_count; i++)
			advantage += pmu_translator_advantage(&job->plan, &options->groups[i],
							      chosen_cpus(job));
	options->engine = ENGINE_PMU;
	if (advantage <= 0)
		return 0;
	rc = translate_check(job->call->program_path, err);
	if (rc == 0)
		options->engine = ENGINE_TRANSLATE;
	else if (rc == -ENOTSUP)
		document_add_remark(job->call->document, FINDING_NOTE, "not-translated",
				    "The program was not translated: %s.", err->message);
	return rc == -ENOTSUP ? 0 : rc;
}

static void warn_of_group(struct job *job, const struct pmu_group *group, const char *obstacle)
{
	const struct pmu_supplier counters = pmu_plan_outlook(&job->plan);
	bool is_translated = job->options->engine == ENGINE_TRANSLATE;
	const char *of_counters = pmu_group_obstacle(group, &counters);
	const char *remedy = NULL;
	char *message;

	if (is_translated && !of_counters)
		remedy = "Count it in a run of its own, with --engine pmu.";
	else if (!is_translated && HAS_TRANSLATOR &&
		 !pmu_group_obstacle(group, &pmu_translator_outlook))
		remedy =
			"The translator can count it for a program: --engine translate -- PROGRAM.";
	message = text_format("unavailable, because %s.", of_counters ?: obstacle);
	document_add_finding(job->call->document, &(struct finding){ .id = "group-unavailable",
								     .level = FINDING_WARNING,
								     .subject = group->name,
								     .message = message,
								     .remedy = remedy });
	free(message);
}

/* Returns why none of the groups can be given, or NULL. */
static const char *want_groups(struct job *job, const struct pmu_supplier *engine)
{
	const struct stat_options *options = job->options;
	const char *obstacle = "no group was named";
	bool gives_any = false;

	for (size_t i = 0; i < options->group_count; i++) {
		struct pmu_group group = pmu_group_settle(&options->groups[i], engine);

		if (group.name != options->groups[i].name)
			document_add_remark(
				job->call->document, FINDING_NOTE, "group-replaced",
				"%s has no channels to count here, so the whole of %s is "
				"given.",
				options->groups[i].name, group.name);
		obstacle = pmu_group_obstacle(&group, engine);
		gives_any |= !obstacle;
		if (obstacle)
			warn_of_group(job, &group, obstacle);
		pmu_metrics_add(&job->wanted.metrics, group.metrics, engine, false);
	}
	return gives_any ? NULL : obstacle;
}

static void say_why_translated(struct job *job)
{
	const struct pmu_supplier counters = pmu_plan_outlook(&job->plan);

	for (size_t i = 0; i < job->options->group_count; i++) {
		struct pmu_group group = pmu_group_settle(&job->options->groups[i], &counters);
		const char *obstacle = pmu_group_obstacle(&group, &counters);

		if (pmu_translator_advantage(&job->plan, &group, chosen_cpus(job)) <= 0)
			continue;
		document_add_remark(job->call->document, FINDING_NOTE, "translated",
				    "The translator counted %s, because %s.", group.name,
				    obstacle ?: "some cores have no event for it");
		return;
	}
}

static int count_by_translator(struct job *job, bool was_forced, struct error *err)
{
	struct stat_options *options = job->options;
	struct translate_options *translate = &options->translator.count.translate;
	enum translate_model model;
	int rc;

	if (want_groups(job, &pmu_translator_outlook) && options->group_count)
		return error_set(err, ENOTSUP, "%s needs hardware counters, not the translator",
				 options->groups[0].name);
	if (!was_forced)
		say_why_translated(job);
	model = stat_engine_model(&job->wanted.metrics);
	if (model > translate->model)
		translate->model = model;
	if (translate->model && options->machine.cpu)
		document_add_remark(job->call->document, FINDING_NOTE, "caches-of-this-machine",
				    "--cpu chooses only the events. The cache model has this "
				    "machine's sizes, unless --cache gives others.");
	document_set_title(job->call->document, "Counts of %s", job->call->program[0]);
	options->translator.count.program = job->program;
	options->translator.count.repeats = options->repeats;
	options->translator.count.native_time |= options->repeats > 0;
	translate->markers = options->translator.count.interpose_likwid = options->markers;
	if (options->interval_seconds) {
		if (!options->group_count)
			pmu_metrics_add(&job->wanted.metrics, TRANSLATED_TIMELINE,
					&pmu_translator_outlook, false);
		translate->tick = stat_timeline_translate;
		translate->tick_context = &job->timeline;
		translate->tick_seconds = options->interval_seconds;
	}
	rc = job->call->devices.kind == DEVICE_ALL ?
		     stat_gpu_and_host(job->call, options, err) :
		     stat_translate(job->call, &options->translator, err);
	if (options->interval_seconds)
		stat_timeline_finish(&job->timeline);
	if (rc == 0)
		pmu_translated_complete(&job->wanted.metrics, job->call->document);
	return rc;
}

/* Fails only if nothing can be counted and the user would not want the run without counts. */
static int plan_counters(struct job *job, bool was_forced, struct error *err)
{
	struct stat_options *options = job->options;
	const struct pmu_supplier counters = pmu_plan_outlook(&job->plan);
	const char *obstacle;
	int rc = 0;

	if (!options->group_count && !options->event_list_count)
		pmu_group_find(job->plan.whole_cpus ? "SYSTEM" : "BASIC",
			       &options->groups[options->group_count++], err);
	obstacle = want_groups(job, &counters);
	for (size_t i = 0; i < job->wanted.metrics.count; i++)
		pmu_plan_use_metric(&job->plan, job->wanted.metrics.items[i]);
	for (size_t i = 0; rc == 0 && i < options->event_list_count; i++)
		rc = pmu_wanted_add_events(&job->wanted, &job->plan, options->event_lists[i], err);
	for (size_t i = 0; obstacle && i < job->wanted.event_count; i++)
		obstacle = job->wanted.events[i]->problem;
	if (rc < 0 || !obstacle)
		return rc;
	if (was_forced || !job->call->program)
		return error_set(err, ENOTSUP, "cannot count: %s%s", obstacle,
				 job->call->program && HAS_TRANSLATOR && !options->counters_option ?
					 "; or try --engine=translate" :
					 "");
	/* A long run can still be called off. */
	if (!job->call->output.format)
		terminal_say("what was asked for can't be counted: %s%s", obstacle,
			     HAS_TRANSLATOR && options->event_list_count ?
				     "; without -e, instructions and FLOPs are counted exactly" :
				     "");
	return 0;
}

static void set_title(const struct job *job)
{
	struct document *document = job->call->document;

	if (job->options->pid)
		document_set_title(document, "Counters of process %d", job->options->pid);
	else if (job->plan.whole_cpus)
		document_set_title(document, "Counters of every process");
	else
		document_set_title(document, "Counters of %s", job->call->program[0]);
}

static int run_counted(const void *context, const struct process_spec *program,
		       struct document *document, struct process_end *end, struct error *err)
{
	struct job *job = (struct job *)context;
	const struct stat_options *options = job->options;
	const struct pmu_run_options run_options = {
		.program = program,
		.pid = options->pid,
		.cpus = chosen_cpus(job),
		.duration_seconds = options->duration_seconds,
		.markers = options->markers,
		.interpose_likwid = options->markers,
		.tick = options->interval_seconds ? stat_timeline_count : NULL,
		.tick_context = &job->timeline,
		.tick_seconds = options->interval_seconds,
	};
	struct pmu_run run;
	int rc = pmu_run(&job->plan, &run_options, &run, err);

	if (rc == 0)
		pmu_report(&run, &run_options, &job->wanted, document);
	if (program)
		ending_record(&run.end, document);
	*end = run.end;
	pmu_run_release(&run);
	return rc;
}

static int count_by_pmu(struct job *job, bool was_forced, struct error *err)
{
	const struct repeat_request runs = { job->call->program ? &job->program : NULL,
					     job->options->repeats, run_counted, job };
	struct document *document = job->call->document;
	struct process_end end = { 0 };
	int rc = plan_counters(job, was_forced, err);

	if (rc == 0 && runs.count > 1)
		rc = second_run_announce(job->call->program, runs.count, false, err);
	if (rc < 0)
		return rc;
	set_title(job);
	document_set_condition_text(document, "event_tables", job->plan.machine->cpu.id);
	metrics_table(document); /* before the timeline */
	rc = runs.count > 1 ? repeat_program(&runs, document, &end, err) :
			      run_counted(job, runs.program, document, &end, err);
	job->call->status = end.status;
	return rc;
}

static int place_program(struct job *job, struct error *err)
{
	const struct stat_options *options = job->options;
	int rc = 0;
	char *cpus;

	job->program = (struct process_spec){ .path = job->call->program_path,
					      .argv = job->call->program };
	if (!options->cpus)
		return 0;
	if (options->skip_mask)
		rc = pinning_parse_skip_mask(&job->pinning, options->skip_mask, err);
	if (rc == 0)
		rc = pinning_parse(&job->pinning, options->cpus, CPU_NUMBERS_ARE_IDS, err);
	if (rc < 0)
		return rc;
	if (job->pinning.remark)
		document_add_remark(job->call->document, FINDING_WARNING, "cpus-wrap", "%s.",
				    job->pinning.remark);
	cpus = cpu_list_format(&job->pinning.cpus);
	document_set_condition_text(job->call->document, options->pins ? "pinned_to" : "counted_on",
				    cpus);
	free(cpus);
	return options->pins ? pinning_apply(&job->pinning, &job->program, err) : 0;
}

static void warn_if_unmarked(struct document *document)
{
	const struct table *metrics = metrics_table(document);

	for (size_t i = 0; i < metrics->row_count; i++)
		if (!text_equal(row_text(metrics->rows[i], "region"), METRICS_TOTAL))
			return;
	if (!document_has_finding(document, "markers-damaged"))
		document_add_remark(document, FINDING_WARNING, "no-markers",
				    "The program began no marker region. Without -m, the whole of "
				    "it is counted.");
}

static int count(struct job *job, struct error *err)
{
	struct stat_options *options = job->options;
	bool was_forced = options->engine != ENGINE_EITHER;
	int rc = check_usage(job->call, options, err);

	if (rc == 0)
		rc = stat_gpu_check(job->call, options, err);
	if (rc == 0)
		rc = place_program(job, err);
	if (rc == 0 && job->call->devices.kind == DEVICE_GPU)
		return stat_gpu(job->call, options, &job->program, err);
	if (job->call->devices.kind == DEVICE_ALL)
		options->engine = ENGINE_TRANSLATE;
	if (rc == 0)
		rc = choose_engine(job, err);
	if (rc < 0)
		return rc;
	document_set_condition_text(job->call->document, "engine",
				    options->engine == ENGINE_PMU ? "pmu" : "translate");
	rc = (options->engine == ENGINE_PMU ? count_by_pmu : count_by_translator)(job, was_forced,
										  err);
	if (rc == 0 && options->markers)
		warn_if_unmarked(job->call->document);
	if (rc == 0)
		stat_summary_arrange(metrics_table(job->call->document), &job->wanted);
	return rc;
}

static int show_formulas(struct job *job, struct error *err)
{
	const struct stat_options *options = job->options;

	if (!options->group_count)
		return error_set(err, EINVAL, "-H needs a group, as in -H -g MEM");
	for (size_t i = 0; i < options->group_count; i++) {
		const struct pmu_group *group = &options->groups[i];
		char *title = text_format("%s on %s: %s", group->name, job->plan.machine->cpu.name,
					  group->summary);
		char *text = pmu_describe_formulas(&job->plan, group->metrics);

		document_add_listing(job->call->document, group->name, title, text);
		free(text);
		free(title);
	}
	return 0;
}

static int run_stat(struct invocation *call, void *input, struct error *err)
{
	struct job job = { .call = call, .options = input };
	const struct stat_options *options = input;
	bool only_describes = options->lists_groups || options->shows_formulas;
	struct pmu_machine machine;
	int rc = pmu_machine_open(&machine, &options->machine, !options->shows_formulas, err);

	if (rc < 0)
		return rc;
	job.timeline = (struct stat_timeline){ .call = call, .wanted = &job.wanted };
	pmu_plan_init(&job.plan, &machine,
		      options->all_processes ||
			      (!call->program && !options->pid && !only_describes));
	if (only_describes && call->program)
		rc = error_set(err, EINVAL, "-H and --list-groups run no program");
	else if (options->lists_groups)
		pmu_describe_groups(&job.plan, HAS_TRANSLATOR, call->document);
	else
		rc = options->shows_formulas ? show_formulas(&job, err) : count(&job, err);
	pmu_wanted_release(&job.wanted);
	pinning_release(&job.pinning);
	pmu_plan_release(&job.plan);
	pmu_machine_close(&machine);
	return rc;
}

const struct command stat_command = {
	.name = "stat",
	.summary = "Count a program's work, with or without hardware counters",
	.flags = COMMAND_TAKES_DEVICE | COMMAND_TAKES_PROGRAM,
	.argp = &stat_argp,
	.options_bytes = sizeof(struct stat_options),
	.run = run_stat,
};

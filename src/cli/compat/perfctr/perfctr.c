/* hwassay as likwid-perfctr: its listings, and the choice of CPUs and engine for a run. */
#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/compat/perfctr/job.h"
#include "cli/compat/perfctr/listing.h"
#include "cli/terminal.h"
#include "config.h"
#include "platform/host/cpu_model.h"
#include "platform/host/perf_event.h"
#include "platform/host/sysfs.h"
#include "platform/timing/core_clock.h"

static bool may_count_whole_cpus(void)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE, .disabled = 1 };
	int fd = perf_event_open(&attr, -1, sched_getcpu(), -1);

	if (fd >= 0)
		close(fd);
	return fd >= 0;
}

/* LIKWID counts whatever runs on the CPUs, which `-c 0-7 sleep 10` relies on. A program that is
 * pinned there is better counted by itself, and that needs no privilege. */
static bool counts_whole_cpus(const struct perfctr_options *options)
{
	if (options->action || options->markers || options->pid)
		return false;
	return !options->program ||
	       (!options->pins && !options->only_program && may_count_whole_cpus());
}

/* Returns 1 for the translator, 0 for the counters, or a negative errno. */
static int choose_engine(struct perfctr_job *job, struct error *err)
{
	const struct perfctr_options *options = job->options;
	int advantage = 0;
	int rc;

	if (options->engine == ENGINE_PMU || options->pid || options->duration_seconds)
		return 0;
	for (size_t i = 0; i < options->set_count; i++)
		advantage += perfctr_set_advantage(&job->sets[i], &job->plan,
						   options->pins ? &job->pinning.distinct : NULL);
	if (advantage <= 0 && options->engine != ENGINE_TRANSLATE)
		return 0;
	rc = translate_check(job->program.path, err);
	return rc < 0 ? rc : 1;
}

static int fill_sets(struct perfctr_job *job, bool is_translated, struct error *err)
{
	const char *obstacle = NULL;
	uint64_t smt_is_on = 0;
	bool counts_any = false;

	sysfs_read_u64(job->plan.machine->sysfs_fd, &smt_is_on, "devices/system/cpu/smt/active");
	for (size_t i = 0; i < job->options->set_count; i++) {
		if (job->sets[i].needs_smt_off && smt_is_on)
			return error_set(err, ENOTSUP, "%s says REQUIRE_NOHT, and SMT is on",
					 job->sets[i].name);
		obstacle = perfctr_set_fill(&job->sets[i], &job->plan, is_translated);
		counts_any |= !obstacle;
	}
	if (counts_any)
		return 0;
	return error_set(err, ENOTSUP, "cannot count %s: %s",
			 job->sets[job->options->set_count - 1].name, obstacle);
}

static int place_program(struct perfctr_job *job, struct error *err)
{
	const struct perfctr_options *options = job->options;
	struct topology topology;
	char *path = NULL;
	int rc = pinning_load_likwid_topology(&topology, err);

	if (rc < 0)
		return rc;
	job->context.socket_count = (double)topology.socket_count;
	job->context.node_count = (double)topology.node_count;
	topology_release(&topology);
	if (options->skip_mask)
		rc = pinning_parse_skip_mask(&job->pinning, options->skip_mask, err);
	if (rc == 0)
		rc = pinning_parse(&job->pinning, options->cpus ?: "N", CPU_NUMBERS_AS_LIKWID, err);
	pinning_say_remark(&job->pinning, false);
	if (rc < 0 || !options->program)
		return rc;
	rc = process_find(options->program[0], &path, err);
	if (rc < 0) {
		job->status = rc == -ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_EXECUTE;
		return rc;
	}
	job->program = (struct process_spec){ .path = path, .argv = options->program };
	if (options->markers)
		pinning_export_measured(&job->pinning);
	return options->pins ? pinning_apply(&job->pinning, &job->program, err) : 0;
}

static int open_timeline(struct perfctr_job *job, struct error *err)
{
	job->timeline = stderr;
	return job->options->output ? destination_open(job->options->output, &job->timeline, err) :
				      0;
}

static int measure(struct perfctr_job *job, struct error *err)
{
	const struct perfctr_options *options = job->options;
	int rc = place_program(job, err);
	bool is_translated;

	if (rc == 0)
		rc = choose_engine(job, err);
	is_translated = rc == 1;
	if (rc >= 0)
		rc = fill_sets(job, is_translated, err);
	if (rc == 0 && options->interval_seconds)
		rc = open_timeline(job, err);
	if (rc < 0)
		return rc;
	if (is_translated)
		text_append(&job->cpu_type, " (translated: rates are lower bounds)");
	else if (!options->pins && !options->only_program && !options->markers && !options->pid &&
		 !job->plan.whole_cpus)
		perfctr_remark(&job->context,
			       "only the program was counted: counting all that runs "
			       "on a CPU needs kernel.perf_event_paranoid=0");
	job->context.book.cpu_type = job->cpu_type;
	if (!options->output)
		perfctr_write_banner(&job->context.book, stdout);
	fflush(stdout);
	return is_translated ? perfctr_count_by_translator(job, err) :
			       perfctr_count_by_pmu(job, err);
}

static void print_cpu(const struct perfctr_job *job, const struct cpu_model *model)
{
	const char *short_name = job->plan.machine->cpu.likwid;

	perfctr_write_banner(&job->context.book, stdout);
	printf("CPU family:\t%u\nCPU model:\t%u\nCPU short:\t%.*s\nCPU stepping:\t%u\n",
	       model->family, model->model, (int)strcspn(short_name, ","), short_name,
	       model->stepping);
	perfctr_write_rule(stdout);
}

static int act(struct perfctr_job *job, struct error *err)
{
	const struct perfctr_options *options = job->options;
	struct cpu_model model;
	int rc = 0;

	cpu_model_detect(&model);
	job->cpu_type = text_format("%s processor", job->plan.machine->cpu.name);
	job->context = (struct perfctr_context){
		.sets = job->sets,
		.set_count = options->set_count,
		.cpus = &job->pinning.distinct,
		.book = { .cpu_name = model.brand,
			  .cpu_type = job->cpu_type,
			  .hertz = core_clock_ticks_per_second(),
			  .always_stats = options->always_stats },
	};
	for (size_t i = 0; rc == 0 && i < options->set_count; i++) {
		rc = perfctr_set_open(&job->sets[i], &job->plan, options->sets[i], err);
		if (rc == 0 && options->action == 'H')
			perfctr_describe_set(&job->plan, &job->sets[i]);
	}
	if (rc < 0)
		return rc;
	if (options->action == 'a')
		perfctr_list_groups(&job->plan);
	else if (options->action == 'e' || options->action == 'E')
		perfctr_list_events(job->plan.machine, options->search);
	else if (options->action == 'i')
		print_cpu(job, &model);
	return options->action ? 0 : measure(job, err);
}

static void finish(struct perfctr_job *job)
{
	for (size_t i = 0; i < job->context.remark_count; i++) {
		terminal_say("%s", job->context.remarks[i]);
		free(job->context.remarks[i]);
	}
	for (size_t i = 0; i < job->document->finding_count; i++)
		if (job->document->findings[i].level != FINDING_NOTE)
			terminal_say("%s", job->document->findings[i].message);
	for (size_t i = 0; i < job->options->set_count; i++)
		perfctr_set_release(&job->sets[i]);
	free(job->context.remarks);
	perfctr_book_clear(&job->context.book);
	pmu_translated_ticks_release(&job->ticks);
	pinning_release(&job->pinning);
	pmu_plan_release(&job->plan);
	document_free(job->document);
	free((char *)job->program.path);
	free(job->cpu_type);
}

/* Sets `*status` to the program's. */
static int run(const struct perfctr_options *options, int *status, struct error *err)
{
	struct perfctr_job job = { .options = options };
	struct pmu_machine machine;
	int rc = pmu_machine_open(&machine, &options->machine, !options->action, err);

	if (rc < 0)
		return rc;
	job.document = document_new(NULL);
	pmu_plan_init(&job.plan, &machine, counts_whole_cpus(options));
	rc = act(&job, err);
	if (job.timeline && job.timeline != stderr &&
	    (ferror(job.timeline) | fclose(job.timeline)) && rc == 0)
		rc = error_set(err, EIO, "cannot write '%s'", options->output_pattern);
	if (fflush(stdout) != 0 && rc == 0)
		rc = error_from_errno(err, "cannot print the result");
	*status = rc == -ENOEXEC ? STATUS_CANNOT_EXECUTE : job.status;
	finish(&job);
	pmu_machine_close(&machine);
	return rc;
}

static int likwid_perfctr_main(int argc, char **argv)
{
	struct perfctr_options options;
	struct error err;
	int status = 0;
	int rc = perfctr_parse_options(argc, argv, &options, &err);

	if (rc == 0 && options.action == 'h')
		fputs(perfctr_help, stdout);
	else if (rc == 0 && options.action == 'v')
		puts("likwid-perfctr, as hwassay " HWASSAY_VERSION " does it");
	else if (rc == 0)
		rc = run(&options, &status, &err);
	destination_release(options.output);
	if (rc < 0)
		terminal_say("%s", err.message);
	return rc < 0 && !status ? EXIT_FAILURE : status;
}

const struct imitation likwid_perfctr_imitation = { "likwid-perfctr", likwid_perfctr_main };

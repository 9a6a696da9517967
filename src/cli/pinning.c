#include "cli/pinning.h"

#include <errno.h>
#include <inttypes.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "base/map.h"
#include "base/memory.h"
#include "base/preload.h"
#include "base/text.h"
#include "cli/terminal.h"

int pinning_load_likwid_topology(struct topology *topology, struct error *err)
{
	const size_t size_bytes = CPU_ALLOC_SIZE(TOPOLOGY_MOST_CPUS);
	cpu_set_t *own;
	cpu_set_t *all;
	int rc = 0;

	if (!getenv("LIKWID_IGNORE_CPUSET"))
		return topology_load(topology, err);
	own = memory_alloc(1, size_bytes);
	all = memset(memory_alloc(1, size_bytes), 0xff, size_bytes);
	if (sched_getaffinity(0, size_bytes, own) < 0 || sched_setaffinity(0, size_bytes, all) < 0)
		rc = error_from_errno(err, "cannot leave the cpuset, as LIKWID_IGNORE_CPUSET asks");
	if (rc == 0) {
		rc = topology_load(topology, err);
		topology->machine_cpu_count = topology->cpu_count;
		sched_setaffinity(0, size_bytes, own);
	}
	free(all);
	free(own);
	return rc;
}

static int choose_cpus(struct pinning *pinning, const struct topology *topology,
		       const char *expression, enum cpu_numbering numbering, struct error *err)
{
	struct cpu_surprises surprises;
	int rc = cpu_expression_parse_noting(topology, expression, numbering, &pinning->cpus,
					     &surprises, err);
	size_t asked = pinning->cpus.count;

	if (rc < 0)
		return rc;
	if (numbering == CPU_NUMBERS_AS_LIKWID && asked > topology->machine_cpu_count) {
		char *kept;

		pinning->cpus.count = topology->machine_cpu_count;
		kept = cpu_list_format(&pinning->cpus);
		pinning->remark =
			text_format("CPU list '%.100s' asks for %zu threads, but as in LIKWID "
				    "it is cut to the machine's %zu, on CPUs %.200s",
				    expression, asked, pinning->cpus.count, kept);
		free(kept);
		return 0;
	}
	pinning->remark = cpu_surprises_describe(&surprises, expression, &pinning->cpus);
	pinning->is_routine = !surprises.wraps;
	return 0;
}

void pinning_say_remark(const struct pinning *pinning, bool is_quiet)
{
	if (pinning->remark && !(pinning->is_routine && (is_quiet || getenv("LIKWID_SILENT"))))
		terminal_say("%s", pinning->remark);
}

int pinning_parse(struct pinning *pinning, const char *expression, enum cpu_numbering numbering,
		  struct error *err)
{
	struct topology topology = { 0 };
	struct map seen = { 0 };
	int rc = numbering == CPU_NUMBERS_AS_LIKWID ? pinning_load_likwid_topology(&topology, err) :
						      topology_load(&topology, err);

	if (rc < 0)
		return rc;
	rc = choose_cpus(pinning, &topology, expression, numbering, err);
	topology_release(&topology);
	for (size_t i = 0; rc == 0 && i < pinning->cpus.count; i++) {
		unsigned cpu = pinning->cpus.ids[i];

		if (!map_get(&seen, cpu))
			*ARRAY_APPEND(pinning->distinct.ids, pinning->distinct.count) = cpu;
		map_put(&seen, cpu, pinning);
	}
	map_clear(&seen, NULL);
	return rc;
}

int pinning_parse_skip_mask(struct pinning *pinning, const char *text, struct error *err)
{
	if (strncasecmp(text, "0x", 2) != 0 || text_parse_u64(text, &pinning->skip_mask) < 0)
		return error_set(err, EINVAL,
				 "the skip mask '%s' is no hexadecimal number such as 0x1", text);
	return 0;
}

/* Takes over `value`. */
static void export(const char *name, char *value, bool replace)
{
	setenv(name, value, replace);
	free(value);
}

/* From the place `first`, all the way round. */
static char *join(const struct cpu_list *cpus, size_t first, const char *open, const char *close)
{
	char *text = NULL;

	for (size_t i = 0; i < cpus->count; i++)
		text_append(&text, "%s%s%u%s", i ? "," : "", open,
			    cpus->ids[(first + i) % cpus->count], close);
	return text;
}

static int confine(void *context)
{
	const struct pinning *pinning = context;

	return cpu_list_bind(&pinning->distinct);
}

int pinning_apply(struct pinning *pinning, struct process_spec *spec, struct error *err)
{
	static const char *const thread_counts[] = { "OMP_NUM_THREADS", "TBB_MAX_NUM_THREADS",
						     "CILK_NWORKERS" };

	if (pinning->distinct.count > 1) {
		char *library;
		int rc = preload_find("libhwassay-pin.so", &library, err);

		if (rc < 0)
			return rc;
		preload_add(library);
		free(library);
	}
	for (size_t i = 0; i < ARRAY_LENGTH(thread_counts); i++)
		export(thread_counts[i], text_format("%zu", pinning->cpus.count), false);
	/* A static program loads no library of ours, but its OpenMP runtime reads this. */
	export("OMP_PLACES", join(&pinning->cpus, 0, "{", "}"), true);
	export("KMP_AFFINITY", text_copy("disabled"), true);
	export("LIKWID_PIN", join(&pinning->cpus, 1, "", ""), true);
	export("LIKWID_HWTHREADS", join(&pinning->cpus, 0, "", ""), true);
	export("LIKWID_SKIP", text_format("0x%" PRIx64, pinning->skip_mask), pinning->skip_mask);
	spec->prepare = confine;
	spec->context = pinning;
	return 0;
}

void pinning_export_measured(const struct pinning *pinning)
{
	export("LIKWID_THREADS", join(&pinning->cpus, 0, "", ""), true);
}

void pinning_release(struct pinning *pinning)
{
	free(pinning->cpus.ids);
	free(pinning->distinct.ids);
	free(pinning->remark);
}
